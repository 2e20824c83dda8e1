"""The survey, through Flask's test client, a real server and a real browser."""

import re
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
from selenium.webdriver import ActionChains, Keys

from benchmarks.survey_load import crowd
from collection.base.settings import Exclusions, Source, SurveyOptions, SurveySettings
from collection.people.survey.pages import make_app
from collection.people.survey.results import write_results
from collection.people.survey.serving import _Files
from collection.people.survey.store import open_survey
from collection.people.survey.study import make_study
from psychometrics import InputError, load_scale, read_responses
from tests.browser import chromium, next_page, resize
from tests.collection.crowd import Survey, hidden_fields

PANAS = load_scale("panas")
ANSWERS = {f"i{n}": 1 + n % 5 for n in range(1, 21)}
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")


class Site:
    def __init__(self, stack, scale="panas", exclude=None, **options):
        Path("consent.txt").write_text("Agree <b>freely</b>.")
        Path("mine.csv").write_text("situation,text\na,<script>You fall.\nb,You trip.\n")
        options = SurveyOptions(consent="consent.txt", **options)
        self.settings = SurveySettings(Source(scale), Source("mine.csv"), survey=options)
        self.settings.exclude = exclude or Exclusions()
        self.study = make_study(self.settings)
        self.store = stack.enter_context(open_survey(self.study, Path()))
        self.app = make_app(self.study, self.store, self.write)

    def write(self):
        return write_results(self.study, self.store.people(), self.settings, Path())

    def visitor(self, name=None, through=("consent",), **answers):
        client = self.app.test_client()
        page = client.get(f"/?PROLIFIC_PID={name}&SESSION_ID=s" if name else "/")
        for _ in through:
            page = submit(client, page, **answers)
        return client, page


EVERY_PAGE = ("consent", "default", "situation", "evoked")


def submit(client, page, **changes):
    form = {**hidden_fields(page.text), "consent": "yes", **ANSWERS, **changes}
    return client.post(page.request.full_path, data=form, follow_redirects=True)


def press(client, page, address=None, **button):
    """Sends only the button, and what the page hides."""
    form = hidden_fields(page.text) | button
    return client.post(address or page.request.full_path, data=form, follow_redirects=True)


def beside(page, path):
    """Another address of the same sitting."""
    return f"{path}?{page.request.query_string.decode()}"


def personal_code(page):
    return re.search('id="personal-code".*?>(.+?)<', page.text)[1]


@pytest.fixture
def site(server):
    with ExitStack() as stack:
        yield lambda **options: Site(stack, **options)


def test_reload_back_and_double_submission_change_nothing(site):
    site = site()
    client, default = site.visitor("A")
    assert re.findall("<legend>.*", client.get(default.request.url).text) == re.findall(
        "<legend>.*", default.text
    )
    situation = submit(client, default)

    assert submit(client, default, i1=5).request.path == "/page/situation"
    for path in ("/page/default", "/page/evoked", "/done", "/finish", "/page/other"):
        assert (
            client.get(beside(default, path), follow_redirects=True).request.path
            == "/page/situation"
        )
    evoked = submit(client, situation)
    assert [submit(client, evoked, i2=n).request.path for n in (1, 2)] == ["/done"] * 2
    site.write()
    table = read_responses("responses.csv").table
    assert table[["condition", "i1", "i2"]].to_numpy().tolist() == [
        ["default", 2, 3],
        ["evoked", 2, 1],
    ]
    assert table["shown"][0].split() == re.findall(r'<fieldset id="i(\d+)', default.text)
    assert table["shown"].nunique() == 2


def test_a_missing_answer_is_asked_for_and_the_others_are_kept(site):
    client, default = site().visitor()
    page = submit(client, default, i4="")

    assert '<a href="#i4">Upset' in page.text and page.text.count(" checked") == 19
    assert submit(client, default, i4=6).status_code == 400


