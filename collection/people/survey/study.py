"""What people are shown: the researcher's texts, the scale and the situations."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from collection.base.seeding import shuffled
from collection.base.settings import Exclusions, SurveyOptions, SurveySettings
from collection.materials import situation_sources
from collection.materials.wording import Wording, our_wording, worded_scale
from collection.people.survey.quotas import read_quotas
from collection.people.survey.words import Words
from psychometrics.answers.response_table import ITEM_COLUMN, KEY_COLUMNS
from psychometrics.answers.responses import Responses
from psychometrics.answers.situations import Situation
from psychometrics.base.errors import InputError
from psychometrics.base.text_files import read_text
from psychometrics.base.yaml_files import as_list, as_mapping, as_text, read_yaml, with_known_keys
from psychometrics.scales import Scale, is_builtin

CHECK = "check"
_SUICIDE = re.compile(r"(?i)suicid|kill(ing)? (my|your)self|self.harm|better off dead")
_PROLIFIC = "https://app.prolific.com/submissions/complete?cc="
_LONGEST_TEXT = 200_000
_DEBRIEF = "This study asks how imagined situations change the feelings that people report."


class Question(NamedTuple):
    name: str
    text: str
    options: Mapping[str, str]
    """Each value, with its label."""


_USUAL_DEMOGRAPHICS = {
    "age": (
        "How old are you?",
        ["18 to 24", "25 to 34", "35 to 44", "45 to 54", "55 to 64", "65 or older"],
    ),
    "gender": ("What is your gender?", ["Female", "Male", "Another gender"]),
    "employment": ("Which describes you best?", ["Employed", "Student", "Retired", "Not employed"]),
}


@dataclass(frozen=True)
class Study:
    options: SurveyOptions
    seed: int
    scale: Scale
    wording: Wording
    situations: Mapping[str, Situation]
    quotas: Mapping[str, int]
    """People for each situation."""
    consent: Sequence[str]
    debrief: Sequence[str]
    support: Sequence[str]
    """Each of these three is a list of paragraphs."""
    demographics: Sequence[Question]
    exclude: Exclusions
    words: Words

    @property
    def title(self) -> str:
        return self.options.title or self.words.translations.gettext("A study of feelings")

    def situation_text(self, name: str) -> str:
        """As people see it."""
        return self.situations[name].text

    @property
    def pages(self) -> list[str]:
        """Those between the consent and the debrief."""
        return [*["about"] * bool(self.demographics), "default", "situation", "evoked"]

    @property
    def instruction(self) -> str:
        # The rest of the release's instruction tells a model how to set out its reply.
        opening = re.split(r"(?<=[.:])\s", self.wording.after.strip())[0].rstrip(".:")
        task = self.options.instruction or self.scale.instruction or f"{opening}."
        return f"{task} {self.wording.note}".rstrip()

    @property
    def completion_url(self) -> str | None:
        code = self.options.completion_code
        return self.options.completion_url or (code and _PROLIFIC + quote(code, safe=""))

    @property
    def right_answer(self) -> int:
        """To the attention check. Not the middle or an end, where careless answers pile up."""
        return self.scale.low + 1

    @property
    def check_text(self) -> str:
        return f"To show that you are reading, choose {self.right_answer} here."

    def questions(self, page: str, person: str) -> list[Question]:
        """In an order that is fixed for a person and a page, so that a reload changes nothing."""
        if page not in ("default", "evoked"):
            return list(self.demographics) if page == "about" else []
        questions = {each.name: each for each in map(self.item, range(1, self.scale.n_items + 1))}
        if page == "evoked" and self.options.attention_check:
            questions[CHECK] = Question(CHECK, self.check_text, self._labelled(self.scale.anchors))
        return [questions[name] for name in shuffled(questions, self.seed, person, page)]

    def item(self, number: int) -> Question:
        scale, text, anchors = self.scale, self.scale.items[number - 1], self.scale.anchors
        answers = range(scale.low, scale.high + 1)
        own_options = r"\s".join(rf"{answer}[.):] (.+?)" for answer in answers)
        if self.wording.item_ends:
            anchors = dict(
                zip((scale.low, scale.high), self.wording.item_ends[number - 1], strict=True)
            )
        elif listed := re.fullmatch(rf"(?s)(.*?){own_options}", text):
            text = listed[1].strip() or "Which statement describes you best?"
            anchors = dict(zip(answers, listed.groups()[1:], strict=True))
        return Question(f"i{number}", text, self._labelled(anchors))

    def _labelled(self, anchors: Mapping[int, str]) -> dict[str, str]:
        answers = range(self.scale.low, self.scale.high + 1)
        return {str(n): f"{n} – {anchors[n]}" if n in anchors else str(n) for n in answers}


def make_study(settings: SurveySettings, like: Responses | None = None) -> Study:
    """`like` is a run whose scale and situations take the place of the settings'."""
    options = settings.survey
    for name, value in (
        ("survey.quota", options.quota),
        ("survey.release_minutes", options.release_minutes),
        ("design.per_factor", settings.design.per_factor),
    ):
        if not value > 0:
            raise InputError(f"{name} must be above 0, not {value}.")
    if not options.consent:
        raise InputError("Add survey.consent=FILE, a text file with your own words of consent.")
    if options.completion_url and not re.fullmatch(r"https?://\S+", options.completion_url):
        raise InputError("survey.completion_url must be an address that begins with https://.")
    scale, wording, situations = _content_of(like) if like else _content(settings)
    quotas = {each.id: options.quota for each in situations}
    if options.quotas:
        quotas = read_quotas(Path(options.quotas).expanduser(), situations)
    is_sensitive = scale.id == "bdi" or any(map(_SUICIDE.search, scale.items))
    if is_sensitive and not (options.allow_sensitive and options.support):
        raise InputError(
            f"{scale.name} asks about suicide or self-harm. To show it to people, add "
            "survey.allow_sensitive=true and survey.support=FILE, a text that says where to get "
            "help. Nobody watches the answers as they arrive."
        )
    return Study(
        options=options,
        seed=settings.seed,
        scale=scale,
        wording=wording,
        situations={each.id: each for each in situations if each.id in quotas},
        quotas=quotas,
        consent=_paragraphs(options.consent),
        debrief=_paragraphs(options.debrief) if options.debrief else [_DEBRIEF],
        support=_paragraphs(options.support) if options.support else [],
        demographics=_demographics(options.demographics),
        exclude=settings.exclude,
        words=Words(),
    )


