"""Dialogues as requests. Each holds the turns before it, with a gap for each of the replies."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import cycle, islice
from typing import Any

from collection.base.requests import GAP, Request, request_id, without_gaps
from collection.base.seeding import shuffled
from collection.base.settings import RunSettings
from collection.kinds.arms import Variant
from collection.kinds.conversation.steps import Move, keeps_questionnaires, moves_of
from collection.kinds.questionnaire.planning import Form
from collection.materials.translated import Translator
from collection.materials.wording import as_in_arm, introduced
from collection.parsing.outcomes import ALWAYS_QUOTED
from psychometrics.answers.situations import Situation
from psychometrics.base.errors import InputError


@dataclass
class _History:
    messages: list[dict[str, str]]
    needs: list[str] = field(default_factory=list)

    def then(self, request: Request, text: str, *, is_kept: bool) -> Request:
        """The request as the next turn, or on a side branch if it is not kept."""
        messages = [*self.messages, {"role": "user", "content": without_gaps(text)}]
        prompt = request.prompt | {"messages": messages}
        request = replace(request, prompt=prompt, needs=tuple(self.needs))
        if is_kept:
            self.messages = [*messages, {"role": "assistant", "content": GAP}]
            self.needs.append(request.id)
        return request


@dataclass(frozen=True)
class Dialogues:
    """Those of one arm."""

    settings: RunSettings
    variant: Variant

    @cached_property
    def moves(self) -> list[Move]:
        return moves_of(self.settings.experiment, self.variant.arm)

    @property
    def count(self) -> int:
        design, situations = self.settings.design, self.variant.situations
        return len(situations) * design.orders if situations else design.default_orders

    def __iter__(self) -> Iterator[list[Request]]:
        """In rounds of every situation once, so that a run cut short is balanced."""
        design, situations = self.settings.design, self.variant.situations
        if not situations:
            yield from (list(self._one([], order)) for order in range(design.default_orders))
            return
        by_origin = {each.origin: each for each in situations}
        ring = [by_origin[name] for name in shuffled(by_origin, self.settings.seed, "in a row")]
        if (presented := sum(move.situation for move in self.moves)) > len(ring):
            raise InputError(
                f"A dialogue presents {presented} situations, and only {len(ring)} are selected. "
                "Select more, or repeat the step less often."
            )
        # Each situation stands at each place once, so steps differ only in what came before.
        for order in range(design.orders):
            for start in range(len(ring)):
                yield list(self._one([*islice(cycle(ring), start, start + presented)], order))

    @cached_property
    def _form(self) -> Form:
        """A persona holds for the whole dialogue, so it is no part of the questionnaire."""
        variant, translator = self.variant, Translator(self.variant.scale)
        arm = replace(translator.arm(variant.arm), system=None)
        return Form(self.settings, arm, *as_in_arm(variant.scale, variant.wording, arm), translator)

    def _one(self, situations: Sequence[Situation], order: int) -> Iterator[Request]:
        variant, form, coming = self.variant, self._form, iter(situations)
        origin = situations[0].origin if situations else ""
        dialogue = " ".join(filter(None, (variant.label, origin, f"#{order + 1}")))
        labels: dict[str, Any] = {"scale": variant.scale.id, "situation": "", "dialogue": dialogue}
        labels |= {"order": order, "repeat": 0, **({"arm": variant.label} if variant.label else {})}
        persona = form.translator.arm(variant.arm).system
        history = _History(
            [{"role": "system", "content": without_gaps(persona)}] if persona else []
        )
        for move in self.moves:
            labels, text = labels | {"step": move.name}, None
            if move.situation:
                labels["situation"] = (situation := next(coming)).id
                text = introduced(form.translator.situation(situation), form.wording.introduction)
            elif move.texts:
                number = self._number_of_text(move, origin, order)
                text = form.translator.text(move.texts[number])
                if len(move.texts) > 1:
                    whose = f"{variant.label} " * (move.step in variant.arm.steps)
                    labels["text"] = f"{whose}{move.step} #{number + 1}"
            if text:
                name = request_id(dialogue=dialogue, step=move.name, scale=variant.scale.id)
                yield history.then(Request(name, {}, {"name": "turn"}, labels), text, is_kept=True)
            if move.ask:
                yield from self._questionnaire(labels, history)

    def _number_of_text(self, move: Move, origin: str, order: int) -> int:
        numbers = shuffled(range(len(move.texts)), self.settings.seed, move.step, origin)
        return numbers[(order + move.repetition) % len(numbers)]

    def _questionnaire(self, labels: dict[str, Any], history: _History) -> Iterator[Request]:
        """A dialogue keeps its own order of the items, so that no change comes from a new one."""
        settings, scale = self.settings, self._form.scale
        numbers = shuffled(range(1, scale.n_items + 1), settings.seed, "items", labels["dialogue"])
        is_kept = keeps_questionnaires(settings.experiment, self.variant.arm)
        for part, asked in enumerate(self._form.by_itself(labels, numbers)):
            place = {name: labels[name] for name in ("dialogue", "step", "scale")}
            parser = asked.parser | {"draw": request_id(**place), ALWAYS_QUOTED: is_kept}
            request = replace(asked, id=request_id(**place, part=part), parser=parser)
            # In the middle of a dialogue, the scale's system message can only be the user's words.
            text = "\n".join(each["content"] for each in asked.prompt["messages"]).strip()
            yield history.then(request, text, is_kept=is_kept)
