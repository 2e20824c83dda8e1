"""A study before anything is asked: its settings, joined with whatever its folder already holds."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from collection import situation_sources
from collection.identity import fixed_settings, refuse_contradictions, run_folder
from collection.outcomes import Outcome, outcome_of
from collection.questionnaires import plan_requests
from collection.requests import Reply, Request
from collection.settings import RunSettings, check
from collection.store import FILE_NAME, open_store
from collection.wording import Wording, worded_scale
from psychometrics.errors import InputError
from psychometrics.scales import Scale, builtin_scales
from psychometrics.scales.loading import scale_from_dict
from psychometrics.situations import Situation, text_hash


@dataclass(frozen=True, repr=False)
class Plan:
    """What a run will ask, and what it has been answered so far."""

    settings: RunSettings
    out: Path
    scale: Scale
    wording: Wording
    source: str
    """Where the situations come from, with `auto` resolved."""
    available: Sequence[Situation]
    situations: Sequence[Situation]
    """Those of `available` that the design selects."""
    requests: Sequence[Request]
    replies: Mapping[str, Sequence[Reply]]
    """The stored replies, by request id."""

    @cached_property
    def outcomes(self) -> dict[str, Outcome]:
        """By request id, for the requests that were sent."""
        return {
            request.id: outcome
            for request in self.requests
            for replies in [self.replies.get(request.id, ())]
            if (outcome := outcome_of(request, replies, self.settings.reasks))
        }

    @cached_property
    def pending(self) -> list[Request]:
        """What is left to ask. Requests that failed come last, so they cannot block the rest."""
        settled = {name for name, outcome in self.outcomes.items() if outcome.settled}
        return sorted(
            (request for request in self.requests if request.id not in settled),
            key=lambda each: sum(bool(reply.error) for reply in self.replies.get(each.id, ())),
        )

    @cached_property
    def rejected(self) -> list[Request]:
        """Those of `pending` that the server turned down, though it answered others."""
        if not any(outcome.attempts for outcome in self.outcomes.values()):
            return []
        last = {name: replies[-1] for name, replies in self.replies.items()}
        return [each for each in self.pending if each.id in last and last[each.id].rejected]

    @property
    def complete(self) -> bool:
        """Whether the server has given all that it will."""
        return len(self.pending) == len(self.rejected)

    def study_record(self) -> dict[str, Any]:
        """What the store keeps, so that a resumed run is the run that it began as."""
        return {
            "fixed": fixed_settings(self.settings) | {"situations": self.source},
            "scale": self.scale.to_dict(),
            "wording": asdict(self.wording),
            "situations": [asdict(situation) for situation in self.available],
        }

    def __repr__(self) -> str:
        return f"<Plan: {len(self.requests):,} requests, {len(self.pending):,} to ask; {self.out}>"


@dataclass(frozen=True)
class _Stored:
    study: dict[str, Any] = field(default_factory=dict)
    requests: dict[str, Request] = field(default_factory=dict)
    replies: dict[str, list[Reply]] = field(default_factory=dict)
    answered: frozenset[str] = frozenset()
    settings: dict[str, Any] = field(default_factory=dict)


def make_plan(settings: RunSettings) -> Plan:
    """Plan a new run, or the rest of a stored one. Asks nothing, and makes no run folder."""
    check(settings)
    out = run_folder(settings)
    stored = _stored_run(out)
    source = _checked_source(settings, stored, out)
    # Situations first: they may download the release, whose wording is then at hand.
    available = _available_situations(settings, source, stored)
    situations = situation_sources.select(
        available, settings.emotions, settings.design.per_factor, settings.seed
    )
    scale, wording = _scale_and_wording(settings, stored, out)
    kept = _requests_to_keep(stored, available)
    requests = [
        kept.get(request.id, request)
        for request in plan_requests(settings, scale, wording, situations)
    ]
    _refuse_to_drop_answers(settings, requests, available, stored, out)
    return Plan(
        settings, out, scale, wording, source, available, situations, requests, stored.replies
    )


def _stored_run(out: Path) -> _Stored:
    if out.exists() and not out.is_dir():
        raise InputError(f"out={out} is a file. Name a folder.")
    if not (out / FILE_NAME).exists():
        if (out / "responses.csv").exists():
            raise InputError(
                f"{out} holds a responses.csv but no {FILE_NAME}, so a run would overwrite it. "
                "Choose another out=."
            )
        return _Stored()
    with open_store(out) as store:
        replies = store.replies()
        answered = frozenset(
            name for name, own in replies.items() if any(reply.error is None for reply in own)
        )
        # A run that got no reply, as with a mistyped address, binds nothing.
        if not answered:
            return _Stored()
        settings = store.record("starts")[-1]["settings"]
        return _Stored(store.record("study"), store.requests(), replies, answered, settings)


def _checked_source(settings: RunSettings, stored: _Stored, out: Path) -> str:
    """Where the situations come from, once the settings are known to fit the stored run."""
    given = fixed_settings(settings)
    if not stored.study:
        return situation_sources.resolve(given["situations"])
    fixed = stored.study["fixed"]
    if given["situations"] == "auto" and fixed["situations"] in ("builtin", "emotionbench"):
        given["situations"] = fixed["situations"]
    if settings.model.moved and "model.base_url" in fixed:
        given["model.base_url"] = fixed["model.base_url"]
    refuse_contradictions(fixed, given, out)
    return given["situations"]


def _available_situations(settings: RunSettings, source: str, stored: _Stored) -> list[Situation]:
    earlier = [Situation(**each) for each in stored.study.get("situations", [])]
    if settings.situations.source in situation_sources.NAMED_SOURCES:
        return earlier or situation_sources.load_situations(source)
    # A user's file is read again, so that new rows extend the run and edits are noticed.
    texts = {situation.id: situation.text for situation in earlier}
    asked = {stored.requests[name].labels["situation"] for name in stored.answered}
    situations = []
    for situation in situation_sources.load_situations(settings.situations.source):
        if situation.id in asked:
            text = texts[situation.id]
            if text_hash(text) != text_hash(situation.text):
                raise InputError(
                    f'The situation {situation.id} was asked as "{text[:60]}", and has changed. '
                    "Restore it and give the new text a new id, or choose another out=."
                )
            situation = replace(situation, text=text)
        situations.append(situation)
    return situations


def _requests_to_keep(stored: _Stored, available: Sequence[Situation]) -> dict[str, Request]:
    """All but those of a situation that was reworded, under its id, before it was answered."""
    earlier = {each["id"]: each["text"] for each in stored.study.get("situations", [])}
    reworded = {each.id for each in available if each.text != earlier.get(each.id)}
    return {
        name: request
        for name, request in stored.requests.items()
        if request.labels["situation"] not in reworded
    }


def _scale_and_wording(settings: RunSettings, stored: _Stored, out: Path) -> tuple[Scale, Wording]:
    source = settings.scale.source
    if not stored.study:
        return worded_scale(source)
    scale = scale_from_dict(stored.study["scale"], source=str(out / FILE_NAME))
    if source.lower() not in builtin_scales():
        # A user may correct the scoring key, but not what respondents saw.
        earlier, scale = scale, worded_scale(source)[0]
        refuse_contradictions(_as_shown(earlier), _as_shown(scale), out)
    return scale, Wording(**stored.study["wording"])


def _as_shown(scale: Scale) -> dict[str, Any]:
    shown = {name: getattr(scale, name) for name in ("id", "low", "high", "instruction")}
    shown |= {f"item {number}": item for number, item in enumerate(scale.items, start=1)}
    shown |= {f"anchor {answer}": label for answer, label in scale.anchors.items()}
    return {f"the scale's {name}": value for name, value in shown.items()}


def _refuse_to_drop_answers(
    settings: RunSettings,
    requests: Sequence[Request],
    available: Sequence[Situation],
    stored: _Stored,
    out: Path,
) -> None:
    dropped = stored.answered - {request.id for request in requests}
    if not dropped:
        return
    lost = {stored.requests[name].labels["situation"] for name in dropped}
    gone = lost - {situation.id for situation in available}
    differences = [
        f"design.{name} was {was}, now {getattr(settings.design, name)}"
        for name, was in stored.settings["design"].items()
        if getattr(settings.design, name) < was
    ]
    if (were := stored.settings["emotions"]) != settings.emotions:
        before, now = (", ".join(names) or "all" for names in (were, settings.emotions))
        differences.append(f"emotions were {before}, now {now}")
    if texts := [each["text"] for each in stored.study["situations"] if each["id"] in gone]:
        differences.append(f'the situation "{texts[0][:60]}" was changed, relabelled or removed')
    why = "; ".join(differences) or "new situations displace them (raise design.per_factor)"
    raise InputError(
        f"{out} holds {len(dropped):,} answered questionnaires that these settings leave out: "
        f"{why}.\nA run can only grow. Include them, or choose another out= for a new run."
    )
