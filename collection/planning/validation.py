"""Refuses settings that have the right type but make no sense, alone or together."""

import math
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, replace
from operator import attrgetter
from pathlib import Path

from collection.base.keys import refuse_secrets
from collection.base.settings import NAMED_PARAMETERS, TOKEN_LIMITS, Arm, ModelSettings, RunSettings
from collection.kinds.table import KINDS, kind_of
from collection.respondents.sending import as_sent, models_asked, models_by_arm
from collection.respondents.table import provider_of
from psychometrics.base.errors import InputError, did_you_mean
from psychometrics.scales import load_scale
from psychometrics.scales.translations import original_id

_LEAST = {
    **{f"design.{name}": 1 for name in ("per_factor", "orders", "default_orders", "repeats")},
    **{"reasks": 0, "seed": 0, "give_up_after": 1, "budget": 0, "batch_size": 1, "batch_poll": 0},
    **{"model.concurrency": 1, "model.retries": 0, "model.timeout": 0.001},
    **{"model.temperature": 0, "model.top_p": 0, "model.top_logprobs": 2},
    **{"model.max_tokens": 1, "model.max_completion_tokens": 1, "model.items_per_prompt": 1},
    **{"model.requests_per_minute": 0.01, "model.tokens_per_minute": 1},
    **{f"model.prices.{name}": 0 for name in ("input", "output", "batch")},
    "appraisal.stories": 1,
}
_CHOICES = {
    "api": ("chat", "completions"),
    "system_role": ("system", "developer", "user"),
}
_FIELD_OF_FORMAT = {"json": "response_format", "probabilities": "logprobs"}
_OUR_PARAMETERS = {"model", "messages", "prompt", "stream", "n", "best_of", *NAMED_PARAMETERS}
_LONGEST_FILE_NAME = 255
_LARGEST_BATCH = 50_000


def check(settings: RunSettings) -> None:
    refuse_secrets(asdict(settings), settings.model.key_variable)
    require_at_least(settings, _LEAST)
    for name in ("scale", "situations"):
        parts = Path(getattr(settings, name).source).parts
        if any(len(os.fsencode(part)) > _LONGEST_FILE_NAME for part in parts):
            raise InputError(f"{name}= takes a built-in name or a file's path, not its content.")
    if settings.out == "":
        raise InputError("out= is empty. Name a folder, or leave the setting out.")
    _check_model(settings.model)
    _check_way_of_asking(settings.model)
    _check_money(settings)
    _check_experiment(settings)
    for name, model in models_by_arm(settings).items():
        if (arm := settings.experiment.arms[name]).changes_parameters:
            with in_terms_of_arm(name, arm):
                _check_parameters(settings, arm, model)


@contextmanager
def in_terms_of_arm(name: str, arm: Arm) -> Iterator[None]:
    """An arm's parameters pass the model's checks, but are not set under `model`."""
    try:
        yield
    except InputError as error:
        own = "|".join(map(re.escape, arm.own_parameters()))
        message = re.sub(rf"\bmodel\.(?=parameters\b|({own})\b)", "", str(error))
        raise InputError(f"In the arm {name}: {message}") from None


def _check_parameters(settings: RunSettings, arm: Arm, model: ModelSettings) -> None:
    require_at_least(replace(settings, model=model), _LEAST)
    _check_model(replace(model, parameters=model.parameters | arm.parameters))
    _check_way_of_asking(model)
    idle = arm.own_parameters().keys() & {"temperature", "top_p", *TOKEN_LIMITS}
    if model.format == "probabilities" and idle:
        raise InputError(
            f"Answers are drawn from the probabilities as they come, so {min(idle)} cannot be "
            "varied. Use model.format=text or json."
        )
    if (version := as_sent(model).api_version) != as_sent(settings.model).api_version:
        raise InputError(f"Its parameters need model.api_version={version}.")


def require_at_least(settings: object, bounds: Mapping[str, float]) -> None:
    for name, least in bounds.items():
        if (value := attrgetter(name)(settings)) is not None and not least <= value < math.inf:
            raise InputError(f"{name} must be a number of at least {least}, not {value}.")


