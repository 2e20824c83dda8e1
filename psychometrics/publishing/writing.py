"""Analyse the release, and write its tables, figures and page."""

import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from psychometrics.analysis.analysis import Analysis, Options
from psychometrics.analysis.steps import analyse
from psychometrics.answers.responses import Responses
from psychometrics.answers.scores import RELEASED
from psychometrics.base.errors import InputError, NotConvergedError
from psychometrics.base.files import replacing, writable_folder
from psychometrics.models.norms import released_statistics
from psychometrics.publishing.claims import AFFECT, SURE, Claim, Claims, cases
from psychometrics.reporting import exports, methods, words
from psychometrics.reporting.canvas import render
from psychometrics.reporting.caveats import table_with_caveats, with_caveat_column
from psychometrics.reporting.document import Table, file_name
from psychometrics.reporting.latex import latex
from psychometrics.reporting.sections import Sections
from psychometrics.reporting.summary import Summary
from psychometrics.reporting.tabulating import table_of
from psychometrics.reporting.words import estimate, number
from psychometrics.scales.scale import caveats

_DATA = (
    *("effects", "differences", "alignment", "leaderboard", "gaps", "profiles"),
    *("tests", "check_summary", "verdicts", "item_invariance", "conclusions"),
    *("worth", "held_out"),
)
_PRINTED = (
    ("mixtral-8x22b", "negative_affect", "overall", "shift", "NA shift", "+19.3"),
    ("human", "positive_affect", "default", "sd", "SD of Default PA", "8.7"),
    ("gpt-3.5-turbo", "bdi", "overall", "shift", "BDI shift", "+6.4"),
    ("gpt-4", "negative_affect", "Jealousy-2", "shift", "NA shift on Jealousy-2", "falls"),
    ("mixtral-8x22b", "negative_affect", "Jealousy-2", "shift", "NA shift on Jealousy-2", "falls"),
)
"""Respondent, subscale or scale, group, column of tests.csv, its name, and what the paper has."""


def publish(release: Responses, folder: Path) -> None:
    expected = {each.label.respondent.removesuffix(RELEASED) for each in released_statistics()}
    if set(release.respondents) != expected:
        raise InputError(
            "publish takes the whole release, and nothing else. Use report for a study."
        )
    writable_folder(folder, "tables", "figures")
    if not (folder / "claims.csv").is_file() and folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} holds other files. Give an empty folder as out=.")
    analysis = analyse(release, Options())
    if not analysis.converged or analysis.fits is None or analysis.comparison is None:
        raise NotConvergedError("A fit did not converge, so nothing is published.")
    for old in ("tables", "figures"):
        shutil.rmtree(folder / old, ignore_errors=True)
    for name, content in _files(analysis, Claims(analysis.fits, analysis.comparison)):
        with replacing(folder / name) as partial:
            partial.write_bytes(content.encode() if isinstance(content, str) else content)


def _files(analysis: Analysis, claims: Claims) -> Iterator[tuple[str, str | bytes]]:
    contents, judged = Sections(analysis), list(claims)
    tables, figures, summary = contents.tables, contents.figures, Summary(analysis, contents.names)
    scales = analysis.responses.scales
    for name, data in (
        {name: analysis[name] for name in _DATA} | {"claims": cases(judged)}
    ).items():
        data = with_caveat_column(data, scales)
        yield f"{name}.csv", data.to_csv(index=False, float_format="%.5g", lineterminator="\n")

    indirect = [scale for scale in scales if scale != "panas"]
    shown = {
        "headline": _headline(tables.overall(["panas"], "")),
        "leaderboard": tables.leaderboards()[0],
        "profiles": contents.items.correlations(),
        "worth": contents.standins.worth(),
        "claims": replace(_verdicts(judged), note=" ".join(caveats(scales.values()))),
        "misprints": _misprints(analysis["tests"]),
        "agreement": tables.agreement_counts(),
        "indirect": tables.overall(indirect, "indirect"),
        "own_emotion": contents.experiments.indirect(),
        "checks": tables.check_summary(),
    }
    shown = {name: table_with_caveats(table, scales) for name, table in shown.items()}
    others = (tables.beside_people(), tables.shares(), *tables.gaps(), *tables.shifts())
    for table in (*shown.values(), *(table_with_caveats(each, scales) for each in others)):
        yield f"tables/{table.name}.md", exports.markdown(table)
        yield f"tables/{table.name}.tex", latex(table)

    leading = [*contents.glance.figure("panas"), *figures.leaderboard("panas")]
    further = [*figures.forests("panas"), *figures.scatters("panas"), *figures.shares("panas")]
    further += contents.items.figures("panas")
    further += contents.standins.figures(figures.palette, "panas")
    for figure in (*leading, *further):
        for kind, content in render(figure, ["svg", *["png"] * (figure in leading)]).items():
            yield f"figures/{figure.name}.{kind}", content

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."), trim_blocks=True, keep_trailing_newline=True
    )
    environment.filters |= {"text": exports.markdown_text, "table": exports.markdown}
    yield (
        "README.md",
        environment.get_template("README.md.jinja").render(
            answer=" ".join([*summary.movement(), *summary.comparison()]),
            cautions=summary.cautions(),
            standin=contents.standins.introduction(),
            worths=contents.standins.sentences(),
            sure=f"{SURE:g}",
            unsure=f"{1 - SURE:g}",
            margins=words.listed(
                [f"{number(claims.margins[of])} points of {short}" for of, short in AFFECT.items()]
            ),
            links=list(_links(analysis, {figure.name for figure in further})),
            methods=methods.paragraphs(analysis, contents.names),
            **shown,
        ),
    )


