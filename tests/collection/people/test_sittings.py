"""Who is at the browser, what they may see, and how they get paid."""

import re
import time
from pathlib import Path

import pytest

from collection.base.settings import Exclusions, Source, SurveyOptions, SurveySettings
from collection.people.survey.pages import make_app
from collection.people.survey.store import open_survey
from collection.people.survey.study import make_study
from tests.collection.people.test_survey import (
    ANSWERS,
    EVERY_PAGE,
    beside,
    personal_code,
    press,
    submit,
)
from tests.collection.people.test_survey import site as start  # noqa: F401
from tests.stored import runs

PROLIFIC = "https://app.prolific.com/submissions/complete?cc="
CODES = {"completion_code": "PAID", "no_consent_code": "NOPE", "failed_check_code": "OOPS"}


@pytest.fixture
def site(start):  # noqa: F811
    return start


def wait(monkeypatch, seconds):
    then = time.time() + seconds
    monkeypatch.setattr("time.time", lambda: then)


@pytest.mark.parametrize(("check", "code", "other"), [(2, "PAID", "OOPS"), (5, "OOPS", "PAID")])
def test_a_finisher_gets_their_code_anywhere_and_after_withdrawing(site, check, code, other):
    site = site(attention_check=True, **CODES)
    client, debrief = site.visitor("A", EVERY_PAGE, check=check)
    own = personal_code(debrief)
    assert client.get(beside(debrief, "/finish")).location == PROLIFIC + code

    def ways():
        client = site.app.test_client()
        return [site.visitor("A", ())[1], press(client, client.get("/code"), code=own.upper())]

    pages = [client.get(debrief.request.url), *ways()]
    assert press(client, pages[0], beside(debrief, "/withdraw"), _withdraw="yes").status_code == 200
    assert site.store.people()[0].pages
    form = client.get("/withdraw")
    assert "still claim your payment" in form.text
    pages += [press(client, form, code=own), *ways()]
    assert not site.store.people()[0].pages
    for page in pages:
        assert f'href="{PROLIFIC}{code}"' in page.text
        assert other not in page.text and own not in page.text


def test_withdrawing_half_way_warns_of_pay_and_earns_no_code(site):
    site = site(**CODES)
    client, page = site.visitor("A", EVERY_PAGE[:2])
    form = client.get(beside(page, "/withdraw"))

    assert "may not be paid" in form.text and "still claim" not in form.text
    for page in (*[press(client, form, _withdraw="yes") for _ in "12"], site.visitor("A", ())[1]):
        assert "You have withdrawn" in page.text and "PAID" not in page.text


@pytest.mark.parametrize(
    ("url", "expected"),
    [(None, PROLIFIC + "NOPE"), ("https://pay.example/?cc=PAID", "https://pay.example/?cc=NOPE")],
)
def test_declining_has_its_own_code(site, url, expected):
    page = site(completion_url=url, **CODES).visitor("A", consent="no")[1]
    assert f'href="{expected}"' in page.text and "PAID" not in page.text


def test_a_failed_check_without_a_code_of_its_own_gets_the_usual_one(site):
    site = site(attention_check=True, completion_code="PAID")
    assert "PAID" in site.visitor("A", EVERY_PAGE, check=5)[1].text


@pytest.mark.parametrize("name", [None, "A"])
def test_a_second_click_on_consent_admits_nobody_else(site, name):
    site = site()
    client, consent = site.visitor(name, ())
    assert submit(client, consent).request.url == submit(client, consent).request.url
    assert len(site.store.people()) == 1


def test_after_idle_minutes_ticks_wait_behind_a_question(site, monkeypatch):
    site = site()
    client, default = site.visitor()
    wait(monkeypatch, 301)
    asked = submit(client, default)
    assert "Was that you?" in asked.text and "last step: 5" in asked.text

    again = press(client, asked, _resume="yes")
    assert again.text.count(" checked") == 20 and not site.store.people()[0].pages
    assert submit(client, again).request.path == "/page/situation"


