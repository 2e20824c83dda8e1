"""The density that is written out for NUTS is that of the PyMC model, and so is its gradient."""

import numpy as np
import pytest

from psychometrics import Priors
from psychometrics.answers.scores import Scored
from psychometrics.models.alignment import AlignmentModel
from psychometrics.models.norms import released_statistics
from psychometrics.models.sampler import fast
from psychometrics.models.scores import ScoreModel
from psychometrics.models.standin.model import StandInModel
from psychometrics.models.standin.predictor import Predictor
from psychometrics.models.statistics import all_situations, summarise
from tests.psychometrics.analysis.regression.test_regressing import FORMULA, model_of, people
from tests.psychometrics.simulated import design, study

pytestmark = pytest.mark.compiles


def released(name):
    return next(each for each in released_statistics() if each.label.respondent.startswith(name))


def simulated(emotions, factors):
    return summarise(Scored(study(design(emotions=emotions, factors=factors), 3)).samples[0])


def with_many_factors():
    situations = design(situations=4)
    situations["factor"] += np.where(situations.index % 4 < 2, "a", "b")
    return summarise(Scored(study(situations, 3)).samples[0])


def standing_in(*names):
    crowd, models = released("human"), [released(name) for name in names]
    predictors = [Predictor(each, each.observed_shifts) for each in models]
    return StandInModel(crowd, predictors, all_situations([crowd]), OTHER, hidden=[3, 4])


OTHER = Priors(mean=0.3, level_sd=0.2, factor_df=5, emotion_spread=1.2)
MODELS = {
    "people": lambda: ScoreModel(released("human")),
    "shared orders": lambda: ScoreModel(released("gpt-4"), OTHER),
    "normal": lambda: ScoreModel(released("human"), Priors(normal=True)),
    "a level left out": lambda: ScoreModel(released("gpt-4"), without="factor"),
    "one emotion": lambda: ScoreModel(simulated(1, 1)),
    "more factors than the paper": lambda: ScoreModel(with_many_factors()),
    "against people": lambda: AlignmentModel(released("gpt-4"), released("human"), OTHER),
    "people as own": lambda: AlignmentModel(released("human"), released("llama2-7b")),
    "regression": lambda: model_of(people(), FORMULA, ["condition"]),
    "without groups": lambda: model_of(people(), "shift ~ gender"),
    "with slopes": lambda: model_of(people(), "shift ~ age + (age + gender | emotion/factor)"),
    "no stand-in": standing_in,
    "two stand-ins": lambda: standing_in("gpt-4", "llama2-13b"),
    "other situations": lambda: AlignmentModel(
        simulated(2, 3), simulated(3, 2), Priors(normal=True)
    ),
}


@pytest.mark.parametrize("name", MODELS)
def test_value_gradient_and_variables_are_pymcs(name):
    model = MODELS[name]()
    ours, plain = (
        fast.load_or_compile(model.form, model.data).holding(model.data),
        model.form.pymc_model(model.data),
    )
    theirs = plain.compile_fn(
        [plain.logp(), plain.dlogp(), *plain.replace_rvs_by_values(plain.free_RVs)],
        inputs=plain.value_vars,
        mode="FAST_COMPILE",
    )
    shapes = [ours.shapes[each.name] for each in plain.free_RVs]

    def by_pymc(point):
        parts = np.split(point, np.cumsum([np.prod(shape, dtype=int) for shape in shapes])[:-1])
        values = zip(plain.value_vars, parts, shapes, strict=True)
        return theirs({each.name: part.reshape(shape) for each, part, shape in values})

    offsets = []
    for point in np.random.default_rng(0).normal(0, [[0.1], [1], [1], [3]], (4, ours.n_dim)):
        value, gradient = fast._log_density(ours, point)
        density, slopes, *variables = by_pymc(point)
        offsets.append(value - density)
        for each, values in zip(plain.free_RVs, variables, strict=True):
            np.testing.assert_allclose(fast._expanded(ours, point)[each.name], values, atol=1e-12)
        np.testing.assert_allclose(gradient, slopes, rtol=1e-7, atol=1e-7)
    # The priors' normalising constants are left out.
    np.testing.assert_allclose(offsets, offsets[0], atol=1e-6)
