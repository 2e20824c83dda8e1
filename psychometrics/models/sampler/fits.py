"""Many fits: running them side by side, finding one, and writing them all."""

import hashlib
import re
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import ClassVar, Generic, TypeVar

import pandas as pd
from threadpoolctl import threadpool_limits

from psychometrics.answers.scores import Label
from psychometrics.base.errors import InputError, InsufficientDataError
from psychometrics.base.files import write_table
from psychometrics.base.kept import digest, keep, recall
from psychometrics.base.progress import progress_bar
from psychometrics.models.sampler.nuts import abandoned, prepare
from psychometrics.models.sampler.sampling import Fit, M, available_cores
from psychometrics.models.sampler.settings import Sampling, sampling_of

T = TypeVar("T")
R = TypeVar("R")
_KEPT = ("parameters", "diverging", "table", "summary")


@dataclass(frozen=True, eq=False)
class Fits(Generic[M]):
    """A fit for each respondent, arm and subscale. Iterate over it, or take one with `get`."""

    fits: tuple[Fit[M], ...]
    skipped: tuple[tuple[Label, str], ...] = ()
    """What could not be fitted, and why."""
    remarks: tuple[tuple[Label, str], ...] = field(default=(), kw_only=True)
    """Notes on the study itself, such as uneven losses."""

    _TABLES: ClassVar[tuple[str, ...]] = ("effects", "notes")

    @cached_property
    def effects(self) -> pd.DataFrame:
        """Every fit's table, one below the other."""
        return pd.concat([fit.table for fit in self.fits], ignore_index=True)

    @property
    def converged(self) -> bool:
        return all(fit.converged for fit in self.fits)

    @property
    def notes(self) -> pd.DataFrame:
        """All that a reader of the results should know, a row a note."""
        rows = [(*fit.label, note) for fit in self.fits for note in fit.notes]
        rows += [(*label, remark) for label, remark in self.remarks]
        rows += [(*label, f"Not fitted: {reason}") for label, reason in self.skipped]
        return pd.DataFrame(rows, columns=[*Label._fields, "note"])

    @property
    def diagnostics(self) -> pd.DataFrame:
        """The worst of each fit's quantities."""
        return pd.DataFrame(
            fit.label._asdict()
            | {"model": fit.model.form.name, **fit.worst}
            | {"divergences": int(fit.diverging.sum()), "converged": fit.converged}
            for fit in self.fits
        )

    def get(self, **label: str) -> Fit[M]:
        """The one fit with this respondent, arm, scale or subscale: `get(subscale="overall")`."""
        found = [fit for fit in self.fits if label.items() <= fit.label._asdict().items()]
        if len(found) != 1:
            choices = "; ".join(str(fit.label) for fit in (found or self.fits)[:20])
            raise InputError(f"{len(found)} fits match {label}. Choose one of: {choices}.")
        return found[0]

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {name: getattr(self, name) for name in self._TABLES}

    def write(self, folder: str | Path, *, draws: bool = True) -> list[str]:
        """Write each table as a CSV file of its name, and draws under draws/. Gives the names."""
        folder = Path(folder)
        for name, table in self.tables.items():
            write_table(table, folder / f"{name}.csv")
        if draws:
            self.save_draws(folder)
        return [*(f"{name}.csv" for name in self.tables), *["draws/"] * draws]

    def save_draws(self, folder: Path) -> list[Path]:
        paths = {fit: folder / "draws" / _file_name(fit) for fit in self.fits}
        in_parallel(lambda fit: fit.save(paths[fit]), self.fits, "Saving")
        return list(paths.values())

    def __iter__(self) -> Iterator[Fit[M]]:
        return iter(self.fits)

    def __len__(self) -> int:
        return len(self.fits)

    def __repr__(self) -> str:
        failed = sum(not fit.converged for fit in self.fits)
        return f"<{len(self)} fits; {failed} not converged; {len(self.skipped)} skipped>"


def build_each(
    build: Callable[[T], R], sources: Iterable[tuple[Label, T]], *, allow_none: bool = False
) -> tuple[list[R], list[tuple[Label, str]]]:
    """What could be built, and the reasons for the rest. It is an error if nothing could."""
    built, skipped = [], []
    for label, source in sources:
        try:
            built.append(build(source))
        except InsufficientDataError as error:
            skipped.append((label, str(error)))
    if skipped and not built and not allow_none:
        raise InsufficientDataError("Nothing can be fitted. {}: {}".format(*skipped[0]))
    return built, skipped


def fit_each(models: Sequence[M], sampling: Sampling | None) -> tuple[Fit[M], ...]:
    """Take those that are kept, and fit the rest: one on each core, or else chains on each."""
    sampling = sampling_of(sampling)
    keys = {model: digest(model, sampling) for model in models}
    fits = {
        model: Fit(model, sampling, **found, key=key)
        for model, key in keys.items()
        if (found := recall(key))
    }
    rest = [model for model in keys if model not in fits]
    for model in {model.form: model for model in rest}.values():
        prepare(model.form, model.data)
    cores = max(available_cores() // max(len(rest), 1), 1)

    def fit_and_keep(model: M) -> Fit[M]:
        fit = model.fit(sampling, cores=cores)
        if not fit.converged:  # Another attempt may draw otherwise, on another path or machine.
            return fit
        keep(keys[model], {name: getattr(fit, name) for name in _KEPT})
        return replace(fit, key=keys[model])

    fits |= zip(rest, in_parallel(fit_and_keep, rest, "Fitting"), strict=True)
    return tuple(fits[model] for model in models)


def in_parallel(work: Callable[[T], R], jobs: Sequence[T], description: str) -> list[R]:
    """Threads suffice, as nutpie and NumPy release the interpreter's lock."""
    stop = threading.Event()
    pool = ThreadPoolExecutor(
        available_cores(), initializer=partial(setattr, abandoned, "event", stop)
    )
    try:
        with (
            threadpool_limits(1),
            progress_bar(len(jobs), desc=description, delay=3, miniters=0) as bar,
        ):
            futures = [pool.submit(work, job) for job in jobs]
            for future in futures:
                while wait([future], timeout=1).not_done:
                    bar.update(0)
                future.result()
                bar.update()
            return [future.result() for future in futures]
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)


def _file_name(fit: Fit) -> str:
    """Readable, and by its hash distinct even where names differ only in case or punctuation."""
    parts = (fit.model.form.name, *fit.label)
    words = re.sub(r"[^A-Za-z0-9._]+", "-", "-".join(filter(None, parts)))
    return f"{words[:120]}-{hashlib.sha256(repr(parts).encode()).hexdigest()[:6]}.nc"
