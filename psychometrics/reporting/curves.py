"""The figure of a trajectory: a line for each arm, and a dot for each questionnaire."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from psychometrics.reporting.canvas import Palette, legend, wrapped
from psychometrics.reporting.document import Figure

_MOST_DOTS, _MOST_LABELS = 400, 12
_MARKERS = "os^Dv<>P"


def some_of(scores: pd.DataFrame) -> pd.DataFrame:
    """The first few at each step of each arm, as a page cannot hold a dot for all."""
    points = scores.groupby(["arm", "step"])
    return scores[points.cumcount() < max(_MOST_DOTS // max(points.ngroups, 1), 1)]


def curves(name: str, title: str, means: pd.DataFrame, dots: pd.DataFrame, axis: str) -> Figure:
    """`dots` have an `arm`, `step`, `score`, `hover` and `link`."""
    steps = list(means.sort_values("place")["step"].unique())
    arms = list(means["arm"].unique())
    dots = dots.sort_values("arm", key=lambda own: own.map(arms.index), kind="stable")
    shown = means[["arm", "step", "mean", "lower", "upper", "converged"]].reset_index(drop=True)
    marks = dots[["arm", "step", "score"]].reset_index(drop=True)
    return Figure(
        *(name, title, partial(_draw, shown, marks, steps, axis)),
        height=2.9 + 0.5 * (len(steps) > 4) + 0.18 * -(-len(arms) // 2) * (len(arms) > 1),
        hover=list(dots["hover"]),
        links=list(dots["link"]),
        scales=list(means["scale"].unique()),
    )


def _draw(
    means: pd.DataFrame, dots: pd.DataFrame, steps: Sequence[str], axis: str, figure: Any
) -> None:
    axes, arms = figure.add_subplot(), list(means["arm"].unique())
    palette, width = Palette(arms, ()), 0.6 / len(arms)
    for number, arm in enumerate(arms):
        offset, colour = (number - (len(arms) - 1) / 2) * width, palette[arm]
        own, its = means[means["arm"] == arm], dots[dots["arm"] == arm]
        spread = (its.groupby("step").cumcount() * 0.618 % 1 - 0.5) * 0.7 * width
        axes.plot(
            *(its["step"].map(steps.index) + offset + spread, its["score"], "o"),
            **{"color": colour, "alpha": 0.25, "markersize": 2.5, "mew": 0, "gid": "points"},
        )
        at = own["step"].map(steps.index) + offset
        axes.vlines(at, own["lower"], own["upper"], colour, linewidth=1.5, gid="lines")
        axes.plot(
            *(at, own["mean"]),
            marker=_MARKERS[number % len(_MARKERS)] if own["converged"].all() else "x",
            **{"color": colour, "markersize": 4, "linewidth": 1, "gid": "dots"},
            label=f" {wrapped(arm or 'no arm', 22)}",
        )
    every, is_tilted = -(-len(steps) // _MOST_LABELS), len(steps) > 4
    labels = [wrapped(step, 14 if is_tilted else 44 // len(steps)) for step in steps]
    tilt = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if is_tilted else {}
    axes.set_xticks(np.arange(len(steps))[::every], labels[::every], **tilt)
    axes.set(xlim=(-0.5, len(steps) - 0.5), ylabel=axis)
    axes.grid(axis="y")
    if len(arms) > 1:
        legend(figure)
