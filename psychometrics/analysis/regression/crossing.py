"""A crossed experiment's main effects and interactions, from a formula that fits its design."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import combinations

import numpy as np
import pandas as pd

from psychometrics.analysis.regression.regressing import Regression, RegressionFit, regression_of
from psychometrics.analysis.regression.rows import (
    Job,
    Sample,
    crossed_levels,
    design_of,
    samples_of,
    with_defaults_shared,
)
from psychometrics.answers.responses import Responses
from psychometrics.answers.scores import Scored
from psychometrics.base.errors import InsufficientDataError, a_few
from psychometrics.models.regression.formula import Formula
from psychometrics.models.regression.margins import BY, differences
from psychometrics.models.sampler.diagnostics import bonferroni_bound, estimate
from psychometrics.models.sampler.settings import Priors, Sampling

CLEAR, UNCORRECTED, UNCLEAR = "clear", "only if taken alone", "not clear"
NOT_FITTED = "Not fitted"
_NOISE = "residual group"
_FOR_AN_SD = 5
"""Rows that each cell needs for a residual SD of its own."""


def crossed(
    scored: Scored, priors: Priors | None, sampling: Sampling | None
) -> tuple[Regression, pd.DataFrame]:
    """The regression, and each effect on the shift and on the Default, or on a trait's score."""
    names, jobs = list(crossed_levels(scored.responses)), []
    for sample in samples_of(scored, pooled=False):
        sample = _with_scored_levels(sample, names)
        labels = sample.rows.dropna(subset="score").reindex(columns=names).replace("", None)
        factors = [name for name in names if labels[name].nunique() > 1]
        notes = tuple(
            f"{NOT_FITTED}: {name}, as only one of its levels has scores on this scale."
            for name in names
            if name not in factors
        )
        if factors:
            sample = sample._replace(notes=sample.notes + notes)
            jobs.append(_fullest_model(sample, factors, scored.responses))
    if not jobs:
        raise InsufficientDataError("No crossed factor has answers to one scale at two levels.")
    found = regression_of(scored.responses, jobs, priors, sampling, advise=False)
    table = pd.DataFrame(row for fit in found.fits for row in _effects(fit))
    # Among many effects some exclude 0 by chance, so a clear one must pass Bonferroni's bound.
    tested = table.groupby(["respondent", "of"])["mean"].transform("size")
    bound = bonferroni_bound(found.fits[0].sampling.interval, tested)
    excludes_zero = (table["lower"] > 0) | (table["upper"] < 0)
    verdict = excludes_zero.map({True: UNCORRECTED, False: UNCLEAR})
    clear = excludes_zero & (table["mean"].abs() > bound * table["sd"])
    return found, table.assign(verdict=verdict.mask(clear, CLEAR))


def _with_scored_levels(sample: Sample, names: Sequence[str]) -> Sample:
    """Without a level that has no score in a condition, as when a persona always refuses."""
    rows, notes = sample.rows, []
    for name in (each for each in names if each in rows):
        counts = rows.groupby([name, "condition"], sort=False)["score"].count()
        for level, condition in counts.index[counts == 0]:
            notes.append(f"{NOT_FITTED}: {name} {level}, which has no {condition.title()} score.")
            rows = rows[rows[name] != level]
    return sample._replace(rows=rows, notes=tuple(notes))


def _fullest_model(sample: Sample, factors: Sequence[str], responses: Responses) -> Job:
    """Cells without scores cost the highest interactions, as few as will do."""
    sample = sample._replace(rows=with_defaults_shared(sample.rows, responses))
    counts = sample.rows.groupby([*factors, "condition"], sort=False)["score"].count()
    for depth in range(len(factors), 0, -1):
        job = _model_for(sample, factors, depth)
        with suppress(InsufficientDataError):
            design_of(*job, responses)[0].fixed  # noqa: B018
            if depth == len(factors):
                return job
            empty = [f"{'+'.join(x[:-1])} ({x[-1].title()})" for x in counts.index[counts == 0]]
            note = (
                f"{NOT_FITTED}: interactions of {depth + 1} or more factors, as some cells have no "
                f"score{': ' * bool(empty)}{a_few(empty)}. The other effects take them to be 0."
            )
            return job[0]._replace(notes=(*sample.notes, note)), *job[1:]
    return _model_for(sample, factors, len(factors))


def _model_for(sample: Sample, factors: Sequence[str], depth: int) -> Job:
    """Whatever was sampled is a group term, and each effect may vary over its groups."""
    rows = sample.rows.dropna(subset="score")
    effects = " * ".join(factors)
    if depth < len(factors):
        effects = f"({' + '.join(factors)}){f'**{depth}' * (depth > 1)}"
    terms = ["condition * " * (rows["condition"].nunique() > 1) + effects]
    evoked = rows[rows["condition"] == "evoked"]
    if evoked["situation"].nunique() > 1:
        terms.append(group_term(evoked, "situation", factors))
    # An order is one shuffle of the items only if situations share it, or there are none.
    orders = rows[(rows["shown"] != "") & (rows["person"] == "")]
    if orders["order"].nunique() > 1 and orders.groupby("order")["shown"].nunique().max() == 1:
        terms.append(group_term(orders, "order", factors))
    # An effect that weighs all cells alike needs only their mean variance. An SD for each cell,
    # from its few rows, would widen its interval.
    cell, noise = rows[factors].astype(str).agg(" ".join, axis=1), rows["condition"].astype(str)
    is_default = (noise == "default") & (len(terms) == 1 or not evoked.empty)
    sizes = cell[is_default].value_counts()
    is_even = rows[list(factors)].nunique().max() == 2 and sizes.min() >= 0.8 * sizes.max()
    if not is_even and sizes.min() >= _FOR_AN_SD:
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
    depth = max(len(set(term) - {"condition"}) for term in model.formula.fixed)
    for size in range(1, depth + 1):
        for term in combinations(factors, size):
            means = margins.means_at([*["condition"] * has_shift, *term])
            outcomes = (
                {"shift": means[1] - means[0], "default": means[0]}
                if has_shift
                else {"score": means}
            )
            for of, own in outcomes.items():
                for contrast, weights in differences(own, [list(margins.levels(x)) for x in term]):
                    if np.allclose(weights, 0):  # Levels that share their Default.
                        continue
                    draws = weights @ coefficients
                    yield (
                        fit.label._asdict()
                        | {"of": of, "term": BY.join(term), "contrast": contrast}
                        | estimate(draws, fit.sampling.interval)
                        | {"sd": draws.std(ddof=1), "converged": fit.converged}
                        | {"formula": model.formula.text}
                    )
