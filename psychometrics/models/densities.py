"""The score and alignment models' log likelihood and its gradient, written out for Numba.

It follows `Observation` and `LocalScales` line by line, for one side or two. `by_x` is the
derivative of the log likelihood in x. Whoever changes those classes must change this too.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numba
import numpy as np

from psychometrics.models.marginal import of_one, of_pair
from psychometrics.models.nested import parents_in
from psychometrics.models.observation import SDS
from psychometrics.models.sampler.compiling import Data
from psychometrics.models.sampler.direct import HALF_NORMAL, NORMAL, UNIFORM, Direct, Parameter
from psychometrics.models.sampler.kernels import FAST_MATH

_OF_SIDE = (
    *("n_situations", "order_share", "paired", "rounding", "mean_prior_variance"),
    *("n_default", "default_mean", "default_scatter"),
    *("within_df", "within_evoked", "within_cross", "within_default"),
)
_OF_STUDY = ("factor_df", "heavy_tailed", "spread_scale", "situations_an_emotion")
_COUNTS = ("sides", "situations", "factors", "emotions", "weights", "standards", "orders")
_STUDY = np.dtype([(name, float) for name in _OF_STUDY] + [(name, np.int64) for name in _COUNTS])
SIDE = np.dtype([(name, float) for name in (*_OF_SIDE, *SDS)])
"""The SDs' fields hold their priors' scales."""
SITUATION = np.dtype([(name, float) for name in ("evoked_mean", "own_default", "weight")])
ORDER = np.dtype([(name, float) for name in ("order_contrast", "order_noise", "order_count")])
_NODE = np.dtype([("level", np.int64), ("member", np.int64)])
"""`member` is a situation's emotion, or a factor's number."""


def _inputs(
    data: Data, sides: Sequence[Data], *room: int
) -> tuple[dict[str, Parameter], list[np.ndarray]]:
    """`room` is for the factors and the emotions, as in `LocalScales.declared`."""
    each = (len(sides),) * (len(sides) > 1)
    parameters = {
        "relative_sd": Parameter(HALF_NORMAL, (len(SDS), *each)),
        "correlation": Parameter(UNIFORM, each),
        **({"effect_correlation": Parameter(UNIFORM, (3,))} if each else {}),
        "factor_weight": Parameter(HALF_NORMAL, room[:1]),
        "emotion_standard": Parameter(NORMAL, (len(sides), room[1])),
        "relative_spread": Parameter(HALF_NORMAL, (len(sides),)),
    }
    sizes, parent = numbered_nodes(data)
    nodes = np.zeros(len(parent), _NODE)
    nodes["level"] = np.repeat(range(4), sizes)
    nodes["member"][: sum(sizes[:2])] = [*data["emotion_of_situation"], *range(sizes[1])]
    orders = max(len(side["order_noise"]) for side in sides)
    counts = (len(sides), *sizes[:3], *room, orders)
    study = np.array([(*(data[name] for name in _OF_STUDY), *counts)], _STUDY)
    return parameters, [study, *side_records(sides, sizes[0], orders), nodes, parent]


def numbered_nodes(data: Data) -> tuple[list[int], np.ndarray]:
    """The size of each level from the leaves to the root, and the parent of each node."""
    parents = [*parents_in(data), np.zeros(1, int)]
    sizes = [len(each) for each in parents]
    return sizes, np.concatenate([*map(np.add, parents, np.cumsum(sizes))]).astype(np.int64)


def side_records(sides: Sequence[Data], situations: int, orders: int) -> list[np.ndarray]:
    """Each side's `observation_data` as a `SIDE`, and as rows of `SITUATION` and of `ORDER`."""
    numbers = [(*(side[name] for name in _OF_SIDE), *side["prior_scale"]) for side in sides]
    by_row = _records(sides, SITUATION, situations), _records(sides, ORDER, orders)
    return [np.array(numbers, SIDE), *by_row]


def _records(sides: Sequence[Data], kind: np.dtype, size: int) -> np.ndarray:
    """A row for each side, filled up with zeros."""
    records = np.zeros((len(sides), size), kind)
    for row, side in zip(records, sides, strict=True):
        for name in kind.names or ():
            row[name][: len(side[name])] = side[name]
    return records


@numba.njit(**FAST_MATH)
def _normal(count: float, scatter: float, variance: float) -> tuple[float, float]:
    """As in `observation`, with the derivative in the variance."""
    ratio = scatter / variance
    return -(count * np.log(variance) + ratio) / 2, (ratio - count) / (2 * variance)


@numba.njit(**FAST_MATH)
def observed(side: Any, values: Any, at: int, step: int) -> tuple[float, ...]:
    """A side's parameters are `step` apart in `values`, from `at`."""
    order = values[at + 3 * step] * side.order
    default, residual = values[at + 4 * step] * side.default, values[at + 5 * step] * side.residual
    default_variance = default**2 + side.rounding
    covariance = side.paired * values[at + 6 * step] * default * residual
    slope = covariance / default_variance
    noise = residual**2 + side.rounding - slope * covariance
    mu_variance = 1 / (side.n_default / default_variance + 1 / side.mean_prior_variance)
    mu = mu_variance * side.n_default * side.default_mean / default_variance
    return order, default, residual, default_variance, slope, noise, mu_variance, mu


