"""A survey's SQLite file: who has begun, and each page that they handed in."""

import hashlib
import hmac
import json
import secrets
import sqlite3
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

from collection.asking.database import check_pages, open_database
from collection.base.seeding import uniform
from collection.kinds.arm_scales import as_shown
from collection.people.survey.study import CHECK, Study
from collection.planning.identity import refuse_contradictions
from psychometrics.answers.run_folders import SURVEY_STORE
from psychometrics.base.errors import InputError

FILE_NAME = SURVEY_STORE
_STEPS = (
    """
    CREATE TABLE records (name TEXT PRIMARY KEY, value TEXT NOT NULL);
    CREATE TABLE people (
        number INTEGER PRIMARY KEY, token TEXT UNIQUE NOT NULL, recruit_hash TEXT UNIQUE,
        recruit TEXT, submission TEXT, situation TEXT, state TEXT NOT NULL, seen REAL
    );
    CREATE TABLE pages (
        person INTEGER NOT NULL REFERENCES people, page TEXT NOT NULL, answers TEXT NOT NULL,
        seconds REAL NOT NULL, PRIMARY KEY (person, page)
    );
    """,
    """
    ALTER TABLE people ADD COLUMN ending TEXT;
    UPDATE people SET ending = state WHERE state IN ('finished', 'failed the check');
    """,
)
BEGUN, FINISHED, FAILED, WITHDRAWN = "begun", "finished", "failed the check", "withdrawn"


@dataclass(frozen=True)
class Person:
    number: int
    token: str
    """Their cookie holds it, and it is their personal code."""
    recruit: str | None
    submission: str | None
    situation: str | None
    state: str
    seen: float | None
    ending: str | None
    """FINISHED or FAILED. It outlasts a withdrawal, since it decides the completion code."""
    pages: Mapping[str, tuple[dict[str, str], float]]
    """Each page's answers in the order shown, and the seconds spent on it."""

    @property
    def idle_seconds(self) -> float:
        """Since they consented, or last handed in a page."""
        return time.time() - (self.seen or 0)


class Tally(NamedTuple):
    """People by situation. Only the first two take a place."""

    finished: Counter[str]
    active: Counter[str]
    failed: Counter[str]
    too_fast: Counter[str]


