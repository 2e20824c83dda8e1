"""Situations from a table: a row for each, or the release's layout with a column per factor."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from psychometrics.answers.response_table import label_key
from psychometrics.answers.situations import Situation, SituationIds, emotions, factor_names
from psychometrics.base.errors import InputError
from psychometrics.base.grids import Grid, read_grid

_TEXT_COLUMNS = ("text", "situation_text", "scenario", "situation", "scenarios", "situations")
# `situation` first, as responses.csv calls it so, and an `id` beside it only numbers the rows.
_ID_COLUMNS = ("situation", "situation_id", "id")
_LABEL_COLUMNS = ("emotion", "factor", "factor_name", "source", "counterpart")
_NUMBERED_FACTOR = re.compile(r"([^\W\d_][\w ]*)-(\d+)")
_NOTES = re.compile(r"(?i)(note|remark|comment|source)s?")
_FILLER = re.compile(r"(?i)#?n/?a|nan|null|[-–—.`]+")
_MOST_WORDS_IN_A_NAME = 10


@dataclass(frozen=True)
class _Entry:
    row: int
    text: str
    emotion: str = ""
    factor: str = ""
    factor_name: str = ""
    source: str = ""
    id: str = ""
    counterpart: str = ""


def read_situations(
    path: Path, source: str = "", *, keep_repeats: bool = False, of: str = "situations"
) -> list[Situation]:
    """The situations in a CSV or xlsx file. By default a text that a factor repeats counts once.

    `of` is what a message calls them.
    """
    grid = read_grid(path, _is_header)
    if grid is None:
        more = (
            ", with `emotion` and `factor` if you have them, or a column per factor as in `Anger-0`"
        ) * (of == "situations")
        raise InputError(
            f"{path} has no header that names its {of}. Give it a column `text`{more}."
        )
    entries = list(_by_row(grid) if _text_column(grid.names) else _by_column(grid))
    if not entries:
        raise grid.error(f"holds no {of}.")
    entries = _with_consistent_labels(entries, grid)
    by_text: dict[str, Situation] = {}
    ids: set[str] = set()
    text_ids = SituationIds()
    for entry, (emotion, factor, name) in zip(entries, _places(entries, grid), strict=True):
        text_id = text_ids.of(factor, entry.text)
        if text_id in by_text and keep_repeats:
            text_id = f"{text_id}_{entry.row}"
        if text_id in by_text:
            if by_text[text_id].emotion != emotion:
                raise grid.error(
                    "repeats a text under another emotion. Remove one, or add a column `factor`.",
                    entry.row,
                )
            continue
        own = entry.id if entry.id and not _in_papers_form(entry.id, r"_scenario-\d+") else text_id
        if label_key(own) in ids:
            raise grid.error(f"another situation has the id {own}. Give each its own.", entry.row)
        ids.add(label_key(own))
        writer = entry.source or source or path.name
        by_text[text_id] = Situation(
            own, entry.text, emotion, factor, name, writer, entry.counterpart
        )
    found = list(by_text.values())
    # The paper's factors imply an emotion, but a level that only some situations have is no level.
    return found if all(s.emotion for s in found) else [replace(s, emotion="") for s in found]


def _column_names(header: list[str]) -> list[str]:
    return [re.sub(r"[\s_-]+", "_", name) for name in header]


def _text_column(header: list[str]) -> str | None:
    return next((name for name in _TEXT_COLUMNS if name in _column_names(header)), None)


def _is_header(cells: list[str]) -> bool:
    named = [cell for cell in cells if cell and not _NOTES.fullmatch(cell)]
    if named in (["situations"], ["scenarios"]):
        return False  # More likely a title above the header.
    numbered = sum(bool(_NUMBERED_FACTOR.fullmatch(cell)) for cell in named)
    return bool(_text_column(cells)) or numbered > len(named) / 2


def _by_row(grid: Grid) -> Iterator[_Entry]:
    names = _column_names(grid.names)
    text = _text_column(grid.names)
    wanted = {
        "text": text,
        "id": next((name for name in _ID_COLUMNS if name in names and name != text), None),
        **{name: name for name in _LABEL_COLUMNS},
    }
    if repeated := [name for name in wanted.values() if name and names.count(name) > 1]:
        raise grid.error(f"two columns are called {repeated[0]!r}. Rename or remove one.")
    columns = {ours: names.index(name) for ours, name in wanted.items() if name and name in names}
    for row, cells in enumerate(grid.rows):
        if [cell.casefold() for cell in cells] == grid.names or not any(map(_tidy, cells)):
            continue  # Joined files repeat their header.
        entry = _Entry(row, **{name: _tidy(cells[column]) for name, column in columns.items()})
        if not re.search(r"[^\W\d_]", entry.text):
            raise grid.error("has no text. Write one, or remove the row.", row, columns["text"])
        yield replace(entry, emotion=_label(entry.emotion), factor=_label(entry.factor))


def _by_column(grid: Grid) -> Iterator[_Entry]:
    for column, factor in enumerate(grid.header):
        name, *texts = [_tidy(cells[column]) for cells in grid.rows] or [""]
        numbered = _NUMBERED_FACTOR.fullmatch(factor)
        if not numbered:
            if not _NOTES.fullmatch(factor) and any(t and not t.isdecimal() for t in texts):
                raise grid.error(
                    "is not headed by a factor, as in Anger-0. Rename or remove it.", column=column
                )
            continue  # Notes, row numbers or an empty column.
        if len(name.split()) > _MOST_WORDS_IN_A_NAME or name.endswith((".", '."', "!", "。")):
            raise grid.error(
                "looks like a situation, but the first row under the header holds the factors' "
                "names. Add that row.",
                0,
                column,
            )
        for row, text in enumerate(texts, start=1):
            if text:
                yield _Entry(row, text, numbered[1], factor, name)


def _tidy(cell: str) -> str:
    """Blank for what only fills a cell: R's `NA`, a dash, or the fence round a pasted table."""
    if _FILLER.fullmatch(cell):
        return ""
    return unicodedata.normalize("NFC", cell.replace("\r\n", "\n").replace("\xa0", " "))


