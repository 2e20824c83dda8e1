"""A finished run whose settings, files and software are as they were needs no planning or parsing.

Its store keeps a seal: a hash of all those, the hash of the table, and what the run said last.
"""

import hashlib
import json
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

import psychometrics
from collection.asking.store import FILE_NAME, Store, open_store
from collection.base.settings import RunSettings
from collection.planning.plan import Plan
from collection.respondents.table import provider_of
from collection.running.results import start_record
from psychometrics.answers.responses import Responses
from psychometrics.base.files import DATA, file_hash
from psychometrics.readers.native import read_study
from psychometrics.scales.psychobench import entry_named

_TABLE, _STUDY = "responses.csv", "study.json"


def seal(plan: Plan, store: Store, responses: Responses, account: str, inputs: str) -> None:
    """`inputs` is from before the run was planned, as a file may be edited while it runs."""
    record = {"inputs": inputs, "state": _state(store, plan.out), "account": account}
    record["types"] = responses.table.dtypes.astype(str).to_dict()
    store.save_records(seal=record | {"models": list(plan.ledger.reported_models)})


def unchanged(settings: RunSettings, out: Path) -> tuple[Responses, str] | None:
    """The run's answers and its account, if resuming it would change nothing."""
    if not all((out / name).is_file() for name in (FILE_NAME, _TABLE, _STUDY)):
        return None
    with open_store(out) as store:
        record = store.record("seal") or {}
        if record.get("inputs") != inputs_of(settings) or record["state"] != _state(store, out):
            return None
    provider_of(settings.model).check_resume(record["models"], out)
    types = record["types"]
    blanks = {name: [""] for name, kind in types.items() if kind != "str"}
    table = pd.read_csv(out / _TABLE, dtype=types, keep_default_na=False, na_values=blanks)
    scales, situations, provenance = read_study(out / _STUDY)
    by_id = {each.id: each for each in scales}, {each.id: each for each in situations}
    return Responses(table, *by_id, tuple(provenance)), record["account"]


def inputs_of(settings: RunSettings) -> str:
    """A hash of all that a plan of questionnaires and its table depend on, apart from the store."""
    recorded = start_record(settings)["settings"] | {"analyse": None, "out": None}
    arms = settings.experiment.arms.values()
    sources = [settings.scale.source, settings.situations.source]
    sources += [source for arm in arms for source in (arm.scale, arm.situations) if source]
    files = [
        entry.path if (entry := entry_named(each)) else Path(each).expanduser() for each in sources
    ]
    if earlier := settings.earlier.folder:
        files += [Path(earlier, name).expanduser() for name in (FILE_NAME, _STUDY)]
    hashes = [file_hash(path) for path in files if path.is_file()]
    return hashlib.sha256(json.dumps([recorded, hashes, _software()]).encode()).hexdigest()


def _state(store: Store, out: Path) -> list[Any]:
    counts = store.count_of_replies(), len(store.record("starts")), len(store.batches())
    return [*counts, file_hash(out / _TABLE), file_hash(out / _STUDY)]


@cache
def _software() -> list[str]:
    """Any change may be one to the parser, and a checkout changes without its version number."""
    folders = (Path(__file__).parents[1], Path(psychometrics.__file__).parent, DATA)
    files = (path for each in folders for path in sorted(each.rglob("*")))
    return [file_hash(path) for path in files if path.suffix in (".py", ".yaml", ".csv")]
