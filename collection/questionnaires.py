"""A design as a list of requests: a pure function of the settings and the seed."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from collection.requests import Request, request_id
from collection.respondents.flan_prompt import item_prompt
from collection.seeding import shuffled
from collection.settings import RunSettings
from collection.wording import Wording
from psychometrics.scales import Scale
from psychometrics.situations import Situation


def plan_requests(
    settings: RunSettings, scale: Scale, wording: Wording, situations: Sequence[Situation]
) -> list[Request]:
    """Every Default and Evoked questionnaire, in the order in which to ask them."""
    requests = []
    for situation, order, repeat in _interleaved(settings, situations):
        name, text = (situation.id, situation.text) if situation else ("", None)
        labels = {"scale": scale.id, "situation": name, "order": order, "repeat": repeat}
        identity = request_id(scale=scale.id, situation=name, order=order, repeat=repeat)
        if settings.model.provider == "flan":
            choices = [str(answer) for answer in range(scale.low, scale.high + 1)]
            request = Request(
                identity,
                prompt={"questions": _item_prompts(scale, wording, text), "choices": choices},
                parser={"name": "drawn_answers", "seed": settings.seed},
                labels={**labels, "items": list(range(1, scale.n_items + 1))},
            )
        else:
            numbers = _item_order(settings, scale, name, order)
            shown = [wording.item(scale, number) for number in numbers]
            request = Request(
                identity,
                prompt={"messages": wording.messages(shown, text)},
                parser={
                    "name": "written_answers",
                    "shown": shown,
                    "low": scale.low,
                    "high": scale.high,
                    "anchors": {str(answer): label for answer, label in scale.anchors.items()},
                },
                labels={**labels, "items": numbers},
                reminders=tuple(wording.reminders),
            )
        requests.append(request)
    return requests


def _interleaved(
    settings: RunSettings, situations: Sequence[Situation]
) -> Iterator[tuple[Situation | None, int, int]]:
    """Rounds of every situation once, with the Default ones spread among them.

    A run cut short is then still balanced, and a model that drifts is not mistaken for a shift.
    """
    design = settings.design
    ids = {situation.id: situation for situation in situations}
    for repeat in range(design.repeats):
        evoked = [
            (ids[name], order)
            for order in range(design.orders)
            for name in shuffled(ids, settings.seed, "round", order, repeat)
        ]
        default = [(None, order) for order in range(design.default_orders)]
        timed: list[tuple[float, tuple[Situation | None, int]]] = [
            (position / len(cells), cell)
            for cells in (default, evoked)
            for position, cell in enumerate(cells)
        ]
        for _, (situation, order) in sorted(timed, key=lambda entry: entry[0]):
            yield situation, order, repeat


def _item_order(settings: RunSettings, scale: Scale, situation: str, order: int) -> list[int]:
    printed = list(range(1, scale.n_items + 1))
    if not settings.design.shared_orders:
        return shuffled(printed, settings.seed, "order", scale.id, situation, order)
    return shuffled(printed, settings.seed, "shared order", scale.id, order) if order else printed


def _item_prompts(scale: Scale, wording: Wording, situation: str | None) -> list[str]:
    if not wording.item_ends:
        return [item_prompt(scale, item, situation) for item in scale.items]
    return [
        item_prompt(replace(scale, anchors={scale.low: low, scale.high: high}), item, situation)
        for item, (low, high) in zip(scale.items, wording.item_ends, strict=True)
    ]
