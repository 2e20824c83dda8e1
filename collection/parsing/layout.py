"""What a line means depends on its neighbours: legends, headings, tables and bare lists."""

import re
from collections import defaultdict
from dataclasses import replace
from itertools import groupby, pairwise

from collection.parsing.entries import (
    Answer,
    Entry,
    after_lead_in,
    has_answer_label,
    read_entries,
    read_lone_answer,
    start_of,
)
from collection.parsing.vocabulary import Vocabulary


def upright(lines: list[str], vocabulary: Vocabulary) -> list[str]:
    """Turns a row of items above a row of answers into one line an item."""
    result: list[str] = []
    header: list[str] = []
    for line in lines:
        cells = [cell.strip() for cell in line.strip("|() ").split("|" if "|" in line else ",")]
        if header:
            if len(cells) == len(header):
                result += [f"{item}: {cell}" for item, cell in zip(header, cells, strict=True)]
            header = []
        elif _is_header(cells, vocabulary):
            header = cells
        else:
            result.append(line)
    return result


def _is_header(cells: list[str], vocabulary: Vocabulary) -> bool:
    if len(cells) == vocabulary.size > 2 and cells == [str(n + 1) for n in range(len(cells))]:
        return True
    return len(cells) > 1 and all(
        (name := vocabulary.name_at(cell, 0)) and not cell[name[1] :].strip(".?!") for cell in cells
    )


def labelled_entries(lines: list[str], vocabulary: Vocabulary) -> list[Entry]:
    """The answers that say, by number or by wording, which item they belong to."""
    by_line = [read_entries(line, vocabulary) for line in lines]
    _drop_cut_echo(lines, by_line, vocabulary)
    _join_headings(lines, by_line, vocabulary)
    entries = [entry for found in by_line for entry in found if entry.answer]
    return _without_doubtful_numbers(_without_legends(entries), vocabulary)


def _drop_cut_echo(lines: list[str], by_line: list[list[Entry]], vocabulary: Vocabulary) -> None:
    """A reply that ends `7. 0` may have been cut within an item worded `0. Never 1. ...`."""
    if not lines or not by_line[-1]:
        return
    last = lines[-1]
    longest = max(map(len, vocabulary.wordings), default=0)
    starts = [word.start() for word in re.finditer(r"\b\w", last[-longest:])]
    endings = [last[-longest:][start:] for start in starts]
    cut = any(
        wording.startswith(ending) and wording != ending and re.search(r"\d", ending)
        for ending in endings
        for wording in vocabulary.wordings
        if not by_line[-1][-1].echoes or not ending[0].isdigit()
    )
    *beside, final = by_line[-1]
    # Quoted options on the same line may be part of the same echo.
    while beside and beside[-1].items and not beside[-1].echoes:
        beside.pop()
    # Earlier answers in the same form, with no wording, show that this one is whole.
    has_precedent = any(
        entry.answer and not entry.echoes and entry.mark == final.mark and not _may_be_legend(entry)
        for found in (*by_line[:-1], beside)
        for entry in found
    )
    if cut and (final.echoes or not has_precedent):
        by_line[-1] = beside


def _join_headings(lines: list[str], by_line: list[list[Entry]], vocabulary: Vocabulary) -> None:
    """Gives an item on a line of its own the answer on the next line."""
    labelled: dict[int, Answer] = {}
    bare: dict[int, Answer] = {}
    stray = False
    for index, line in enumerate(lines):
        is_heading = len(by_line[index]) == 1 and by_line[index][0].alone
        if is_heading and (by_line[index][0].echoes or by_line[index][0].mark):
            continue
        answer = read_lone_answer(line, vocabulary)
        if answer is None or (answer.number is None and not has_answer_label(line)):
            continue
        above = by_line[index - 1] if index and index - 1 not in bare else []
        if len(above) == 1 and above[0].alone and (above[0].echoes or above[0].mark):
            (labelled if has_answer_label(line) else bare)[index] = answer
        elif is_heading and index < len(lines) - 1:
            stray = True
    # One bare number under an item may start a list, or be the next item's number, cut short.
    for index, answer in (labelled if stray or len(bare) < 2 else labelled | bare).items():
        by_line[index - 1] = [replace(by_line[index - 1][0], answer=answer)]
        by_line[index] = []


def _without_legends(entries: list[Entry]) -> list[Entry]:
    """`2. A little` is an answer only within a run that cannot be the scale's legend."""
    runs: list[list[Entry]] = []
    for entry in entries:
        if entry.items is None and entry.answer and entry.answer.in_words:
            if "=" in entry.mark:
                continue
            above = runs[-1][-1] if runs else None
            if above and above.mark == entry.mark and above.number == (entry.number or 0) - 1:
                runs[-1].append(entry)
                continue
        runs.append([entry])
    return [entry for run in runs if not all(map(_may_be_legend, run)) for entry in run]


