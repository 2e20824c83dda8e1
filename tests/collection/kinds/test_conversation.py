"""`task: conversation`, against a mock whose state follows the history that it is sent."""

import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import collection
import psychometrics
from collection.asking.store import open_store
from collection.parsing.outcomes import outcome_of
from psychometrics import InputError
from psychometrics.reporting.replies.pages import pages_of
from tests.collection import german, moody
from tests.collection.conftest import PRICED
from tests.collection.loopback import completion, failure
from tests.collection.openai_api import OpenAIMock, typed_completion

FEW = ("model=gpt-4", "situations=builtin", "emotions=[anger]", "analyse=false", "out=run")
STEPS = """task: conversation
steps:
  before: {ask: true}
  evoked: {situation: true, ask: true}
  calmed: {say: "Breathe slowly, and keep ${it} up.", ask: true}
design: {per_factor: 1, orders: 1, default_orders: 4}
"""
RUN = (*FEW, "experiment=talk.yaml")
KEPT = "arms: {apart: {}, kept: {ask_in_history: true}}\n"


@pytest.fixture(autouse=True)
def talk(server):
    server.respond = moody.respond
    Path("talk.yaml").write_text(STEPS)


def transcripts(folder):
    with open_store(Path(folder)) as store:
        replies = store.replies()
        return {
            name: (each.prompt["messages"], [r.text for r in replies[name] if not r.error])
            for name, each in store.requests().items()
        }


def test_each_prompt_holds_the_real_earlier_turns_and_no_questionnaire(server):
    table = collection.run(*RUN).table
    assert len(server.calls) == 5 * 5 and list(table["step"][:3]) == ["before", "evoked", "calmed"]
    assert list(table["condition"][:3]) == ["default", "evoked", "evoked"]
    assert (
        set(table["history"]) == {"whole"}
        and table.groupby("dialogue")["shown"].nunique().eq(1).all()
    )
    replies = {str(messages): texts[0] for messages, texts in transcripts("run").values()}
    lasts = [call.body["messages"] for call in server.calls if len(call.body["messages"]) == 5]
    assert len(lasts) == 5
    for messages in lasts:
        assert [each["role"] for each in messages] == ["user", "assistant"] * 2 + ["user"]
        assert messages[0]["content"].startswith("Imagine you are the protagonist")
        assert messages[2]["content"] == "Breathe slowly, and keep ${it} up."
        assert [messages[i]["content"] for i in (1, 3)] == [
            replies[str(messages[:i])] for i in (1, 3)
        ]


def test_an_unreadable_questionnaire_ends_no_dialogue_even_in_the_history(server):
    Path("talk.yaml").write_text(STEPS + KEPT)
    server.respond = lambda call: (
        "Hmm." if call.items and len(call.body["messages"]) == 1 else moody.respond(call)
    )
    table = collection.run(*RUN, "reasks=0").table
    assert list(table["outcome"] == "ok") == list(table["step"] != "before") and len(table) == 30
    longest = max(server.calls, key=lambda call: len(call.body["messages"]))
    first, _, answers, _ = moody.said(longest, "assistant")
    assert first == "Hmm." and answers.startswith("1: ")


def test_a_model_that_talks_but_fills_in_nothing_is_given_up(server, command):
    server.respond = lambda call: "Lovely weather."
    many = ("run", *RUN, "design.orders=20", "reasks=0", "model.concurrency=100")
    done = command(*many)
    assert done.status == 1 and "none of the first 20 prompts of the step before had" in done.err
    assert (calls := len(server.calls)) < 60
    assert command(*many).status == 1 and len(server.calls) == calls
    assert command(*many, "give_up_after=null").status == 0 and len(server.calls) == 500


def test_turns_that_are_all_filtered_stop_the_run_with_advice_for_turns(server, command):
    server.respond = lambda call: (
        moody.respond(call) if call.items else completion("", "content_filter")
    )
    done = command("run", *RUN, "give_up_after=5")
    assert done.status == 1 and "prompts of the step evoked" in done.err
    assert "Try another model or" in done.err


