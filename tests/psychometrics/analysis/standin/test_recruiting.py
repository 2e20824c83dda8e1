"""Whom to recruit. All answers are simulated, except the paper's statistics in data/."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

import psychometrics
from psychometrics import InputError, Responses
from psychometrics.analysis.standin.allocating import Outlook, allocate
from tests.psychometrics.analysis.standin.conftest import (
    ASKED,
    SITUATIONS,
    TRUTH,
    model_rows,
    people_rows,
    together,
)
from tests.psychometrics.simulated import study_table

compiles = pytest.mark.compiles
TREE = SITUATIONS.assign(text_id=SITUATIONS["situation"])
VARIANCES = {"emotion": 2.0, "factor": 4.0, "situation": 9.0, "person": 60.0, "default": 0.0}
NOBODY, EACH = np.zeros(len(TREE), int), np.eye(len(TREE))


def test_a_lone_situations_variance_is_the_textbook_one():
    outlook = Outlook.of(TREE[:1], VARIANCES, None, reach=0)
    assert outlook.variances(np.array([5]), np.eye(1)) == pytest.approx(1 / (1 / 15 + 5 / 60))


def test_unlabelled_situations_differ_by_every_level():
    outlook = Outlook.of(TREE.assign(emotion="", factor=""), VARIANCES, None, reach=0)
    np.testing.assert_allclose(outlook.of_effects, 15 * EACH)


def test_it_stops_at_the_first_person_who_gives_the_precision():
    outlook = Outlook.of(TREE, VARIANCES | {"default": 10}, TRUTH, reach=20)
    people = allocate([outlook], EACH, NOBODY, variance=5)
    fewer = allocate([outlook], EACH, NOBODY, most=people.sum() - 1)
    assert outlook.variances(people, EACH).mean() <= 5 < outlook.variances(fewer, EACH).mean()


def test_it_finds_the_best_of_all_allocations_after_an_uneven_pilot():
    outlook, pilot = Outlook.of(TREE[2:6], VARIANCES, None, 20), np.array([30, 0, 3, 1])
    every = [pilot + more for more in product(range(9), repeat=4) if sum(more) == 8]
    best = min(every, key=lambda people: outlook.variances(people, np.eye(4)).mean())
    assert list(allocate([outlook], np.eye(4), pilot, most=8)) == list(best)


def test_any_precision_takes_the_situations_that_predict_needs():
    outlook = Outlook.of(TREE, VARIANCES, TRUTH, 20)
    assert (allocate([outlook], EACH, NOBODY, variance=900, fewest_situations=6) > 0).sum() == 6


def test_few_people_go_to_situations_in_the_given_order_and_some_share_one():
    order = list(np.random.default_rng(0).permutation(len(TREE)))
    people = allocate([Outlook.of(TREE, VARIANCES, TRUTH, 20)], EACH, NOBODY, most=32, order=order)
    assert set(np.flatnonzero(people)) == set(order[:25]) and people.sum() == 32


@compiles
def test_a_plan_from_a_pilot_counts_its_people_and_the_runs_cost():
    table = pd.concat([people_rows(), model_rows("good")], ignore_index=True)
    pilot = Responses.from_table(
        table,
        scale=together(table).scales["panas"],
        provenance=[{"respondent": "good", "scale": "panas", "spent": 1.25}],
    )
    plan = psychometrics.recruitment(pilot, half_width=1.5, price=2)
    own, without = plan.plans.itertuples()
    assert own.recruit < without.recruit / 2 and max(own.half_width, without.half_width) <= 1.5
    assert (own.cost, without.cost) == (2 * own.recruit + 1.25, 2 * without.recruit)
    rows = plan.allocation_without_model
    assert list(rows["so_far"]) == list(6 * ASKED) and own.so_far == 216
    assert (rows["people"] - rows["so_far"]).sum() == without.recruit
    assert "rests on 36 situations" in plan.notes[0]


@compiles
def test_the_planned_half_width_is_what_predict_gives():
    pilot = together(people_rows(), model_rows("useless"))
    planned = psychometrics.recruitment(pilot, people=1).plans["half_width"].iloc[0]
    given = psychometrics.predict(pilot).predictions.query("respondent == 'useless'")["sd"]
    assert planned == pytest.approx(1.96 * (given**2).mean() ** 0.5, rel=0.07)


@compiles
def test_without_people_the_command_says_what_it_assumes(command):
    Responses.from_table(study_table(SITUATIONS, TRUTH)).write("run")
    widths = {}
    for like in ("gpt-4", "llama3.1-8b"):
        status, out, _ = command("design", "run", "people=60", "price=2.5", f"like={like}", "out=p")
        assert status == 0 and f"as useful as {like}" in " ".join(out.split())
        assert "150.00" in out and "recorded no cost" in out
        widths[like] = pd.read_csv("p/plans.csv")["half_width"].to_numpy()
    assert pd.read_csv("p/allocation.csv")["people"].sum() == 60
    assert widths["gpt-4"][1] < min(widths["llama3.1-8b"][1], widths["gpt-4"][3])


@compiles
def test_a_precision_out_of_reach_is_refused():
    with pytest.raises(InputError, match=r"over 10,000 people, .* about 1.9"):
        psychometrics.recruitment("gpt-4", half_width=0.5)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (["price=2"], "Give a model's run"),
        (["respondent=gpt-4", "price=2"], "Give people=, .* or half_width="),
        (["respondent=gpt-4", "people=0"], "people must be a whole number from 1"),
        (["respondent=gpt-4", "people=5"], "give people=6 or more"),
        (["respondent=gpt-4", "people=9", "price=-1"], "price is an amount of money"),
        (["respondent=human", "people=9"], "not one of the paper's models"),
        (["respondent=gpt-4", "people=9", "target=factor_new"], "For recruiting, target must be"),
        (["respondent=gpt-4", "people=9", "design.orders=3"], "do not go with people="),
        (["respondent=gpt-4", "like=gpt-4"], "goes with people= or price="),
    ],
)
def test_mistaken_settings(command, settings, message):
    status, _, err = command("design", *settings)
    assert status == 2 and pd.Series([" ".join(err.split())]).str.contains(message).item()


def test_a_plan_is_for_one_model(vignettes):
    with pytest.raises(InputError, match="respondent= one of: good, useless, flipped"):
        psychometrics.recruitment(vignettes, people=10)
