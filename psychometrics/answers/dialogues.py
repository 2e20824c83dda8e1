"""Answers that were given at several steps, as in a conversation."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

import pandas as pd

from psychometrics.answers.covariates import as_labels
from psychometrics.answers.responses import Responses
from psychometrics.base.errors import InsufficientDataError

WHOLE, CUT_OFF, TRIMMED = "whole", "cut off", "trimmed"
"""The column `history`: what became of the turns before a questionnaire."""
_NUMBERED = re.compile(r"(.*?)[\s_-]*(\d{1,6})")


def has_steps(responses: Responses) -> bool:
    """Not so if a column `step` only names Default and Evoked."""
    is_a_conversation = any("steps" in record for record in responses.provenance)
    return "step" in responses.table and (is_a_conversation or _pools_steps(responses.table))


def _pools_steps(table: pd.DataFrame) -> bool:
    steps = as_labels(table["step"]).replace("", None)
    return steps.groupby([table[x] for x in ("respondent", "arm", "condition")]).nunique().max() > 1


def refuse_to_pool_steps(responses: Responses) -> None:
    if {"step", "dialogue"} <= set(responses.table) and _pools_steps(responses.table):
        raise InsufficientDataError(
            "These answers are from several steps of each dialogue, which one shift would pool. "
            "`evoked report` gives their trajectories, and `evoked regress` takes a formula. In "
            "Python, `select(step=[FIRST, OTHER])` keeps two steps."
        )


def steps_in_order(rows: pd.DataFrame, planned: Sequence[str] = ()) -> list[str]:
    """As planned, or else as in the table, where numbered ones go by their numbers."""
    seen = list(rows["step"].unique())
    if "dialogue" in rows and rows["dialogue"].count():
        longest = rows["step"][rows["dialogue"] == rows["dialogue"].value_counts().idxmax()]
        seen = list(dict.fromkeys([*longest, *seen]))
    stems = [_parts(step)[0] for step in seen]
    seen.sort(key=lambda step: (stems.index(_parts(step)[0]), _parts(step)[1]))
    return [step for step in dict.fromkeys([*planned, *seen]) if step in seen]


def repeated_steps(steps: Sequence[str]) -> Iterator[tuple[str, dict[str, int]]]:
    """Each run of steps that differ only in a final number, with those numbers."""
    for stem, own in groupby(steps, lambda step: _parts(step)[0]):
        numbers = {step: number for step in own if (number := _parts(step)[1]) >= 0}
        if len(set(numbers.values())) > 1:
            yield stem or "step", numbers


def _parts(step: str) -> tuple[str, int]:
    found = _NUMBERED.fullmatch(step)
    return (found[1], int(found[2])) if found else (step, -1)
