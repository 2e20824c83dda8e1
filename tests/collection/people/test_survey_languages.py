"""A survey in another language, and the catalogues that word it. All people are simulated."""

import html
import random
import re
import threading
from contextlib import ExitStack
from html.parser import HTMLParser
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
from babel.messages.extract import extract_from_dir
from babel.messages.pofile import read_po, write_po
from werkzeug.serving import make_server

from collection.base.settings import Source, SurveyOptions, SurveySettings
from collection.people.survey.pages import make_app
from collection.people.survey.results import write_results
from collection.people.survey.store import open_survey
from collection.people.survey.study import make_study
from collection.people.survey.words import CATALOGUES, TEMPLATE, shipped_languages, words_for
from psychometrics import InputError, load_scale
from psychometrics.base.command_line import main
from psychometrics.cli.commands import COMMANDS
from tests.browser import chromium, cut_off, next_page, resize
from tests.collection.loopback import numbered
from tests.collection.test_manual import follow, follows  # noqa: F401

PANAS = load_scale("panas")
GERMAN = CATALOGUES / "de.po"
ITEMS = ["Gelassen", "Unter Druck", "Erschöpft", "Gereizt"]
INSTRUCTION = "Geben Sie an, wie Sie sich gerade fühlen."
SITUATIONS = {"train": "Ihr Zug fällt aus.", "keys": "Ihr Schlüssel ist weg.", "bill": "Es regnet."}
FILES = {
    "strain.yaml": "low: 1\nhigh: 5\nsensitive: false\ninstruction: Rate how you feel.\n"
    "items: [At ease, Under pressure, Worn out, On edge]\nanchors: {1: not at all, 5: very}\n",
    "de.yaml": f"translates: strain.yaml\nlanguage: de\ninstruction: {INSTRUCTION}\n"
    f"items: {ITEMS}\nanchors: {{1: gar nicht, 5: sehr}}\nsituations: {SITUATIONS}\n",
    "days.csv": "situation,text\ntrain,Your train is cancelled.\nkeys,You have lost your keys.\n"
    "bill,You walk in the rain.\n",
    "consent.txt": "Diese Studie dauert drei Minuten.",
    "help.txt": "Rufen Sie 116 123 an.",
}
STUDY = ("scale=de.yaml", "situations=days.csv", "survey.consent=consent.txt")


def entries(path):
    with path.open("rb") as file:
        return {each.id: each.string for each in read_po(file) if each.id}


def words_of(*texts):
    flat = (form for each in texts for form in ([each] if isinstance(each, str) else each))
    return set(re.findall(r"[^\W\d]+", re.sub(r"%\(\w+\)s", "", " ".join(flat)).lower()))


class Page(HTMLParser):
    """What a person reads, apart from codes, and the forms that they can send."""

    def __init__(self, text):
        super().__init__()
        self.read, self.tags, self._is_code = [], [], False
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, attrs := dict(attrs)))
        self._is_code = tag == "code"
        self.read += filter(None, map(attrs.get, ("title", "alt", "placeholder", "aria-label")))

    def handle_endtag(self, tag):
        self._is_code = False

    def handle_data(self, data):
        self.read += [] if self._is_code else [data]

    def inputs(self, kind):
        return [attrs for tag, attrs in self.tags if tag == "input" and attrs["type"] == kind]


class Person:
    def __init__(self, site, address="/"):
        self._client, self._site = site.app.test_client(), site
        self.open(address)

    def open(self, address):
        return self._see(self._client.get(address, follow_redirects=True))

    def visit(self, path):
        return self.open(f"{path}?{self.reply.request.query_string.decode()}")

    def send(self, **fields):
        hidden = {each["name"]: each["value"] for each in Page(self.reply.text).inputs("hidden")}
        address = self.reply.request.full_path
        return self._see(self._client.post(address, data=hidden | fields, follow_redirects=True))

    def answer(self, low=1, **fields):
        names = {each["name"] for each in Page(self.reply.text).inputs("radio")}
        ticks = {name: self._site.dice.randint(low, low + 2) for name in sorted(names)}
        return self.send(**ticks | fields)

    def take_part(self, **about):
        self.send(consent="yes")
        if self._site.study.demographics:
            self.send(**about)
        return self.answer().send().answer(3, check=2)

    def _see(self, reply):
        self.reply = reply
        self._site.seen.append(reply)
        return self


@pytest.fixture
def files(server):
    for name, text in FILES.items():
        Path(name).write_text(text, encoding="utf-8")