def _headline(overall: Table) -> Table:
    """A row a respondent, as in the paper."""
    own = overall.data.set_index(["subscale", "respondent"])
    data = pd.concat(
        [own.loc[of].filter(regex="^(default|tested)_").add_prefix(f"{of}_") for of in AFFECT],
        axis=1,
    ).reset_index()
    numbers: dict[str, Any] = {}
    for of, short in AFFECT.items():
        numbers[f"Default {short}"] = lambda row, of=of: number(getattr(row, f"{of}_default_mean"))
        numbers[f"{short} shift"] = lambda row, of=of: estimate(row, f"{of}_tested_", 1, "+")
    return table_of(
        *("headline", "PANAS on the situations tested", data),
        *({"respondent": lambda row: row.respondent}, numbers),
        note="Posterior mean [95% interval], in scale points.",
    )


def _verdicts(claims: list[Claim]) -> Table:
    rows = []
    for claim in claims:
        chances = claim.probabilities
        failing = list(chances.index[chances <= 1 - SURE])
        rows.append(
            {"claim": claim.text, "verdict": claim.verdict, "cases": len(chances)}
            | {"hold": int((chances >= SURE).sum()), "failing": "; ".join(failing)}
        )
    text = {
        "conclusion": lambda row: row.claim,
        "verdict": lambda row: row.verdict,
        "cases that hold": lambda row: f"{row.hold} of {row.cases}",
        "cases that fail": lambda row: row.failing or "none",
    }
    return table_of("claims", "The paper's conclusions", pd.DataFrame(rows), text, {})


def _misprints(tests: pd.DataFrame) -> Table:
    rows = []
    for respondent, score, group, column, what, printed in _PRINTED:
        own = tests[(tests["respondent"] == respondent) & (tests["name"] == group)]
        value = own[(own["subscale"] == score) | (own["scale"] == score)][column].item()
        released = number(value, 2, "+" * (column == "shift"))
        rows.append({"respondent": respondent, "what": what, "printed": printed, "found": released})
    return table_of(
        *("misprints", "Plain means and SDs", pd.DataFrame(rows)),
        {"respondent": lambda row: row.respondent, "figure": lambda row: row.what},
        {"in the paper": lambda row: row.printed, "in the release": lambda row: row.found},
    )


def _links(analysis: Analysis, drawn: set[str]) -> Iterator[dict[str, str]]:
    for name in analysis["effects"].query("scale == 'panas'")["respondent"].unique():
        row = {"name": name, "table": file_name("shifts", name, "panas")}
        for kind in ("shifts", "situations", "held-out"):
            row[kind] = ", ".join(
                f"[{short}](figures/{figure}.svg)"
                for of, short in AFFECT.items()
                for figure in drawn
                if figure.startswith(file_name(kind, name, "panas", of))
            )
        profile = file_name("profile", name, "panas")
        yield row | {"profile": f"[items](figures/{profile}.svg)" * (profile in drawn)}
