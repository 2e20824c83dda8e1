"""The settings that make a run the run it is: they name its folder, and a resume must match."""

import hashlib
import json
import re
from dataclasses import asdict
from pathlib import Path
from typing import Any

from collection.base.settings import Arm, RunSettings
from collection.kinds.table import kind_of
from collection.respondents.table import server_address
from psychometrics.base.errors import InputError

ARM = "experiment.arms."


def fixed_settings(settings: RunSettings) -> dict[str, Any]:
    """Those that cannot be extended. Unset ones are left out, so new settings move no old run."""
    model, earlier = settings.model, settings.earlier.folder
    fixed = {
        "model.provider": model.provider,
        "model.name": model.name,
        "model.base_url": server_address(model),
        "model.format": model.format,
        "model.items_per_prompt": model.items_per_prompt,
        "model.top_logprobs": model.top_logprobs
        if model.format == "probabilities" and server_address(model)
        else None,
        "model.api": model.api if model.api != "chat" else None,
        "model.system_role": model.system_role if model.system_role != "system" else None,
        "model._target_": model._target_,
        "model.compute_type": model.compute_type,
        **{f"model.{name}": value for name, value in model.sent_parameters().items()},
        # A file goes by its name, so that a study's folder can be moved.
        "scale": Path(settings.scale.source).name,
        "situations": Path(settings.situations.source).name,
        "from": earlier and Path(earlier).expanduser().resolve().name,
        "seed": settings.seed,
        "design.shared_orders": settings.design.shared_orders or None,
        **kind_of(settings).fixed(settings),
        **{ARM + name: _changes(arm) for name, arm in settings.experiment.arms.items()},
    }
    return {name: value for name, value in fixed.items() if value is not None}


def _changes(arm: Arm) -> dict[str, Any]:
    """What an arm changes in its prompts."""
    unset = asdict(Arm(like_people=arm.like_people, varies=arm.varies))
    changes = {name: value for name, value in asdict(arm).items() if value != unset[name]}
    files = changes.keys() & {"scale", "situations"}
    return changes | {name: Path(changes[name]).name for name in files}


def run_folder(settings: RunSettings) -> Path:
    if settings.out:
        return Path(settings.out).expanduser()
    return Path("outputs", run_name(settings))


def run_name(settings: RunSettings, *more: str) -> str:
    fixed = fixed_settings(settings)
    digest = hashlib.sha256(json.dumps(fixed, sort_keys=True).encode()).hexdigest()[:8]
    asked = kind_of(settings).subject(settings)
    names = (fixed["model.name"], asked, settings.experiment.name, digest)
    return "_".join(re.sub(r"[^\w.]+", "-", each).strip("-.")[-50:] for each in (*names, *more))


def refuse_contradictions(stored: dict[str, Any], given: dict[str, Any], out: Path) -> None:
    changed = [name for name in stored | given if stored.get(name) != given.get(name)]
    if not changed:
        return
    differences = "; ".join(
        f"{name} was {_shown(stored.get(name))}, now {_shown(given.get(name))}" for name in changed
    )
    moved = " If the same server has moved, add model.moved=true."
    raise InputError(
        f"{out} holds a run with other settings: {differences}.\nUse the stored settings to "
        f"resume it, or another out= for a new run.{moved if changed == ['model.base_url'] else ''}"
    )


def _shown(value: object) -> str:
    text = "unset" if value is None else json.dumps(value, ensure_ascii=False).strip('"')
    return text if len(text) <= 80 else f"{text[:77]}..."
