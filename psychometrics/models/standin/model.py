"""The stand-in model: people's true shifts, regressed on those of any number of models.

    people's true shift[s] = a + b * model's true shift[s] + emotion + factor + situation

NUTS samples the SDs and `b`. Given those, the rest is the score model's tree, and integrates out.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt

from psychometrics.answers.scores import NO_MODEL, TOGETHER, Label
from psychometrics.models import marginal, nested
from psychometrics.models.nested import Array, Evidence
from psychometrics.models.observation import SDS, Observation, observation_data, sample_parameters
from psychometrics.models.sampler.compiling import Form
from psychometrics.models.sampler.diagnostics import DIAGNOSTICS, ESTIMATES
from psychometrics.models.sampler.sampling import Model, Parameters, Quantities
from psychometrics.models.sampler.settings import Priors
from psychometrics.models.shifts import Groups
from psychometrics.models.standin.density import WRITTEN_OUT
from psychometrics.models.standin.predictor import Predictor
from psychometrics.models.statistics import Statistics

LEVELS = SDS[:3]
PREDICTION_COLUMNS = [
    *(*Label._fields, "reference", "emotion", "factor", "situation", "people"),
    *(*ESTIMATES, *DIAGNOSTICS, "observed", "model_shift", "person_sd"),
]


class Tree(NamedTuple):
    """The people's answers, as evidence about what the models leave unexplained."""

    people: Observation
    explained: Array

    @property
    def rest(self) -> Array:
        return self.people.estimate - self.explained

    @property
    def evidence(self) -> Evidence:
        return Evidence(self.people.precision, self.people.precision * self.rest)

    @property
    def variances(self) -> list[Array]:
        return [*(self.people.sd[level] ** 2 for level in LEVELS), self.people.root_variance]


def _standin_model(data: Mapping[str, Any], predictors: int) -> None:
    parameters = sample_parameters()
    if predictors:
        slopes = pm.Cauchy("relative_slope", 0, 1, shape=predictors)
        data = {**data, "evoked_mean": data["evoked_mean"] - pt.sum(data["predictors"] * slopes, 1)}
    tree = Tree(Observation(data, *parameters), 0)
    of_shifts = marginal.log_likelihood(tree.evidence, nested.parents_in(data), tree.variances)
    pm.Potential("scores", tree.people.log_likelihood() + of_shifts)


