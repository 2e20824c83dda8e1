"""The stand-in model's log likelihood and its gradient, written out for Numba as in `densities`."""

from typing import Any

import numba
import numpy as np

from psychometrics.models.densities import (
    ORDER,
    SIDE,
    SITUATION,
    back_through_observation,
    numbered_nodes,
    observed,
    side_records,
)
from psychometrics.models.marginal import of_one
from psychometrics.models.observation import SDS
from psychometrics.models.sampler.compiling import Data
from psychometrics.models.sampler.direct import CAUCHY, HALF_NORMAL, UNIFORM, Direct, Parameter
from psychometrics.models.sampler.kernels import FAST_MATH

_FIRST_SLOPE = len(SDS) + 1


def _inputs(data: Data, predictors: int) -> tuple[dict[str, Parameter], list[np.ndarray]]:
    parameters = {
        "relative_sd": Parameter(HALF_NORMAL, (len(SDS),)),
        "correlation": Parameter(UNIFORM, ()),
        **({"relative_slope": Parameter(CAUCHY, (predictors,))} if predictors else {}),
    }
    sizes, parent = numbered_nodes(data)
    counts = np.array([sizes[0], len(parent), predictors], np.int64)
    level = np.repeat(np.arange(4, dtype=np.int64), sizes)
    records = side_records([data], sizes[0], 1)
    return parameters, [counts, *records, level, parent, data["predictors"]]


@numba.njit(**FAST_MATH)
def _log_likelihood(values: Any, by_value: Any, addresses: Any) -> float:
    counts = numba.carray(addresses[1], 3, np.int64)
    leaves, size, k = counts[0], counts[1], counts[2]
    side = numba.carray(addresses[2], 1, SIDE)[0]
    situations = numba.carray(addresses[3], leaves, SITUATION)
    level = numba.carray(addresses[5], size, np.int64)
    parent = numba.carray(addresses[6], size, np.int64)
    predictors = numba.carray(addresses[7], (leaves, k), np.float64)

    _, _, _, _, slope, noise, mu_variance, mu = observed(side, values, 0, 1)
    precision, information, rest = np.zeros(leaves), np.zeros(leaves), np.zeros(leaves)
    for i in range(leaves):
        row = situations[i]
        rest[i] = row.evoked_mean - mu - slope * (row.own_default - mu)
        for j in range(k):
            rest[i] -= predictors[i, j] * values[_FIRST_SLOPE + j]
        precision[i] = row.weight / noise
        information[i] = precision[i] * rest[i]
    scales, variance = (side.situation, side.factor, side.emotion), np.zeros(size)
    for i in range(size - 1):
        variance[i] = (scales[level[i]] * values[level[i]]) ** 2
    variance[size - 1] = side.mean_prior_variance + (1 - slope) ** 2 * mu_variance

    total, by_precision, by_information, by_variance = of_one(
        precision, information, variance, parent
    )

    for i in range(size - 1):
        by_value[level[i]] += by_variance[i] * 2 * scales[level[i]] ** 2 * values[level[i]]
    by_log_precision = by_estimate = by_estimate_and_default = 0.0
    for i in range(leaves):
        p, x = precision[i], rest[i]
        total -= p * x**2 / 2
        by_log_precision += p * (by_precision[i] + by_information[i] * x - x**2 / 2)
        by_rest = p * (by_information[i] - x)
        by_estimate += by_rest
        by_estimate_and_default += by_rest * situations[i].own_default
        for j in range(k):
            by_value[_FIRST_SLOPE + j] -= by_rest * predictors[i, j]
    sums = by_variance[size - 1], by_log_precision, by_estimate, by_estimate_and_default
    no_orders = numba.carray(addresses[4], 1, ORDER)
    return total + back_through_observation(side, no_orders, values, 0, 1, sums, by_value)


WRITTEN_OUT = Direct(_log_likelihood, _inputs)
