"""An experiment's contrasts: differences between the shifts of its arms."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from psychometrics.analysis import robustness
from psychometrics.analysis.classical import paper_test
from psychometrics.analysis.fitting import ScoreFits, fit_scores
from psychometrics.answers.responses import Responses
from psychometrics.answers.scores import OWN_EMOTION, Label, Scored, Scores, groups
from psychometrics.answers.traits import require_situations
from psychometrics.answers.unmade_contrasts import unmade_note
from psychometrics.base.errors import InputError, InsufficientDataError, did_you_mean
from psychometrics.models.differences import difference_model
from psychometrics.models.sampler.diagnostics import summarise_draws
from psychometrics.models.sampler.fits import Fits, fit_each
from psychometrics.models.sampler.sampling import Fit
from psychometrics.models.sampler.settings import Priors, Sampling, check_margin, check_settings
from psychometrics.models.scores import ScoreModel
from psychometrics.models.shifts import effect_rows
from psychometrics.scales.translations import why_not_comparable

COLUMNS = [
    *("respondent", "scale", "subscale", "contrast", "first", "second", "paired", "level", "name"),
    *("scope", "mean", "sd", "lower", "upper", "margin", "verdict", "observed", "test", "t", "df"),
    *("p", "direction", "r_hat", "ess_bulk", "converged"),
]
_APART = (
    "The arms of {} share no situation, so this contrast is not paired, and includes the "
    "difference between their situations."
)
_Definition = tuple[str, str, Mapping[str, Any]]
"""A respondent, a scale, and a contrast as a run's provenance has it."""


class _Wanted(NamedTuple):
    name: str
    first: Label
    second: Label | None


@dataclass(frozen=True, eq=False, repr=False)
class Contrasts(Fits[ScoreModel]):
    """Its fits are those of paired differences. The last two tables need arms with `varies`."""

    contrasts: pd.DataFrame = field(default_factory=pd.DataFrame)
    robustness: pd.DataFrame = field(default_factory=pd.DataFrame)
    robustness_shares: pd.DataFrame = field(default_factory=pd.DataFrame)

    @property
    def contrast_notes(self) -> pd.DataFrame:
        return self.notes

    @property
    def converged(self) -> bool:
        return bool(self.contrasts["converged"].all())

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        more = ("robustness", "robustness_shares") * (len(self.robustness) > 0)
        return {name: getattr(self, name) for name in ("contrasts", "contrast_notes", *more)}


def contrast(
    responses: Responses,
    *,
    first: str | None = None,
    second: str | None = None,
    margin: float | None = None,
    alpha: float = 0.01,
    priors: Priors | None = None,
    sampling: Sampling | None = None,
    prorate: float = 0.0,
) -> Contrasts:
    """The contrasts that a run's experiment defined, and each indirect scale on its own emotion.

    `first` and `second` name two arms to contrast instead. A difference within `margin` points of
    0 counts as no change; by default that is half the SD of the Default scores.
    """
    require_situations(responses)
    scored = Scored(responses, prorate)
    arms = [arm for arm in responses.table["arm"].unique() if arm]
    if (first or second) and (first == second or not {first, second or first} <= set(arms)):
        guess = did_you_mean((second if first in arms else first) or "", set(arms) - {first})
        raise InputError(
            f"first= and second= take two of the arms: {', '.join(arms) or 'none'}.{guess}"
        )
    check_margin(margin)
    given = {"name": None, "first": first, "second": second} if first else None
    if not (given or has_contrasts(responses)):
        raise InsufficientDataError(
            "These answers have no arms and no indirect scale. Run an experiment such as "
            "experiment=positive, or name two arms with first= and second=."
        )
    check_settings(priors, sampling)
    fits = fit_scores(scored, priors, sampling)
    found = contrasts_of(scored, fits, margin, alpha, given)
    if found.contrasts.empty:
        raise InsufficientDataError(" ".join(dict.fromkeys(found.notes["note"])))
    return replace(found, remarks=(*found.remarks, *fits.remarks))


def has_contrasts(responses: Responses) -> bool:
    return any(record.get("contrasts") for record in responses.provenance) or any(
        scale.emotion for scale in responses.scales.values()
    )


