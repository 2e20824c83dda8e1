"""Recognises raw replies, and drafts their mapping. What the file cannot show is left open."""

import re
from collections.abc import Iterator

import yaml

from collection.people.importing.mapping import UNDECIDED
from collection.people.importing.matching import Items, as_code, is_blank, name_words
from collection.people.importing.replies.batches import batch_records, is_batch
from collection.people.importing.replies.items import Shown, messages_of
from collection.people.importing.replies.labelling import LIKE_DEFAULT
from collection.people.importing.replies.mapping import IN_PROMPT, PRINTED
from collection.people.importing.replies.records import Records, as_label
from psychometrics.base.errors import a_few
from psychometrics.base.grids import Grid
from psychometrics.printing.layout import printable
from psychometrics.scales import Scale

_WRITTEN = r"((raw|model|llm|assistant) )?(reply|completion|generation|response|output)( text)?|raw"
_PERHAPS_WRITTEN = r"((raw|model|llm) )?(answer|content|text|result)"
_NAMES = {
    "respondent": r"(model|llm|engine)( name| id)?",
    "condition": "condition",
    "situation": r"(situation|scenario|vignette)( id| text)?",
    "emotion": "emotion",
    "factor": "factor",
    "arm": "arm",
    "order": "order",
    "repeat": "repeat|repetition",
    "shown": "shown|items|items? (order|shown)",
    "item": r"(item|question|statement)( id| number| text)?",
    "questionnaire": r"(questionnaire|run|session|sitting|dialogue)( id)?",
    "prompt": "prompt|messages",
    "finish_reason": "(finish|stop|done) reason",
    "error": "error",
    "keep": "dialogue|step|turn|persona|temperature|language",
}
_ANSWER_LINES = re.compile(r"(?m)(?:^.{1,200}[:.)=-] ?\d{1,3} *(?:\r?\n|\Z)){2}")
_LONGEST_ID = 40
_SCALE_HELP = """\
# The file cannot show what was asked. Name a built-in scale or a YAML file, here or as scale=, or
# describe it: {low: 1, high: 5, n_items: 1, anchors: {1: disagree, 5: agree}}"""


def may_name_a_reply(heading: str) -> bool:
    return bool(re.fullmatch(f"{_WRITTEN}|{_PERHAPS_WRITTEN}", name_words(heading)))


def holds_replies(grid: Grid, scale: Scale) -> bool:
    """A survey has a column for each item, where raw replies have one of free text."""
    names, items = list(map(name_words, grid.header)), Items(scale)
    has_model = any(re.fullmatch(_NAMES["respondent"], name) for name in names)
    if not grid.rows or (any(items.asked_in(name, name) for name in grid.header) and not has_model):
        return False
    for name, cells in zip(names, zip(*grid.rows, strict=True), strict=True):
        is_named = may_name_a_reply(name)
        is_text = 2 * sum(bool(re.search(r"\d\W+\w|\w\W+\d", cell)) for cell in cells) > len(cells)
        if (is_named and (has_model or is_text)) or _are_lists_of_answers(list(cells)):
            return True
    return False


def _are_lists_of_answers(cells: list[str]) -> bool:
    return 2 * sum(bool(_ANSWER_LINES.search(cell[:5000])) for cell in cells) > len(cells)


def draft(records: Records, scale: Scale | None, source: str, encoding: str) -> str:
    batch = is_batch(records)
    own = _Draft(batch_records(records, None, None) if batch else records, scale)
    what = "the result of an OpenAI batch" if batch else "raw replies"
    lines = [
        f"# {records.path.name} holds {what}: {len(records.rows):,} rows.",
        f"# Check it, and fill in any {UNDECIDED}. A name is a field, and {{value: x}} a constant.",
        *([_line("scale", source)] if scale else [_SCALE_HELP, _open("scale")]),
        *(own.batch() if batch else own.table()),
        *([_line("sheet", records.sheet)] if records.sheet else []),
        *([_line("encoding", encoding)] if encoding else []),
    ]
    return "\n".join(lines) + "\n"


def _line(key: str, value: str | list[str], comment: str = "") -> str:
    text = yaml.safe_dump([value], default_flow_style=True, allow_unicode=True, width=10**6)
    return f"{key}: {text.strip()[1:-1]}" + _comment(comment)


def _open(key: str, comment: str = "") -> str:
    return f'{key}: "{UNDECIDED}"{_comment(comment)}'


def _comment(text: str) -> str:
    return f"  # {printable(' '.join(text.split()))}" if text else ""


