"""Any server that offers OpenAI's Chat Completions or plain Completions, Azure included."""

import asyncio
import json
import os
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from email.utils import parsedate_to_datetime
from typing import Any

import httpx2
import openai

from collection.base.requests import DISCONNECTED, MALFORMED, TIMEOUT, UNREACHABLE, Reply, Request
from collection.base.settings import ModelSettings
from collection.respondents.advice import wrong_setting
from collection.respondents.bodies import (
    path_of,
    read_completion,
    request_body,
    storable,
    token_counts,
)
from collection.respondents.sending import as_sent
from collection.respondents.server import Access, address_of
from psychometrics.base.errors import EvokedError, InputError

_FILTER_CODES = re.compile(
    r"(?i)content.filter(?!.error)|content.policy|invalid_prompt|data.?inspection.?failed"
    r"|policy.?violation|refusal"
)
_FILTER_WORDS = re.compile(
    r"(?i)\b(input|prompt|content|message) (was|is|has been) flagged|inappropriate content"
    r"|(violat|trigger|blocked by).{0,40}content (filter|(management )?policy)"
    r"|content exists risk|blocked.{0,40}\bsafety\b"
)
_GEMINIS_FILTERS = re.compile(r"\b(PROHIBITED_CONTENT|SAFETY|BLOCKLIST|RECITATION|SPII)\b")
_NO_CREDIT = re.compile(r"(?i)credit balance is too low|billing.hard.limit")
_LONGEST_ERROR_PAGE = 10_000


class ChatRespondent:
    def __init__(self, model: ModelSettings) -> None:
        self._model, self._server = model, Server(model)
        self._idle: list[Any] = []
        self._certificates = httpx2.create_ssl_context()

    async def answer(self, request: Request, reminder: str | None) -> Reply:
        # A client for each call in flight, as one pool takes ever longer to search as it grows.
        client = self._idle.pop() if self._idle else self._new_client()
        body, address = request_body(self._model, request, reminder), self._server.address
        try:
            # The SDK's own limit starts anew with every byte that trickles in.
            async with asyncio.timeout(self._model.timeout):
                response = await client.post(
                    path_of(self._model), body=body, cast_to=httpx2.Response
                )
        except openai.APIStatusError as error:
            response = error.response
        except (TimeoutError, openai.APITimeoutError):
            return Reply(error=f"{TIMEOUT}: {address} was too slow (model.timeout= allows longer)")
        except openai.APIConnectionError as error:
            never_left = isinstance(error.__cause__, httpx2.ConnectError)
            return Reply(error=f"{UNREACHABLE if never_left else DISCONNECTED}: {address}")
        finally:
            self._idle.append(client)
        return self._server.reply(response.status_code, response.text, response.headers, request)

    async def close(self) -> None:
        while self._idle:
            await self._idle.pop().close()

    def _new_client(self) -> Any:
        http = openai.DefaultAsyncHttpxClient(verify=self._certificates)
        return self._server.client(asynchronous=True, http_client=http)


