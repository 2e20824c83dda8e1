"""CAREBench's records as stories and answers. Written from its code, without a real data file."""

import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from collection.kinds.appraisal.carebench_files import Record, read_records
from collection.kinds.appraisal.corpus import (
    INTENSITY,
    LABELS,
    RATING,
    REASONING,
    Answers,
    Corpus,
    Key,
    Question,
    Rewriting,
    Story,
    Viewpoint,
)
from collection.kinds.appraisal.personas import persona_of
from collection.kinds.appraisal.questions import carebench_questions
from collection.parsing.cleaning import plain
from collection.respondents.bodies import storable
from psychometrics.base.errors import InputError
from psychometrics.base.grids import whole_number
from psychometrics.base.text_files import read_text

PROMPTS = "baseline_prompt.toml"
_PARTS = ("cognitive_questions", "appraisal_ratings", "emotion_labels")
_NEITHER = 3
"""The rating between agreeing and disagreeing."""
_SHORT_FORMS = {"agree": "somewhat agree", "disagree": "somewhat disagree"}
"""As CAREBench's own scripts read them."""
_PLACEHOLDERS = {RATING: {"scenario", "statement"}, REASONING: {"scenario", "question"}}


def read_carebench(authors: Path, prompts: Path | None = None) -> Corpus:
    """`authors` is first_person.jsonl, or the folder that CAREBench's own script makes of it."""
    records, ours = read_records(authors), carebench_questions()
    # In the repository the file lies in data/raw, and the folder in data.
    roots = authors.parents[: 2 if authors.is_dir() else 3]
    usual = [root / sub / PROMPTS for root in roots for sub in ("", "scripts/prompts")]
    prompts = prompts or next((path for path in usual if path.is_file()), None)
    questions = _in_their_words(ours, prompts) if prompts else ours
    reader = _Reader(questions, ours, prompts)
    stories = [
        reader.story(
            *(name, author, records.observers.get(name, [])),
            None if records.retellings is None else records.retellings.get(name, {}),
        )
        for name, author in records.authors.items()
    ]
    notes = [*reader.notes(), *records.notes]
    return Corpus("CAREBench", questions, stories, "carebench" if prompts else "evoked", notes)


def _at(record: Any, *names: str) -> Any:
    for name in names:
        record = record.get(name) if isinstance(record, dict) else None
    return record


def _text(record: Any, *names: str) -> str:
    return (storable(_at(record, *names)) or "").strip()


@lru_cache(maxsize=1024)  # Every person repeats the same few sentences.
def _words(text: str) -> str:
    return " ".join(re.findall(r"\w+", plain(text)))


def _in_their_words(questions: Sequence[Question], path: Path) -> list[Question]:
    try:
        pack = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not TOML: {error}. Use CAREBench's own {PROMPTS}.") from error
    worded = []
    for question in questions:
        task, target = question.key
        name, text = f"{target}-{'labels' if task == LABELS else 'level'}", question.text
        if task == REASONING:
            name, text = "core-appraisals", _text(pack, "core-appraisals", "questions", target)
        elif task == RATING:
            name, text = "appraisals", _text(pack, "appraisals", "dimension_to_statement", target)
            if not text:
                raise InputError(
                    f'{path}: [appraisals.dimension_to_statement] has no "{target}". '
                    f"Use CAREBench's own {PROMPTS}."
                )
        template, needed = _text(pack, "templates", name, "user"), _PLACEHOLDERS.get(task)
        if template and set(re.findall(r"\{(\w+)\}", template)) != (needed or {"scenario"}):
            wanted = " and ".join(f"{{{each}}}" for each in sorted(needed or {"scenario"}))
            raise InputError(f"{path}: [templates.{name}] must have {wanted}, and no other gap.")
        worded.append(replace(question, text=text or question.text, template=template))
    statements = [_words(each.text) for each in worded if each.task == RATING]
    if len(set(statements)) < len(statements):
        raise InputError(f"{path}: two appraisals have the same statement. Give each its own.")
    return worded


