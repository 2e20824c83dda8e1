"""A study before anything is asked: its settings, joined with whatever its folder already holds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, cast

from omegaconf import OmegaConf

from collection.asking.ledger import Ledger, submitted_calls
from collection.asking.store import Store
from collection.base.settings import RunSettings, as_literals
from collection.kinds.arm_scales import Worded
from collection.kinds.kind import Kind, Script
from collection.kinds.questionnaire.filling import Questionnaire, questionnaires_of
from collection.kinds.table import kind_of
from collection.materials import situation_sources
from collection.materials.wording import Wording, worded_scale
from collection.planning import resuming
from collection.planning.arm_requests import as_their_arms_ask
from collection.planning.crossing import expanded
from collection.planning.identity import fixed_settings, refuse_contradictions, run_folder
from collection.planning.materials import RunMaterials, stored_scales
from collection.planning.ranges import check_ranges
from collection.planning.validation import check
from collection.respondents.sending import as_begun
from psychometrics.answers.situations import Situation
from psychometrics.base.errors import InputError
from psychometrics.scales import Scale

_OF_THE_SCRIPT = ("source", "available", "situations", "scales")
_OF_THE_LEDGER = (
    *("requests", "replies", "submitted", "outcomes", "pending", "askable", "turned_down"),
    *("rejected", "complete", "reported_models", "spending", "committed"),
)


@dataclass(frozen=True, repr=False)
class Plan:
    """What a run will ask, and what it has been answered so far.

    It also has `situations`, `requests`, `pending` and the like, from its script and its ledger.
    """

    settings: RunSettings
    out: Path
    script: Script
    ledger: Ledger

    def __getattr__(self, name: str) -> Any:
        if name not in _OF_THE_SCRIPT + _OF_THE_LEDGER:
            raise AttributeError(f"A Plan has no attribute {name!r}.")
        return getattr(self.script if name in _OF_THE_SCRIPT else self.ledger, name)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *_OF_THE_SCRIPT, *_OF_THE_LEDGER]

    @property
    def kind(self) -> Kind:
        return kind_of(self.settings)

    @property
    def scale(self) -> Scale:
        return self._worded[0]

    @property
    def wording(self) -> Wording:
        return self._worded[1]

    @property
    def _worded(self) -> Worded:
        by_arm = self.script.by_arm
        return by_arm.main if by_arm else worded_scale(self.settings.scale.source)

    @property
    def arm_scales(self) -> dict[str, Worded]:
        return self.script.by_arm.others if self.script.by_arm else {}

    @cached_property
    def questionnaires(self) -> list[Questionnaire]:
        return questionnaires_of(self.ledger)

    @property
    def tasks(self) -> Script | None:
        return self.script if self.script.about else None

    def refreshed(self, store: Store) -> "Plan":
        return replace(self, ledger=self.ledger.refreshed(store))

    def with_needs_met(self, store: Store) -> "Plan":
        return replace(self, ledger=self.ledger.with_needs_met(store))

    def study_record(self) -> dict[str, Any]:
        """What the store keeps, so that a resumed run is the run that it began as."""
        fixed = fixed_settings(self.settings) | {"situations": self.script.source}
        return {"fixed": fixed, **self.script.record()}

    def __repr__(self) -> str:
        return f"<Plan: {len(self.requests):,} requests, {len(self.pending):,} to ask; {self.out}>"


def make_plan(settings: RunSettings, *, afresh: bool = False) -> Plan:
    """Plan a new run, or the rest of a stored one. Asks nothing, and makes no run folder."""
    check(settings := expanded(settings))
    out = run_folder(settings)
    stored = resuming.Stored() if afresh else resuming.stored_run(out)
    if not afresh:
        check_ranges(settings, stored.settings)
    source = resuming.checked_source(settings, stored, out)
    settings = as_begun(settings, stored.settings)
    script = kind_of(settings).script(settings, RunMaterials(settings, source, stored, out))
    script = as_their_arms_ask(script, settings.experiment.arms)
    situations = resuming.as_asked(_each_once(script.situations), stored)
    kept = resuming.requests_to_keep(stored, [*script.available, *situations])
    requests = [resuming.as_stored(each, kept.get(each.id)) for each in script.requests]
    script = replace(script, requests=requests, situations=situations, source=source)
    resuming.refuse_to_drop_answers(settings, script, stored, out)
    return Plan(settings, out, script, Ledger(settings, requests, stored.replies, stored.submitted))


def _each_once(situations: Sequence[Situation]) -> list[Situation]:
    by_id: dict[str, Situation] = {}
    for each in situations:
        if by_id.setdefault(each.id, each).text != each.text:
            raise InputError(f"Two arms give the id {each.id} to different texts. Rename one.")
    return situation_sources.in_paper_order(by_id.values())


def plan_of(settings: RunSettings, script: Script) -> Plan:
    """A plan of requests that were made elsewhere, joined with what its folder holds."""
    check(settings)
    stored = resuming.stored_run(out := run_folder(settings))
    if stored.study:
        given = fixed_settings(settings) | {"situations": script.source}
        refuse_contradictions(stored.study["fixed"], given, out)
    settings = as_begun(settings, stored.settings)
    if dropped := stored.answered - {request.id for request in script.requests}:
        raise InputError(
            f"{out} holds {len(dropped):,} replies to prompts that are no longer asked. Move it "
            "away, or choose another name."
        )
    ledger = Ledger(settings, script.requests, stored.replies, stored.submitted)
    return Plan(settings, out, script, ledger)


def stored_plan(store: Store, out: Path) -> Plan:
    """The plan as its last start left it. It needs none of the files that it was made from."""
    store.check()
    if not (study := store.record("study")):
        raise InputError(f"{out} holds no plan yet. Repeat the command that began it.")
    last = store.record("starts")[-1]["settings"]
    recorded = OmegaConf.to_object(OmegaConf.merge(RunSettings, as_literals(last)))
    settings = as_begun(cast(RunSettings, recorded), last)
    requests = list(store.requests().values())
    available = [Situation(**each) for each in study["situations"]]
    known = [*available, *(Situation(**each) for each in study.get("arm_situations", []))]
    used = {request.labels.get("situation") for request in requests}
    script = Script(
        requests,
        **study.get("tasks") or {"by_arm": stored_scales(settings, study, out)},
        situations=situation_sources.in_paper_order(each for each in known if each.id in used),
        available=available,
        source=study["fixed"]["situations"],
    )
    ledger = Ledger(settings, requests, store.replies(), submitted_calls(store))
    return Plan(settings, out, script, ledger)
