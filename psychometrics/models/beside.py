"""A respondent's posterior beside the people's, on the situations or kinds that both saw."""

import numpy as np
import pandas as pd

from psychometrics.models.diagnostics import estimate
from psychometrics.models.sampling import Fit
from psychometrics.models.scores import ScoreModel
from psychometrics.scores import groups

DIFFERENCE_COLUMNS = [
    *("respondent", "arm", "scale", "subscale", "level", "name", "scope", "n_situations"),
    *("mean", "lower", "upper", "reference"),
    *("reference_mean", "reference_lower", "reference_upper"),
    *("difference_mean", "difference_lower", "difference_upper", "converged"),
]


def beside(fit: Fit[ScoreModel], people: Fit[ScoreModel]) -> pd.DataFrame:
    """Both shifts and their difference: overall, by emotion and by factor.

    If the people saw all of the respondent's situations, those are compared (`tested`).
    Otherwise only kinds of situation can be (`new`). Either way, both sides of a row average over
    the same situations or kinds with the same weights. A group that the people lack stays blank.
    """
    situations = fit.model.statistics.situations
    scope, own, theirs = _matched(fit, people)
    interval = fit.sampling.interval

    def row(level: str, name: str, mine: np.ndarray, other: np.ndarray) -> dict[str, object]:
        return {
            **{"level": level, "name": name},
            **estimate(mine, interval),
            **estimate(other, interval, "reference_"),
            **estimate(mine - other, interval, "difference_"),
        }

    defaults = (each.posterior["default"].to_numpy().ravel() for each in (fit, people))
    rows = [row("default", "default", *defaults) | {"scope": "tested"}]
    for level, name, group in groups(situations):
        shared = group.index[~np.isnan(theirs[group.index, 0])]
        used = shared if len(shared) else group.index
        rows.append(
            row(level, name, own[used].mean(0), theirs[used].mean(0))
            | {"scope": scope, "n_situations": len(used)}
        )
    table = pd.DataFrame(rows).assign(
        **fit.label._asdict(),
        reference=people.label.who,
        converged=fit.converged and people.converged,
    )
    return table[DIFFERENCE_COLUMNS].astype({"n_situations": "Int64"})


def _matched(fit: Fit[ScoreModel], people: Fit[ScoreModel]) -> tuple[str, np.ndarray, np.ndarray]:
    """The scope, and both sides' draws for each of the respondent's situations (NaN if none)."""
    mine, theirs = fit.model.statistics.situations, people.model.statistics.situations
    in_common = mine["text_id"].isin(theirs["text_id"])
    if in_common.all():
        names = mine["text_id"].map(dict(zip(theirs["text_id"], theirs["situation"], strict=True)))
        return (
            "tested",
            _draws(fit, "situation", mine["situation"]),
            _draws(people, "situation", names),
        )
    if len(mine) > 1 and len(theirs) > 1:
        for level in ("factor", "emotion"):
            if (
                level in fit.model.groups.names
                and mine[level].isin(set(theirs[level]) - {""}).any()
            ):
                return "new", _draws(fit, level, mine[level]), _draws(people, level, mine[level])
    own = _draws(fit, "situation", mine["situation"])
    return "tested", own, np.full_like(own, np.nan)


def _draws(fit: Fit[ScoreModel], level: str, names: pd.Series) -> np.ndarray:
    shifts = fit.posterior[f"{level}_shift"]
    if level != "situation":
        shifts = shifts.sel(scope="new")
    table = pd.DataFrame(shifts.to_numpy().reshape(-1, shifts.sizes[level]).T, shifts[level].values)
    return table.reindex(names).to_numpy()
