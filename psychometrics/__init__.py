"""Analyse questionnaire answers from models and people."""

from psychometrics.errors import EvokedError, InputError, InsufficientDataError
from psychometrics.readers import read_responses
from psychometrics.responses import Responses
from psychometrics.scales import Scale, load_scale
from psychometrics.situations import Situation

__all__ = [
    "EvokedError",
    "InputError",
    "InsufficientDataError",
    "Responses",
    "Scale",
    "Situation",
    "load_scale",
    "read_responses",
]
