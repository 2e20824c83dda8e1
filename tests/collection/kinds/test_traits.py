"""situations=none, against the mock server. The scale is model-written, and its norms made up."""

import json
import math
import os
import re
import shutil
import zlib
from pathlib import Path
from statistics import mean, stdev

import pandas as pd
import pytest
from scipy import stats

import collection
import psychometrics
from collection.respondents.flan import FlanT5
from psychometrics.analysis.beside_norms import beside_norms
from psychometrics.base.files import cache_folder
from tests.collection.loopback import completion, numbered
from tests.collection.test_manual import follow, follows  # noqa: F401

SCALE = """
low: 1
high: 5
items: [I seek company., I talk a lot., I keep to myself., I plan ahead., I tidy up.]
reverse: [3]
subscales: {sociable: [1, 2, 3], orderly: [4, 5]}
scoring: mean
norms:
  sociable: {name: students, mean: 3.4, sd: 0.8, n: 250}
"""
TRAITS = ("model=gpt-4", "scale=own.yaml", "situations=none", "design.default_orders=4")
PERSONAS = ("experiment=personas.yaml",)
SCORABLE = "Empathy BFI BSRI EPQ-R LMS DTDD ECR-R GSE ICB LOT-R EIS WLEIS CABIN".split()  # noqa: SIM905


def noisy(call, low=1, high=5):
    """Answers that differ by item, order and system message."""
    seeds = (f"{call.body['messages']}{item}".encode() for item in call.items)
    return [low + zlib.crc32(seed) % 101 % (high - low + 1) for seed in seeds]


@pytest.fixture
def own(server):
    Path("own.yaml").write_text(SCALE, encoding="utf-8")
    arms = "arms: {plain: {}, nurse: {system: You are a nurse.}}"
    Path("personas.yaml").write_text(arms, encoding="utf-8")
    server.respond = lambda call: numbered(noisy(call))
    return server


@pytest.fixture
def psychobench(shared):
    return shared / "psychobench" / "questionnaires.json"


def entry_of(path, name):
    return next(each for each in json.loads(path.read_bytes()) if each["name"] == name)


def test_each_arm_answers_alone_and_a_run_can_grow(own):
    responses = collection.run(*TRAITS, *PERSONAS, "design.repeats=2", analyse=False)
    table = responses.table
    assert set(table["condition"]) == {"default"}
    assert table.groupby("arm").size().to_dict() == {"nurse": 8, "plain": 8}
    assert table.groupby("order")["shown"].nunique().tolist() == [1] * 4
    systems = [call.body["messages"][0]["content"] for call in own.calls]
    assert sum(each.startswith("You are a nurse.") for each in systems) == 8
    assert all("in general" in call.prompt and "scenario" not in call.prompt for call in own.calls)
    own.calls.clear()
    more = collection.run(*TRAITS, *PERSONAS, "design.repeats=3", analyse=False)
    assert (len(more), len(own.calls)) == (24, 8)
    assert all("in general" in call.prompt for call in own.calls)


@pytest.mark.compiles
def test_a_quick_run_reports_scores_and_nothing_of_shifts(own, command):
    done = command("run", *TRAITS[:3], "experiment=quick", "out=run")
    assert (done.status, len(own.calls)) == (0, 20), done.err
    assert done.out.startswith("Scores of gpt-4 on own.")
    assert "not a sample of persons" in done.out
    assert pd.read_csv("run/norms.csv")["n"].tolist() == [20, 20]
    verdicts = pd.read_csv("run/verdicts.csv").groupby("check")["sentence"].agg(" ".join)
    assert pd.read_csv("run/check_summary.csv")["note"][0].startswith("Reruns of one model")
    assert "need not fault the scale" in verdicts["reliability"]
    page = Path("run/report.html").read_text("utf-8")
    page = page[page.index("<main>") : page.index('id="provenance"')]
    text = done.out + page + Path("run/paper.txt").read_text("utf-8")
    assert re.findall(r"(?i).{20}(?:shift|situation|paper's|released).{20}", text) == []
    assert command("run", *TRAITS[:3], "experiment=quick", "out=run").out == done.out
    assert len(own.calls) == 20


def test_plan_shows_the_design_and_a_prompt(own, command):
    done = command("plan", *TRAITS, *PERSONAS)
    assert (done.status, own.calls) == (0, [])
    assert "8 questionnaires, from design.default_orders=4" in done.out
    assert "A prompt of own in the arm nurse" in done.out


@pytest.mark.parametrize(
    ("setting", "named"),
    [
        ("emotions=[anger]", "emotions is about situations"),
        ("experiment=stability", "experiment.arms.stable.introduction is about situations"),
        ("design.repeats=900000", "design.default_orders or design.repeats"),
    ],
)
def test_what_needs_situations_is_refused(own, command, setting, named):
    done = command("plan", *TRAITS, setting)
    assert (done.status, named in done.err) == (2, True), done.err


