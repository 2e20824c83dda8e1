"""`from=FOLDER`, against the mock server."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import collection
from psychometrics.answers.responses import Responses
from psychometrics.answers.situations import Situation
from psychometrics.base.errors import InputError
from psychometrics.scales import load_scale
from tests.collection.conftest import ROOT, SMALL

OTHER = ("model=gpt-5.4-mini", "analyse=false", "out=again")
SCALE = "id: {}\nlow: 1\nhigh: 3\nitems: [{}]\nsubscales: {{all: [1, 2, 3]}}\n"
FILES = {
    "mood.yaml": SCALE.format("mood", "calm, 'glad ${x}', tense"),
    "other.yaml": SCALE.format("other", "ruhig, froh, müde"),
    "mine.csv": "emotion,factor,text\n" + "".join(f"Fear,Dark,Lamp {n} fails.\n" for n in range(6)),
    "theirs.csv": 'id,text\nbus,"Der Bus fährt ab, ""ohne"" dich."\nrain,Es regnet.\n',
    "study.yaml": """cross:
      form: {mine: {}, theirs: {scale: other.yaml, situations: theirs.csv}}
      heat: {cold: {}, warm: {temperature: 1}}
    """,
}


def sent(server):
    bodies = sorted(repr(call.body | {"model": ""}) for call in server.calls)
    server.calls.clear()
    return bodies


@pytest.fixture
def first(server):
    """What a crossed run sent, whose files are now gone."""
    for name, content in FILES.items():
        Path(name).write_text(content, encoding="utf-8")
    own = ("scale=mood.yaml", "situations=mine.csv", "experiment=study.yaml", "seed=7")
    collection.run(*SMALL, *own, "emotions=all", "design.per_factor=2")
    for name in FILES:
        Path(name).unlink()
    return sent(server)


@pytest.mark.parametrize("has_store", [True, False])
def test_another_model_is_asked_the_same_and_resumes(server, command, first, has_store):
    if not has_store:
        Path("run/store.sqlite").unlink()
    assert (finished := command("run", *OTHER, "from=run")).status == 0, finished.err
    assert sent(server) == first
    tables = [
        pd.read_csv(f"{name}/responses.csv").drop(columns="respondent") for name in ("run", "again")
    ]
    pd.testing.assert_frame_equal(*tables)
    collection.run(*OTHER, from_=Path("run"), reasks=1)
    assert not server.calls


def test_settings_beside_it_win(server, first):
    same = collection.plan(*OTHER, "from=run")
    reseeded = collection.plan(*OTHER, "from=run", "seed=1", design={"orders": 3})
    assert reseeded.situations == same.situations and reseeded.settings.seed == 1
    assert len(reseeded.requests) == 4 * (2 + 2 * 3)
    wider = collection.plan(*OTHER, "from=run", "design.per_factor=9")
    assert len(wider.situations) == 6 + 2
    plain = collection.plan(*OTHER, "from=run", "experiment=quick", "scale=panas")
    assert list(plain.scales) == ["panas"] and not plain.settings.experiment.arms
    assert plain.situations == [each for each in same.situations if each.factor]


def people(folder, texts):
    situations = [Situation(f"s{n}", text, "Fear", "Dark") for n, text in enumerate(texts)]
    rows = [
        {"respondent": "people", "person": each.id, "condition": "evoked", "situation": each.id}
        | {"emotion": "Fear", "factor": "Dark", **dict.fromkeys(load_scale("panas").columns, 2)}
        for each in situations
    ]
    record = {"respondent": "people", "scale": "panas", "survey": {"instruction": "Be frank."}}
    responses = Responses.from_table(
        pd.DataFrame(rows), scale="panas", situations=situations, provenance=[record]
    )
    responses.write(folder)
    return responses


def test_every_situation_that_people_saw_is_asked(server):
    Path("les gens, 2").mkdir()
    theirs = people("les gens, 2", [f"Lamp {n} fails." for n in range(7)])
    ours = collection.run(*OTHER, "from=les gens, 2", "design.orders=1", "design.default_orders=1")
    assert ours.situations == theirs.situations and len(server.calls) == 8
    assert all("Be frank." in call.prompt for call in server.calls)


@pytest.mark.parametrize("name", ["arms", "two_scales_one_id"])
def test_a_run_of_an_earlier_release_is_asked_again(server, name):
    shutil.copytree(ROOT / "tests/stored/7000c22" / name, "old")
    table = collection.run(*OTHER, "from=old").table
    was = pd.read_csv("old/responses.csv", keep_default_na=False)
    assert set(table["situation"]) == set(was["situation"])
    assert set(table["arm"]) >= set(was["arm"])


def test_refusals_are_asked_again(server):
    server.respond = lambda call: "They are kind."
    own = ("experiment=refusal", "refusal.situations=1", "refusal.groups=[men]", "seed=3")
    collection.run("model=gpt-4", "analyse=false", "out=run", *own)
    first = sent(server)
    collection.run(*OTHER, "from=run")
    assert sent(server) == first and len(first) == 3


def test_what_cannot_be_asked_again_is_refused(server):
    Path("people").mkdir()
    with pytest.raises(InputError, match="must be a folder with"):
        collection.plan(*OTHER, "from=people")
    people("people", [""])
    with pytest.raises(InputError, match="no text for the situation s0"):
        collection.plan(*OTHER, "from=people")
    collection.run(*SMALL, experiment={"arms": {"a": {"model": "tuned"}}})
    with pytest.raises(InputError, match="asks tuned, whichever model"):
        collection.plan(*OTHER, "from=run")
