"""What a user can set about a Bayesian fit."""

from dataclasses import dataclass, fields
from math import isfinite

from psychometrics.base.errors import InputError


@dataclass
class Priors:
    """Prior scales, as shares of the subscale's range (40 points for PANAS), never of the data."""

    mean: float = 0.5
    """SD of the normal priors on the Default mean (about mid-range) and on the overall shift."""
    level_sd: float = 0.125
    """Scale of the half-normal priors on the emotion, factor, situation and order SDs."""
    residual_sd: float = 0.25
    """Scale of the half-normal priors on the Default and Evoked residual SDs."""

    respondent_sd: float = 0.25
    """Scale of the half-normal prior on the SD between respondents, in the joint model."""
    factor_df: float = 2.0
    """Degrees of freedom of the factor effects' Student-t. Fewer keep an exception better."""
    emotion_spread: float = 0.5
    """Scale of the half-normal prior on how much the log situation SD differs between emotions."""
    normal: bool = False
    """Normal factor effects, one situation SD for all emotions, and one residual SD for people."""
    slope: float = 0.05
    """Scale of the Cauchy prior on people's shift per SD of a model's shifts, in `predict`."""

    def __post_init__(self) -> None:
        for each in fields(self):
            value = getattr(self, each.name)
            if each.type is float and not (isfinite(value) and value > 0):
                raise InputError(f"priors.{each.name} must be above 0, not {value}.")
        if not 1 <= self.factor_df <= 100:
            raise InputError(
                f"priors.factor_df must be from 1 to 100, not {self.factor_df}. For normal "
                "effects, set priors.normal=true."
            )


@dataclass
class Sampling:
    """How long NUTS runs, and how its draws are summarised."""

    draws: int = 1000
    """Per chain."""
    tune: int = 200
    chains: int = 4
    seed: int = 0
    interval: float = 0.95
    """The probability inside each equal-tailed interval."""

    def __post_init__(self) -> None:
        limits = {
            "draws": (20, 100_000),
            "tune": (20, 100_000),
            "chains": (2, 64),
            "seed": (0, 2**63),
        }
        for name, (least, most) in limits.items():
            if not least <= getattr(self, name) <= most:
                raise InputError(
                    f"{name} must be from {least} to {most:,}, not {getattr(self, name)}."
                )
        if not 0 < self.interval < 1:
            raise InputError(f"interval is a probability, such as 0.95; not {self.interval}.")


def sampling_of(settings: Sampling | None) -> Sampling:
    """A command's settings are a Sampling with more fields, on which no fit depends."""
    return Sampling(*(getattr(settings or Sampling(), each.name) for each in fields(Sampling)))


def check_margin(margin: float | None) -> None:
    if margin is not None and not margin > 0:
        raise InputError(f"margin is a difference in scale points above 0; not {margin}.")


def check_settings(priors: object, sampling: object) -> None:
    for name, given, kind in (("priors", priors, Priors), ("sampling", sampling, Sampling)):
        if given is not None and not isinstance(given, kind):
            raise InputError(
                f"Give {name}=psychometrics.{kind.__name__}(...), not a {type(given).__name__}."
            )
