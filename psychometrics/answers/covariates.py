"""A column of further labels, as people really fill it in."""

import re

import pandas as pd

from psychometrics.base.errors import InputError

# The last two are Prolific's. "None" may well be an answer.
_BLANK = "n/?a|#n/a|<na>|nan|null|not given|data_expired|consent_revoked"
_MOSTLY = 0.8


def is_blank(label: str) -> bool:
    return bool(re.fullmatch(f"(?i){_BLANK}|", label.strip()))


def as_labels(column: pd.Series) -> pd.Series:
    """Texts that differ only in letter case become one, and `NA` and the like become blank."""
    values = column.astype(str).mask(column.isna(), "").str.strip()
    # One blank makes a column of whole numbers decimal.
    values = values.str.replace(r"^(-?\d+)\.0$", r"\1", regex=True)
    values = values.mask(values.str.fullmatch(f"(?:{_BLANK})", case=False), "")
    return values.groupby(values.str.casefold()).transform("first")


def as_numbers(labels: pd.Series) -> pd.Series | None:
    """None for a column of categories. Blanks are NaN."""
    given = labels.dropna()
    # A comma before exactly three digits may as well set off thousands.
    numbers = pd.to_numeric(given.str.replace(r",(?!\d{3}$)", ".", regex=True), errors="coerce")
    is_number = numbers.abs() < float("inf")
    if given.empty or is_number[~given.duplicated()].mean() < _MOSTLY:
        return None
    for text in given[~is_number][:1]:
        raise InputError(
            f"The column {labels.name} holds numbers, but also {text[:60]!r}. Make that a plain "
            "number, or leave it blank."
        )
    return numbers.astype(float).reindex(labels.index)
