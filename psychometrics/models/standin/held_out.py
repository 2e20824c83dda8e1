"""Predictions of situations that a fit did not see, leaving out one factor at a time.

Given the sampled parameters, leaving a factor out is exact algebra on the tree. The parameters'
draws are then weighted by the inverse of that factor's likelihood, which removes what it taught
them. Where too few draws carry that weight, the model is fitted again without the factor.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from psychometrics.answers.scores import UNNAMED
from psychometrics.models import nested
from psychometrics.models.sampler.sampling import MIN_ESS, Fit, Parameters, seed_for
from psychometrics.models.standin.model import StandInModel
from psychometrics.models.summing import sums_by

FEWEST_FACTORS = 5
"""With people in fewer factors, single situations are left out instead."""


class HeldOut(NamedTuple):
    table: pd.DataFrame
    """A row a situation with people, under its row's number in the model's `situations`.

    `observed` is their mean shift, adjusted for their Default. `mean` is its prediction, and
    `lower` and `upper` its predictive interval, which includes the noise of so few people.
    """
    unit: str
    """What was left out at a time: `factor` or `situation`."""
    converged: bool

    @property
    def squared_distance(self) -> float:
        return float(((self.table["observed"] - self.table["mean"]) ** 2).mean())


class _Unseen(NamedTuple):
    """Given each draw of the parameters, and the people outside each situation's fold."""

    mean: np.ndarray
    variance: np.ndarray
    """These two are of the people's observed shift, as (situation, draw)."""
    log_likelihood: np.ndarray
    """Of the people in each fold, as (fold, draw)."""


def held_out(fit: Fit[StandInModel]) -> HeldOut:
    model = fit.model
    rows, factors = np.flatnonzero(model.n), model.situations["factor"]
    named = factors[rows][(factors[rows] != "") & ~factors[rows].str.endswith(UNNAMED)]
    by_factor = len(named) == len(rows) and named.nunique() >= FEWEST_FACTORS
    fold = model.data["factor_of_situation"] if by_factor else np.arange(len(factors))
    rng = np.random.default_rng(seed_for(fit.sampling.seed, fit.label, "held out"))
    whole, found, converged = _unseen(model, fit.parameters, by_factor), {}, True
    for each in np.unique(fold[rows]):
        own = rows[fold[rows] == each]
        unseen, log_likelihood = whole, whole.log_likelihood[each]
        weights = np.exp(log_likelihood.min() - log_likelihood)
        if weights.sum() ** 2 / (weights @ weights) < min(MIN_ESS, len(weights) / 2):
            again = model.hiding(own).fit(fit.sampling, cores=1)
            unseen, weights = _unseen(model, again.parameters, by_factor), np.ones(len(weights))
            converged &= again.converged
        for row in own:
            mixture = unseen.mean[row], unseen.variance[row], weights
            found[row] = _summary(*mixture, fit.sampling.interval, rng)
    table = pd.DataFrame.from_dict(found, "index", columns=["mean", "lower", "upper"]).loc[rows]
    table["observed"] = model.tree(fit.parameters).people.estimate[rows].mean(1)
    return HeldOut(table, "factor" if by_factor else "situation", converged)


def _unseen(model: StandInModel, parameters: Parameters, by_factor: bool) -> _Unseen:
    tree, parents = model.tree(parameters), nested.parents_in(model.data)
    variances, precision = tree.variances, tree.people.precision
    noise = 1 / np.where(precision > 0, precision, np.nan)
    if not by_factor:
        mean, variance = nested.left_out(tree.evidence, parents, variances)
        variance = variance + noise
        log_likelihood = -(np.log(variance) + (tree.rest - mean) ** 2 / variance) / 2
        return _Unseen(tree.explained + mean, variance, log_likelihood)
    factors = nested.upward(tree.evidence, parents, variances)[1]
    mean, variance = nested.left_out(factors, parents[1:], variances[1:])
    # The situations' scatter about the factor's predicted value, less what its own error explains.
    apart, about = tree.rest - mean[parents[0]], variances[0] + noise
    scatter = sums_by(parents[0], np.nan_to_num(np.log(about) + apart**2 / about), len(mean))
    pull, dilution = factors.information - factors.precision * mean, factors.precision * variance
    log_likelihood = (pull**2 * variance / (1 + dilution) - np.log1p(dilution) - scatter) / 2
    return _Unseen(tree.explained + mean[parents[0]], variance[parents[0]] + about, log_likelihood)


def _summary(
    means: np.ndarray,
    variances: np.ndarray,
    weights: np.ndarray,
    interval: float,
    rng: np.random.Generator,
) -> list[float]:
    """The mean and interval of a weighted mixture of normals."""
    draws = rng.normal(means, variances**0.5)
    ends = [(1 - interval) / 2, (1 + interval) / 2]
    lower, upper = np.quantile(draws, ends, weights=weights, method="inverted_cdf")
    return [np.average(means, weights=weights), lower, upper]
