"""`experiment=appraisal`: a corpus's stories and the experiment's arms, as requests."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from collection.base.requests import GAP, Request, request_id, without_gaps
from collection.base.seeding import shuffled
from collection.base.settings import AppraisalSettings, RunSettings
from collection.kinds.appraisal import prompts
from collection.kinds.appraisal.arms import (
    COUNTERFACTUAL,
    OWN_REASONING,
    PARTS,
    PERSONA,
    arm_beside,
    arms_of,
    chosen_arms,
    is_asked,
    scenes,
)
from collection.kinds.appraisal.corpus import (
    RATING,
    REASONING,
    Answers,
    Corpus,
    Key,
    Question,
    Story,
)
from collection.kinds.appraisal.reading import read_corpus
from collection.kinds.arms import contrasts_among
from collection.kinds.kind import ALSO, Kind, Materials, Script, refuse_too_many
from collection.respondents.sending import as_sent, models_asked
from collection.respondents.table import provider_of
from psychometrics.base.errors import InputError

Arms = Mapping[str, Sequence[str]]


class Appraisal(Kind):
    def script(self, settings: RunSettings, materials: Materials) -> Script:
        """The corpus's stories take the place of situations."""
        own, wanted = settings.appraisal, chosen_arms(settings)
        prompts_file = Path(own.prompts).expanduser() if own.prompts else None
        corpus = read_corpus(Path(own.corpus or "").expanduser(), prompts_file)
        if not (scored := list(corpus.answered())):
            raise InputError(
                " ".join(
                    [f"{own.corpus} holds no answers to score a model against.", *corpus.notes]
                )
            )
        arms = {
            name: given
            for name, given in wanted.items()
            if any(
                scenes(story, given, scored, repeat)
                for story in corpus.stories
                for repeat in range(len(story.viewpoints) or 1)
            )
        }
        stories, planner = _drawn(corpus, settings), _Planner(settings, corpus, arms)
        if (repeats := settings.design.repeats) > 1:
            refuse_too_many(repeats * sum(1 for each in stories for _ in planner.requests(each, 0)))
        requests = [
            request
            for story in stories
            for repeat in range(repeats)
            for request in planner.requests(story, repeat)
        ]
        left_out = _left_out(corpus, {name: wanted[name] for name in wanted if name not in arms})
        if not requests:
            lacking = f": {left_out}" * bool(left_out)
            raise InputError(
                f"No story of {own.corpus} has what these arms need{lacking}. Change "
                "appraisal.arms=."
            )
        summary = [*_summary(settings, corpus, stories, requests), ("Left out", left_out)]
        return Script(
            requests,
            _about(settings, corpus, arms),
            [row for story in stories for row in _peoples_rows(story)],
            [*summary, *(("Note", note) for note in corpus.notes), *_warnings(settings, arms)],
        )

    def check(self, settings: RunSettings) -> None:
        own, model = settings.appraisal, settings.model
        if not own.corpus:
            raise InputError(
                "Add appraisal.corpus=PATH, your copy of CAREBench, crowd-enVENT or enISEAR."
            )
        if not _chooses(settings) and (model.format != "text" or own.draw):
            raise InputError(
                "The appraisal chain asks this model for words. Use model.format=text and, for "
                "varied samples, model.temperature= in place of appraisal.draw=."
            )
        if [name.lower() for name in settings.emotions] not in ([], ["all"]):
            raise InputError(
                "The appraisal chain draws stories of any emotion. Leave out emotions=."
            )

    def check_unused(self, settings: RunSettings) -> None:
        if settings.appraisal != AppraisalSettings():
            raise InputError(
                "The appraisal.* settings are for the appraisal chain. Add experiment=appraisal."
            )

    def fixed(self, settings: RunSettings) -> dict[str, Any]:
        own = settings.appraisal
        return super().fixed(settings) | {
            "appraisal.corpus": Path(own.corpus).resolve().name if own.corpus else None,
            "appraisal.draw": own.draw or None,
        }

    def subject(self, settings: RunSettings) -> str:
        return Path(settings.appraisal.corpus or "").resolve().stem


def _chooses(settings: RunSettings) -> bool:
    """Whether the model picks among choices, as the embedded one does, and cannot write."""
    return provider_of(settings.model).prompts == "choices"


