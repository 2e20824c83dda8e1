"""Signs that a run is wasting its calls, or is no longer asking the model that it began with."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from collection.asking.ledger import Ledger
from collection.base import costs
from collection.base.errors import IncompleteRunError
from collection.base.requests import CONTROL, Reply, Request
from collection.parsing.outcomes import Outcome, is_usable
from psychometrics.base.errors import EvokedError
from psychometrics.base.progress import say

_FAILURES_THAT_STOP_A_RUN = 5


class Watch:
    """Raises as soon as the run should stop, which the stored replies may already show."""

    def __init__(self, ledger: Ledger, *, counts_first_replies: bool = False) -> None:
        """A batch must be judged by its first replies, as asking again buys all of it anew."""
        self._settings = ledger.settings
        self.answered = self._failures_in_a_row = 0
        # By parser, as a model that talks well may still fill in no questionnaire.
        self._readable: set[str] = set()
        self._useless = defaultdict[str, list[tuple[Request, str]]](list)
        self._to_read = {each.parser["name"] for each in ledger.askable}
        for request in ledger.requests:
            outcome = ledger.outcomes.get(request.id)
            if outcome and outcome.attempts and (outcome.settled or counts_first_replies):
                self._count(request, outcome)
        self._rejected: set[object] = set()
        self._names = set(ledger.reported_models)
        self._stop_if_nothing_is_readable()
        for request in ledger.requests if ledger.settings.budget is not None else ():
            for reply in ledger.replies.get(request.id, ()):
                self.see_cost(request, reply)

    @property
    def has_read_each_kind(self) -> bool:
        """Of the prompts that can be asked now."""
        return self._to_read <= self._readable

    def see_cost(self, request: Request, reply: Reply) -> None:
        model, used = self._settings.model, costs.reported_tokens(reply)
        if self._settings.budget is None or not used or reply.fault == CONTROL:
            return
        most = costs.most_tokens(model, request, reply.reminder)
        if costs.price(model, used) > costs.price(model, most):
            raise EvokedError(
                f"A reply took {used.completion:,} tokens under a limit of {most.completion:,}, so "
                "budget= cannot be guaranteed. Try the other of model.max_tokens= and "
                "model.max_completion_tokens= in a new run."
            )

    def see_reply(self, request: Request, reply: Reply, outcome: Outcome | None) -> None:
        self.answered += 1
        self._failures_in_a_row = 0
        if reply.model and reply.model not in self._names:
            if len(self._names) >= self._settings.n_models:
                say(f"Warning: the server now calls the model {reply.model!r}.")
            self._names.add(reply.model)
        if outcome and outcome.settled:
            self._count(request, outcome)
            self._stop_if_nothing_is_readable()

    def see_failure(self, request: Request, replies: Sequence[Reply]) -> None:
        """The last of `replies` was a request's last try."""
        *earlier, last = replies
        # A resumed run asks its rejected prompts in a row, which says nothing of the server.
        if last.rejected and any(each.rejected for each in earlier):
            return
        # Nor do the parts of one questionnaire, which share their situation.
        whole = [value for name, value in request.labels.items() if name != "items"]
        if last.rejected and repr(whole) in self._rejected:
            return
        self._rejected.add(repr(whole))
        self._failures_in_a_row += 1
        enough = max(
            _FAILURES_THAT_STOP_A_RUN, self._settings.model.concurrency * bool(self._readable)
        )
        if self._failures_in_a_row >= enough:
            raise IncompleteRunError(
                f"Stopped after {self._failures_in_a_row} failed calls in a row: {last.error}. "
                "Check the server; the same command resumes."
            )

    def _count(self, request: Request, outcome: Outcome) -> None:
        if is_usable(request, outcome):
            self._readable.add(request.parser["name"])
        else:
            self._useless[request.parser["name"]].append((request, outcome.reason))

    def _stop_if_nothing_is_readable(self) -> None:
        limit = self._settings.give_up_after
        never_read = (each for name, each in self._useless.items() if name not in self._readable)
        useless = max(never_read, key=len, default=[])
        if limit is None or len(useless) < limit:
            return
        requests, reasons = zip(*useless, strict=True)
        other = "another model.format= or a lower model.items_per_prompt="
        if not any("items" in each.labels for each in requests):
            other = "another model or a higher token limit"
        step, *others = {each.labels.get("step") for each in requests}
        where = f" of the step {step}" if step and not others else ""
        raise EvokedError(
            f"Stopped, as none of the first {len(useless)} prompts{where} had a readable reply "
            f"(mostly: {Counter(reasons).most_common(1)[0][0][:160]}). `evoked status` "
            f"shows replies. Try {other}, or continue with give_up_after=null."
        )
