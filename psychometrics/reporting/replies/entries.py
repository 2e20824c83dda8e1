"""What the page says of each questionnaire."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from math import isnan, nan
from types import SimpleNamespace

import pandas as pd

from psychometrics.answers.responses import Responses
from psychometrics.answers.scores import Scored
from psychometrics.readers.replies.joining import Row
from psychometrics.readers.replies.store import Exchange
from psychometrics.readers.replies.texts import Texts
from psychometrics.reporting.replies.chances import Chances, chances_of
from psychometrics.reporting.words import NONE, Names

FILTERS = ("outcome", "respondent", "scale", "arm", "condition", "emotion", "factor", "situation")
_OF_A_DIALOGUE = ("dialogue", "step")


@dataclass(frozen=True)
class Sitting:
    """One row of the table."""

    name: str
    scores: Mapping[str, float]
    answers: Sequence[tuple[str, str]]
    """Each item's name and answer, in the order asked."""

    @property
    def is_blank(self) -> bool:
        return all(answer == NONE for _, answer in self.answers)


@dataclass(frozen=True)
class Entry:
    """A questionnaire, or all those that were drawn from the same probabilities."""

    position: int
    """In the run's table."""
    filters: Mapping[str, str]
    """Its value for each of FILTERS, and its place in a dialogue."""
    title: str
    text: str
    labels: Sequence[str]
    reason: str
    exchanges: Sequence[Exchange]
    """Empty if the store and the table disagree."""
    chances: Chances | None
    sittings: list[Sitting]

    @property
    def scores(self) -> Iterator[tuple[str, str]]:
        """Each subscale's score, or the range of its draws."""
        for name in self.sittings[0].scores:
            given = [own for each in self.sittings if not isnan(own := each.scores[name])]
            if given:
                yield name, " to ".join(dict.fromkeys(map(score, (min(given), max(given)))))


def score(value: float) -> str:
    return NONE if isnan(value) else f"{round(value, 1):g}".replace("-", "−")


class Entries:
    """Makes the entries of the rows at some `positions` of a run's table."""

    def __init__(self, run: Responses, positions: pd.Index, prorate: float) -> None:
        responses = run.take(positions)
        self.rows: Sequence[Row] = responses.table.to_dict("records")
        self._positions = positions.tolist()
        self._responses, self._names, self._texts = responses, Names(responses), Texts()
        self._item = cache(self._names.item)
        self._scores: dict[int, Mapping[str, float]] = {}
        for scale, scores in Scored(responses, prorate).by_scale.items():
            names = [
                self._names.subscale(SimpleNamespace(scale=scale, subscale=each)) for each in scores
            ]
            self._scores |= scores.set_axis(names, axis=1).to_dict("index")
        several = [name for name in ("respondent", "scale") if responses.table[name].nunique() > 1]
        self._telling = [*several, "arm", *responses.covariates]

    def with_exchanges(self, behind: Sequence[Sequence[Exchange]]) -> list[Entry]:
        entries: list[Entry] = []
        drawn: dict[object, Entry] = {}
        for at, (row, exchanges) in enumerate(zip(self.rows, behind, strict=True)):
            labels = list(self._labels(row))
            are_drawn = bool(exchanges and exchanges[0].choices)
            source = (*(row[name] for name in FILTERS), *labels)
            entry = drawn.get(source) if are_drawn else None
            if entry is None or entry.exchanges != exchanges:
                entries.append(entry := self._entry(at, labels, exchanges, are_drawn))
                if are_drawn:
                    drawn[source] = entry
            entry.sittings.append(self._sitting(row, self._scores[at], exchanges))
        return entries

    def _entry(
        self, at: int, labels: list[str], exchanges: Sequence[Exchange], are_drawn: bool
    ) -> Entry:
        row, title, text = self.rows[at], "Default", "No situation"
        if row["condition"] == "evoked":
            factor = self._names.factor(row["factor"])
            title = " › ".join(filter(None, (row["emotion"], factor))) or "Evoked"
            text = self._names.situation(row["situation"])
        reason = row.get("reason")
        return Entry(
            self._positions[at],
            {name: row[name] for name in FILTERS}
            | {
                name: str(row[name]) for name in _OF_A_DIALOGUE if "dialogue" in row and name in row
            },
            *(title, text, labels),
            self._texts.error(reason) if isinstance(reason, str) else "",
            exchanges,
            chances_of(exchanges) if are_drawn else None,
            [],
        )

    def _labels(self, row: Row) -> Iterator[str]:
        for name in self._telling:
            if not pd.isna(value := row[name]) and value != "":
                yield f"{name}: {self._names.scale(value) if name == 'scale' else value}"

    def _sitting(
        self, row: Row, scores: Mapping[str, float], exchanges: Sequence[Exchange]
    ) -> Sitting:
        printed = range(1, self._responses.scales[row["scale"]].n_items + 1)
        items = [item for each in exchanges for item in each.items] or printed
        answers = [(self._item(row["scale"], item), row.get(f"i{item}", nan)) for item in items]
        return Sitting(
            f"order {row['order']}" + (f", repeat {row['repeat']}" if row["repeat"] else ""),
            scores,
            [(name, NONE if isnan(each) else f"{each:g}") for name, each in answers],
        )
