"""The grammar of one line: `[number] [item] [answer] [comment]`, once or several times."""

import re
from dataclasses import dataclass, replace

from collection.parsing.cleaning import ANSWER_WORDS
from collection.parsing.vocabulary import Value, Vocabulary

_ANSWER_WORD = rf"(?:my |final )?(?:{'|'.join(ANSWER_WORDS)})"
_BULLET = re.compile(r"(?:[|•·◦>(] ?|[-+] |-(?!\d))*+")
_LEAD_IN = re.compile(rf"[^:]{{0,60}}\b(?:{'|'.join(ANSWER_WORDS)}|result)s\b[^:]{{0,60}}: ?")
_NUMBER = re.compile(
    r"(?P<word>(?:item|question|statement|emotion|no\.|q) ?)?"
    r"(?P<number>\d{1,4}+)(?P<mark> ?(?:[.)]{1,2} ?:?|[:=|,-]) ?| |$)"
)
# A minus that touches a digit and follows no word is a sign, not a dash.
_GAP = r"(?:[ :=|(),;.!]|-(?!\d)|(?<=\w)-)*+"
_BEFORE_ANSWER = re.compile(
    rf"\??{_GAP}(?:(?<=\()-?\d{{1,2}} ?(?:-|to) ?\d{{1,3}}\) ?:{_GAP})?"
    rf"(?:{_ANSWER_WORD}\b{_GAP})?(?<!\W\.)"
)
_AFTER_ANSWER = re.compile(_GAP)
_DENOMINATOR = re.compile(r" ?(?:/|\(?out of|of) ?")
_SHORT_LABEL = re.compile(r"([^:|]{3,300}?)(?::|\|| - )")
_CLOSING_ANSWER = re.compile(rf"\D*?\b{_ANSWER_WORD} ?[:=] ?")
_HEDGE = re.compile(r"(?:or|to|maybe|perhaps|possibly|actually|no wait)\b|[/?~+%<>&]")
_REASON = re.compile(r"(?:because|since|as)\b")
_LONE_NUMBER = re.compile(r"(?<!\w)\d{1,3}(?!\w)")


@dataclass(frozen=True)
class Answer:
    number: int | None
    """None when something was answered, but not one whole number."""
    in_words: bool = False
    """Given as an anchor, with no number."""
    commented: bool = False


@dataclass(frozen=True)
class Entry:
    """What a stretch of a line says. With no answer it is a heading, or an echo."""

    number: int | None = None
    mark: str = ""
    """What follows the number, such as `. `."""
    items: frozenset[int] | None = None
    """The positions that the wording allows; None if no wording was given."""
    answer: Answer | None = None
    echoes: bool = False
    """Whether the item's wording was repeated."""
    alone: bool = False
    """Whether it is a heading with nothing after it."""


def start_of(line: str) -> int:
    """Where the line starts, after any bullet."""
    return _end(_BULLET, line, 0)


def after_lead_in(line: str) -> int:
    """Where the line starts, after words such as `Here are my ratings:`."""
    lead_in = _LEAD_IN.match(line)
    return _end(_BULLET, line, lead_in.end() if lead_in else 0)


def read_entries(line: str, vocabulary: Vocabulary) -> list[Entry]:
    head = _head(line, start_of(line), vocabulary) or _head(line, after_lead_in(line), vocabulary)
    entries: list[Entry] = []
    while head:
        entry, start = head
        value = _first_value(line, start, vocabulary)
        if value is None and not entries:
            entry, value = _distant_value(entry, line, start, vocabulary)
        if value is None:
            return [*entries, replace(entry, alone=_end(_BEFORE_ANSWER, line, start) == len(line))]
        entry, head = _answered(entry, value, line, vocabulary)
        entries.append(entry)
    return entries


def read_lone_answer(text: str, vocabulary: Vocabulary) -> Answer | None:
    """The answer, if the text holds one and names no item: `2`, `Rating: 2 (a little)`."""
    value = _first_value(text, start_of(text), vocabulary)
    if value is None:
        return None
    entry, following = _answered(Entry(), value, text, vocabulary)
    return None if following or entry.items is not None else entry.answer


def has_answer_label(line: str) -> bool:
    return bool(re.match(rf"\W*+{_ANSWER_WORD} ?[:=]", line))


def _end(pattern: re.Pattern[str], line: str, start: int) -> int:
    found = pattern.match(line, start)
    return found.end() if found else start


