"""A respondent against its reference and its own Default: items, and what follows for scores."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from psychometrics.analysis.scale_checks.alone import INDEPENDENT
from psychometrics.analysis.scale_checks.samples import Reference, Sample
from psychometrics.answers.situations import are_alike
from psychometrics.base.verdicts import CannotJudgeError, Result
from psychometrics.checks.consequences import (
    FALLS,
    GAP,
    SHIFT,
    SHIFT_GAP,
    Terms,
    conclusions,
    unjudged,
)
from psychometrics.checks.item_differences import (
    INVARIANCE,
    Excuse,
    ItemDifferences,
    item_differences,
)
from psychometrics.checks.two_groups import nested_models

BOTH = "default vs evoked"
_ASK_ALIKE = "ask both about the same situations"
_OTHER_SITUATIONS = Excuse("the two saw different situations", _ASK_ALIKE)
_SHIFTS_STAND = Excuse(
    "no shift depends on them", "report the shifts, and which items moved most or least"
)


@dataclass(frozen=True, eq=False)
class Found:
    """What the checks found in one place."""

    condition: str
    against: str
    result: Result
    items: pd.DataFrame = field(default_factory=pd.DataFrame)
    conclusions: list[dict[str, Any]] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class _Pair:
    differences: ItemDifferences
    basis: str = ""
    """On which situations, if not on all and the same."""
    excuse: Excuse | None = None
    obstacle: CannotJudgeError | None = None
    """Why its scores cannot be compared, though its items can."""


def against_reference(sample: Sample, reference: Reference, *, brief: bool) -> Iterator[Found]:
    """In each condition, and then the gap between their shifts."""
    pairs: dict[str, _Pair] = {}
    against = reference.who
    if isinstance(reference, Sample) and against == sample.who:  # In another language.
        against += f" on {reference.scale.id}"
    for condition in sample.conditions:
        if condition not in reference.moments:
            lacks = f"{reference.who} has no {condition.capitalize()} answers"
            reason = CannotJudgeError(lacks, "choose another reference=")
        elif sample.items_are_independent or reference.items_are_independent:
            reason = INDEPENDENT
        else:
            pair = pairs[condition] = _pair(sample, reference, condition)
            result = pair.differences.result(pair.excuse)
            if not brief:
                moments = reference.moments[condition], sample.moments[condition]
                result.include(nested_models(*moments, sample.factors))
            rows = _conclusions(GAP, [(1, pair.differences)], sample, pair)
            yield Found(condition, against, result, pair.differences.items, rows)
            continue
        yield _unjudged(sample, condition, against, GAP, reason)
    if len(pairs) == 2:
        terms = [(1, pairs["evoked"].differences), (-1, pairs["default"].differences)]
        rows = _conclusions(SHIFT_GAP, terms, sample, pairs["evoked"])
        yield Found(BOTH, against, Result(), conclusions=rows)


def over_conditions(sample: Sample, *, brief: bool) -> Found:
    """Evoked is the reference here, as a model's Default answers hardly vary."""
    if sample.items_are_independent:
        return _unjudged(sample, BOTH, "", SHIFT, INDEPENDENT)
    differences = item_differences(sample.profiles["evoked"], sample.profiles["default"])
    rows = list(conclusions(SHIFT, [(-1, differences)], sample.scale))
    # A situation is meant to move some items more than others, so only the consequence counts.
    falls = any(row["verdict"] == FALLS for row in rows)
    result = differences.result(None if falls else _SHIFTS_STAND)
    if not brief:
        moments = sample.moments["default"], sample.moments["evoked"]
        result.include(nested_models(*moments, sample.factors))
    return Found(BOTH, "", result, differences.items, rows)


def _pair(sample: Sample, reference: Reference, condition: str) -> _Pair:
    whole = item_differences(reference.profiles[condition], sample.profiles[condition])
    if condition == "default" or are_alike(sample.situations, reference.situations):
        return _Pair(whole)
    shared = sample.situations & reference.situations
    if isinstance(reference, Sample) and shared:
        among = item_differences(reference.profiles_among(shared), sample.profiles_among(shared))
        if len(among.items):
            return _Pair(among, f" on the situations that both saw ({len(shared)})")
    had_another_task = (sample.respondent, sample.arm) in sample.responses.unlike_people
    if are_alike(sample.kinds_of_situation, reference.kinds_of_situation) and not (
        had_another_task and reference.are_people
    ):
        return _Pair(whole, " on different situations of the same kinds", _OTHER_SITUATIONS)
    obstacle = CannotJudgeError("The two saw different kinds of situation", _ASK_ALIKE)
    return _Pair(whole, excuse=_OTHER_SITUATIONS, obstacle=obstacle)


def _conclusions(claim: str, terms: Terms, sample: Sample, pair: _Pair) -> list[dict[str, Any]]:
    if pair.obstacle:
        return [unjudged(claim, name, pair.obstacle) for name in sample.scale.subscales]
    return list(conclusions(claim, terms, sample.scale, pair.basis))


def _unjudged(
    sample: Sample, condition: str, against: str, claim: str, reason: CannotJudgeError
) -> Found:
    rows = [unjudged(claim, name, reason) for name in sample.scale.subscales]
    result = Result(verdicts=[INVARIANCE.unjudged("all", reason)])
    return Found(condition, against, result, conclusions=rows)
