"""Replies that another tool collected, stored and read as a run's are. Nothing is ever asked."""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from collection.asking.database import only_process_in
from collection.asking.ledger import Ledger
from collection.asking.store import FILE_NAME, open_store
from collection.base.requests import Reply, Request
from collection.base.settings import RunSettings
from collection.kinds.questionnaire.filling import Questionnaire, questionnaires_of
from collection.planning.resuming import refuse_to_lose_answers
from collection.running.descriptions import excerpt, warnings_of_loss
from collection.running.rewriting import rewrite
from psychometrics.answers.response_table import OUTCOMES, checked_table
from psychometrics.answers.responses import Responses
from psychometrics.answers.run_folders import SURVEY_STORE, table_in, unwritten_runs
from psychometrics.answers.situations import Situation
from psychometrics.base.errors import InputError, a_few
from psychometrics.base.files import writable_folder
from psychometrics.printing import layout
from psychometrics.printing.layout import printable
from psychometrics.readers import read_responses
from psychometrics.scales import Scale
from psychometrics.scales.loading import scale_from_dict

_RECORD = "imported"
# What a resume compares its settings with. No provider has this name, so every run is refused.
_FOR_A_RUN = {
    "starts": [{"settings": {}}],
    "study": {"fixed": {"model.provider": "imported", "situations": "imported"}},
}
_CAVEAT = (
    "These replies were collected with another tool and imported, so Evoked cannot vouch for how "
    "they were asked."
)


@dataclass(frozen=True)
class Imported:
    requests: Sequence[Request]
    """Each id is a place in the file, such as `line 12`, and each `model` is the respondent."""
    replies: Mapping[str, Sequence[Reply]]
    scale: Scale
    situations: Sequence[Situation]
    origin: Mapping[str, Any]
    """For the provenance: the file's name as `imported`, its hash, and the mapping."""

    @cached_property
    def ledger(self) -> Ledger:
        return Ledger(RunSettings(), self.requests, self.replies)

    @cached_property
    def responses(self) -> Responses:
        sittings = questionnaires_of(self.ledger)
        asked: dict[str, set[int]] = defaultdict(set)
        models: dict[str, Counter[str]] = defaultdict(Counter)
        for request in self.requests:
            asked[who := request.prompt["model"]].update(request.labels["items"])
            models[who].update(each.model for each in self.replies[request.id] if each.model)
        table = pd.DataFrame(
            [self._row(each, asked) for each in sittings],
            index=[each.requests[0].id.partition(" ")[2] for each in sittings],
        )
        table, scales = checked_table(table, [self.scale], source=self.origin["imported"])
        common = {"scale": self.scale.id, **self.origin, "caveat": _CAVEAT}
        common["calls"] = sum(map(len, self.replies.values()))
        records = tuple(
            {"respondent": who, **common, "reported_models": dict(models[who])} for who in asked
        )
        return Responses(table, scales, {each.id: each for each in self.situations}, records)

    def _row(self, sitting: Questionnaire, asked: Mapping[str, set[int]]) -> dict[str, Any]:
        first = sitting.requests[0]
        row = {"respondent": first.prompt["model"], "person": "", **first.labels}
        del row["items"]
        row |= dict.fromkeys(self.scale.columns)
        row |= sitting.filled_in(self.ledger.outcomes, seed=0) or {}
        own = {item for request in sitting.requests for item in request.labels["items"]}
        if row["outcome"] == "ok" and (absent := sorted(asked[row["respondent"]] - own)):
            reason = f"the file has no reply to item {a_few(list(map(str, absent)))}"
            row |= {"outcome": "failed", "reason": reason}
        return row | {"reported_model": self.ledger.reported_model(sitting.requests)}

    def record(self) -> dict[str, Any]:
        situations = list(map(asdict, self.situations))
        return {"scale": self.scale.to_dict(), "situations": situations, "origin": self.origin}

    @property
    def digest(self) -> str:
        held = self.record(), [[asdict(each), self.texts(each.id)] for each in self.requests]
        return hashlib.sha256(json.dumps(held).encode()).hexdigest()

    def texts(self, request: str) -> list[str]:
        return [reply.text for reply in self.replies.get(request, ()) if not reply.error]

    def account(self) -> str:
        table = self.responses.table
        counts = pd.crosstab(table["respondent"], table["outcome"])
        counts = counts.reindex(table["respondent"].unique(), columns=OUTCOMES, fill_value=0)
        rows = [[who, *(f"{n:,}" for n in own)] for who, *own in counts.itertuples()]
        lost = table[table["outcome"] != "ok"]
        reasons = Counter(lost["outcome"] + ": " + lost["reason"]).most_common(3)
        return "\n".join(
            [
                f"Replies: {len(self.requests):,}. Questionnaires: {len(table):,}.",
                layout.columns(["respondent", *OUTCOMES], rows),
                *(f"  {count:,} x {printable(text[:160])}" for text, count in reasons),
                *warnings_of_loss(self.responses),
            ]
        )


