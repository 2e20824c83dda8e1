"""A kind of task: what it asks, as a `Script`, and how the outcomes become rows."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import Any, Protocol

import pandas as pd

from collection.asking.ledger import Ledger
from collection.base.costs import Tokens
from collection.base.requests import Request
from collection.base.settings import RunSettings
from collection.kinds.arm_scales import ArmScales
from collection.parsing.outcomes import Outcome
from psychometrics.answers.responses import Responses
from psychometrics.answers.situations import Situation
from psychometrics.answers.tasks import Tasks
from psychometrics.base.errors import InputError
from psychometrics.scales import Scale

Answers = Responses | Tasks
Lines = Sequence[tuple[str, str]]
"""A heading and a line for each fact that a user should see before the run."""
ALSO = "also"
"""A label that lists further rows which the same answer serves, by the labels that differ."""
MOST_PER_RUN = 1_000_000
"""Questionnaires, and also prompts. The paper's design has 1,800 of each."""
_NOT_ASKED = Outcome("failed", reason="not asked yet")


class Materials(Protocol):
    """What the settings name. Each is loaded only if a kind asks for it."""

    @property
    def available(self) -> Sequence[Situation]: ...

    @property
    def selected(self) -> Sequence[Situation]: ...

    @property
    def scales(self) -> ArmScales: ...


@dataclass(frozen=True)
class Script:
    """What to ask."""

    requests: Sequence[Request]
    """Each comes after those that it needs. Their labels become columns of the run's table."""
    about: Mapping[str, Any] = field(default_factory=dict)
    """As in `Tasks`. Empty for questionnaires."""
    given_rows: Sequence[Mapping[str, Any]] = ()
    """Rows of tasks.csv that were not asked for, such as the answers of a corpus's people."""
    summary: Lines = ()
    situations: Sequence[Situation] = ()
    """Those that requests name by the label `situation`."""
    available: Sequence[Situation] = ()
    """Those from which the design selected."""
    source: str = ""
    """Where `available` comes from, with `auto` resolved."""
    by_arm: ArmScales | None = None

    @cached_property
    def scales(self) -> dict[str, Scale]:
        """Those that are asked, by their id in responses.csv."""
        if self.by_arm is None:
            return {}
        uses = dict.fromkeys((r.labels.get("arm", ""), r.labels["scale"]) for r in self.requests)
        return {scale.id: scale for scale in (self.by_arm.in_table(*use) for use in uses)}

    def record(self) -> dict[str, Any]:
        """What the store keeps beside the requests, as plain JSON."""
        ids = {situation.id for situation in self.available}
        tasks = {"about": self.about, "given_rows": self.given_rows, "summary": self.summary}
        return {
            **(self.by_arm.record() if self.by_arm else {}),
            "situations": [asdict(situation) for situation in self.available],
            "arm_situations": [asdict(each) for each in self.situations if each.id not in ids],
            "tasks": tasks if self.about else None,
        }


@dataclass(frozen=True)
class FollowUp:
    """A run of another model on a run's replies, as a judge's is."""

    name: str
    """The setting that names its model."""
    budget_name: str
    settings: RunSettings
    script: Script
    tokens: Tokens
    """Roughly those of one call."""


class Kind(ABC):
    """A row of `KINDS`. By default, each request becomes a row of tasks.csv."""

    @abstractmethod
    def script(self, settings: RunSettings, materials: Materials) -> Script: ...

    def check(self, settings: RunSettings) -> None:  # noqa: B027
        """Refuses settings that make no sense for this kind."""

    def check_unused(self, settings: RunSettings) -> None:  # noqa: B027
        """Refuses this kind's own settings in a run of another kind."""

    def check_resume(self, settings: RunSettings, earlier: Mapping[str, Any]) -> None:  # noqa: B027
        """`earlier` are the settings of the run's last start."""

    def fixed(self, settings: RunSettings) -> dict[str, Any]:
        """Its settings that a resume must match. Those that are None are left out."""
        return {"experiment.task": settings.experiment.task}

    def subject(self, settings: RunSettings) -> str:
        """What is asked, for the name of the run's folder."""
        return Path(settings.scale.source).stem

    def describe(self, script: Script, ledger: Ledger) -> Lines:
        return script.summary

    def title(self, script: Script, request: Request) -> str:
        """`plan` shows the first prompt of each title in each arm."""
        return f"A {request.labels['task']} prompt"

    def noun(self, ledger: Ledger) -> str:
        """What its requests are counted as."""
        return "prompts"

    def remarks(self, ledger: Ledger) -> Sequence[str]:
        """What a user must know of the replies, beside their outcomes."""
        return ()

    def follow_up(self, ledger: Ledger) -> FollowUp | None:
        return None

    def outcomes(self, ledger: Ledger, followed: Ledger | None) -> Mapping[str, Outcome]:
        """Those that count, given the ledger of the follow-up."""
        return ledger.outcomes

    def answers(
        self, script: Script, ledger: Ledger, followed: Ledger | None, provenance: dict[str, Any]
    ) -> Answers:
        rows, outcomes = [], self.outcomes(ledger, followed)
        for request in ledger.requests:
            labels, outcome = dict(request.labels), outcomes.get(request.id, _NOT_ASKED)
            also = labels.pop(ALSO, ())
            row = {"respondent": ledger.settings.model.name, **labels, "outcome": outcome.status}
            row |= {"value": outcome.value, "text": outcome.text, "reason": outcome.reason}
            if masses := [sum(each) for each in outcome.probabilities]:
                row["valid_mass"] = round(fmean(masses), 4)
            row["reported_model"] = ledger.reported_model([request])
            rows += [row, *(row | other for other in also)]
        return Tasks(pd.DataFrame([*rows, *script.given_rows]), script.about, (provenance,))


def refuse_too_many(count: int, noun: str = "prompts", lower: str = "design.repeats") -> None:
    """A design is counted before it is built, as a slip of the finger can ask for billions."""
    if count > MOST_PER_RUN:
        raise InputError(
            f"This design has {count:,} {noun}, and the limit for one run is {MOST_PER_RUN:,}. "
            f"Lower {lower}, or split it into several runs."
        )
