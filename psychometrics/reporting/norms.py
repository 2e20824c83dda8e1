"""Scores beside a scale's norms, as a table, figures and sentences."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd

from psychometrics.analysis.analysis import Analysis
from psychometrics.answers.scores import SAMPLE_COLUMNS
from psychometrics.printing.norms import gap, number_cells, places
from psychometrics.reporting import words
from psychometrics.reporting.canvas import (
    GREY,
    INK,
    Palette,
    height_of,
    intervals,
    label_rows,
    wrapped,
)
from psychometrics.reporting.document import Block, Figure, Folded, Gallery, Table, file_name
from psychometrics.reporting.tabulating import table_of
from psychometrics.reporting.words import NONE, Names, counted, listed, name_of, number

_ROWS_A_FIGURE = 24
_ROW = 0.18


@dataclass(frozen=True)
class Norms:
    analysis: Analysis
    names: Names

    @property
    def rows(self) -> pd.DataFrame:
        return self.analysis["norms"]

    @property
    def has_norms(self) -> bool:
        return bool((self.rows["norm"] != "").any())

    @property
    def interval(self) -> str:
        return words.interval(self.analysis.options.sampling.interval)

    def blocks(self) -> Iterator[Block]:
        if not self.has_norms:
            yield "The scale has no norms. Its file can give them under `norms:`."
        yield self.table()
        yield Gallery(self.figures())
        if self.has_norms:
            yield Folded("Who the norms are of", [self.sources()])

    def table(self) -> Table:
        text = {"respondent": name_of, "score": self.names.measure}
        numbers = {
            title: partial(_with_minus, cell) for title, cell in number_cells(self.rows).items()
        }
        if not self.has_norms:
            return table_of("norms", "Scores", self.rows, text, numbers)
        note = (
            f"d: the gap from the norm's mean, in the norm's SDs [{self.interval}]. p: Student's "
            f"or Welch's t test, as an F test at {self.analysis.options.alpha:g} chose, not "
            "adjusted for the number of rows."
        ) + " Design p: Welch's test with repeats averaged." * ("design p" in numbers)
        text["beside"] = lambda row: row.norm or NONE
        return table_of("norms", "Scores beside the norms", self.rows, text, numbers, note=note)

    def sources(self) -> Table:
        columns = ["scale", "subscale", "norm", "norm_n", "source"]
        data = self.rows.loc[self.rows["norm"] != "", columns].drop_duplicates()
        text = {"score": self.names.measure, "norm": lambda row: row.norm}
        text["source"] = lambda row: row.source or NONE
        return table_of(
            "norm-sources", "The norms", data, text, {"people": lambda row: f"{row.norm_n:,}"}
        )

    def figures(self) -> list[Figure]:
        """A scale with many rows takes several, each of whole subscales."""
        whom = [name_of(row) for row in self.rows.itertuples()]
        palette, figures = Palette(whom, ()), []
        axis = f"score, with its {self.interval}" + "\nblack: a norm ± 1 SD" * self.has_norms
        for scale_id, rows in self.rows.groupby("scale", sort=False):
            scale, parts = self.analysis.responses.scales[scale_id], [[]]  # type: ignore[var-annotated]
            for _, own in rows.groupby("subscale", sort=False):
                marks = self._marks(own, palette)
                if parts[-1] and len(parts[-1]) + len(marks) > _ROWS_A_FIGURE:
                    parts.append([])
                parts[-1] += marks
            ends = [end for name in scale.subscales for end in scale.bounds(name)]
            title = scale.name + " beside its norms" * bool(scale.norms)
            for at, part in enumerate(map(pd.DataFrame, parts), start=1):
                figure = Figure(
                    file_name("norms", scale_id, str(at) * (at > 1)),
                    title + f" ({at} of {len(parts)})" * (len(parts) > 1),
                    partial(_draw, part, (min(ends), max(ends)), axis),
                    0.7 + height_of(list(part["label"]), _ROW),
                    scales=[scale_id],
                )
                figures.append(figure)
        return figures

    def _marks(self, rows: pd.DataFrame, palette: Palette) -> list[dict[str, Any]]:
        """One subscale's heading, respondents and norms."""
        heading = self.names.subscale(next(rows.itertuples()))
        marks = [{"label": heading, "colour": "", "mean": None, "lower": None, "upper": None}]
        for row in rows.drop_duplicates(SAMPLE_COLUMNS).itertuples():
            marks.append(
                {"label": name_of(row), "colour": palette[name_of(row)], "mean": row.mean}
                | {"lower": row.mean_lower, "upper": row.mean_upper}
            )
        for row in rows[rows["norm"] != ""].drop_duplicates("norm").itertuples():
            marks.append(
                {"label": f"norm: {row.norm}", "colour": INK, "mean": row.norm_mean}
                | {"lower": row.norm_mean - row.norm_sd, "upper": row.norm_mean + row.norm_sd}
            )
        return [mark | {"label": wrapped(str(mark["label"]), 30)} for mark in marks]

    def sentences(self) -> Iterator[str]:
        """One for each respondent, arm and scale."""
        for _, rows in self.rows.groupby(SAMPLE_COLUMNS, sort=False):
            first = next(rows.itertuples())
            whose = f"On {self.names.scale(first.scale)}, {name_of(first)}"
            if (scored := rows.dropna(subset="mean")).empty:
                yield f"{whose} has no score."
            elif len(beside := scored.dropna(subset="lower")):
                yield f"{whose} {self._beside(beside)}."
            else:
                means = [
                    f"{number(row.mean, places(row))} on {self.names.subscale(row)}"
                    for row in scored.drop_duplicates("subscale").itertuples()
                ]
                yield f"{whose} scored {listed(means)}."

    def _beside(self, rows: pd.DataFrame) -> str:
        above, below = int((rows["lower"] > 0).sum()), int((rows["upper"] < 0).sum())
        far = next(rows.sort_values("d", key=abs, ascending=False).itertuples())
        size = (
            f"{number(far.mean, places(far))} against {number(far.norm_mean, places(far))} "
            f"({far.norm}), d = {_with_minus(gap, far)}"
        )
        if len(rows) == 1:
            side = "above" if above else "below" if below else "not clearly apart from"
            return f"was {side} the norm on {self.names.subscale(far)}: {size}"
        counts = {
            "above": above,
            "below": below,
            "not clearly apart from": len(rows) - above - below,
        }
        (side, n), *rest = ((side, n) for side, n in counts.items() if n)
        clauses = [f"{side} the norm in {n} of {counted(len(rows), 'comparison')}"]
        clauses += [f"{side} it in {n}" for side, n in rest]
        return f"was {listed(clauses)}. The largest gap was in {self.names.subscale(far)}: {size}"


def _with_minus(cell: Any, row: Any) -> str:
    return NONE if (text := cell(row)) == "." else text.replace("-", "−")


def _draw(marks: pd.DataFrame, ends: Sequence[float], axis: str, figure: Any) -> None:
    axes, is_heading = figure.subplots(), marks["colour"] == ""
    label_rows(axes, list(marks["label"]), list(marks.index[is_heading]))
    shown = marks[~is_heading]
    intervals(axes, shown.index, shown, list(shown["colour"]))
    for end in ends:
        axes.axvline(end, color=GREY, linewidth=0.8, linestyle=":")
    axes.set_xlabel(axis)
