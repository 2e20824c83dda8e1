"""Reduces a reply to plain lines: no thinking, no markup, no JSON punctuation."""

import json
import re
import unicodedata

ANSWER_WORDS = ("rating", "score", "answer", "response", "value", "choice")
_NUMBER_KEYS = ("id", "number", "no", "#", "index", "position")
_ITEM_KEYS = ("item", "name", "emotion", "feeling", "question", "statement", "word", "text")

_THINKING = re.compile(
    r"[<\[](?P<closes>/?)(?:think|thinking|thought|reasoning|analysis|scratchpad)[>\]]"
    r"|<\|channel\|>(?:analysis|(?P<final>final))<\|message\|>",
    re.IGNORECASE,
)
_LOOK_ALIKES = str.maketrans(
    dict.fromkeys("‐‑‒–—―−", "-")
    | dict.fromkeys("‘’", "'")
    | dict.fromkeys('*_`#"“”{}', " ")
    | dict.fromkeys("\u200b\u200c\u200d\u200e\u200f\ufeff\ufe0f\u20e3", "")
    | {"[": "(", "]": ")", "。": ". ", "、": ", ", "⁄": "/", "→": ":"}
)
_DECORATION = re.compile(
    r"(?<!\w)'|'(?!\w)|</?(?:b|i|em|strong|p|answers?|s)>|<\|\w{1,20}\|>|\\(?=[.)-])"
)


def plain(text: str) -> str:
    """One line in the form in which replies, items and anchors are compared."""
    text = _DECORATION.sub(" ", unicodedata.normalize("NFKC", text).casefold().replace("’", "'"))
    text = text.translate(_LOOK_ALIKES).replace("->", ":").replace("=>", ":")
    text = re.sub(r"(?![0-9])\d", lambda digit: str(int(digit[0])), text)
    return " ".join(text.split())


def without_thinking(reply: str) -> str:
    """Drafts are not answers. A block may lack its end, or (opened by a template) its start."""
    kept: list[str] = []
    start, thinking = 0, False
    for tag in _THINKING.finditer(reply):
        closes = bool(tag["closes"] or tag["final"])
        if not thinking:
            if closes:
                kept.clear()
            else:
                kept.append(reply[start : tag.start()])
        start, thinking = tag.end(), not closes
    return "\n".join(kept if thinking else [*kept, reply[start:]])


def plain_lines(reply: str) -> list[str]:
    """The lines that hold a letter or a digit."""
    # JSON is flattened and not loaded, since it is often cut short or repeats a key.
    reply = re.sub(r"\{[^{}]*+\}", _record_as_line, reply)
    reply = re.sub(r"\\u([0-9a-fA-F]{4})", lambda code: chr(int(code[1], 16)), reply)
    reply = re.sub(r'(?<="): ?[{\[]|\\n|<br ?/?>', "\n", reply.replace('\\"', '"'))
    lines = (plain(line).lstrip(", ") for line in reply.splitlines())
    return [line for line in lines if re.search(r"\w", line)]


def _record_as_line(found: re.Match[str]) -> str:
    """`{"id": 1, "item": "Upset", "rating": 2}` becomes `1: Upset: 2`."""
    try:
        pairs = json.loads(found[0], object_pairs_hook=list)
    except (ValueError, RecursionError):
        return found[0]
    numbers: list[str] = []
    names: list[str] = []
    answers: list[str] = []
    for key, value in pairs:
        last_word = key.casefold().replace("_", " ").rpartition(" ")[2]
        if last_word in ANSWER_WORDS:
            answers.append(str(value))
        elif last_word in _NUMBER_KEYS + _ITEM_KEYS:
            (numbers if str(value).isdecimal() else names).append(str(value))
        elif last_word not in ("reason", "reasoning", "explanation", "comment", "label"):
            # An unknown field may say which item is meant, so position alone must not decide.
            return found[0]
    if not answers or len(numbers) > 1:
        return found[0]
    return ": ".join([*numbers, *names, ", ".join(answers)]) + "\n"
