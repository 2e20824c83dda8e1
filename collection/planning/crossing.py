"""`experiment.cross` as arms: one for each combination of its factors' levels."""

from collections.abc import Iterator, Mapping
from dataclasses import fields, replace
from itertools import product
from typing import Any

from collection.base.settings import LISTED, TOKEN_LIMITS, Arm, Contrast, Experiment, RunSettings
from collection.planning.factors import Factors, Level, factors_of
from psychometrics.base.errors import InputError

_GROUPS = ("parameters", "steps")
_NOT_IN_DEFAULT = ("levels", "introduction", "situations", "emotions", "like_people", "varies")


def expanded(settings: RunSettings) -> RunSettings:
    """With an arm for each cell. Settings that have them already stay as they are."""
    experiment = settings.experiment
    labelled = [name for name, arm in experiment.arms.items() if arm.levels]
    if labelled and not (experiment.cross and len(labelled) == len(experiment.arms)):
        raise InputError(
            f"The arm {labelled[0]} has `levels`, which only the cells of a crossed experiment "
            "have. Give factors and their levels under `cross:`, and no arm beside the cells."
        )
    if labelled or not experiment.cross:
        return settings
    factors = factors_of(experiment.cross, experiment.arms)
    cells = [dict(zip(factors, each, strict=True)) for each in product(*factors.values())]
    arms = {_name(levels): _cell(factors, levels) for levels in cells}
    crossed = replace(experiment, arms=arms, contrasts=list(_contrasts(experiment, cells)))
    return replace(settings, experiment=crossed)


def levels_by_factor(experiment: Experiment) -> dict[str, list[str]]:
    """Of an expanded experiment, in the order in which they were given."""
    cells = [arm.levels for arm in experiment.arms.values()]
    factors = cells[0] if cells else ()
    return {factor: list(dict.fromkeys(cell[factor] for cell in cells)) for factor in factors}


def shared_defaults(experiment: Experiment) -> dict[str, dict[str, str]]:
    """By factor, each level whose Default prompts are an earlier level's in every cell."""
    shared: dict[str, dict[str, str]] = {}
    for factor, levels in levels_by_factor(experiment).items():
        arms = experiment.arms.values()
        asked = [[_in_default(x) for x in arms if x.levels[factor] == each] for each in levels]
        for level, own in zip(levels, asked, strict=True):
            if (first := levels[asked.index(own)]) != level:
                shared.setdefault(factor, {})[level] = first
    return shared


def _in_default(arm: Arm) -> dict[str, Any]:
    return {name: value for name, value in _set_by(arm).items() if name not in _NOT_IN_DEFAULT}


def _name(levels: Mapping[str, str]) -> str:
    return "+".join(levels.values())


def _set_by(arm: Arm) -> dict[str, Any]:
    """By name, and each further parameter and step apart."""
    unset = Arm()
    own = {each.name: getattr(arm, each.name) for each in fields(Arm)}
    parts = {
        f"{group}.{name}": value for group in _GROUPS for name, value in own.pop(group).items()
    }
    return {name: value for name, value in own.items() if value != getattr(unset, name)} | parts


def _in_cell(level: Level, levels: Mapping[str, str]) -> dict[str, Any]:
    changes = _set_by(level.arm)
    for place in filter(level.when.__contains__, levels.items()):
        changes |= _set_by(level.when[place])
    return changes


def _cell(factors: Factors, levels: dict[str, str]) -> Arm:
    own: dict[str, Any] = {}
    setters: dict[str, str] = {}
    for factor, level in levels.items():
        for name, value in _in_cell(factors[factor][level], levels).items():
            earlier = setters.setdefault("a token limit" if name in TOKEN_LIMITS else name, factor)
            if earlier == factor:
                own[name] = value
            elif name == "system":
                own[name] += f" {value}"
            elif name == "given":
                own[name] = list(dict.fromkeys([*own[name], *value]))
            else:
                raise InputError(
                    f"The factors {earlier} and {factor} both set {name} in the cell "
                    f"{_name(levels)}. Set it in one, with `when` where it depends on the other."
                )
    for name in [each for each in own if "." in each]:
        group, _, part = name.partition(".")
        own.setdefault(group, {})[part] = own.pop(name)
    return replace(Arm(**own), levels=levels)


def _contrasts(experiment: Experiment, cells: list[dict[str, str]]) -> Iterator[Contrast]:
    """Between cells that differ in one factor, unless the experiment names its own cells."""
    listed = [each for each in experiment.contrasts if _is_among(each, experiment.arms)]
    if len(listed) < len(experiment.contrasts):
        yield from (each for each in experiment.contrasts if each not in listed)
        yield from (_within(each, cell) for cell in cells for each in _of(cell, listed))
        return
    first = cells[0]
    # A regression gives a questionnaire's effects, so its report needs no long list.
    is_regressed = experiment.task == Experiment.task
    for cell in cells:
        yield from (_within(each, cell) for each in _of(cell, listed))
        differing = [factor for factor in cell if cell[factor] != first[factor]]
        for factor in () if is_regressed and len(differing) > 1 else differing:
            if factor != LISTED or not listed:
                yield Contrast(_name(cell), _name(cell | {factor: first[factor]}))


def _is_among(contrast: Contrast, arms: Mapping[str, Arm]) -> bool:
    return {contrast.first, contrast.second} <= {*arms, None}


def _of(cell: Mapping[str, str], listed: list[Contrast]) -> Iterator[Contrast]:
    return (each for each in listed if each.first == cell[LISTED])


def _within(contrast: Contrast, cell: dict[str, str]) -> Contrast:
    """A contrast of listed arms, at this cell's levels of the other factors."""
    rest = _name({factor: level for factor, level in cell.items() if factor != LISTED})
    return Contrast(
        _name(cell),
        contrast.second and _name(cell | {LISTED: contrast.second}),
        contrast.name and f"{contrast.name} ({rest})",
    )
