"""A run's SQLite file: its requests, and every reply as it arrived."""

import json
import sqlite3
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields
from functools import cache
from operator import attrgetter
from pathlib import Path
from typing import Any

from collection.asking.database import check_pages, open_database
from collection.base.requests import LOST, Reply, Request, now
from psychometrics.answers.run_folders import RUN_STORE

FILE_NAME = RUN_STORE
_STEPS = (
    """
    CREATE TABLE records (name TEXT PRIMARY KEY, value TEXT NOT NULL);
    CREATE TABLE requests (
        id TEXT PRIMARY KEY, position INTEGER, prompt TEXT NOT NULL, parser TEXT NOT NULL,
        labels TEXT NOT NULL, reminders TEXT NOT NULL, needs TEXT NOT NULL
    );
    CREATE TABLE replies (
        number INTEGER PRIMARY KEY, request TEXT NOT NULL REFERENCES requests (id),
        text TEXT NOT NULL, refusal TEXT, finish_reason TEXT, model TEXT, prompt_tokens INTEGER,
        completion_tokens INTEGER, error TEXT, raw TEXT, reminder TEXT, seconds REAL NOT NULL,
        received TEXT NOT NULL
    );
    """,
    """
    ALTER TABLE replies ADD top_logprobs TEXT;
    ALTER TABLE replies ADD retry_after REAL;
    ALTER TABLE replies ADD batch TEXT;
    CREATE TABLE in_flight (request TEXT PRIMARY KEY, reminder TEXT, file TEXT, batch TEXT);
    UPDATE records SET value = json_remove(value, '$.wording.reminders') WHERE name = 'study';
    """,
)
FORMAT_VERSION = len(_STEPS)
_REPLY_COLUMNS = [field.name for field in fields(Reply)]
# Only the body shows that a reply's text is really its reasoning, which the parser must know.
_RAW_IF_NEEDED = """
    CASE WHEN instr(raw, '"reasoning') AND json_valid(raw) THEN CASE WHEN trim(text, char(10, 32))
    IN (
        trim(json_extract(raw, '$.choices[0].message.reasoning'), char(10, 32)),
        trim(json_extract(raw, '$.choices[0].message.reasoning_content'), char(10, 32))
    ) THEN raw END END
"""
_reply_values = attrgetter(*_REPLY_COLUMNS)

Call = tuple[str, str | None]
"""A request's id, and the reminder that is sent with it."""


