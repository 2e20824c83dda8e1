"""The regression's log density from each cell's mean and scatter, in PyMC and written for Numba.

`values` are the standardised coefficients and then the effects. An effect is `pull * left +
sqrt(left) * raw`, as `guiding` explains, and `raw` has the prior that makes it Normal(0, SD).
"""

from collections.abc import Mapping
from typing import Any

import numba
import numpy as np
import pymc as pm
import pytensor.tensor as pt

from psychometrics.models.observation import relative_sds
from psychometrics.models.sampler.compiling import Data
from psychometrics.models.sampler.direct import FLAT, HALF_NORMAL, Direct, Parameter
from psychometrics.models.sampler.kernels import FAST_MATH, with_factor

ENTRY = ("row", "column", "value")
"""A sparse matrix NAME is given as NAME_row and so on, in the order of its rows."""
_NUMBERS = ("group_scale", "residual_scale", "rounding")
_COUNTS = ("terms", "strata", "group_terms", "effects", "cells", "loads", "follows")
_STUDY = np.dtype([(x, float) for x in _NUMBERS] + [(x, np.int64) for x in _COUNTS])
_TERM = np.dtype([("rotated_mean", float), ("rotated_sd", float), ("rough", float)])
_EFFECT = np.dtype([("term", np.int64), ("information", float), ("offset", float)])
_CELL = np.dtype(
    [(f"cell_{x}", float) for x in ("n", "mean", "scatter", "prior")] + [("cell_stratum", np.int64)]
)
_ENTRY = np.dtype([("row", np.int64), ("column", np.int64), ("value", float)])


def declare(
    data: Mapping[str, Any], terms: int, strata: int, *stages: int, half_normal: Any = relative_sds
) -> tuple[Any, Any, Any]:
    """Declares the priors. Gives `values`, each cell's mean, and each stratum's variance.

    `stages` are the number of group terms, and then the number of effects in each stage.
    """
    rotated = pm.Normal("rotated", data["rotated_mean"], data["rotated_sd"], shape=terms)
    residual = data["residual_scale"] * half_normal("relative_residual", shape=(strata,))
    values = data["rough"] + pt.sum(data["rotation"] * rotated, 1)
    if stages:
        sds, start = (
            data["group_scale"] * half_normal("relative_sd", shape=stages[:1])[data["term"]],
            0,
        )
    for number, size in enumerate(stages[1:], start=1):
        own = slice(start, start := start + size)
        padded = pt.concatenate([values, pt.zeros(sum(stages[number:]))])
        pull = _plus(data["offset"], data, "follows", padded)[own]
        left = 1 / (data["information"][own] + 1 / sds[own] ** 2)
        raw = pm.Normal(f"raw_{number}", -pull * left**0.5, sds[own] / left**0.5, shape=size)
        values = pt.concatenate([values, pull * left + left**0.5 * raw])
    return values, _plus(data["cell_prior"], data, "loads", values), residual**2 + data["rounding"]


def by_cell(data: Mapping[str, Any], *sizes: int) -> None:
    _, mean, variance = declare(data, *sizes)
    n, variance = data["cell_n"], variance[data["cell_stratum"]]
    squares = data["cell_scatter"] + n * (data["cell_mean"] - mean) ** 2
    pm.Potential("rows", -pt.sum(n * pt.log(variance) + squares / variance) / 2)


def _plus(onto: Any, data: Mapping[str, Any], matrix: str, vector: Any) -> Any:
    row, column, value = (data[f"{matrix}_{part}"] for part in ENTRY)
    return pt.inc_subtensor(pt.as_tensor(onto)[row], value * vector[column])


def _inputs(
    data: Data, terms: int, strata: int, *stages: int
) -> tuple[dict[str, Parameter], list[np.ndarray]]:
    parameters = {
        "rotated": Parameter(FLAT, (terms,)),
        "relative_residual": Parameter(HALF_NORMAL, (strata,)),
        **({"relative_sd": Parameter(HALF_NORMAL, stages[:1])} if stages else {}),
        **{f"raw_{i}": Parameter(FLAT, (size,)) for i, size in enumerate(stages[1:], start=1)},
    }

    def records(kind: Any, prefix: str = "") -> np.ndarray:
        return np.rec.fromarrays([data[prefix + name] for name in kind.names], kind)

    lengths = (len(data[name]) for name in ("term", "cell_n", "loads_row", "follows_row"))
    study = (*(data[name] for name in _NUMBERS), terms, strata, sum(stages[:1]), *lengths)
    matrices = [records(_ENTRY, f"{name}_") for name in ("loads", "follows")]
    tables = map(records, (_TERM, _EFFECT, _CELL))
    return parameters, [np.array([study], _STUDY), *tables, *matrices, data["rotation"]]


