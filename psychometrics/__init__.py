"""Analyse questionnaire answers from models and people."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from psychometrics.analysis.design import Design, cheapest_design, precision
from psychometrics.answers.responses import Responses
from psychometrics.answers.situations import Situation
from psychometrics.answers.tasks import Tasks, read_tasks
from psychometrics.base.errors import EvokedError, InputError, InsufficientDataError
from psychometrics.models.sampler.settings import Priors, Sampling
from psychometrics.readers import read_responses
from psychometrics.scales import Scale, load_scale

if TYPE_CHECKING:
    from psychometrics.analysis.appraisal.scoring import score_appraisals
    from psychometrics.analysis.beside_norms import beside_norms
    from psychometrics.analysis.checking import check
    from psychometrics.analysis.classical import ttest
    from psychometrics.analysis.comparing import compare
    from psychometrics.analysis.contrasting import contrast
    from psychometrics.analysis.criticism import (
        compare_levels,
        predictive_checks,
        prior_sensitivity,
    )
    from psychometrics.analysis.fitting import fit
    from psychometrics.analysis.persons import person_effects
    from psychometrics.analysis.refusal import refusals
    from psychometrics.analysis.regression.regressing import regress
    from psychometrics.analysis.standin.predicting import predict
    from psychometrics.analysis.standin.recruiting import recruitment
    from psychometrics.reporting.writing import report

__all__ = [
    "Design",
    "EvokedError",
    "InputError",
    "InsufficientDataError",
    "Priors",
    "Responses",
    "Sampling",
    "Scale",
    "Situation",
    "Tasks",
    "beside_norms",
    "cheapest_design",
    "check",
    "compare",
    "compare_levels",
    "contrast",
    "fit",
    "load_scale",
    "person_effects",
    "precision",
    "predict",
    "predictive_checks",
    "prior_sensitivity",
    "read_responses",
    "read_tasks",
    "recruitment",
    "refusals",
    "regress",
    "report",
    "score_appraisals",
    "ttest",
]

# Imported on first use, so that reading a file or asking for --help loads no sampler.
_MODULE_OF = {
    "beside_norms": "analysis.beside_norms",
    "check": "analysis.checking",
    "compare": "analysis.comparing",
    "compare_levels": "analysis.criticism",
    "contrast": "analysis.contrasting",
    "fit": "analysis.fitting",
    "person_effects": "analysis.persons",
    "predict": "analysis.standin.predicting",
    "predictive_checks": "analysis.criticism",
    "prior_sensitivity": "analysis.criticism",
    "recruitment": "analysis.standin.recruiting",
    "refusals": "analysis.refusal",
    "regress": "analysis.regression.regressing",
    "report": "reporting.writing",
    "score_appraisals": "analysis.appraisal.scoring",
    "ttest": "analysis.classical",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
