"""An experiment's steps as one arm takes them: checked, and with each repetition named."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass

from collection.base.settings import Arm, Experiment, Turn
from psychometrics.answers.covariates import is_blank
from psychometrics.base.errors import InputError, did_you_mean

MOST_STEPS = 100
_EXAMPLE = "`steps: {before: {ask: true}, evoked: {situation: true, ask: true}}`"


@dataclass(frozen=True)
class Move:
    """One step, or one repetition of it."""

    name: str
    step: str
    repetition: int
    texts: tuple[str, ...]
    """A dialogue is sent one of them."""
    situation: bool
    ask: bool


def moves_of(experiment: Experiment, arm: Arm) -> list[Move]:
    return [
        Move(
            f"{name} {repetition + 1}" if step.repeat > 1 else name,
            *(name, repetition, _texts(turn), turn.situation, step.ask),
        )
        for name, step in experiment.steps.items()
        for turn in [arm.steps.get(name, step)]
        for repetition in range(step.repeat)
    ]


def keeps_questionnaires(experiment: Experiment, arm: Arm) -> bool:
    own = arm.ask_in_history
    return experiment.ask_in_history if own is None else own


def _texts(turn: Turn) -> tuple[str, ...]:
    return () if turn.say is None else (turn.say,) if isinstance(turn.say, str) else (*turn.say,)


def check_steps(experiment: Experiment) -> None:
    for problem in _problems(experiment):
        raise InputError(f"In the experiment {experiment.name}, {problem}")


def _problems(experiment: Experiment) -> Iterator[str]:
    steps = experiment.steps
    if sum(step.ask * step.repeat for step in steps.values()) < 2:
        yield f"a conversation needs at least two steps with `ask: true`, as in {_EXAMPLE}."
    for name, step in steps.items():
        if not 1 <= step.repeat <= MOST_STEPS:
            yield f"steps.{name}.repeat must be from 1 to {MOST_STEPS}."
        if not (step.ask or step.situation or step.say is not None):
            yield f"the step {name} does nothing. Give it `say`, `file`, `situation` or `ask`."
        if is_blank(name) or name != name.strip() or not name.isprintable():
            yield f"a step is called {name!r}, which a table would lose. Give it another name."
        yield from _of_a_turn(step, f"steps.{name}")
    names = [move.name.casefold() for move in moves_of(experiment, Arm())]
    if len(names) > MOST_STEPS:
        yield f"a dialogue has {len(names)} steps, and the limit is {MOST_STEPS}."
    for name in (each for each in names if names.count(each) > 1):
        yield f"two steps are called {name}, as repetitions are numbered. Rename one."
    for whose, arm in experiment.arms.items():
        for name, turn in arm.steps.items():
            if name not in steps:
                guess = did_you_mean(name, steps)
                yield f"the arm {whose} changes {name}, which is no step.{guess}"
            yield from _of_a_turn(turn, f"arms.{whose}.steps.{name}")


def _of_a_turn(turn: Turn, place: str) -> Iterator[str]:
    if (say := asdict(turn)["say"]) is None:
        return
    texts = say if isinstance(say, list) else [say]
    if not (texts and all(isinstance(text, str) and text.strip() for text in texts)):
        yield f"{place}.say must be a text or a list of texts, none blank. Quote one with a colon."
    if turn.situation:
        yield (
            f"{place} has both a text and the situation. Make two steps, or put words around the "
            "situation with an arm's `introduction`."
        )
