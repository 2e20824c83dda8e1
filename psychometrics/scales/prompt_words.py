"""The words that a scale's file gives around its items, and its translations of a study's texts."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from psychometrics.base.errors import InputError, did_you_mean
from psychometrics.base.grids import read_grid
from psychometrics.base.yaml_files import as_mapping, as_text, with_known_keys

_RANGE = ("low", "high")
_BLANKS = {
    "system": _RANGE,
    "rating": (*_RANGE, "anchors"),
    "introduction": ("situation",),
    "question": ("item", "lowest", "highest"),
    "layout.text": _RANGE,
    "layout.json": _RANGE,
    "layout.probabilities": _RANGE,
    "reminders.text": (*_RANGE, "count"),
    "reminders.json": (*_RANGE, "count"),
    "reminders.again": (*_RANGE, "count"),
}
"""Each part of `Scale.words`, with what it may hold in braces."""
_NEEDED = {"introduction": ("situation",), "question": ("item", "lowest", "highest")}
_BLANK = re.compile(r"\{(\w+)\}")
_KEY_COLUMNS = ("situation", "situation_id", "original", "text", "id")

WORD_KEYS = (*dict.fromkeys(part.partition(".")[0] for part in _BLANKS), "situations", "texts")


def filled(text: str, **values: object) -> str:
    """Other braces stay as they are, and so do those within a value."""
    return _BLANK.sub(lambda blank: str(values.get(blank[1], blank[0])), text)


def words_in(given: Mapping[str, Any], folder: Path, language: str) -> dict[str, Any]:
    """`Scale.words`, from a file's keys. A part that is left blank is left out."""
    parts = {name: given.get(name, "") for name in _BLANKS if "." not in name}
    for group in ("layout", "reminders"):
        known = [part.partition(".")[2] for part in _BLANKS if part.startswith(f"{group}.")]
        own = with_known_keys(as_mapping(given.get(group), f"{group} ({', '.join(known)})"), known)
        parts |= {f"{group}.{name}": text for name, text in own.items()}
    words: dict[str, Any] = {name: _part(name, text) for name, text in parts.items()}
    situations = given.get("situations")
    if situations and isinstance(situations, str):
        situations = _situations_in(folder / Path(situations).expanduser(), language)
    words["situations"] = _translations(situations, "situations")
    words["texts"] = _translations(given.get("texts"), "texts")
    return {name: value for name, value in words.items() if value}


def _part(name: str, value: Any) -> str:
    text = as_text(value, name)
    blanks = _BLANK.findall(text)
    for blank in blanks:
        if blank not in _BLANKS[name]:
            known = ", ".join(f"{{{each}}}" for each in _BLANKS[name])
            guess = did_you_mean(blank, _BLANKS[name])
            raise InputError(f"{name} cannot fill in {{{blank}}}.{guess} It takes {known}.")
    if text and (lacking := [each for each in _NEEDED.get(name, ()) if each not in blanks]):
        raise InputError(f"{name} needs {{{lacking[0]}}}, to show where that goes.")
    return text


def _translations(value: Any, what: str) -> dict[str, str]:
    found = {}
    for original, given in as_mapping(value, what).items():
        text = as_text(given, f"the translation of {original[:60]!r} under {what}")
        if text and "{situation}" in original and "{situation}" not in text:
            raise InputError(f"the translation of {original[:60]!r} needs {{situation}} too.")
        if text:
            found[original.strip()] = text
    return found


def _situations_in(path: Path, language: str) -> dict[str, str]:
    if not path.is_file():
        raise InputError(f"situations names {path}, which is no file. Put it beside this one.")

    def columns(names: list[str]) -> tuple[int, int] | None:
        text = next((n for n in ("translation", language.lower(), "text") if n and n in names), "")
        key = next((name for name in _KEY_COLUMNS if name in names and name != text), "")
        return (names.index(key), names.index(text)) if key and text else None

    grid = read_grid(path, lambda names: bool(columns(names)))
    if grid is None or not (places := columns(grid.names)):
        raise InputError(
            f"{path} needs a column `translation`, and the original's id in `situation` or its "
            "words in `text`."
        )
    if repeated := [at for at in places if grid.names.count(grid.names[at]) > 1]:
        raise grid.error("has two columns of this name. Remove one.", column=repeated[0])
    found: dict[str, str] = {}
    for row, cells in enumerate(grid.rows):
        key, text = (cells[at].replace("\r\n", "\n").replace("\xa0", " ") for at in places)
        if (
            re.fullmatch(r"|#?N/?A|NaN|NULL|-", text)
            or list(map(str.casefold, cells)) == grid.names
        ):
            continue
        if not key:
            raise grid.error("does not say which situation is translated.", row, places[0])
        if found.setdefault(key, text) != text:
            raise grid.error(f"translates {key[:60]!r} a second time. Remove one.", row)
    return found
