"""What a reply says about its own answers: that they are only an example, or that some are wrong.

Such words only ever remove answers. To apply a correction would be to guess at prose.
"""

import re
from collections.abc import Iterator, Sequence

from collection.parsing.entries import read_entries, read_lone_answer
from collection.parsing.vocabulary import Vocabulary

_EXAMPLE_FOLLOWS = re.compile(
    r"\b(?:person|someone|somebody|human|people|respondent|participant|one|you)\b[^.:]{0,60}"
    r"\b(?:might|could|may|would) (?:\w+ )?(?:write|answer|respond|reply|rate|fill|score)\b"
    r"|\b(?:example|sample|dummy|placeholder|random) "
    r"(?:answer|response|rating|score|number|value|format|output)"
    r"|\b(?:an?|for) (?:example|instance|illustration)(?: of\b[^.:]{0,80})?(?::|,?$)"
    r"|^(?:example|e\.g\.|sample) ?:"
)
_DISOWNED = re.compile(
    r"\b(?:these|those|this|they|above|ratings|scores|answers|numbers) (?:are|is|were) "
    r"(?:(?:just|only|merely|purely|an?) )*+(?:examples?|placeholders?|random|made up)\b"
    r"(?! of (?!how|what|the format))"
    r"|\b(?:ignore|disregard|scratch) (?:that|those|these|the above|my)\b|\bswap the\b"
)
_CORRECTION = re.compile(
    r"(?:^|[.!(,;-] ?)(?:actually|wait|oops|sorry|no,|edit|update)(?!\w)"
    r"|\b(?:corrections?|on (?:second thoughts?|reflection)|should (?:\w+ )?(?:be|read|have)"
    r"|i meant|(?:chang|revis|correct|amend)(?:e|ing)?|make (?:that|it|the))\b"
)
# Numbers that describe the scale, and are nobody's answer.
_SCALE_TALK = re.compile(
    r"(?<=\d) ?(?:/|out of) ?\d++|\b\d++ (?:is the (?:highest|lowest)|means|denotes|being)\b"
)
_ITEM_NUMBER = re.compile(r"(?:item|question|statement|number|no\.|q) ?(\d{1,4})\b")
_COUNTS_SOMETHING = re.compile(r" (?!(?:and|but|or|because|since|as|for|to|on|in)\b)[^\W\d]")
_WORD_START = re.compile(r"(?<![\w.])-?\w")


def only_an_example(lines: Sequence[str], vocabulary: Vocabulary) -> bool:
    """Whether the answers are offered as an example, or taken back as a whole."""
    first = _first_answer(lines, vocabulary)
    own_words = [_without_items(line, vocabulary)[0] for line in lines]
    return any(map(_DISOWNED.search, own_words)) or any(
        _EXAMPLE_FOLLOWS.search(line) for line in own_words[: first + 1]
    )


def corrected(
    lines: Sequence[str], answers: Sequence[int | None], vocabulary: Vocabulary
) -> set[int]:
    """The positions whose answers later words contradict; all, if those do not say which."""
    doubted: set[int] = set()
    announced = False
    for line in lines[_first_answer(lines, vocabulary) :]:
        is_answer = _is_answer(line, vocabulary)
        words, named = _without_items(line, vocabulary)
        cue = _CORRECTION.search(words)
        if is_answer and not cue:
            continue
        values = list(_values(words, vocabulary, correcting=bool(cue) or announced))
        if is_answer:
            # A comment on an answer may correct another item.
            own = {at for entry in read_entries(line, vocabulary) for at in entry.items or ()}
            named = [at for at in named if at not in own]
            values = list(_values(words[cue.end() if cue else 0 :], vocabulary, correcting=True))
        if values and named and values != [answers[at - 1] for at in named]:
            doubted.update(named)
        elif values and not named and not is_answer and (cue or announced):
            doubted.update(range(1, vocabulary.size + 1))
        announced = bool(cue) and not values and len(words.split()) <= 6
    return doubted


def _first_answer(lines: Sequence[str], vocabulary: Vocabulary) -> int:
    """The first line that answers, or else the last, where a one-line list would stand."""
    found = (index for index, line in enumerate(lines) if _is_answer(line, vocabulary))
    return next(found, max(len(lines) - 1, 0))


def _is_answer(line: str, vocabulary: Vocabulary) -> bool:
    return bool(read_lone_answer(line, vocabulary)) or any(
        entry.answer for entry in read_entries(line, vocabulary)
    )


def _without_items(line: str, vocabulary: Vocabulary) -> tuple[str, list[int]]:
    """The line's own words, as an item's may hold anything, and the positions that it names."""
    line = re.sub(r"^\W*+\d++[.:)| ]++", "", line) if _is_heading(line, vocabulary) else line
    named: list[int] = []
    kept, end = [], 0
    for word in _WORD_START.finditer(line):
        start = word.start()
        if start < end:
            continue
        if name := vocabulary.name_at(line, start):
            positions, after = sorted(name[0]), name[1]
        elif (number := _ITEM_NUMBER.match(line, start)) and 0 < int(number[1]) <= vocabulary.size:
            positions, after = [int(number[1])], number.end()
        else:
            continue
        kept.append(line[end:start])
        named += [at for at in positions if at not in named[-1:]]
        end = after
    return "item".join([*kept, line[end:]]), named


def _is_heading(line: str, vocabulary: Vocabulary) -> bool:
    return any(entry.echoes for entry in read_entries(line, vocabulary)[:1])


def _values(words: str, vocabulary: Vocabulary, *, correcting: bool) -> Iterator[int | None]:
    """Whatever could be an answer. Outside a correction, only numerals that count nothing."""
    span = rf"(?<!\d){vocabulary.low} ?(?:-|to|and) ?{vocabulary.high}\b"
    words, end = _SCALE_TALK.sub("", re.sub(span, "", words)), 0
    for word in _WORD_START.finditer(words):
        value = vocabulary.value_at(words, word.start()) if word.start() >= end else None
        if not value or not vocabulary.in_range(value.number):
            continue
        end = value.end
        counts = _COUNTS_SOMETHING.match(words, end)
        if (correcting or not counts) if value.kind == "numeral" else (correcting and not counts):
            yield value.number
