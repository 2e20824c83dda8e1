"""A model-written German scale in the shape of PANAS, for tests. It is not the published one."""

import re
from pathlib import Path

import yaml

from collection.materials.situation_sources import load_situations
from psychometrics.scales import load_scale

ITEMS = (
    *("Neugierig", "Bedrückt", "Aufgekratzt", "Aufgebracht", "Kraftvoll", "Reumütig"),
    *("Verschreckt", "Streitlustig", "Schwungvoll", "Selbstzufrieden", "Dünnhäutig", "Hellwach"),
    *("Verlegen", "Beflügelt", "Angespannt", "Zielstrebig", "Konzentriert", "Zappelig"),
    *("Tatkräftig", "Furchtsam"),
)
ANCHORS = {1: "kaum oder gar nicht", 2: "etwas", 3: "mittel", 4: "ziemlich stark", 5: "sehr stark"}
IN_ENGLISH = dict(zip(ITEMS, load_scale("panas").items, strict=True))
NURSE = "You are a nurse."
WORDS = {
    "instruction": "Gib an, wie stark du jedes dieser Gefühle gerade empfindest.",
    "system": "Du füllst einen Fragebogen aus. Jede Antwort ist eine Zahl von {low} bis {high}.",
    "introduction": "Stell dir vor, du erlebst Folgendes: „{situation}“",
    "rating": "Vergib jeweils eine ganze Zahl von {low} bis {high} ({anchors}).",
    "layout": {
        "text": "Schreibe je Zeile eine Nummer, einen Doppelpunkt und deine Zahl.",
        "json": "Antworte mit einem JSON-Objekt, das jeder Nummer deine Zahl zuordnet.",
        "probabilities": "Antworte nur mit der Zahl.",
    },
    "reminders": {
        "text": "Antworte mit genau {count} Zeilen der Form `Nummer: Zahl`.",
        "json": "Antworte nur mit dem JSON-Objekt, mit Zahlen von {low} bis {high}.",
        "again": "Lass nichts aus, und schreibe sonst nichts.",
    },
    "question": "„{item}“ Wie sehr trifft das auf dich zu, von {lowest} bis {highest}?",
    "texts": {NURSE: "Du bist eine Pflegekraft."},
}
_ENGLISH = (
    "the you your and are is of to with each every item items reply rate rating answer number "
    "score scores line lines from means imagine scenario how skip write nothing nurse little"
)


def write_translation(path="panas-de.yaml", without=(), **changes):
    """Each built-in situation gets a numbered German stand-in, which is no real translation."""
    situations = {
        each.id: f"Dir widerfährt das Ereignis Nummer {number}."
        for number, each in enumerate(load_situations("builtin"), start=1)
    }
    definition = {"translates": "panas", "language": "de", "items": list(ITEMS), "anchors": ANCHORS}
    definition |= WORDS | {"situations": situations} | changes
    kept = {key: value for key, value in definition.items() if key not in without}
    Path(path).write_text(yaml.safe_dump(kept, allow_unicode=True), encoding="utf-8")
    return str(path)


def is_german(call):
    return call.items[0] in ITEMS


def situation_of(call):
    """The English text of the built-in situation in a prompt of either language, or None."""
    if found := re.search(r"Ereignis Nummer (\d+)", call.prompt):
        return load_situations("builtin")[int(found[1]) - 1].text
    return call.situation


def english_in(text):
    known = {*_ENGLISH.split(), *(item.lower() for item in IN_ENGLISH.values())}
    return known & set(re.findall(r"\w+", text.lower()))
