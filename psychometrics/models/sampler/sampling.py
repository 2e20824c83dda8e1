"""NUTS for every model, and the one gate that every fit must pass."""

import dataclasses
import hashlib
import io
import os
import threading
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, NamedTuple, Self, TypeVar

import numpy as np
import pandas as pd
import xarray as xr

from psychometrics.answers.scores import Label
from psychometrics.base.files import replacing
from psychometrics.base.kept import kept
from psychometrics.models.sampler import nuts
from psychometrics.models.sampler.compiling import Form
from psychometrics.models.sampler.diagnostics import summarise_draws, worst_of
from psychometrics.models.sampler.settings import Sampling

MAX_R_HAT = 1.01
MIN_ESS = 400
_DRAWS_AT_ONCE = 250
_BYTES_KEPT = 250e6
_recent: deque[tuple[list[xr.Dataset], int]] = deque()

_one_file_at_a_time = threading.Lock()  # HDF5 is not safe in threads.

Parameters = Mapping[str, np.ndarray]
"""What NUTS drew. The last axis runs over the draws of one chain after another."""
Quantities = dict[str, tuple[tuple[str, ...], np.ndarray]]
"""Each variable's dimensions and values. The last axis, of draws, is not named."""


class Effort(NamedTuple):
    thinning: int = 1
    tuning: int = 1
    least_accept: float = 0.0


EFFORTS = (Effort(), Effort(3, 2, 0.9), Effort(8, 4, 0.98))
"""Most fits that fail only need more draws, and the last attempt's small steps are costly."""


class Model(ABC):
    """A model with its data. Constructing one never samples."""

    form: Form
    label: Label
    notes: tuple[str, ...] = ()
    """What a reader of its results should know."""
    target_accept = 0.85
    whiten = False
    """Whether its parameters are so correlated that NUTS should run on a rotation of them."""
    leaves_undefined = False
    """Whether a quantity that the data cannot give is NaN in every draw, and so is not gated."""

    @property
    @abstractmethod
    def data(self) -> Mapping[str, np.ndarray]: ...

    @property
    @abstractmethod
    def coords(self) -> Mapping[str, list[Any]]: ...

    @abstractmethod
    def quantities(self, parameters: Parameters, rng: np.random.Generator) -> Quantities:
        """All that is reported, with the integrated effects drawn given the parameters."""

    @abstractmethod
    def table(self, summary: pd.DataFrame) -> pd.DataFrame:
        """The rows of `summarise_draws`, laid out as users get them."""

    def pymc_model(self) -> Any:
        """The `pm.Model` that NUTS runs on."""
        return self.form.pymc_model(self.data)

    def fit(self, sampling: Sampling | None = None, *, cores: int | None = None) -> "Fit[Self]":
        """Sample, and if the gate is not passed, again with more effort."""
        for effort in EFFORTS:
            fit = _attempt(self, sampling or Sampling(), cores, effort)
            if fit.converged:
                break
        return fit


M = TypeVar("M", bound=Model)
T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Fit(Generic[M]):
    """A model's posterior. Read `table`, and `posterior` for the draws."""

    model: M
    sampling: Sampling
    parameters: Parameters
    diverging: np.ndarray
    table: pd.DataFrame = dataclasses.field(default_factory=pd.DataFrame)
    summary: pd.DataFrame = dataclasses.field(default_factory=pd.DataFrame)
    """A row for every quantity in `posterior`, before the model lays them out as `table`."""
    problems: tuple[str, ...] = ()
    """How the fit failed the gate; empty if it passed."""
    warnings: tuple[str, ...] = ()
    """What checks of the result found."""
    key: str = ""
    """A digest of all that its draws came from, if what is derived from them may be kept."""
    known: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    """What `derived` need not compute, by name."""
    _kept: list[xr.Dataset] = dataclasses.field(default_factory=list)

    @property
    def label(self) -> Label:
        return self.model.label

    @property
    def converged(self) -> bool:
        return not self.problems

    @property
    def worst(self) -> dict[str, float]:
        """The R-hat and effective sample sizes on which the gate judged it."""
        return worst_of(_varying(_defined(self.model, self.summary)))

    @property
    def notes(self) -> tuple[str, ...]:
        failed = (
            f"NOT CONVERGED ({'; '.join(self.problems)}). Do not report these numbers; "
            "raise draws= and tune=."
        )
        return (*[failed] * (not self.converged), *self.model.notes, *self.warnings)

    @property
    def posterior(self) -> xr.Dataset:
        """The draws of every quantity, read-only. Those not kept are rebuilt alike when needed."""
        for posterior in list(self._kept):
            return posterior.copy()
        posterior = self._drawn()
        self._kept.append(posterior)
        _recent.append((self._kept, posterior.nbytes))
        with suppress(IndexError):  # Another thread may be emptying it too.
            while sum(size for _, size in list(_recent)) > _BYTES_KEPT:
                _recent.popleft()[0].clear()
        return posterior.copy()

    @cached_property
    def idata(self) -> Any:
        """The draws as ArviZ takes them."""
        return as_idata(self.groups())

    def groups(self) -> dict[str, xr.Dataset]:
        """Those of `idata`."""
        posterior = self.posterior
        sampled = {name: posterior[name] for name in ("chain", "draw")}
        stats = xr.Dataset({"diverging": (("chain", "draw"), self.diverging)}, sampled)
        return {"posterior": posterior, "sample_stats": stats}

    def derived(self, name: str, compute: Callable[[], T], *inputs: object) -> T:
        """A result of its draws and of `inputs`, computed once for all reports that need it."""
        if name in self.known:
            return self.known[name]
        return kept(compute, self.key, name, *inputs) if self.key else compute()

    def batches(self) -> Iterator[tuple[Parameters, np.random.Generator]]:
        """The parameters a few draws at a time, and the stream from which effects are drawn."""
        rng = np.random.default_rng(seed_for(self.sampling.seed, self.label, "effects"))
        for start in range(0, self.diverging.size, _DRAWS_AT_ONCE):
            part = np.s_[..., start : start + _DRAWS_AT_ONCE]
            yield {name: values[part] for name, values in self.parameters.items()}, rng

    def _drawn(self) -> xr.Dataset:
        chains, draws = self.diverging.shape
        whole: Quantities = {}
        for i, (some, rng) in enumerate(self.batches()):
            part = np.s_[..., i * _DRAWS_AT_ONCE : (i + 1) * _DRAWS_AT_ONCE]
            for name, (dims, values) in self.model.quantities(some, rng).items():
                if name not in whole:
                    whole[name] = dims, np.empty((*values.shape[:-1], chains * draws))
                whole[name][1][part] = values
        for _, values in whole.values():
            values.flags.writeable = False
        variables = {
            name: ((*dims, "chain", "draw"), values.reshape(*values.shape[:-1], chains, draws))
            for name, (dims, values) in whole.items()
        }
        used = {dim for dims, _ in variables.values() for dim in dims}
        coords = {"chain": np.arange(chains), "draw": np.arange(draws), **self.model.coords}
        posterior = xr.Dataset(variables, {dim: coords[dim] for dim in coords if dim in used})
        return posterior.transpose("chain", "draw", ...)

    def save(self, path: str | Path) -> None:
        """Write the draws as netCDF, for `arviz.from_netcdf`."""
        posterior = self.posterior.astype(np.float32).assign_attrs(
            self.label._asdict(), model=str(self.model), converged=int(self.converged)
        )
        stats = xr.Dataset({"diverging": (("chain", "draw"), self.diverging)})
        # HDF5 crashes the process when a write fails, so it writes only to memory.
        with _one_file_at_a_time:
            tree = xr.DataTree.from_dict({"posterior": posterior, "sample_stats": stats})
            tree.to_netcdf(content := io.BytesIO(), engine="h5netcdf")
        with replacing(Path(path)) as partial:
            partial.write_bytes(content.getvalue())

    def __repr__(self) -> str:
        return f"<Fit: {self.label}{'' if self.converged else '; NOT CONVERGED'}>"


