"""Shared computers and unsent ticks in Chromium at 375 px, with scripts and without."""

import threading
from contextlib import ExitStack
from dataclasses import replace

import pytest
from selenium.webdriver import Keys
from werkzeug.serving import make_server

from collection.people.survey.pages import make_app
from tests.browser import chromium, next_page, resize, wait_until
from tests.collection.people.test_survey import Site

pytestmark = pytest.mark.slow


class Phone:
    def __init__(self, browser, has_scripts):
        self.browser, self.has_scripts = browser, has_scripts

    def open(self, path):
        self.browser.get(self.url + path)
        return self.text

    def find(self, selector):
        return self.browser.find_elements("css selector", selector)

    def click(self, selector, key=None):
        with next_page(self.browser):
            element = self.find(selector)[0]
            element.send_keys(key) if key else element.click()
        assert self.find("footer")
        assert self.browser.execute_script("return document.documentElement.scrollWidth") <= 375
        return self.text

    def tick(self, value, but=()):
        self.browser.execute_script(
            "for (const each of document.querySelectorAll(`[type=radio][value='${arguments[0]}']`))"
            " if (!arguments[1].includes(each.name)) each.click()",
            *(value, list(but)),
        )

    def answer(self, value, pages):
        for _ in range(pages):
            self.tick(value)
            self.click("#continue")

    def agree(self):
        return self.click("[name=consent][value=yes]")

    def say(self, word):
        return self.click(f"[name=_resume][value={word}]")

    def back_through_history(self):
        for _ in range(self.browser.execute_script("return history.length") - 1):
            self.browser.back()
            yield self.browser.page_source

    @property
    def text(self):
        return self.find("body")[0].text

    @property
    def ticked(self):
        return len(self.find("input:checked"))

    @property
    def records(self):
        return [
            (each.recruit, {value for ticks, _ in each.pages.values() for value in ticks.values()})
            for each in self.site.store.people()
        ]


@pytest.fixture(scope="module", params=[True, False], ids=["scripts", "no scripts"])
def device(request):
    with chromium(javascript=request.param) as browser:
        yield Phone(browser, request.param)


@pytest.fixture
def serve(device, server):
    """Each survey has its own port and cookie, and starts in a new tab."""
    with ExitStack() as stack:

        def start(direction="ltr", **options):
            site = device.site = Site(stack, **options)
            study = replace(site.study, words=replace(site.study.words, direction=direction))
            http = make_server("127.0.0.1", 0, make_app(study, site.store, site.write), True)
            threading.Thread(target=http.serve_forever, args=[0.02]).start()
            stack.callback(http.shutdown)
            device.url = f"http://127.0.0.1:{http.port}"
            old = device.browser.current_window_handle
            device.browser.switch_to.new_window("tab")
            new = device.browser.current_window_handle
            device.browser.switch_to.window(old)
            device.browser.close()
            device.browser.switch_to.window(new)
            resize(device.browser, 375)
            return device

        yield start


def test_whoever_follows_a_decliner_is_not_stored_under_their_id(serve):
    phone = serve(no_consent_code="NOPE")
    phone.open("/?id=a")
    assert "NOPE" in phone.click("[name=consent][value=no]")
    phone.open("/")
    phone.agree()
    phone.answer(2, 3)
    assert phone.records == [(None, {"2"})]


def test_an_address_moved_before_consent_keeps_its_id(serve):
    phone = serve()
    phone.open("/?id=a")
    address = phone.browser.current_url
    phone.browser.delete_all_cookies()
    phone.browser.get(address)
    phone.agree()
    assert phone.records == [("a", set())]


@pytest.mark.parametrize("link", ["/", "/?id=a"])
def test_whoever_follows_someone_who_walked_away_starts_their_own(serve, link):
    phone = serve()
    phone.open(link)
    phone.agree()
    phone.answer(1, 2)
    phone.tick(1)
    phone.browser.get(phone.browser.current_url + "&again")
    assert "Who is here?" in phone.text and "Who is here?" in phone.open("/")
    phone.say("no")
    phone.agree()
    for _ in range(3):
        assert phone.ticked == 0
        phone.answer(2, 1)
    assert phone.records == [(link[5:] or None, {"1"}), (None, {"2"})]


def test_a_stale_tab_is_stored_for_nobody_else(serve):
    phone = serve()
    phone.open("/?id=a")
    phone.agree()
    phone.tick(1)
    first = phone.browser.current_window_handle
    phone.browser.switch_to.new_window("tab")
    resize(phone.browser, 375)
    phone.open("/?id=b")
    phone.agree()
    phone.browser.switch_to.window(first)
    assert "This page is closed" in phone.click("#continue")
    assert phone.records == [("a", set()), ("b", set())]
    phone.open("/?id=a")
    phone.say("yes")
    assert phone.ticked == 20 * phone.has_scripts


def test_the_next_person_cannot_withdraw_a_finisher_who_can_still_be_paid(serve):
    phone = serve(completion_code="PAID")
    phone.open("/?id=a")
    phone.agree()
    phone.answer(1, 3)
    code = phone.find("#personal-code")[0].text
    phone.open("/withdraw")
    assert "Nobody has that code" in phone.click("[name=_withdraw]")
    assert not any(code in page for page in phone.back_through_history())
    assert phone.records == [("a", {"1"})]

    phone.browser.delete_all_cookies()
    assert "PAID" in phone.open("/?id=a")
    assert "still claim your payment" in phone.open("/withdraw")
    phone.find("#code")[0].send_keys(code)
    assert "PAID" in phone.click("[name=_withdraw]") and phone.records == [(None, set())]
    phone.open("/code")
    assert "PAID" in phone.click("#code", code + Keys.ENTER)


