"""Norms and mean scores in a scale's file, and PsychoBench's file."""

import json

import pytest

from psychometrics import InputError, load_scale
from psychometrics.scales.loading import scale_from_dict

START = "low: 1\nhigh: 5\nn_items: 5\nsubscales: {Big Three: [1, 2, 3], two: [4, 5]}\n"


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "own.yaml").write_text(START + text, encoding="utf-8")
        return load_scale(tmp_path / "own.yaml")

    return load


def test_a_mean_has_each_subscales_own_step(load):
    scale = load("scoring: Mean\nnorms: {big three: {mean: 3, sd: 1, n: 20}}")
    assert [scale.score([1, 2, 4, 4, 5], name)[0] for name in scale.subscales] == [7 / 3, 4.5]
    assert [scale.step(name) for name in scale.subscales] == [1 / 3, 1 / 2]
    assert [scale.bounds(name) for name in scale.subscales] == [(1, 5)] * 2
    assert not scale.scored_like(load(""))
    stored = scale_from_dict(json.loads(json.dumps(scale.to_dict())), source="")
    assert (stored, stored.norms["big_three"][0].n) == (scale, 20)
    assert not {"scoring", "norms", "framing"} & load("").to_dict().keys()


@pytest.mark.parametrize(
    ("norm", "message"),
    [
        ("big_three: {mean: 2.5, sd: 1, n: 20}", "mean of 2.5, but scores run from 3 to 15"),
        ("two: {mean: 9, sd: 3, n: 200}", "an sd of 3 around 9"),
        ("tow: {mean: 5, sd: 1, n: 20}", "Did you mean two"),
        ("two: {mean: 5, sd: 0, n: 20}", "sd must be above 0"),
        ("two: {mean: nan, sd: 1, n: 20}", "mean must be a number"),
        ("two: {mean: 5,5, sd: 1, n: 20}", "holds a comma"),
        ("two: {mean: 5, sd: 1}", "n, the number of people"),
        ("two: [{mean: 5, sd: 1, n: 9}, {mean: 6, sd: 1, n: 9}]", "a name of its own"),
        ("two: 5", "write each as"),
    ],
)
def test_a_wrong_norm_is_named(load, norm, message):
    with pytest.raises(InputError, match=f"own.yaml: .*{message}"):
        load(f"norms:\n  {norm}")


def test_psychobenchs_quirks(shared):
    def load(name):
        return load_scale(f"{shared}/psychobench/questionnaires.json:{name}")

    assert list(load("dtdd").subscales)[-1] == list(load("DTDD").norms)[-1] == "narcissism"
    assert "psychoticism" in load("EPQ-R").subscales
    assert [(load(name).low, load(name).high) for name in ("EPQ-R", "LOT-R")] == [(0, 1), (0, 4)]
    assert [len(load(name).anchors) for name in ("GSE", "ECR-R", "WLEIS", "BSRI")] == [4, 7, 7, 0]
    with pytest.raises(InputError, match="Did you mean BFI"):
        load("BFF")
    with pytest.raises(InputError, match=r"holds several scales.*CABIN"):
        load_scale(shared / "psychobench/questionnaires.json")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[{"name": "A",', "line 1: not valid JSON"),
        ('{"name": "A"}', "not a list"),
        ('[{"name": "A"}]', "A lacks 'inner_setting'"),
    ],
)
def test_a_damaged_file_is_named(tmp_path, text, message):
    (tmp_path / "all.json").write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=f"all.json.*{message}"):
        load_scale(f"{tmp_path}/all.json:A")