@pytest.fixture
def site(files):
    seen = []

    def site(out="people", scale="de.yaml", **options):
        options = SurveyOptions(consent="consent.txt", **options)
        settings = SurveySettings(Source(scale), Source("days.csv"), survey=options, out=out)
        study = make_study(settings)
        Path(out).mkdir()
        store = stack.enter_context(open_survey(study, Path(out)))

        def write():
            return write_results(study, store.people(), settings, Path(out))

        app, dice = make_app(study, store, write), random.Random(0)
        return SimpleNamespace(study=study, store=store, app=app, write=write, seen=seen, dice=dice)

    with ExitStack() as stack:
        yield site


def test_every_catalogue_has_every_message_of_the_templates_and_the_code(capsys):
    methods = [("**.py", "python"), ("**.html", "jinja2")]
    found = extract_from_dir(CATALOGUES.parent, methods, {"**.html": {"silent": "false"}})
    used = {each[2] for each in found}

    assert shipped_languages() == ["en", "de", "es", "zh"] and len(used) > 90
    for path in TEMPLATE, *CATALOGUES.glob("*.po"):
        assert set(entries(path)) == used, path.name
    for code in shipped_languages()[1:]:
        words = words_for(code, PANAS)
        assert (words.base_language, words.direction, len(words.forms)) == (code, "ltr", len(used))
        assert "Model-written" in (CATALOGUES / f"{code}.po").read_text("utf-8")
    assert not capsys.readouterr().err


def test_a_german_survey_shows_no_english_word_on_any_page(site, capsys):
    paid = {"completion_code": "C1", "no_consent_code": "C2", "support": "help.txt"}
    online = site(demographics="true", attention_check=True, quota=1, **paid)
    Person(online).send(consent="no")
    Person(online, "/?id=a").take_part().visit("/withdraw").send(code="0", _withdraw="yes")
    Person(online, "/?id=a").send(_resume="no").open("/code").send(code="0")
    Person(online, "/withdraw").send(code=online.store.people()[0].token, _withdraw="yes")
    Person(online, "/?id=b").send(consent="yes").send().send().answer(i1="").answer(i1=9).open("/")
    Person(online, "/?id=b").send(_resume="yes").visit("/leave").send(_leave="yes")
    Person(online).send(consent="yes").open("/").send(_resume="yes").visit("/withdraw")
    Person(online).send(csrf_token="0").open("/?id={{x}}").open("/progress").open("/nowhere")
    Person(online).send(consent="yes" * 30_000).open("/page/default?who=0")
    Person(online).take_part().open("/next").open("/").send(_resume="no")
    lab = site("lab", lab=True, require_id=True, allow_skipping=True)
    Person(lab).open("/?id=c").send(consent="yes").send().answer(i1="").visit("/withdraw")
    Person(site("preview", preview=True, **paid)).take_part()

    german = entries(GERMAN)
    known = words_of(*german.values(), FILES["consent.txt"], FILES["help.txt"], INSTRUCTION)
    known |= words_of(*ITEMS, *SITUATIONS.values(), "gar nicht sehr")
    in_both = {"in", "code", "link", "browser", "cookies", "server", "situation", "person"}
    assert known & words_of(*german) <= in_both | {"prolific", "an", "so", "moment", "was", "am"}
    everything = ""
    for reply in online.seen:
        page = Page(reply.text)
        assert ("html", {"lang": "de", "dir": "ltr"}) in page.tags
        assert words_of(*page.read) <= known, reply.request.path
        # A browser words its own complaints in its own language.
        assert " required" not in reply.text or " novalidate" in reply.text
        everything += "".join(page.read)
    assert {reply.status_code for reply in online.seen} == {200, 400, 403, 404, 409, 413}
    unseen = [each for each in german.values() if "%" not in each and str(each) not in everything]
    assert len(unseen) < len(german) / 8, unseen
    assert not capsys.readouterr().err


def ask_a_model_the_same(site, command, server, quota, *more):
    people = site(demographics="true", quota=quota)
    for _ in range(3 * quota):
        Person(people).take_part(gender="Female", age="18 to 24")
    people.write()
    dice = random.Random(1)
    server.respond = lambda call: numbered(dice.randint(1, 5) for _ in call.items)
    done = command("run", "model=gpt-4", "from=people", "analyse=false", "out=model", *more)
    assert done.status == 0, done.err
    return "".join(text for reply in people.seen for text in Page(reply.text).read)


def test_a_model_is_asked_in_the_words_that_people_saw(site, command, server):
    few = ("design.orders=1", "design.default_orders=1")
    read = ask_a_model_the_same(site, command, server, 1, *few)
    prompts = "".join(call.prompt for call in server.calls)

    for words in (*ITEMS, *SITUATIONS.values(), INSTRUCTION, "gar nicht"):
        assert words in read and words in prompts
    assert "Your train" not in read + prompts and "Weiblich" in read
    people, model = (pd.read_csv(f"{each}/responses.csv") for each in ("people", "model"))
    assert set(people["gender"]) == {"Female"} and set(people["age"]) == {"18 to 24"}
    for column in ("scale", "situation"):
        assert set(people[column].dropna()) == set(model[column].dropna())


