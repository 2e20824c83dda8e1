"""How many people a precision takes and in which situations, with a model and without it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import special

from psychometrics.analysis.standin import doubts
from psychometrics.analysis.standin.allocating import MOST_PEOPLE, Outlook, allocate
from psychometrics.analysis.standin.pairing import (
    FEWEST_SHARED,
    Cast,
    answered_by_all,
    predictors_of,
)
from psychometrics.analysis.standin.rehearsing import rehearsed_variance
from psychometrics.answers.responses import Responses
from psychometrics.answers.scores import NO_MODEL, PEOPLE, RELEASED, Scored
from psychometrics.base.errors import (
    InputError,
    InsufficientDataError,
    NotConvergedError,
    a_few,
    did_you_mean,
)
from psychometrics.base.files import write_table
from psychometrics.models.norms import released_statistics
from psychometrics.models.sampler.fits import build_each, fit_each
from psychometrics.models.sampler.sampling import Fit, seed_for
from psychometrics.models.sampler.settings import Priors, Sampling, check_settings, sampling_of
from psychometrics.models.standin.model import StandInModel
from psychometrics.models.standin.predictor import Predictor, moving
from psychometrics.models.statistics import Statistics

TYPICAL_MODEL = "gpt-3.5-turbo"
"""The third most useful of the paper's seven, on both subscales."""
_GROUPED_BY = {"situation": "text_id", "factor_tested": "factor", "overall": "overall"}
_MOST_SITUATIONS = 1000


@dataclass(frozen=True, eq=False, repr=False)
class Recruitment:
    plans: pd.DataFrame
    """A row for each subscale, with the model and with `(no model)`."""
    allocation: pd.DataFrame
    allocation_without_model: pd.DataFrame
    """These two have a row a situation. `survey.quotas=` takes either file."""
    notes: Sequence[str]

    def write(self, folder: str | Path) -> list[str]:
        names = ["plans", "allocation", "allocation_without_model"]
        for name in names:
            write_table(getattr(self, name), Path(folder) / f"{name}.csv")
        return [f"{name}.csv" for name in names]


def recruitment(
    source: Responses | str,
    *,
    half_width: float | None = None,
    people: int | None = None,
    target: str = "situation",
    price: float | None = None,
    run_cost: float | None = None,
    respondent: str | None = None,
    like: str | None = None,
    reference: str | None = None,
    at_random: bool = True,
    priors: Priors | None = None,
    sampling: Sampling | None = None,
    prorate: float = 0.0,
) -> Recruitment:
    """Whom to recruit for `predict`: enough for `half_width`, or the best places for `people`.

    Each person answers one situation.
    `source` holds a model's run and any people so far, or names one of the paper's models.
    `price` is per person, and `run_cost` by default what the run recorded. Until people have
    answered its situations, the model is assumed to be as useful as the paper's model `like`.
    """
    check_settings(priors, sampling)
    _check(half_width, people, target, price=price, run_cost=run_cost)
    priors, sampling = priors or Priors(), sampling_of(sampling)
    cast = (
        _released(source)
        if isinstance(source, str)
        else Cast.of(Scored(source, prorate), reference)
    )
    asked = _one_model(cast.models, respondent)
    situations = answered_by_all(asked)
    if not FEWEST_SHARED <= len(situations) <= _MOST_SITUATIONS:
        raise InputError(
            f"A plan takes {FEWEST_SHARED} to {_MOST_SITUATIONS:,} situations, and "
            f"{asked[0].label.who} answered {len(situations):,}. Ask it another set."
        )
    own, still = build_each(moving, ((each.label, each) for each in asked))
    so_far, targets = _people_so_far(cast, own[0], situations), _targets(situations, target)
    if people and people < (lacking := FEWEST_SHARED - (so_far > 0).sum()):
        raise InputError(
            f"predict needs people in {FEWEST_SHARED} situations: give people={lacking} or more."
        )
    with_model, without, basis = _calibrations(cast, own, like, priors, sampling)
    rng = np.random.default_rng(seed_for(sampling.seed, "recruitment"))
    order = list(rng.permutation(len(situations))) if at_random else None
    z = special.ndtri((1 + sampling.interval) / 2)
    wanted = ((half_width or 0) / z) ** 2
    spent = _spent(source, own[0]) if run_cost is None else run_cost
    texts = {} if isinstance(source, str) else {k: v.text for k, v in source.situations.items()}

    plans, allocations = [], []
    for fits, of_run in ((with_model, spent), (without, 0.0)):
        counts, outlooks = _planned(fits, own, situations, so_far, targets, order, wanted, people)
        more = int((counts - so_far).sum())
        cost = np.nan if price is None else more * price
        for model, outlook in zip(own, outlooks, strict=True):
            variances = outlook.variances(counts, targets)
            label = (
                model.label
                if fits is with_model
                else model.label._replace(respondent=NO_MODEL, arm="")
            )
            plans.append(
                label._asdict()
                | {"target": target, "so_far": so_far.sum(), "recruit": more}
                | {"situations": len(counts), "with_people": (counts > 0).sum()}
                | {"half_width": z * variances.mean() ** 0.5, "widest": z * variances.max() ** 0.5}
                | {"people_cost": cost, "run_cost": of_run, "cost": cost + np.nan_to_num(of_run)}
            )
        rows = situations[["situation", "emotion", "factor"]].assign(people=counts, so_far=so_far)
        allocations.append(rows.assign(text=[texts.get(name, "") for name in rows["situation"]]))
    notes = [f"The plan leaves out {label.subscale}: {reason}" for label, reason in still]
    if with_model[0].model.reference.label.who != PEOPLE:
        pilot = [fit.model for fit in with_model]
        notes += [note for _, note in doubts.on_the_answers(pilot)]
        notes += [note for each in pilot for note in doubts.on_the_model(each)]
    notes += _notes(allocations[0], at_random, price is not None and np.isnan(spent))
    return Recruitment(
        pd.DataFrame(plans), allocations[0], allocations[1], [basis, *dict.fromkeys(notes)]
    )


