"""From a file of raw replies and its mapping to the requests and replies that a store holds."""

import json
import re
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from collection.base.requests import Reply, Request, now
from collection.base.settings import ImportSettings
from collection.kinds.questionnaire.planning import written_request
from collection.people.importing.matching import as_code, is_blank
from collection.people.importing.replies.batches import batch_records, is_batch
from collection.people.importing.replies.labelling import Asked, Labeller
from collection.people.importing.replies.mapping import ReplyMap, Source, read_reply_map
from collection.people.importing.replies.records import Record, Records, as_label, read_records
from collection.respondents.bodies import storable
from collection.running import imported
from psychometrics.base.errors import InputError, a_few
from psychometrics.base.files import file_hash
from psychometrics.base.progress import say
from psychometrics.printing.layout import printable
from psychometrics.readers.replies.texts import Texts
from psychometrics.scales import Scale

_OF_A_BATCH = ("custom_id", "model", "choice", "body")
_FAULT = "error in the file"


def import_replies(settings: ImportSettings, path: Path, mapping_file: Path, out: Path) -> None:
    if any(value is not None for value in asdict(settings.exclude).values()):
        raise InputError("exclude. is for surveys. Every raw reply is kept, so leave it out.")
    mapping = read_reply_map(mapping_file, settings.instrument)
    encoding = settings.encoding or mapping.encoding
    sheet, reply = settings.sheet or mapping.sheet, mapping.sources.get("reply", Source()).field
    records = _mapped(read_records(path, sheet, encoding, reply), mapping)
    found = convert(records, mapping)
    done = imported.keep(found, out)
    print(found.account())
    if unused := _unused(records, mapping):
        say(printable(f"Not used: {a_few(unused)}. `keep` in the mapping makes columns of fields."))
    say(done)


def _mapped(records: Records, mapping: ReplyMap) -> Records:
    """With the fields that a batch's other files and the patterns add."""
    if "reply" not in mapping.sources and is_batch(records):
        errors, inputs = (
            _json_file(mapping.files[key]) if key in mapping.files else None
            for key in ("batch_errors", "batch_input")
        )
        records = batch_records(records, errors, inputs)
    elif "reply" not in mapping.sources:
        raise InputError(f"Say which field of {records.path} holds the reply, as reply: FIELD.")
    elif mapping.files:
        raise InputError(
            f"{min(mapping.files)} is for a batch's result, which takes no reply: key."
        )
    for pattern in mapping.patterns:
        records.require(pattern.field, "pattern")
        records = replace(records, rows=list(map(pattern.with_parts, records.rows)))
    for name, key in mapping.fields.items():
        records.require(name, key)
    return records


def _json_file(path: Path) -> Records:
    """A batch without errors may come with an empty error file."""
    return Records(path, []) if path.is_file() and not path.stat().st_size else read_records(path)


def convert(records: Records, mapping: ReplyMap) -> imported.Imported:
    if "prompt" in records.rows[0].fields and records.rows[0].replies:
        mapping = replace(mapping, sources={"prompt": Source("prompt"), **mapping.sources})
    labeller, texts, time = Labeller(mapping), Texts(), now()
    asked = [each for group in labeller.questionnaires(records.rows) for each in group]
    replies = {
        row.place: [replace(r, received=time) for r in row.replies or [_reply(row, mapping, texts)]]
        for row in records.rows
    }
    if all(reply.error for own in replies.values() for reply in own):
        first = next(iter(replies.values()))[0]
        raise InputError(
            f"{records.path} holds no reply ({printable(first.error or '')}). Check the mapping. "
            "A batch's error file goes under batch_errors, beside its output file."
        )
    origin: dict[str, Any] = {"imported": records.path.name, "sha256": file_hash(records.path)}
    origin |= {f"{key}_sha256": file_hash(path) for key, path in mapping.files.items()}
    origin |= {"sheet": records.sheet} if records.sheet else {}
    several = len({each.labels["respondent"] for each in asked}) > 1
    return imported.Imported(
        [_request(each, mapping.scale, several) for each in asked],
        *(replies, mapping.scale, list(labeller.situations.values())),
        origin | {"mapping": mapping.given},
    )


def _request(asked: Asked, scale: Scale, is_one_of_several: bool) -> Request:
    labels = asked.labels | {"items": asked.items}
    # A sole respondent is no label, so that its rows find their replies under any name.
    respondent = labels["respondent"] if is_one_of_several else labels.pop("respondent")
    shown = [scale.items[item - 1] if scale.items else "" for item in asked.items]
    request = written_request(asked.record.place, labels, asked.messages, shown, scale)
    return replace(request, prompt=request.prompt | {"model": respondent}, reminders=())


def _reply(record: Record, mapping: ReplyMap, texts: Texts) -> Reply:
    given, reason, error = (
        mapping.sources.get(key, Source()).of(record) for key in ("reply", "finish_reason", "error")
    )
    if isinstance(given, dict | list):
        values = given.values() if isinstance(given, dict) else given
        if not all(isinstance(each, int | float | None) for each in values):
            raise record.error(
                f"{mapping.sources['reply'].field} is not one text. Give the path to it, as in "
                "reply: choices[0].message.content."
            )
        given = json.dumps(given, ensure_ascii=False)
    text = storable(given) or as_label(given)
    finish = None if is_blank(as_label(reason)) else as_label(reason)
    said = as_label(error or None)
    if is_blank(said) or as_code(said) in ("none", "false", "0"):
        return Reply(text, finish_reason=finish)
    return Reply(text, finish_reason=finish, error=f"{_FAULT}: {texts.error(said)}")


def _unused(records: Records, mapping: ReplyMap) -> list[str]:
    """One of them may be a factor of the study, whose levels would be pooled."""
    named = [*mapping.fields, *(each.field for each in mapping.patterns)]
    named += [*_OF_A_BATCH, "prompt"] if records.rows[0].replies else []
    used = {part.casefold() for name in named for part in (name, re.split(r"[.\[]", name)[0])}
    names = dict.fromkeys(name for row in records.rows for name in row.fields)
    return [name for name in names if name.casefold() not in used]
