"""Refuses sampling parameters that a server would reject or change, or that can only be a slip."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from collection.base.settings import ModelSettings, RunSettings
from collection.planning.validation import in_terms_of_arm
from collection.respondents.sending import as_recorded, as_sent, models_by_arm
from collection.respondents.table import server_address
from psychometrics.base.errors import InputError
from psychometrics.base.served_models import quirk


class _Range(NamedTuple):
    parameter: str
    least: float
    most: float
    server: str = ""
    """A pattern for the address. Blank for every model."""
    where: str = ""


_OPENAI = (r"//(api\.openai\.com|[\w.-]+\.openai\.azure\.com)(/|$)", " in OpenAI's API")
_MOST_LOGPROBS = 20
_RANGES = (
    _Range("temperature", 0, 2, *_OPENAI),
    _Range("temperature", 0, 1, r"//api\.anthropic\.com/", " at Anthropic, which caps it silently"),
    # Our own bound. llama.cpp has none, and with min_p some studies go well above 2.
    _Range("temperature", 0, 10),
    _Range("top_p", 0, 1),
    _Range("top_logprobs", 0, _MOST_LOGPROBS, *_OPENAI),
    _Range("frequency_penalty", -2, 2, *_OPENAI),
    _Range("presence_penalty", -2, 2, *_OPENAI),
)


def check_ranges(settings: RunSettings, stored: Mapping[str, Any]) -> None:
    """`stored` has the settings of a run that has replies, which keeps the values it began with."""
    for role, model in (("model", settings.model), ("judge", settings.judge)):
        if model and not model.verbatim:
            _check(role, model, stored.get(role) or {})
    begun = stored.get("experiment", {}).get("arms", {})
    for name, model in models_by_arm(settings).items():
        arm = settings.experiment.arms[name]
        if arm.changes_parameters and name not in begun and not model.verbatim:
            with in_terms_of_arm(name, arm):
                _check("model", model, stored.get("model") or {})
                if arm.temperature is not None:
                    _require_an_effect(model)


def _require_an_effect(model: ModelSettings) -> None:
    """Arms that differ only in what the server drops would be compared as if they differed."""
    recorded = as_recorded(model) | {"key_required": False}  # Its own preset is no exception.
    if why := quirk(recorded, "no_temperature") or quirk(recorded, "ignores_temperature"):
        raise InputError(
            f"{why}, so an arm cannot set one for {model.name}. Choose another model, or add "
            "model.verbatim=true if you know that it has an effect."
        )


def _check(role: str, model: ModelSettings, stored: Mapping[str, Any]) -> None:
    given, begun = model.sent_parameters(), {**stored, **stored.get("parameters", {})}
    if model.format == "probabilities" and model.top_logprobs > _MOST_LOGPROBS:
        given["top_logprobs"] = as_sent(model).top_logprobs
    for name, least, most, server, where in _RANGES:
        value = given.get(name)
        if not isinstance(value, int | float) or least <= value <= most or value == begun.get(name):
            continue
        if not server or re.search(server, server_address(model) or ""):
            setting = f"{role}{'.parameters' * (name in model.parameters)}.{name}"
            raise InputError(
                f"{setting} must be from {least} to {most}{where}, not {value:g}. If you mean it, "
                f"add {role}.verbatim=true."
            )
