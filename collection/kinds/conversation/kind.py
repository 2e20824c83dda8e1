"""Emotion over a conversation: a questionnaire at several steps of each dialogue."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from math import ceil
from typing import Any

import pandas as pd

from collection.asking.ledger import Ledger
from collection.base.requests import Request
from collection.base.settings import Arm, RunSettings
from collection.kinds.arms import (
    Variant,
    arms_in_use,
    contrasts_among,
    describe_arms,
    situations_of,
    spread,
)
from collection.kinds.conversation.dialogues import Dialogues
from collection.kinds.conversation.histories import Histories
from collection.kinds.conversation.steps import check_steps, keeps_questionnaires, moves_of
from collection.kinds.kind import Kind, Lines, Materials, Script, refuse_too_many
from collection.kinds.questionnaire.filling import questionnaires_of
from collection.kinds.questionnaire.kind import variants_asked
from collection.kinds.questionnaire.languages import mixed_languages
from collection.materials.translated import Translator
from collection.respondents.table import provider_of
from psychometrics.answers.response_table import checked_table
from psychometrics.answers.responses import Responses
from psychometrics.answers.situations import Situation
from psychometrics.base.errors import InputError, a_few
from psychometrics.scales.translations import language_of

_MOST_MESSAGES = 20_000_000
"""Over all prompts. Each holds its history, so a run grows with the square of its steps."""


class Conversations(Kind):
    def check(self, settings: RunSettings) -> None:
        model, design, experiment = settings.model, settings.design, settings.experiment
        check_steps(experiment)
        if provider_of(model).prompts == "choices" or model.api != "chat":
            raise InputError(
                "A conversation needs a chat model, and this one takes no messages. Use a server "
                "such as model=llama.cpp, or model=transformers."
            )
        if design.repeats > 1 or design.shared_orders:
            raise InputError(
                "Each dialogue has its own order of the items, so design.repeats and "
                "design.shared_orders do not apply. For more dialogues, raise design.orders."
            )
        kept = [experiment.ask_in_history, *(x.ask_in_history for x in experiment.arms.values())]
        if model.format == "probabilities" and any(kept):
            raise InputError(
                "Answers drawn from probabilities are no reply that a history could hold. Leave "
                "ask_in_history out, or use model.format=text or json."
            )

    def check_unused(self, settings: RunSettings) -> None:
        experiment = settings.experiment
        in_arms = any(arm.steps or arm.ask_in_history for arm in experiment.arms.values())
        if experiment.steps or experiment.ask_in_history or in_arms:
            raise InputError("`steps` and `ask_in_history` need `task: conversation`.")

    def check_resume(self, settings: RunSettings, earlier: Mapping[str, Any]) -> None:
        experiment = settings.experiment
        each = (moves_of(experiment, arm) for arm in experiment.arms.values() or [Arm()])
        was = earlier["emotions"], earlier["design"]["per_factor"]
        is_in_a_row = any(sum(move.situation for move in moves) > 1 for moves in each)
        if is_in_a_row and was != (settings.emotions, settings.design.per_factor):
            raise InputError(
                "These dialogues present several situations in a row, so new ones would not stand "
                "at every place. Keep emotions= and design.per_factor=, or choose another out=."
            )

    def fixed(self, settings: RunSettings) -> dict[str, Any]:
        experiment = settings.experiment
        steps = {f"experiment.steps.{name}": asdict(x) for name, x in experiment.steps.items()}
        order = hashlib.sha256(json.dumps(list(steps)).encode()).hexdigest()[:8]
        own = {"the steps' order": order, "experiment.ask_in_history": experiment.ask_in_history}
        return super().fixed(settings) | steps | own

    def script(self, settings: RunSettings, materials: Materials) -> Script:
        arms = arms_in_use(settings).values() or [Arm()]
        has_situations = any(
            x.situation for arm in arms for x in moves_of(settings.experiment, arm)
        )
        # Situations first: they may download the release, whose wording is then at hand.
        selected = materials.selected if has_situations else []
        variants = list(_variants(settings, materials, selected))
        each = [Dialogues(settings, variant) for variant in variants]
        _check_size(settings, each)
        return Script(
            [request for own in spread(list(x) for x in each) for request in own],
            situations=[situation for own in variants for situation in own.situations],
            available=materials.available if has_situations else (),
            by_arm=materials.scales,
        )

    def describe(self, script: Script, ledger: Ledger) -> Lines:
        settings, experiment = ledger.settings, ledger.settings.experiment
        labels = {each.labels["dialogue"]: each.labels.get("arm", "") for each in ledger.requests}
        sizes, variants = Counter(labels.values()), variants_asked(script)
        kept = [x.label or "all" for x in variants if keeps_questionnaires(experiment, x.arm)]
        asked = "on a side branch" + f"; in the history of: {', '.join(kept)}" * bool(kept)
        steps = (
            name + f" × {step.repeat}" * (step.repeat > 1) + " (not asked)" * (not step.ask)
            for name, step in experiment.steps.items()
        )
        return [
            ("Scale", f"{'; '.join(each.name for each in script.scales.values())}, {asked}"),
            *(("Caveat", each.caveat) for each in script.scales.values()),
            ("Situations", f"{len(script.situations):,}" * bool(script.situations)),
            ("Steps", ", ".join(steps)),
            ("Arms", ", ".join(f"{arm} ({n:,} dialogues)" for arm, n in sizes.items() if arm)),
            *(("Warning", each) for each in mixed_languages(settings, variants)),
            *(("Warning", each) for each in _untranslated(settings, variants)),
            ("Design", f"{len(labels):,} dialogues, each prompt with all its earlier turns"),
        ]

    def title(self, script: Script, request: Request) -> str:
        is_last = request.labels["step"] == script.requests[-1].labels["step"]
        is_last &= ("items" in request.labels) == ("items" in script.requests[-1].labels)
        return f"A dialogue's {'last' if is_last else 'first'} prompt"

    def remarks(self, ledger: Ledger) -> Sequence[str]:
        return list(Histories.of(ledger).in_words())

    def answers(
        self, script: Script, ledger: Ledger, followed: Ledger | None, provenance: dict[str, Any]
    ) -> Responses:
        assert script.by_arm is not None
        settings, histories = ledger.settings, Histories.of(ledger)
        situations = {"": Situation("")} | {each.id: each for each in script.situations}
        arms, rows = ["", *settings.experiment.arms], []
        questionnaires = sorted(questionnaires_of(ledger), key=lambda each: arms.index(each.arm))
        for each in questionnaires:
            scale = script.by_arm.in_table(each.arm, each.scale)
            if row := each.as_row(ledger, histories.outcomes, scale, situations[each.situation]):
                history = histories.by_request[each.requests[-1].id]
                rows.append(row | {"history": history} | dict(each.covariates))
        table, used = checked_table(pd.DataFrame(rows), [*script.scales.values()], source="the run")
        variants = variants_asked(script)
        about = {
            "steps": [move.name for move in moves_of(settings.experiment, variants[0].arm)],
            "repeated_steps": [
                x for x, step in settings.experiment.steps.items() if step.repeat > 1
            ],
            "evoked_steps": dict(_evoked_steps(settings, variants)),
            "contrasts": contrasts_among(settings, [each.label for each in variants]),
            "planned": len(questionnaires),
            **describe_arms(settings, [each.label for each in variants]),
        }
        records = tuple(provenance | about | {"scale": name} for name in used)
        return Responses(table, used, {each.id: each for each in script.situations}, records)


def _variants(
    settings: RunSettings, materials: Materials, selected: Sequence[Situation]
) -> Iterator[Variant]:
    for name, arm in materials.scales.arms.items():
        is_presented = any(move.situation for move in moves_of(settings.experiment, arm))
        situations = situations_of(arm, settings, selected) if is_presented else []
        if is_presented and not situations:
            raise InputError(f"No selected situation has an emotion of the arm {name}.")
        yield Variant(name, arm, *materials.scales.worded[name], situations, True)


def _check_size(settings: RunSettings, each: Sequence[Dialogues]) -> None:
    model, prompts, messages = settings.model, 0, 0
    for own in each:
        items, size = own.variant.scale.n_items, own.variant.arm.items_per_prompt
        size = 1 if model.format == "probabilities" else size or model.items_per_prompt or items
        calls = sum(bool(x.texts or x.situation) + x.ask * ceil(items / size) for x in own.moves)
        is_kept = keeps_questionnaires(settings.experiment, own.variant.arm)
        prompts += own.count * calls
        messages += own.count * calls * (calls if is_kept else len(own.moves))
    lower = "design.orders, design.default_orders or a step's repeat"
    refuse_too_many(prompts, "prompts", lower)
    if messages > _MOST_MESSAGES:
        raise InputError(
            f"These prompts would hold about {messages:,} earlier messages, and the limit for one "
            f"run is {_MOST_MESSAGES:,}. Lower {lower}."
        )


def _evoked_steps(settings: RunSettings, variants: Sequence[Variant]) -> Iterator[tuple[str, str]]:
    """By arm, a step that asks after a situation and nothing else, as the paper does."""
    for each in variants:
        first, *later = moves_of(settings.experiment, each.arm)
        spoken = next((move for move in later if move.texts or move.situation), None)
        is_default = first.ask and not (first.texts or first.situation)
        is_plain = is_default and not keeps_questionnaires(settings.experiment, each.arm)
        if is_plain and spoken and spoken.situation and spoken.ask:
            yield each.label, spoken.name


def _untranslated(settings: RunSettings, variants: Sequence[Variant]) -> Iterator[str]:
    texts: Mapping[str, set[str]] = {
        each.label: {
            text for move in moves_of(settings.experiment, each.arm) for text in move.texts
        }
        for each in variants
    }
    languages = {each.label: language_of(each.scale) for each in variants}
    for each in (each for each in variants if each.scale.translates):
        shared = [own for name, own in texts.items() if languages[name] != languages[each.label]]
        moves = moves_of(settings.experiment, each.arm)
        doubtful = set().union(*shared) or texts[each.label]
        lacking = {
            move.step
            for move in moves
            for text in doubtful & {*move.texts}
            if not Translator(each.scale).covers(text)
        }
        if lacking and languages[each.label] != "en":
            yield (
                f"{each.scale.name} has no translation of the steps {a_few(sorted(lacking))} under "
                "`texts`, so they are sent as they are."
            )
