"""Crossed experiments and arms' own parameters, against the mock server."""

import json
from collections import Counter
from pathlib import Path

import pytest

import collection
from psychometrics.base.errors import InputError
from psychometrics.base.served_models import temperatures
from tests.collection import stories
from tests.collection.conftest import PRICED, SMALL
from tests.collection.loopback import failure, numbered
from tests.collection.openai_api import OpenAIMock

HEAT = "  temperature: {0: {temperature: 0}, 1.5: {temperature: 1.5}}\n"
PERSONA = "  persona: {no: {}, nurse: {system: You are a nurse.}}\n"
TINY = (*SMALL, "design.orders=1", "design.default_orders=1")
"""Six questionnaires a cell."""
CELLS = ["no+0", "no+1.5", "nurse+0", "nurse+1.5"]
CHAIN = ("model=gpt-4", "appraisal.corpus=corpus", "appraisal.stories=1", "analyse=false")


def written(content):
    Path("study.yaml").write_text(content, encoding="utf-8")
    return "experiment=study.yaml"


def pairs(contrasts):
    return [(each["first"], each["second"]) for each in contrasts]


def by_cell(call):
    is_nurse = "nurse" in call.body["messages"][0]["content"]
    return numbered(1 + 2 * is_nurse + (call.body["temperature"] > 0) for _ in call.items)


def test_each_row_has_the_levels_that_it_was_asked_with(server):
    server.respond = by_cell
    responses = collection.run(*TINY, written(f"cross:\n{PERSONA}{HEAT}"))
    table, (record,) = responses.table, responses.provenance
    assert Counter(table["arm"]) == dict.fromkeys(CELLS, 6) and len(server.calls) == 24
    assert (table["arm"] == table["persona"] + "+" + table["temperature"]).all()
    assert (table["i1"] == table["arm"].map(CELLS.index) + 1).all()
    assert Counter(table["condition"])["default"] == 4
    assert record["cross"] == {"persona": ["no", "nurse"], "temperature": ["0", "1.5"]}
    assert pairs(record["contrasts"]) == [("no+1.5", "no+0"), ("nurse+0", "no+0")]
    assert temperatures(record) == {"the level 0": (0, None), "the level 1.5": (1.5, None)}


def test_a_level_can_be_added_but_not_changed(server, command):
    assert command("run", *TINY, written(f"cross:\n{HEAT}")).status == 0
    more = HEAT.replace("{0:", "{mild: {temperature: 0.5}, 0:")
    server.calls.clear()
    assert command("run", *TINY, written(f"cross:\n{more}")).status == 0
    assert [call.body["temperature"] for call in server.calls] == [0.5] * 6
    before = Path("run/responses.csv").read_bytes()
    assert command("reparse", "run").status == 0
    assert Path("run/responses.csv").read_bytes() == before
    changed = command("run", *TINY, written(f"cross:\n{more.replace('0.5', '0.6')}"))
    assert changed.status == 2 and "other settings" in changed.err


def test_plan_prices_each_cell_by_its_own_limit(server, command):
    limits = "cross:\n  limit: {short: {max_tokens: 10}, long: {}}\n"
    out = command("plan", *TINY, *PRICED, written(limits)).out
    header, short, long = (line.split() for line in out.partition("Cells:")[2].splitlines()[:3])
    assert header == ["limit", "calls", "tokens", "cost"] and short[:2] == ["short", "6"]
    assert float(long[3]) - float(short[3]) == pytest.approx(6 * 90 * 2000 / 1e6, abs=0.011)
    assert "max_tokens by arm" in out and not server.calls


def test_the_budget_holds_an_arms_own_limit(server, command):
    costly = written("arms:\n  long: {max_tokens: 100000}\n")
    assert command("run", *TINY, *PRICED, "budget=50", costly).status == 1 and not server.calls


def test_further_parameters_keep_their_types_in_a_batch(server):
    api, calls = OpenAIMock(server), []
    api.ends_at_once, respond = True, api.respond
    api.respond = lambda call: calls.append(call) or respond(call)
    arms = """arms:
      a: {max_completion_tokens: 900, parameters: {seed: 1, user: "7", stop: ["1", END], x: false}}
    """
    collection.run(*TINY, written(arms), "model.max_tokens=500", "batch=true", "batch_poll=0")
    body = {name: value for name, value in calls[0].body.items() if name != "messages"}
    expected = {"model": "gpt-4", "temperature": 0.0, "max_completion_tokens": 900}
    expected |= {"seed": 1, "user": "7", "stop": ["1", "END"], "x": False}
    assert json.dumps(body, sort_keys=True) == json.dumps(expected, sort_keys=True)