def test_finishing_here_asks_first_leads_on_and_is_not_undone_by_back(serve):
    phone = serve()
    phone.open("/")
    phone.agree()
    phone.tick(1, but=["i4"])
    for way_out, warning in (("withdraw", "claim it first"), ("leave", "will be discarded")):
        assert warning in phone.click(f"[formaction^='/{way_out}']")
        phone.click("[name=_review]")
        assert phone.ticked == 19
    phone.click("[formaction^='/leave']")
    assert "next person" in phone.click("[name=_leave]") and phone.find("#begin")
    assert phone.browser.execute_script("return sessionStorage.length") == 0
    for page in phone.back_through_history():
        assert not any(each in page for each in ("<fieldset", "_resume", "personal-code"))


@pytest.mark.parametrize("require_id", [False, True])
def test_each_sitting_in_a_lab_starts_clean_and_ends_at_the_next_participant(serve, require_id):
    phone = serve(lab=True, require_id=require_id)
    phone.open("/")
    for number, pages in ((1, 3), (2, 1), (3, 3)):
        if require_id:
            phone.click("#id", f"p{number}{Keys.ENTER}")
        phone.agree()
        assert phone.ticked == 0
        phone.answer(number, pages)
        if pages < 3:
            phone.open("/")
            continue
        assert "Next participant" in phone.click("[name=_leave]")
        if not require_id:
            phone.click("#begin")
    assert phone.records == [(f"p{n}" if require_id else None, {str(n)}) for n in (1, 2, 3)]


def test_back_in_a_lab_starts_no_second_record(serve):
    phone = serve(lab=True)
    phone.open("/next")
    phone.click("#begin")
    phone.agree()
    phone.browser.back()
    phone.say("yes")
    phone.answer(2, 3)
    assert phone.records == [(None, {"2"})]


def test_a_debrief_left_open_hides_the_personal_code(serve, monkeypatch):
    monkeypatch.setattr("collection.people.survey.pages.IDLE_SECONDS", 0)
    phone = serve()
    phone.open("/")
    phone.agree()
    phone.answer(2, 3)
    assert phone.find("#personal-code")
    monkeypatch.setattr("collection.people.survey.identity.IDLE_SECONDS", 0)
    if not phone.has_scripts:
        phone.browser.refresh()
    wait_until(phone.browser, lambda: not phone.find("#personal-code"))


def test_ticks_survive_a_reload_back_and_a_dropped_connection(serve):
    phone = serve()
    browser = phone.browser
    phone.open("/")
    phone.agree()
    if phone.has_scripts:
        phone.tick(4)
        browser.refresh()
        assert phone.ticked == 20
        browser.back()
        phone.say("yes")
        assert phone.ticked == 20
    phone.tick(4)
    browser.set_network_conditions(offline=True, latency=0, throughput=-1)
    try:
        with next_page(browser):
            phone.find("#continue")[0].click()
        assert not phone.find("fieldset")
    finally:
        browser.delete_network_conditions()
    assert phone.records == [(None, set())]
    if phone.has_scripts:
        phone.open("/")
        phone.say("yes")
        assert phone.ticked == 20
        phone.click("#continue")
    else:
        browser.refresh()
    phone.answer(4, 1)
    assert phone.ticked == 0 and phone.records == [(None, {"4"})]
    phone.tick(5)
    browser.back()
    assert "In that situation" in phone.text and phone.ticked == 20 * phone.has_scripts


def test_enter_hands_in_no_blank_page(serve):
    phone = serve(allow_skipping=True)
    phone.open("/")
    phone.agree()
    for _ in range(2):
        assert "You left 20 questions blank" in phone.click("[type=radio]", Keys.ENTER)
    phone.tick(3, but=["i4"])
    assert "You left 1 question blank" in phone.click("#continue")
    assert phone.records == [(None, set())]
    phone.click("[name=_skip]")
    assert phone.records == [(None, {"3", ""})]


@pytest.mark.parametrize("direction", ["ltr", "rtl"])
def test_a_missed_items_name_is_in_view(serve, direction):
    phone = serve(direction)
    phone.open("/")
    phone.agree()
    missed = phone.find("fieldset")[12].get_attribute("id")
    phone.tick(3, but=[missed])
    phone.click("#continue")

    def box(selector):
        script = "return arguments[0].getBoundingClientRect()"
        return phone.browser.execute_script(script, phone.find(selector)[0])

    assert 0 <= box("[role=alert] a")["top"] < 700 and phone.ticked == 19
    phone.find("[role=alert] a")[0].click()
    assert 0 <= box(f"#{missed} legend")["top"] < 100
    assert (box(f"#{missed} input")["left"] > 375 / 2) == (direction == "rtl")


def test_a_preview_can_be_walked_again(serve):
    phone = serve(preview=True, quota=1)
    phone.open("/")
    for _ in range(2):
        assert "This is a preview" in phone.agree()
        phone.answer(1, 3)
        assert "Consent" in phone.click("header a")
