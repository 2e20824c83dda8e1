"""People's shifts from a model's answers and whatever people there are."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from psychometrics.analysis.remarks import remarks_on
from psychometrics.analysis.standin import doubts
from psychometrics.analysis.standin.pairing import Cast, predictors_of, standin_models
from psychometrics.analysis.standin.powered import powered_mean
from psychometrics.analysis.standin.worth import held_out_rows, worth_of
from psychometrics.answers.responses import Responses
from psychometrics.answers.scores import LABEL_COLUMNS, Scored, groups
from psychometrics.answers.traits import require_situations
from psychometrics.base.errors import InputError, InsufficientDataError
from psychometrics.models.sampler.diagnostics import ESTIMATES
from psychometrics.models.sampler.fits import Fits, build_each, fit_each, in_parallel
from psychometrics.models.sampler.sampling import Fit
from psychometrics.models.sampler.settings import Priors, Sampling, check_settings
from psychometrics.models.scores import ScoreModel
from psychometrics.models.standin.held_out import HeldOut, held_out
from psychometrics.models.standin.model import StandInModel
from psychometrics.models.standin.predictor import moving


@dataclass(frozen=True, eq=False, repr=False)
class Prediction(Fits[StandInModel]):
    """The stand-in model for each model and subscale, and for `(no model)`."""

    worth: pd.DataFrame = field(default_factory=pd.DataFrame)
    held_out: pd.DataFrame = field(default_factory=pd.DataFrame)
    """Each situation with people, as predicted without them."""
    _texts: Mapping[str, str] = field(default_factory=dict)

    _TABLES = ("predictions", "worth", "held_out", "mean_shifts", "prediction_notes")

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """The people's true shift in each situation that the model answered."""
        return self.effects.assign(text=[self._texts.get(x, "") for x in self.effects["situation"]])

    @cached_property
    def mean_shifts(self) -> pd.DataFrame:
        """Overall and by emotion and factor, beside the prediction-powered estimate."""
        return pd.DataFrame(row for fit in self.fits for row in _mean_shifts(fit))

    @property
    def prediction_notes(self) -> pd.DataFrame:
        """`notes`, under a name whose file leaves that of `fit` alone."""
        return self.notes

    def of_a_sample(self, people: int | Mapping[str, int]) -> pd.DataFrame:
        """The interval for the plain mean shift of so many new people, in each situation.

        `people` is one number, or a number for each situation that is wanted.
        """
        rows = self.predictions
        counts = people if np.isscalar(people) else rows["situation"].map(dict(people))  # type: ignore[arg-type]
        rows = rows.assign(people=counts).dropna(subset="people")
        if rows.empty or not (rows["people"] >= 1).all():
            raise InputError("Give at least 1 person, for all situations or by a situation's id.")
        sd = np.hypot(rows["sd"], rows["person_sd"] / rows["people"] ** 0.5)
        reach = sd * special.ndtri((1 + self.fits[0].sampling.interval) / 2)
        rows = rows.assign(sd=sd, lower=rows["mean"] - reach, upper=rows["mean"] + reach)
        return rows[[*LABEL_COLUMNS, "situation", "people", *ESTIMATES, "converged"]]


def predict(
    responses: Responses,
    *,
    reference: str | None = None,
    together: bool = False,
    released: bool = False,
    priors: Priors | None = None,
    sampling: Sampling | None = None,
    prorate: float = 0.0,
) -> Prediction:
    """Predict people's true shift in each situation that a model answered, and say how well.

    `reference` names the people. By default they are those among the responses, or else the
    paper's. `together` adds a prediction from all models at once, and `released` adds the paper's
    seven models.
    """
    check_settings(priors, sampling)
    require_situations(responses)
    scored = Scored(responses, prorate)
    return prediction_of(scored, Cast.of(scored, reference, released), together, priors, sampling)


