"""What `regress` prints."""

from typing import Any

import pandas as pd

from psychometrics.answers.scores import LABEL_COLUMNS
from psychometrics.printing import layout
from psychometrics.printing.layout import columns, interval

_MOST_ROWS = 24
MEANS = (
    "A mean sets the term's columns to those levels, and averages over the others as they are in "
    "the data. It is for a new member of each group, such as a new person or situation."
)


def format_regression(
    coefficients: pd.DataFrame, means: pd.DataFrame, contrasts: pd.DataFrame, *, probability: float
) -> str:
    """The widest term's means, and the differences, come before the coefficients."""
    parts = []
    for label, own in coefficients.groupby(LABEL_COLUMNS, sort=False):
        its_means, its_contrasts = (
            each[(each[LABEL_COLUMNS] == list(label)).all(axis=1)] for each in (means, contrasts)
        )
        its_means = its_means[its_means["term"].isin(widest_terms(its_means["term"]))]
        at = (" at " + its_contrasts["at"]).where(its_contrasts["at"] != "", "")
        tables = [
            _table("mean", its_means, its_means["at"], ""),
            _table("difference", its_contrasts, its_contrasts["contrast"] + at, "+"),
            _table("coefficient", own, own["term"], ""),
        ]
        parts.append(
            f"{layout.paragraph(layout.title(next(own.itertuples())))}\n{layout.blocks(*tables)}"
        )
    legend = (
        f"In scale points, with {layout.percent(probability)} intervals. {MEANS * bool(len(means))}"
    )
    return layout.blocks(*parts, layout.paragraph(legend))


def format_crossed(effects: pd.DataFrame, *, probability: float, most: int | None = None) -> str:
    """If not all fit, the clear ones come first."""
    rows = effects[effects["of"] != "default"]
    shown = rows.sort_values("verdict", key=lambda x: x != "clear", kind="stable")[
        :most
    ].sort_index()
    parts = [name for name in ("respondent", "scale") if rows[name].nunique() > 1]
    names = shown[[*parts, "subscale"]].agg(" ".join, axis=1)
    is_plain = shown["term"].str.contains("×") & ~shown.duplicated([*LABEL_COLUMNS, "term"], False)
    lines = [
        [
            name,
            row.term if plain else f"{row.term}: {row.contrast}",
            interval(row.mean, row.lower, row.upper, 1 + (row.upper - row.lower < 0.5), "+")
            + layout.NOT_CONVERGED * (not row.converged),
            row.verdict,
        ]
        for name, plain, row in zip(
            names.mask(names.duplicated(), ""), is_plain, shown.itertuples(), strict=True
        )
    ]
    title = f"Effects on the {rows['of'].iloc[0]}, in points"
    title += f", with {layout.percent(probability)} intervals"
    more = f"\n... and {len(rows) - len(shown)} more" * (len(shown) < len(rows))
    table = columns(["", "", "effect", "verdict"], lines, left=2)
    return f"{title}\n{table}{more}\n{layout.paragraph(rows['formula'].iloc[0], '  ')}"


def widest_terms(terms: pd.Series) -> list[str]:
    """Those that are no part of another."""
    sets = {term: set(term.split(":")) for term in terms}
    return [term for term, own in sets.items() if not any(own < other for other in sets.values())]


def _table(heading: str, rows: pd.DataFrame, names: pd.Series, sign: str) -> str:
    if rows.empty:
        return ""

    def cell(row: Any) -> str:
        # Coefficients differ in their units, so each has its own precision.
        own = rows.loc[[row.Index]] if heading == "coefficient" else rows
        decimals = layout.decimals_for(own["upper"] - own["lower"])
        text = interval(row.mean, row.lower, row.upper, decimals, sign)
        return text + layout.NOT_CONVERGED * (not row.converged)

    terms = [
        [term] * (heading != "coefficient")
        for term in rows["term"].mask(rows["term"].duplicated(), "")
    ]
    lines = [
        [*term, name, cell(row)]
        for term, name, row in zip(terms, names, rows.itertuples(), strict=True)
    ]
    more = f"\n... and {len(lines) - _MOST_ROWS:,} more in the file" * (len(lines) > _MOST_ROWS)
    left = len(lines[0]) - 1
    return columns([*[""] * left, heading], lines[:_MOST_ROWS], left=left) + more