def test_a_debrief_stops_showing_the_personal_code(site, monkeypatch):
    client, debrief = site().visitor(None, EVERY_PAGE)
    wait(monkeypatch, 200)
    assert personal_code(debrief) in client.get(debrief.request.url).text
    wait(monkeypatch, 200)
    assert personal_code(debrief) not in client.get(debrief.request.url).text


def test_only_the_blanks_that_were_confirmed_are_skipped(site):
    site = site(allow_skipping=True)
    client, default = site.visitor()

    assert "You left 1 question blank" in submit(client, default, i4="").text
    assert "You left 2 questions" in submit(client, default, i4="", i5="", _skip="i4").text
    submit(client, default, i4="", _skip="i4 i5")
    assert [
        name for name, each in site.store.people()[0].pages["default"][0].items() if not each
    ] == ["i4"]


def test_the_too_fast_fill_no_place_and_progress_counts_them(site, monkeypatch):
    site = site(quota=1, attention_check=True, exclude=Exclusions(faster_than=60))
    for name, check in (("fast", 2), ("hasty", 2), ("careless", 5)):
        site.visitor(name, EVERY_PAGE, check=check)
    for name in ("slow", "steady"):
        client, page = site.visitor(name, EVERY_PAGE[:3])
        wait(monkeypatch, 61)
        submit(client, page, check=2)
    progress = client.get(f"/progress?token={site.store.progress_token}").text

    assert "2 of 2 places" in progress and "attention check: 1. Too fast: 2." in progress
    assert site.write().counts == {"too fast": 2, "failed a check": 1}
    assert "The study is full" in site.visitor("late", ())[1].text


def test_a_preview_says_so_and_starts_again_without_limit(site):
    site = site(preview=True, quota=1, require_id=True, **CODES)
    client = site.app.test_client()
    for link in ("/", "/?id=7", "/?id=7", "/?PROLIFIC_PID={{%PROLIFIC_PID%}}"):
        page = client.get(link)
        for _ in EVERY_PAGE:
            assert "This is a preview" in (page := submit(client, page)).text
        assert "PAID" in page.text and 'id="complete"' not in page.text
        assert "are saved" not in page.text


@pytest.fixture
def stored(server):
    """The survey as 7000c22 left it, and a way to get the cookies that it gave out."""
    folder = runs.restore("7000c22/survey")
    Path("consent.txt").write_text("Agree.")
    options = SurveyOptions(consent="consent.txt", quota=3, completion_code="PAID")
    settings = SurveySettings(Source("panas"), Source("builtin"), ["fear"], survey=options)
    settings.design.per_factor = 1
    with open_survey(study := make_study(settings), folder) as store:
        app = make_app(study, store, lambda: True)

        def browser_of(token, recruit):
            with (client := app.test_client()).session_transaction() as cookie:
                cookie.update(token=token, recruit=recruit, submission=f"s{recruit}")
            return client

        yield store, app, browser_of


def test_an_older_surveys_links_cookies_and_codes_still_work(stored):
    store, app, browser_of = stored
    assert [len(each.pages) for each in store.people()] == [3] * 12
    code, link = "62e9e49ce31fee24da2d", "/?PROLIFIC_PID=simulated0&SESSION_ID=ssimulated0"
    old, new = browser_of(code, "simulated0"), app.test_client()

    assert "PAID" in old.get("/done").text and old.get("/finish").location == PROLIFIC + "PAID"
    assert "PAID" in new.get(link).text
    assert "have been deleted" in press(new, new.get("/withdraw"), code=code).text
    assert [len(each.pages) for each in store.people()] == [0] + [3] * 11
    assert "PAID" in new.get(link).text


def test_a_page_that_was_open_during_the_upgrade_keeps_its_ticks(stored):
    store, _, browser_of = stored
    store.admit("0123456789abcdef0123", "late", "slate")
    client = browser_of("0123456789abcdef0123", "late")
    csrf = re.search('"csrf_token" value="(.+?)"', client.get("/page/default").text)[1]

    asked = client.post("/page/default", data={"csrf_token": csrf, **ANSWERS})
    again = press(client, asked, _resume="yes")
    assert again.text.count(" checked") == 20
    press(client, again, re.search('id="answers" action="(.+?)"', again.text)[1], **ANSWERS)
    assert list(store.people()[-1].pages) == ["default"]
