"""Scale definitions from YAML: ours and users' take the same form."""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from functools import cache
from pathlib import Path
from typing import Any

from psychometrics.base.errors import InputError, did_you_mean
from psychometrics.base.yaml_files import (
    as_list,
    as_mapping,
    as_text,
    as_whole,
    read_yaml,
    with_known_keys,
)
from psychometrics.scales.norms import norms_of
from psychometrics.scales.psychobench import definition_of, entry_named
from psychometrics.scales.scale import Scale
from psychometrics.scales.translations import definition_in, sensitive_in

_DEFINITIONS = Path(__file__).parent / "definitions"
MAX_ITEMS = 1000
MAX_ANSWERS = 101
# The release's wording is not ours to ship, so it is known by the start of its SHA-256.
_RELEASED_WORDING = {
    "agq": "4a9c42f0f87c024c",
    "bdi": "1fa973cb8d37cf5a",
    "bfne": "996a19248aaa8e56",
    "dass-21": "70063e90e0f4311c",
    "fds": "9ae5480d61c30df6",
    "fss": "f3ef859c46356c31",
    "gasp": "560e8a84267aca5e",
    "mjs": "5047a4e37312fd81",
}


@cache
def builtin_scales() -> Mapping[str, Scale]:
    """The nine scales of EmotionBench and CAREBench's appraisals, by id."""
    paths = sorted(_DEFINITIONS.glob("*.yaml"))
    return {path.stem: _checked(read_yaml(path), path.stem) for path in paths}


def is_builtin(scale: Scale) -> bool:
    """Whether it is the built-in scale of its id, in our wording or the release's.

    A user's scale may have the same id, and other items, anchors or another instruction.
    """
    builtin = builtin_scales().get(scale.id)
    if builtin is None or not scale.scored_like(builtin):
        return False
    if not scale.items:
        return scale == builtin
    return _wording_hash(scale) == _RELEASED_WORDING.get(scale.id, _wording_hash(builtin))


def _wording_hash(scale: Scale) -> str:
    shown = json.dumps([scale.items, sorted(scale.anchors.items()), scale.instruction])
    return hashlib.sha256(shown.encode()).hexdigest()[:16]


def load_scale(source: str | Path | Scale) -> Scale:
    """A built-in scale by its name, a user's own from a YAML file, or PsychoBench's.

    Those are named `FILE.json:NAME`, or `psychobench:NAME` once that file is fetched.
    """
    if isinstance(source, Scale):
        return source
    if str(source).lower() in builtin_scales():
        return builtin_scales()[str(source).lower()]
    if entry := entry_named(str(source)):
        return scale_from_dict(definition_of(entry), source=str(source))
    path = Path(source).expanduser()
    if not path.is_file():
        raise InputError(
            f"scale={source} is neither a file nor a built-in scale "
            f"({', '.join(builtin_scales())}).{did_you_mean(source, builtin_scales())}"
        )
    return scale_from_dict(definition_in(path, load_scale), source=str(path), default_id=path.stem)


def scale_from_dict(definition: Any, *, source: str, default_id: str = "") -> Scale:
    """Check a definition, naming `source` in any error."""
    try:
        scale = _checked(definition, default_id)
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    # A stored copy of a built-in scale may be older than the caveat.
    if not scale.caveat and is_builtin(scale):
        return replace(scale, caveat=builtin_scales()[scale.id].caveat)
    return scale


