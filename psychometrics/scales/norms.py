"""People's scores on a subscale, as a scale's file gives them."""

from collections.abc import Callable
from math import isfinite, nan, sqrt
from typing import Any

from psychometrics.base.errors import InputError, did_you_mean
from psychometrics.base.yaml_files import as_mapping, as_text, as_whole, with_known_keys
from psychometrics.scales.scale import Norm, Scale

_FORM = "{name: students, mean: 3.2, sd: 0.8, n: 250}"
_ROUNDING = 0.05
"""A published mean or SD may have only one decimal."""


def norms_of(
    given: Any, scale: Scale, subscale_id: Callable[[str], str]
) -> dict[str, tuple[Norm, ...]]:
    """By subscale. Each has one norm, or a list of them."""
    found: dict[str, tuple[Norm, ...]] = {}
    for name, listed in as_mapping(given, "norms").items():
        if (subscale := subscale_id(name)) not in scale.subscales:
            raise InputError(
                f"norms has {name!r}, which is no subscale.{did_you_mean(name, scale.subscales)} "
                f"Put each norm under one of: {', '.join(scale.subscales)}."
            )
        try:
            own = tuple(map(_norm, listed if isinstance(listed, list | tuple) else [listed]))
            own = (*found.get(subscale, ()), *own)
            if len({each.name.casefold() for each in own}) < len(own):
                raise InputError("give each a name of its own.")
            for each in own:
                _require_possible(each, *scale.bounds(subscale))
        except InputError as error:
            raise InputError(f"in the norms of {name}, {error}") from None
        found[subscale] = own
    return {subscale: own for subscale, own in found.items() if own}


def _norm(given: Any) -> Norm:
    if not isinstance(given, dict):
        raise InputError(f"write each as {_FORM}.")
    if any(str(key).isdecimal() for key in given):
        raise InputError(f"a number holds a comma. Write each as {_FORM}.")
    given = with_known_keys(given, ("name", "mean", "sd", "n", "source"))
    norm = Norm(
        as_text(given.get("name", ""), "name") or "people",
        _as_number(given.get("mean"), "mean"),
        _as_number(given.get("sd"), "sd"),
        as_whole(given.get("n"), "n, the number of people,"),
        as_text(given.get("source", ""), "source"),
    )
    if norm.sd <= 0 or norm.n < 2:
        raise InputError("sd must be above 0, and n at least 2.")
    return norm


def _as_number(value: Any, what: str) -> float:
    try:
        number = float(value)
    except (TypeError, ValueError):
        number = nan
    if not isfinite(number):
        raise InputError(f"{what} must be a number, such as 3.25.")
    return number


def _require_possible(norm: Norm, low: float, high: float) -> None:
    """Scores vary most when all are at the two ends (the Bhatia-Davis inequality)."""
    room = (high - norm.mean + _ROUNDING) * (norm.mean - low + _ROUNDING)
    if not low <= norm.mean <= high:
        impossible = f"a mean of {norm.mean:g}"
    elif norm.sd > sqrt(room * norm.n / (norm.n - 1)) + _ROUNDING:
        impossible = f"an sd of {norm.sd:g} around {norm.mean:g}"
    else:
        return
    raise InputError(
        f"{norm.name} has {impossible}, but scores run from {low:g} to {high:g}. Check low and "
        "high, and whether the norm is of sums or of means (`scoring: mean`)."
    )
