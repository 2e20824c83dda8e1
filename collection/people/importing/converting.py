"""From a survey's export and its mapping to responses.csv."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import pandas as pd

from collection.base.settings import ImportSettings
from collection.people import exclusions
from collection.people.exclusions import Sample
from collection.people.importing import summary
from collection.people.importing.exports import Export, read_exports
from collection.people.importing.identifying import refuse_identifying
from collection.people.importing.mapping import ColumnMap, read_mapping
from collection.people.importing.matching import Items, as_code, folded, is_blank, is_unseen
from collection.people.importing.occasions import place_in_time
from collection.people.importing.screening import Record, Screen
from psychometrics.answers.response_table import ITEM_COLUMN, KEY_COLUMNS
from psychometrics.answers.responses import Responses
from psychometrics.base.errors import InputError, a_few
from psychometrics.base.files import file_hash
from psychometrics.base.progress import say
from psychometrics.printing import layout

_FAULTS_SHOWN = 8


def import_export(settings: ImportSettings, path: Path, mapping_file: Path, out: Path) -> None:
    sheet, encoding = settings.sheet or "", settings.encoding or ""
    given = {name: value for name, value in asdict(settings.exclude).items() if value is not None}
    mapping = read_mapping(mapping_file, settings.instrument, given)
    is_other_work = any(out.glob("*.sqlite")) or not (out / "exclusions.csv").exists()
    if (out / "responses.csv").exists() and is_other_work:
        raise InputError(f"{out} holds a responses.csv that was not imported. Choose another out=.")
    sheets = read_exports(path, sheet or mapping.sheet, encoding or mapping.encoding)
    export = _sheet_with_items(sheets, mapping)
    where = f", sheet {export.grid.sheet}," if export.grid.sheet else ""
    print(f"Reading {path.name}{where} as a {mapping.tool or export.tool} file.\n")
    responses, sample = convert(export, mapping)
    sample.write(responses, out)
    notes = [*mapping.notes, *sample.notes, *summary.gaps(responses)]
    print(layout.blocks(str(sample), summary.means(responses), *map(layout.paragraph, notes)))
    say(f"Wrote responses.csv, study.json and exclusions.csv in {out}.")


def _sheet_with_items(sheets: Sequence[Export], mapping: ColumnMap) -> Export:
    names = [name for own in mapping.items.values() for block in own.values() for name in block]
    likely = [each for each in sheets if any(each.find(n) is not None for n in names)] or sheets
    if len(likely) > 1:
        raise InputError(
            f"{sheets[0].grid.path} has the sheets {a_few([each.grid.sheet for each in likely])}. "
            "Name the one with the answers, with sheet= or under sheet: in the mapping."
        )
    return likely[0]


def convert(export: Export, mapping: ColumnMap) -> tuple[Responses, Sample]:
    export = replace(export, tool=mapping.tool or export.tool)
    export.refuse_totals()
    sample, reader = Sample(), _Reader(export, mapping)
    screen = Screen(export, mapping, sample, reader.has_answers)
    answered = [(record, reader.given(record)) for record in screen.records()]
    # Between subjects, one whole questionnaire is all that anyone was asked for.
    needed = max((len(given) for _, given in answered), default=0)
    for record, given in answered:
        is_whole = len(given) >= needed and all(None not in own for own in given.values())
        if not given or (mapping.exclude.incomplete and not is_whole):
            screen.leave_out(record, exclusions.INCOMPLETE if given else exclusions.NO_ANSWERS)
        elif (place := reader.place(record) if "evoked" in given else {}) is None:
            screen.leave_out(record, exclusions.NO_SITUATION)
        else:
            sample.rows += reader.rows(record, given, place)
    sample.notes += [*screen.notes(), *reader.order_notes()]
    reader.refuse_faults()
    if not sample.rows:
        raise export.grid.error(f"nobody is left. Check the mapping and its exclusions.\n{sample}")
    sample.left_out.sort(key=lambda each: int(each["rows"].split()[0]))
    path = export.grid.path
    origin: dict[str, Any] = {
        "respondent": mapping.respondent,
        "scale": mapping.scale.id,
        "tool": export.tool,
    }
    origin |= {"imported": path.name, "sha256": file_hash(path)}
    origin |= {"sheet": export.grid.sheet} if export.grid.sheet else {}
    rules = asdict(mapping.exclude) | {"prolific": bool(mapping.exclude.prolific)}
    responses = Responses.from_table(
        pd.DataFrame(sample.rows).assign(respondent=mapping.respondent),
        scale=mapping.scale,
        situations=mapping.situations.values(),
        provenance=[origin | {"exclude": rules}],
    )
    return responses, sample


class _Reader:
    def __init__(self, export: Export, mapping: ColumnMap) -> None:
        self._export, self._mapping, self._grid = export, mapping, export.grid
        self._blocks = {
            key: {name: list(map(export.column, block)) for name, block in own.items()}
            for key, own in mapping.items.items()
        }
        self._labels = {key: export.column(name) for key, name in mapping.labels.items()}
        self._marks = {export.column(c): name for c, name in mapping.situation_columns.items()}
        self._kept = {name: export.column(column) for name, column in mapping.keep.items()}
        self._faults: list[str] = []
        self._spellings: dict[tuple[str, str], str] = {}
        self._read: dict[tuple[str, str], int | None] = {}
        self._refuse_other_items()
        self._refuse_identifying_columns()

    def given(self, record: Record) -> dict[str, list[int | None]]:
        """By condition, the questionnaires in which anything was answered."""
        answers = {
            condition: [self._answer(row, at) for at in self._block(row, condition)[1]]
            for condition, row in record.rows.items()
        }
        return {key: own for key, own in answers.items() if any(n is not None for n in own)}

    def has_answers(self, row: int, condition: str) -> bool:
        return any(self._is_filled(row, block) for block in self._blocks[condition].values())

    def rows(
        self, record: Record, given: dict[str, list[int | None]], situation: dict[str, str]
    ) -> Iterator[dict[str, Any]]:
        kept = {name: self._first(record.all_rows, at) for name, at in self._kept.items()}
        for name, labels in self._mapping.keep_labels.items():
            kept[name] = labels.get(as_code(kept[name]), kept[name])
        for condition in sorted(given):
            place = situation if condition == "evoked" else {}
            answers = dict(zip(self._mapping.scale.columns, given[condition], strict=True))
            yield {"person": record.person, "condition": condition, **place, **answers, **kept}

    def refuse_faults(self) -> None:
        if faults := self._faults:
            scale, more = self._mapping.scale, len(faults) - _FAULTS_SHOWN
            raise InputError(
                "\n".join([*faults[:_FAULTS_SHOWN], *[f"And {more:,} more."] * (more > 0)])
                + f"\n{scale.name} takes {scale.low} to {scale.high}. Correct them, or declare "
                "them in the mapping under missing:, range: or answers:."
            )

    def order_notes(self) -> Iterator[str]:
        """Refuses a mapping that mixes `pre` and `post`, and points out one that swaps them."""
        firsts = [next(iter(own.values())) for own in self._blocks.values()]
        if len(firsts) < 2:
            return
        pairs = [[self._grid.header[at] for at in pair] for pair in zip(*firsts, strict=True)]
        swapped = [pair for pair in pairs if place_in_time(pair[0]) > place_in_time(pair[1])]
        if not swapped:
            return
        problem = "The mapping takes {!r} for Default and {!r} for Evoked".format(*swapped[0])
        if any(place_in_time(first) < place_in_time(second) for first, second in pairs):
            raise InputError(f"{problem}, and other items the other way round. Draft it again.")
        yield f"{problem}, though the names say otherwise. Check the sign of each shift."

    def _block(self, row: int, condition: str) -> tuple[str, list[int]]:
        """The name and the columns of the one that this row answered."""
        blocks = list(self._blocks[condition].items())
        filled = blocks[1:] and [each for each in blocks if self._is_filled(row, each[1])]
        if len(filled) > 1:
            names = " and ".join(name for name, _ in filled)
            raise self._grid.error(f"has answers in {names}. Give {condition} one of them.", row)
        return (filled or blocks)[0]

    def _is_filled(self, row: int, columns: list[int]) -> bool:
        try:
            return any(self._parse(row, column) is not None for column in columns)
        except ValueError:
            return True  # A fault, which is reported only if the row is kept.

    def _answer(self, row: int, column: int) -> int | None:
        try:
            return self._parse(row, column)
        except ValueError:
            cell = self._grid.rows[row][column]
            self._faults.append(str(self._grid.error(f"found {cell[:40]!r}.", row, column)))
            return None

    def _parse(self, row: int, column: int) -> int | None:
        both = self._grid.rows[row][column], self._export.labelled(row, column)
        if both not in self._read:
            is_missing = any(as_code(each) in self._mapping.missing for each in both)
            self._read[both] = None if is_missing else self._mapping.answers.read(*both)
        return self._read[both]

    def _first(self, rows: list[int], column: int) -> str:
        for row in rows:
            if not self._mapping.is_absent(self._grid.rows[row][column]):
                return self._export.labelled(row, column)
        return ""

    def place(self, record: Record) -> dict[str, str] | None:
        """The labels of someone's situation. None if the export leaves it blank."""
        mapping, row = self._mapping, record.rows["evoked"]
        place = {key: self._first([row, *record.all_rows], at) for key, at in self._labels.items()}
        if len(self._blocks["evoked"]) > 1:
            place.setdefault("situation", self._block(row, "evoked")[0])
        if self._marks:
            # Seen but skipped counts too, so -99 marks the situation.
            cells = self._grid.rows[row]
            seen = [name for at, name in self._marks.items() if not is_unseen(cells[at])]
            if len(seen) > 1:
                raise self._grid.error(
                    f"has {len(seen)} of the situation_columns filled, not one.", row
                )
            place["situation"] = seen[0] if seen else ""
        place = {key: self._spelt(key, label) for key, label in place.items()}
        if "situation" not in place:
            return place
        name = mapping.situation_names.get(as_code(place["situation"]), place["situation"])
        if is_blank(name):
            return None
        if known := mapping.situations.get(folded(name)):
            return {"emotion": known.emotion, "factor": known.factor, "situation": known.id}
        if mapping.situations:
            raise self._grid.error(
                f"the situation {name!r} is not known. Correct it, or add situation_names:.",
                *(row, self._labels.get("situation")),
            )
        return place | {"situation": name}

    def _spelt(self, key: str, label: str) -> str:
        """As in its first row, so that `Exam.` makes no second situation beside `exam`."""
        return self._spellings.setdefault((key, as_code(label)), label)

    def _refuse_other_items(self) -> None:
        scale, items = self._mapping.scale, Items(self._mapping.scale)
        for columns in (block for own in self._blocks.values() for block in own.values()):
            for number, at in enumerate(columns, start=1):
                asked = items.asked_in(self._grid.header[at], self._export.texts[at])
                if asked not in (None, number):
                    raise self._grid.error(
                        f"asks about {scale.items[(asked or 0) - 1]!r}, but the mapping takes it "
                        f"for {scale.items[number - 1]!r}. Correct the mapping.",
                        column=at,
                    )

    def _refuse_identifying_columns(self) -> None:
        ids = [self._export.column(name) for name in self._mapping.person]
        for name, at in self._kept.items():
            if name.casefold() in KEY_COLUMNS or ITEM_COLUMN.fullmatch(name.casefold()):
                raise InputError(
                    f"responses.csv has its own {name}. Write keep: {{other_name: {name}}}."
                )
            refuse_identifying(self._export, at, ids)
