"""The providers, by `model.provider`. A new one is a module, a row here and a preset."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from collection.base.settings import ModelSettings
from collection.respondents.checkpoints import ADAPTER_WEIGHTS, PACKAGES
from collection.respondents.provider import FUNCTION_ADVICE, Provider, Respondent
from collection.respondents.server import address_of
from psychometrics.base.errors import InputError
from psychometrics.base.files import file_hash


class _Served(Provider):
    def address(self, model: ModelSettings) -> str:
        return address_of(model)


class _Function(Provider):
    def make(self, model: ModelSettings, function: Callable[..., Any] | None) -> Respondent:
        return resolve_name(self.respondent)(model, function)

    def prepare(self, respondent: Any, models: Iterable[ModelSettings]) -> None:
        for model in models:
            respondent.prepare(model)

    def check(self, model: ModelSettings) -> None:
        if not model._target_:
            raise InputError(FUNCTION_ADVICE)


class _Transformers(Provider):
    def check_resume(self, names: Iterable[str], out: Path) -> None:
        """An adapter goes by its folder, whose weights can change. Replies name both."""
        for name in names:
            folder, _, digest = name.rpartition("@")
            weights = Path(folder).expanduser() / ADAPTER_WEIGHTS
            if folder and weights.is_file() and not file_hash(weights).startswith(digest):
                raise InputError(
                    f"{out} holds replies of an earlier adapter in {folder}. Restore it, or choose "
                    "another out=."
                )


_CHAT: dict[str, Any] = {
    "respondent": "collection.respondents.chat:ChatRespondent",
    "formats": ("text", "json", "probabilities"),
    "libraries": ("openai",),
    "arm_models": True,
}
PROVIDERS: dict[str, Provider] = {
    "openai": _Served(**_CHAT, batches=True, tuning="job"),
    "azure": _Served(**_CHAT),
    "flan": Provider(
        "collection.respondents.local:LocalRespondent",
        formats=("probabilities",),
        parameters=(),
        prompts="choices",
        libraries=("ctranslate2",),
        caveat="Flan-T5 rates most feelings lower after any scenario, so its negative affect can "
        "fall where people's rises. This is the model, not the scoring. On the built-in "
        "situations, no small model that we tried moves both PANAS scores clearly as expected.",
    ),
    "python": _Function("collection.respondents.function:FunctionRespondent"),
    "transformers": _Transformers(
        "collection.respondents.hugging_face:TransformersRespondent",
        parameters=("temperature", "top_p", "max_tokens", "max_completion_tokens"),
        libraries=PACKAGES,
        arm_models=True,
        tuning="lora",
    ),
}


def provider_of(model: ModelSettings) -> Provider:
    if model.provider not in PROVIDERS:
        raise InputError(f"model.provider must be one of: {', '.join(PROVIDERS)}.")
    return PROVIDERS[model.provider]


def make_respondent(
    model: ModelSettings,
    function: Callable[..., Any] | None = None,
    asked: Sequence[ModelSettings] = (),
) -> Respondent:
    """`asked` has the model as each arm asks it."""
    respondent = provider_of(model).make(model, function)
    provider_of(model).prepare(respondent, asked or [model])
    return respondent


def server_address(model: ModelSettings) -> str | None:
    return provider_of(model).address(model)
