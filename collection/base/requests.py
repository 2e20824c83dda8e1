"""What is asked and what comes back: all that the runner and the store know of a study."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote

TIMEOUT, UNREACHABLE, DISCONNECTED = "time-out", "no connection", "disconnected"
MALFORMED, LOST, NOT_RUN, RAISED = "malformed reply", "lost", "not run", "exception"
RATE_LIMIT = "HTTP 429"
EMPTY, ABORTED, CONTROL = "empty reply", "aborted reply", "control call"
SILENT = "silent"
"""The `finish_reason` of an empty reply that is known to be the model's, and not its server's."""
GAP = "\ufffc"
"""Stands in a prompt for an earlier reply. A planner keeps it out of every other text."""
_REJECTIONS = {f"HTTP {status}" for status in (400, 403, 413, 422, 451)}
_PERHAPS_RUN = {
    *(TIMEOUT, DISCONNECTED, MALFORMED, LOST, RAISED, "HTTP 504", "HTTP 524"),
    *(EMPTY, ABORTED, CONTROL),
}
# Finish reasons, as providers spell them.
FILTERED = re.compile(
    r"(?i)content.filter|safety|prohibited|blocklist|recitation|spii|armor|guardrail|refusal"
    r"|sensitive|toxic"
)
_AT_THE_LIMIT = re.compile(r"(?i)length|max_\w*tokens|context_window|error_limit")
_BROKEN_OFF = re.compile(r"(?i)abort|error|insufficient|cancel|time.?out|interrupt|fail")
# White space, invisible characters, and a template's own tokens, such as an empty <think></think>.
_NO_TEXT = re.compile(
    r"(?i)(?:[\s\x00-\x1f\u200b-\u200f\u2060\ufeff\ufffd]|<[|｜][^<>]{1,40}>|\[/?(?:inst|think)\]"
    r"|</?(?:s|[be]os|pad|unk|\w+_of_\w+|(?:\w+:)?think(?:ing)?)>)*+"
)
# A model whose arithmetic overflows writes its first token, often "!", again and again.
_STUCK = re.compile(r"\s*+([^\w\s]|<\w{1,20}>)\1{7,}+\s*+")


@dataclass(frozen=True, slots=True)
class Request:
    """One question for a respondent. Every field is plain JSON, so that it can be stored."""

    id: str
    prompt: dict[str, Any]
    """`messages`, perhaps with a `schema` for the reply or `choices` whose probabilities are
    wanted. The embedded model takes `questions` and `choices`. `model` names another model,
    and `parameters` holds those that take the place of its own."""
    parser: dict[str, Any]
    """A parser's `name`, and what it must know to read a reply."""
    labels: dict[str, Any]
    """Where the answer belongs in the study."""
    reminders: tuple[str, ...] = ()
    """Added to the prompt after each unreadable reply in turn; the last is repeated."""
    needs: tuple[str, ...] = ()
    """The ids of earlier requests whose replies the prompt needs, one for each GAP in it."""

    def given(self, texts: Iterable[str]) -> "Request":
        """With its gaps filled, so that it can be asked."""
        return replace(self, prompt=_filled(self.prompt, iter(texts)), needs=())

    def messages(self, reminder: str | None = None) -> list[dict[str, str]]:
        *earlier, last = map(dict, self.prompt["messages"])
        if reminder:
            last["content"] += f"\n\n{reminder}"
        return [*earlier, last]


@dataclass(frozen=True, slots=True)
class Reply:
    """What one call brought: a reply as it came, or the `error` that left it without one."""

    text: str = ""
    refusal: str | None = None
    """Set when the API itself, and not just the text, says that the model refused."""
    finish_reason: str | None = None
    model: str | None = None
    """The name that the server reported."""
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    """With those spent on reasoning."""
    error: str | None = None
    """The kind of fault, a colon, and what happened."""
    raw: str | None = None
    """The whole body of the response."""
    reminder: str | None = None
    """What was added to the request's prompt for this call."""
    seconds: float = 0.0
    received: str = ""
    top_logprobs: str | None = None
    """As JSON pairs, the likeliest first tokens that are not white space."""
    retry_after: float | None = None
    """The seconds that the server asked us to wait."""
    batch: str | None = None

    def __post_init__(self) -> None:
        """Decided here, so that a stored reply is judged as one that has just arrived."""
        if self.error is None and self.refusal is None and (found := self._what_went_wrong()):
            object.__setattr__(self, *found)

    def _what_went_wrong(self) -> tuple[str, str] | None:
        """A field and its value, if the model did not simply write a reply and end it."""
        reason = self.finish_reason or "none"
        is_stuck = bool(_STUCK.fullmatch(self.text))
        is_empty = (is_stuck or _NO_TEXT.fullmatch(self.text)) and not self.top_logprobs
        if reason not in ("stop", "none"):
            if FILTERED.search(reason):
                return "refusal", reason
            # Reasoning may use up the limit and leave no text, but not without writing a token.
            is_broken = is_empty and (is_stuck or self.completion_tokens == 0)
            if _AT_THE_LIMIT.search(reason) and not is_broken:
                return "finish_reason", "length"
            if _BROKEN_OFF.search(reason):
                return "error", f"{ABORTED}: the server broke off ({reason[:60]})"
        if not is_empty or reason == SILENT:
            return None
        return "error", f"{EMPTY}: no text came (finish reason: {reason[:60]})"

    def as_the_models_own(self) -> "Reply":
        """For a server that is known to work: an empty reply is then an unreadable one."""
        return replace(self, error=None, finish_reason=SILENT) if self.fault == EMPTY else self

    @property
    def fault(self) -> str:
        return (self.error or "").partition(": ")[0]

    @property
    def rejected(self) -> bool:
        """Whether the server turned this very prompt down, so that waiting will not help."""
        return self.fault in _REJECTIONS

    @property
    def may_be_billed(self) -> bool:
        if self.prompt_tokens:
            return True
        if self.error:
            return self.fault in _PERHAPS_RUN
        return not (self.refusal or "").startswith("HTTP ")


def _filled(value: Any, texts: Iterator[str]) -> Any:
    if isinstance(value, dict):
        return {name: _filled(each, texts) for name, each in value.items()}
    if isinstance(value, list):
        return [_filled(each, texts) for each in value]
    if not isinstance(value, str):
        return value
    first, *rest = value.split(GAP)
    return first + "".join(next(texts) + part for part in rest)


def without_gaps(text: str) -> str:
    return text.replace(GAP, " ")


def request_id(**labels: str | int) -> str:
    """`order=0&repeat=0&scale=panas`. Blank labels are left out, so new ones change no old id."""
    return "&".join(
        f"{name}={quote(str(value), safe='')}"
        for name, value in sorted(labels.items())
        if value != ""
    )


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
