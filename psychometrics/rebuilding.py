"""The figures in data/ that are computed from the release."""

from pathlib import Path

import pandas as pd

from psychometrics.checking import check
from psychometrics.checks.shipped import write_moments
from psychometrics.design import variances_of
from psychometrics.errors import EvokedError
from psychometrics.files import replacing
from psychometrics.fitting import fit
from psychometrics.models.norms import write_norms
from psychometrics.responses import Responses


def rebuild(release: Responses, folder: Path) -> None:
    write_norms(release, folder)
    write_moments(release.select(respondent="human"), folder)
    _write(check(release, brief=True).summary, folder / "verdicts.csv")
    scores, items = fit(release), fit(release.select(respondent="human"), model="items")
    if not (scores.converged and items.converged):
        raise EvokedError("A fit failed the gate, so variances.csv and items.csv are not rebuilt.")
    _write(variances_of(scores), folder / "variances.csv")
    _write(items.items, folder / "items.csv")


def _write(table: pd.DataFrame, path: Path) -> None:
    with replacing(path) as partial:
        table.to_csv(partial, index=False, float_format="%.5g", lineterminator="\n")