@numba.njit(**FAST_MATH)
def _emotions(study: Any, values: Any, at: int, spread_at: int, sds: Any) -> tuple[float, ...]:
    """Fills in each emotion's situation SD, as a multiple. Its standard normals start `at`."""
    spread = values[spread_at] * study.spread_scale
    kept = 1 / (1 + spread**2 * study.situations_an_emotion)
    mean = square = 0.0
    for e in range(study.emotions):
        mean += values[at + e] / study.emotions
    for e in range(study.emotions):
        sds[e] = np.exp((values[at + e] - mean) * spread * np.sqrt(kept))
        square += sds[e] ** 2 / study.emotions
    for e in range(study.emotions):
        sds[e] /= np.sqrt(square)
    return mean, spread, kept


@numba.njit(**FAST_MATH)
def _log_likelihood(values: Any, by_value: Any, addresses: Any) -> float:
    study = numba.carray(addresses[1], 1, _STUDY)[0]
    n, leaves = study.sides, study.situations
    size = leaves + study.factors + study.emotions + 1
    sides = numba.carray(addresses[2], n, SIDE)
    situations = numba.carray(addresses[3], n * leaves, SITUATION)
    orders = numba.carray(addresses[4], n * study.orders, ORDER)
    nodes = numba.carray(addresses[5], size, _NODE)
    parent = numba.carray(addresses[6], size, np.int64)
    rho_at = 7 * n
    weight_at = rho_at + 3 * (n - 1)
    standard_at = weight_at + study.weights
    spread_at = standard_at + n * study.standards

    # Forward: each side's evidence about the situations, and each node's SD.
    precision, information, estimate = (
        np.zeros((n, leaves)),
        np.zeros((n, leaves)),
        np.zeros((n, leaves)),
    )
    of_emotions, multiple, sd = (
        np.zeros((n, study.emotions)),
        np.zeros((n, size)),
        np.zeros((n, size)),
    )
    for s in range(n):
        side = sides[s]
        order, _, _, _, slope, noise, mu_variance, mu = observed(side, values, s, n)
        for i in range(leaves):
            row = situations[s * leaves + i]
            estimate[s, i] = row.evoked_mean - mu - slope * (row.own_default - mu)
            precision[s, i] = row.weight / noise
            information[s, i] = precision[s, i] * estimate[s, i]
        _emotions(study, values, standard_at + s * study.standards, spread_at + s, of_emotions[s])
        for i in range(size - 1):
            level, member = nodes[i].level, nodes[i].member
            if level == 0:
                multiple[s, i] = side.situation * of_emotions[s, member]
            elif level == 1:
                multiple[s, i] = side.factor / (
                    values[weight_at + member] if study.heavy_tailed else 1.0
                )
            else:
                multiple[s, i] = side.emotion
            sd[s, i] = multiple[s, i] * values[s + level * n]
        shared = (1 - slope) ** 2 * mu_variance + side.order_share * order**2
        sd[s, size - 1] = np.sqrt(side.mean_prior_variance + shared)

    # The tree, which gives its own gradient.
    first, cross, second = np.zeros(size), np.zeros(size), np.zeros(size)
    for i in range(size):
        first[i], second[i] = sd[0, i] ** 2, sd[n - 1, i] ** 2
    if n == 1:
        total, by_p1, by_b1, by_first = of_one(precision[0], information[0], first, parent)
        by_p2, by_b2, by_cross, by_second = by_p1, by_b1, cross, by_first
    else:
        for i in range(size - 1):
            cross[i] = values[rho_at + nodes[i].level] * sd[0, i] * sd[1, i]
        total, by_p1, by_b1, by_p2, by_b2, by_first, by_cross, by_second = of_pair(
            precision[0], information[0], precision[1], information[1], first, cross, second, parent
        )
        for i in range(size - 1):
            by_value[rho_at + nodes[i].level] += by_cross[i] * sd[0, i] * sd[1, i]

    # Backward.
    for j in range(study.weights):
        weight = values[weight_at + j]
        total += (study.factor_df - 1) * (np.log(weight) - weight**2 / 2)
        by_value[weight_at + j] = (study.factor_df - 1) * (1 / weight - weight)
    for s in range(n):
        by_variance, by_precision, by_information = (
            (by_second, by_p2, by_b2) if s else (by_first, by_p1, by_b1)
        )
        by_log_sd = np.zeros(study.emotions)
        for i in range(size - 1):
            level, member = nodes[i].level, nodes[i].member
            by_sd = 2 * sd[s, i] * by_variance[i]
            if n == 2:
                by_sd += values[rho_at + level] * sd[1 - s, i] * by_cross[i]
            by_value[s + level * n] += by_sd * multiple[s, i]
            if level == 0:
                by_log_sd[member] += by_sd * sd[s, i]
            elif level == 1 and study.heavy_tailed:
                by_value[weight_at + member] -= by_sd * sd[s, i] / values[weight_at + member]
        at = standard_at + s * study.standards
        total += _back_through_emotions(
            study, values, at, spread_at + s, of_emotions[s], by_log_sd, by_value
        )

        by_log_precision = by_estimate = by_estimate_and_default = 0.0
        for i in range(leaves):
            p, x = precision[s, i], estimate[s, i]
            total -= p * x**2 / 2
            by_log_precision += p * (by_precision[i] + by_information[i] * x - x**2 / 2)
            by_estimate += p * (by_information[i] - x)
            by_estimate_and_default += (
                p * (by_information[i] - x) * situations[s * leaves + i].own_default
            )
        sums = by_variance[size - 1], by_log_precision, by_estimate, by_estimate_and_default
        own_orders = orders[s * study.orders : (s + 1) * study.orders]
        total += back_through_observation(sides[s], own_orders, values, s, n, sums, by_value)
    return total


