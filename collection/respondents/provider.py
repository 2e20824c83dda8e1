"""What the rest of the package may know of a way to reach a model."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Literal, Protocol

from collection.base.requests import Reply, Request
from collection.base.settings import ModelSettings
from psychometrics.base.errors import InputError

FUNCTION_ADVICE = "Give a function as model=function model._target_=MODULE.FUNCTION."


class Respondent(Protocol):
    async def answer(self, request: Request, reminder: str | None) -> Reply:
        """Ask once. A failed call is a Reply with an `error`; what would fail every call raises."""

    async def close(self) -> None:
        """Let go of connections. It may be asked again later, in another event loop."""


@dataclass(frozen=True)
class Provider:
    respondent: str
    """As `module:Class`. It is imported only when asked, as most are slow to."""
    formats: tuple[str, ...] = ("text", "json")
    parameters: Collection[str] | None = None
    """Those that it takes; None for any."""
    prompts: Literal["messages", "choices"] = "messages"
    libraries: tuple[str, ...] = ()
    """Those whose versions a run records."""
    batches: bool = False
    arm_models: bool = False
    """Whether each arm may name a model of its own."""
    tuning: Literal["job", "lora"] | None = None
    caveat: str = ""
    """What a report on its questionnaires must say on its first screen."""

    def make(self, model: ModelSettings, function: Callable[..., Any] | None) -> Respondent:
        return resolve_name(self.respondent)(model)

    def prepare(self, respondent: Respondent, models: Iterable[ModelSettings]) -> None:
        """Refuses, before any call, those of the arms' settings that only it can judge."""

    def address(self, model: ModelSettings) -> str | None:
        """As it may be shown and stored; None for a model that has no server."""
        return None

    def check(self, model: ModelSettings) -> None:
        if model._target_:
            raise InputError(FUNCTION_ADVICE)
        taken = self.parameters
        if taken is not None and (unknown := model.sent_parameters().keys() - set(taken)):
            others = ", ".join(taken) or "none, as it is read from its probabilities"
            raise InputError(f"This model takes no {min(unknown)}. Its parameters are: {others}.")

    def check_resume(self, names: Iterable[str], out: Path) -> None:
        """Refuses to go on if the models that the stored replies name have changed since."""
