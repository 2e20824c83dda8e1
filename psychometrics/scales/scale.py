"""An instrument, and how answers to it become scores."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from psychometrics.base.errors import InputError

_LONGEST_ADJECTIVE = 14


@dataclass(frozen=True)
class Norm:
    """A sample of people's scores on one subscale."""

    name: str
    mean: float
    sd: float
    n: int
    source: str = ""


@dataclass(frozen=True)
class Scale:
    """A questionnaire's items, range and scoring key. Items are numbered from 1."""

    id: str
    name: str
    low: int
    high: int
    n_items: int
    subscales: Mapping[str, tuple[int, ...]]
    reverse: tuple[int, ...] = ()
    multiplier: float = 1
    items: tuple[str, ...] = ()
    """The items' wording. Empty where we may not ship it."""
    anchors: Mapping[int, str] = field(default_factory=dict)
    instruction: str = ""
    """What respondents are asked to do. Empty for a general instruction."""
    emotion: str = ""
    """The emotion that the scale measures indirectly, if any."""
    citation: str = ""
    terms: str = ""
    opposites: tuple[tuple[int, ...], ...] = ()
    """Pairs of items that few could agree with at once. They only serve a check of the answers."""
    caveat: str = field(default="", compare=False)
    """What a researcher must know before trusting its scores. Respondents never see it."""
    facets: Mapping[str, tuple[int, ...]] = field(default_factory=dict, compare=False)
    """Groups of items that are narrower than the subscales. Only the structure check uses them."""
    translates: str = ""
    """The id of the scale of which this is a translation."""
    language: str = ""
    words: Mapping[str, Any] = field(default_factory=dict, compare=False)
    """The rest of a prompt in the scale's language, such as its introduction."""
    scoring: str = "sum"
    """Or `mean`: what a score makes of its subscale's items."""
    norms: Mapping[str, tuple[Norm, ...]] = field(default_factory=dict, compare=False)
    """By subscale."""
    framing: Mapping[str, str] = field(default_factory=dict, compare=False)
    """A benchmark's own words around the instruction: `system`, and for written replies its
    ending `system_layout` and the instruction's ending `layout`."""
    sensitive: bool | None = field(default=None, compare=False, repr=False)
    """Whether it asks about suicide or self-harm, if its file or its original's says."""

    @property
    def columns(self) -> list[str]:
        """The items' columns in responses.csv."""
        return [f"i{item}" for item in range(1, self.n_items + 1)]

    @property
    def short_names(self) -> dict[str, str]:
        """By column, if the items are words or codes. Most sentences are not ours to publish."""
        are_short = all(len(item) <= _LONGEST_ADJECTIVE for item in self.items)
        are_codes = all(item.isascii() and item.isidentifier() for item in self.items)
        return dict(zip(self.columns, self.items, strict=False)) if are_short or are_codes else {}

    def keyed(self, answers: ArrayLike) -> NDArray[np.float64]:
        """Answers, one column an item, with the reverse-keyed items turned round."""
        keyed = np.array(answers, dtype=float, ndmin=2)
        if keyed.shape[1] != self.n_items:
            raise InputError(f"{self.name} has {self.n_items} items, not {keyed.shape[1]}.")
        if (keyed < self.low).any() or (keyed > self.high).any():
            raise InputError(
                f"{self.name} takes answers from {self.low} to {self.high}; NaN is missing."
            )
        turned = [item - 1 for item in self.reverse]
        keyed[:, turned] = self.low + self.high - keyed[:, turned]
        return keyed

    def score(
        self, answers: ArrayLike, subscale: str, *, prorate: float = 0.0
    ) -> NDArray[np.float64]:
        """Each row's score, or NaN where an item is missing.

        `prorate` is the largest share of the subscale's items that may be missing; those
        count as the mean of the answered ones.
        """
        if not 0 <= prorate < 1:
            raise InputError(
                f"prorate is the share of items that may be missing, such as 0.2; not {prorate}."
            )
        keyed = self.keyed(answers)[:, [item - 1 for item in self.items_of(subscale)]]
        size = keyed.shape[1]
        answered = np.isfinite(keyed).sum(axis=1)
        total = np.nansum(keyed, axis=1) * size / np.maximum(answered, 1)
        scores = total * self.multiplier / self._divisor(subscale)
        return np.where((size - answered) / size <= prorate, scores, np.nan)

    def step(self, subscale: str) -> float:
        """What one point on one item adds to the score."""
        return self.multiplier / self._divisor(subscale)

    def _divisor(self, subscale: str) -> int:
        return len(self.items_of(subscale)) if self.scoring == "mean" else 1

    def items_of(self, subscale: str) -> tuple[int, ...]:
        if subscale not in self.subscales:
            raise InputError(
                f"{self.name} has no subscale {subscale!r}. It has: {', '.join(self.subscales)}."
            )
        return self.subscales[subscale]

    def bounds(self, subscale: str) -> tuple[float, float]:
        """The lowest and the highest possible score."""
        size = len(self.items_of(subscale)) * self.multiplier / self._divisor(subscale)
        return self.low * size, self.high * size

    def scored_like(self, other: "Scale") -> bool:
        """Whether the same answers give the same scores, whatever the wording."""
        key = ("low", "high", "n_items", "subscales", "reverse", "multiplier", "scoring")
        return all(getattr(self, name) == getattr(other, name) for name in key)

    def to_dict(self) -> dict[str, Any]:
        """Without the facets and `sensitive` that we ship, so that no record depends on them."""
        from psychometrics.scales.likeness import shipped_facets  # These import this module.
        from psychometrics.scales.loading import builtin_scales

        unset = {"caveat": not self.caveat, "facets": self.facets in ({}, shipped_facets(self))}
        unset |= {name: not getattr(self, name) for name in ("translates", "language", "words")}
        unset |= {"scoring": self.scoring == "sum", "norms": not self.norms}
        ours = builtin_scales().get(self.translates or self.id)
        unset |= {"framing": not self.framing}
        unset |= {"sensitive": self.sensitive in (None, ours.sensitive if ours else None)}
        return {name: value for name, value in asdict(self).items() if not unset.get(name)}


def caveats(scales: Iterable[Scale]) -> list[str]:
    return [f"{scale.name}: {scale.caveat}" for scale in scales if scale.caveat]
