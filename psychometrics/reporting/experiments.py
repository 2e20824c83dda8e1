"""An experiment's contrasts in a report: the sentences, the tables and the figures."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd

from psychometrics.analysis.analysis import Analysis
from psychometrics.answers.scores import OWN_EMOTION, who
from psychometrics.answers.unmade_contrasts import unmade_among
from psychometrics.printing import layout
from psychometrics.printing.contrasts import headline
from psychometrics.reporting import drawings, words
from psychometrics.reporting.canvas import INK, height_of, wrapped
from psychometrics.reporting.document import (
    Block,
    Figure,
    Folded,
    Gallery,
    Points,
    Table,
    file_name,
)
from psychometrics.reporting.figures import ENDS, drawn_part
from psychometrics.reporting.tabulating import table_of
from psychometrics.reporting.words import NONE, Names, counted, estimate, listed, name_of, number

_MOST_AT_A_GLANCE = 24
_MOST_NAMED = 2
_VERDICTS = (
    "No change: the interval lies within the margin, which is half the SD of the Default scores "
    "unless margin= sets it. Slightly: it does, and excludes 0. Too little data: it allows both 0 "
    "and more than the margin."
)


def paper_test_cell(row: Any) -> str:
    if pd.isna(row.p):
        return NONE
    p = layout.p_value(row.p)
    return f"{number(row.observed, 1, '+')}, p {'< ' + p[1:] if p[0] == '<' else '= ' + p}"


def forest_figure(
    name: str, title: str, rows: pd.DataFrame, labels: list[str], axis: str
) -> Figure:
    labels, shown = (
        [wrapped(label, 27) for label in labels],
        drawn_part(rows, *ENDS, "margin", "level"),
    )
    draw = partial(drawings.estimates, shown, labels, INK, axis)
    return Figure(name, title, draw, 0.7 + height_of(labels), scales=list(rows.get("scale", ())))


@dataclass(frozen=True)
class Experiments:
    analysis: Analysis
    names: Names

    @property
    def _interval(self) -> str:
        return words.interval(self.analysis.options.sampling.interval)

    def _split(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The headline rows of arms, and those of indirect scales."""
        rows = headline(self.analysis["contrasts"])
        return rows[rows["contrast"] != OWN_EMOTION], rows[rows["contrast"] == OWN_EMOTION]

    def answer(self) -> Iterator[str]:
        if "contrasts" not in self.analysis.tables:
            return
        yield from self._unmade()
        if self.analysis["contrasts"].empty:
            return
        of_arms, indirect = self._split()
        matters = (of_arms["level"] != "default") | of_arms["verdict"].isin(("higher", "lower"))
        of_arms = of_arms[of_arms["converged"] & matters]
        for (respondent, name), rows in of_arms.groupby(["respondent", "contrast"], sort=False):
            clauses = [
                f"{self.names.subscale(row)} {estimate(row, '', words.decimals(rows), '+')} "
                f"({row.verdict})"
                for row in rows.itertuples()
            ]
            whose = f" for {respondent}" * (of_arms["respondent"].nunique() > 1)
            yield f"Contrast {name}{whose}, in points: {listed(clauses, 8)}."
        for respondent, rows in _totals(indirect).groupby("respondent", sort=False):
            clauses = [
                f"{verdict} on {listed(list(dict.fromkeys(self._scale_names(own, rows))), 12)}"
                for verdict, own in rows.groupby("verdict", sort=False)
            ]
            yield f"After each scale's own emotion, {respondent} shows: {'; '.join(clauses)}."
        yield from self._survival()

    def summary(self) -> list[str]:
        """The same sentences, with what is missing first, and then what sums up many contrasts."""
        return list(dict.fromkeys([*self._unmade(), *self._survival(), *self.answer()]))

    def _unmade(self) -> Iterator[str]:
        """As one entry, so that a screen with room for only one names them all."""
        if "contrast_notes" not in self.analysis.tables:
            return
        rows = unmade_among(self.analysis["contrast_notes"])
        several = len(self.analysis.responses.respondents) > 1
        notes = [f"{row.respondent}: " * several + row.note for row in rows.itertuples()]
        if notes := list(dict.fromkeys(notes)):
            yield from ["No contrast can be made."] * self.analysis["contrasts"].empty
            more = f" contrast_notes.csv has {len(notes) - _MOST_NAMED} more."
            yield " ".join(notes[:_MOST_NAMED]) + more * (len(notes) > _MOST_NAMED)

    def figure(self) -> Figure | None:
        """Every contrast's overall row, or else the indirect scales."""
        if self.analysis["contrasts"].empty:
            return None
        of_arms, indirect = self._split()
        rows, title = of_arms[of_arms["level"] == "overall"], "Contrasts between the arms' shifts"
        if rows.empty:
            return next(self._indirect_figures(_totals(indirect)), None)
        if len(rows) > _MOST_AT_A_GLANCE:
            rows, title = rows[:_MOST_AT_A_GLANCE], f"{title} (the first {_MOST_AT_A_GLANCE})"
        several = rows["respondent"].nunique() > 1
        score = self.names.measure if rows["scale"].nunique() > 1 else self.names.subscale
        labels = [
            f"{row.respondent}, " * several + f"{row.contrast}: {score(row)}"
            for row in rows.itertuples()
        ]
        title += f": {rows['respondent'].iloc[0]}" * (not several)
        return forest_figure("contrasts", title, rows, labels, self._axis)

    @property
    def _axis(self) -> str:
        return f"points, with {self._interval};\ngrey is the margin"

    def _survival(self) -> Iterator[str]:
        survival = self.analysis.sound("robustness")
        for respondent, rows in survival.groupby("respondent") if len(survival) else ():
            total, kept, turned = (rows[name].sum() for name in ("conclusions", "kept", "reversed"))
            yield (
                f"Over the {counted(rows['arm'].nunique(), 'variant')}, {respondent}'s conclusions "
                f"hold in {kept} of {total} cases, and are reversed in {turned}."
                if total
                else f"{respondent} has no clear shift whose robustness could be tested."
            )

    def _scale_names(self, own: pd.DataFrame, among: pd.DataFrame) -> Iterator[str]:
        """A scale's name stands for its subscales if they all agree."""
        for row in own.itertuples():
            whole = (own["scale"] == row.scale).sum() == (among["scale"] == row.scale).sum()
            yield self.names.scale(row.scale) if whole else self._measure_in_arm(row)

    def _measure_in_arm(self, row: Any) -> str:
        return who(self.names.measure(row), row.first)

    def blocks(self) -> Iterator[Block]:
        of_arms, indirect = self._split()
        if len(of_arms):
            yield (
                "A contrast is one arm's shift minus another's, or with one arm its shift from "
                "Default. Where arms have their own Default scores, those are contrasted too. "
                "Arms that share situations and item orders are compared pair by pair. "
                "The paper's test takes them as independent samples."
            )
            yield self._table("arms", "Contrasts between arms", of_arms)
            yield Gallery(list(self._figures()))
        if len(indirect):
            yield "Each indirect scale, after the situations of the emotion that it measures."
            yield self.indirect()
            yield Gallery(list(self._indirect_figures(_totals(indirect))))
            yield Folded(
                "Every subscale",
                [
                    self._table(
                        "indirect-subscales", "Indirect scales and their subscales", indirect
                    )
                ],
            )
        if "robustness" in self.analysis.tables:
            yield from self._robustness()
        notes = self.analysis["contrast_notes"].drop_duplicates(["respondent", "arm", "note"])
        if len(notes):
            yield Points([f"{name_of(row)}: {row.note}" for row in notes.itertuples()])

    def indirect(self) -> Table:
        return self._table(
            "own-emotion", "Indirect scales on their own emotion", _totals(self._split()[1])
        )

    def _table(self, name: str, title: str, rows: pd.DataFrame) -> Table:
        places = words.decimals(rows)
        text = (
            {"respondent": lambda row: row.respondent} if rows["respondent"].nunique() > 1 else {}
        )
        if (rows["contrast"] == OWN_EMOTION).all():
            text["situations"] = lambda row: f"{row.name} [{row.first}]" if row.first else row.name
        else:
            text["contrast"] = lambda row: row.contrast
        return table_of(
            name,
            title + f": {rows['respondent'].iloc[0]}" * ("respondent" not in text),
            rows,
            text | {"score": self.names.measure},
            {
                "difference": lambda row: estimate(row, "", places, "+"),
                "margin": lambda row: number(row.margin),
                "verdict": lambda row: row.verdict,
                "paper's test": paper_test_cell,
            },
            note=(
                f"Posterior mean [{self._interval}], in points, on the situations tested. "
                f"{_VERDICTS}"
            ),
        )

    def _figures(self) -> Iterator[Figure]:
        rows = self.analysis["contrasts"].query(
            "contrast != @OWN_EMOTION and level in ('overall', 'emotion') and scope == 'tested'"
        )
        for key, own in rows.groupby(["respondent", "scale", "contrast"], sort=False):
            if own["name"].nunique() == 2:  # One emotion says the same as the overall row.
                own = own[own["level"] == "overall"]
            labels = [
                self.names.subscale(row) if row.level == "overall" else row.name
                for row in own.itertuples()
            ]
            yield forest_figure(
                file_name("contrast", *key),
                f"{key[2]}: {key[0]}, {self.names.scale(key[1])}",
                own,
                labels,
                self._axis,
            )

    def _indirect_figures(self, rows: pd.DataFrame) -> Iterator[Figure]:
        for respondent, own in rows.groupby("respondent", sort=False):
            ends = {end: own[end] / own["margin"] for end in ("mean", "lower", "upper", "margin")}
            yield forest_figure(
                file_name("own-emotion", respondent),
                f"Indirect scales on their own emotion: {respondent}",
                own.assign(**ends),
                [self._measure_in_arm(row) for row in own.itertuples()],
                f"shift in margins,\nwith {self._interval}",
            )

    def _robustness(self) -> Iterator[Block]:
        shares = self.analysis["robustness_shares"]
        shares = shares.assign(**{end: 100 * shares[end] for end in ("mean", "lower", "upper")})
        yield table_of(
            "robustness",
            "Do the conclusions survive?",
            self.analysis["robustness"],
            {"respondent": name_of, "score": self.names.measure},
            {
                "overall shift": lambda row: estimate(row, "", 1, "+"),
                "kept": lambda row: f"{row.kept} of {row.conclusions}",
                "unclear": lambda row: str(row.unclear),
                "reversed": lambda row: str(row.reversed),
            },
            note=(
                "A conclusion is an overall or emotion's shift whose interval excludes 0 in the "
                "usual arm."
            ),
        )
        yield table_of(
            "robustness-shares",
            "Shares of the variance of a shift, in percent",
            shares,
            {"respondent": lambda row: row.respondent, "score": self.names.measure}
            | {"source": lambda row: row.source},
            {
                "share": lambda row: estimate(row, "", 0),
                "SD in points": lambda row: number(row.points),
            },
            note=(
                "Variants are tried one at a time, so a share describes only these variants, and "
                "includes no interaction between them."
            ),
        )
        yield Gallery(
            [
                forest_figure(
                    file_name("robustness", *key),
                    f"Shares of the variance: {who(*key[:2])}, "
                    f"{self.names.measure(next(own.itertuples()))}",
                    own,
                    list(own["source"]),
                    f"percent, with {self._interval}",
                )
                for key, own in shares.groupby(
                    ["respondent", "arm", "scale", "subscale"], sort=False
                )
            ]
        )


def _totals(rows: pd.DataFrame) -> pd.DataFrame:
    """Each scale's total, or its subscales if it has none."""
    is_total = rows["subscale"] == "overall"
    return rows[is_total | ~is_total.groupby(rows["scale"]).transform("any")]
