"""The mapping of a file of raw replies: which field holds what."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from collection.materials import situation_sources
from collection.people.importing.mapping import refuse_undecided, scale_with_wording
from collection.people.importing.matching import as_code
from collection.people.importing.replies.patterns import Pattern, pattern_of
from collection.people.importing.replies.records import Record
from psychometrics.answers.response_table import ITEM_COLUMN, KEY_COLUMNS
from psychometrics.answers.situations import Situation
from psychometrics.base.errors import InputError
from psychometrics.base.yaml_files import as_mapping, as_text, read_yaml, with_known_keys
from psychometrics.scales import Scale, builtin_scales
from psychometrics.scales.loading import scale_from_dict

PRINTED, IN_PROMPT = "printed", "in_prompt"
SOURCES = (
    *("reply", "respondent", "condition", "situation", "text", "emotion", "factor", "arm"),
    *("order", "repeat", "shown", "item", "prompt", "finish_reason", "error"),
)
"""Each is a field or a constant."""
_FILES = ("batch_input", "batch_errors")
_KEYS = (
    *("scale", *SOURCES, "questionnaire", "keep", "pattern", "situations"),
    *(*_FILES, "sheet", "encoding"),
)
_TAKEN = {*KEY_COLUMNS, "items", "attempts", "reason", "reported_model", "subscale", "score"}


@dataclass(frozen=True)
class Source:
    field: str = ""
    value: Any = None
    """Stands for every row, if there is no field."""

    def of(self, record: Record) -> Any:
        return record.get(self.field) if self.field else self.value


@dataclass(frozen=True)
class ReplyMap:
    scale: Scale
    sources: Mapping[str, Source]
    conditions: Mapping[str, Sequence[str]]
    """The codes of `default` and of `evoked`. If the second has none, it has all the others."""
    questionnaire: Sequence[str] | None
    """The fields that rows of one questionnaire share. None if each row is a whole one."""
    keep: Mapping[str, Source]
    patterns: Sequence[Pattern]
    situations: Sequence[Situation]
    files: Mapping[str, Path]
    sheet: str
    encoding: str
    given: Mapping[str, Any]
    """As it was written."""

    @property
    def fields(self) -> dict[str, str]:
        """Each field that it names, and what for."""
        named = {**self.keep, **self.sources}
        fields = {each.field: key for key, each in named.items() if each.field}
        return dict.fromkeys(self.questionnaire or (), "questionnaire") | fields


def is_a_file(source: str, folder: Path = Path()) -> bool:
    """Whether `scale=` names one, also as FILE.json:NAME."""
    path = folder / Path(re.sub(r"(?i)(?<=\.json):.*", "", source)).expanduser()
    return source.lower() not in builtin_scales() and path.is_file()


def read_reply_map(path: Path, scale: str | None) -> ReplyMap:
    """Files that it names are looked for beside it. `scale` takes the place of its own."""
    given = read_yaml(path)
    try:
        given = with_known_keys(as_mapping(given, "a mapping file"), _KEYS)
        given = {key: each for key, each in given.items() if each != ""}
        own = scale_with_wording(scale) if scale else _scale(given, path.parent)
        given |= {"scale": Path(scale).name} if scale else {}
        if own.n_items == 1:  # A draft made without the scale asks for this.
            given.pop("shown", None)
        refuse_undecided(given)
        return _reply_map(given, own, path.parent)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _scale(given: Mapping[str, Any], folder: Path) -> Scale:
    if "scale" not in given:
        raise InputError("name the scale that was asked, under scale: or as scale=.")
    refuse_undecided({"scale": given["scale"]})
    if isinstance(given["scale"], dict):
        return scale_from_dict(given["scale"], source="scale", default_id="imported")
    named = as_text(given["scale"], "scale")
    is_beside = is_a_file(named, folder)
    return scale_with_wording(str(folder / Path(named).expanduser()) if is_beside else named)


def _reply_map(given: dict[str, Any], scale: Scale, folder: Path) -> ReplyMap:
    def text(key: str) -> str:
        return as_text(given.get(key, ""), key)

    def beside(key: str) -> Path:
        return folder / Path(text(key)).expanduser()

    patterns = [
        pattern_of(field, as_text(each, "each pattern"))
        for field, each in as_mapping(given.get("pattern"), "pattern").items()
    ]
    parts = [name for each in patterns for name in each.names]
    wanted = {name: name for name in parts if name in _KEYS} | given
    conditions: dict[str, Sequence[str]] = {"default": ["default"], "evoked": ["evoked"]}
    if isinstance(condition := wanted.get("condition"), dict) and "value" not in condition:
        condition = with_known_keys(condition, ("field", *conditions))
        if not {"field", "default"} <= condition.keys():
            raise InputError("write condition: {field: NAME, default: CODE, evoked: CODE}.")
        wanted["condition"] = condition["field"]
        conditions = {
            key: list(map(as_code, _texts(condition.get(key, []), key))) for key in conditions
        }
    sources = {key: _source(wanted[key], key) for key in SOURCES if key in wanted}
    if "shown" in sources and sources["shown"].field in (PRINTED, IN_PROMPT):
        sources["shown"] = Source(value=sources["shown"].field)
    together = wanted.get("questionnaire")
    _refuse_gaps(sources, scale, together is not None)
    situations = []
    if source := text("situations"):
        source = str(beside("situations")) if beside("situations").is_file() else source
        situations = situation_sources.load_situations(situation_sources.resolve(source))
    return ReplyMap(
        *(scale, sources, conditions),
        questionnaire=None if together is None else _texts(together, "questionnaire"),
        keep=_kept(given.get("keep", [])),
        patterns=patterns,
        situations=situations,
        files={key: beside(key) for key in _FILES if key in given},
        sheet=text("sheet"),
        encoding=text("encoding"),
        given=given,
    )


def _refuse_gaps(sources: Mapping[str, Source], scale: Scale, are_joined: bool) -> None:
    if "respondent" not in sources:
        raise InputError("add respondent: FIELD, or respondent: {value: NAME}.")
    if not {"condition", "situation", "text"} & sources.keys():
        raise InputError(
            "say which replies followed a situation, with condition, situation or text. If none "
            "did, write condition: {value: default}."
        )
    if {"shown", "item"} <= sources.keys():
        raise InputError("give item if each reply is to one item, or else shown, but not both.")
    if scale.n_items > 1 and not {"shown", "item"} & sources.keys():
        raise InputError(
            f"say in which order the items were shown: shown: {PRINTED}, shown: {IN_PROMPT} or "
            "shown: FIELD. If each reply is to one item, write item: FIELD."
        )
    if scale.n_items > 1 and "item" in sources and not are_joined:
        raise InputError(
            "say which rows make one questionnaire, with questionnaire: FIELD. Write "
            "questionnaire: [] if respondent, situation, arm, order and repeat are enough."
        )


def _source(given: Any, key: str) -> Source:
    if isinstance(given, str):
        return Source(given.strip())
    if not isinstance(given, dict) or list(map(str.lower, given)) != ["value"]:
        raise InputError(f"{key} is a field's name, or a constant as in {{value: ...}}.")
    return Source(value=next(iter(given.values())))


def _texts(given: Any, key: str) -> list[str]:
    return [as_text(each, key) for each in (given if isinstance(given, list) else [given])]


def _kept(given: Any) -> dict[str, Source]:
    if not isinstance(given, dict):
        given = {name: name for name in _texts(given, "keep")}
    for name in given:
        if name.casefold() in _TAKEN or ITEM_COLUMN.fullmatch(name.casefold()):
            raise InputError(
                f"responses.csv has its own {name}. Write keep: {{other_name: {name}}}."
            )
    return {name: _source(each, f"{name} under keep") for name, each in given.items()}