def _check_model(model: ModelSettings) -> None:
    for name, choices in _CHOICES.items():
        if getattr(model, name) not in choices:
            guess = did_you_mean(getattr(model, name), choices)
            raise InputError(f"model.{name} must be one of: {', '.join(choices)}.{guess}")
    provider_of(model).check(model)
    if not (model.name or "").strip():
        raise InputError("Add model.name=NAME, the name under which the server knows the model.")
    if ours := sorted(_OUR_PARAMETERS & model.parameters.keys()):
        raise InputError(f"model.parameters cannot set {ours[0]!r}, which the toolkit controls.")


def _check_way_of_asking(model: ModelSettings) -> None:
    if model.format not in (formats := provider_of(model).formats):
        guess = did_you_mean(model.format, formats)
        raise InputError(f"This model takes model.format={' or '.join(formats)}.{guess}")
    if model.format == "probabilities" and model.items_per_prompt not in (None, 1):
        raise InputError("Probabilities are read one item a prompt. Leave out items_per_prompt.")
    if model.api == "completions" and (model.format == "json" or not model.max_tokens):
        raise InputError(
            "A completion model takes no JSON schema, and needs model.max_tokens=, as the API's "
            "own limit is 16."
        )
    for name in model.ignores:
        if name in model.sent_parameters() or name == _FIELD_OF_FORMAT.get(model.format):
            raise InputError(
                f"This provider ignores {name} silently, so the recorded settings would be wrong. "
                "Leave it out, or add model.ignores=[] if the provider has changed."
            )


def _check_money(settings: RunSettings) -> None:
    model, prices = settings.model, settings.model.prices
    if not prices.are_set and {settings.budget, prices.input, prices.output} != {None}:
        raise InputError(
            "Costs need both model.prices.input= and model.prices.output=, each for a million "
            "tokens."
        )
    limited = all(each.max_tokens or each.max_completion_tokens for each in models_asked(settings))
    if settings.budget is not None and not (limited or model.format == "probabilities"):
        raise InputError(
            "budget= needs a limit on each reply, or one call could cost anything. Add "
            "model.max_completion_tokens=500, or some thousands for a model that reasons."
        )
    if settings.batch and (not provider_of(model).batches or settings.batch_size > _LARGEST_BATCH):
        raise InputError(
            f"batch=true needs a server with OpenAI's Batch API, which takes {_LARGEST_BATCH:,} "
            "calls a batch."
        )


def _check_experiment(settings: RunSettings) -> None:
    experiment, model = settings.experiment, settings.model
    chosen = kind_of(settings)
    for kind in KINDS.values():
        (kind.check if kind is chosen else kind.check_unused)(settings)
    if len({name.strip().casefold() for name in experiment.arms} - {"", "na"}) < len(
        experiment.arms
    ):
        raise InputError("Each arm needs a name of its own, which is neither blank nor NA.")
    for name, arm in experiment.arms.items():
        where = f"experiment.arms.{name}"
        if arm.introduction is not None and "{situation}" not in arm.introduction:
            raise InputError(f"{where}.introduction needs {{situation}} where the text goes.")
        if arm.items_per_prompt is not None and arm.items_per_prompt < 1:
            raise InputError(f"{where}.items_per_prompt must be at least 1.")
        if arm.model and not provider_of(model).arm_models:
            raise InputError(f"{where}.model is for servers. Make a run of each model instead.")
        if arm.model and settings.batch:
            raise InputError(f"A batch takes one model, so {where}.model needs batch=false.")
    for contrast in experiment.contrasts:
        named = {contrast.first, contrast.second} - {None}
        if not named <= experiment.arms.keys() or contrast.first == contrast.second:
            raise InputError(
                f"A contrast has first: {contrast.first} and second: {contrast.second}. It takes "
                f"different arms from: {', '.join(experiment.arms)}."
            )
        sources = {
            experiment.arms[name].scale or settings.scale.source for name in filter(None, named)
        }
        # Contrasts that the user did not choose are left to the report, which says what is amiss.
        is_chosen = not experiment.cross and "experiment" not in settings.earlier.parts
        if is_chosen and len(sources) > 1 and not _are_one_in_translation(sources):
            raise InputError(
                f"The contrast of {contrast.first} needs arms of one scale, or of a scale and its "
                "translation."
            )


def _are_one_in_translation(sources: set[str]) -> bool:
    scales = [load_scale(source) for source in sources]
    originals = set(map(original_id, scales))
    return len(originals) == 1 and any(each.translates for each in scales)
