"""The typed settings of `python -m psychometrics`."""

from dataclasses import dataclass, field

from hydra.core.config_store import ConfigStore

from psychometrics.design import Design
from psychometrics.models.settings import Priors, Sampling


@dataclass
class AnalysisSettings:
    out: str = "outputs/analysis"
    scale: str | None = None
    """For a file whose scale is not built in, and has no study.json beside it."""
    prorate: float = 0.0
    show: str | None = None
    """The lowest level that is printed. Files always hold every level."""


@dataclass
class TTestSettings(AnalysisSettings):
    alpha: float = 0.01
    seed: int = 0
    """Accepted by every command; the tests draw nothing at random."""


@dataclass
class ModelSettings(AnalysisSettings, Sampling):
    priors: Priors = field(default_factory=Priors)


@dataclass
class FitSettings(ModelSettings):
    kind: str = "scores"
    """What users give as model=, which Hydra would take for collection's group of that name."""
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
class DesignSettings(ModelSettings):
    respondent: str | None = None
    design: Design = field(default_factory=Design)
    reliability: float | None = None
    half_width: float | None = None
    target: str = "factor_tested"


@dataclass
class NormsSettings:
    out: str = "data"


_SCHEMAS = {
    "ttest": TTestSettings,
    "fit": FitSettings,
    "compare": CompareSettings,
    "design": DesignSettings,
    "norms": NormsSettings,
}
for _name, _schema in _SCHEMAS.items():
    ConfigStore.instance().store(f"analysis_{_name}_schema", _schema)
    ConfigStore.instance().store(
        f"analysis_{_name}", {"defaults": [f"analysis_{_name}_schema", "analysis", "_self_"]}
    )
