"""How well `predict` and its recruiting plans work.

python -m benchmarks.standin [simulated small powered plans quarters two speed] [--studies 200]

The first three are simulated. The others use the release, from EMOTIONBENCH_DIR or `evoked fetch`.
"""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from functools import cache, partial

import numpy as np
import pandas as pd

import collection
import psychometrics
from benchmarks.parts import run_parts
from benchmarks.simulation import (
    GPT4,
    HUMAN,
    PAPER,
    Layout,
    Truth,
    correlated,
    model_scores,
    people_scores,
    quick_fit,
)
from psychometrics.analysis.standin.powered import powered_mean
from psychometrics.analysis.standin.worth import worth_of
from psychometrics.answers.scores import NO_MODEL, Scores
from psychometrics.models.sampler.fits import in_parallel
from psychometrics.models.scores import ScoreModel
from psychometrics.models.standin.held_out import held_out
from psychometrics.models.standin.model import StandInModel
from psychometrics.models.standin.predictor import Predictor
from psychometrics.models.statistics import all_situations, summarise
from psychometrics.printing.standin import verdict

MODELS = {"good": 0.8, "useless": 0.0, "sign-flipped": -0.8}
"""How each simulated model's effects correlate with the people's."""
VIGNETTES = Layout(emotions=4, factors=2, situations=5)
_LIKE_PEOPLE = {level: 1.6 * HUMAN[level] for level in ("situation", "factor", "emotion")}


def simulated_study(layout: Layout, rho: float, counts: np.ndarray, rng: np.random.Generator):
    """The true shifts, the people with so many in each situation, and the model as a predictor."""
    truth = Truth(25, 5, HUMAN, layout.standard_effects(rng), correlation=0.33)
    effects = correlated(truth.effects, np.full(3, rho), layout, rng)
    own = summarise(model_scores(layout, Truth(20, 15, GPT4 | _LIKE_PEOPLE, effects), rng))
    shifts = quick_fit(ScoreModel(own), 0).posterior["situation_shift"].mean(["chain", "draw"])
    people = _only(people_scores(layout, truth, rng, each=counts.max()), counts)
    return truth.tested, summarise(people), Predictor(own, shifts.to_numpy())


def _only(people: Scores, counts: np.ndarray) -> Scores:
    kept = (np.arange(counts.max()) < counts[:, None]).ravel()
    return replace(people, default=people.default[kept], evoked=people.evoked[kept])


