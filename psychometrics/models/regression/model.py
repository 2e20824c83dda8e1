"""The regression as an ordinary PyMC model of the rows, sampled by nutpie's public functions."""

import re
import threading
import warnings
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np
import nutpie
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.transforms import log_exp_m1
from scipy import linalg, sparse

from psychometrics.answers.scores import Label
from psychometrics.base.progress import say
from psychometrics.models.regression.centring import Cells, guide
from psychometrics.models.regression.design import Design
from psychometrics.models.regression.margins import Margins
from psychometrics.models.sampler import nuts
from psychometrics.models.sampler.diagnostics import DIAGNOSTICS, ESTIMATES
from psychometrics.models.sampler.sampling import Model, Parameters, Quantities
from psychometrics.models.sampler.settings import Priors
from psychometrics.scales import Scale

COEFFICIENT_COLUMNS = [*Label._fields, "term", *ESTIMATES, *DIAGNOSTICS]
_PARTS = ("row", "column", "value")
_compiling = threading.Lock()
_compiled: dict[str, tuple[Any, list[str]]] = {}
"""By the sizes of the parameters, which is all that two regressions' graphs differ in."""


class RegressionModel(Model):
    """One respondent on one subscale. Print it to see its formula, priors and data."""

    name = "regression"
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
        self.rounding = (
            self.range / (scale.high - scale.low) / len(scale.items_of(label.subscale))
        ) ** 2 / 12
        self.outcome = design.rows[self.formula.outcome].to_numpy(float)
        self.blocks, self.margins = design.blocks, Margins(design)
        self.fixed = design.fixed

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
    def stages(self) -> dict[str, slice]:
        """The effects of each grouping column, under a name for PyMC."""
        found, start = {}, 0
        for group, blocks in groupby(self.blocks, lambda block: block.term.group):
            end = start + sum(len(each.names) for each in blocks)
            found[re.sub(r"\W", "_", "_".join(group))], start = slice(start, end), end
        return found

    @cached_property
    def data(self) -> dict[str, np.ndarray]:
        cell, (mean, factor) = self.design.cell, self.prior
        n = np.bincount(cell)
        means = np.bincount(cell, self.outcome) / n
        scatter = np.bincount(cell, (self.outcome - means[cell]) ** 2)
        cells = Cells(n, means, scatter, self.design.strata[0])
        sizes = [len(each.names) for each in self.blocks]
        term, scale = np.repeat(np.arange(len(sizes)), sizes), self.priors.level_sd * self.range
        by_stage = [each.stop - each.start for each in self.stages.values()]
        rough = guide(self.fixed @ factor, self.groups, term, by_stage, cells, self.rounding)
        # NUTS samples a rotation of the coefficients, in which the data leave them uncorrelated.
        spread, axes = linalg.eigh(rough.precision + np.eye(len(factor)))
        data = {
            **{f"cell_{name}": values for name, values in cells._asdict().items()},
            **{"fixed": self.fixed, "prior_mean": mean, "prior_factor": factor},
            **{"rotation": axes / spread**0.5, "reach": spread**0.5},
            "residual_scale": np.array(self.priors.residual_sd * self.range),
            "rounding": np.array(self.rounding),
        }
        for (name, own), stage in zip(self.stages.items(), rough.stages, strict=True):
            unit = scale * (rough.variances[term[own]] ** 0.5 / scale) ** (1 - stage.centring)
            follows, loads = stage.follows, self.groups[:, own].tocoo()
            follows = sparse.diags_array(1 / unit) @ follows
            data |= {f"{name}_term": term[own], f"{name}_centring": stage.centring}
            data |= _entries(f"{name}_follows", follows.tocoo()) | _entries(f"{name}_loads", loads)
        return data | ({"group_scale": np.array(scale)} if self.blocks else {})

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

    def pymc_model(self, name: str = "", *, by_cell: bool = False) -> Any:
        """With a `name`, it becomes a part of the current model.

        `by_cell` gives the same posterior from each cell's mean and scatter, which is quicker.
        """
        prefix, sizes = f"{name}::" * bool(name), {k: len(v) for k, v in self.coords.items()}
        coords = {prefix + k: v for k, v in self.coords.items() if v and k != "margin"}
        with pm.Model(name, coords) if name else pm.Model(coords=coords, model=None) as model:
            given = {key: pm.Data(key, values) for key, values in self.data.items()}
            drawn = {
                "rotated": pm.Normal("rotated", 0, given["reach"], shape=sizes["term"]),
                "relative_residual": _half_normal("relative_residual", sizes["stratum"]),
            }
            if self.blocks:
                drawn["relative_sd"] = _half_normal("relative_sd", sizes["group_term"])
            above = (given["rotation"] * drawn["rotated"]).sum(1)
            coefficient = given["prior_mean"] + (given["prior_factor"] * above).sum(1)
            pm.Deterministic("coefficient", coefficient, dims=f"{prefix}term")
            mean = (given["fixed"] * coefficient).sum(1)
            for stage, own in self.stages.items():
                size, centring = own.stop - own.start, given[f"{stage}_centring"]
                log_sd = pt.log(drawn["relative_sd"])[given[f"{stage}_term"]]
                about = _times(given, f"{stage}_follows", above, pt.zeros(size))
                raw = pm.Normal(f"{stage}_raw", about, pt.exp(centring * log_sd), shape=size)
                effect = given["group_scale"] * (raw - about) * pt.exp((1 - centring) * log_sd)
                mean = _times(given, f"{stage}_loads", effect, mean)
                above = pt.concatenate([above, effect])
            if self.blocks:
                pm.Deterministic("effect", above[sizes["term"] :], dims=f"{prefix}group")
            variance = (given["residual_scale"] * drawn["relative_residual"]) ** 2 + given[
                "rounding"
            ]
            n, stratum = given["cell_n"], given["cell_stratum"]
            if by_cell:
                squares = given["cell_scatter"] + n * (given["cell_mean"] - mean) ** 2
                terms = n * pt.log(variance)[stratum] + squares / variance[stratum]
                pm.Potential("rows", -terms.sum() / 2)
            else:
                cell, sd = self.design.cell, variance[stratum] ** 0.5
                outcome = self.formula.outcome
                pm.Normal(outcome, mean[cell], sd[cell], observed=self.outcome, dims=f"{prefix}row")
        return model

    def draw(self, **options: Any) -> tuple[dict[str, Any], np.ndarray]:
        sizes = [len(self.coords[key]) for key in ("term", "group_term", "stratum")]
        key = repr((sizes, self.stages))
        with _compiling, warnings.catch_warnings():
            if key not in _compiled:
                say("Compiling the regression.")
                warnings.filterwarnings("ignore", "PyTensor could not link to a BLAS")
                model = self.pymc_model(by_cell=True)
                names = [each.name for each in model.free_RVs]
                compiled = nutpie.compile_pymc_model(model, var_names=names, freeze_model=False)
                _compiled[key] = compiled, names
        compiled, names = _compiled[key]
        variables, diverging = nuts.draw_publicly(compiled.with_data(**self.data), **options)
        return {name: variables[name] for name in names}, diverging

    def coefficients(self, parameters: Parameters) -> np.ndarray:
        standard = self.data["rotation"] @ parameters["rotated"]
        return self.data["prior_mean"][:, None] + self.data["prior_factor"] @ standard

    def effects(self, parameters: Parameters) -> np.ndarray:
        data, above = self.data, self.data["rotation"] @ parameters["rotated"]
        for stage in self.stages:
            raw, (row, column, value) = (
                parameters[f"{stage}_raw"],
                (data[f"{stage}_follows_{x}"] for x in _PARTS),
            )
            about = sparse.csr_array((value, (row, column)), (len(raw), len(above))) @ above
            relative = parameters["relative_sd"][data[f"{stage}_term"]]
            scale = data["group_scale"] * relative ** (1 - data[f"{stage}_centring"][:, None])
            above = np.vstack([above, scale * (raw - about)])
        return above[len(data["rotation"]) :]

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


def _half_normal(name: str, size: int) -> Any:
    # Softplus rather than log: an SD that may be 0 then has no steep wall above it.
    return pm.HalfNormal(name, shape=size, default_transform=log_exp_m1)


def _entries(name: str, matrix: sparse.coo_array) -> dict[str, np.ndarray]:
    parts = matrix.row.astype(np.int32), matrix.col.astype(np.int32), matrix.data
    return {f"{name}_{part}": values for part, values in zip(_PARTS, parts, strict=True)}


def _times(given: Mapping[str, Any], name: str, vector: Any, onto: Any) -> Any:
    """`onto` plus the sparse matrix `name` times `vector`."""
    row, column, value = (given[f"{name}_{part}"] for part in _PARTS)
    return pt.inc_subtensor(onto[row], value * vector[column])
