"""The YAML file that says which columns of an export hold what."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from collection.base.settings import ImportExclusions
from collection.materials.situation_sources import NAMED_SOURCES, load_situations, resolve
from collection.materials.wording import worded_scale
from collection.people.importing.matching import Answers, Items, as_code, folded
from collection.people.importing.tools import SOSCI, TOOLS
from psychometrics.answers.response_table import CONDITIONS
from psychometrics.answers.situations import Situation
from psychometrics.base.errors import InputError
from psychometrics.base.yaml_files import (
    as_list,
    as_mapping,
    as_text,
    as_whole,
    read_yaml,
    with_known_keys,
)
from psychometrics.scales import Scale, builtin_scales, load_scale

UNDECIDED = "???"
_KEYS = (
    *("scale", "range", "respondent", "person", "default", "evoked", "items", "item_order"),
    *("condition", "situation", "situation_names", "situation_columns", "situations", "emotion"),
    *("factor", "answers", "missing", "keep", "keep_labels", "duration", "consent", "exclude"),
    *("tool", "blocks", "finished", "sheet", "encoding"),
)
_GERMAN_PANAS = (19, 2, 1, 3, 4, 5, 6, 7, 8, 14, 10, 11, 9, 13, 12, 15, 16, 17, 18, 20)


@dataclass(frozen=True)
class ColumnMap:
    scale: Scale
    answers: Answers
    respondent: str
    items: Mapping[str, Mapping[str, Sequence[str]]]
    """By condition and block, the column of each item in the scale's order.

    A condition has several blocks, with names, where each situation had columns of its own.
    """
    condition: str
    """In a long file, the column that tells the conditions apart."""
    conditions: Mapping[str, str]
    """Its values, as codes, and the condition of each."""
    person: Sequence[str]
    labels: Mapping[str, str]
    """The columns of `situation`, `emotion` and `factor`, as far as there are any."""
    situation_names: Mapping[str, str]
    situation_columns: Mapping[str, str]
    situations: Mapping[str, Situation]
    missing: frozenset[str]
    keep: Mapping[str, str]
    keep_labels: Mapping[str, Mapping[str, str]]
    """By a kept column's name, the label of each code."""
    duration: str
    consent: Mapping[str, Sequence[str]]
    finished: Mapping[str, Sequence[str]]
    """Columns, and what they hold for someone who finished. If nothing is listed, anything."""
    exclude: ImportExclusions
    checks: Mapping[str, Sequence[str]]
    tool: str
    """Blank, unless it is to take the place of the one detected."""
    sheet: str
    encoding: str
    notes: Sequence[str]

    def is_absent(self, cell: str) -> bool:
        """For a cell that is no item's. There 99 may be an age or an id, but -99 is neither."""
        return not cell or (cell.startswith("-") and as_code(cell) in self.missing)


def scale_with_wording(source: str) -> Scale:
    with suppress(InputError):
        return worded_scale(source)[0]
    return load_scale(source)


def refuse_undecided(given: Mapping[str, Any]) -> None:
    if open_keys := [key for key, value in given.items() if UNDECIDED in str(value)]:
        others = f" So do: {', '.join(open_keys[1:])}." if open_keys[1:] else ""
        raise InputError(
            f"{open_keys[0]} still holds {UNDECIDED}. Fill it in, as its comment says.{others}"
        )


