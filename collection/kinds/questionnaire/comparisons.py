"""Which arms are set against which, on whatever scales they were asked."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from collection.base.settings import Contrast, RunSettings
from collection.kinds.arm_scales import ArmScales
from psychometrics.answers.unmade_contrasts import unmade_note
from psychometrics.scales import Scale
from psychometrics.scales.translations import are_comparable, why_not_comparable


@dataclass(frozen=True)
class Comparisons:
    settings: RunSettings
    by_arm: ArmScales
    labels: Collection[str]
    """Each request's arm or, as an arm that is named after its scale has no label, its scale."""

    def warnings(self) -> Iterator[str]:
        """Before anything is paid for."""
        for each in self._contrasts:
            first, second = self._scales.get(each.first), self._scales.get(each.second or "")
            if first and second and (reason := why_not_comparable(first, second)):
                yield unmade_note(each.name or f"{each.first} − {each.second}", reason)

    def record(self, scale_id: str, answered: Sequence[str]) -> dict[str, Any]:
        """For a scale's provenance. The first that is `answered` also keeps those of the rest."""
        contrasts = []
        for each in self._contrasts:
            of_first = self._id(each.first) or self._id(each.second) or answered[0]
            if scale_id == (of_first if of_first in answered else answered[0]):
                ids = {"first_scale": of_first, "second_scale": self._id(each.second)}
                others = {key: own for key, own in ids.items() if own not in (None, scale_id)}
                contrasts.append(asdict(each) | others)
        own = [name for name in self._asked if self._id(name) == scale_id]
        originals = {name: other for name in own if (other := self._original_of(name))}
        record: dict[str, Any] = {"contrasts": contrasts} if own or contrasts else {}
        return record | ({"original_arms": originals} if originals else {})

    @cached_property
    def _scales(self) -> dict[str, Scale]:
        worded = self.by_arm.worded.items()
        return {name: self.by_arm.in_table(name, scale.id) for name, (scale, _) in worded if name}

    @cached_property
    def _asked(self) -> list[str]:
        return [name for name in self._arms if name in self.labels]

    @cached_property
    def _arms(self) -> list[str]:
        """Without those that only stand for an indirect scale, which has a contrast of its own."""
        scales = self._scales
        indirect = {name for name, scale in scales.items() if name == scale.id and scale.emotion}
        return [name for name in self.settings.experiment.arms if name in scales.keys() - indirect]

    def _id(self, arm: str | None) -> str | None:
        return self._scales[arm].id if arm in self._scales else None

    @cached_property
    def _contrasts(self) -> list[Contrast]:
        """By default each arm against the first of its scale, or else against the first of all."""
        if self.settings.experiment.contrasts:
            return self.settings.experiment.contrasts
        contrasts = []
        for at, name in enumerate(self._asked[1:], start=1):
            alike = (each for each in self._asked[:at] if self._are_comparable(name, each))
            contrasts.append(Contrast(name, next(alike, self._asked[0])))
        # An arm none of whose emotions is selected is not asked, and a reader should know.
        left_out = [name for name in self._arms if name not in self.labels]
        return contrasts + [Contrast(name, base) for name in left_out for base in self._asked[:1]]

    def _are_comparable(self, first: str, second: str) -> bool:
        return are_comparable(self._scales[first], self._scales[second])

    def _original_of(self, name: str) -> str | None:
        """For a translated arm, the arm in the original language that differs least from it.

        If the original is not asked, its first translation stands in for it.
        """
        family = [each for each in self._asked if self._are_comparable(name, each)]
        base = self._id(min(family, key=lambda each: bool(self._scales[each].translates)))
        if base == self._id(name):
            return None

        def facts(arm: str) -> set[str]:
            given = asdict(self.settings.experiment.arms[arm])
            return set(map(repr, [*given.pop("levels").items(), *given.items()]))

        originals = (each for each in family if self._id(each) == base)
        return max(originals, key=lambda each: len(facts(each) & facts(name)))
