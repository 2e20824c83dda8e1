"""The tables that `check` returns, and their summary."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from psychometrics.analysis.scale_checks.comparisons import BOTH, Found
from psychometrics.analysis.scale_checks.samples import Sample
from psychometrics.answers.scores import SAMPLE_COLUMNS, Label
from psychometrics.base.errors import a_few
from psychometrics.base.files import write_table
from psychometrics.base.verdicts import (
    CORE,
    DOUBTFUL,
    FAILS,
    HOLDS,
    UNJUDGED,
    Verdict,
    sentence_of,
    worst,
)
from psychometrics.checks.consequences import CONCLUSION_COLUMNS, FALLS, GAP
from psychometrics.checks.item_differences import ITEM_COLUMNS

_PLACE = [*SAMPLE_COLUMNS, "condition", "against"]
_COLUMNS = {
    "figures": ["statistic", "target", "value", "target_name"],
    "verdicts": [each.name for each in fields(Verdict)],
    "item_invariance": [*ITEM_COLUMNS[:2], "item_name", *ITEM_COLUMNS[2:]],
    "conclusions": CONCLUSION_COLUMNS,
}
_CAUSES = {"dimensions": "structure", "congruence": "invariance"}
"""Checks that see the same problem as another, when both find one."""
_CAUSES_IF_GUESSED = {
    "reliability": "dimensions",
    "structure": "dimensions",
    "congruence": "invariance",
}
"""Without a scale file, one factor is only a first guess."""
_ITEM = re.compile(r"\bi[1-9]\d*\b")


def _empty(name: str) -> pd.DataFrame:
    return pd.DataFrame(columns=[*_PLACE, *_COLUMNS[name]])


@dataclass(frozen=True, eq=False, repr=False)
class Checks:
    """`figures` is checks.csv. `verdicts` has a row a check, and `summary` a respondent."""

    figures: pd.DataFrame
    verdicts: pd.DataFrame
    item_invariance: pd.DataFrame = field(default_factory=lambda: _empty("item_invariance"))
    """Each item's dMACS in each comparison."""
    conclusions: pd.DataFrame = field(default_factory=lambda: _empty("conclusions"))
    """Whether each gap and shift stands when the suspect items may differ."""
    notes: Mapping[tuple[Any, ...], str] = field(default_factory=dict)
    """By respondent, arm and scale. `summary` has them as a column, if there are any."""

    @classmethod
    def of(cls, found: Iterable[tuple[Sample, Found]]) -> "Checks":
        parts: dict[str, list[pd.DataFrame]] = {name: [] for name in _COLUMNS}
        notes = {}
        for sample, each in found:
            place = (sample.respondent, sample.arm, sample.scale.id, each.condition, each.against)
            if note := sample.note:
                notes[place[:3]] = note
            for name, table in _tables(sample, each).items():
                parts[name].append(table.assign(**dict(zip(_PLACE, place, strict=True))))
        tables = {
            name: pd.concat(
                [each for each in own if len(each)] or [_empty(name)], ignore_index=True
            ).reindex(columns=[*_PLACE, *_COLUMNS[name]])
            for name, own in parts.items()
        }
        tables["conclusions"] = tables["conclusions"].astype({"items_freed": "Int64"})
        return cls(**tables, notes=notes)

    @cached_property
    def summary(self) -> pd.DataFrame:
        """The worst of each core check on Evoked answers (or else Default), and of those."""
        conclusions = dict(list(self.conclusions.groupby(SAMPLE_COLUMNS)))
        sizes = self.figures[self.figures["statistic"].str.startswith("dmacs")]
        rows = []
        for key, own in self.verdicts.groupby(SAMPLE_COLUMNS, sort=False):
            main = "evoked" if "evoked" in set(own["condition"]) else "default"
            core = own[own["condition"].isin((main, BOTH)) & own["check"].isin(CORE)]
            verdicts = {name: worst(each["verdict"]) for name, each in core.groupby("check")}
            verdict, against = worst(verdicts.values()), max(core["against"])
            over_conditions = "".join(core["verdict"][core["condition"] == BOTH])
            if against:
                verdicts["invariance"] = worst(core["verdict"][core["against"] == against])
            reason = core[core["verdict"] == verdict].iloc[0]
            beside = own[(own[_PLACE] == reason[_PLACE]).all(axis=1)]
            causes = beside[beside["check"] == reason["same_cause_as"]]
            if len(causes := causes[causes["verdict"] != HOLDS]):
                reason = causes.iloc[0]
            place = [*key, main if against else BOTH, against]
            rows.append(
                dict(zip(SAMPLE_COLUMNS, key, strict=True))
                | {name: verdicts.get(name, "") for name in CORE}
                | {"against": against, "verdict": verdict}
                | reason[["check", "sentence", "threshold", "source"]].to_dict()
                | {"invariance_over_conditions": over_conditions}
                | _sizes(sizes[(sizes[_PLACE] == place).all(axis=1)])
                | _what_stands(conclusions.get(key, self.conclusions[:0]))
                | ({"note": self.notes.get(key, "")} if self.notes else {})
            )
        return pd.DataFrame(rows)

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """By the names of their files."""
        return {
            "checks": self.figures,
            "verdicts": self.verdicts,
            "check_summary": self.summary,
            "item_invariance": self.item_invariance,
            "conclusions": self.conclusions,
        }

    def write(self, folder: str | Path) -> list[str]:
        for name, table in self.tables.items():
            write_table(table, Path(folder) / f"{name}.csv")
        return [f"{name}.csv" for name in self.tables]

    def __repr__(self) -> str:
        return self.summary[[*SAMPLE_COLUMNS, *CORE, "verdict"]].to_string(index=False)


