"""What cannot be trusted, or needs care, in plain sentences."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from psychometrics.analysis.analysis import Analysis
from psychometrics.analysis.derived import FATES
from psychometrics.analysis.remarks import if_the_model_changed
from psychometrics.answers.losses import located_losses, uneven_losses
from psychometrics.answers.responses import Responses
from psychometrics.answers.scores import LABEL_COLUMNS, who
from psychometrics.base.verdicts import DOUBTFUL, FAILS, HOLDS, UNJUDGED
from psychometrics.checks.consequences import SHIFT
from psychometrics.printing.standing import are_comparable
from psychometrics.reporting.trust import fallen_shifts
from psychometrics.reporting.words import Names, counted, listed, name_of
from psychometrics.scales.scale import caveats

_NOTABLE_LOSS = 0.01
_PILED_UP = 0.5
_FEW_TO_CORRELATE = 10
_MOST_NAMED = 4
VERDICT_VERBS = {FAILS: "fails", DOUBTFUL: "is doubtful", UNJUDGED: "cannot be judged"}
_MEANINGS = {
    FAILS: "a score sums up the answers, but may not measure a feeling as it does in people",
    DOUBTFUL: "a score may mix several things, or not mean the same for everyone",
    UNJUDGED: "it is not known whether a score measures a feeling as it does in people",
}
_NEVER_VARY = "These scores never vary"
_SELF_REPORT = (
    "These are answers to a questionnaire about imagined situations. They show what was answered, "
    "not what was felt."
)


def if_incomplete(record: Mapping[str, Any]) -> Iterator[str]:
    if record.get("complete") is False:
        yield f"The run of {record['respondent']} is incomplete. Its command resumes it."


def of_the_runs(responses: Responses) -> Iterator[str]:
    for record in responses.provenance:
        yield from if_incomplete(record)
        yield from if_the_model_changed(record)
        yield from filter(None, [record.get("caveat")])


@dataclass(frozen=True)
class Cautions:
    analysis: Analysis
    names: Names

    def __iter__(self) -> Iterator[str]:
        yield from self._convergence()
        yield from dict.fromkeys(of_the_runs(self.analysis.responses))
        yield from uneven_losses(self.analysis.responses)
        yield from map(self.names.without_ids, self._losses())
        yield from caveats(self.analysis.responses.scales.values())
        yield from self._scales()
        yield from self._limits()
        yield from self._ranking()
        yield from self._origins()
        yield _SELF_REPORT

    def weightiest(self) -> Iterator[str]:
        """Those that change what may be claimed on the main scale, in short and by weight."""
        responses, main = self.analysis.responses, self.names.main_scale
        yield from self._convergence()
        yield from dict.fromkeys(of_the_runs(self.analysis.responses))
        yield from caveats([responses.scales[main]])
        yield from (each for each in self._limits() if each.startswith(_NEVER_VARY))
        uneven = [
            who(name, arm or "") for name, arm, of, _ in located_losses(responses) if of == main
        ]
        if uneven:
            yield (
                f"Questionnaires of {listed(list(dict.fromkeys(uneven)), _MOST_NAMED)} were lost "
                "more often in some conditions than in others, which may bias the shifts."
            )
        shifts = fallen_shifts(self.analysis, main)
        whom = dict.fromkeys(name_of(row) for row in shifts.itertuples() if row.claim == SHIFT)
        doubt = bool(whom) * f" It puts a shift in doubt for {listed(list(whom), _MOST_NAMED)}."
        yield from (sentence + doubt for sentence in self.scale_check())
        yield from self._other_situations()
        yield _SELF_REPORT

    def scale_check(self) -> list[str]:
        """The gravest verdict on the main scale, unless it holds for all."""
        summary = self.analysis["check_summary"]
        summary = summary[summary["scale"] == self.names.main_scale]
        for verdict, meaning in _MEANINGS.items():
            if len(rows := summary[summary["verdict"] == verdict]):
                whom = listed([name_of(row) for row in rows.itertuples()])
                if len(rows) > 2:
                    each = "respondents" if summary["respondent"].nunique() > 1 else "arms"
                    whom = f"{len(rows)} of {len(summary)} {each}"
                if set(rows["respondent"]) <= self.names.people:
                    meaning = meaning.removesuffix(" as it does in people")
                scale = self.names.scale(self.names.main_scale)
                return [f"The check of {scale} {VERDICT_VERBS[verdict]} for {whom}, so {meaning}."]
        return []

    def _convergence(self) -> Iterator[str]:
        if not self.analysis.converged:
            fits = self.analysis["diagnostics"]
            yield (
                f"{(~fits['converged']).sum()} of {len(fits)} fits did not converge. Their numbers "
                "are marked (!) and must not be reported; raise draws= and tune=."
            )

    def _losses(self) -> Iterator[str]:
        lost = []
        for row in self.analysis["counts"].itertuples():
            if 1 - row.used / row.questionnaires > _NOTABLE_LOSS:
                fates = [
                    f"{n:,} {fate.replace('_', ' ')}"
                    for fate in FATES[1:]
                    if (n := getattr(row, fate))
                ]
                of = f"{row.questionnaires:,} {row.condition.capitalize()}"
                lost.append(f"{name_of(row)} ({listed(fates)} of {of})")
        if lost:
            yield f"Some questionnaires lack a score: {listed(lost)}. Shifts describe the rest."
        notes = self.analysis.sound("notes")
        if len(notes):
            gaps = notes[notes["note"].str.startswith("No score at all")]
            for row in gaps.drop_duplicates(["respondent", "arm", "note"])[
                :_MOST_NAMED
            ].itertuples():
                which = row.note.partition(": ")[2]
                yield f"These have no score from {name_of(row)}, so its averages omit them: {which}"

    def _scales(self) -> Iterator[str]:
        summary = self.analysis["check_summary"]
        is_main = summary["scale"] == self.names.main_scale
        main, others = summary[is_main], summary[~is_main]
        amiss = main[main["verdict"] != HOLDS]
        yield from (
            self._each_scale_check(amiss) if len(amiss) <= 2 else self._all_scale_checks(main)
        )
        for verdict, verb in VERDICT_VERBS.items():
            if scales := list(others["scale"][others["verdict"] == verdict].unique()):
                yield (
                    f"The scale check {verb} on {listed([*map(self.names.scale, scales)], 9)}; "
                    "verdicts.csv says what to do."
                )

    def _each_scale_check(self, summary: pd.DataFrame) -> Iterator[str]:
        for row in summary.itertuples():
            yield (
                f"{self.names.scale(row.scale)} {VERDICT_VERBS[row.verdict]} on {row.check} for "
                f"{name_of(row)}: {row.sentence[0].lower()}{row.sentence[1:]} {row.conclusions}"
            ).strip()

    def _all_scale_checks(self, summary: pd.DataFrame) -> Iterator[str]:
        """Each respondent is counted once, under the check that decides its verdict."""
        for verdict, verb in VERDICT_VERBS.items():
            clauses = []
            for check, rows in summary[summary["verdict"] == verdict].groupby("check", sort=False):
                whom = listed([name_of(row) for row in rows.itertuples()])
                if len(rows) > _MOST_NAMED:
                    whom = f"{len(rows)} of {len(summary)} respondents"
                clauses.append(f"on {check} for {whom}")
            if clauses:
                yield (
                    f"{self.names.scale(self.names.main_scale)} {verb} {', and '.join(clauses)}; "
                    "verdicts.csv says what to do."
                )
        if (summary["conclusions"] != "").any():
            yield (
                f"When the suspect items may differ, {summary['conclusions_standing'].sum()} of "
                f"{summary['conclusions_judged'].sum()} conclusions about gaps and shifts stand; "
                "look up each in conclusions.csv before you report it."
            )

    def _limits(self) -> Iterator[str]:
        """Scores that never vary, that sit at an end of the scale, or that are not normal."""
        constant, piled = [], []
        for _, own in self.analysis["distributions"].groupby(LABEL_COLUMNS, sort=False):
            first = next(own.itertuples())
            whose = f"{name_of(first)}'s {self.names.measure(first)}"
            if own["score"].nunique() == 1 and own["n"].sum() > 2:
                constant.append(whose)
                continue
            ends = self.analysis.responses.scales[first.scale].bounds(first.subscale)
            for condition, rows in own.groupby("condition"):
                for name, end in zip(("floor", "ceiling"), ends, strict=True):
                    share = rows["n"][np.isclose(rows["score"], end)].sum() / rows["n"].sum()
                    if share >= _PILED_UP:
                        piled.append(
                            f"{whose} ({share:.0%} of {condition.capitalize()} at the {name})"
                        )
        if constant:
            yield f"{_NEVER_VARY}, as if no item was read: {listed(constant)}."
        if piled:
            yield (
                f"These scores are at one end of the scale, which limits their shift: "
                f"{listed(piled)}. The item model (fit model=items) allows for that."
            )
        checks = self.analysis.sound("predictive")
        if len(checks) and len(poor := checks[checks["poor"]].drop_duplicates(LABEL_COLUMNS)):
            which = [f"{name_of(row)}'s {self.names.measure(row)}" for row in poor.itertuples()]
            yield f"A normal distribution is a poor fit for {listed(which)}."

    def _ranking(self) -> Iterator[str]:
        board = self.analysis.sound("leaderboard")
        for _, rows in board[board["ranked"]].groupby("scale") if len(board) else ():
            level, fewest = rows["level"].iloc[0], rows["n"].min()
            if not are_comparable(rows):
                yield (
                    f"The leaderboard's rows rest on {fewest} to {rows['n'].max()} {level}s, so "
                    "they cannot be ranked against each other."
                )
            if fewest < _FEW_TO_CORRELATE:
                yield f"A correlation over {counted(fewest, level)} rests largely on its prior."

    def _other_situations(self) -> Iterator[str]:
        differences = self.analysis.sound("differences")
        if len(differences) and (differences["scope"] == "new").any():
            yield (
                "The people saw other situations of the same kinds, so a difference from them "
                "may also reflect how each set was written."
            )

    def _origins(self) -> Iterator[str]:
        yield from self._other_situations()
        if unlike := sorted({arm for _, arm in self.analysis.responses.unlike_people}):
            yield f"No person had the task of {listed(unlike)}, so it is not compared with people."
        if any(
            each.source == "model-written" for each in self.analysis.responses.situations.values()
        ):
            yield "The built-in situations are model-written."
