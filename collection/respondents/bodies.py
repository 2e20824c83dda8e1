"""What is sent to an OpenAI-compatible server, and what its reply holds."""

import json
from typing import Any

from collection.base.costs import TOKENS_FOR_A_CHOICE
from collection.base.requests import FILTERED, Reply, Request
from collection.base.settings import TOKEN_LIMITS, ModelSettings
from collection.respondents.sending import as_recorded, as_sent
from psychometrics.base.served_models import quirk


def path_of(model: ModelSettings) -> str:
    return "/chat/completions" if model.api == "chat" else "/completions"


def request_body(model: ModelSettings, request: Request, reminder: str | None) -> dict[str, Any]:
    model = as_sent(model.for_prompt(request.prompt))
    body = {"model": model.name, **model.sent_parameters()}
    messages = messages_for(model, request, reminder)
    if model.api == "chat":
        body["messages"] = messages
    else:
        body["prompt"] = "\n\n".join(each["content"] for each in messages) + "\n\n"
    if schema := request.prompt.get("schema"):
        strict = {"name": "answers", "strict": True, "schema": schema}
        body["response_format"] = {"type": "json_schema", "json_schema": strict}
    if "choices" in request.prompt:
        named = [name for name in TOKEN_LIMITS if name in body]
        # OpenAI's newer models reject the older name, which is all that some others know.
        known = quirk(as_recorded(model), "token_limit")
        usual = known or TOKEN_LIMITS["OPENAI" in (model.key_variable or "")]
        body |= dict.fromkeys(named or [usual], TOKENS_FOR_A_CHOICE)
        if model.api == "chat":
            body |= {"logprobs": True, "top_logprobs": model.top_logprobs}
        else:
            body["logprobs"] = model.top_logprobs
    return body


def messages_for(model: ModelSettings, request: Request, reminder: str | None) -> list[Any]:
    first, *rest = messages = request.messages(reminder)
    if first["role"] != "system":
        return messages
    if model.system_role == "user":
        return [rest[0] | {"content": f"{first['content']}\n\n{rest[0]['content']}"}, *rest[1:]]
    return [first | {"role": model.system_role}, *rest]


def read_completion(body: str) -> Reply | None:
    """None if `body` is anything else, such as a proxy's page or an error."""
    try:
        completion = json.loads(body)
        choice = (completion.get("choices") or [{}])[0]
        filtered = _filter_named(completion, choice)
        if not filtered and (not choice or choice.get("error") or completion.get("error")):
            return None
        message = choice.get("message") or {"content": choice.get("text")}
        content = message.get("content")
        if isinstance(content, list):
            content = "".join(part["text"] for part in content if part.get("type") == "text")
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None
    finish_reason = storable(choice.get("finish_reason"))
    if not content and finish_reason == "stop":
        # Some servers take a finished reply for reasoning. Reasoning that was cut off is a draft.
        content = message.get("reasoning") or message.get("reasoning_content")
    return Reply(
        text=storable(content) or "",
        refusal=storable(message.get("refusal")) or filtered,
        finish_reason=finish_reason,
        model=storable(completion.get("model")),
        raw=body,
        top_logprobs=_top_logprobs(choice.get("logprobs")),
        **token_counts(completion),
    )


def _filter_named(completion: dict[str, Any], choice: dict[str, Any]) -> str | None:
    """A router keeps its provider's reason beside its own, and a blocked prompt has no choice."""
    feedback = completion.get("promptFeedback") or completion.get("prompt_feedback") or {}
    if blocked := feedback.get("blockReason") or feedback.get("block_reason"):
        return storable(f"content_filter: {blocked}")
    reasons = (storable(choice.get(name)) for name in ("finish_reason", "native_finish_reason"))
    return next((each for each in reasons if each and FILTERED.search(each)), None)


def token_counts(completion: dict[str, Any]) -> dict[str, Any]:
    """As fields of a `Reply`."""
    usage = completion.get("usage")
    counts = usage if isinstance(usage, dict) else {}
    tokens = {name: n for name, n in counts.items() if isinstance(n, int) and 0 <= n < 2**31}
    prompt, written = tokens.get("prompt_tokens"), tokens.get("completion_tokens")
    if prompt is not None and "total_tokens" in tokens:
        # Some count reasoning only in the total.
        written = max(written or 0, tokens["total_tokens"] - prompt)
    # No prompt is free: 0 means that nobody counted.
    return {"prompt_tokens": prompt or None, "completion_tokens": written}


def _top_logprobs(logprobs: Any) -> str | None:
    try:
        if "content" in logprobs:
            step = next(each for each in logprobs["content"] if each["token"].strip())
            pairs = [(each["token"], each["logprob"]) for each in step["top_logprobs"]]
        else:
            at = next(i for i, token in enumerate(logprobs["tokens"]) if token.strip())
            pairs = list(logprobs["top_logprobs"][at].items())
        return json.dumps(
            [[str(token), float(value)] for token, value in pairs if value is not None]
        )
    except (ValueError, LookupError, TypeError, AttributeError, StopIteration):
        return None


def storable(value: object) -> str | None:
    # JSON can carry half of a surrogate pair, which SQLite cannot store.
    return value.encode(errors="replace").decode() if isinstance(value, str) else None
