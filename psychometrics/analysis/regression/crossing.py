"""A crossed experiment's main effects and interactions, from a formula that fits its design."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import pandas as pd
from scipy import special

from psychometrics.analysis.regression.regressing import Regression, RegressionFit, regression_of
from psychometrics.analysis.regression.rows import Sample, crossed_levels, samples_of
from psychometrics.answers.scores import Scored
from psychometrics.base.errors import InsufficientDataError
from psychometrics.models.regression.formula import Formula
from psychometrics.models.regression.margins import BY, differences
from psychometrics.models.sampler.diagnostics import estimate
from psychometrics.models.sampler.settings import Priors, Sampling

CLEAR, UNCORRECTED, UNCLEAR = "clear", "only if taken alone", "not clear"
_NOISE = "residual group"
_FOR_AN_SD = 5
"""Rows that each cell needs for a residual SD of its own."""


def crossed(
    scored: Scored, priors: Priors | None, sampling: Sampling | None
) -> tuple[Regression, pd.DataFrame]:
    """The regression, and each effect on the shift and on the Default, or on a trait's score."""
    names, jobs = list(crossed_levels(scored.responses)), []
    for sample in samples_of(scored, pooled=False):
        rows = sample.rows.dropna(subset="score")
        labels = rows.reindex(columns=names).replace("", None)
        if factors := [name for name in names if labels[name].nunique() > 1]:
            jobs.append(_model_for(sample, factors))
    if not jobs:
        raise InsufficientDataError("No crossed factor has answers to one scale at two levels.")
    found = regression_of(scored.responses, jobs, priors, sampling, advise=False)
    table = pd.DataFrame(row for fit in found.fits for row in _effects(fit))
    # Among many effects some exclude 0 by chance, so a clear one must pass Bonferroni's bound.
    tested = table.groupby(["respondent", "of"])["mean"].transform("size")
    bound = -special.ndtri((1 - found.fits[0].sampling.interval) / 2 / tested)
    excludes_zero = (table["lower"] > 0) | (table["upper"] < 0)
    verdict = excludes_zero.map({True: UNCORRECTED, False: UNCLEAR})
    clear = excludes_zero & (table["mean"].abs() > bound * table["sd"])
    return found, table.assign(verdict=verdict.mask(clear, CLEAR))


def _model_for(sample: Sample, factors: Sequence[str]) -> tuple[Sample, Formula, list[str]]:
    """Whatever was sampled is a group term, and each effect may vary over its groups."""
    rows = sample.rows.dropna(subset="score")
    columns = [*["condition"] * (rows["condition"].nunique() > 1), *factors]
    terms = [" * ".join(columns)]
    evoked = rows[rows["condition"] == "evoked"]
    if evoked["situation"].nunique() > 1:
        terms.append(group_term(evoked, "situation", factors))
    # An order is one shuffle of the items only if situations share it, or there are none.
    orders = rows[(rows["shown"] != "") & (rows["person"] == "")]
    if orders["order"].nunique() > 1 and orders.groupby("order")["shown"].nunique().max() == 1:
        terms.append(group_term(orders, "order", factors))
    # Effects weigh all cells alike, so rows with group effects need only their mean variance.
    cell, noise = rows[factors].astype(str).agg(" ".join, axis=1), rows["condition"].astype(str)
    is_default = (noise == "default") & (len(terms) == 1 or not evoked.empty)
    if is_default.any() and cell[is_default].value_counts().min() >= _FOR_AN_SD:
        noise = noise.mask(is_default, noise + " " + cell)
    formula = Formula.parse(f"score ~ {' + '.join(terms)}")
    return sample._replace(rows=sample.rows.assign(**{_NOISE: noise})), formula, [_NOISE]


def group_term(rows: pd.DataFrame, group: str, factors: Sequence[str]) -> str:
    """With a slope for each effect that its groups have repeated rows to show."""
    within = [name for name in factors if rows.groupby(group)[name].nunique().max() > 1]
    depth = len(within)
    once = rows[rows["order"].isna() | ~rows.duplicated([group, *factors, "situation", "order"])]
    # With one row to a cell, the highest interaction's variation is the residual.
    depth -= bool(within) and once.groupby([group, *within]).size().max() < 2
    if depth == len(within):
        return f"({' * '.join(within) or 1} | {group})"
    slopes = " + ".join(within)
    return f"({['1', slopes, f'({slopes})**{depth}'][min(depth, 2)]} | {group})"


def _effects(fit: RegressionFit) -> Iterator[dict[str, object]]:
    model, margins = fit.model, fit.model.margins
    factors = [name for name in model.formula.fixed_columns if name != "condition"]
    has_shift = "condition" in model.formula.fixed_columns
    coefficients = model.coefficients(fit.parameters)
    for size in range(1, len(factors) + 1):
        for term in combinations(factors, size):
            means = margins.means_at([*["condition"] * has_shift, *term])
            outcomes = (
                {"shift": means[1] - means[0], "default": means[0]}
                if has_shift
                else {"score": means}
            )
            for of, own in outcomes.items():
                for contrast, weights in differences(own, [list(margins.levels(x)) for x in term]):
                    draws = weights @ coefficients
                    yield (
                        fit.label._asdict()
                        | {"of": of, "term": BY.join(term), "contrast": contrast}
                        | estimate(draws, fit.sampling.interval)
                        | {"sd": draws.std(ddof=1), "converged": fit.converged}
                        | {"formula": model.formula.text}
                    )
