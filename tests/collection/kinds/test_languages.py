"""A translated scale against the mock server: its prompts, its warnings and its comparisons."""

import json
import random
from pathlib import Path

import pandas as pd
import pytest

import collection
import psychometrics
from psychometrics.base.command_line import main
from psychometrics.cli.commands import COMMANDS
from psychometrics.scales import load_scale
from tests.collection import german
from tests.collection.conftest import SMALL
from tests.collection.german import english_in, write_translation
from tests.collection.loopback import numbered
from tests.collection.test_manual import follow, follows  # noqa: F401

GERMAN = (*SMALL, "scale=panas-de.yaml")
BOTH = "arms: {en: {}, de: {scale: panas-de.yaml}}"
PANAS = load_scale("panas")


def experiment(text):
    Path("study.yaml").write_text(text, encoding="utf-8")
    return "experiment=study.yaml"


def sent(call):
    return "\n".join(message["content"] for message in call.body["messages"])


def warnings(finished):
    lines = (finished.out + finished.err).splitlines()
    return " ".join(line for line in lines if line.startswith("Warning:"))


def simulated(call):
    """Situations add about one answer to each negative item, and in German two."""
    noise, situation = random.Random(sent(call)), german.situation_of(call)
    lift = bool(situation) * (1 + german.is_german(call))
    common, answers = [noise.gauss(0, 0.4), noise.gauss(0, 0.4)], []
    for item in call.items:
        number = PANAS.items.index(german.IN_ENGLISH.get(item, item)) + 1
        is_negative = number in PANAS.subscales["negative_affect"]
        mean = (2 + lift if is_negative else 3) + common[is_negative]
        answers.append(min(5, max(1, round(noise.gauss(mean, 0.5)))))
    return numbered(answers)


@pytest.mark.parametrize("form", ["text", "json", "probabilities"])
def test_german_prompts_and_reminders_hold_no_english(server, command, form):
    write_translation()
    server.respond = lambda call: "Hm."
    arms = f"arms: {{plain: {{}}, nurse: {{system: {german.NURSE}, reverse_scale: true}}}}"
    small = ("design.orders=1", "design.default_orders=1", f"model.format={form}")

    planned = command("plan", *GERMAN, *small, experiment(arms))
    if form == "probabilities":
        prompts = [json.dumps(each.prompt["messages"]) for each in plan(*small).requests]
    else:
        command("run", *GERMAN, *small, "experiment=study.yaml")
        prompts = list(map(sent, server.calls))
        assert sum("Lass nichts aus" in each for each in prompts) == len(prompts) / 3

    assert planned.status == 0 and not warnings(planned)
    assert prompts and not english_in(" ".join(prompts))
    assert all(("5 = kaum" in each) == ("Pflegekraft" in each) for each in prompts)


def plan(*more):
    return collection.plan(*GERMAN, *more, "experiment=study.yaml")


def test_the_embedded_models_prompt_is_german_too(server, command):
    local = (*GERMAN[1:], "model=local")
    write_translation()
    prompts = [q for each in collection.plan(*local).requests for q in each.prompt["questions"]]
    assert not english_in(" ".join(prompts)) and "bis 5 (sehr stark)?" in prompts[-1]

    write_translation(without=["question", "system", "layout"])
    assert "for: question." in warnings(command("plan", *local))


@pytest.mark.parametrize(
    ("key", "named"),
    [
        *((key, f"for: {key}.") for key in ("system", "rating", "introduction", "instruction")),
        ("layout", "for: layout.text."),
        ("reminders", "for: reminders.text, reminders.again."),
        ("anchors", "for: anchor 1, anchor 2,"),
        ("items", "for: item 1, item 2,"),
        ("situations", "for: 5 of the situations (Anger-0_"),
        ("texts", 'for: the arms\' texts ("You are a nurse.")'),
    ],
)
def test_a_missing_part_is_named(server, command, key, named):
    write_translation(without=[key])
    study = experiment(f"arms: {{nurse: {{system: {german.NURSE}}}}}")

    assert named in warnings(command("plan", *GERMAN, study))


def test_a_run_warns_too(server, command):
    write_translation(without=["system"])
    assert "mix languages" in warnings(command("run", *GERMAN))


def test_texts_that_are_german_already_need_no_translation(server, command):
    write_translation(without=["translates", "situations"], low=1, high=5)
    Path("own.csv").write_text("text\nDein Zug fällt ohne Ansage aus.\n", encoding="utf-8")
    study = experiment("arms: {own: {system: Du bist eine Lehrkraft.}}")

    finished = command("plan", "model=gpt-4", "scale=panas-de.yaml", "situations=own.csv", study)

    assert finished.status == 0 and not warnings(finished) and "Folgendes: „Dein" in finished.out


def test_joined_texts_are_translated_piece_by_piece(server, command):
    write_translation(texts={german.NURSE: "Du pflegst.", "Be brief.": "Sei knapp."})
    arms = f"a: {{system: {german.NURSE} Be brief.}}, b: {{system: {german.NURSE} You are old.}}"

    finished = command("plan", *GERMAN, experiment(f"arms: {{{arms}}}"))

    assert "[system] Du pflegst. Sei knapp. Du füllst" in finished.out
    assert 'texts ("You are a nurse. You are old.")' in warnings(finished)


def test_arms_share_situations_and_orders_but_not_the_papers_people(server):
    write_translation()
    collection.run(*SMALL, experiment(BOTH))

    responses = psychometrics.read_responses("run")
    en, de = (
        rows[["situation", "order", "shown"]].to_numpy().tolist()
        for _, rows in responses.table.groupby("scale")
    )
    assert en == de and len(en) == 12 and len(responses.situations) == 5
    assert responses.scales["panas-de"].words["system"] == german.WORDS["system"]
    checked = psychometrics.check(responses, brief=True).summary.set_index("arm")["against"]
    assert checked.to_dict() == {"en": "human (released)", "de": "gpt-4 [en]"}


