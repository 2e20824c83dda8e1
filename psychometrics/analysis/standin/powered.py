"""The prediction-powered estimate of a mean shift (Angelopoulos, Duchi and Zrnic, 2023: PPI++).

Situations are the units. It assumes nothing of the model's answers or of their distribution, only
that the situations with people were drawn at random.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

FEWEST_SITUATIONS = 5


class Powered(NamedTuple):
    mean: float = np.nan
    se: float = np.nan
    lower: float = np.nan
    upper: float = np.nan
    weight: float = np.nan
    """How far the model's answers are used, from 0 to 1. The authors call it lambda."""


def powered_mean(
    people: np.ndarray, model: np.ndarray, interval: float, shared_variance: float = 0.0
) -> Powered:
    """Each has a shift for every situation, which is NaN where nobody answered.

    The estimate and `weight` are the authors'. Their interval is for large samples, so here
    fitting `weight` costs a degree of freedom, and Student's t takes the normal's place.
    `shared_variance` is that of an error which all the people's shifts have in common.
    """
    labelled = ~np.isnan(people)
    answers, guesses, others = people[labelled], model[labelled], model[~labelled]
    if (n := len(answers)) < FEWEST_SITUATIONS:
        return Powered()
    mean, variance, weight, df = answers.mean(), answers.var(ddof=1) / n, 0.0, n - 1
    if len(others) and np.ptp(model) > 0:
        covariance = np.cov(answers, guesses, ddof=0)[0, 1]
        weight = float(np.clip(covariance / ((1 + n / len(others)) * model.var(ddof=1)), 0, 1))
        gap, df = others.mean() - guesses.mean(), n - 2
        mean += weight * gap
        variance = (answers - weight * guesses).var(ddof=2) / n
        variance += weight**2 * others.var() / len(others)
    se = float(variance + shared_variance) ** 0.5
    reach = se * special.stdtrit(df, (1 + interval) / 2)
    return Powered(mean, se, mean - reach, mean + reach, weight)