def as_idata(groups: Mapping[str, xr.Dataset]) -> Any:
    """ArviZ 1 takes a DataTree, and earlier releases a class of their own."""
    import arviz

    if arviz.__version__.startswith("0."):
        return arviz.InferenceData(**groups)
    return xr.DataTree.from_dict(dict(groups))


def seed_for(seed: int, *purpose: object) -> int:
    """Each fit has its own stream, so that adding a respondent changes no other's numbers."""
    digest = hashlib.sha256(repr((seed, *map(str, purpose))).encode()).digest()
    return int.from_bytes(digest[:7])


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def gate(summary: pd.DataFrame, divergences: int) -> tuple[str, ...]:
    """What is wrong with a fit, if anything. A diagnostic that cannot be computed is a failure."""
    r_hat, *sizes = worst_of(_varying(summary)).values()
    ess = np.min(sizes)
    failures = {
        "an R-hat cannot be computed": np.isnan(r_hat),
        f"R-hat {r_hat:.3f} is above {MAX_R_HAT}": r_hat > MAX_R_HAT,
        "an ESS cannot be computed": np.isnan(ess),
        f"ESS {ess:.0f} is below {MIN_ESS}": ess < MIN_ESS,
        f"{divergences} divergences": divergences > 0,
    }
    return tuple(problem for problem, failed in failures.items() if failed)


def _varying(summary: pd.DataFrame) -> pd.DataFrame:
    """A fixed quantity has nothing to converge to."""
    return summary[~summary["fixed"]] if "fixed" in summary else summary


def _defined(model: Model, summary: pd.DataFrame) -> pd.DataFrame:
    return summary[~summary["undefined"]] if model.leaves_undefined else summary


def run_nuts(
    model: Model, sampling: Sampling, cores: int | None = None, effort: Effort = EFFORTS[0]
) -> tuple[Parameters, np.ndarray]:
    """The parameters' draws, and where chains diverged. A retry runs longer and is thinned."""
    thinning = effort.thinning
    variables, diverging = nuts.draw(
        model.form,
        model.data,
        whiten=model.whiten,
        draws=sampling.draws * thinning,
        tune=sampling.tune * effort.tuning,
        chains=sampling.chains,
        cores=min(cores or available_cores(), sampling.chains),
        seed=seed_for(sampling.seed, model.label, thinning),
        target_accept=max(model.target_accept, effort.least_accept),
        progress_bar=model.whiten and cores != 1,
    )
    parameters = {
        name: np.moveaxis(np.concatenate([chain[::thinning] for chain in chains]), 0, -1).copy()
        for name, chains in variables.items()
        if not name.endswith("__")  # Unconstrained.
    }
    return parameters, diverging.reshape(sampling.chains, sampling.draws, thinning).any(-1)


def _attempt(model: M, sampling: Sampling, cores: int | None, effort: Effort) -> Fit[M]:
    fit = Fit(model, sampling, *run_nuts(model, sampling, cores, effort))
    summary = summarise_draws(fit.posterior, sampling.interval)
    problems = gate(_defined(model, summary), int(fit.diverging.sum()))
    table = model.table(summary).assign(converged=not problems)
    return dataclasses.replace(fit, table=table, summary=summary, problems=problems)
