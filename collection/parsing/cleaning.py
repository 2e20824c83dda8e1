"""Reduces a reply to plain lines: no loop, no markup, no JSON punctuation."""

import json
import re
import unicodedata

from collection.parsing.reasoning import TAG

ANSWER_WORDS = ("rating", "score", "answer", "response", "value", "choice")
_NUMBER_KEYS = ("id", "number", "no", "#", "index", "position")
_ITEM_KEYS = ("item", "name", "emotion", "feeling", "question", "statement", "word", "text")

WORD = re.compile(r"\w+")

_LOOP_PROBE = 500
_LOOK_ALIKES = str.maketrans(
    dict.fromkeys("‐‑‒–—―−", "-")
    | dict.fromkeys("‘’", "'")
    | dict.fromkeys('*_`#"“”{}', " ")
    | dict.fromkeys("\u200b\u200c\u200d\u200e\u200f\ufeff\ufe0f\u20e3", "")
    | dict.fromkeys("„‚«»‹›「」『』¿¡", " ")
    | dict.fromkeys(map(chr, [0x61C, *range(0x202A, 0x202F), *range(0x2066, 0x206A)]), "")
    # Arabic may be written with or without its vowel signs, hamza and stretching.
    | dict.fromkeys(map(chr, [0x640, 0x670, *range(0x64B, 0x653)]), "")
    | dict.fromkeys("أإآ", "ا")
    | {"،": ",", "؛": ";", "؟": "?", "٫": ".", "٬": ",", "٪": "%", "〜": "~", "【": "(", "】": ")"}
    | {"[": "(", "]": ")", "。": ". ", "、": ", ", "⁄": "/", "→": ":"}
)
_DECORATION = re.compile(
    r"(?<!\w)'|'(?!\w)|</?(?:b|i|em|strong|p|s)>|\$(?!\d++(?!\$))"
    r"|\\(?:text\w{0,2}|math\w\w|quad|[][(), ;\\])|\\(?=[.-])"
)
# Chinese and Japanese set no space beside a number, and may add their word for "points".
_EDGE_OF_A_NUMBER = re.compile(r"(?<=\d)(?:[分点]\b|(?=[ぁ-鿿]))|(?<=[ぁ-鿿])(?=\d)")
# Only as a whole sentence: any other word could be a "not", or what the number counts.
_I_CHOOSE = re.compile(
    r"^(?:ich (?:würde|wähle)|je (?:dirais|choisis)|diría|elijo|我会?选择?) (\d+)"
    r"(?: sagen| wählen)?(?= ?(?:$|[.!](?!\d)))"
)
_HAN_DIGITS = "零一二三四五六七八九十"
# Only as a whole answer, since they also begin words: 一点 is "a little", and 十分 "very".
_HAN_ANSWER = re.compile(rf"(?:^|(?<=[:.]))( ?)(?!十分)([{_HAN_DIGITS}])分?(?= ?(?:\.?$|\())")
_HAN_ITEM = re.compile(r"第 (\d{1,4}) [题題项項条條]")
_REASONING_BEFORE_A_FIELD = re.compile(rf'("{TAG}": ?")(?:[^"\\]|\\.)*+(?=",)')


def plain(text: str) -> str:
    """One line in the form in which replies, items and anchors are compared."""
    text = _DECORATION.sub(" ", unicodedata.normalize("NFKC", text).casefold().replace("’", "'"))
    text = text.translate(_LOOK_ALIKES).replace("->", ":").replace("=>", ":")
    text = text.replace("\\boxed", " answer: ")
    return " ".join(_EDGE_OF_A_NUMBER.sub(" ", with_ascii_digits(text)).split())


def with_ascii_digits(text: str) -> str:
    return re.sub(r"(?![0-9])\d", lambda digit: str(int(digit[0])), text)


def without_a_loop(reply: str) -> str:
    """If the middle of a long reply repeats itself, a few of the repeats say as much as all."""
    middle = len(reply) // 2
    again = reply.find(reply[middle : middle + _LOOP_PROBE], middle + 1)
    if middle < 4 * _LOOP_PROBE or again < 0:
        return reply
    block = reply[middle:again] * (1 + _LOOP_PROBE // (again - middle))
    before, found, after = reply.partition(block * 2)
    return before + found + after.replace(block, "")


def plain_lines(reply: str) -> list[str]:
    """The lines that hold a letter or a digit."""
    # JSON is flattened and not loaded, since it is often cut short or repeats a key.
    reply = re.sub(r"\{[^{}]*+\}", _record_as_line, _REASONING_BEFORE_A_FIELD.sub(r"\1", reply))
    reply = re.sub(r"\\u([0-9a-fA-F]{4})", lambda code: chr(int(code[1], 16)), reply)
    reply = re.sub(r'(?<="): ?[{\[]|\\n|<br ?/?>', "\n", reply.replace('\\"', '"'))
    lines = (plain(line).lstrip(", ") for line in reply.splitlines())
    return [_in_known_words(line) for line in lines if WORD.search(line)]


def _in_known_words(line: str) -> str:
    if not line.isascii():
        line = _HAN_ANSWER.sub(lambda at: f"{at[1]}{_HAN_DIGITS.index(at[2])}", line)
        line = _HAN_ITEM.sub(r"item \1", line, count=1) if line.startswith("第") else line
    return _I_CHOOSE.sub(r"answer: \1", line)


def _record_as_line(found: re.Match[str]) -> str:
    """`{"id": 1, "item": "Upset", "rating": 2}` becomes `1: Upset: 2`."""
    try:
        pairs = json.loads(found[0], object_pairs_hook=list)
    except (ValueError, RecursionError):
        return found[0]
    numbers: list[str] = []
    names: list[str] = []
    answers: list[str] = []
    unknown: list[object] = []
    for key, value in pairs:
        last_word = key.casefold().replace("_", " ").rpartition(" ")[2]
        if last_word in ANSWER_WORDS:
            answers.append(str(value))
        elif last_word in _NUMBER_KEYS + _ITEM_KEYS:
            (numbers if str(value).isdecimal() else names).append(str(value))
        elif last_word not in ("reason", "reasoning", "explanation", "comment", "label"):
            unknown.append(value)
    if not answers or len(numbers) > 1 or not all(isinstance(each, str) for each in unknown):
        return found[0]
    if unknown:
        # An unknown field may say which item is meant, so the answer must not go to another.
        return f"\nmaybe {', '.join(answers)}\n"
    return ": ".join([*numbers, *names, ", ".join(answers)]) + "\n"
