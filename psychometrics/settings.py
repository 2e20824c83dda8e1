"""The typed settings of `python -m psychometrics`."""

from dataclasses import dataclass, field

from hydra.core.config_store import ConfigStore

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
class FitSettings(AnalysisSettings, Sampling):
    model: str = "scores"
    priors: Priors = field(default_factory=Priors)


@dataclass
class NormsSettings:
    out: str = "data"


for _name, _schema in {"ttest": TTestSettings, "fit": FitSettings, "norms": NormsSettings}.items():
    ConfigStore.instance().store(
        f"analysis_{_name}",
        {"defaults": [f"analysis_{_name}_schema", "analysis", "_self_"]},
    )
    ConfigStore.instance().store(f"analysis_{_name}_schema", _schema)