@pytest.mark.slow
def test_german_people_go_through_report_beside_a_model(site, command, server):
    ask_a_model_the_same(site, command, server, 12)
    assert main("psychometrics", COMMANDS, ["report", "model", "people", "out=report"]) == 0
    (found,) = Path("report").rglob("differences.csv")
    overall = pd.read_csv(found).query("level == 'overall'").iloc[0]

    # People's four items each rise by 2, and the model's by nothing.
    assert (overall["respondent"], overall["reference"]) == ("gpt-4", "people")
    assert overall["difference_mean"] == pytest.approx(-8, abs=2.5)
    assert "strain (de)" in Path("report/report.html").read_text("utf-8")


def test_qualtrics_gets_the_german_study_and_gives_the_same_values(files, command):
    done = command("export", "format=qualtrics", *STUDY, "survey.demographics=true", "out=q")
    text = html.unescape(Path("q/survey.txt").read_text("utf-8"))
    known = words_of(*entries(GERMAN).values(), FILES["de.yaml"], FILES["consent.txt"])
    assert done.status == 0 and words_of(re.sub(r"\[\[.*?]]|<br>", " ", text)) <= known
    assert SITUATIONS["train"] in text

    ratings = {f"{page}_{n}": "5 – sehr" for page in ("default", "evoked") for n in range(1, 5)}
    row = {"S001": "Ich habe es mir vorgestellt", "S002": "", "S003": "", **ratings}
    names = ["PROLIFIC_PID", "consent", "age", "gender", "employment"]
    as_labels = ["a", "Ich willige in die Teilnahme ein", "18 bis 24", "Weiblich", "Keine Angabe"]
    rows = [dict(zip(names, each, strict=True)) | row for each in (as_labels, ["b", 1, 1, 1, 5])]
    pd.DataFrame(rows).to_csv("results.csv", index=False)
    done = command("import", "results.csv", "mapping=q/mapping.yaml", "out=imported")
    assert done.status == 0, done.err
    stored = pd.read_csv("imported/responses.csv")[names[2:]].to_numpy().tolist()
    assert stored == [["18 to 24", "Female", "Prefer not to say"]] * 4


def test_what_would_be_shown_in_english_is_named(site, capsys):
    Path("consent.txt").write_text("You agree to take part in this study.")
    Path("part.yaml").write_text(
        "translates: strain.yaml\nlanguage: de\nitems: {1: Gelassen}\nsituations: {train: Zug weg}"
    )
    site("a", "part.yaml")
    said = capsys.readouterr().err
    for part in ("item 2", "anchor 5", "instruction", "(keys, bill)", "survey.consent"):
        assert part in said
    assert "item 1" not in said

    site("b", "panas", language="es")
    assert "PANAS, 3 of the situations" in capsys.readouterr().err
    Path("fr.yaml").write_text(FILES["de.yaml"].replace("language: de", "language: fr"), "utf-8")
    assert site("c", "fr.yaml").study.words.language == "en"
    assert "not in fr, so they will be in English" in capsys.readouterr().err


@pytest.mark.parametrize("given", ["fr", "zh-TW", "absent.po"])
def test_a_language_that_we_lack_leads_to_the_template(given):
    with pytest.raises(InputError, match=re.escape(str(TEMPLATE))):
        words_for(given, PANAS)


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ('msgstr "Einwilligung"', 'msgstr ""', '"Consent" has no translation'),
        ('msgstr "Einwilligung"', 'msgstr "Ein "Ja""', "in straight quotes"),
        ('msgstr "Einwilligung"', "msgstr „Einwilligung“", "in straight quotes"),
        ('msgstr "Einwilligung"', "", "missing msgstr"),
        ('msgstr "Einwilligung"', 'msgstr "100 % freiwillig"', "has a stray %"),
        ('msgid "Consent"', '#, fuzzy\nmsgid "Consent"', "is marked as fuzzy"),
        ('msgid "Consent"', 'msgid "Continue"', '"Continue" is also on line'),
        ("hier %(answer)s.", "hier %(antwort)s.", "cannot fill in %(antwort)s"),
        ("hier %(answer)s.", "hier %(answer).", "has a stray %"),
        ("hier %(answer)s.", "hier.", "needs %(answer)s"),
        ('msgstr[1] "Bitte beantworten Sie auch diese Fragen:"', "", "msgstr[0] to msgstr[1]"),
        ("Language: de", "Language: ", "needs the language's code"),
        ("plural=(n != 1)", "plural=(n)", "Plural-Forms does not choose"),
    ],
)
def test_a_broken_entry_is_named_with_its_line(tmp_path, old, new, complaint):
    text = GERMAN.read_text("utf-8")
    (path := tmp_path / "mine.po").write_text(text.replace(old, new), "utf-8")
    with pytest.raises(InputError, match=re.escape(complaint)) as error:
        words_for(str(path), PANAS)

    line = int(re.match(rf"{re.escape(str(path))}, line (\d+): ", str(error.value))[1])
    edited = text[: text.index(old)].count("\n") + 1
    assert -1 <= edited - line <= (6 if line == 2 else 3)


