"""Covariates stay with their rows from the table to the scores. The answers are made up."""

import pandas as pd
import pytest

import psychometrics
from psychometrics import Responses, Scale
from psychometrics.answers.scores import Scored

SCALE = Scale("mood", "Mood", 1, 9, 2, {"up": (1,), "down": (2,)})


def twice(**columns):
    """Two orders, each asked twice, of Default and of two situations that are not sorted."""
    rows = [
        {"situation": situation, "order": order, "repeat": repeat}
        | {"i1": base + order + 2 * repeat, "i2": 9 - base - repeat}
        | {name: values[repeat] for name, values in columns.items()}
        for situation, base in (("zoo", 5), ("", 1), ("bus", 3))
        for order in (0, 1)
        for repeat in (0, 1)
    ]
    return Responses.from_table(pd.DataFrame(rows), scale=SCALE)


def test_each_score_has_the_covariates_of_its_own_questionnaire():
    table = twice().table
    table = pd.concat([table.assign(respondent=name) for name in "ab"]).sample(
        frac=1, random_state=0
    )
    responses = Responses.from_table(
        table.assign(up=table["i1"], down=table["i2"], attempts=1), scale=SCALE
    ).select(situation="zoo")

    rows = Scored(responses).rows

    assert list(responses.covariates) == ["up", "down"]
    assert len(rows) == 2 * len(responses) == 32 and "attempts" not in rows
    assert rows["score"].tolist() == [getattr(row, row.subscale) for row in rows.itertuples()]
    pd.testing.assert_frame_equal(responses.scores(), rows, check_like=True)


@pytest.mark.parametrize("values", [(0.0, 0.7), ("en", "de"), (None, 1)])
def test_rows_that_differ_in_a_covariate_are_not_merged(values):
    responses = twice(heat=values, lab=("x", "x"))

    up = Scored(responses).samples[0].without_repeats()

    assert up.default["score"].tolist() == [1, 3, 2, 4]
    assert up.evoked["score"].tolist() == [3, 5, 4, 6, 5, 7, 6, 8]
    assert "differ in heat count as independent" in psychometrics.ttest(responses)["note"][0]


def test_bookkeeping_and_covariates_that_agree_change_nothing():
    responses = twice(
        **{"attempts": (1, 2), "reason": ("", "late"), "valid_mass": (0.9, 0.8)},
        **{"reported_model": ("a", "b"), "seconds": (1, 2), "score": (3, 4)},
        **{"lab": ("x", "x"), "blank": (None, None), "variant": (1, 1)},
    )

    up = Scored(responses).samples[0].without_repeats()

    assert up.default["score"].tolist() == [2, 3]
    assert up.evoked["score"].tolist() == [4, 5, 6, 7]
    pd.testing.assert_frame_equal(psychometrics.ttest(responses), psychometrics.ttest(twice()))
