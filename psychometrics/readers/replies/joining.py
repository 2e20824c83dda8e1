"""Finds the requests behind rows of a run's table. In doubt, a row gets none."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from psychometrics.answers.response_table import label_key
from psychometrics.readers.replies.store import Exchange, Store, reading

Row = Mapping[str, Any]
_OUR_LABELS = {"arm", "scale", "situation", "order", "repeat", "items"}
_PLAIN_LINE = re.compile(r"^([0-9]{1,3}): ([0-9]{1,3})$", re.MULTILINE)


def exchanges_behind(
    rows: Sequence[Row], folder: Path, record: Mapping[str, Any]
) -> list[list[Exchange]]:
    """For each row its exchanges, or none if the store and the row disagree.

    `record` is the run's provenance. Raises `UnusableStoreError`.
    """
    with reading(folder) as store:
        last_call = store.last_call_behind(record)
        ids = _requests_of(rows, store)
        exchanges = store.exchanges({name for own in ids for name in own}, last_call)
        found = [[exchanges[name] for name in own] for own in ids]
        return [own if _agree(row, own) else [] for row, own in zip(rows, found, strict=True)]


def _requests_of(rows: Sequence[Row], store: Store) -> list[list[str]]:
    """As collection/kinds/questionnaire/filling.py makes rows of requests, but backwards."""
    places = [_place(row) for row in rows]
    wanted = {*places, *((*place[:2], "", "") for place in places)}
    asked = defaultdict(list)
    scales: dict[str, set[str]] = defaultdict(set)
    further: set[str] = set()
    for name, labels in store.labels():
        if "items" in labels:
            scales[labels.get("arm", "")].add(labels["scale"])
            further |= labels.keys() - _OUR_LABELS
            if (place := _place(labels)) in wanted:
                asked[place].append((name, labels))
    claims, found = Counter[tuple[object, ...]](), []
    for row, place in zip(rows, places, strict=True):
        scale = _as_labelled(row["scale"], scales[row["arm"]])
        covariates = _cells(row, further)
        # A request that has no order serves every order and repeat of its situation.
        own = [
            name
            for name, labels in asked[place] or asked[(*place[:2], "", "")]
            if labels["scale"] == scale and _cells(labels, further) == covariates
        ]
        claims[claim := (*place, *own)] += 1
        found.append((claim, own))
    return [own if claims[claim] == 1 else [] for claim, own in found]


def _place(labels: Row) -> tuple[str, ...]:
    sitting = _cells(labels, ("order", "repeat"))
    return labels.get("arm", ""), label_key(labels["situation"].strip()), *sitting


def _cells(labels: Row, names: Iterable[str]) -> list[str]:
    """Equal for a label and for its cell, whether or not that has been through a CSV file."""
    values = map(labels.get, names)
    return ["" if pd.isna(each) is True else str(each).removesuffix(".0") for each in values]


def _as_labelled(scale: str, labelled: set[str]) -> str | None:
    """A scale whose id was taken has a longer one in the table, such as mood-de for mood."""
    fitting = {scale} & labelled or {each for each in labelled if scale.startswith(f"{each}-")}
    return fitting.pop() if len(fitting) == 1 else None


def _agree(row: Row, exchanges: Sequence[Exchange]) -> bool:
    items = [item for each in exchanges for item in each.items]
    # A dialogue that ended leaves its later questionnaires unasked.
    is_unasked = "dialogue" in row and row["outcome"] == "failed"
    if not (is_unasked or any(each.calls for each in exchanges)) or len(set(items)) < len(items):
        return False
    if row["shown"] and row["shown"].split() != list(map(str, items)):
        return False
    replies = max((sum(not call.error for call in each.calls) for each in exchanges), default=0)
    (attempts,) = _cells(row, ["attempts"])
    if attempts.isdecimal() and int(attempts) > replies:
        return False
    return row["outcome"] != "ok" or not any(_contradicts(row, each) for each in exchanges)


def _contradicts(row: Row, exchange: Exchange) -> bool:
    """The parser is not at hand, but a sole reply of the form `1: 4` can be read only one way."""
    replies = [call.text.strip() for call in exchange.calls if not call.error]
    if exchange.choices or len(replies) != 1:
        return False
    lines, items = _PLAIN_LINE.findall(replies[0]), exchange.items
    is_plain = [int(position) for position, _ in lines] == list(range(1, len(items) + 1))
    if not is_plain or replies[0].count("\n") >= len(items):
        return False
    given = [int(answer) for _, answer in lines]
    if exchange.mirror is not None:
        given = [exchange.mirror - answer for answer in given]
    return given != [row.get(f"i{item}") for item in items]
