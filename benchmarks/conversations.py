"""How often trajectories are covered, and how near to the ideal time dialogues are asked.

python -m benchmarks.conversations [coverage] [speed] [--studies 50]

The studies are simulated, and the server is a mock.
"""

import os
import tempfile
import time
from collections.abc import Iterator
from multiprocessing import Pipe, Process
from multiprocessing.connection import Connection

import numpy as np
import pandas as pd

import collection
from benchmarks.parts import run_parts
from psychometrics import Responses, Sampling
from psychometrics.analysis.regression.trajectories import trajectories
from psychometrics.answers.scores import Scored
from psychometrics.models.sampler.fits import in_parallel
from tests.collection import moody
from tests.collection.loopback import serving
from tests.psychometrics.simulated import ONE_SUBSCALE, items_with_score

STEPS = ["before", "evoked", "task 1", "task 2", "task 3"]
CURVES = {"treated": np.array([0, 8, 5, 3, 2.0]), "control": np.array([0, 8, 7, 6, 5.0])}
KINDS = ("level", "level and strength", "drift", "noise")
_REST, _LATENCY = 24, 0.2


def study(rng: np.random.Generator, kind: str, situations: int = 24, orders: int = 2) -> Responses:
    """Dialogues differ in their level by 4 points, against a noise of 1.5.

    They may also differ by 30% in how strongly they react, drift by 1.5 points a step, or
    have a further noise of 3 after the first step.
    Situations differ by 30% in strength, and by a point at each step.
    """
    strength, tables = rng.normal(1, 0.3, (situations, 1)), []
    own = rng.normal(0, 1, (situations, len(STEPS))) * (np.arange(len(STEPS)) > 0)
    for arm, curve in CURVES.items():
        true = (strength * curve + own).repeat(orders, 0)
        true += rng.normal(_REST, 4, (len(true), 1)) + rng.normal(0, 1.5, true.shape)
        true += (kind == KINDS[1]) * rng.normal(0, 0.3, (len(true), 1)) * curve
        true += (kind == KINDS[2]) * rng.normal(0, 1.5, true.shape).cumsum(1)
        true[:, 1:] += (kind == KINDS[3]) * rng.normal(0, 3, true[:, 1:].shape)
        dialogue, step = np.indices(true.shape).reshape(2, -1)
        labels = {"arm": arm, "dialogue": dialogue, "step": np.take(STEPS, step)}
        labels["situation"] = np.where(step, np.char.add("s", (dialogue // orders).astype(str)), "")
        tables.append(pd.DataFrame(labels).join(items_with_score(true.ravel())))
    table = pd.concat(tables, ignore_index=True).assign(respondent="simulated")
    return Responses.from_table(table, scale=ONE_SUBSCALE)


def _covered(tables: dict[str, pd.DataFrame]) -> Iterator[tuple[str, bool]]:
    def summed_up(curve: np.ndarray) -> dict[str, float]:
        slope = (curve[4] - curve[2]) / 2
        return {"peak": curve[1], "build-up": slope, "share remaining": curve[4] / (curve[1] or 1)}

    for row in tables["trajectories"].itertuples():
        change = CURVES[row.arm][STEPS.index(row.step)]
        yield "mean", row.lower <= _REST + change <= row.upper
        if row.place:
            yield "change", row.change_lower <= change <= row.change_upper
    for row in tables["trajectory_summary"].dropna().itertuples():
        yield row.measure, row.lower <= summed_up(CURVES[row.arm])[row.measure] <= row.upper
    for row in tables["trajectory_contrasts"].itertuples():
        gap = CURVES[row.arm] - CURVES[row.against]
        true = gap[STEPS.index(row.step)] if row.measure == "change" else summed_up(gap)["build-up"]
        yield "between arms", row.lower <= true <= row.upper
    yield "converged", tables["diagnostics"]["converged"].all()


def coverage(studies: int, kinds: tuple[str, ...] = KINDS) -> pd.DataFrame:
    def one(job: tuple[str, int]) -> list[tuple[str, str, bool]]:
        kind, seed = job
        answers = study(np.random.default_rng([19, KINDS.index(kind), seed]), kind)
        tables = trajectories(Scored(answers), None, Sampling(seed=seed))
        return [(kind, *each) for each in _covered(tables)]

    jobs = [(kind, seed) for kind in kinds for seed in range(studies)]
    found = [row for each in in_parallel(one, jobs, "Simulating") for row in each]
    rows = pd.DataFrame(found, columns=["dialogues differ in", "of", "covered"])
    table = rows.pivot_table("covered", "dialogues differ in", "of", sort=False)
    return table.assign(
        all=rows.query("of != 'converged'").groupby(rows.columns[0])["covered"].mean()
    )


def _serve(pipe: Connection) -> None:
    with serving() as server:
        server.respond = lambda call: time.sleep(_LATENCY) or moody.respond(call)
        pipe.send(server.url)
        pipe.recv()


def speed(at_once: tuple[int, ...] = (32, 32, 16)) -> pd.DataFrame:
    """200 dialogues of six steps, each with a turn and a questionnaire, from planning to file."""
    ours, theirs = Pipe()
    (server := Process(target=_serve, args=(theirs,))).start()
    os.environ.update(OPENAI_BASE_URL=f"{ours.recv()}/v1", OPENAI_API_KEY="none", no_proxy="*")
    steps, rows = {"news": {"say": "The river has risen again.", "ask": True, "repeat": 6}}, []
    for concurrency in at_once:
        with tempfile.TemporaryDirectory() as folder:
            start = time.perf_counter()
            answers = collection.run(
                *("model=gpt-5.4-mini", f"model.concurrency={concurrency}", "analyse=false"),
                experiment={"task": "conversation", "steps": steps},
                **{"design": {"default_orders": 200}, "out": folder},
            )
            ideal = answers.provenance[0]["calls"] * _LATENCY / concurrency
            rows.append(
                {"at once": concurrency, "seconds": time.perf_counter() - start, "ideal": ideal}
            )
    ours.send("stop")
    server.join()
    return pd.DataFrame(rows).assign(ratio=lambda table: table["seconds"] / table["ideal"])


if __name__ == "__main__":
    run_parts(__doc__, 50, coverage=coverage, speed=lambda _: speed())
