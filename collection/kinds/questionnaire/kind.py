"""Default against Evoked: a scale, filled in without a situation and after each."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import ceil
from typing import Any

import pandas as pd

from collection.asking.ledger import Ledger
from collection.base.requests import Request
from collection.base.settings import RunSettings
from collection.kinds.arm_scales import ArmScales
from collection.kinds.arms import Variant, arms_in_use, describe_arms, variants_of
from collection.kinds.kind import Kind, Lines, Materials, Script, refuse_too_many
from collection.kinds.questionnaire.comparisons import Comparisons
from collection.kinds.questionnaire.filling import Questionnaire, questionnaires_of
from collection.kinds.questionnaire.languages import mixed_languages, unlike_wordings
from collection.kinds.questionnaire.planning import plan_requests
from collection.respondents.table import provider_of
from psychometrics.answers.response_table import checked_table
from psychometrics.answers.responses import Responses
from psychometrics.answers.situations import Situation

_SOURCES = {
    "builtin": "the built-in bank, which is model-written",
    "emotionbench": "those that EmotionBench tested",
    "emotionbench-all": "EmotionBench's catalogue",
}


class Questionnaires(Kind):
    def script(self, settings: RunSettings, materials: Materials) -> Script:
        # Situations first: they may download the release, whose wording is then at hand.
        selected = materials.selected
        variants = variants_of(settings, materials.scales, selected)
        _check_size(settings, variants)
        return Script(
            plan_requests(settings, variants),
            situations=[situation for each in variants for situation in each.situations],
            available=materials.available,
            by_arm=materials.scales,
        )

    def fixed(self, settings: RunSettings) -> dict[str, Any]:
        return {}

    def describe(self, script: Script, ledger: Ledger) -> Lines:
        settings, questionnaires = ledger.settings, questionnaires_of(ledger)
        evoked = [each for each in questionnaires if each.situation]
        default = len(questionnaires) - len(evoked)
        wording = _by_arm(script).main[1]
        whose = "EmotionBench's" if wording.source == "emotionbench" else "Evoked's own"
        if provider_of(settings.model).prompts == "choices":
            whose = "the embedded model's one-item"
        scales = "; ".join(f"{each.name}, {each.n_items} items" for each in script.scales.values())
        arms = ", ".join(dict.fromkeys(each.arm for each in evoked if each.arm))
        in_use, variants = arms_in_use(settings), variants_asked(script)
        if left_out := [name for name in settings.experiment.arms if name not in in_use]:
            arms += f" (not {', '.join(left_out)}, as probabilities are read one item a prompt)"
        return [
            ("Scale", f"{scales}, in {whose} wording"),
            *(("Caveat", each.caveat) for each in script.scales.values()),
            ("Situations", _situations(script, ledger)),
            ("Arms", arms),
            *(("Note", note) for note in _namesakes(_by_arm(script))),
            *(("Note", each) for each in unlike_wordings(settings, variants)),
            *(("Warning", each) for each in mixed_languages(settings, variants)),
            *(("Warning", each) for each in _comparisons(script, ledger).warnings()),
            ("Design", f"{default:,} Default and {len(evoked):,} Evoked questionnaires"),
        ]

    def title(self, script: Script, request: Request) -> str:
        title = "An Evoked prompt" if request.labels["situation"] else "A Default prompt"
        return title + f" of {request.labels['scale']}" * bool(_by_arm(script).others)

    def noun(self, ledger: Ledger) -> str:
        sizes = [len(each.requests) for each in questionnaires_of(ledger)]
        return "questionnaires" if sizes == [1] * len(ledger.requests) else "prompts"

    def answers(
        self, script: Script, ledger: Ledger, followed: Ledger | None, provenance: dict[str, Any]
    ) -> Responses:
        settings, by_arm = ledger.settings, _by_arm(script)
        situations = {"": Situation("")} | {each.id: each for each in script.situations}
        arms = list(dict.fromkeys(["", *settings.experiment.arms]))
        rank = {name: position for position, name in enumerate(situations)}
        by_scale: dict[str, list[Questionnaire]] = {name: [] for name in script.scales}
        for each in questionnaires_of(ledger):
            by_scale[by_arm.in_table(each.arm, each.scale).id].append(each)

        def place(each: Questionnaire) -> tuple[int, ...]:
            return arms.index(each.arm), rank[each.situation], each.order, each.repeat

        rows = []
        for name, own in by_scale.items():
            for each in sorted(own, key=place):
                situation = situations[each.situation]
                if row := each.as_row(ledger, ledger.outcomes, script.scales[name], situation):
                    rows.append(row | dict(each.covariates))
        scales = list(script.scales.values())
        table, used = checked_table(pd.DataFrame(rows), scales, source="the run")
        comparisons = _comparisons(script, ledger)
        records = tuple(
            provenance
            | {"scale": name, "planned": len(by_scale[name])}
            | describe_arms(settings, [each.arm for each in by_scale[name]])
            | comparisons.record(name, list(used))
            for name in used
        )
        return Responses(table, used, {each.id: each for each in script.situations}, records)


def _by_arm(script: Script) -> ArmScales:
    assert script.by_arm is not None
    return script.by_arm


def variants_asked(script: Script) -> list[Variant]:
    """Each arm that has requests, by its name, with the situations that they name."""
    by_arm, ids = _by_arm(script), defaultdict(set)
    for labels in (each.labels for each in script.requests):
        ids[by_arm.arm_of(labels.get("arm", ""), labels["scale"])].add(labels["situation"])
    return [
        Variant(name, by_arm.arms[name], *by_arm.worded[name], own, not by_arm.shares_default(name))
        for name in ids
        for own in [[each for each in script.situations if each.id in ids[name]]]
    ]


def _comparisons(script: Script, ledger: Ledger) -> Comparisons:
    labels = {each.labels.get("arm", each.labels["scale"]) for each in ledger.requests}
    return Comparisons(ledger.settings, _by_arm(script), labels)


def _check_size(settings: RunSettings, variants: Sequence[Variant]) -> None:
    design, model = settings.design, settings.model
    questionnaires = prompts = 0
    has_default: set[str] = set()
    for each in variants:
        adds_default = each.has_its_own_default or each.scale.id not in has_default
        has_default |= set() if each.has_its_own_default else {each.scale.id}
        own = len(each.situations) * design.orders + adds_default * design.default_orders
        size = each.arm.items_per_prompt or model.items_per_prompt or each.scale.n_items
        questionnaires += own * design.repeats
        if model.format != "probabilities":  # Those serve every order and repeat.
            prompts += own * design.repeats * ceil(each.scale.n_items / size)
    for count, noun in ((questionnaires, "questionnaires"), (prompts, "prompts")):
        refuse_too_many(count, noun, "design.orders, design.default_orders or design.repeats")


def _namesakes(scales: ArmScales) -> Iterator[str]:
    for arm, scale in scales.renamed.items():
        yield (
            f"Another arm's scale has the same id as that of {arm}, but other content. This one is "
            f"called {scale.id} and has its own Default. If it is a translation, say so with "
            "`translates:`, and the arms can be contrasted."
        )


def _situations(script: Script, ledger: Ledger) -> str:
    origin = _SOURCES.get(script.source, script.source)
    own = len({each.id for each in script.situations} & {each.id for each in script.available})
    text = f"{own:,} of {len(script.available):,}, from {origin}"
    if more := len(script.situations) - own:
        text += f", and {more:,} more from the arms"
    if ledger.settings.situations.source != "auto" or script.source != "builtin":
        return text
    if ledger.replies:
        return f"{text}, as this run began (situations=emotionbench starts one on the paper's)"
    return f"{text} (`evoked fetch` downloads the paper's)"