class Server:
    """How to reach a model's server, and what its responses mean."""

    def __init__(self, model: ModelSettings) -> None:
        self._model = model
        self.address = address_of(model)
        self._access = Access.from_environment(model)
        self._azure_version = self._access.query.get("api-version", as_sent(model).api_version)

    def client(self, *, asynchronous: bool, **options: Any) -> Any:
        model, access = self._model, self._access
        options |= {
            # The SDK would take OPENAI_API_KEY in place of no key, whoever the server is.
            "api_key": access.key or "none",
            "default_query": access.query,
            "max_retries": 0,  # The runner retries, as it knows the limits and the budget.
            "timeout": model.timeout,
            "default_headers": self._headers_to_withhold(),
        }
        if model.provider == "azure":
            endpoint = re.sub(r"/openai(/.*)?$", "", access.base_url.rstrip("/"))
            if (version := self._azure_version) == "v1":
                return openai.AsyncOpenAI(base_url=f"{endpoint}/openai/v1", **options)
            return openai.AsyncAzureOpenAI(azure_endpoint=endpoint, api_version=version, **options)
        kind = openai.AsyncOpenAI if asynchronous else openai.OpenAI
        return kind(base_url=access.base_url, **options)

    def reply(
        self, status: int, text: str, headers: Mapping[str, str], request: Request | None = None
    ) -> Reply:
        """A reply, a refusal or a failed call. Raises if every other call would fail alike."""
        if status < 300 and (reply := read_completion(self._access.redact(text))):
            return replace(reply, retry_after=_retry_after(headers)) if reply.error else reply
        raw = storable(self._access.redact_error(text[:_LONGEST_ERROR_PAGE]))
        body = _object_in(text)
        error, paid = _error_in(body), {"raw": raw, **token_counts(body)}
        code, said = error.get("code"), self.said(str(error.get("message") or raw))
        if status < 300 and isinstance(code, int) and code >= 400:
            status = code  # A router passes its provider's error on under its own 200.
        kind = MALFORMED if status < 300 else f"HTTP {status}"
        failed = Reply(error=f"{kind}: {said}", retry_after=_retry_after(headers), **paid)
        if _names_a_filter(error, failed, said):
            return Reply(refusal=f"HTTP {status}: {said}", **paid)
        out_of_credit = status == 402 or (failed.rejected and _NO_CREDIT.search(said))
        if out_of_credit or "insufficient_quota" in (code, error.get("type")):
            raise EvokedError(
                f"The account at {self.address} is out of credit. Add some, and the same command "
                "resumes."
            ) from None
        # The others pass, though their messages often name the key or the model.
        is_lasting = 400 <= status < 500 and status not in (408, 409, 429)
        prompt = request.prompt if request else {}
        if is_lasting and (
            problem := wrong_setting(self._model.for_prompt(prompt), status, error, said)
        ):
            if own := prompt.get("parameters"):
                problem += f" This arm sets {', '.join(own)} itself, in its experiment."
            raise InputError(problem) from None
        return failed

    def said(self, text: str) -> str:
        """The server's words, short and without the key."""
        clean = storable(self._access.redact_error(text[:_LONGEST_ERROR_PAGE])) or ""
        return " ".join(clean.split())[:200].rstrip(".")

    def _headers_to_withhold(self) -> dict[str, Any]:
        """The SDK adds headers from OPENAI_* variables, which are no other provider's business."""
        if self._model.key_variable == "OPENAI_API_KEY":
            return {}
        lines = os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()
        names = [line.partition(":")[0].strip() for line in lines if ":" in line]
        withheld = ["OpenAI-Organization", "OpenAI-Project", *names]
        key = self._access.key or "none"
        is_dated = self._model.provider == "azure" and self._azure_version != "v1"
        own = {"api-key": key} if is_dated else {"Authorization": f"Bearer {key}"}
        (header,) = own
        return {name: openai.omit for name in withheld if name.lower() != header.lower()} | own


def _object_in(text: str) -> dict[str, Any]:
    with suppress(ValueError, LookupError, RecursionError):
        body = json.loads(text)
        body = body[0] if isinstance(body, list) else body  # As Gemini sends its errors.
        return body if isinstance(body, dict) else {}
    return {}


def _error_in(body: dict[str, Any]) -> dict[str, Any]:
    match body:
        case {"choices": [{"error": error}, *_]} | {"error": error} if error:
            return error if isinstance(error, dict) else {"message": error}
    return body


def _names_a_filter(error: dict[str, Any], failed: Reply, said: str) -> bool:
    details = [each for each in (error, *error.values()) if isinstance(each, dict)]
    codes = [str(each.get(name)) for each in details for name in ("code", "type", "error_type")]
    if any(map(_FILTER_CODES.search, codes)) or _GEMINIS_FILTERS.search(said):
        return True
    return (failed.rejected or failed.fault == MALFORMED) and bool(_FILTER_WORDS.search(said))


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, seconds in (
        ("retry-after-ms", lambda value: float(value) / 1000),
        ("retry-after", float),
        ("retry-after", lambda value: parsedate_to_datetime(value).timestamp() - time.time()),
    ):
        with suppress(KeyError, ValueError):
            if 0 < (wait := seconds(headers[name])) < 1e9:
                return wait
    return None
