"""responses.csv, and the study.json beside it."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from psychometrics.answers.response_table import checked_table, item_columns
from psychometrics.answers.responses import FORMAT_VERSION, OWN_SCALE, Responses
from psychometrics.answers.run_folders import RUN_STORE, SURVEY_STORE, doubts, scales_in_store
from psychometrics.answers.situations import Situation
from psychometrics.base.errors import InputError
from psychometrics.base.grids import Grid
from psychometrics.base.text_files import read_text
from psychometrics.scales import Scale, builtin_scales, is_builtin
from psychometrics.scales.loading import scale_from_dict


def is_header(row: list[str]) -> bool:
    return "i1" in row and not {"statistic", "target"} & set(row)


def read(grid: Grid, scale: Scale | None) -> Responses:
    table = pd.DataFrame(grid.rows, columns=grid.header, index=grid.lines)
    # Columns without a name hold R's or pandas' row numbers, or come from trailing separators.
    table = table.loc[:, table.columns != ""].copy()
    scales, situations, provenance = read_study(grid.path.with_name("study.json"))
    is_marked = OWN_SCALE in table and (table.pop(OWN_SCALE).str.strip().str.lower() == "yes").any()
    if scale is None and not scales:
        _refuse_an_unknown_key(grid.path, table, is_marked)
    if scale is not None:
        scales = [*(each for each in scales if each.id != scale.id), scale]
    folder = grid.path.resolve().parent.name
    checked, used = checked_table(
        table,
        scales,
        source=str(grid.path),
        respondent=folder if grid.path.stem == "responses" else grid.path.stem,
    )
    notes = tuple(doubts(grid.path, checked[item_columns(checked)]))
    by_id = {each.id: each for each in situations}
    return _with_its_run(Responses(checked, used, by_id, tuple(provenance), notes), grid.path)


def _refuse_an_unknown_key(path: Path, table: pd.DataFrame, is_marked: bool) -> None:
    """Without study.json, an id such as panas is taken for the built-in scale."""
    named = {str(x).strip().lower() for x in table.filter(regex="(?i)^scale$").to_numpy().flat}
    if not (ids := sorted(named & builtin_scales().keys())):
        return
    is_in_its_folder = path.name == "responses.csv"
    asked = scales_in_store(path.parent) if is_in_its_folder else []
    own = [scale_from_dict(each, source=str(path)) for each in asked if each.get("id") in ids]
    if is_marked or not all(map(is_builtin, own)):
        raise InputError(
            f"{path} holds answers to a scale of your own that is called {ids[0]}, and the "
            "study.json with its key is missing. Restore that, or give scale=FILE.yaml."
        )
    if is_in_its_folder and path.with_name(SURVEY_STORE).is_file():
        raise InputError(
            f"{path} has no study.json, so its {ids[0]} may be the built-in scale or one of your "
            f"own. Give scale={ids[0]} or scale=FILE.yaml, or repeat the survey's command with "
            "serve=false."
        )


def _with_its_run(responses: Responses, path: Path) -> Responses:
    """A run has one respondent, who may have been renamed. Any other's rows were pasted in."""
    asked = {each["respondent"] for each in responses.provenance if "first_reply" in each}
    if path.name != "responses.csv" or not (asked or path.with_name(RUN_STORE).is_file()):
        return responses
    runs = responses.collected_in(path.parent).runs
    if len(responses.respondents) > 1:
        imported = {each["respondent"] for each in responses.provenance if "imported" in each}
        runs = {
            pair: run for pair, run in runs.items() if {pair[0]} == asked or pair[0] in imported
        }
    return replace(responses, runs=runs)


def read_study(path: Path) -> tuple[list[Scale], list[Situation], list[dict[str, Any]]]:
    if not path.is_file():
        return [], [], []
    text = read_text(path)
    try:
        study = json.loads(text)
        if study["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{path} has format {study['format_version']}, but this release reads up to "
                f"{FORMAT_VERSION}. Upgrade Evoked."
            )
        return (
            [scale_from_dict(each, source=str(path)) for each in study["scales"]],
            [Situation(**each) for each in study["situations"]],
            [{"respondent": "", "scale": "", **record} for record in study["provenance"]],
        )
    except (json.JSONDecodeError, KeyError, TypeError, RecursionError) as error:
        raise InputError(
            f"{path} is not a whole study.json ({type(error).__name__}: {error}). "
            "Repeat the command that wrote it, or move it away."
        ) from error
