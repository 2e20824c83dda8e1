"""What `predict` prints, and `design` when it plans whom to recruit."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from psychometrics.answers.scores import LABEL_COLUMNS, NO_MODEL, who
from psychometrics.printing import layout
from psychometrics.printing.layout import BLANK, columns, interval, number

MEANS_ONLY = (
    "A model predicts people's mean shift in a situation, and not how people differ. Never treat "
    "its runs as participants."
)
WORTH_TERMS = (
    "Error is the typical distance of a prediction from the people's true shift, in scale points. "
    "Worth is the number of people in a situation whose plain mean would be as accurate. "
    f"{NO_MODEL} predicts from the people in other situations alone, so a model's merit is what it "
    "adds to that."
)
POWERED_TERMS = (
    "The prediction-powered estimate holds whatever the model says, if the situations with people "
    "were drawn at random and each person answered one. It needs five such situations."
)
_OPENING = 80
"""Characters of a situation's text."""
_OF_USE = 0.1
"""The share by which a model must be able to lower the error."""
_TOO_WIDE = 10
"""A worth whose interval spans more than this ratio is given without its mean."""


def people(value: float) -> str:
    """A number of people, to two digits at most."""
    return number(value, 2 if abs(value) < 0.1 else 1 if abs(value) < 9.95 else 0)


def people_between(mean: float, lower: float, upper: float) -> str:
    return f"{people(mean)} [{people(lower)}, {people(upper)}]"


def _worth_cell(row: Any) -> str:
    if row is None:
        return BLANK
    text = people_between(row.mean, row.lower, row.upper)
    return text + layout.NOT_CONVERGED * (not row.converged)


def powered_cell(row: Any) -> str:
    """An estimate that has lost its guarantee is only in the file."""
    if row.ppi_doubt and pd.notna(row.ppi_mean):
        return row.ppi_doubt
    return interval(row.ppi_mean, row.ppi_lower, row.ppi_upper, 1, "+")


