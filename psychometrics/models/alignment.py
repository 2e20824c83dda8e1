"""The alignment model: a respondent and a reference, with effects correlated at each level."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pymc as pm

from psychometrics.answers.scores import UNNAMED
from psychometrics.base.errors import InsufficientDataError
from psychometrics.models import marginal, nested
from psychometrics.models.agreement import FEWEST_UNITS, agreement, correlation
from psychometrics.models.densities import written_out
from psychometrics.models.local_scales import LocalScales, local_data, local_sizes
from psychometrics.models.observation import SDS, Observation, observation_data, sample_parameters
from psychometrics.models.pairs import Covariance, PairEvidence
from psychometrics.models.sampler.compiling import Form
from psychometrics.models.sampler.diagnostics import DIAGNOSTICS, ESTIMATES
from psychometrics.models.sampler.sampling import Model, Parameters, Quantities
from psychometrics.models.sampler.settings import Priors
from psychometrics.models.scores import ScoreModel
from psychometrics.models.shifts import Groups
from psychometrics.models.statistics import Statistics, all_situations

ALIGNMENT_COLUMNS = [
    *("respondent", "arm", "scale", "subscale", "reference", "statistic"),
    *(*ESTIMATES, *DIAGNOSTICS, "n"),
]
_SIDES = ("own_", "reference_")
_LEVELS = SDS[:3]


def _side(data: Mapping[str, Any], prefix: str) -> dict[str, Any]:
    return {name.removeprefix(prefix): data[name] for name in data if name.startswith(prefix)}


def _covariances(sides: Sequence[Observation], local: LocalScales, rho: Any) -> list[Covariance]:
    """Both sides share each factor's weight, which makes its two effects a bivariate t."""
    sds = [[side.sd[level] for side in sides] for level in _LEVELS]
    sds[0] = [sd * local.of_situations(i) for i, sd in enumerate(sds[0])]
    levels = [Covariance(a**2, rho[i] * a * b, b**2) for i, (a, b) in enumerate(sds)]
    heavy = local.of_factors(local.data["emotion_of_factor"].shape[0])
    levels[1] = Covariance(*(entry * heavy for entry in levels[1]))
    return [*levels, Covariance(sides[0].root_variance, 0.0, sides[1].root_variance)]


def _alignment_model(data: Mapping[str, Any], factors: int, emotions: int) -> None:
    relative_sd, of_people = sample_parameters((2,))
    rho = pm.Uniform("effect_correlation", -1, 1, shape=len(_LEVELS))
    local = LocalScales.declared(data, factors, emotions, len(_SIDES))
    own, reference = sides = [
        Observation(_side(data, side), relative_sd[:, i], of_people[i])
        for i, side in enumerate(_SIDES)
    ]
    of_shifts = marginal.pair_log_likelihood(
        own.evidence, reference.evidence, nested.parents_in(data), _covariances(sides, local, rho)
    )
    pm.Potential("scores", own.log_likelihood() + reference.log_likelihood() + of_shifts)


_DIRECT = written_out(lambda data: [_side(data, prefix) for prefix in _SIDES])


