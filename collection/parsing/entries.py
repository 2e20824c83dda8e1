"""The grammar of one line: `[number] [item] [answer] [comment]`, once or several times."""

import re
from dataclasses import dataclass, replace

from collection.parsing.cleaning import ANSWER_WORDS
from collection.parsing.vocabulary import Value, Vocabulary

_ANSWER_WORD = rf"(?:my |final )?(?:{'|'.join(ANSWER_WORDS)})"
_BULLET = re.compile(r"(?:[|•·◦>(] ?|[-+] |-(?!\d))*+")
_LEAD_IN = re.compile(r"\D{0,200}")
_NUMBER = re.compile(
    r"(?P<word>(?:item|question|statement|emotion|no\.|q"
    r"|frage|aussage|ítem|pregunta|البند|السؤال) ?)?"
    r"(?P<number>\d{1,4}+)(?P<mark> ?(?:[.)]{1,2} ?:?|[:=|,-]) ?| |$)"
)
# A minus that touches a digit and follows no word is a sign, not a dash.
_GAP = r"(?:[ :=|(),;.!]|-(?!\d)|(?<=\w)-)*+"
_BEFORE_ANSWER = re.compile(
    rf"\??{_GAP}(?:(?<=\()-?\d{{1,2}} ?(?:-|to) ?\d{{1,3}}\) ?:{_GAP})?"
    rf"(?:{_ANSWER_WORD}\b{_GAP})?(?<!\W\.)"
)
_AFTER_ANSWER = re.compile(_GAP)
_DENOMINATOR = re.compile(r" ?(?:/|\(?out of|of|(?:von|de|من)(?= \d)) ?")
_SHORT_LABEL = re.compile(r"([^:|]{3,300}?)(?::|\|| - )")
_HEDGE = re.compile(
    r"(?:or|to|maybe|perhaps|possibly|actually|no wait)\b|[-/?~+%<>&]"
    r"|(?:oder|bis|vielleicht|eher|o|quizás?|tal vez|او|الى|ربما)\b|或|也许|到|至"
)


@dataclass(frozen=True)
class Answer:
    number: int | None
    """None when something was answered, but not one whole number."""
    in_words: bool = False
    """Given as an anchor, with no number."""
    glossed: bool = False
    """Given with an anchor, whether or not with a number."""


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
    rest: str = ""
    """The words after the answer, or after the heading."""

    @property
    def awaits_answer(self) -> bool:
        """`1. Sad: 4` is no heading for the first item, as its wording may be another's."""
        is_clear = self.echoes or not self.rest or self.rest.startswith(("i ", "i'", *ANSWER_WORDS))
        return is_clear and not self.answer


def start_of(line: str) -> int:
    """Where the line starts, after any bullet."""
    return _end(_BULLET, line, 0)


def read_entries(line: str, vocabulary: Vocabulary) -> list[Entry]:
    """The entries that open the line, or follow a lead-in such as `My ratings:`."""
    if entries := _entries_from(line, start_of(line), vocabulary):
        return entries
    for colon in re.finditer(": ?", line[: _end(_LEAD_IN, line, 0)]):
        if entries := _entries_from(line, _end(_BULLET, line, colon.end()), vocabulary):
            first = entries[0]
            # After "Rating:", `4 - quite a bit` and `4, 1, 3` are values, and not numbered entries.
            is_numbered = first.number == 1 and not is_doubtful(first.mark)
            is_entry = (first.echoes or is_numbered) if first.answer else first.echoes
            return entries if is_entry and (first.answer or not first.rest) else []
    return []


def is_doubtful(mark: str) -> bool:
    """Whether what follows a number may just as well join two values, as in `2.5` or `2-3`."""
    return mark == "." or mark.strip() in ("", "-", ",", "|")


def _entries_from(line: str, start: int, vocabulary: Vocabulary) -> list[Entry]:
    head = _head(line, start, vocabulary)
    entries: list[Entry] = []
    while head:
        entry, start = head
        value = _first_value(line, start, vocabulary)
        if value is None and not entries:
            entry, value = _after_shortened_wording(entry, line, start, vocabulary)
        if value is None:
            return [*entries, replace(entry, rest=line[_end(_BEFORE_ANSWER, line, start) :])]
        entry, head = _answered(entry, value, line, vocabulary)
        entries.append(entry)
    return entries


def read_lone_answer(text: str, vocabulary: Vocabulary) -> Answer | None:
    """The answer, if the text is one and names no item: `2`, `Rating: 2 (a little)`."""
    value = _first_value(text, start_of(text), vocabulary)
    if value is None:
        return None
    entry, following = _answered(Entry(), value, text, vocabulary)
    return None if following or entry.items is not None or entry.rest else entry.answer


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


def _after_shortened_wording(
    entry: Entry, line: str, start: int, vocabulary: Vocabulary
) -> tuple[Entry, Value | None]:
    label = _SHORT_LABEL.match(line, start)
    if (
        label
        and entry.number
        and not entry.echoes
        and vocabulary.abbreviates(label[1], entry.number)
    ):
        shortened = replace(entry, items=frozenset([entry.number]), echoes=True)
        return shortened, _first_value(line, label.end(), vocabulary)
    return entry, None


def _answered(
    entry: Entry, first: Value, line: str, vocabulary: Vocabulary
) -> tuple[Entry, tuple[Entry, int] | None]:
    """Reads an answer with its restatements, which must agree, up to the next entry."""
    numbers: set[int | None] = set()
    kinds, following = set(), None
    value: Value | None = first
    while value:
        numbers.add(value.number)
        kinds.add(value.kind)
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
        if value and value.kind != "numeral" and _runs_on(line, value.end):
            value = None  # "one of the worst days", "a little more than I expected"
    comment = "" if following else line[start:]
    name = vocabulary.name_at(comment, 0)
    if name and _end(_AFTER_ANSWER, comment, name[1]) == len(comment):
        entry, comment = _narrowed(entry, name[0]), ""
    if comment:
        set_off = bool(line[end:start].strip(" ")) and line[end:start] != "-"
        runs_on = comment[0].isalnum() and not set_off
        if (
            runs_on and not comment.startswith(("because", "since", "as ", "i ", "point"))
        ) or _HEDGE.match(comment):
            numbers.add(None)
    number = numbers.pop() if len(numbers) == 1 else None
    if first.item and entry.number == first.number and entry.number != first.item:
        entry = replace(entry, number=None)  # the option's own number, not the item's
    answer = Answer(number, in_words=kinds == {"anchor"}, glossed="anchor" in kinds)
    return replace(entry, answer=answer, rest=comment), following


def _runs_on(line: str, end: int) -> bool:
    return line.startswith(" ", end) and line[end + 1 : end + 2].isalpha()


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
