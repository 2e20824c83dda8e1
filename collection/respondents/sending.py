"""What is sent for a model's settings. The settings themselves name the run, and never change."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from collection.base.settings import ModelSettings, RunSettings
from collection.respondents.table import server_address
from psychometrics.base.errors import InputError
from psychometrics.base.served_models import quirk, temperature_sent


def as_recorded(model: ModelSettings) -> dict[str, Any]:
    return vars(model) | {"base_url": server_address(model)}


def as_sent(model: ModelSettings) -> ModelSettings:
    """With the parameters that its provider takes, under the names that it knows."""
    if model.verbatim:
        return model
    recorded = as_recorded(model)
    changes: dict[str, Any] = {
        "temperature": temperature_sent(recorded),
        "api_version": quirk(recorded, "api_version") or model.api_version,
    }
    if name := quirk(recorded, "token_limit"):
        limit = model.max_completion_tokens or model.max_tokens
        changes |= {"max_tokens": None, "max_completion_tokens": None, name: limit}
    if model.format == "probabilities" and (most := quirk(recorded, "most_logprobs")):
        changes["top_logprobs"] = min(model.top_logprobs, most)
    return replace(model, **changes)


def sent_record(settings: RunSettings) -> dict[str, Any]:
    """The parameters that requests carry: by model, and by each arm that sets its own."""
    arms = settings.experiment.arms
    own = {
        name: each
        for name, each in models_by_arm(settings).items()
        if arms[name].changes_parameters
    }
    usual = [settings.model.changed(arm.model, {}) for arm in arms.values()] or [settings.model]
    record = {"sent": {each.name or "": _carried(each) for each in usual if server_address(each)}}
    return record | ({"sent_by_arm": {name: _carried(own[name]) for name in own}} if own else {})


def _carried(model: ModelSettings) -> dict[str, Any]:
    model = as_sent(model)
    return (
        model.sent_parameters()
        | ({"top_logprobs": model.top_logprobs} if model.format == "probabilities" else {})
        | ({"api_version": model.api_version} if model.api_version else {})
    )


def models_by_arm(settings: RunSettings) -> dict[str, ModelSettings]:
    arms = settings.experiment.arms.items()
    return {name: settings.model.changed(arm.model, arm.own_parameters()) for name, arm in arms}


def models_asked(settings: RunSettings) -> list[ModelSettings]:
    """The run's model, as each arm asks it."""
    return list(models_by_arm(settings).values()) or [settings.model]


def as_begun(settings: RunSettings, stored: Mapping[str, Any]) -> RunSettings:
    """A run that has replies goes on sending what it sent. `stored` is its last start's settings.

    A record without `verbatim` is from a version that sent every parameter as it was set.
    """
    models = [replace(each, verbatim=None) for each in models_asked(settings)]
    if not stored or all(as_sent(each) == each for each in models):
        return settings
    verbatim = stored["model"].get("verbatim", True)
    if settings.model.verbatim not in (None, bool(verbatim)):
        raise InputError(
            f"This run began with model.verbatim={str(bool(verbatim)).lower()}, and its replies "
            "cannot be mixed with others. Leave the setting out, or choose another out=."
        )
    return replace(settings, model=replace(settings.model, verbatim=verbatim))
