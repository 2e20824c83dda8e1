"""Every questionnaire's scores, arranged as tests and models need them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from psychometrics.answers.response_table import KEY_COLUMNS
from psychometrics.answers.responses import Responses, require_responses
from psychometrics.answers.situations import SituationIds, paper_order
from psychometrics.base.errors import InsufficientDataError, a_few
from psychometrics.scales import Scale

UNNAMED = "(unnamed)"
RELEASED = " (released)"
"""Ends each shipped respondent's name, so that none is taken for a user's run."""
PEOPLE = "human" + RELEASED
NEVER_MOVES, PERFECT = "(never moves)", "(perfect model)"
"""The yardsticks of a leaderboard."""
NO_MODEL, TOGETHER = "(no model)", "(together)"
"""Predictions of people's shifts from people alone, and from several models at once."""
OWN_EMOTION = "own emotion"
"""The contrast of an indirect scale's own emotion with its Default."""


def who(respondent: str, arm: str) -> str:
    return f"{respondent} [{arm}]" if arm else respondent


class Label(NamedTuple):
    """What a result is about. These are the first columns of every result table."""

    respondent: str
    arm: str
    scale: str
    subscale: str

    @property
    def who(self) -> str:
        return who(self.respondent, self.arm)

    def __str__(self) -> str:
        return f"{self.who}, {self.scale} {self.subscale}"


LABEL_COLUMNS = list(Label._fields)
SAMPLE_COLUMNS = LABEL_COLUMNS[:3]


@dataclass(frozen=True, eq=False)
class Scores:
    """One respondent's questionnaires that have a score on one subscale."""

    label: Label
    scale: Scale
    are_people: bool
    default: pd.DataFrame
    """Columns: person, order, sitting, variant, score."""
    evoked: pd.DataFrame
    """Columns: those, and emotion, factor, situation, text_id; in the paper's order.

    `order` is equal for questionnaires whose items were shown alike, and blank if unknown.
    `sitting` is the number of the order and of the repeat, which arms share.
    `variant` is equal for questionnaires that agree in every covariate.
    `text_id` is equal for the same situation, whichever study it is in.
    """
    unscored: int
    notes: tuple[str, ...] = ()
    """What is missing from these scores, and how they are counted."""

    def require_both_conditions(self) -> None:
        for name, rows in (("Default", self.default), ("Evoked", self.evoked)):
            if rows.empty:
                raise InsufficientDataError(
                    " ".join(
                        [f"no {name} questionnaire has a score, so there is no shift.", *self.notes]
                    )
                )

    def without_repeats(self) -> "Scores":
        """A model's repeats of one prompt are not independent, so each order counts once.

        Questionnaires that differ in a covariate are not repeats.
        """
        if not has_orders({*self.default["order"], *self.evoked["order"]}):
            return self

        def means(rows: pd.DataFrame) -> pd.DataFrame:
            keys = [name for name in ("situation", "order", "variant") if name in rows]
            if not rows.duplicated(keys).any():
                return rows
            return rows.assign(score=rows.groupby(keys)["score"].transform("mean")).drop_duplicates(
                keys
            )

        return replace(self, default=means(self.default), evoked=means(self.evoked))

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


@dataclass(frozen=True, eq=False)
class Scored:
    """Responses with their scores, each computed once. `prorate` is as in `Scale.score`."""

    responses: Responses
    prorate: float = 0.0

    def __post_init__(self) -> None:
        require_responses(self.responses)

    @cached_property
    def by_scale(self) -> dict[str, pd.DataFrame]:
        """A column a subscale, indexed by each questionnaire's position in the table."""
        table, found = self.responses.table.reset_index(drop=True), {}
        for scale in self.responses.scales.values():
            answers = table.loc[table["scale"] == scale.id, scale.columns]
            scores = {
                name: scale.score(answers, name, prorate=self.prorate) for name in scale.subscales
            }
            found[scale.id] = pd.DataFrame(scores, answers.index)
        return found

    @cached_property
    def rows(self) -> pd.DataFrame:
        """One a questionnaire and subscale: its keys, its covariates, `subscale` and `score`."""
        labels = self.responses.table[[*KEY_COLUMNS, *self.responses.covariates]]
        each = [
            labels.iloc[scores.index].assign(subscale=subscale, score=scores.to_numpy())
            for of_scale in self.by_scale.values()
            for subscale, scores in of_scale.items()
        ]
        return pd.concat(each, ignore_index=True)

    @cached_property
    def samples(self) -> tuple[Scores, ...]:
        """One for each respondent, arm and subscale."""
        return tuple(
            scores for each in self.responses.sample_positions() for scores in self._of_one(*each)
        )

    def _of_one(
        self, respondent: str, scale: Scale, arm: str, positions: pd.Index
    ) -> Iterator[Scores]:
        sample = self.responses.take(positions)
        rows = design_of(sample)
        labels = sample.covariates.astype(str)
        codes = pd.DataFrame({name: own.factorize()[0] for name, own in labels.items()})
        rows["variant"] = codes.groupby(list(codes)).ngroup() if len(codes) else 0
        apart = _notes_on_covariates(rows, codes)
        answers = sample.table.loc[rows.index, scale.columns].to_numpy()
        for subscale, scores in self.by_scale[scale.id].loc[positions[rows.index]].items():
            scored = rows.assign(score=scores.to_numpy())
            items = answers[:, [item - 1 for item in scale.items_of(subscale)]]
            notes = _notes_on_missing(sample, scored, np.isfinite(items).any(axis=1))
            scored = scored[scored["score"].notna()]
            evoked = scored.pop("condition") == "evoked"
            yield Scores(
                Label(respondent, arm, scale.id, subscale),
                scale,
                sample.are_people,
                default=scored.loc[~evoked, ["person", "order", "sitting", "variant", "score"]],
                evoked=scored[evoked],
                unscored=len(rows) - len(scored),
                notes=(*notes, *apart),
            )


