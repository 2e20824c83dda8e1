"""The study in Qualtrics' Advanced Format, with the mapping that reads its results back."""

import html
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from pathlib import Path

import pandas as pd
import yaml

from collection.materials.wording import about_brackets
from collection.people.survey.demographics import NO_ANSWER, Question
from collection.people.survey.study import Study
from collection.people.survey.words import N_
from psychometrics.base.errors import InputError
from psychometrics.base.files import replacing

STEPS = """\
Import survey.txt in Qualtrics. The format cannot hold the rest, so set it there:
  1. In the block Situations, randomise the questions: present only 1, evenly.
  2. In the questions default and evoked, randomise the statements.
  3. Force responses, and end the survey for those who do not consent.
  4. For Prolific, redirect at the end to your completion address.
Then: evoked import RESULTS.csv mapping={mapping}"""
_AGREE, _DECLINE = N_("I agree to take part"), N_("I do not agree")
_OUR_TAGS = re.compile(r"consent|debrief|(default|evoked)(_\d+)?|s\d{3,}")


def export_qualtrics(study: Study, folder: Path) -> Iterator[Path]:
    if taken := [each.name for each in study.demographics if _OUR_TAGS.fullmatch(each.name)]:
        raise InputError(
            f"{study.options.demographics}: {taken[0]!r} is a column of ours in Qualtrics' "
            "results. Give the question another name."
        )
    situations = pd.DataFrame(map(asdict, study.situations.values()))
    files = {
        "survey.txt": "\n".join(_survey(study)) + "\n",
        "mapping.yaml": _yaml(_mapping(study)),
        "situations.csv": situations.to_csv(index=False, lineterminator="\n"),
        "scale.yaml": _yaml(json.loads(json.dumps(study.scale.to_dict()))),
    }
    if there := [name for name in files if (folder / name).exists()]:
        raise InputError(f"{folder / there[0]} exists. Remove it, or choose another out=.")
    for name, content in files.items():
        with replacing(folder / name) as partial:
            partial.write_text(content, encoding="utf-8")
        yield folder / name


def _tags(study: Study) -> dict[str, str]:
    return {f"S{number:03d}": name for number, name in enumerate(study.situations, start=1)}


def _mapping(study: Study) -> dict[str, object]:
    numbers = range(1, study.scale.n_items + 1)
    checks = {}
    if study.options.attention_check:
        answer = str(study.right_answer)
        checks[f"evoked_{len(numbers) + 1}"] = [answer, _shared_options(study)[answer]]
    return {
        **{"scale": "scale.yaml", "respondent": "people", "person": "PROLIFIC_PID"},
        **{page: {n: f"{page}_{n}" for n in numbers} for page in ("default", "evoked")},
        **{"situations": "situations.csv", "situation_columns": _tags(study)},
        **{"keep": [each.name for each in study.demographics], "missing": [-99]},
        "answers": {label: int(n) for n, label in _shared_options(study).items() if label != n},
        "keep_labels": {each.name: _stored_values(each) for each in study.demographics},
        "consent": {"consent": ["1", study.words.gettext(_AGREE)]},
        "exclude": {"checks": checks},
    }


def _stored_values(question: Question) -> dict[int | str, str]:
    """By code, and by any label that is translated: the same values in every language."""
    values = {label: value or NO_ANSWER for value, label in question.options.items()}
    stored: dict[int | str, str] = {code: values[each] for code, each in _coded(*values).items()}
    return stored | {label: value for label, value in values.items() if label != value}


def _survey(study: Study) -> Iterator[str]:
    _ = study.words.gettext
    yield "[[AdvancedFormat]]"
    yield from (f"[[ED:{name}]]" for name in ("PROLIFIC_PID", "STUDY_ID", "SESSION_ID"))
    yield "\n[[Block:Consent]]"
    yield from _choice("consent", [*study.consent, *study.support], _coded(_(_AGREE), _(_DECLINE)))
    if study.demographics:
        yield "\n[[Block:About you]]"
    for each in study.demographics:
        yield from _choice(each.name, [each.text], _coded(*each.options.values()))
    yield "\n[[Block:Default]]"
    yield from _matrix(study, "default", [study.instruction])
    yield "\n[[Block:Situations]]"
    for tag, name in _tags(study).items():
        request = _("Take a moment to imagine that you are the protagonist in this situation.")
        yield from _choice(
            tag, [request, study.situation_text(name)], _coded(_("I have imagined it"))
        )
    yield "\n[[Block:Evoked]]"
    yield from _matrix(study, "evoked", [_("Keep imagining that situation."), study.instruction])
    yield from ("\n[[Block:Debrief]]", "[[Question:DB]]", "[[ID:debrief]]")
    yield _text(*study.debrief, *study.support)


def _coded(*labels: str) -> dict[int, str]:
    """From 1, unless a label could then be taken for a code, as in a count of children."""
    first = 1
    while any(str(code) in labels for code in range(first, first + len(labels))):
        first += 10
    return dict(enumerate(labels, start=first))


def _choice(tag: str, paragraphs: list[str], choices: Mapping[int, str]) -> Iterator[str]:
    yield from ("[[Question:MC:SingleAnswer]]", f"[[ID:{tag}]]", _text(*paragraphs))
    if 1 in choices:
        yield from ("[[Choices]]", *map(_text, choices.values()))
    else:
        yield "[[AdvancedChoices]]"
        for code, label in choices.items():
            yield from (f"[[Choice:{code}]]", _text(label))
    yield ""


def _matrix(study: Study, tag: str, paragraphs: list[str]) -> Iterator[str]:
    if study.wording.item_ends:
        paragraphs = [*paragraphs, about_brackets(study.scale)]
    yield from ("[[Question:Matrix]]", f"[[ID:{tag}]]", _text(*paragraphs, *study.support))
    yield "[[Choices]]"
    yield from (_text(study.wording.item(study.scale, n + 1)) for n in range(study.scale.n_items))
    if tag == "evoked" and study.options.attention_check:
        yield _text(study.check_text)
    yield "[[AdvancedAnswers]]"
    for value, label in _shared_options(study).items():
        yield from (f"[[Answer:{value}]]", _text(label))
    yield ""


def _shared_options(study: Study) -> dict[str, str]:
    """Plain numbers if items have labels of their own, which then stand in their text."""
    items: list[Question] = [study.item(n + 1) for n in range(study.scale.n_items)]
    alike = all(each.options == items[0].options for each in items)
    return {value: label if alike else value for value, label in items[0].options.items()}


def _text(*paragraphs: str) -> str:
    """One line of HTML, in which nothing is a tag of the format or piped text."""
    safe = html.escape("\n\n".join(paragraphs), quote=False)
    return "<br>".join(safe.replace("[[", "&#91;&#91;").replace("${", "&#36;{").splitlines())


def _yaml(content: object) -> str:
    return yaml.safe_dump(content, sort_keys=False, allow_unicode=True)
