"""Whom the other respondents are set beside."""

from psychometrics.answers.scores import PEOPLE, Label, Scored
from psychometrics.base.errors import InsufficientDataError, unknown_reference
from psychometrics.models.norms import released_statistics
from psychometrics.models.sampler.fits import build_each
from psychometrics.models.statistics import Statistics, summarise


def given_and_shipped(
    scored: Scored,
) -> tuple[list[Statistics], list[Statistics], list[tuple[Label, str]]]:
    """The samples that have a shift, the release's on their subscales, and why the rest do not."""
    given, skipped = build_each(summarise, ((each.label, each) for each in scored.samples))
    shipped = [each for each in released_statistics() if any(map(each.is_like, given))]
    return given, shipped, skipped


def references_among(
    name: str | None, given: list[Statistics], shipped: list[Statistics]
) -> list[Statistics]:
    """Those of `name`. By default they are the people among `given`, or else the paper's."""
    choices = list(dict.fromkeys(each.label.who for each in [*given, *shipped]))
    if name is None:
        people = list(dict.fromkeys(each.label.who for each in given if each.are_people))
        if len(people) > 1:
            raise InsufficientDataError(
                f"There are several samples of people. Give reference= one of: {', '.join(people)}."
            )
        name = people[0] if people else PEOPLE
        if name not in choices:
            raise InsufficientDataError(
                "No people answered this scale: the paper's answered only the built-in PANAS. "
                f"Add your own, or give reference= one of: {', '.join(choices)}."
            )
    if name not in choices:
        raise unknown_reference(name, list(choices))
    return [each for each in [*given, *shipped] if each.label.who == name]