def test_one_person_counts_once_and_an_id_alone_opens_nothing(site):
    site = site()
    site.visitor("abc", EVERY_PAGE[:2])
    elsewhere = site.app.test_client()
    resumed = press(elsewhere, elsewhere.get("/?PROLIFIC_PID=ABC&SESSION_ID=s"), _resume="yes")
    stranger = site.app.test_client().get("/?PROLIFIC_PID=abc", follow_redirects=True)

    assert resumed.request.path == "/page/situation" and "link is incomplete" in stranger.text
    assert "Was that you?" in elsewhere.get("/?PROLIFIC_PID=abc&SESSION_ID=new").text
    submit(elsewhere, elsewhere.get("/?PROLIFIC_PID=other"))
    assert submit(elsewhere, resumed).status_code == 409
    assert [list(each.pages) for each in site.store.people()] == [["default"], []]


def test_places_are_balanced_limited_and_released(site, monkeypatch):
    site = site(quota=2, attention_check=True)
    site.visitor("done", EVERY_PAGE, check=2)
    site.visitor("careless", EVERY_PAGE, check=5)
    idle = [site.visitor(f"idle{n}") for n in range(3)]
    finished, active = site.store.places_taken()
    assert finished + active == {"a": 2, "b": 2}
    assert "The study is full" in site.visitor("late", ())[1].text

    now = time.time()
    monkeypatch.setattr("time.time", lambda: now + 31 * 60)
    assert site.visitor("later")[1].request.path == "/page/default"
    client, page = idle[0]
    assert (
        submit(client, press(client, submit(client, page), _resume="yes")).request.path
        == "/page/situation"
    )
    assert site.write().counts == {"failed a check": 1, "unfinished": 4}
    site.settings.exclude = Exclusions(unfinished=False, failed_checks=False)
    assert len(site.write().rows) == 2 + 2 + 1


def test_withdrawing_deletes_the_answers_from_every_file(site):
    site = site()
    _, debrief = site.visitor("5f00aa-own-id", EVERY_PAGE)
    site.write()
    assert "5f00aa-own-id" in Path("recruitment.csv").read_text()
    assert "5f00aa" not in Path("responses.csv").read_text() + Path("study.json").read_text()
    elsewhere = site.app.test_client()
    form = elsewhere.get("/withdraw")

    assert submit(elsewhere, form, code="wrong").status_code == 404
    assert "deleted" in submit(elsewhere, form, code=personal_code(debrief)).text
    everything = b"".join(path.read_bytes() for path in Path().iterdir())
    assert b"5f00aa" not in everything and b'"i7"' not in everything
    assert not Path("responses.csv").exists() and "withdrew" in Path("exclusions.csv").read_text()
    assert "You have withdrawn" in site.visitor("5f00aa-own-id", ())[1].text


@pytest.mark.parametrize(
    "held", ["responses.csv", "study.json", "exclusions.csv", "recruitment.csv"]
)
def test_a_file_in_use_holds_back_no_other_and_follows_a_withdrawal_later(
    site, monkeypatch, capsys, held
):
    site = site()
    files = _Files(site.study, site.store, site.settings, Path())
    site.app = make_app(site.study, site.store, files.try_to_write)
    site.visitor("stays", EVERY_PAGE)
    client, _ = site.visitor("leaves", EVERY_PAGE)
    files.write()
    move = Path.replace

    def as_on_windows(path, target):
        if Path(target) == Path(held):
            raise PermissionError(13, "Permission denied")
        return move(path, target)

    def stale():
        current = {
            "responses.csv": lambda text: "p2" not in text,
            "study.json": lambda text: "withdrew" in text,
            "exclusions.csv": lambda text: "withdrew" in text,
            "recruitment.csv": lambda text: "leaves" not in text,
        }
        return [name for name, test in current.items() if not test(Path(name).read_text("utf-8"))]

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", as_on_windows)
        page = submit(client, client.get("/withdraw"), code=site.store.people()[1].token)
    assert page.status_code == 200 and "could not be updated yet" in page.text
    assert stale() == [held] and held in capsys.readouterr().err

    stops = iter([False, True])
    files.keep_current(SimpleNamespace(wait=lambda seconds: next(stops)))
    assert stale() == []


def test_old_mac_line_ends_part_paragraphs_and_an_empty_file_of_questions_is_refused(site):
    Path("debrief.txt").write_bytes(b"Thanks.\r\rWrite to us.\r")
    assert list(site(debrief="debrief.txt").study.debrief) == ["Thanks.", "Write to us."]
    Path("about.yaml").write_text("")
    with pytest.raises(InputError, match=r"about\.yaml is empty"):
        site(demographics="about.yaml")


