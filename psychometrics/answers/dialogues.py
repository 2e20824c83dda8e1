"""Answers that were given at several steps, as in a conversation."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

import pandas as pd

from psychometrics.answers.covariates import as_labels
from psychometrics.answers.response_table import item_columns
from psychometrics.answers.responses import Responses
from psychometrics.base.errors import InsufficientDataError

WHOLE, CUT_OFF, TRIMMED = "whole", "cut off", "trimmed"
"""The column `history`: what became of the turns before a questionnaire."""
_NUMBERED = re.compile(r"(.*?)[\s_-]*?((?:(?<!\w)-)?\d{1,9}(?:\.\d{1,9})?)")


def has_steps(responses: Responses) -> bool:
    """Not so if a column `step` only names Default and Evoked, or has both at one step."""
    if "step" not in (table := responses.table):
        return False
    if any("steps" in record for record in responses.provenance):
        return True
    own = table[as_labels(table["step"]) != ""]
    is_a_covariate = own.groupby(["respondent", "arm", "step"])["condition"].nunique().max() > 1
    return _pools_steps(table) and ("dialogue" in table or not is_a_covariate)


def are_only_steps(responses: Responses) -> bool:
    """Whether there is no single shift beside the trajectories."""
    table = responses.table
    return has_steps(responses) and ("dialogue" in table or table["condition"].nunique() == 1)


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
    """As planned, or else as in the table. Those that differ only in a number go by it."""
    if set(planned) >= set(rows["step"]):
        return [step for step in dict.fromkeys(planned) if step in set(rows["step"])]
    units = [name for name in ("arm", "person", "dialogue") if name in rows]
    each = rows.groupby(units, sort=False)["step"].unique() if units else [rows["step"].unique()]
    steps: list[str] = []

    def start_of(own: Sequence[str]) -> int:
        """Before a step that it shares. With none, as in a shared baseline, as in the table."""
        is_first = own[0] == rows["step"].iloc[0]
        return next((steps.index(x) for x in own if x in steps), 0 if is_first else len(steps))

    for own in sorted(dict.fromkeys(map(tuple, each)), key=len, reverse=True):
        for at, step in enumerate(own):
            if step not in steps:
                steps.insert(steps.index(own[at - 1]) + 1 if at else start_of(own), step)
    by_number = sorted(steps, key=lambda step: _parts(step)[1] or 0)
    for at, stem in enumerate([_parts(step)[0] for step in steps]):
        steps[at] = next(step for step in by_number if _parts(step)[0] == stem)
        by_number.remove(steps[at])
    return steps


def planned_steps(responses: Responses, rows: pd.DataFrame) -> list[str]:
    whose = set(rows["respondent"])
    records = (each for each in responses.provenance if each.get("respondent") in whose)
    return [step for each in records for step in each.get("steps", ())]


def at_the_last_step(sample: Responses) -> Responses | None:
    """The rows of the last step that has at least half as many answers as the fullest."""
    table = sample.table.assign(step=as_labels(sample.table["step"])).reset_index(drop=True)
    rows = table[(table["step"] != "") & table[item_columns(table)].notna().any(axis=1)]
    if rows.empty:
        return None
    # A first step that all arms share would outnumber each arm's own.
    sizes = rows["step"][rows["arm"] == rows["arm"].max()].value_counts()
    steps = steps_in_order(rows, planned_steps(sample, rows))
    last = [step for step in steps if sizes.get(step, 0) >= sizes.max() / 2][-1]
    return sample.take(table.index[table["step"] == last])


def repeated_steps(steps: Sequence[str]) -> Iterator[tuple[str, dict[str, float]]]:
    """Each run of steps that differ only in a final number, with those numbers."""
    for stem, own in groupby(steps, lambda step: _parts(step)[0]):
        numbers = {step: number for step in own if (number := _parts(step)[1]) is not None}
        if len(set(numbers.values())) > 1:
            yield stem or "step", numbers


def _parts(step: str) -> tuple[str, float | None]:
    found = _NUMBERED.fullmatch(step)
    return (found[1], float(found[2])) if found else (step, None)
