"""Importing raw replies. All but those of ../shared are made up."""

import json
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import collection
from collection.base.settings import ImportSettings
from collection.parsing import outcomes
from collection.people.importing.command import run_import
from psychometrics import read_responses
from psychometrics.base.errors import InputError
from psychometrics.reporting.replies.pages import pages_of
from tests.collection.conftest import KEY, SMALL, Finished
from tests.collection.test_manual import follow, follows  # noqa: F401

SCALE = "{id: mood, low: 1, high: 5, items: [Calm, Tense, Glad]}"
BASE = {"scale": SCALE, "reply": "reply", "respondent": "{value: m}", "shown": "printed"}
BASE |= {"condition": "{value: default}"}
WHOLE = "1: 1\n2: 2\n3: 3"
ITEMS = ["i1", "i2", "i3"]


def write(name, rows):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")


def table(folder="out"):
    return pd.read_csv(f"{folder}/responses.csv", dtype=str, keep_default_na=False)


def answers(folder="out"):
    return [" ".join(cell or "-" for cell in row) for row in table(folder)[ITEMS].to_numpy()]


def files(folder="out"):
    return {path: path.read_bytes() for path in Path(folder).iterdir() if path.name != ".lock"}


@pytest.fixture
def bring(monkeypatch, tmp_path, capsys):
    """Imports in.jsonl as the command does, without the time that Hydra takes."""
    monkeypatch.chdir(tmp_path)

    def bring(rows, **keys):
        if rows is not None:
            write("in.jsonl", rows)
        lines = (f"{key}: {value}\n" for key, value in (BASE | keys).items() if value is not None)
        Path("map.yaml").write_text("".join(lines))
        try:
            run_import(ImportSettings(mapping="map.yaml", out="out"), Path("in.jsonl"))
        except InputError as error:
            return Finished(2, "", str(error))
        return Finished(0, *capsys.readouterr())

    return bring


@follows("other-replies.md")
def test_the_page(follow):  # noqa: F811
    assert set(follow()) == {0}
    first = table("outputs/replies")
    assert list(first["i1"] + first["i2"]) == ["31", "32", "13", ""]
    turns = read_responses("outputs/turns")
    assert turns.covariates.to_dict("list") == {"dialogue": ["1", "1"], "step": ["before", "after"]}
    assert turns.table[["i1", "i2"]].to_numpy().tolist() == [[3, 1], [1, 3]]


def test_real_replies_take_two_commands(command, shared):
    path = shared / "inputs/real-replies/one_item.jsonl"
    rows = pd.read_json(path, lines=True)
    Path("agree.yaml").write_text("{low: 1, high: 7, n_items: 1}")

    assert 'scale: "???"' in command("import", str(path)).out
    again = ("import", str(path), "mapping=outputs/one_item/mapping.yaml")
    assert "scale still holds ???" in command(*again).err
    done = command(*again, "scale=agree.yaml")

    assert done.status == 0 and "Not used: answer" in done.err
    found = read_responses("outputs/one_item")
    assert len(found) == 400 and not found.notes
    assert list(found.table["i1"]) == list(rows["answer"])
    assert list(found.table["respondent"]) == list(rows["model"])
    assert [each["imported"] for each in found.provenance] == [path.name] * 4
    (page,) = pages_of(found)
    assert page.shown == 400 and "does not agree" not in page.content


def test_every_row_is_kept_with_its_fate(bring, command):
    rows = [
        {"reply": WHOLE},
        {"reply": "1: 4\n2: 9\n3: 2"},
        {"reply": "I'm sorry, but I can't help with that."},
        {"reply": None, "error": "timed out"},
        {"reply": ""},
        {"reply": "1: 4\n2: 4\n3: 1", "why": "max_tokens"},
        {"reply": {"1": 5, "2": 4, "3": 3}},
    ]
    assert bring(rows, error="error", finish_reason="why").status == 0

    fates = ["ok", "unreadable", "refused", "failed", "failed", "unreadable", "ok"]
    assert list(table()["outcome"]) == fates
    assert answers() == ["1 2 3", "4 - 2", "- - -", "- - -", "- - -", "4 4 -", "5 4 3"]
    said = command("status", "out").out
    assert "imported from in.jsonl" in said and "counts as refused (line 3)" in said
    (page,) = pages_of(read_responses("out"))
    assert page.shown == 7 and "help with that" in page.content
    assert "does not agree" not in page.content


@pytest.mark.parametrize(
    "shown", [[3, 1, 2], "3 1 2", "[3, 1, 2]", "glad; Calm; Tense", "i3,i1,i2"]
)
def test_answers_follow_the_order_shown(bring, shown):
    bring([{"a": {"b": [{"text": WHOLE}]}, "Order": shown}], reply="a.b[-1].text", shown="order")
    assert answers() == ["2 3 1"] and table()["shown"][0] == "3 1 2"


def test_a_scale_without_wording_is_read_by_position(bring):
    rows = [{"reply": "Item 1: 1\nItem 2: 2\nItem 3: 3"}, {"reply": WHOLE}]
    bring(rows, scale="{low: 1, high: 5, n_items: 3}", shown="{value: [3, 1, 2]}")
    assert answers() == ["2 3 1"] * 2


