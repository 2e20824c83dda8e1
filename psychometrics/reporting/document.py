"""What a report is made of. Every string in it is plain text, which each format escapes."""

import hashlib
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    """Of its files, and of its sheet."""
    title: str
    data: pd.DataFrame
    """At full precision, for CSV and xlsx."""
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    """Rounded, for reading."""
    left: int = 1
    """How many columns come before the numbers."""
    note: str = ""
    marked: frozenset[int] = frozenset()
    """Rows to draw the eye to. Their text says the same."""


@dataclass(frozen=True, eq=False)
class Figure:
    """One panel, narrow enough for a phone or for one column of a paper."""

    name: str
    title: str
    draw: Callable[[Any], None]
    """Given a Matplotlib figure. It is kept by its arguments, so they hold only what is drawn."""
    height: float
    """In inches."""
    hover: Sequence[str] = ()
    """A text for each marker of the line whose gid is `points`. Only the page holds them."""
    scales: Sequence[str] = ()
    """The ids of those whose scores it shows."""
    note: str = ""
    """Set below it, in small type."""
    links: Sequence[str] = ()
    """Where each of the markers that have a `hover` leads. Blank for nowhere."""


@dataclass(frozen=True)
class Points:
    """A bulleted list."""

    items: Sequence[str]


@dataclass(frozen=True)
class Gallery:
    figures: Sequence[Figure]


@dataclass(frozen=True)
class Folded:
    """Blocks that the reader opens. Long tables are left off paper, as they are exported."""

    title: str
    blocks: Sequence["Block"]
    prints: bool = False


@dataclass(frozen=True)
class Passage:
    """Text to paste into a paper."""

    title: str
    text: str


@dataclass(frozen=True, eq=False)
class Linked:
    """Another page in the report's folder."""

    file: str
    content: str = field(repr=False)
    title: str
    links: Mapping[str, str]
    """From a link's text to its fragment."""
    respondents: Sequence[str]
    scales: Sequence[str]


@dataclass(frozen=True, eq=False)
class Chooser:
    """Any two respondents side by side, which the page's script shows from `data`."""

    data: Mapping[str, Any]
    frames: Sequence[Figure]
    """Figures whose marks the script moves into place. Only the page holds them."""


@dataclass(frozen=True)
class FirstScreen:
    figure: Figure | None
    key: str
    """How to read the figure and the numbers."""
    sentences: Sequence[str]
    cautions: Sequence[str]


Piece = str | Table | Points | Figure | Passage | Linked | Chooser
Block = str | Table | Points | Passage | Linked | Chooser | Gallery | Folded | FirstScreen


@dataclass(frozen=True)
class Section:
    id: str
    title: str
    blocks: Sequence[Block] = ()
    absent: str = ""
    """Why there is nothing to show."""
    label: str = ""
    """Its name in the navigation. Without one it is a side study, which is folded at the end."""


def flattened(blocks: Sequence[Block]) -> list[Piece]:
    found: list[Piece] = []
    for block in blocks:
        if isinstance(block, Folded):
            found += flattened(block.blocks)
        elif isinstance(block, FirstScreen):
            found += filter(None, [block.figure])
        else:
            found += block.figures if isinstance(block, Gallery) else [block]
    return found


def file_name(*parts: str) -> str:
    """Safe on every system and in LaTeX. Where a name had to change, a hash keeps it distinct."""
    parts = tuple(filter(None, parts))
    plain = "--".join(re.sub(r"[^a-z0-9._]+", "-", part.lower()).strip("-.") for part in parts)
    if plain == "--".join(parts) and len(plain) <= 100:
        return plain
    return f"{plain[:100]}--{hashlib.sha256(repr(parts).encode()).hexdigest()[:6]}"
