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
from psychometrics.base.errors import InputError, InsufficientDataError, did_you_mean
from psychometrics.models.differences import difference_model
from psychometrics.models.sampler.diagnostics import summarise_draws
from psychometrics.models.sampler.fits import Fits, build_each, fit_each
from psychometrics.models.sampler.sampling import Fit
from psychometrics.models.sampler.settings import Priors, Sampling, check_margin, check_settings
from psychometrics.models.scores import ScoreModel
from psychometrics.models.shifts import effect_rows

COLUMNS = [
    *("respondent", "scale", "subscale", "contrast", "first", "second", "paired", "level", "name"),
    *("scope", "mean", "sd", "lower", "upper", "margin", "verdict", "observed", "test", "t", "df"),
    *("p", "direction", "r_hat", "ess_bulk", "converged"),
]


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
    return replace(found, remarks=fits.remarks)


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
    """The same, given the score model of each arm."""
    responses, own = scored.responses, {each.label: each for each in fits}
    scores = {each.label: each for each in scored.samples}
    wanted = list(_wanted(responses, scores, given))

    def paired_model(each: _Wanted) -> ScoreModel | None:
        for label in filter(None, each[1:]):
            if label not in own:
                raise InsufficientDataError(f"the arm {label.arm} has no shift to contrast.")
        if each.second is None:
            return None
        pair = scores[each.first], scores[each.second]
        return difference_model(*pair, responses, own[each.first].model.priors)

    built, skipped = build_each(
        lambda each: (each, paired_model(each)), ((each.first, each) for each in wanted)
    )
    if not built:
        raise InsufficientDataError("No indirect scale was asked after its own emotion.")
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
    return Contrasts(
        tuple(paired.values()), tuple(skipped), table, *robustness.tables(responses, compared)
    )


def _wanted(
    responses: Responses, scores: Mapping[Label, Scores], given: Mapping[str, Any] | None
) -> Iterator[_Wanted]:
    defined = {
        (record["respondent"], record["scale"]): record.get("contrasts", ())
        for record in responses.provenance
    }
    for respondent, scale in dict.fromkeys((label.respondent, label.scale) for label in scores):
        for each in [given] if given else defined.get((respondent, scale), ()):
            name = each["name"] or " − ".join(filter(None, (each["first"], each["second"])))
            for subscale in responses.scales[scale].subscales:
                first = Label(respondent, each["first"], scale, subscale)
                yield _Wanted(name, first, each["second"] and first._replace(arm=each["second"]))
    for label, own in scores.items():
        if not given and own.scale.emotion and (own.evoked["emotion"] == own.scale.emotion).any():
            yield _Wanted(OWN_EMOTION, label, None)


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
