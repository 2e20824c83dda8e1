"""Reliability within and between situations, and agreement between a situation's questionnaires."""

import numpy as np
import pandas as pd

FEWEST_SITUATIONS = 10
"""Resampling fewer gives intervals that are too narrow."""
_RESAMPLES = 2000


def clustered_figures(table: pd.DataFrame, situations: pd.Series) -> dict[str, float]:
    """Empty unless situations were answered repeatedly. Intervals resample whole situations.

    Variances are split as in a one-way ANOVA. Alpha between situations is that of the items' true
    situation means (Geldhof et al., 2014).
    """
    columns = pd.DataFrame(np.column_stack([table, table.sum(axis=1)]))
    groups = situations.to_numpy()
    n, sums, squares = (
        each.groupby(groups).sum().to_numpy()
        for each in (pd.Series(np.ones(len(table))), columns, columns**2)
    )
    count = len(n)
    if not 1 < count < len(table):
        return {}
    resampled = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), _RESAMPLES)
    weights = np.vstack([np.ones(count), resampled])
    total = (weights @ n)[:, None]
    of_means = weights @ (sums**2 / n[:, None])
    of_mean = (weights @ sums) ** 2 / total
    size = table.shape[1]

    def alpha(variances: np.ndarray) -> np.ndarray:
        of_score = np.where(variances[:, -1] > 1e-9, variances[:, -1], np.nan)
        return size / (size - 1) * (1 - variances[:, :-1].sum(1) / of_score)

    with np.errstate(invalid="ignore", divide="ignore"):
        within = (weights @ squares - of_means) / (total - count)
        among = (of_means - of_mean) / (count - 1)
        between = (among - within) * (count - 1) / (total - (weights @ n**2)[:, None] / total)
        draws = {
            "alpha_cluster": alpha(weights @ squares - of_mean),
            "alpha_within": alpha(within),
            # Differences of variances can fall outside what is possible.
            "alpha_between": np.minimum(alpha(between), 1),
            "icc": np.maximum(between[:, -1] / (between[:, -1] + within[:, -1]), 0),
            "icc_of_means": np.maximum(1 - within[:, -1] / among[:, -1], 0),
        }
    figures = {"n_situations": float(count)}
    for name, values in draws.items():
        if np.isfinite(values[0]):
            figures[name] = values[0]
            if count >= FEWEST_SITUATIONS and np.isfinite(values).mean() > 0.99:
                ends = np.quantile(values[np.isfinite(values)], [0.025, 0.975])
                figures |= dict(zip((f"{name}_lower", f"{name}_upper"), ends, strict=True))
    figures.pop("alpha_cluster", None)  # It is alpha_raw.
    return figures
