"""The prediction-powered estimate, against the authors' package and in simulation."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from psychometrics.analysis.standin.powered import powered_mean
from tests.psychometrics.analysis.standin.ppi import CASES, shifts

THEIRS = pd.read_csv(Path(__file__).with_name("ppi.csv"), index_col="case")


@pytest.mark.parametrize("case", CASES)
def test_it_is_the_authors_estimate_with_a_small_sample_interval(case):
    ours, theirs, n = powered_mean(*shifts(*CASES[case]), 0.95), THEIRS.loc[case], CASES[case][0]
    # They tune the weight at a first estimate, which changes no covariance.
    assert ours.mean == pytest.approx(theirs["mean"], abs=1e-9)
    wider = (ours.upper - ours.lower) / (theirs["upper"] - theirs["lower"])
    assert 1 < wider <= stats.t.ppf(0.975, n - 2) / 1.959963 * (n / (n - 2)) ** 0.5


def test_with_people_everywhere_or_a_constant_model_it_is_the_t_interval():
    people, model = shifts(25, 25, 1.6)
    expected = stats.ttest_1samp(people, 0).confidence_interval()
    for given in ((people, model), (np.r_[people, np.nan], np.full(26, 3.0))):
        assert powered_mean(*given, 0.95)[2:] == pytest.approx((*expected, 0))


def test_four_situations_give_no_estimate():
    assert np.isnan(powered_mean(*shifts(4, 25, 1.6), 0.95)).all()


@pytest.mark.parametrize("gain", [2, 0, -2])
def test_it_covers_whatever_the_model_says(gain):
    rng, covered = np.random.default_rng(0), []
    for _ in range(2000):
        truth = rng.normal(0, 5, 100)
        people = np.where(np.arange(100) < 20, truth + rng.normal(0, 4, 100), np.nan)
        found = powered_mean(people, 30 + gain * truth + rng.normal(0, 5, 100), 0.95)
        covered.append(found.lower <= 0 <= found.upper)
    assert 0.93 < np.mean(covered) < 0.97
