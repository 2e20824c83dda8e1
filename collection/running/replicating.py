"""`from=FOLDER` as a choice in Hydra's groups, so that what is typed beside it wins."""

import csv
import hashlib
import io
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from hydra.core.config_store import ConfigStore

from collection.base.settings import as_literals
from collection.planning.earlier import EarlierStudy, earlier_study
from psychometrics.answers.situations import Situation
from psychometrics.base.errors import InputError
from psychometrics.base.files import cache_folder

GROUP = "study_of"
_GOES_WITH = {
    "scale": ("scale",),
    "situations": ("situations", "emotions"),
    "experiment": ("experiment", "design", "refusal", "appraisal"),
}
"""What is not taken from the earlier study when a group is chosen anew."""
_NEEDS_NO_FILE = ("same", "counterparts", "neutral", "none")
_COLUMNS = ("text", "emotion", "factor", "factor_name", "source", "counterpart")


def register_earlier(folder: str, typed: Collection[str]) -> str:
    """The name under which Hydra now knows the study. `typed` names the settings beside it."""
    if folder in ("", "null"):
        raise InputError("from= needs the folder of an earlier run or survey.")
    study = earlier_study(folder)
    parts = [each for each in _GOES_WITH if each not in typed and f"{each}.source" not in typed]
    left = {name for each in _GOES_WITH.keys() - parts for name in _GOES_WITH[each]}
    node = {name: value for name, value in study.settings.items() if name not in left}
    if not node.get("emotions"):  # So that an experiment may choose its own.
        node.pop("emotions", None)
    if "situations" in parts:
        _require_texts(study.available, folder)
    if "experiment" in parts:
        _keep_arms(node.get("experiment", {}).get("arms", {}), study, folder, typed)
    elif "situations" in parts:  # Its size decides which situations are selected.
        node["design"] = {"per_factor": study.settings["design"]["per_factor"]}
    node["earlier"] = {"folder": folder, "parts": parts}
    name = f"folder-{hashlib.sha256(folder.encode(errors='replace')).hexdigest()[:8]}"
    ConfigStore.instance().store(name, as_literals(node), group=GROUP, package="_global_")
    return name


def _require_texts(situations: Sequence[Situation], folder: str) -> None:
    if lacking := [each.id for each in situations if not each.text]:
        raise InputError(
            f"{folder} holds no text for the situation {lacking[0]}, so it cannot be asked. Add "
            "situations=FILE, with the texts under the same ids."
        )


def _keep_arms(
    arms: dict[str, Any], study: EarlierStudy, folder: str, typed: Collection[str]
) -> None:
    if any(key.startswith("experiment.cross") for key in typed):
        raise InputError(
            f"The arms come from {folder}, so experiment.cross cannot change them. Give the "
            "whole design as experiment=FILE."
        )
    for name, arm in arms.items():
        if arm.get("model") and f"experiment.arms.{name}.model" not in typed:
            raise InputError(
                f"The arm {name} of {folder} asks {arm['model']}, whichever model you name. Give "
                "other arms as experiment=FILE."
            )
        if arm.get("situations", "same") not in _NEEDS_NO_FILE and name in study.seen:
            _require_texts(study.seen[name], folder)
            arm["situations"] = str(_as_a_file(study.seen[name], Path(arm["situations"]).stem))


def _as_a_file(situations: Sequence[Situation], name: str) -> Path:
    """An arm reads its own situations from a file, and the first may be gone or edited."""
    text = io.StringIO()
    ordered = sorted(situations, key=lambda each: each.id)
    rows = ([each.origin, *(getattr(each, column) for column in _COLUMNS)] for each in ordered)
    csv.writer(text).writerows([["id", *_COLUMNS], *rows])
    content = text.getvalue().encode()
    path = cache_folder() / "situations" / hashlib.sha256(content).hexdigest()[:16] / f"{name}.csv"
    if not path.is_file() or path.read_bytes() != content:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    return path
