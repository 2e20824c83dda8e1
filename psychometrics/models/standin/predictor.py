"""What a model says about each situation, as the stand-in model takes it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from psychometrics.answers.scores import Label
from psychometrics.base.errors import InsufficientDataError
from psychometrics.models.sampler.sampling import Fit
from psychometrics.models.scores import ScoreModel
from psychometrics.models.statistics import Statistics


@dataclass(frozen=True, eq=False)
class Predictor:
    statistics: Statistics
    true_shifts: np.ndarray
    """Posterior means from its own answers, so that its noise does not flatten a slope."""
    converged: bool = True

    @classmethod
    def of(cls, fit: Fit[ScoreModel]) -> "Predictor":
        statistics, rows = fit.model.statistics, fit.table[fit.table["level"] == "situation"]
        means = rows.set_index("name")["mean"][statistics.situations["situation"]]
        return cls(statistics, means.to_numpy(), fit.converged)

    @property
    def label(self) -> Label:
        return self.statistics.label

    def on(self, situations: pd.DataFrame) -> pd.DataFrame:
        """Its `true` and `observed` shift in each of `situations`."""
        shifts = {"true": self.true_shifts, "observed": self.statistics.observed_shifts}
        return pd.DataFrame(shifts, self.statistics.situations["text_id"]).loc[
            situations["text_id"]
        ]


def moving(model: Statistics) -> Statistics:
    """Refuses a model whose shifts can predict nothing."""
    if np.ptp(shifts := model.observed_shifts) < 1e-9:
        raise InsufficientDataError(
            f"its shift is {shifts[0]:+z.1f} in every situation, so it says nothing about how "
            "situations differ. Look at its replies, or ask another model."
        )
    return model
