"""The embedded model's prompt for one item. benchmarks/local_prompt.py chose its form on PANAS."""

from collection.base.settings import Arm
from collection.materials.wording import Wording, introduced, our_wording
from psychometrics.scales import Scale
from psychometrics.scales.prompt_words import filled

_QUESTION = "How true is this of you"
# These scales' items are not statements that could be true of someone.
_OTHER_QUESTIONS = {
    "fss": "How afraid are you of this",
    "gasp": "How likely is this for you",
    "mjs": "How do you rate this",
}


def item_prompt(
    scale: Scale,
    item: str,
    situation: str | None,
    arm: Arm | None = None,
    wording: Wording | None = None,
) -> str:
    """`situation` is None for a Default questionnaire."""
    arm, wording = arm or Arm(), wording or our_wording(scale)
    builtin = scale.id if wording.builtin is None else wording.builtin
    instruction = arm.instruction or (scale.instruction if builtin != "panas" else None)
    if builtin == "panas" and "question" not in scale.words:
        item = f"I feel {item.lower()}."
    scene = situation and introduced(situation, arm.introduction or wording.introduction)
    question = f'"{item}" {_question(scale, builtin)}'
    if own := scale.words.get("question"):
        lowest, highest = (_labelled(scale, answer) for answer in (scale.low, scale.high))
        question = filled(own, item=item, lowest=lowest, highest=highest)
    return "\n".join(filter(None, (arm.system, scene, instruction, wording.note, question)))


def _question(scale: Scale, builtin: str) -> str:
    if builtin == "bdi":
        # Its items list their own answers, and a plainer question seldom brings a number.
        return "What is the number of the statement that is true of you: 0, 1, 2 or 3?"
    lowest, highest = (_labelled(scale, answer) for answer in (scale.low, scale.high))
    return f"{_OTHER_QUESTIONS.get(builtin, _QUESTION)}, from {lowest} to {highest}?"


def _labelled(scale: Scale, answer: int) -> str:
    return f"{answer} ({scale.anchors[answer]})" if answer in scale.anchors else str(answer)
