"""The result of an OpenAI batch as records, with its error file and its input file if given."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from collection.base.requests import FILTERED, MALFORMED, NOT_RUN, Reply
from collection.people.importing.replies.records import Record, Records, as_label
from collection.respondents.bodies import read_completion
from psychometrics.base.errors import InputError
from psychometrics.readers.replies.texts import Texts


def is_batch(records: Records) -> bool:
    first = records.rows[0].fields
    if {"custom_id", "method", "body"} <= first.keys() and "response" not in first:
        raise InputError(
            f"{records.path} is a batch's input, and holds no replies. Import its output file, and "
            "name this one under batch_input: in the mapping."
        )
    return "custom_id" in first and any(
        row.get("response.status_code") or row.get("error.code") for row in records.rows
    )


def batch_records(results: Records, errors: Records | None, inputs: Records | None) -> Records:
    """One for each completion, and one for each request that got none."""
    came: dict[str, list[Reply]] = defaultdict(list)
    bodies, texts = _bodies(inputs), Texts()
    for row in (*(errors.rows if errors else ()), *results.rows):
        name = _custom_id(row)
        if inputs and name not in bodies:
            raise row.error(f"{inputs.path} has no request {name!r}. Give this batch's own input.")
        came[name] += _replies(row, texts)
    models = {reply.model for own in came.values() for reply in own if reply.model}
    # A line that failed names no model, but a batch has only one.
    sole = models.pop() if len(models) == 1 else None
    rows = []
    for name in bodies or came:
        body, own = bodies.get(name, {}), came.get(name) or [_NO_RESULT]
        failed, answered = [r for r in own if r.error], [r for r in own if not r.error]
        calls = [[*failed, *answered[:1]], *([each] for each in answered[1:])]
        for choice, replies in enumerate(calls):
            fields = {"custom_id": name, "model": body.get("model") or replies[-1].model or sole}
            fields |= {"choice": choice}
            fields |= {"prompt": _prompt(body), "body": body} if inputs else {}
            place = f"custom_id {name}" + f", choice {choice}" * bool(choice)
            rows.append(Record(results.path, place, fields, replies))
    return Records(results.path, rows)


_NO_RESULT = Reply(error=f"{NOT_RUN}: the batch's input has it, and its results do not")


def _custom_id(row: Record) -> str:
    if not (name := as_label(row.get("custom_id"))):
        raise row.error("has no custom_id, so it is not a line of a batch. Check the file.")
    return name


def _bodies(inputs: Records | None) -> dict[str, Mapping[str, Any]]:
    bodies: dict[str, Mapping[str, Any]] = {}
    for row in inputs.rows if inputs else ():
        if not isinstance(body := row.get("body"), dict):
            raise row.error("has no body. batch_input is the file that you uploaded.")
        if bodies.setdefault(_custom_id(row), body) is not body:
            raise row.error("repeats a custom_id. Import each batch by itself.")
    return bodies


def _prompt(body: Mapping[str, Any]) -> Any:
    given = body.get("messages") or body.get("input") or body.get("prompt") or []
    messages = given if isinstance(given, list) else [given]
    system = body.get("instructions")
    return [{"role": "system", "content": system}] * bool(system) + messages


def _replies(row: Record, texts: Texts) -> Iterator[Reply]:
    status, body = row.get("response.status_code"), row.get("response.body")
    error = row.get("error") or row.get("response.body.error")
    if error or status != 200:
        parts = (error.get("code"), error.get("message")) if isinstance(error, dict) else (error,)
        # A server's message may echo a key.
        said = texts.error(": ".join(filter(None, map(as_label, parts))) or "no reason was given")
        fault = f"HTTP {status}: {said}" if status else f"{NOT_RUN}: {said}"
        is_filtered = status == 400 and FILTERED.search(as_label(parts[0]))
        yield Reply(refusal=fault) if is_filtered else Reply(error=fault)
        return
    raw = json.dumps(body)
    try:
        choices = [_as_a_choice(body)] if "output" in body else body["choices"]
        found = [read_completion(json.dumps(body | {"choices": [each]})) for each in choices]
    except (LookupError, TypeError, AttributeError):
        found = []
    for at, reply in enumerate(found or [None]):
        if reply is None:
            yield Reply(error=f"{MALFORMED}: its body holds no completion", raw=raw)
        elif "output" in body:
            yield replace(reply, raw=raw)
        else:  # The tokens are those of the whole call.
            yield replace(reply, prompt_tokens=None, completion_tokens=None) if at else reply


def _as_a_choice(response: Mapping[str, Any]) -> dict[str, Any]:
    """A body from /v1/responses, in the form of /v1/chat/completions."""
    messages = (each for each in response["output"] if each["type"] == "message")
    parts = [part for each in messages for part in each["content"]]
    message = {
        "content": "\n".join(part["text"] for part in parts if part["type"] == "output_text"),
        "refusal": next(filter(None, (part.get("refusal") for part in parts)), None),
    }
    status = response.get("status") or "completed"
    reason = (response.get("incomplete_details") or {}).get("reason") or status
    if status != "completed" and reason not in ("max_output_tokens", "content_filter"):
        reason = f"aborted, {reason}"
    return {"message": message, "finish_reason": "stop" if status == "completed" else reason}
