"""The steps of a report's analysis, in the order in which they run.

A step imports what it fits only when it runs, so a report whose fits are reused loads no sampler.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from psychometrics.analysis import derived
from psychometrics.analysis.analysis import AbsentError, Analysis, Options
from psychometrics.analysis.appraisal.scoring import score_appraisals
from psychometrics.analysis.beside_norms import norms_table
from psychometrics.analysis.classical import ttest_of
from psychometrics.answers.dialogues import are_only_steps, has_steps
from psychometrics.answers.responses import Responses
from psychometrics.answers.scores import Scored
from psychometrics.answers.tasks import Tasks
from psychometrics.answers.traits import are_traits
from psychometrics.base.errors import InputError, InsufficientDataError, unknown_reference
from psychometrics.checks.shipped import released_summary

_OF_FITS = ("effects", "differences", "predictive", "sensitivity", "notes")
_OF_COMPARISON = (
    *("alignment", "leaderboard", "ranks", "departures", "alignment_notes", "scale_checks"),
    *("gaps", "profiles"),
)
_OF_PREDICTION = ("predictions", "worth", "held_out", "mean_shifts", "prediction_notes")
_OF_APPRAISALS = ("scores", "differences", "counts", "carebench", "carebench_differences")


class Step(NamedTuple):
    applies: Callable[[Analysis], bool]
    run: Callable[[Analysis], None]
    """Adds to `tables`, each of which becomes a CSV file."""
    optional: tuple[str, ...] = ()
    """Its tables, if a report can do without them. Too little data is then noted in `absent`."""


def analyse(answers: Responses | Tasks, options: Options) -> Analysis:
    analysis = Analysis(answers, options)
    for step in (each for each in STEPS if each.applies(analysis)):
        try:
            step.run(analysis)
        except (InsufficientDataError, AbsentError) as error:
            if not step.optional:
                raise
            reason = str(error).removeprefix("Nothing can be fitted. ")
            lacking = [name for name in step.optional if name not in analysis.tables]
            analysis.absent |= dict.fromkeys(lacking, reason)
    if not analysis.tables and not analysis.absent:
        known = " and ".join(each.applies.name for each in STEPS if type(each.applies) is OnTask)
        task = analysis.tasks.about.get("task")
        raise InputError(f"A report takes the tasks {known}, and not {task!r}.")
    return analysis


def on_questionnaires(analysis: Analysis) -> bool:
    return isinstance(analysis.answers, Responses)


def on_steps(analysis: Analysis) -> bool:
    return on_questionnaires(analysis) and has_steps(analysis.responses)


def on_steps_only(analysis: Analysis) -> bool:
    return on_questionnaires(analysis) and are_only_steps(analysis.responses)


def _on_single_prompts(analysis: Analysis) -> bool:
    return on_questionnaires(analysis) and not on_steps_only(analysis)


def on_traits(analysis: Analysis) -> bool:
    return _on_single_prompts(analysis) and are_traits(analysis.responses)


def on_shifts(analysis: Analysis) -> bool:
    return _on_single_prompts(analysis) and not are_traits(analysis.responses)


def _on_norms(analysis: Analysis) -> bool:
    scales = analysis.responses.scales.values() if _on_single_prompts(analysis) else ()
    return on_traits(analysis) or any(scale.norms for scale in scales)


@dataclass(frozen=True)
class OnTask:
    name: str

    def __call__(self, analysis: Analysis) -> bool:
        return not on_questionnaires(analysis) and analysis.tasks.about.get("task") == self.name


def _on_contrasts(analysis: Analysis) -> bool:
    if not on_shifts(analysis):
        return False
    from psychometrics.analysis.contrasting import has_contrasts

    return has_contrasts(analysis.responses)


def _names(analysis: Analysis) -> list[str]:
    return list(dict.fromkeys(each.label.who for each in analysis.scored.samples))


def _require_reference(analysis: Analysis) -> None:
    """A mistyped reference must not wait for the fits."""
    name = analysis.options.reference
    known = [*_names(analysis), *released_summary()["respondent"].unique()]
    if name is not None and name not in known:
        raise unknown_reference(name, known)


def _test(analysis: Analysis) -> None:
    analysis.tables["tests"] = ttest_of(analysis.scored, analysis.options.alpha)


def _set_beside_norms(analysis: Analysis) -> None:
    alpha, interval = analysis.options.alpha, analysis.options.sampling.interval
    analysis.tables["norms"] = norms_table(analysis.scored, alpha, interval)


def _describe(analysis: Analysis) -> None:
    analysis.tables["counts"] = derived.counts(analysis.scored)
    analysis.tables["distributions"] = derived.distributions(analysis.scored)


def _check(analysis: Analysis) -> None:
    from psychometrics.analysis.checking import check

    name = analysis.options.reference
    checks = check(analysis.responses, reference=name if name in _names(analysis) else None)
    analysis.tables |= checks.tables


def _check_last_steps(analysis: Analysis) -> None:
    from psychometrics.analysis.checking import check_last_steps

    analysis.tables |= check_last_steps(analysis.responses)


def _fit(analysis: Analysis) -> None:
    from psychometrics.analysis.fitting import fit_scores

    options, tables = analysis.options, analysis.tables
    analysis.fits = fits = fit_scores(analysis.scored, options.priors, options.sampling)
    tables |= {name: getattr(fits, name) for name in _OF_FITS}
    if (chosen := fits.differences["reference"] == options.reference).any():
        tables["differences"] = fits.differences[chosen].reset_index(drop=True)
    tables["shares"] = derived.variance_shares(fits)
    tables["agreement"] = derived.agreement(tables["tests"], fits.effects)
    tables["diagnostics"] = fits.diagnostics


def _contrast(analysis: Analysis) -> None:
    from psychometrics.analysis.contrasting import contrasts_of

    if analysis.fits is None:
        raise AbsentError(analysis.absent["effects"])
    options = analysis.options
    found = contrasts_of(analysis.scored, analysis.fits, options.margin, options.alpha)
    analysis.tables |= found.tables
    _add_diagnostics(analysis, found.diagnostics)


def _compare(analysis: Analysis) -> None:
    from psychometrics.analysis.comparing import comparison_of

    if "effects" in analysis.absent:
        raise AbsentError(analysis.absent["effects"])
    options = analysis.options
    analysis.comparison = found = comparison_of(
        analysis.scored,
        *(options.reference, options.released, options.margin, options.priors, options.sampling),
        checked=analysis["check_summary"],
        needs_draws=False,
    )
    analysis.tables |= {name: getattr(found, name) for name in _OF_COMPARISON}
    analysis.tables["pairs"] = derived.observed_pairs(found, analysis.responses.respondents)
    _add_diagnostics(analysis, found.diagnostics)


def _predict(analysis: Analysis) -> None:
    from psychometrics.analysis.standin.pairing import Cast
    from psychometrics.analysis.standin.predicting import prediction_of

    if analysis.fits is None:
        raise AbsentError(analysis.absent["effects"])
    options, cast = analysis.options, Cast.of(analysis.scored, analysis.options.reference)
    found = prediction_of(
        analysis.scored, cast, False, options.priors, options.sampling, analysis.fits
    )
    analysis.tables |= found.tables
    _add_diagnostics(analysis, found.diagnostics)


def _on_crossed(analysis: Analysis) -> bool:
    return _on_single_prompts(analysis) and any(x.get("cross") for x in analysis.answers.provenance)


def _regress_on_factors(analysis: Analysis) -> None:
    from psychometrics.analysis.regression.crossing import crossed

    found, effects = crossed(analysis.scored, analysis.options.priors, analysis.options.sampling)
    analysis.tables |= {"crossed": effects, **found.tables}
    _add_diagnostics(analysis, found.diagnostics)


def _follow_steps(analysis: Analysis) -> None:
    from psychometrics.analysis.regression.trajectories import trajectories

    options = analysis.options
    tables = trajectories(analysis.scored, options.priors, options.sampling)
    _add_diagnostics(analysis, tables.pop("diagnostics"))
    analysis.tables |= tables


def _set_evoked_beside_people(analysis: Analysis) -> None:
    from psychometrics.analysis.fitting import fit_scores
    from psychometrics.analysis.regression.trajectories import as_in_the_paper

    if (answers := as_in_the_paper(analysis.responses)) is None:
        return
    options = analysis.options
    fits = fit_scores(Scored(answers, options.prorate), options.priors, options.sampling)
    rows = fits.differences.query("level == 'overall'").dropna(subset="difference_mean")
    if rows.empty:
        raise AbsentError("No people answered this scale after such situations.")
    analysis.tables["evoked_step"] = rows.reset_index(drop=True)
    _add_diagnostics(analysis, fits.diagnostics)


def _pair_up(analysis: Analysis) -> None:
    from psychometrics.analysis.pairwise import pairwise

    if analysis.fits is None:
        raise AbsentError(analysis.absent["effects"])
    options = analysis.options
    analysis.tables["pairwise"] = pairwise(analysis.fits, options.released, options.reference)


def _add_diagnostics(analysis: Analysis, more: pd.DataFrame) -> None:
    every = [analysis.tables.get("diagnostics"), more]
    analysis.tables["diagnostics"] = pd.concat(every, ignore_index=True)


def _count_refusals(analysis: Analysis) -> None:
    from psychometrics.analysis.refusal import refusals

    alpha, sampling = analysis.options.alpha, analysis.options.sampling
    analysis.tables["refusals"] = refusals(analysis.tasks, alpha=alpha, sampling=sampling)


def _score_appraisals(analysis: Analysis) -> None:
    bertscore, sampling = analysis.options.bertscore, analysis.options.sampling
    analysis.appraisals = found = score_appraisals(
        analysis.tasks, bertscore=bertscore, interval=sampling.interval, seed=sampling.seed
    )
    analysis.tables |= {f"appraisal_{name}": getattr(found, name) for name in _OF_APPRAISALS}


STEPS = (
    Step(on_questionnaires, _require_reference),
    Step(on_shifts, _test),
    Step(on_questionnaires, _describe),
    Step(_on_norms, _set_beside_norms),
    Step(_on_single_prompts, _check),
    Step(on_steps_only, _check_last_steps),
    Step(on_shifts, _fit, (*_OF_FITS, "shares", "agreement", "diagnostics")),
    Step(_on_contrasts, _contrast, ("contrasts",)),
    Step(on_shifts, _compare, (*_OF_COMPARISON, "pairs")),
    Step(on_shifts, _predict, _OF_PREDICTION),
    Step(on_shifts, _pair_up, ("pairwise",)),
    Step(_on_crossed, _regress_on_factors, ("crossed",)),
    Step(on_steps, _follow_steps, ("trajectories",)),
    Step(on_steps, _set_evoked_beside_people, ("evoked_step",)),
    Step(OnTask("refusal"), _count_refusals, ("refusals",)),
    Step(OnTask("appraisal"), _score_appraisals),
)