def read_mapping(path: Path, scale: str | None, overrides: Mapping[str, Any]) -> ColumnMap:
    """Files that it names are looked for beside it. `scale` and `overrides` take its place."""
    given = read_yaml(path)
    try:
        given = with_known_keys(as_mapping(given, "a mapping file"), _KEYS)
        refuse_undecided(given)
        return _column_map(given, path.parent, scale, overrides)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _column_map(
    given: dict[str, Any], folder: Path, source: str | None, overrides: Mapping[str, Any]
) -> ColumnMap:
    def text(key: str, default: str = "") -> str:
        return as_text(given.get(key, default), key)

    def texts(key: str) -> dict[str, str]:
        pairs = as_mapping(given.get(key), key).items()
        return {name.strip(): as_text(value, f"each of {key}") for name, value in pairs}

    named = text("scale", "panas")
    scale = scale_with_wording(
        source or (named if named.lower() in builtin_scales() else str(folder / named))
    )
    scale, offset, notes = _on_its_range(scale, as_list(given.get("range"), "range"))
    declared = {code: as_whole(n, "each of answers") for code, n in texts("answers").items()}
    if "" in declared:
        raise InputError("answers has an empty label, but a blank cell is no answer. Remove it.")
    if any(not scale.low <= answer <= scale.high for answer in declared.values()):
        raise InputError(f"answers must lead to numbers from {scale.low} to {scale.high}.")
    items, condition, conditions = _layout(given, scale)
    if condition and given.get("person", "") == "":
        raise InputError(
            "a long file needs person:, the column that pairs someone's rows, or [] if everyone "
            "answered once."
        )
    exclude, checks = _exclusions(as_mapping(given.get("exclude"), "exclude"), folder, overrides)
    where = text("situations")
    situations = (
        load_situations(resolve(where) if where in NAMED_SOURCES else str(folder / where))
        if where
        else []
    )
    listed = given.get("keep")
    keep = texts("keep") if isinstance(listed, dict) else {n: n for n in _several(listed, "keep")}
    return ColumnMap(
        scale=scale,
        answers=Answers(scale, declared, offset),
        respondent=text("respondent", "people"),
        items=items,
        condition=condition,
        conditions=conditions,
        person=_several(given.get("person"), "person"),
        labels={key: text(key) for key in ("situation", "emotion", "factor") if text(key)},
        situation_names={as_code(code): name for code, name in texts("situation_names").items()},
        situation_columns=texts("situation_columns"),
        situations={folded(each.id): each for each in situations},
        missing=frozenset(map(as_code, _several(given.get("missing"), "missing"))),
        keep=keep,
        keep_labels=_keep_labels(given.get("keep_labels"), keep),
        duration=text("duration"),
        consent=_right_answers(given.get("consent"), "consent"),
        finished=_finished(given.get("finished")),
        exclude=exclude,
        checks=checks,
        tool=_tool(text("tool")),
        sheet=text("sheet"),
        encoding=text("encoding"),
        notes=notes,
    )


def _several(value: Any, what: str) -> list[str]:
    values = [value] if isinstance(value, str) else as_list(value, what)
    return [text for each in values if (text := as_text(each, f"each of {what}"))]


def _right_answers(value: Any, what: str) -> dict[str, list[str]]:
    return {name: _several(each, what) for name, each in as_mapping(value, what).items()}


def _finished(value: Any) -> dict[str, list[str]]:
    return {value: []} if value and isinstance(value, str) else _right_answers(value, "finished")


def _keep_labels(value: Any, keep: Mapping[str, str]) -> dict[str, dict[str, str]]:
    labels = {}
    for name, own in as_mapping(value, "keep_labels").items():
        if name not in keep:
            raise InputError(f"keep_labels has {name!r}, but keep does not. Add it, or correct it.")
        pairs = as_mapping(own, f"{name} in keep_labels").items()
        labels[name] = {as_code(code): as_text(label, "each label") for code, label in pairs}
    return labels


def _tool(name: str) -> str:
    known = {each.casefold(): each for each in ("", *TOOLS)} | {"sosci": SOSCI}
    if name.casefold() not in known:
        raise InputError(f"tool must be one of {', '.join(TOOLS)}; not {name!r}.")
    return known[name.casefold()]


def _on_its_range(scale: Scale, ends: list[Any]) -> tuple[Scale, int, list[str]]:
    """The scale that the answers are on, and what is added to each of them."""
    if not ends:
        return scale, 0, []
    if len(ends) != 2 or not 0 < as_whole(ends[1], "range") - as_whole(ends[0], "range") <= 100:
        raise InputError("range is the lowest and the highest answer, such as [0, 3].")
    low, high = map(int, ends)
    if high - low == scale.high - scale.low:
        note = f"Answers from {low} to {high} were moved to {scale.low} to {scale.high}."
        return scale, scale.low - low, [note] * (low != scale.low)
    own = replace(
        scale,
        id=f"{scale.id}-{low}-to-{high}",
        name=f"{scale.name} ({low} to {high})",
        low=low,
        high=high,
        anchors={},
    )
    note = f"{own.name} is a scale of its own, and is not compared with answers on the usual range."
    return own, 0, [note]


