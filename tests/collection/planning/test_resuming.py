"""Runs that are stopped, extended, or started again with other settings."""

import json
import re
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager
from pathlib import Path

import pandas as pd
import pytest

import collection
from collection.asking.store import FORMAT_VERSION
from psychometrics import InputError
from tests.collection.conftest import SMALL
from tests.collection.loopback import by_item_name, failure

LONGER = (*SMALL, "design.orders=10", "design.default_orders=10", "model.concurrency=4")
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")


@contextmanager
def held_halfway(server, settings=LONGER, answer=by_item_name, after=30):
    """A process that has had `after` replies, and whose four calls in flight wait for `go`."""
    allowed, waiting, go = threading.Semaphore(after), threading.Semaphore(0), threading.Event()

    def respond(call):
        if not allowed.acquire(blocking=False):
            waiting.release()
            go.wait(60)
        return answer(call)

    server.respond = respond
    arguments = [sys.executable, "-m", "collection", "run", *settings]
    # A shell makes its background jobs ignore Ctrl-C, and their children would inherit that.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    process = subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True)
    signal.signal(signal.SIGINT, inherited)
    with process:
        try:
            assert all(waiting.acquire(timeout=60) for _ in range(4))
            yield process, go
        finally:
            process.kill()
            go.set()


def stored_prompts():
    with closing(sqlite3.connect("run/store.sqlite")) as connection:
        rows = connection.execute("SELECT prompt FROM replies JOIN requests ON request = id")
        return {json.loads(prompt)["messages"][-1]["content"] for (prompt,) in rows}


@posix_only
def test_a_killed_run_asks_nothing_that_was_stored_and_ends_like_an_unbroken_one(server, command):
    with held_halfway(server) as (process, _):
        rival = command("run", *LONGER)
        process.send_signal(signal.SIGKILL)
        assert process.wait() == -signal.SIGKILL
    assert rival.status == 1 and "Another process" in rival.err
    assert len(server.calls) == 30 + 4
    before = stored_prompts()
    server.calls.clear()

    resumed = command("run", *LONGER)

    assert resumed.status == 0 and "30 to make" in resumed.err
    assert len(before) == len(server.calls) == 30
    assert not before & {call.prompt for call in server.calls}
    assert command("run", *LONGER, "out=unbroken").status == 0
    assert Path("run/responses.csv").read_bytes() == Path("unbroken/responses.csv").read_bytes()


@posix_only
def test_ctrl_c_keeps_the_calls_in_flight_and_writes_responses(server):
    with held_halfway(server) as (process, go):
        process.send_signal(signal.SIGINT)
        assert any("calls in flight" in line for line in process.stderr)
        go.set()
        said = process.stderr.read()
        assert process.wait() == 1

    assert "26 not asked" in said and "Traceback" not in said
    assert len(pd.read_csv("run/responses.csv")) == len(server.calls) == 34


def test_concurrency_is_bounded(server):
    in_flight, seen = [], []

    def respond(call):
        in_flight.append(call)
        seen.append(len(in_flight))
        time.sleep(0.1)
        in_flight.pop()
        return by_item_name(call)

    server.respond = respond
    collection.run(*SMALL, "model.concurrency=3")

    assert 1 < max(seen) <= 3


def test_a_finished_run_needs_no_key_and_asks_nothing(server, monkeypatch):
    first = collection.run(*SMALL)
    monkeypatch.delenv("OPENAI_API_KEY")

    pd.testing.assert_frame_equal(collection.run(*SMALL).table, first.table)
    assert len(server.calls) == 12


def test_a_larger_design_reuses_the_answers(server):
    larger = ("emotions=[anger,guilt]", "design.orders=3", "design.per_factor=2")
    collection.run(*SMALL)
    extended = collection.run(*SMALL, *larger)

    assert len(server.calls) == len(extended) == 2 + (5 + 4) * 2 * 3
    pd.testing.assert_frame_equal(extended.table, collection.run(*SMALL, *larger, out="b").table)