def remarks_from(summary: pd.DataFrame, labels: Iterable[Label]) -> Iterator[tuple[Label, str]]:
    """What the checks mean for these results, where a respondent's scale does not hold."""
    rows = {tuple(row[name] for name in SAMPLE_COLUMNS): row for row in summary.to_dict("records")}
    for label in labels:
        if (row := rows.get(label[:3])) and row["verdict"] != HOLDS:
            yield label, f"Scale check on {row['check']} ({row['verdict']}): {row['sentence']}"
            if row["conclusions"]:
                yield label, row["conclusions"]


def _tables(sample: Sample, found: Found) -> dict[str, pd.DataFrame]:
    names = sample.scale.short_names

    def in_target(target: str) -> str:
        return _ITEM.sub(lambda item: names.get(item[0], item[0]), target)

    def in_sentence(item: re.Match[str]) -> str:
        name = names.get(item[0], item[0])
        return item[0] if name.casefold() == item[0] else f"{name} ({item[0]})"

    figures, items = found.result.table, found.items
    verdicts = _counted_once(found.result.verdicts, sample.responses.scale_is_guessed)
    return {
        "figures": figures.assign(target_name=figures["target"].map(in_target)),
        "verdicts": pd.DataFrame(
            asdict(each) | {"sentence": _ITEM.sub(in_sentence, each.sentence)} for each in verdicts
        ),
        "item_invariance": items.assign(item_name=items["item"].map(in_target))
        if len(items)
        else items,
        "conclusions": pd.DataFrame(found.conclusions),
    }


def _counted_once(verdicts: list[Verdict], scale_is_guessed: bool) -> Iterator[Verdict]:
    """Checks also share a cause if they meet the same obstacle, or call for the same step."""
    causes = _CAUSES_IF_GUESSED if scale_is_guessed else _CAUSES
    problems = {each.check: each for each in verdicts if each.verdict in (DOUBTFUL, FAILS)}
    seen: dict[str, Verdict] = {}
    for each in verdicts:
        if each.verdict == UNJUDGED:
            cause = seen.setdefault(each.sentence, each)
        else:
            cause = problems.get(causes.get(each.check, "")) or seen.setdefault(
                each.next_step, each
            )
        yield each if each.verdict == HOLDS or cause.check == each.check else each.following(cause)


def _sizes(figures: pd.DataFrame) -> dict[str, float]:
    largest = figures.groupby("statistic")["value"].max()
    found = largest.reindex(["dmacs_median", "dmacs_median_chance", "dmacs"])
    return found.rename({"dmacs": "dmacs_largest"}).to_dict()


def _what_stands(conclusions: pd.DataFrame) -> dict[str, Any]:
    judged = conclusions[conclusions["verdict"] != UNJUDGED]
    fallen = [
        f"the {f'{row.condition.capitalize()} ' * (row.claim == GAP)}{row.claim} in "
        + row.subscale.replace("_", " ")
        for row in judged[judged["verdict"] == FALLS].itertuples()
    ]
    standing = len(judged) - len(fallen)
    finding = (
        f"When the suspect items may differ, {standing} of {len(judged)} conclusions "
        f"{'stands' if standing == 1 else 'stand'}"
    )
    if fallen:
        finding += f"{', but' if standing else ':'} not {a_few(fallen)}"
        sentence = sentence_of(finding, "make such a comparison item by item instead")
    elif (judged["items_freed"] > 0).any():
        sentence = sentence_of(finding, "report them, with their sizes as ranges")
    else:
        sentence = ""
    return {
        "conclusions_judged": len(judged),
        "conclusions_standing": standing,
        "conclusions": sentence,
    }
