"""What a conversation's step says, from the files that it names."""

from pathlib import Path
from typing import Any

from collection.materials.situation_files import read_situations
from psychometrics.base.errors import InputError
from psychometrics.base.text_files import read_text

_TABLES = (".csv", ".tsv", ".xlsx")
_MOST_BYTES = 1_000_000


def with_files_read(steps: Any, experiment: Path) -> Any:
    """Each `file` becomes a `say`, so that a run keeps the words and needs no file again."""
    if not isinstance(steps, dict):
        raise InputError(
            f"{experiment}: under `steps:`, give each step a name, as in `before: {{ask: true}}`."
        )
    return {name: _step(step or {}, experiment, name) for name, step in steps.items()}


def _step(step: Any, experiment: Path, name: str) -> Any:
    where = f"{experiment}, step {name}"
    if not isinstance(step, dict):
        raise InputError(f"{where}: say what it does, as in `{name}: {{say: Hello., ask: true}}`.")
    if "file" not in step:
        return step
    if "say" in step:
        raise InputError(f"{where}: it has both `say` and `file`. Keep one.")
    step, texts = dict(step), []
    given = step.pop("file")
    for each in given if isinstance(given, list) else [given]:
        if not (path := experiment.parent / str(each)).is_file():
            raise InputError(f"{where}: there is no file {path}.")
        try:
            texts += _texts(path)
        except InputError as error:
            raise InputError(f"{where}: {error}") from None
    return step | {"say": texts}


def _texts(path: Path) -> list[str]:
    """A table has one in each row, and any other file is one text."""
    if path.suffix.lower() in _TABLES:
        return [each.text for each in read_situations(path, of="texts")]
    text = "\n".join(read_text(path, limit=_MOST_BYTES).strip().splitlines())
    if not text:
        raise InputError(f"{path} is empty. Write the step's text in it.")
    return [text]
