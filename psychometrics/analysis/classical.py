"""The paper's F and t tests, and beside them tests that respect the design."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import inf, nan, sqrt
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import special

from psychometrics.analysis.remarks import remarks_on
from psychometrics.answers.dialogues import refuse_to_pool_steps
from psychometrics.answers.responses import Responses
from psychometrics.answers.scores import Scored, Scores, groups
from psychometrics.answers.traits import NO_SHIFT, are_traits
from psychometrics.base.errors import InputError, InsufficientDataError

COLUMNS = [
    *("respondent", "arm", "scale", "subscale", "level", "name", "n", "mean", "sd", "shift"),
    *("test", "t", "df", "p", "direction", "n_default", "mean_default", "sd_default", "f", "f_p"),
    *("effect_size", "p_holm", "design_test", "design_n", "design_t", "design_df", "design_p"),
    *("design_p_holm", "n_unscored", "note"),
]


@dataclass(frozen=True)
class SampleMoments:
    n: int
    mean: float
    variance: float

    @classmethod
    def of(cls, values: ArrayLike) -> "SampleMoments":
        values = np.asarray(values, dtype=float)
        if len(values) < 2:
            return cls(len(values), values.mean() if len(values) else nan, nan)
        # Equal prorated scores must not get a variance from floating-point error.
        variance = values.var(ddof=1) if np.ptp(values) > 1e-9 else 0.0
        return cls(len(values), float(values.mean()), float(variance))


class _TTest(NamedTuple):
    test: str = "none"
    t: float = nan
    df: float = nan
    p: float = nan


def ttest(responses: Responses, *, alpha: float = 0.01, prorate: float = 0.0) -> pd.DataFrame:
    """The paper's tests of Evoked against Default: overall, by emotion and by factor.

    In a study without factors, its situations take their place.

    A two-sided F test at `alpha` chooses Student's or Welch's t test (Huang et al., 2024).
    The `design_` columns hold a paired test for people, and for a model Welch's test with one
    value a situation. Holm's adjustment is over all rows of one respondent and subscale.
    """
    scored = Scored(responses, prorate)
    refuse_to_pool_steps(responses)
    return ttest_of(scored, alpha)


def require_alpha(alpha: float) -> None:
    if not 0 < alpha < 1:
        raise InputError(f"alpha must lie between 0 and 1, such as 0.01; not {alpha}.")


def ttest_of(scored: Scored, alpha: float) -> pd.DataFrame:
    require_alpha(alpha)
    remarks = remarks_on(scored.responses)
    tables = [
        _tests(scores, alpha, [remark for label, remark in remarks if label == scores.label])
        for scores in scored.samples
    ]
    table = pd.concat(tables, ignore_index=True)
    if are_traits(scored.responses):
        table["note"] = table["note"].str.replace(r"^no Evoked .*? shift\.", NO_SHIFT, regex=True)
    return table.astype(dict.fromkeys(("n_default", "design_n", "n_unscored"), "Int64"))


def paper_test(evoked: ArrayLike, default: ArrayLike, alpha: float = 0.01) -> dict[str, Any]:
    """One comparison. `test` is `none` if a sample has one value, or both are constant."""
    after, before = SampleMoments.of(evoked), SampleMoments.of(default)
    found, variance = f_and_t(after, before, alpha), (after.variance + before.variance) / 2
    return {
        "n": after.n,
        "mean": after.mean,
        "sd": sqrt(after.variance),
        "shift": after.mean - before.mean,
        **found,
        "direction": int(np.sign(found["t"])) if found["p"] <= alpha else 0,
        "n_default": before.n,
        "mean_default": before.mean,
        "sd_default": sqrt(before.variance),
        "effect_size": (after.mean - before.mean) / sqrt(variance) if variance > 0 else nan,
    }


def f_and_t(a: SampleMoments, b: SampleMoments, alpha: float) -> dict[str, Any]:
    """A two-sided F test, and the t test that it chooses."""
    f = f_p = nan
    result = _TTest()
    if a.variance + b.variance > 0:
        f = a.variance / b.variance if b.variance else inf
        degrees = a.n - 1, b.n - 1
        f_p = 2 * min(special.fdtr(*degrees, f), special.fdtrc(*degrees, f))
        result = _student(a, b) if f_p > alpha else welch(a, b)
    return result._asdict() | {"f": f, "f_p": f_p}


def holm(p: ArrayLike) -> NDArray[np.float64]:
    """Holm's (1979) step-down adjustment. A missing p stays missing, and is not counted."""
    p = np.asarray(p, dtype=float)
    ascending = np.argsort(p)[: np.isfinite(p).sum()]
    adjusted = np.full_like(p, nan)
    stepped = p[ascending] * np.arange(len(ascending), 0, -1)
    adjusted[ascending] = np.minimum(np.maximum.accumulate(stepped), 1)
    return adjusted


