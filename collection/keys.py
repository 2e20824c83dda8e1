"""Settings are printed and saved to disk, so none may carry a key."""

import os
import re

from psychometrics.errors import InputError

_SECRET_NAME = r"((openai|api)[-_]?)*key|token|password|authorization"
# Shorter values are placeholders, such as "ollama", which a model's name may well contain.
_SHORTEST_KEY = 20


def refuse_secret(name: str, value: str) -> None:
    """Raise if the setting is, or holds, a key. The message never shows the value."""
    last = name.rpartition(".")[2].lower()
    if re.fullmatch(_SECRET_NAME, last):
        problem = f"{name} is not a setting"
    elif last == "key_variable" and not re.fullmatch(r"([A-Z_][A-Z0-9_]*|null)?", value):
        problem = f"{name} takes a variable's name in capitals, not its value"
    elif last == "base_url" and re.search("[@?#]", value):
        problem = f"{name} cannot hold a user name, a password or a query"
    elif re.search(rf"(?i)[{{,]\s*['\"]?({_SECRET_NAME})['\"]?\s*:", value) or _holds_a_key(value):
        problem = f"{name} cannot hold a key"
    else:
        return
    raise InputError(
        f"{problem}, because settings are saved to disk. Put the key in an environment "
        "variable: OPENAI_API_KEY, or another that you name with model.key_variable=NAME."
    )


def _holds_a_key(text: str) -> bool:
    keys = (value.strip() for name, value in os.environ.items() if name.endswith("_API_KEY"))
    return any(len(key) >= _SHORTEST_KEY and key in text for key in keys)
