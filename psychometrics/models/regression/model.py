"""A hierarchical regression of one sample's rows: its priors, its PyMC model and its results."""

from collections.abc import Sequence
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd
import pymc as pm
from scipy import linalg, sparse

from psychometrics.answers.scores import Label
from psychometrics.models.regression.density import ENTRY, WRITTEN_OUT, by_cell, declare
from psychometrics.models.regression.design import Design
from psychometrics.models.regression.guiding import Cells, guide
from psychometrics.models.regression.margins import Margins
from psychometrics.models.sampler.compiling import Form
from psychometrics.models.sampler.diagnostics import DIAGNOSTICS, ESTIMATES
from psychometrics.models.sampler.sampling import Model, Parameters, Quantities
from psychometrics.models.sampler.settings import Priors
from psychometrics.scales import Scale

COEFFICIENT_COLUMNS = [*Label._fields, "term", *ESTIMATES, *DIAGNOSTICS]


class RegressionModel(Model):
    """One respondent on one subscale. Print it to see its formula, priors and data."""

    target_accept = 0.85

    def __init__(
        self,
        label: Label,
        scale: Scale,
        design: Design,
        priors: Priors | None = None,
        notes: Sequence[str] = (),
    ) -> None:
        self.label, self.design, self.priors = label, design, priors or Priors()
        self.formula, self.residuals, self.notes = (
            design.formula,
            tuple(design.residuals),
            tuple(notes),
        )
        low, high = scale.bounds(label.subscale)
        self.range, self.centre = high - low, (low + high) / 2 * (self.formula.outcome == "score")
        self.rounding = max(scale.step(label.subscale) ** 2 / 12, design.least_sd**2)
        self.outcome = design.rows[self.formula.outcome].to_numpy(float)
        self.blocks, self.margins = design.blocks, Margins(design)
        self.fixed = design.fixed
        stages = groupby(self.blocks, lambda block: block.term.group)
        self._stages = [sum(len(each.names) for each in blocks) for _, blocks in stages]
        of_groups = [len(self.blocks), *self._stages] * bool(self.blocks)
        sizes = len(design.terms), len(design.strata[1]), *of_groups
        self.form = Form("regression", by_cell, sizes, WRITTEN_OUT)

    @cached_property
    def groups(self) -> sparse.csr_array:
        """As (cell, effect)."""
        none = sparse.csr_array((len(self.fixed), 0))
        return sparse.hstack([none, *(each.matrix for each in self.blocks)], format="csr")

    @cached_property
    def prior(self) -> tuple[np.ndarray, np.ndarray]:
        """The coefficients are `mean + factor @ Normal(0, 1)`.

        The prior is on the mean of all rows, and on each term's effect over its range: from 0 to
        1, or over four SDs of a number.
        """
        rows, width = self.fixed[self.design.cell], self.priors.mean * self.range
        is_constant, is_dummy = np.ptp(rows, axis=0) == 0, np.isin(rows, (-1, 0, 1)).all(0)
        factor = np.diag(width / np.where(is_constant | is_dummy, 1, 4 * rows.std(0)))
        if not is_constant.any():
            return self.centre * np.linalg.lstsq(rows, np.ones(len(rows)))[0], factor
        factor[is_constant] -= (rows.mean(0) * ~is_constant) @ factor
        return self.centre * is_constant, factor

    @cached_property
    def data(self) -> dict[str, np.ndarray]:
        """Every parameter that NUTS samples is 0 at a rough fit."""
        cell, (mean, factor), k = self.design.cell, self.prior, self.fixed.shape[1]
        n = np.bincount(cell)
        means = np.bincount(cell, self.outcome) / n
        scatter = np.bincount(cell, (self.outcome - means[cell]) ** 2)
        cells, of_prior = Cells(n, means, scatter, self.design.strata[0]), self.fixed @ mean
        sizes = [len(each.names) for each in self.blocks]
        term, scale = np.repeat(np.arange(len(sizes)), sizes), self.priors.level_sd * self.range
        loads = sparse.hstack([self.fixed @ factor, self.groups], format="csr")
        rough = guide(
            loads, term, self._stages, cells._replace(mean=means - of_prior), self.rounding
        )
        # A rotation of the coefficients, in which the data leave them uncorrelated.
        spread, axes = linalg.eigh(rough.precision)
        pulls = (rough.information + rough.prior[k:]) * rough.values[k:]
        numbers = {"group_scale": scale, "residual_scale": self.priors.residual_sd * self.range}
        return {
            **{f"cell_{name}": values for name, values in cells._asdict().items()},
            **{"cell_prior": of_prior, "rough": rough.values[:k], "rotation": axes / spread**0.5},
            **{"rotated_mean": -rough.values[:k] @ axes * spread**0.5, "rotated_sd": spread**0.5},
            **{"term": term, "information": rough.information},
            "offset": pulls - rough.follows @ rough.values,
            **_entries("loads", loads),
            **_entries("follows", rough.follows),
            **{x: np.array(v, float) for x, v in (numbers | {"rounding": self.rounding}).items()},
        }

    @property
    def coords(self) -> dict[str, list[Any]]:
        return {
            "term": self.design.terms,
            "group_term": [each.term.name for each in self.blocks],
            "group": [name for each in self.blocks for name in each.names],
            "stratum": self.design.strata[1],
            "row": list(range(len(self.outcome))),
            "margin": list(range(len(self.margins.table))),
        }

    def pymc_model(self, name: str = "") -> Any:
        """With every row observed. With a `name`, it becomes a part of the current model."""
        prefix, (mean, factor), cell = f"{name}::" * bool(name), self.prior, self.design.cell
        coords = {prefix + k: v for k, v in self.coords.items() if v and k != "margin"}
        with pm.Model(name, coords) if name else pm.Model(coords=coords, model=None) as model:
            # With the usual transform, which PyMC's functions for posteriors expect.
            values, means, variances = declare(
                self.data, *self.form.sizes, half_normal=pm.HalfNormal
            )
            coefficient = mean + (values[: len(mean)] * factor).sum(1)
            pm.Deterministic("coefficient", coefficient, dims=f"{prefix}term")
            if self.blocks:
                pm.Deterministic("effect", values[len(mean) :], dims=f"{prefix}group")
                scales = [self.data["group_scale"] / each.unit for each in self.blocks]
                sds = model["relative_sd"] * np.array(scales)
                pm.Deterministic("group_sd", sds, dims=f"{prefix}group_term")
            sd = pm.Deterministic("residual_sd", variances**0.5, dims=f"{prefix}stratum")
            sd = sd[self.design.strata[0][cell]]
            pm.Normal(
                self.formula.outcome, means[cell], sd, observed=self.outcome, dims=f"{prefix}row"
            )
        return model

    def coefficients(self, parameters: Parameters) -> np.ndarray:
        mean, factor = self.prior
        return mean[:, None] + factor @ self._standardised(parameters)

    def _standardised(self, parameters: Parameters) -> np.ndarray:
        return self.data["rough"][:, None] + self.data["rotation"] @ parameters["rotated"]

    def effects(self, parameters: Parameters) -> np.ndarray:
        """As `declare` has them."""
        data, values, k = self.data, self._standardised(parameters), self.fixed.shape[1]
        row, column, value = (data[f"follows_{part}"] for part in ENTRY)
        follows = sparse.csr_array((value, (row, column)), np.add(len(data["term"]), (0, k)))
        for number, size in enumerate(self._stages, start=1):
            own = slice(len(values) - k, len(values) - k + size)
            pull = data["offset"][own, None] + follows[own, : len(values)] @ values
            sds = data["group_scale"] * parameters["relative_sd"][data["term"][own]]
            left = 1 / (data["information"][own, None] + 1 / sds**2)
            values = np.vstack([values, pull * left + left**0.5 * parameters[f"raw_{number}"]])
        return values[k:]

    def residual_sds(self, parameters: Parameters) -> np.ndarray:
        sds = self.data["residual_scale"] * parameters["relative_residual"]
        return np.sqrt(sds**2 + self.rounding)

    def log_likelihood(self, parameters: Parameters) -> np.ndarray:
        """As (row, draw)."""
        mean = self.fixed @ self.coefficients(parameters) + self.groups @ self.effects(parameters)
        sd = self.residual_sds(parameters)[self.design.strata[0][self.design.cell]]
        standard = (self.outcome[:, None] - mean[self.design.cell]) / sd
        return -(standard**2 + np.log(2 * np.pi)) / 2 - np.log(sd)

    def quantities(self, parameters: Parameters, rng: np.random.Generator) -> Quantities:
        coefficients = self.coefficients(parameters)
        quantities: Quantities = {"coefficient": (("term",), coefficients)}
        if self.blocks:
            scales = [[self.data["group_scale"] / each.unit] for each in self.blocks]
            quantities["group_sd"] = ("group_term",), parameters["relative_sd"] * scales
        quantities["residual_sd"] = ("stratum",), self.residual_sds(parameters)
        if len(self.margins.table):
            quantities["marginal"] = ("margin",), self.margins.weights @ coefficients
        return quantities

    def table(self, summary: pd.DataFrame) -> pd.DataFrame:
        rows = summary[summary["variable"] != "marginal"]
        sds = [f"sd({name})" for name in (*self.coords["group_term"], *self.design.strata[1])]
        rows = rows.assign(**self.label._asdict(), term=[*self.design.terms, *sds])
        return rows[COEFFICIENT_COLUMNS]

    def __str__(self) -> str:
        width, points = self.priors.mean * self.range, self.range
        groups = {":".join(each.term.group): len(each.groups) for each in self.blocks}
        lines = [
            self.formula.text,
            *[f"A residual SD for each {':'.join(self.residuals)}"] * bool(self.residuals),
            "Priors:",
            f"  the mean of all rows ~ Normal({self.centre:g}, {width:g})",
            f"  each coefficient ~ Normal(0, {width:g}), per level or per four SDs of a number",
            f"  group effects ~ Normal(0, SD); SD ~ HalfNormal({self.priors.level_sd * points:g})",
            f"  residual SD ~ HalfNormal({self.priors.residual_sd * points:g})",
            ", ".join(
                [f"Data: {len(self.outcome):,} rows", *(f"{n:,} of {x}" for x, n in groups.items())]
            ),
        ]
        return "\n  ".join([f"Regression of {self.label}", *lines])


def _entries(name: str, matrix: sparse.csr_array) -> dict[str, np.ndarray]:
    entries = matrix.tocoo()
    parts = entries.row.astype(np.int64), entries.col.astype(np.int64), entries.data
    return {f"{name}_{part}": values for part, values in zip(ENTRY, parts, strict=True)}