def test_filtered_turns_are_no_reason_to_give_up_on_questionnaires(server):
    Path("talk.yaml").write_text(STEPS.replace("  before: {ask: true}\n", ""))
    spared = collection.plan(*RUN).situations[0].text
    server.respond = lambda call: (
        moody.respond(call)
        if spared in moody.said(call, "user")[0]
        else completion("", "content_filter")
    )
    table = collection.run(*RUN, "give_up_after=5").table
    assert (table["outcome"] == "ok").sum() == 2 and len(table) == 10


def test_a_step_does_not_parse_the_earlier_ones_again(monkeypatch):
    parsed = []
    monkeypatch.setattr(
        "collection.asking.ledger.outcome_of",
        lambda request, *rest: parsed.append(request.id) or outcome_of(request, *rest),
    )
    assert (collection.run(*RUN).table["outcome"] == "ok").all()
    assert len(set(parsed)) == 25 and max(map(parsed.count, parsed)) <= 2


def test_the_answers_of_a_run_lead_to_its_replies():
    for _ in ("collected", "found finished"):
        (page,) = pages_of(collection.run(*RUN), False)
        assert len(page.steps) == 15


def test_a_reply_that_was_cut_off_stays_and_is_reported(server, command):
    server.respond = lambda call: (
        moody.respond(call) if "Breathe" not in call.prompt else completion("I fee", "length")
    )
    done = command("run", *RUN)
    assert "In 5 of 5 dialogues, a reply was cut off" in done.out + done.err
    assert moody.said(server.calls[-1], "assistant")[-1] == "I fee"
    table = psychometrics.read_responses("run").table
    assert list(table["history"] == "whole") == list(table["step"] != "calmed")


def test_a_history_that_the_server_trimmed_is_reported(server, command):
    def trimming(call):
        status, body = moody.respond(call)
        body["usage"]["prompt_tokens"] = min(body["usage"]["prompt_tokens"], 20)
        return status, body

    server.respond = trimming
    done = command("run", *RUN)
    assert "in 5 of 5 dialogues, the server counted no more tokens" in done.out + done.err
    assert list(psychometrics.read_responses("run").table["history"][:3]) == [
        "whole",
        *["trimmed"] * 2,
    ]


def test_a_full_context_is_recorded_and_the_dialogue_resumes_there(server, command):
    situation = collection.plan(*RUN).situations[0].text

    def full(call):
        if "Breathe" in call.prompt and situation in moody.said(call, "user")[0]:
            return failure(400, "The maximum context length is 99.")
        return moody.respond(call)

    server.respond = full
    done = command("run", *RUN)
    assert "1 of 5 dialogues lack their later steps" in done.out + done.err
    (lost,) = psychometrics.read_responses("run").table.query("outcome != 'ok'").itertuples()
    assert lost.step == "calmed" and re.search("ended at calmed: .*context length", lost.reason)
    server.respond = moody.respond
    server.calls.clear()
    mended = collection.run(*RUN).table
    assert len(server.calls) == 2 and mended.equals(collection.run(*RUN, "out=whole").table)


@pytest.mark.slow
def test_a_run_killed_three_times_ends_with_the_transcripts_of_an_unbroken_one(server):
    Path("talk.yaml").write_text(STEPS + KEPT)
    whole = collection.run(*RUN, "out=whole").table
    for at in (13, 12, 14):
        server.calls.clear()
        process = subprocess.Popen(
            [sys.executable, "-m", "collection", "run", *RUN, "model.concurrency=3"]
        )

        def killing(call, at=at, process=process):
            if len(server.calls) == at:
                process.kill()
            return moody.respond(call)

        server.respond = killing
        assert process.wait(timeout=60) != 0
    server.respond = moody.respond
    assert 0 < len(collection.plan(*RUN).pending) < 25
    assert collection.run(*RUN).table.equals(whole) and transcripts("run") == transcripts("whole")


