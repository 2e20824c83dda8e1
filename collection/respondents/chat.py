"""Any server that offers OpenAI's Chat Completions."""

import asyncio
import json
import os
import re
from typing import Any

import openai

from collection.requests import Reply, Request
from collection.respondents.server import Access, server_address
from collection.settings import ModelSettings
from psychometrics.errors import EvokedError, InputError

_FILTER_CODES = ("content_filter", "content_policy_violation", "invalid_prompt")
_FILTERED = re.compile(
    r"(?i)\b(input|prompt|content|message) (was|is|has been) flagged|inappropriate content"
    r"|(violat|trigger|blocked by).{0,40}content (filter|(management )?policy)"
)
_UNKNOWN_MODEL = re.compile(r"(?i)invalid model|model\b.{0,80}(not found|does not exist)")


class ChatRespondent:
    def __init__(self, model: ModelSettings) -> None:
        self._model = model
        self._address = server_address(model)
        self._access = Access.from_environment(model)
        self._client = openai.AsyncOpenAI(
            # The SDK would take OPENAI_API_KEY in place of no key, whoever the server is.
            api_key=self._access.key or "none",
            base_url=self._access.base_url,
            default_query=self._access.query,
            max_retries=model.retries,
            timeout=model.timeout,
            default_headers=self._headers_to_withhold(),
        )

    async def answer(self, request: Request, reminder: str | None) -> Reply:
        *earlier, last = request.prompt["messages"]
        if reminder:
            last = {**last, "content": f"{last['content']}\n\n{reminder}"}
        # The SDK retries failed calls, but not a 200 that holds no completion.
        for tries in range(self._model.retries + 1):
            await asyncio.sleep(min(0.25 * (2**tries - 1), 8))
            try:
                response = await self._client.chat.completions.with_raw_response.create(
                    model=self._model.name or "",
                    messages=[*earlier, last],
                    extra_body=self._model.sent_parameters(),
                )
            except openai.APIStatusError as error:
                return self._rejected(error)
            except openai.APITimeoutError:
                return Reply(error=f"{self._address} timed out (model.timeout= allows longer)")
            except openai.APIConnectionError:
                return Reply(error=f"no connection to {self._address}")
            body = self._access.redact(response.http_response.text)
            if reply := _completion(body):
                return reply
        return Reply(error=f"{self._address} sent no chat completion: {_excerpt(body)}", raw=body)

    async def close(self) -> None:
        await self._client.close()

    def _headers_to_withhold(self) -> dict[str, Any]:
        """The SDK adds headers from OPENAI_* variables, which are no other provider's business."""
        if self._model.key_variable == "OPENAI_API_KEY":
            return {}
        lines = os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()
        names = [line.partition(":")[0].strip() for line in lines if ":" in line]
        withheld = ["OpenAI-Organization", "OpenAI-Project", *names]
        return {
            **{name: openai.omit for name in withheld if name.lower() != "authorization"},
            "Authorization": f"Bearer {self._access.key or 'none'}",
        }

    def _rejected(self, error: openai.APIStatusError) -> Reply:
        """A refusal or a failed call, unless every other call would meet the same."""
        model, status = self._model, error.status_code
        raw = self._access.redact_error(error.response.text)
        message = error.body.get("message") if isinstance(error.body, dict) else error.body
        said = _excerpt(self._access.redact_error(str(message or raw)))
        failed = Reply(error=f"HTTP {status}: {said}", raw=raw)
        if error.code in _FILTER_CODES or (failed.rejected and _FILTERED.search(said)):
            return Reply(refusal=f"{error.code or status}: {said}", raw=raw)
        if status == 402 or "insufficient_quota" in (error.code, error.type):
            raise EvokedError(
                f"The account at {self._address} is out of credit. Add some, and the same "
                "command resumes."
            ) from None
        if status in (408, 409, 429) or status >= 500:
            return failed  # These pass, though their messages often name the key or the model.
        if status == 404 or error.code == "model_not_found" or _UNKNOWN_MODEL.search(said):
            raise InputError(
                f"{self._address} has no model {model.name!r} for you ({said}). It may be retired, "
                "as gpt-4 and gpt-3.5-turbo are at OpenAI. Check model.name= and the address "
                "(most end in /v1), or choose a current preset such as model=gpt-5.4-mini."
            ) from None
        if status == 401 or re.search(r"(?i)api.key", said):
            # Not the server's own words, which often quote part of the key.
            raise InputError(
                f"{self._address} refused the key (HTTP {status}). Set "
                f"{model.key_variable or 'model.key_variable='} to a key that may use {model.name}."
            ) from None
        if status in (400, 422) and (name := self._rejected_parameter(error.param, said)):
            setting = f"parameters.{name}" if name in model.parameters else name
            raise InputError(
                f"The server rejects {name} ({said}). Change it, or leave it out with "
                f"model.{setting}=null."
            ) from None
        return failed

    def _rejected_parameter(self, named: str | None, said: str) -> str | None:
        sent = self._model.sent_parameters()
        words = [named, *re.findall(r"\w+", said)]
        return next((word for word in words if word in sent), None)


def _completion(body: str) -> Reply | None:
    """None if `body` is anything else, such as a proxy's page or an error."""
    try:
        completion = json.loads(body)
        choice = completion["choices"][0]
        finish_reason = _text(choice.get("finish_reason"))
        filtered = "content_filter" if finish_reason == "content_filter" else None
        message = (choice.get("message") or {}) if filtered else choice["message"]
        content = message.get("content")
        if isinstance(content, list):
            content = "".join(part["text"] for part in content if part.get("type") == "text")
    except (ValueError, LookupError, TypeError, AttributeError):
        return None
    if finish_reason == "error":
        return None
    usage = completion.get("usage")
    counts = usage if isinstance(usage, dict) else {}
    tokens = {name: count for name, count in counts.items() if isinstance(count, int)}
    return Reply(
        text=_text(content) or "",
        refusal=_text(message.get("refusal")) or filtered,
        finish_reason=finish_reason,
        model=_text(completion.get("model")),
        prompt_tokens=tokens.get("prompt_tokens"),
        completion_tokens=tokens.get("completion_tokens"),
        raw=body,
    )


def _text(value: object) -> str | None:
    # JSON can carry half of a surrogate pair, which SQLite cannot store.
    return value.encode(errors="replace").decode() if isinstance(value, str) else None


def _excerpt(text: str) -> str:
    return " ".join((_text(text) or "").split())[:200].rstrip(".")