class AlignmentModel(Model):
    """The score model for both, over every situation that either saw. Print it for details."""

    target_accept = 0.9
    leaves_undefined = True  # The ceiling, if the reference's observed shifts are all equal.

    def __init__(
        self,
        own: Statistics,
        reference: Statistics,
        priors: Priors | None = None,
        among: Collection[str] | None = None,
    ) -> None:
        """`among` has the situations' `text_id`s and the factors to compare on; by default all."""
        self.own, self.reference, self.priors = own, reference, priors or Priors()
        self.label = own.label
        self.situations = situations = all_situations([reference, own])
        self.sides = [each.as_modelled(self.priors).on(situations) for each in (own, reference)]
        self.form = Form("alignment", _alignment_model, local_sizes(self.data), _DIRECT)
        self._seen = [(side.situations["n"] > 0).to_numpy() for side in self.sides]

        wanted = situations.isin(set(among)) if among is not None else situations.notna()
        self._n_wanted = wanted["text_id"].sum() or len(situations)
        self.shared = np.flatnonzero(self._seen[0] & self._seen[1] & wanted["text_id"])
        """The situations that both saw, if there are enough to compare."""
        factors = situations["factor"]
        in_both = factors.isin(set(factors[self._seen[0]]) & set(factors[self._seen[1]]))
        named = in_both & wanted["factor"] & (factors != "") & ~factors.str.endswith(UNNAMED)
        self.shared_factors = np.flatnonzero(named & ~factors.duplicated())
        """One situation for each factor that both saw, if there are enough to compare."""
        counts = len(self.shared), len(self.shared_factors)
        if max(counts) < FEWEST_UNITS:
            raise InsufficientDataError(
                f"it shares {counts[0]} of its situations and {counts[1]} of its factors with "
                f"{reference.label.who}, and a comparison needs {FEWEST_UNITS} of either. "
                "Collect both on the same situations, or use the paper's factors."
            )
        self.shared = self.shared[: counts[0] * (counts[0] >= FEWEST_UNITS)]
        self.shared_factors = self.shared_factors[: counts[1] * (counts[1] >= FEWEST_UNITS)]

        # Departures are of the situations themselves, unless both saw too few of the same.
        self.scope = "tested" if self.compares_situations else "new"
        self._rows = (
            self.shared if self.compares_situations else np.flatnonzero(named & self._seen[0])
        )
        self.groups = Groups(situations.iloc[self._rows])
        self.notes = tuple(self._notes())

    @property
    def compares_situations(self) -> bool:
        """Whether the shared situations are at least half of the smaller study, or all there is."""
        smaller = min(len(self.own.situations), len(self.reference.situations), self._n_wanted)
        return len(self.shared) >= smaller / 2 or not len(self.shared_factors)

    @property
    def compared(self) -> set[str]:
        """What it compares on, as `among` takes it."""
        rows = self.situations
        return {*rows["text_id"][self.shared], *rows["factor"][self.shared_factors]}

    @property
    def has_pattern(self) -> bool:
        """Whether both sides' situations differ, without which a correlation is only its prior."""
        return all(
            side.within_df < 1 or side.situations_differ for side in (self.own, self.reference)
        )

    @cached_property
    def data(self) -> dict[str, np.ndarray]:
        data = nested.parents_of(self.situations)
        for prefix, side in zip(_SIDES, self.sides, strict=True):
            data |= {prefix + k: v for k, v in observation_data(side, self.priors).items()}
        return data | local_data(data, self.priors)

    @property
    def coords(self) -> dict[str, list[Any]]:
        return self.groups.names | {"statistic": list(self._sizes)}

    def observations(self, parameters: Parameters) -> list[Observation]:
        return [
            Observation.of_draws(
                _side(self.data, side),
                parameters["relative_sd"][:, i],
                parameters["correlation"][i],
            )
            for i, side in enumerate(_SIDES)
        ]

    def true_shifts(self, parameters: Parameters, rng: np.random.Generator) -> list[np.ndarray]:
        """Each situation's shift, its factor's shift, and mu. The first axis is own, reference."""
        sides, local = self.observations(parameters), LocalScales.drawn(self.data, parameters)
        leaves = PairEvidence.of(*(side.evidence for side in sides))
        levels = _covariances(sides, local, parameters["effect_correlation"])
        parents = nested.parents_in(self.data)
        situation, factor, _, root = nested.draw(leaves, parents, levels, rng)
        error, mu = np.stack(
            [side.split_root(root[i], rng) for i, side in enumerate(sides)], axis=1
        )
        return [situation - error, factor[:, parents[0]] - error, mu[:, 0]]

    def quantities(self, parameters: Parameters, rng: np.random.Generator) -> Quantities:
        """Only `true_shifts` draws, so the same stream gives the shifts behind these again."""
        tested, new, mu = self.true_shifts(parameters, rng)
        gap = mu[0] - mu[1]
        if self.own.shares_default_with(self.reference):
            tested[0] += gap
            new[0] += gap
            gap = 0 * gap
        statistics = {"default_gap": gap}
        if len(self.shared):
            own, reference = tested[:, self.shared]
            statistics |= agreement(own, reference, gap)
            statistics["ceiling"] = correlation(reference, self._observed[1][:, None])
        if len(self.shared_factors):
            own, reference = new[:, self.shared_factors]
            statistics |= {f"factor_{k}": v for k, v in agreement(own, reference, gap).items()}
        own, reference = (tested if self.compares_situations else new)[:, self._rows]
        return {
            "alignment": (("statistic",), np.array([statistics[name] for name in self._sizes])),
            **{
                f"{level}_difference": ((level,), self.groups.means(level, own - reference))
                for level in self.groups.names
                if level != "situation" or self.compares_situations
            },
        }

    def table(self, summary: pd.DataFrame) -> pd.DataFrame:
        rows = summary[summary["variable"] == "alignment"]
        rows = rows.assign(n=rows["statistic"].map(self._sizes))
        if len(self.shared):
            raw = float(correlation(self._observed[0], self._observed[1]))
            descriptive = {"statistic": ["raw_correlation"], "mean": raw, "n": len(self.shared)}
            rows = pd.concat([rows, pd.DataFrame(descriptive)], ignore_index=True)
        rows = rows.assign(**self.label._asdict(), reference=self.reference.label.who)
        return rows[ALIGNMENT_COLUMNS].astype({"n": "Int64"})

    @property
    def observed_differences(self) -> np.ndarray:
        """For each situation of `groups`; NaN unless both saw it."""
        own, reference = (side.observed_shifts[self._rows] for side in self.sides)
        return own - reference if self.compares_situations else own * np.nan

    @cached_property
    def _observed(self) -> Sequence[np.ndarray]:
        return [side.observed_shifts[self.shared] for side in self.sides]

    @cached_property
    def _sizes(self) -> dict[str, int | None]:
        """Each statistic that the overlap allows, and the situations or factors behind it."""
        names = list(agreement(np.eye(2), np.eye(2), np.zeros(2)))
        sizes = dict.fromkeys([*names, "ceiling"], len(self.shared))
        sizes |= {f"factor_{name}": len(self.shared_factors) for name in names}
        return {**{name: size for name, size in sizes.items() if size}, "default_gap": None}

    def _notes(self) -> list[str]:
        notes = []
        who = self.reference.label.who
        if not self.compares_situations:
            few = "too few" if len(self.shared) else "none"
            notes.append(f"It shares {few} of its situations with {who}, so factors are compared.")
        units = len(self.shared if self.compares_situations else self.shared_factors)
        if units < 10:
            notes.append(f"A correlation over only {units} values rests largely on its prior.")
        for side in (self.own, self.reference):
            if side.within_df < 1:
                notes.append(
                    f"{side.label.who} has one score a situation, so its noise cannot be told from "
                    "its shifts. How far the correlation is corrected for noise rests on a prior."
                )
            elif not side.situations_differ:
                notes.append(
                    f"The situations of {side.label.who} differ no more than noise would make "
                    "them, so the correlation is the prior's and says nothing."
                )
        return notes

    def __str__(self) -> str:
        lines = [
            f"Alignment model of {self.label}, against {self.reference.label.who}",
            "Both score models, with their emotion, factor and situation effects correlated.",
            "Prior: each level's correlation ~ Uniform(-1, 1)",
            f"Data: {len(self.shared):,} situations and {len(self.shared_factors):,} factors "
            "in common",
        ]
        sides = [str(ScoreModel(side, self.priors)) for side in (self.own, self.reference)]
        return "\n".join(["\n  ".join(lines), *sides])