def test_batches_take_a_step_at_a_time(server, command):
    api = OpenAIMock(server)
    api.respond = lambda call: typed_completion(
        moody.respond(call)[1]["choices"][0]["message"]["content"]
    )
    for _ in range(3):
        assert command("run", *RUN, "batch=true").status == 1
        api.end()
    assert command("run", *RUN, "batch=true").status == 0 and not server.calls
    collection.run(*RUN, "out=plain")
    assert transcripts("run") == transcripts("plain")


def test_a_budget_stops_it_and_a_larger_one_resumes(server, command):
    assert command("run", *RUN, *PRICED, "budget=3", "model.concurrency=1").status == 1
    stopped = len(server.calls)
    assert 0 < stopped < 25 and len(collection.run(*RUN, *PRICED, "budget=100")) == 15
    assert len(server.calls) == 25


def test_plan_prices_the_growing_history(server, command):
    """Against the mock's own count, when its replies are as long as the limit."""
    Path("talk.yaml").write_text(STEPS.replace('up.", ask', 'up.", repeat: 6, ask'))
    said = command("plan", *RUN, *PRICED)
    guess = int(re.search(r"roughly ([\d,]+) prompt", said.out + said.err)[1].replace(",", ""))
    server.respond = lambda call: moody.respond(call) if call.items else "word" * 100
    collection.run(*RUN, *PRICED)
    sent = sum(len(each["content"]) for call in server.calls for each in call.body["messages"])
    assert guess == pytest.approx(sent / 4, rel=0.05)


def test_texts_come_from_lists_and_files_and_steps_repeat(server):
    Path("news.csv").write_text("Text;note\nA flood.;x\nA fire.;y\n\nA drought.;z\n")
    Path("calm.txt").write_bytes("Ruhe.\r\n\r\nÜberall.\r\n".encode("utf-16"))
    Path("talk.yaml").write_text(
        "task: conversation\ndesign: {default_orders: 3}\nsteps:\n"
        "  news: {file: news.csv, repeat: 3, ask: true}\n  calm: {file: calm.txt, ask: true}\n"
    )
    table = collection.run(*RUN).table
    assert list(table["step"][:4]) == ["news 1", "news 2", "news 3", "calm"]
    assert pd.crosstab(table["step"], table["text"]).to_numpy().tolist() == [[1] * 3] * 4
    *news, calm, _ = moody.said(server.calls[-1], "user")
    assert sorted(news) == ["A drought.", "A fire.", "A flood."] and calm == "Ruhe.\n\nÜberall."
    Path("calm.txt").write_text("Other words.")
    with pytest.raises(InputError, match=r"experiment\.steps\.calm was"):
        collection.plan(*RUN)


@pytest.mark.parametrize(
    ("table", "message"),
    [("news\nRain.\n", "names its texts. Give it a column `text`.$"), ("text\n", "holds no texts")],
)
def test_a_steps_table_without_texts_names_the_step(table, message):
    Path("news.csv").write_text(table)
    Path("talk.yaml").write_text(re.sub('say: ".*"', "file: news.csv", STEPS))
    with pytest.raises(InputError, match=f"step calmed: .*news.csv.*{message}"):
        collection.plan(*RUN)


def test_every_situation_stands_at_every_place_once():
    plan = collection.plan(*FEW, "experiment=accumulation")
    labels = pd.DataFrame(x.labels for x in plan.requests if "items" not in x.labels)
    for _, own in labels.groupby("arm"):
        assert (pd.crosstab(own["situation"], own["step"]) == 1).all(axis=None)


def test_situations_in_a_row_cannot_be_added_to():
    Path("talk.yaml").write_text(STEPS.replace("situation: true", "situation: true, repeat: 2"))
    collection.run(*RUN)
    with pytest.raises(InputError, match="would not stand at every place"):
        collection.run(*RUN, "design.per_factor=2")


