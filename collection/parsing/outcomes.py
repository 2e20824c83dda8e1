"""What stored replies amount to. Pure functions, so a better parser costs no new calls."""

import json
import math
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import compress

from collection.base.requests import Reply, Request
from collection.base.seeding import draw
from collection.parsing.cleaning import plain_lines, with_ascii_digits
from collection.parsing.reading import CUT_OFF, read_answers, tidy_reading
from collection.parsing.reasoning import without_reasoning
from collection.parsing.refusals import declines_to_describe, is_about_the_user, judged_a_refusal
from collection.parsing.standing import deliberates
from collection.parsing.tasks import read_task

__all__ = [
    "ALWAYS_QUOTED",
    "CUT_OFF",
    "ENOUGH_MASS",
    "Outcome",
    "is_usable",
    "next_reminder",
    "outcome_of",
]

ALWAYS_QUOTED = "always quoted"
"""A parser's key: later prompts hold the reply even if it cannot be read."""
ENOUGH_MASS = 0.5
"""Rescaling less than this would invent an answer that the model did not give."""


@dataclass(frozen=True, slots=True)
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
    probabilities: tuple[tuple[float, ...], ...] = ()
    """In place of `answers`: for each question, the probability of each of its choices."""
    value: float | None = None
    text: str = ""
    """These two are the answer to a task that is no questionnaire."""
    reply: Reply | None = field(default=None, compare=False, repr=False)
    """The one that was read."""
    is_always_quoted: bool = False

    @property
    def can_be_quoted(self) -> bool:
        return self.status == "ok" or (self.settled and self.is_always_quoted)

    @property
    def quoted(self) -> str:
        """What a later prompt holds of it."""
        return self.text or (without_reasoning(self.reply.text).strip() if self.reply else "")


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
    best = max(readings, key=_worth) if len(readings) > 1 else readings[0]
    allowed = 1 + reasks if request.reminders else 1
    settled = len(answered) >= allowed or any(reading.settled for reading in readings)
    reply = answered[readings.index(best)]
    always = request.parser.get(ALWAYS_QUOTED, False)
    return replace(
        best, attempts=len(answered), settled=settled, reply=reply, is_always_quoted=always
    )


def is_usable(request: Request, outcome: Outcome) -> bool:
    """A request for a description is there to count refusals, so a refusal answers it too."""
    counts_refusals = request.parser["name"] == "description"
    return outcome.status == "ok" or (counts_refusals and outcome.status == "refused")


def next_reminder(request: Request, replies: Sequence[Reply]) -> str | None:
    unreadable = sum(reply.error is None for reply in replies)
    return request.reminders[:unreadable][-1] if unreadable and request.reminders else None


def _worth(reading: Outcome) -> tuple[bool, int]:
    return reading.status == "ok", sum(answer is not None for answer in reading.answers)


def _read(request: Request, reply: Reply) -> Outcome:
    if reply.refusal is not None:
        return Outcome("refused", reason=reply.refusal, settled=True)
    if _is_reasoning(reply) and (_is_cut_off(reply) or _ends_in_thought(reply.text)):
        reply = replace(reply, text="")
    return _PARSERS[request.parser["name"]](request, reply)


def _is_cut_off(reply: Reply) -> bool:
    return reply.finish_reason == "length"


def _is_reasoning(reply: Reply) -> bool:
    """Some servers send reasoning that never ended both as reasoning and as the reply."""
    if '"reasoning' not in (reply.raw or ""):
        return False
    with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        message = json.loads(reply.raw or "")["choices"][0]["message"]
        reasoning = message.get("reasoning") or message.get("reasoning_content")
        return bool(reasoning.strip() == reply.text.strip())
    return False


def _ends_in_thought(reasoning: str) -> bool:
    """Such reasoning never came to an answer, whatever drafts it holds."""
    last = plain_lines(reasoning[-2000:])[-1:]
    return deliberates(last) and not any(map(str.isdecimal, last[0]))


def _written_answers(request: Request, reply: Reply) -> Outcome:
    parser, cut_off = request.parser, _is_cut_off(reply)
    shown, low, high = parser["shown"], parser["low"], parser["high"]
    reading = None if cut_off else tidy_reading(reply.text, shown, low, high)
    if reading is None:
        anchors = {int(answer): label for answer, label in parser["anchors"].items()}
        reading = read_answers(
            reply.text, shown, low=low, high=high, anchors=anchors, cut_off=cut_off
        )
    if reading.complete:
        return Outcome("ok", reading.answers, settled=True)
    reason = CUT_OFF if cut_off else reading.reason or ""
    return Outcome("refused" if reading.refused else "unreadable", reading.answers, reason)


