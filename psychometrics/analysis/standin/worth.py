"""What a model's predictions are worth, on situations that the fit did not see."""

import numpy as np
import pandas as pd
import xarray as xr
from scipy import special

from psychometrics.answers.scores import LABEL_COLUMNS
from psychometrics.models.alignment import ALIGNMENT_COLUMNS
from psychometrics.models.sampler.diagnostics import summarise_draws
from psychometrics.models.sampler.sampling import Fit, gate
from psychometrics.models.standin.held_out import HeldOut
from psychometrics.models.standin.model import StandInModel

WORTH_COLUMNS = [*ALIGNMENT_COLUMNS, "observed", "left_out", "converged"]
HELD_OUT_COLUMNS = [
    *(*LABEL_COLUMNS, "reference", "emotion", "factor", "situation", "people"),
    *("observed", "mean", "lower", "upper", "model_shift", "converged"),
]


def worth_of(
    fit: Fit[StandInModel], own: HeldOut, without: HeldOut, judge: Fit[StandInModel] | None = None
) -> pd.DataFrame:
    """`without` are the predictions of the same situations from the same people alone.

    An error is a distance from the people's true shifts, so each draw of those gives a draw of it.
    The draws are `judge`'s, by default `fit`'s own. `observed` is the moment estimate, which takes
    the people's noise out by subtraction.
    """
    model, rows, posterior = fit.model, own.table.index, (judge or fit).posterior
    truth = posterior["situation_shift"].to_numpy()[..., rows]
    person = posterior["sd"].sel(component="person").to_numpy() ** 2
    predictions = {"": own.table["mean"], "without": without.table["mean"]}
    predictions["raw"] = model.face_value[rows]
    squared = {k: ((truth - np.asarray(v)) ** 2).mean(-1) for k, v in predictions.items()}
    noise = person.mean() * (1 / model.n[rows]).mean()
    moments = {k: ((own.table["observed"] - v) ** 2).mean() - noise for k, v in predictions.items()}
    moments = {name: value if value > 0 else np.nan for name, value in moments.items()}

    draws = {}
    for i, each in enumerate(model.predictors):
        name = "slope" if len(model.predictors) == 1 else f"slope: {each.label.who}"
        draws[name] = posterior["slope"].to_numpy()[..., i]
    draws |= _merits(squared, person, bool(model.predictors))
    dataset = xr.Dataset({name: (("chain", "draw"), values) for name, values in draws.items()})
    summary = summarise_draws(dataset, fit.sampling.interval)
    converged = own.converged and without.converged and not gate(summary, 0)
    observed = _merits(moments, person.mean(), bool(model.predictors))
    # A draw of the error near 0 would carry off the mean of its inverse square.
    typical = {name: np.mean(values**0.5) ** 2 for name, values in squared.items()}
    central = _merits(typical, np.mean(person**0.5) ** 2, bool(model.predictors))
    summary["mean"] = summary["variable"].map(central).fillna(summary["mean"]).astype(float)
    summary["observed"] = summary["variable"].map(observed)
    table = pd.concat([summary, _coverage(own.table, fit.sampling.interval)], ignore_index=True)
    return table.rename(columns={"variable": "statistic"}).assign(
        **fit.label._asdict(),
        reference=model.reference.label.who,
        n=len(rows),
        left_out=own.unit,
        converged=converged and fit.converged,
    )[WORTH_COLUMNS]


def _merits(squared: dict, person: np.ndarray, has_model: bool) -> dict[str, np.ndarray]:
    merits = {"error": squared[""] ** 0.5, "worth": person / squared[""]}
    of_model = {
        "added_worth": merits["worth"] - person / squared["without"],
        "error_reduction": 1 - (squared[""] / squared["without"]) ** 0.5,
        "raw_error": squared["raw"] ** 0.5,
        "raw_worth": person / squared["raw"],
    }
    return merits | (of_model if has_model else {}) | {"person_sd": person**0.5}


def _coverage(rows: pd.DataFrame, interval: float) -> pd.DataFrame:
    """A share, with its Jeffreys interval."""
    inside = rows["observed"].between(rows["lower"], rows["upper"])
    ends = [(1 - interval) / 2, (1 + interval) / 2]
    lower, upper = special.betaincinv(inside.sum() + 0.5, (~inside).sum() + 0.5, ends)
    share = inside.mean()
    row = {"mean": share, "lower": min(lower, share), "upper": max(upper, share), "observed": share}
    return pd.DataFrame([{"variable": "coverage", **row}])


def held_out_rows(fit: Fit[StandInModel], own: HeldOut) -> pd.DataFrame:
    rows = fit.table.loc[own.table.index].assign(**own.table)
    return rows.assign(converged=fit.converged and own.converged)[HELD_OUT_COLUMNS]