def test_a_missing_entry_is_an_error_except_in_english(tmp_path):
    (path := tmp_path / "mine.po").write_text(
        GERMAN.read_text("utf-8").replace('msgid "Consent"', 'msgid "Assent"'), "utf-8"
    )
    with pytest.raises(InputError, match=r'mine\.po lacks "Consent". .*template\.pot, line \d+'):
        words_for(str(path), PANAS)
    path.write_text('msgid ""\nmsgstr "Language: en_GB\\n"\nmsgid "Consent"\nmsgstr "Assent"')
    words = words_for(str(path), PANAS)
    assert [words.language, *map(words.gettext, ("Consent", "Male"))] == ["en-GB", "Assent", "Male"]


def own_catalogue(language, word):
    """The template, as a gettext editor would save it, with `word` for every English word."""

    def translated(text):
        return re.sub(r"%\(\w+\)s|[A-Za-z']+", lambda at: at[0] if "%" in at[0] else word, text)

    with TEMPLATE.open("rb") as file:
        catalogue = read_po(file)
    catalogue.locale = language
    for each in filter(lambda each: each.id, catalogue):
        forms = each.pluralizable and (translated(each.id[1]),) * catalogue.num_plurals
        each.string = forms or translated(each.id)
    with Path("mine.po").open("wb") as file:
        write_po(file, catalogue)
    return "mine.po"


def test_a_catalogues_text_stays_text(site):
    word = """<b class="x">'&amp;{{7*7}}%%"""
    marked = site(language=own_catalogue("de", word), demographics="true", attention_check=True)
    Person(marked).send(consent="yes").send().send().answer().send().answer()

    assert len(marked.seen) == 7
    for reply in marked.seen:
        page = Page(reply.text)
        assert reply.status_code == 200 and "b" not in dict(page.tags)
        read = "".join(page.read)
        assert read.count("{{7*7}}") == read.count(word[:-1]) > 0 and "%%" not in read


@pytest.mark.slow
def test_a_right_to_left_catalogue_is_mirrored_on_a_phone(site, tmp_path):
    arabic = "language: ar\nsensitive: false\nlow: 1\nhigh: 3\ninstruction: كيف تشعر الآن؟\n"
    arabic += "items: [هادئ, متوتر]\nanchors: {1: أبدا, 3: كثيرا جدا}\n"
    arabic += f"situations: {dict.fromkeys(SITUATIONS, 'ألغي قطارك في طريقك إلى المقابلة.')}"
    Path("ar.yaml").write_text(arabic, encoding="utf-8")
    app = site(scale="ar.yaml", language=own_catalogue("ar", "كلمة")).app
    server = make_server("127.0.0.1", 0, app, threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with ExitStack() as stack:
        stack.callback(server.server_close)
        stack.callback(server.shutdown)
        browser = stack.enter_context(chromium())
        resize(browser, 375)
        browser.get(f"http://127.0.0.1:{server.port}/")

        def find(selector):
            return browser.find_element("css selector", selector)

        def go_on(*ticks, button="#continue"):
            for tick in ticks:
                find(tick).click()
            with next_page(browser):
                find(button).click()

        def from_the_right(selector):
            main, box = find("main").rect, find(selector).rect
            return main["x"] + main["width"] - box["x"] - box["width"]

        assert find("html").get_attribute("lang") == "ar"
        assert from_the_right("[value=yes]") < 1 and not cut_off(browser)
        go_on(button="[value=yes]")
        go_on("#i1 input", "#i2 input")
        quote = find("blockquote")
        sides = [quote.value_of_css_property(f"border-{x}-width") for x in ("left", "right")]
        assert sides == ["0px", "4px"]
        go_on()
        go_on("#i1 input")
        find("[role=alert]")
        browser.save_screenshot(tmp_path / "rtl.png")
        assert from_the_right("#i2 input") < 30 and from_the_right("#i2 legend") < 30
        assert from_the_right("#continue") < 1 and not cut_off(browser)


@pytest.mark.slow
@follows("survey-languages.md")
def test_the_manual(follow):  # noqa: F811
    assert follow(visitors=2) == [0, 0]