class Store:
    """Replies are only ever added. Each method is one transaction."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def check(self) -> None:
        check_pages(self._connection)

    def record(self, name: str) -> Any:
        """The JSON value that was saved under `name`, or None."""
        row = self._connection.execute("SELECT value FROM records WHERE name = ?", [name])
        return next((_decoded(value) for (value,) in row.fetchall()), None)

    def save_records(self, **records: Any) -> None:
        with self._connection:
            self._write_records(records)

    def save_plan(self, requests: Sequence[Request], **records: Any) -> None:
        """Make `requests` the plan. Those that it no longer holds stay, without a position."""
        rows = (
            (each.id, position, *map(json.dumps, _request_values(each)))
            for position, each in enumerate(requests)
        )
        with self._connection as connection:
            connection.execute("UPDATE requests SET position = NULL")
            connection.executemany("REPLACE INTO requests VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
            self._write_records(records)

    def reword(self, requests: Iterable[Request]) -> None:
        """Give planned requests another prompt and other needs."""
        with self._connection as connection:
            connection.executemany(
                "UPDATE requests SET prompt = ?, needs = ? WHERE id = ?",
                ((json.dumps(each.prompt), json.dumps(each.needs), each.id) for each in requests),
            )

    def _write_records(self, records: dict[str, Any]) -> None:
        rows = [(name, json.dumps(value)) for name, value in records.items()]
        self._connection.executemany("REPLACE INTO records VALUES (?, ?)", rows)

    def requests(self) -> dict[str, Request]:
        """The plan, in its order."""
        rows = self._connection.execute(
            "SELECT id, prompt, parser, labels, reminders, needs FROM requests "
            "WHERE position IS NOT NULL ORDER BY position"
        )
        # Requests repeat the same few words, which would otherwise take most of the memory.
        read = _Sharing()
        return {
            name: Request(
                name, read(prompt), read(parser), read(labels), read.texts(again), read.texts(needs)
            )
            for name, prompt, parser, labels, again, needs in rows
        }

    def add(
        self,
        replies: Sequence[tuple[str, Reply]] = (),
        leaving: Sequence[Call] = (),
        file: str | None = None,
    ) -> None:
        """Store replies by request id, and note calls that are about to leave, or a batch's."""
        with self._connection as connection:
            connection.executemany(
                f"INSERT INTO replies (request, {', '.join(_REPLY_COLUMNS)}) "
                f"VALUES (?{', ?' * len(_REPLY_COLUMNS)})",
                ((name, *_reply_values(reply)) for name, reply in replies),
            )
            connection.executemany(
                "DELETE FROM in_flight WHERE request = ?", ((name,) for name, _ in replies)
            )
            connection.executemany(
                "INSERT INTO in_flight VALUES (?, ?, ?, NULL)", ((*call, file) for call in leaving)
            )

    def replies(self) -> dict[str, list[Reply]]:
        """Each request's replies, oldest first. Most are without their bulky `raw` bodies."""
        columns = ", ".join(_RAW_IF_NEEDED if name == "raw" else name for name in _REPLY_COLUMNS)
        replies = defaultdict(list)
        for request_id, *values in self._connection.execute(
            f"SELECT request, {columns} FROM replies ORDER BY number"
        ):
            replies[request_id].append(Reply(*values))
        return dict(replies)

    def count_of_replies(self) -> int:
        return self._connection.execute("SELECT count(*) FROM replies").fetchone()[0]

    def write_off_lost_calls(self) -> None:
        """Calls that a process left without a reply may have been paid for."""
        rows = self._connection.execute(
            "SELECT request, reminder FROM in_flight WHERE file IS NULL"
        )
        error = f"{LOST}: the process ended during the call"
        self.add([(name, Reply(error=error, reminder=each, received=now())) for name, each in rows])

    def batches(self) -> dict[tuple[str, str | None], list[Call]]:
        """The calls of each open batch in their order, by its input file's id and its own."""
        batches = defaultdict(list)
        for request, reminder, file, batch in self._connection.execute(
            "SELECT * FROM in_flight WHERE file IS NOT NULL ORDER BY rowid"
        ):
            batches[file, batch].append((request, reminder))
        return dict(batches)

    def name_batch(self, file: str, batch: str) -> None:
        with self._connection as connection:
            connection.execute("UPDATE in_flight SET batch = ? WHERE file = ?", (batch, file))

    def forget_batch(self, file: str) -> None:
        with self._connection as connection:
            connection.execute("DELETE FROM in_flight WHERE file = ?", (file,))


def _decoded(text: str, decode: Callable[[str], Any] = json.loads) -> Any:
    try:
        return decode(text)
    except (ValueError, TypeError) as error:
        raise sqlite3.DatabaseError("one of its records cannot be read") from error


class _Sharing:
    """Decodes JSON so that equal texts are one object."""

    def __init__(self) -> None:
        self._decode = json.JSONDecoder(object_pairs_hook=self._shared).decode
        self.texts = cache(lambda text: tuple(_decoded(text)))

    def __call__(self, text: str) -> Any:
        return _decoded(text, self._decode)

    @staticmethod
    def _shared(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        def shared(value: Any) -> Any:
            if type(value) is list and value and type(value[0]) is str:
                return list(map(shared, value))
            return sys.intern(value) if type(value) is str else value

        return {sys.intern(name): shared(value) for name, value in pairs}


def _request_values(request: Request) -> tuple[Any, ...]:
    return request.prompt, request.parser, request.labels, request.reminders, request.needs


@contextmanager
def open_store(folder: Path) -> Iterator[Store]:
    """The store in `folder`, made if there is none. Use it from one thread at a time."""
    with open_database(folder / FILE_NAME, b"EVOK", _STEPS) as connection:
        yield Store(connection)