def _drawn(corpus: Corpus, settings: RunSettings) -> list[Story]:
    """A larger draw holds a smaller one. Observed stories come first, as they allow every score."""
    by_id = {story.id: story for story in corpus.stories}
    stories = [by_id[name] for name in shuffled(by_id, settings.seed, "stories")]
    return sorted(stories, key=lambda story: not story.observers)[: settings.appraisal.stories]


class _Planner:
    def __init__(self, settings: RunSettings, corpus: Corpus, arms: Arms) -> None:
        self._settings, self._is_embedded = settings, _chooses(settings)
        # The story alone goes first, as another arm may need its reasoning.
        self._arms = dict(sorted(arms.items(), key=lambda arm: bool(arm[1])))
        needed, scored = any(OWN_REASONING in each for each in arms.values()), [*corpus.answered()]
        if settings.appraisal.ratings_only:
            scored = [each for each in scored if each.task == RATING]
        self._reasoners = {
            name: arm_beside(settings, name, [], arms) or ""
            for name, given in arms.items()
            if OWN_REASONING in given
        }
        self._questions = [
            each
            for each in corpus.questions
            if each in scored or (needed and each.task == REASONING)
        ]

    def requests(self, story: Story, repeat: int) -> Iterator[Request]:
        reasonings: dict[str, dict[str, str]] = defaultdict(dict)
        asked: dict[tuple[str, str, Key], Request] = {}
        for arm, given in self._arms.items():
            reasoning = reasonings[self._reasoners.get(arm, arm)]
            own_system = without_gaps(arms_of(self._settings)[arm].system or "")
            for scene in scenes(story, given, self._questions, repeat):
                system = f"{own_system} {scene.persona}".strip()
                place: dict[str, Any] = {"arm": arm, "unit": story.id, "repeat": repeat}
                place |= {"role": "", "changed": scene.changed, "version": scene.version}
                text, needs = scene.text, tuple(reasoning.values()) * (OWN_REASONING in given)
                if needs and self._is_embedded:
                    # It cannot retell a story, so its reasoning follows the author's words.
                    text = text.replace(GAP, without_gaps(story.text) + f" {GAP}" * len(needs))
                elif needs:
                    told = without_gaps(story.text)
                    asking = prompts.weaving(told, dict.fromkeys(reasoning, GAP))
                    labels = place | {"task": prompts.WEAVING, "target": ""}
                    yield (weaving := _request(labels, asking, told, needs, system))
                    needs = (weaving.id,)
                for question in self._questions:
                    if not is_asked(question, given, scene):
                        continue
                    # CAREBench files one retelling under every rating that it changes.
                    if earlier := asked.get(key := (arm, text, question.key)):
                        earlier.labels.setdefault(ALSO, []).append(place)
                        continue
                    asked[key] = request = self._asking(question, text, place, needs, system)
                    yield request
                    if question.task == REASONING:
                        reasoning.setdefault(question.text, request.id)

    def _asking(
        self,
        question: Question,
        text: str,
        place: dict[str, Any],
        needs: tuple[str, ...],
        system: str,
    ) -> Request:
        labels = place | {"task": question.task, "target": question.target}
        if self._is_embedded:
            draw = request_id(seed=self._settings.seed, **labels)
            asking = prompts.for_the_embedded_model(
                question, text, draw if self._settings.appraisal.draw else None
            )
        else:
            asking = prompts.for_a_chat(question, text)
        return _request(
            labels, asking, f"{text}\n{question.text}\n{question.template}", needs, system
        )


def _request(
    labels: dict[str, Any], asking: prompts.Asking, shown: str, needs: tuple[str, ...], system: str
) -> Request:
    """The id holds a hash of what is `shown`, so that no answer outlives an edit of its story."""
    asking = prompts.with_system(asking, system)
    digest = hashlib.sha256(" ".join(f"{system} {shown}".split()).encode()).hexdigest()[:8]
    name = request_id(**labels, shown=digest)
    return Request(name, asking.prompt, asking.parser, labels, asking.reminders, needs)


def _peoples_rows(story: Story) -> Iterator[dict[str, Any]]:
    yield from _rows(story.author, respondent="author", role="author", unit=story.id, repeat=0)
    observer = {"respondent": "observers", "role": "observer", "unit": story.id}
    for number, answers in enumerate(story.observers):
        yield from _rows(answers, **observer, repeat=number)
    for each in story.rewritings:
        # As in a model's rows, of the ratings only the changed one counts.
        kept = {
            (task, target): answer
            for (task, target), answer in each.answers.items()
            if task != REASONING and (task != RATING or target == each.changed)
        }
        yield from _rows(kept, **observer, repeat=0, changed=each.changed, version=each.version)


