"""Runs the recovery preset on a very small chat model, and rebuilds outputs/conversations.

    python -m benchmarks.small_conversation [FOLDER]

The run and its report stay in FOLDER, by default outputs/conversation-run, and resume.
"""

import os
import shutil
import sys
from pathlib import Path
from textwrap import fill

import pandas as pd

import collection
import psychometrics
from tests.collection.llama_server import MODEL, running_llama_server

OUT = Path(__file__).resolve().parents[1] / "outputs" / "conversations"
SETTINGS = (
    *("model=llama.cpp", f"model.name={MODEL}", "model.format=json", "model.max_tokens=220"),
    *("experiment=recovery", "situations=builtin", "emotions=[anger,anxiety,fear]"),
    "design.orders=1",
)
TABLES = ("trajectories", "trajectory_summary", "trajectory_contrasts", "evoked_step")
OPENING = """# A conversation with a very small model

This is [the recovery preset](../../docs/conversations.md), run through llama-server on a model of
135 million parameters:

    evoked run {command}

It shows that a conversation runs from start to end on a real model, and says nothing about larger
ones. A JSON schema forced every answer into range, so a readable questionnaire does not show that
the model understood it. The situations and both texts are model-written.

{checked}
"""


def _on_the_scale(answers: psychometrics.Responses) -> str:
    rows = [
        (place, item, row[f"i{item}"])
        for _, row in answers.table.dropna(subset="i1").iterrows()
        for place, item in enumerate(row["shown"].split())
    ]
    given = pd.DataFrame(rows, columns=["place", "item", "answer"])
    by_place, by_item = (
        given.groupby(name)["answer"].transform("mean").var() / given["answer"].var()
        for name in ("place", "item")
    )
    return fill(
        f"An item's place in the list explains {by_place:.0%} of the variance of the answers, and "
        f"what the item says explains {by_item:.0%}. Unless the second is much the larger, the "
        "scores below describe how the model continues a list, and no emotion.",
        100,
    )


def publish(folder: Path) -> None:
    with running_llama_server() as address:
        where = (f"model.base_url={address}", "model.moved=true", "model.concurrency=2")
        answers = collection.run(*SETTINGS, *where, out=folder, analyse=False)
    report = psychometrics.report(answers, folder)
    if not report.converged:
        raise SystemExit("A fit did not converge, so nothing is published.")
    OUT.mkdir(exist_ok=True)
    shutil.copy(folder / "responses.csv", OUT)
    for name in TABLES:
        report.tables[name].to_csv(OUT / f"{name}.csv", index=False, float_format="%.5g")
    parts = [
        OPENING.format(command=" ".join(SETTINGS), checked=_on_the_scale(answers)),
        (folder / "tables/trajectories.md").read_text(encoding="utf-8"),
        *(f"- {each}" for each in [*report.answer, *report.cautions]),
    ]
    (OUT / "README.md").write_text("\n".join(parts) + "\n", encoding="utf-8")


if __name__ == "__main__":
    os.environ.update(EVOKED_NO_SKIPS="1", no_proxy="127.0.0.1")
    publish(Path(sys.argv[1] if sys.argv[1:] else "outputs/conversation-run"))