def contrasts_of(
    scored: Scored,
    fits: ScoreFits,
    margin: float | None,
    alpha: float,
    given: Mapping[str, Any] | None = None,
) -> Contrasts:
    """The same, given the score model of each arm. Those that cannot be made are in its notes."""
    responses, own = scored.responses, {each.label: each for each in fits}
    scores = {each.label: each for each in scored.samples}
    built, remarks = [], []
    for each in _wanted(responses, scores, given):
        try:
            _require_shifts(each, responses, scores, fits)
            pair = each.second and (scores[each.first], scores[each.second])
            model = pair and difference_model(*pair, responses, own[each.first].model.priors)
        except InsufficientDataError as error:
            remarks.append((each.first, unmade_note(each.name, str(error))))
            continue
        built.append((each, model))
        if pair and not _share_a_situation(*pair, responses):
            remarks.append((each.first, _APART.format(each.name)))
    if not built and not remarks:
        raise InsufficientDataError("No indirect scale was asked after its own emotion.")
    if not built:
        nothing = pd.DataFrame(columns=COLUMNS).astype({"converged": bool})
        return Contrasts((), (), nothing, remarks=tuple(remarks))
    models = {each: model for each, model in built if model}
    paired = dict(zip(models, fit_each(list(models.values()), fits.fits[0].sampling), strict=True))
    tables = []
    for each, _ in built:
        base = own[each.second or each.first].model.statistics
        rows = _posterior(each, own, paired.get(each))
        if each.name == OWN_EMOTION:
            emotion = responses.scales[each.first.scale].emotion
            rows = rows[(rows["level"] == "emotion") & (rows["name"] == emotion)]
        tests = _tests(scores[each.first], each.second and scores[each.second], alpha)
        tables.append(
            rows.merge(pd.DataFrame(tests), on=["level", "name"]).assign(
                **each.first._asdict(),
                contrast=each.name,
                first=each.first.arm,
                second=each.second.arm if each.second else "",
                paired=each in paired,
                margin=margin or base.margin,
            )
        )
    table = pd.concat(tables, ignore_index=True)
    table.loc[table["level"] == "default", "contrast"] += ", in Default"
    table = table.assign(verdict=_verdicts(table))[COLUMNS]
    compared = [
        (own[each.first], own[each.second], fit) for each, fit in paired.items() if each.second
    ]
    of_robustness = robustness.tables(responses, compared)
    return Contrasts(tuple(paired.values()), (), table, *of_robustness, remarks=tuple(remarks))


def _require_shifts(
    wanted: _Wanted, responses: Responses, scores: Mapping[Label, Scores], fits: ScoreFits
) -> None:
    labels = [wanted.first, *filter(None, [wanted.second])]
    scales = [responses.scales[each.scale] for each in labels if each.scale in responses.scales]
    if len(scales) == 2 and (reason := why_not_comparable(*scales)):
        raise InsufficientDataError(reason)
    for label in labels:
        if label not in scores:
            raise InsufficientDataError(f"the arm {label.arm} has no answers.")
        if reason := dict(fits.skipped).get(label, ""):
            raise InsufficientDataError(f"in the arm {label.arm or label.scale}, {reason}")


def _share_a_situation(first: Scores, second: Scores, responses: Responses) -> bool:
    origins = {name: each.origin for name, each in responses.situations.items()}
    mine, theirs = ({origins.get(n, n) for n in own.evoked["situation"]} for own in (first, second))
    return bool(mine & theirs)


def _wanted(
    responses: Responses, scores: Mapping[Label, Scores], given: Mapping[str, Any] | None
) -> Iterator[_Wanted]:
    present = {label[:3] for label in scores}

    def label_of(respondent: str, arm: str, scale: str, subscale: str) -> Label:
        # A scale's only arm has no label if it is named after the scale.
        is_blank = arm == scale and (respondent, arm, scale) not in present
        blank = Label(respondent, "", scale, subscale)
        return blank if is_blank and blank in scores else blank._replace(arm=arm)

    for respondent, scale, each in _given(scores, given) if given else _defined(responses):
        name = each["name"] or " − ".join(filter(None, (each["first"], each["second"])))
        of_first, of_second = each.get("first_scale", scale), each.get("second_scale", scale)
        for subscale in responses.scales[scale].subscales:
            first = label_of(respondent, each["first"], of_first, subscale)
            second = each["second"] and label_of(respondent, each["second"], of_second, subscale)
            yield _Wanted(name, first, second)
    for label, own in scores.items():
        if not given and own.scale.emotion and (own.evoked["emotion"] == own.scale.emotion).any():
            yield _Wanted(OWN_EMOTION, label, None)


