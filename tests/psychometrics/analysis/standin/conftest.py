"""Simulated vignettes, in which a model's shift is twice the people's, plus its own departure."""

import numpy as np
import pandas as pd
import pytest

from psychometrics import Responses
from tests.psychometrics.simulated import ONE_SUBSCALE, design, study_table

SITUATIONS = design(emotions=4, factors=3, situations=4)
_RNG = np.random.default_rng(3)
TRUTH = _RNG.normal(4, 3, len(SITUATIONS))
MODELS = {
    "good": 2 * TRUTH - 5 + _RNG.normal(0, 1, len(TRUTH)),
    "useless": _RNG.normal(4, 5, len(TRUTH)),
    "flipped": 8 - 2 * TRUTH + _RNG.normal(0, 1, len(TRUTH)),
}
ASKED = np.arange(len(TRUTH)) % 4 > 0


def model_rows(name, rows=slice(None), situations=SITUATIONS):
    return study_table(situations, MODELS[name], name=name, seed=1).loc[
        lambda table: table["situation"].isin([*situations["situation"][rows], np.nan])
    ]


def people_rows(rows=ASKED, each=6, situations=SITUATIONS):
    own = situations[rows].reset_index(drop=True)
    return study_table(own, TRUTH[rows], runs=each, noise=3, people=True, name="people")


def together(*tables):
    return Responses.from_table(pd.concat(tables, ignore_index=True), scale=ONE_SUBSCALE)


@pytest.fixture(scope="session")
def vignettes():
    return together(people_rows(), *map(model_rows, MODELS))
