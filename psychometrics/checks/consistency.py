"""Whether a subscale's items measure one thing reliably."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd
from scipy import special

from psychometrics.base.errors import a_few
from psychometrics.base.verdicts import UNJUDGED, CannotJudgeError, Result, Rule, Verdict
from psychometrics.checks.clustering import clustered_figures
from psychometrics.checks.exploratory import factor
from psychometrics.checks.fit_indices import standardised
from psychometrics.checks.likelihood import FactorModel
from psychometrics.checks.moments import (
    IF_CONSTANT,
    IF_REVERSED,
    Moments,
    item_table,
    require_a_label_a_row,
)
from psychometrics.checks.ordinal import polychoric_matrix
from psychometrics.scales import Scale, load_scale

RELIABILITY = Rule(
    "reliability",
    "Nunnally (1978) for 0.7; 0.6 is Evoked's own",
    statistic="alpha",
    holds=0.7,
    fails=0.6,
    step="look for weak items in item_total_corrected, and report the items beside their sum",
)
_FEWEST_ROWS = 20


def reliability(
    items: pd.DataFrame,
    scale: Scale | str | None = None,
    *,
    situations: Sequence[object] | None = None,
    brief: bool = False,
) -> Result:
    """Each subscale's coefficients, on its complete rows. Without a scale, all columns are one.

    Items are reversed only as the scale says, and none is dropped. `situations` has each row's
    situation. `brief` leaves out omega, lambda-6 and ordinal alpha, which the verdict does not use.
    """
    scale = None if scale is None else load_scale(scale)
    table = item_table(items, scale).reset_index(drop=True)
    require_a_label_a_row(table, situations)
    subscales = (
        {"overall": list(table)}
        if scale is None
        else {name: [f"i{item}" for item in own] for name, own in scale.subscales.items()}
    )
    result = Result()
    for name, columns in subscales.items():
        rows = table[columns].dropna()
        result.add(name, {"n": len(rows), "k": len(columns)})
        if len(columns) < 2 or len(rows) < 3:
            finding = (
                f"It takes two items and three complete rows, and there are {len(columns)} and "
                f"{len(rows)}"
            )
            step = "collect more" if len(columns) > 1 else "report the item by itself"
            result.verdicts.append(RELIABILITY.give(name, UNJUDGED, finding, step=step))
            continue
        figures, of_items = _classical(rows, scale.step(name) if scale else 1)
        if situations is not None:
            figures |= clustered_figures(rows, pd.Series(list(situations)).astype(str)[rows.index])
        if not brief:
            figures |= _from_correlations(rows)
        result.add(name, {key: value for key, value in figures.items() if np.isfinite(value)})
        for statistic, values in of_items.dropna(axis=1, how="all").items():
            result.add_each(
                statistic, (f"{name}:{item}" for item in values.dropna().index), values.dropna()
            )
        result.verdicts.append(_verdict(name, rows, figures))
    return result


def _alpha(covariance: np.ndarray) -> float:
    size, total = len(covariance), covariance.sum()
    return (
        size / (size - 1) * (1 - np.trace(covariance) / total)
        if total > 1e-12 and size > 1
        else np.nan
    )


def _classical(rows: pd.DataFrame, multiplier: float) -> tuple[dict[str, float], pd.DataFrame]:
    n, size = rows.shape
    covariance = np.cov(rows.to_numpy().T)
    alpha, variances, sd = _alpha(covariance), np.diag(covariance), max(covariance.sum(), 0) ** 0.5
    lower, upper = 1 - (1 - alpha) * special.fdtri(n - 1, (n - 1) * (size - 1), [0.975, 0.025])
    rest = [np.delete(np.delete(covariance, item, 0), item, 1) for item in range(size)]
    product = variances * [each.sum() for each in rest]
    of_items = {
        "item_total_corrected": (covariance.sum(1) - variances)
        / np.sqrt(np.where(product > 1e-12, product, np.nan)),
        "alpha_if_dropped": [_alpha(each) for each in rest],
    }
    figures = {
        **{"sum_mean": rows.to_numpy().sum(1).mean(), "sum_sd": sd},
        **{"alpha_raw": alpha, "alpha_feldt_lower": lower, "alpha_feldt_upper": upper},
        "sem": multiplier * sd * max(1 - alpha, 0) ** 0.5 if alpha >= 0 else np.nan,
    }
    if variances.min() > 1e-12:
        figures["alpha_std"] = _alpha(covariance / np.sqrt(np.outer(variances, variances)))
    return figures, pd.DataFrame(of_items, rows.columns)


def _from_correlations(rows: pd.DataFrame) -> dict[str, float]:
    """What the matrix allows. Omega total is of one factor, whose loadings keep their signs."""
    figures = {}
    with suppress(CannotJudgeError):
        figures["alpha_ordinal"] = _alpha(polychoric_matrix(rows))
    with suppress(CannotJudgeError):
        sample = Moments.of(rows).require_regular()
        correlation = sample.correlation
        figures["lambda6"] = 1 - (1 / np.diag(np.linalg.inv(correlation))).sum() / correlation.sum()
        loadings = factor(correlation, 1).loadings
        unique = 1 - loadings**2
        if unique.min() > 0:
            figures["omega_minres"] = _omega(loadings, unique)
            figures["omega_minres_observed_total"] = 1 - unique.sum() / correlation.sum()
        figures["n_negative_loadings"] = float((loadings < 0).sum())
        model = FactorModel(np.ones((len(correlation), 1), bool), [sample])
        best = model.solve(model.starts(min(len(correlation) + 1, 11)))[0]
        if best.converged and not best.faults:
            (group,) = best.groups
            figures["omega_ml_raw"] = _omega(group.loadings, group.unique)
            figures["omega_ml_std"] = _omega(standardised(group), 1 - standardised(group) ** 2)
    return figures


def _omega(loadings: np.ndarray, unique: np.ndarray) -> float:
    return loadings.sum() ** 2 / (loadings.sum() ** 2 + unique.sum())


def _against_the_rest(rows: pd.DataFrame) -> list[str]:
    """By the first principal component. Item-total correlations would blame good items too."""
    varying = rows.loc[:, rows.nunique() > 1]
    weights = np.linalg.eigh(varying.corr().to_numpy())[1][:, -1]
    return list(varying.columns[weights * (np.sign(weights).sum() or weights.sum()) < 0])


def _verdict(name: str, rows: pd.DataFrame, figures: dict[str, float]) -> Verdict:
    alpha = figures["alpha_raw"]
    if np.isnan(alpha):
        finding = "Every score is the same, as the items are constant or cancel"
        return RELIABILITY.give(name, UNJUDGED, finding, step=IF_CONSTANT)
    method = "cluster" if "alpha_cluster_lower" in figures else "feldt"
    lower, upper = (figures[f"alpha_{method}_{end}"] for end in ("lower", "upper"))
    finding = f"Alpha is {alpha:.2f} [{lower:.2f}, {upper:.2f}]"
    doubts, step = [], ""
    if against := _against_the_rest(rows):
        doubts.append(f"these run against the others, and were not reversed: {a_few(against)}")
        step = IF_REVERSED
    if constant := list(rows.columns[rows.nunique() == 1]):
        doubts.append(f"these items are constant, and were not dropped: {a_few(constant)}")
        step = step or IF_CONSTANT
    if too_few := len(rows) < max(_FEWEST_ROWS, rows.shape[1] + 1):
        finding += f", but {len(rows)} complete rows are too few for {rows.shape[1]} items"
        step = "collect more"
    if constant or too_few:
        finding = ", and ".join([finding, *doubts])
        return RELIABILITY.give(name, UNJUDGED, finding, alpha, step=step)
    return RELIABILITY.judge(name, alpha, finding, doubts=doubts, step=step)
