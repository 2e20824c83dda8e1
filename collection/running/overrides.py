"""From what users type, on the command line or in Python, to typed settings."""

import inspect
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from numbers import Integral, Real
from pathlib import Path, PurePath
from typing import Any, cast

import hydra
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from omegaconf import MISSING, DictConfig, OmegaConf
from omegaconf.errors import ConfigKeyError, ValidationError

from collection.base.keys import refuse_secret
from collection.base.settings import RunSettings
from collection.running import replicating
from collection.running.experiment_files import NO_EMOTIONS, register_experiment
from collection.sweeps import for_a_sweep
from psychometrics.base.errors import InputError
from psychometrics.base.files import CONF
from psychometrics.base.progress import say
from psychometrics.base.quoting import QUOTED, is_sweep, literal, uninterpolated, with_literal_text
from psychometrics.base.setting_errors import SettingNames, reworded
from psychometrics.scales import Scale, builtin_scales

TEXT_SETTINGS = (
    *("out", "model.name", "model.base_url", "model._target_", "scale.source", "situations.source"),
    "experiment.arms.after.model",
    *("appraisal.corpus", "appraisal.prompts"),
    *("judge.name", "judge.base_url", "refusal.prompt", "refusal.chosen_by"),
)
_SOURCES = ("scale", "situations")
_GROUPS = ("model", *_SOURCES, "experiment")
_NAMES = SettingNames("run", RunSettings)
_Place = tuple[Any, ...]


def rewrite(overrides: list[str], set_later: Sequence[str] = ()) -> list[str]:
    """Let groups take any letter case or a file, and `emotions=` do without brackets.

    `set_later` names the settings that Python's keywords give.
    """
    sweep = is_sweep(overrides)
    # Checked here as well as in the settings, as a sweep saves its overrides before any job runs.
    named = re.findall(r"model\.key_variable=\W*(\w+)", " ".join(overrides))
    key_variable = named[-1] if named else None
    keys = {override.partition("=")[0].lstrip("+") for override in overrides}
    implied = ["model=function"] * ("model._target_" in keys and "model" not in keys)
    rewritten = []
    for override in [*overrides, *implied]:
        key, equals, value = override.partition("=")
        if equals:
            refuse_secret(key.lstrip("+-"), value, key_variable)
        if equals and key in _GROUPS:
            override = _group_choice(key, value.split(",") if sweep else [value])
        elif equals and key == "from":
            folders = value.split(",") if sweep else [value]
            names = (replicating.register_earlier(each, {*keys, *set_later}) for each in folders)
            override = f"+{replicating.GROUP}={','.join(names)}"
        elif equals and key == "judge":
            override = "refusal.rules=true" if value == "rules" else f"+model@judge={value.lower()}"
        elif equals and key == "emotions":
            lists = re.findall(r"\[.*?\]|[^,]+", value) if sweep else [value]
            if any(each != "null" and _list_of_names(each) == "[]" for each in lists or [""]):
                say(NO_EMOTIONS)
            override = f"emotions={','.join(map(_list_of_names, lists))}"
        rewritten.append(override)
    return for_a_sweep(rewritten) if sweep else rewritten


def _presets(group: str) -> set[str]:
    return {path.stem for path in (CONF / group).glob("*.yaml")}


def as_a_preset(word: str) -> str | None:
    """The setting that a bare word stands for, such as model=gpt-4."""
    return next((f"{group}={word}" for group in _GROUPS if word.lower() in _presets(group)), None)


def _names_file(group: str, value: str) -> bool:
    is_name = re.fullmatch(r"[\w-]+", value, re.A) and not os.path.isfile(value)  # noqa: PTH113 (never raises)
    return value.lower() not in _presets(group) and not is_name


def _group_choice(group: str, values: list[str]) -> str:
    presets = _presets(group)
    if {value.strip().lower() for value in values} & {"", "null", "~", "[]"}:
        alone = " To ask a scale without situations, use situations=none." * (group in _SOURCES)
        raise InputError(f"{group}= cannot be null or empty. Name the one to use.{alone}")
    chosen = [value.lower() if value.lower() in presets else value for value in values]
    if group == "experiment":
        chosen = [_experiment(value) if value not in presets else value for value in chosen]
    is_file = group in _SOURCES and any(_names_file(group, value) for value in chosen)
    return f"{group}{'.source' * is_file}={','.join(chosen)}"


def _experiment(value: str) -> str:
    path = Path(value).expanduser()
    is_file = path.suffix.lower() in (".yaml", ".yml") or path.is_file()
    return register_experiment(path) if is_file else value


def _list_of_names(text: str) -> str:
    # Within brackets, a name in quotes may hold a comma.
    found = re.findall(rf"\s*({QUOTED})|([^,]+)", text.strip("'\"").strip("[]"))
    names = [quoted or literal(bare.strip(" '\"")) for quoted, bare in found]
    return f"[{','.join(name for name in names if name not in (literal(''), literal('null')))}]"