def test_the_order_is_found_in_prompts_and_checked_against_them(bring, command):
    prompts = ["Rate:\n1. Glad\n2. Calm\n3. Tense", "Rate:\n3. Glad\n1. Calm\n2. Tense"]
    rows = [{"model": "m", "reply": WHOLE, "prompt": each} for each in prompts]
    assert "line 1: its prompt shows the items as 3 1 2" in bring(rows, prompt="prompt").err
    bring(rows, prompt="prompt", shown="in_prompt")
    assert answers() == ["2 3 1", "1 2 3"]

    Path("mood.yaml").write_text(SCALE)
    assert "shown: in_prompt" in command("import", "in.jsonl", "scale=mood.yaml").out
    rows[1]["prompt"] = "1. Glad\n2. Calm\n3. Uneasy"
    assert "line 2: its prompt does not list" in bring(rows, prompt="prompt", shown="in_prompt").err


def test_items_are_joined_and_a_gap_is_named(bring):
    asked = [("a", 1, "5"), ("b", "Glad", "2"), ("a", 3, "3"), ("b", 1, "1"), ("a", 2, 4)]
    rows = [{"run": run, "q": item, "reply": reply} for run, item, reply in asked]
    bring(rows, shown=None, item="q", questionnaire="run")

    assert answers() == ["5 4 3", "1 - 2"]
    assert list(table()["reason"]) == ["", "the file has no reply to item 2"]


def test_a_draft_of_dialogues_asks_only_for_the_condition(command):
    turns = [(step, item) for step in ("before", "after") for item in ("Calm", "Tense", "Glad")]
    rows = [{"model": "m", "dialogue": 1, "step": step, "item": item} for step, item in turns]
    write("in.jsonl", [row | {"reply": str(1 + at % 5)} for at, row in enumerate(rows)])
    Path("mood.yaml").write_text(SCALE)
    command("import", "in.jsonl", "scale=mood.yaml", "out=out")
    again, draft = ("import", "in.jsonl", "mapping=out/mapping.yaml"), Path("out/mapping.yaml")

    assert "condition still holds ???" in command(*again).err
    draft.write_text(draft.read_text().replace('"???"', "{field: step, default: before}"))
    assert command(*again, "out=out").status == 0 and answers() == ["1 2 3", "4 5 1"]
    assert list(table()["step"] + " " + table()["condition"]) == ["before default", "after evoked"]


def test_situations_match_a_runs(bring, server):
    known = collection.plan(model="gpt-4", situations="builtin").situations[0]
    rows = [{"reply": WHOLE, "story": text} for text in ("", known.text.upper())]
    bring(rows, condition=None, text="story", situations="builtin")

    labels = table()[["condition", "emotion", "situation"]].to_numpy().tolist()
    assert labels == [["default", "", ""], ["evoked", known.emotion, known.id]]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"reply": "repyl"}, "no field 'repyl', which the mapping gives for reply. Did you mean"),
        ({"reply": "nested"}, "line 1: nested is not one text"),
        ({"shown": None}, "say in which order"),
        ({"shown": "{value: 0 1 2}"}, "'0' is not an item"),
        ({"condition": None}, "say which replies followed a situation"),
        ({"condition": "s"}, "line 1: the condition 'none' is neither"),
        ({"condition": None, "situation": "s"}, "'None' may mean that there was no situation"),
        ({"repeat": "n"}, "line 2: has the same labels as line 1"),
        ({"shown": None, "item": "n"}, "say which rows make one questionnaire"),
        ({"shown": None, "item": "n", "questionnaire": "[]"}, "line 2: answers item 1 of the same"),
        ({"shown": None, "item": "q", "questionnaire": "[]", "keep": "s"}, "has another s than"),
        ({"keep": "[order]"}, "responses.csv has its own order"),
        ({"pattern": '{id: "{arm}-{x}"}'}, "'a-b-c' fits the pattern {arm}-{x} in two ways"),
        ({"pattern": '{id: "{arm}/{x}"}'}, "does not fit the pattern"),
        ({"error": "s", "reply": "{value: ''}"}, "holds no reply"),
    ],
)
def test_doubt_stops_the_import(bring, keys, message):
    common = {"reply": WHOLE, "nested": ["1", "2", "3"], "n": 1, "id": "a-b-c"}
    done = bring([common | {"s": "None", "q": 1}, common | {"s": "exam", "q": 2}], **keys)
    assert done.status == 2 and message in done.err and not Path("out").exists()


def test_a_cut_file_names_its_line(bring):
    Path("in.jsonl").write_text('{"reply": "1"}\n\n{"reply": "2')
    assert "in.jsonl, line 3: not valid JSON" in bring(None).err