def _rows(answers: Answers, **labels: str | int) -> Iterator[dict[str, Any]]:
    for (task, target), answer in answers.items():
        column = "text" if isinstance(answer, str) else "value"
        yield labels | {"task": task, "target": target, column: answer, "outcome": "ok"}


def _about(settings: RunSettings, corpus: Corpus, arms: Arms) -> dict[str, Any]:
    questions = list(corpus.answered())
    compared = [name for name, given in arms.items() if COUNTERFACTUAL not in given]
    bases = _bases(settings, arms)
    base, *others = dict.fromkeys(bases.values()) or [None]
    return {
        "task": "appraisal",
        "corpus": corpus.name,
        "ranges": {each.task: [on.low, on.high] for each in questions if (on := each.options)},
        "labels": {each.target: [*each.labels] for each in questions if each.labels},
        "arms": arms,
        "contrasts": [
            {"first": each["first"], "second": each["second"]}
            for each in contrasts_among(settings, compared)
            if each["second"]
        ],
        "counterfactual_base": None if others else base,
        **({"counterfactual_bases": bases} if others else {}),
    }


def _bases(settings: RunSettings, arms: Arms) -> dict[str, str | None]:
    """For each counterfactual arm, the one from which its changes are measured."""
    changed = (name for name, given in arms.items() if COUNTERFACTUAL in given)
    return {name: arm_beside(settings, name, [REASONING], arms) for name in changed}


def _summary(
    settings: RunSettings, corpus: Corpus, stories: Sequence[Story], requests: Sequence[Request]
) -> Iterator[tuple[str, str]]:
    observed = sum(bool(story.observers) for story in stories)
    more = ". appraisal.stories= takes more, now or later" * (len(stories) < len(corpus.stories))
    drawn = f"{len(stories):,} of {len(corpus.stories):,} stories, {observed:,} with observers"
    yield "Corpus", f"{corpus.name}: {drawn}{more}"
    whose = "CAREBench's" if corpus.wording == "carebench" else "Evoked's own"
    tasks = Counter(question.task for question in corpus.answered())
    tasks = Counter({RATING: tasks[RATING]}) if settings.appraisal.ratings_only else tasks
    counts = ", ".join(f"{task} ({count})" for task, count in tasks.items())
    yield "Questions", f"{counts}, in {whose} wording"
    units = Counter(arm for arm, _ in {(r.labels["arm"], r.labels["unit"]) for r in requests})
    arms = [
        name + f" ({units[name]:,} of the stories)" * (units[name] < len(stories))
        for name in dict.fromkeys(request.labels["arm"] for request in requests)
    ]
    yield "Arms", ", ".join(arms)
    if _chooses(settings):
        how = "seeded draws from its probabilities" if settings.appraisal.draw else "its likeliest"
        yield "Choices", f"{how}, with prompts of its own"


def _left_out(corpus: Corpus, arms: Arms) -> str:
    questions, by_lack = list(corpus.answered()), defaultdict(list)
    for name, given in arms.items():
        lacking = [
            PARTS[part]
            for part in given
            if not any(scenes(story, [part], questions) for story in corpus.stories)
        ]
        by_lack[lacking[0] if lacking else "a story with all of it"].append(name)
    return "; ".join(f"{', '.join(names)}, for lack of {lack}" for lack, names in by_lack.items())


def _warnings(settings: RunSettings, arms: Arms) -> Iterator[tuple[str, str]]:
    if any(PERSONA in given for given in arms.values()):
        yield "Note", "Prompts with a persona hold observers' demographics, and so does the store."
    if None in _bases(settings, arms).values():
        yield "Warning", "counterfactual answers get no score until the arm reasoning is asked too."
    is_embedded = _chooses(settings)
    is_cold = all(as_sent(model).temperature == 0 for model in models_asked(settings))
    is_fixed = not settings.appraisal.draw if is_embedded else is_cold
    if settings.design.repeats > 1 and is_fixed:
        way_out = "Add appraisal.draw=true" if is_embedded else "Raise model.temperature= from 0"
        yield "Warning", f"repeated samples will hardly differ. {way_out}."
