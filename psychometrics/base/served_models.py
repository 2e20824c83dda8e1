"""What providers make of a request's parameters, as of December 2026 (docs/providers.md).

`collection` decides by it what to send, and the report what it may say of a temperature.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Quirk:
    server: str = ""
    """A pattern for the key's variable, the address and the API. Blank for any server."""
    name: str = ""
    """A pattern for the model's name."""
    unless: str | None = None
    """A pattern for the settings that lift it, written as `name=value`."""
    no_temperature: str | None = None
    """Why the presets' temperature is not sent."""
    ignores_temperature: str | None = None
    """Why one that was sent may have had no effect."""
    token_limit: str | None = None
    """The one name under which the limit is sent."""
    most_logprobs: int | None = None
    api_version: str | None = None


# Whoever runs open weights applies the parameters, whatever the model is called.
_HOSTED = r"^(?!.*(LLAMA_|VLLM_|TOGETHER_|:11434\b))"
# The older models are listed, so that a model yet to come counts as a newer one.
_OLDER_CLAUDE = r"claude\D*([123]\b|4(?![.-]([7-9]|\d\d)\b))"
_OLDER_GEMINI = r"gemini-([12]\b|3(?![.-]\d\b)|3[.-][01]\b|3[.-]5-flash(?!-lite))"
_GPT_5_AND_LATER = r"(gpt-[5-9]|o\d)\b"
_REASONS_BY_DEFAULT = rf"^(?!gpt-5\.[1-4]\b|.*-chat){_GPT_5_AND_LATER}"
_GPT = "OpenAI's models take no temperature while they reason"
_CLAUDE = "Claude models after Opus 4.6 take no temperature"
_GEMINI = "Gemini models from 3.6 Flash and 3.5 Flash-Lite on ignore a temperature"

QUIRKS = (
    Quirk(r"ANTHROPIC_|anthropic\.com", rf"^(?!.*{_OLDER_CLAUDE})", no_temperature=_CLAUDE),
    Quirk(
        _HOSTED,
        rf"(^|[/.~])(?!{_OLDER_CLAUDE})claude-",
        no_temperature=_CLAUDE,
        ignores_temperature=_CLAUDE,  # Anthropic rejects one, and routers drop it.
    ),
    Quirk(
        _HOSTED,
        rf"(^|/)(?!{_OLDER_GEMINI})gemini-",
        no_temperature=_GEMINI,
        ignores_temperature=_GEMINI,
    ),
    Quirk(
        _HOSTED,
        r"(^|/)deepseek-(?!chat|coder|v[23])",
        unless=r"thinking=.*disabled|reasoning_effort=none",
        ignores_temperature="DeepSeek's API ignores a temperature in thinking mode, its default",
    ),
    Quirk(
        r"OPENROUTER_|openrouter\.ai",
        rf"^openai/{_GPT_5_AND_LATER}",
        no_temperature="OpenRouter may have no host that takes a temperature for this model",
    ),
    Quirk("OPENAI_", f"^{_GPT_5_AND_LATER}", r"reasoning_effort=[Nn]one", no_temperature=_GPT),
    Quirk("AZURE_", _REASONS_BY_DEFAULT, "reasoning_effort=none", no_temperature=_GPT),
    # Such a model's own preset, which requires a key, sets no temperature: a 0 is the user's.
    Quirk(
        "OPENAI_",
        _REASONS_BY_DEFAULT,
        unless="reasoning_effort=none|key_required=True",
        no_temperature=_GPT,
    ),
    # Each lacks max_completion_tokens, or has a preset whose max_tokens would contradict it.
    Quirk(
        r"LLAMA_|:11434\b|VLLM_|ANTHROPIC_|TOGETHER_|deepseek\.com|api=completions",
        token_limit="max_tokens",
    ),
    Quirk("OPENAI_", f"^{_GPT_5_AND_LATER}", token_limit="max_completion_tokens"),
    Quirk(_HOSTED, rf"(^|/){_GPT_5_AND_LATER}", most_logprobs=5),
    Quirk(r"AZURE_|\.azure\.com|api\.openai\.com.*api=completions", most_logprobs=5),
    Quirk("AZURE_", unless=r"reasoning_effort=None|api_version=(?!2024-10-21)", api_version="v1"),
)


def quirk(model: Mapping[str, Any], field: str) -> Any:
    """That field of the first quirk which has it and fits a model's settings, or None."""
    return next(filter(None, (getattr(each, field) for each in _fitting(model))), None)


def _fitting(model: Mapping[str, Any]) -> Iterator[Quirk]:
    if not model.get("base_url"):
        return
    server = f"{model.get('key_variable')} {model['base_url']} api={model.get('api')}"
    given = {**model, **model.get("parameters", {})}
    settings = "\n".join(f"{name}={value}" for name, value in given.items())
    for each in QUIRKS:
        if (
            re.search(each.server, server)
            and re.search(each.name, (model.get("name") or "").lower())
            and not (each.unless and re.search(each.unless, settings))
        ):
            yield each


def temperature_sent(model: Mapping[str, Any]) -> float | None:
    """Any other than the presets' 0 is the user's own, and is sent whatever comes of it."""
    temperature = model.get("temperature")
    is_withheld = temperature == 0 and not model.get("verbatim") and quirk(model, "no_temperature")
    return None if is_withheld else temperature


def temperatures(record: Mapping[str, Any]) -> dict[str, tuple[float | None, str | None]]:
    """For each model of a run's record, the temperature sent, and why it may have had no effect.

    An alias counts as the name that the server gave. Where arms set parameters, they are the keys.
    """
    settings = record.get("settings", {})
    # A record without `verbatim` is from a version that sent every parameter as it was set.
    model = {"verbatim": True, **settings.get("model", {})}
    arms = settings.get("experiment", {}).get("arms") or {"": {}}
    names = {arm: own.get("model") or model.get("name", "") for arm, own in arms.items()}
    aliases = record.get("reported_models", ()) if len(set(names.values())) == 1 else ()
    by_arm, found = record.get("sent_by_arm", {}), {}
    for arm, name in names.items():
        own = model | by_arm.get(arm, {})
        doubts = (quirk(own | {"name": each}, "ignores_temperature") for each in (name, *aliases))
        expected = {"temperature": temperature_sent(model | {"name": name})}
        sent = by_arm.get(arm, record.get("sent", {}).get(name, expected))
        found[arm if by_arm else name] = sent.get("temperature"), next(filter(None, doubts), None)
    if not by_arm:
        return found
    return {
        _in_short([arm for arm in found if found[arm] == value], arms): value
        for value in found.values()
    }


def _in_short(names: list[str], arms: Mapping[str, Any]) -> str:
    """The level of a factor that just these arms have, or else their names."""
    for factor, level in arms[names[0]].get("levels", {}).items():
        if names == [name for name, arm in arms.items() if arm["levels"][factor] == level]:
            return f"the level {level}"
    return ", ".join(names)