def prediction_of(
    scored: Scored,
    cast: Cast,
    together: bool,
    priors: Priors | None,
    sampling: Sampling | None,
    fitted: Iterable[Fit[ScoreModel]] = (),
) -> Prediction:
    """`fitted` are score fits that need not be made again."""
    labelled = [(each.label, each) for each in cast.models]
    _, unpaired = build_each(cast.situations_for, labelled, allow_none=True)
    paired = [each for each in labelled if each[0] not in dict(unpaired)]
    usable, still = build_each(moving, paired, allow_none=True)
    if not usable:
        raise InsufficientDataError(
            "Nothing can be predicted. {}: {}".format(*[*still, *unpaired][0])
        )
    predictors = predictors_of(usable, priors, sampling, fitted)
    models, apart = standin_models(cast, [each for _, each in paired], predictors, together, priors)
    baselines = _baselines(models)
    every = list(dict.fromkeys([*models, *baselines.values()]))
    fits = dict(zip(every, fit_each(every, sampling), strict=True))

    def unseen(model: StandInModel) -> HeldOut:
        return fits[model].derived("held out", lambda: held_out(fits[model]))

    held = dict(zip(every, in_parallel(unseen, every, "Cross-validating"), strict=True))

    def judged(model: StandInModel) -> tuple[Fit[StandInModel], pd.DataFrame]:
        without = baselines[model]
        # A model knows more of the true shifts than the people alone, so the best one judges those.
        informed = [each for each in models if each.predictors and baselines[each] is model]
        judge = min(informed, key=lambda each: held[each].squared_distance, default=model)
        worth = worth_of(fits[model], held[model], held[without], fits[judge])
        sound = {
            "a model's own shifts": all(each.converged for each in model.predictors),
            "the fit without a model": fits[without].converged,
            "the cross-validation": worth["converged"].all(),
        }
        notes = *doubts.on_the_model(model), *doubts.on_the_test(model, held[model], models)
        fit = replace(fits[model], warnings=notes)
        if fit.converged and (failed := [f"{k} failed" for k, v in sound.items() if not v]):
            fit = replace(fit, problems=tuple(failed), table=fit.table.assign(converged=False))
        return fit, worth.assign(converged=fit.converged)

    found, worths = zip(*in_parallel(judged, models, "Judging"), strict=True)
    used = {each.label for each in (*usable, *(model.reference for model in models))}
    return Prediction(
        found,
        (*cast.skipped, *unpaired, *still, *apart),
        pd.concat(worths, ignore_index=True),
        pd.concat([held_out_rows(fit, held[fit.model]) for fit in found], ignore_index=True),
        {name: each.text for name, each in scored.responses.situations.items()},
        remarks=(
            *(each for each in remarks_on(scored.responses) if each[0] in used),
            *doubts.on_the_answers(models),
        ),
    )


def _baselines(models: Sequence[StandInModel]) -> dict[StandInModel, StandInModel]:
    """For each, the model of the same people and situations without a predictor."""
    found: dict[object, StandInModel] = {}
    baselines = {}
    for model in sorted(models, key=lambda each: len(each.predictors)):
        key = (model.reference.label, *model.situations.drop(columns="situation").itertuples())
        if key not in found:
            alone = StandInModel(model.reference, (), model.situations, model.priors)
            found[key] = alone if model.predictors else model
        baselines[model] = found[key]
    return baselines


def _mean_shifts(fit: Fit[StandInModel]) -> Iterator[dict[str, object]]:
    people, summary = fit.model.reference, fit.summary.assign(overall="overall")
    # Unless each person has a Default of their own, all shifts share its error.
    of_default = people.default_sd**2 / people.n_default * (not people.paired)
    most = people.n_default if people.paired else np.inf
    for level, name, rows in groups(fit.table):
        own = summary[(summary["variable"] == f"{level}_shift") & (summary[level] == name)]
        shifts = rows["observed"].to_numpy(), rows["model_shift"].fillna(0).to_numpy()
        powered = powered_mean(*shifts, fit.sampling.interval, of_default)
        yield {
            **fit.label._asdict(),
            **{"reference": people.label.who, "level": level, "name": name},
            **{"situations": len(rows), "with_people": (rows["people"] > 0).sum()},
            **{"people": min(rows["people"].sum(), most), **own[ESTIMATES].iloc[0]},
            **{f"ppi_{part}": value for part, value in powered._asdict().items()},
            "ppi_doubt": doubts.on_the_draw(rows, people),
            "converged": fit.converged,
        }
