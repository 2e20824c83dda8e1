"""The formula for scores at several steps. Whatever was sampled is a group term in it."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from psychometrics.analysis.regression.rows import Job, Sample, crossed_levels
from psychometrics.answers.covariates import as_labels
from psychometrics.answers.dialogues import planned_steps, steps_in_order
from psychometrics.answers.responses import Responses
from psychometrics.base.errors import InsufficientDataError, a_few
from psychometrics.models.regression.formula import Formula

NO_ARM = "(no arm)"
POINT = "arm_step"
SEPARATE = (
    "No column dialogue or person ties the rows together, so each counts as a separate prompt. A "
    "change is then a difference between prompts, and not one within a conversation."
)
_FOR_AN_SD = (4, 12)
"""The rows that a residual SD needs: of separate prompts, and of dialogues."""
_FOR_A_SLOPE = 8
"""Groups."""
_FOR_A_DRIFT = 4
"""Steps. With fewer, a dialogue's own effects would leave nothing for the residual."""


def job_for(sample: Sample, responses: Responses) -> Job:
    rows = _in_order(_labelled(sample.rows), responses)
    scored, notes = rows.dropna(subset="score"), []
    if scored["step"].nunique() < 2:
        raise InsufficientDataError("a trajectory needs scores at two steps.")
    if lost := [x for x in rows[POINT].unique() if x not in set(scored[POINT])]:
        notes.append(f"No score at all, so left out: {a_few(lost)}.")
    if scored["place"].min() > 0:
        notes[-1] += f" Changes are from {scored.sort_values('place')['step'].iloc[0]} instead."
    scored = scored.assign(rise=_rises(scored))
    arms, steps, points = scored[["arm", "step", POINT]].nunique()
    fixed = "step" if arms == 1 else "step * arm" if points == arms * steps else POINT
    units = [name for name in ("dialogue", "person") if _has_repeats(scored, [name])]
    if not units:
        notes.append(SEPARATE)
    parts = [*_of_units(scored, units), *_of_situations(scored, arms > 1)]
    for name in _columns_of_texts(scored, responses):
        labelled = scored.assign(**{name: as_labels(scored[name])})
        parts += [f"(1 | {name})", *_at_each_step(labelled, name, has_arms=False)]
    # A model's first answers are often far steadier than its later ones. Beside a dialogue's own
    # effects, an SD for every step would be ill determined.
    later = (rows["arm"] + " later").str.strip().mask(rows["place"] == 0, "first")
    rows = rows.assign(stage=later if units else rows[POINT])
    least = rows["stage"][scored.index].value_counts().min()
    residuals = ["stage"] * bool(least >= _FOR_AN_SD[bool(units)])
    rows = rows.assign(rise=scored["rise"], unit=rows[units[0]] if units else "")
    formula = Formula.parse(f"score ~ {' + '.join([fixed, *parts])}")
    least_sd = _least_sd(rows.loc[scored.index]) if units and residuals else 0
    return Sample(sample.label, rows, tuple(notes), least_sd), formula, residuals


def _least_sd(rows: pd.DataFrame) -> float:
    """Half that of the steadiest arm's later steps, as far as the first step's scores allow it.

    A dialogue's level can take up all the noise of its first step, and sampling then stalls.
    """
    apart = rows["score"] - rows.groupby(POINT)["score"].transform("mean")
    is_first = rows["place"] == rows["place"].min()
    later = apart[~is_first].groupby([rows["stage"], rows["unit"]]).var()
    return (
        float(np.nanmin([later.groupby(level=0).mean().min() / 4, apart[is_first].var() / 2]))
        ** 0.5
    )


def _labelled(rows: pd.DataFrame) -> pd.DataFrame:
    rows = rows.assign(step=as_labels(rows["step"])).query("step != ''")
    arm = rows["arm"].replace("", NO_ARM) if rows["arm"].nunique() > 1 else rows["arm"]
    rows = rows.assign(arm=arm, **{POINT: (arm + ": ").where(arm != "", "") + rows["step"]})
    if "dialogue" not in rows:
        return rows
    # Many files number the dialogues of each arm, or of each person, from 1.
    own = as_labels(rows["dialogue"])
    number = own.groupby([arm, rows["person"], own]).ngroup().astype(str)
    return rows.assign(dialogue=number.where(own != "", ""))


