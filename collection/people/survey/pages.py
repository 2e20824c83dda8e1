"""The survey's pages. A person is always sent to the first that they have not handed in."""

import hmac
import secrets
from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta
from typing import Any

from flask import Flask, abort, redirect, render_template, request, url_for
from flask_wtf.csrf import CSRFError, CSRFProtect
from werkzeug.exceptions import HTTPException

from collection.people.survey.completion import earned_by, for_declining
from collection.people.survey.identity import IDLE_SECONDS, Sittings, Visit
from collection.people.survey.states import MOVES, Move, State
from collection.people.survey.store import BEGUN, Person, SurveyStore
from collection.people.survey.study import Study

MAX_REQUEST_BYTES = 64_000
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; "
    "img-src data:; frame-ancestors 'none'; base-uri 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",  # So that Back asks us, and a shared computer keeps nothing.
}
# Each button's field and value. No question's name begins with an underscore.
_BUTTONS = {
    ("consent", "yes"): Move.AGREE,
    ("consent", "no"): Move.DECLINE,
    ("_resume", "yes"): Move.SAY_ME,
    ("_resume", "no"): Move.SAY_NOT_ME,
    ("_leave", "yes"): Move.LEAVE,
    ("_withdraw", "yes"): Move.WITHDRAW,
}


def make_app(study: Study, store: SurveyStore, after_withdrawal: Callable[[], object]) -> Flask:
    """`after_withdrawal` renews the files, and returns something false if it could not."""
    app = Flask(__name__)
    mark = hmac.new(store.secret.encode(), b"cookie", "sha256").hexdigest()[:8]
    app.config.update(
        SECRET_KEY=store.secret,
        MAX_CONTENT_LENGTH=MAX_REQUEST_BYTES,
        # Browsers share cookies between ports, and so between two surveys on one machine.
        SESSION_COOKIE_NAME=f"survey-{mark}",
        SESSION_COOKIE_SAMESITE="Lax",
        SESSION_COOKIE_SECURE=study.options.https,
        # Or a slow reply with the style sheet could bring back a cookie that has since changed.
        SESSION_REFRESH_EACH_REQUEST=False,
        PERMANENT_SESSION_LIFETIME=timedelta(days=30),
        WTF_CSRF_TIME_LIMIT=None,
    )
    CSRFProtect(app)
    jinja: Any = app.jinja_env
    jinja.add_extension("jinja2.ext.i18n")
    jinja.install_gettext_translations(study.words.translations, newstyle=True)
    jinja.globals |= {"study": study, "idle_seconds": IDLE_SECONDS}
    pages = _Pages(study, store, after_withdrawal)
    app.add_url_rule("/", view_func=pages.start, methods=["GET", "POST"])
    app.add_url_rule("/page/<name>", view_func=pages.page, methods=["GET", "POST"])
    app.add_url_rule("/next", view_func=pages.next_person)
    for name in ("done", "finish", "withdraw", "leave", "code"):
        app.add_url_rule(f"/{name}", view_func=getattr(pages, name), methods=["GET", "POST"])
    for name in ("declined", "progress"):
        app.add_url_rule(f"/{name}", view_func=getattr(pages, name))

    @app.after_request
    def protect(response: Any) -> Any:
        response.headers.update(_HEADERS)
        return response

    @app.errorhandler(HTTPException)
    def explain(error: HTTPException) -> Any:
        return _message("expired" if isinstance(error, CSRFError) else "error"), error.code

    return app


def _message(name: str, **more: Any) -> str:
    return render_template("message.html", message=name, **more)


def _pressed(*expected: Move) -> Move | None:
    moves = (move for (name, value), move in _BUTTONS.items() if request.form.get(name) == value)
    return next((move for move in moves if move in expected), None)


def _go(endpoint: str, **values: Any) -> Any:
    return redirect(url_for(endpoint, **values), 303)