def has_orders(orders: set[str]) -> bool:
    """If the whole study has a single order, repeats are all that it has to show its noise."""
    return "" not in orders and len(orders) > 1


def _notes_on_covariates(rows: pd.DataFrame, codes: pd.DataFrame) -> list[str]:
    """A column such as a timestamp would narrow every interval, so the user must know."""
    if codes.empty or not has_orders(set(rows["order"])):
        return []
    repeats = codes.groupby([rows[name] for name in ("condition", "situation", "order")])
    if not (names := list(codes.columns[repeats.nunique().max() > 1])):
        return []
    return [
        f"Repeats of one item order that differ in {a_few(names)} count as independent. If they "
        "are repeats of one prompt, the intervals are too narrow: remove each such column."
    ]


def _notes_on_missing(sample: Responses, rows: pd.DataFrame, begun: np.ndarray) -> tuple[str, ...]:
    notes = [
        f"The run is incomplete: it planned {record['planned']:,} questionnaires. Its command "
        "resumes it."
        for record in sample.provenance
        if record.get("complete") is False and "planned" in record
    ]
    unscored = rows["score"].isna()
    if unscored.any():
        notes.append(f"{unscored.sum():,} of {len(rows):,} questionnaires have no score.")
        if partly := (unscored & begun).sum():
            notes[-1] += (
                f" {partly:,} lack only some items, which an analysis with prorate= can allow."
            )
        evoked = rows[rows["condition"] == "evoked"]
        for level in ("emotion", "factor", "situation"):
            counts = evoked.groupby(level, sort=False)["score"].count()
            if lost := [name for name in counts.index[counts == 0] if name]:
                notes.append(f"No score at all, so left out of every average: {a_few(lost)}.")
                evoked = evoked[~evoked[level].isin(lost)]
    return tuple(notes)


def design_of(sample: Responses) -> pd.DataFrame:
    """Who saw what in each questionnaire, in the paper's order and under the table's index."""
    table = sample.table
    rows = table[["condition", "person", "emotion", "factor", "situation"]].copy()
    evoked = rows["condition"] == "evoked"
    rows[evoked] = with_whole_levels(rows[evoked])
    rows["situation"] = rows["situation"].replace("", UNNAMED)

    if sample.are_people or sample.items_are_independent:
        rows["order"] = ""
    else:
        rows["order"] = table["shown"].mask(table["shown"] == "", table["order"].astype(str))
        rows["order"] = rows["order"].fillna("")

    rows["sitting"] = (
        table["order"].astype(str).str.cat(table["repeat"].astype(str), " ", na_rep="")
    )

    ids = SituationIds()
    text_ids = {
        name: ids.of(situation.factor, situation.text)
        for name, situation in sample.situations.items()
        if situation.text
    }
    rows["text_id"] = rows["situation"].map(text_ids).astype(str).fillna(rows["situation"])
    # Two situations of one study may have the same text, and still are two.
    twin = rows.groupby("text_id")["situation"].rank("dense").astype(int) - 1
    rows["text_id"] = rows["text_id"].mask(twin > 0, rows["text_id"] + "#" + twin.astype(str))
    return in_paper_order(rows)


def with_whole_levels(rows: pd.DataFrame) -> pd.DataFrame:
    """Where only some rows name their emotion or factor, the others get a stand-in."""
    if (rows["emotion"] != "").any():
        rows = rows.assign(emotion=rows["emotion"].replace("", UNNAMED))
    if (rows["factor"] != "").any():
        stand_in = (rows["emotion"] + " " + UNNAMED).str.strip()
        rows = rows.assign(factor=rows["factor"].mask(rows["factor"] == "", stand_in))
    return rows


def in_paper_order(rows: pd.DataFrame) -> pd.DataFrame:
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
