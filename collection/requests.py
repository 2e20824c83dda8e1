"""What is asked and what comes back: all that the runner and the store know of a study."""

from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

_REJECTIONS = tuple(f"HTTP {status}:" for status in (400, 403, 413, 422, 451))


@dataclass(frozen=True)
class Request:
    """One question for a respondent. Every field is plain JSON, so that it can be stored."""

    id: str
    prompt: dict[str, Any]
    """`messages` for a chat, or `questions` and `choices` for reading probabilities."""
    parser: dict[str, Any]
    """A parser's `name`, and what it must know to read a reply."""
    labels: dict[str, Any]
    """Where the answer belongs in the study."""
    reminders: tuple[str, ...] = ()
    """Added to the prompt after each unreadable reply in turn; the last is repeated."""
    needs: tuple[str, ...] = ()
    """The ids of earlier requests whose replies the prompt needs. Questionnaires have none."""


@dataclass(frozen=True)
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
    error: str | None = None
    raw: str | None = None
    """The whole body of the response."""
    reminder: str | None = None
    """What was added to the request's prompt for this call."""
    seconds: float = 0.0
    received: str = ""

    @property
    def rejected(self) -> bool:
        """Whether the server turned this very prompt down, so that waiting will not help."""
        return (self.error or "").startswith(_REJECTIONS)


def request_id(**labels: str | int) -> str:
    """`order=0&repeat=0&scale=panas`. Blank labels are left out, so new ones change no old id."""
    return "&".join(
        f"{name}={quote(str(value), safe='')}"
        for name, value in sorted(labels.items())
        if value != ""
    )
