"""What a survey leaves on disk: the lists for payment, its scale's key, and a preview's nothing."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import collection
from collection.people.survey.paying import write_lists
from collection.people.survey.store import BEGUN, FAILED, FINISHED
from psychometrics import InputError, read_responses
from tests.collection.conftest import SMALL
from tests.collection.crowd import Visitor
from tests.collection.test_manual import follow, follows  # noqa: F401
from tests.stored import runs

SURVEY = ("survey", "survey.consent=consent.txt", "situations=builtin", "survey.port=0")
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX terminal")


class Recruited:
    def __init__(self, recruit, state=FINISHED):
        self.number, self.recruit, self.state = 1, recruit, state


def test_ids_come_out_as_they_went_in_unless_a_spreadsheet_could_run_them(tmp_path):
    plain, formulas = (
        ["-Ab_3", "-a/b=", "-12", "+4915", "@ann", "a(1)"],
        ["=1", "-cmd|'x'!A0", "@SUM(1)"],
    )
    write_lists([Recruited(each) for each in (*plain, *formulas)], tmp_path)
    found = pd.read_csv(tmp_path / "recruitment.csv", dtype=str)["id"]
    assert list(found) == [*plain, *(f"'{each}" for each in formulas)]


def test_only_prolific_ids_of_finishers_are_listed_for_approval(tmp_path):
    a, b, c, d = (letter * 24 for letter in "abcd")
    people = [Recruited(a), Recruited(b, BEGUN), Recruited(c, FAILED), Recruited(f"{b},{c}")]
    write_lists([*people, Recruited(None), Recruited(d)], tmp_path)
    assert (tmp_path / "approve.txt").read_text() == f"{a}\n{d}\n"
    assert sys.platform == "win32" or (tmp_path / "approve.txt").stat().st_mode & 0o777 == 0o600


def test_a_scale_called_panas_is_never_scored_with_our_key(server):
    items = ", ".join(f"word {n}" for n in range(20))
    Path("panas.yaml").write_text(f"low: 1\nhigh: 5\nitems: [{items}]\nreverse: [1]")
    scores = collection.run(*SMALL, "scale=panas.yaml").scores()
    Path("run/study.json").unlink()
    Path("sent.csv").write_bytes(Path("run/responses.csv").read_bytes())
    pd.read_csv("sent.csv").drop(columns="own_scale").to_csv("run/responses.csv", index=False)
    for path in ("sent.csv", "run"):
        with pytest.raises(InputError, match="a scale of your own that is called panas"):
            read_responses(path)
        assert read_responses(path, scale="panas.yaml").scores()["score"].equals(scores["score"])


def test_a_stored_survey_without_its_record_must_be_told_its_scale(server):
    (runs.restore("7000c22/survey") / "study.json").unlink()
    with pytest.raises(InputError, match="may be the built-in scale or one of your own"):
        read_responses("survey")
    assert read_responses("survey", scale="panas").table["person"].nunique() == 12


def serving_on_a_terminal(*settings):
    """Gives the process, the terminal's other end, and the port."""
    Path("consent.txt").write_text("Agree.")
    ours, theirs = os.openpty()
    command = [sys.executable, "-m", "collection", *SURVEY, *settings]
    process = subprocess.Popen(
        command,
        stdout=theirs,
        stderr=theirs,
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
    )
    os.close(theirs)
    said = ""
    while not (found := re.search(r":(\d+)/progress", said)):
        said += os.read(ours, 999).decode()
    return process, ours, int(found[1])


@posix_only
@pytest.mark.slow
def test_closing_the_terminal_writes_the_files(server):
    process, terminal, port = serving_on_a_terminal("out=people")
    with process:
        Visitor(port, "5f" * 12).take_part()
        os.close(terminal)
        for _ in range(2):
            process.send_signal(signal.SIGHUP)
    assert len(read_responses("people")) == 2
    assert Path("people/approve.txt").read_text() == "5f" * 12 + "\n"


@posix_only
@pytest.mark.slow
def test_a_preview_stores_nothing(server, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(temporary := tmp_path_factory.mktemp("temporary")))
    process, terminal, port = serving_on_a_terminal("survey.preview=true")
    with process:
        Visitor(port, "a").take_part()
        process.terminate()
    os.close(terminal)
    assert [each.name for each in Path().iterdir()] == ["consent.txt"] and not any(
        temporary.iterdir()
    )


@pytest.mark.slow
@follows("paying.md")
def test_the_page_on_paying(follow):  # noqa: F811
    assert follow(visitors=2) == [0]
    assert list(pd.read_csv("people/recruitment.csv")["state"]) == ["finished"] * 2
