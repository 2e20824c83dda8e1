"""How many people each situation is to get, from a file such as `evoked design` writes."""

from collections.abc import Sequence
from pathlib import Path

from psychometrics.answers.situations import Situation, situation_id
from psychometrics.base.errors import InputError, did_you_mean
from psychometrics.base.grids import read_grid

_MOST = 100_000


def read_quotas(path: Path, situations: Sequence[Situation]) -> dict[str, int]:
    """By the id of each situation that the file lists."""
    grid = read_grid(path, lambda cells: {"situation", "people"} <= set(cells))
    if grid is None:
        raise InputError(f"{path} needs the columns `situation` and `people`.")
    for name in ("situation", "people"):
        if grid.names.count(name) > 1:
            raise grid.error(f"two columns are called {name!r}. Rename or remove one.")
    of_id, of_people = grid.names.index("situation"), grid.names.index("people")
    known, quotas = {each.id.casefold(): each for each in situations}, {}
    for row, cells in enumerate(grid.rows):
        if not (situation := known.get(cells[of_id].casefold())):
            guess = did_you_mean(cells[of_id], (each.id for each in situations))
            raise grid.error(
                f"the survey has no situation {cells[of_id][:60]!r}.{guess} Give it the same "
                "situations= as the model's run.",
                row,
            )
        if situation.id in quotas:
            raise grid.error(f"{situation.id} is listed twice. Remove one row.", row)
        text = dict(zip(grid.names, cells, strict=False)).get("text") or situation.text
        if situation_id("", text) != situation_id("", situation.text):
            raise grid.error(
                f"{situation.id} has another text in the survey, so people's answers would not "
                "match the model's. Give it the same situations= as the model's run.",
                row,
            )
        if (people := grid.answer(row, of_people, 0, _MOST)) is None:
            raise grid.error("is blank. Write a number of people, or 0.", row, of_people)
        quotas[situation.id] = people
    if not any(quotas.values()):
        raise grid.error("gives no situation any people.")
    return quotas
