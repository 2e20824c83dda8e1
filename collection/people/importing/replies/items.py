"""Which items a reply answers, and in which order. A wrong order would misread every answer."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

from collection.people.importing.matching import Items
from collection.people.importing.replies.mapping import IN_PROMPT, PRINTED
from collection.people.importing.replies.records import Record, as_label
from psychometrics.base.grids import whole_number
from psychometrics.scales import Scale

Messages = list[dict[str, str]]
_LINE = re.compile(r"\s*(?:\(?(\d{1,4})[.):]\s*)?(.*)")


def messages_of(prompt: Any) -> Messages:
    """A prompt is a text, or a chat's messages, which a table holds as JSON."""
    if isinstance(prompt, str) and prompt.startswith("[{"):
        with suppress(ValueError, RecursionError):
            prompt = json.loads(prompt)
    messages = []
    for each in filter(None, prompt if isinstance(prompt, list) else [prompt]):
        message = each if isinstance(each, dict) and "content" in each else {"content": each}
        parts = content if isinstance(content := message["content"], list) else [content]
        texts = (part.get("text", part) if isinstance(part, dict) else part for part in parts)
        role = as_label(message.get("role")) or "user"
        messages.append({"role": role, "content": "\n".join(map(as_label, texts))})
    return messages


class Shown:
    def __init__(self, scale: Scale) -> None:
        self._scale = scale
        self._named = lru_cache(maxsize=4096)(Items(scale).named)

    def of(self, record: Record, given: Any, messages: Messages) -> list[int]:
        """`given` is what the mapping's `shown` or `item` has for this record."""
        listed = self.in_prompt(messages)
        if given == IN_PROMPT:
            if not listed:
                raise record.error(
                    f"its prompt does not list items of {self._scale.name}, one a line and "
                    "numbered from 1. Check the scale's wording, or give shown: FIELD."
                )
            return listed
        printed = range(1, self._scale.n_items + 1)
        items = list(printed) if given == PRINTED else self._listed(record, given)
        if listed and listed != items and (len(listed) > 1) == (len(items) > 1):
            raise record.error(
                f"its prompt shows the items as {_spaced(listed)}, but the mapping says "
                f"{_spaced(items)}. Write shown: {IN_PROMPT}."
            )
        return items

    def in_prompt(self, messages: Messages) -> list[int]:
        """By the numbers that the last question gave them. Empty if that is in any doubt."""
        asked = [each["content"] for each in messages if each["role"] == "user"]
        lines = [_LINE.findall(line)[0] for line in "".join(asked[-1:]).splitlines()]
        found = [(number, item) for number, text in lines if (item := self._named(text))]
        items, numbers = [item for _, item in found], [int(number or 0) for number, _ in found]
        if len(set(items)) < len(items):
            return []
        if not any(numbers):  # A line that is reworded would then go unnoticed.
            return items if len(items) in (1, self._scale.n_items) else []
        is_whole = len(items) == self._scale.n_items or len(items) == sum(bool(n) for n, _ in lines)
        if not is_whole or sorted(numbers) != list(range(1, len(items) + 1)):
            return []
        return [item for _, item in sorted(zip(numbers, items, strict=True))]

    def _listed(self, record: Record, given: Any) -> list[int]:
        if not isinstance(given, list):
            text = as_label(given)
            between = r"[\s,;|\[\]]+" if re.fullmatch(r"[\d\W]+", text) else r"[,;|\n]"
            given = [text] if self._named(text) else list(filter(None, re.split(between, text)))
        items = [self._number(record, as_label(each)) for each in given]
        if not items or len(set(items)) < len(items):
            raise record.error("names no item, or one twice. List each item that was shown once.")
        return items

    def _number(self, record: Record, name: str) -> int:
        with suppress(ValueError):
            number = self._named(name) or whole_number(re.sub(r"(?i)^i(?=\d)", "", name))
            if number and 1 <= number <= self._scale.n_items:
                return number
        raise record.error(
            f"{name[:60]!r} is not an item of {self._scale.name}. Give its wording, or its number "
            f"from 1 to {self._scale.n_items}."
        )


def _spaced(items: Sequence[int]) -> str:
    return " ".join(map(str, items))
