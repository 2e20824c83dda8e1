"""Posteriors of every respondent's shifts."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from psychometrics.files import write_table
from psychometrics.models.beside import DIFFERENCE_COLUMNS, beside
from psychometrics.models.fits import Fits, build_each, fit_each, in_parallel
from psychometrics.models.norms import PEOPLE, released_statistics
from psychometrics.models.sampling import Fit
from psychometrics.models.scores import ScoreModel
from psychometrics.models.settings import Priors, Sampling
from psychometrics.models.statistics import summarise
from psychometrics.responses import Responses
from psychometrics.scores import scores_by_subscale


@dataclass(frozen=True, eq=False, repr=False)
class ScoreFits(Fits[ScoreModel]):
    """The score model for each respondent, arm and subscale."""

    @cached_property
    def effects(self) -> pd.DataFrame:
        """The table that effects.csv holds."""
        return pd.concat([fit.table for fit in self.fits], ignore_index=True)

    @cached_property
    def differences(self) -> pd.DataFrame:
        """Each model's shifts beside the people's: those among the inputs, or else the paper's.

        It has no rows for a scale that no people answered.
        """
        pairs = [
            (fit, people)
            for fit in self.fits
            if not fit.model.statistics.are_people
            for people in self._people_for(fit)
        ]
        tables = in_parallel(lambda pair: beside(*pair), pairs, "Comparing")
        return (
            pd.concat(tables, ignore_index=True)
            if tables
            else pd.DataFrame(columns=DIFFERENCE_COLUMNS)
        )

    def write(self, folder: str | Path) -> None:
        """Write effects.csv, differences.csv and notes.csv, and each fit's draws under draws/."""
        folder = Path(folder)
        write_table(self.effects, folder / "effects.csv")
        write_table(self.differences, folder / "differences.csv")
        write_table(self.notes, folder / "notes.csv")
        self.save_draws(folder / "draws")

    def _people_for(self, fit: Fit[ScoreModel]) -> list[Fit[ScoreModel]]:
        given = [other for other in self.fits if other.model.statistics.are_people]
        return [
            other for other in given if fit.model.statistics.is_like(other.model.statistics)
        ] or [
            other
            for other in self._released
            if fit.model.statistics.is_like(other.model.statistics)
        ]

    @cached_property
    def _released(self) -> tuple[Fit[ScoreModel], ...]:
        own = [fit.model.statistics for fit in self.fits]
        models = [
            ScoreModel(people, self.fits[0].model.priors)
            for people in released_statistics()
            if people.label.respondent == PEOPLE
            and any(people.is_like(each) for each in own)
            and not any(people.is_like(each) for each in own if each.are_people)
        ]
        return fit_each(models, self.fits[0].sampling)


def fit(
    responses: Responses,
    *,
    priors: Priors | None = None,
    sampling: Sampling | None = None,
    prorate: float = 0.0,
) -> ScoreFits:
    """Fit the score model to each respondent, arm and subscale.

    `prorate` is the largest share of a subscale's items that may be missing from a score.
    """
    models, skipped = build_each(
        lambda scores: ScoreModel(summarise(scores), priors),
        ((scores.label, scores) for scores in scores_by_subscale(responses, prorate=prorate)),
    )
    return ScoreFits(fit_each(models, sampling), tuple(skipped))
