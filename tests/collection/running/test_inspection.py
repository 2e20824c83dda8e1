from pathlib import Path

import pandas as pd

import collection
from tests.collection.conftest import PRICED, SMALL
from tests.collection.loopback import by_item_name, failure


def test_status_shows_progress_cost_faults_and_replies_without_the_runs_files(server, command):
    Path("mine.csv").write_text("text\nYou win.\nYou lose.\nYou draw.\n")
    replies = {"You lose.": "Rather\x1b[2J not.", "You draw.": failure(503, "Busy.")}
    server.respond = lambda call: replies.get(call.situation) or by_item_name(call)
    own = ("emotions=all", "situations=mine.csv", "reasks=0", "model.retries=0", "model.name=${x}")
    command("run", *SMALL, *PRICED, *own)
    Path("mine.csv").unlink()
    shown = command("status", ".").out

    assert shown.startswith("run: ${x}, incomplete, 75% done")
    for part in ("4 ok", "2 unreadable", "2 HTTP 503", "Spent: 1.92", "    Rather [2J not."):
        assert part in shown
    assert command("status", "nowhere").status == 2


def test_reparse_applies_todays_parser_and_asks_nothing(server, command):
    collection.run(*SMALL)
    path, right = Path("run/responses.csv"), Path("run/responses.csv").read_bytes()
    misread = pd.read_csv(path)
    misread.loc[:2, "i1"] = 5
    misread.to_csv(path, index=False)

    assert "3 of 12 questionnaires changed" in command("reparse", "run").out
    assert path.read_bytes() == right and len(server.calls) == 12