def test_what_is_shared_holds_no_completion_code_or_path(site, tmp_path):
    (text := tmp_path / "private.txt").write_text("Thanks.")
    (about := tmp_path / "private.yaml").write_text("pet: {question: A pet, options: [Yes, No]}")
    paths = {"debrief": str(text), "support": str(text), "demographics": str(about)}
    site = site(completion_code="C0DE", completion_url="https://pay.example/go", **paths)
    site.visitor("A", ("about", *EVERY_PAGE))
    site.write()
    shared = Path("study.json").read_text("utf-8")

    assert not re.search(r"C0DE|pay\.example|private|consent\.txt|127\.0", shared)
    assert '"quota": 7' in shared
    assert sys.platform == "win32" or Path("recruitment.csv").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("through", [EVERY_PAGE, EVERY_PAGE[:2]])
def test_finishing_on_a_shared_computer_leaves_nothing_to_the_next_person(site, through):
    site = site()
    client, page = site.visitor(None, through)
    (first,) = site.store.people()
    assert '"/leave?who=' in page.text

    assert "next person" in press(client, client.get(beside(page, "/leave")), _leave="yes").text
    for path in ("/", "/done", "/page/situation", "/withdraw", "/leave"):
        for address in (path, beside(page, path)):
            text = client.get(address, follow_redirects=True).text
            assert first.token not in text and "<blockquote" not in text and "_resume" not in text
    assert submit(client, client.get("/")).request.path == "/page/default"
    assert site.store.people()[0] == first and len(site.store.people()) == 2


def test_an_id_on_another_device_resumes_only_once_confirmed(site):
    site = site()
    own, other, early = (site.app.test_client() for _ in range(3))
    opened_before = early.get("/?id=7")
    submit(own, submit(own, own.get("/?id=7")))
    (person,) = site.store.people()

    assert "Was that you?" in submit(early, opened_before).text
    assert "Was that you?" in (asked := other.get("/?id=7")).text
    for path in ("/page/situation", "/withdraw", "/leave"):
        text = other.get(path, follow_redirects=True).text
        assert person.token not in text and "<blockquote" not in text
    assert "a link of your own" in press(other, asked, _resume="no").text
    resumed = press(other, other.get("/?id=7"), _resume="yes")
    assert resumed.request.path == "/page/situation" and site.store.people() == [person]
    assert " checked" not in other.get(beside(resumed, "/page/default"), follow_redirects=True).text

    asked = early.get("/?id=7")
    submit(other, submit(other, resumed))
    assert "already taken part" in press(early, asked, _resume="yes").text


def test_prolifics_unfilled_placeholder_is_refused(site):
    assert site().visitor("{{%PROLIFIC_PID%}}", ())[1].status_code == 400


def test_questions_added_later_do_not_come_between_the_questionnaires(site):
    before = site()
    before.visitor("A", EVERY_PAGE[:3])
    after = site(demographics="true")
    client = after.app.test_client()
    page = press(client, client.get("/?PROLIFIC_PID=A&SESSION_ID=s"), _resume="yes")

    assert page.request.path == "/page/evoked" and submit(client, page).request.path == "/done"
    assert after.visitor("B")[1].request.path == "/page/about"


def test_forged_large_and_prying_requests_are_refused(site):
    site = site()
    client, default = site.visitor()

    assert client.post("/page/default", data=ANSWERS).status_code == 400
    assert submit(client, default, padding="x" * 70_000).status_code == 413
    assert [client.get(f"/progress{query}").status_code for query in ("", "?token=é")] == [403] * 2
    assert "0 of 14 places" in client.get(f"/progress?token={site.store.progress_token}").text
    assert site.store.people()[0].pages == {}


def test_declining_stores_nothing_and_texts_stay_text(site):
    site = site()
    client, consent = site.visitor("A", ())

    assert "&lt;b&gt;freely" in consent.text
    assert "Nothing was stored" in submit(client, consent, consent="no").text
    assert site.store.people() == []
    pages = [site.visitor(name, EVERY_PAGE[:2])[1].text for name in "AB"]
    assert sum("&lt;script&gt;You fall" in page for page in pages) == 1


