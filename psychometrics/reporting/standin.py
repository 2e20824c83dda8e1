"""The section on whether a model can stand in for people."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd

from psychometrics.analysis.analysis import Analysis
from psychometrics.analysis.remarks import CALIBRATED_ON_THE_PAPER
from psychometrics.answers.scores import LABEL_COLUMNS, NO_MODEL, PEOPLE
from psychometrics.printing import standin
from psychometrics.reporting import drawings, words
from psychometrics.reporting.canvas import Palette, wrapped
from psychometrics.reporting.document import Figure, Table, file_name
from psychometrics.reporting.figures import span_of
from psychometrics.reporting.tabulating import table_of
from psychometrics.reporting.words import NONE, Names, estimate, name_of, number

_SHOWN = ("slope", "error", "worth", "added_worth", "raw_worth", "coverage")


@dataclass(frozen=True)
class StandIns:
    analysis: Analysis
    names: Names

    def introduction(self) -> str:
        first = next(self.analysis["worth"].itertuples())
        whom = self.names.whose(first.reference)
        population = " The results speak for that population alone." * (first.reference == PEOPLE)
        return (
            f"Here a model's shifts are calibrated on {whom}, and used to predict their shifts in "
            f"situations that the calibration did not see: each {first.left_out} is left out in "
            f"turn.{population} {standin.MEANS_ONLY}"
        )

    def sentences(self) -> list[str]:
        """One for each model."""
        verdicts: dict[str, list[str]] = {}
        for own in standin.by_statistic(self.analysis["worth"]):
            if row := own.get("added_worth"):
                verdict = f"for {self.names.measure(row)}, {standin.verdict(own)}"
                verdicts.setdefault(name_of(row), []).append(verdict)
        return [f"{name}: {'; '.join(own)}." for name, own in verdicts.items()]

    def worth(self) -> Table:
        data = pd.DataFrame(
            {name: getattr(own["error"], name) for name in (*LABEL_COLUMNS, "n", "converged")}
            | {
                f"{name}_{end}": getattr(own.get(name), end, None)
                for name in _SHOWN
                for end in ("mean", "lower", "upper")
            }
            for own in standin.by_statistic(self.analysis["worth"])
        )

        def people(row: Any, name: str) -> str:
            ends = [getattr(row, f"{name}_{end}") for end in ("mean", "lower", "upper")]
            return NONE if pd.isna(ends[0]) else standin.people_between(*ends).replace("-", "−")

        return table_of(
            *("worth", "How many people a model is worth", data),
            {"score": self.names.measure, "predicted from": name_of},
            {
                "error": lambda row: estimate(row, "error_"),
                "worth": lambda row: people(row, "worth"),
                "added worth": lambda row: people(row, "added_worth"),
                "worth at face value": lambda row: people(row, "raw_worth").partition(" ")[0],
                "slope": lambda row: estimate(row, "slope_", 2),
                "covered": lambda row: f"{row.coverage_mean:.0%}",
            },
            note=f"Posterior mean [{self._interval}]. {standin.WORTH_TERMS} The slope is how far "
            "people's shift moves for each point of the model's. Covered is the share of people's "
            "means inside their predictive intervals. "
            f"{standin.about_several(self.analysis['worth'])}".rstrip(),
        )

    def mean_shifts(self) -> Table:
        rows = self.analysis["mean_shifts"].query("level != 'factor'")
        return table_of(
            *("predicted-means", "People's mean shift, overall and by emotion", rows),
            {"score": self.names.measure, "predicted from": name_of, "of": self.names.group},
            {
                "people": lambda row: f"{row.people:,}",
                "predicted": lambda row: estimate(row, sign="+"),
                "prediction-powered": lambda row: (
                    (row.ppi_doubt or estimate(row, "ppi_", sign="+"))
                    if pd.notna(row.ppi_mean)
                    else NONE
                ),
            },
            note=f"Mean [{self._interval}], in scale points. {standin.POWERED_TERMS}",
        )

    def figures(self, palette: Palette, scale: str) -> Iterator[Figure]:
        table = self.analysis["held_out"]
        table, sides = table[table["scale"] == scale], ["mean", "observed"]
        for label, rows in table.groupby(LABEL_COLUMNS, sort=False):
            if (first := next(rows.itertuples())).respondent == NO_MODEL:
                continue
            low, high = span_of(table[table["subscale"] == first.subscale][sides])
            margin = (high - low) / 25
            axes = [
                f"shift predicted from {name_of(first)}",
                f"observed shift of {first.reference}",
            ]
            yield Figure(
                file_name("held-out", *label),
                f"{name_of(first)}: predicted against observed {self.names.measure(first)}",
                partial(
                    drawings.scatter,
                    *(rows[sides].to_numpy(), "held-out situation", palette[name_of(first)]),
                    *((low - margin, high + margin), [wrapped(each, 42) for each in axes]),
                ),
                3.7,
                [
                    f"{self.names.situation(row.situation)}\npredicted {number(row.mean, 1, '+')}, "
                    f"observed {number(row.observed, 1, '+')} in {row.people:,} people"
                    for row in rows.itertuples()
                ],
            )

    def notes(self) -> list[str]:
        """Those on the prediction itself. The cautions hold those on the answers."""
        rows = self.analysis["prediction_notes"]
        rows = rows[~rows["note"].isin(self.analysis["notes"]["note"])]
        rows = rows[(rows["respondent"] != NO_MODEL) & (rows["note"] != CALIBRATED_ON_THE_PAPER)]
        rows = rows[rows["scale"].isin(self.analysis["worth"]["scale"])]
        found = []
        for note, own in rows.groupby("note", sort=False):
            names = words.listed(list(dict.fromkeys(map(name_of, own.itertuples()))))
            scores = set(map(self.names.measure, own.itertuples()))
            found.append(f"{names}{f', {min(scores)}' * (len(scores) == 1)}: {note}")
        return found

    @property
    def _interval(self) -> str:
        return words.interval(self.analysis.options.sampling.interval)
