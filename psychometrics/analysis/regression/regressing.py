"""`regress`: a hierarchical regression of each respondent's scores, from a formula."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pymc as pm
import xarray as xr

from psychometrics.analysis.regression.rows import Job, design_of, require_columns, samples_of
from psychometrics.analysis.remarks import remarks_on
from psychometrics.answers.responses import Responses
from psychometrics.answers.scores import Label, Scored
from psychometrics.base.errors import InputError, did_you_mean
from psychometrics.models.regression.design import as_known
from psychometrics.models.regression.formula import Formula
from psychometrics.models.regression.margins import MEAN
from psychometrics.models.regression.model import RegressionModel
from psychometrics.models.sampler.diagnostics import DIAGNOSTICS, ESTIMATES, estimates
from psychometrics.models.sampler.fits import Fits, build_each, in_parallel
from psychometrics.models.sampler.sampling import Fit, as_idata, available_cores
from psychometrics.models.sampler.settings import Priors, Sampling, check_settings, sampling_of

_UNEQUAL = 2.0
"""A ratio of residual SDs past which one SD for all gives wrong intervals."""


class RegressionFit(Fit[RegressionModel]):
    """One respondent on one subscale."""

    @cached_property
    def pymc_model(self) -> Any:
        return self.model.pymc_model()

    def groups(self) -> dict[str, xr.Dataset]:
        model, shape = self.model, self.diverging.shape
        posterior = self.posterior.drop_dims("margin", errors="ignore")
        more = {name: (f"{name}_dim_0", values) for name, values in self.parameters.items()}
        if model.blocks:
            more["effect"] = "group", model.effects(self.parameters)
            posterior = posterior.assign_coords(group=model.coords["group"])
        for name, (dim, values) in more.items():
            posterior[name] = ("chain", "draw", dim), values.T.reshape(*shape, -1)
        terms = [model.log_likelihood(some).T.astype(np.float32) for some, _ in self.batches()]
        outcome, rows = model.formula.outcome, {"row": model.coords["row"]}
        likelihood = {outcome: (("chain", "draw", "row"), np.vstack(terms).reshape(*shape, -1))}
        sampled = {name: posterior[name] for name in ("chain", "draw")}
        return super().groups() | {
            "posterior": posterior,
            "log_likelihood": xr.Dataset(likelihood, sampled | rows),
            "observed_data": xr.Dataset({outcome: ("row", model.outcome)}, rows),
        }

    @property
    def margins(self) -> pd.DataFrame:
        rows = self.summary[self.summary["variable"] == "marginal"].reset_index(drop=True)
        above = (self.posterior["marginal"] > 0).mean(["chain", "draw"]) if len(rows) else []
        table = self.model.margins.table.join(rows[[*ESTIMATES, *DIAGNOSTICS]])
        table = table.assign(p_above_zero=np.asarray(above), converged=self.converged)
        return pd.concat([pd.DataFrame(self.label._asdict(), table.index), table], axis=1)

    def predict(self, rows: pd.DataFrame | Mapping[str, Any]) -> pd.DataFrame:
        """The expected outcome in each row. A group that the fit did not see has an effect of 0."""
        design, parameters = self.model.design, self.parameters
        known = as_known(rows, design)
        draws = design.fixed_of(known) @ self.model.coefficients(parameters)
        effects, start = self.model.effects(parameters), 0
        for block in design.blocks:
            matrix = design.block_of(block.term, known).matrix
            draws += matrix @ effects[start : (start := start + matrix.shape[1])]
        found = estimates(draws, self.sampling.interval)
        given = pd.DataFrame(rows).reset_index(drop=True)
        return given.assign(**self.label._asdict(), **found, converged=self.converged)


@dataclass(frozen=True, eq=False, repr=False)
class Regression(Fits[RegressionModel]):
    """A fit for each respondent and subscale. `get(subscale=...)` gives one of them."""

    fits: tuple[RegressionFit, ...]

    _TABLES = ("coefficients", "marginal_means", "marginal_contrasts", "regression_notes")

    @property
    def coefficients(self) -> pd.DataFrame:
        """The fixed terms, and then the SDs."""
        return self.effects

    table = coefficients

    @cached_property
    def _margins(self) -> pd.DataFrame:
        return pd.concat([fit.margins for fit in self.fits], ignore_index=True)

    @property
    def marginal_means(self) -> pd.DataFrame:
        rows = self._margins[self._margins["kind"] == MEAN]
        return rows.drop(columns=["kind", "contrast", "p_above_zero"]).reset_index(drop=True)

    @property
    def marginal_contrasts(self) -> pd.DataFrame:
        return self._margins[self._margins["kind"] != MEAN].reset_index(drop=True)

    @property
    def regression_notes(self) -> pd.DataFrame:
        """`notes`, under a name whose file leaves that of `fit` alone."""
        return self.notes

    @cached_property
    def pymc_model(self) -> Any:
        """Of several fits, it has an independent part for each, named as in `idata`."""
        if len(self) == 1:
            return self.fits[0].pymc_model
        with pm.Model(model=None) as model:
            for name, fit in self._named.items():
                fit.model.pymc_model(name)
        return model

    @cached_property
    def idata(self) -> Any:
        """For ArviZ. Several fits' variables are prefixed, and their rows follow one another."""
        if len(self) == 1:
            return self.fits[0].idata
        each = {name: fit.groups() for name, fit in self._named.items()}
        posteriors = [
            own.rename({x: f"{name}::{x}" for x in {*own.variables, *own.dims} - {"chain", "draw"}})
            for name, groups in each.items()
            for own in [groups["posterior"]]
        ]
        groups = {"posterior": xr.merge(posteriors)}
        for name in ("log_likelihood", "observed_data"):
            joined = xr.concat([own[name] for own in each.values()], "row")
            groups[name] = joined.assign_coords(row=range(joined.sizes["row"]))
        stats = xr.concat([own["sample_stats"] for own in each.values()], "fit").any("fit")
        return as_idata(groups | {"sample_stats": stats})

    def predict(self, rows: pd.DataFrame | Mapping[str, Any]) -> pd.DataFrame:
        """The expected outcome in each of `rows`, from each fit, with its interval."""
        return pd.concat([fit.predict(rows) for fit in self.fits], ignore_index=True)

    @property
    def _named(self) -> dict[str, RegressionFit]:
        labels = pd.DataFrame([fit.label for fit in self.fits])
        names = labels.loc[:, labels.nunique() > 1].agg(" ".join, axis=1)
        # PyMC and netCDF give these two characters a meaning.
        return dict(zip((re.sub("[:/]", "-", each) for each in names), self.fits, strict=True))


