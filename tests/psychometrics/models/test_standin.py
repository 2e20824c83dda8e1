"""The stand-in model against its plain twin, and its held-out predictions against real refits."""

import numpy as np
import pandas as pd
import pymc as pm
import pytest

import psychometrics
from psychometrics import Sampling
from psychometrics.answers.scores import Scored
from psychometrics.models.standin import held_out as holding
from tests.psychometrics.analysis.standin.conftest import (
    ASKED,
    SITUATIONS,
    model_rows,
    people_rows,
    together,
)
from tests.psychometrics.models.twins import ROUNDING, assert_same_posterior, sample


def twin(people, shifts):
    """Every score is observed, and every effect sampled."""
    emotion, factor = (pd.factorize(SITUATIONS[level])[0] for level in ("emotion", "factor"))
    situation = pd.Index(SITUATIONS["situation"]).get_indexer(people.evoked["situation"])
    with pm.Model() as model:
        scale = 2 / shifts.shape[1] ** 0.5 / shifts.std(0)
        slope = pm.Cauchy("slope", 0, scale)
        true = pm.Normal("a", 0, 20) + ((shifts - shifts.mean(0)) * slope).sum(1)
        sd = pm.HalfNormal("sd", 5, shape=3)
        for i, member in enumerate((np.arange(len(shifts)), factor, emotion)):
            true += sd[i] * pm.Normal(f"effect{i}", shape=len(set(member)))[member]
        pm.Deterministic("situation_shift", true)
        mu, before, after = pm.Normal("mu", 30, 20), *pm.HalfNormal("residual", 10, shape=2)
        covariance = pm.Uniform("correlation", -1, 1) * before * after
        carry = covariance / (before**2 + ROUNDING)
        pm.Normal("default", mu, (before**2 + ROUNDING) ** 0.5, observed=people.default["score"])
        pm.Normal(
            "evoked",
            mu + true[situation] + carry * (people.own_default().to_numpy() - mu),
            (after**2 + ROUNDING - carry * covariance) ** 0.5,
            observed=people.evoked["score"],
        )
    return model


@pytest.mark.slow
def test_it_agrees_with_its_plain_twin():
    answers = together(people_rows(), model_rows("good"), model_rows("useless"))
    fit = psychometrics.predict(answers, together=True).get(respondent="(together)")
    names = ["slope", "sd", "situation_shift"]
    plain = sample(twin(Scored(answers).samples[0], fit.model.shifts("true")), names)
    ours = fit.posterior.isel(component=slice(3))
    assert_same_posterior({name: ours[name] for name in names}, plain)


@pytest.mark.compiles
@pytest.mark.parametrize("fewest_factors", [5, 99])
def test_held_out_predictions_are_those_of_a_fit_without_those_people(monkeypatch, fewest_factors):
    """One factor's people are far off, so a prediction that had seen them would show it."""
    monkeypatch.setattr(holding, "FEWEST_FACTORS", fewest_factors)
    people, model = people_rows(), model_rows("good")
    moved = people["factor"] == SITUATIONS["factor"][0]
    people.loc[moved, "i2"] = people.loc[moved, "i4"] = 5
    found = psychometrics.predict(together(people, model), sampling=Sampling(draws=2000))
    fit, rows = found.get(respondent="good"), found.held_out.query("respondent == 'good'")
    unit = "factor" if fewest_factors == 5 else "situation"
    assert set(found.worth["left_out"]) == {unit}
    for name in SITUATIONS[unit][ASKED].unique()[[0, 5]]:
        gone = people["person"][people[unit] == name]
        again = psychometrics.predict(together(people[~people["person"].isin(gone)], model))
        expected = again.of_a_sample(6).query("respondent == 'good'").set_index("situation")
        own = rows[rows[unit] == name].set_index("situation")
        np.testing.assert_allclose(own["mean"], expected["mean"][own.index], atol=0.15)
        width = (expected["upper"] - expected["lower"])[own.index]
        np.testing.assert_allclose(own["upper"] - own["lower"], width, rtol=0.2)
    seen = fit.table["mean"][1] - rows["mean"].iloc[0]
    assert seen > 0.5
