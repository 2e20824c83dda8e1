"""Recognises one questionnaire's item wordings and answer values within a line."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Generic, Literal, TypeVar

from collection.parsing.cleaning import WORD, plain

_Meaning = TypeVar("_Meaning")

_NUMBER_WORDS = (
    *("zero", "one", "two", "three", "four", "five"),
    *("six", "seven", "eight", "nine", "ten"),
)
_NUMERAL = re.compile(r"(?:(?<!\w)[-+])?(?:(?<=\d,)\d++|\d++(?:\.\d++|,\d++(?![.:)]|,\d))?)(?!\w)")
_WORD = re.compile(rf"(?:{'|'.join(_NUMBER_WORDS)}|null|none|n/a)(?![\w'])")
_ITEM_NUMBER = re.compile(r"(?:item|question|statement|no\.|q) ?(\d{1,4})\b")
_WORD_START = re.compile(r"(?<![\w$'])(?<!\w[.-])(?<!\d:)-?\w|(?<=\d-)\d|/")
_GLOSS = re.compile(r" ?[-=:(,] ?| ")
_ASIDE = r"(?: ?\([^)]{1,60}\))?"
_MEANS = r" ?(?:=|(?:is|means|being|denotes|represents)\b)"
_TO = " ?(?:[-~aà到至]|to|through|bis|الى) ?"
_RANGE = re.compile(
    rf"(?<![\w.-])(?<!items )(?<!questions )(?:(?:between )?(-?\d){_ASIDE}"
    rf"(?:{_TO}|(?<=between \d) and )|(?<![\d(] )(?<!\()out of |(?=\d+.point scale))"
    r"(\d{1,3})\b(?![-.]\d)"
)
_DEFINES = re.compile(rf"\b(\d+)(?:{_MEANS}| for| -| ?\() ?")
_UNSPACED = re.compile(r"[ぁ-鿿]")
# Python takes the vowel signs of Indic scripts for punctuation.
_SIGNS = "".join(c for c in map(chr, range(0x900, 0x1100)) if unicodedata.category(c)[0] == "M")
_LETTER = rf"[\w{_SIGNS}]"
_RUNS_ON = re.compile(r" (?!and |to |through )\w")


@dataclass(frozen=True)
class Value:
    """Something written where an answer goes."""

    number: int | None
    """None for a fraction or an explicit blank."""
    end: int
    kind: Literal["numeral", "word", "anchor"]
    item: int | None = None
    """The item whose own option was quoted."""


class Vocabulary:
    """Items are identified by their shown position, from 1."""

    def __init__(
        self, shown: Sequence[str], low: int, high: int, anchors: Mapping[int, str]
    ) -> None:
        self.low, self.high, self.size = low, high, len(shown)
        self.wordings = [plain(wording) for wording in shown]
        self.legend = sorted(anchors)
        self._words = [set(WORD.findall(wording)) for wording in self.wordings]
        positions = defaultdict(set)
        for position, wording in enumerate(self.wordings, 1):
            positions[_pattern(wording)].add(position)
        self._names = _Phrases({name: frozenset(at) for name, at in positions.items()})
        self._anchors = _Phrases(
            _options(self.wordings, range(low, high + 1)) | _anchor_phrases(anchors)
        )
        self._unspaced = _unspaced(self.wordings)
        self._scale = re.compile(
            rf"(?:{low}{_ASIDE}{_TO}|between {low} and |(?:out of|/) ?){high}\b{_ASIDE}"
            rf"|{low}{_MEANS}.{{1,300}}?\b{high}{_MEANS}[^,.;)]*+"
        )

    def other_ranges(self, line: str) -> Iterator[re.Match[str]]:
        """Words such as `1 to 10` that could name a scale, but not this one."""
        for found in _RANGE.finditer(line):
            low, high = int(found[1] or self.low), int(found[2])
            if line.startswith("point", found.end() + 1):
                high += low - 1
            is_a_scale = low <= max(1, self.low) and high - low > 1
            is_quoted = any(found[0] in wording for wording in self.wordings)
            if is_a_scale and (low, high) != (self.low, self.high) and not is_quoted:
                yield found

    def moves_an_anchor(self, line: str) -> bool:
        """Whether it gives one end of the scale an anchor of the other half: `5 = not at all`."""
        middle = (self.low + self.high) / 2
        return any(
            (value := self.value_at(line, found.end()))
            and (value.kind, value.item) == ("anchor", None)
            and value.number is not None
            and not _RUNS_ON.match(line, value.end)
            and (value.number - middle) * (int(found[1]) - middle) < 0
            for found in _DEFINES.finditer(line)
            if found[1] in (str(self.low), str(self.high))
        )

    def spaced(self, line: str) -> str:
        """With spaces around the items' wording, in scripts that set none between words."""
        return " ".join(self._unspaced.sub(r" \g<0> ", line).split()) if self._unspaced else line

    def with_answer_apart(self, line: str) -> str:
        """A colon between such an item and an anchor that follows it directly."""

        def apart(item: re.Match[str]) -> str:
            is_joined = _UNSPACED.match(line, item.end()) and self._anchors.at(line, item.end())
            return f"{item[0]}: " if is_joined else item[0]

        return self._unspaced.sub(apart, line) if self._unspaced else line

    def starts(self, line: str) -> Iterator[int]:
        """Where an item, a value or the scale's range may start."""
        return (word.start() for word in _WORD_START.finditer(line))

    def end_of_scale_at(self, line: str, start: int) -> int:
        """Where words such as `1 to 5` or `out of 5` end; 0 if none start here."""
        found = self._scale.match(line, start)
        return found.end() if found else 0

    def item_number_at(self, line: str, start: int) -> tuple[frozenset[int], int] | None:
        found = _ITEM_NUMBER.match(line, start)
        if found and 0 < int(found[1]) <= self.size:
            return frozenset([int(found[1])]), found.end()
        return None

    def name_at(self, line: str, start: int) -> tuple[frozenset[int], int] | None:
        """The items whose wording starts here, and where it ends."""
        return self._names.at(line, start)

    def abbreviates(self, label: str, position: int) -> bool:
        """Whether the label's words are all in this item, and in no other."""
        words = set(WORD.findall(label))
        return [at for at, own in enumerate(self._words, 1) if words <= own] == [position]

    def value_at(self, line: str, start: int) -> Value | None:
        if anchor := self._anchors.at(line, start):
            (number, item), end = anchor
            return Value(number, end, "anchor", item)
        if numeral := _NUMERAL.match(line, start):
            whole = re.fullmatch(r"([-+]?\d{1,6})(?:\.0+)?", numeral[0])
            return Value(int(whole[1]) if whole else None, numeral.end(), "numeral")
        if word := _WORD.match(line, start):
            number = _NUMBER_WORDS.index(word[0]) if word[0] in _NUMBER_WORDS else None
            return Value(number, word.end(), "word")
        return None

    def restated_value_at(self, line: str, start: int) -> Value | None:
        """`4 (quite a bit)` and `quite a bit = 4` are one value."""
        value = self.value_at(line, start)
        gloss = value and _GLOSS.match(line, value.end)
        again = gloss and self.value_at(line, gloss.end())
        if value and again and again.number == value.number and again.kind != value.kind:
            return replace(again, kind="numeral", end=again.end + line.startswith(")", again.end))
        return value

    def in_range(self, number: int | None) -> bool:
        return number is not None and self.low <= number <= self.high


