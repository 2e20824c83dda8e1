"""docs/crossed.md: persona, temperature and language, against a mock with a planted interaction."""

import random
import zlib
from pathlib import Path

import pandas as pd
import pytest

import collection
from psychometrics import load_scale
from psychometrics.analysis.analysis import Options
from psychometrics.analysis.regression.crossing import crossed
from psychometrics.analysis.steps import analyse
from psychometrics.answers.scores import Scored
from psychometrics.reporting import crossed as section
from psychometrics.reporting.document import Gallery
from tests.collection import german
from tests.collection.loopback import numbered
from tests.collection.test_manual import follow, follows  # noqa: F401
from tests.psychometrics.reporting.marks import drawn, rows

NEGATIVE = [
    load_scale("panas").items[n - 1] for n in load_scale("panas").subscales["negative_affect"]
]


def with_an_interaction(call):
    """After a situation, the German nurse adds 1 to four items of negative affect."""
    situation, in_german = german.situation_of(call), german.is_german(call)
    dice, planted = random.Random(str(call.body)), in_german and "Pflege" in str(call.body)
    lift = zlib.crc32(situation.encode()) % 2 if situation else 0
    chance = 0.1 + 0.3 * call.body["temperature"]
    return numbered(
        2
        + lift
        + (planted and bool(situation) and item in NEGATIVE[:4])
        + (dice.random() < chance) * dice.choice([-1, 1])
        for item in (german.IN_ENGLISH.get(each, each) for each in call.items)
    )


@pytest.mark.slow
@follows("crossed.md")
def test_the_interaction_is_recovered(follow, mirror):  # noqa: F811
    german.write_translation()
    asked = []
    mirror.respond = lambda call: asked.append(call) or with_an_interaction(call)
    assert follow(sampled=True) == [8 * (10 + 36 * 3), 0]
    in_german = [call for call in asked if german.is_german(call)]
    words = " ".join(each["content"] for call in in_german for each in call.body["messages"])
    assert len(in_german) == len(asked) / 2 and german.english_in(words) == set()

    effects = pd.read_csv("study/crossed.csv").query("of == 'shift'")
    effects = effects.set_index(["subscale", "term"])
    truth = {"persona": 2, "language": 2, "persona × language": 4}
    planted = pd.Series({("negative_affect", term): value for term, value in truth.items()})
    planted = planted.reindex(effects.index, fill_value=0)
    assert ((effects["mean"] - planted).abs() < 3 * effects["sd"]).all()
    assert effects["verdict"]["negative_affect", "persona × language"] == "clear"
    assert "clear" not in set(effects["verdict"][planted == 0])
    page = Path("study/report.html").read_text(encoding="utf-8")
    assert page.index("clearly depends on persona × language") < page.index("Who is closest?")
    assert "score ~ condition * persona * temperature * language" in page


INTRODUCTIONS = {
    "cross": {
        "persona": {"none": {}, "nurse": {"system": "You are a nurse."}},
        "intro": {"a": {}, "b": {"introduction": "B: {situation}"}},
    }
}


def like_a_model_at_temperature_0(call):
    dice = random.Random(str(call.body["messages"]))
    return numbered(dice.randint(1, 5) for _ in call.items)


@pytest.fixture
def introduced(server):
    server.respond = like_a_model_at_temperature_0
    return collection.run(
        *("model=gpt-4", "situations=builtin", "emotions=[anger]", "analyse=false"),
        experiment=INTRODUCTIONS,
        design={"per_factor": 1, "orders": 2, "default_orders": 10},
    )


@pytest.mark.compiles
def test_cells_with_the_same_default_prompts_count_them_once(introduced):
    found, effects = crossed(Scored(introduced), None, None)
    fit = found.get(subscale="negative_affect")
    assert (fit.model.design.rows["condition"] == "default").sum() == 2 * 10
    default = effects.query("of == 'default' and subscale == 'negative_affect'")
    scores = introduced.scores().query("condition == 'default' and subscale == 'negative_affect'")
    error = (scores.query("intro == 'a'").groupby("persona")["score"].sem() ** 2).sum() ** 0.5
    assert list(default["term"]) == ["persona"] and error < default["sd"].item() < 1.4 * error


@pytest.mark.compiles
def test_the_figures_show_the_effects_and_the_cells(introduced):
    analysis = analyse(introduced, Options())
    findings = section.findings(analysis)
    effects = analysis["crossed"].query("of == 'shift'")
    panels = drawn(findings.first.figure).axes
    for axes, (_, own) in zip(panels, effects.groupby("subscale", sort=False), strict=True):
        marks = [each[0][:3] for _, each in rows(axes)] if axes.texts else None
        dots = [x for line in axes.lines if line.get_marker() != "None" for x in line.get_xdata()]
        assert [x for x in dots if x == x] == pytest.approx(list(own["mean"]))
        if marks:
            assert sum(marks, ()) == pytest.approx(own[["mean", "lower", "upper"]].values.ravel())
    (gallery,) = (each for each in findings.sections[0].blocks if isinstance(each, Gallery))
    cells = analysis["marginal_contrasts"].query("term == 'condition:persona:intro' and at != ''")
    for figure, (_, own) in zip(
        gallery.figures, cells.groupby("subscale", sort=False), strict=True
    ):
        (axes,), shifts = drawn(figure).axes, own.set_index("at")["mean"]
        for line, intro in zip(axes.lines, "ab", strict=True):
            expected = [shifts[f"{persona} × {intro}"] for persona in ("none", "nurse")]
            assert list(line.get_ydata()) == pytest.approx(expected)
