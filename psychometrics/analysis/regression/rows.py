"""The rows that a formula is fitted to, and what it leaves out of them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import pandas as pd

from psychometrics.answers.covariates import as_labels, as_numbers
from psychometrics.answers.responses import Responses
from psychometrics.answers.scores import Label, Scored
from psychometrics.base.errors import InputError, InsufficientDataError, a_few, did_you_mean
from psychometrics.models.regression.design import Design
from psychometrics.models.regression.formula import Formula
from psychometrics.scales.translations import original_id

EVERY_RESPONDENT = "(all)"
MOST_ROWS = 200_000
_SAMPLED = {"person": "people", "situation": "situations", "dialogue": "dialogues"}
_IN_THEIR_ORDER = ("respondent", "arm", "emotion", "step", "arm_step")
_NEVER_NUMBERS = (*_IN_THEIR_ORDER, "condition", "factor", *_SAMPLED)
_HIDDEN = ("scale", "subscale", "score", "shown", "outcome")


class Sample(NamedTuple):
    label: Label
    rows: pd.DataFrame
    notes: tuple[str, ...] = ()
    least_sd: float = 0.0


Job = tuple[Sample, Formula, Sequence[str]]
"""With the columns by which the residual SD differs."""


def crossed_levels(responses: Responses) -> dict[str, list[str]]:
    """Each crossed factor's levels, in the order of the experiment's file."""
    levels: dict[str, list[str]] = {}
    for record in responses.provenance:
        for name, own in record.get("cross", {}).items():
            levels[name] = list(dict.fromkeys([*levels.get(name, []), *map(str, own)]))
    return levels


def with_defaults_shared(rows: pd.DataFrame, responses: Responses) -> pd.DataFrame:
    """Cells that ask the same Default prompts get the same labels there, so are repeats."""
    is_default = rows["condition"] == "default"
    for name, levels in _shared_by_cells(responses).items():
        own = rows[name].mask(is_default, rows[name].replace(levels))
        rows = rows.assign(**{name: own}, arm=rows["arm"].mask(is_default, ""))
    return rows


def _shared_by_cells(responses: Responses) -> dict[str, dict[str, str]]:
    """As far as all the runs that have a factor agree."""
    shared = {}
    for name in crossed_levels(responses):
        runs = (each for each in responses.provenance if name in each.get("cross", {}))
        first, *others = (each.get("shared_defaults", {}).get(name, {}) for each in runs)
        if first and all(each == first for each in others):
            shared[name] = first
    return shared


def _shared_among(rows: pd.DataFrame, levels: Mapping[str, str], name: str) -> dict[str, str]:
    found = set(rows[name])
    return {level: first for level, first in levels.items() if {level, first} <= found}


def _with_arms_of_the_shared_default(rows: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, str]]:
    """The Default that has no arm goes to the first of the arms that use it."""
    is_default = rows["condition"] == "default"
    own = set(rows["arm"][is_default])
    sharing = [arm for arm in rows["arm"].unique() if arm not in own]
    if "" not in own or not sharing:
        return rows, {}
    arms = rows["arm"].mask(is_default & (rows["arm"] == ""), sharing[0])
    return rows.assign(arm=arms), dict.fromkeys(sharing[1:], sharing[0])


def samples_of(scored: Scored, pooled: bool) -> Iterator[Sample]:
    """Each respondent and subscale, over all arms. A scale's translations go with it."""
    responses, rows = scored.responses, scored.rows
    scales, known = responses.scales, responses.situations
    family = {name: original_id(each) for name, each in scales.items()}
    rows = rows.assign(situation=[known[x].origin if x in known else x for x in rows["situation"]])
    whose = rows["respondent"].mask(pd.Series(pooled, rows.index), EVERY_RESPONDENT)
    keys = [whose, rows["scale"].map(family), rows["subscale"]]
    for (respondent, scale, subscale), own in rows.groupby(keys, sort=False):
        name = scale if scale in set(own["scale"]) else own["scale"].iloc[0]
        yield Sample(Label(respondent, "", name, subscale), own)


