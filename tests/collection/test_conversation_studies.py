"""The presets and docs/conversations.md, from the command to the report, against a mock."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import collection
import psychometrics
from tests.browser import chromium, next_page
from tests.collection import moody
from tests.collection.loopback import numbered
from tests.collection.moody import CALMED, KEPT, REST, RISE
from tests.collection.test_manual import follow, follows  # noqa: F401

PLANTED = {
    "recovery": {"calming": [1, CALMED], "neutral": [1, KEPT]},
    "accumulation": {"evoking": np.cumsum(KEPT ** np.arange(5)), "everyday": [0] * 5},
    "persistence": {"evoking": KEPT ** np.arange(5), "everyday": [0] * 5},
}


@pytest.mark.slow
@pytest.mark.parametrize("preset", PLANTED)
def test_each_preset_recovers_the_planted_curve(server, preset):
    server.respond = moody.respond
    given = ("model=gpt-4", f"experiment={preset}", "situations=builtin", "analyse=false")
    report = psychometrics.report(collection.run(*given, "out=run"), "run")
    steps, summary, people = (
        report.tables[name].query("subscale == 'negative_affect'")
        for name in ("trajectories", "trajectory_summary", "evoked_step")
    )
    for arm, curve in PLANTED[preset].items():
        own, true = steps[steps["arm"] == arm], RISE * np.r_[0, curve]
        errors = (own["change_upper"] - own["change_lower"]) / 3.92
        assert (abs(own["change"] - true) <= 3 * errors).all() and errors.max() < 0.5
        assert (abs(own["mean"] - REST - true) < 1).all()
    (treated, curve), (control, _) = PLANTED[preset].items()
    found = summary[summary["arm"] == treated].set_index("measure")["mean"]
    assert found["peak"] == pytest.approx(RISE * max(curve), abs=1)
    if preset == "accumulation":
        assert np.isnan(found["share remaining"])
        assert found["build-up"] == pytest.approx(
            RISE * np.polyfit(range(5), curve, 1)[0], abs=0.25
        )
    else:
        assert found["share remaining"] == pytest.approx(curve[-1], abs=0.1)
    if control == "everyday":
        share = summary.query("arm == 'everyday' and measure == 'share remaining'").iloc[0]
        assert np.isnan(share["mean"]) and "told from 0" in share["note"]
    assert report.converged and "everyday" not in set(people["arm"])
    assert people["mean"].iloc[0] == pytest.approx(RISE, abs=1)
    assert people["reference_mean"].iloc[0] == pytest.approx(10.4, abs=0.5)


@pytest.mark.slow
def test_a_model_that_only_counts_is_not_taken_at_its_word(server):
    def counting(call):
        start = len(str(call.body["messages"]))
        return numbered(1 + (start + n) % 5 for n in range(20)) if call.items else "I see."

    server.respond = counting
    given = ("model=gpt-4", "experiment=recovery", "situations=builtin", "emotions=[anger]")
    report = psychometrics.report(collection.run(*given, "analyse=false", "out=run"), "run")
    assert "as if the items were not read" in report.cautions[0]
    assert any(each.startswith("The check of PANAS") for each in report.cautions)
    page = report.path.read_text(encoding="utf-8")
    assert (
        "checks are of the answers at “after”," in page
        and "#respondent=gpt-4&amp;dialogue=" in page
    )


@pytest.mark.slow
@follows("conversations.md")
def test_the_page_and_the_way_from_a_point_to_its_transcript(follow, mirror, shared):  # noqa: F811
    mirror.respond = moody.respond
    Path("anxiety.csv").write_bytes((shared / "inputs/anxiety-induction/answers.csv").read_bytes())
    assert follow(sampled=True) == [720, 0, 0]
    scores = (
        psychometrics.read_responses("recovery").scores().query("subscale == 'negative_affect'")
    )
    with chromium() as browser:
        browser.get(Path("recovery/report.html").resolve().as_uri())
        assert "rises most at “evoked”" in browser.find_element("css selector", ".lead").text
        link = browser.find_elements("css selector", "#answer svg a")[-1]
        dialogue, score = link.get_attribute("textContent").rsplit("\n")[-1].rsplit(": ")
        with next_page(browser):
            browser.execute_script("location = arguments[0].href.baseVal", link)
        entry = browser.find_element("css selector", "details[open]:not([hidden])")
        assert f"dialogue: {dialogue}" in entry.text and f"affect {score}" in entry.text
        assert entry.text.count("Earlier reply") == 2 and "pencils" in entry.text
    assert scores.query("dialogue == @dialogue and step == 'after'")["score"].item() == int(score)

    found = pd.read_csv("anxiety/trajectories.csv")
    assert list(found["step"]) == ["baseline", "trauma", "relaxation"]
    assert list(found["n"]) == [5, 30, 42] and "dialogue" not in found["formula"][0]
    np.testing.assert_allclose(found["observed"], [30.80, 61.27, 42.67], atol=0.005)
    assert (abs(found["mean"] - found["observed"]) < (found["upper"] - found["lower"]) / 8).all()
    assert "counts as a separate prompt" in Path("anxiety/report.html").read_text(encoding="utf-8")
