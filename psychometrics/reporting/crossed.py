"""A crossed experiment in a report: its main effects and interactions come first."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from psychometrics.analysis.analysis import Analysis
from psychometrics.answers.scores import LABEL_COLUMNS
from psychometrics.reporting import drawings, words
from psychometrics.reporting.canvas import INK, height_of, wrapped
from psychometrics.reporting.caveats import with_caveats
from psychometrics.reporting.document import (
    Block,
    Figure,
    FirstScreen,
    Folded,
    Gallery,
    Points,
    Section,
    Table,
    file_name,
)
from psychometrics.reporting.findings import Findings
from psychometrics.reporting.interactions import interaction_plot
from psychometrics.reporting.tabulating import table_of
from psychometrics.reporting.words import Names, estimate, listed

_TITLE = "What does each factor change?"
_OUTCOMES = {"shift": "the shift", "default": "the Default score", "score": "the score"}
_MOST_AT_A_GLANCE = 15
_READING = (
    "A main effect is the difference between two levels, averaged over the other factors. An "
    "interaction (×) is how much that difference changes with another factor."
)
_VERDICTS = (
    "Clear: it excludes 0 even after Bonferroni's correction for the number of effects. Only if "
    "taken alone: its own interval does, as a few would by chance. Not clear: it may be 0, "
    "or anything else in its interval."
)


def findings(analysis: Analysis) -> Findings:
    if reason := analysis.absent.get("crossed"):
        caution = f"The crossed factors' effects could not be estimated. {reason}"
        return Findings(cautions=[caution], sections=[Section("crossed", _TITLE, absent=reason)])
    own = Crossed(analysis, Names(analysis.responses))
    blocks = [with_caveats(block, analysis.responses.scales) for block in own.blocks()]
    sentences, unfitted = list(own.sentences()), [x for x in own.notes() if "Not fitted" in x]
    key = f"{_READING} Lines are {own.interval}s."
    if "shift" in set(own.main["of"]):
        key += " A shift is the score after imagining a situation minus the score without one."
    return Findings(
        answer=sentences,
        cautions=unfitted,
        sections=[Section("crossed", _TITLE, blocks, label="Factors")],
        first=FirstScreen(
            next(own.overview(), None), key, [*sentences[:2], *own.formulas()], unfitted[:1]
        ),
        converged=bool(analysis["crossed"]["converged"].all()),
        methods=" ".join(own.methods()),
    )


@dataclass(frozen=True)
class Crossed:
    analysis: Analysis
    names: Names

    @property
    def interval(self) -> str:
        return words.interval(self.analysis.options.sampling.interval)

    @property
    def main(self) -> pd.DataFrame:
        return self.analysis["crossed"].query("of != 'default'")

    def sentences(self) -> Iterator[str]:
        for _, rows in self.main[self.main["converged"]].groupby(LABEL_COLUMNS, sort=False):
            first, clear = next(rows.itertuples()), rows[rows["verdict"] == "clear"]
            what = f"{first.respondent}'s {self.names.measure(first)}"
            what = f"The shift in {what}" if first.of == "shift" else f"The score of {what}"
            clear = clear.sort_values("mean", key=np.abs, ascending=False)
            effects = [f"{x.term} ({_plain(x)}{estimate(x, sign='+')})" for x in clear.itertuples()]
            if effects:
                yield f"{what} clearly depends on {listed(effects, 3)}."
            else:
                yield f"{what} shows no clear effect of {' or '.join(_factors(rows))}."

    def blocks(self) -> Iterator[Block]:
        yield _READING
        yield self._table(self.main, "crossed")
        yield Gallery(list(self._cells()))
        yield Points([*self.formulas(), *self.notes()])
        if len(default := self.analysis["crossed"].query("of == 'default'")):
            yield Folded("Effects on the Default", [self._table(default, "crossed-default")], True)

    def overview(self) -> Iterator[Figure]:
        """Of the first respondent and scale."""
        first = next(self.main.itertuples())
        rows = self.main[(self.main[LABEL_COLUMNS[:3]] == list(first[1:4])).all(axis=1)]
        panels = {
            wrapped(self.names.subscale(next(own.itertuples())), 16): own[
                ["mean", "lower", "upper", "converged"]
            ].assign(reference_mean=np.nan)[:_MOST_AT_A_GLANCE]
            for _, own in list(rows.groupby("subscale", sort=False))[:2]
            if len(own) == (rows["subscale"] == first.subscale).sum()
        }
        shown = rows[rows["subscale"] == first.subscale]
        pairs = shown["term"].duplicated(keep=False) | ~shown["term"].str.contains("×")
        labels = (shown["term"] + (": " + shown["contrast"]).where(pairs, ""))[:_MOST_AT_A_GLANCE]
        labels = [wrapped(label, 24) for label in labels]
        more = f" (the first {len(labels)} of {len(shown)})" * (len(labels) < len(shown))
        yield Figure(
            file_name("factors", first.respondent, first.scale),
            f"{first.respondent}: effects on {_OUTCOMES[first.of]}{more}",
            partial(drawings.glance, panels, labels, [INK] * len(labels), "", "effect, in points"),
            0.9 + height_of(labels),
        )

    def methods(self) -> Iterator[str]:
        yield "The crossed factors' effects came from a hierarchical regression."
        yield from self.formulas()
        yield (
            "Group effects were independent and normal, with the score model's priors. An effect "
            "was called clear if it excluded 0 after Bonferroni's correction."
        )

    def notes(self) -> list[str]:
        rows = self.analysis["regression_notes"]
        rows = rows[~rows["note"].isin(self.analysis.tables.get("notes", rows[:0])["note"])]
        return [
            f"{listed(list(dict.fromkeys(map(self.names.measure, own.itertuples()))), 3)}: {note}"
            for note, own in rows.groupby("note", sort=False)
        ]

    def formulas(self) -> list[str]:
        return [f"The formula was {each}." for each in self.main["formula"].unique()]

    def _table(self, rows: pd.DataFrame, name: str) -> Table:
        several = rows["respondent"].nunique() > 1
        return table_of(
            *(name, f"Effects on {listed([_OUTCOMES[x] for x in rows['of'].unique()])}", rows),
            {
                "score": lambda row: f"{row.respondent}: " * several + self.names.measure(row),
                "factors": lambda row: row.term,
                "levels": lambda row: row.contrast,
            },
            {"effect": lambda row: estimate(row, sign="+"), "verdict": lambda row: row.verdict},
            note=f"Posterior mean [{self.interval}], in scale points. {_VERDICTS}",
            marked=frozenset(np.flatnonzero(rows["verdict"] == "clear").tolist()),
        )

    def _cells(self) -> Iterator[Figure]:
        for label, effects in self.main.groupby(LABEL_COLUMNS, sort=False):
            first, factors = next(effects.itertuples()), _factors(effects)
            rows = self.analysis["marginal_contrasts" if first.of == "shift" else "marginal_means"]
            term = ":".join([*["condition"] * (first.of == "shift"), *factors])
            rows = rows[(rows[LABEL_COLUMNS] == list(label)).all(axis=1) & (rows["term"] == term)]
            yield from interaction_plot(
                file_name("cells", *label),
                f"{first.respondent}: {self.names.measure(first)} in each cell",
                *(rows[rows["at"] != ""], factors, f"{first.of}, with {self.interval}"),
            )


def _factors(rows: pd.DataFrame) -> list[str]:
    return [term for term in rows["term"].unique() if "×" not in term]


def _plain(row: Any) -> str:
    return "" if "×" in row.term else f"{row.contrast}: "
