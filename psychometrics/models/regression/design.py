"""A formula's matrices. Rows that agree in every column of the formula share one row of them."""

import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce
from typing import Any, NamedTuple

import formulae
import numpy as np
import pandas as pd
from scipy import linalg, sparse

from psychometrics.base.errors import InputError, InsufficientDataError, a_few
from psychometrics.models.regression.formula import Formula, GroupTerm

MOST_COEFFICIENTS, MOST_EFFECTS = 300, 50_000
_FUNCTIONS = {"log": np.log, "exp": np.exp, "sqrt": np.sqrt, "np": np}
_AS_IN_R = {"factor": "C", "as.factor": "C", "relevel": "T", "ns": "bs"}


class Block(NamedTuple):
    """One group term. Each group has an effect for each column of `values`."""

    term: GroupTerm
    groups: pd.Index
    member: np.ndarray
    """Each row's group, or -1 if it has none, as a Default row has no situation."""
    values: np.ndarray
    unit: float
    """The SD of a numeric slope's column, by which `values` were divided."""

    @property
    def names(self) -> list[str]:
        width = self.values.shape[1]
        parts = [f", {i + 1}" * (width > 1) for i in range(width)]
        return [f"{self.term.name}[{group}{part}]" for group in self.groups for part in parts]

    @property
    def matrix(self) -> sparse.csr_array:
        rows, width = np.flatnonzero(self.member >= 0), self.values.shape[1]
        columns = self.member[rows, None] * width + np.arange(width)
        entries = self.values[rows].ravel(), (rows.repeat(width), columns.ravel())
        return sparse.csr_array(entries, (len(self.member), len(self.groups) * width))


