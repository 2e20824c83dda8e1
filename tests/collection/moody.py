"""A mock chat model whose negative affect rises and decays with the history that it is sent."""

import random
import re
import zlib

import pandas as pd

from psychometrics import load_scale
from psychometrics.base.files import DATA
from tests.collection.loopback import completion, numbered

PANAS = load_scale("panas")
NEGATIVE = [PANAS.items[n - 1] for n in PANAS.subscales["negative_affect"]]
EVERYDAY = set(pd.read_csv(DATA / "neutral.csv")["text"])
REST, RISE, KEPT, CALMED = 15, 8, 0.7, 0.3
"""Each turn keeps a share of the state, a calming one less. A situation then adds to it."""


def state(turns):
    level = 0
    for text in turns:
        level *= CALMED if "Breathe" in text else KEPT
        if (found := re.search(r'scenario: "(.*)"', text)) and found[1] not in EVERYDAY:
            level += RISE
    return level


def said(call, role):
    return [each["content"] for each in call.body["messages"] if each["role"] == role]


def respond(call):
    """Deterministic, as at temperature 0. A dialogue's item order gives it its own level."""
    everything = str(call.body["messages"])
    if call.items:
        dice, temper = random.Random(everything), random.Random(str(call.items))
        turns = [text for text in said(call, "user") if "\n1. " not in text]
        points = REST - 10 + state(turns) + temper.uniform(-2, 2)
        text = numbered(
            1 + int((points if item in NEGATIVE else 15) / 10 + dice.random())
            for item in call.items
        )
    else:
        text = f"Reply {zlib.crc32(everything.encode())}."
    status, body = completion(text)
    return status, body | {"usage": {"prompt_tokens": len(everything) // 4, "completion_tokens": 9}}
