"""What went wrong in a dialogue before each of its questionnaires."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from collection.asking.ledger import Ledger
from collection.base.requests import Reply, Request
from collection.parsing.outcomes import ALWAYS_QUOTED, Outcome
from psychometrics.answers.dialogues import CUT_OFF, TRIMMED, WHOLE


@dataclass
class _Dialogue:
    history: str = WHOLE
    tokens: int = 0
    """Those of the prompt of its last turn."""
    end: Outcome | None = None


@dataclass
class Histories:
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    """The ledger's, and those of the requests that come after a dialogue's end."""
    by_request: dict[str, str] = field(default_factory=dict)
    dialogues: dict[str, _Dialogue] = field(default_factory=dict)

    @classmethod
    def of(cls, ledger: Ledger) -> "Histories":
        found = cls()
        for request in ledger.requests:
            found._see(request, ledger.outcomes)
        return found

    def _see(self, request: Request, outcomes: Mapping[str, Outcome]) -> None:
        dialogue = self.dialogues.setdefault(request.labels["dialogue"], _Dialogue())
        outcome = dialogue.end or outcomes.get(request.id)
        reply = outcome.reply if outcome else None
        if reply and _is_trimmed(reply, dialogue.tokens):
            dialogue.history = TRIMMED
        self.by_request[request.id] = dialogue.history
        if outcome is None:
            return
        self.outcomes[request.id] = outcome
        is_turn = "items" not in request.labels
        if dialogue.end or not (is_turn or request.parser[ALWAYS_QUOTED]):
            return
        if not outcome.can_be_quoted:
            reason = f"its dialogue ended at {request.labels['step']}: {outcome.reason}"
            dialogue.end = Outcome("failed", reason=reason)
        elif reply:
            dialogue.tokens = (reply.prompt_tokens or 0) if is_turn else dialogue.tokens
            if reply.finish_reason == "length" and dialogue.history == WHOLE:
                dialogue.history = CUT_OFF

    def in_words(self) -> Iterator[str]:
        each = self.dialogues.values()
        if ends := [own.end.reason for own in each if own.end]:
            yield (
                f"{len(ends):,} of {len(each):,} dialogues lack their later steps. For one, "
                f"{ends[0][:200]}"
            )
        if cut := sum(own.history == CUT_OFF for own in each):
            yield (
                f"In {cut:,} of {len(each):,} dialogues, a reply was cut off at the token limit. "
                "It stays in the history as it came."
            )
        if trimmed := sum(own.history == TRIMMED for own in each):
            yield (
                f"Warning: in {trimmed:,} of {len(each):,} dialogues, the server counted no more "
                "tokens for a longer history, so it may have dropped a part. Raise its context "
                "size in a new run."
            )


def _is_trimmed(reply: Reply, earlier_tokens: int) -> bool:
    return bool(reply.prompt_tokens and reply.prompt_tokens <= earlier_tokens)