def _label(cell: str) -> str:
    """Neither a full stop nor full-width letters make another emotion or factor."""
    return unicodedata.normalize("NFKC", cell).rstrip(".")


def _with_consistent_labels(entries: list[_Entry], grid: Grid) -> list[_Entry]:
    """One spelling of each emotion and one name for each factor, with none left out."""
    for label, values in (
        ("an emotion", [entry.emotion for entry in entries]),
        ("a factor", [entry.factor or entry.factor_name for entry in entries]),
    ):
        if any(values) and not all(values):
            row = entries[values.index("")].row
            raise grid.error(f"other rows name {label}, so this one must too.", row)
    seen = [*(entry.emotion for entry in reversed(entries)), *emotions()]
    spelling = {emotion.casefold(): emotion for emotion in seen}
    names: dict[tuple[str, str], str] = {}
    keys = [(entry.emotion.casefold(), entry.factor.casefold()) for entry in entries]
    for key, entry in zip(keys, entries, strict=True):
        named = entry.factor and entry.factor_name
        if named and _slug(names.setdefault(key, named)) != _slug(named):
            raise grid.error(f"factor {entry.factor} already has another name.", entry.row)
    return [
        replace(entry, emotion=spelling[key[0]], factor_name=names.get(key, entry.factor_name))
        for key, entry in zip(keys, entries, strict=True)
    ]


def _places(entries: list[_Entry], grid: Grid) -> list[tuple[str, str, str]]:
    """Each entry's emotion, factor and factor's name. Two factors never share a label."""
    places = [_place(entry) for entry in entries]
    under: dict[str, set[str]] = defaultdict(set)
    for emotion, factor, _ in places:
        under[factor.casefold()].add(emotion)
    first: dict[str, tuple[str, tuple[str, str, str]]] = {}
    distinct = []
    for entry, (emotion, factor, name) in zip(entries, places, strict=True):
        if factor and len(under[factor.casefold()]) > 1:
            factor = f"{factor} ({emotion})"
        given = (entry.factor or entry.factor_name).casefold()
        earlier, place = first.setdefault(factor.casefold(), (given, (emotion, factor, name)))
        if earlier != given and factor not in factor_names():
            raise grid.error(f"two factors would be called {factor}. Rename one.", entry.row)
        distinct.append(place if factor else (emotion, "", ""))
    return distinct


def _place(entry: _Entry) -> tuple[str, str, str]:
    """Comparisons with people match on the paper's ids, so no other factor may take one."""
    name = entry.factor_name or entry.factor
    if not name:
        return entry.emotion, "", ""
    for factor, papers_name in factor_names().items():
        emotion = factor.partition("-")[0]
        same = name.casefold() == factor.casefold() or _slug(name) == _slug(papers_name)
        if same and entry.emotion in ("", emotion):
            return emotion, factor, papers_name
    free = (label for label in (entry.factor, name) if label and not _in_papers_form(label))
    return entry.emotion, next(free, f"{name} ({entry.emotion or 'own'})"), name


def _in_papers_form(label: str, ending: str = "") -> bool:
    return bool(re.fullmatch(rf"(?i)({'|'.join(emotions())})-\d+{ending}", label))


def _slug(name: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", name.casefold()))
