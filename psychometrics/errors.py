"""Errors that users can act on. Commands print their message, and no traceback."""

from collections.abc import Sequence


class EvokedError(Exception):
    """Something stopped the work. The message names the cause and the way out."""

    exit_status = 1


class InputError(EvokedError, ValueError):
    """A setting or an input file is wrong."""

    exit_status = 2


class InsufficientDataError(InputError):
    """The answers are readable, but cannot support the analysis that was asked for."""


def a_few(names: Sequence[str]) -> str:
    """A list that is short enough for a message."""
    return ", ".join(names[:6]) + (f" and {len(names) - 6} more" if len(names) > 6 else "")
