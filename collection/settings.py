"""The typed schemas that the files in conf/ and every override are checked against."""

import math
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from hydra.core.config_store import ConfigStore
from omegaconf import MISSING

from collection.keys import refuse_secret
from psychometrics.errors import InputError

FORMATS = {"openai": ("text",), "flan": ("probabilities",)}
"""The ways of asking that each provider has."""

_LONGEST_FILE_NAME = 255
_NAMED_PARAMETERS = (
    *("temperature", "top_p", "max_tokens", "max_completion_tokens", "reasoning_effort"),
)
_OUR_PARAMETERS = {"model", "messages", "stream", "n", *_NAMED_PARAMETERS}


@dataclass
class ModelSettings:
    """Who is asked, and how. A parameter that is null is not sent."""

    provider: str = "openai"
    name: str | None = None
    format: str = "text"
    base_url: str | None = None
    base_url_variable: str | None = None
    """An environment variable that gives the address when `base_url` does not."""
    key_variable: str | None = None
    """The environment variable that holds the key. The key itself is never a setting."""
    key_required: bool = False
    temperature: float | None = None
    top_p: float | None = None
    max_tokens: int | None = None
    max_completion_tokens: int | None = None
    reasoning_effort: str | None = None
    parameters: dict[str, Any] = field(default_factory=dict)
    """Further fields of the request's body."""
    compute_type: str | None = None
    """The precision of the embedded model."""
    concurrency: int = 8
    retries: int = 5
    """Further tries of a call that fails in passing."""
    timeout: float = 300
    moved: bool = False
    """Says that the server of a stored run is the same one at another address."""

    def sent_parameters(self) -> dict[str, Any]:
        named = {name: getattr(self, name) for name in _NAMED_PARAMETERS}
        return {
            name: value for name, value in (named | self.parameters).items() if value is not None
        }


@dataclass
class Source:
    source: str = MISSING
    """A built-in name, or a user's file."""


@dataclass
class Experiment:
    name: str = MISSING


@dataclass
class Design:
    per_factor: int = 5
    orders: int = 10
    default_orders: int = 50
    repeats: int = 1
    shared_orders: bool = False


@dataclass
class RunSettings:
    model: ModelSettings = field(default_factory=ModelSettings)
    scale: Source = field(default_factory=Source)
    situations: Source = field(default_factory=Source)
    experiment: Experiment = field(default_factory=Experiment)
    emotions: list[str] = field(default_factory=list)
    """Empty for all."""
    design: Design = field(default_factory=Design)
    reasks: int = 2
    """How often an unreadable reply is asked again."""
    seed: int = 0
    out: str | None = None
    analyse: bool = True


@dataclass
class FetchSettings:
    """`fetch` takes its addresses from the environment, and has no settings."""


ConfigStore.instance().store("run_schema", RunSettings)
ConfigStore.instance().store("fetch_schema", FetchSettings)


def check(settings: RunSettings) -> None:
    """Refuse values that have the right type but make no sense."""
    model, design = settings.model, settings.design
    _refuse_secrets(asdict(settings), model.key_variable)
    for name, value, least in (
        ("design.per_factor", design.per_factor, 1),
        ("design.orders", design.orders, 1),
        ("design.default_orders", design.default_orders, 1),
        ("design.repeats", design.repeats, 1),
        ("reasks", settings.reasks, 0),
        ("seed", settings.seed, 0),
        ("model.concurrency", model.concurrency, 1),
        ("model.retries", model.retries, 0),
        ("model.timeout", model.timeout, 0.001),
        ("model.temperature", model.temperature, 0),
        ("model.top_p", model.top_p, 0),
        ("model.max_tokens", model.max_tokens, 1),
        ("model.max_completion_tokens", model.max_completion_tokens, 1),
    ):
        if value is not None and not least <= value < math.inf:
            raise InputError(f"{name} must be a number of at least {least}, not {value}.")
    for name, path in (
        ("scale", settings.scale.source),
        ("situations", settings.situations.source),
    ):
        if any(len(os.fsencode(part)) > _LONGEST_FILE_NAME for part in Path(path).parts):
            raise InputError(f"{name}= takes a built-in name or a file's path, not its content.")
    if settings.out == "":
        raise InputError("out= is empty. Name a folder, or leave the setting out.")
    if model.provider not in FORMATS:
        raise InputError(f"model.provider must be one of: {', '.join(FORMATS)}.")
    if model.format not in FORMATS[model.provider]:
        raise InputError(f"This model takes model.format={' or '.join(FORMATS[model.provider])}.")
    if not (model.name or "").strip():
        raise InputError("Add model.name=NAME, the name under which the server knows the model.")
    if ours := sorted(_OUR_PARAMETERS & model.parameters.keys()):
        raise InputError(f"model.parameters cannot set {ours[0]!r}, which the toolkit controls.")
    if model.provider == "flan" and (sent := model.sent_parameters()):
        raise InputError(f"model=local is read from its probabilities, and takes no {min(sent)}.")


def _refuse_secrets(values: dict[str, Any], key_variable: str | None, prefix: str = "") -> None:
    for name, value in values.items():
        if isinstance(value, dict) and value:
            _refuse_secrets(value, key_variable, f"{prefix}{name}.")
        else:
            refuse_secret(f"{prefix}{name}", "" if value is None else str(value), key_variable)


def public_address(url: str) -> str:
    """A server's address without the parts that can hold credentials."""
    try:
        parts = urlsplit(url.strip())
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise InputError(
            "The server's address (model.base_url or OPENAI_BASE_URL) must look like "
            "http://localhost:8000/v1."
        )
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2].lower()}{parts.path.rstrip('/')}"
