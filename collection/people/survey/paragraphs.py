"""A researcher's text file as paragraphs, without the line breaks that only an editor needed."""

import re
import unicodedata
from pathlib import Path

from psychometrics.base.errors import InputError
from psychometrics.base.text_files import read_text

_LONGEST_TEXT = 200_000
# In columns. No editor wraps outside this range.
_NARROWEST, _WIDEST = 36, 125
_FULL = 0.75
_LIST_ITEM = re.compile(
    r"[-*+–—]\s|[•·▪◦‣●○■□☐]|\(?(\d{1,2}|[A-Za-z]|[ivx]{2,4})[.)]\s|\d{1,2}[.、．][^\0-\x7f]"
    r"|[(（]?[\d一二三四五六七八九十]{1,2}[、）]|[-=_*]{3,}$"
)
_LABEL = re.compile(r"([^\W\d][\w.-]*( [\w.-]+){0,2}): \S|\w{1,6}：\S")
_LINK = re.compile(r"\S*(@|://|www\.)\S*")
_ENDS_SENTENCE = re.compile(r"[.!?:。！？：؟।][\"'”“’»)）」]*$")
_HAS_SENTENCES = re.compile(r"[^\W\d]{5}[.!?؟] |[。！？]")


def read_paragraphs(file: str) -> list[str]:
    """Lists and addresses keep their line breaks."""
    text = re.sub(r"\r\n?", "\n", read_text(Path(file).expanduser(), limit=_LONGEST_TEXT))
    if not text.strip():
        raise InputError(f"{file} is empty. Write the text that people are to read.")
    return [_unwrapped(each) for each in re.split(r"\n\s*\n", text.strip())]


def _unwrapped(paragraph: str) -> str:
    lines = [line.strip() for line in paragraph.strip().split("\n")]
    widths = [_width(line) for line in lines if not _LINK.search(line)]
    margin = max((each for each in widths if each <= _WIDEST), default=0)
    # From the end, since a line is known to be prose by the sentence that it leads into.
    joined = [lines[-1]]
    for line in reversed(lines[:-1]):
        if _runs_on(line, rest := joined[-1], margin):
            is_unspaced = _is_unspaced(line[-1]) or _is_unspaced(rest[0])
            is_hyphenated = re.search(r"\w-$", line)
            joined[-1] = f"{line}{'' if is_unspaced or is_hyphenated else ' '}{rest}"
        else:
            joined.append(line)
    return "\n".join(reversed(joined))


def _runs_on(line: str, rest: str, margin: int) -> bool:
    """Whether `rest` is on a line of its own only for want of room."""
    word = rest[0] if _is_unspaced(rest[0]) else rest.split()[0]
    last = line.split()[-1]
    is_lower = word[0].islower() and not _LINK.match(word)
    is_mid_sentence = last.isalpha() and last.islower()
    if _LIST_ITEM.match(rest) or (_LABEL.match(rest) and not is_lower and not is_mid_sentence):
        return False
    if _LINK.match(word) and not (is_mid_sentence or _ENDS_SENTENCE.search(rest)):
        return False
    reach = _width(line) + 1 + _width(word)
    is_prose = bool(_ENDS_SENTENCE.search(rest) or _HAS_SENTENCES.search(rest))
    if is_lower and is_prose and not _ENDS_SENTENCE.search(line) and len(line.split()) > 3:
        return True
    is_full = reach > max(_NARROWEST, _FULL * margin) and _width(line) <= _WIDEST
    return is_full and (is_prose or is_lower or (is_mid_sentence and bool(_LINK.match(word))))


def _width(text: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(letter) in "WF") for letter in text)


def _is_unspaced(letter: str) -> bool:
    """Chinese and Japanese have no spaces between words. Korean has."""
    return _width(letter) == 2 and not unicodedata.name(letter, "").startswith("HANGUL")