def require_columns(formula: Formula, residuals: Sequence[str], scored: Scored) -> None:
    known = [name for name in scored.rows if name not in _HIDDEN]
    for name in (*formula.predictors, *formula.grouping, *residuals):
        if name not in known:
            where = "residuals=" if name in residuals else "The formula"
            raise InputError(
                f"{where} names {name!r}, which is no column of these answers."
                f"{did_you_mean(name, known)} They have: {', '.join(known)}."
            )


def design_of(
    sample: Sample,
    formula: Formula,
    residuals: Sequence[str],
    responses: Responses,
    advise: bool = True,
) -> tuple[Design, list[str]]:
    """With notes on what was done to the rows, and on what the formula leaves out."""
    rows, notes = sample.rows.dropna(subset="score"), list(sample.notes)
    if lost := len(sample.rows) - len(rows):
        notes.append(f"{lost:,} of {len(sample.rows):,} questionnaires have no score.")
    if len(rows) > MOST_ROWS:
        raise InsufficientDataError(f"it has {len(rows):,} rows, and the limit is {MOST_ROWS:,}.")
    used = list(dict.fromkeys([*formula.predictors, *formula.grouping, *residuals]))
    shared: dict[str, dict[str, str]] = {}
    if formula.outcome == "score" and "arm" in used:
        rows, shared["arm"] = _with_arms_of_the_shared_default(rows)
    elif formula.outcome == "score":
        rows, shared = with_defaults_shared(rows, responses), _shared_by_cells(responses)
    if "repeat" not in used and len(once := _without_repeats(rows, responses)) < len(rows):
        notes.append("Repeats of one item order are not independent, and count as one run.")
        rows = once
    if formula.outcome == "shift":
        rows = _with_shifts(rows, notes)
    levels = crossed_levels(responses)
    omitted = list(_on_what_is_left_out(rows, formula, levels)) if advise else []
    rows = rows.assign(**{x: _typed(rows[x], levels.get(x), x in formula.predictors) for x in used})
    is_default = rows["condition"] == "default"
    only_evoked = [
        name
        for name in formula.predictors
        if 0 < is_default.mean() < 1 and rows[name][is_default].isna().all() and rows[name].count()
    ]
    if only_evoked and "condition" not in formula.fixed_columns:
        raise InsufficientDataError(
            f"Default questionnaires have no {only_evoked[0]}. Add condition to the formula, or "
            "begin it with shift ~."
        )
    for name in formula.predictors:
        lacks = rows[name].isna() & ~((rows["condition"] == "default") & (name in only_evoked))
        if lacks.all():
            raise InsufficientDataError(f"none of its questionnaires has a value of {name}.")
        if lacks.any():
            notes.append(f"{lacks.sum():,} of {len(rows):,} rows have no {name}, and are left out.")
            rows = rows[~lacks]
    for name in formula.predictors:
        if rows[name].nunique() < 2:
            raise InsufficientDataError(
                f"{name} is {a_few([str(x) for x in rows[name].dropna().unique()])} in every row, "
                "so it has no effect to estimate. Leave it out of the formula."
            )
    categorical = rows[used].select_dtypes("category")
    rows = rows.assign(**{x: rows[x].cat.remove_unused_categories() for x in categorical})
    if len(rows) < 3:
        raise InsufficientDataError(f"it has {len(rows)} rows, and a regression needs more.")
    shared = {
        name: own
        for name in shared.keys() & formula.predictors
        if (own := _shared_among(rows, shared[name], name))
    }
    rows = rows.reset_index(drop=True)
    design = Design(formula, rows, residuals, only_evoked, shared, sample.least_sd)
    return design, [*notes, *omitted]


def _typed(column: pd.Series, order: Sequence[str] | None, may_be_number: bool) -> pd.Series:
    """Numbers, or categories with the reference level first."""
    name = str(column.name)
    labels = column.astype(str) if order or name in _NEVER_NUMBERS else as_labels(column)
    labels = labels.mask(labels == "")
    may_be_number &= not order and name not in _NEVER_NUMBERS
    if may_be_number and (numbers := as_numbers(labels)) is not None:
        return numbers
    found = list(labels.dropna().unique())
    found = found if name in _IN_THEIR_ORDER else sorted(found, key=str.casefold)
    return labels.astype(pd.CategoricalDtype(list(dict.fromkeys([*(order or ()), *found])), True))


