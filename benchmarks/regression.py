"""How often a crossed study's effects are covered, and the speed of `regress` beside Bambi's.

python -m benchmarks.regression [crossed] [speed] [--studies 200]

The crossed studies are simulated. `speed` uses the release, and needs the `benchmark` extra.
"""

import os
import subprocess
import sys
import tempfile
import time
from itertools import product

import numpy as np
import pandas as pd

import collection
from benchmarks.parts import run_parts
from psychometrics import Responses, Sampling
from psychometrics.analysis.regression.crossing import CLEAR, UNCLEAR, crossed
from psychometrics.answers.scores import Scored
from psychometrics.models.sampler.fits import in_parallel
from tests.psychometrics.simulated import ONE_SUBSCALE, design, items_with_score

FACTORS = {"persona": ["none", "nurse"], "temperature": ["cold", "warm"], "language": ["en", "de"]}
PLANTED = {"persona × language": 4.0, "persona": 2.0, "language": 2.0}
"""The German nurse's shift is 4 points larger."""
_FORMULA = "score ~ condition * gender + (1 | person)"
_READ = "people = psychometrics.read_responses(sys.argv[1])"
_PROGRAMS = {
    "regress": f"psychometrics.regress(people, {_FORMULA!r}, subscale='negative_affect')",
    "Bambi": "import bambi; rows = people.scores().query('subscale == \"negative_affect\"'); "
    f"bambi.Model({_FORMULA!r}, rows[['score', 'condition', 'gender', 'person']].astype("
    "dict.fromkeys(['condition', 'gender', 'person'], object))).fit("
    "inference_method='nutpie', draws=1000, tune=200, chains=4, cores=2, progressbar=False)",
}


def crossed_study(
    rng: np.random.Generator, planted: float, varying: float, orders: int = 3
) -> Responses:
    """Each effect differs between situations by `varying` points. Warm runs are thrice as noisy."""
    situations, tables = design(situations=1), []
    effects = rng.normal(0, [[3], *[[varying]] * 7], (8, len(situations)))
    for levels in product(range(2), repeat=3):
        signs = [
            np.prod(np.subtract(levels, 0.5)[list(own)]) for own in product([False, True], repeat=3)
        ]
        shifts = 3 + signs @ effects + planted * levels[0] * levels[2]
        evoked = situations.assign(true=25 + shifts).loc[situations.index.repeat(orders)]
        default = pd.DataFrame({"true": np.full(10, 25.0), "condition": "default"})
        table = pd.concat([default, evoked.assign(condition="evoked")], ignore_index=True)
        noise = (1 + 2 * levels[1]) * np.where(table["condition"] == "default", 1.5, 1)
        names = {
            name: own[level] for (name, own), level in zip(FACTORS.items(), levels, strict=True)
        }
        answers = items_with_score(rng.normal(table.pop("true"), noise))
        tables.append(table.join(answers).assign(arm="+".join(names.values()), **names))
    record = {"respondent": "simulated", "scale": "panas", "cross": FACTORS}
    table = pd.concat(tables, ignore_index=True).assign(respondent="simulated", scale="panas")
    return Responses.from_table(table, scale=ONE_SUBSCALE, provenance=[record])


def calibration(studies: int) -> pd.DataFrame:
    def study(seed: int) -> dict[str, object]:
        planted, varying = 4 * (seed % 2), 3 * (seed // 2 % 2)
        answers = crossed_study(np.random.default_rng([18, seed]), planted, varying)
        rows = crossed(Scored(answers), None, Sampling(seed=seed))[1].query("of == 'shift'")
        truth = rows["term"].map(PLANTED).fillna(0) * bool(planted)
        own = rows[rows["term"] == "persona × language"].iloc[0]
        return {
            **{"planted": planted, "varying": varying, "converged": own["converged"]},
            "covered": truth.between(rows["lower"], rows["upper"]).mean(),
            "interaction excludes 0": own["verdict"] != UNCLEAR,
            "interaction is clear": own["verdict"] == CLEAR,
            "any null effect is clear": (rows["verdict"][truth == 0] == CLEAR).any(),
        }

    rows = pd.DataFrame(in_parallel(study, range(4 * studies), "Simulating"))
    return rows.groupby(["planted", "varying"]).mean()


def speed(rounds: int = 3) -> pd.DataFrame:
    """Seconds for a whole program. The first round starts from empty caches."""
    crowd, rows = collection.fetch() / "results/PANAS Test/crowd.xlsx", []
    with tempfile.TemporaryDirectory() as folder:
        caches = {"EVOKED_CACHE": folder, "PYTENSOR_FLAGS": f"base_compiledir={folder}"}
        for _ in range(rounds):
            rows.append({})
            for name, fit in _PROGRAMS.items():
                program, start = f"import sys, psychometrics; {_READ}; {fit}", time.perf_counter()
                subprocess.run(
                    [sys.executable, "-c", program, crowd], env=os.environ | caches, check=True
                )
                rows[-1][name] = time.perf_counter() - start
    return pd.DataFrame(rows).assign(ratio=lambda table: table["regress"] / table["Bambi"])


if __name__ == "__main__":
    run_parts(__doc__, 200, crossed=calibration, speed=lambda _: speed())
