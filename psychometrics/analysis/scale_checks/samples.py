"""One respondent's answers to one scale, and the reference that they are compared with."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cache, cached_property

import pandas as pd

from psychometrics.answers.responses import Responses
from psychometrics.answers.scores import PEOPLE, design_of, who
from psychometrics.answers.situations import factor_names, tested_situations
from psychometrics.answers.traits import NO_SITUATIONS, are_traits
from psychometrics.base.kept import digest
from psychometrics.checks.confirmatory import Factors, table_and_factors
from psychometrics.checks.halves import Profiles, groupings_of, profiles_of
from psychometrics.checks.moments import Moments
from psychometrics.checks.shipped import peoples_moments, peoples_profiles
from psychometrics.scales import Scale


@dataclass(frozen=True, eq=False)
class Sample:
    respondent: str
    arm: str
    scale: Scale
    responses: Responses

    @property
    def who(self) -> str:
        return who(self.respondent, self.arm)

    @property
    def are_people(self) -> bool:
        return self.responses.are_people

    @property
    def items_are_independent(self) -> bool:
        return self.responses.items_are_independent

    @cached_property
    def is_a_models_traits(self) -> bool:
        return are_traits(self.responses) and not self.are_people

    @property
    def note(self) -> str:
        """What all of its checks must be read with."""
        if not self.is_a_models_traits:
            return ""
        shown = self.responses.table["shown"]
        return (
            "Reruns of one model are not a sample of persons: they differ by chance and by item "
            "order, and not in a trait."
        ) + " Repeats of one order make alpha's interval too narrow." * bool(
            shown[shown != ""].duplicated().any()
        )

    @cached_property
    def content(self) -> str:
        """A digest of all that its checks read. Other inputs' columns and texts leave it alone."""
        responses = self.responses
        table = responses.table.dropna(axis=1, how="all")
        return digest(
            *(self.respondent, self.arm, self.scale, self._design),
            table.loc[:, (table != "").any()].sort_index(axis=1),
            *(self.items_are_independent, responses.scale_is_guessed, responses.unlike_people),
            self.is_a_models_traits,
        )

    @cached_property
    def conditions(self) -> dict[str, pd.DataFrame]:
        return dict(list(self.responses.table.groupby("condition")))

    @cached_property
    def items(self) -> dict[str, pd.DataFrame]:
        """By condition, the keyed answers to the items of `factors`."""
        return {
            name: table_and_factors(rows, self.scale)[0] for name, rows in self.conditions.items()
        }

    @cached_property
    def moments(self) -> dict[str, Moments]:
        return {name: Moments.of(items) for name, items in self.items.items()}

    @cached_property
    def factors(self) -> Factors:
        return table_and_factors(self.responses.table[:1], self.scale)[1]

    @cached_property
    def _design(self) -> dict[str, pd.DataFrame]:
        return dict(list(design_of(self.responses).groupby("condition")))

    @property
    def situations(self) -> set[str]:
        return set(self._design["evoked"]["text_id"])

    @property
    def kinds_of_situation(self) -> set[str]:
        return set(self._design["evoked"]["factor"]) - {""}

    @cached_property
    def profiles(self) -> dict[str, Profiles]:
        return {name: self._profiles(name, design) for name, design in self._design.items()}

    def profiles_among(self, situations: Collection[str]) -> Profiles:
        design = self._design["evoked"]
        return self._profiles("evoked", design[design["text_id"].isin(situations)])

    def _profiles(self, condition: str, design: pd.DataFrame) -> Profiles:
        items = self.items[condition].loc[design.index]
        return profiles_of(items, self.factors, groupings_of(design))


class PapersPeople:
    """As a reference: what ships of their answers to PANAS, which is pooled over situations."""

    who = content = PEOPLE
    are_people, items_are_independent = True, False

    def __init__(self, moments: dict[str, Moments]) -> None:
        self.moments, self.profiles = moments, peoples_profiles()
        self.situations = set(tested_situations().values())
        self.kinds_of_situation = set(factor_names())


Reference = Sample | PapersPeople


def references_of(samples: list[Sample], name: str | None) -> dict[Sample, Reference | None]:
    """The sample of that name, or else the first people; of the same arm if there is one."""
    scales = {each.scale.id: each.scale for each in samples}

    @cache
    def shipped(scale_id: str) -> PapersPeople | None:
        moments = peoples_moments(scales[scale_id])
        return PapersPeople(moments) if moments else None

    def reference(own: Sample) -> Reference | None:
        for other in sorted(samples, key=lambda other: other.arm != own.arm):
            chosen = other.are_people if name is None else name in (other.who, other.respondent)
            if chosen and other.scale.id == own.scale.id:
                return None if other is own else other
        sources = {record.get("situations") for record in own.responses.provenance}
        is_wanted = name == PEOPLE or (name is None and NO_SITUATIONS not in sources)
        return shipped(own.scale.id) if is_wanted else None

    return {each: reference(each) for each in samples}