class StandInModel(Model):
    """People's shifts in `situations`, which every predictor answered. Print it for details."""

    target_accept = 0.9

    def __init__(
        self,
        people: Statistics,
        predictors: Sequence[Predictor],
        situations: pd.DataFrame,
        priors: Priors | None = None,
        hidden: Sequence[int] = (),
    ) -> None:
        """The people's means in the `hidden` rows of `situations` are withheld."""
        self.reference, self.predictors, self.situations = people, tuple(predictors), situations
        self.priors, self.hidden = priors or Priors(), tuple(hidden)
        self.people = people.as_modelled(replace(self.priors, normal=True)).on(situations)
        self.n = self.people.situations["n"].to_numpy(int)
        self.label = people.label._replace(respondent=TOGETHER if predictors else NO_MODEL, arm="")
        if len(predictors) == 1:
            self.label = predictors[0].label
        self.form = Form("stand-in", _standin_model, (len(predictors),), WRITTEN_OUT)
        # Two studies may have one name for different texts.
        self.groups = Groups(situations.assign(situation=situations["text_id"]))
        self.levels = [level for level in LEVELS if len(self.groups.names.get(level, ())) > 1]

    def hiding(self, rows: Sequence[int]) -> "StandInModel":
        return StandInModel(self.reference, self.predictors, self.situations, self.priors, rows)

    def shifts(self, kind: str) -> np.ndarray:
        """The predictors' `true` or `observed` shifts, as (situation, predictor)."""
        columns = [each.on(self.situations)[kind] for each in self.predictors]
        return np.array(columns, float).reshape(len(columns), len(self.situations)).T

    @property
    def face_value(self) -> np.ndarray:
        """Each situation's shift, as the models gave it on average."""
        return self.shifts("observed").mean(1) if self.predictors else self.n * np.nan

    @cached_property
    def slope_scales(self) -> np.ndarray:
        """Of each slope's prior. Several predictors share what one may explain."""
        points = self.priors.slope * self.people.range / max(len(self.predictors), 1) ** 0.5
        # Among the situations that several share, one of them may not move.
        return points / np.maximum(self.shifts("true").std(0), 1e-3 * self.people.step)

    @cached_property
    def data(self) -> dict[str, np.ndarray]:
        data = observation_data(self.people, self.priors) | nested.parents_of(self.situations)
        data["weight"][list(self.hidden)] = 0
        data["n_situations"] = np.array((data["weight"] > 0).sum(), float)
        # A level counts even if all people are in one of its members, as the others are predicted.
        level_scale = self.priors.level_sd * self.people.range
        data["prior_scale"][: len(LEVELS)] = [level_scale * (x in self.levels) for x in LEVELS]
        true = self.shifts("true")
        return data | {"predictors": (true - true.mean(0)) * self.slope_scales}

    @property
    def coords(self) -> dict[str, list[Any]]:
        predictors = [each.label.who for each in self.predictors]
        return self.groups.names | {"predictor": predictors, "component": [*self.levels, "person"]}

    def tree(self, parameters: Parameters) -> Tree:
        people = Observation.of_draws(
            self.data, parameters["relative_sd"], parameters["correlation"]
        )
        slopes = parameters.get("relative_slope", np.zeros((0, len(people.correlation))))
        return Tree(people, self.data["predictors"] @ slopes)

    def quantities(self, parameters: Parameters, rng: np.random.Generator) -> Quantities:
        tree = self.tree(parameters)
        people, parents = tree.people, nested.parents_in(self.data)
        rest, _, _, root = nested.draw(tree.evidence, parents, tree.variances, rng)
        shared_error, mu = people.split_root(root[0], rng)
        default = mu + self.people.middle
        shifts = np.clip(
            tree.explained + rest - shared_error,
            self.people.low - default,
            self.people.high - default,
        )
        sds = [*(people.sd[level] for level in self.levels), people.noise_variance**0.5]
        quantities: Quantities = {
            f"{level}_shift": ((level,), self.groups.means(level, shifts))
            for level in self.groups.names
        }
        quantities["overall_shift"] = (), quantities["overall_shift"][1][0]
        quantities["sd"] = ("component",), np.array(sds)
        of_default = (1 - people.slope) ** 2 * people.default_variance * self.people.paired
        quantities["person_sd"] = (), (people.noise_variance + of_default) ** 0.5
        if self.predictors:
            slopes = parameters["relative_slope"] * self.slope_scales[:, None]
            quantities["slope"] = ("predictor",), slopes
        return quantities

    def table(self, summary: pd.DataFrame) -> pd.DataFrame:
        rows = summary[summary["variable"] == "situation_shift"].reset_index(drop=True)
        return rows.assign(
            **self.label._asdict(),
            reference=self.reference.label.who,
            **self.situations[["emotion", "factor", "situation"]],
            people=self.n,
            observed=self.people.observed_shifts,
            model_shift=self.face_value,
            person_sd=summary.loc[summary["variable"] == "person_sd", "mean"].item(),
        )[PREDICTION_COLUMNS]

    def __str__(self) -> str:
        terms = [f"b[{each.label.who}] * its true shift" for each in self.predictors]
        width, points = self.priors.mean * self.people.range, self.people.range
        lines = [
            " + ".join(["true shift = a", *terms, *reversed(self.levels)]),
            "People's scores arise from it as in the score model, with one residual SD.",
            "Priors:",
            f"  a ~ Normal(0, {width:g}), at the predictors' means",
            *(
                f"  b[{each.label.who}] ~ Cauchy(0, {scale:.2g})"
                for each, scale in zip(self.predictors, self.slope_scales, strict=True)
            ),
            f"  effects ~ Normal(0, SD); each SD ~ HalfNormal({self.priors.level_sd * points:g})",
            f"Data: {self.n.sum():,} people in {(self.n > 0).sum():,} situations",
        ]
        return "\n  ".join([f"Stand-in model of {self.reference.label}", *lines])
