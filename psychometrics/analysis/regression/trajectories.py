"""Scores over the steps of a dialogue: each step's mean and change, and what sums them up."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from psychometrics.analysis.regression.regressing import RegressionFit, regression_of
from psychometrics.analysis.regression.rows import samples_of
from psychometrics.analysis.regression.stepping import NO_ARM, POINT, job_for
from psychometrics.answers.dialogues import repeated_steps
from psychometrics.answers.responses import Responses
from psychometrics.answers.scores import LABEL_COLUMNS, Scored
from psychometrics.models.sampler.diagnostics import bonferroni_bound, estimate
from psychometrics.models.sampler.fits import build_each
from psychometrics.models.sampler.settings import Priors, Sampling

PEAK, BUILD_UP, REMAINS, CHANGE = "peak", "build-up", "share remaining", "change"
NO_RISE = "no change can be told from 0"
AT_THE_END = "the peak is at the last step"
_ENDS = ["mean", "lower", "upper"]
_OF_A_CONTRAST = [*LABEL_COLUMNS, "against", "measure", "step", *_ENDS, "converged"]
_NONE = dict.fromkeys(_ENDS, np.nan)


def trajectories(
    scored: Scored, priors: Priors | None, sampling: Sampling | None
) -> dict[str, pd.DataFrame]:
    """Tables by name. All arms of a respondent are fitted together, as they share situations."""
    responses = scored.responses
    samples = [x for x in samples_of(scored, pooled=False) if x.rows["step"].fillna("").any()]
    jobs, skipped = build_each(lambda x: job_for(x, responses), ((x.label, x) for x in samples))
    found = regression_of(responses, jobs, priors, sampling, advise=False, skipped=skipped)
    each = [_Curves(fit, responses) for fit in found.fits]
    return {
        "trajectories": pd.DataFrame(row for own in each for row in own.steps()),
        "trajectory_summary": pd.DataFrame(row for own in each for row in own.summary()),
        "trajectory_contrasts": pd.DataFrame(
            (row for own in each for row in own.contrasts()), columns=_OF_A_CONTRAST
        ),
        **{name: found.tables[name] for name in ("coefficients", "regression_notes")},
        "diagnostics": found.diagnostics,
    }


@dataclass(frozen=True)
class _Curves:
    """Those of one respondent's arms, on one subscale."""

    fit: RegressionFit
    responses: Responses

    @cached_property
    def _points(self) -> pd.DataFrame:
        rows = self.fit.model.design.rows
        scores = rows.groupby(POINT, observed=True)["score"]
        counted = rows.assign(n=scores.transform("size"), observed=scores.transform("mean"))
        return counted.drop_duplicates(POINT)

    @cached_property
    def _means(self) -> dict[str, dict[str, np.ndarray]]:
        """Draws, by arm and step."""
        model, means = self.fit.model, dict[str, dict[str, np.ndarray]]()
        draws = model.design.fixed_of(self._points) @ model.coefficients(self.fit.parameters)
        for point, own in zip(self._points.itertuples(), draws, strict=True):
            means.setdefault(point.arm, {})[point.step] = own
        return means

    @cached_property
    def _first(self) -> str:
        return self.fit.model.design.rows.sort_values("place")["step"].iloc[0]

    @property
    def _records(self) -> list[Mapping[str, Any]]:
        whose = self.fit.label.respondent
        return [each for each in self.responses.provenance if each.get("respondent") == whose]

    def _changes(self, arm: str) -> dict[str, np.ndarray]:
        """An arm that lacks the first step has that of the rows without an arm, or no change."""
        start = (self._means.get(NO_ARM, {}) | self._means[arm]).get(self._first)
        later = (each for each in self._means[arm].items() if each[0] != self._first)
        return {} if start is None else {step: own - start for step, own in later}

    def _build_ups(self, arm: str) -> dict[str, np.ndarray]:
        """The slope of the straight line through each repeated step's means."""
        means = self._means[arm]
        planned = [record["repeated_steps"] for record in self._records if "steps" in record]
        return {
            name: np.polyfit(list(numbers.values()), [means[step] for step in numbers], 1)[0]
            for name, numbers in repeated_steps(list(means))
            if not planned or any(name in each for each in planned)
        }

    def _row(self, arm: str, **cells: Any) -> dict[str, Any]:
        label = self.fit.label._replace(arm="" if arm == NO_ARM else arm)
        return label._asdict() | cells | {"converged": self.fit.converged}

    def _estimate(self, draws: np.ndarray | None) -> dict[str, float]:
        return _NONE if draws is None else estimate(draws, self.fit.sampling.interval)

    def steps(self) -> Iterator[dict[str, Any]]:
        for point in self._points.itertuples():
            change = self._estimate(self._changes(point.arm).get(point.step))
            values = [0.0] * 3 if point.step == self._first else change.values()
            yield self._row(
                point.arm,
                step=point.step,
                **self._estimate(self._means[point.arm][point.step]),
                **dict(zip(("change", "change_lower", "change_upper"), values, strict=True)),
                **{"n": point.n, "observed": point.observed, "place": point.place},
                formula=self.fit.model.formula.text,
            )

    def summary(self) -> Iterator[dict[str, Any]]:
        for arm in self._means:
            for measure, step, found, note in self._measures(arm):
                yield self._row(arm, measure=measure, step=step, **found, note=note)

    def _measures(self, arm: str) -> Iterator[tuple[str, str, dict[str, float], str]]:
        if changes := self._changes(arm):
            peak, last = max(changes, key=lambda x: abs(changes[x].mean())), list(changes)[-1]
            # The largest of several changes is often far from 0 by chance.
            bound = bonferroni_bound(self.fit.sampling.interval, len(changes))
            found = self._estimate(changes[peak])
            is_clear = abs(found["mean"]) > bound * changes[peak].std()
            is_clear &= found["lower"] * found["upper"] > 0
            yield PEAK, peak, found, NO_RISE * (not is_clear)
            if not is_clear or peak == last:
                yield REMAINS, last, _NONE, AT_THE_END if is_clear else NO_RISE
            else:
                shares = changes[last] / changes[peak]  # A ratio may have no mean.
                yield REMAINS, last, self._estimate(shares) | {"mean": np.median(shares)}, ""
        for name, draws in self._build_ups(arm).items():
            yield BUILD_UP, name, self._estimate(draws), ""

    def contrasts(self) -> Iterator[dict[str, Any]]:
        for first, second in self._pairs():
            for measure, of in ((CHANGE, self._changes), (BUILD_UP, self._build_ups)):
                ours, theirs = of(first), of(second)
                for step in filter(theirs.__contains__, ours):
                    found = self._estimate(ours[step] - theirs[step])
                    yield self._row(first, against=second, measure=measure, step=step, **found)

    def _pairs(self) -> list[tuple[str, str]]:
        """The experiment's own, or else each arm against the first."""
        arms, records = [x for x in self._means if x != NO_ARM], self._records
        given = [(x["first"], x["second"]) for each in records for x in each.get("contrasts", ())]
        own = [pair for pair in dict.fromkeys(given) if set(pair) <= set(arms)]
        return own or [(each, arms[0]) for each in arms[1:]]


def as_in_the_paper(responses: Responses) -> Responses | None:
    """Each conversation's first step and its Evoked one, with all the answers that have no step."""
    table = responses.table.reset_index(drop=True)
    is_kept = pd.Series(False, table.index)
    for record in responses.provenance:
        own = (table["respondent"] == record.get("respondent")) & (
            table["scale"] == record["scale"]
        )
        for arm, step in record.get("evoked_steps", {}).items():
            if (record["respondent"], arm) not in responses.unlike_people:
                steps = table["step"].isin([record["steps"][0], step])
                is_kept |= own & (table["arm"] == arm) & steps
    if not is_kept.any():
        return None
    return responses.take(table.index[is_kept | (table["step"].fillna("") == "")])