class _Phrases(Generic[_Meaning]):
    """Finds the longest of several phrases, as one may begin with another."""

    def __init__(self, meanings: Mapping[str, _Meaning]) -> None:
        self._phrases = [(re.compile(phrase), meaning) for phrase, meaning in meanings.items()]
        self._any = re.compile("|".join(sorted(meanings)) or "(?!)")

    def at(self, line: str, start: int) -> tuple[_Meaning, int] | None:
        if not self._any.match(line, start):
            return None
        found = ((meaning, phrase.match(line, start)) for phrase, meaning in self._phrases)
        return max(((meaning, hit.end()) for meaning, hit in found if hit), key=lambda f: f[1])


def _unspaced(wordings: list[str]) -> re.Pattern[str] | None:
    own = sorted(filter(_UNSPACED.search, wordings), key=len, reverse=True)
    return re.compile("|".join(_pattern(each, ends_a_word=False) for each in own)) if own else None


def _pattern(phrase: str, *, ends_a_word: bool = True) -> str:
    """Matches the phrase's words, whatever became of its punctuation."""
    parts = re.split(rf"([^\w{_SIGNS}]+)", phrase)
    while parts and not WORD.match(parts[-1]):
        parts.pop()
    if not parts:
        return re.escape(phrase) or "(?!)"
    gaps = [",? " if gap == " " else r"\W{0,5}" for gap in parts[1::2]]
    words = "".join(word + gap for word, gap in zip(parts[::2], [*gaps, ""], strict=True))
    closing = r"(?:\.?\)(?:\.(?!\d))?)?" if re.search(r"\)\W*$", phrase) else ""
    letter = r"\w" if phrase.isascii() else _LETTER
    return words + rf"(?!{letter}|'\w)" * ends_a_word + closing


def _anchor_phrases(anchors: Mapping[int, str]) -> dict[str, tuple[int | None, int | None]]:
    whole = [(plain(anchor), number) for number, anchor in anchors.items()]
    halves = [
        (half, number)
        for anchor, number in whole
        for half in re.split(r",? (?:or|oder|o|او) |或者?", anchor)
        if (" " in half or (len(half) > 2 and _UNSPACED.match(half)))
        and not anchor.startswith("neither")
    ]
    return {
        phrase: (_only(numbers), None)
        for phrase, numbers in (_grouped(halves) | _grouped(whole)).items()
    }


def _options(wordings: list[str], numbers: range) -> dict[str, tuple[int | None, int | None]]:
    """Some items list their own answers: `0. Never. 1. Rarely. 2. Often.`"""
    listing = re.compile(" ".join(rf"{number}[.):] (.+?)" for number in numbers) + "$")
    options = [
        (text, (number, position))
        for position, wording in enumerate(wordings, 1)
        if (found := listing.search(wording))
        for number, text in zip(numbers, found.groups(), strict=True)
    ]
    return {
        phrase: (_only(number for number, _ in uses), _only(position for _, position in uses))
        for phrase, uses in _grouped(options).items()
    }


def _grouped(phrases: Iterable[tuple[str, _Meaning]]) -> dict[str, list[_Meaning]]:
    groups = defaultdict(list)
    for phrase, meaning in phrases:
        groups[_pattern(phrase)].append(meaning)
    return groups


def _only(numbers: Iterable[int]) -> int | None:
    distinct = set(numbers)
    return distinct.pop() if len(distinct) == 1 else None
