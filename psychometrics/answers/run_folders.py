"""Whether a run's table, the record beside it and its store agree.

A killed run leaves a table that is older than its store, or none, and a failed copy leaves part of
a file. Either would pass for a smaller study.
"""

import json
import os
import re
import shlex
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from enum import Enum
from pathlib import Path
from typing import Any

import pandas as pd

from psychometrics.base.errors import InputError
from psychometrics.base.files import replacing, write_table

RUN_STORE, SURVEY_STORE = "store.sqlite", "survey.sqlite"
RECORDS = {"responses.csv": "study.json", "tasks.csv": "tasks.json"}
_TOTALS = {
    RUN_STORE: "SELECT count(*) AS calls, total(prompt_tokens) AS prompt_tokens, "
    "max(received) AS last_reply, min(received) AS first_reply FROM replies",
    SURVEY_STORE: "SELECT count(*) AS pages FROM pages",
}
"""Named as in a record's provenance, which says what they were when the table was written."""


class StoreState(Enum):
    """What a store holds, beside what the table was written from."""

    CURRENT = "the same"
    AHEAD = "more"
    BEHIND = "less, or another run"
    UNREADABLE = "unknown"


_USABLE = (StoreState.CURRENT, StoreState.AHEAD)


def tally(answers: pd.DataFrame) -> dict[str, float]:
    """What stays the same when a table is sorted, given more columns or saved another way."""
    total = round(float(answers.sum().sum()), 6)
    return {"rows": len(answers), "answers": int(answers.count().sum()), "sum": total}


def write_with_record(table: pd.DataFrame, path: Path, record: Mapping[str, Any]) -> None:
    """The record is drafted first and put in place last, so a full disk leaves the old pair."""
    with replacing(path.with_name(RECORDS[path.name])) as partial:
        partial.write_text(json.dumps(record, indent=1, ensure_ascii=False), encoding="utf-8")
        write_table(table, path)


def table_in(folder: Path) -> Path | None:
    return next((folder / name for name in RECORDS if (folder / name).is_file()), None)


def is_an_earlier_table(path: Path) -> bool:
    """Whether it is named as the copy that is kept when a table is written anew."""
    return re.sub(r"\.earlier-\d+", "", path.name) in RECORDS.keys() - {path.name}


@contextmanager
def with_the_way_to_rewrite(path: Path) -> Iterator[None]:
    """A table that was cut inside a row fails on some cell, which does not say how to mend it."""
    try:
        yield
    except InputError as error:
        store = _store_in(path.parent)
        is_the_tables = path.name in RECORDS and str(error).startswith(str(path))
        if store and is_the_tables and store_state(path.parent) in _USABLE:
            error.args = (f"{error} The table may be cut short. {_way_to_rewrite(store)}",)
        raise


def provenance_beside(table: Path) -> Mapping[str, Any]:
    """How its run was collected. Empty if the record is missing or damaged."""
    return next(iter(_record(table).get("provenance", ())), {})


def scales_in_store(folder: Path) -> list[dict[str, Any]]:
    """Those that a run asked, as it recorded them. None if that cannot be read."""
    address = f"{(folder / RUN_STORE).resolve().as_uri()}?mode=ro"
    with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(address, uri=True)) as connection:
        for (study,) in connection.execute("SELECT value FROM records WHERE name = 'study'"):
            with suppress(ValueError, LookupError, TypeError, AttributeError):
                main = json.loads(study)
                others = filter(None, main.get("scales_by_arm", {}).values())
                return [each["scale"] for each in (main, *others)]
    return []


def store_state(folder: Path) -> StoreState:
    """How the folder's store stands to its table. Without a store there is nothing to differ."""
    if (store := _store_in(folder)) is None:
        return StoreState.CURRENT
    if (held := _totals(store)) is None:
        return StoreState.UNREADABLE
    if (table := table_in(folder)) is None:
        return StoreState.AHEAD if any(held.values()) else StoreState.CURRENT
    written = provenance_beside(table)
    began = held.pop("first_reply", None)
    if not any(held.values()) or written.get("first_reply", began) != began:
        return StoreState.BEHIND
    pairs = [(value, written[name]) for name, value in held.items() if name in written]
    if any(value < was for value, was in pairs):
        return StoreState.BEHIND
    return StoreState.AHEAD if any(value > was for value, was in pairs) else StoreState.CURRENT