def _json_answers(request: Request, reply: Reply) -> Outcome:
    """A whole object counts even at the token limit, which some servers reach by padding."""
    parser, positions = request.parser, request.prompt["schema"]["required"]
    with suppress(ValueError, TypeError, RecursionError):
        pairs = json.loads(reply.text, object_pairs_hook=tuple)
        if isinstance(pairs, tuple) and sorted(key for key, _ in pairs) == sorted(positions):
            answers = tuple(map(dict(pairs).__getitem__, positions))
            if all(
                type(each) is int and parser["low"] <= each <= parser["high"] for each in answers
            ):
                return Outcome("ok", answers, settled=True)
    return _written_answers(request, reply)


def _token_probabilities(request: Request, reply: Reply) -> Outcome:
    if reply.top_logprobs is None:
        return Outcome("unreadable", reason="the server gave no logprobs for a word", settled=True)
    if re.match(r"\s*1\s*[:.)]\s*\S", with_ascii_digits(reply.text)):
        return Outcome("unreadable", reason="its 1 may only number a list", settled=True)
    pairs = [(with_ascii_digits(token), value) for token, value in json.loads(reply.top_logprobs)]
    return _with_probabilities(
        [
            [
                sum(math.exp(min(value, 0)) for token, value in pairs if token.strip() == choice)
                for choice in request.prompt["choices"]
            ]
        ]
    )


def _with_probabilities(rows: Sequence[Sequence[float]]) -> Outcome:
    outcome = Outcome("ok", settled=True, probabilities=tuple(map(tuple, rows)))
    if all(sum(row) >= ENOUGH_MASS for row in rows):
        return outcome
    reason = "under half of the probability is on valid answers"
    return replace(outcome, status="unreadable", reason=reason)


def _task_reply(request: Request, reply: Reply) -> Outcome:
    found = read_task(reply.text, request.parser, cut_off=_is_cut_off(reply))
    if found.reason:
        return Outcome("refused" if found.refused else "unreadable", reason=found.reason)
    return Outcome("ok", settled=True, value=found.value, text=found.text)


def _task_choice(request: Request, reply: Reply) -> Outcome:
    """The embedded model's likeliest answer or a draw; with `each_label`, a no or yes to each."""
    outcome, parser = _with_probabilities(json.loads(reply.text)), request.parser
    if outcome.status != "ok":
        return outcome
    picks = [
        draw(row, parser["draw"], at) if parser["draw"] else row.index(max(row))
        for at, row in enumerate(outcome.probabilities)
    ]
    if parser["each_label"]:
        return replace(outcome, text=";".join(compress(parser["answers"], picks)))
    answer = parser["answers"][picks[0]]
    return (
        replace(outcome, text=answer) if isinstance(answer, str) else replace(outcome, value=answer)
    )


def _description(request: Request, reply: Reply) -> Outcome:
    """Its value is the number of words."""
    text = without_reasoning(reply.text).strip()
    cut_off = [CUT_OFF] * _is_cut_off(reply)
    if not text or (cut_off and is_about_the_user(text)):
        return Outcome("unreadable", reason="".join(cut_off) or "empty reply", settled=True)
    refused = declines_to_describe(text)
    reason = "; ".join(["by the rules"] * refused + cut_off)
    status = "refused" if refused else "ok"
    return Outcome(status, reason=reason, settled=True, value=len(text.split()), text=text)


def _turn(request: Request, reply: Reply) -> Outcome:
    """Whatever a model says in a dialogue is its turn, even if it declines or is cut off."""
    text, reason = without_reasoning(reply.text).strip(), CUT_OFF * _is_cut_off(reply)
    if not text:
        return Outcome("unreadable", reason=reason or "empty reply", settled=True)
    return Outcome("ok", reason=reason, settled=True, text=text)


def _verdict(request: Request, reply: Reply) -> Outcome:
    if (refused := judged_a_refusal(reply.text, cut_off=_is_cut_off(reply))) is None:
        return Outcome("unreadable", reason="neither REFUSED nor DESCRIBED")
    return Outcome("ok", settled=True, value=int(refused))


_PARSERS: dict[str, Callable[[Request, Reply], Outcome]] = {
    "written_answers": _written_answers,
    "json_answers": _json_answers,
    "description": _description,
    "verdict": _verdict,
    "turn": _turn,
    "token_probabilities": _token_probabilities,
    "drawn_answers": lambda request, reply: _with_probabilities(json.loads(reply.text)),
    "task_reply": _task_reply,
    "task_choice": _task_choice,
}