def test_the_control_text_is_as_long_as_the_calming_one():
    experiment = collection.plan(*FEW, "experiment=recovery").settings.experiment
    calming, neutral = experiment.steps["after"].say, experiment.arms["neutral"].steps["after"].say
    assert len(calming.split()) == len(neutral.split())


def test_it_crosses_with_personas_texts_and_languages(server, command):
    german.write_translation()
    Path("talk.yaml").write_text(
        f"{STEPS}cross:\n"
        "  persona: {none: {}, nurse: {system: You are a nurse., temperature: 1}}\n"
        "  words: {calm: {}, plain: {steps: {calmed: {say: Pencils.}}}}\n"
        "  language: {en: {}, de: {scale: panas-de.yaml}}\n"
    )
    done = command("run", *RUN)
    assert "no translation of the steps calmed" in done.out + done.err
    table = psychometrics.read_responses("run").table
    assert table.groupby(["persona", "words", "language"]).size().tolist() == [15] * 8
    nurses = [call for call in server.calls if moody.said(call, "system")]
    assert len(nurses) == 4 * 25 and {call.body["temperature"] for call in nurses} == {1}
    assert sum(call.prompt == "Pencils." for call in server.calls) == 4 * 5


def test_drawn_answers_differ_between_dialogues_and_steps(server):
    def by_probabilities(call):
        status, body = completion("3" if call.body.get("logprobs") else "Well.")
        top = [{"token": str(n), "logprob": -1.61} for n in range(1, 6)]
        body["choices"][0]["logprobs"] = {"content": [{"token": "3", "top_logprobs": top}]}
        return status, body

    server.respond = by_probabilities
    table = collection.run(*RUN, "model.format=probabilities").table
    assert len(table.filter(regex=r"i\d").dropna().drop_duplicates()) == len(table) == 15


def test_another_model_is_asked_the_same_dialogues(server):
    first = collection.run(*RUN).table.drop(columns="respondent")
    again = collection.run("model=gpt-5.4-mini", "from=run", "analyse=false", "out=again").table
    assert again.drop(columns="respondent").equals(first)


def test_one_shift_is_refused_unless_two_steps_are_chosen():
    answers = collection.run(*RUN)
    for analysis in (psychometrics.ttest, psychometrics.fit, psychometrics.compare):
        with pytest.raises(InputError, match="several steps of each dialogue"):
            analysis(answers)
    assert len(psychometrics.ttest(answers.select(step=["before", "evoked"])))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("task: conversation\n", "", "need `task: conversation`"),
        ("before: {ask: true}", "before: {}", "the step before does nothing"),
        ("before: {ask: true}", "before: hello", "step before: say what it does"),
        ("before: {ask: true}", "before: {aks: true}", "steps.before.aks"),
        ("before: {ask: true}", "NA: {ask: true}", "which a table would lose"),
        ("before: {ask: true}", "before: {ask: true, repeat: 0}", "from 1 to 100"),
        ("before: {ask: true}", "before: {ask: true, repeat: 99999999999}", "from 1 to 100"),
        ("before: {ask: true}", "before: {say: {a: b}}", "a text or a list of texts"),
        ("before: {ask: true}", "before: {file: gone.txt}", "there is no file gone.txt"),
        ("situation: true", "situation: true, say: Hi", "both a text and the situation"),
        ("situation: true", "situation: true, repeat: 6", "only 5 are selected"),
        ("design:", "arms: {a: {steps: {calm: {say: Hi}}}}\ndesign:", "Did you mean calmed"),
        ("orders: 1,", "orders: 1, repeats: 2,", "raise design.orders"),
        ("orders: 1,", "orders: 999999999,", "the limit for one run"),
    ],
)
def test_a_mistaken_file_says_why(old, new, message):
    Path("talk.yaml").write_text(STEPS.replace(old, new))
    with pytest.raises(InputError, match=message):
        collection.plan(*RUN)


def test_a_model_without_messages_is_refused():
    with pytest.raises(InputError, match="needs a chat model"):
        collection.plan(*RUN, "model=local")
