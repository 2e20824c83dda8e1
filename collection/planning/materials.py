"""A run's situations and scales. A stored run keeps the words that it began with."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from collection.base.settings import Arm, RunSettings
from collection.kinds.arm_scales import ArmScales, Worded, as_shown
from collection.kinds.arms import arms_in_use, refuse_unknown_emotions
from collection.materials import situation_sources
from collection.materials.wording import worded_scale
from collection.planning.earlier import EarlierStudy, earlier_study
from collection.planning.identity import refuse_contradictions
from collection.planning.records import recorded_scales
from collection.planning.resuming import Stored, as_asked
from psychometrics.answers.situations import Situation
from psychometrics.scales import builtin_scales


@dataclass(frozen=True)
class RunMaterials:
    settings: RunSettings
    source: str
    stored: Stored
    out: Path

    @cached_property
    def _earlier_study(self) -> EarlierStudy:
        return earlier_study(self.settings.earlier.folder or "")

    def _taken(self, part: str) -> EarlierStudy | None:
        """The study of `from=`, if that part is to be as it was there."""
        return self._earlier_study if part in self.settings.earlier.parts else None

    @cached_property
    def available(self) -> list[Situation]:
        if taken := self._taken("situations"):
            return as_asked(taken.available, self.stored)
        if (given := self.settings.situations.source) in situation_sources.NAMED_SOURCES:
            earlier = [Situation(**each) for each in self.stored.study.get("situations", [])]
            return earlier or situation_sources.load_situations(self.source)
        # A user's file is read again, so that new rows extend the run and edits are noticed.
        return as_asked(situation_sources.load_situations(given), self.stored)

    @cached_property
    def selected(self) -> list[Situation]:
        settings = self.settings
        refuse_unknown_emotions(settings, self.available)
        # Another seed gives the earlier situations other item orders.
        seed = taken.settings["seed"] if (taken := self._taken("situations")) else settings.seed
        return situation_sources.select(
            self.available, settings.emotions, settings.design.per_factor, seed
        )

    @cached_property
    def scales(self) -> ArmScales:
        study, source = self.stored.study, self.settings.scale.source
        was, by_arm = recorded_scales(study, self.out) if study else (None, {})
        taken = self._taken("scale")
        main = self._as_begun(source, was, "the scale's", taken.main if taken else None)
        arms = arms_in_use(self.settings) or {"": Arm()}
        worded = {
            name: main
            if (own := arms[name].scale) in (None, source)
            else self._as_begun(str(own), by_arm.get(name), f"arm {name}'s", self._as_it_was(name))
            for name in {**by_arm, **arms}
            if name in arms
        }
        return ArmScales(main, arms, worded)

    def _as_it_was(self, arm: str) -> Worded | None:
        if (taken := self._taken("experiment")) is None:
            return None
        was = taken.settings.get("experiment", {}).get("arms", {}).get(arm, {}).get("scale")
        return taken.by_arm.get(arm) if was == self.settings.experiment.arms[arm].scale else None

    def _as_begun(
        self, source: str, earlier: Worded | None, whose: str, taken: Worded | None
    ) -> Worded:
        """`taken` is from another run, and stands in for the file."""
        if earlier is None:
            return taken or worded_scale(source)
        if source.lower() in builtin_scales() and not taken:
            return earlier
        # A user may correct the scoring key, but not what respondents saw.
        scale = (taken or worded_scale(source))[0]
        refuse_contradictions(as_shown(earlier[0], whose), as_shown(scale, whose), self.out)
        return scale, earlier[1]


def stored_scales(settings: RunSettings, study: dict[str, Any], out: Path) -> ArmScales:
    """Without reading any file again."""
    (main, by_arm), arms = recorded_scales(study, out), arms_in_use(settings)
    worded = {name: each for name, each in by_arm.items() if name in arms}
    return ArmScales(main, arms, worded) if worded else ArmScales.only(main)
