"""Who is to be paid. These files hold people's ids, so they are kept apart from the answers."""

import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from collection.people.survey.store import FINISHED, Person
from psychometrics.base.files import write_table

_PROLIFIC_ID = re.compile(r"[0-9a-fA-F]{24}")
# Without brackets, bars or quotes, a spreadsheet can call nothing.
_MAY_BE_A_FORMULA = re.compile(r"(?s)=.*|[-+@].*[^\w.@+/=-].*")


def write_lists(people: Sequence[Person], out: Path) -> None:
    recruited = [(each, each.recruit) for each in people if each.recruit]
    rows = [(f"p{each.number}", _as_text(recruit), each.state) for each, recruit in recruited]
    write_table(pd.DataFrame(rows, columns=["person", "id", "state"]), out / "recruitment.csv")
    (out / "recruitment.csv").chmod(0o600)
    # An id comes from a visitor's link, so one with a comma could name others.
    finished = (recruit for each, recruit in recruited if each.state == FINISHED)
    if approved := list(filter(_PROLIFIC_ID.fullmatch, finished)):
        (out / "approve.txt").touch(mode=0o600)
        (out / "approve.txt").write_text("".join(f"{each}\n" for each in approved), "utf-8")


def _as_text(recruit: str) -> str:
    return f"'{recruit}" if _MAY_BE_A_FORMULA.fullmatch(recruit) else recruit