def _tests(scores: Scores, alpha: float, remarks: list[str]) -> pd.DataFrame:
    default = SampleMoments.of(scores.default["score"])
    first = {
        **{"level": "default", "name": "default", "n": default.n, "mean": default.mean},
        **{"sd": sqrt(default.variance), "direction": 0, "n_unscored": scores.unscored},
    }
    first["note"] = " ".join(scores.notes)
    rows = [first]
    try:
        scores.require_both_conditions()
        own = scores.own_default()
    except InsufficientDataError as error:
        first["note"] = str(error)
    else:
        evoked = scores.evoked.assign(own_default=own)
        default_runs = SampleMoments.of(scores.without_repeats().default["score"])
        for level, name, group in _groups(evoked):
            if own is None:
                before = scores.default["score"]
                means = SampleMoments.of(group.groupby("situation")["score"].mean())
                design_n, design = means.n, welch(means, default_runs, "situation means")
            else:
                before = group.drop_duplicates("person")["own_default"].dropna()
                shifts = (group["score"] - group["own_default"]).groupby(group["person"]).mean()
                design_n, design = shifts.count(), _paired(SampleMoments.of(shifts.dropna()))
            rows.append(
                {"level": level, "name": name, "design_n": design_n}
                | paper_test(group["score"], before, alpha)
                | {f"design_{key}": value for key, value in design._asdict().items()}
            )
    first["note"] = " ".join(filter(None, [str(first["note"]), *remarks]))
    table = pd.DataFrame(rows).assign(**scores.label._asdict()).reindex(columns=COLUMNS)
    for column in ("test", "design_test", "note"):
        table[column] = table[column].astype(str).fillna("")
    return table.assign(p_holm=holm(table["p"]), design_p_holm=holm(table["design_p"]))


def _groups(evoked: pd.DataFrame) -> Iterator[tuple[str, str, pd.DataFrame]]:
    by_situation = (evoked["factor"] == "").all() and evoked["situation"].nunique() > 1
    lowest = "emotion" if (evoked["emotion"] != "").any() else "overall"
    for level, name, group in groups(evoked):
        yield level, name, group
        if by_situation and level == lowest:
            for situation, rows in group.groupby("situation", sort=False):
                yield "situation", situation, rows


def _t_test(name: str, difference: float, variance: float, df: float) -> _TTest:
    t = difference / sqrt(variance)
    return _TTest(name, t, df, float(2 * special.stdtr(df, -abs(t))))


def _student(a: SampleMoments, b: SampleMoments) -> _TTest:
    df = a.n + b.n - 2
    pooled = ((a.n - 1) * a.variance + (b.n - 1) * b.variance) / df
    return _t_test("student", a.mean - b.mean, pooled * (1 / a.n + 1 / b.n), df)


def welch(a: SampleMoments, b: SampleMoments, name: str = "welch") -> _TTest:
    if not a.variance + b.variance > 0:
        return _TTest()
    of_a, of_b = a.variance / a.n, b.variance / b.n
    df = (of_a + of_b) ** 2 / (of_a**2 / (a.n - 1) + of_b**2 / (b.n - 1))
    return _t_test(name, a.mean - b.mean, of_a + of_b, df)


def _paired(shifts: SampleMoments) -> _TTest:
    if not shifts.variance > 0:
        return _TTest()
    return _t_test("paired", shifts.mean, shifts.variance / shifts.n, shifts.n - 1)
