"""The typed settings of the commands that analyse answers."""

from dataclasses import dataclass, field
from typing import Any

from psychometrics.analysis.design import Design
from psychometrics.base.command_line import register
from psychometrics.models.sampler.settings import Priors, Sampling


@dataclass
class AnalysisSettings:
    out: str = "outputs/analysis"
    instrument: str | None = None
    """What users give as scale=, for a file that has no study.json beside it."""
    split: str | None = None
    """A column by whose values a sample is split."""
    prorate: float = 0.0
    show: str | None = None
    """The lowest level that is printed. Files always hold every level."""


@dataclass
class TTestSettings(AnalysisSettings):
    alpha: float = 0.01
    seed: int = 0
    """Accepted, as by the other analyses; the tests draw nothing at random."""


@dataclass
class ModelSettings(AnalysisSettings, Sampling):
    priors: Priors = field(default_factory=Priors)


@dataclass
class FitSettings(ModelSettings):
    kind: str = "scores"
    """What users give as model=."""
    levels: bool = False
    """Compare the score model with and without each level, which takes three more fits each."""
    persons: bool = False
    first: str | None = None
    second: str | None = None
    """Two samples of the joint model to contrast."""


@dataclass
class CompareSettings(ModelSettings):
    reference: str | None = None
    released: bool = False
    margin: float | None = None


@dataclass
class PredictSettings(ModelSettings):
    reference: str | None = None
    together: bool = False
    released: bool = False


@dataclass
class RegressSettings(ModelSettings):
    formula: str | None = None
    residuals: str | None = None
    subscale: str | None = None


@dataclass
class ReportSettings(ModelSettings):
    reference: str | None = None
    released: bool | None = None
    margin: float | None = None
    alpha: float = TTestSettings.alpha
    bertscore: str | None = None
    also: Any = None
    """One name, or a list."""


@dataclass
class ContrastSettings(ModelSettings):
    first: str | None = None
    second: str | None = None
    margin: float | None = None
    alpha: float = TTestSettings.alpha


@dataclass
class DesignSettings(ModelSettings):
    respondent: str | None = None
    design: Design = field(default_factory=Design)
    reliability: float | None = None
    half_width: float | None = None
    target: str | None = None
    people: int | None = None
    price: float | None = None
    """Either of these two asks whom to recruit, and the rest go with them."""
    run_cost: float | None = None
    like: str | None = None
    reference: str | None = None
    at_random: bool = True


@dataclass
class CheckSettings:
    out: str = AnalysisSettings.out
    instrument: str | None = None
    split: str | None = None
    reference: str | None = None
    correlation: str = "pearson"
    parallel: str = "components"
    details: bool | None = None
    """Whether to print every verdict; by default, for up to two respondents and scales."""
    seed: int = 0
    """Accepted, as by the other analyses; the checks' resampling is fixed."""


@dataclass
class NormsSettings:
    out: str = "data"


@dataclass
class PublishSettings:
    out: str = "outputs/emotionbench"


_SCHEMAS = {
    "report": ReportSettings,
    "publish": PublishSettings,
    "ttest": TTestSettings,
    "fit": FitSettings,
    "compare": CompareSettings,
    "predict": PredictSettings,
    "regress": RegressSettings,
    "contrast": ContrastSettings,
    "check": CheckSettings,
    "design": DesignSettings,
    "norms": NormsSettings,
}
for _name, _schema in _SCHEMAS.items():
    register(f"analysis_{_name}", _schema)