def _check(
    half_width: float | None, people: int | None, target: str, **money: float | None
) -> None:
    if half_width is None and people is None:
        raise InputError(
            "Give people=, the number that you can recruit, or half_width=, the precision that "
            "you want in scale points."
        )
    if half_width is not None and not 0 < half_width < np.inf:
        raise InputError(f"half_width is in scale points, and above 0; not {half_width}.")
    if people is not None and not (1 <= people <= MOST_PEOPLE and people == int(people)):
        raise InputError(f"people must be a whole number from 1 to {MOST_PEOPLE:,}, not {people}.")
    for name, amount in money.items():
        if amount is not None and not 0 <= amount < np.inf:
            raise InputError(f"{name} is an amount of money, and at least 0; not {amount}.")
    if target not in _GROUPED_BY:
        raise InputError(
            f"For recruiting, target must be one of {', '.join(_GROUPED_BY)}; not {target!r}."
            + did_you_mean(target, _GROUPED_BY)
        )


def _released(name: str) -> Cast:
    on_panas = [each for each in released_statistics() if each.label.scale == "panas"]
    models = [each for each in on_panas if not each.are_people]
    if not (own := [x for x in models if x.label.respondent in (name, name + RELEASED)]):
        names = list(dict.fromkeys(x.label.respondent.removesuffix(RELEASED) for x in models))
        raise InputError(
            f"{name!r} is not one of the paper's models.{did_you_mean(name, names)} "
            f"Choose from: {', '.join(names)}."
        )
    return Cast([each for each in on_panas if each.are_people], own, ())


def _one_model(models: Sequence[Statistics], name: str | None) -> list[Statistics]:
    names = list(dict.fromkeys(each.label.who for each in models))
    if name not in names and (name or len(names) > 1):
        raise InputError(f"A plan is for one model. Give respondent= one of: {', '.join(names)}.")
    own = [each for each in models if each.label.who == (name or names[0])]
    scales = list(dict.fromkeys(each.label.scale for each in own))
    if len(scales) > 1 and "panas" not in scales:
        raise InputError(f"A plan is for one scale. Give an input with one of {a_few(scales)}.")
    return [each for each in own if len(scales) == 1 or each.label.scale == "panas"]


def _people_so_far(cast: Cast, model: Statistics, situations: pd.DataFrame) -> np.ndarray:
    """The paper's people count only as an input. Otherwise they may be of another population."""
    people = cast.people_for(model)
    return people.on(situations).situations["n"].to_numpy(int) * (people.label.who != PEOPLE)


def _targets(situations: pd.DataFrame, target: str) -> np.ndarray:
    groups = situations.assign(overall="overall")[_GROUPED_BY[target]]
    if (groups == "").any():
        raise InputError("These situations have no factors. Give target=situation or overall.")
    members = pd.get_dummies(groups).to_numpy(float).T
    return members / members.sum(1, keepdims=True)


