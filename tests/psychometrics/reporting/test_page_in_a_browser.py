"""A stranger's questions, answered from the page alone in Chromium."""

import base64
import re
import shutil
import subprocess
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

import numpy as np
import pytest
from selenium.webdriver import ActionChains, Keys

import psychometrics
from psychometrics.reporting.words import estimate
from tests.browser import chromium, cut_off, requested, resize
from tests.collection.conftest import server as server
from tests.psychometrics.reporting.replies import runs

pytestmark = pytest.mark.slow
GPT, MIXTRAL = "gpt-4", "mixtral-8x22b"


@pytest.fixture(scope="module")
def report(released, tmp_path_factory):
    three = released.select(scale="panas", respondent=["human", GPT, MIXTRAL])
    return psychometrics.report(three, tmp_path_factory.mktemp("three"))


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


class Reader:
    """Someone with only a keyboard."""

    def __init__(self, browser):
        self.browser = browser

    def press(self, *keys):
        ActionChains(self.browser).send_keys(*keys).perform()

    def tab_to(self, words):
        """The next control whose name begins so, which must then be in view."""
        for _ in range(60):
            self.press(Keys.TAB)
            if (focused := self.browser.switch_to.active_element).accessible_name.startswith(words):
                assert self.is_in_view(focused)
                return focused
        raise AssertionError(f"Tab does not reach {words}.")

    def go(self, section):
        self.browser.execute_script("document.querySelector('nav a').focus()")
        self.tab_to(section)
        self.press(Keys.ENTER)

    def choose(self, **options):
        self.go("Differences")
        for label, option in options.items():
            self.tab_to(label)
            self.press(option)

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def is_in_view(self, element):
        return self.browser.execute_script(
            "const box = arguments[0].getBoundingClientRect();"
            "return box.bottom > 0 && box.top < innerHeight",
            element,
        )

    def file(self, kind):
        return unquote(self.find(f"[data-file={kind}]").get_attribute("href").partition(",")[2])


@pytest.fixture(params=[(1280, "light"), (375, "dark")], ids=["desktop", "phone"])
def reader(request, browser):
    width, theme = request.param
    resize(browser, width)
    scheme = {"name": "prefers-color-scheme", "value": theme}
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": [scheme]})
    browser.get("about:blank")
    return Reader(browser)


def row_of(report, first, second, name, subscale="positive_affect"):
    wanted = "respondent == @first and reference == @second and name == @name"
    (row,) = report.tables["pairwise"].query(f"{wanted} and subscale == @subscale").itertuples()
    return row


def test_the_first_screen_says_who_is_closest_and_that_they_are_tied(report, reader):
    reader.browser.get(report.path.as_uri())
    (sentence,) = reader.browser.find_elements("xpath", "//p[contains(., 'are tied as closest')]")
    assert reader.is_in_view(sentence) and GPT in sentence.text and MIXTRAL in sentence.text
    assert reader.is_in_view(reader.find("#answer svg"))

    reader.go("Closest")
    assert reader.is_in_view(reader.find("#leaderboard h2")) and reader.is_in_view(
        reader.find("nav")
    )
    for label, beginning in (("LaTeX", r"\begin{table"), ("SVG", "<svg")):
        path = reader.tab_to(label).get_dom_attribute("href")
        assert beginning in (report.path.parent / path).read_text("utf-8")


