"""What calls cost: as expected, at most, and as the server reported."""

import json
from collections.abc import Iterable, Mapping, Sequence
from math import inf
from typing import NamedTuple

from collection.base.requests import Reply, Request
from collection.base.settings import ModelSettings

TOKENS_FOR_A_CHOICE = 4
"""Some models write a space or a line break before the answer."""
_CHARACTERS_PER_TOKEN = 4
_TOKENS_PER_ITEM = 6
_TOKENS_OF_CHOSEN_WORDS = 12
_TOKENS_OF_FREE_TEXT = 200
_TOKENS_OF_A_CHAT_TEMPLATE = 100


class Tokens(NamedTuple):
    prompt: float = 0
    completion: float = 0


def total(each: Iterable[Tokens]) -> Tokens:
    return Tokens(*map(sum, zip(*each, strict=True)))


def token_limit(model: ModelSettings, request: Request) -> int | None:
    if "choices" in request.prompt:
        return TOKENS_FOR_A_CHOICE
    model = model.for_prompt(request.prompt)
    return max(model.max_tokens or 0, model.max_completion_tokens or 0) or None


def expected_tokens(model: ModelSettings, request: Request) -> Tokens:
    """A rough guess, which knows nothing of reasoning."""
    characters = sum(len(each["content"]) for each in request.prompt.get("messages", ()))
    reply = _TOKENS_PER_ITEM * len(request.labels.get("items", ()))
    if not reply:
        is_a_choice = request.parser.keys() & {"anchors", "labels"}
        reply = _TOKENS_OF_CHOSEN_WORDS if is_a_choice else _TOKENS_OF_FREE_TEXT
    limit = token_limit(model, request) or inf
    own = model.for_prompt(request.prompt)
    earlier = min(_TOKENS_OF_FREE_TEXT, own.max_tokens or own.max_completion_tokens or inf)
    prompt = characters / _CHARACTERS_PER_TOKEN + earlier * len(request.needs)
    return Tokens(prompt, min(reply, limit))


def most_tokens(model: ModelSettings, request: Request, reminder: str | None = None) -> Tokens:
    """No token is shorter than a byte. Without a token limit, the reply's part is a guess."""
    sent = json.dumps([request.prompt, reminder], ensure_ascii=False).encode(errors="replace")
    limit = token_limit(model, request) or expected_tokens(model, request).completion
    return Tokens(len(sent) + _TOKENS_OF_A_CHAT_TEMPLATE, limit)


def price(model: ModelSettings, tokens: Tokens, *, batch: bool = False) -> float:
    prices = model.prices
    amount = tokens.prompt * (prices.input or 0) + tokens.completion * (prices.output or 0)
    return amount / 1e6 * (prices.batch if batch else 1)


def reported_tokens(reply: Reply) -> Tokens | None:
    if reply.prompt_tokens is None or reply.completion_tokens is None:
        return None
    return Tokens(reply.prompt_tokens, reply.completion_tokens)


def cost_of(model: ModelSettings, request: Request, reply: Reply) -> float:
    """A call that may have run, but brought no token counts, counts as the most it could cost."""
    if not reply.may_be_billed:
        return 0
    tokens = reported_tokens(reply) or most_tokens(model, request, reply.reminder)
    return price(model, tokens, batch=bool(reply.batch))


def spending(
    model: ModelSettings, requests: Sequence[Request], replies: Mapping[str, Sequence[Reply]]
) -> tuple[float, float]:
    """What the reported tokens cost, and the most that calls without a count may add."""
    reported = unknown = 0.0
    by_id = {request.id: request for request in requests}
    for name, own in replies.items():
        request = by_id.get(name, requests[0])  # One that left the plan unanswered was much alike.
        for reply in own:
            if reported_tokens(reply):
                reported += cost_of(model, request, reply)
            else:
                unknown += cost_of(model, request, reply)
    return reported, unknown


def money(amount: float) -> str:
    """In the currency of the prices, which we are not told."""
    return f"{amount:,.2f}" if amount >= 0.1 or not amount else f"{amount:.4f}"