def _calibrations(
    cast: Cast, own: Sequence[Statistics], like: str | None, priors: Priors, sampling: Sampling
) -> tuple[Sequence[Fit[StandInModel]], Sequence[Fit[StandInModel]], str]:
    """Each subscale's fit with the model and without, and what they rest on."""
    people, who = cast.people_for(own[0]), own[0].label.who
    shared = own[0].situations["text_id"].isin(people.situations["text_id"]).sum()
    basis = f"The plan rests on {shared:,} situations that {who} shares with {people.label.who}."
    if like or shared < FEWEST_SHARED:
        cast = _released(like or TYPICAL_MODEL)
        assumed = [other for each in own for other in cast.models if each.is_like(other)]
        if len(assumed) < len(own):
            raise InsufficientDataError(
                "The paper's figures are for PANAS. A plan for another scale needs a pilot: add "
                f"people who answered at least {FEWEST_SHARED} of the model's situations."
            )
        own, basis = (
            assumed,
            f"The plan assumes that {who} is as useful as {like or TYPICAL_MODEL} was in the "
            "paper, and that your people and situations vary as the paper's did. like= tries "
            "another of its models. Plan again once some people have answered.",
        )
    pairs = [
        (cast.people_for(each.statistics), each, cast.situations_for(each.statistics))
        for each in predictors_of(own, priors, sampling)
    ]
    models = [StandInModel(people, [each], rows, priors) for people, each, rows in pairs]
    models += [StandInModel(people, (), rows, priors) for people, _, rows in pairs]
    fits = fit_each(models, sampling)
    for fit in (each for each in fits if not each.converged):
        raise NotConvergedError(f"{fit.label}: {fit.notes[0]}")
    return fits[: len(own)], fits[len(own) :], basis


def _planned(
    fits: Sequence[Fit[StandInModel]],
    own: Sequence[Statistics],
    situations: pd.DataFrame,
    so_far: np.ndarray,
    targets: np.ndarray,
    order: Sequence[int] | None,
    wanted: float,
    people: int | None,
) -> tuple[np.ndarray, list[Outlook]]:
    """Allocate, see in rehearsals how much wider the intervals come out, and allocate again."""
    models = [
        Predictor(each, each.observed_shifts) if fit.model.predictors else None
        for fit, each in zip(fits, own, strict=True)
    ]
    known = [_outlook(fit, model, situations) for fit, model in zip(fits, models, strict=True)]
    if not people:
        _require_reachable(known, targets, so_far, wanted, fits[0].sampling.interval)
    place = partial(
        allocate,
        targets=targets,
        so_far=so_far,
        variance=wanted,
        most=people or MOST_PEOPLE,
        order=order,
        fewest_situations=FEWEST_SHARED,
    )
    counts = place(known)
    for _ in range(2 if wanted else 1):
        outlooks = []
        for fit, outlook, model in zip(fits, known, models, strict=True):
            found = rehearsed_variance(fit, outlook, model, situations, counts, targets)
            wider = (found / outlook.variances(counts, targets).mean()) ** 0.5
            outlooks.append(replace(outlook, excess=max(wider - 1, 0) * counts.sum()))
        counts = place(outlooks) if wanted else counts
    return counts, outlooks


def _outlook(fit: Fit[StandInModel], model: Predictor | None, situations: pd.DataFrame) -> Outlook:
    variances = (fit.posterior["sd"] ** 2).mean(["chain", "draw"]).to_series().to_dict()
    people = fit.model.tree(fit.parameters).people
    variances["default"] = ((1 - people.slope) ** 2 * people.default_variance).mean()
    shifts = model.on(situations)["true"].to_numpy() if model else None
    return Outlook.of(situations, variances, shifts, fit.model.priors.mean * fit.model.people.range)


def _require_reachable(
    outlooks: Sequence[Outlook],
    targets: np.ndarray,
    so_far: np.ndarray,
    wanted: float,
    interval: float,
) -> None:
    most, z = so_far + MOST_PEOPLE / len(so_far), special.ndtri((1 + interval) / 2)
    if (best := max(each.variances(most, targets).mean() for each in outlooks)) > wanted:
        raise InputError(
            f"That precision takes over {MOST_PEOPLE:,} people, who would give a half-width of "
            f"about {z * best**0.5:.2g}. Give a larger half_width=."
        )


def _spent(source: Responses | str, model: Statistics) -> float:
    records = () if isinstance(source, str) else source.provenance
    own = [
        each.get("spent") for each in records if each.get("respondent") == model.label.respondent
    ]
    return sum(own) if own and None not in own else np.nan  # type: ignore[arg-type]


def _notes(allocation: pd.DataFrame, at_random: bool, lacks_run_cost: bool) -> Iterator[str]:
    if not allocation["people"].all():
        so_far = ", if those with people so far were too" * allocation["so_far"].any().item()
        yield (
            "The situations that get people were drawn at random, so the prediction-powered "
            f"estimate holds{so_far}."
            if at_random
            else "The situations that get people were chosen, so the prediction-powered estimate "
            "has no guarantee."
        )
    if lacks_run_cost:
        yield "The run recorded no cost, so the total leaves it out. Give run_cost= to add it."
