"""Which setting a server's error points to, and the way out."""

import re
from typing import Any

from collection.base.settings import TOKEN_LIMITS, ModelSettings
from collection.respondents.notices import retirement
from collection.respondents.sending import as_sent
from collection.respondents.server import address_of

_UNKNOWN_MODEL = re.compile(
    r"(?i)invalid model|not a valid model|model not exist|model\b.{0,80}(not found|does not exist)"
    r"|model\b.{0,80}has been (deprecated|decommissioned|retired)"
)
_NO_HOST_TAKES_THEM = re.compile(r"(?i)no endpoints.{0,40}(parameters|that support)")
_NO_HOST_IS_ALLOWED = re.compile(r"(?i)no (endpoints|allowed providers).{0,60}(policy|selected)")
_API_VERSION = re.compile(r"(?i)\bapi.version")
_NO_SYSTEM_ROLE = re.compile(
    r"(?i)support.{0,20}'system'"
    r"|(system|developer) (role|instruction).{0,20}not (supported|enabled)"
)
_FORMAT_PARAMETERS = {
    "json": ("response_format", "json_schema"),
    "probabilities": ("top_logprobs", "logprobs"),
}


def wrong_setting(
    model: ModelSettings, status: int, error: dict[str, Any], said: str
) -> str | None:
    """For an error that no waiting mends. None if it may be the fault of this one prompt."""
    address = address_of(model)
    if "not a chat model" in said:
        return f"{model.name} is not a chat model. Use model=completions model.name=NAME."
    if _NO_HOST_TAKES_THEM.search(said):
        return f"No host of {model.name} takes all the parameters ({said}). {_do_without(model)}"
    if _NO_HOST_IS_ALLOWED.search(said):
        return (
            f"No host of {model.name} is allowed ({said}). Check the account's privacy and "
            "provider settings."
        )
    if model.provider == "azure" and _API_VERSION.search(said):
        return f"The server rejects the API version ({said}). Use model.api_version=v1."
    if status == 404 and model.provider == "azure":
        return (
            f"{address} has no deployment {model.name!r} ({said}). Check model.name=, which is "
            "the deployment's name, or try model.api_version=v1."
        )
    if status == 404 or error.get("code") == "model_not_found" or _UNKNOWN_MODEL.search(said):
        return (
            f"{address} has no model {model.name!r} for you ({said}). Check model.name= and the "
            f"address (most end in /v1). {retirement(model) or 'The model may be retired.'}"
        )
    if status == 401 or re.search(r"(?i)api.key", said):
        # Not the server's own words, which often quote part of the key.
        return (
            f"{address} refused the key (HTTP {status}). Set "
            f"{model.key_variable or 'model.key_variable='} to a key that may use {model.name}."
        )
    words = [error.get("param"), *re.findall(r"\w+", said)] if status in (400, 403, 422) else []
    for word in filter(lambda each: isinstance(each, str), words):
        if way_out := _for_a_parameter(model, str(word), said, is_forbidden=status == 403):
            return f"The server rejects {word} ({said}). {way_out}"
    if _NO_SYSTEM_ROLE.search(said):
        return f"The server rejects the system message ({said}). Use model.system_role=user."
    return None


def _for_a_parameter(
    model: ModelSettings, name: str, said: str, *, is_forbidden: bool
) -> str | None:
    if name in _FORMAT_PARAMETERS.get(model.format, ()):
        if model.format == "json":
            return "Use model.format=text."
        most = re.search(r"(?:equal to|at most|maximum of|allowed:|<=|\[0,|0 and) ?(\d+)", said)
        fewer = f"model.top_logprobs={most[1]}" if most else "a lower model.top_logprobs="
        return f"Use {fewer}, or model.format=text."
    if is_forbidden or name not in as_sent(model).sent_parameters():
        return None
    if name in TOKEN_LIMITS and model.max_completion_tokens and model.max_tokens:
        return "Change model.max_completion_tokens=, or set only one limit: model.max_tokens=null."
    if name in TOKEN_LIMITS:
        given, other = TOKEN_LIMITS if model.max_tokens else TOKEN_LIMITS[::-1]
        if other in said and other != name:
            return f"Use model.{given}=null model.{other}={getattr(model, given)}."
        name = given
    return f"Change it, or leave it out with {_unsetting(model, name)}."


def _do_without(model: ModelSettings) -> str:
    names = [name for name in as_sent(model).sent_parameters() if name != "provider"]
    ways = [_unsetting(model, name) for name in names]
    ways += ["model.format=text"] * (model.format != "text")
    return f"Try {', '.join(ways) or 'another model'}."


def _unsetting(model: ModelSettings, name: str) -> str:
    return f"model.{'parameters.' * (name in model.parameters)}{name}=null"