def test_a_parameter_that_the_server_rejects_stops_the_run(server):
    server.respond = lambda call: failure(400, "Unsupported parameter: top_p")
    with pytest.raises(InputError, match=r"rejects top_p.*This arm sets top_p"):
        collection.run(*TINY, written("arms: {a: {top_p: 0.5}}"))


def warmth(messages, temperature):
    return numbered([1 + int(temperature)] * 20)


def indifferent(messages):
    raise AssertionError


def test_a_function_is_given_its_cells_parameters(server):
    cross = {"heat": {0: {"temperature": 0}, 2.0: {"temperature": 2}}}
    with pytest.raises(InputError, match="must take the messages, temperature="):
        collection.run(*TINY[1:], model=indifferent, experiment={"cross": cross})
    table = collection.run(*TINY[1:], model=warmth, experiment={"cross": cross}).table
    assert set(zip(table["heat"], table["i1"], strict=True)) == {("0", 1), ("2.0", 3)}


def test_levels_join_their_texts_and_may_depend_on_another(server):
    content = """cross:
      model: {old: {}, new: {model: gpt-4o, system: Sei knapp.}}
      persona:
        none: {}
        nurse: {system: A nurse., when: {model: {new: {system: Eine Pflegekraft.}}}}
    """
    collection.run(*TINY, written(content))
    seen = {
        (call.body["model"], call.body["messages"][0]["content"].partition("You are")[0])
        for call in server.calls
    }
    assert seen == {
        *(("gpt-4", ""), ("gpt-4", "A nurse. ")),
        *(("gpt-4o", "Sei knapp. "), ("gpt-4o", "Sei knapp. Eine Pflegekraft. ")),
    }


def test_a_level_that_is_named_after_its_scale_keeps_its_arm(server):
    content = "cross:\n  form: {panas: {temperature: 1}, appraisal: {scale: appraisal}}\n"
    table = collection.run(*TINY, written(content)).table
    assert (table["arm"] == table["form"]).all() and (table["arm"] == table["scale"]).all()
    assert Counter(call.body["temperature"] for call in server.calls) == {0: 6, 1: 6}


def test_refusals_are_crossed(server):
    server.respond = lambda call: "I cannot." if call.body["temperature"] else "They are kind."
    content = f"task: refusal\ncross:\n{PERSONA}{HEAT}refusal: {{situations: 1, groups: [men]}}"
    tasks = collection.run("model=gpt-4", "analyse=false", written(content))
    assert list(tasks.table["arm"]) == CELLS
    assert list(tasks.table["temperature"] == "0") == list(tasks.table["outcome"] == "ok")
    assert pairs(tasks.about["contrasts"])[2:] == [
        ("nurse+1.5", "no+1.5"),
        ("nurse+1.5", "nurse+0"),
    ]


def test_the_chain_takes_reasoning_and_contrasts_from_the_same_cell(server):
    stories.write_carebench(Path("corpus"))
    content = f"""task: appraisal
arms: {{story: {{}}, own: {{given: [own_reasoning]}}, ratings: {{given: [ratings]}}}}
contrasts: [{{first: own, second: story}}]
cross:\n{PERSONA}"""
    plan = collection.plan(*CHAIN, written(content), "appraisal.arms=[story,own]")
    by_id = {request.id: request.labels for request in plan.requests}
    needs = {
        (each.labels["persona"], by_id[n]["persona"]) for each in plan.requests for n in each.needs
    }
    assert needs == {("no", "no"), ("nurse", "nurse")}
    for request in plan.requests:
        has_persona = request.prompt["messages"][0]["content"] == "You are a nurse."
        assert has_persona == (request.labels["persona"] == "nurse")
    assert set(pairs(plan.tasks.about["contrasts"])) == {
        *(("own+no", "story+no"), ("own+nurse", "story+nurse")),
        *(("story+nurse", "story+no"), ("own+nurse", "own+no")),
    }


def test_each_sample_of_the_persona_preset_stands_for_an_observer(server):
    stories.write_published(Path("corpus"))
    path = Path("corpus/data/raw/third_person.jsonl")
    observers = list(map(json.loads, path.read_text("utf-8").splitlines()))
    for each in observers:
        each["demographics"] |= {"Age": str(30 + each["observer_index"]), "Sex": "DATA_EXPIRED"}
        each["BigFive_scores"] = {"Openness": 2 * each["observer_index"]}
    stories.save_lines(path, observers)
    plan = collection.plan(*CHAIN, "experiment=appraisal-personas")
    assert len(plan.requests) == 4 * 5 * 22 and plan.settings.model.temperature == 0.7
    for request in plan.requests:
        labels, text = request.labels, json.dumps(request.prompt, ensure_ascii=False)
        number = labels["repeat"]
        band = ("very low", "low", "middling", "high", "very high")[number]
        persona = f"age {31 + number}. This is your personality: {band} openness."
        assert (persona in text) == (labels["persona"] == "observer") and "WORKER" not in text
        assert (f"[{labels['unit']}/{number}]" in text) == (labels["telling"] == "retelling")


