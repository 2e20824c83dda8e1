"""Simulated people share browsers, and make random moves from the table of states.

They are honest but careless: they press Back into others' pages and send others' stale forms.
Everyone's ticks spell their own number, so a record shows whose answers it holds.
"""

import random
import re
import time
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from collection.people.survey.identity import IDLE_SECONDS, Sittings
from collection.people.survey.states import MOVES, Move, State
from tests.collection.crowd import hidden_fields
from tests.collection.people.test_survey import Site

PRESENT = (State.ANSWERING, State.DEBRIEFED)
RARE = (Move.DECLINE, Move.LEAVE, Move.WITHDRAW, Move.WITHDRAW_BY_CODE, Move.SAY_NOT_ME)


def state_of(page):
    return re.search('data-state="(.*?)"', page.text)[1]


@dataclass(eq=False)
class Someone:
    number: int
    link: str
    has_finished: bool = False
    has_withdrawn: bool = False
    token: str | None = None
    """From the store, as if they had noted their personal code."""
    pages: int = 0

    @property
    def ticks(self):
        digits = {"i1": 1 + self.number % 5, "i2": 1 + self.number // 5 % 5}
        digits["i3"] = 1 + self.number // 25
        return {f"i{n}": str(digits.get(f"i{n}", 3)) for n in range(1, 21)}

    @property
    def state_on_return(self):
        if self.has_withdrawn:
            return State.WITHDRAWN
        return State.FINISHED if self.has_finished else State.UNSURE


@dataclass(eq=False)
class Browser:
    client: object
    csrf_token: str = ""
    history: list = field(default_factory=list)
    """Each page that it has shown, with who was there."""
    seated: list = field(default_factory=list)


class World:
    def __init__(self, seed, monkeypatch, stack, **options):
        self.dice, self.stack, self.options, self.now = random.Random(seed), stack, options, 2e9
        monkeypatch.setattr(time, "time", lambda: self.now)
        self.browsers, self.people, self.made = [], [], Counter()
        self.restart()
        self.browsers = [Browser(self.site.app.test_client()) for _ in range(3)]

    def restart(self):
        self.stack.close()
        self.site = Site(self.stack, quota=999, completion_code="PAID", **self.options)
        self.site.store._connection.execute("PRAGMA synchronous = OFF")
        self.site.write = lambda: True
        for browser in self.browsers:
            browser.client.application = self.site.app

    def get(self, address, typed=False):
        headers = {"Sec-Fetch-Site": "none"} if typed else {}
        return self.see(self.at.client.get(address, headers=headers, follow_redirects=True))

    def post(self, page, address=None, **fields):
        # A page without a form stands for an older one in another tab.
        form = {"csrf_token": self.at.csrf_token} | hidden_fields(page.text) | fields
        address = address or page.request.url
        return self.see(self.at.client.post(address, data=form, follow_redirects=True))

    def see(self, page):
        assert page.status_code < 500
        others = [each.token for each in self.people if each.token and each is not self.who]
        assert not any(token in page.text for token in others), "saw another's personal code"
        self.at.csrf_token = hidden_fields(page.text).get("csrf_token", self.at.csrf_token)
        self.at.history.append((self.who, page))
        return page

    def sitting(self):
        """Someone comes to a browser, as the last person left it."""
        dice = self.dice
        self.at = dice.choices(self.browsers, (4, 2, 1))[0]
        if not self.people or dice.random() < 0.4:
            n = len(self.people)
            links = ("/", "/", f"/?id=p{n}", f"/?PROLIFIC_PID=p{n}&SESSION_ID=s{n}")
            self.people.append(Someone(n, dice.choice(links)))
        self.who = dice.choice(self.people[-4:])
        if dice.random() < 0.5:
            self.now += IDLE_SECONDS + 1
        else:
            self.get(self.who.link, typed=True)
        for _ in range(dice.randrange(3)):
            self.blunder()
        page, state = self.arrive()
        while MOVES[state] and dice.random() < 0.85:
            if dice.random() < 0.03:
                self.restart()
            if state in PRESENT and dice.random() < 0.3:
                page = self.reload_or_back(page)
                assert state_of(page) == state
            moves = list(MOVES[state])
            weights = [1 if move in RARE else 2 if move is Move.PAUSE else 8 for move in moves]
            move = dice.choices(moves, weights)[0]
            if (after := self.make(move, page, state)) is not None:
                self.made[state, move] += 1
                page, state = after, MOVES[state][move]
                assert state_of(page) == state, move
            self.check_records()

    def blunder(self):
        """Whatever a page of another person allows, short of saying "that was me"."""
        pages = [page for who, page in self.at.history[-25:] if who is not self.who]
        if not (pages := [page for page in pages if "who=" in page.request.url]):
            return
        page = self.dice.choice(pages)
        self.get(page.request.url)
        self.post(page, _resume="", **self.who.ticks)
        self.post(page, f"/withdraw?{page.request.query_string.decode()}", _withdraw="yes")
        self.check_records()

    def send_anothers_form(self, like):
        """It was left open in another tab, with their ticks."""
        for who, page in reversed(self.at.history):
            if who is not self.who and page.request.path == like.request.path:
                if f"who={self.mark(who)}" not in page.request.url:
                    continue
                self.post(page, **who.ticks)
                self.check_records()
                return True
        return False

    def mark(self, who):
        person = self.site.store.person(who.token or "")
        return person and Sittings(self.site.store, self.site.study.options).mark(person)

    def reload_or_back(self, page):
        own = [each for who, each in self.at.history if who is self.who]
        own = [each for each in own if each.request.query_string == page.request.query_string]
        own = [each for each in own if each.request.path.startswith(("/page", "/done"))]
        return self.get(self.dice.choice(own).request.url)

    def arrive(self):
        who, page = self.who, self.get(self.who.link, typed=True)
        if who.link == "/" and state_of(page) != State.NEW:
            # Anyone who ever began in this browser would say yes, and be telling the truth.
            if who not in self.at.seated or 'value="yes"' not in page.text:
                page = self.post(page, _resume="no")
            elif who.state_on_return is not State.UNSURE:
                page = self.post(page, _resume="yes")
        if not who.token:
            assert state_of(page) == State.NEW
            return page, State.NEW
        if state_of(page) == State.NEW:
            assert who.link == "/"
            page = self.give_code()
            state = MOVES[who.state_on_return].get(Move.GIVE_CODE, who.state_on_return)
        else:
            state = who.state_on_return
        assert state_of(page) == state and ("PAID" in page.text) == who.has_finished
        return page, state

    def give_code(self):
        page = self.post(self.get("/code"), code=self.who.token)
        if state_of(page) == State.ANSWERING:
            self.at.seated.append(self.who)
        return page

    def make(self, move, page, state):
        """None if this page does not offer the move."""
        who, query = self.who, page.request.query_string.decode()
        match move:
            case Move.AGREE:
                for _ in range(self.dice.randint(1, 2)):
                    after = self.post(page, consent="yes")
                who.token = self.site.store.people()[-1].token
                self.at.seated.append(who)
                return after
            case Move.DECLINE:
                return self.post(page, consent="no")
            case Move.HAND_IN | Move.HAND_IN_LAST if (who.pages == 2) == (move != Move.HAND_IN):
                who.pages += 1
                who.has_finished = who.pages == 3
                return self.post(page, **who.ticks)
            case Move.PAUSE if self.send_anothers_form(page):
                return self.get(page.request.url)
            case Move.PAUSE:
                self.now += (IDLE_SECONDS + 1) * (is_idle := self.dice.random() < 0.5)
                return self.get(page.request.url, typed=not is_idle)
            case Move.SAY_ME:
                self.at.seated.append(who)
                return self.post(page, _resume="yes")
            case Move.SAY_NOT_ME if "who=" in query:
                return self.post(page, _resume="no")
            case Move.LEAVE if "who=" in query:
                return self.post(page, f"/leave?{query}", _leave="yes")
            case Move.WITHDRAW:
                who.has_withdrawn = True
                self.post(form := self.get(f"/withdraw?{query}"), _withdraw="yes")
                return self.get(form.request.url.replace("withdraw", "done"))
            case Move.GIVE_CODE:
                return self.give_code()
            case Move.WITHDRAW_BY_CODE:
                who.has_withdrawn = True
                return self.post(self.get("/withdraw"), code=who.token)
        return None

    def check_records(self):
        admitted = {each.token: each for each in self.people if each.token}
        records = self.site.store.people()
        assert len(records) == len(admitted) == sum(bool(each.token) for each in self.people)
        for record in records:
            owner = admitted[record.token]
            assert (record.state == "withdrawn") == owner.has_withdrawn, "withdrawn by another"
            if not owner.has_withdrawn:
                assert record.recruit == (None if owner.link == "/" else f"p{owner.number}")
                assert len(record.pages) == owner.pages, "a page of another, or a page lost"
                assert all(ticks in ({}, owner.ticks) for ticks, _ in record.pages.values())

    def pay_everyone(self):
        for who in [each for each in self.people if each.token]:
            self.who, self.at = who, Browser(self.site.app.test_client())
            pages = [self.give_code(), *[self.get(self.who.link)] * (self.who.link != "/")]
            assert all(("PAID" in page.text) == self.who.has_finished for page in pages)


def live(seed, sittings, monkeypatch):
    Path(str(seed)).mkdir()
    with monkeypatch.context() as patch, ExitStack() as stack:
        patch.chdir(str(seed))
        world = World(seed, patch, stack, lab=seed % 3 == 2)
        for _ in range(sittings):
            world.sitting()
        world.pay_everyone()
    return world.made


@pytest.mark.parametrize("seed", range(3))
def test_no_record_mixes_people_and_every_finisher_gets_their_code(server, monkeypatch, seed):
    assert live(seed, 15, monkeypatch)


@pytest.mark.slow
def test_that_holds_through_every_move_of_the_table(server, monkeypatch):
    made = sum((live(seed, 30, monkeypatch) for seed in range(3, 18)), Counter())
    assert set(made) == {(state, move) for state in MOVES for move in MOVES[state]}