@numba.njit(**FAST_MATH)
def _back_through_emotions(
    study: Any, values: Any, at: int, spread_at: int, sds: Any, by_log_sd: Any, by_value: Any
) -> float:
    """Gives the potential `emotions`."""
    mean, spread, kept = _emotions(study, values, at, spread_at, sds)
    by_all = scatter = by_gain = 0.0
    for e in range(study.emotions):
        by_all += by_log_sd[e] / study.emotions
    for e in range(study.emotions):
        apart, by_exponent = values[at + e] - mean, by_log_sd[e] - by_all * sds[e] ** 2
        by_value[at + e] = by_exponent * spread * np.sqrt(kept) + apart * (1 - kept)
        scatter += apart**2
        by_gain += by_exponent * apart
    by_kept = ((study.emotions - 1) / kept - scatter) / 2
    by_spread = by_gain * kept * np.sqrt(kept)
    by_spread -= by_kept * 2 * spread * study.situations_an_emotion * kept**2
    by_value[spread_at] = by_spread * study.spread_scale
    return (scatter * (1 - kept) + (study.emotions - 1) * np.log(kept)) / 2


@numba.njit(**FAST_MATH)
def back_through_observation(
    side: Any, orders: Any, values: Any, at: int, step: int, sums: Any, by_value: Any
) -> float:
    """Gives the terms of `Observation.log_likelihood` that hold no situation's mean."""
    order, default, residual, default_variance, slope, noise, mu_variance, mu = observed(
        side, values, at, step
    )
    by_root, by_log_precision, by_estimate, by_estimate_and_default = sums
    of_mean = side.mean_prior_variance + default_variance / side.n_default
    within = side.within_evoked - slope * (2 * side.within_cross - slope * side.within_default)
    total, by_default_variance = _normal(side.n_default - 1, side.default_scatter, default_variance)
    mean_term, by_of_mean = _normal(1.0, side.default_mean**2, of_mean)
    within_term, by_noise = _normal(side.within_df + side.n_situations, within, noise)
    total += mean_term + within_term
    by_noise -= by_log_precision / noise
    by_order_variance = by_root * side.order_share
    for i in range(len(orders)):
        row = orders[i]
        if row.order_count:
            term, by_sum = _normal(1.0, row.order_contrast**2, order**2 + noise * row.order_noise)
            total += term
            by_order_variance += by_sum
            by_noise += by_sum * row.order_noise

    by_mu = -(1 - slope) * by_estimate
    by_mu_variance = by_root * (1 - slope) ** 2 + by_mu * mu / mu_variance
    by_slope = mu * by_estimate - by_estimate_and_default - 2 * by_root * (1 - slope) * mu_variance
    by_slope += (side.within_cross - slope * side.within_default) / noise
    by_covariance = by_slope / default_variance - 2 * by_noise * slope
    by_default_variance += by_of_mean / side.n_default + by_noise * slope**2
    by_default_variance -= (by_mu * mu + by_slope * slope) / default_variance
    by_default_variance += by_mu_variance * side.n_default * (mu_variance / default_variance) ** 2
    by_product = by_covariance * side.paired * values[at + 6 * step]
    by_value[at + 3 * step] = side.order * 2 * order * by_order_variance
    by_value[at + 4 * step] = side.default * (
        2 * default * by_default_variance + residual * by_product
    )
    by_value[at + 5 * step] = side.residual * (2 * residual * by_noise + default * by_product)
    by_value[at + 6 * step] = by_covariance * side.paired * default * residual
    return total


def written_out(sides_in: Callable[[Data], Sequence[Data]]) -> Direct:
    """`sides_in` takes a model's data apart into each side's `observation_data`."""
    return Direct(_log_likelihood, lambda data, *room: _inputs(data, sides_in(data), *room))