def by_statistic(worth: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """Each fit's rows. Within a subscale, `(no model)` comes first and then the least error."""
    for _, of_subscale in worth.groupby(["scale", "subscale"], sort=False):
        fits = [
            {row.statistic: row for row in rows.itertuples()}
            for _, rows in of_subscale.groupby(LABEL_COLUMNS, sort=False)
        ]
        yield from sorted(fits, key=lambda own: ("raw_worth" in own, own["error"].mean))


def verdict(own: dict[str, Any]) -> str:
    """What one model is worth on one subscale, as a clause."""
    worth, added = own["worth"], own["added_worth"]
    if not worth.converged:
        return "no result, as a fit did not converge"
    if own["error_reduction"].upper < _OF_USE:
        return f"{'hardly' if added.lower > 0 else 'no'} better than no model"
    if added.lower <= 0:
        return "not clearly better than no model"
    slope = own.get("slope")
    reverse = " with its shifts reversed" * (slope is not None and slope.upper < 0)
    if worth.upper > _TOO_WIDE * worth.lower:
        return (
            f"worth at least {people(worth.lower)} people a situation{reverse}, more than no model"
        )
    return (
        f"worth {_worth_cell(worth)} people a situation{reverse}, which is {people(added.mean)} "
        "more than no model"
    )


def about_several(worth: pd.DataFrame) -> str:
    several = worth.query("statistic == 'added_worth'").duplicated(["scale", "subscale"]).any()
    return (
        "Each model is judged on its own estimates of the true shifts, so what it adds may not "
        "equal the difference between two rows."
    ) * bool(several)


def format_worth(worth: pd.DataFrame, *, probability: float) -> str:
    tables: dict[str, list[list[str]]] = {}
    sentences = []
    for own in by_statistic(worth):
        error, slope = own["error"], own.get("slope")
        title = f"{error.scale} {error.subscale}, for {error.reference}"
        tables.setdefault(title, []).append(
            [
                who(error.respondent, error.arm),
                interval(slope.mean, slope.lower, slope.upper, 2) if slope else BLANK,
                interval(error.mean, error.lower, error.upper),
                *(_worth_cell(own.get(name)) for name in ("worth", "added_worth")),
                people(own["raw_worth"].mean) if "raw_worth" in own else BLANK,
                f"{own['coverage'].mean:.0%}",
            ]
        )
        if "added_worth" in own:
            sentences.append(f"- {layout.title(error)}: {verdict(own)}.")
    header = ["", "slope", "error", "worth", "added", "raw", "covered"]
    units = " or ".join(worth["left_out"].unique())
    legend = (
        f"Each {units} was left out in turn and predicted from the rest. {WORTH_TERMS} raw: its "
        "worth at face value, without calibration. covered: people's means inside their "
        f"{layout.percent(probability)} predictive intervals. {about_several(worth)}"
    )
    return layout.blocks(
        *(f"{layout.paragraph(title)}\n{columns(header, rows)}" for title, rows in tables.items()),
        layout.paragraph(legend),
        "\n".join(layout.paragraph(each, "  ") for each in sentences) * (len(sentences) <= 4),
        layout.paragraph(MEANS_ONLY),
    )


def format_mean_shifts(means: pd.DataFrame, predictions: pd.DataFrame, *, show: str) -> str:
    """Beside the prediction-powered estimate. Of `(no model)`, only the overall shift is shown."""
    lines = []
    for label, situations in predictions.groupby(LABEL_COLUMNS, sort=False):
        own = means[(means[LABEL_COLUMNS] == list(label)).all(axis=1)]
        rows = {(row.level, row.name): row for row in own.itertuples()}
        rows |= {("situation", row.situation): row for row in situations.itertuples()}
        places = [
            (level, getattr(row, level, level))
            for row in situations.itertuples()
            for level in layout.LEVELS
        ]
        shown = layout.levels_down_to("overall" if label[0] == NO_MODEL else show)
        for level, name in dict.fromkeys(places):
            if level in shown and (row := rows.get((level, name))):
                title = f"  {layout.group_name(level, getattr(row, 'text', '')[:_OPENING] or name)}"
                lines.append(
                    [
                        layout.title(row) if level == "overall" else title,
                        f"{row.people:,}",
                        interval(row.mean, row.lower, row.upper, 1, "+")
                        + layout.NOT_CONVERGED * (not row.converged),
                        powered_cell(row) if level != "situation" else BLANK,
                    ]
                )
    table = columns(["", "people", "predicted", "prediction-powered"], lines)
    return f"The people's mean shift\n{table}\n{layout.paragraph(POWERED_TERMS)}"


def format_plans(plans: pd.DataFrame, *, probability: float) -> str:
    priced = plans["people_cost"].notna().any()
    groups = [rows for _, rows in plans.groupby(["respondent", "arm"], sort=False)]
    firsts = [next(rows.itertuples()) for rows in groups]
    cells = {
        "people so far": [f"{row.so_far:,}" for row in firsts] * bool(firsts[0].so_far),
        "people to recruit": [f"{row.recruit:,}" for row in firsts],
        "situations with people": [f"{x.with_people:,} of {x.situations:,}" for x in firsts],
        **{
            f"half-width, {name}": [number(value, 1 + (value < 1)) for value in rows["half_width"]]
            for name, rows in plans.groupby("subscale", sort=False)
        },
        **{
            title: [number(getattr(row, name), 2) for row in firsts] * bool(priced)
            for title, name in (
                ("cost of the people", "people_cost"),
                ("cost of the run", "run_cost"),
                ("total cost", "cost"),
            )
        },
    }
    header = ["", f"with {who(firsts[0].respondent, firsts[0].arm)}", "without a model"]
    of = {"situation": "a situation's", "factor_tested": "a factor's", "overall": "the overall"}
    legend = layout.paragraph(
        f"A half-width is that of the typical {layout.percent(probability)} interval that predict "
        f"will give for {of[firsts[0].target]} shift, in scale points."
    )
    return f"{columns(header, [[name, *own] for name, own in cells.items() if own])}\n{legend}"
