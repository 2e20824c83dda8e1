"""How to write the group effects, so that NUTS meets neither a funnel nor a ridge.

Given its SD and the coarser effects, an effect's posterior is about normal, with a variance `left`
and a mean `pull * left`. NUTS samples its standardised distance from that. What the data say of
each effect comes from a rough fit, which changes the sampler's speed and never the posterior.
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


class Guide(NamedTuple):
    values: np.ndarray
    """The coefficients, and then the effects."""
    prior: np.ndarray
    """The precision of each of them."""
    information: np.ndarray
    """The precision that the data give each effect, once the finer ones follow it."""
    follows: sparse.csr_array
    """How each effect's pull changes with each of `values` before its stage."""
    precision: np.ndarray
    """Of the coefficients, once all effects follow them."""


def guide(
    loads: sparse.csr_array,
    term: np.ndarray,
    sizes: Sequence[int],
    cells: Cells,
    floor: float,
) -> Guide:
    """`loads` has the coefficients' columns, scaled to a standard normal prior, and the effects'.

    A stage holds the effects of one grouping column, and `sizes` count them from the coarsest.
    `floor` is the least variance. The variances come from Schall's (1991) iteration.
    """
    k = loads.shape[1] - len(term)
    start = (
        np.cov(cells.mean, fweights=cells.n, ddof=0) + cells.scatter.sum() / cells.n.sum() + floor
    )
    counts = np.bincount(cells.stratum, cells.n)
    variances, residual = np.full(len(set(term)), start / 4), np.full(len(counts), start / 2)
    for _ in range(_ROUNDS):
        weight, prior = cells.n / residual[cells.stratum], np.r_[np.ones(k), 1 / variances[term]]
        precision = loads.T @ sparse.diags_array(weight) @ loads + sparse.diags_array(prior)
        solver = splu(precision.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0)
        values = solver.solve(loads.T @ (weight * cells.mean))
        found = Guide(values, prior, *_stages(precision.tocsr(), prior, sizes))
        used = np.bincount(term, 1 - 1 / (1 + found.information * variances[term])) + 1e-9
        variances = np.bincount(term, values[k:] ** 2) / used + floor
        squares = cells.scatter + cells.n * (cells.mean - loads @ values) ** 2
        left = max(1 - (used.sum() + k) / cells.n.sum(), 0.1)
        residual = np.maximum(np.bincount(cells.stratum, squares) / counts / left, floor)
    return found


def _stages(
    precision: sparse.csr_array, prior: np.ndarray, sizes: Sequence[int]
) -> tuple[np.ndarray, sparse.csr_array, np.ndarray]:
    """Takes out one stage at a time, from the finest, as if its effects were independent."""
    information, follows = [np.zeros(0)], [sparse.coo_array((0, len(prior)))]
    for size in reversed(sizes):
        rest = precision.shape[0] - size
        diagonal, cross = precision.diagonal(), -precision[rest:, :rest].tocoo()
        own = diagonal[rest:]
        cross.data *= cross.data**2 > _NEGLIGIBLE**2 / size * own[cross.row] * diagonal[cross.col]
        cross.eliminate_zeros()
        moves = sparse.vstack([sparse.eye_array(rest), sparse.diags_array(1 / own) @ cross])
        precision = (moves.T @ precision @ moves).tocsr()
        information.insert(0, np.maximum(own - prior[rest:][:size], 0))
        follows.insert(0, sparse.coo_array((cross.data, cross.coords), (size, len(prior))))
    return np.concatenate(information), sparse.vstack(follows, format="csr"), precision.toarray()
