"""The score model: one respondent's shifts on one subscale, in their hierarchy."""

from collections.abc import Mapping
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd
import pymc as pm
from pymc.distributions.transforms import log_exp_m1

from psychometrics.models import nested, observation
from psychometrics.models.compiling import Form
from psychometrics.models.observation import SDS, Observation, observation_data, prior_scales
from psychometrics.models.sampling import Model, Parameters, Quantities
from psychometrics.models.settings import Priors
from psychometrics.models.shifts import EFFECT_COLUMNS, Groups, effect_rows
from psychometrics.models.statistics import Statistics


def _score_model(data: Mapping[str, Any]) -> None:
    # Softplus rather than log: an SD that may be 0 then has no steep wall above it.
    relative_sd = pm.HalfNormal("relative_sd", shape=len(SDS), default_transform=log_exp_m1)
    correlation = pm.Uniform("correlation", -1, 1)
    scores = Observation(data, relative_sd, correlation)
    of_shifts = nested.log_likelihood(scores.evidence, nested.parents_in(data), scores.variances)
    pm.Potential("scores", scores.log_likelihood() + of_shifts)


class ScoreModel(Model):
    """Shifts of situations within factors within emotions. Print it to see it in full."""

    form = Form("score", _score_model, uses=(nested, observation))

    def __init__(self, statistics: Statistics, priors: Priors | None = None) -> None:
        self.statistics = statistics
        self.priors = priors or Priors()
        self.label = statistics.label
        self.groups = Groups(statistics.situations)
        self.notes = (*statistics.notes, *self._notes_on_design())

    @cached_property
    def data(self) -> dict[str, np.ndarray]:
        situations = self.statistics.situations
        return observation_data(self.statistics, self.priors) | nested.parents_of(situations)

    @property
    def coords(self) -> dict[str, list[Any]]:
        return self.groups.coords | {"component": list(self._components)}

    def observation(self, parameters: Parameters) -> Observation:
        return Observation.of_draws(self.data, parameters["relative_sd"], parameters["correlation"])

    def quantities(self, parameters: Parameters, rng: np.random.Generator) -> Quantities:
        scores, parents = self.observation(parameters), nested.parents_in(self.data)
        situation, factor, _, root = nested.draw(scores.evidence, parents, scores.variances, rng)
        shared_error, mu = scores.split_root(root[0], rng)
        variance = {name: sd**2 for name, sd in scores.sd.items()}
        variance["residual_shift"] = (
            variance["default"] + variance["residual"] - 2 * scores.covariance
        )
        sds = [
            np.sqrt(sum(variance[part] for part in parts)) for parts in self._components.values()
        ]
        quantities: Quantities = {
            "default": ((), mu + self.statistics.middle),
            **self.groups.quantities(situation - shared_error, factor[parents[0]] - shared_error),
            "sd": (("component",), np.array(sds)),
        }
        if self.statistics.paired:
            quantities["correlation"] = (), parameters["correlation"]
        return quantities

    def table(self, summary: pd.DataFrame) -> pd.DataFrame:
        statistics = self.statistics
        observed = self.groups.observed(
            statistics.observed_shifts, statistics.situations["n"].to_numpy()
        )
        observed.loc[len(observed)] = (
            "default",
            "default",
            statistics.n_default,
            statistics.default_mean,
        )
        rows = effect_rows(summary).merge(observed, how="left", on=["level", "name"])
        rows = self.groups.in_reading_order(rows)
        return rows.assign(**self.label._asdict())[EFFECT_COLUMNS].astype({"n": "Int64"})

    @cached_property
    def _inseparable(self) -> list[list[str]]:
        """The levels from the top down. Those with the same members are in one list."""
        sizes = {name: size for name, size in self.statistics.levels.items() if name != "order"}
        sizes["residual"] = len(self.statistics.situations) + round(self.statistics.within_df)
        return [list(levels) for _, levels in groupby(sizes, key=sizes.__getitem__)]

    @cached_property
    def _components(self) -> dict[str, list[str]]:
        """Each SD that the data can show, and the variances that add up to it."""
        components = {"+".join(levels): levels for levels in self._inseparable}
        shown = {
            "order": "order" in self.statistics.levels,
            "default": self.statistics.n_default > 1,
            "residual_shift": self.statistics.paired and "residual" in components,
        }
        return components | {name: [name] for name, is_shown in shown.items() if is_shown}

    def _notes_on_design(self) -> list[str]:
        notes = []
        if "situation" not in self.statistics.levels:
            notes.append(
                "One situation cannot show what others would do, so there is no scope new."
            )
        for levels in self._inseparable:
            if len(levels) > 1:
                lowest = "score" if levels[-1] == "residual" else levels[-1]
                notes.append(
                    f"With one {lowest} to each {levels[0]}, {' and '.join(levels)} effects cannot "
                    "be told apart. Only their joint SD is given, and the prior decides how far "
                    f"each {levels[0]}'s value is shrunken."
                )
        few = [level for level, size in self.statistics.levels.items() if size < 4]
        if few:
            notes.append(
                f"With under four members, the {' and '.join(few)} SD rests largely on its prior."
            )
        return notes

    def __str__(self) -> str:
        statistics = self.statistics
        levels = [level for level in statistics.levels if level != "order"]
        if statistics.paired:
            scores = ["(Default, Evoked) ~ BivariateNormal((mu, mu + shift), SDs, correlation)"]
        else:
            order = " + order" * ("order" in statistics.levels)
            scores = ["Default ~ Normal(mu, SD)", f"Evoked ~ Normal(mu + shift{order}, SD)"]
        width = self.priors.mean * statistics.range
        scales = prior_scales(statistics, self.priors)
        priors = [
            f"mu ~ Normal({statistics.middle:g}, {width:g})",
            f"delta ~ Normal(0, {width:g})",
            *(f"SD {name} ~ HalfNormal({scale:g})" for name, scale in scales.items() if scale),
            *["correlation ~ Uniform(-1, 1)"] * statistics.paired,
        ]
        sizes = [
            f"{statistics.n_default:,} Default scores",
            f"{statistics.situations['n'].sum():,} Evoked scores",
            *(f"{size:,} {level}s" for level, size in statistics.levels.items()),
        ]
        lines = [" + ".join(["shift = delta", *levels]), *scores, "Priors:"]
        lines += [*(f"  {prior}" for prior in priors), f"Data: {', '.join(sizes)}"]
        return "\n  ".join([f"Score model of {self.label}", *lines])
