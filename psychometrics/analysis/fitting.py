"""Posteriors of every respondent's shifts."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, overload

import pandas as pd

from psychometrics.analysis.criticism import predictive_checks, prior_sensitivity
from psychometrics.analysis.item_fitting import ItemFits, fit_items
from psychometrics.analysis.joint_fitting import JointFits, fit_joint
from psychometrics.analysis.remarks import remarks_on
from psychometrics.answers.responses import Responses
from psychometrics.answers.scores import PEOPLE, Scored
from psychometrics.answers.traits import require_situations
from psychometrics.base.errors import InputError, did_you_mean
from psychometrics.models.beside import DIFFERENCE_COLUMNS, Pair, beside
from psychometrics.models.norms import released_statistics
from psychometrics.models.released_fits import fit_unless_shipped
from psychometrics.models.sampler.fits import Fits, build_each, fit_each, in_parallel
from psychometrics.models.sampler.sampling import Fit
from psychometrics.models.sampler.settings import Priors, Sampling, check_settings
from psychometrics.models.scores import ScoreModel
from psychometrics.models.shifts import SD_BY_EMOTION
from psychometrics.models.statistics import summarise


@dataclass(frozen=True, eq=False, repr=False)
class ScoreFits(Fits[ScoreModel]):
    """The score model for each respondent, arm and subscale."""

    unlike_people: frozenset[tuple[str, str]] = frozenset()
    """As in `Responses`."""

    _TABLES = ("effects", "differences", "predictive", "sensitivity", "notes")

    @cached_property
    def predictive(self) -> pd.DataFrame:
        return predictive_checks(self)

    @cached_property
    def sensitivity(self) -> pd.DataFrame:
        return prior_sensitivity(self)

    @property
    def notes(self) -> pd.DataFrame:
        poor = self.predictive[self.predictive["poor"]]
        shifts = self.sensitivity[~self.sensitivity["level"].isin(["sd", SD_BY_EMOTION])]
        found = [
            poor.assign(
                note="Normal scores describe these poorly (predictive.csv). "
                "The item model, model=items, allows for floors and ceilings."
            ),
            shifts[shifts["sensitive"]].assign(
                note="Wider priors would change some shifts (sensitivity.csv)."
            ),
        ]
        notes = super().notes
        return pd.concat([notes, *(rows[notes.columns] for rows in found)]).drop_duplicates(
            ignore_index=True
        )

    @cached_property
    def differences(self) -> pd.DataFrame:
        """Each model's shifts beside the people's: those among the inputs, or else the paper's.

        It has no rows for a scale that no people answered.
        """
        pairs = [
            (fit, people)
            for fit in self.fits
            if not fit.model.statistics.are_people and fit.label[:2] not in self.unlike_people
            for people in self._people_for(fit)
        ]
        tables = in_parallel(_beside, pairs, "Comparing")
        return pd.concat(tables or [pd.DataFrame(columns=DIFFERENCE_COLUMNS)], ignore_index=True)

    def _people_for(self, fit: Fit[ScoreModel]) -> list[Fit[ScoreModel]]:
        given = [other for other in self.fits if other.model.statistics.are_people]
        return [
            other for other in given if fit.model.statistics.is_like(other.model.statistics)
        ] or [
            other
            for other in self.released_people
            if fit.model.statistics.is_like(other.model.statistics)
        ]

    @cached_property
    def released_people(self) -> tuple[Fit[ScoreModel], ...]:
        """The paper's, on each subscale of theirs for which the study has no people of its own."""
        own = [fit.model.statistics for fit in self.fits]
        models = [
            ScoreModel(people, self.fits[0].model.priors)
            for people in released_statistics()
            if people.label.respondent == PEOPLE
            and any(people.is_like(each) for each in own)
            and not any(people.is_like(each) for each in own if each.are_people)
        ]
        return fit_unless_shipped(models, self.fits[0].sampling)


def _beside(pair: Pair) -> pd.DataFrame:
    fit, other = pair
    return fit.derived("beside", lambda: next(beside([pair])), other.key or other.parameters)


@overload
def fit(responses: Responses, *, model: Literal["scores"] = ..., **options: Any) -> ScoreFits: ...
@overload
def fit(responses: Responses, *, model: Literal["joint"], **options: Any) -> JointFits: ...
@overload
def fit(responses: Responses, *, model: Literal["items"], **options: Any) -> ItemFits: ...
def fit(  # type: ignore[misc]
    responses: Responses,
    *,
    model: str = "scores",
    priors: Priors | None = None,
    sampling: Sampling | None = None,
    prorate: float = 0.0,
) -> Fits:
    """Fit a model to each subscale.

    `scores` takes each respondent and arm on its own, `joint` takes them all together, and
    `items` works from the answers to single items. `prorate` is the largest share of a
    subscale's items that may be missing from a score; `items` uses every answer anyway.
    """
    check_settings(priors, sampling)
    require_situations(responses)
    scored = Scored(responses, prorate)
    if model == "scores":
        return fit_scores(scored, priors, sampling)
    remarks = remarks_on(responses)
    if model == "joint":
        return replace(fit_joint(scored, priors, sampling), remarks=remarks)
    if model == "items":
        return replace(fit_items(responses, priors, sampling), remarks=remarks)
    guess = did_you_mean(model, ("scores", "joint", "items"))
    raise InputError(f"model must be scores, joint or items; not {model!r}.{guess}")


def fit_scores(scored: Scored, priors: Priors | None, sampling: Sampling | None) -> ScoreFits:
    models, skipped = build_each(
        lambda scores: ScoreModel(summarise(scores), priors),
        ((scores.label, scores) for scores in scored.samples),
    )
    return ScoreFits(
        fit_each(models, sampling),
        tuple(skipped),
        frozenset(scored.responses.unlike_people),
        remarks=remarks_on(scored.responses),
    )