class SurveyStore:
    """Safe in threads. A method returns only when its change is on disk."""

    def __init__(self, connection: sqlite3.Connection, study: Study, folder: Path) -> None:
        self._connection, self._study, self._lock = connection, study, threading.RLock()
        connection.execute("PRAGMA secure_delete = ON")  # What is withdrawn is overwritten.
        records = {name: json.loads(v) for name, v in connection.execute("SELECT * FROM records")}
        self.secret: str = records.get("secret") or secrets.token_hex(32)
        self.progress_token: str = records.get("progress_token") or secrets.token_urlsafe(24)
        shown = as_shown(study.scale) | {"seed": study.seed}
        if self.people():
            refuse_contradictions(records["shown"], shown, folder)
            self._refuse_changed_situations(records["situations"], folder)
        records |= {"secret": self.secret, "progress_token": self.progress_token, "shown": shown}
        records["situations"] = {name: each.text for name, each in study.situations.items()}
        # A survey that was begun without the wording's note shows it from here on.
        begun = sum("default" in person.pages for person in self.people())
        self.without_note: int = records.setdefault(
            "without_note", begun * bool(study.wording.note)
        )
        start = asdict(study.options) | {"consent": study.consent, "time": time.time()}
        records["starts"] = [*records.get("starts", []), start]
        with connection:
            rows = [(name, json.dumps(value)) for name, value in records.items()]
            connection.executemany("REPLACE INTO records VALUES (?, ?)", rows)

    @property
    def changes(self) -> int:
        return self._connection.total_changes

    def people(self, where: str = "true", *values: Any) -> list[Person]:
        pages: dict[int, dict[str, Any]] = defaultdict(dict)
        with self._lock:
            for number, page, answers, seconds in self._connection.execute(
                f"SELECT pages.* FROM pages JOIN people ON person = number WHERE {where}", values
            ):
                pages[number][page] = json.loads(answers), seconds
            rows = self._connection.execute(
                "SELECT number, token, recruit, submission, situation, state, seen, ending "
                f"FROM people WHERE {where} ORDER BY number",
                values,
            )
            return [Person(*row, pages=pages[row[0]]) for row in rows]  # type: ignore[misc]

    def person(self, token: str) -> Person | None:
        return next(iter(self.people("token = ?", token)), None)

    def recruited_as(self, recruit: str) -> Person | None:
        return next(iter(self.people("recruit_hash = ?", self._hash(recruit))), None)

    def tally(self) -> Tally:
        tally = Tally(Counter(), Counter(), Counter(), Counter())
        groups = {FINISHED: tally.finished, BEGUN: tally.active, FAILED: tally.failed}
        with self._lock:
            for situation, state, is_too_fast, count in self._connection.execute(
                "SELECT situation, state, CASE WHEN :least > 0 AND state = :finished THEN "
                "(SELECT total(seconds) FROM pages WHERE person = number) < :least END, count(*) "
                "FROM people WHERE ending = state OR (state = :begun AND seen > :released) "
                "GROUP BY 1, 2, 3",
                {
                    "least": self._study.exclude.faster_than or 0,
                    "released": self._released_before,
                    "finished": FINISHED,
                    "begun": BEGUN,
                },
            ):
                (tally.too_fast if is_too_fast else groups[state])[situation] += count
        return tally

    def places_taken(self) -> tuple[Counter[str], Counter[str]]:
        """By situation: those who have finished and are kept, and those who are still at it."""
        tally = self.tally()
        return tally.finished, tally.active

    def open_situation(self, token: str) -> str | None:
        """The emptiest of those below their quota, and among equals one of the emptiest factor."""
        situations, taken = self._study.situations, sum(self.places_taken(), Counter[str]())
        unfilled = [
            name
            for name, quota in self._study.quotas.items()
            if taken[name] < quota or (quota and self._study.options.preview)
        ]
        if not unfilled:
            return None
        fewest = min(taken[name] for name in unfilled)
        by_factor = Counter[str]()
        for name, each in situations.items():
            by_factor[each.factor] += taken[name]
        emptiest = (name for name in unfilled if taken[name] == fewest)
        return min(emptiest, key=lambda n: (by_factor[situations[n].factor], uniform(token, n)))

    def admit(self, token: str, recruit: str | None, submission: str | None) -> None:
        """Give a place, unless none is left or this person has one already."""
        with self._lock, self._connection as connection:
            if situation := self.open_situation(token):
                digest = recruit and self._hash(recruit)
                connection.execute(
                    "INSERT OR IGNORE INTO people VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, NULL)",
                    (token, digest, recruit, submission, situation, BEGUN, time.time()),
                )

    def hand_in(self, token: str, page: str, answers: Mapping[str, str]) -> None:
        """The first submission of a page stands, and any later one changes nothing."""
        with self._lock, self._connection as connection:
            person = self.person(token)
            if not person or person.state != BEGUN or page in person.pages:
                return
            situation, state, seen = person.situation, BEGUN, person.seen or 0
            # Someone whose place was released needs another, unless they have read theirs.
            if seen <= self._released_before and page in ("about", "default"):
                situation = self.open_situation(token) or situation
            if page == "evoked":
                right = str(self._study.right_answer)
                state = FINISHED if answers.get(CHECK, right) == right else FAILED
            connection.execute(
                "INSERT INTO pages VALUES (?, ?, ?, ?)",
                (person.number, page, json.dumps(answers), round(time.time() - seen, 1)),
            )
            connection.execute(
                "UPDATE people SET situation = ?, state = ?, seen = ?, ending = ? WHERE token = ?",
                (situation, state, time.time(), None if state == BEGUN else state, token),
            )

    def withdraw(self, person: Person) -> None:
        """All that stays is a keyed hash of their id, so that they count once, and their ending."""
        with self._lock, self._connection as connection:
            connection.execute("DELETE FROM pages WHERE person = ?", (person.number,))
            connection.execute(
                "UPDATE people SET recruit = NULL, submission = NULL, situation = NULL, "
                "seen = NULL, state = ? WHERE number = ?",
                (WITHDRAWN, person.number),
            )

    @property
    def _released_before(self) -> float:
        return time.time() - 60 * self._study.options.release_minutes

    def _hash(self, recruit: str) -> str:
        return hmac.new(
            self.secret.encode(), recruit.casefold().encode(), hashlib.sha256
        ).hexdigest()

    def _refuse_changed_situations(self, texts: Mapping[str, str], folder: Path) -> None:
        for name in {person.situation for person in self.people() if person.situation}:
            now = self._study.situations.get(name)
            if not now or now.text != texts[name]:
                raise InputError(
                    f"People in {folder} were given the situation {name}, which these settings "
                    "leave out or change. Use the same situations=, or another out=."
                )


@contextmanager
def open_survey(study: Study, folder: Path) -> Iterator[SurveyStore]:
    (folder / FILE_NAME).touch(mode=0o600)
    with open_database(folder / FILE_NAME, b"EVOS", _STEPS) as connection:
        check_pages(connection)
        yield SurveyStore(connection, study, folder)
