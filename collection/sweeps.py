"""Hydra's sweeps: a stable folder for each job, and no key in what Hydra saves."""

import sys
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from operator import attrgetter
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException
from hydra.experimental.callback import Callback
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from collection.asking.store import FILE_NAME, open_store
from collection.base.keys import refuse_secrets
from collection.base.settings import RunSettings
from collection.planning.crossing import expanded
from collection.planning.identity import run_name
from psychometrics.base.errors import InputError
from psychometrics.base.quoting import literal

_QUOTES = "'\""
_EXTENDABLE = ("design.", "emotions", "reasks", "budget", "batch")
"""Settings that a run's name does not tell apart."""


def for_a_sweep(overrides: list[str]) -> list[str]:
    """One `out=` names the sweep's folder, and not every job's."""
    parser, rewritten, swept = OverridesParser.create(), [], []
    for override in overrides:
        key, _, value = override.partition("=")
        if key == "out" and "," not in value:
            if value != "null":
                rewritten.append(f"hydra.sweep.dir={literal(value.strip(_QUOTES))}")
            override = "out=null"
        elif key.startswith(_EXTENDABLE):
            with suppress(HydraException):  # Hydra will word the error.
                swept += [key] * parser.parse_override(override).is_sweep_override()
        rewritten.append(override)
    return [*rewritten, f"swept=[{','.join(swept)}]"]


def in_its_own_folder(settings: RunSettings) -> RunSettings:
    hydra = HydraConfig.get()
    if hydra.mode != RunMode.MULTIRUN or settings.out:
        return settings
    settings = expanded(settings)
    plain = Path(hydra.sweep.dir, run_name(settings))
    if _is_the_run_of(plain, settings):
        return replace(settings, out=str(plain))
    varied = [f"{key.rpartition('.')[2]} {attrgetter(key)(settings)}" for key in settings.swept]
    return replace(settings, out=str(Path(hydra.sweep.dir, run_name(settings, *varied))))


def _is_the_run_of(folder: Path, settings: RunSettings) -> bool:
    """Whether a narrower sweep, which did not vary these settings, has begun this very job."""
    if not (folder / FILE_NAME).exists():
        return False
    with open_store(folder) as store:
        starts = store.record("starts")
    return bool(starts) and all(
        reduce(lambda values, name: values.get(name), key.split("."), starts[-1]["settings"])
        == attrgetter(key)(settings)
        for key in settings.swept
    )


class KeyGuard(Callback):
    """Hydra saves a sweep's whole configuration before any job can check it."""

    def on_multirun_start(self, config: DictConfig, **kwargs: Any) -> None:
        values: Any = OmegaConf.to_container(config)
        try:
            refuse_secrets(values, values["model"]["key_variable"])
        except InputError as error:
            print(f"error: {error}", file=sys.stderr)
            # Hydra would turn any Exception into a warning, and go on.
            raise SystemExit(error.exit_status) from None
