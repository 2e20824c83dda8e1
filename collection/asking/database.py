"""Our SQLite files: each is stamped with its kind and format, and brought up to date on opening."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import filelock

from psychometrics.answers.run_folders import RECORDS, table_in
from psychometrics.base.errors import EvokedError, InputError

_SECONDS_FOR_A_GLANCE = 0.5


@contextmanager
def open_database(path: Path, kind: bytes, steps: Sequence[str]) -> Iterator[sqlite3.Connection]:
    """Step n is the SQL that turns format version n into n + 1, where 0 is an empty file."""
    try:
        _refuse_an_emptied_file(path)
        # The default journal, as write-ahead logging is unsafe on clusters' network disks.
        with closing(sqlite3.connect(path, timeout=60, check_same_thread=False)) as connection:
            _refuse_a_cut_file(connection, path)
            if _version(connection, path, kind, len(steps)) < len(steps):
                check_pages(connection)  # A damaged file must stay as it is.
                _migrate(connection, path, kind, steps)
            yield connection
    except sqlite3.OperationalError as error:
        raise EvokedError(
            f"{path}: {error}. Check the disk's space and permissions; the same command resumes."
        ) from error
    except sqlite3.DatabaseError as error:
        raise damaged(path, str(error)) from error


def damaged(path: Path, sign: str) -> InputError:
    table = table_in(path.parent)
    kept = f" {table.name} is untouched, and can still be analysed." if table else ""
    return InputError(
        f"{path} is damaged: {sign}. Restore it from a copy, or choose another out=.{kept}"
    )


def check_pages(connection: sqlite3.Connection) -> None:
    """Reads the whole file, so it is for whoever is about to read all of it anyway."""
    (finding,) = connection.execute("PRAGMA quick_check(1)").fetchone()
    if finding != "ok":
        raise sqlite3.DatabaseError(finding.splitlines()[-1])


def _refuse_an_emptied_file(path: Path) -> None:
    """SQLite would take it for a new database, and the new run would replace the answers."""
    written = (path.with_name(name).exists() for pair in RECORDS.items() for name in pair)
    if path.exists() and not path.stat().st_size and any(written):
        raise damaged(path, "it is empty")


def _refuse_a_cut_file(connection: sqlite3.Connection, path: Path) -> None:
    """SQLite reads the missing end of a page as zeros."""
    with connection:
        connection.execute("BEGIN")  # So that no other process writes between the two looks.
        pages, size = connection.execute(
            "SELECT * FROM pragma_page_count, pragma_page_size"
        ).fetchone()
        if (missing := pages * size - path.stat().st_size) > 0:
            raise damaged(path, f"its last {missing:,} bytes are missing")


def _version(connection: sqlite3.Connection, path: Path, kind: bytes, newest: int) -> int:
    tables, stamp, version = connection.execute(
        "SELECT (SELECT count(*) FROM sqlite_master), * "
        "FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if tables and stamp != int.from_bytes(kind):
        raise InputError(f"{path} belongs to another program. Choose another out=.")
    if version > newest:
        raise InputError(
            f"{path} has format version {version}, and this Evoked reads up to {newest}. "
            "Upgrade Evoked to use it."
        )
    return version


def _migrate(connection: sqlite3.Connection, path: Path, kind: bytes, steps: Sequence[str]) -> None:
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        # Asked again, as another process may have got there first.
        for step in steps[_version(connection, path, kind, len(steps)) :]:
            for statement in step.split(";"):
                connection.execute(statement)
        connection.execute(f"PRAGMA application_id = {int.from_bytes(kind)}")
        connection.execute(f"PRAGMA user_version = {len(steps)}")


@contextmanager
def only_process_in(folder: Path) -> Iterator[None]:
    """Two processes on one run would pay for every question twice."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(folder / ".lock")
    try:
        lock.acquire(timeout=_SECONDS_FOR_A_GLANCE)
    except filelock.Timeout:
        raise EvokedError(f"Another process is running {folder}. Wait for it to end.") from None
    try:
        yield
    finally:
        lock.release()


def is_in_use(folder: Path) -> bool:
    try:
        with filelock.FileLock(folder / ".lock", blocking=False):
            return False
    except OSError as error:  # Also when the folder is read-only.
        return isinstance(error, filelock.Timeout)
