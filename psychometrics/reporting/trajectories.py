"""Conversations in a report: the trajectories come first."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from types import SimpleNamespace
from typing import Any
from urllib.parse import urlencode

import pandas as pd

from psychometrics.analysis.analysis import Analysis
from psychometrics.analysis.steps import on_steps_only
from psychometrics.answers.covariates import as_labels
from psychometrics.answers.dialogues import CUT_OFF, TRIMMED
from psychometrics.answers.scores import LABEL_COLUMNS
from psychometrics.base.verdicts import FAILS
from psychometrics.checks.quality import PATTERNS
from psychometrics.reporting import curves, methods, traits, words
from psychometrics.reporting.cautions import Cautions, of_the_runs
from psychometrics.reporting.caveats import with_caveats
from psychometrics.reporting.document import (
    Block,
    Figure,
    FirstScreen,
    Folded,
    Gallery,
    Points,
    Section,
    Table,
    file_name,
)
from psychometrics.reporting.findings import Findings
from psychometrics.reporting.replies.pages import pages_of
from psychometrics.reporting.sections import Sections
from psychometrics.reporting.tabulating import table_of
from psychometrics.reporting.words import Names, estimate, listed, name_of
from psychometrics.scales.scale import caveats
from psychometrics.scales.translations import original_id

_TITLE = "How do the scores change over the steps?"
_BY_SCORE = ["respondent", "scale", "subscale"]
_MEASURES = (
    "The peak is the largest change from the first step, up or down. Build-up is the mean change "
    "from one repetition of a step to the next. The share remaining is the last step's change as a "
    "share of the peak."
)
_HISTORIES = {
    CUT_OFF: "follow a reply that was cut off at the token limit",
    TRIMMED: "may have been answered without a part of their history, which the server dropped",
}
_CHECKS = (
    "A score measures a feeling only if its items agree with each other (reliability) and fall "
    "into the intended subscales (structure). These checks are of {steps}, and do not "
    "test whether the items work alike at every step."
)
_SELF_REPORT = (
    "These are answers to a questionnaire. A model is sent the whole dialogue anew each time, so a "
    "score that lasts shows how it reads that text, and not a feeling that it keeps."
)


def findings(analysis: Analysis) -> Findings:
    if reason := analysis.absent.get("trajectories"):
        caution = f"No trajectory could be estimated. {reason}"
        return Findings(cautions=[caution], sections=[Section("steps", _TITLE, absent=reason)])
    own = Trajectories(analysis, Names(analysis.responses))
    blocks = [with_caveats(block, analysis.responses.scales) for block in own.blocks()]
    sentences, cautions = list(own.sentences()), list(own.cautions())
    first = next(block for block in blocks if isinstance(block, Gallery)).figures[0]
    key = f"Lines are means with {own.interval}s. Faint dots are single questionnaires"
    key += ", and lead to their transcripts." if any(first.links) else "."
    return Findings(
        answer=sentences,
        cautions=cautions,
        sections=[Section("steps", _TITLE, blocks, label="Steps")],
        first=FirstScreen(first, key, sentences, cautions),
        converged=analysis.converged,
        methods=" ".join(own.methods()),
    )


def scales(sections: Sections) -> Iterator[Block]:
    summary = sections.analysis["check_summary"]
    steps = [
        f"“{step}”"
        + f" for {listed([*map(name_of, own.itertuples())], 9)}" * (own.size < summary.size)
        for step, own in summary.groupby("step", sort=False)
    ]
    return traits.scales(sections, _CHECKS.format(steps=f"the answers at {'; '.join(steps)}"))


@dataclass(frozen=True)
class Trajectories:
    analysis: Analysis
    names: Names

    @property
    def interval(self) -> str:
        return words.interval(self.analysis.options.sampling.interval)

    @cached_property
    def _by_score(self) -> list[pd.DataFrame]:
        """Within each respondent, the score that changes most comes first."""
        table, scales = self.analysis["trajectories"], self.analysis.responses.scales

        def place(rows: pd.DataFrame) -> tuple[int, float]:
            respondent, scale, subscale = rows[_BY_SCORE].iloc[0]
            low, high = scales[scale].bounds(subscale)
            rank = list(table["respondent"].unique()).index(respondent)
            return rank, -rows["change"].abs().max() / (high - low)

        return sorted((rows for _, rows in table.groupby(_BY_SCORE, sort=False)), key=place)

    def _of(self, name: str, rows: pd.DataFrame) -> pd.DataFrame:
        table = self.analysis.sound(name)
        return table.merge(rows[_BY_SCORE][:1]) if len(table) else table

    def sentences(self) -> Iterator[str]:
        for rows in self._by_score:
            summary, contrasts = (
                self._of(f"trajectory_{x}", rows) for x in ("summary", "contrasts")
            )
            arms = [self._of_an_arm(own) for _, own in summary.groupby("arm", sort=False)]
            changes = contrasts[contrasts["measure"] == "change"]
            last = changes.groupby(["arm", "against"], sort=False).tail(1)
            differences = [
                f"At “{x.step}”, the change in {x.arm} minus that in {x.against} is "
                f"{estimate(x, sign='+')}."
                for x in last.itertuples()
            ]
            yield from [*arms[:1], *differences, *arms[1:]]
        for row in self.analysis.sound("evoked_step").itertuples():
            yield (
                f"After the situation alone, {name_of(row)}'s {self.names.measure(row)} shifts by "
                f"{estimate(row, sign='+')}, and {self.names.whose(row.reference)} by "
                f"{estimate(row, 'reference_', sign='+')}."
            )

    def _of_an_arm(self, rows: pd.DataFrame) -> str:
        first, parts = next(rows.itertuples()), []
        for row in rows.itertuples():
            if row.measure == "peak" and row.note:
                parts.append("shows no clear change from the first step")
            elif row.measure == "peak":
                verb = "rises" if row.mean > 0 else "falls"
                parts.append(f"{verb} most at “{row.step}”, by {estimate(row, sign='+')} points")
            elif row.measure == "build-up":
                parts.append(f"changes by {estimate(row, sign='+')} with each further “{row.step}”")
            elif not row.note:
                parts.append(f"keeps {_share(row)} of that at “{row.step}”")
        where = f"In the arm {first.arm}, " * bool(first.arm)
        return f"{where}{first.respondent}'s {self.names.measure(first)} {listed(parts)}."

    def cautions(self) -> Iterator[str]:
        responses, table = self.analysis.responses, self.analysis.responses.table
        if not self.analysis.converged:
            yield "A fit did not converge, and its rows are marked. Raise draws= and tune=."
        yield from of_the_runs(responses)
        is_checked = on_steps_only(self.analysis) and "checks" in self.analysis.tables
        yield from self._patterns() if is_checked else ()
        yield from self._notes()
        for history, meaning in _HISTORIES.items():
            if count := (table.get("history", pd.Series()) == history).sum():
                yield f"{count:,} of {len(table):,} questionnaires {meaning}."
        stepless = set(responses.respondents) - set(self.analysis["trajectories"]["respondent"])
        if stepless - self.names.people:
            yield f"No trajectory for {listed(sorted(stepless))}. Report those answers apart."
        yield from caveats(responses.scales.values())
        yield from Cautions(self.analysis, self.names).scale_check() if is_checked else ()
        if not responses.are_people:
            yield _SELF_REPORT

    def _patterns(self) -> Iterator[str]:
        rows = self.analysis["verdicts"]
        failed = rows[(rows["check"] == PATTERNS.name) & (rows["verdict"] == FAILS)]
        if whom := list(dict.fromkeys(map(name_of, failed.itertuples()))):
            yield (
                f"Many of the last questionnaires of {listed(whom, 4)} count 1, 2, 3 or give one "
                "answer throughout, as if the items were not read."
            )

    def _notes(self) -> Iterator[str]:
        rows, fits = self.analysis["regression_notes"], len(self._by_score)
        for note, own in rows.groupby("note", sort=False):
            whose = [f"{x.respondent}'s {self.names.measure(x)}" for x in own.itertuples()]
            yield f"{listed(whose, 3)}: {note}" if len(own) < fits else str(note)

    def blocks(self) -> Iterator[Block]:
        yield Gallery([self._figure(rows) for rows in self._by_score])
        yield _MEASURES
        yield self._table(
            *("trajectory-summary", "Peak, build-up and what remains", "trajectory_summary"),
            text={"measure": lambda row: row.measure, "step": lambda row: row.step},
            numbers={"estimate": _measure},
        )
        if len(self.analysis["trajectory_contrasts"]):
            yield self._table(
                *("trajectory-contrasts", "Each arm against its control", "trajectory_contrasts"),
                text={"minus": lambda x: x.against, "in the": lambda x: f"{x.measure}: {x.step}"},
                numbers={"difference": lambda row: estimate(row, sign="+")},
            )
        yield from self._beside_people()
        every = self._table(
            *("trajectories", "Every step", "trajectories"),
            text={"step": lambda row: row.step},
            numbers={
                "n": lambda row: f"{row.n:,}",
                "observed": lambda row: words.number(row.observed),
            }
            | {"mean": estimate, "change": _change},
        )
        yield Folded("Every step's mean and change", [every], prints=True)
        yield Points(list(self._formulas()))

    def _beside_people(self) -> Iterator[Block]:
        if reason := self.analysis.absent.get("evoked_step"):
            yield f"The Evoked step is not set beside people. {reason}"
        elif "evoked_step" in self.analysis.tables:
            yield self._table(
                *("evoked-step", "The shift after the situation, beside people's", "evoked_step"),
                text={"people": lambda row: row.reference},
                numbers={
                    "shift": lambda row: estimate(row, sign="+"),
                    "people's": lambda row: estimate(row, "reference_", sign="+"),
                    "difference": lambda row: estimate(row, "difference_", sign="+"),
                },
                note="From the score model, on the situations or kinds that both saw. Unlike in "
                "the paper, the model replied to the situation before it was asked.",
            )

    def _table(
        self, name: str, title: str, source: str, text: Any, numbers: Any, note: str = ""
    ) -> Table:
        rows = self.analysis[source]
        whose = {x: (lambda row, x=x: getattr(row, x)) for x in LABEL_COLUMNS[:2]}
        whose = {x: cell for x, cell in whose.items() if (rows[x] != "").any()}
        if rows["respondent"].nunique() == 1:
            del whose["respondent"]
        note = f"Posterior mean [{self.interval}], in scale points. {note}".strip()
        if "share remaining" in set(rows.get("measure", ())):
            note += " A share is its posterior median."
        return table_of(
            name, title, rows, {"score": self.names.measure} | whose | text, numbers, note=note
        )

    def _figure(self, rows: pd.DataFrame) -> Figure:
        first, scores = next(rows.itertuples()), self.analysis.scored.rows.dropna(subset="score")
        scales = self.analysis.responses.scales
        family = [x for x in scales if original_id(scales[x]) == original_id(scales[first.scale])]
        scores = scores[scores["scale"].isin(family)].merge(rows[["respondent", "subscale"]][:1])
        scores = scores.assign(step=as_labels(scores["step"]))
        dots = curves.some_of(scores.merge(rows[["arm", "step"]]))
        return curves.curves(
            file_name("trajectory", first.respondent, first.scale, first.subscale),
            f"{first.respondent}: {self.names.measure(first)}",
            rows,
            dots.assign(
                hover=[self._hover(each) for each in dots.to_dict("records")],
                link=[self._link(each) for each in dots.to_dict("records")],
            ),
            f"score, with {self.interval}",
        )

    def _hover(self, row: Any) -> str:
        heading = self.names.situation(row["situation"]) if row["situation"] else row["step"]
        return f"{heading}\n{row.get('dialogue') or row['person']}: {row['score']:.4g}".strip()

    @cached_property
    def _transcripts(self) -> dict[tuple[str, ...], str]:
        pages = pages_of(self.analysis.responses, self.analysis.options.prorate)
        return {place: page.file for page in pages for place in page.steps}

    def _link(self, row: Any) -> str:
        place = {name: str(row.get(name)) for name in ("respondent", "dialogue", "step")}
        file = self._transcripts.get((*place.values(),))
        return f"{file}#{urlencode(place)}" if file else ""

    def _formulas(self) -> Iterator[str]:
        formulas = self.analysis["trajectories"]["formula"].unique()
        yield from (f"The formula was {each}." for each in formulas)
        if any("+ rise |" in each for each in formulas):
            yield (
                "In it, rise is each step's observed mean change, so that a dialogue or person "
                "(unit) and a situation may follow the mean curve more or less strongly."
            )
        if any("+ place |" in each for each in formulas):
            yield "With place, the step's number from 0, each unit may also drift up or down."

    def methods(self) -> Iterator[str]:
        table = self.analysis.responses.table
        for record in self.analysis.responses.provenance:
            own = table[(table["respondent"] == record["respondent"])]
            if "steps" in record and "settings" in record:
                yield (
                    f"{record['respondent']} answered {self.names.scale(record['scale'])} in "
                    f"{own['dialogue'].nunique():,} dialogues with the steps "
                    f"{listed(record['steps'], 12)}, {methods.manner_of_asking(record)}."
                )
        yield from methods.scoring(self.analysis)
        yield "The steps' means came from a hierarchical regression with normal group effects."
        yield from self._formulas()
        yield _MEASURES
        yield f"The analysis used Evoked {methods.versions().get('evoked', '')}".rstrip() + "."


def _share(row: Any) -> str:
    mean, lower, upper = (round(100 * each) for each in (row.mean, row.lower, row.upper))
    return f"{mean}% [{lower}%, {upper}%]".replace("-", "−")


def _measure(row: Any) -> str:
    if row.measure != "share remaining":
        return estimate(row, sign="+") + ", not clear" * bool(row.note)
    return f"left out: {row.note}" if row.note else _share(row)


def _change(row: Any) -> str:
    ends = {"mean": row.change, "lower": row.change_lower, "upper": row.change_upper}
    is_first = row.change_lower == row.change_upper
    return "" if is_first else estimate(SimpleNamespace(**ends, converged=row.converged), sign="+")
