"""A user's experiment, from one YAML file, as a choice in Hydra's group."""

import hashlib
import json
import re
from dataclasses import fields
from pathlib import Path
from typing import Any

import yaml
from hydra.core.config_store import ConfigStore
from omegaconf import OmegaConf
from omegaconf.errors import ConfigKeyError, OmegaConfBaseException

from collection.base.settings import Arm, Experiment, RunSettings, as_literals
from collection.materials.step_texts import with_files_read
from collection.planning.factors import factors_of
from psychometrics.base.errors import InputError, did_you_mean
from psychometrics.base.progress import say
from psychometrics.base.setting_errors import SettingNames
from psychometrics.base.text_files import read_text
from psychometrics.base.yaml_files import read_yaml

_OWN = [each.name for each in fields(Experiment)]
_OF_THE_RUN = ("design", "emotions", "refusal", "appraisal")
_JSON_SCALAR = re.compile(r"(?ai)true|false|null|-?(0|[1-9]\d{0,30})(\.\d+)?(e[-+]?\d\d?)?")
NO_EMOTIONS = (
    "Warning: an empty emotions= means every emotion, as emotions=all does. To ask a scale without "
    "situations, use situations=none."
)


def register_experiment(path: Path) -> str:
    """The name under which Hydra now knows the file."""
    given = read_yaml(path)
    if isinstance(given, dict) and isinstance(given.get("experiment"), dict):
        given = given.pop("experiment") | given  # As the files in conf/ have it.
    if not isinstance(given, dict) or not given.keys() & {"arms", "cross", "steps"}:
        raise InputError(
            f"{path} needs `arms:`, and under it a name for each arm, or `cross:`, and under it "
            "each factor's levels. A conversation needs `steps:`."
        )
    if unknown := [name for name in given if name not in (*_OWN, *_OF_THE_RUN)]:
        known = [*_OWN, *_OF_THE_RUN]
        raise InputError(
            f"{path} cannot set `{unknown[0]}`.{did_you_mean(unknown[0], known)} It takes "
            f"{', '.join(known)}; give other settings on the command line."
        )
    if given.get("emotions") == []:
        say(f"{path}: {NO_EMOTIONS}")
    written: Any = yaml.compose(read_text(path).replace("\xa0", " "), yaml.BaseLoader)
    for key, read in (("arms", _arms), ("cross", _factors)):
        if key in given:
            part = _at(written, key) or _at(_at(written, "experiment"), key)
            given[key] = read(path, given[key], part, key)
    if "steps" in given:
        given["steps"] = with_files_read(given["steps"], path)
    experiment: dict[str, Any] = {"name": path.stem}
    experiment |= {name: given.pop(name) for name in _OWN if name in given}
    node = as_literals(given | {"experiment": experiment})
    try:
        OmegaConf.merge(RunSettings, node)
    except (OmegaConfBaseException, TypeError) as error:
        problem, place = str(error).partition("\n")[0], getattr(error, "full_key", None)
        if isinstance(error, ConfigKeyError):
            problem += _instead_of(str(place), str(error.key))
        raise InputError(f"{path}{f', at {place}' * bool(place)}: {problem}") from None
    try:
        if "cross" in experiment:  # Planning checks it too, but cannot name the file.
            factors_of(experiment["cross"], dict.fromkeys(experiment.get("arms", ()), Arm()))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    name = f"file-{hashlib.sha256(str(path.resolve()).encode()).hexdigest()[:8]}"
    ConfigStore.instance().store(name, node, group="experiment", package="_global_")
    return name


def _instead_of(place: str, key: str) -> str:
    guess = SettingNames("run", RunSettings).closest(place if place.endswith(key) else key)
    if guess is None:
        return "."
    in_the_file = guess.startswith(("experiment.", *_OF_THE_RUN))
    return f". Did you mean {guess}{'' if in_the_file else '=, on the command line'}?"


def _arms(path: Path, given: Any, node: yaml.Node, place: str) -> dict[str, Any]:
    """`node` is `given` as it was written."""
    if not isinstance(given, dict):
        raise InputError(f"{path} needs `{place}:`, and under it a name for each arm or level.")
    return {name: _arm(path, arm or {}, _at(node, name)) for name, arm in given.items()}


def _factors(path: Path, given: Any, node: yaml.Node, place: str) -> dict[str, Any]:
    if not isinstance(given, dict) or not given:
        raise InputError(f"{path}: under `{place}:`, name each factor, and under it its levels.")
    return {name: _arms(path, levels, _at(node, name), name) for name, levels in given.items()}


def _arm(path: Path, arm: Any, node: yaml.Node) -> Any:
    """An arm's files are looked for beside the experiment's."""
    if not isinstance(arm, dict):
        raise InputError(
            f"{path}, line {node.start_mark.line + 1}: an arm or a level says what it sets, as in "
            "`warm: {temperature: 1}`, or `plain: {}` for nothing."
        )
    if "parameters" in arm:
        arm = arm | {"parameters": _typed(_at(node, "parameters")) or {}}
    if "steps" in arm:
        arm = arm | {"steps": with_files_read(arm["steps"], path)}
    if "when" in arm:
        arm = arm | {"when": _factors(path, arm["when"], _at(node, "when"), "when")}
    files = {name: path.parent / str(arm[name]) for name in ("scale", "situations") if name in arm}
    return arm | {name: str(file) for name, file in files.items() if file.is_file()}


def _at(node: yaml.Node, name: str) -> Any:
    return next((value for key, value in node.value if key.value == name), None)


def _typed(node: yaml.Node) -> Any:
    """A request's further fields have no schema, so what is unquoted is read as in JSON."""
    if isinstance(node, yaml.MappingNode):
        return {key.value: _typed(value) for key, value in node.value}
    if isinstance(node, yaml.SequenceNode):
        return [_typed(each) for each in node.value]
    if getattr(node, "style", None) is None and _JSON_SCALAR.fullmatch(node.value):
        return json.loads(node.value.lower())
    return node.value