def _layout(
    given: dict[str, Any], scale: Scale
) -> tuple[dict[str, dict[str, list[str]]], str, dict[str, str]]:
    if "items" not in given:
        items: dict[str, dict[str, list[str]]] = {
            key: _blocks(given, key, scale) for key in CONDITIONS if key in given
        }
        blocks = [block for own in items.values() for block in own.values()]
        columns = [name.casefold() for block in blocks for name in block]
        if not items or len(set(columns)) < len(columns):
            raise InputError(
                "give default: and evoked: different columns, or items: and condition:."
            )
        return items, "", {}
    rule = with_known_keys(
        as_mapping(given.get("condition"), "condition"), ("column", "default", "evoked")
    )
    pairs = [
        (as_code(v), key) for key in ("default", "evoked") for v in _several(rule.get(key), key)
    ]
    if not rule.get("column") or not pairs or len(dict(pairs)) < len(pairs):
        raise InputError(
            "items: needs condition: {column: time, default: 1, evoked: 2}, or the like."
        )
    same = {"": _items(given["items"], "items", given.get("item_order"), scale)}
    return {"default": same, "evoked": same}, as_text(rule["column"], "column"), dict(pairs)


def _blocks(given: dict[str, Any], key: str, scale: Scale) -> dict[str, list[str]]:
    """A condition's columns, which it lists itself or names under `blocks`."""
    order, blocks = given.get("item_order"), as_mapping(given.get("blocks"), "blocks")
    if not blocks or isinstance(given[key], dict):
        return {"": _items(given[key], key, order, scale)}
    names = _several(given[key], key)
    if not names or not set(names) <= blocks.keys():
        raise InputError(f"{key} must name one or more of the blocks: {', '.join(blocks)}.")
    return {name: _items(blocks[name], name, order, scale) for name in names}


def _items(columns: Any, key: str, order: Any, scale: Scale) -> list[str]:
    """From `item: column` pairs, or from a list of columns and the order of their items."""
    if isinstance(columns, dict):
        order, columns = list(columns), list(columns.values())
    elif order == "printed":
        order = range(1, scale.n_items + 1)
    elif order == "german" and scale.id.startswith("panas"):
        order = _GERMAN_PANAS
    elif not isinstance(order, list):
        raise InputError(
            f"{key} lists columns without their items, so add item_order: printed, german (for "
            "PANAS), or a list of the items in the order of those columns."
        )
    columns, items = _several(columns, key), Items(scale)
    numbers = [int(each) if str(each).isdecimal() else items.named(str(each)) for each in order]
    if None in numbers:
        raise InputError(
            f"{scale.name} has no item {order[numbers.index(None)]!r}. Give its wording or number."
        )
    if sorted(filter(None, numbers)) != list(range(1, scale.n_items + 1)) or len({*columns}) != len(
        numbers
    ):
        raise InputError(f"{key} must give each of the {scale.n_items} items a column of its own.")
    return [column for _, column in sorted(zip(numbers, columns, strict=True))]


def _exclusions(
    given: dict[str, Any], folder: Path, overrides: Mapping[str, Any]
) -> tuple[ImportExclusions, dict[str, list[str]]]:
    given = with_known_keys(given, [*vars(ImportExclusions()), "checks"])
    checks = _right_answers(given.pop("checks", ""), "checks")
    if "prolific" in given:
        given["prolific"] = str(folder / as_text(given["prolific"], "prolific"))
    try:
        rules: Any = OmegaConf.to_object(OmegaConf.merge(ImportExclusions, given, dict(overrides)))
    except OmegaConfBaseException as error:
        raise InputError(f"exclude: {str(error).splitlines()[0]}.") from None
    return rules, checks
