"""Questionnaires, put together from the outcomes of their requests."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from statistics import fmean
from typing import Any

from collection.asking.ledger import Ledger
from collection.base.requests import Request, request_id
from collection.base.seeding import draw
from collection.parsing.outcomes import ENOUGH_MASS, Outcome
from psychometrics.answers.situations import Situation
from psychometrics.scales import Scale

_OUR_LABELS = {"arm", "scale", "situation", "order", "repeat", "items"}
_WORST_FIRST = ("failed", "refused", "unreadable", "ok")
_NOT_ASKED = Outcome("failed", reason="some items are not asked yet")


@dataclass(frozen=True, slots=True)
class Questionnaire:
    arm: str
    scale: str
    situation: str
    order: int
    repeat: int
    covariates: tuple[tuple[str, Any], ...]
    """Its requests' further labels."""
    requests: Sequence[Request]

    def filled_in(self, outcomes: Mapping[str, Outcome], seed: int) -> dict[str, Any] | None:
        """Its answers and its fate, as cells of responses.csv. None if no part was asked."""
        if not any(request.id in outcomes for request in self.requests):
            return None
        parts = [outcomes.get(request.id, _NOT_ASKED) for request in self.requests]
        worst = min(parts, key=lambda part: _WORST_FIRST.index(part.status))
        shown = [item for request in self.requests for item in request.labels["items"]]
        drawn = "choices" in self.requests[0].prompt
        cells: dict[str, Any] = {
            "shown": "" if drawn else " ".join(map(str, shown)),
            "outcome": worst.status,
            "attempts": max(part.attempts for part in parts),
            "reason": worst.reason,
        }
        for request, part in zip(self.requests, parts, strict=True):
            answers = (
                self._draws(request, part, seed) if drawn else _as_scored(request, part.answers)
            )
            cells |= zip((f"i{item}" for item in request.labels["items"]), answers, strict=False)
        if masses := [sum(row) for part in parts for row in part.probabilities]:
            cells["valid_mass"] = fmean(masses)
        return cells

    def as_row(
        self, ledger: Ledger, outcomes: Mapping[str, Outcome], scale: Scale, situation: Situation
    ) -> dict[str, Any] | None:
        """Its row of responses.csv, up to the covariates. None if no part was asked."""
        if not (cells := self.filled_in(outcomes, ledger.settings.seed)):
            return None
        return (
            {"respondent": ledger.settings.model.name, "scale": scale.id, "arm": self.arm}
            | {"condition": "evoked" if situation.id else "default"}
            | {"emotion": situation.emotion, "factor": situation.factor}
            | {"situation": situation.id, "order": self.order, "repeat": self.repeat}
            | dict.fromkeys(scale.columns)
            | cells
            | {"reported_model": ledger.reported_model(self.requests)}
        )

    def _draws(self, request: Request, outcome: Outcome, seed: int) -> Iterator[int | None]:
        name = request.parser.get("draw") or request_id(
            scale=self.scale, situation=self.situation, order=self.order, repeat=self.repeat
        )
        for item, row in zip(request.labels["items"], outcome.probabilities, strict=False):
            weights = row[::-1] if "mirror" in request.parser else row
            choice = draw(weights, seed, "draw", name, item - 1)
            yield int(request.prompt["choices"][choice]) if sum(row) >= ENOUGH_MASS else None


def _as_scored(request: Request, answers: Sequence[int | None]) -> Iterator[int | None]:
    """Answers to a reversed scale are turned back."""
    mirror = request.parser.get("mirror")
    return (each if None in (mirror, each) else mirror - each for each in answers)  # type: ignore[operator]


def questionnaires_of(ledger: Ledger) -> list[Questionnaire]:
    """A request that has no order serves every order and repeat of its situation."""
    parts, design = defaultdict(list), ledger.settings.design
    for request in (each for each in ledger.requests if "items" in each.labels):
        labels = request.labels
        if "order" in labels:
            sittings = [(labels["order"], labels["repeat"])]
        else:
            orders = design.orders if labels["situation"] else design.default_orders
            sittings = list(product(range(orders), range(design.repeats)))
        further = tuple((name, labels[name]) for name in sorted(labels.keys() - _OUR_LABELS))
        for order, repeat in sittings:
            key = labels.get("arm", ""), labels["scale"], labels["situation"], order, repeat
            parts[(*key, further)].append(request)
    return [Questionnaire(*key, own) for key, own in parts.items()]
