"""An experiment's arms made concrete: the scale, the words and the situations of each."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from operator import itemgetter
from typing import Any, TypeVar

from collection.base.settings import Arm, Contrast, RunSettings
from collection.kinds.arm_scales import ArmScales
from collection.materials import situation_sources
from collection.materials.wording import Wording
from psychometrics.answers.situations import Situation
from psychometrics.answers.situations import emotions as emotions_of_the_paper
from psychometrics.base.errors import InputError, did_you_mean
from psychometrics.scales import Scale
from psychometrics.scales.translations import original_id

T = TypeVar("T")


@dataclass(frozen=True)
class Variant:
    label: str
    """The arm in responses.csv. It is blank for a scale's only arm, if named after it."""
    arm: Arm
    scale: Scale
    wording: Wording
    """The scale's own, before the arm changes it."""
    situations: Sequence[Situation]
    has_its_own_default: bool


def spread(lists: Iterable[Sequence[T]]) -> list[T]:
    """One list, in which each of these runs evenly from the start to the end."""
    timed = [(at / len(own), each) for own in lists for at, each in enumerate(own)]
    return [each for _, each in sorted(timed, key=itemgetter(0))]


def arms_in_use(settings: RunSettings) -> dict[str, Arm]:
    """Probabilities are always read one item a prompt, so no arm can vary that."""
    one_item = settings.model.format == "probabilities"
    arms = settings.experiment.arms.items()
    return {name: arm for name, arm in arms if not (one_item and arm.items_per_prompt)}


def variants_of(
    settings: RunSettings, scales: ArmScales, selected: Sequence[Situation]
) -> list[Variant]:
    """A study without arms is one variant. An arm whose emotions are not selected is left out."""
    variants = []
    uses = Counter(original_id(scale) for scale, _ in scales.worded.values())
    for name, arm in scales.arms.items():
        scale, wording = scales.worded[name]
        if situations := situations_of(arm, settings, selected):
            label = "" if name == scale.id and uses[original_id(scale)] == 1 else name
            own_default = not scales.shares_default(name)
            variants.append(Variant(label, arm, scale, wording, situations, own_default))
    if not variants:
        raise InputError(
            f"No situation has an emotion that the arms of experiment={settings.experiment.name} "
            "ask about. Give the situations a column `emotion`, or change emotions=."
        )
    return variants


def situations_of(
    arm: Arm, settings: RunSettings, selected: Sequence[Situation]
) -> list[Situation]:
    if arm.situations not in ("same", "counterparts"):
        own = situation_sources.load_situations(situation_sources.resolve(arm.situations))
        emotions = settings.emotions if any(each.emotion for each in own) else []
        selected = situation_sources.select(
            own, emotions, settings.design.per_factor, settings.seed
        )
    wanted = {name.casefold() for name in arm.emotions}
    chosen = [each for each in selected if not wanted or each.emotion.casefold() in wanted]
    return list(map(counterpart_of, chosen)) if arm.situations == "counterparts" else chosen


def refuse_unknown_emotions(settings: RunSettings, available: Sequence[Situation]) -> None:
    known = {*emotions_of_the_paper(), *(each.emotion for each in available)}
    for name, arm in settings.experiment.arms.items():
        for emotion in arm.emotions if arm.situations in ("same", "counterparts") else ():
            if emotion.casefold() not in map(str.casefold, known):
                raise InputError(
                    f"The arm {name} asks for {emotion!r}, which no situation has."
                    f"{did_you_mean(emotion, known)}"
                )


def counterpart_of(situation: Situation) -> Situation:
    if not situation.counterpart:
        raise InputError(
            f"The situation {situation.id} has no counterpart. Use situations=builtin, or give "
            "your file a column `counterpart` with a text in every row."
        )
    return replace(
        situation,
        id=f"{situation.id}_counterpart",
        text=situation.counterpart,
        counterpart="",
        pairs_with=situation.id,
    )


def contrasts_among(settings: RunSettings, names: Sequence[str]) -> list[dict[str, Any]]:
    """The experiment's contrasts of these arms; by default each against the first."""
    contrasts = settings.experiment.contrasts or [Contrast(name, names[0]) for name in names[1:]]
    return [asdict(each) for each in contrasts if {each.first, each.second} <= {*names, None}]


def _is_like_people(arm: Arm) -> bool:
    if arm.like_people is not None:
        return arm.like_people
    return not arm.system and arm.situations not in ("counterparts", "neutral")


def describe_arms(settings: RunSettings, labels: Sequence[str]) -> dict[str, Any]:
    """What analysis must know of the arms that answered one scale."""
    arms = {name: arm for name, arm in settings.experiment.arms.items() if name in labels}
    described = {
        name: {"like_people": _is_like_people(arm), "varies": arm.varies}
        for name, arm in arms.items()
    }
    return {"arms": described} if arms else {}
