"""The questions that people answer about themselves. Each becomes a column of responses.csv."""

import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from collection.people.survey.words import N_, Words
from psychometrics.answers.response_table import ITEM_COLUMN, KEY_COLUMNS
from psychometrics.answers.responses import Responses
from psychometrics.base.errors import InputError
from psychometrics.base.progress import say
from psychometrics.base.yaml_files import as_list, as_mapping, as_text, read_yaml, with_known_keys
from psychometrics.scales import Scale

NO_ANSWER = N_("Prefer not to say")
_OF_CONVERSATIONS = ("dialogue", "step", "history")
"""A table that has these is analysed as a conversation."""
_USUAL = {
    "age": (
        N_("How old are you?"),
        [
            *(N_("18 to 24"), N_("25 to 34"), N_("35 to 44"), N_("45 to 54"), N_("55 to 64")),
            N_("65 or older"),
        ],
    ),
    "gender": (N_("What is your gender?"), [N_("Female"), N_("Male"), N_("Another gender")]),
    "employment": (
        N_("Which describes you best?"),
        [N_("Employed"), N_("Student"), N_("Retired"), N_("Not employed")],
    ),
}
"""Their answers are stored in English, so that samples in several languages can be pooled."""


class Question(NamedTuple):
    name: str
    text: str
    options: Mapping[str, str]
    """Each value, with its label."""


def demographic_questions(source: str | None, words: Words, *, is_begun: bool) -> list[Question]:
    """A survey that `is_begun` keeps its questions, whatever their names."""
    if (source or "false").lower() == "false":
        return []
    last = {"": words.gettext(NO_ANSWER)}
    if not source or source.lower() == "true":
        return [
            Question(name, words.gettext(text), {v: words.gettext(v) for v in values} | last)
            for name, (text, values) in _USUAL.items()
        ]
    if not (given := read_yaml(Path(source).expanduser())):
        raise InputError(f"{source} is empty. Write a question and its options under a name.")
    try:
        asked = {name: _own_question(name, each) for name, each in as_mapping(given, "it").items()}
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    for name, column in columns_for(list(asked)).items():
        if name != column:
            clash = f"{source}: {name!r} is a column of ours in responses.csv"
            if not is_begun:
                raise InputError(f"{clash}. Give the question another name.")
            say(f"Warning: {clash}, so that question's answers are in {column}.")
    return [
        Question(name, text, {each: each for each in options} | last)
        for name, (text, options) in asked.items()
    ]


def columns_for(names: list[str]) -> dict[str, str]:
    """Each question's column, which has its name unless that is one of ours."""
    columns = {}
    for name in names:
        column = name
        while _is_ours(column) or (column != name and column in names):
            column = f"about_{column}"
        columns[name] = column
    return columns


@cache
def _is_ours(column: str) -> bool:
    """Tried on a table, so that no list here can fall behind the columns that analyses claim."""
    if column in (*KEY_COLUMNS, *_OF_CONVERSATIONS) or ITEM_COLUMN.fullmatch(column):
        return True
    scale = Scale("trial", "trial", 1, 2, 1, {"overall": (1,)})
    table = pd.DataFrame([{"person": "p1", "condition": "default", "i1": 1, column: "1"}])
    return column not in Responses.from_table(table, scale=scale).covariates


def _own_question(name: str, given: object) -> tuple[str, list[str]]:
    if name == "csrf_token" or not re.fullmatch(r"[a-z][a-z0-9_]*", name):
        raise InputError(f"{name!r} cannot name a column. Use another word, in lower case.")
    fields = with_known_keys(as_mapping(given, name), ("question", "options"))
    options = [as_text(each, "each option") for each in as_list(fields.get("options"), "options")]
    if len(options) < 2 or not fields.get("question"):
        raise InputError(f"{name} needs a question, and at least two options.")
    return as_text(fields["question"], "question"), options
