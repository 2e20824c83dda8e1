"""Readers that turn users' files into `Responses`, recognising each by its content."""

from psychometrics.readers.inputs import read_responses

__all__ = ["read_responses"]
