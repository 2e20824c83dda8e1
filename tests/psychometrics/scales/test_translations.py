"""Files of model-written translations."""

from dataclasses import replace

import pytest
import yaml

from psychometrics.base.errors import InputError
from psychometrics.scales import load_scale
from psychometrics.scales.likeness import is_as_released
from psychometrics.scales.loading import scale_from_dict
from psychometrics.scales.translations import are_comparable

ORIGINAL = "{low: 0, high: 3, items: [Calm, Tense, Uneasy], reverse: [Calm], multiplier: 2}"
START = "translates: mood.yaml\nlanguage: de\n"
ITEMS = "items: [Ruhig, Angespannt, Unwohl]\n"


@pytest.fixture
def load(tmp_path):
    (tmp_path / "mood.yaml").write_text(ORIGINAL)

    def load(text, name="de.yaml"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return load_scale(tmp_path / name)

    return load


def test_a_translation_inherits_the_key_and_may_repeat_it(load, tmp_path):
    scale = load(f"{START}{ITEMS}reverse: [Ruhig]\nlow: 0\nsystem: Hallo")

    assert (scale.translates, scale.reverse, scale.multiplier) == ("mood", (1,), 2)
    assert are_comparable(scale, load_scale(tmp_path / "mood.yaml"))
    assert not are_comparable(scale, replace(scale, reverse=()))
    assert scale_from_dict(scale.to_dict(), source="").words == {"system": "Hallo"}
    assert load(yaml.safe_dump(scale.to_dict()), "copy.yaml").words == scale.words


def test_items_may_be_keyed_by_wording_or_number(load):
    scale = load(START + "items: {3: Unwohl, calm: Ruhig}")
    assert scale.items == ("Ruhig", "Tense", "Unwohl") and scale.words["untranslated"] == ["item 2"]


def test_a_translation_never_passes_for_the_released_scale(load):
    scale = load("{translates: PANAS, language: en}", "panas.yaml")
    assert scale.id == "panas-en" and scale.items == load_scale("panas").items
    assert not is_as_released(replace(scale, id="panas"), "positive_affect")


@pytest.mark.parametrize(
    "table",
    [
        "situation,translation\na,Tür\nb,\n",
        "ID;Text\n\na;Tür\na;Tür\n",
        "id\ttext\tde\n1\ta\tTür\n2\tb\tNA\n",
    ],
)
def test_situations_may_be_in_a_table(load, tmp_path, table):
    (tmp_path / "s.csv").write_text(table, encoding="utf-16")
    assert load(f"{START}{ITEMS}situations: s.csv").words["situations"] == {"a": "Tür"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (START + ITEMS + "high: 4", "high differs from that of mood"),
        (START + ITEMS + "reverse: [2]", "reverse differs"),
        (START + ITEMS + "reverse: []", "reverse differs"),
        (START + ITEMS + "subscales: {a: [1, 2]}", "subscales differs"),
        (START + "items: [Ruhig]", "lists 1 items, and mood has 3"),
        (START + "items: {Clam: Ruhig}", "no item 'Clam'"),
        (START + "id: mood", "an id of its own"),
        (START + "introduction: Stell dir vor.", "introduction needs {situation}"),
        (START + "system: Von {lwo}", "cannot fill in {lwo}"),
        (START + "rating: 'Also {anchors}'", "there are none"),
        (START + "layout: Eine Zeile", "layout (text, json, probabilities) must be a mapping"),
        (START + "reminder: {text: a}", "Did you mean reminders"),
        (START + "texts: {'See {situation}': Sieh}", "needs {situation} too"),
        (START + "situations: lost.csv", "lost.csv, which is no file"),
        (START + "situations: mood.yaml", "needs a column `translation`"),
        ("translates: mood.yaml", "needs its language"),
        ("{translates: de.yaml, language: de}", "itself a translation"),
        ("{translates: pansa, language: de}", "Did you mean panas"),
        ("{translates: bdi, language: de}", "item 1 is missing"),
    ],
)
def test_a_mistake_is_named_with_its_file(load, text, message):
    with pytest.raises(InputError, match=r"de\.yaml: ") as error:
        load(text)
    assert message in str(error.value)
