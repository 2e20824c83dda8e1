"""Errors that users can act on. Commands print their message, and no traceback."""


class EvokedError(Exception):
    """Something stopped the work. The message names the cause and the way out."""

    exit_status = 1


class InputError(EvokedError, ValueError):
    """A setting or an input file is wrong."""

    exit_status = 2


class InsufficientDataError(InputError):
    """The answers are readable, but cannot support the analysis that was asked for."""
