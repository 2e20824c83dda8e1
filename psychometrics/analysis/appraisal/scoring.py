"""`psychometrics.score_appraisals`: from the answers in tasks.csv to tables of scores."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from psychometrics.analysis.appraisal import carebench, contests, texts
from psychometrics.analysis.appraisal.answers import NUMERIC, TASKS, Answers, Entrant, checked_width
from psychometrics.analysis.appraisal.contests import Contest
from psychometrics.analysis.appraisal.metrics import Scores
from psychometrics.analysis.appraisal.resampling import Marks, summarise
from psychometrics.answers.response_table import OUTCOMES
from psychometrics.answers.tasks import Tasks
from psychometrics.base.errors import InputError, InsufficientDataError
from psychometrics.models.sampler.settings import Sampling

OBSERVERS, BASELINE = "observers", "baseline"

MEASURE = ["task", "target", "changed", "metric"]
_ESTIMATE = ["mean", "lower", "upper", "stories", "questions"]
_SCORES = ["kind", "respondent", "arm", *MEASURE, *_ESTIMATE, "asked", "missing", "note"]
_DIFFERENCES = [
    *("respondent", "arm", "against", "second", *MEASURE),
    *(*_ESTIMATE, "first_score", "second_score", "note"),
]


@dataclass(frozen=True, eq=False, repr=False)
class AppraisalScores:
    """What `score_appraisals` found. docs/appraisal-scores.md lists the tables' columns."""

    scores: pd.DataFrame
    differences: pd.DataFrame
    counts: pd.DataFrame
    truth: Mapping[str, str]
    """By task: `author`, or `observers` where the author gave no answers."""
    absent: Mapping[str, str]
    """Why there are no scores of `distributions` or of `changes`."""
    carebench: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=_SCORES))
    """As `scores`, by CAREBench's definitions where `scores` has others or none."""
    carebench_differences: pd.DataFrame = field(
        default_factory=lambda: pd.DataFrame(columns=_DIFFERENCES)
    )

    def __repr__(self) -> str:
        rows = pd.concat([each[overall(each)] for each in (self.scores, self.carebench)])
        shown = ["respondent", "arm", "task", "target", "metric", *_ESTIMATE[:4], "note"]
        return rows[shown].round(3).to_string(index=False)


def overall(rows: pd.DataFrame) -> pd.Series:
    """Which rows are not about a single dimension, rating, label or changed rating."""
    whole = (rows["target"] == contests.ALL) | ~rows["task"].isin(contests.POOLED)
    of_a_label = rows["metric"].str.startswith("carebench_label_")
    return whole & rows["changed"].isin(["", contests.ALL]) & ~of_a_label


def score_appraisals(
    tasks: Tasks, *, bertscore: str | bool | None = None, interval: float = 0.95, seed: int = 0
) -> AppraisalScores:
    """Score each model and arm, beside the observers and a trivial baseline.

    Intervals come from resampling whole stories. `bertscore` names the model for BERTScore, and
    True means roberta-large; it needs the extra of that name, and downloads the model.
    """
    if not isinstance(tasks, Tasks) or tasks.about.get("task") != "appraisal":
        raise InputError("Give what read_tasks returns for a run of experiment=appraisal.")
    sampling = Sampling(interval=interval, seed=seed)
    blank = {name: "" for name in ("role", "changed", "version") if name not in tasks.table}
    table = tasks.table[tasks.table["task"].isin(TASKS)].assign(**blank)
    asked = table[table["role"] == ""]
    if asked.empty:
        raise InsufficientDataError(f"tasks.csv holds no model's answers to {', '.join(TASKS)}.")

    scores, differences, truth = list[dict[str, Any]](), list[dict[str, Any]](), {}
    for task in (task for task in TASKS if (asked["task"] == task).any()):
        rows = table[table["task"] == task]
        if (rows["role"] != "").any():
            truth[task] = "author" if (rows["role"] == "author").any() else OBSERVERS
        for contest in _contests(rows, task, tasks.about, texts.bertscore_model(bertscore)):
            judge = _Judge(contest, sampling)
            scores += judge.scores()
            differences += judge.differences(tasks.about.get("contrasts", []))
    scored = pd.DataFrame(scores, columns=_SCORES).astype({"asked": "Int64", "missing": "Int64"})
    ours, theirs = _by_definition(scored)
    our_gaps, their_gaps = _by_definition(pd.DataFrame(differences, columns=_DIFFERENCES))
    return AppraisalScores(
        ours, our_gaps, _counts(asked), truth, _absent(ours, asked), theirs, their_gaps
    )


