"""How notes name a contrast that cannot be made, so that a report can bring them forward."""

import pandas as pd

_START = "The contrast "
_VERDICT = " cannot be made: "


def unmade_note(name: str, reason: str) -> str:
    return f"{_START}{name}{_VERDICT}{reason}"


def unmade_among(notes: pd.DataFrame) -> pd.DataFrame:
    is_unmade = [note.startswith(_START) and _VERDICT in note for note in notes["note"]]
    return notes[pd.Series(is_unmade, notes.index, dtype=bool)]