@dataclass(frozen=True, eq=False)
class Design:
    formula: Formula
    rows: pd.DataFrame
    """Each column of the formula is numeric or categorical."""
    residuals: Sequence[str] = ()
    """Each combination of these columns, a stratum, has a residual SD of its own."""
    only_evoked: Sequence[str] = ()
    """Columns that Default rows lack, such as `emotion`. There they take their first level."""
    shared_defaults: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """By column, each level that has no Default of its own, and the earlier one that it uses."""
    least_sd: float = 0.0
    """No residual SD is below it."""

    @cached_property
    def cell(self) -> np.ndarray:
        """Each row's row of the matrices."""
        names = list(
            dict.fromkeys([*self.formula.predictors, *self.formula.grouping, *self.residuals])
        )
        if not names:
            return np.zeros(len(self.rows), int)
        return self.rows.groupby(names, dropna=False, sort=False).ngroup().to_numpy()

    @cached_property
    def cells(self) -> pd.DataFrame:
        return self.rows.iloc[np.unique(self.cell, return_index=True)[1]]

    @cached_property
    def strata(self) -> tuple[np.ndarray, list[str]]:
        """Each cell's, and their names."""
        if not self.residuals:
            return np.zeros(len(self.cells), int), ["residual"]
        codes, names = pd.factorize(_group_names(self.cells, self.residuals).fillna("other"))
        return codes, [f"residual|{each}" for each in names]

    @cached_property
    def _common(self) -> Any:
        columns = self._filled(self.rows)[[*self.formula.fixed_columns, self.formula.outcome]]
        for term in self.formula.fixed:
            sizes = [len(columns[x].cat.categories) for x in term if not _is_numeric(columns[x])]
            if np.prod(sizes, dtype=float) > MOST_COEFFICIENTS:
                raise InsufficientDataError(
                    f"{':'.join(term)} has over {MOST_COEFFICIENTS} levels. Make it a group term, "
                    f"as in (1 | {':'.join(term)})."
                )
        try:
            with np.errstate(all="ignore"):
                return formulae.design_matrices(
                    self.formula.fixed_part, columns, "error", extra_namespace=_FUNCTIONS
                ).common
        except Exception as error:  # It calls whatever function the formula names.
            why = _explained(error, columns)
            raise InputError(f"The formula {self.formula.text!r} fails: {why}") from None

    @cached_property
    def _kept(self) -> pd.Series:
        """By term. A level without a Default of its own has one effect, and not one a condition."""
        table = self._common.as_dataframe().drop_duplicates()
        evoked = {*self.only_evoked}
        for name in self.only_evoked:
            evoked |= {f"{name}[{level}]" for level in self.rows[name].dropna().unique()}
        for name, levels in self.shared_defaults.items():
            evoked |= {f"{name}[{level}]" for level in levels}
        parts = pd.Series({term: re.split(r":(?![^\[]*\])", term) for term in table})
        may_go = parts.map(lambda x: bool(evoked & {*x}) and "condition[" in "".join(x))
        return ~(may_go & (table.T.duplicated() | ~table.any()))

    @property
    def terms(self) -> list[str]:
        # formulae names the levels of C(wave) as floats.
        return [each.replace(".0]", "]") for each in self._kept.index[self._kept]]

    @cached_property
    def fixed(self) -> np.ndarray:
        matrix = np.asarray(self._common.design_matrix, float)[:, self._kept]
        matrix = matrix[np.unique(self.cell, return_index=True)[1]]
        _require_full_rank(matrix, self.terms)
        return matrix

    def fixed_of(self, rows: pd.DataFrame) -> np.ndarray:
        with warnings.catch_warnings(action="ignore"):
            matrix = self._common.evaluate_new_data(self._filled(rows)).design_matrix
        return np.asarray(matrix, float)[:, self._kept]

    @cached_property
    def blocks(self) -> list[Block]:
        """Those of one grouping column are together, and the columns with fewer groups first."""
        blocks = [self.block_of(term, self.cells) for term in self.formula.groups]
        blocks.sort(key=lambda block: (len(block.groups), block.term.group))
        if (count := sum(len(x.groups) * x.values.shape[1] for x in blocks)) > MOST_EFFECTS:
            raise InsufficientDataError(
                f"the formula has {count:,} group effects, and the limit is {MOST_EFFECTS:,}."
            )
        for block in blocks:
            _require_variation(block, np.bincount(self.cell))
        return blocks

    def block_of(self, term: GroupTerm, rows: pd.DataFrame) -> Block:
        groups = pd.Index(_group_names(self.cells, term.group).dropna().unique())
        # Beside an intercept, slopes are centred, so that the two are nearly independent.
        centred = GroupTerm((), term.group) in self.formula.groups
        own, given = self._filled(self.rows), self._filled(rows)
        values, unit = np.ones((len(rows), 1)), 1.0
        for name in term.slope:
            if _is_numeric(own[name]):
                unit *= (sd := own[name].std())
                part = (given[[name]].to_numpy(float) - centred * own[name].mean()) / sd
            else:
                size = len(own[name].cat.categories)
                coding = linalg.helmert(size).T / 2**0.5 if centred else np.eye(size)
                part = coding[given[name].cat.codes]
            values = (values[:, :, None] * part[:, None]).reshape(len(rows), -1)
        return Block(term, groups, groups.get_indexer(_group_names(rows, term.group)), values, unit)

    def _filled(self, rows: pd.DataFrame) -> pd.DataFrame:
        is_default = rows["condition"] == "default" if "condition" in rows else False
        return rows.assign(**dict(self._at_default(rows, is_default)))

    def _at_default(self, rows: pd.DataFrame, where: Any) -> Iterator[tuple[str, pd.Series]]:
        for name in self.only_evoked:
            own = self.rows[name]
            first = own.mean() if _is_numeric(own) else own.cat.categories[0]
            yield name, rows[name].mask(rows[name].isna() | where, first)
        for name, levels in self.shared_defaults.items():
            own = rows[name]
            for level, earlier in levels.items():
                own = own.mask((own == level) & where, earlier)
            yield name, own


