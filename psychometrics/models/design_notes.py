"""What a study's design leaves undecided, in the words of a fit's notes."""

from collections.abc import Mapping
from itertools import groupby


def inseparable(sizes: Mapping[str, int]) -> list[list[str]]:
    """The nested levels from the top down. Those with the same members are in one list."""
    nested = [name for name in sizes if name != "order"]
    return [list(levels) for _, levels in groupby(nested, key=sizes.__getitem__)]


def design_notes(sizes: Mapping[str, int]) -> list[str]:
    """`sizes` has the number of members of each level that was not dropped."""
    notes = []
    if "situation" not in sizes:
        notes.append("One situation cannot show what others would do, so there is no scope new.")
    for levels in inseparable(sizes):
        if len(levels) > 1:
            lowest = "score" if levels[-1] == "residual" else levels[-1]
            notes.append(
                f"With one {lowest} to each {levels[0]}, {' and '.join(levels)} effects cannot "
                "be told apart. Only their joint SD is given, and the prior decides how far "
                f"each {levels[0]}'s value is shrunken."
            )
    if few := [level for level, size in sizes.items() if size < 4]:
        notes.append(
            f"With under four members, the {' and '.join(few)} SD rests largely on its prior."
        )
    return notes
