"""How wide `predict`'s intervals will be, from simulated people who follow an allocation.

With few people the SDs are unknown too, which no formula for known SDs can show.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from psychometrics.analysis.standin.allocating import Outlook
from psychometrics.models.sampler.fits import in_parallel
from psychometrics.models.sampler.sampling import Fit, run_nuts
from psychometrics.models.sampler.settings import Sampling
from psychometrics.models.standin.model import StandInModel
from psychometrics.models.standin.predictor import Predictor
from psychometrics.models.statistics import Statistics

_STUDIES, _OF_MANY_SITUATIONS = 24, 2400
"""As many studies as the first, or as make up the second, and at least four."""


def rehearsed_variance(
    calibration: Fit[StandInModel],
    outlook: Outlook,
    model: Predictor | None,
    situations: pd.DataFrame,
    people: np.ndarray,
    targets: np.ndarray,
) -> float:
    """The targets' mean posterior variance, in studies whose truth is like `calibration`'s."""
    source, seed = calibration.model, calibration.sampling.seed
    expected = np.full(len(situations), float(calibration.posterior["overall_shift"].mean()))
    if model:
        shifts = model.on(situations)["true"].to_numpy()
        spread = float(calibration.posterior["slope"].mean()) * source.shifts("true").std()
        expected += spread * (shifts - shifts.mean()) / shifts.std()
    effects = np.linalg.cholesky(outlook.of_effects)
    carry = float(source.tree(calibration.parameters).people.slope.mean())

    def study(number: int) -> float:
        rng = np.random.default_rng([seed, number])
        truth = expected + effects @ rng.standard_normal(len(expected))
        sample = _simulated(source.reference, situations, people, truth, outlook.person, carry, rng)
        own = StandInModel(sample, [model] if model else [], situations, source.priors)
        sampling = Sampling(draws=150, tune=150, chains=2, seed=number)
        fit = Fit(own, sampling, *run_nuts(own, sampling, cores=1))
        return (fit.posterior["situation_shift"].to_numpy() @ targets.T).var((0, 1)).mean()

    studies = np.clip(_OF_MANY_SITUATIONS // len(situations), 4, _STUDIES)
    return float(np.mean(in_parallel(study, range(studies), "Rehearsing")))


def _simulated(
    like: Statistics,
    situations: pd.DataFrame,
    people: np.ndarray,
    truth: np.ndarray,
    person: float,
    carry: float,
    rng: np.random.Generator,
) -> Statistics:
    """`carry` is how much of a person's Default shows in their Evoked score."""
    row = np.repeat(np.arange(len(people)), people)
    before = rng.normal(0, like.default_sd, len(row))
    after = truth[row] + carry * before + rng.normal(0, person**0.5, len(row))
    scores = pd.DataFrame({"mean": after, "own_default": before}) + like.default_mean
    means = scores.groupby(row).mean()
    after, before = (scores.to_numpy() - means.loc[row].to_numpy()).T
    rows = situations.loc[means.index].assign(**means, n=people[means.index])
    return replace(
        like,
        paired=True,
        n_default=len(row),
        default_mean=scores["own_default"].mean(),
        default_scatter=scores["own_default"].var(ddof=0) * len(row),
        situations=rows.assign(adjusted_mean=rows["mean"]),
        within_df=len(row) - len(rows),
        plain_scatter=(after @ after, after @ before, before @ before),
    )