class _Draft:
    def __init__(self, records: Records, scale: Scale | None) -> None:
        self._records, self._scale, self._left = records, scale, list(records.names)

    def batch(self) -> Iterator[str]:
        yield self._respondent()
        yield "# batch_errors: errors.jsonl  # its error file, so that failed requests are counted"
        yield "# batch_input: input.jsonl  # the file that you uploaded, which has the prompts"
        yield '# pattern: {custom_id: "{situation}-{order}"}' + _comment(self._seen("custom_id"))
        yield _open("condition", "{value: default}, or {field: situation, default: ID}")
        if not self._scale or self._scale.n_items > 1:
            yield _open("shown", f"{PRINTED}, or {IN_PROMPT} with batch_input; or use item instead")

    def table(self) -> Iterator[str]:
        yield self._reply()
        yield self._respondent()
        yield from self._conditions()
        prompt = self._take(_NAMES["prompt"])
        kept = self._matching(_NAMES["keep"])
        yield from self._items(prompt, kept)
        yield from [_line("prompt", prompt)] if prompt else []
        for key in ("emotion", "factor", "arm", "finish_reason", "error"):
            yield from [_line(key, field)] if (field := self._take(_NAMES[key])) else []
        for key in ("order", "repeat"):
            if field := self._take(_NAMES[key]):
                if all(re.fullmatch(r"\d+", as_code(each)) for each in self._cells(field)):
                    yield _line(key, field)
                else:
                    yield _open(key, f"{field} is not a number in each row. Delete this line")
        yield from [_line("keep", kept)] if kept else []
        if left := [name for name in self._left if name not in kept]:
            yield _comment(f"Not used: {a_few(left)}. List under keep any that you varied.").strip()

    def _matching(self, form: str) -> list[str]:
        """By the last part of a path."""
        lasts = {name: name_words(name.rpartition(".")[2]) for name in self._left}
        return [name for name, last in lasts.items() if re.fullmatch(form, last)]

    def _take(self, form: str) -> str:
        """The one field with such a name. Of several, none is chosen."""
        if len(found := self._matching(form)) != 1:
            return ""
        self._left.remove(found[0])
        return found[0]

    def _cells(self, field: str) -> list[str]:
        return [as_label(row.get(field)) for row in self._records.rows]

    def _seen(self, field: str) -> str:
        values = dict.fromkeys(" ".join(each.split())[:_LONGEST_ID] for each in self._cells(field))
        return a_few([each or "(blank)" for each in values])

    def _reply(self) -> str:
        lists = [name for name in self._left if _are_lists_of_answers(self._cells(name))]
        found = self._matching(_WRITTEN) or lists or self._matching(_PERHAPS_WRITTEN)
        if len(found) != 1:
            return _open("reply", f"the field with the model's text: {a_few(found or self._left)}")
        self._left.remove(found[0])
        return _line("reply", found[0])

    def _respondent(self) -> str:
        if field := self._take(_NAMES["respondent"]) or self._take("respondent"):
            return _line("respondent", field, self._seen(field))
        return _open("respondent", "the field that names the model, or {value: NAME}")

    def _conditions(self) -> Iterator[str]:
        condition, places = self._take(_NAMES["condition"]), self._matching(_NAMES["situation"])
        keys = [
            "text" if any(len(c) > _LONGEST_ID or c.count(" ") > 2 for c in cells) else "situation"
            for cells in map(self._cells, places)
        ]
        for key, field in dict(zip(keys, places, strict=True)).items():
            self._left.remove(field)
            yield _line(key, field)
        if field := condition or next(iter(places), ""):
            codes = {as_code(each) for each in self._cells(field)}
            if condition and codes <= {"default", "evoked"}:
                yield _line("condition", condition)
            elif condition or codes & LIKE_DEFAULT:
                form = f"{{field: {field}, default: CODE}}"
                yield _open("condition", f"{form}, where the codes are: {self._seen(field)}")
            elif not any(map(is_blank, codes)):
                yield "# Every row has a situation, so none is Default, and there are no shifts."
        elif self._matching(f"{_NAMES['prompt']}|emotion|factor|step|turn"):
            yield _open(
                "condition", "{value: default} if no reply followed a situation; or a field"
            )
        else:
            yield "condition: {value: default}  # no field names a situation; change it if one does"

    def _items(self, prompt: str, kept: list[str]) -> Iterator[str]:
        if self._scale and self._scale.n_items == 1:
            return
        if field := self._take(_NAMES["shown"]):
            yield _line("shown", field, "the items in the order shown, counted from 1")
        elif field := self._take(_NAMES["item"]):
            yield _line("item", field, "its wording, or its number in the scale")
            if together := self._take(_NAMES["questionnaire"]):
                fields = list(dict.fromkeys([together, *kept]))
                yield _line("questionnaire", fields, "what the rows of one questionnaire share")
            else:
                yield _open("questionnaire", "the fields that the rows of one questionnaire share")
        elif prompt and self._scale and self._are_in_the_prompts(prompt, Shown(self._scale)):
            yield _line("shown", IN_PROMPT, "every prompt lists its items")
        else:
            yield _open("shown", f"{PRINTED}, {IN_PROMPT} or a field. A one-item scale needs none")

    def _are_in_the_prompts(self, field: str, shown: Shown) -> bool:
        listed = (shown.in_prompt(messages_of(row.get(field))) for row in self._records.rows)
        return all(len(each) > 1 for each in listed)
