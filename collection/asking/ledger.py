"""How far a list of requests has come. It knows nothing of what they ask."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from collection.asking.store import Store
from collection.base import costs
from collection.base.requests import Reply, Request
from collection.base.settings import RunSettings
from collection.parsing.outcomes import Outcome, outcome_of


def submitted_calls(store: Store) -> dict[str, str | None]:
    return {name: reminder for calls in store.batches().values() for name, reminder in calls}


@dataclass(frozen=True, repr=False)
class Ledger:
    settings: RunSettings
    requests: Sequence[Request]
    replies: Mapping[str, Sequence[Reply]] = field(default_factory=dict)
    """The stored replies, by request id."""
    submitted: Mapping[str, str | None] = field(default_factory=dict)
    """The requests that wait in a batch, by id, with the reminder that each was sent with."""

    def is_current(self, store: Store) -> bool:
        held = store.count_of_replies(), submitted_calls(store)
        return held == (sum(map(len, self.replies.values())), self.submitted)

    def refreshed(self, store: Store) -> "Ledger":
        if self.is_current(store):
            return self
        # A store only adds replies, so a request with as many as before has the same ones.
        stored = store.replies()
        same = {x: own for x, own in self.replies.items() if len(own) == len(stored.get(x, ()))}
        later = replace(self, replies=stored | same, submitted=submitted_calls(store))
        later._read.update((name, each) for name, each in self._read.items() if name in same)
        return later

    def with_needs_met(self, store: Store) -> "Ledger":
        """Fill prompts with the replies that they waited for, and store them as they are sent."""
        filled = {
            request.id: request.given(self.outcomes[name].quoted for name in request.needs)
            for request in self.askable
            if request.needs
        }
        if not filled:
            return self
        store.reword(filled.values())
        later = replace(self, requests=[filled.get(each.id, each) for each in self.requests])
        later._read.update(self._read)
        return later

    @cached_property
    def _read(self) -> dict[str, Outcome | None]:
        """Handed on to later ledgers, or each wave of a run would parse all earlier ones again."""
        return {}

    @cached_property
    def outcomes(self) -> dict[str, Outcome]:
        """By request id, for the requests that were sent, or that never can be."""
        found: dict[str, Outcome] = {}
        for request in self.requests:
            if request.id not in self._read and (own := self.replies.get(request.id)):
                self._read[request.id] = outcome_of(request, own, self.settings.reasks)
            if outcome := self._read.get(request.id) or _stranded(request, found):
                found[request.id] = outcome
        return found

    @cached_property
    def pending(self) -> list[Request]:
        """What is left to ask. Requests that failed come last, so they cannot block the rest."""
        settled = {name for name, outcome in self.outcomes.items() if outcome.settled}
        return sorted(
            (request for request in self.requests if request.id not in settled),
            key=lambda each: sum(bool(reply.error) for reply in self.replies.get(each.id, ())),
        )

    @cached_property
    def askable(self) -> list[Request]:
        """Those of `pending` that wait for no other reply."""
        answered = {name for name, each in self.outcomes.items() if each.can_be_quoted}
        return [request for request in self.pending if answered.issuperset(request.needs)]

    @cached_property
    def turned_down(self) -> list[Request]:
        """Those of `pending` whose last call the server rejected."""
        last = {name: own[-1] for name, own in self.replies.items() if name not in self.submitted}
        return [each for each in self.pending if each.id in last and last[each.id].rejected]

    @property
    def rejected(self) -> list[Request]:
        """The same, if it answered others, so that the fault lies with those prompts."""
        return self.turned_down if any(each.attempts for each in self.outcomes.values()) else []

    @property
    def complete(self) -> bool:
        """Whether the server has given all that it will."""
        return len(self.askable) == len(self.rejected)

    @cached_property
    def reported_models(self) -> dict[str, int]:
        """How many replies came under each name."""
        names = Counter(each.model for own in self.replies.values() for each in own if each.model)
        return dict(sorted(names.items()))

    def reported_model(self, requests: Iterable[Request]) -> str:
        """The server's name for the model whose replies were used. Several are joined by ` + `."""
        used = (self.outcomes[each.id].reply for each in requests if each.id in self.outcomes)
        return " + ".join(dict.fromkeys(reply.model for reply in used if reply and reply.model))

    @cached_property
    def spending(self) -> tuple[float, float]:
        return costs.spending(self.settings.model, self.requests, self.replies)

    @property
    def committed(self) -> float:
        """The most that the calls made so far, and those that wait in a batch, can cost."""
        model = self.settings.model
        waiting = costs.total(
            costs.most_tokens(model, request, self.submitted[request.id])
            for request in self.requests
            if request.id in self.submitted
        )
        return sum(self.spending) + costs.price(model, waiting, batch=True)


def _stranded(request: Request, outcomes: Mapping[str, Outcome]) -> Outcome | None:
    """The fate of a request that needs an answer which will not come."""
    for need in filter(None, map(outcomes.get, request.needs)):
        if need.settled and not need.can_be_quoted:
            return Outcome(need.status, reason="an earlier step has no answer", settled=True)
    return None
