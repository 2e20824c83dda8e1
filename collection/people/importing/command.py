"""`evoked import`: tells a survey's export from raw replies, and drafts a mapping or uses one."""

import os
import shlex
from contextlib import suppress
from pathlib import Path

from collection.base.settings import ImportSettings
from collection.people.importing.converting import import_export
from collection.people.importing.drafting import draft_from_sheets
from collection.people.importing.exports import read_exports
from collection.people.importing.mapping import scale_with_wording
from collection.people.importing.replies import drafting, records
from collection.people.importing.replies.converting import import_replies
from collection.people.importing.replies.mapping import is_a_file
from collection.people.importing.tools import PLAIN
from psychometrics.base.errors import InputError
from psychometrics.base.files import replacing
from psychometrics.base.grids import Grid
from psychometrics.base.progress import say
from psychometrics.base.yaml_files import read_yaml


def run_import(settings: ImportSettings, path: Path) -> None:
    out = Path(settings.out or f"outputs/{path.stem}").expanduser()
    if settings.mapping is None:
        _offer(_draft(settings, path, out), path, out / "mapping.yaml")
        return
    given = read_yaml(mapping := Path(settings.mapping).expanduser())
    names_a_reply = isinstance(given, dict) and "reply" in map(str.lower, given)
    convert = import_replies if names_a_reply or records.is_json(path) else import_export
    convert(settings, path, mapping, out)


def _draft(settings: ImportSettings, path: Path, out: Path) -> str:
    encoding, source = settings.encoding or "", settings.instrument
    scale = scale_with_wording(source or "panas")
    named = _as_seen_from(out, source or "panas")

    def of_replies(found: records.Records) -> str:
        return drafting.draft(found, scale if source else None, named, encoding)

    def under_a_heading() -> Grid | None:
        with suppress(InputError):
            grid = None if encoding else records.grid_with(path, drafting.may_name_a_reply)
            return grid if grid and drafting.holds_replies(grid, scale) else None
        return None

    if records.is_json(path):
        return of_replies(records.read_records(path, encoding=encoding))
    try:
        sheets = read_exports(path, settings.sheet or "", encoding)
    except InputError:
        if grid := under_a_heading():
            return of_replies(records.of_grid(grid))
        raise
    if all(each.tool == PLAIN for each in sheets):
        likely = (each.grid for each in sheets if drafting.holds_replies(each.grid, scale))
        if grid := next(likely, None) or under_a_heading():
            return of_replies(records.of_grid(grid))
    return draft_from_sheets(sheets, scale, named, encoding)


def _as_seen_from(folder: Path, source: str) -> str:
    return os.path.relpath(Path(source).expanduser(), folder) if is_a_file(source) else source


def _offer(draft: str, source: Path, path: Path) -> None:
    print(draft)
    if path.exists():
        say(f"{path} exists, and is kept.")
    else:
        with replacing(path) as partial:
            partial.write_text(draft, encoding="utf-8")
    command = shlex.join([str(source), f"mapping={path}", f"out={path.parent}"])
    say(f"Nothing is imported yet. Check {path}, then run: evoked import {command}")
