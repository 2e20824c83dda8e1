"""Scores beside a scale's norms."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from psychometrics.printing import layout
from psychometrics.printing.layout import BLANK, number

Cells = dict[str, Callable[[Any], str]]


def places(row: Any) -> int:
    """Means of items get two decimals, and large sums one."""
    return 1 if max(abs(row.mean), abs(row.norm_mean)) >= 10 else 2


def mean_and_sd(mean: float, sd: float, decimals: int) -> str:
    spread = f" ({number(sd, decimals)})" * pd.notna(sd)
    return BLANK if pd.isna(mean) else number(mean, decimals) + spread


def gap(row: Any) -> str:
    if pd.isna(row.lower):
        return number(row.d, 2, "+")
    return layout.interval(row.d, row.lower, row.upper, 2, "+")


def number_cells(rows: pd.DataFrame) -> Cells:
    """Only the columns that these rows need."""
    cells: Cells = {
        "n": lambda row: f"{row.n:,}",
        "mean (SD)": lambda row: mean_and_sd(row.mean, row.sd, places(row)),
    }
    if (rows["norm"] != "").any():
        cells["norm (SD)"] = lambda row: mean_and_sd(row.norm_mean, row.norm_sd, places(row))
        cells["d"] = gap
        cells["p"] = lambda row: layout.p_value(row.p)
        if (rows["design_n"] < rows["n"]).any():
            cells["design p"] = lambda row: layout.p_value(row.design_p)
    return cells


def format_norms(rows: pd.DataFrame, *, probability: float, most: int | None = None) -> str:
    """Whatever all rows share goes into the title."""
    names: Cells = {
        "respondent": lambda row: layout.who(row.respondent, row.arm),
        "scale": lambda row: row.scale,
        "subscale": lambda row: row.subscale.replace("_", " "),
        "norm": lambda row: row.norm,
    }
    each = list(rows.itertuples())
    shared = {
        title: name(each[0])
        for title, name in names.items()
        if title != "subscale" and len(set(map(name, each))) == 1
    }
    left = {title: name for title, name in names.items() if title not in shared}
    cells = left | number_cells(rows)
    title = "Scores" + "".join(
        f" {word} {shared[name]}"
        for name, word in (("respondent", "of"), ("scale", "on"), ("norm", "beside the norm"))
        if shared.get(name)
    )
    if "d" in cells:
        title += f". d is the gap in the norm's SDs [{layout.percent(probability)} interval]"
    lines = [[cell(row) for cell in cells.values()] for row in each[:most]]
    more = f"\n... and {len(each) - len(lines)} more in norms.csv" * (len(lines) < len(each))
    table = layout.columns(list(cells), lines, left=len(left))
    return f"{layout.paragraph(f'{title}.')}\n{table}{more}"