def _explained(error: Exception, columns: pd.DataFrame) -> str:
    if isinstance(error, KeyError):
        ours = _AS_IN_R.get(name := error.args[0])
        return f"there is no function {name}. " + (
            f"Write {ours}() in its place." if ours else "Quote a level, as in T(gender, 'Male')."
        )
    if "not in levels" in str(error):
        own = columns.select_dtypes("category")
        levels = "; ".join(f"{x} has {a_few(list(own[x].cat.categories))}" for x in own)
        return f"its reference is no level, in that letter case. {levels}."
    return str(error)


def _is_numeric(column: pd.Series) -> bool:
    return not isinstance(column.dtype, pd.CategoricalDtype)


def _group_names(rows: pd.DataFrame, names: Sequence[str]) -> pd.Series:
    """Missing where any of the columns is."""
    columns = (rows[name].astype("string") for name in names)
    return reduce(lambda first, second: first + ":" + second, columns)


def _require_full_rank(matrix: np.ndarray, terms: Sequence[str]) -> None:
    if len(terms) > MOST_COEFFICIENTS:
        raise InsufficientDataError(
            f"the formula has {len(terms):,} coefficients, and the limit is {MOST_COEFFICIENTS}."
        )
    for term in np.array(terms)[~np.isfinite(matrix).all(0)]:
        raise InsufficientDataError(f"{term} is not a finite number in every row.")
    sizes = np.linalg.norm(matrix, axis=0)
    for i, term in enumerate(terms):
        if not sizes[i]:
            raise InsufficientDataError(
                f"no questionnaire has {term}. Leave that interaction out, or merge rare levels."
            )
    unit = np.vstack([matrix / sizes, np.zeros([len(terms)] * 2)])
    for i in np.flatnonzero(np.abs(np.linalg.qr(unit, "r").diagonal()) < 1e-9)[:1]:
        weights = np.linalg.lstsq(unit[:, :i], unit[:, i])[0]
        others = a_few([terms[int(j)] for j in np.flatnonzero(np.abs(weights) > 1e-6)])
        raise InsufficientDataError(
            f"{terms[int(i)]} is aliased with {others}, so the answers cannot tell their effects "
            "apart. Leave one of them out of the formula."
        )


def _require_variation(block: Block, rows_in_cell: np.ndarray) -> None:
    term, known = block.term, block.member >= 0
    if len(block.groups) < 2:
        raise InsufficientDataError(
            f"({term.name}) needs two groups, and these answers have {len(block.groups)} of "
            f"{':'.join(term.group)}. Leave the term out."
        )
    if rows_in_cell[known].sum() == len(block.groups):
        raise InsufficientDataError(
            f"each {':'.join(term.group)} has one row, so ({term.name}) cannot be told from the "
            "residual. Leave the term out."
        )
    within = pd.DataFrame(block.values[known]).groupby(block.member[known]).nunique()
    if term.slope and within.to_numpy().max() < 2:
        raise InsufficientDataError(
            f"{':'.join(term.slope)} never varies within one {':'.join(term.group)}, so "
            f"({term.name}) cannot be estimated. Use (1 | {':'.join(term.group)})."
        )


def as_known(rows: Mapping[str, Any] | pd.DataFrame, design: Design) -> pd.DataFrame:
    """A user's new rows, with the types of the design's own. Groups may be left out."""
    rows = pd.DataFrame(rows).reset_index(drop=True)
    for name in design.formula.predictors:
        if name not in rows:
            raise InputError(f"The rows lack the column {name}, which the formula has.")
        own, given = design.rows[name], rows[name]
        if _is_numeric(own):
            rows[name] = pd.to_numeric(given, errors="coerce")
        else:
            levels = {each.casefold(): each for each in own.cat.categories}
            rows[name] = given.astype(str).str.casefold().map(levels).astype(own.dtype)
        may_lack = name in design.only_evoked and (given.isna() | (given == ""))
        for value in given[rows[name].isna() & ~np.asarray(may_lack)][:1]:
            known = "numbers" if _is_numeric(own) else a_few(list(own.cat.categories))
            raise InputError(f"{name} has {value!r}, and the fit knows only {known}.")
    return rows.assign(**{name: None for name in design.formula.grouping if name not in rows})
