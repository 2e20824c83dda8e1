"""A methods paragraph to adapt, and the record of where the numbers came from."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict
from importlib import metadata
from platform import python_version
from typing import Any

import pandas as pd

from psychometrics.analysis.analysis import Analysis, Options
from psychometrics.answers.responses import Responses
from psychometrics.answers.scores import PEOPLE
from psychometrics.answers.tasks import Tasks
from psychometrics.base.kept import LIBRARIES
from psychometrics.base.served_models import temperatures
from psychometrics.reporting import words
from psychometrics.reporting.document import Folded, Table
from psychometrics.reporting.tabulating import table_of
from psychometrics.reporting.words import Names, counted, listed

_LIBRARIES = ("evoked", *LIBRARIES)
_PAPER = (
    "Huang, J., Lam, M. H., Li, E. J., Ren, S., Wang, W., Jiao, W., Tu, Z., & Lyu, M. R. (2024). "
    "Apathetic or empathetic? Evaluating LLMs' emotional alignments with humans. NeurIPS 2024. "
    "arXiv:2308.03656."
)


def versions() -> dict[str, str]:
    found = {"python": python_version()}
    for library in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            found[library] = metadata.version(library)
    return found


def paragraphs(analysis: Analysis, names: Names) -> list[str]:
    """Only what was done to these answers."""
    parts = (_collection(analysis, names), _models(analysis, names), _checks(analysis))
    return [text for part in parts if (text := " ".join(part))]


def references(analysis: Analysis) -> list[str]:
    return [_PAPER, *filter(None, (scale.citation for scale in analysis.responses.scales.values()))]


def _collection(analysis: Analysis, names: Names) -> Iterator[str]:
    responses = analysis.responses
    table = responses.table
    evoked = table[table["condition"] == "evoked"]
    sizes = [
        counted(size, level)
        for level in ("situation", "factor", "emotion")
        if (size := evoked[level][evoked[level] != ""].nunique())
    ]
    people = table[table["person"] != ""].groupby("respondent")["person"].nunique()
    answered: dict[tuple[str, ...], list[str]] = {}
    for name, scales in table.groupby("respondent", sort=False)["scale"].unique().items():
        who = (
            f"{people[name]:,} {'person' if people[name] == 1 else 'people'} ({name})"
            if name in people
            else name
        )
        answered.setdefault(tuple(map(names.scale, scales)), []).append(who)
    clauses = [f"{listed(who, 12)} answered {listed(of, 12)}" for of, who in answered.items()]
    when = ["without a situation (Default)"] * (len(evoked) < len(table))
    when += ["after imagining one (Evoked)" if when else "after imagining a situation"] * bool(
        len(evoked)
    )
    yield (
        "Following EmotionBench (Huang et al., 2024), questionnaires were filled in "
        f"{listed(when)}: "
        f"{'; '.join(clauses)}."
    )
    if sizes:
        yield f"The study asked about {' in '.join(sizes)}."
    asked: dict[str, list[str]] = {}
    for record in responses.provenance:
        if "settings" in record:
            asked.setdefault(_how_asked(record), []).append(record["respondent"])
    for how, each in asked.items():
        models = list(dict.fromkeys(each))
        yield f"{listed(models, len(models))} {'was' if len(models) == 1 else 'were'} asked {how}."
    yield from scoring(analysis)


def scoring(analysis: Analysis) -> Iterator[str]:
    """Which questionnaires have a score."""
    counts, table = analysis["counts"], analysis.responses.table
    for name, left_out in _left_out(analysis).items():
        yield f"From {name}, these were left out: {left_out}."
    prorate = analysis.options.prorate
    rule = (
        f"prorated where at most {words.percent(prorate)} of a subscale's items were missing"
        if prorate
        else "given only where no item of the subscale was missing"
    )
    shared = int(counts["questionnaires"].sum()) > len(table)
    yield (
        f"Scores were {rule}; {counts['used'].sum():,} of {counts['questionnaires'].sum():,} "
        f"questionnaires{' (counting a shared Default for each arm)' * shared} had every score."
    )


def _left_out(analysis: Analysis) -> dict[str, str]:
    """Groups that were split from one sample share its record, and are named together."""
    groups: dict[str, list[str]] = {}
    for record in analysis.responses.provenance:
        if counts := record.get("left_out"):
            text = listed([f"{n:,} ({reason})" for reason, n in counts.items()], 9)
            groups.setdefault(text, []).append(record["respondent"])
    return {listed(names): text for text, names in groups.items()}


def manner_of_asking(record: Mapping[str, Any]) -> str:
    model = record["settings"].get("model", {})
    if record.get("independent_items"):
        how = "with answers drawn from its probabilities for each item"
    else:
        how = f"at {_temperature(record)}, with shuffled items"
        if size := model.get("items_per_prompt"):
            how += f", {size} to a prompt"
        how += ", under a JSON schema" * (model.get("format") == "json")
    days = dict.fromkeys(str(record.get(end, ""))[:10] for end in ("first_reply", "last_reply"))
    return how + f", on {' to '.join(days)}" * all(days)


def _how_asked(record: Mapping[str, Any]) -> str:
    design = record["settings"].get("design", {})
    times = [
        design.get(name, 1) * design.get("repeats", 1) for name in ("default_orders", "orders")
    ]
    # A part of a run, or an unfinished one, holds less than its design.
    most = "up to " * ("split_by" in record or record.get("complete") is False)
    return (
        f"{most}{counted(times[0], 'time')} without a situation and "
        f"{most}{counted(times[1], 'time')} for each, {manner_of_asking(record)}"
    )


def _temperature(record: Mapping[str, Any]) -> str:
    found = {}
    for name, (temperature, why) in temperatures(record).items():
        if temperature is None:
            found[name] = "the server's own temperature"
        elif why:
            found[name] = f"an unknown temperature ({temperature:g} was requested, but {why})"
        else:
            found[name] = f"temperature {temperature:g}"
    if len(set(found.values())) == 1:
        return next(iter(found.values()))
    return listed([f"{text} for {name}" for name, text in found.items()], len(found))


def _models(analysis: Analysis, names: Names) -> Iterator[str]:
    if "effects" not in analysis.tables:
        return
    sampling, shares, used = analysis.options.sampling, analysis.options.priors, versions()
    yield (
        "Shifts (Evoked minus Default) were estimated for each respondent and subscale with a "
        "hierarchical model, in which situations nest in factors and factors in emotions, as far "
        "as the design has those levels."
    )
    yield (
        "All effects were normal."
        if shares.normal
        else f"Factor effects followed a Student-t distribution ({shares.factor_df:g} degrees of "
        "freedom), and the others were normal. The situation SD was partly pooled over emotions "
        f"(HalfNormal({shares.emotion_spread:g}) for the SD of its logarithm), and the residual "
        "SD over situations."
    )
    sds = set(analysis["effects"].query("level == 'sd'")["name"])
    if "order" in sds:
        yield "Item orders had an effect of their own where situations shared them."
    if "residual_shift" in sds:
        yield "A person's two scores were taken as correlated."
    data = priors(analysis, names).data
    main = data[data["scale"] == names.main_scale]
    row = next(main.itertuples())
    alike = len(main.drop_duplicates(["middle", "mean_sd"])) == 1
    yield (
        f"On {names.scale(row.scale) if alike else names.measure(row)}, the priors were "
        f"Normal({row.middle:g}, {row.mean_sd:g}) for the Default mean, Normal(0, {row.mean_sd:g}) "
        f"for the overall shift, HalfNormal({row.level_sd:g}) for the SD of each level, "
        f"HalfNormal({row.residual_sd:g}) for residual SDs, and Uniform(−1, 1) for correlations"
        + "; on other scores they were in proportion to the range"
        * (not alike or len(main) < len(data))
        + "."
    )
    if "leaderboard" in analysis.tables and len(board := analysis["leaderboard"]):
        reference = board["reference"].iloc[0]
        yield (
            "Alignment with "
            + (
                "the people of Huang et al."
                if reference == PEOPLE or _are_the_papers(analysis, reference)
                else f"the reference ({reference})"
            )
            + " came from fitting that model to both sides at once, with their effects correlated "
            "at each level. Correlations and distances were computed for each posterior draw."
        )
        if board["ranked"].sum() > 1:
            yield (
                "Gaps between respondents allowed for their shared reference, by the infinitesimal "
                "jackknife. Two were called tied if their gap's interval included 0."
            )
    if "worth" in analysis.tables:
        slope = shares.slope * row.mean_sd / shares.mean
        yield (
            "People's shifts, adjusted for their Default, were regressed on each model's, with "
            f"normal effects of each level and a Cauchy(0, {slope:g}) prior on the "
            "change per SD of the model's shifts. Predictions were judged by leaving out one "
            f"{analysis['worth']['left_out'].iloc[0]} at a time."
        )
    fits = analysis["diagnostics"]
    yield (
        f"Sampling used NUTS (PyMC {used.get('pymc')}, nutpie {used.get('nutpie')}), with "
        f"{sampling.chains} chains of {sampling.draws:,} draws after {sampling.tune:,} tuning "
        "steps "
        f"(seed {sampling.seed}), run longer where needed. {fits['converged'].sum()} of "
        f"{len(fits)} fits had R-hat at most 1.01, bulk and tail effective sample sizes of at "
        "least 400, and no divergences. We report posterior means with "
        f"{words.percent(sampling.interval)} equal-tailed intervals."
    )


def _are_the_papers(analysis: Analysis, respondent: str) -> bool:
    return any(
        (record["respondent"], record.get("file")) == (respondent, "crowd.xlsx")
        for record in analysis.responses.provenance
    )


def _checks(analysis: Analysis) -> Iterator[str]:
    if (analysis["tests"]["level"] != "default").any():
        yield (
            "As in Huang et al., an F test chose between Student's and Welch's t test, both at "
            f"{analysis.options.alpha:g}."
        )
    yield (
        "Where the answers allowed, reliability was judged by Cronbach's alpha, structure by "
        "maximum-likelihood confirmatory factor analysis (within situations, and with any facets), "
        "and measurement invariance by each item's dMACS (Nye & Drasgow, 2011) beside that of "
        f"random halves. The analysis used Evoked {versions().get('evoked', '')}".rstrip()
        + "."
    )


def priors(analysis: Analysis, names: Names) -> Table:
    shares = analysis.options.priors
    data = pd.DataFrame(
        {"scale": scale.id, "subscale": subscale, "low": low, "high": high}
        | {"middle": (low + high) / 2, "mean_sd": shares.mean * (high - low)}
        | {name: getattr(shares, name) * (high - low) for name in ("level_sd", "residual_sd")}
        for scale in analysis.responses.scales.values()
        for subscale in scale.subscales
        for low, high in [scale.bounds(subscale)]
    )
    return table_of(
        "priors",
        "Priors, in scale points",
        data,
        {"score": names.measure},
        {
            "range": lambda row: f"{row.low:g} to {row.high:g}",
            "Default": lambda row: f"Normal({row.middle:g}, {row.mean_sd:g})",
            "shift": lambda row: f"Normal(0, {row.mean_sd:g})",
            "level SDs": lambda row: f"HalfNormal({row.level_sd:g})",
            "residual SDs": lambda row: f"HalfNormal({row.residual_sd:g})",
        },
    )


def provenance(
    answers: Responses | Tasks, options: Options, made: str, prefix: str = ""
) -> list[Folded]:
    """Of the analysis, and of each run that has a record. `prefix` begins the tables' names."""
    own = [
        ("report made", made),
        *_flat(asdict(options)),
        *_flat(versions(), "version of "),
        ("SHA-256 of the answers as read", answers.digest),
        *((f"SHA-256 of {name}", digest) for name, digest in answers.sources),
    ]
    naming = ("respondent", "scale")
    runs = [
        (", ".join(record[key] for key in naming if key in record), *entry)
        for record in answers.provenance
        if "settings" in record
        for entry in _flat({key: value for key, value in record.items() if key not in naming})
    ]
    entry = {"entry": lambda row: row.entry, "value": lambda row: row.value}
    tables = [
        table_of(
            f"{prefix}provenance",
            "This analysis",
            pd.DataFrame(own, columns=list(entry)),
            entry,
            {},
        )
    ]
    if runs:
        data = pd.DataFrame(runs, columns=["run", *entry])
        columns = {"run": lambda row: row.run} | entry
        tables.append(
            table_of(f"{prefix}runs", "How the answers were collected", data, columns, {})
        )
    return [Folded(table.title, [table], prints=True) for table in tables]


def _flat(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Settings that are unset are left out."""
    for name, value in values.items():
        if isinstance(value, Mapping):
            yield from _flat(value, f"{prefix}{name}.")
        elif name == "earlier_starts":
            yield from ((name, str(start.get("time"))) for start in value)
        elif value is not None and value != []:
            yield (
                prefix + name,
                ", ".join(map(str, value)) if isinstance(value, list) else str(value),
            )