def compose(overrides: Sequence[str], keywords: Mapping[str, Any]) -> RunSettings:
    """The settings of these overrides, which are as on the command line, and then the keywords.

    A keyword's value never passes through Hydra's grammar, so it arrives as it is.
    """
    if callable(function := keywords.get("model")):
        overrides = [*_naming(function, overrides), *overrides]
        keywords = {**keywords, "model": "function"}
    choices, values = _choices_and_values(keywords)
    given = [*overrides, *choices]
    if ("model", "_target_") in values:
        given.append("model._target_=null")  # For the preset that it implies.
    if values.get(("emotions",)) == []:
        say(NO_EMOTIONS)
    later = [".".join(map(str, path)) for path in values]
    rewritten = with_literal_text(rewrite(given, later), TEXT_SETTINGS)
    # The caller may be a Hydra application itself, and Hydra allows one at a time.
    callers = GlobalHydra.instance().hydra
    GlobalHydra.instance().clear()
    try:
        with reworded(_NAMES, given):
            with hydra.initialize_config_dir(str(CONF), version_base="1.3"):
                config = hydra.compose("run", rewritten)
            OmegaConf.set_struct(config, None)  # Arms and parameters may be added without a `+`.
            for path, value in values.items():
                _set(config, path, value)
            return cast(RunSettings, OmegaConf.to_object(config))
    finally:
        GlobalHydra.instance().hydra = callers


def _naming(function: Any, overrides: Sequence[str]) -> list[str]:
    name = getattr(function, "__qualname__", "<")
    is_anonymous = name.rpartition(".")[2].startswith("<") or inspect.ismethod(function)
    is_anonymous = is_anonymous or bool(getattr(function, "__closure__", None))
    if is_anonymous and not any(each.startswith("model.name=") for each in overrides):
        raise InputError(
            'This callable has no name of its own to resume its run by. Add "model.name=NAME".'
        )
    return [f"model._target_={'callable' if is_anonymous else name}"]


def _choices_and_values(keywords: Mapping[str, Any]) -> tuple[list[str], dict[_Place, Any]]:
    """The overrides that choose presets, and every other value by its place in the settings."""
    choices, values = [], {}
    for path, given in _leaves(keywords):
        key = ".".join(map(str, path))
        if isinstance(given, Scale) and given == builtin_scales().get(given.id):
            given = given.id
        if key in _SOURCES and not isinstance(given, str | PurePath | None):
            raise InputError(
                f"{key}= takes a built-in name or a file's path, not a {type(given).__name__}, "
                "as a run is resumed from its settings. Give the path of the file that holds it."
            )
        value = _plain(given, key)
        refuse_secret(key, "" if value is None else str(value))
        if key in _SOURCES and _names_file(key, str(given)):
            values[key, "source"] = value
        elif key in ("from", "from_"):
            choices += [f"from={given}"] * (given is not None)
        elif key in (*_GROUPS, "judge", "emotions") and not isinstance(value, list | dict):
            choices.append(f"{key}={'null' if given is None else given}")
        else:
            values[path] = value
    return choices, values


def _leaves(keywords: Mapping[Any, Any], above: _Place = ()) -> Iterator[tuple[_Place, Any]]:
    is_users_name = "parameters" in above or above[-1:] == ("arms",)
    is_of_a_factor = above[:2] == ("experiment", "cross") and (
        len(above) < 4 or "when" in above[-2:]
    )
    for name, value in keywords.items():
        parts = [str(name)] if is_of_a_factor else str(name).lstrip("+").split(".")
        path = (*above, *([name] if is_users_name else parts))
        if isinstance(value, Mapping) and value:
            yield from _leaves(value, path)
        else:
            yield path, value


def _plain(value: Any, key: str) -> Any:
    """In the types that OmegaConf holds."""
    if isinstance(value, Mapping):
        return {name: _plain(each, key) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each, key) for each in value]
    if isinstance(value, str | PurePath):
        if str(value) == MISSING:
            raise InputError(f"{key}= cannot be {MISSING}, which marks a setting as not given.")
        return uninterpolated(str(value))
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, Real):
        return int(value) if isinstance(value, Integral) else float(value)
    raise InputError(
        f"{key}= cannot take a {type(value).__name__}. Give text, a number, a path, a list or a "
        "dict."
    )


def _set(config: DictConfig, path: _Place, value: Any) -> None:
    def merge(inner: Any) -> None:
        config.merge_with(reduce(lambda inner, name: {name: inner}, reversed(path), inner))

    try:
        merge(value)
    except ConfigKeyError:
        raise _NAMES.unknown(".".join(map(str, path))) from None
    except ValidationError:
        if not isinstance(value, str):
            raise
        # The setting takes no text, so "null" or "[a,b]" is as on the command line.
        (override,) = with_literal_text([f"key={value}"], ())
        merge(OverridesParser.create().parse_override(override).value())