def _without_repeats(rows: pd.DataFrame, responses: Responses) -> pd.DataFrame:
    """As in the score model: a model's repeats of one prompt count as their mean."""
    independent = {x.get("respondent") for x in responses.provenance if x.get("independent_items")}
    order = rows["shown"].mask(rows["shown"] == "", rows["order"].astype(str)).fillna("")
    may_repeat = (rows["person"] == "") & (order != "") & ~rows["respondent"].isin(independent)
    may_repeat &= order.groupby(rows["respondent"]).transform("nunique") > 1
    labels = rows.drop(columns=["order", "repeat", "shown", "outcome", "score"]).astype(str)
    own = order.where(may_repeat, rows.index.astype(str).to_series(rows.index))
    prompt = labels.groupby([*labels, own], dropna=False).ngroup()
    return rows.assign(score=rows["score"].groupby(prompt).transform("mean"))[~prompt.duplicated()]


def _with_shifts(rows: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Evoked rows, less the person's own Default, or the mean Default of a model's arm."""
    default, evoked = (rows[rows["condition"] == each] for each in ("default", "evoked"))
    means = default.groupby(["respondent", "person", "arm"])["score"].mean().to_dict()
    keys = evoked[["respondent", "person", "arm"]].itertuples(index=False, name=None)
    before = [means.get(key, means.get((*key[:2], ""), float("nan"))) for key in keys]
    evoked = evoked.assign(shift=evoked["score"] - pd.Series(before, evoked.index, float))
    if not evoked["shift"].count():
        raise InsufficientDataError("a shift needs Default and Evoked scores. Use score ~.")
    if lost := evoked["shift"].isna().sum():
        notes.append(f"{lost:,} Evoked scores are left out, as they have no Default.")
    if len(runs := default[default["person"] == ""]):
        error = runs.groupby(["respondent", "arm"])["score"].sem().max()
        notes.append(
            f"A model's shift takes its mean Default as known, so the intervals leave out its "
            f"standard error (up to {error:.2g}). score ~ condition includes it."
        )
    return evoked.dropna(subset="shift")


def _on_what_is_left_out(
    rows: pd.DataFrame, formula: Formula, crossed: dict[str, list[str]]
) -> Iterator[str]:
    named = {*formula.predictors, *formula.grouping}
    if rows["condition"].nunique() > 1 and not named & {"condition", "step"}:
        yield "The formula leaves out condition, so the results pool Default and Evoked scores."
    for name, plural in _SAMPLED.items():
        own = rows[rows[name].fillna("") != ""] if name in rows else rows[:0]
        if own.empty or not 1 < own[name].nunique() < len(own):
            continue
        if name not in named:
            yield (
                f"The formula leaves out {plural}, though each has several rows. Those count as "
                f"independent, so intervals may be too narrow. Add (1 | {name})."
            )
            continue
        # Whatever is both varied and repeated within a unit may have an effect of its own there.
        varying = [term for term in formula.groups if name in term.group]
        covered = {each for term in varying for each in (*term.slope, *term.group)}
        for each in (x for x in formula.fixed_columns if varying and x not in covered):
            cells = own.groupby([name, each]).size()
            is_a_treatment = each in (*crossed, "arm", "respondent")
            if is_a_treatment and len(cells) > own[name].nunique() and cells.mean() > 1.5:
                yield (
                    f"The formula gives {each} one effect in all {plural}, so its interval may be "
                    f"too narrow. Use ({each} | {name})."
                )
    left = [
        x for x in crossed or ["arm"] if x not in named and rows[x].replace("", None).nunique() > 1
    ]
    if left and "arm" not in named:
        yield f"The formula leaves out {a_few(left)}, so the results pool different arms."