class _Pages:
    def __init__(
        self, study: Study, store: SurveyStore, after_withdrawal: Callable[[], object]
    ) -> None:
        self._study, self._store, self._after_withdrawal = study, store, after_withdrawal
        self._sittings = Sittings(store, study.options)

    def start(self) -> Any:
        options, link = self._study.options, self._sittings.link()
        visit = self._sittings.at_entrance(link)
        if link.is_broken:
            return _message("no id"), 400
        if options.require_id and not link.recruit and not options.preview:
            return _go("next_person") if options.lab else (_message("no id"), 400)
        if (
            options.lab
            and request.method == "GET"
            and not (link.recruit or "sitting" in request.args)
        ):
            return _go("start", sitting=secrets.token_hex(4))
        move = _pressed(Move.AGREE, Move.DECLINE, Move.SAY_ME, Move.SAY_NOT_ME)
        if move is Move.AGREE and self._sittings.has_just_agreed(link):
            visit = Visit(State.NEW, link=link)  # A second click, or the first reply was lost.
        if move is Move.SAY_NOT_ME:
            self._make(move, visit)
            if link.recruit:
                return _message("not theirs", state=State.GONE, drops_ticks=True)
            return _go("start")
        if (person := visit.person) and link.recruit:
            is_theirs = person.submission in (None, link.submission)
            if visit.state is State.UNSURE and not (is_theirs or self._sittings.remembers(person)):
                return _message("no id")
        elif person and (person.recruit or move is not Move.SAY_ME):
            return self._render("resume.html", visit, needs_link=bool(person.recruit))
        return self._show(self._make(move, visit))

    def page(self, name: str) -> Any:
        visit = self._on_page()
        person = visit.person
        if not person or name != self._next_page(person):
            return self._show(visit)
        questions, ticks = self._study.questions(name, person.token), self._ticks(person, name)
        move = Move.HAND_IN_LAST if name == self._study.pages[-1] else Move.HAND_IN
        if move not in MOVES[visit.state]:
            return self._show(visit, ticks=ticks)
        may_skip = self._study.options.allow_skipping
        must_answer, missing = name != "about" and not may_skip, []
        # Ticks that came through a question are shown again, and not handed in unseen.
        if request.method == "POST" and not {"_review", "_resume"} & set(request.form):
            if must_answer or may_skip:
                missing = [each for each in questions if each.name not in ticks]
            skipped = request.form.get("_skip", "").split() if may_skip else []
            if all(each.name in skipped for each in missing):
                answers = {each.name: ticks.get(each.name, "") for each in questions}
                return self._show(self._make(move, visit, name, answers))
        elif request.method == "POST" and not ticks:
            return self._show(visit)
        return self._render(
            "page.html",
            visit,
            **{"name": name, "questions": questions, "ticks": ticks},
            **{"missing": missing, "must_answer": must_answer},
        )

    def done(self) -> Any:
        if (visit := self._on_page()).state is not State.DEBRIEFED:
            return self._show(visit)
        return self._render("debrief.html", visit, drops_ticks=True)

    def finish(self) -> Any:
        visit = self._on_page()
        url = visit.person and earned_by(visit.person, self._study).url
        if not url or self._study.options.preview:
            return self._show(visit)
        self._make(Move.PAUSE, visit)  # So that Back shows no personal code to the next person.
        return redirect(url)

    def withdraw(self) -> Any:
        visit, is_unknown = self._on_page(), False
        move = _pressed(Move.WITHDRAW)
        if "code" in request.form and not {"_from", "_resume"} & set(request.form):
            owner = self._sittings.by_code()
            visit, move, is_unknown = owner or visit, Move.WITHDRAW_BY_CODE, not owner
        if move in MOVES[visit.state] and not is_unknown:
            visit = self._make(move, visit)
            return self._show(visit, is_pending=not self._after_withdrawal())
        ticks = self._ticks_brought(visit)
        if visit.state is State.UNSURE and not is_unknown:
            return self._render("resume.html", visit, ticks=ticks)
        if visit.state is State.WITHDRAWN and move is Move.WITHDRAW:  # A second click.
            return self._show(visit, is_pending=not self._after_withdrawal())
        page = self._render("withdraw.html", visit, is_unknown=is_unknown, ticks=ticks)
        return page, 404 if is_unknown else 200

    def leave(self) -> Any:
        visit = self._on_page()
        if _pressed(Move.LEAVE):
            self._make(Move.LEAVE, visit)
            return _go("next_person")
        ticks = self._ticks_brought(visit)
        if visit.state not in (State.ANSWERING, State.DEBRIEFED):
            return self._show(visit, ticks=ticks)
        return self._render("leave.html", visit, ticks=ticks)

    def code(self) -> Any:
        self._sittings.pause()
        if visit := self._sittings.by_code():
            return self._show(self._make(Move.GIVE_CODE, visit))
        is_unknown = request.method == "POST"
        return render_template("code.html", is_unknown=is_unknown), 404 if is_unknown else 200

    def declined(self) -> Any:
        completion = for_declining(self._study)
        return self._render(
            "declined.html", Visit(State.DECLINED), completion=completion, drops_ticks=True
        )

    def next_person(self) -> Any:
        self._sittings.pause()
        return self._render("next.html", Visit(State.GONE), drops_ticks=True)

    def progress(self) -> Any:
        given = request.args.get("token", "").encode(errors="replace")
        if not hmac.compare_digest(given, self._store.progress_token.encode()):
            return _message("forbidden"), 403
        return render_template("progress.html", tally=self._store.tally())

    def _on_page(self) -> Visit:
        """Any page of a sitting may ask who is there, and gets the reply."""
        visit, move = self._sittings.on_page(), _pressed(Move.SAY_ME, Move.SAY_NOT_ME)
        visit = self._make(move, visit)
        if move is Move.SAY_NOT_ME:
            abort(_go("next_person"))
        return visit

    def _make(
        self, move: Move | None, visit: Visit, page: str = "", answers: dict[str, str] | None = None
    ) -> Visit:
        """Every change to a record is made here, and only if the table has the move."""
        if move is None or move not in MOVES[visit.state]:
            return visit
        person = visit.person
        if move is Move.AGREE and not (person := self._sittings.admit(visit.link)):
            return visit
        if person and answers is not None:
            self._store.hand_in(person.token, page, answers)
        visit = visit.after(move)
        if person and visit.state is State.WITHDRAWN:
            self._store.withdraw(person)
        if person and visit.state in (State.ANSWERING, State.DEBRIEFED):
            self._sittings.seat(person)
        elif visit.state in (State.GONE, State.DECLINED):
            self._sittings.forget()
        else:
            self._sittings.pause()
        return replace(visit, person=person and self._store.person(person.token))

    def _show(self, visit: Visit, **more: Any) -> Any:
        """The page that belongs to a state."""
        person = visit.person
        match visit.state:
            case State.NEW if self._store.open_situation("") is None:
                return _message("full")
            case State.NEW:
                return self._render("consent.html", visit, form=secrets.token_hex(8))
            case State.DECLINED:
                return _go("declined")
            case State.ANSWERING if person:
                return _go("page", name=self._next_page(person), who=self._sittings.mark(person))
            case State.DEBRIEFED if person:
                return _go("done", who=self._sittings.mark(person))
            case State.UNSURE:
                return self._render("resume.html", visit, **more)
            case State.FINISHED | State.WITHDRAWN:
                return self._render(f"{visit.state}.html", visit, drops_ticks=True, **more)
        if request.method == "GET" and "who" not in request.args:
            return _go("start")
        return _message("closed", state=visit.state), 409

    def _render(self, template: str, visit: Visit, **more: Any) -> str:
        if person := visit.person:
            more |= {"person": person, "mark": self._sittings.mark(person)}
            more["next_page"] = self._next_page(person)
            more["completion"] = earned_by(person, self._study)
        return render_template(template, state=visit.state, link=visit.link, **more)

    def _ticks(self, person: Person, page: str) -> dict[str, str]:
        ticks = {}
        for each in self._study.questions(page, person.token):
            if (value := request.form.get(each.name)) in each.options:
                ticks[each.name] = request.form[each.name]
            elif value:
                abort(400)
        return ticks

    def _ticks_brought(self, visit: Visit) -> dict[str, str]:
        """From the page that someone is on. An earlier page's items have the same names."""
        page = visit.person and self._next_page(visit.person)
        if not visit.person or not page or request.form.get("_from") != page:
            return {}
        return self._ticks(visit.person, page)

    def _next_page(self, person: Person) -> str | None:
        if person.state != BEGUN:
            return None
        # Demographics may have been switched on since, and must not come between the two ratings.
        passed = {*person.pages, *["about"] * ("default" in person.pages)}
        return next(page for page in self._study.pages if page not in passed)