def test_each_translated_arm_is_checked_against_its_own_original(server):
    write_translation()
    nurse, de = f"system: {german.NURSE}", "scale: panas-de.yaml"
    arms = f"a: {{{de}, {nurse}}}, panas: {{}}, b: {{{nurse}}}, panas-de: {{{de}}}"

    responses = collection.run(*SMALL, experiment(f"arms: {{{arms}}}"))

    against = psychometrics.check(responses, brief=True).summary.set_index("arm")["against"]
    assert against[["a", "panas-de"]].tolist() == ["gpt-4 [b]", "gpt-4 [panas]"]


def test_a_resume_costs_nothing_and_notices_a_changed_word(server, command):
    write_translation()
    command("run", *GERMAN)
    server.calls.clear()
    assert command("run", *GERMAN).status == 0 and not server.calls

    write_translation(system="Antworte ehrlich.")
    finished = command("run", *GERMAN, "design.orders=3")
    assert finished.status == 2 and "the scale's system was Du füllst" in finished.err


def test_the_releases_wording_is_flagged_and_can_be_avoided(at_hand, command):
    write_translation()
    Path("panas-en.yaml").write_text("{translates: panas, language: en}")
    study = (*SMALL, "situations=builtin", experiment(BOTH))

    assert "differ in more than language" in command("plan", *study).out
    alike = command("plan", *study, "scale=panas-en.yaml")
    assert "more than language" not in alike.out and not warnings(alike)


@pytest.mark.compiles
def test_the_contrast_and_the_invariance_of_two_languages(server):
    write_translation()
    server.respond = simulated
    design = ("design.orders=20", "design.default_orders=100")
    responses = collection.run(*SMALL, *design, experiment(BOTH))

    for names in ({}, {"first": "de", "second": "en"}):
        table = psychometrics.contrast(responses, **names).contrasts
        rows = table.query("level == 'overall' and scope == 'tested'").set_index("subscale")
        assert rows["paired"].all() and set(rows["contrast"]) == {"de − en"}
        assert rows["lower"]["negative_affect"] < 10 < rows["upper"]["negative_affect"] + 0.5
        assert rows["lower"]["positive_affect"] < 0 < rows["upper"]["positive_affect"]
    items = psychometrics.check(responses).item_invariance
    assert len(items.query("against == 'gpt-4 [en]' and condition == 'evoked'")) == 20
    assert set(psychometrics.fit(responses).differences["arm"]) == {"en"}


@pytest.mark.slow
@pytest.mark.parametrize("more", ["", ", calm: {system: Stay calm.}"])
def test_a_contrast_that_cannot_be_made_is_named_everywhere(server, command, capsys, more):
    Path("other.yaml").write_text("{low: 1, high: 5, items: [Strong, Upset, Proud]}")
    server.respond = lambda call: "No." if "Be silent" in sent(call) else simulated(call)
    arms = f"en: {{}}, other: {{scale: other.yaml}}, mute: {{system: Be silent.}}{more}"
    reasons = [
        "The contrast mute − en cannot be made: in the arm mute, no Default questionnaire",
        "The contrast other − en cannot be made: its arms are on different scales, other and panas",
    ]

    ran = command("run", *SMALL, "design.default_orders=6", experiment(f"arms: {{{arms}}}"))
    status = main("psychometrics", COMMANDS, ["contrast", "run", "out=contrast"])
    of_contrast = capsys.readouterr()
    main("psychometrics", COMMANDS, ["report", "run", "out=report"])

    assert reasons[1] in warnings(ran) and status == (0 if more else 2)
    notes = " ".join(pd.read_csv("report/contrast_notes.csv")["note"])
    page = Path("report/report.html").read_text("utf-8")
    for text in ("".join(of_contrast), capsys.readouterr().out, notes, page):
        assert all(reason in " ".join(text.split()) for reason in reasons), text[:3000]


@pytest.mark.compiles
def test_arms_without_answers_or_shared_situations_are_named(server):
    server.respond = simulated
    arms = "arms: {usual: {}, dull: {situations: neutral}, scared: {emotions: [fear]}}"
    responses = collection.run(*SMALL, "design.default_orders=6", experiment(arms))

    notes = " ".join(psychometrics.contrast(responses).notes["note"])

    assert "scared − usual cannot be made: the arm scared has no answers" in notes
    assert "The arms of dull − usual share no situation" in notes


@pytest.mark.slow
@follows("languages.md")
def test_the_manual(follow, mirror):  # noqa: F811
    mirror.respond = lambda call: numbered(
        random.Random(f"{sent(call)}{item}").randint(1, 3) + ("Stell" in call.prompt)
        for item in call.items
    )
    assert follow()[0] == 0


@pytest.mark.slow
def test_a_mistranslated_item_is_found(server):
    def mistranslated(call):
        answers = [int(line[-1]) for line in simulated(call).splitlines()]
        pairs = zip(call.items, answers, strict=True)
        return numbered(min(5, answer + 2 * (item == "Hellwach")) for item, answer in pairs)

    write_translation()
    server.respond = mistranslated
    responses = collection.run(*SMALL, "design.orders=30", experiment(BOTH))

    items = psychometrics.check(responses, brief=True).item_invariance
    own = items.query("against == 'gpt-4 [en]' and condition == 'evoked'")
    assert own["item_name"][own["dmacs"].idxmax()] == f"i{german.ITEMS.index('Hellwach') + 1}"
    assert own["suspect"][own["dmacs"].idxmax()]
