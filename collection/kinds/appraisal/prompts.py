"""How a question is put: to a chat model in one message, or to the embedded model as choices."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from collection.kinds.appraisal.corpus import RATING, Options, Question

WEAVING = "weaving"
_ROLE = (
    "You wrote the account below, about something that happened to you. Answer as its author, "
    "as things stood when it had just happened."
)
_TOKENS_OF_LOCAL_REASONING = 60
_WRITTEN = {"name": "task_reply"}
_YES_OR_NO = {0: "No", 1: "Yes"}


class Asking(NamedTuple):
    """The parts of a request that depend on who is asked."""

    prompt: dict[str, Any]
    parser: dict[str, Any]
    reminders: tuple[str, ...] = ()


def told_ratings(ratings: Iterable[tuple[Question, int]]) -> str:
    """Ratings as the author might add them to their story."""
    return " ".join(
        _told(question.text, question.options, value)
        for question, value in ratings
        if question.options
    )


def _told(statement: str, options: Options, value: int) -> str:
    clause = statement if re.match(r"I\b", statement) else statement[0].lower() + statement[1:]
    if options.anchors == _YES_OR_NO:
        return f"It is {'true' if value else 'false'} that {clause}"
    if options.are_words:
        return f"I {options.anchors[value].lower()} that {clause}"
    return f"I give {value} out of {options.high} to the view that {clause}"


def _span(options: Options) -> str:
    ends = (f"{end} ({options.anchors[end].lower()})" for end in (options.low, options.high))
    return "from {} to {}".format(*ends)


def _listed(options: Iterable[str]) -> str:
    return "".join(f"\n- {each}" for each in options)


def for_a_chat(question: Question, scenario: str) -> Asking:
    asked, options = question.text, question.options
    if question.task == RATING:
        opening = (
            "Is this true" if options and options.anchors == _YES_OR_NO else "How true is this"
        )
        asked = f'{opening} of it? "{asked}"'
    parser: dict[str, Any] = {**_WRITTEN}
    form = "Reply with one of the options, in its exact words."
    if options:
        parser["anchors"] = {str(value): words for value, words in options.anchors.items()}
        if options.are_words:
            asked += _listed(options.anchors.values())
        else:
            parser |= {"asked": question.text, "low": options.low, "high": options.high}
            form = f"Reply with one whole number {_span(options)}."
    elif question.labels:
        parser |= {"labels": [*question.labels], "single": question.single}
        asked += _listed(question.labels)
        if not question.single:
            form = (
                "Reply with every option that applies, in its exact words and with semicolons "
                'between them, or with "None".'
            )
    else:
        form = "Reply in the first person, in at most 45 words."
    content = f"{_ROLE}\n\nAccount: {scenario}\n\n{asked}\n{form}"
    if question.template:
        # In one pass, as a story may itself hold braces.
        content = re.sub(
            r"\{(scenario|statement|question)\}",
            lambda gap: scenario if gap[1] == "scenario" else question.text,
            question.template,
        )
    return _chat(content, parser, form)


def weaving(story: str, reasoning: Mapping[str, str]) -> Asking:
    """Has a model retell a story with its own answers, by question, as an author's is retold."""
    answers = "\n".join(f"{question} {answer}" for question, answer in reasoning.items())
    form = "Reply with the new account, in the first person."
    content = (
        f"Here is someone's account of an event, and what they said when asked about it.\n\n"
        f"Account: {story}\n\n{answers}\n\nJoin all of this into one account. Keep their words "
        f"where you can, and add no thought or feeling that they did not give. {form}"
    )
    return _chat(content, _WRITTEN | {"retells": story}, form)


def with_system(asking: Asking, system: str) -> Asking:
    """The embedded model has no system message, so its questions begin with the text."""
    if not system:
        return asking
    if "messages" in (prompt := asking.prompt):
        change = {"messages": [{"role": "system", "content": system}, *prompt["messages"]]}
    else:
        change = {"questions": [f"{system}\n{each}" for each in prompt["questions"]]}
    return asking._replace(prompt=prompt | change)


def _chat(content: str, parser: dict[str, Any], form: str) -> Asking:
    # Two reminders, as at temperature 0 the same prompt would bring the same reply.
    reminders = (form, f"{form} Write nothing else: no preface, no comment and no alternatives.")
    return Asking({"messages": [{"role": "user", "content": content}]}, parser, reminders)


def for_the_embedded_model(question: Question, scenario: str, draw: str | None) -> Asking:
    """`draw` seeds a draw from its probabilities. Without it, the likeliest choice is taken."""
    account, options = f'You wrote: "{scenario}"\n', question.options
    answers: list[Any]
    if options and options.anchors == _YES_OR_NO:
        asked, choices, answers = (
            [f'"{question.text}" Is this true, yes or no?'],
            ["no", "yes"],
            [0, 1],
        )
    elif options:
        answers = list(range(options.low, options.high + 1))
        choices = list(map(str, answers))
        opening = (
            f'"{question.text}" How true is this' if question.task == RATING else question.text
        )
        asked = [f"{opening.removesuffix('?')}, {_span(options)}?"]
    elif question.single:
        choices = answers = list(question.labels)
        asked = [f"{question.text}\nOPTIONS:{_listed(choices)}"]
    elif question.labels:
        asked = [f"Did you feel this, yes or no: {label.lower()}?" for label in question.labels]
        choices, answers = ["no", "yes"], list(question.labels)
    else:
        prompt = {"questions": [account + question.text], "write": _TOKENS_OF_LOCAL_REASONING}
        return Asking(prompt, _WRITTEN)
    parser: dict[str, Any] = {"name": "task_choice", "answers": answers, "draw": draw}
    parser["each_label"] = bool(question.labels) and not question.single
    return Asking({"questions": [account + each for each in asked], "choices": choices}, parser)