def judged_study(layout: Layout, name: str, seed: int) -> dict[str, object]:
    """The paper's design has seven people a situation, but none in a quarter of its factors. The
    small one has 60 people in 40 situations."""
    rng, size = np.random.default_rng([17, seed]), len(layout.table)
    counts = 1 + (rng.permutation(size) < size // 2)
    if layout is PAPER:
        factors = size // layout.situations
        counts = 7 * np.repeat(rng.permutation(factors) >= factors // 4, layout.situations)
    truth, people, predictor = simulated_study(layout, MODELS[name], counts, rng)
    situations = all_situations([predictor.statistics])
    fit, alone = (
        quick_fit(StandInModel(people, own, situations), seed, 1000) for own in ([predictor], [])
    )
    shifts = fit.posterior["situation_shift"].stack(all=("chain", "draw")).to_numpy()
    lower, upper = np.quantile(shifts, [0.025, 0.975], axis=1)
    inside = (lower <= truth) & (truth <= upper)
    held, without = held_out(fit), held_out(alone)
    worth = worth_of(fit, held, without).set_index("statistic")
    error, other = (_rms(each.table["mean"] - truth[counts > 0]) for each in (held, without))
    slope = MODELS[name] / 1.6
    true = {"slope": slope, "error": error, "error_reduction": 1 - error / other}
    return {
        "model": name,
        "with people": inside[counts > 0].mean(),
        "without people": inside[counts == 0].mean() if (counts == 0).any() else np.nan,
        "held-out means": worth["mean"]["coverage"],
        **{k: worth["lower"][k] <= value <= worth["upper"][k] for k, value in true.items()},
        "called useful": verdict({x.Index: x for x in worth.itertuples()}).startswith("worth"),
        "held-out error / no model's": error / other,
        "error / no model's": _rms(shifts.mean(1) - truth)
        / _rms(alone.posterior["situation_shift"].mean(["chain", "draw"]).to_numpy() - truth),
    }


def coverage(layout: Layout, studies: int) -> pd.DataFrame:
    jobs = [(name, i * studies + seed) for i, name in enumerate(MODELS) for seed in range(studies)]
    rows = in_parallel(lambda job: judged_study(layout, *job), jobs, "Simulating")
    return pd.DataFrame(rows).groupby("model", sort=False).mean().T


def plans(draws: int = 10) -> pd.DataFrame:
    """A plan for 40 of the paper's situations, carried out with people drawn from the paper's."""
    shifts, rows = person_shifts(_release()), []
    people = shifts.drop_duplicates("person")
    for seed in range(draws):
        full = people.groupby("factor")["situation"].nunique().loc[lambda sizes: sizes == 5]
        own = _release().select(factor=list(full.sample(8, random_state=seed).index))
        for total in (30, 60, 120, 240):
            plan = psychometrics.recruitment(
                own.select(respondent="gpt-4"), people=total, like="gpt-4"
            )
            drawn = people.sample(frac=1, random_state=seed)
            quota = drawn["situation"].map(plan.allocation.set_index("situation")["people"])
            kept = drawn["person"][drawn.groupby("situation").cumcount() < quota]
            found = psychometrics.predict(with_only(own, kept)).predictions
            given = found.query("respondent == 'gpt-4'").groupby("subscale")["sd"].agg(_rms)
            planned = plan.plans.query("respondent == 'gpt-4'").set_index("subscale")["half_width"]
            rows.append(pd.DataFrame({"people": total, "planned": planned, "given": 1.96 * given}))
    return pd.concat(rows).groupby(["subscale", "people"]).agg(["mean", "std"])


def powered(studies: int) -> pd.DataFrame:
    """Coverage of the situations' mean true shift, and the width beside the plain mean's."""
    rng, rows = np.random.default_rng(19), []
    for total, n in ((25, 5), (40, 10), (175, 20), (175, 60)):
        for name, rho in (MODELS | {"skewed": 0.8}).items():
            for _ in range(20 * studies):
                standard, other = rng.standard_normal((2, total))
                truth, model = 5 * standard, 8 * (rho * standard + (1 - rho**2) ** 0.5 * other)
                model = np.exp(model / 6) * 5 if name == "skewed" else model
                people = truth + rng.normal(0, 8 / 3**0.5, total)
                people[n:] = np.nan
                own, plain = (powered_mean(people, x, 0.95) for x in (model, 0 * model))
                rows.append(
                    {"situations": total, "with people": n, "model": name}
                    | {"covered": own.lower <= truth.mean() <= own.upper}
                    | {"covered, new": own.lower <= 0 <= own.upper}
                    | {"width": (own.upper - own.lower) / (plain.upper - plain.lower)}
                )
    return pd.DataFrame(rows).groupby(["situations", "with people", "model"], sort=False).mean()


@cache
def _release() -> psychometrics.Responses:
    everyone = psychometrics.read_responses(collection.fetch())
    return everyone.select(respondent=["human", "gpt-4"], scale="panas")


def with_only(release: psychometrics.Responses, people: pd.Series) -> psychometrics.Responses:
    table = release.table.reset_index(drop=True)
    return release.take(table.index[(table["person"] == "") | table["person"].isin(people)])


def person_shifts(release: psychometrics.Responses) -> pd.DataFrame:
    rows = release.select(respondent="human").scores()
    before, after = (rows[rows["condition"] == each] for each in ("default", "evoked"))
    both = after.merge(before[["person", "subscale", "score"]], on=["person", "subscale"])
    return both.assign(shift=both["score_x"] - both["score_y"])


def without_each_quarter(release: psychometrics.Responses) -> pd.DataFrame:
    """Every fourth factor loses its people, whose plain means are then set beside predictions."""
    shifts, parts = person_shifts(release), []
    quarter = pd.factorize(shifts["factor"], sort=True)[0] % 4
    for each in range(4):
        found = psychometrics.predict(with_only(release, shifts["person"][quarter != each]))
        removed = shifts[quarter == each].groupby(["subscale", "situation"])["shift"]
        removed = removed.agg(observed="mean", n="size", variance="var").reset_index()
        expected = found.of_a_sample(dict(zip(removed["situation"], removed["n"], strict=True)))
        parts.append(expected.merge(removed))
    rows = pd.concat(parts)
    rows["covered"] = rows["observed"].between(rows["lower"], rows["upper"])
    rows["squared"] = (rows["observed"] - rows["mean"]) ** 2
    rows["noise"] = rows["variance"] / rows["n"]
    means = rows.groupby(["subscale", "respondent"])[["covered", "squared", "noise"]].mean()
    means["error"] = (means["squared"] - means.pop("noise")) ** 0.5
    means["with the people's noise"] = means.pop("squared") ** 0.5
    return means


def two_people(draws: int = 20) -> pd.DataFrame:
    """The distance from the mean of the people left out, and that with their noise taken out."""
    shifts, rows = person_shifts(_release()), []
    for seed in range(draws):
        people = shifts.drop_duplicates("person").sample(frac=1, random_state=seed)
        is_kept = shifts["person"].isin(kept := people.groupby("situation")["person"].head(2))
        found = psychometrics.predict(with_only(_release(), kept)).predictions
        guesses = found.pivot(index=["subscale", "situation"], columns="respondent", values="mean")
        own, rest = (
            shifts[x].groupby(["subscale", "situation"])["shift"] for x in (is_kept, ~is_kept)
        )
        guesses["the two people's mean"] = own.mean()
        for name in ("gpt-4", NO_MODEL, "the two people's mean"):
            squared = ((guesses[name] - rest.mean()) ** 2).groupby("subscale").mean()
            noise = (rest.var() / rest.size()).groupby("subscale").mean()
            own_rows = {"distance": squared**0.5, "error": (squared - noise) ** 0.5}
            rows.append(pd.DataFrame(own_rows).assign(predicted_from=name))
    by = pd.concat(rows).groupby(["subscale", "predicted_from"], sort=False)
    return by.agg(["mean", "min", "max"]).sort_index()


def speed(rounds: int = 3) -> pd.DataFrame:
    """Seconds on the whole release, with nothing kept. The first round compiles."""
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for at in range(rounds):
            row = {}
            for name in ("compare", "predict"):
                own = {"EVOKED_KEPT_MB": "0", "EVOKED_CACHE": f"{folder}/{name}"}
                command = [sys.executable, "-m", "psychometrics", name, collection.fetch()]
                start = time.perf_counter()
                subprocess.run(
                    [*command, f"out={folder}/{at}"],
                    env=os.environ | own,
                    check=True,
                    capture_output=True,
                )
                row[name] = time.perf_counter() - start
            rows.append(row | {"ratio": row["predict"] / row["compare"]})
    return pd.DataFrame(rows)


def _rms(values: np.ndarray) -> float:
    return float(np.mean(np.square(values)) ** 0.5)


if __name__ == "__main__":
    run_parts(
        __doc__,
        200,
        simulated=partial(coverage, PAPER),
        small=partial(coverage, VIGNETTES),
        plans=lambda _: plans(),
        powered=powered,
        quarters=lambda _: without_each_quarter(_release()),
        two=lambda _: two_people(),
        speed=lambda _: speed(),
    )
