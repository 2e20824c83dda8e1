"""Compile the models of a report in another process, while this one asks a model."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def compiling_ahead() -> Iterator[None]:
    """Whoever needs the models waits at their lock, and compiles them if this process failed."""
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    with subprocess.Popen([sys.executable, "-m", __name__], **quiet) as process:  # type: ignore[call-overload]
        try:
            yield
        finally:
            process.kill()


if __name__ == "__main__":
    from psychometrics.models.norms import released_statistics
    from psychometrics.models.sampler.nuts import prepare
    from psychometrics.models.scores import ScoreModel
    from psychometrics.models.standin.model import StandInModel
    from psychometrics.models.statistics import all_situations

    _people = next(each for each in released_statistics() if each.are_people)
    for _model in (ScoreModel(_people), StandInModel(_people, (), all_situations([_people]))):
        prepare(_model.form, _model.data)