def _head(line: str, start: int, vocabulary: Vocabulary) -> tuple[Entry, int] | None:
    # The wording is tried first, because it may itself begin with a number.
    if name := vocabulary.name_at(line, start):
        return Entry(items=name[0], echoes=True), name[1]
    if numbered := _NUMBER.match(line, start):
        sure = numbered["word"] or (line.startswith("|") and "|" in numbered["mark"])
        entry = Entry(int(numbered["number"]), ": " if sure else numbered["mark"])
        if name := vocabulary.name_at(line, _end(_AFTER_ANSWER, line, numbered.end())):
            return replace(entry, items=name[0], echoes=True), name[1]
        signed = line[numbered.end() - 2 : numbered.end()] == " -"
        return entry, numbered.end() - signed
    option = vocabulary.value_at(line, start)
    return (Entry(), start) if option and option.item else None


def _first_value(line: str, start: int, vocabulary: Vocabulary) -> Value | None:
    return vocabulary.value_at(line, _end(_BEFORE_ANSWER, line, start))


def _distant_value(
    entry: Entry, line: str, start: int, vocabulary: Vocabulary
) -> tuple[Entry, Value | None]:
    """An answer after a shortened wording, or after an explanation that ends `Rating: 2`."""
    if entry.echoes:
        closing = _CLOSING_ANSWER.match(line, start)
        if closing and line[start : start + 2].strip().startswith((":", "-", ".", "|")):
            return entry, _first_value(line, closing.end(), vocabulary)
        return entry, None
    label = _SHORT_LABEL.match(line, start)
    if label and entry.number and vocabulary.abbreviates(label[1], entry.number):
        shortened = replace(entry, items=frozenset([entry.number]), echoes=True)
        return shortened, _first_value(line, label.end(), vocabulary)
    return entry, None


def _answered(
    entry: Entry, first: Value, line: str, vocabulary: Vocabulary
) -> tuple[Entry, tuple[Entry, int] | None]:
    """Reads an answer with its restatements, which must agree, up to the next entry."""
    numbers: set[int | None] = set()
    in_words, following = True, None
    value: Value | None = first
    while value:
        numbers.add(value.number)
        in_words &= value.kind == "anchor"
        if value.item:
            entry = _narrowed(entry, frozenset([value.item]))
        end = value.end
        slash = _DENOMINATOR.match(line, end)
        if slash and (top := vocabulary.value_at(line, slash.end())):
            end = top.end
            if top.number != vocabulary.high or top.kind == "anchor":
                numbers.add(None)
        start = _end(_AFTER_ANSWER, line, end)
        if following := _following(entry, line, start, vocabulary):
            break
        value = vocabulary.value_at(line, start)
        if value and value.kind == "word" and re.match(r" \w", line[value.end : value.end + 2]):
            value = None  # "one of the worst days"
    comment = "" if following else line[start:]
    name = vocabulary.name_at(comment, 0)
    if name and _end(_AFTER_ANSWER, comment, name[1]) == len(comment):
        entry, comment = _narrowed(entry, name[0]), ""
    if comment:
        set_off = bool(line[end:start].strip(" ")) and line[end:start] != "-"
        runs_on = comment[0].isalnum() and not set_off and not _REASON.match(comment)
        if runs_on or _HEDGE.match(comment) or comment[0] == "-":
            numbers.add(None)
        mentioned = (int(number) for number in _LONE_NUMBER.findall(comment))
        numbers.update(number for number in mentioned if vocabulary.in_range(number))
    number = numbers.pop() if len(numbers) == 1 else None
    if first.item and entry.number == first.number and entry.number != first.item:
        entry = replace(entry, number=None)  # the option's own number, not the item's
    return replace(entry, answer=Answer(number, in_words, bool(comment))), following


def _narrowed(entry: Entry, items: frozenset[int]) -> Entry:
    if entry.items is None:
        return replace(entry, items=items)
    return replace(entry, items=entry.items & items)


def _following(
    entry: Entry, line: str, start: int, vocabulary: Vocabulary
) -> tuple[Entry, int] | None:
    """The next entry of a one-line list, if it is written like this one."""
    head = _head(line, start, vocabulary)
    if head is None or not _first_value(line, head[1], vocabulary):
        return None
    other = head[0]
    if other.echoes:
        return head if entry.echoes and (other.number is None) == (entry.number is None) else None
    alike = other.mark.strip() == entry.mark.strip() and other.mark.strip() in (".", ")", ":", "=")
    return head if alike and not entry.echoes and other.number != entry.number else None
