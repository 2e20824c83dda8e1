"""A scale's file, which may be a translation of another scale."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import fields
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
from psychometrics.scales.prompt_words import WORD_KEYS, words_in
from psychometrics.scales.scale import Scale

UNTRANSLATED = "untranslated"
"""In `Scale.words`, the parts that a translation lacks, and has in the original's words."""
_SCORING = ("low", "high", "n_items", "subscales", "reverse", "multiplier", "scoring")
_DEFAULTS = ("facets", "opposites", "emotion", "citation", "terms", "caveat", "sensitive")


def original_id(scale: Scale) -> str:
    """The same for a scale and all its translations."""
    return scale.translates or scale.id


def are_comparable(first: Scale, second: Scale) -> bool:
    """Whether they are one scale, in whatever language."""
    return original_id(first) == original_id(second) and first.scored_like(second)


def why_not_comparable(first: Scale, second: Scale) -> str:
    if are_comparable(first, second):
        return ""
    if original_id(first) == original_id(second):
        return f"{first.id} and {second.id} are scored differently."
    return (
        f"its arms are on different scales, {first.id} and {second.id}. If one is a translation "
        "of the other, say so in its file with `translates:`."
    )


def language_of(scale: Scale) -> str:
    """Without its region. A scale that names none is taken to be in English."""
    language = re.split(r"[-_ ]", scale.language.lower())[0]
    return "en" if language in ("", "eng", "english") else language


def sensitive_in(given: dict[str, Any]) -> bool | None:
    if (value := given.get("sensitive")) in (None, ""):
        return None
    if (answer := str(value).strip().lower()) not in ("true", "yes", "false", "no"):
        raise InputError(f"sensitive must be true or false, not {value!r}.")
    return answer in ("true", "yes")


def definition_in(path: Path, load: Callable[[str], Scale]) -> Any:
    """With the words of its prompts under `words`, and all that it inherits filled in."""
    definition = read_yaml(path)
    # One that was written out from a run has all that already.
    if not isinstance(definition, dict) or {"words", "n_items"} <= definition.keys():
        return definition
    with _naming(path):
        own = [each.name for each in fields(Scale) if each.name != "words"]
        given = with_known_keys(definition, [*own, *WORD_KEYS])
        words = words_in(given, path.parent, as_text(given.get("language", ""), "language"))
        given = {name: given[name] for name in own if name in given} | {"words": words}
        source = as_text(given.get("translates", ""), "translates")
        original = load(_located(source, path.parent)) if source else None
        if original:
            given = _inheriting(given, original, path.stem)
        if "{anchors}" in words.get("rating", "") and not given.get("anchors"):
            raise InputError("rating has {anchors}, but there are none. List them under anchors.")
    if original:
        _refuse_another_key(given, original, path)
    return given


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _located(source: str, folder: Path) -> str:
    """A built-in scale's id, or a file, which is looked for beside the translation."""
    from psychometrics.scales.loading import builtin_scales  # It imports this module.

    if source.lower() in builtin_scales():
        return source
    path = folder / Path(source).expanduser()
    if ":" in path.name:  # One of a collection of scales.
        return str(path) if ".json:" in source.lower() else source
    if not path.is_file():
        raise InputError(
            f"it translates {source}, which is neither a file beside it nor a built-in scale "
            f"({', '.join(builtin_scales())}).{did_you_mean(source, builtin_scales())}"
        )
    other = read_yaml(path)
    if isinstance(other, dict) and any(k.lower() == "translates" and other[k] for k in other):
        raise InputError(f"{source} is itself a translation. Name the original under translates.")
    return str(path)


def _inheriting(given: dict[str, Any], original: Scale, stem: str) -> dict[str, Any]:
    from psychometrics.scales.sensitivity import is_sensitive  # It imports this module.

    if sensitive_in(given) is False and is_sensitive(original):
        raise InputError(
            f"{original.name} asks about suicide or self-harm, and so does its translation. "
            "Write `sensitive: true`."
        )
    if not (language := as_text(given.get("language", ""), "language")):
        raise InputError("a translation needs its language, as in `language: de`.")
    if as_text(given.get("id", ""), "id").lower() == original.id:
        raise InputError(f"a translation needs an id of its own, such as {original.id}-{language}.")
    items = _items(given.get("items"), original)
    anchors = {
        as_whole(answer, "an anchor's key"): text
        for answer, label in as_mapping(given.get("anchors"), "anchors").items()
        if (text := as_text(label, "each anchor"))
    }
    lacking = [f"item {number}" for number, item in enumerate(items, start=1) if not item]
    if lacking and not original.items:
        raise InputError(f"{lacking[0]} is missing, and we do not ship {original.name}'s wording.")
    lacking += [f"anchor {answer}" for answer in original.anchors if answer not in anchors]
    lacking += ["instruction"] * bool(original.instruction and not given.get("instruction"))
    is_another_language = re.split(r"[-_ ]", language.lower())[0] != language_of(original)
    inherited = {name: getattr(original, name) for name in (*_SCORING, *_DEFAULTS)}
    return {
        "id": f"{stem}-{language}" if stem.lower() == original.id else stem,
        "name": f"{original.name} ({language})",
        "instruction": original.instruction,
        **inherited,
        **{name: value for name, value in given.items() if value != ""},
        "translates": original.id,
        "items": [item or original.items[at] for at, item in enumerate(items)],
        "anchors": dict(sorted({**original.anchors, **anchors}.items())),
        "words": given["words"]
        | ({UNTRANSLATED: lacking} if lacking and is_another_language else {}),
    }


def _items(given: Any, original: Scale) -> list[str]:
    """In the original's order, and blank where one is not translated."""
    if not isinstance(given, dict):
        items = [as_text(item, "each item") for item in as_list(given, "items")]
        if len(items) not in (0, original.n_items):
            raise InputError(
                f"it lists {len(items)} items, and {original.name} has {original.n_items}. List "
                "them all in the original's order, or write `original: translation` for each."
            )
        return items or [""] * original.n_items
    places = {item.casefold(): at for at, item in enumerate(original.items)}
    places |= {str(at + 1): at for at in range(original.n_items)}
    items = [""] * original.n_items
    for key, text in given.items():
        if (at := places.get(key.strip().casefold())) is None:
            guess = did_you_mean(key, original.items)
            raise InputError(f"{original.name} has no item {key[:60]!r}.{guess}")
        if items[at]:
            raise InputError(f"item {at + 1} is translated twice. Remove one.")
        items[at] = as_text(text, "each item")
    return items


def _refuse_another_key(definition: dict[str, Any], original: Scale, path: Path) -> None:
    from psychometrics.scales.loading import scale_from_dict  # It imports this module.

    inherited = {name: getattr(original, name) for name in _SCORING}
    for name, value in inherited.items():
        if definition[name] is value:
            continue
        # Without anchors, which a wrong range would be blamed on.
        trial = inherited | {"items": definition["items"], name: definition[name]}
        if getattr(scale_from_dict(trial, source=str(path)), name) != value:
            raise InputError(
                f"{path}: {name} differs from that of {original.name}. A translation is scored as "
                f"its original is, so remove {name}, or remove translates."
            )
