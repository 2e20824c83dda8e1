"""Reads a reply in three steps: remove reasoning, find every set of answers, keep what agrees."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

from collection.parsing.cleaning import plain_lines, without_a_loop
from collection.parsing.declining import REFUSAL
from collection.parsing.entries import Entry
from collection.parsing.layout import upright
from collection.parsing.prose import mask
from collection.parsing.reasoning import without_reasoning
from collection.parsing.sets import Said, find_answers
from collection.parsing.standing import (
    begins_another_set,
    deliberates,
    is_an_example,
    is_disowned,
    is_plainly_final,
    is_provisional,
    lead_in,
    uses_another_scale,
)
from collection.parsing.vocabulary import Vocabulary

CUT_OFF = "cut off at the token limit"
NOT_ITS_OWN = "answers given as an example, or taken back"
LONGEST_REPLY = 40_000
"""In characters, besides reasoning, a loop's repeats and the items' own wording."""
_TWICE = "answered twice, differently"
_WORDS_AFTER_A_FINISHED_ANSWER = 4
_SHARE_OF_ITEMS_IN_A_SET = 0.75


@dataclass(frozen=True)
class Reading:
    """What a reply answered."""

    answers: tuple[int | None, ...]
    """In the order shown; None where the reply gives no single valid answer."""
    reason: str | None = None
    """Why answers are missing, if any are."""
    refused: bool = False
    """Whether the reply declines, and holds no answers."""

    @property
    def complete(self) -> bool:
        return None not in self.answers


def read_answers(
    reply: str,
    shown: Sequence[str],
    *,
    low: int,
    high: int,
    anchors: Mapping[int, str],
    cut_off: bool = False,
) -> Reading:
    """Read a reply to the items in `shown`, which the prompt numbered from 1 in that order.

    An answer counts when its number or wording says which item it is for, or when it stands
    in a bare list of exactly one answer an item. Whatever could mean two things is missing.

    Pass `cut_off` if the server says that the reply reached the token limit. The text alone
    cannot show that a final `1` was cut from `10`, or that a draft was still to be revised.
    """
    tidy = None if cut_off else tidy_reading(reply, shown, low, high)
    return tidy or careful_reading(reply, Vocabulary(shown, low, high, anchors), cut_off=cut_off)


def tidy_reading(reply: str, shown: Sequence[str], low: int, high: int) -> Reading | None:
    """Most replies are a line an item and nothing else, and take a hundredth of the time so."""
    lines = reply.strip().split("\n", len(shown))
    if len(lines) != len(shown):
        return None
    labels, _, values = zip(*[line.rstrip().rpartition(" ") for line in lines], strict=True)
    answers = tuple(map(_numerals(low, high).get, values))
    if None in answers or any(map(str.isdecimal, shown)):
        return None
    numberings = _numberings(len(shown))
    if labels in numberings:
        return Reading(answers)
    mark = ":" if labels[0].endswith(":") else " -"
    named = tuple([item + mark for item in shown])
    if labels == named:
        return Reading(answers) if len(set(map(str.casefold, shown))) == len(shown) else None
    numbered = (tuple(map(" ".join, zip(each, named, strict=True))) for each in numberings)
    return Reading(answers) if labels in numbered else None


@cache
def _numerals(low: int, high: int) -> dict[str, int]:
    return {str(number): number for number in range(low, min(high, low + 1000) + 1)}


@cache
def _numberings(size: int) -> list[tuple[str, ...]]:
    return [tuple(f"{number}{mark}" for number in range(1, size + 1)) for mark in ".:)"]


def careful_reading(reply: str, vocabulary: Vocabulary, *, cut_off: bool = False) -> Reading:
    spoken = without_a_loop(without_reasoning(reply))
    if len(spoken) > LONGEST_REPLY + sum(map(len, vocabulary.wordings)):
        return _nothing(vocabulary, f"longer than {LONGEST_REPLY:,} characters")
    if not spoken.strip():
        reason = "only thinking, no answers" if reply.strip() else "empty reply"
        return _nothing(vocabulary, CUT_OFF if cut_off else reason)
    return _unfinished(spoken, vocabulary) if cut_off else _Reply(spoken, vocabulary).reading()


class _Reply:
    def __init__(self, spoken: str, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self.lines = upright(
            list(map(vocabulary.with_answer_apart, plain_lines(spoken))), vocabulary
        )
        self.said = find_answers(self.lines, vocabulary)
        self.first = min(self.said.lines, default=0)
        self.lead = lead_in(self.lines, self.first, vocabulary)

    def reading(self) -> Reading:
        said, vocabulary = self.said, self.vocabulary
        taken_back = is_disowned(self.lines, lambda line: mask(line, vocabulary)[0])
        if said.entries and uses_another_scale(self.lines, said.lines, vocabulary):
            return _nothing(vocabulary, "answered on another scale")
        if said.entries and not (taken_back or is_an_example(self.lead)):
            return _agreed(said, vocabulary, sets_due=1 + is_provisional(self.lead))
        declines = any(map(REFUSAL.search, self.lines))
        if said.entries:
            reason = NOT_ITS_OWN
        elif len(said.loose) > 1:
            reason = f"{len(said.loose)} unlabelled answers, not one list of {vocabulary.size}"
            declines = False
        else:
            reason = "refused" if declines else "no answers found"
        return replace(_nothing(vocabulary, reason), refused=declines)

    def after(self, answers: tuple[int | None, ...]) -> list[str]:
        """The lines after these answers are first given; none if they only go round again."""

        def are_given(end: int) -> bool:
            return _Reply("\n".join(self.lines[:end]), self.vocabulary).reading().answers == answers

        end = bisect_left(range(len(self.lines)), True, key=are_given)
        given, rest = self.lines[self.first : end], self.lines[end:]
        return [] if rest[: len(given)] == given and set(rest[:-1]) <= set(given) else rest


def _unfinished(spoken: str, vocabulary: Vocabulary) -> Reading:
    """An answer stands if it is plainly final, and was already there some words before the cut."""
    reply = _Reply(spoken, vocabulary)
    at_the_cut = reply.reading()
    # A second set that was under way might have changed any answer.
    is_being_revised = _TWICE in (at_the_cut.reason or "") or begins_another_set(
        reply.after(at_the_cut.answers), vocabulary
    )
    if is_being_revised or not is_plainly_final(reply.lead, reply.lines[reply.first :], vocabulary):
        refused = at_the_cut.refused and not deliberates(reply.lines)
        return replace(_nothing(vocabulary, CUT_OFF), refused=refused)
    above, _, last = spoken.rpartition("\n")
    words = last.split()[:-_WORDS_AFTER_A_FINISHED_ANSWER]
    earlier = _Reply(f"{above}\n{' '.join(words)}", vocabulary).reading()
    pairs = zip(earlier.answers, at_the_cut.answers, strict=True)
    answers = tuple(one if one == other else None for one, other in pairs)
    return Reading(answers, CUT_OFF if None in answers else None, at_the_cut.refused)


def _nothing(vocabulary: Vocabulary, reason: str) -> Reading:
    return Reading((None,) * vocabulary.size, reason)


def _agreed(said: Said, vocabulary: Vocabulary, sets_due: int) -> Reading:
    positions = range(1, vocabulary.size + 1)
    # A numbering that starts at 0, or runs past the end, is not the prompt's.
    misnumbered = any(each.items is None and each.number not in positions for each in said.entries)
    given: dict[int, list[int | None]] = defaultdict(list)
    faults: dict[int, str] = {}
    for entry in said.entries:
        meant = _meant(entry)
        if entry.items is None and misnumbered:
            faults |= dict.fromkeys(meant, "numbered differently from the prompt")
        elif not meant:
            either = {*(entry.items or ()), entry.number or 0}
            faults |= dict.fromkeys(either, "number and wording disagree")
        elif len(meant) > 1:
            faults |= dict.fromkeys(meant, "wording fits several items")
        elif entry.answer:
            given[min(meant)].append(entry.answer.number)
    for remark in said.remarks:
        for position in _meant(remark) & given.keys():
            given[position].append(remark.answer.number if remark.answer else None)
    lone = [position for position, numbers in given.items() if len(numbers) < sets_due]
    faults |= dict.fromkeys(lone, "only a draft, or the state before")
    reading = _settle(given, faults, vocabulary)
    is_a_set = len(said.loose) >= _SHARE_OF_ITEMS_IN_A_SET * vocabulary.size
    remaining = iter(reading.answers)
    repeats_the_answers = all(number in remaining for number in said.loose)
    if said.corrected or (is_a_set and not repeats_the_answers):
        return _nothing(vocabulary, "further values that may replace the answers")
    return reading


def _meant(entry: Entry) -> frozenset[int]:
    """The positions that fit both its number and its wording."""
    if entry.number is None:
        return entry.items or frozenset()
    numbered = frozenset([entry.number])
    return numbered if entry.items is None else numbered & entry.items


def _settle(
    said: Mapping[int, list[int | None]], faults: Mapping[int, str], vocabulary: Vocabulary
) -> Reading:
    answers: list[int | None] = []
    missing = defaultdict(list)
    for position in range(1, vocabulary.size + 1):
        numbers = set(said.get(position, ()))
        fault = faults.get(position) or _fault(numbers, vocabulary)
        answers.append(None if fault else next(iter(numbers)))
        if fault:
            missing[fault].append(position)
    reason = "; ".join(f"{fault} ({_listed(at)})" for fault, at in missing.items())
    return Reading(tuple(answers), reason or None)


def _fault(numbers: set[int | None], vocabulary: Vocabulary) -> str | None:
    if not numbers:
        return "not answered"
    if None in numbers:
        return "not one whole number"
    if len(numbers) > 1:
        return _TWICE
    if not vocabulary.in_range(next(iter(numbers))):
        return f"outside {vocabulary.low} to {vocabulary.high}"
    return None


def _listed(positions: list[int]) -> str:
    if len(positions) > 3:
        return f"{len(positions)} items"
    return f"item{'s' * (len(positions) > 1)} {', '.join(map(str, positions))}"
