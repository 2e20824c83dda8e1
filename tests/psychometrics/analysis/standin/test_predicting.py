"""`predict`, on simulated vignettes and on the release."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import psychometrics
from benchmarks import standin as benchmark
from psychometrics import InputError, InsufficientDataError, Responses, Situation
from psychometrics.analysis.remarks import CALIBRATED_ON_THE_PAPER
from psychometrics.printing.standin import by_statistic, powered_cell, verdict
from tests.psychometrics.analysis.standin.conftest import (
    ASKED,
    MODELS,
    SITUATIONS,
    TRUTH,
    model_rows,
    people_rows,
    together,
)
from tests.psychometrics.simulated import ONE_SUBSCALE, PANAS, design, study, study_table

compiles = pytest.mark.compiles


@pytest.fixture(scope="module")
def found(vignettes):
    return psychometrics.predict(vignettes, together=True)


def merits(found, name):
    return found.worth[found.worth["respondent"] == name].set_index("statistic")


@compiles
@pytest.mark.parametrize("name", [*MODELS, "(no model)", "(together)"])
def test_every_situation_is_predicted_with_people_or_without(found, name):
    rows = found.predictions.query("respondent == @name")
    assert list(rows["situation"]) == list(SITUATIONS["situation"]) and found.converged
    assert list(rows["people"]) == list(6 * ASKED)
    assert ((rows["lower"] < TRUTH) & (rows["upper"] > TRUTH)).mean() > 0.85
    assert rows["sd"][~ASKED].mean() > rows["sd"][ASKED].mean()


@compiles
def test_a_good_or_flipped_model_helps_and_a_useless_one_does_no_harm(found):
    errors = {
        name: np.sqrt(((rows["mean"] - TRUTH)[~ASKED] ** 2).mean())
        for name, rows in found.predictions.groupby("respondent")
    }
    assert max(errors["good"], errors["flipped"], errors["(together)"]) < errors["(no model)"] / 2
    assert errors["useless"] < 1.05 * errors["(no model)"]
    for name, slope in {"good": 0.49, "useless": 0, "flipped": -0.49}.items():
        assert merits(found, name)["lower"]["slope"] < slope < merits(found, name)["upper"]["slope"]
    said = {x["error"].respondent: verdict(x) for x in by_statistic(found.worth) if "slope" in x}
    assert said["useless"] == "no better than no model"
    assert "reversed" in said["flipped"] and "reversed" not in said["good"]
    assert "more than no model" in said["good"]


@compiles
def test_the_moment_estimate_is_that_of_the_held_out_table(found):
    rows, own = found.held_out.query("respondent == 'useless'"), merits(found, "useless")
    squared = (rows["observed"] - rows["mean"]) ** 2 - own["mean"]["person_sd"] ** 2 / rows[
        "people"
    ]
    assert own["observed"]["error"] == pytest.approx(squared.mean() ** 0.5, rel=0.005)
    inside = rows["observed"].between(rows["lower"], rows["upper"])
    assert own["mean"]["coverage"] == inside.mean() and len(rows) == ASKED.sum()


@compiles
def test_mean_shifts_cover_the_truth_both_ways(found):
    row = found.mean_shifts.query("respondent == 'good' and level == 'overall'").iloc[0]
    assert (row.situations, row.with_people, row.people) == (48, 36, 216)
    assert row.ppi_lower < row.lower < TRUTH.mean() < row.upper < row.ppi_upper
    plain = found.mean_shifts.query("respondent == '(no model)' and level == 'overall'").iloc[0]
    assert plain.ppi_mean == pytest.approx(found.predictions["observed"].mean())
    assert row.ppi_se < plain.ppi_se and plain.ppi_weight == 0


@compiles
def test_a_samples_interval_adds_its_noise(found):
    own = found.predictions.query("respondent == 'good'").iloc[0]
    one, many = (found.of_a_sample({own.situation: n}).iloc[1] for n in (1, 10**6))
    assert many.sd == pytest.approx(own.sd, rel=0.001) and one.sd > own.person_sd > 3
    assert len(found.of_a_sample(7)) == len(found.predictions)
    with pytest.raises(InputError, match="at least 1 person"):
        found.of_a_sample(0)


@compiles
def test_a_model_of_some_situations_is_judged_against_the_same_people():
    some = psychometrics.predict(together(people_rows(), model_rows("good", slice(24))))
    both = psychometrics.predict(
        together(people_rows(), model_rows("good", slice(24)), model_rows("useless"))
    )
    pd.testing.assert_frame_equal(
        *(merits(each, "good")[["mean"]] for each in (some, both)), rtol=0.1, atol=0.05
    )
    assert set(merits(both, "good")["n"]) == {18} and set(merits(both, "(no model)")["n"]) == {36}
    assert any("tested on 18 of the 36" in note for note in both.notes["note"])
    assert any("108 people are left out" in note for note in some.notes["note"])


@compiles
@pytest.mark.parametrize("levels", [[], ["emotion"], ["factor"]])
def test_vignettes_without_labels_and_with_one_person_each(levels):
    plain = SITUATIONS[levels].assign(situation=[f"v{i}" for i in range(len(SITUATIONS))])
    found = psychometrics.predict(
        together(people_rows(each=1, situations=plain), model_rows("good", situations=plain))
    )
    assert found.converged and len(found.predictions) == 2 * len(plain)
    assert set(found.worth["left_out"]) == {"factor" if "factor" in levels else "situation"}
    assert any("more than one person" in note for note in found.notes["note"])


@compiles
def test_two_situations_with_one_text_are_both_predicted():
    table = pd.concat([people_rows(), model_rows("good")], ignore_index=True)
    texts = [
        Situation(row.situation, f"Text {max(row.Index, 1)}.", row.emotion, row.factor)
        for row in SITUATIONS.itertuples()
    ]
    answers = Responses.from_table(table, scale=ONE_SUBSCALE, situations=texts)
    assert psychometrics.compare(answers).alignment["n"].max() == ASKED.sum()
    found = psychometrics.predict(answers)
    rows = found.predictions.query("respondent == 'good'")
    assert list(rows["text"]) == [each.text for each in texts] and rows["people"].sum() == 216


@compiles
def test_the_worth_table_adds_up():
    found = psychometrics.predict(together(people_rows(each=2), model_rows("good")))
    own, without = (merits(found, name)["mean"] for name in ("good", "(no model)"))
    assert own["worth"] == pytest.approx((own["person_sd"] / own["error"]) ** 2)
    assert own["added_worth"] == pytest.approx(own["worth"] - without["worth"])
    assert own["error_reduction"] == pytest.approx(1 - own["error"] / without["error"])


@compiles
def test_the_guarantee_is_withdrawn_where_it_plainly_fails(found):
    assert set(found.mean_shifts["ppi_doubt"]) == {""}
    angry = people_rows((SITUATIONS["emotion"] == "Anger").to_numpy())
    means = psychometrics.predict(together(angry, model_rows("good"))).mean_shifts
    assert powered_cell(next(means.itertuples())) == "not at random"
    assert set(means.query("name == 'Anger'")["ppi_doubt"]) == {""}
    few = people_rows().assign(person=lambda rows: rows["person"].str[-1])
    few = few[(few["condition"] == "evoked") | ~few["person"].duplicated()]
    means = psychometrics.predict(together(few, model_rows("good"))).mean_shifts
    assert set(means["ppi_doubt"]) == {"people repeat"} and means["people"].max() == 10


@compiles
def test_a_subscale_on_which_the_model_is_still_is_predicted_from_the_people():
    model = model_rows("good").assign(**{f"i{n}": 3 for n in PANAS.subscales["positive_affect"]})
    answers = Responses.from_table(pd.concat([people_rows(), model], ignore_index=True))
    found = psychometrics.predict(answers)
    assert set(found.worth.query("subscale == 'positive_affect'")["respondent"]) == {"(no model)"}
    plan = psychometrics.recruitment(answers, people=10)
    assert any("leaves out positive_affect" in note for note in plan.notes)


def constant_model():
    return study_table(SITUATIONS, 3, noise=0, name="still")


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        (lambda: [people_rows()], "No input holds a model's shifts"),
        (
            lambda: [people_rows(SITUATIONS.index < 5), model_rows("good")],
            "shares 5 of its 48 situations with people, and a prediction needs 6",
        ),
        (
            lambda: [people_rows(), constant_model()],
            r"still, .*: its shift is \+3.0 in every situation",
        ),
        (
            lambda: [people_rows().query("condition == 'evoked'"), model_rows("good")],
            "The answers of people, .* cannot be used: no Default",
        ),
    ],
)
def test_what_cannot_be_predicted_says_why(tables, message):
    with pytest.raises(InsufficientDataError, match=message):
        psychometrics.predict(together(*tables()))


def test_the_papers_people_are_no_stand_in_for_other_situations_or_scales():
    with pytest.raises(InsufficientDataError, match=r"shares 0 .* situations=emotionbench"):
        psychometrics.predict(study(SITUATIONS, TRUTH))
    mood = replace(ONE_SUBSCALE, id="mood")
    table = model_rows("good").assign(scale="mood")
    with pytest.raises(InsufficientDataError, match="no people answered this scale"):
        psychometrics.predict(Responses.from_table(table, scale=mood))


def test_a_model_is_no_reference(vignettes):
    with pytest.raises(InsufficientDataError, match="reference=good is a model"):
        psychometrics.predict(vignettes, reference="good")


@compiles
def test_without_people_it_says_whom_it_speaks_for(command):
    situations = design(situations=2, tested=True)
    study(situations, np.arange(len(situations)) % 7).write("run")
    status, out, _ = command("predict", "run", "show=situation", "out=found")
    said = " ".join(out.split())
    assert status == 0 and CALIBRATED_ON_THE_PAPER in said and "not how people differ" in said
    assert "no better than no model" in said and situations["situation"].iloc[-1] in said
    predictions, worth = (pd.read_csv(f"found/{name}.csv") for name in ("predictions", "worth"))
    assert set(predictions["reference"]) == {"human (released)"}
    assert set(worth["respondent"]) == {"(no model)", "simulated"}
    # Negative affect starts 3.6 points above its floor.
    assert predictions.query("subscale == 'negative_affect'")["lower"].min() > -4


@pytest.mark.slow
def test_the_release_covers_the_moment_estimates(released, shared):
    expected = pd.read_csv(shared / "expected/standin.csv").replace({"none": "(no model)"})
    expected = expected.melt(["respondent", "subscale"], var_name="statistic").dropna()
    found = psychometrics.predict(released.select(scale="panas"))
    rows = found.worth.merge(expected)
    assert found.converged and len(rows) == len(expected) == 76
    assert rows["value"].between(rows["lower"], rows["upper"]).all()


@pytest.mark.slow
def test_people_who_were_removed_are_predicted(released):
    own = released.select(respondent=["human", "gpt-4"], scale="panas")
    table = benchmark.without_each_quarter(own)
    assert table["covered"].between(0.90, 0.98).all()
    errors = table["error"].unstack()
    assert (errors["gpt-4"] < 0.8 * errors["(no model)"]).all()


@pytest.mark.slow
def test_no_removed_person_reaches_a_fit(released, monkeypatch, tmp_path):
    """Neither from the shipped norms, nor from the kept fit of everyone."""
    monkeypatch.setenv("EVOKED_KEPT_MB", "100")
    own = released.select(respondent=["human", "gpt-4"], scale="panas")
    shifts = benchmark.person_shifts(own)
    psychometrics.predict(own)
    kept = shifts["person"][shifts["emotion"] != "Fear"]
    found = psychometrics.predict(benchmark.with_only(own, kept))
    assert {fit.model.reference.n_default for fit in found} == {kept.nunique()}
    fear = found.predictions.query("emotion == 'Fear'")
    assert (fear["people"] == 0).all() and fear["observed"].isna().all()
    assert fear.query("respondent == '(no model)'").groupby("subscale")["mean"].std().max() < 0.2


@pytest.mark.slow
def test_intervals_cover_in_simulation():
    """Fewer studies than the benchmark's, so the three models are pooled."""
    table = benchmark.coverage(benchmark.PAPER, 20)
    for row in ("with people", "without people", "held-out means"):
        assert 0.93 <= table.loc[row].mean() <= 0.97, row
    assert table.loc["held-out error / no model's", "useless"] <= 1.05