def _may_be_legend(entry: Entry) -> bool:
    answer = entry.answer
    return bool(
        entry.items is None and answer and answer.in_words and answer.number in (entry.number, None)
    )


def _without_doubtful_numbers(entries: list[Entry], vocabulary: Vocabulary) -> list[Entry]:
    """`2.5`, `2-3` and `2 5` are a number and an answer only as part of an evident numbering."""
    numbers = defaultdict(list)
    for entry in entries:
        if entry.items is None and entry.number is not None and _is_doubtful(entry.mark):
            numbers[entry.mark].append(entry.number)
    size = vocabulary.size
    doubtful = {
        mark
        for mark, seen in numbers.items()
        if not (size > 1 and seen == list(range(1, size + 1)))
        and not (
            len(seen) > size / 2
            and seen[-1] > vocabulary.high
            and all(a < b for a, b in pairwise(seen))
        )
    }
    return [entry for entry in entries if entry.items is not None or entry.mark not in doubtful]


def _is_doubtful(mark: str) -> bool:
    return mark == "." or mark.strip() in ("", "-", ",", "|")


def bare_lists(lines: list[str], vocabulary: Vocabulary) -> list[list[int | None]]:
    """Each unbroken run of answers that name no item, unless it is a numbering or a legend."""
    named = [name[0] for line in lines if (name := _echoed(line, vocabulary))]
    if any(min(above) > max(below) for above, below in pairwise(named)):
        return []  # the answers may follow the reply's order of items, and not ours
    lists = []
    rows = (_row(line, vocabulary) for line in lines)
    for form, group in groupby(rows, key=lambda row: row[0]):
        run = [numbers for _, numbers in group]
        numbers = [number for row in run for number in row]
        # Over several lines, pairs may be a number and its answer, and a line that is not a
        # valid answer may be no item's line at all, which would shift the rest.
        doubtful = len(run[0]) == 2 or not all(map(vocabulary.in_range, numbers))
        if form and not (len(run) > 1 and doubtful):
            lists.append((form, numbers))
    return [numbers for form, numbers in lists if not _is_counting(form, numbers, vocabulary)]


def _echoed(line: str, vocabulary: Vocabulary) -> tuple[frozenset[int], int] | None:
    return vocabulary.name_at(line.lstrip("0123456789.)-•| "), 0)


def _row(line: str, vocabulary: Vocabulary) -> tuple[str, list[int | None]]:
    """The line's form (empty if it is not a row of answers), and its answers."""
    text = line[after_lead_in(line) :].rstrip(",;.)| ")
    text = re.sub(r"^answer ?: ?\(?", "", text)
    if re.fullmatch(r"[-+\d./ ]++", text) and not re.search(r"\. | [-/]|/ ", text):
        cells = text.split()
    else:
        cells = re.split(r"[,;|]", text)
    answers = [read_lone_answer(cell.strip(), vocabulary) for cell in cells]
    whole = read_lone_answer(text, vocabulary)
    if whole and whole.number is not None and whole.in_words:
        answers = [whole]  # an anchor may hold a comma
    numbers = [answer.number for answer in answers if answer and not answer.commented]
    numbered = re.search(r"\d ?[.:)] \w" if len(answers) > 1 else r"\d ?[.:)] \d", text)
    # A table's row of two cells is an item's number and its answer.
    paired = len(cells) == 2 and "|" in text
    cut_range = re.fullmatch(r"\(\d+", line)
    if len(numbers) < len(answers) or "=" in text or numbered or paired or cut_range:
        return "", []
    if len(numbers) > 1:
        return "row", numbers
    if re.match(r"\d++\W++[^\W\d]", line[start_of(line) :]):
        return "glossed", numbers
    return ("stopped" if re.fullmatch(r"\d+[.)]", line) else "one"), numbers


def _is_counting(form: str, numbers: list[int | None], vocabulary: Vocabulary) -> bool:
    if vocabulary.size == 1:
        return False
    legend, count = vocabulary.legend, len(numbers)
    if form == "glossed" and (
        set(numbers) == set(range(1, count + 1))
        or numbers == legend[:count]
        or (legend and legend in (numbers[: len(legend)], numbers[-len(legend) :]))
    ):
        return True
    interleaved = count >= 10 and numbers[::2] == list(range(1, (count + 1) // 2 + 1))
    scale = list(range(vocabulary.low, vocabulary.high + 1))
    return interleaved or numbers in (list(range(1, count + 1)), scale)