class _Reader:
    def __init__(
        self, questions: Sequence[Question], ours: Sequence[Question], prompts: Path | None
    ) -> None:
        self._questions, self._prompts = questions, prompts
        self._ratings = {
            _words(name): question
            for question in (*ours, *questions)
            if question.task == RATING
            for name in (question.target, question.text)
        }
        self._unmatched: dict[str, str] = {}
        """Where each rated sentence that we do not know was first seen."""
        self._unknown: list[str] = []
        """Answers that are none of their question's options."""
        self._lacking: dict[str, str] = {}
        """By a record's place, a part that it does not have."""

    def notes(self) -> Iterator[str]:
        """What was left out. It stops nothing, as real files may hold more than we know of."""
        if self._unmatched and self._prompts:
            sentence, place = next(iter(self._unmatched.items()))
            yield (
                f"Rated sentences that are no statements of {self._prompts} are left out: "
                f"{len(self._unmatched):,}, such as {sentence[:80]!r} in {place}."
            )
        elif self._unmatched:
            yield (
                f"Ratings are filed under sentences, and only CAREBench's {PROMPTS} says which "
                "appraisal each one is. It was not found, so they are left out. It is in "
                "scripts/prompts of github.com/ZhaoyueSun/CAREBench: put it beside the data, or "
                f"add appraisal.prompts=PATH/{PROMPTS}."
            )
        if self._unknown:
            yield (
                f"People's answers that are none of the options are left out: "
                f"{len(self._unknown):,}, such as {self._unknown[0]}."
            )
        if self._lacking:
            place, part = next(iter(self._lacking.items()))
            yield (
                f"Records that lack a part are used without it: {len(self._lacking):,}, such as "
                f"{place}, which has no {part}. Restore it, if the published record has it."
            )

    def story(
        self,
        name: str,
        author: Record,
        observers: Sequence[Record],
        filed: Mapping[Path, Sequence[Record]] | None,
    ) -> Story:
        if not (text := _text(author.content, "story_collection", "final_scenario")):
            raise InputError(
                f"{author.place} has no story under story_collection.final_scenario. Add it, or "
                "remove the record."
            )
        own, theirs = self._answers(author), [self._answers(each) for each in observers]
        if filed is None:
            self._check_parts(author, *observers)
            rewritings = self._opposed(own, list(zip(observers, theirs, strict=True)))
        else:
            rewritings = self._filed(filed)
        views = [Viewpoint(persona_of(each.content), _retold(each)) for each in observers]
        return Story(name, text, own, theirs, _retold(author), list(rewritings), views)

    def _check_parts(self, *records: Record) -> None:
        for record in records:
            lacks = [part for part in _PARTS if not record.content.get(part)]
            if lacks or not _retold(record):
                self._lacking[record.place] = [*lacks, "cognitive_questions.final_scenario"][0]

    def _opposed(
        self, author: Answers, observers: Sequence[tuple[Record, Answers]]
    ) -> Iterator[Rewriting]:
        """Counterfactuals: observers who disagree where the author agrees, or vice versa."""
        for key in sorted(each.key for each in self._questions if each.task == RATING):
            opposed = [each for each in observers if _side(author, key) * _side(each[1], key) < 0]
            for version, (record, answers) in enumerate(opposed, start=1):
                if retold := _retold(record):
                    yield Rewriting(key[1], str(version), retold, answers)

    def _filed(self, filed: Mapping[Path, Sequence[Record]]) -> Iterator[Rewriting]:
        for folder, records in filed.items():
            if not (question := self._ratings.get(_words(folder.name))):
                raise InputError(
                    f"{folder} is not named after a rating. Name it like control.general, or "
                    "move it away."
                )
            for version, record in enumerate(records, start=1):
                if not (retold := _retold(record)):
                    raise InputError(
                        f"{record.place} has no story under cognitive_questions.final_scenario. "
                        "Add it, or remove the entry."
                    )
                yield Rewriting(question.target, str(version), retold, self._answers(record))

    def _answers(self, record: Record) -> Answers:
        place, person = record
        answers: dict[Key, int | str] = {}
        for question, given in self._given(person, place):
            if given in (None, ""):
                continue
            value: int | str | None
            if question.labels:
                value, unknown = _labels(given, question)
            else:
                value = _option(given, question) if question.options else given
                unknown = [given] * (value is None)
            # Someone who chose only labels that we do not know did not choose "none".
            if value is not None and (value or not unknown):
                answers[question.key] = value
            self._unknown += [f"{str(each)[:60]!r} in {place}" for each in unknown]
        return answers

    def _given(self, person: Any, place: str) -> Iterator[tuple[Question, Any]]:
        if not isinstance(ratings := _at(person, "appraisal_ratings") or {}, dict):
            raise InputError(f"{place}: appraisal_ratings must map each statement to its rating.")
        for sentence, given in ratings.items():
            if rated := self._ratings.get(_words(sentence)):
                yield rated, given
            else:
                self._unmatched.setdefault(sentence, place)
        for question in self._questions:
            task, target = question.key
            if task == REASONING:
                said = _at(person, "cognitive_questions", "summary_answers", target)
                yield question, _text(said) or _text(said, "answer")
            elif task != RATING:
                name = f"{target}_{'level' if task == INTENSITY else 'emotion_labels'}"
                yield question, _at(person, "emotion_labels", name)


def _retold(record: Record) -> str:
    return _text(record.content, "cognitive_questions", "final_scenario")


def _side(answers: Answers, key: Key) -> int:
    """Above 0 for agreement, below for disagreement, and 0 for neither or no answer."""
    return int(answers.get(key, _NEITHER)) - _NEITHER


def _option(given: object, question: Question) -> int | None:
    """`Very positive`, `5` or `5 - Very positive`. A number and its words must not disagree."""
    anchors = question.options.anchors if question.options else {}
    found = re.fullmatch(r"\s*(-?\d{1,3}(?:\.0+)?(?![.,]?\d))?(.*)", str(given), re.DOTALL)
    number, words = (whole_number(found[1] or ""), _words(found[2])) if found else (None, "")
    words = _SHORT_FORMS.get(words, words)
    named = next((value for value, each in anchors.items() if _words(each) == words), None)
    if number is None:
        return named
    is_clear = named in (None, number) and not re.search(r"\d", words)
    return number if is_clear and number in anchors else None


def _labels(given: object, question: Question) -> tuple[str, list[object]]:
    """The labels that were chosen, and whatever else was listed."""
    listed = given if isinstance(given, list) else str(given).split(";")
    chosen = {_words(str(each)): each for each in listed}
    known = {_words(label): label for label in question.labels}
    others = [
        each
        for words, each in chosen.items()
        if words not in known and words.partition(" ")[0] not in ("", "none")
    ]
    return ";".join(label for words, label in known.items() if words in chosen), others
