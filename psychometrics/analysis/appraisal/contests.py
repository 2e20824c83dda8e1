"""Models, observers and a trivial baseline, marked on the same questions by the same metric."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from psychometrics.analysis.appraisal import carebench, metrics
from psychometrics.analysis.appraisal.answers import (
    Answers,
    Entrant,
    Grid,
    label_set,
    of_another_story,
)
from psychometrics.analysis.appraisal.metrics import Metric
from psychometrics.analysis.appraisal.resampling import Marks, Points, Tallies, mark
from psychometrics.analysis.appraisal.texts import Similarity, text_metrics

ALL = "all"
POOLED = ("reasoning", "rating")
"""The other tasks' targets are valences, which are kept apart."""

_DISAGREEMENT = {
    "disagreement_spearman": metrics.spearman,
    "disagreement_precision": metrics.precision_at_k,
}
_CHANGE = {"change_pearson": metrics.pearson, "change_spearman": metrics.spearman}
_LABEL_CHANGE = {f"carebench_label_{name}": metric for name, metric in _CHANGE.items()}


@dataclass(frozen=True)
class Contest:
    task: str
    grid: Grid
    groups: Mapping[tuple[str, str], list[int]]
    """The grid's columns that make each score, by its `target` and `changed`."""
    models: Mapping[Entrant, Marks]
    baseline: Marks
    observers: Marks | None = None
    as_observers: Mapping[Entrant, Marks] = field(default_factory=dict)
    """Where observers are marked against other observers: the models, against the same ones."""
    beside_baseline: Mapping[Entrant, tuple[Marks, Marks]] = field(default_factory=dict)
    """Where a fair baseline depends on the model: the model's marks, and that baseline's."""


def against_truth(
    answers: Answers, width: float, similarity: Similarity | None
) -> Iterator[Contest]:
    if answers.task == "reasoning":
        metric = text_metrics(answers.distinct, similarity)
        yield _marked(answers, metric, of_another_story(answers.truth))
    elif answers.task == "labels":
        sets = answers.distinct or [frozenset()]
        yield _marked(answers, metrics.label_metrics(sets), answers.commonest_truth())
    else:
        yield _marked(answers, metrics.rmse(width), answers.mean_truth())
        yield _marked(answers, metrics.ACCURACY, answers.commonest_truth())


def against_offered_labels(
    answers: Answers, offered: Mapping[str, Sequence[str]]
) -> Iterator[Contest]:
    """CAREBench's scores of each valence's labels, together and one by one."""
    sets, commonest = answers.distinct or [frozenset()], answers.commonest_truth()
    for column, valence in enumerate(answers.grid.columns):
        if labels := offered.get(valence):
            each = {_of_label(valence, one): carebench.one_label(sets, one) for one in labels}
            for target, metric in ({valence: carebench.all_labels(sets, labels)} | each).items():
                yield replace(_marked(answers, metric, commonest), groups={(target, ""): [column]})


def _of_label(valence: str, label: str) -> str:
    """The `target` of a score of one label."""
    return f"{valence}: {label}"


def _marked(answers: Answers, metric: Metric, trivial: np.ndarray) -> Contest:
    return Contest(
        answers.task,
        answers.grid,
        _groups(answers),
        {each: mark(metric, (own, answers.truth)) for each, own in answers.models.items()},
        mark(metric, (trivial, answers.truth)),
        mark(metric, *answers.held_out or [(answers.observers, answers.truth)]),
        {
            each: mark(metric, *((own, truth) for _, truth in answers.held_out))
            for each, own in answers.models.items()
            if answers.held_out
        },
    )


def _groups(answers: Answers) -> dict[tuple[str, str], list[int]]:
    each = {(target, ""): [i] for i, target in enumerate(answers.grid.columns)}
    return {(ALL, ""): list(range(len(each)))} | each if answers.task in POOLED else each


def against_observers(answers: Answers, width: float) -> Iterator[Contest]:
    """Repeated samples against the observers' answers, if some question has two or more of each."""
    sampled = {
        each: own for each, own in answers.models.items() if answers.grid.asked[each].max() > 1
    }
    people = _several(answers.observers / width)
    if not sampled or np.isnan(people).all():
        return
    groups = _groups(answers)
    pooled = {(ALL, ""): groups[ALL, ""]} if answers.task in POOLED else groups
    models = {each: _several(own / width) for each, own in sampled.items()}
    # Fewer answers look further apart, so a model meets the second half with as many as the first.
    first, second = people[..., ::2], people[..., 1::2]
    size = np.isfinite(first).sum(-1, keepdims=True)
    for marks, parts in ((_distances, groups), (_spreads, pooled)):
        yield replace(
            _sampled(answers, models, people, marks, parts),
            observers=marks(first, second),
            as_observers={
                each: marks(np.where(np.arange(own.shape[-1]) < size, own, np.nan), second)
                for each, own in models.items()
            },
        )
    if answers.task == "rating":
        in_points = partial(_sampled, answers, sampled, answers.observers)
        yield in_points(carebench.distances, groups)
        yield in_points(carebench.correlations, pooled)
        yield in_points(partial(carebench.overlaps, names=list(answers.grid.columns)), pooled)


def _sampled(
    answers: Answers,
    models: Mapping[Entrant, np.ndarray],
    people: np.ndarray,
    marks: Callable[[np.ndarray, np.ndarray], Marks],
    groups: Mapping[tuple[str, str], list[int]],
) -> Contest:
    others = of_another_story(people)
    return Contest(
        answers.task,
        answers.grid,
        groups,
        {each: marks(own, people) for each, own in models.items()},
        marks(others, people),
        beside_baseline={
            each: (marks(_as_few(own, others), people), marks(_as_few(others, own), people))
            for each, own in models.items()
        },
    )


