"""What an arm is given of the chain, and so what it is shown and asked of a story."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from collection.base.requests import GAP, without_gaps
from collection.base.settings import LISTED, Arm, RunSettings
from collection.kinds.appraisal.corpus import RATING, REASONING, Question, Story, Viewpoint
from collection.kinds.appraisal.prompts import told_ratings
from collection.kinds.appraisal.questions import DIMENSIONS
from psychometrics.base.errors import InputError, did_you_mean

OWN_REASONING, RATINGS, COUNTERFACTUAL = "own_reasoning", "ratings", "counterfactual"
PERSONA, RETELLING = "persona", "retelling"
PARTS = {
    REASONING: "the author's reasoning",
    OWN_REASONING: "the model's reasoning",
    RATINGS: "ratings",
    **dict.fromkeys(DIMENSIONS, "the author's reasoning"),
    COUNTERFACTUAL: "counterfactual stories",
    PERSONA: "observers' demographics or personality",
    RETELLING: "observers' retellings",
}
"""What an arm can be given, with what a corpus then needs."""
_IDLE = (
    *("introduction", "instruction", "reverse_scale", "items_per_prompt", "situations", "scale"),
    *("emotions", "like_people", "varies"),
)


class Scene(NamedTuple):
    text: str
    changed: str = ""
    version: str = ""
    persona: str = ""


def arms_of(settings: RunSettings) -> dict[str, Arm]:
    return settings.experiment.arms or {"story": Arm()}


def arm_beside(
    settings: RunSettings, name: str, given: list[str], among: Iterable[str]
) -> str | None:
    """The one that is asked as `name` is, with the same model and parameters, but given that."""
    arms = arms_of(settings)
    wanted = replace(arms[name], given=given, levels={})
    alike = [other for other in among if replace(arms[other], levels={}) == wanted]
    return max(
        alike,
        key=lambda other: len(arms[other].levels.items() & arms[name].levels.items()),
        default=None,
    )


def chosen_arms(settings: RunSettings) -> dict[str, list[str]]:
    """What each is given, in the experiment's order."""
    arms, wanted = arms_of(settings), settings.appraisal.arms
    listed = {name: arm.levels.get(LISTED, name) for name, arm in arms.items()}
    if unknown := [name for name in wanted if name not in (*arms, *listed.values())]:
        guess = did_you_mean(unknown[0], [*arms, *listed.values()])
        raise InputError(
            f"appraisal.arms has {unknown[0]!r}.{guess} Choose from: {', '.join(arms)}."
        )
    for name, arm in arms.items():
        given = set(arm.given)
        if (
            any(getattr(arm, each) != getattr(Arm(), each) for each in _IDLE)
            or given - PARTS.keys()
        ):
            raise InputError(
                f"Apart from system, model and a request's parameters, experiment.arms.{name} "
                f"takes only given=, with any of: {', '.join(PARTS)}."
            )
        if given & {PERSONA, RETELLING} and given - {PERSONA, RETELLING}:
            raise InputError(
                f"experiment.arms.{name}.given: {PERSONA} and {RETELLING} go only with each other."
            )
        stands_alone = given & {REASONING, OWN_REASONING} and len(given - {RATINGS}) > 1
        if stands_alone or (COUNTERFACTUAL in given and len(given) > 1):
            raise InputError(
                f"experiment.arms.{name}.given: {REASONING} and {OWN_REASONING} go only with "
                f"{RATINGS}, and {COUNTERFACTUAL} with nothing."
            )
    chosen = {
        name: [*arm.given]
        for name, arm in arms.items()
        if {name, listed[name]} & {*wanted} or not wanted
    }
    reasoners = [name for name, given in chosen.items() if OWN_REASONING in given]
    if not all(arm_beside(settings, name, [], chosen) for name in reasoners):
        raise InputError(
            "The model's own reasoning comes from the arm that is given the story alone, and is "
            "otherwise the same. Add that arm, which experiment=appraisal calls story."
        )
    return chosen


def scenes(
    story: Story, given: Sequence[str], questions: Sequence[Question], repeat: int = 0
) -> list[Scene]:
    """None if the story lacks what the arm is given. A GAP stands for the model's own telling."""
    if PERSONA in given or RETELLING in given:
        # Each sample stands for the next observer.
        views = story.viewpoints or [Viewpoint()]
        view = views[repeat % len(views)]
        text = without_gaps(view.retold if RETELLING in given else story.text)
        persona = without_gaps(view.persona) * (PERSONA in given)
        return [Scene(text, persona=persona)] * bool(text and (persona or PERSONA not in given))
    if COUNTERFACTUAL in given:
        return [Scene(without_gaps(r.text), r.changed, r.version) for r in story.rewritings]
    parts = [story.reasoned if REASONING in given else story.text]
    parts += [str(story.author.get((REASONING, name), "")) for name in given if name in DIMENSIONS]
    if RATINGS in given:
        true = ((each, story.true_rating(each)) for each in questions if each.task == RATING)
        parts.append(told_ratings((each, value) for each, value in true if value is not None))
    first, *rest = map(without_gaps, parts)
    return [Scene(" ".join([GAP if OWN_REASONING in given else first, *rest]))] * all(parts)


def is_asked(question: Question, given: Sequence[str], scene: Scene) -> bool:
    """Only what lies further down the chain than all that is given."""
    if question.task == REASONING:
        return not given
    if question.task == RATING:
        return RATINGS not in given and scene.changed in ("", question.target)
    return True
