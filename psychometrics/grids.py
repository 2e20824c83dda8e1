"""The cells of a CSV, TSV or xlsx file as people really save it, before any meaning is given."""

import csv
import io
import re
import zipfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path

from psychometrics.errors import InputError
from psychometrics.text_files import MAX_FILE_BYTES, UnreadableFileError, check_size, read_text

_SEPARATORS = ",;\t|"
_ROWS_ABOVE_HEADER = 30
_LONGEST_CELL = 1_000_000

HeaderTest = Callable[[list[str]], bool]
"""Says whether a row, with its cells in lower case, is the header that a reader looks for."""


@dataclass(frozen=True)
class Grid:
    """A header and the rows under it. Cells are stripped text; empty rows are left out."""

    path: Path
    header: list[str]
    rows: list[list[str]]
    lines: list[int]
    """Each row's number in the file, for messages."""

    @property
    def names(self) -> list[str]:
        return [name.casefold() for name in self.header]

    def answer(self, row: int, column: int, low: int, high: int) -> int | None:
        """The cell as an answer from `low` to `high`, or None if it is blank."""
        cell = self.rows[row][column]
        with suppress(ValueError):
            answer = whole_number(cell)
            if answer is None or low <= answer <= high:
                return answer
        raise self.error(
            f"found {cell[:60]!r}. Use a whole number from {low} to {high}, or leave it blank.",
            row,
            column,
        )

    def error(self, problem: str, row: int | None = None, column: int | None = None) -> InputError:
        """An error that names the file and the place."""
        place = str(self.path)
        if row is not None:
            place += f", row {self.lines[row]}"
        if column is not None:
            place += f", column {self.header[column] or column + 1}"
        return InputError(f"{place}: {problem}")


def read_grid(path: Path, is_header: HeaderTest) -> Grid | None:
    """The table under the first row that `is_header` accepts; None if there is no such row."""
    check_size(path)
    if zipfile.is_zipfile(path):
        return _read_workbook(path, is_header)
    text = read_text(path)
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
    found = [
        (width, separator)
        for separator in _SEPARATORS
        if (width := _header_width(text, separator, is_header))
    ]
    if not found:
        return None
    separator = max(found, key=lambda candidate: candidate[0])[1]
    # Without `strict`, one stray quotation mark would swallow the rows after it.
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, strict=True)
    try:
        return _under_header(path, reader, is_header)
    except csv.Error as error:
        raise InputError(
            f"{path}, line {reader.line_num}: {error}. Check the quotation marks up to there: "
            'a cell that holds one is wrapped in them, and doubles its own ("").'
        ) from error


def _header_width(text: str, separator: str, is_header: HeaderTest) -> int:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator)
    try:
        for row in islice(reader, _ROWS_ABOVE_HEADER):
            if is_header([cell.strip().casefold() for cell in row]):
                return len(row)
    except csv.Error:
        pass  # Not this separator.
    return 0


def _read_workbook(path: Path, is_header: HeaderTest) -> Grid | None:
    import openpyxl  # Slow to import, and most inputs are CSV.

    try:
        with zipfile.ZipFile(path) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
        if unpacked > MAX_FILE_BYTES:
            raise InputError(f"{path} unpacks to over {MAX_FILE_BYTES / 1e6:.0f} MB, the limit.")
        with path.open("rb") as stream:
            grids = {}
            for sheet in openpyxl.load_workbook(stream, read_only=True, data_only=True):
                sheet.reset_dimensions()  # Some programs state them wrongly.
                rows = ([_cell_text(cell) for cell in row] for row in sheet.values)
                if grid := _under_header(path, rows, is_header):
                    grids[sheet.title] = grid
    except (zipfile.BadZipFile, KeyError, OSError, SyntaxError) as error:
        raise UnreadableFileError(
            f"{path} is not a readable workbook. Save it as xlsx or CSV."
        ) from error
    if len(grids) > 1:
        raise InputError(
            f"{path}: sheets {' and '.join(grids)} each hold a table. Save each in its own file."
        )
    return next(iter(grids.values()), None)


def _cell_text(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return "" if cell is None else str(cell)


def _under_header(path: Path, rows: Iterable[list[str]], is_header: HeaderTest) -> Grid | None:
    numbered = enumerate(([cell.strip() for cell in row] for row in rows), start=1)
    for _, header in islice(numbered, _ROWS_ABOVE_HEADER):
        if is_header([cell.casefold() for cell in header]):
            break
    else:
        return None
    grid = Grid(path, header, [], [])
    for line, row in numbered:
        if not any(row):
            continue
        grid.lines.append(line)
        if any(row[len(header) :]):
            raise grid.error(
                f"has more cells than the header's {len(header)}. "
                "Put quotation marks round text that holds the separator.",
                row=-1,
            )
        grid.rows.append(row[: len(header)] + [""] * (len(header) - len(row)))
    return grid


_MISSING = {"", "na", "n/a", "nan", "null", "none", "<na>", "#n/a"}


@lru_cache(maxsize=1024)
def whole_number(cell: str) -> int | None:
    """`3`, `3.0` and `3,0` are 3; a blank or `NA` is None; anything else is a ValueError."""
    if cell.casefold() in _MISSING:
        return None
    match = re.fullmatch(r"([-+]?\d{1,9})(?:[.,]0+)?", cell)
    if not match:
        raise ValueError(cell)
    return int(match[1])