def regress(
    responses: Responses,
    formula: str,
    *,
    residuals: str | Sequence[str] = (),
    subscale: str | None = None,
    priors: Priors | None = None,
    sampling: Sampling | None = None,
    prorate: float = 0.0,
) -> Regression:
    """Fit an lme4-style formula, such as `score ~ condition * gender + (1 | person)`.

    The outcome is `score`, or `shift` for Evoked minus Default. Each respondent and subscale is
    fitted apart, but all respondents together if the formula names `respondent`. `residuals` are
    columns whose levels each have a residual SD of their own.
    """
    check_settings(priors, sampling)
    parsed, scored = Formula.parse(formula), Scored(responses, prorate)
    by = re.findall(r"[^\s,:*+]+", residuals) if isinstance(residuals, str) else list(residuals)
    require_columns(parsed, by, scored)
    samples = list(samples_of(scored, "respondent" in (*parsed.predictors, *parsed.grouping)))
    known = list(dict.fromkeys(each.label.subscale for each in samples))
    if subscale is not None and subscale not in known:
        guess = did_you_mean(subscale, known)
        raise InputError(f"subscale must be one of {', '.join(known)}; not {subscale!r}.{guess}")
    jobs = [(each, parsed, by) for each in samples if subscale in (None, each.label.subscale)]
    return regression_of(responses, jobs, priors, sampling)


def regression_of(
    responses: Responses,
    jobs: Sequence[Job],
    priors: Priors | None,
    sampling: Sampling | None,
    advise: bool = True,
    skipped: Sequence[tuple[Label, str]] = (),
) -> Regression:
    """`advise` adds notes on how to better the formula. `skipped` got no job, and says why."""

    def model_of(job: Job) -> RegressionModel:
        label = job[0].label
        design, notes = design_of(*job, responses, advise)
        return RegressionModel(label, responses.scales[label.scale], design, priors, notes)

    models, unfit = build_each(model_of, ((job[0].label, job) for job in jobs))
    cores = max(available_cores() // len(models), 1)

    def fitted(model: RegressionModel) -> RegressionFit:
        fit = model.fit(sampling_of(sampling), cores=cores)
        fit = replace(fit, warnings=tuple(_on_the_residuals(fit)) * advise)
        return RegressionFit(*(getattr(fit, each.name) for each in fields(fit)))

    fits = tuple(in_parallel(fitted, models, "Fitting"))
    wanted = {fit.label[2:] for fit in fits}
    remarks = dict.fromkeys(each for each in remarks_on(responses) if each[0][2:] in wanted)
    return Regression(fits, (*skipped, *unfit), remarks=tuple(remarks))


def _on_the_residuals(fit: Fit[RegressionModel]) -> Iterator[str]:
    model, some = fit.model, next(fit.batches())[0]
    means = model.fixed @ model.coefficients(some) + model.groups @ model.effects(some)
    squares = pd.Series(((model.outcome[:, None] - means[model.design.cell]) ** 2).mean(1))
    for name in model.formula.fixed_columns:
        groups = squares.groupby(model.design.rows[name], observed=True).agg(["mean", "size"])
        sds = (groups["mean"][groups["size"] >= 20] + model.rounding) ** 0.5
        if name not in model.residuals and len(sds) > 1 and sds.max() > _UNEQUAL * sds.min():
            yield (
                f"The residual SD is {sds.min():.2g} where {name} is {sds.idxmin()}, and "
                f"{sds.max():.2g} where it is {sds.idxmax()}. One SD for both makes some intervals "
                f"too narrow: add residuals={','.join([*model.residuals, name])}."
            )
            return
