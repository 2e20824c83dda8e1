"""That people are shown the study that was meant."""

import textwrap
from pathlib import Path

import pytest

from collection.base.settings import Selection, Source, SurveyOptions, SurveySettings
from collection.people.survey.paragraphs import read_paragraphs
from collection.people.survey.qualtrics import export_qualtrics
from collection.people.survey.store import open_survey
from collection.people.survey.study import make_study
from psychometrics import InputError, load_scale
from psychometrics.answers.responses import _NOT_COVARIATES
from psychometrics.scales.loading import scale_from_dict
from psychometrics.scales.sensitivity import is_sensitive

pytestmark = pytest.mark.usefixtures("server")
EXPORT = ("export", "format=qualtrics", "survey.consent=consent.txt", "situations=mine.csv")


def write(name, text):
    Path(name).write_text(text, encoding="utf-8")
    return name


def study(scale="panas", *, per_factor=5, serve=True, **options):
    write("consent.txt", "Ja?")
    if not Path("mine.csv").exists():
        write("mine.csv", "situation,text\na,Du fällst hin.\n")
    options = SurveyOptions(consent="consent.txt", **options)
    sources = Source(scale), Source("mine.csv")
    design = Selection(per_factor)
    return make_study(SurveySettings(*sources, [], design, options, serve=serve, out="out"))


def begin_a_survey():
    Path("out").mkdir()
    with open_survey(study(), Path("out")):
        pass


def test_own_situations_that_nobody_will_see_are_named(capsys):
    rows = (f"s{n},Fear,Heights,You stand on floor {n}.\n" for n in range(7))
    write("mine.csv", "situation,emotion,factor,text\n" + "".join(rows))
    left = {f"s{n}" for n in range(7)} - set(study().situations)
    said = capsys.readouterr().err

    assert "2 of the 7 situations in mine.csv" in said and "design.per_factor=7" in said
    assert len(left) == 2 and all(name in said for name in left)
    assert len(study(per_factor=7).situations) == 7 and not capsys.readouterr().err


@pytest.mark.parametrize("name", [*_NOT_COVARIATES, "shown", "i3", "dialogue"])
def test_a_question_cannot_have_the_name_of_a_column_of_ours(name):
    write("about.yaml", f"{name}: {{question: How long, options: [a, b]}}")
    with pytest.raises(InputError, match=rf"about\.yaml: '{name}' is a column of ours"):
        study(demographics="about.yaml")


def test_a_survey_that_began_with_such_a_name_opens_and_keeps_both_columns(capsys):
    begin_a_survey()
    names = ("seconds_imagining", "about_seconds_imagining", "pets")
    write("about.yaml", "".join(f"{n}: {{question: How, options: [a, b]}}\n" for n in names))
    shown = study(demographics="about.yaml")

    assert [each.name for each in shown.demographics] == list(names)
    assert shown.about_columns(dict(zip(names, "abc", strict=True))) == {
        "about_about_seconds_imagining": "a",
        "about_seconds_imagining": "b",
        "pets": "c",
    }
    assert "are in about_about_seconds_imagining" in capsys.readouterr().err


def test_a_question_cannot_have_the_name_of_one_of_ours_in_qualtrics():
    write("about.yaml", "consent: {question: Again, options: [a, b]}")
    with pytest.raises(InputError, match="'consent' is a column of ours in Qualtrics"):
        list(export_qualtrics(study(demographics="about.yaml"), Path()))


PROSE = [
    "You are invited to a study by the University of Somewhere. It takes 10 minutes, and I will "
    "keep your answers for 5 years. If you have a question, write to Dr Ana Ruiz at "
    "ana@example.org or call the Research Ethics Committee. Taking part is voluntary.",
    "Die Teilnahme an dieser Studie ist freiwillig. Sie können Ihre Einwilligung ohne Angabe von "
    "Gründen widerrufen. Ihre Antworten werden im Institut für Psychologie aufbewahrt.",
]
KEPT = [
    "Dr Ana Ruiz, Department of Psychology, University of Somewhere\n12 High Street\nLeeds LS1 4AB",
    "Research Ethics Committee of the Faculty of Social Sciences\nethics@example.org\n0113 496 000",
    "If you are in distress, call or write at any hour:\nSamaritans: 116 123.\nShout: 85258",
    "By going on, you confirm each of the following statements:\n- I am 18 or older.\n- I agree.",
    "1. I have read the information above and have understood it.\n2. I take part freely.",
    "What will happen?\nYou will answer two questionnaires, and imagine a situation.",
    "We store\nyour age\nyour gender",
    "联系人：王老师\n地址：北京市海淀区中关村大街五十九号心理学系\n电话：010 0000",
]