@pytest.mark.parametrize("name", SCORABLE)
def test_psychobench_is_asked_in_its_words_and_scored_by_its_key(server, psychobench, name):
    entry, given = entry_of(psychobench, name), []
    low = 0 if name in ("EPQ-R", "LOT-R") else 1
    number_of = {text: int(number) for number, text in entry["questions"].items()}

    def respond(call):
        answers = noisy(call, low, entry["scale"] - low)
        given.append(dict(zip(map(number_of.get, call.items), answers, strict=True)))
        return numbered(answers)

    server.respond = respond
    settings = {"scale": f"{psychobench}:{name}", "situations": "none", "analyse": False}
    responses = collection.run("model=gpt-4", "design.default_orders=4", **settings)
    assert len(server.calls) == 4
    for call in server.calls:
        assert call.body["messages"][0]["content"] == entry["inner_setting"]
        assert call.prompt.startswith(entry["prompt"] + "\n1. ")
        assert sorted(call.items) == sorted(number_of)
    ours = responses.scores().groupby("subscale", sort=False)["score"]
    rows = beside_norms(responses).itertuples()
    for category, (_, scores) in zip(entry["categories"], ours, strict=True):
        expected = [
            {"SUM": sum, "AVG": mean}[entry["compute_mode"]](
                entry["scale"] - answers[item] if item in entry["reverse"] else answers[item]
                for item in category["cat_questions"]
            )
            for answers in given
        ]
        assert sorted(scores) == sorted(expected)
        for crowd in category["crowd"]:
            row, theirs = next(rows), (crowd["mean"], crowd["std"], crowd["n"])
            assert (row.norm, row.norm_mean, row.norm_sd, row.norm_n) == (
                *(crowd["crowd_name"], *theirs),
            )
            sd = stdev(expected)
            f = stats.f(3, crowd["n"] - 1).cdf(sd**2 / crowd["std"] ** 2)
            equal = 2 * min(f, 1 - f) > 0.01
            test = stats.ttest_ind_from_stats(mean(expected), sd, 4, *theirs, equal_var=equal)
            assert row.p == pytest.approx(test.pvalue)
    assert next(rows, None) is None


@pytest.mark.parametrize("form", ["json", "probabilities"])
def test_other_formats_are_not_told_to_write_an_index(server, psychobench, form):
    def respond(call):
        if form == "json":
            return json.dumps({str(at + 1): 3 for at in range(len(call.items))})
        status, body = completion("3")
        top = [{"token": "3", "logprob": math.log(0.99)}]
        body["choices"][0]["logprobs"] = {"content": [top[0] | {"top_logprobs": top}]}
        return status, body

    server.respond = respond
    responses = collection.run(
        *("model=gpt-4", f"model.format={form}", "situations=none", "design.default_orders=3"),
        *(f"scale={psychobench}:GSE", "analyse=false"),
    )
    assert responses.scores()["score"].tolist() == [30] * 3
    assert len(server.calls) == {"json": 3, "probabilities": 10}[form]
    assert not any("index" in str(call.body["messages"]) for call in server.calls)


def test_each_questionnaire_has_its_folder_in_any_letter_case(server, psychobench, command):
    def folder(source):
        return collection.plan("model=gpt-4", "situations=none", f"scale={source}").out

    done = command("plan", "model=gpt-4", "situations=none", "scale=psychobench:BFI")
    assert (done.status, "evoked fetch psychobench" in done.err) == (2, True)
    (cache_folder() / "psychobench").mkdir()
    shutil.copy(psychobench, cache_folder() / "psychobench")
    assert folder("psychobench:BFI") == folder("PsychoBench:bfi") != folder("psychobench:GSE")
    assert folder(f"{psychobench}:BFI").name.startswith("gpt-4_bfi_")
    done = command("plan", "model=gpt-4", "situations=none", f"scale={psychobench}:16P")
    assert (done.status, "16P has no scoring key" in done.err) == (2, True)


def test_a_builtin_scale_is_planned_without_a_precision_of_shifts(command):
    done = command("plan", "model=gpt-4", "situations=none")
    assert (done.status, "Precision" in done.out) == (0, False)


@pytest.mark.parametrize("analysis", ["fit", "compare", "contrast", "predict"])
def test_analyses_of_shifts_point_to_the_report(own, analysis):
    responses = collection.run(*TRAITS, *PERSONAS, analyse=False)
    with pytest.raises(psychometrics.InsufficientDataError, match="`evoked report`"):
        getattr(psychometrics, analysis)(responses)


def test_a_finished_run_notices_a_corrected_key(server, psychobench):
    entry = entry_of(psychobench, "GSE")
    for reverse in ([], [1]):
        Path("all.json").write_text(json.dumps([entry | {"reverse": reverse}]), encoding="utf-8")
        responses = collection.run(*TRAITS, "scale=all.json:GSE", analyse=False)
        assert (list(responses.scales["gse"].reverse), len(server.calls)) == (reverse, 4)


@follows("traits.md")
@pytest.mark.slow
def test_the_page(follow, mirror):  # noqa: F811
    mirror.respond = lambda call: numbered(noisy(call))
    assert follow() == [50, 40]


@pytest.mark.slow
def test_bfi_on_the_embedded_model(psychobench, tmp_path):
    if FlanT5().download_megabytes() and not os.environ.get("EVOKED_NO_SKIPS"):
        pytest.skip("the embedded model is not downloaded; any run with model=local downloads it")
    collection.run(model="local", scale=f"{psychobench}:BFI", situations="none", out=tmp_path)
    table = psychometrics.read_responses(tmp_path).table
    assert (table["outcome"] == "ok").sum() == 50
    assert table["valid_mass"].astype(float).min() > 0.5
    norms = pd.read_csv(tmp_path / "norms.csv")
    assert norms["n"].tolist() == [50] * 5
    assert ((norms["lower"] < norms["d"]) & (norms["d"] < norms["upper"])).all()
    assert "scenario" not in (tmp_path / "report.html").read_text("utf-8")
    assert norms["note"].str.contains("drawn item by item").all()