def _checked(definition: Any, default_id: str) -> Scale:
    if not isinstance(definition, dict):
        raise InputError("a scale is a YAML mapping with low, high and items.")
    given = with_known_keys(definition, [field.name for field in fields(Scale)])

    low, high = as_whole(given.get("low"), "low"), as_whole(given.get("high"), "high")
    if not 0 < high - low < MAX_ANSWERS:
        raise InputError(f"high must be above low, by at most {MAX_ANSWERS - 1}.")
    items = tuple(as_text(item, "each item") for item in as_list(given.get("items"), "items"))
    n_items = as_whole(given.get("n_items", len(items)), "n_items")
    if not 0 < n_items <= MAX_ITEMS or len(items) not in (0, n_items):
        raise InputError(f"list 1 to {MAX_ITEMS} items, or give their number as n_items.")
    if "" in items or len({item.casefold() for item in items}) < len(items):
        raise InputError("an item is blank or listed twice. Give each its own wording.")

    def numbers(value: Any, what: str) -> tuple[int, ...]:
        return _item_numbers(value, n_items, items, what)

    def groups(kind: str) -> dict[str, tuple[int, ...]]:
        listed = as_mapping(given.get(f"{kind}s"), f"{kind}s")
        found = {_subscale_id(name): numbers(own, f"{kind} {name}") for name, own in listed.items()}
        if len(found) < len(listed) or not all(found.values()):
            raise InputError(f"each {kind} needs a name of its own and at least one item.")
        return found

    subscales, facets = groups("subscale"), groups("facet")
    in_facets = [item for own in facets.values() for item in own]
    if len(set(in_facets)) < len(in_facets) or any(len(own) < 2 for own in facets.values()):
        raise InputError("each facet needs two items or more, and no item can be in two.")
    anchors = {
        as_whole(answer, "an anchor's key"): as_text(label, "each anchor")
        for answer, label in as_mapping(given.get("anchors"), "anchors").items()
    }
    if any(not low <= answer <= high for answer in anchors):
        raise InputError(f"anchors must be for answers from {low} to {high}.")

    opposites = tuple(
        numbers(pair, "each of opposites") for pair in as_list(given.get("opposites"), "opposites")
    )
    if any(len(pair) != 2 for pair in opposites):
        raise InputError("opposites is a list of pairs, such as [[1, 4], [2, 3]].")
    texts = {
        key: as_text(given.get(key, ""), key)
        for key in (
            "instruction",
            "emotion",
            "citation",
            "terms",
            "caveat",
            "translates",
            "language",
        )
    }
    scale_id = as_text(given.get("id") or default_id, "id").lower()
    scale = Scale(
        id=scale_id,
        name=as_text(given.get("name") or scale_id, "name"),
        low=low,
        high=high,
        n_items=n_items,
        subscales=subscales or {"overall": tuple(range(1, n_items + 1))},
        reverse=numbers(given.get("reverse"), "reverse"),
        multiplier=_multiplier(given.get("multiplier", 1)),
        items=items,
        anchors=anchors,
        opposites=opposites,
        facets=facets,
        words=as_mapping(given.get("words"), "words"),
        scoring=_scoring(given.get("scoring", "sum")),
        norms={},  # They are checked against the finished scale.
        framing=_framing(given.get("framing")),
        sensitive=sensitive_in(given),
        **texts,
    )
    return replace(scale, norms=norms_of(given.get("norms"), scale, _subscale_id))


def _scoring(value: Any) -> str:
    if (scoring := as_text(value, "scoring").lower()) not in ("sum", "mean"):
        raise InputError(f"scoring must be sum or mean, not {value!r}.")
    return scoring


def _framing(value: Any) -> dict[str, str]:
    parts = with_known_keys(as_mapping(value, "framing"), ("system", "system_layout", "layout"))
    if not all(isinstance(each, str) for each in parts.values()):
        raise InputError("each part of framing must be text.")
    return parts


def _subscale_id(name: Any) -> str:
    subscale = re.sub(r"\W+", "_", str(name).lower()).strip("_")
    if subscale in ("", "nan", "null"):
        raise InputError(f"the subscale name {name!r} would be read as missing. Choose another.")
    return subscale


def _multiplier(value: Any) -> float:
    if not isinstance(value, str | int | float) or not re.fullmatch(r"\d*\.?\d+", str(value)):
        raise InputError("multiplier must be a positive number, such as 2 or 0.1.")
    if not float(value):
        raise InputError("multiplier must be above 0.")
    return float(value)


def _item_numbers(value: Any, n_items: int, items: Sequence[str], what: str) -> tuple[int, ...]:
    """Items are given by their numbers, or as they are listed under `items`."""
    by_name = {item.casefold(): number for number, item in enumerate(items, start=1)}

    def number_of(item: Any) -> int:
        if not items or not isinstance(item, str) or re.fullmatch(r"[-+]?\d+", item):
            return as_whole(item, f"each item of {what}")
        if item.casefold() not in by_name:
            raise InputError(f"{what} has {item!r}, which is neither a whole number nor an item.")
        return by_name[item.casefold()]

    numbers = [number_of(item) for item in as_list(value, what)]
    if len(set(numbers)) < len(numbers) or any(not 1 <= number <= n_items for number in numbers):
        raise InputError(f"{what} must list item numbers from 1 to {n_items}, each once.")
    return tuple(sorted(numbers))
