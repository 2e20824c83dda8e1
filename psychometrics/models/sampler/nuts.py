"""Run nutpie by the fast path, or by its public calls alone where that path fails."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import numpy as np
import nutpie

from psychometrics.base.progress import say
from psychometrics.models.sampler.compiling import Compiled, Data, Form

abandoned = threading.local()
"""A worker's `event` is set when nobody waits for its result any more, as after Ctrl-C."""

_compiling = threading.RLock()
_fast: dict[Form, Compiled | None] = {}
_public: dict[Form, Compiled] = {}
_untold = threading.Semaphore()


def prepare(form: Form, data: Data) -> None:
    """Load or compile a form, once in a process."""
    with _compiling:
        if form not in _fast:
            compiled = None
            with _fast_path():
                compiled = _internals().load_or_compile(form, data)
            _fast[form] = compiled
        if _fast[form] is None:
            _compiled_publicly(form, data)


def draw(
    form: Form, data: Data, *, whiten: bool, **options: Any
) -> tuple[dict[str, Any], np.ndarray]:
    """Each variable's draws, and where they diverged, by chain. `options` are `nutpie.sample`'s."""
    prepare(form, data)
    sample = partial(_sample, **options)
    if compiled := _fast[form]:
        with _fast_path():
            return _internals().draw(
                compiled.holding(data), sample, options["draws"], whiten=whiten
            )
    trace = sample(_compiled_publicly(form, data).holding(data), save_warmup=False)
    variables = {name: each.to_numpy() for name, each in trace["posterior"].data_vars.items()}
    return variables, trace["sample_stats"]["diverging"].to_numpy()


def _internals() -> Any:
    from psychometrics.models.sampler import fast

    return fast


@contextmanager
def _fast_path() -> Iterator[None]:
    """Leaves its block at a failure, and tells the user of the first."""
    try:
        yield
    except BaseException as error:
        # Ctrl-C must pass. A panic in nutpie's Rust is no `Exception` either, and has no import.
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        if _untold.acquire(blocking=False):
            reason = f"{type(error).__name__}: {error}".splitlines()[0]
            say(
                f"The sampler's fast path failed ({reason}). Fitting is slower without it, and "
                "gives the same results within Monte Carlo error."
            )


def _compiled_publicly(form: Form, data: Data) -> Compiled:
    with _compiling:
        if form not in _public:
            say(f"Compiling the {form.name} model for this run.")
            _public[form] = form.compile(data)
        return _public[form]


def _sample(model: Any, /, **options: Any) -> Any:
    # When it blocks, nutpie swallows Ctrl-C and returns what it has as if that were all.
    sampler = nutpie.sample(model, blocking=False, **options)
    stop = getattr(abandoned, "event", threading.Event())
    try:
        while not stop.is_set():
            with suppress(TimeoutError):
                return sampler.wait(timeout=0.5)
        raise KeyboardInterrupt
    except BaseException:
        sampler.cancel()
        raise
