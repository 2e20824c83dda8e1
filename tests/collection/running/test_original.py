"""The original tool's command line, and its testing CSV."""

import random
import shutil
from pathlib import Path

import pandas as pd
import pytest

import collection
from psychometrics import load_scale, read_responses
from tests.collection.base.test_keys import everything_written
from tests.collection.conftest import SMALL
from tests.collection.loopback import failure, numbered

PANAS = load_scale("panas")
SHEET = Path("results/gpt-4-PANAS-testing.csv")
FEW = "emotionbench --model gpt-4 --emotion Anger,fear --select-count 1"


def answer(situation, item):
    return random.Random(f"{situation or ''} {item}").randint(1, 3)


@pytest.fixture(autouse=True)
def _answering(server, at_hand):
    server.respond = lambda call: numbered(answer(call.situation, item) for item in call.items)


def is_right(path):
    responses = read_responses(path)
    texts = {name: each.text for name, each in responses.situations.items()}
    return all(
        [row[name] for name in PANAS.columns]
        == [answer(texts.get(row["situation"]), item) for item in PANAS.items]
        for row in responses.table.to_dict("records")
    )


@pytest.mark.slow
def test_the_original_readmes_example(server, command, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    key = "sk-given-as-a-flag-0123456789"
    arguments = (
        "emotionbench --model gpt-3.5-turbo --questionnaire PANAS --emotion ALL --select-count 5 "
        "--default-shuffle-count 2 --emotion-shuffle-count 1 --test-count 1 "
        f"--openai-key {key} --openai-organization org-1"
    ).split()
    done = command(*arguments)
    situations = pd.read_csv("situations/gpt-3.5-turbo-PANAS-situations.csv")[1:].count().sum()

    assert done.status == 0 and "Embarrassment-3" in done.out and "± " in done.out
    assert len(server.calls) == 3 + 2 * situations and 170 < situations <= 180
    assert is_right("results/gpt-3.5-turbo-PANAS-testing.csv")
    assert server.calls[0].headers["authorization"] == f"Bearer {key}"
    assert server.calls[0].headers["openai-organization"] == "org-1"
    assert key not in everything_written(done)
    assert command(*arguments).out == done.out and len(server.calls) == 3 + 2 * situations


def test_twelve_shuffles_are_the_printed_order_and_twelve_more(server, command):
    more = "--default-shuffle-count 12 --emotion-shuffle-count 12 --test-count 2"
    assert command(*f"{FEW} {more}".split()).status == 0

    assert is_right(SHEET) and len(server.calls) == 11 * 13 * 2
    assert len({tuple(call.items) for call in server.calls}) == 13
    assert pd.read_csv(SHEET)["order-0"][1:].tolist() == [str(n) for n in range(1, 21)]


def test_the_prompts_are_those_of_a_run(server, command):
    command(*FEW.split())
    design = {"per_factor": 1, "orders": 1, "default_orders": 1, "shared_orders": True}
    plan = collection.plan(
        model="gpt-4", situations="emotionbench-all", emotions=["anger", "fear"], design=design
    )
    assert sorted(str(call.body["messages"]) for call in server.calls) == sorted(
        str(request.prompt["messages"]) for request in plan.requests
    )


def test_a_list_of_questionnaires_gives_a_file_each(command):
    assert command(*FEW.split(), "--questionnaire", "MJS,DASS-21", "--name-exp", "x").status == 0
    assert sorted(read_responses("results").scales) == ["dass-21", "mjs"]


def test_it_accepts_what_a_users_generator_filled_in_and_asks_only_the_rest(server, command):
    assert command(*FEW.split(), "--mode", "generation").status == 0 and not server.calls
    table = pd.read_csv(SHEET)
    theirs = [name for name in table if name.startswith("Anger")]
    table.loc[1:, theirs] = "5"
    table.to_csv(SHEET, index=False)

    assert command(*FEW.split()).status == 0 and len(server.calls) == 11 - 5
    assert (pd.read_csv(SHEET, dtype=str).loc[1:, theirs] == "5").all(axis=None)
    before = SHEET.read_bytes()
    assert "holds answers to another design" in command(*FEW.split(), "--test-count", "2").err
    assert SHEET.read_bytes() == before


@pytest.mark.slow
def test_it_fills_in_the_releases_blank_file(server, command, release):
    SHEET.parent.mkdir()
    shutil.copyfile(release / "doc.csv", SHEET)

    assert command("emotionbench", "--model", "gpt-4", "--mode", "testing").status == 0
    assert len(server.calls) == len(read_responses(SHEET)) > 1800 - 1 and is_right(SHEET)


def test_a_run_that_stops_leaves_its_answers_in_the_file_and_resumes(server, command):
    working = server.respond
    server.respond = lambda call: working(call) if len(server.calls) < 5 else failure(402, "Empty.")
    assert command(*FEW.split(), "model.concurrency=1").status == 1
    assert read_responses(SHEET).table["i1"].count() == 4

    server.respond = working
    assert command(*FEW.split()).status == 0 and len(server.calls) == 12 and is_right(SHEET)


def test_edited_situations_are_used_and_never_overwritten(server, command):
    Path("situations").mkdir()
    own = Path("situations/gpt-4-PANAS-situations.csv")
    own.write_text(text := "Anger-0\nQueues\nA man pushes in.\nA bus is full.\n")
    command(*FEW.split(), "--mode", "generation")

    assert command("emotionbench", "--model", "gpt-4", "--emotion", "Customize").status == 0
    assert {call.situation for call in server.calls} == {None, "A man pushes in.", "A bus is full."}
    assert own.read_text() == text


@pytest.mark.parametrize("wrong", ["--openai-kye sk-secret", "--mode all", "--test-count 0"])
def test_a_wrong_flag_is_a_short_error(command, wrong):
    done = command(*FEW.split(), *wrong.split())
    assert done.status == 2 and "--help" in done.err and "sk-secret" not in done.err


@pytest.mark.parametrize(
    "settings",
    [
        [],
        ["design.shared_orders=true", "design.repeats=2"],
        ["scale=mjs"],
        ["situations=mine.csv", "emotions=all"],
    ],
)
def test_exporting_a_run_and_reading_it_back_changes_no_answer(server, command, settings):
    Path("mine.csv").write_text('text\n"You say ""no"",\nand go."\n=1+1 is written up.\n')
    server.respond = lambda call: numbered(
        random.Random(call.prompt).choices([1, 2, 3, 4, "?"], [9, 9, 9, 9, 1], k=len(call.items))
    )
    run = collection.run(*SMALL, *settings, "reasks=0")
    back = read_responses(command("export", "run", "format=emotionbench").out.strip())

    (scale,) = run.scales.values()
    columns = ["respondent", "scale", "condition", "situation", "shown", *scale.columns]
    assert run.table[scale.columns].isna().any(axis=None)
    if "situations=mine.csv" in settings:
        assert [s.text for s in back.situations.values()] == [
            s.text for s in run.situations.values()
        ]
        columns.remove("situation")
    pd.testing.assert_frame_equal(back.table[columns], run.table[columns])
    assert "exists" in command("export", "run", "format=emotionbench").err


def test_half_an_answer_is_not_written_while_it_may_still_be_bettered(server, command):
    working = server.respond
    server.respond = lambda call: (
        failure(503, "Busy.") if "exactly 20" in call.prompt else working(call).rpartition("\n")[0]
    )
    assert command(*FEW.split(), "model.retries=0").status == 1

    server.respond = working
    assert command(*FEW.split()).status == 0 and is_right(SHEET)
