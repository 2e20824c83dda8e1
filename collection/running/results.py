"""A run's answers, with the record of how they were collected."""

from collections.abc import Sequence
from dataclasses import asdict
from importlib import metadata
from platform import python_version
from typing import Any

from collection.base.requests import now
from collection.base.settings import RunSettings
from collection.kinds.kind import Answers
from collection.materials import release
from collection.planning.crossing import levels_by_factor, shared_defaults
from collection.planning.plan import Plan
from collection.respondents.sending import sent_record
from collection.respondents.table import provider_of, server_address
from collection.running.follow_ups import follow_up_of, plan_follow_up


def start_record(settings: RunSettings) -> dict[str, Any]:
    """The settings and software with which a run was started or resumed."""
    recorded = asdict(settings)
    del recorded["show"], recorded["also"]  # They concern only the report.
    recorded["model"]["base_url"] = server_address(settings.model)
    versions = {"python": python_version()}
    for package in ("evoked", *provider_of(settings.model).libraries):
        try:
            versions[package] = metadata.version(package)
        except metadata.PackageNotFoundError:
            versions[package] = "not installed"
    return {"time": now(), "settings": recorded, "versions": versions}


def answers_of(plan: Plan, starts: Sequence[dict[str, Any]]) -> Answers:
    follow_up = follow_up_of(plan)
    followed = plan_follow_up(follow_up).ledger if follow_up else None
    provenance = _provenance(plan, starts)
    provenance["complete"] &= followed is None or followed.complete
    return plan.kind.answers(plan.script, plan.ledger, followed, provenance)


def _provenance(plan: Plan, starts: Sequence[dict[str, Any]]) -> dict[str, Any]:
    script, ledger = plan.script, plan.ledger
    wording = script.by_arm.main[1].source if script.by_arm else None
    replies = [reply for own in ledger.replies.values() for reply in own]
    uses_release = "emotionbench" in (wording, script.source.removesuffix("-all"))
    cross = levels_by_factor(plan.settings.experiment)
    shared = shared_defaults(plan.settings.experiment)
    caveat = provider_of(plan.settings.model).caveat
    return ({"caveat": caveat} if caveat and script.scales else {}) | {
        "respondent": plan.settings.model.name,
        "independent_items": plan.settings.model.format == "probabilities",
        "seed": plan.settings.seed,
        "settings": starts[-1]["settings"],
        **sent_record(plan.settings),
        **({"cross": cross, "shared_defaults": shared} if cross else {}),
        "versions": starts[-1]["versions"],
        "earlier_starts": list(starts[:-1]),
        "situations": script.source,
        "wording": wording,
        "release": release.COMMIT if uses_release else None,
        "reported_models": ledger.reported_models,
        "first_reply": min(reply.received for reply in replies),
        "last_reply": max(reply.received for reply in replies),
        "calls": len(replies),
        "planned": len(ledger.requests),
        "complete": ledger.complete,
        "prompt_tokens": sum(reply.prompt_tokens or 0 for reply in replies),
        "completion_tokens": sum(reply.completion_tokens or 0 for reply in replies),
        "spent": ledger.spending[0] if plan.settings.model.prices.are_set else None,
    }