def doubts(path: Path, answers: pd.DataFrame) -> Iterator[str]:
    """A sentence for each sign that the table at `path` is not the whole of its run."""
    if path.name not in RECORDS:
        return
    folder, record = path.parent, _record(path)
    state, store = store_state(folder), _store_in(folder)
    way_out = _way_to_rewrite(store) if store else "Restore it, unless you changed it yourself."
    if store and state is StoreState.AHEAD:
        yield (
            f"Warning: {path} is out of date, as its run was killed or is still going. The newer "
            f"answers in {store.name} are left out. {way_out}"
        )
    elif store and state is not StoreState.CURRENT:
        way_out = "Restore both from a copy."
        yield (
            f"Warning: {store} is damaged, or does not hold all the answers in {path.name}. The "
            f"analysis uses {path.name}. Restore {store.name} before you resume."
        )
    if store and not record:
        yield f"Warning: {path} has no {RECORDS[path.name]} to check it against. {way_out}"
    elif difference := _difference(tally(answers), record):
        yield f"Warning: {path} {difference}. It may be cut short, or edited. {way_out}"
    elif store and _ends_inside_a_row(path):
        yield f"Warning: {path} ends inside its last row, so it may be cut short. {way_out}"
    for each in record.get("provenance", ()):
        if files := _files_taken_for_one(each):
            yield (
                f"Warning: an earlier version took {' and '.join(files)} for one scale in "
                f"{folder}. If they differ, arms were asked in the wrong words or share the wrong "
                "Default, so do not use their shifts. Repeat the run's command, which mends it or "
                "says why not."
            )
    if any(each.get("complete") is False for each in record.get("provenance", ())):
        yield f"The run in {folder} is unfinished. The command that began it resumes it."


def unwritten_runs(inputs: Sequence[Path]) -> Iterator[str]:
    """A sentence for each run under `inputs` that has a store but no table."""
    for root in dict.fromkeys(each.expanduser() for each in inputs):
        for parent, folders, _ in os.walk(root):
            folders[:] = sorted(name for name in folders if not name.startswith("."))
            if store := _store_in(folder := Path(parent)):
                # A judge's run lies inside the run that it judges.
                folders[:] = [name for name in folders if not name.startswith("judge_")]
                if table_in(folder) is None and store_state(folder) is not StoreState.CURRENT:
                    yield (
                        f"Warning: the run in {folder} is left out, as it was killed or is still "
                        f"going, and has no table of answers yet. {_way_to_rewrite(store)}"
                    )


def _files_taken_for_one(provenance: Mapping[str, Any]) -> list[str]:
    """Versions that had no `model.verbatim` knew a scale by its id or its file's name."""
    settings = provenance.get("settings") or {}
    if "verbatim" in settings.get("model", {"verbatim": None}):
        return []
    arms, used = settings.get("experiment", {}).get("arms", {}), provenance.get("arms", ())
    given = (
        arms[name].get("scale") or settings["scale"]["source"] for name in used if name in arms
    )
    files = list(dict.fromkeys(given))
    return files if len(files) > 1 else []


def _difference(found: Mapping[str, float], record: Mapping[str, Any]) -> str:
    if not (written := record.get("table")):
        # Older records give only what a run planned, which is its rows once it is complete.
        provenance = record.get("provenance", ())
        rows = sum(each.get("planned", 0) for each in provenance if each.get("complete"))
        written = {"rows": max(rows, found["rows"])}
    for name in ("rows", "answers"):
        if found[name] != written.get(name, found[name]):
            return f"has {found[name]:,} {name}, but was written with {written[name]:,}"
    is_same = abs(found["sum"] - written.get("sum", found["sum"])) < 1e-3
    return "" if is_same else "has other answers than it was written with"


def _ends_inside_a_row(table: Path) -> bool:
    """We end each row with a line feed. Spreadsheets that omit the last one write CR LF."""
    with table.open("rb") as stream:
        header = stream.readline()
        stream.seek(max(table.stat().st_size - 2, 0))
        return b"\r" not in header and b"\n" not in stream.read()


def _way_to_rewrite(store: Path) -> str:
    if store.name == SURVEY_STORE:
        return "The survey's command with serve=false rebuilds it."
    folder = shlex.quote(str(store.parent))
    return f"`evoked reparse {folder}` rebuilds it, and calls no model."


def _store_in(folder: Path) -> Path | None:
    return next((folder / name for name in _TOTALS if (folder / name).is_file()), None)


def _totals(store: Path) -> dict[str, Any] | None:
    try:
        # Not read-only, or SQLite could not roll back a transaction that a kill interrupted.
        address = f"{store.resolve().as_uri()}?mode=rw"
        with closing(sqlite3.connect(address, uri=True, timeout=60)) as connection:
            connection.row_factory = sqlite3.Row
            return dict(connection.execute(_TOTALS[store.name]).fetchone())
    except sqlite3.DatabaseError:
        return None


def _record(table: Path) -> dict[str, Any]:
    """Empty if it is missing or damaged. The table's reader words that error."""
    try:
        record = json.loads(table.with_name(RECORDS[table.name]).read_bytes())
    except (OSError, ValueError, RecursionError):
        return {}
    provenance = record.get("provenance", []) if isinstance(record, dict) else None
    is_whole = isinstance(provenance, list) and all(isinstance(each, dict) for each in provenance)
    return record if is_whole else {}
