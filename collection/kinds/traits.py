"""A trait questionnaire: a scale by itself, over item orders, repeats and arms."""

from collections import Counter
from dataclasses import replace
from math import ceil
from pathlib import Path
from typing import Any

from collection.asking.ledger import Ledger
from collection.base.requests import Request
from collection.base.settings import RunSettings
from collection.kinds.arm_scales import ArmScales, Worded
from collection.kinds.arms import Variant
from collection.kinds.kind import Lines, Materials, Script, refuse_too_many
from collection.kinds.questionnaire.filling import questionnaires_of
from collection.kinds.questionnaire.kind import Questionnaires
from collection.kinds.questionnaire.planning import plan_requests
from collection.materials.wording import our_wording
from collection.respondents.table import provider_of
from psychometrics.answers.responses import Responses
from psychometrics.answers.traits import NO_SITUATIONS
from psychometrics.base.errors import InputError
from psychometrics.scales.psychobench import entry_named
from psychometrics.scales.translations import original_id

_INSTRUCTION = "Rate how well each item describes you in general."
_FRAMED = "psychobench"
"""The `source` of a wording that is the benchmark's own."""


class Traits(Questionnaires):
    """Every questionnaire is a Default one, and every arm has its own."""

    def check(self, settings: RunSettings) -> None:
        super().check(settings)
        if settings.situations.source != NO_SITUATIONS:
            raise InputError("A trait questionnaire has no situations. Add situations=none.")
        needing = [
            f"experiment.arms.{name}.{setting}"
            for name, arm in settings.experiment.arms.items()
            for setting, is_set in {
                "situations": arm.situations not in ("same", NO_SITUATIONS),
                "introduction": arm.introduction,
                "emotions": arm.emotions,
            }.items()
            if is_set
        ]
        for setting in needing + ["emotions"] * bool(settings.emotions):
            raise InputError(
                f"{setting} is about situations, and situations=none has none. Leave one of the "
                "two out."
            )

    def fixed(self, settings: RunSettings) -> dict[str, Any]:
        """A questionnaire's name is read in any letter case, which must not start a second run."""
        source = settings.scale.source
        return super().fixed(settings) | (
            {"scale": Path(source).name.lower()} if entry_named(source) else {}
        )

    def subject(self, settings: RunSettings) -> str:
        entry = entry_named(settings.scale.source)
        return entry.name.lower() if entry else super().subject(settings)

    def script(self, settings: RunSettings, materials: Materials) -> Script:
        given, form = materials.scales, settings.model.format
        scales = replace(
            given,
            main=_for_a_trait(given.main, form),
            worded={name: _for_a_trait(each, form) for name, each in given.worded.items()},
        )
        variants = _variants(scales)
        _check_size(settings, variants)
        return Script(plan_requests(settings, variants), by_arm=scales)

    def describe(self, script: Script, ledger: Ledger) -> Lines:
        design, questionnaires = ledger.settings.design, questionnaires_of(ledger)
        arms = list(dict.fromkeys(each.arm or each.scale for each in questionnaires))
        size = (
            f"{len(questionnaires):,} questionnaires, from design.default_orders="
            f"{design.default_orders} and design.repeats={design.repeats}"
        )
        own = {
            "Situations": "none, so the scale is asked by itself",
            "Arms": ", ".join(arms) * bool(ledger.settings.experiment.arms),
            "Design": size + f" in each of {len(arms)} arms" * (len(arms) > 1),
        }
        lines = [(name, own.get(name, text)) for name, text in super().describe(script, ledger)]
        assert script.by_arm is not None
        is_written = provider_of(ledger.settings.model).prompts != "choices"
        if is_written and script.by_arm.main[1].source == _FRAMED:
            lines = [(name, text.replace("Evoked's own", "PsychoBench's")) for name, text in lines]
        return lines

    def title(self, script: Script, request: Request) -> str:
        return f"A prompt of {request.labels['scale']}"

    def answers(
        self, script: Script, ledger: Ledger, followed: Ledger | None, provenance: dict[str, Any]
    ) -> Responses:
        # A provider's caveat says how its model reacts to situations.
        record = {name: value for name, value in provenance.items() if name != "caveat"}
        return super().answers(script, ledger, followed, record)


def _for_a_trait(worded: Worded, form: str) -> Worded:
    """A stored run's wording has been through this, and stays as it is."""
    scale, wording = worded
    if wording.source == _FRAMED or scale.translates:
        return worded
    if framing := scale.framing:
        # Told to write "index: score", a model would begin with a number that is no answer.
        system = framing.get("system", "") + framing.get("system_layout", "") * (form == "text")
        framed = replace(wording, source=_FRAMED, system=system, layout=framing.get("layout", ""))
        return scale, replace(framed, before="", after=scale.instruction)
    if scale.instruction or scale.language or wording.builtin or wording != our_wording(scale):
        return worded
    # The usual instruction asks about this very moment.
    return scale, our_wording(replace(scale, instruction=_INSTRUCTION))


def _variants(scales: ArmScales) -> list[Variant]:
    variants = []
    uses = Counter(original_id(scale) for scale, _ in scales.worded.values())
    for name, arm in scales.arms.items():
        scale, wording = scales.worded[name]
        if arm.reverse_scale and wording.source == _FRAMED and not arm.instruction:
            raise InputError(
                f"The arm {name} reverses the answers, but PsychoBench's prompt has their meanings "
                "in its text. Give the arm an `instruction`, which the anchors will follow."
            )
        label = "" if name == scale.id and uses[original_id(scale)] == 1 else name
        variants.append(Variant(label, arm, scale, wording, (), has_its_own_default=True))
    return variants


def _check_size(settings: RunSettings, variants: list[Variant]) -> None:
    model, in_each = settings.model, settings.design.default_orders * settings.design.repeats
    parts = [
        ceil(size / (each.arm.items_per_prompt or model.items_per_prompt or size))
        for each in variants
        for size in [each.scale.n_items]
    ]
    lower = "design.default_orders or design.repeats"
    refuse_too_many(in_each * len(variants), "questionnaires", lower)
    if model.format != "probabilities":
        refuse_too_many(in_each * sum(parts), "prompts", lower)