def _defined(responses: Responses) -> Iterator[_Definition]:
    defined = {
        (record["respondent"], record["scale"]): record.get("contrasts", ())
        for record in responses.provenance
    }
    for respondent, scale in responses.table[["respondent", "scale"]].drop_duplicates().to_numpy():
        yield from ((respondent, scale, each) for each in defined.get((respondent, scale), ()))


def _given(scores: Mapping[Label, Scores], given: Mapping[str, Any]) -> Iterator[_Definition]:
    """On each scale of the first arm, with the second on the same one if it was asked there."""
    for respondent in dict.fromkeys(label.respondent for label in scores):
        own = {label[1:3]: each.scale for label, each in scores.items() if label[0] == respondent}
        firsts, seconds = (
            [scale for (arm, _), scale in own.items() if arm == given[side]]
            for side in ("first", "second")
        )
        for scale in firsts or seconds or list(own.values())[:1]:
            other = min(
                seconds or [scale],
                key=lambda each: (each.id != scale.id, why_not_comparable(scale, each)),
            )
            yield respondent, scale.id, {**given, "second_scale": other.id}


def _posterior(
    wanted: _Wanted, own: Mapping[Label, Fit[ScoreModel]], paired: Fit[ScoreModel] | None
) -> pd.DataFrame:
    if paired or wanted.second is None:
        return (paired or own[wanted.first]).table.drop(columns="observed")
    first, second = own[wanted.first], own[wanted.second]
    mine, theirs = first.posterior, second.posterior
    # Without pairs, a group stands against the same group; if the second arm has no groups, as
    # neutral situations have none, against its whole.
    difference = xr.Dataset(
        {
            name: mine[name] - theirs.get(name, theirs["overall_shift"])
            for name in ("overall_shift", "emotion_shift", "factor_shift")
            if name in mine
        }
    )
    difference = difference.drop_vars([name for name in difference if not difference[name].size])
    if first.model.statistics.shares_default_with(second.model.statistics):
        difference += mine["default"] - theirs["default"]
    difference["default"] = mine["default"] - theirs["default"]
    rows = effect_rows(summarise_draws(difference, first.sampling.interval))
    converged = first.converged and second.converged
    return first.model.groups.in_reading_order(rows).assign(converged=converged)


def _tests(first: Scores, second: Scores | None, alpha: float) -> Iterator[dict[str, Any]]:
    """The paper's test takes the two samples as independent, whatever the design."""
    if second is None:
        others, offset = first.default, 0.0
    else:
        others = second.evoked
        offset = first.default["score"].mean() - second.default["score"].mean()
    if second is not None and not _share_default(first, second):
        test = paper_test(first.default["score"], second.default["score"], alpha)
        yield {"level": "default", "name": "default", **_figures(test)}
    for level, name, rows in groups(first.evoked):
        has_level = level in others and (others[level] != "").any()
        alike = others[others[level] == name] if has_level else others
        test = paper_test(rows["score"] - offset, alike["score"], alpha)
        yield {"level": level, "name": name, **_figures(test)}


def _share_default(first: Scores, second: Scores) -> bool:
    return np.array_equal(first.default["score"], second.default["score"])


def _figures(test: Mapping[str, Any]) -> dict[str, Any]:
    return {"observed": test["shift"]} | {
        key: test[key] for key in ("test", "t", "df", "p", "direction")
    }


def _verdicts(rows: pd.DataFrame) -> np.ndarray:
    """An interval that covers 0 shows no change only if it also rules out a large one."""
    lower, upper = rows["lower"], rows["upper"]
    small = (lower > -rows["margin"]) & (upper < rows["margin"])
    cases = {
        "not converged": ~rows["converged"].astype(bool),
        "slightly higher": small & (lower > 0),
        "slightly lower": small & (upper < 0),
        "no change": small,
        "higher": lower > 0,
        "lower": upper < 0,
    }
    return np.select(list(cases.values()), list(cases), "too little data")
