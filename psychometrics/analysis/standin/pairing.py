"""Which models are set beside which people, and on which situations."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import pandas as pd

from psychometrics.analysis.reference import given_and_shipped, references_among
from psychometrics.answers.scores import PEOPLE, TOGETHER, Label, Scored
from psychometrics.base.errors import InsufficientDataError, a_few
from psychometrics.models.released_fits import fit_unless_shipped
from psychometrics.models.sampler.fits import build_each
from psychometrics.models.sampler.sampling import Fit
from psychometrics.models.sampler.settings import Priors, Sampling
from psychometrics.models.scores import ScoreModel
from psychometrics.models.standin.model import StandInModel
from psychometrics.models.standin.predictor import Predictor
from psychometrics.models.statistics import Statistics, all_situations

FEWEST_SHARED = 6
MOST_SITUATIONS = 5000


@dataclass(frozen=True, eq=False)
class Cast:
    """Each list has an entry for each respondent, arm and subscale."""

    people: Sequence[Statistics]
    """Those that were given. The paper's stand in only if no input holds an answer of a person."""
    models: Sequence[Statistics]
    skipped: Sequence[tuple[Label, str]]

    @classmethod
    def of(cls, scored: Scored, reference: str | None, released: bool = False) -> "Cast":
        """`released` adds the paper's models."""
        given, shipped, skipped = given_and_shipped(scored)
        unlike = scored.responses.unlike_people
        models = [each for each in given if not each.are_people and each.label[:2] not in unlike]
        models += [each for each in shipped if released and not each.are_people]
        if not models:
            raise InsufficientDataError(
                "No input holds a model's shifts to predict from. Add a run of the same study, or "
                "released=true for the paper's models."
            )
        if any(each.are_people for each in given) or reference:
            people = references_among(reference, given, shipped)
        else:
            of_people = {each.label for each in scored.samples if each.are_people}
            for label, reason in (each for each in skipped if each[0] in of_people):
                raise InsufficientDataError(f"The answers of {label} cannot be used: {reason}")
            people = [each for each in shipped if each.are_people]
        if people and not people[0].are_people:
            raise InsufficientDataError(
                f"Predictions are of people's shifts, and reference={reference} is a model."
            )
        return cls(people, models, skipped)

    def people_for(self, model: Statistics) -> Statistics:
        for people in filter(model.is_like, self.people):
            return people
        if all(each.label.who == PEOPLE for each in self.people):
            raise InsufficientDataError(
                "no people answered this scale: the paper's answered only the built-in PANAS. Add "
                f"people who answered at least {FEWEST_SHARED} of its situations as an input."
            )
        scales = a_few(list(dict.fromkeys(each.label.scale for each in self.people)))
        raise InsufficientDataError(
            f"{self.people[0].label.who} did not answer this scale, but {scales}. The model and "
            "the people must answer the same scale, with the same items and scoring."
        )

    def situations_for(self, *models: Statistics) -> pd.DataFrame:
        """Those that all of `models` answered, if a prediction can be calibrated on them."""
        people, situations = self.people_for(models[0]), answered_by_all(models)
        if len(situations) > MOST_SITUATIONS:
            raise InsufficientDataError(
                f"it has {len(situations):,} situations, and the limit is {MOST_SITUATIONS:,}."
            )
        shared = situations["text_id"].isin(people.situations["text_id"]).sum()
        if shared < FEWEST_SHARED:
            advice = "Ask the model and the people the same situations, word for word."
            if people.label.who == PEOPLE:
                advice = "Add your own people as an input, or run with situations=emotionbench."
            raise InsufficientDataError(
                f"it shares {shared} of its {len(situations):,} situations with "
                f"{people.label.who}, and a prediction needs {FEWEST_SHARED}. {advice}"
            )
        return situations


def answered_by_all(models: Sequence[Statistics]) -> pd.DataFrame:
    situations = all_situations(models)
    for model in models:
        situations = situations[situations["text_id"].isin(model.situations["text_id"])]
    return situations.reset_index(drop=True)


def predictors_of(
    models: Sequence[Statistics],
    priors: Priors | None,
    sampling: Sampling | None,
    fitted: Iterable[Fit[ScoreModel]] = (),
) -> list[Predictor]:
    """`fitted` are score fits that need not be made again."""
    fits = {fit.label: fit for fit in fitted}
    rest = [ScoreModel(each, priors) for each in models if each.label not in fits]
    fits |= {fit.label: fit for fit in fit_unless_shipped(rest, sampling)}
    return [Predictor.of(fits[each.label]) for each in models]


def standin_models(
    cast: Cast,
    asked: Sequence[Statistics],
    predictors: Sequence[Predictor],
    together: bool,
    priors: Priors | None,
) -> tuple[list[StandInModel], list[tuple[Label, str]]]:
    """For each subscale: no model, each model, and perhaps all of them. Then what was skipped.

    `(no model)` has the situations of all that were `asked`, be they predictors or not.
    """

    def model_of(own: Sequence[Predictor]) -> StandInModel:
        statistics = [each.statistics for each in own]
        people = cast.people_for(statistics[0])
        return StandInModel(people, own, cast.situations_for(*statistics), priors)

    models: list[StandInModel] = []
    skipped: list[tuple[Label, str]] = []
    for people in cast.people:
        if not any(map(people.is_like, asked)):
            continue
        own = [each for each in predictors if each.statistics.is_like(people)]
        anywhere = all_situations(filter(people.is_like, asked))
        models += [StandInModel(people, (), anywhere, priors), *(model_of([x]) for x in own)]
        if together and len(own) > 1:
            label = people.label._replace(respondent=TOGETHER, arm="")
            joint, reasons = build_each(model_of, [(label, own)], allow_none=True)
            models, skipped = models + joint, skipped + reasons
    return models, skipped
