"""A run's SQLite file: its requests, and every reply as it arrived."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import astuple, fields
from pathlib import Path
from typing import Any

from collection.requests import Reply, Request
from psychometrics.errors import EvokedError, InputError

FILE_NAME = "store.sqlite"
FORMAT_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"EVOK")

_SCHEMA = f"""
BEGIN;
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
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""
_REPLY_COLUMNS = [field.name for field in fields(Reply)]


class Store:
    """Replies are only ever added, each in a transaction of its own."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def record(self, name: str) -> Any:
        """The JSON value that was saved under `name`, or None."""
        row = self._connection.execute("SELECT value FROM records WHERE name = ?", [name])
        return next((json.loads(value) for (value,) in row.fetchall()), None)

    def save_plan(self, requests: Sequence[Request], **records: Any) -> None:
        """Make `requests` the plan. Those that it no longer holds stay, without a position."""
        rows = (
            (each.id, position, *map(json.dumps, _request_values(each)))
            for position, each in enumerate(requests)
        )
        with self._connection as connection:
            connection.execute("UPDATE requests SET position = NULL")
            connection.executemany("REPLACE INTO requests VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
            connection.executemany(
                "REPLACE INTO records VALUES (?, ?)",
                [(name, json.dumps(value)) for name, value in records.items()],
            )

    def requests(self) -> dict[str, Request]:
        """The plan, in its order."""
        rows = self._connection.execute(
            "SELECT id, prompt, parser, labels, reminders, needs FROM requests "
            "WHERE position IS NOT NULL ORDER BY position"
        )
        requests = {}
        for request_id, *values in rows:
            prompt, parser, labels, reminders, needs = map(json.loads, values)
            requests[request_id] = Request(
                request_id, prompt, parser, labels, tuple(reminders), tuple(needs)
            )
        return requests

    def add_reply(self, request_id: str, reply: Reply) -> None:
        with self._connection as connection:
            connection.execute(
                f"INSERT INTO replies (request, {', '.join(_REPLY_COLUMNS)}) "
                f"VALUES (?{', ?' * len(_REPLY_COLUMNS)})",
                (request_id, *astuple(reply)),
            )

    def replies(self) -> dict[str, list[Reply]]:
        """Each request's replies, oldest first, without their bulky `raw` bodies."""
        columns = ", ".join("NULL" if name == "raw" else name for name in _REPLY_COLUMNS)
        replies = defaultdict(list)
        for request_id, *values in self._connection.execute(
            f"SELECT request, {columns} FROM replies ORDER BY number"
        ):
            replies[request_id].append(Reply(*values))
        return dict(replies)


def _request_values(request: Request) -> tuple[Any, ...]:
    return request.prompt, request.parser, request.labels, request.reminders, request.needs


@contextmanager
def open_store(folder: Path) -> Iterator[Store]:
    """The store in `folder`, made if there is none. Use it from one thread at a time."""
    path = folder / FILE_NAME
    try:
        # The default journal, as write-ahead logging is unsafe on clusters' network disks.
        with closing(sqlite3.connect(path, timeout=60, check_same_thread=False)) as connection:
            _check_format(connection, path)
            yield Store(connection)
    except sqlite3.OperationalError as error:
        raise EvokedError(
            f"{path}: {error}. Check the disk's space and permissions; the same command resumes."
        ) from error
    except sqlite3.DatabaseError as error:
        raise InputError(f"{path}: {error}. Restore it, or choose another out=.") from error


def _check_format(connection: sqlite3.Connection, path: Path) -> None:
    def first(query: str) -> int:
        return connection.execute(query).fetchone()[0]

    if not first("SELECT count(*) FROM sqlite_master"):
        connection.executescript(_SCHEMA)
    if first("PRAGMA application_id") != _APPLICATION_ID:
        raise InputError(f"{path} belongs to another program. Choose another out=.")
    if (version := first("PRAGMA user_version")) > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}, and this Evoked reads up to "
            f"{FORMAT_VERSION}. Upgrade Evoked to use this run."
        )
