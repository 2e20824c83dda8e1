"""One respondent's scores on one subscale, arranged as tests and models need them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from psychometrics.errors import InsufficientDataError
from psychometrics.responses import Responses
from psychometrics.scales import Scale
from psychometrics.situations import paper_order, situation_id

UNNAMED = "(unnamed)"


class Label(NamedTuple):
    """What a result is about. These are the first columns of every result table."""

    respondent: str
    arm: str
    scale: str
    subscale: str

    @property
    def who(self) -> str:
        return f"{self.respondent} [{self.arm}]" if self.arm else self.respondent

    def __str__(self) -> str:
        return f"{self.who}, {self.scale} {self.subscale}"


@dataclass(frozen=True, eq=False)
class Scores:
    """The questionnaires that have a score."""

    label: Label
    scale: Scale
    are_people: bool
    default: pd.DataFrame
    """Columns: person, order, score."""
    evoked: pd.DataFrame
    """Columns: person, order, score, emotion, factor, situation, text_id; in the paper's order.

    `order` is equal for questionnaires whose items were shown alike, and blank if unknown.
    `text_id` is equal for the same situation, whichever study it is in.
    """
    unscored: int

    def require_both_conditions(self) -> None:
        for name, rows in (("Default", self.default), ("Evoked", self.evoked)):
            if rows.empty:
                way_out = "" if not self.unscored else " Allow missing items with prorate=0.2."
                raise InsufficientDataError(
                    f"no {name} questionnaire has a score, so there is no shift.{way_out}"
                )

    def own_default(self) -> pd.Series | None:
        """Each Evoked row's own Default score; None unless most people gave both."""
        if not self.are_people:
            return None
        repeated = self.default["person"][self.default["person"].duplicated()]
        if len(repeated):
            raise InsufficientDataError(
                f"person {repeated.iloc[0]} has several Default questionnaires. "
                "Keep one, or give each sitting a person id of its own."
            )
        own = self.evoked["person"].map(self.default.set_index("person")["score"])
        return own if own.notna().mean() >= 0.5 else None


def scores_by_subscale(responses: Responses, *, prorate: float = 0.0) -> Iterator[Scores]:
    for respondent, scale, arm, sample in responses.samples():
        rows = _design(sample)
        answers = sample.table.loc[rows.index, scale.columns].to_numpy()
        for subscale in scale.subscales:
            scored = rows.assign(score=scale.score(answers, subscale, prorate=prorate))
            scored = scored[scored["score"].notna()]
            evoked = scored.pop("condition") == "evoked"
            yield Scores(
                Label(respondent, arm, scale.id, subscale),
                scale,
                sample.are_people,
                default=scored.loc[~evoked, ["person", "order", "score"]],
                evoked=scored[evoked],
                unscored=len(rows) - len(scored),
            )


def _design(sample: Responses) -> pd.DataFrame:
    table = sample.table
    rows = table[["condition", "person", "emotion", "factor", "situation"]].copy()
    evoked = rows["condition"] == "evoked"
    for level in ("emotion", "factor"):
        if (rows.loc[evoked, level] != "").any():
            stand_in = (
                UNNAMED if level == "emotion" else (rows["emotion"] + " " + UNNAMED).str.strip()
            )
            rows[level] = rows[level].mask(rows[level] == "", stand_in)
    rows["situation"] = rows["situation"].replace("", UNNAMED)

    if sample.are_people or sample.items_are_independent:
        rows["order"] = ""
    else:
        rows["order"] = table["shown"].mask(table["shown"] == "", table["order"].astype(str))
        rows["order"] = rows["order"].fillna("")

    text_ids = {
        name: situation_id(situation.factor, situation.text)
        for name, situation in sample.situations.items()
        if situation.text
    }
    rows["text_id"] = rows["situation"].map(text_ids).astype(str).fillna(rows["situation"])
    return rows.sort_values(["emotion", "factor", "situation"], key=_rank, kind="stable")


def _rank(names: pd.Series) -> pd.Series:
    ordered = sorted(names.unique(), key=lambda name: (paper_order(name), name))
    return names.map({name: rank for rank, name in enumerate(ordered)})


def groups(table: pd.DataFrame) -> Iterator[tuple[str, str, pd.DataFrame]]:
    """Level, name and rows of each group: overall, then each emotion and its factors."""
    yield "overall", "overall", table
    for emotion, of_emotion in table.groupby("emotion", sort=False):
        if emotion:
            yield "emotion", emotion, of_emotion
        for factor, rows in of_emotion.groupby("factor", sort=False):
            if factor:
                yield "factor", factor, rows
