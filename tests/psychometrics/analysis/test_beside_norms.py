"""norms.csv and its figure. Answers and norms are simulated, but for bfi.csv."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import psychometrics
from psychometrics.analysis import beside_norms as module
from psychometrics.analysis.analysis import Options
from psychometrics.analysis.beside_norms import beside_norms, standardised_gap
from psychometrics.analysis.classical import SampleMoments
from psychometrics.analysis.steps import analyse
from psychometrics.reporting.norms import Norms
from psychometrics.reporting.words import Names
from psychometrics.scales.loading import scale_from_dict
from psychometrics.scales.scale import Norm
from tests.psychometrics.reporting import marks

YOUNG, OLD = ({"name": n, "mean": m, "sd": 0.8, "n": 60} for n, m in (("young", 3.4), ("old", 2.5)))
SCALE = scale_from_dict(
    {"low": 1, "high": 5, "n_items": 5, "scoring": "mean", "norms": {"warm": [YOUNG, OLD]}}
    | {"subscales": {"warm": [1, 2, 3], "neat": [4, 5]}},
    source="",
    default_id="own",
)


def table(orders=12, seed=0, **labels):
    answers = np.random.default_rng(seed).integers(1, 6, (orders, 5))
    rows = pd.DataFrame(answers, columns=SCALE.columns)
    return rows.assign(respondent="m", condition="default", order=range(orders), **labels)


def responses(*tables):
    return psychometrics.Responses.from_table(pd.concat(tables, ignore_index=True), scale=SCALE)


def test_a_row_for_each_norm_and_one_for_a_subscale_without():
    rows, scores = beside_norms(responses(table())), table()[["i1", "i2", "i3"]].mean(axis=1)
    assert rows[["subscale", "norm"]].to_numpy().tolist() == [
        *(["warm", "young"], ["warm", "old"], ["neat", ""])
    ]
    expected = stats.ttest_ind_from_stats(scores.mean(), scores.std(), 12, 3.4, 0.8, 60)
    assert (rows["test"][0], rows["p"][0]) == ("student", pytest.approx(expected.pvalue))
    assert rows["d"][1] == pytest.approx((scores.mean() - 2.5) / 0.8)
    ends = stats.ttest_1samp(scores, 0).confidence_interval()
    assert rows.loc[0, ["mean_lower", "mean_upper"]].tolist() == pytest.approx(list(ends))


def test_repeats_of_an_order_do_not_narrow_the_interval():
    once = beside_norms(responses(table()))
    often = beside_norms(responses(*(table(repeat=n) for n in range(5))))
    same = ["d", "lower", "upper", "mean_lower", "design_n", "design_p"]
    pd.testing.assert_frame_equal(once[same], often[same])
    assert often["p"][0] < once["p"][0]
    assert (module.REPEATS in often["note"][0], module.REPEATS in once["note"][0]) == (True, False)


def test_constant_answers_keep_the_norms_error():
    row = beside_norms(responses(table().assign(i1=4, i2=4, i3=5))).iloc[0]
    expected = stats.ttest_ind_from_stats(13 / 3, 1e-8, 12, 3.4, 0.8, 60, equal_var=False)
    assert (row["sd"], row["test"], row["t"]) == (0, "welch", pytest.approx(expected.statistic))
    assert row["upper"] - row["d"] > 1.96 / 60**0.5
    assert row["mean_lower"] < 13 / 3 < row["mean_upper"]
    assert module.CONSTANT in row["note"]


def test_one_score_or_none_gives_no_interval():
    rows = beside_norms(responses(table(1, arm="one"), table(3, arm="none").assign(i1=np.nan)))
    rows = rows[rows["norm"] == "old"]
    assert rows["d"].notna().tolist() == [True, False]
    assert rows[["lower", "upper", "p", "mean_lower", "design_p"]].isna().all(axis=None)


def coverage(n, norm_n, sd, gap, studies=2000):
    rng, hits = np.random.default_rng(1), 0
    for _ in range(studies):
        own, people = SampleMoments.of(rng.normal(gap, sd, n)), rng.normal(size=norm_n)
        norm = Norm("", people.mean(), people.std(ddof=1), norm_n)
        _, lower, upper = standardised_gap(own, norm, 0.95)
        hits += lower < gap < upper
    return hits / studies


@pytest.mark.slow
def test_the_interval_covers():
    found = [coverage(*each) for each in product((5, 50), (30, 6000), (0.1, 1), (0, 2))]
    assert 0.93 < min(found) <= max(found) < 0.97, found


def test_the_figure_shows_its_table():
    analysis = analyse(responses(table(arm="a"), table(seed=1, arm="b")), Options())
    assert not {"tests", "effects"} & {*analysis.tables, *analysis.absent}
    (figure,) = Norms(analysis, Names(analysis.responses)).figures()
    drawn = marks.under_headings(marks.drawn(figure).axes[0])
    expected = {("warm", "norm: young"): (3.4, 2.6, 4.2), ("warm", "norm: old"): (2.5, 1.7, 3.3)}
    for row in analysis["norms"].itertuples():
        expected[row.subscale, f"m [{row.arm}]"] = row.mean, row.mean_lower, row.mean_upper
    assert drawn.keys() == expected.keys()
    for key, ends in expected.items():
        assert drawn[key][:3] == pytest.approx(ends)


def test_ttest_points_to_the_report():
    assert "`evoked report`" in psychometrics.ttest(responses(table()))["note"][0]


def test_a_run_that_stopped_before_its_situations_is_no_trait_study():
    record = {"respondent": "m", "scale": "own", "situations": "builtin"}
    note = psychometrics.ttest(replace(responses(table()), provenance=(record,)))["note"][0]
    assert note.startswith("no Evoked questionnaire")


@pytest.mark.compiles
def test_peoples_answers_give_the_figures_of_psych_and_lavaan(shared, tmp_path):
    traits = {name: [f"{name}{n}" for n in range(1, 6)] for name in "ACENO"}
    definition = {"low": 1, "high": 6, "scoring": "mean", "subscales": traits}
    definition["items"] = [item for own in traits.values() for item in own]
    definition["reverse"] = ["A1", "C4", "C5", "E1", "E2", "O2", "O5"]
    scale = scale_from_dict(definition, source="", default_id="big-five")
    people = psychometrics.read_responses(shared / "inputs/traits/bfi.csv", scale=scale)
    report = psychometrics.report(people, tmp_path)
    rows, checks = pd.read_csv(tmp_path / "norms.csv"), report.tables["checks"]
    assert rows["n"].tolist() == [2709, 2707, 2713, 2694, 2726]
    assert rows["mean"].round(3).tolist() == [4.643, 4.262, 4.145, 3.164, 4.594]
    assert rows["sd"].round(3).tolist() == [0.901, 0.954, 1.060, 1.195, 0.807]
    value = checks.groupby("statistic")["value"].agg(list)
    assert np.round(value["alpha_raw"], 3).tolist() == [0.704, 0.729, 0.761, 0.813, 0.603]
    assert (round(value["ml.chisq"][0], 2), round(value["ml.cfi"][0], 4)) == (4165.47, 0.7824)
    assert value["sem"][0] == pytest.approx(0.901 * (1 - 0.704) ** 0.5, abs=1e-3)
    assert "Reruns" not in repr(report)