@numba.njit(**FAST_MATH)
def _log_density(point: Any, by_point: Any, addresses: Any) -> float:
    study = numba.carray(addresses[1], 1, _STUDY)[0]
    k, q = study.terms, study.effects
    terms, effects = numba.carray(addresses[2], k, _TERM), numba.carray(addresses[3], q, _EFFECT)
    cells = numba.carray(addresses[4], study.cells, _CELL)
    loads = numba.carray(addresses[5], study.loads, _ENTRY)
    follows = numba.carray(addresses[6], study.follows, _ENTRY)
    rotation = numba.carray(addresses[7], (k, k), np.float64)
    sd_at = k + study.strata
    raw_at = sd_at + study.group_terms

    total, values, by_value = 0.0, np.zeros(k + q), np.zeros(k + q)
    for i in range(k):
        apart = (point[i] - terms[i].rotated_mean) / terms[i].rotated_sd
        total -= apart**2
        by_point[i], values[i] = -apart / terms[i].rotated_sd, terms[i].rough
        for j in range(k):
            values[i] += rotation[i, j] * point[j]
    pulls, dilution, product, at = np.zeros(q), np.zeros(q), 1.0, 0
    for j in range(q):
        pulls[j], prior = (
            effects[j].offset,
            (study.group_scale * point[sd_at + effects[j].term]) ** 2,
        )
        while at < study.follows and follows[at].row == j:
            pulls[j] += follows[at].value * values[follows[at].column]
            at += 1
        dilution[j] = 1 / (1 + prior * effects[j].information)
        left = prior * dilution[j]
        values[k + j] = pulls[j] * left + np.sqrt(left) * point[raw_at + j]
        total, product = with_factor(total - values[k + j] ** 2 / prior, product, dilution[j])
    total = (total + np.log(product)) / 2

    variance, counts, squares = (
        np.zeros(study.strata),
        np.zeros(study.strata),
        np.zeros(study.strata),
    )
    for s in range(study.strata):
        variance[s] = (study.residual_scale * point[k + s]) ** 2 + study.rounding
    at = 0
    for c in range(study.cells):
        cell, first = cells[c], at
        apart = cell.cell_mean - cell.cell_prior
        while at < study.loads and loads[at].row == c:
            apart -= loads[at].value * values[loads[at].column]
            at += 1
        counts[cell.cell_stratum] += cell.cell_n
        squares[cell.cell_stratum] += cell.cell_scatter + cell.cell_n * apart**2
        pull = cell.cell_n * apart / variance[cell.cell_stratum]
        for i in range(first, at):
            by_value[loads[i].column] += pull * loads[i].value
    for s in range(study.strata):
        total -= (counts[s] * np.log(variance[s]) + squares[s] / variance[s]) / 2
        by_variance = (squares[s] / variance[s] - counts[s]) / (2 * variance[s])
        by_point[k + s] = by_variance * 2 * study.residual_scale**2 * point[k + s]

    at = study.follows - 1
    for j in range(q - 1, -1, -1):
        relative, effect = point[sd_at + effects[j].term], values[k + j]
        prior = (study.group_scale * relative) ** 2
        left, by_effect = prior * dilution[j], by_value[k + j] - effect / prior
        by_point[raw_at + j] = by_effect * np.sqrt(left)
        by_log_left = by_effect * (pulls[j] * left + effect)
        by_log_sd = (by_log_left + 1) * dilution[j] - 1 + effect**2 / prior
        by_point[sd_at + effects[j].term] += by_log_sd / relative
        while at >= 0 and follows[at].row == j:
            by_value[follows[at].column] += by_effect * left * follows[at].value
            at -= 1
    for i in range(k):
        for j in range(k):
            by_point[j] += rotation[i, j] * by_value[i]
    return total


WRITTEN_OUT = Direct(_log_density, _inputs)
