"""How to write the group effects, so that NUTS meets neither a funnel nor a ridge.

An effect that the data pin down is best sampled as it is, about the effects above it. One that
they leave open is best sampled as a multiple of its SD. A rough fit says where each lies between
the two (Gorinova, Moore and Hoffman, 2020). It changes the sampler's speed, never the posterior.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

_ROUNDS = 15
_NEGLIGIBLE = 0.003
"""A correlation between two parameters that is not worth removing."""


class Cells(NamedTuple):
    """The rows of each cell, as far as a normal likelihood depends on them."""

    n: np.ndarray
    mean: np.ndarray
    scatter: np.ndarray
    stratum: np.ndarray


class Stage(NamedTuple):
    """The effects of one grouping column."""

    centring: np.ndarray
    """From 0 for an effect that the data leave open, to 1."""
    follows: sparse.coo_array
    """How far each falls, given the data, as each coefficient or coarser effect rises."""


class Guide(NamedTuple):
    variances: np.ndarray
    """Of each group term."""
    stages: list[Stage]
    precision: np.ndarray
    """What the data say of the coefficients, once all effects follow them."""


def guide(
    fixed: np.ndarray,
    groups: sparse.csr_array,
    term: np.ndarray,
    sizes: Sequence[int],
    cells: Cells,
    floor: float,
) -> Guide:
    """`sizes` count each stage's effects, from the coarsest. `floor` is the least variance.

    The variances come from Schall's (1991) iteration.
    """
    both, k = sparse.hstack([fixed, groups], format="csr"), fixed.shape[1]
    start = (
        np.cov(cells.mean, fweights=cells.n, ddof=0) + cells.scatter.sum() / cells.n.sum() + floor
    )
    counts = np.bincount(cells.stratum, cells.n)
    variances, residual = np.full(len(set(term)), start / 4), np.full(len(counts), start / 2)
    for _ in range(_ROUNDS):
        weight, prior = cells.n / residual[cells.stratum], np.r_[np.zeros(k), 1 / variances[term]]
        precision = both.T @ sparse.diags_array(weight) @ both + sparse.diags_array(prior)
        found = Guide(variances, *_stages(precision.tocsr(), prior, sizes))
        solver = splu(precision.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0)
        values = solver.solve(both.T @ (weight * cells.mean))
        used = np.bincount(term, np.concatenate([[], *(each.centring for each in found.stages)]))
        # An SD that may be 0 is typically sampled well above its best estimate.
        variances = (
            np.bincount(term, values[k:] ** 2) / (used + 1e-9)
            + 0.1 * variances / (used + 1) ** 0.5
            + floor / 100
        )
        squares = cells.scatter + cells.n * (cells.mean - both @ values) ** 2
        left = max(1 - (used.sum() + k) / cells.n.sum(), 0.1)
        residual = np.maximum(np.bincount(cells.stratum, squares) / counts / left, floor)
    return found


def _stages(
    precision: sparse.csr_array, prior: np.ndarray, sizes: Sequence[int]
) -> tuple[list[Stage], np.ndarray]:
    """Takes out one stage at a time, from the finest, as if its effects were independent."""
    stages = []
    for size in reversed(sizes):
        rest = precision.shape[0] - size
        diagonal, cross = precision.diagonal(), precision[rest:, :rest].tocoo()
        own = diagonal[rest:][cross.row]
        cross.data *= (cross.data**2 > _NEGLIGIBLE**2 / size * own * diagonal[cross.col]) / own
        cross.eliminate_zeros()
        stages.append(Stage(np.clip(1 - prior[rest:][:size] / diagonal[rest:], 0, 1), cross))
        following = sparse.vstack([sparse.eye_array(rest), -cross], format="csr")
        precision = (following.T @ precision @ following).tocsr()
    return stages[::-1], precision.toarray()