def _several(answers: np.ndarray) -> np.ndarray:
    return np.where(np.isfinite(answers).sum(-1, keepdims=True) > 1, answers, np.nan)


def _as_few(answers: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Each question's first answers, no more than the others have."""
    kept = np.isfinite(answers).cumsum(-1) <= np.isfinite(others).sum(-1, keepdims=True)
    return np.where(kept, answers, np.nan)


def _distances(own: np.ndarray, people: np.ndarray) -> Tallies:
    return Tallies(metrics.wasserstein(own, people)[..., None], metrics.plain_means("wasserstein"))


def _spreads(own: np.ndarray, people: np.ndarray) -> Points:
    return Points(metrics.spread(own)[..., None], metrics.spread(people)[..., None], _DISAGREEMENT)


def of_changes(rows: pd.DataFrame, task: str, about: Mapping[str, Any]) -> Iterator[Contest]:
    """How answers move when a story is rewritten, from all the rows of one task."""
    if task == "rating":
        parts = {ALL: rows[(rows["changed"] == "") | (rows["changed"] == rows["target"])]}
    else:
        parts = dict(list(rows.groupby("target", sort=False)))
    for target, own in parts.items():
        if len(asked := own[(own["role"] == "") & (own["changed"] != "")]):
            labels = about.get("labels", {}).get(target, []) if task == "labels" else None
            grid = Grid(asked, "changed")
            changes = _Changes(own[own["outcome"] == "ok"], grid, labels)
            groups = {(target, ALL): list(range(len(grid.columns)))} | {
                (key if task == "rating" else target, key): [i]
                for i, key in enumerate(grid.columns)
            }
            base, bases = about["counterfactual_base"], about.get("counterfactual_bases", {})
            pairs = {each: changes.of_model(*each, bases.get(each[1], base)) for each in grid.asked}
            baseline = changes.of_baseline()
            yield _of_pairs(task, grid, groups, pairs, baseline)
            for at, label in enumerate(changes.labels):
                each_key = {
                    (_of_label(target, label), key): [i] for i, key in enumerate(grid.columns)
                }
                alone = {e: (_one_label(a, at), _one_label(b, at)) for e, (a, b) in pairs.items()}
                yield _of_pairs(task, grid, each_key, alone, _one_label(baseline, at))


def _of_pairs(
    task: str,
    grid: Grid,
    groups: Mapping[tuple[str, str], list[int]],
    pairs: Mapping[Entrant, tuple[Points, Points]],
    baseline: Points,
) -> Contest:
    models = {each: own for each, (own, _) in pairs.items()}
    return Contest(task, grid, groups, models, baseline, beside_baseline=pairs)


def _one_label(points: Points, at: int) -> Points:
    return Points(points.own[..., [at]], points.people[..., [at]], _LABEL_CHANGE)


class _Changes:
    """An answer is its value, or a 0 or 1 for each label, so that means are shares."""

    def __init__(self, rows: pd.DataFrame, grid: Grid, labels: list[str] | None) -> None:
        self._rows, self._grid = rows, grid
        self._values = rows[["value"]].astype(float)
        self.labels: list[str] = []
        if labels is not None:
            sets = [label_set(text) for text in rows["text"]]
            self.labels = names = sorted(set(labels).union(*sets))
            chosen = [[name in each for name in names] for each in sets]
            self._values = pd.DataFrame(chosen, rows.index, range(len(names)), dtype=float)
        self._rewritten = rows["changed"] != ""
        role = "author" if (rows["role"] == "author").any() else "observer"
        self._original, retold = rows["role"] == role, self._retold(rows["role"] == "observer")
        self._people = self._change(retold, self._original)
        # Both sides' changes subtract an answer to the original, which alone correlates them. So
        # the baseline subtracts it too, from an answer that ignores the rewritten story.
        self._blind = retold.groupby(["target", "changed"]).transform("mean")

    def of_model(self, respondent: str, arm: str, base: str) -> tuple[Points, Points]:
        """Its changes, and those that it would show if it ignored the rewritten stories."""
        its = (self._rows["role"] == "") & (self._rows["respondent"] == respondent)
        after, before = (its & (self._rows["arm"] == each) for each in (arm, base))
        own, blind = (self._change(each, before) for each in (self._retold(after), self._blind))
        both = own.index.intersection(self._people.index)
        return self._points(own.loc[both]), self._points(blind.loc[both])

    def of_baseline(self) -> Points:
        return self._points(self._change(self._blind, self._original))

    def _points(self, changes: pd.DataFrame) -> Points:
        return Points(self._array(changes), self._array(self._people.loc[changes.index]), _CHANGE)

    def _retold(self, whose: pd.Series) -> pd.DataFrame:
        return self._means(whose & self._rewritten, ["unit", "target", "changed", "version"])

    def _change(self, new: pd.DataFrame, before: pd.Series) -> pd.DataFrame:
        old = self._means(before & ~self._rewritten, ["unit", "target"])
        return (new - old.reindex(new.index.droplevel([2, 3])).to_numpy()).dropna()

    def _means(self, chosen: pd.Series, keys: list[str]) -> pd.DataFrame:
        return self._values[chosen].groupby([self._rows.loc[chosen, key] for key in keys]).mean()

    def _array(self, by_version: pd.DataFrame) -> np.ndarray:
        means = by_version.groupby(["unit", "changed"]).mean()
        story, key = self._grid.places(means.index.to_frame())
        kept = (story >= 0) & (key >= 0) & self._grid.wanted[story, key]
        array = np.full((*self._grid.wanted.shape, max(means.shape[1], 1)), np.nan)
        array[story[kept], key[kept], : means.shape[1]] = means.to_numpy()[kept]
        return array