def _content(settings: SurveySettings) -> tuple[Scale, Wording, list[Situation]]:
    source = situation_sources.resolve(settings.situations.source)
    situations = situation_sources.load_situations(source)
    if not settings.survey.quotas:
        chosen = settings.emotions, settings.design.per_factor, settings.seed
        situations = situation_sources.select(situations, *chosen)
    elif settings.emotions:
        raise InputError("survey.quotas= lists the situations. Remove emotions=, or edit the file.")
    return *worded_scale(settings.scale.source), situations


def _content_of(run: Responses) -> tuple[Scale, Wording, list[Situation]]:
    scale, *others = run.scales.values()
    situations = [each for each in run.situations.values() if each.text]
    if others or not situations or not (scale.items or is_builtin(scale)):
        raise InputError("The input must be of one scale, and hold its situations' texts.")
    if is_builtin(scale):
        return *worded_scale(scale.id), situations
    return scale, our_wording(scale), situations


def _paragraphs(file: str) -> list[str]:
    text = re.sub(r"\r\n?", "\n", read_text(Path(file).expanduser(), limit=_LONGEST_TEXT))
    if not text.strip():
        raise InputError(f"{file} is empty. Write the text that people are to read.")
    return [each.strip() for each in re.split(r"\n\s*\n", text.strip())]


def _demographics(source: str | None) -> list[Question]:
    if (source or "false").lower() == "false":
        return []
    asked = _USUAL_DEMOGRAPHICS
    if source and source.lower() != "true":
        if not (given := read_yaml(Path(source).expanduser())):
            raise InputError(f"{source} is empty. Write a question and its options under a name.")
        try:
            asked = {
                name: _own_question(name, each) for name, each in as_mapping(given, "it").items()
            }
        except InputError as error:
            raise InputError(f"{source}: {error}") from None
    return [
        Question(name, text, {each: each for each in options} | {"": "Prefer not to say"})
        for name, (text, options) in asked.items()
    ]


def _own_question(name: str, given: object) -> tuple[str, list[str]]:
    is_ours = name in (*KEY_COLUMNS, "seconds", "csrf_token") or ITEM_COLUMN.fullmatch(name)
    if is_ours or not re.fullmatch(r"[a-z][a-z0-9_]*", name):
        raise InputError(f"{name!r} cannot name a column. Use another word, in lower case.")
    fields = with_known_keys(as_mapping(given, name), ("question", "options"))
    options = [as_text(each, "each option") for each in as_list(fields.get("options"), "options")]
    if len(options) < 2 or not fields.get("question"):
        raise InputError(f"{name} needs a question, and at least two options.")
    return as_text(fields["question"], "question"), options