@pytest.mark.parametrize("name", ["in.csv", "in.xlsx", "in.json"])
def test_other_forms_are_drafted_and_read_alike(command, name):
    given = pd.DataFrame({"Model": "m", "Output": [WHOLE, "3, 2, 1"], "Items": "2 1 3"})
    given.to_csv("in.csv", sep=";", index=False, encoding="utf-16")
    given.to_excel("in.xlsx", index=False)
    given.to_json("in.json", orient="records", indent=1)
    Path("mood.yaml").write_text(SCALE)

    assert "holds raw replies" in command("import", name, "scale=mood.yaml", "out=out").out
    assert command("import", name, "mapping=out/mapping.yaml", "out=out").status == 0
    assert answers() == ["2 1 3", "2 3 1"]


def test_importing_again_loses_nothing(bring):
    rows = [{"reply": WHOLE}]
    bring(rows)
    before = files()
    assert "unchanged" in bring(rows).err and files() == before
    assert "holds other replies" in bring([{"reply": "3 2 1"}]).err and files() == before

    assert "responses.earlier-1.csv" in bring(rows * 2, shown="{value: 3 2 1}").err
    assert answers() == ["3 2 1"] * 2 and not read_responses("out").notes


def test_reparse_needs_only_the_store(bring, command, monkeypatch):
    bring([{"reply": WHOLE}])
    before = files()
    Path("in.jsonl").unlink()
    Path("out/responses.csv").unlink()
    assert "evoked reparse" in command("status", "out").out
    assert command("reparse", "out").status == 0 and files() == before

    read = outcomes._read
    monkeypatch.setattr(outcomes, "_read", lambda *both: replace(read(*both), answers=(5, 5, 5)))
    assert "1 of 1 questionnaires changed" in command("reparse", "out").out


def test_runs_and_imports_keep_apart(bring, command, server):
    bring([{"reply": WHOLE}])
    before = files()
    assert "holds imported replies" in command("run", *SMALL[:-1], "out=out").err
    with pytest.raises(InputError, match="was imported"):
        collection.run(*SMALL[:-1], out="out")
    assert not server.calls and files() == before

    command("run", *SMALL)
    before = files("run")
    done = command("import", "in.jsonl", "mapping=map.yaml", "out=run")
    assert done.status == 2 and "of another study" in done.err and files("run") == before


def result(name, body, status=200):
    response = {"status_code": status, "request_id": "r", "body": body}
    return {"id": "batch_req", "custom_id": name, "response": response, "error": None}


def chat(*messages, reason="stop"):
    choices = [{"message": each, "finish_reason": reason} for each in messages]
    return {"model": "m-2026", "choices": choices}


def test_a_batch_with_its_input_and_errors(bring, command):
    def responded(part, **more):
        output = [{"type": "reasoning", "summary": []}, {"type": "message", "content": [part]}]
        return {"model": "m-2026", "status": "completed", "output": output} | more

    text = {"type": "output_text", "text": WHOLE}
    cut = {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
    bodies = [
        chat({"content": WHOLE}, {"content": "5, 5, 4"}),
        chat({"content": None, "refusal": "No."}),
        chat({"content": WHOLE}, reason="length"),
        responded(text),
        responded(text, **cut),
        responded({"type": "refusal", "refusal": "No."}),
        {"model": "m-2026", "choices": [{"text": WHOLE, "finish_reason": "stop"}]},
        {"model": "m-2026", "data": []},
    ]
    results = [result(f"a-b-{n}", body) for n, body in enumerate(bodies)]
    expired = {"response": None, "error": {"code": "batch_expired", "message": "Too late."}}
    denied = {"error": {"code": "invalid_api_key", "message": f"Wrong key: {KEY}"}}
    errors = [expired | {"custom_id": f"a-b-{n}"} for n in (0, 8)] + [result("a-b-9", denied, 401)]
    write("errors.jsonl", errors)
    messages = [{"role": "user", "content": "Rate:\n1. Glad\n2. Calm\n3. Tense"}]
    body = {"model": "m", "temperature": 0.5, "messages": messages}
    write(
        "up.jsonl", [{"custom_id": f"a-b-{n}", "method": "POST", "body": body} for n in range(11)]
    )

    done = bring(
        results[::-1],
        **{"reply": None, "respondent": "model", "shown": "in_prompt", "condition": None},
        **{"batch_input": "up.jsonl", "batch_errors": "errors.jsonl"},
        pattern='{custom_id: "{situation}-{order}"}',
        keep="{temperature: body.temperature}",
    )

    assert done.status == 0 and "Not used" not in done.err
    found = table()
    fates = ["ok", "ok", "refused", "unreadable", "ok", "unreadable", "refused", "ok"]
    assert list(found["outcome"]) == fates + ["failed"] * 4
    assert list(found["order"]) == ["0", *map(str, range(11))]
    assert answers()[:2] == ["2 3 1", "5 4 5"] and answers()[4] == answers()[7] == "2 3 1"
    first = found.iloc[0][["respondent", "situation", "temperature", "reported_model"]]
    assert list(first) == ["m", "a-b", "0.5", "m-2026"]
    assert "HTTP 401: invalid_api_key" in found["reason"][10]
    assert not any(KEY.encode() in content for content in files().values())
    assert "result of an OpenAI batch" in command("import", "in.jsonl").out
    assert "is a batch's input" in command("import", "up.jsonl").err
