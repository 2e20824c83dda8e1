"""Who a request is from, and how sure that is.

The link or a personal code says who someone is. The cookie only continues a sitting: a page opens
if its address has the mark of the person whom the cookie names. A mark alone opens nothing, so
it may stay in a browser's history, and a form can be stored only for the person it was shown to.
"""

import hmac
import secrets
import time
from dataclasses import dataclass

from flask import request, session

from collection.base.settings import SurveyOptions
from collection.people.survey.states import MOVES, Move, State
from collection.people.survey.store import BEGUN, WITHDRAWN, Person, SurveyStore

IDLE_SECONDS = 300
_SECONDS_FOR_A_REPEAT = 60
_LONGEST_ID = 100


@dataclass(frozen=True)
class Link:
    recruit: str = ""
    submission: str = ""

    @property
    def is_broken(self) -> bool:
        # In its preview, Prolific leaves its placeholder in the link.
        return max(len(self.recruit), len(self.submission)) > _LONGEST_ID or "{{" in self.recruit


@dataclass(frozen=True)
class Visit:
    state: State
    person: Person | None = None
    link: Link = Link()

    def after(self, move: Move) -> "Visit":
        """Unchanged if the table lacks the move."""
        return Visit(MOVES[self.state].get(move, self.state), self.person, self.link)


class Sittings:
    """Reads and writes the current request's cookie."""

    def __init__(self, store: SurveyStore, options: SurveyOptions) -> None:
        self._store, self._options = store, options

    def link(self) -> Link:
        if self._options.preview:
            return Link()
        recruit = request.args.get("PROLIFIC_PID") or request.args.get("id") or ""
        return Link(recruit.strip(), request.args.get("SESSION_ID", ""))

    def at_entrance(self, link: Link) -> Visit:
        """Whoever opens a link or the plain address may be someone new."""
        self.pause()
        if link.recruit:
            person = self._store.recruited_as(link.recruit)
        elif self._options.preview or request.form.get("consent"):
            person = None
        elif self._options.lab:
            # Only Back leads to the address at which the sitting began.
            is_back = request.args.get("sitting", "") == session.get("began_at")
            person = self._remembered() if is_back else None
        elif session.get("is_shared"):
            person = None  # Several people could truly say that they began in this browser.
        else:
            person = self._remembered()
        return _present(person, link).after(Move.PAUSE) if person else Visit(State.NEW, link=link)

    def on_page(self) -> Visit:
        person = self._remembered()
        # Cookies from before addresses had marks have no time.
        marks = (self.mark(person), *[""] * ("seen" not in session)) if person else ()
        if not person or request.args.get("who", "") not in marks:
            self.pause()
            return Visit(State.GONE)
        # As when an address is typed, or picked from the history.
        is_opened_anew = request.headers.get("Sec-Fetch-Site") in ("none", "cross-site")
        if is_opened_anew or time.time() - session.get("seen", 0) > IDLE_SECONDS:
            self.pause()
            return _present(person).after(Move.PAUSE)
        return _present(person)

    def by_code(self) -> Visit | None:
        person = self._store.person("".join(request.form.get("code", "").split()).lower())
        return _present(person).after(Move.PAUSE) if person else None

    def admit(self, link: Link) -> Person | None:
        """None if no place is left. A consent form that is sent twice admits one person."""
        token = self._token_of_form(link)
        if self._store.person(token) and not self.has_just_agreed(link):
            token = secrets.token_hex(10)
        session["began_at"] = request.args.get("sitting") or None
        self._store.admit(token, link.recruit or None, link.submission or None)
        return self._store.person(token)

    def has_just_agreed(self, link: Link) -> bool:
        person = self._store.person(self._token_of_form(link))
        return bool(person and not person.pages and person.idle_seconds < _SECONDS_FOR_A_REPEAT)

    def remembers(self, person: Person) -> bool:
        return session.get("token") == person.token

    def mark(self, person: Person) -> str:
        return self._digest("mark", person.token)[:12]

    def seat(self, person: Person) -> None:
        if session.get("token", person.token) != person.token and self._remembered():
            session["is_shared"] = True
        session.update(token=person.token, seen=time.time())
        session.permanent = not self._options.lab

    def pause(self) -> None:
        if session.get("seen"):
            session["seen"] = 0

    def forget(self) -> None:
        if self._remembered():
            session["is_shared"] = True
        for key in ("token", "seen", "recruit", "submission"):  # Older cookies have the last two.
            session.pop(key, None)
        session["turn"] = secrets.token_hex(8)

    def _remembered(self) -> Person | None:
        return self._store.person(session.get("token", ""))

    def _token_of_form(self, link: Link) -> str:
        form = request.form.get("_form") or secrets.token_hex(8)
        browser = session.get("csrf_token", ""), session.get("turn", "")
        return self._digest("token", *browser, form, link.recruit)[:20]

    def _digest(self, *parts: str) -> str:
        return hmac.new(self._store.secret.encode(), ascii(parts).encode(), "sha256").hexdigest()


def _present(person: Person, link: Link | None = None) -> Visit:
    """The state that someone is in if it is certainly they."""
    states = {BEGUN: State.ANSWERING, WITHDRAWN: State.WITHDRAWN}
    return Visit(states.get(person.state, State.DEBRIEFED), person, link or Link())
