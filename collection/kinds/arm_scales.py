"""Which scale each arm asks. Two files may share a name or an id, so only content decides."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from collection.base.settings import Arm
from collection.materials.wording import Wording
from psychometrics.answers.scale_identity import KnownScales
from psychometrics.scales import Scale, is_builtin

Worded = tuple[Scale, Wording]


@dataclass(frozen=True)
class ArmScales:
    """Requests are labelled with an arm and the id in its scale's file, which this resolves."""

    main: Worded
    """That of `scale=`."""
    arms: Mapping[str, Arm]
    worded: Mapping[str, Worded]
    """By arm. Earlier ones have the first claim to an id, and to the Default that has no arm."""

    @classmethod
    def only(cls, main: Worded) -> "ArmScales":
        return cls(main, {"": Arm()}, {"": main})

    @property
    def others(self) -> dict[str, Worded]:
        """By arm, those that are asked in place of `main`."""
        return {name: each for name, each in self.worded.items() if each != self.main}

    def record(self) -> dict[str, Any]:
        def of(scale: Scale, wording: Wording) -> dict[str, Any]:
            return {"scale": scale.to_dict(), "wording": wording.record()}

        others = {name: of(*each) for name, each in self.others.items()}
        return of(*self.main) | {"scales_by_arm": dict.fromkeys(self.worded) | others}

    def shares_default(self, name: str) -> bool:
        """Whether the arm's Default prompts are those that have no arm."""
        scale, wording = self.worded[name]
        first, its_wording = self.worded[self.arm_of("", scale.id)]
        is_alike = (as_shown(scale), wording) == (as_shown(first), its_wording)
        return is_alike and scale.scored_like(first) and not _changes_default(self.arms[name])

    def in_table(self, label: str, given_id: str) -> Scale:
        """The scale under its id in responses.csv."""
        return self._named[self.arm_of(label, given_id)]

    @property
    def renamed(self) -> dict[str, Scale]:
        """By arm, the scales whose id another has taken."""
        named = self._named.items()
        return {name: scale for name, scale in named if scale.id != self.worded[name][0].id}

    @cached_property
    def _named(self) -> dict[str, Scale]:
        known = KnownScales(scale.id for scale, _ in self.worded.values())
        order = sorted(self.worded, key=lambda name: not is_builtin(self.worded[name][0]))
        return {name: known.add(self.worded[name][0], name) for name in order}

    def arm_of(self, label: str, given_id: str) -> str:
        if label:
            return label
        namesakes = (name for name, (scale, _) in self.worded.items() if scale.id == given_id)
        return min(namesakes, key=lambda name: _changes_default(self.arms[name]))


def _changes_default(arm: Arm) -> bool:
    of_prompt = arm.system, arm.instruction, arm.reverse_scale, arm.items_per_prompt
    return any((*of_prompt, arm.model, arm.levels, arm.changes_parameters))


def as_shown(scale: Scale, whose: str = "the scale's") -> dict[str, object]:
    """What respondents see of a scale, named for a message."""
    shown = {name: getattr(scale, name) for name in ("id", "low", "high", "instruction")}
    shown |= {f"item {number}": item for number, item in enumerate(scale.items, start=1)}
    shown |= {f"anchor {answer}": label for answer, label in scale.anchors.items()}
    for part, words in scale.words.items():
        if isinstance(words, Mapping):
            shown |= {f'translation of "{original}"': text for original, text in words.items()}
        elif isinstance(words, str):
            shown[part] = words
    return {f"{whose} {name}": value for name, value in shown.items()}
