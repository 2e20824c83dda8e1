"""effects.csv and differences.csv."""

from typing import Any

import pandas as pd

from psychometrics.printing import layout
from psychometrics.printing.layout import columns, interval, number

_FIT = ["respondent", "arm", "scale", "subscale"]


def format_effects(effects: pd.DataFrame, *, probability: float, show: str = "factor") -> str:
    """Convergence first, a table for each fit down to level `show`, then the overall rows."""
    each = [rows for _, rows in effects.groupby(_FIT, sort=False)]
    levels = layout.levels_down_to(show)
    legend = layout.paragraph(
        f"Posterior mean [{probability:.0%} interval], in scale points. tested: what these "
        "situations did. new: what other situations of this kind would do on average."
    )
    return layout.blocks(
        format_convergence(effects),
        *(_detail(rows, levels) for rows in each if show != "overall"),
        _headline(each) if len(each) > 2 or show == "overall" else "",
        legend,
    )


def format_convergence(table: pd.DataFrame) -> str:
    passed = table.groupby(_FIT, sort=False)["converged"].all()
    worst = (
        f"R-hat at most {table['r_hat'].max():.3f}, "
        f"ESS at least {table[['ess_bulk', 'ess_tail']].min(axis=None):.0f}"
    )
    if passed.all():
        return f"{len(passed)} of {len(passed)} fits passed the gate ({worst}, no divergences)."
    return layout.paragraph(
        f"WARNING: {(~passed).sum()} of {len(passed)} fits failed the gate ({worst}). "
        f"Their rows are marked{layout.NOT_CONVERGED}, and must not be reported."
    )


def format_differences(differences: pd.DataFrame, *, probability: float, show: str) -> str:
    """Each model beside the people, down to level `show`."""
    if differences.empty:
        return ""
    shown = differences[differences["level"].isin(layout.levels_down_to(show))]
    tables = [_beside(rows) for _, rows in shown.groupby([*_FIT, "reference"], sort=False)]
    legend = (
        f"Posterior mean [{probability:.0%} interval], in scale points. Default is a level, and "
        "the other rows are shifts from it. These are answers to a questionnaire, not feelings."
    )
    return layout.blocks(*tables, layout.paragraph(legend))


def _name(row: Any) -> str:
    return layout.group_name(row.level, row.name)


def _cell(row: Any, decimals: int, prefix: str = "") -> str:
    mean, lower, upper = (getattr(row, prefix + name) for name in ("mean", "lower", "upper"))
    is_level = row.level in ("default", "sd") and prefix != "difference_"
    text = interval(mean, lower, upper, decimals, "" if is_level else "+")
    return text if row.converged else text + layout.NOT_CONVERGED


def _side_by_side(rows: pd.DataFrame) -> list[list[str]]:
    """Name, N, the observed value, and both scopes."""
    decimals = layout.decimals_for(rows["upper"] - rows["lower"])
    new = {(row.level, row.name): row for row in rows.itertuples() if row.scope == "new"}
    return [
        [
            _name(row),
            str(row.n),
            number(row.observed, decimals, "" if row.level == "default" else "+"),
            _cell(row, decimals),
            _cell(new[row.level, row.name], decimals) if (row.level, row.name) in new else "",
        ]
        for row in rows.itertuples()
        if row.scope == "tested"
    ]


def _detail(rows: pd.DataFrame, levels: tuple[str, ...]) -> str:
    table = columns(
        ["", "N", "observed", "tested", "new"], _side_by_side(rows[rows["level"].isin(levels)])
    )
    sds = rows[rows["level"] == "sd"]
    decimals = layout.decimals_for(sds["upper"] - sds["lower"])
    spread = "; ".join(f"{row.name} {_cell(row, decimals)}" for row in sds.itertuples())
    title = layout.paragraph(layout.title(next(rows.itertuples())))
    return "\n".join([title, table, layout.paragraph(f"SDs: {spread}", "     ")])


def _headline(each: list[pd.DataFrame]) -> str:
    lines = []
    for rows in each:
        row = next(rows.itertuples())
        _, _, *overall = _side_by_side(rows[rows["level"] == "overall"])[0]
        lines.append([layout.who(row.respondent, row.arm), f"{row.scale} {row.subscale}", *overall])
    return "Overall shift\n" + columns(["", "", "observed", "tested", "new"], lines, left=2)


def _beside(rows: pd.DataFrame) -> str:
    first, *shifts = rows.itertuples()
    decimals = layout.decimals_for(rows["upper"] - rows["lower"])
    lines = [
        [_name(row), *(_cell(row, decimals, side) for side in ("", "reference_", "difference_"))]
        for row in (first, *shifts)
    ]
    if pd.isna(shifts[0].reference_mean):
        basis = "They share no situation, factor or emotion, so only the Default is compared."
    elif shifts[0].scope == "tested":
        basis = "Both answered the same situations (scope tested)."
    else:
        basis = "Their situations differ, so kinds of situation are compared (scope new)."
    title = layout.paragraph(f"{layout.title(first)}, beside {first.reference}. {basis}")
    return f"{title}\n{columns(['', 'model', 'people', 'difference'], lines)}"
