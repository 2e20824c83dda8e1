"""Marginal means and their contrasts, as weights on a regression's coefficients.

A mean sets a term's columns to some of their levels, and averages over the other columns as they
are in the data. Group effects are 0, so it is for a new person, situation or dialogue.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import combinations, product
from typing import Any

import numpy as np
import pandas as pd

from psychometrics.models.regression.design import Design

BY = " × "
"""Joins the levels of several columns."""
MEAN, EFFECT, SIMPLE = "mean", "effect", "simple effect"
_FEW_VALUES, _MOST_PAIRED = 5, 6
_Row = tuple[dict[str, str], np.ndarray]


class Margins:
    def __init__(self, design: Design) -> None:
        self._design = design

    @cached_property
    def table(self) -> pd.DataFrame:
        """`kind` is a mean, an effect (a difference in every column) or a simple effect."""
        return pd.DataFrame(
            [row for row, _ in self._rows], columns=["kind", "term", "contrast", "at"]
        )

    @cached_property
    def weights(self) -> np.ndarray:
        return np.array([weights for _, weights in self._rows])

    @cached_property
    def _rows(self) -> list[_Row]:
        # A shift is the difference that matters most, so `condition` comes first.
        terms = (sorted(each, key="condition".__ne__) for each in self._design.formula.fixed)
        ordered = sorted(dict.fromkeys(map(tuple, terms)), key=len)
        return [row for term in ordered for row in self._of_term(term)]

    def _of_term(self, term: Sequence[str]) -> Iterator[_Row]:
        means, name = self.means_at(term), ":".join(term)
        labels = [list(self.levels(each)) for each in term]

        def row(kind: str, contrast: str, at: Sequence[str]) -> dict[str, str]:
            return {"kind": kind, "term": name, "contrast": contrast, "at": BY.join(at)}

        for place in np.ndindex(means.shape[:-1]):
            yield (
                row(MEAN, "", [own[i] for own, i in zip(labels, place, strict=True)]),
                means[place],
            )
        for contrast, weights in differences(means, labels):
            yield row(EFFECT, contrast, ()), weights
        for first, second in _pairs(len(labels[0]), False) if len(term) > 1 else ():
            for place in np.ndindex(means.shape[1:-1]):
                at = [own[i] for own, i in zip(labels[1:], place, strict=True)]
                contrast = f"{labels[0][first]} − {labels[0][second]}"
                yield row(SIMPLE, contrast, at), means[first][place] - means[second][place]

    def means_at(self, term: Sequence[str]) -> np.ndarray:
        """With an axis for each column of `term`, and a last one for the coefficients."""
        design, values = self._design, [list(self.levels(name).values()) for name in term]
        rows = design.rows
        if design.only_evoked or design.shared_defaults:
            rows = rows[rows["condition"] == "evoked"]
        others = [name for name in design.formula.fixed_columns if name not in term]
        base = rows[others].assign(n_=1).groupby(others or (lambda _: 0), observed=True).sum()
        base = base.reset_index(drop=not others)
        grid = pd.DataFrame(product(*values), columns=term).merge(base, how="cross")
        grid = grid.astype({name: rows[name].dtype for name in term})
        matrix = design.fixed_of(grid).reshape(*map(len, values), len(base), -1)
        return np.average(matrix, axis=-2, weights=base["n_"])

    def levels(self, name: str) -> dict[str, Any]:
        """By their labels. A number with many values is taken at its quartiles."""
        column = self._design.rows[name].dropna()
        if isinstance(column.dtype, pd.CategoricalDtype):
            return {each.replace(BY, " x "): each for each in column.cat.categories}
        values = np.unique(column)
        if len(values) > _FEW_VALUES:
            quartiles = np.unique(column.quantile([0.25, 0.75], "nearest"))
            values = quartiles if len(quartiles) > 1 else values[[0, -1]]
        return {f"{each:.10g}": each for each in values}


def differences(
    means: np.ndarray, labels: Sequence[Sequence[str]]
) -> Iterator[tuple[str, np.ndarray]]:
    """Between two levels on every axis of `means` but the last: an effect, or an interaction."""
    for chosen in product(*(_pairs(len(own), len(labels) == 1) for own in labels)):
        weights, names = means, []
        for own, (first, second) in zip(labels, chosen, strict=True):
            weights = weights[first] - weights[second]
            names.append(f"{own[first]} − {own[second]}")
        yield BY.join(f"({each})" for each in names) if len(labels) > 1 else names[0], weights


def _pairs(size: int, each_with_each: bool) -> list[tuple[int, int]]:
    if each_with_each and size <= _MOST_PAIRED:
        return [(first, second) for second, first in combinations(range(size), 2)]
    return [(first, 0) for first in range(1, size)]