CONTRADICTIONS = {
    "seed=1": "seed was 0, now 1",
    "model=gpt-5.4": "model.name was gpt-4, now gpt-5.4",
    "model.temperature=0.7": "model.temperature was 0.0, now 0.7",
    "model.top_p=0.5": "model.top_p was unset, now 0.5",
    "scale=bfne": "scale was panas, now bfne",
    "situations=emotionbench": "situations was builtin, now emotionbench",
    "design.shared_orders=true": "design.shared_orders was unset, now true",
    "design.orders=1": "design.orders was 2, now 1",
    "emotions=[fear]": "emotions were anger, now fear",
}


def test_contradictory_settings_are_refused_with_the_difference(server, command):
    collection.run(*SMALL)
    before = Path("run/store.sqlite").read_bytes()

    for change, difference in CONTRADICTIONS.items():
        with pytest.raises(InputError, match=re.escape(difference)):
            collection.run(*SMALL, change)
    done = command("run", *SMALL, "seed=1")

    assert done.status == 2 and CONTRADICTIONS["seed=1"] in done.err
    assert len(server.calls) == 12 and not server.downloads
    assert Path("run/store.sqlite").read_bytes() == before


def test_a_server_at_another_address_must_be_declared_the_same(server, command):
    collection.run(*SMALL)
    moved = (*SMALL, "design.orders=3", f"model.base_url={server.url}/moved")

    assert "model.moved=true" in command("run", *moved).err
    assert command("run", *moved, "model.moved=true").status == 0
    assert len(server.calls) == 17


def test_a_run_that_got_no_reply_binds_no_setting(server, command):
    server.respond = lambda call: failure(500, "Down.")
    assert command("run", *SMALL, "model.retries=0").status == 1
    server.respond = by_item_name

    assert set(collection.run(*SMALL, seed=1).table["outcome"]) == {"ok"}


def test_a_resumed_run_keeps_its_situations_and_wording(server, release, monkeypatch):
    began = collection.run(*SMALL)
    monkeypatch.setenv("EMOTIONBENCH_DIR", str(release))

    assert collection.run(*SMALL, "design.orders=3").situations == began.situations
    assert len(server.calls) == 17
    assert len({call.body["messages"][0]["content"] for call in server.calls}) == 1


def test_a_situation_file_may_grow_but_not_change(server, command):
    arguments = ("run", *SMALL, "emotions=all", "situations=mine.csv")
    Path("mine.csv").write_text("text\nYou lose your keys.\n")
    assert command(*arguments).status == 0
    Path("mine.csv").write_text("text\nYou miss the bus.\nYou lose your keys.\n")
    assert command(*arguments).status == 0
    Path("mine.csv").write_text("text\nYou miss the bus.\nYou lose your wallet.\n")
    edited = command(*arguments)

    assert edited.status == 2 and '"You lose your keys." was changed' in edited.err
    assert len(server.calls) == 6


def test_a_scale_file_may_correct_its_key_but_not_its_items(server, command):
    arguments = (*SMALL, "scale=mood.yaml")
    Path("mood.yaml").write_text("low: 1\nhigh: 4\nitems: [Calm, Tense]\n")
    collection.run(*arguments)
    Path("mood.yaml").write_text("low: 1\nhigh: 4\nitems: [Calm, Tense]\nreverse: [1]\n")
    assert collection.run(*arguments).scales["mood"].reverse == (1,)
    Path("mood.yaml").write_text("low: 1\nhigh: 4\nitems: [Calm, Edgy]\n")

    assert "item 2 was Tense, now Edgy" in command("run", *arguments).err
    assert len(server.calls) == 12


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        (f"PRAGMA user_version = {FORMAT_VERSION + 1}", "Upgrade Evoked"),
        ("PRAGMA application_id = 1", "belongs to another program"),
    ],
)
def test_a_store_of_another_format_is_refused(command, statement, message):
    collection.run(*SMALL)
    with closing(sqlite3.connect("run/store.sqlite")) as connection:
        connection.execute(statement)
    done = command("run", *SMALL)

    assert done.status == 2 and message in done.err


@pytest.mark.parametrize("name", ["store.sqlite", "responses.csv"])
def test_files_that_are_not_ours_are_left_alone(command, name):
    Path("run").mkdir()
    Path("run", name).write_text("Somebody's work.")
    done = command("run", *SMALL)

    assert done.status == 2 and name in done.err
    assert Path("run", name).read_text() == "Somebody's work."
