"""The factors of `experiment.cross` and their levels, typed and checked."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from keyword import iskeyword
from math import prod
from typing import Any, cast

from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from collection.base.settings import LISTED, Arm, as_literals
from psychometrics.answers.response_table import ITEM_COLUMN, KEY_COLUMNS
from psychometrics.answers.tasks import COLUMNS
from psychometrics.base.errors import InputError, did_you_mean

MOST_CELLS = 256
_OUR_COLUMNS = {
    *(*KEY_COLUMNS, *COLUMNS, "attempts", "reason", "valid_mass", "reported_model"),
    *("items", "also", "role", "changed", "version", "subscale", "score", "dialogue", "step"),
    "history",
}
_MISSING_TO_PANDAS_OR_R = {"", "na", "n/a", "#n/a", "#na", "<na>", "nan", "-nan", "null"}

_KEYS = [each.name for each in fields(Arm) if each.name != "levels"]


@dataclass(frozen=True)
class Level:
    arm: Arm
    when: Mapping[tuple[str, str], Arm] = field(default_factory=dict)
    """By another factor and its level, what it sets instead, such as a translated persona."""


Factors = Mapping[str, Mapping[str, Level]]


def factors_of(cross: Mapping[str, Any], listed: Mapping[str, Arm]) -> Factors:
    """The `listed` arms, if there are any, are the first factor."""
    factors = {LISTED: {name: Level(arm) for name, arm in listed.items()}} if listed else {}
    for factor, given in cross.items():
        _check_name(factor, {name.lower() for name in factors})
        if len(levels := _named(given, f"cross.{factor}")) < 2:
            raise InputError(f"The factor {factor} needs at least two levels.")
        factors[factor] = {
            name: _level(each, f"cross.{factor}.{name}") for name, each in levels.items()
        }
    if (count := prod(map(len, factors.values()))) > MOST_CELLS:
        raise InputError(
            f"This experiment has {count:,} cells, and the limit is {MOST_CELLS}. Drop a factor "
            "or some levels."
        )
    for factor in factors:
        _check_levels(factor, factors)
    return factors


def _named(given: Any, place: str) -> dict[str, Any]:
    if not isinstance(given, dict | None):
        raise InputError(
            f"{place} must be a mapping. Write factors as in `heat: {{plain: {{}}, warm: "
            "{temperature: 1}}`."
        )
    return {str(name): value for name, value in (given or {}).items()}


def _level(given: Any, place: str) -> Level:
    own = _named(given, place)
    when = {
        (factor, level): _arm(_named(each, at := f"{place}.when.{factor}.{level}"), at)
        for factor, levels in _named(own.pop("when", None), f"{place}.when").items()
        for level, each in _named(levels, f"{place}.when.{factor}").items()
    }
    return Level(_arm(own, place), when)


def _arm(given: dict[str, Any], place: str) -> Arm:
    for key in sorted(given.keys() - _KEYS):
        way_out = did_you_mean(key, [*_KEYS, "when"]) or f" It takes {', '.join(_KEYS)}."
        raise InputError(f"{place} cannot set `{key}`.{way_out}")
    try:
        return cast(Arm, OmegaConf.to_object(OmegaConf.merge(Arm, as_literals(given))))
    except (OmegaConfBaseException, TypeError) as error:
        at = getattr(error, "full_key", None)
        raise InputError(f"{place}{f'.{at}' * bool(at)}: {str(error).splitlines()[0]}.") from None


def _check_name(factor: str, others: set[str]) -> None:
    if not (factor.isascii() and factor.isidentifier()) or iskeyword(factor):
        raise InputError(
            f"The factor {factor!r} cannot stand in a formula. Name it with letters, digits and _, "
            "beginning with a letter, and not as a Python keyword."
        )
    if factor.lower() in _OUR_COLUMNS | others or ITEM_COLUMN.fullmatch(factor.lower()):
        raise InputError(
            f"The factor {factor} would become a column, but that name is taken. Choose another, "
            f"such as {factor}_level."
        )


def _check_levels(factor: str, factors: Factors) -> None:
    seen = set()
    for name, level in factors[factor].items():
        if name.strip().lower() in _MISSING_TO_PANDAS_OR_R or name == "None":
            raise InputError(
                f"The factor {factor} has a level {name!r}, which pandas or R would read as "
                "missing. Give it another name, such as none."
            )
        if "+" in name or name != name.strip() or not name.isprintable() or name.lower() in seen:
            raise InputError(
                f"The factor {factor} has a level {name!r}. Give each a name of its own, on one "
                "line and without +, which joins them in an arm's name."
            )
        seen.add(name.lower())
        others = [f"{each}: {n}" for each in factors if each != factor for n in factors[each]]
        for unknown in sorted(set(map(": ".join, level.when)).difference(others)):
            raise InputError(
                f"The level {name} of {factor} has `when` for {unknown!r}, which is no level of "
                f"another factor.{did_you_mean(unknown, others)}"
            )