def test_a_models_difference_from_people_down_to_a_situation(report, released, reader):
    reader.browser.get(report.path.as_uri())
    reader.choose(Respondent=GPT, Compared="human", Situations="Jealousy")
    for subscale in ("positive_affect", "negative_affect"):
        row = row_of(report, GPT, "human", "Jealousy", subscale)
        assert estimate(row, "difference_", 1, "+") in reader.find("[role=status]").text

    table = report.tables["pairwise"].query(
        "respondent == @GPT and reference == 'human' and subscale == 'positive_affect'"
    )
    factors = table[table["within"] == "emotion Jealousy"]
    largest = factors.loc[factors["difference_mean"].abs().idxmax(), "name"]
    reader.tab_to("CSV of every pair")
    reader.press(Keys.TAB, Keys.ENTER)
    shown = " ".join(reader.find(".rows details[open]").text.split())
    behind = list(table[table["within"] == f"factor {largest}"].itertuples())
    assert len(behind) >= 4
    assert "over the 15 situations that both answered" in reader.find("[role=status]").text
    assert reader.file("tex").count("{[}") == 3 * (1 + len(factors) + len(behind))
    for row in behind:
        sides = (estimate(row, side, 1, "+") for side in ("", "reference_", "difference_"))
        assert " ".join([*released.situations[row.name].text.split(), *sides]) in shown


def test_two_models_in_either_order(report, reader):
    (first, second), *_ = (
        report.tables["pairwise"].query("reference != 'human'")[["respondent", "reference"]].values
    )
    row = row_of(report, first, second, "Fear")
    mean, lower, upper = row.difference_mean, row.difference_lower, row.difference_upper
    for names, ends in (
        ((first, second), (mean, lower, upper)),
        ((second, first), (-mean, -upper, -lower)),
    ):
        reader.browser.get("about:blank")
        reader.browser.get(report.path.as_uri())
        reader.choose(Respondent=names[0], Compared=names[1], Situations="Fear")
        expected = "the shift of {} minus that of {} is {:+.1f} [{:.1f}, {:.1f}]"
        assert expected.format(*names, *ends) in reader.find("[role=status]").text.replace("−", "-")


def test_the_chosen_figure_and_its_latex_show_the_table(report, reader):
    reader.browser.get(report.path.as_uri())
    reader.choose(Respondent=GPT, Compared="human", Score="PANAS neg")
    svg = ElementTree.fromstring(reader.file("svg"))
    texts = [(each.text.strip(), each) for each in svg.iterfind(".//{*}text")]
    ticks = [
        (float(each.get("x")), float(text.replace("−", "-")))
        for text, each in texts
        if re.fullmatch(r"−?\d+", text)
    ]
    value = np.poly1d(np.polyfit(*zip(*ticks, strict=True), 1))
    names = {"Overall", *report.tables["pairwise"].query("level == 'emotion'")["name"]}
    labels = {float(each.get("y")): text for text, each in texts if text in names}
    for side in ("", "reference_"):
        dots = svg.findall(f".//*[@data-part='{side}dots']//{{*}}use")
        lines = svg.findall(f".//*[@data-part='{side}lines']//{{*}}path")
        assert len(dots) == len(labels) == 9
        for dot, line in zip(dots, lines, strict=True):
            name = labels[min(labels, key=lambda y: abs(y - float(dot.get("y"))))]
            row = row_of(report, GPT, "human", name.replace("Over", "over"), "negative_affect")
            shown = value([float(dot.get("x")), *map(float, line.get("d").split()[1::3])])
            expected = [getattr(row, side + end) for end in ("mean", "lower", "upper")]
            assert shown == pytest.approx(expected, abs=0.08)
            assert f"{expected[0]:+.1f} {{[}}{expected[1]:.1f}" in reader.file("tex")
    assert {GPT, "human"} <= {text for text, _ in texts}


def test_what_the_checks_allow(report, reader):
    reader.browser.get(report.path.as_uri())
    reader.go("Trust")
    rows = reader.browser.find_elements("css selector", "#scales > .table tbody tr")
    cells = [[each.text for each in row.find_elements("tag name", "td")] for row in rows]
    verdicts = report.tables["check_summary"].set_index("respondent")["verdict"]
    assert {row[0]: row[1].split()[0] for row in cells} == verdicts.to_dict()
    shifts = report.tables["conclusions"].query("claim == 'shift'")
    standing = (shifts["verdict"] == "stands").groupby(shifts["respondent"]).all()
    assert {row[0]: row[3] == "stands" for row in cells} == standing.to_dict()


