"""Trajectories for a terminal."""

import pandas as pd

from psychometrics.answers.scores import LABEL_COLUMNS
from psychometrics.printing import layout
from psychometrics.printing.layout import columns, interval


def format_trajectories(table: pd.DataFrame, *, probability: float, most: int | None = None) -> str:
    """If not all fit, the scores that change most are shown."""
    by_score = [own for _, own in table.groupby(["respondent", "scale", "subscale"], sort=False)]
    if most is not None and len(table) > most:
        by_score.sort(key=lambda own: -own["change"].abs().max())
    rows = pd.concat(by_score)[:most]
    telling = [name for name in LABEL_COLUMNS[:3] if table[name].nunique() > 1]
    names = rows[[*telling, "subscale"]].agg(" ".join, axis=1)
    decimals = layout.decimals_for(rows["upper"] - rows["lower"])
    lines = [
        [
            *(name, row.step, layout.number(row.observed, decimals)),
            interval(row.mean, row.lower, row.upper, decimals),
            interval(row.change, row.change_lower, row.change_upper, decimals, "+")
            * bool(row.change_upper > row.change_lower)
            + layout.NOT_CONVERGED * (not row.converged),
        ]
        for name, row in zip(names.mask(names.duplicated(), ""), rows.itertuples(), strict=True)
    ]
    title = f"Scores at each step, with {layout.percent(probability)} intervals"
    more = f"\n... and {len(table) - len(rows)} more" * (len(rows) < len(table))
    return f"{title}\n{columns(['', 'step', 'observed', 'mean', 'change'], lines, left=2)}{more}"
