"""What stored replies amount to. Pure functions, so a better parser costs no new calls."""

import json
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import accumulate

from collection.parsing import Reading, read_answers
from collection.requests import Reply, Request
from collection.seeding import uniform


@dataclass(frozen=True)
class Outcome:
    status: str
    """`ok`, `unreadable`, `refused` or `failed`."""
    answers: tuple[int | None, ...] = ()
    """In the order asked."""
    reason: str = ""
    attempts: int = 0
    """How many replies came. Failed calls do not count."""
    settled: bool = False
    """Whether nothing is left to ask."""


def outcome_of(request: Request, replies: Sequence[Reply], reasks: int) -> Outcome | None:
    """The best single reply, the earliest among equals; None if the request was never sent.

    Attempts are never merged: that would make a questionnaire that nobody filled in.
    """
    if not replies:
        return None
    answered = [reply for reply in replies if reply.error is None]
    if not answered:
        return Outcome("failed", reason=replies[-1].error or "")
    readings = [_read(request, reply) for reply in answered]
    best = max(readings, key=lambda each: sum(answer is not None for answer in each.answers))
    allowed = 1 + reasks if request.reminders else 1
    settled = len(answered) >= allowed or any(reading.settled for reading in readings)
    return replace(best, attempts=len(answered), settled=settled)


def next_reminder(request: Request, replies: Sequence[Reply]) -> str | None:
    unreadable = sum(reply.error is None for reply in replies)
    return request.reminders[:unreadable][-1] if unreadable else None


def _read(request: Request, reply: Reply) -> Outcome:
    if reply.refusal is not None:
        return Outcome("refused", reason=reply.refusal, settled=True)
    return _PARSERS[request.parser["name"]](request, reply)


def _written_answers(request: Request, reply: Reply) -> Outcome:
    parser = request.parser
    cut_off = reply.finish_reason == "length"
    reading = _read_text(
        # The last line of a reply that was cut off may hold half an answer, such as 1 of 10.
        reply.text.rpartition("\n")[0] if cut_off else reply.text,
        tuple(parser["shown"]),
        parser["low"],
        parser["high"],
        tuple(parser["anchors"].items()),
    )
    if reading.complete:
        return Outcome("ok", reading.answers, settled=True)
    reason = "cut off at the token limit" if cut_off else reading.reason or ""
    return Outcome("refused" if reading.refused else "unreadable", reading.answers, reason)


@lru_cache(maxsize=8192)  # A reply is read when it arrives, and again for responses.csv.
def _read_text(
    text: str, shown: tuple[str, ...], low: int, high: int, anchors: tuple[tuple[str, str], ...]
) -> Reading:
    labels = {int(answer): label for answer, label in anchors}
    return read_answers(text, shown, low=low, high=high, anchors=labels)


def _drawn_answers(request: Request, reply: Reply) -> Outcome:
    answers: list[int | None] = []
    for position, probabilities in enumerate(json.loads(reply.text)):
        cumulative = list(accumulate(probabilities))
        # Rescaling a small remainder would invent an answer that the model did not give.
        if cumulative[-1] >= 0.5:
            draw = uniform(request.parser["seed"], "draw", request.id, position) * cumulative[-1]
            answers.append(int(request.prompt["choices"][bisect_right(cumulative[:-1], draw)]))
        else:
            answers.append(None)
    if None in answers:
        reason = "under half of the probability is on valid answers"
        return Outcome("unreadable", tuple(answers), reason, settled=True)
    return Outcome("ok", tuple(answers), settled=True)


_PARSERS: dict[str, Callable[[Request, Reply], Outcome]] = {
    "written_answers": _written_answers,
    "drawn_answers": _drawn_answers,
}