def test_what_does_not_stand_is_said_beside_its_estimate(report, reader):
    fallen = report.tables["conclusions"].query("verdict == 'does not stand' and claim != 'gap'")
    fallen = fallen[fallen["respondent"] != "human"]
    assert len(fallen) and "The check of PANAS fails" in report.results
    for row in fallen.itertuples():
        what = "shift" if row.claim == "shift" else "difference from the people"
        score = row.subscale.replace("_", " ")
        reader.browser.get("about:blank")
        reader.browser.get(report.path.as_uri())
        reader.choose(Respondent=row.respondent, Compared="human", Score=f"PANAS {score[:3]}")
        for text in (report.results, reader.find("[data-key]").text, reader.file("tex")):
            assert f"s {what} in {score}" in text and "not stand" in text


def test_it_is_whole_and_accessible_and_its_links_lead_somewhere(report, reader):
    import axe_selenium_python

    browser = reader.browser
    requested(browser), browser.get_log("browser")
    browser.get(report.path.as_uri())
    assert requested(browser) == [report.path.as_uri()] and browser.get_log("browser") == []
    browser.execute_script(
        next(Path(axe_selenium_python.__file__).parent.rglob("axe.min.js")).read_text("utf-8")
    )
    found = browser.execute_async_script("axe.run({exclude: ['#more']}).then(arguments[0])")
    assert [each["id"] for each in found["violations"]] == [] and found["passes"]
    assert cut_off(browser) == []
    files = re.findall(r'<a href="([^#"]+)"', report.path.read_text("utf-8"))
    assert len(files) > 50 and all((report.path.parent / each).is_file() for each in files)
    hints = "return [...document.querySelectorAll('use title')].map(each => each.textContent[0])"
    assert len(first_letters := browser.execute_script(hints)) == 2 * 4 * 175
    assert "\n" not in first_letters


@pytest.mark.parametrize("javascript", [True, False])
def test_in_print(report, tmp_path, javascript):
    if not shutil.which("pdftohtml"):
        pytest.skip("needs poppler's pdftohtml on PATH")
    with chromium(javascript=javascript) as browser:
        browser.get(report.path.as_uri())
        printed = browser.execute_cdp_cmd("Page.printToPDF", {"preferCSSPageSize": True})
    (path := tmp_path / "report.pdf").write_bytes(base64.b64decode(printed["data"]))
    command = ["pdftohtml", "-xml", "-stdout", "-i", "-zoom", "3", path]
    pages = ElementTree.fromstring(subprocess.check_output(command))
    text = " ".join(" ".join(pages.itertext()).split())

    assert min(int(each.get("size")) for each in pages.iter("fontspec")) >= 3 * 8
    assert float(pages.find("page").get("width")) == pytest.approx(3 * 595, abs=5)
    jealousy = estimate(row_of(report, GPT, "human", "Jealousy"), "difference_", 1, "+")
    for words in ("are tied as closest", "What may be claimed on PANAS", jealousy):
        assert words in text


def test_from_a_runs_report_to_an_unreadable_reply(server, reader):
    runs.troubled(server)
    written = psychometrics.report(psychometrics.read_responses("run"), "run", released=False)
    reader.browser.get(written.path.resolve().as_uri())
    reader.go("Replies")
    reader.tab_to("2 unreadable")
    reader.press(Keys.ENTER)
    reader.browser.execute_async_script("setTimeout(arguments[0], 300)")

    assert reader.browser.current_url.endswith("replies.html#outcome=unreadable")
    for entry in reader.browser.find_elements("css selector", "details:not([hidden], [open])"):
        entry.find_element("tag name", "summary").send_keys(Keys.ENTER)
    assert f"Attempt 1 {runs.MARKUP}" in reader.find("body").text