@pytest.mark.parametrize("width", [40, 50, 60, 72, 80, 100, 120])
def test_wrapped_text_is_unwrapped_and_lists_and_addresses_are_not(width):
    items = [f"- {each}" for each in PROSE]
    wrapped = [textwrap.fill(each, width) for each in PROSE]
    listed = "\n".join(textwrap.fill(each, width, subsequent_indent="  ") for each in items)
    write("text.txt", "\n\n".join([*wrapped, listed, *KEPT]))

    assert read_paragraphs("text.txt") == [*PROSE, "\n".join(items), *KEPT]


def test_chinese_is_unwrapped_without_spaces():
    text = "本研究大约需要三分钟，参加完全出于自愿，您可以随时退出而无需说明任何理由。" * 2
    assert read_paragraphs(write("text.txt", textwrap.fill(text, 30))) == [text]


def test_mjs_says_what_each_kind_of_item_asks(at_hand, command):
    shown = study("mjs")
    assert command(*EXPORT, "scale=mjs", "out=q").status == 0

    often, feel = (shown.item(n).options for n in (1, 9))
    for text in shown.instruction, Path("q/survey.txt").read_text("utf-8"):
        assert "X is your spouse." in text
        assert f'"{often["1"][4:]}" to "{often["7"][4:]}", say how often' in text
        assert f'"{feel["1"][4:]}" to "{feel["7"][4:]}", say how you would feel' in text


def test_gasp_is_refused_unless_its_items_are_whole_or_it_has_begun(at_hand, command, capsys):
    with pytest.raises(InputError, match="cannot answer GASP"):
        study("gasp")
    assert "cannot answer GASP" in command(*EXPORT, "scale=gasp").err
    whole = f"translates: gasp\nlanguage: en\nitems: {[f'Would you {n}?' for n in range(16)]}\n"
    with pytest.raises(InputError, match="has no instruction"):
        study(write("whole.yaml", whole))
    assert study(write("whole.yaml", f"{whole}instruction: How likely?")).scale.n_items == 16

    begin_a_survey()
    assert study("gasp").scale.id == "gasp"
    assert "Warning: People cannot answer GASP" in capsys.readouterr().err


OWN = "low: 1\nhigh: 5\ninstruction: Wie geht es dir?\nitems: [Ruhig, Angespannt]\n"


@pytest.mark.parametrize(
    ("text", "language"),
    [(f"{OWN}language: de", None), (OWN, "de"), (OWN.replace("Ruhig", "想死"), None)],
)
def test_a_scale_in_another_language_must_say_whether_it_is_sensitive(text, language):
    with pytest.raises(InputError, match="Add `sensitive: true` or `sensitive: false`"):
        study(write("own.yaml", text), language=language)
    assert study(write("own.yaml", f"{text}\nsensitive: No"), language=language)
    write("own.yaml", f"{text}\nsensitive: true")
    with pytest.raises(InputError, match="asks about suicide"):
        study("own.yaml", language=language)
    assert study("own.yaml", allow_sensitive=True, support=write("help.txt", "116 123")).support


def test_a_begun_survey_opens_undeclared_but_is_not_served_if_sensitive(capsys):
    begin_a_survey()
    study(write("own.yaml", f"{OWN}language: de"))
    assert "Warning: Does own ask about suicide" in capsys.readouterr().err
    write("own.yaml", f"{OWN}sensitive: true")
    with pytest.raises(InputError, match="asks about suicide"):
        study("own.yaml")
    assert study("own.yaml", serve=False)


@pytest.mark.parametrize(
    ("original", "n_items", "expected", "is_recorded"),
    [
        ("bdi", 21, True, False),
        ("panas", 20, False, False),
        (f"{OWN}sensitive: true", 2, True, True),
        (f"{OWN}sensitive: false", 2, False, True),
        (OWN, 2, None, False),
    ],
)
def test_a_translation_inherits_sensitive(original, n_items, expected, is_recorded):
    source = write("own.yaml", original) if "\n" in original else original
    text = f"translates: {source}\nlanguage: es\nitems: {[f'Frase {n}' for n in range(n_items)]}\n"
    scale = load_scale(write("es.yaml", text))

    assert is_sensitive(scale) is expected
    assert ("sensitive" in scale.to_dict()) is is_recorded
    assert is_sensitive(scale_from_dict(scale.to_dict(), source="record")) is expected
    if expected:
        with pytest.raises(InputError, match=r"es\.yaml: .* and so does its translation"):
            load_scale(write("es.yaml", f"{text}sensitive: false"))


def test_sensitive_is_true_or_false_and_in_no_record_of_our_scales():
    assert "sensitive" not in load_scale("bdi").to_dict()
    with pytest.raises(InputError, match=r"own\.yaml: sensitive must be true or false"):
        load_scale(write("own.yaml", f"{OWN}sensitive: perhaps"))