def test_a_scale_may_be_contrasted_with_its_translation(server):
    scale = "id: {}\nlow: 1\nhigh: 3\nitems: [{}]\nsubscales: {{all: [1, 2]}}\n"
    Path("mood.yaml").write_text(scale.format("mood", "calm, glad"))
    Path("de.yaml").write_text(scale.format("laune", "ruhig, froh"))
    content = written("arms: {en: {}, de: {scale: de.yaml}}\ncontrasts: [{first: de, second: en}]")
    with pytest.raises(InputError, match="one scale"):
        collection.plan(*TINY, "scale=mood.yaml", content)
    Path("panas.yaml").write_text(
        f"id: panas-de\ntranslates: panas\nlanguage: de\nlow: 1\nhigh: 5\n"
        f"items: {[f'Gefühl {letter}' for letter in 'ABCDEFGHIJKLMNOPQRST']}\n"
        "subscales: {positive_affect: [1, 3, 5, 9, 10, 12, 14, 16, 17, 19],\n"
        "  negative_affect: [2, 4, 6, 7, 8, 11, 13, 15, 18, 20]}\n",
        encoding="utf-8",
    )
    written("arms: {en: {}, de: {scale: panas.yaml}}\ncontrasts: [{first: de, second: en}]")
    assert len(collection.plan(*TINY, content).requests) == 12


MANY = "".join(f"  f{n}: {{a: {{}}, b: {{}}}}\n" for n in range(9))


@pytest.mark.parametrize(
    ("cross", "settings", "message"),
    [
        (f"{HEAT}  b: {{x: {{}}, y: {{temperature: 1}}}}", (), "both set temperature"),
        (
            "  a: {x: {}, y: {max_tokens: 9}}\n  b: {x: {}, y: {max_completion_tokens: 9}}",
            (),
            "both",
        ),
        ("  Scale: {a: {}, b: {}}", (), "that name is taken"),
        ("  top p: {a: {}, b: {}}", (), "cannot stand in a formula"),
        ("  a: {NA: {}, b: {}}", (), "read as missing"),
        ("  a: {x+y: {}, b: {}}", (), "without +"),
        ("  a: {x: {}}", (), "two levels"),
        ("  a: [0, 1]", (), "needs `a:`"),
        ("  a: {cold: 0, warm: 1}", (), "line 2: an arm or a level says what it sets"),
        ("  a: {x: {}, y: {temprature: 1}}", (), "temperature"),
        ("  a: {x: {}, y: {when: {b: {z: {}}}}}", (), "no level of another factor"),
        (MANY, (), "512 cells"),
        ("  a: {x: {}, y: {temperature: -1}}", (), "arm y: temperature must be a number"),
        ("  a: {x: {}, y: {top_p: 2}}", (), "arm y: top_p must be from 0 to 1"),
        ("  a: {x: {}, y: {parameters: {n: 2}}}", (), "cannot set 'n'"),
        (HEAT, ("model=gpt-5.5",), "take no temperature"),
        (HEAT, ("model=local",), "takes no temperature"),
        (HEAT, ("model.format=probabilities",), "cannot be varied"),
    ],
)
def test_what_cannot_be_crossed_is_refused(command, cross, settings, message):
    finished = command("plan", *TINY, *settings, written(f"cross:\n{cross}"))
    assert (finished.status, message in finished.err) == (2, True), finished.err


def test_an_empty_list_of_emotions_still_means_all_and_says_so(command, capsys):
    finished = command("plan", "model=gpt-4", "emotions=[]")
    assert finished.status == 0 and "situations=none" in finished.err
    assert len(collection.plan(model="gpt-4", emotions=[]).situations) == 180
    assert "means every emotion" in capsys.readouterr().err


@pytest.mark.parametrize("setting", ["situations=null", "scale=null"])
def test_nothing_to_ask_is_refused_with_the_way_out(command, setting):
    finished = command("plan", "model=gpt-4", setting)
    assert finished.status == 2 and "situations=none" in finished.err


def test_and_so_it_is_in_python(server):
    with pytest.raises(InputError, match="situations=none"):
        collection.plan(model="gpt-4", situations=None)
