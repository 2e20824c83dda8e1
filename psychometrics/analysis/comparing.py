"""Each respondent against people, or against any other respondent."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from psychometrics.analysis.checking import check
from psychometrics.analysis.profiling import Profiles
from psychometrics.analysis.ranking import standings
from psychometrics.analysis.reference import given_and_shipped, references_among
from psychometrics.analysis.remarks import remarks_on
from psychometrics.analysis.scale_checks.tables import remarks_from
from psychometrics.answers.responses import Responses
from psychometrics.answers.scores import PEOPLE, SAMPLE_COLUMNS, Scored
from psychometrics.answers.traits import require_situations
from psychometrics.base.errors import InsufficientDataError
from psychometrics.checks.shipped import released_summary
from psychometrics.models.alignment import AlignmentModel
from psychometrics.models.departures import departures
from psychometrics.models.released_fits import fit_unless_shipped
from psychometrics.models.sampler.fits import Fits, build_each, fit_each, in_parallel
from psychometrics.models.sampler.sampling import Fit
from psychometrics.models.sampler.settings import Priors, Sampling, check_margin, check_settings
from psychometrics.models.scores import ScoreModel
from psychometrics.models.standings.yardsticks import perfect_model
from psychometrics.models.statistics import Statistics


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Fits[AlignmentModel]):
    """The alignment model for each respondent, arm and subscale, and the tables made from it."""

    leaderboard: pd.DataFrame = field(default_factory=pd.DataFrame)
    ranks: pd.DataFrame = field(default_factory=pd.DataFrame)
    departures: pd.DataFrame = field(default_factory=pd.DataFrame)
    scale_checks: pd.DataFrame = field(default_factory=pd.DataFrame)
    """Whether the scale holds for the reference and each respondent, as `check` sums it up."""
    gaps: pd.DataFrame = field(default_factory=pd.DataFrame)
    profiles: pd.DataFrame = field(default_factory=pd.DataFrame)
    """Each item's shift in each emotion, beside the reference's."""
    _of_profiles: pd.DataFrame = field(default_factory=pd.DataFrame)

    _TABLES = (
        *("alignment", "leaderboard", "ranks", "gaps", "departures", "profiles"),
        *("scale_checks", "alignment_notes"),
    )

    @cached_property
    def alignment(self) -> pd.DataFrame:
        """Each fit's statistics, and then those of the whole scale's items."""
        table = pd.concat([self.effects, self._of_profiles], ignore_index=True)
        return table.astype(self.effects.dtypes)

    @property
    def alignment_notes(self) -> pd.DataFrame:
        """`notes`, under a name whose file leaves that of `fit` alone."""
        return self.notes


def compare(
    responses: Responses,
    *,
    reference: str | None = None,
    released: bool = False,
    margin: float | None = None,
    priors: Priors | None = None,
    sampling: Sampling | None = None,
    prorate: float = 0.0,
) -> Comparison:
    """Fit the alignment model to each respondent and the reference, pair by pair.

    `reference` is a respondent's name, such as `gpt-4 (released)` or `my-model [arm]`. By default
    it is the people among the responses, or else the paper's. `released` adds the paper's seven
    models. `margin`, in scale points, is the difference that counts as none; by default half the
    SD of the reference's Default scores.
    """
    check_settings(priors, sampling)
    check_margin(margin)
    require_situations(responses)
    return comparison_of(Scored(responses, prorate), reference, released, margin, priors, sampling)


def comparison_of(
    scored: Scored,
    reference: str | None,
    released: bool,
    margin: float | None,
    priors: Priors | None,
    sampling: Sampling | None,
    checked: pd.DataFrame | None = None,
    *,
    needs_draws: bool = True,
) -> Comparison:
    """`checked` is the summary of `check` with the same reference, if that has been run."""
    responses = scored.responses
    given, shipped, skipped = given_and_shipped(scored)
    references = references_among(reference, given, shipped)
    unlike = responses.unlike_people if references[0].are_people else set()
    others = [each for each in given if each not in references and each.label[:2] not in unlike]
    added = [
        each for each in shipped if released and not each.are_people and each not in references
    ]
    if not others and not added:
        if skipped:
            raise InsufficientDataError("Nothing can be compared. {}: {}".format(*skipped[0]))
        raise InsufficientDataError(
            f"There is nobody to compare with {references[0].label.who}. Add an input, or "
            f"released=true, or 'reference={PEOPLE}' for the paper's people."
        )

    def paired(own: Statistics) -> AlignmentModel:
        for other in filter(own.is_like, references):
            return AlignmentModel(own, other, priors)
        raise InsufficientDataError(f"{references[0].label.who} did not answer this scale.")

    models, unpaired = build_each(paired, ((each.label, each) for each in others))
    models += build_each(paired, ((each.label, each) for each in added), allow_none=bool(models))[0]
    used = list(dict.fromkeys(model.reference for model in models))
    # The yardsticks are measured on what the respondents saw.
    among = {name for model in models for name in model.compared}
    alone = fit_unless_shipped([ScoreModel(each, priors) for each in used], sampling)
    own_fits = dict(zip(used, alone, strict=True))
    perfect = [model for each in own_fits.values() for model in _perfect(each, among)]
    fit_all = fit_each if needs_draws or margin else fit_unless_shipped
    fits = fit_all([*models, *perfect], sampling)
    pairs = ((model.label, model.reference.label) for model in models)
    profiles = Profiles(responses, pairs, fits[0].sampling)

    def departures_of(fit: Fit[AlignmentModel]) -> pd.DataFrame:
        other = fit.model.reference
        inputs = own_fits[other].table, margin or other.margin
        return fit.derived("departures", lambda: departures(fit, *inputs), *inputs)

    ranked = standings(fits, list(own_fits.values()), profiles)
    board = ranked.leaderboard
    checks = _scale_checks(responses, [*used, *(model.own for model in models)], checked)
    if len(board):
        verdicts = checks[
            [*SAMPLE_COLUMNS, "verdict", "conclusions_judged", "conclusions_standing"]
        ]
        verdicts = verdicts.rename(columns={"verdict": "scale_verdict"})
        board = board.merge(verdicts, how="left", on=SAMPLE_COLUMNS).fillna({"scale_verdict": ""})
    return Comparison(
        fits,
        (*skipped, *unpaired, *ranked.unranked),
        board,
        ranked.ranks,
        pd.concat(in_parallel(departures_of, fits[: len(models)], "Comparing"), ignore_index=True),
        checks,
        *(ranked.gaps, profiles.table, profiles.alignment),
        remarks=(
            *remarks_on(responses),
            *profiles.remarks,
            *remarks_from(checks, (each.own.label for each in models)),
        ),
    )


def _scale_checks(
    responses: Responses, samples: list[Statistics], checked: pd.DataFrame | None
) -> pd.DataFrame:
    """`samples` begin with the reference. Of the released models, only verdicts ship."""
    first = samples[0].label
    reference = first.who if first.respondent in responses.respondents else None
    # By default `check` takes the first people it finds, who may have no shift to compare with.
    if checked is None or (reference and not checked["against"].isin(["", reference]).all()):
        scales = list({each.label.scale for each in samples})
        checked = check(responses.select(scale=scales), reference=reference, brief=True).summary
    wanted = pd.DataFrame(
        [each.label[:3] for each in samples], columns=SAMPLE_COLUMNS
    ).drop_duplicates()
    return wanted.merge(
        pd.concat([checked, released_summary()]).drop_duplicates(SAMPLE_COLUMNS),
        on=SAMPLE_COLUMNS,
    )


def _perfect(people: Fit[ScoreModel], among: set[str]) -> list[AlignmentModel]:
    model = people.model
    if model.statistics.are_people:
        with suppress(InsufficientDataError):  # The row is only a yardstick.
            return [AlignmentModel(perfect_model(people), model.statistics, model.priors, among)]
    return []
