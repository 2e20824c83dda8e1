"""Each respondent's scores without a situation, beside the norms in the scale's file."""

from collections.abc import Iterator
from math import nan, sqrt
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from psychometrics.analysis.classical import SampleMoments, f_and_t, require_alpha, welch
from psychometrics.answers.responses import Responses
from psychometrics.answers.scores import LABEL_COLUMNS, Scored, Scores
from psychometrics.base.errors import InputError
from psychometrics.scales.scale import Norm

COLUMNS = [
    *LABEL_COLUMNS,
    *("norm", "mean", "norm_mean", "norm_sd", "norm_n", "d", "lower", "upper", "test", "p"),
    *("t", "df", "f", "f_p", "n", "sd", "mean_lower", "mean_upper", "design_n", "design_p"),
    *("source", "note"),
]
RERUNS = (
    "Reruns of one model are not a sample of persons, so intervals and tests say only how its mean "
    "would vary over further reruns of this prompt."
)
DRAWN = (
    "Answers were drawn item by item from the model's probabilities, so their spread is only that "
    "of the draws."
)
REPEATS = (
    "Repeats of one item order, or of one person, are averaged for the intervals and design_p. The "
    "classical test counts each, so its p tends to be too small."
)
ONE_ORDER = "There is only one item order, so the intervals leave out the effect of order."
CONSTANT = "The score never varies, so its interval allows only for rounding and for the norm."
TOO_FEW = "An interval takes two scores or more."


def beside_norms(
    responses: Responses, *, alpha: float = 0.01, interval: float = 0.95, prorate: float = 0.0
) -> pd.DataFrame:
    """norms.csv: a row for each respondent, arm, subscale and norm, from the Default scores.

    `d` is the gap from the norm's mean in the norm's SDs. Its interval allows for the sampling
    error of both means and of that SD. `test` and `p` are PsychoBench's: an F test at `alpha`
    chooses Student's or Welch's t test. A subscale without a norm has one row, with `norm` blank.
    """
    return norms_table(Scored(responses, prorate), alpha, interval)


def norms_table(scored: Scored, alpha: float, interval: float) -> pd.DataFrame:
    require_alpha(alpha)
    if not 0 < interval < 1:
        raise InputError(f"interval must lie between 0 and 1, such as 0.95; not {interval}.")
    drawn = {
        (record["respondent"], record.get("scale"))
        for record in scored.responses.provenance
        if record.get("independent_items")
    }
    rows = [
        row
        for each in scored.samples
        for row in _rows(each, alpha, interval, (each.label.respondent, each.scale.id) in drawn)
    ]
    return pd.DataFrame(rows).reindex(columns=COLUMNS).astype({"norm_n": "Int64"})


def standardised_gap(own: SampleMoments, norm: Norm, interval: float) -> tuple[float, float, float]:
    """Glass's delta and its interval, by the delta method with Satterthwaite's df."""
    d = (own.mean - norm.mean) / norm.sd
    if own.n < 2:
        return d, nan, nan
    ours, theirs = own.variance / own.n / norm.sd**2, 1 / norm.n + d**2 / (2 * (norm.n - 1))
    df = (ours + theirs) ** 2 / (ours**2 / (own.n - 1) + theirs**2 / (norm.n - 1))
    half = _half_width(ours + theirs, df, interval)
    return d, d - half, d + half


def _rows(scores: Scores, alpha: float, interval: float, drawn: bool) -> Iterator[dict[str, Any]]:
    scale, subscale = scores.scale, scores.label.subscale
    every, units = SampleMoments.of(scores.default["score"]), SampleMoments.of(_units(scores))
    # Scores are rounded, so even a few equal ones do not fix the mean exactly.
    variance = np.maximum(units.variance, scale.step(subscale) ** 2 / 12)
    own = SampleMoments(units.n, every.mean, _unbalanced(scores) * float(variance))
    half = _half_width(own.variance / own.n, own.n - 1, interval) if own.n > 1 else nan
    lower, upper = np.clip([own.mean - half, own.mean + half], *scale.bounds(subscale))
    orders = set(scores.default["order"])
    notes = {
        RERUNS: not scores.are_people,
        DRAWN: drawn,
        REPEATS: units.n < every.n,
        ONE_ORDER: len(orders) == 1 and "" not in orders and units.n > 1,
        CONSTANT: every.variance == 0,
        TOO_FEW: units.n < 2,
    }
    row = scores.label._asdict() | {
        **{"norm": "", "test": "none", "source": "", "n": every.n, "design_n": units.n},
        **{"mean": every.mean, "sd": sqrt(every.variance)},
        **{"mean_lower": lower, "mean_upper": upper},
        "note": " ".join([*(note for note, holds in notes.items() if holds), *scores.notes]),
    }
    if subscale not in scale.norms:
        yield row
    for norm in scale.norms.get(subscale, ()):
        people = SampleMoments(norm.n, norm.mean, norm.sd**2)
        yield (
            row
            | {"norm": norm.name, "source": norm.source, "design_p": welch(own, people).p}
            | {"norm_mean": norm.mean, "norm_sd": norm.sd, "norm_n": norm.n}
            | dict(zip(("d", "lower", "upper"), standardised_gap(own, norm, interval), strict=True))
            | f_and_t(every, people, alpha)
        )


def _groups(scores: Scores) -> list[pd.Series]:
    """What tells independent scores apart: the person, or else the order and any covariates."""
    rows = scores.default
    if scores.are_people:
        return [rows["person"]]
    if len(scores.without_repeats().default) < len(rows):
        return [rows["order"], rows["variant"]]
    return [pd.Series(range(len(rows)), rows.index)]


def _units(scores: Scores) -> pd.Series:
    return scores.default["score"].groupby(_groups(scores)).mean()


def _unbalanced(scores: Scores) -> float:
    """Kish's factor. Where some orders have more repeats, the mean rests on fewer of them."""
    sizes = scores.default["score"].groupby(_groups(scores)).size()
    return float(len(sizes) * (sizes**2).sum() / sizes.sum() ** 2) if len(sizes) else 1.0


def _half_width(variance: float, df: float, interval: float) -> float:
    return float(special.stdtrit(df, (1 + interval) / 2)) * sqrt(variance)