def _by_definition(rows: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows by our definitions, and those by CAREBench's."""
    theirs = rows["metric"].str.startswith(carebench.PREFIX).astype(bool)
    return rows[~theirs].reset_index(drop=True), rows[theirs].reset_index(drop=True)


def _contests(
    rows: pd.DataFrame, task: str, about: Mapping[str, Any], bertscore: str | None
) -> Iterator[Contest]:
    width = checked_width(rows, task, about) if task in NUMERIC else 1.0
    original = rows[rows["changed"] == ""]
    if (original["role"] == "").any():
        answers = Answers(original, task)
        similarity = texts.load_bertscore(bertscore) if bertscore and task == "reasoning" else None
        yield from contests.against_truth(answers, width, similarity)
        if task in NUMERIC:
            yield from contests.against_observers(answers, width)
        if task == "labels":
            yield from contests.against_offered_labels(answers, about.get("labels", {}))
    has_changes = about.get("counterfactual_base") is not None or about.get("counterfactual_bases")
    if task != "reasoning" and has_changes:
        yield from contests.of_changes(rows, task, about)


class _Judge:
    """The rows of one contest."""

    def __init__(self, contest: Contest, sampling: Sampling) -> None:
        self._contest, self._sampling = contest, sampling
        self._kept: dict[tuple[Marks, bytes], list[Scores]] = {}

    def scores(self) -> Iterator[dict[str, Any]]:
        contest, grid = self._contest, self._contest.grid
        for entrant, marks in contest.models.items():
            whose = {"kind": "model", "respondent": entrant[0], "arm": entrant[1]}
            for row, columns, (scores,) in self._rows(grid.asked[entrant] > 0, marks):
                counts = {
                    "asked": grid.asked[entrant][:, columns].sum(),
                    "missing": grid.missing[entrant][:, columns].sum(),
                }
                yield whose | row | counts | self._summary(scores, row)
        for name, other in ((OBSERVERS, contest.observers), (BASELINE, contest.baseline)):
            if other is not None:
                whose = {"kind": name, "respondent": name, "arm": ""}
                for row, _, (scores,) in self._rows(other.marked, other):
                    yield whose | row | self._summary(scores, row)

    def differences(self, contrasts: Sequence[Mapping[str, str]]) -> Iterator[dict[str, Any]]:
        for entrant in self._contest.models:
            for against, second, ours, theirs in self._rivals(entrant, contrasts):
                whose = {"respondent": entrant[0], "arm": entrant[1]}
                whose |= {"against": against, "second": second}
                for row, _, (a, b) in self._rows(ours.marked & theirs.marked, ours, theirs):
                    both = {"first_score": a[0], "second_score": b[0]}
                    yield whose | row | both | self._summary(a - b, row)

    def _rivals(
        self, entrant: Entrant, contrasts: Sequence[Mapping[str, str]]
    ) -> Iterator[tuple[str, str, Marks, Marks]]:
        contest, (respondent, arm) = self._contest, entrant
        own = contest.models[entrant]
        yield BASELINE, "", *contest.beside_baseline.get(entrant, (own, contest.baseline))
        if contest.observers is not None:
            yield OBSERVERS, "", contest.as_observers.get(entrant, own), contest.observers
        for second in (each["second"] for each in contrasts if each["first"] == arm):
            if (respondent, second) in contest.models:
                yield "arm", second, own, contest.models[respondent, second]

    def _rows(
        self, wanted: np.ndarray, *marks: Marks
    ) -> Iterator[tuple[dict[str, Any], list[int], list[np.ndarray]]]:
        """For each group with a wanted question, and each metric: every side's resampled scores."""
        if not wanted.any():
            return
        used = np.logical_and.reduce([each.marked for each in marks])
        sides = [self._resampled(each, used) for each in marks]
        for i, ((target, changed), columns) in enumerate(self._contest.groups.items()):
            if wanted[:, columns].any():
                row = {"task": self._contest.task, "target": target, "changed": changed}
                size = {
                    "stories": used[:, columns].any(1).sum(),
                    "questions": used[:, columns].sum(),
                }
                for metric in sides[0][i]:
                    scores = [side[i][metric] for side in sides]
                    yield row | size | {"metric": metric}, columns, scores

    def _resampled(self, marks: Marks, used: np.ndarray) -> list[Scores]:
        """The same questions give the same resamples, which is what pairs a difference."""
        if (key := (marks, used.tobytes())) not in self._kept:
            groups = list(self._contest.groups.values())
            self._kept[key] = marks.scores(used, groups, self._sampling.seed)
        return self._kept[key]

    def _summary(self, scores: np.ndarray, row: Mapping[str, Any]) -> dict[str, float | str]:
        return summarise(scores, row["stories"], self._sampling.interval)


def _counts(asked: pd.DataFrame) -> pd.DataFrame:
    keys = ["respondent", "arm", "task"]
    outcomes = {"asked": 1} | {outcome: asked["outcome"] == outcome for outcome in OUTCOMES}
    return asked[keys].assign(**outcomes).groupby(keys, sort=False).sum().reset_index()


def _absent(scores: pd.DataFrame, asked: pd.DataFrame) -> dict[str, str]:
    absent = {}
    if not (scores["metric"] == "wasserstein").any():
        numeric = asked[asked["task"].isin(NUMERIC) & (asked["changed"] == "")]
        if numeric.empty:
            reason = "No ratings or intensities were asked for."
        elif numeric.duplicated(["respondent", "arm", "task", "unit", "target"]).any():
            reason = "No story that was asked about has ratings from two observers or more."
        else:
            reason = (
                "Each question was asked once, so there is no distribution of answers to set "
                "against the observers'. That takes repeated samples, at a temperature above 0."
            )
        absent["distributions"] = reason
    if (scores["changed"] == "").all():
        absent["changes"] = (
            "No counterfactual stories were asked about."
            if (asked["changed"] == "").all()
            else "No arm gives the answers to the original stories, from which changes are taken."
        )
    return absent
