"""A report's figures: which rows of which table each one shows, and under what title."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from psychometrics.analysis.analysis import Analysis
from psychometrics.answers.scores import LABEL_COLUMNS, SAMPLE_COLUMNS
from psychometrics.reporting import drawings, words
from psychometrics.reporting.canvas import LINE, ROW, Palette, height_of, wrapped
from psychometrics.reporting.document import Figure, file_name
from psychometrics.reporting.drawings import Headed, Side, Span
from psychometrics.reporting.words import Names, name_of
from psychometrics.scales import Scale

ENDS = ["mean", "lower", "upper"]
BOTH_SIDES = [*ENDS, *(f"reference_{end}" for end in ENDS)]
_MOST_ROWS = 150
_MOST_BINS = 60
_LEVELS = ("overall", "emotion", "factor")
_SCOPES = {"tested": "the same situations", "new": "situations of the same kind"}
_STATISTICS = {
    "correlation": "Correlation of shifts (higher is closer)",
    "distance": "Distance between shifts, in points",
    "evoked_distance": "Distance between Evoked scores, in points",
}


def drawn_part(rows: pd.DataFrame, *columns: str) -> pd.DataFrame:
    """Only what a figure shows, so that it is not drawn again when the rest of a table changes."""
    return rows.filter([*columns, "converged"]).reset_index(drop=True)


def span_of(ends: pd.DataFrame) -> Span:
    """It holds 0, and is rounded outwards, so that one more respondent seldom changes it."""
    values = np.append(ends.to_numpy(float), 0)
    low, high = np.nanmin(values), np.nanmax(values)
    step = 10 ** np.floor(np.log10((high - low) / 5 or 1))
    return np.floor(low / step) * step, max(np.ceil(high / step), low >= 0) * step


@dataclass(frozen=True)
class Figures:
    """Each method gives the figures of one scale."""

    analysis: Analysis
    names: Names

    @cached_property
    def palette(self) -> Palette:
        tables = [self.analysis.tables.get(name, ()) for name in ("counts", "leaderboard")]
        rows = [row for table in tables if len(table) for row in table.itertuples()]  # type: ignore[union-attr]
        rows = [row for row in rows if getattr(row, "ranked", True)]
        people = {name_of(row) for row in rows if row.respondent in self.names.people}
        return Palette(map(name_of, rows), people)

    @cached_property
    def interval(self) -> str:
        return words.interval(self.analysis.options.sampling.interval)

    def _of(self, table: str, scale: str) -> pd.DataFrame:
        rows = self.analysis[table]
        return rows[rows["scale"] == scale] if len(rows) else rows

    def leaderboard(self, scale: str) -> Iterator[Figure]:
        board = self._of("leaderboard", scale)
        for statistic, title in _STATISTICS.items() if len(board) else ():
            rows = board[board[f"{statistic}_mean"].notna()]
            rows = rows.rename(columns={f"{statistic}_{end}": end for end in ENDS})
            names = [name_of(row) for row in rows.itertuples()]
            unsure = ~rows["has_pattern"] & (statistic == "correlation")
            labels = [wrapped(n, 24) + " ?" * mark for n, mark in zip(names, unsure, strict=True)]
            axis = f"mean and {self.interval}" + "\n?: no pattern to correlate" * bool(unsure.any())
            yield Figure(
                file_name("leaderboard", scale, statistic),
                f"{title}: {self.names.scale(scale)}, against {board['reference'].iloc[0]}",
                partial(
                    drawings.estimates,
                    *(drawn_part(rows, *ENDS), labels, [self.palette[n] for n in names], axis),
                    span=(None, 1) if statistic == "correlation" else (0, None),
                ),
                0.7 + height_of(labels),
            )

    def forests(self, scale: str) -> Iterator[Figure]:
        """A model beside people where there are any, and else its own two scopes."""
        effects = self._of("effects", scale).query("level in @_LEVELS")
        differences = self._of("differences", scale).query("level in @_LEVELS")
        differences = differences[
            differences.groupby([*LABEL_COLUMNS, "reference"])["reference_mean"].transform("count")
            > 0
        ]
        beside = dict(list(differences.groupby(LABEL_COLUMNS)))
        for label, own in effects.groupby(LABEL_COLUMNS, sort=False):
            first = next(own.itertuples())
            alike = [each[each["subscale"] == first.subscale] for each in (effects, differences)]
            span = span_of(pd.concat(alike).filter(regex="^(reference_)?(lower|upper)$"))
            title = f"{name_of(first)}: {self.names.measure(first)}"
            for reference, rows in beside.get(label, differences[:0]).groupby("reference"):
                yield self._forest(
                    file_name("shifts", *label, reference),
                    f"{title}, beside people on {_SCOPES[rows['scope'].iloc[0]]}",
                    rows,
                    [Side(wrapped(n, 24), self.palette[n]) for n in (name_of(first), reference)],
                    span,
                )
            if label not in beside:
                new = own[own["scope"] == "new"].set_index(["level", "name"])
                rows = own[own["scope"] == "tested"].join(
                    new[ENDS].add_prefix("reference_"), on=["level", "name"]
                )
                colour = self.palette[name_of(first)]
                sides = [Side("these situations", colour), Side("others of their kind", colour)]
                yield self._forest(file_name("shifts", *label), title, rows, sides, span)

    def _forest(
        self, name: str, title: str, rows: pd.DataFrame, sides: list[Side], span: Span
    ) -> Figure:
        if len(rows) > _MOST_ROWS:
            rows, title = rows[:_MOST_ROWS], f"{title} (the first {_MOST_ROWS} rows)"
        labels = [wrapped(self.names.group(row), 28) for row in rows.itertuples()]
        rows = drawn_part(
            rows.assign(is_average=rows["level"] != "factor"), *BOTH_SIDES, "is_average"
        )
        axis = f"shift in points,\nwith {self.interval}"
        draw = partial(drawings.two_sides, rows, labels, sides, span, axis)
        legend = height_of([side.name for side in sides], LINE) / 2
        return Figure(name, title, draw, 1.05 + legend + height_of(labels, ROW + 0.04))

    def scatters(self, scale: str) -> Iterator[Figure]:
        pairs, sides = self._of("pairs", scale), ["reference_shift", "shift"]
        for label, rows in pairs.groupby(LABEL_COLUMNS, sort=False) if len(pairs) else ():
            first = next(rows.itertuples())
            low, high = span_of(pairs[pairs["subscale"] == first.subscale][sides])
            margin = (high - low) / 25
            yield Figure(
                file_name("situations", *label),
                f"{name_of(first)}: {self.names.measure(first)}, by {first.level}",
                partial(
                    drawings.scatter,
                    *(rows[sides].to_numpy(), first.level, self.palette[name_of(first)]),
                    (low - margin, high + margin),
                    [wrapped(f"mean shift of {n}", 42) for n in (first.reference, name_of(first))],
                ),
                3.7,
                [self._hover(row) for row in rows.itertuples()],
            )

    def _hover(self, row: Any) -> str:
        return (
            f"{self.names.group(row)}\n{name_of(row)} {words.number(row.shift, 1, '+')}, "
            f"{row.reference} {words.number(row.reference_shift, 1, '+')}"
        )

    def distributions(self, scale: str) -> Iterator[Figure]:
        for key, rows in self._of("distributions", scale).groupby(SAMPLE_COLUMNS, sort=False):
            name = name_of(next(rows.itertuples()))
            panels = [
                self._histogram(own, self.analysis.responses.scales[scale])
                for _, own in rows.groupby("subscale", sort=False)
            ]
            yield Figure(
                file_name("scores", *key),
                f"{name}: {self.names.scale(scale)} scores",
                partial(drawings.histograms, panels, self.palette[name]),
                0.5 + 1.4 * len(panels),
            )

    def _histogram(self, rows: pd.DataFrame, scale: Scale) -> drawings.Histogram:
        first = next(rows.itertuples())
        (low, high), step = scale.bounds(first.subscale), scale.step(first.subscale)
        width = step * np.ceil(((high - low) / step + 1) / _MOST_BINS)
        edges = np.arange(low - step / 2, high + width, width)
        ends, heights = [], {}
        for condition, own in rows.groupby("condition"):
            shares = 100 * own["n"] / own["n"].sum()
            heights[condition] = np.histogram(own["score"], edges, weights=shares)[0]
            floor, ceiling = (shares[np.isclose(own["score"], end)].sum() for end in (low, high))
            ends.append(f"{condition.capitalize()} {floor:.0f}%, {ceiling:.0f}%")
        title = wrapped(f"{self.names.subscale(first)}, at floor and ceiling:", 50)
        return drawings.Histogram(f"{title}\n{'; '.join(ends)}", (low, high), edges, heights)

    def shares(self, scale: str) -> Iterator[Figure]:
        shares = self._of("shares", scale)
        shares = shares[shares["converged"]]
        by = "subscale" if len(shares.drop_duplicates(SAMPLE_COLUMNS)) > 1 else "scale"
        for key, rows in shares.groupby(by, sort=False):
            first, name = (
                next(rows.itertuples()),
                name_of if by == "subscale" else self.names.subscale,
            )
            whose = f"{name_of(first)} on {self.names.scale(scale)}"
            each = [own for _, own in rows.groupby(LABEL_COLUMNS, sort=False)]
            labels = [wrapped(name(next(own.itertuples())), 24) for own in each]
            bars = [dict(zip(own["term"], own["mean"], strict=True)) for own in each]
            yield Figure(
                file_name("variance", scale, key * (by == "subscale")),
                f"Where shifts vary: {self.names.measure(first) if by == 'subscale' else whose}",
                partial(drawings.stacked, bars, labels),
                1.05 + height_of(labels),
            )

    def loadings(self, scale: str, loadings: pd.DataFrame) -> Iterator[Figure]:
        for key, rows in loadings[loadings["scale"] == scale].groupby(SAMPLE_COLUMNS, sort=False):
            first = next(rows.itertuples())
            rows, items = self.by_latent_factor(rows, scale)
            colour = self.palette[name_of(first)]
            yield Figure(
                file_name("loadings", *key),
                f"{name_of(first)}: {self.names.scale(scale)} loadings, "
                f"{first.condition.capitalize()}. Structure check: {first.structure}",
                partial(drawings.loadings, rows["loading"].to_numpy(), items, colour),
                0.55 + height_of(items.labels, LINE),
            )

    def by_latent_factor(self, rows: pd.DataFrame, scale: str) -> tuple[pd.DataFrame, Headed]:
        """The rows in the order of their labels."""
        groups = dict(list(rows.groupby("latent_factor", sort=False)))
        labels = {
            wrapped(str(factor).replace("_", " "), 26): [
                wrapped(getattr(row, "item_name", "") or self.names.item(scale, row.item), 26)
                for row in own.itertuples()
            ]
            for factor, own in groups.items()
        }
        return pd.concat(groups.values()), Headed.of(labels)
