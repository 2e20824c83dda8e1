"""What people are shown: the researcher's texts, the scale and the situations."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from urllib.parse import quote

from collection.base.seeding import shuffled
from collection.base.settings import Exclusions, SurveyOptions, SurveySettings
from collection.materials import situation_sources
from collection.materials.translated import Translator
from collection.materials.wording import Wording, our_wording, worded_scale
from collection.people.survey import fitness
from collection.people.survey.demographics import Question, columns_for, demographic_questions
from collection.people.survey.paragraphs import read_paragraphs
from collection.people.survey.quotas import read_quotas
from collection.people.survey.words import N_, Words, words_for
from psychometrics.answers.responses import Responses
from psychometrics.answers.run_folders import SURVEY_STORE
from psychometrics.answers.situations import Situation
from psychometrics.base.errors import InputError, a_few
from psychometrics.base.progress import say
from psychometrics.scales import Scale, is_builtin

CHECK = "check"
_PROLIFIC = "https://app.prolific.com/submissions/complete?cc="
_DEBRIEF = N_("This study asks how imagined situations change the feelings that people report.")
# Model-written. The release has one instruction for MJS's two kinds of item, which fits neither.
_MJS_TASKS = (
    'Where the answers run from "{}" to "{}", say how often you think or do that. '
    'Where they run from "{}" to "{}", say how you would feel if that happened.'
)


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
        return self.options.title or self.words.gettext("A study of feelings")

    def situation_text(self, name: str) -> str:
        """As people see it, and as a model would."""
        return self._translator.situation(self.situations[name])

    @cached_property
    def _translator(self) -> Translator:
        return Translator(self.scale)

    def about_columns(self, answers: Mapping[str, str]) -> dict[str, str]:
        """A person's demographic answers, under their columns of responses.csv."""
        return {column: answers[name] for name, column in columns_for(list(answers)).items()}

    @property
    def pages(self) -> list[str]:
        """Those between the consent and the debrief."""
        return [*["about"] * bool(self.demographics), "default", "situation", "evoked"]

    @property
    def instruction(self) -> str:
        task = self.options.instruction or self.scale.instruction or self._general_instruction
        ends = [end for pair in dict.fromkeys(map(tuple, self.wording.item_ends)) for end in pair]
        by_item = _MJS_TASKS.format(*ends) if ends else ""
        return " ".join(filter(None, (task, self.wording.note, by_item)))

    @property
    def _general_instruction(self) -> str:
        if self.wording.source == "evoked":
            return self.words.gettext("Rate how well each item describes you right now.")
        # The rest of the release's gives the anchors, and tells a model how to set out its reply.
        return re.split(r"(?<=[.:])\s", self.wording.after.strip())[0].rstrip(".:") + "."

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
        return self.words.gettext(
            "To show that you are reading, choose %(answer)s here.", answer=self.right_answer
        )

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
            text = listed[1].strip() or self.words.gettext("Which statement describes you best?")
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
    words = words_for(options.language, scale)
    # What would stop a new survey must not lock anyone out of one that holds answers.
    is_begun = not settings.format and (survey_folder(settings, scale) / SURVEY_STORE).exists()
    if (lacking := fitness.lacking_support(scale, options)) and (settings.serve or not is_begun):
        raise InputError(lacking)
    for objection in fitness.objections(scale, options, words, is_from_a_run=like is not None):
        if not is_begun:
            raise InputError(objection)
        say(f"Warning: {objection}")
    study = Study(
        options=options,
        seed=settings.seed,
        scale=scale,
        wording=wording,
        situations={each.id: each for each in situations if each.id in quotas},
        quotas=quotas,
        consent=read_paragraphs(options.consent),
        debrief=read_paragraphs(options.debrief) if options.debrief else [words.gettext(_DEBRIEF)],
        support=read_paragraphs(options.support) if options.support else [],
        demographics=demographic_questions(options.demographics, words, is_begun=is_begun),
        exclude=settings.exclude,
        words=words,
    )
    shown = [each for each in situations if quotas.get(each.id)]
    for warning in fitness.other_languages(scale, shown, _own_texts(study), words):
        say(f"Warning: {warning}")
    return study


def survey_folder(settings: SurveySettings, scale: Scale) -> Path:
    return Path(settings.out or f"outputs/survey_{scale.id}").expanduser()


def _own_texts(study: Study) -> dict[str, str]:
    """The researcher's, by the settings that give them."""
    options = study.options
    texts = {name: " ".join(getattr(study, name)) for name in ("consent", "debrief", "support")}
    texts |= {"title": options.title or "", "instruction": options.instruction or ""}
    texts["demographics"] = " ".join(each.text for each in study.demographics)
    return {f"survey.{name}": text for name, text in texts.items() if getattr(options, name)}


def _content(settings: SurveySettings) -> tuple[Scale, Wording, list[Situation]]:
    source = situation_sources.resolve(settings.situations.source)
    situations = situation_sources.load_situations(source)
    if not settings.survey.quotas:
        chosen = settings.emotions, settings.design.per_factor, settings.seed
        if source not in situation_sources.NAMED_SOURCES:
            _say_what_is_left_out(situations, settings)
        situations = situation_sources.select(situations, *chosen)
    elif settings.emotions:
        raise InputError("survey.quotas= lists the situations. Remove emotions=, or edit the file.")
    return *worded_scale(settings.scale.source), situations


def _say_what_is_left_out(own: Sequence[Situation], settings: SurveySettings) -> None:
    """The same are left out of a model's run, so that both are asked one study."""
    emotions, per_factor, seed = settings.emotions, settings.design.per_factor, settings.seed
    wanted = situation_sources.select(own, emotions, len(own), seed)
    kept = {each.id for each in situation_sources.select(own, emotions, per_factor, seed)}
    if left := [each.id for each in wanted if each.id not in kept]:
        most = max(Counter(each.factor for each in wanted if each.factor).values())
        say(
            f"Warning: Nobody will see {len(left):,} of the {len(wanted):,} situations in "
            f"{settings.situations.source} ({a_few(left)}), as a study takes {per_factor} of each "
            f"factor. For all of them, add design.per_factor={most}."
        )


def _content_of(run: Responses) -> tuple[Scale, Wording, list[Situation]]:
    scale, *others = run.scales.values()
    situations = [each for each in run.situations.values() if each.text]
    if others or not situations or not (scale.items or is_builtin(scale)):
        raise InputError("The input must be of one scale, and hold its situations' texts.")
    if is_builtin(scale):
        return *worded_scale(scale.id), situations
    return scale, our_wording(scale), situations
