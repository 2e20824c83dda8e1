"""The checks on one respondent's answers in one condition."""

from contextlib import suppress
from dataclasses import replace

import pandas as pd

from psychometrics.analysis.scale_checks.samples import Sample
from psychometrics.base.verdicts import (
    CORE,
    DOUBTFUL,
    FAILS,
    HOLDS,
    OURS,
    CannotJudgeError,
    Result,
    Rule,
    Verdict,
    sentence_of,
)
from psychometrics.checks import efa, factorability, reliability, response_quality
from psychometrics.checks.confirmatory import STRUCTURE, structure_check
from psychometrics.checks.moments import Moments, facets_of
from psychometrics.checks.ordinal import polychoric_matrix, polychoric_result
from psychometrics.scales import Scale

AGREEMENT = Rule(
    "agreement over orders",
    "Koo & Li (2016)",
    statistic="ICC of situation means",
    holds=0.75,
    fails=0.5,
    step="collect more item orders, as many as the command design says",
)
BETWEEN = Rule(
    "reliability",
    OURS,
    statistic="alpha between situations",
    holds=0.7,
    fails=0.6,
    step="report the items beside their sum",
)
INDEPENDENT = CannotJudgeError(
    "Its answers were drawn item by item, so they are independent by construction",
    "rely on how its scores differ between situations",
)
INDEPENDENT_TRAITS = CannotJudgeError(INDEPENDENT.finding, "ask a model that writes its answers")
_IF_RERUNS = {
    HOLDS: "this does not show a trait, as reruns of one model are not persons",
    **dict.fromkeys((DOUBTFUL, FAILS), "this need not fault the scale, as reruns are not persons"),
}


def checks_of(
    sample: Sample, condition: str, *, correlation: str, parallel: str, brief: bool
) -> Result:
    rows, items, scale = sample.conditions[condition], sample.items[condition], sample.scale
    situations = rows["situation"] if condition == "evoked" else None
    result = reliability(rows, scale, situations=situations, brief=brief)
    if sample.items_are_independent:
        reason = INDEPENDENT_TRAITS if sample.is_a_models_traits else INDEPENDENT
        result = _between_situations_only(result, scale, reason)
        result.verdicts.append(STRUCTURE.unjudged("all", reason))
    else:
        within = None if situations is None else Moments.within(items, situations)
        pooled = sample.moments[condition]
        result.include(structure_check(pooled, within, sample.factors, facets_of(scale)))
        if not brief:
            result.include(_exploration(sample, items, correlation, parallel))
    for name in () if sample.are_people else scale.subscales:
        if ("icc_of_means", name) in result.values:
            one, means = (result.values[statistic, name] for statistic in ("icc", "icc_of_means"))
            finding = (
                f"A situation's runs agree with an ICC of {one:.2f}, and their mean has a "
                f"reliability of {means:.2f}"
            )
            result.verdicts.append(AGREEMENT.judge(name, means, finding))
    if sample.is_a_models_traits:
        result.verdicts = list(map(_of_reruns, result.verdicts))
    if not brief:
        result.include(response_quality(rows, scale))
    return result


def _of_reruns(verdict: Verdict) -> Verdict:
    """The usual advice, such as to check the reverse keys, is for a sample of persons."""
    if verdict.check not in CORE or not (step := _IF_RERUNS.get(verdict.verdict)):
        return verdict
    finding = verdict.sentence.removesuffix(sentence_of("", verdict.next_step))
    return replace(verdict, sentence=sentence_of(finding, step), next_step=step)


def _exploration(sample: Sample, items: pd.DataFrame, correlation: str, parallel: str) -> Result:
    count = len(sample.factors)
    result = factorability(items, count, parallel=parallel)
    if not result.values:
        return result
    if sample.responses.scale_is_guessed:
        count = max(int(result[f"parallel_horn_{parallel}"]), 1)
    for method, rotation in (("minres", "oblimin"), ("ml", "varimax")):
        result.include(efa(items, count, method=method, rotation=rotation, correlation=correlation))
    with suppress(CannotJudgeError):
        complete = items.dropna()
        result.include(polychoric_result(complete, polychoric_matrix(complete)))
    return result


def _between_situations_only(pooled: Result, scale: Scale, reason: CannotJudgeError) -> Result:
    """Within a situation such items share nothing, so every pooled coefficient is an artefact."""
    kept = ("n", "k", "sum_", "n_situations", "alpha_between", "icc")
    result = Result(
        {
            key: value
            for key, value in pooled.values.items()
            if key[0] in kept or key[0].startswith(kept[2:])
        }
    )
    for name in scale.subscales:
        if ("alpha_between_lower", name) in result.values:
            alpha = result.values["alpha_between", name]
            finding = (
                f"Its answers were drawn item by item, and between situations alpha is {alpha:.2f}"
            )
            result.verdicts.append(BETWEEN.judge(name, alpha, finding))
        else:
            result.verdicts.append(BETWEEN.unjudged(name, reason))
    return result
