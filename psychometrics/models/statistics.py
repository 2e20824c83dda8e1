"""The counts, means and scatter through which scores enter the Gaussian models.

"Scatter" is a sum of squared deviations from a mean. These statistics reveal no answer and no
text, so they are also what data/ ships of the release.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from psychometrics.answers.scores import Label, Scores, in_paper_order, with_whole_levels
from psychometrics.base.errors import InsufficientDataError
from psychometrics.models.rounding import coarse_counts
from psychometrics.models.run_noise import summarise_runs
from psychometrics.models.sampler.settings import Priors
from psychometrics.scales.likeness import is_as_released


@dataclass(frozen=True, eq=False)
class Statistics:
    """One respondent on one subscale."""

    label: Label
    low: float
    high: float
    step: float
    """The distance between neighbouring scores."""
    are_people: bool
    paired: bool
    n_default: int
    default_mean: float
    default_scatter: float
    situations: pd.DataFrame
    """A row a situation, in the paper's order: emotion, factor, situation, text_id, and

    - `n`, `mean`, `variance`: of its Evoked scores;
    - `adjusted_mean`: the mean had the situation been asked in every shared order;
    - `spread`: the variance of one score (given its person's Default), in residual variances;
    - `noise`: the variance of `adjusted_mean`, in the same unit (1 / n if all are equally noisy);
    - `own_default`: the mean Default score of the people who imagined it, else `default_mean`.
    """
    within_df: float
    within_scatter: tuple[float, float, float]
    """Within situations, over `spread`: Evoked by Evoked, Evoked by Default, Default by Default."""
    plain_scatter: tuple[float, float, float]
    """The same without `spread`."""
    default_counts: tuple[int, ...]
    """As `coarse_counts` gives them."""
    at_limits: tuple[float, ...]
    """The shares of Default scores at the floor and at the ceiling, then those of Evoked ones."""
    order_contrasts: tuple[float, ...] = ()
    """Independent estimates of contrasts between shared orders; empty if orders are not shared."""
    order_noise: tuple[float, ...] = ()
    """Their variances, in residual variances."""
    pooling_error: float = 0.0
    """As in `Runs`."""
    notes: tuple[str, ...] = ()
    as_released: bool = True
    """Whether the subscale is the release's. A user's scale may only share its id."""

    @property
    def range(self) -> float:
        return self.high - self.low

    @property
    def middle(self) -> float:
        return (self.low + self.high) / 2

    @cached_property
    def levels(self) -> dict[str, int]:
        """The number of members of each level. A level with one member is dropped."""
        answered = self.situations[self.situations["n"] > 0]
        sizes = {level: answered[level].nunique() for level in ("emotion", "factor", "situation")}
        return {name: size for name, size in (sizes | {"order": self.n_orders}).items() if size > 1}

    @property
    def sizes(self) -> dict[str, int]:
        """The levels, and below them the independent scores."""
        return self.levels | {"residual": len(self.situations) + round(self.within_df)}

    @property
    def rounding_variance(self) -> float:
        return self.step**2 / 12

    @property
    def n_orders(self) -> int:
        return len(self.order_contrasts) + 1 if self.order_contrasts else 0

    @property
    def observed_shifts(self) -> np.ndarray:
        return (self.situations["mean"] - self.situations["own_default"]).to_numpy()

    @property
    def default_sd(self) -> float:
        return (self.default_scatter / max(self.n_default - 1, 1)) ** 0.5

    @property
    def margin(self) -> float:
        """The difference that counts as none, unless a user sets another."""
        return max(self.default_sd, self.step) / 2

    @property
    def situations_differ(self) -> bool:
        """An F test at 0.05 of the situations' observed shifts against the noise within them."""
        evoked, cross, default = self.within_scatter
        noise = (evoked - 2 * cross + default) / self.within_df * self.situations["noise"]
        weights, shifts = 1 / np.maximum(noise.to_numpy(), 1e-12), self.observed_shifts
        df = len(shifts) - 1
        between = weights @ (shifts - np.average(shifts, weights=weights)) ** 2
        return bool(special.fdtrc(df, self.within_df, between / df) < 0.05)

    def as_modelled(self, priors: Priors) -> "Statistics":
        """The Normal model takes people to vary equally in all situations."""
        if not (priors.normal and self.are_people):
            return self
        situations = self.situations.assign(spread=1.0, noise=1 / self.situations["n"])
        return replace(
            self, situations=situations, within_scatter=self.plain_scatter, pooling_error=0.0
        )

    def on(self, situations: pd.DataFrame) -> "Statistics":
        """The same statistics, with a row for each of `situations`, answered or not."""
        own = self.situations.drop(columns=["emotion", "factor", "situation"])
        empty = {"n": 0, "noise": np.inf} | dict.fromkeys(
            ("adjusted_mean", "own_default"), self.middle
        )
        return replace(
            self, situations=situations.merge(own, how="left", on="text_id").fillna(empty)
        )

    def shares_default_with(self, other: "Statistics") -> bool:
        """As two arms may. The Default's error then cancels in their difference."""
        mine, theirs = (
            (each.label.respondent, each.n_default, each.default_mean, each.default_scatter)
            for each in (self, other)
        )
        return mine == theirs and self.label.arm != other.label.arm

    def is_like(self, other: "Statistics") -> bool:
        """Whether both are scores on the same subscale."""
        mine, theirs = (
            (each.label[2:], each.low, each.high, each.as_released) for each in (self, other)
        )
        return mine == theirs


def all_situations(each: Iterable[Statistics]) -> pd.DataFrame:
    """Every situation that any of them saw, once. The first to have it says where it belongs."""
    names = ["emotion", "factor", "situation", "text_id"]
    table = pd.concat([statistics.situations[names] for statistics in each])
    table = table.drop_duplicates("text_id")
    # A level that only some studies have is named for the others, so that it stays a level.
    return in_paper_order(with_whole_levels(table)).reset_index(drop=True)


def summarise(scores: Scores) -> Statistics:
    """Reduce scores to their statistics. Raises InsufficientDataError if there is no shift."""
    scores.require_both_conditions()
    own = scores.own_default()
    step = scores.scale.step(scores.label.subscale)
    low, high = scores.scale.bounds(scores.label.subscale)
    default, evoked = scores.default, scores.evoked
    notes = [*scores.notes, *_notes_on_people(scores, own)]
    if own is not None:
        evoked = evoked.assign(own_default=own).dropna(subset="own_default")
    elif not scores.are_people:
        runs_only = scores.without_repeats()
        default, evoked = runs_only.default, runs_only.evoked
        if len(default) + len(evoked) < len(scores.default) + len(scores.evoked):
            notes.append("Repeats of one item order are not independent, and count as one run.")
    if len(evoked) < 2:
        raise InsufficientDataError(
            "there is one Evoked score, so its noise is unknown. Ask more orders or situations."
        )
    notes += _notes_on_spread(default["score"].to_numpy(), evoked["score"].to_numpy(), low, high)

    by_situation = evoked.groupby("situation", sort=False)
    situations = by_situation[["emotion", "factor", "text_id"]].first()
    situations[["n", "mean", "variance"]] = by_situation["score"].agg(["size", "mean", "var"])
    default_mean = float(default["score"].mean())
    both = evoked[["score"]].assign(own_default=default_mean if own is None else own)
    situations["own_default"] = both.groupby(evoked["situation"])["own_default"].mean()
    centred = both - both.groupby(evoked["situation"]).transform("mean")
    after, before = centred.to_numpy().T * [[1], [own is not None]]
    # What a person's Default explains is no noise of the situation's.
    slope = after @ before / (before @ before or 1)
    runs = summarise_runs(evoked.assign(score=evoked["score"] - slope * before), step**2 / 12)
    situations = situations.assign(
        adjusted_mean=runs.adjusted_mean, spread=runs.spread, noise=runs.noise
    )
    weights = 1 / situations["spread"][evoked["situation"]].to_numpy()
    notes += runs.notes
    return Statistics(
        scores.label,
        low,
        high,
        step,
        scores.are_people,
        paired=own is not None,
        n_default=len(default),
        default_mean=default_mean,
        default_scatter=float(((default["score"] - default_mean) ** 2).sum()),
        situations=situations.reset_index(),
        within_df=runs.df,
        within_scatter=(runs.scatter, 0, 0) if own is None else _scatter(after, before, weights),
        plain_scatter=_scatter(after, before, 1),
        default_counts=coarse_counts(default["score"].to_numpy(), step),
        at_limits=tuple(
            float((rows["score"] == limit).mean())
            for rows in (default, evoked)
            for limit in (low, high)
        ),
        order_contrasts=runs.order_contrasts,
        order_noise=runs.order_noise,
        pooling_error=runs.pooling_error,
        notes=tuple(notes),
        as_released=is_as_released(scores.scale, scores.label.subscale),
    )


def _scatter(
    after: np.ndarray, before: np.ndarray, weights: np.ndarray | float
) -> tuple[float, float, float]:
    return (
        float(weights * after @ after),
        float(weights * after @ before),
        float(weights * before @ before),
    )


def _notes_on_people(scores: Scores, own: pd.Series | None) -> list[str]:
    notes = []
    if scores.are_people and own is None:
        notes.append("Most people lack a Default of their own, so conditions are not paired.")
    if own is not None and own.isna().any():
        notes.append(
            f"{own.isna().sum()} Evoked scores are left out, as their person has no Default."
        )
    if scores.are_people and scores.evoked["person"].duplicated().any():
        notes.append(
            "Some people answered Evoked more than once. The model takes those answers as "
            "independent given their Default, so its intervals may be too narrow."
        )
    return notes


def _notes_on_spread(default: np.ndarray, evoked: np.ndarray, low: float, high: float) -> list[str]:
    notes = []
    if len(default) == 1:
        notes.append("There is one Default score, so the width of every interval rests on a prior.")
    for condition, scores in (("Default", default), ("Evoked", evoked)):
        if len(scores) > 1 and np.ptp(scores) == 0:
            end = {low: ", the lowest possible", high: ", the highest possible"}.get(scores[0], "")
            notes.append(f"Every {condition} score is {scores[0]:g}{end}.")
    if _has_two_peaks(default, low, high):
        notes.append("Default scores have two peaks, so their mean describes few questionnaires.")
    return notes


def _has_two_peaks(values: np.ndarray, low: float, high: float) -> bool:
    """Whether scores pile up at both ends, or fall into two distant and tight groups."""
    ordered = np.sort(values)
    n = len(ordered)
    if n < 20 or len(np.unique(ordered)) == 1:
        return False
    near = (high - low) / 20
    at_ends = min((ordered <= low + near).mean(), (ordered >= high - near).mean())
    if at_ends >= 0.15 and ordered.std() > 0.31 * (high - low):  # A uniform's SD is 0.29.
        return True
    below = np.arange(1, n)
    running = np.cumsum(ordered)[:-1]
    gap = (ordered.sum() - running) / (n - below) - running / below
    explained = below * (n - below) / n**2 * gap**2 / ordered.var()
    cut = explained.argmax()
    distant = gap[cut] > (high - low) / 4
    # The best cut explains 64% of a normal's variance, and 75% of a uniform's.
    return bool(explained[cut] > 0.85 and distant and 0.15 < below[cut] / n < 0.85)