def keep(new: Imported, out: Path) -> str:
    """Write the store and the table, and say what was done.

    An earlier import is replaced only if `new` holds all its replies, as after a mapping is mended.
    """
    responses = new.responses
    _refuse_other_work(writable_folder(out))
    with only_process_in(out):
        _refuse_other_work(out)
        earlier = _stored(out) if (out / FILE_NAME).exists() else None
        is_same = earlier is not None and earlier.digest == new.digest
        if is_same and table_in(out):
            return f"{out} holds this import already, and is unchanged."
        if earlier and any(earlier.texts(n) not in ([], new.texts(n)) for n in earlier.replies):
            raise InputError(
                f"{out} holds other replies, of {earlier.origin['imported']}. Choose another out=."
            )
        if not is_same:
            _write_store(new, out)
        changes = rewrite(responses, out)
    done = f"Wrote responses.csv, study.json and {FILE_NAME} in {out}."
    return done + f" The earlier table is kept as {changes.copy}." * bool(changes.copy)


def _refuse_other_work(out: Path) -> None:
    names = [FILE_NAME, SURVEY_STORE, *([table.name] if (table := table_in(out)) else [])]
    if not is_imported(out) and (held := [name for name in names if (out / name).exists()]):
        raise InputError(f"{out} holds the {held[0]} of another study. Choose another out=.")


def _write_store(new: Imported, out: Path) -> None:
    """Beside its place at first, so that a kill leaves no half of an import."""
    with TemporaryDirectory(prefix=".", dir=out) as folder:
        with open_store(Path(folder)) as store:
            store.save_plan(new.requests, **_FOR_A_RUN, **{_RECORD: new.record()})
            store.add([(name, reply) for name, own in new.replies.items() for reply in own])
        Path(folder, FILE_NAME).replace(out / FILE_NAME)


def _stored(folder: Path) -> Imported:
    with open_store(folder) as store:
        store.check()
        record = store.record(_RECORD)
        return Imported(
            list(store.requests().values()),
            store.replies(),
            scale_from_dict(record["scale"], source=str(folder / FILE_NAME)),
            [Situation(**each) for each in record["situations"]],
            record["origin"],
        )


def is_imported(folder: Path) -> bool:
    if not (folder / FILE_NAME).is_file():
        return False
    with open_store(folder) as store:
        return store.record(_RECORD) is not None


def refuse_to_ask(out: str | None) -> None:
    if out and is_imported(Path(out).expanduser()):
        raise InputError(
            f"{out} holds imported replies, which a run cannot continue. Choose another out=."
        )


def status(folder: Path, samples: int) -> str:
    stored = _stored(folder)
    heading = printable(f"{folder}: imported from {stored.origin['imported']}")
    try:
        notes = read_responses(table).notes if (table := table_in(folder)) else ()
    except InputError as error:
        notes = (str(error),)
    doubts = [*notes, *unwritten_runs([folder])]
    return "\n".join([heading, stored.account(), *doubts, *_samples(stored, samples)])


def _samples(stored: Imported, count: int) -> Iterator[str]:
    """Each with its place, so that it can be found in the file."""
    shown = Counter[str]()
    for place, outcome in stored.ledger.outcomes.items():
        shown[outcome.status] += 1
        if shown[outcome.status] <= count:
            reply = stored.replies[place][-1]
            yield f"A reply that counts as {outcome.status} ({printable(place)}):"
            yield excerpt(reply.error or reply.refusal or reply.text)


def reparse(folder: Path) -> str:
    with only_process_in(folder):
        stored = _stored(folder)
        refuse_to_lose_answers(folder)
        return f"{folder}: {rewrite(stored.responses, folder)}"