def _in_order(rows: pd.DataFrame, responses: Responses) -> pd.DataFrame:
    steps = steps_in_order(rows, planned_steps(responses, rows))
    rows = rows.assign(place=rows["step"].map(steps.index))
    return rows.iloc[np.lexsort([rows["place"], rows["arm"].factorize()[0]])]


def _rises(rows: pd.DataFrame) -> pd.Series:
    """Each step's observed change in its arm, as a share of the largest."""
    means = rows.groupby(POINT)["score"].transform("mean")
    changes = means - means.groupby(rows["arm"]).transform("first")
    return (changes / (changes.abs().max() or np.inf)).round(3)


def _has_repeats(rows: pd.DataFrame, names: Sequence[str], within: Sequence[str] = ()) -> bool:
    """Whether these groups can be told from the residual, and from those that they are `within`."""
    if not set(names) <= set(rows):
        return False
    own = rows[rows[names[0]].fillna("") != ""]
    coarser = own.groupby(list(within)).ngroups if within else 1
    return coarser < own.groupby(list(names)).ngroups < len(own)


def _follows_the_rise(rows: pd.DataFrame, name: str) -> bool:
    levels = rows[rows[name] != ""].groupby(name)["rise"].nunique()
    return (levels > 1).sum() >= _FOR_A_SLOPE


def _of_units(rows: pd.DataFrame, units: Sequence[str]) -> Iterator[str]:
    """Dialogues differ in their level, in how strongly they follow the mean curve, and in drift."""
    for name in units[:1]:
        yield f"(1 | {name})"
        if rows["step"].nunique() > 2 and _follows_the_rise(rows, name):
            # Under another name, since a slope beside its own intercept would be centred.
            yield "(0 + rise | unit)"
        if rows["step"].nunique() >= _FOR_A_DRIFT and rows[name].nunique() >= _FOR_A_SLOPE:
            yield "(0 + place | unit)"
    if units[1:] and rows["person"].nunique() < rows["dialogue"].nunique():
        yield "(1 | person)"
        yield from ["(1 | person:step)"] * _has_repeats(rows, ["person", "step"], ["person"])


def _of_situations(rows: pd.DataFrame, has_arms: bool) -> Iterator[str]:
    if _has_repeats(rows, ["situation"]):
        has_slope = _follows_the_rise(rows, "situation")
        yield "(0 + rise | situation)" if has_slope else "(1 | situation)"
        yield from _at_each_step(rows, "situation", has_arms)


def _columns_of_texts(rows: pd.DataFrame, responses: Responses) -> Iterator[str]:
    """Those that say which text was sent: words, which are blank until a text comes.

    Any other column may be an outcome, such as a sum score, which would explain the change away.
    """
    for name in responses.covariates:
        if name in ("dialogue", "step", *crossed_levels(responses)) or not name.isidentifier():
            continue
        labels = as_labels(rows[name])
        own = rows.assign(**{name: labels})[labels != ""]
        comes_later = name == "text" or (own["place"] > rows["place"].min()).all()
        is_words = pd.to_numeric(own[name].str.replace(",", "."), errors="coerce").isna().all()
        is_sampled = len(own) and own.groupby(POINT)[name].nunique().max() > 1
        if comes_later and is_words and is_sampled and _has_repeats(own, [name]):
            yield name


def _at_each_step(rows: pd.DataFrame, name: str, has_arms: bool) -> Iterator[str]:
    if _has_repeats(rows, [name, "step"], [name]):
        yield f"(1 | {name}:step)"
    if has_arms and _has_repeats(rows, [name, "step", "arm"], [name, "step"]):
        yield f"(1 | {name}:step:arm)"
