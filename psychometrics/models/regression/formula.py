"""An lme4-style formula, taken apart by formulae."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import formulae

from psychometrics.base.errors import InputError, did_you_mean

OUTCOMES = ("score", "shift")
_EXAMPLE = 'formula="score ~ condition * gender + (1 | person)"'
_LONGEST, _MOST_CROSSED = 2000, 6


class GroupTerm(NamedTuple):
    slope: tuple[str, ...]
    """The columns whose interaction varies over the groups. None for an intercept."""
    group: tuple[str, ...]

    @property
    def name(self) -> str:
        return f"{':'.join(self.slope) or 1}|{':'.join(self.group)}"


@dataclass(frozen=True)
class Formula:
    text: str
    outcome: str
    fixed: tuple[tuple[str, ...], ...]
    """The columns in each fixed term, in the formula's order."""
    groups: tuple[GroupTerm, ...]

    @classmethod
    def parse(cls, text: str) -> "Formula":
        if not isinstance(text, str) or "~" not in text:
            raise InputError(f"A formula is an outcome, ~ and its terms, as in {_EXAMPLE}.")
        if len(text) > _LONGEST or text.count("*") > 3 * _MOST_CROSSED:
            raise InputError("The formula is too long. Cross fewer columns.")
        # No effects are correlated here, so lme4's || means what | does.
        text = " ".join(text.replace("||", "|").split())
        try:
            terms = formulae.model_description(text)
            outcome = terms.response.term.name
            fixed = [_in_order(each.var_names, each.name) for each in terms.common_terms]
            groups = [GroupTerm(*map(_columns, (x.expr, x.factor))) for x in terms.group_terms]
        except InputError:
            raise
        except Exception as error:  # Its scanner, parser and resolver share no base class.
            raise InputError(
                f"The formula {text!r} cannot be read ({error}). It is written as in lme4, with ** "
                f"for ^ and `backticks` around a name with spaces: {_EXAMPLE}."
            ) from None
        if outcome not in OUTCOMES:
            raise InputError(
                f"A formula begins with score ~ or shift ~, and not {outcome!r}."
                f"{did_you_mean(outcome, OUTCOMES)} To model one subscale, add subscale=."
            )
        if not fixed:
            raise InputError("The formula needs an intercept or another fixed term.")
        if "offset(" in text:
            raise InputError("The formula cannot hold an offset. To subtract Default, use shift ~.")
        return cls(text, outcome, tuple(filter(None, fixed)), tuple(dict.fromkeys(groups)))

    @property
    def fixed_columns(self) -> list[str]:
        return list(dict.fromkeys(name for term in self.fixed for name in term))

    @property
    def predictors(self) -> list[str]:
        """The columns that have an effect, be it fixed or varying."""
        slopes = [name for term in self.groups for name in term.slope]
        return list(dict.fromkeys([*self.fixed_columns, *slopes]))

    @property
    def grouping(self) -> list[str]:
        return list(dict.fromkeys(name for term in self.groups for name in term.group))

    @property
    def fixed_part(self) -> str:
        """Without the outcome and the group terms."""
        terms = self.text.partition("~")[2]
        for bar in reversed(list(re.finditer(r"\|", terms))):
            start, end = _bracket(terms, bar.start(), -1), _bracket(terms, bar.start(), 1)
            terms = f"{terms[:start].rstrip().removesuffix('+')} {terms[end + 1 :]}"
        return terms.strip().removeprefix("+").strip() or "1"


def _bracket(text: str, at: int, step: int) -> int:
    """The one that encloses `at`, before it or after it."""
    depth = 0
    while depth >= 0:
        at += step
        if not 0 <= at < len(text):
            raise InputError("Put each group term of the formula in brackets, as in (1 | person).")
        depth += step * {"(": 1, ")": -1}.get(text[at], 0)
    return at


def _in_order(names: Iterable[str], term: str) -> tuple[str, ...]:
    return tuple(sorted(filter(None, names), key=term.find))


def _columns(term: object) -> tuple[str, ...]:
    parts = getattr(term, "components", ())
    if calls := [each.name for each in parts if each.var_names != {each.name}]:
        raise InputError(f"A group term takes plain columns, and not {calls[0]}.")
    return tuple(each.name for each in parts)
