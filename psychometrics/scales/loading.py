"""Scale definitions from YAML: ours and users' take the same form."""

import difflib
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import fields
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from psychometrics.errors import InputError
from psychometrics.scales.scale import Scale
from psychometrics.text_files import read_text

_DEFINITIONS = Path(__file__).parent / "definitions"
MAX_ITEMS = 1000
MAX_ANSWERS = 101
MAX_FILE_BYTES = 1_000_000


class _TextLoader(yaml.BaseLoader):
    """Keeps every value as text, so an anchor `No` is no boolean, and refuses repeated keys."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        mapping = super().construct_mapping(node, deep)
        if len(mapping) < len(node.value):
            name = Counter(key.value for key, _ in node.value).most_common(1)[0][0]
            raise yaml.MarkedYAMLError(
                problem=f"{name!r} is given twice", problem_mark=node.start_mark
            )
        return mapping


@cache
def builtin_scales() -> Mapping[str, Scale]:
    """The nine scales of EmotionBench, by id."""
    return {path.stem: _read_scale(path) for path in sorted(_DEFINITIONS.glob("*.yaml"))}


def load_scale(source: str | Path | Scale) -> Scale:
    """A built-in scale by its name, or a user's own from a YAML file."""
    if isinstance(source, Scale):
        return source
    if str(source).lower() in builtin_scales():
        return builtin_scales()[str(source).lower()]
    path = Path(source).expanduser()
    if not path.is_file():
        raise InputError(
            f"scale={source} is neither a file nor a built-in scale "
            f"({', '.join(builtin_scales())})."
        )
    return _read_scale(path)


def _read_scale(path: Path) -> Scale:
    try:
        definition = yaml.load(
            read_text(path, limit=MAX_FILE_BYTES).replace("\xa0", " "), _TextLoader
        )
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = f", line {mark.line + 1}" if mark else ""
        raise InputError(
            f"{path}{place}: not valid YAML ({getattr(error, 'problem', error)}). "
            "Indent with spaces, and quote text that holds a colon."
        ) from error
    return scale_from_dict(definition, source=str(path), default_id=path.stem)


def scale_from_dict(definition: Any, *, source: str, default_id: str = "") -> Scale:
    """Check a definition, naming `source` in any error."""
    try:
        return _checked(definition, default_id)
    except InputError as error:
        raise InputError(f"{source}: {error}") from None


def _checked(definition: Any, default_id: str) -> Scale:
    if not isinstance(definition, dict):
        raise InputError("a scale is a YAML mapping with low, high and items.")
    given = {str(key).lower(): value for key, value in definition.items()}
    known = [field.name for field in fields(Scale)]
    for key in sorted(given.keys() - known):
        close = difflib.get_close_matches(key, known, n=1)
        way_out = f"Did you mean {close[0]}?" if close else f"The keys are: {', '.join(known)}."
        raise InputError(f"unknown key {key!r}. {way_out}")

    low, high = _whole(given.get("low"), "low"), _whole(given.get("high"), "high")
    if not 0 < high - low < MAX_ANSWERS:
        raise InputError(f"high must be above low, by at most {MAX_ANSWERS - 1}.")
    items = tuple(_text(item, "each item") for item in _list(given.get("items"), "items"))
    n_items = _whole(given.get("n_items", len(items)), "n_items")
    if not 0 < n_items <= MAX_ITEMS or len(items) not in (0, n_items):
        raise InputError(f"list 1 to {MAX_ITEMS} items, or give their number as n_items.")
    if "" in items or len({item.casefold() for item in items}) < len(items):
        raise InputError("an item is blank or listed twice. Give each its own wording.")

    groups = _mapping(given.get("subscales"), "subscales") or {"overall": [*range(1, n_items + 1)]}
    subscales = {
        _subscale_id(name): _item_numbers(numbers, n_items, f"subscale {name}")
        for name, numbers in groups.items()
    }
    if len(subscales) < len(groups) or not all(subscales.values()):
        raise InputError("each subscale needs a name of its own and at least one item.")
    anchors = {
        _whole(answer, "an anchor's key"): _text(label, "each anchor")
        for answer, label in _mapping(given.get("anchors"), "anchors").items()
    }
    if any(not low <= answer <= high for answer in anchors):
        raise InputError(f"anchors must be for answers from {low} to {high}.")

    opposites = tuple(
        _item_numbers(pair, n_items, "each of opposites")
        for pair in _list(given.get("opposites"), "opposites")
    )
    if any(len(pair) != 2 for pair in opposites):
        raise InputError("opposites is a list of pairs, such as [[1, 4], [2, 3]].")
    texts = {
        key: _text(given.get(key, ""), key)
        for key in ("instruction", "emotion", "citation", "terms")
    }
    scale_id = _text(given.get("id") or default_id, "id").lower()
    return Scale(
        id=scale_id,
        name=_text(given.get("name") or scale_id, "name"),
        low=low,
        high=high,
        n_items=n_items,
        subscales=subscales,
        reverse=_item_numbers(given.get("reverse"), n_items, "reverse"),
        multiplier=_multiplier(given.get("multiplier", 1)),
        items=items,
        anchors=anchors,
        opposites=opposites,
        **texts,
    )


def _subscale_id(name: Any) -> str:
    subscale = re.sub(r"\W+", "_", str(name).lower()).strip("_")
    if subscale in ("", "nan", "null"):
        raise InputError(f"the subscale name {name!r} would be read as missing. Choose another.")
    return subscale


def _whole(value: Any, what: str) -> int:
    if not isinstance(value, str | int) or not re.fullmatch(r"[-+]?\d{1,9}", str(value)):
        raise InputError(f"{what} must be given as a whole number.")
    return int(value)


def _multiplier(value: Any) -> float:
    if not isinstance(value, str | int | float) or not re.fullmatch(r"\d*\.?\d+", str(value)):
        raise InputError("multiplier must be a positive number, such as 2 or 0.1.")
    if not float(value):
        raise InputError("multiplier must be above 0.")
    return float(value)


def _text(value: Any, what: str) -> str:
    if not isinstance(value, str):
        raise InputError(f"{what} must be text. Quote it if it holds a colon or brackets.")
    return value.strip()


def _list(value: Any, what: str) -> list[Any]:
    if value and not isinstance(value, list | tuple):
        raise InputError(f"{what} must be a list, such as [1, 2, 3].")
    return list(value or ())


def _mapping(value: Any, what: str) -> dict[Any, Any]:
    if value and not isinstance(value, dict):
        raise InputError(f"{what} must be a mapping, with one `key: value` a line.")
    return dict(value or {})


def _item_numbers(value: Any, n_items: int, what: str) -> tuple[int, ...]:
    numbers = [_whole(number, f"each item of {what}") for number in _list(value, what)]
    if len(set(numbers)) < len(numbers) or any(not 1 <= number <= n_items for number in numbers):
        raise InputError(f"{what} must list item numbers from 1 to {n_items}, each once.")
    return tuple(sorted(numbers))