def test_bdi_needs_a_setting_and_a_text_of_support(site, at_hand):
    Path("help.txt").write_text("Call 116 123.")
    for options in ({}, {"allow_sensitive": True}, {"support": "help.txt"}):
        with pytest.raises(InputError, match="asks about suicide"):
            site(scale="bdi", **options)
    page = site(scale="bdi", allow_sensitive=True, support="help.txt").visitor()[1].text

    assert "Call 116 123." in page and page.count("Which statement describes you") == 21


def test_what_people_have_seen_cannot_change(site, command):
    site().visitor()
    Path("other.csv").write_text("situation,text\na,You fly.\nb,You swim.\n")
    same = ("survey", "survey.consent=consent.txt", "out=.", "serve=false")

    assert "were given the situation" in command(*same, "situations=other.csv").err
    assert "left out: unfinished" in command(*same, "situations=mine.csv").out


@posix_only
def test_from_a_prolific_link_to_its_completion_by_keyboard_on_a_phone(server, tmp_path):
    import axe_selenium_python

    axe = next(Path(axe_selenium_python.__file__).parent.rglob("axe.min.js")).read_text("utf-8")
    options = ("survey.demographics=true", "survey.attention_check=true")
    completion = f"survey.completion_url={server.url}/complete?cc=C0DE"
    with Survey(tmp_path, *options, completion) as survey, chromium() as browser:
        resize(browser, 360)

        def strike(*keys):
            ActionChains(browser, duration=0).send_keys(*keys).perform()

        def audit():
            browser.execute_script(axe)
            found = browser.execute_async_script("axe.run().then(arguments[0])")
            assert [each["id"] for each in found["violations"]] == [] and found["passes"]
            assert browser.execute_script("return document.documentElement.scrollWidth") <= 360

        def go_on(choose=None):
            audit()
            for legend in browser.find_elements("tag name", "legend"):
                strike(Keys.TAB, Keys.SPACE, *[Keys.DOWN] * (choose(legend.text) - 1))
            with next_page(browser):
                strike(Keys.TAB, Keys.ENTER)

        for address in (survey.progress_url, f"{survey.url}/withdraw", f"{survey.url}/progress"):
            browser.get(address)
            audit()
        browser.get(f"{survey.url}/?PROLIFIC_PID=5f00aa&STUDY_ID=1&SESSION_ID=2")
        go_on()
        go_on(lambda question: 2)
        go_on(lambda item: 1 + len(item) % 5)
        with next_page(browser):
            browser.back()
        assert "/page/situation?" in browser.current_url
        go_on()
        go_on(lambda item: 1 + PANAS.items.index(item) % 5 if item in PANAS.items else 2)
        go_on()
        assert "complete?cc=C0DE" in server.downloads
        browser.get(f"{survey.url}/?id=lab")
        go_on()
        with next_page(browser):
            browser.find_element("css selector", "[formaction^='/leave']").click()
        go_on()
        audit()
        browser.get(f"{survey.url}/?id=lab")
        assert "Was that you?" in browser.page_source
        go_on()
        assert "/page/about?" in browser.current_url

    table = read_responses(tmp_path / "people").table
    assert table[PANAS.columns].to_numpy().tolist() == [
        [1 + len(item) % 5 for item in PANAS.items],
        [1 + n % 5 for n in range(20)],
    ]
    assert set(table["gender"]) == {"Male"} and (table["seconds"].astype(float) > 0).all()
    assert "Traceback" not in survey.said


@posix_only
@pytest.mark.slow
@pytest.mark.parametrize("people", [1266])
def test_a_crowd_through_two_kills_is_stored_exactly_once_and_balanced(server, tmp_path, people):
    visitors = crowd(tmp_path, people)
    table = read_responses(tmp_path / "people").table.set_index(["person", "condition"])
    person_of = pd.read_csv(tmp_path / "people/recruitment.csv", index_col="id")["person"]
    stored = table[PANAS.columns].to_dict("index")

    assert len(stored) == 2 * people and person_of.is_unique
    for visitor in visitors:
        for page in ("default", "evoked"):
            assert stored[person_of[visitor.name], page] == visitor.acknowledged[page]
    sizes = table.xs("evoked", level="condition")["situation"].value_counts()
    assert len(sizes) == 180 and sizes.max() - sizes.min() <= 1
