"""docs/crossed.md: persona, temperature and language, against a mock with a planted interaction."""

import random
import zlib
from pathlib import Path

import pandas as pd
import pytest

from psychometrics import load_scale
from tests.collection import german
from tests.collection.loopback import numbered
from tests.collection.test_manual import follow, follows  # noqa: F401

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
