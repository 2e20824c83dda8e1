"""Trajectories of simulated dialogues, and of tables as others lay them out."""

import numpy as np
import pandas as pd
import pytest

import psychometrics
from benchmarks.conversations import KINDS, STEPS, coverage, study
from psychometrics import Responses
from psychometrics.analysis.checking import check_last_steps
from psychometrics.analysis.regression.rows import samples_of
from psychometrics.analysis.regression.stepping import SEPARATE, job_for
from psychometrics.answers.dialogues import (
    are_only_steps,
    has_steps,
    repeated_steps,
    steps_in_order,
)
from psychometrics.answers.scores import Scored
from psychometrics.reporting import curves
from tests.psychometrics.reporting.marks import drawn
from tests.psychometrics.simulated import ONE_SUBSCALE

TABLE = study(np.random.default_rng(0), KINDS[0], situations=10).table


def answers(table):
    return Responses.from_table(table, scale=ONE_SUBSCALE)


def job_of(table):
    return job_for(next(samples_of(Scored(own := answers(table)), False)), own)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("start,round 1,round 10,round 2,end", "start,round 1,round 2,round 10,end"),
        ("1,-1,0.5,0,2", "-1,0,0.5,1,2"),
        ("stress 1,rest 1,stress 2,rest 2", "stress 1,rest 1,stress 2,rest 2"),
        ("t-2,t-1", "t-1,t-2"),
        ("a,c|a,b,c", "a,b,c"),
        ("before|film,rest|film,rest", "before,film,rest"),
        ("film,rest|film,rest|later", "film,rest,later"),
        ("a,b,c|x,b", "a,x,b,c"),
        ("pre,stress,post,late|pre,music,stress,post", "pre,music,stress,post,late"),
    ],
)
def test_steps_keep_the_order_of_the_table_but_numbers_count(given, expected):
    rows = [(arm, step) for arm, own in enumerate(given.split("|")) for step in own.split(",")]
    assert steps_in_order(pd.DataFrame(rows, columns=["arm", "step"])) == expected.split(",")


def test_repeated_steps_have_their_numbers():
    found = dict(repeated_steps(["start", "day -1", "day 0.5", "day 10", "end 1"]))
    assert found == {"day": {"day -1": -1, "day 0.5": 0.5, "day 10": 10}}


def test_an_outcome_in_a_further_column_explains_nothing_away():
    total = answers(TABLE).scores()["score"]
    more = {"total": total, "band": np.where(total > 28, "high", "low")}
    more["gain"] = total.where(TABLE["step"] != "before")
    assert job_of(TABLE.assign(**more))[1] == job_of(TABLE)[1]
    story = TABLE["situation"].str[-1:].map({"": "", "1": "war"}).fillna("flood")
    assert "(1 | story) + (1 | story:step)" in job_of(TABLE.assign(story=story))[1].text


def test_checkpoints_called_steps_keep_their_shifts():
    old = TABLE.assign(step=TABLE.index % 2).drop(columns="dialogue")
    assert not has_steps(answers(old))
    both = answers(TABLE.drop(columns="dialogue"))
    assert has_steps(both) and not are_only_steps(both)


def test_a_column_that_only_names_the_conditions_is_no_trajectory():
    assert has_steps(answers(TABLE)) and not has_steps(
        answers(TABLE[TABLE["step"].isin(STEPS[:2])])
    )


def test_what_ties_rows_together_is_in_the_formula():
    sample, formula, _ = job_of(TABLE)
    assert sample.rows["dialogue"].nunique() == 2 * TABLE["dialogue"].nunique()
    assert {"1|dialogue", "rise|situation", "1|situation:step"} < {x.name for x in formula.groups}
    people = TABLE.assign(person=TABLE["arm"] + TABLE["dialogue"].astype(str)).drop(
        columns="dialogue"
    )
    formula = job_of(people.assign(age=people["person"].str.len()))[1]
    assert "(1 | person)" in formula.text and "age" not in formula.text
    sample, formula, _ = job_of(TABLE.drop(columns="dialogue"))
    assert sample.notes == (SEPARATE,) and "unit" not in formula.text


def test_dialogues_may_drift_from_four_steps_on():
    for count, drifts in ((3, False), (4, True)):
        formula = job_of(TABLE[TABLE["step"].isin(STEPS[:count])])[1]
        assert ("(0 + place | unit)" in formula.text) == drifts


def test_the_scale_is_checked_at_each_arms_last_step_that_half_answered():
    table = TABLE.copy()
    items = list(table.filter(regex=r"^i\d+$"))
    table.loc[table.eval("arm == 'control' and step == 'task 3' and dialogue > 0"), items] = None
    scored = [f"i{n}" for n in ONE_SUBSCALE.subscales["negative_affect"]]
    tables = check_last_steps(answers(table))
    found = tables["checks"].query("statistic == 'alpha_raw'")
    assert list(tables["check_summary"]["step"]) == ["task 3", "task 2"]
    for arm, step in {"treated": "task 3", "control": "task 2"}.items():
        own = table[(table["arm"] == arm) & (table["step"] == step)][scored]
        size = own.shape[1]
        alpha = size / (size - 1) * (1 - own.var().sum() / own.sum(axis=1).var())
        assert found["value"][found["arm"] == arm].item() == pytest.approx(alpha)


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """The control arm never reaches its last step."""
    table = TABLE.copy()
    table.loc[table.eval("arm == 'control' and step == 'task 3'"), "i2"] = None
    return psychometrics.report(answers(table), tmp_path_factory.mktemp("steps"))


@pytest.mark.compiles
def test_a_step_without_scores_is_named_and_the_rest_is_fitted(report):
    assert "left out: control: task 3" in " ".join(report.cautions)
    steps = report.tables["trajectories"]
    assert list(steps["step"]) == [*STEPS, *STEPS[:-1]]
    np.testing.assert_allclose(steps["mean"], steps["observed"], atol=0.3)
    first = steps.groupby("arm")["mean"].transform("first")
    np.testing.assert_allclose(steps["change"], steps["mean"] - first, atol=1e-9)
    own = steps.query("arm == 'treated'")["change"].to_numpy()
    found = report.tables["trajectory_summary"].query("arm == 'treated'").set_index("measure")
    expected = [own[1], own[4] / own[1], (own[4] - own[2]) / 2]
    np.testing.assert_allclose(found["mean"], expected, atol=0.01)


@pytest.mark.compiles
def test_the_figure_shows_the_table(report):
    steps, scores = report.tables["trajectories"], answers(TABLE).scores()
    dots = scores.merge(steps[["arm", "step"]]).assign(hover="", link="")
    (axes,) = drawn(curves.curves("name", "title", steps, dots, "score")).axes
    assert [each.get_text() for each in axes.get_xticklabels()] == STEPS
    for i, (arm, own) in enumerate(steps.groupby("arm", sort=False)):
        points, means = axes.lines[2 * i : 2 * i + 2]
        assert list(means.get_ydata()) == list(own["mean"]) and means.get_label().strip() == arm
        ends = np.array(axes.collections[i].get_segments())[:, :, 1]
        np.testing.assert_allclose(ends, own[["lower", "upper"]])
        its = dots[dots["arm"] == arm]
        assert list(points.get_ydata()) == list(its["score"])
        assert list(np.round(points.get_xdata())) == list(its["step"].map(STEPS.index))


@pytest.mark.slow
def test_intervals_cover_in_simulation():
    """A small part of the benchmark. Intervals of one study fail together, hence the bounds."""
    table = coverage(5)
    assert table["converged"].min() == 1 and 0.90 <= table["all"].mean() <= 0.99
