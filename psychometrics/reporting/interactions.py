"""Interaction plots: the first column along the axis, a line for each level of the second."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from psychometrics.answers.scores import LABEL_COLUMNS
from psychometrics.printing import layout
from psychometrics.printing.regression import widest_terms
from psychometrics.reporting.canvas import INK, legend, wrapped
from psychometrics.reporting.document import Figure, file_name

_BY = " × "
_MOST_TICKS, _MOST_PANELS = 16, 8
_LINES = (("o", "-"), ("s", "--"), ("^", ":"), ("D", "-."), ("v", "-"), ("P", "--"))
"""Shapes and dashes tell the levels apart, as a colour stands for a respondent."""


def of_means(means: pd.DataFrame, outcome: str, interval: str) -> Iterator[Figure]:
    for label, own in means.groupby(LABEL_COLUMNS, sort=False):
        for term in widest_terms(own["term"]):
            rows = own[own["term"] == term]
            yield from interaction_plot(
                file_name("means", *label, term),
                layout.title(next(rows.itertuples())),
                *(rows, term.split(":"), f"mean {outcome}, with {interval}"),
            )


def interaction_plot(
    name: str, title: str, rows: pd.DataFrame, columns: Sequence[str], axis: str
) -> Iterator[Figure]:
    """`rows` have their levels of `columns` in `at`. There is none if it would be too crowded."""
    levels = [[*at.split(_BY), ""] for at in rows["at"]]
    shown = rows[["mean", "lower", "upper", "converged"]].assign(
        tick=[each[0] for each in levels],
        line=[each[1] and f"{columns[1]}: {each[1]}" for each in levels],
        panel=[", ".join(map(": ".join, zip(columns[2:], x[2:], strict=False))) for x in levels],
    )
    ticks, lines, panels = shown[["tick", "line", "panel"]].nunique()
    if ticks <= _MOST_TICKS and lines <= len(_LINES) and panels <= _MOST_PANELS:
        height = 0.9 + 1.9 * -(-panels // 2) + 0.18 * lines + 0.6 * (ticks > 3)
        draw = partial(_draw, shown.reset_index(drop=True), wrapped(columns[0], 40), axis)
        yield Figure(name, title, draw, height, scales=list(rows["scale"].unique()))


def _draw(rows: pd.DataFrame, across: str, axis: str, figure: Any) -> None:
    ticks, lines, panels = (list(rows[name].unique()) for name in ("tick", "line", "panel"))
    wide, first = min(len(panels), 2), None
    for i, panel in enumerate(panels):
        axes = figure.add_subplot(-(-len(panels) // wide), wide, i + 1, sharey=first)
        first = first or axes
        for j, line in enumerate(lines):
            own = rows[(rows["panel"] == panel) & (rows["line"] == line)]
            at = own["tick"].map(ticks.index) + 0.3 * (j - (len(lines) - 1) / 2) / len(lines)
            marker, dashes = _LINES[j]
            axes.vlines(at, own["lower"], own["upper"], INK, linewidth=1, gid="lines")
            axes.plot(
                *(at, own["mean"], dashes),
                marker=marker if own["converged"].all() else "x",
                **{"color": INK, "markersize": 4, "linewidth": 0.7, "gid": "dots"},
                **{"markerfacecolor": "white" if j % 2 else INK, "label": f" {wrapped(line, 50)}"},
            )
        tilt = {"rotation": 90} if len(ticks) > 3 else {}
        labels = [wrapped(tick, 16 if tilt else 36 // wide // len(ticks) + 3) for tick in ticks]
        axes.set_xticks(np.arange(len(ticks)), labels, **tilt)
        axes.set(xlim=(-0.5, len(ticks) - 0.5), xlabel=across, title=wrapped(panel, 50 // wide))
        axes.grid(axis="y")
        axes.tick_params(labelleft=i % wide == 0)
    figure.supylabel(axis, size=8)
    if lines != [""]:
        legend(figure, 1)
