"""Finds the ratings that stand in sentences, such as `I would give Upset a 4`.

A line is first masked: N stands for an item, V for a numeral and W for a value in words. No
rule below can then be set off by an item's or an anchor's own wording.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from collection.parsing.cleaning import ANSWER_WORDS
from collection.parsing.vocabulary import Vocabulary

ANSWER = rf"(?:{'|'.join(ANSWER_WORDS)})s?"
ANSWERING = (
    r"(?:rate|score|answer|respond|reply|write|fill|say|give|put|choo?se|pick|select|go with)"
)
SECOND_THOUGHTS = (
    r"(?:^|[^\w ] ?)(?:actually|wait|oops|hmm+|no,|edit|update)(?!\w)"
    r"|\b(?:correction|i meant|on (?:second thought|reflection)|revis)"
)
_WHEN = (
    r"(?:before|after\w*|now|then|later|once|initial\w*|final\w*|current\w*|normally|usually"
    r"|pre|post|baseline|new|revised|updated?|correct\w*|edit|instead)"
)
_AND = r"(?:,? (?:and|or|to) (?:an? )?| ?[-,;/|&] ?(?:an? )?| )"
_NAMES = rf"N(?:{_AND}N)*+"
_RUN = re.compile(rf"(?P<names>{_NAMES})|[VW](?:{_AND}[VW])*+|(?P<stop>[.!?](?= |$))")
_ITS_ITEMS = re.compile(rf" (?:(?P<word>for|to|on) (?:\w+ing |the item )?|[-(] ?)?({_NAMES})")
# A number before any other word counts something, as in "2 days", or explains the scale.
_STANDS_FREE = re.compile(
    rf"$| ?S| ?[^\w %:-]| ?[:-](?!\w)| (?:{_WHEN}|because|since)\b"
    r"|(?<=V) (?:N(?! [a-z])|(?:and|but|or|as|for|to|on|at|with|out|here|so|which|given|due|when"
    r"|though|rather|\w+ly|in(?! V)|(?:\w+ ){0,3}(?:better|best|right|accurate))\b)"
)
_INTRODUCES_A_WORD = re.compile(rf"(?:^|[^\w ]|\b(?:{_WHEN}|a|be|is|was|to|and|but|say|only|N)) ?$")
_DISMISSED = re.compile(
    r"(?:n't|\b(?:not|cannot|never|nor|than|instead of))\b(?:(?!\b(?:and|but|so)\b)[\w' ])*+$"
    r"|\b(?:th[eo]se|all|other|top|above|below|items|step) $"
    r"|(?:\b(?:total|sum|average|(?<!i )mean|affect|subscale)\b|N ?\+)[^VW]*+$"
    rf"|^\W*+(?!(?:{_WHEN}|{ANSWER}|results?)\b)[a-z]++ ?: ?$"
)
_GIVES = re.compile(rf"\b(?:{ANSWER}|{ANSWERING})\b[^,;]*$|\b(?:an?|(?:'m|am|be) at) $")
_HEDGED = re.compile(
    r"\b(?:or|maybe|perhaps|about(?= [VW])|between|from|least|most|if \w+ were)\b|[?~<]"
)
_CORRECTS = re.compile(
    rf"{SECOND_THOUGHTS}|\b(?:sorry|should (?:\w+ )?be|make|chang|the (?:first|last))"
)
_ENGLISH = re.compile(r"\b(?:the|i|my|is|are|of|and|or|to|for|it|you)\b")
# One short word between two numbers joins them, as "or" and "to" do.
_ITEM_THEN_VALUE = re.compile(
    r"(?:^|\. )[^NV.]*+(N|V(?! (?:[a-z]{1,4}|\w) V))(?: [^\WNV]++){1,4} (V)[^NV.]*+(?=\.|$)"
)
_REACH, _NEAR = 120, 40


@dataclass(frozen=True)
class Statement:
    """One value or a run of them, with the items that the same sentence names for it."""

    numbers: tuple[int | None, ...]
    items: tuple[frozenset[int], ...] = ()
    given: bool = False
    """Whether the sentence gives it as an answer. Any other can only contradict one."""
    set_off: bool = False
    """Whether it opens a sentence or follows a lead-in."""


def statements(line: str, vocabulary: Vocabulary) -> Iterator[Statement]:
    masked, numbers, names = mask(line, vocabulary)
    sentence, subject, is_taken = 0, (0, 0), True
    for run in _RUN.finditer(masked):
        start, end = run.span()
        if run["stop"]:
            sentence, subject, is_taken = end, (0, 0), True
            continue
        if run["names"]:
            subject, is_taken = run.span(), run.span() == subject
            continue
        before = masked[max(sentence, start - _REACH) : start].lstrip()
        is_a_list = end - start > 1 and before.endswith(": ")
        is_a_figure_of_speech = run[0][0] == "W" and not _INTRODUCES_A_WORD.search(before)
        is_dismissed = _DISMISSED.search(before) and not is_a_list
        if is_a_figure_of_speech or is_dismissed or not _STANDS_FREE.match(masked, end):
            continue
        # The next item is its own in "4 - Upset, 1 - Proud", but not in "Upset 4 - Proud 1".
        following = _ITS_ITEMS.match(masked, end)
        if following and (following["word"] or is_taken):
            subject = following.span(2)
        is_taken = True
        values = tuple(numbers[at] for at in range(start, end) if at in numbers)
        given = bool((subject[1] and start - subject[1] < _NEAR) or _GIVES.search(before))
        sure = not _HEDGED.search(masked, max(sentence, start - 20), end + 4)
        opens = not before.strip("-•>|( ") or (before.endswith(": ") and before.count(" ") > 2)
        if given or all(map(vocabulary.in_range, values)):
            yield Statement(
                values,
                tuple(names[at] for at in range(*subject) if at in names),
                given=given and sure,
                set_off=(opens or is_a_list) and sure,
            )


def foreign_statements(line: str, vocabulary: Vocabulary) -> Iterator[tuple[frozenset[int], int]]:
    """A sentence in another language with only an item, or its number, and then a value.

    Its words are unknown, so it answers nothing, but it may be a correction.
    """
    masked, numbers, names = mask(vocabulary.spaced(line), vocabulary)
    for found in () if _ENGLISH.search(masked) else _ITEM_THEN_VALUE.finditer(masked):
        items = names.get(found.start(1)) or frozenset([numbers[found.start(1)] or 0])
        if (number := numbers[found.start(2)]) is not None and vocabulary.in_range(number):
            yield items, number


def announces_a_correction(line: str, vocabulary: Vocabulary) -> bool:
    masked = mask(line, vocabulary)[0]
    return bool(_CORRECTS.search(masked)) and "if you" not in masked


def mask(
    line: str, vocabulary: Vocabulary
) -> tuple[str, dict[int, int | None], dict[int, frozenset[int]]]:
    """The masked line, and by their place in it, its values and its items."""
    pieces: list[str] = []
    numbers: dict[int, int | None] = {}
    names: dict[int, frozenset[int]] = {}
    length = end = 0
    for start in vocabulary.starts(line):
        if start < end:
            continue
        at = length + start - end
        if name := vocabulary.name_at(line, start) or vocabulary.item_number_at(line, start):
            letter, (names[at], after) = "N", name
        elif after := vocabulary.end_of_scale_at(line, start):
            letter = "S"
        elif value := vocabulary.restated_value_at(line, start):
            letter = "V" if value.kind == "numeral" else "W"
            numbers[at], after = value.number, value.end
        else:
            continue
        pieces += [line[end:start], letter]
        length, end = at + 1, after
    return "".join([*pieces, line[end:]]), numbers, names
