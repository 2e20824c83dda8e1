"""A file of raw replies as records with named fields, whether it is JSON or a table."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any
from zipfile import is_zipfile

from collection.base.keys import without_keys
from collection.base.requests import Reply
from collection.people.importing.matching import folded
from collection.respondents.bodies import storable
from psychometrics.base.errors import InputError, a_few, did_you_mean
from psychometrics.base.grids import Grid, cell_text, read_any_grids, read_grid
from psychometrics.base.text_files import read_text

_SPACE = re.compile(r"[\s\ufeff]*")
_DEEPEST, _FIRST_ENTRIES = 8, 3
_ABSENT = object()


@dataclass(frozen=True)
class Record:
    path: Path
    place: str
    """Such as `line 12`. No two records of a file share one."""
    fields: Mapping[str, Any]
    replies: Sequence[Reply] = ()
    """Where the format itself says what they are."""

    def get(self, name: str, default: Any = None) -> Any:
        """`name` may be a path, such as `choices[0].message.content`."""
        if (whole := _child(self.fields, name)) is not _ABSENT:
            return whole
        value: Any = self.fields
        for step in _steps(name):
            value = _child(value, step)
        return default if value is _ABSENT else value

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.path}, {self.place}: {problem}")


@dataclass(frozen=True)
class Records:
    path: Path
    rows: Sequence[Record]
    sheet: str = ""

    @cached_property
    def names(self) -> list[str]:
        """Every field, with nested ones as paths."""
        return list(dict.fromkeys(name for row in self.rows for name in _paths(row.fields)))

    def require(self, name: str, key: str) -> None:
        if all(row.get(name, _ABSENT) is _ABSENT for row in self.rows):
            guess = did_you_mean(name, self.names, "{!r}") or f" It has: {a_few(self.names)}."
            raise InputError(
                f"{self.path} has no field {name!r}, which the mapping gives for {key}.{guess} "
                "A constant is written {value: ...}."
            )


def as_label(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list | bool) else value
    return (storable(cell_text(text)) or "").strip()


@lru_cache(maxsize=256)
def _steps(name: str) -> list[str]:
    return re.findall(r"[^.\[\]]+", name)


def _child(value: Any, step: str) -> Any:
    if isinstance(value, list) and re.fullmatch(r"-?[0-9]{1,9}", step):
        return value[int(step)] if -len(value) <= int(step) < len(value) else _ABSENT
    if not isinstance(value, dict):
        return _ABSENT
    if step in value:
        return value[step]
    wanted = step.casefold()
    return next((each for name, each in value.items() if name.casefold() == wanted), _ABSENT)


def _paths(value: Any, path: str = "", depth: int = 0) -> Iterator[str]:
    if depth < _DEEPEST and isinstance(value, dict):
        for name, each in value.items():
            yield from _paths(each, f"{path}.{name}" if path else name, depth + 1)
    elif depth < _DEEPEST and _is_nested(value) and not path.endswith(("messages", "prompt")):
        for at, each in enumerate(value[:_FIRST_ENTRIES]):
            yield from _paths(each, f"{path}[{at}]", depth + 1)
    else:
        yield path


def _is_nested(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(each, dict) for each in value)


def _start(path: Path) -> str:
    """Enough of its ASCII to tell its form, in any encoding."""
    if not path.is_file():
        return ""
    with path.open("rb") as stream:
        return stream.read(4096).replace(b"\0", b"").decode("ascii", "ignore")


def is_json(path: Path) -> bool:
    is_named = path.suffix.lower() in (".json", ".jsonl", ".ndjson")
    return is_named or bool(re.match(r'\s*(\[\s*)?\{\s*"', _start(path)))


def grid_with(path: Path, is_reply: Callable[[str], object]) -> Grid | None:
    """A text file's table, found by the heading of its replies.

    Replies such as `3, 1, 2` would otherwise make the comma seem to be the separator.
    """
    headings = re.split(r'\s*[,;\t|\r\n"]\s*', _start(path).casefold())
    if is_zipfile(path) or not any(map(is_reply, headings)):
        return None
    return read_grid(path, lambda row: any(map(is_reply, row)))


def read_records(path: Path, sheet: str = "", encoding: str = "", reply: str = "") -> Records:
    if is_json(path):
        if not (rows := list(_objects(path, without_keys(read_text(path, encoding=encoding))))):
            raise InputError(f"{path} has no rows. Name the file that holds them.")
        return Records(path, rows)
    if reply and not encoding and (grid := grid_with(path, reply.casefold().__eq__)):
        return of_grid(grid)
    grids = read_any_grids(path, encoding)
    named = [each for each in grids if not sheet or folded(each.sheet) in ("", folded(sheet))]
    if len(named) != 1:
        raise InputError(
            f"{path} has the sheets {a_few([each.sheet for each in grids])}. Name the one with the "
            "replies, with sheet= or under sheet: in the mapping."
        )
    return of_grid(named[0])


def of_grid(grid: Grid) -> Records:
    if twice := [name for name, count in Counter(grid.names).items() if name and count > 1]:
        raise grid.error(f"two columns are called {twice[0]!r}. Rename or remove one.")
    if not grid.rows:
        raise grid.error("has a header, but no replies under it.")
    cells = iter(without_keys("\0".join(cell for row in grid.rows for cell in row)).split("\0"))
    rows = [dict(zip(grid.header, cells, strict=False)) for _ in grid.rows]
    records = [
        Record(grid.path, f"row {line}", {name: cell for name, cell in row.items() if name})
        for line, row in zip(grid.lines, rows, strict=True)
        if list(row.values()) != grid.header  # As where two files were joined.
    ]
    return Records(grid.path, records, grid.sheet)


def _objects(path: Path, text: str) -> Iterator[Record]:
    """One JSON object a line, or a list of them."""
    decoder, line, start, end = json.JSONDecoder(parse_constant=lambda _: None), 1, 0, 0
    places: set[str] = set()
    while (at := _SPACE.match(text, end).end()) < len(text):  # type: ignore[union-attr]
        line, start = line + text.count("\n", start, at), at
        try:
            value, end = decoder.raw_decode(text, at)
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"{path}, line {line}: not valid JSON ({error}). Mend it, or if the file was cut "
                "short, copy it again."
            ) from None
        for each in value if isinstance(value, list) else [value]:
            is_alone = each is value and f"line {line}" not in places
            places.add(place := f"line {line}" if is_alone else f"entry {len(places) + 1}")
            if not isinstance(each, dict):
                raise InputError(f"{path}, {place}: expected an object with named fields.")
            yield Record(path, place, each)
