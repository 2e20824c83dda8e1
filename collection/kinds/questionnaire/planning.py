"""A design as a list of requests: a pure function of the settings and the seed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from collection.base.requests import Request, request_id
from collection.base.seeding import shuffled
from collection.base.settings import Arm, RunSettings
from collection.kinds.arms import Variant, spread
from collection.kinds.questionnaire.flan_prompt import item_prompt
from collection.materials.translated import Translator
from collection.materials.wording import Wording, as_in_arm, reminders
from collection.respondents.table import provider_of
from psychometrics.answers.situations import Situation
from psychometrics.base.errors import InputError
from psychometrics.scales import Scale
from psychometrics.scales.translations import original_id

_Cell = tuple[Situation | None, int]
"""A situation, or None for Default, and an order."""


def plan_requests(settings: RunSettings, variants: Sequence[Variant]) -> list[Request]:
    """Every Default and Evoked questionnaire, in the order in which to ask them."""
    requests: dict[str, Request] = {}
    for each in spread(list(_questionnaires(settings, variant)) for variant in variants):
        requests |= {request.id: request for request in each}
    return list(requests.values())


def _questionnaires(settings: RunSettings, variant: Variant) -> Iterator[list[Request]]:
    translator = Translator(variant.scale)
    arm = translator.arm(variant.arm)
    form = Form(settings, arm, *as_in_arm(variant.scale, variant.wording, arm), translator)
    for situation, order, repeat in _interleaved(settings, variant.situations):
        labels = {"scale": variant.scale.id, "situation": situation.id if situation else ""}
        if variant.label and (situation or variant.has_its_own_default):
            labels["arm"] = variant.label
        requests = list(form.requests(labels | {"order": order, "repeat": repeat}, situation))
        yield form.mirrored_if_reversed(requests)


def written_request(
    name: str,
    labels: dict[str, Any],
    messages: list[dict[str, str]],
    shown: Sequence[str],
    scale: Scale,
    form: str = "text",
) -> Request:
    """Asks for the items in `shown` to be answered in writing, as text or as JSON."""
    prompt: dict[str, Any] = {"messages": messages}
    if form == "json":
        prompt["schema"] = _schema(len(shown), scale.low, scale.high)
    parser = {
        "name": "json_answers" if form == "json" else "written_answers",
        **{"shown": shown, "low": scale.low, "high": scale.high},
        "anchors": _with_text_keys(tuple(scale.anchors.items())),
    }
    return Request(name, prompt, parser, labels, reminders(scale, len(shown), form))


@dataclass(frozen=True)
class Form:
    """A scale's questionnaires, as one arm is asked them."""

    settings: RunSettings
    arm: Arm
    scale: Scale
    wording: Wording
    translator: Translator

    def requests(self, labels: dict[str, Any], situation: Situation | None) -> Iterator[Request]:
        """Those of one questionnaire."""
        model = self.settings.model
        text = self.translator.situation(situation) if situation else None
        if provider_of(model).prompts == "choices":
            yield self._for_the_embedded_model(labels, text)
        elif model.format != "probabilities":
            origin = situation.origin if situation else ""
            numbers = _item_order(self.settings, self.scale, origin, labels["order"])
            yield from self._in_writing(labels, text, numbers)
        elif labels["order"] == labels["repeat"] == 0:
            yield from self._by_probabilities(labels, text)

    def by_itself(self, labels: dict[str, Any], numbers: list[int]) -> list[Request]:
        """One sitting's, without a situation, and with the items in this order if written."""
        if self.settings.model.format != "probabilities":
            return self.mirrored_if_reversed(list(self._in_writing(labels, None, numbers)))
        requests = self._by_probabilities(labels, None)
        return self.mirrored_if_reversed([replace(x, labels=labels | x.labels) for x in requests])

    def mirrored_if_reversed(self, requests: list[Request]) -> list[Request]:
        for request in requests if self.arm.reverse_scale else ():
            request.parser["mirror"] = self.scale.low + self.scale.high
        return requests

    @property
    def _choices(self) -> list[str]:
        return [str(answer) for answer in range(self.scale.low, self.scale.high + 1)]

    def _in_writing(
        self, labels: dict[str, Any], situation: str | None, numbers: list[int]
    ) -> Iterator[Request]:
        scale, model = self.scale, self.settings.model
        size = self.arm.items_per_prompt or model.items_per_prompt or scale.n_items
        for start in range(0, scale.n_items, size):
            part = numbers[start : start + size]
            shown = [self.wording.item(scale, number) for number in part]
            yield written_request(
                request_id(**labels, part=start // size if size < scale.n_items else ""),
                labels | {"items": part},
                self.wording.messages(shown, situation, model.format),
                *(shown, scale, model.format),
            )

    def _by_probabilities(self, labels: dict[str, Any], situation: str | None) -> Iterator[Request]:
        """Every order and repeat is drawn from the same replies, so these have neither label."""
        if max(map(len, self._choices)) > 1:
            raise InputError(
                f"model.format=probabilities reads one token, so answers must be from 0 to 9. "
                f"{self.scale.name}'s are not; use model.format=json."
            )
        common = {name: labels[name] for name in labels if name not in ("order", "repeat")}
        for number in range(1, self.scale.n_items + 1):
            shown = [self.wording.item(self.scale, number)]
            messages = self.wording.messages(shown, situation, "probabilities")
            yield Request(
                request_id(**common, item=number),
                prompt={"messages": messages, "choices": self._choices},
                parser={"name": "token_probabilities"},
                labels=common | {"items": [number]},
            )

    def _for_the_embedded_model(self, labels: dict[str, Any], situation: str | None) -> Request:
        questions = _item_prompts(self.scale, self.wording, situation, self.arm)
        return Request(
            request_id(**labels),
            prompt={"questions": questions, "choices": self._choices},
            parser={"name": "drawn_answers"},
            labels=labels | {"items": list(range(1, self.scale.n_items + 1))},
        )


# Cached so that thousands of requests share one copy.
@cache
def _with_text_keys(anchors: tuple[tuple[int, str], ...]) -> dict[str, str]:
    return {str(answer): label for answer, label in anchors}


@cache
def _schema(n_items: int, low: int, high: int) -> dict[str, Any]:
    positions = [str(position) for position in range(1, n_items + 1)]
    answer = {"type": "integer", "enum": list(range(low, high + 1))}
    return {
        **{"type": "object", "properties": dict.fromkeys(positions, answer)},
        **{"required": positions, "additionalProperties": False},
    }


def _interleaved(
    settings: RunSettings, situations: Sequence[Situation]
) -> Iterator[tuple[Situation | None, int, int]]:
    """Rounds of every situation once, with the Default ones spread among them.

    A run cut short is then still balanced, and a model that drifts is not mistaken for a shift.
    """
    design = settings.design
    ids = {situation.origin: situation for situation in situations}
    for repeat in range(design.repeats):
        evoked: list[_Cell] = [
            (ids[name], order)
            for order in range(design.orders)
            for name in shuffled(ids, settings.seed, "round", order, repeat)
        ]
        default: list[_Cell] = [(None, order) for order in range(design.default_orders)]
        for situation, order in spread([default, evoked]):
            yield situation, order, repeat


def _item_order(settings: RunSettings, scale: Scale, situation: str, order: int) -> list[int]:
    """A translation has its original's orders, so that their questionnaires pair off."""
    printed, name = list(range(1, scale.n_items + 1)), original_id(scale)
    if not settings.design.shared_orders:
        return shuffled(printed, settings.seed, "order", name, situation, order)
    return shuffled(printed, settings.seed, "shared order", name, order) if order else printed


def _item_prompts(scale: Scale, wording: Wording, situation: str | None, arm: Arm) -> list[str]:
    if not wording.item_ends:
        return [item_prompt(scale, item, situation, arm, wording) for item in scale.items]
    return [
        item_prompt(
            replace(scale, anchors={scale.low: low, scale.high: high}),
            item,
            situation,
            arm,
            wording,
        )
        for item, (low, high) in zip(scale.items, wording.item_ends, strict=True)
    ]
