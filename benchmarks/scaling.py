"""Time and memory of `fit` and `compare` on ten times the data, all of it simulated.

python -m benchmarks.scaling
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.simulation import Layout
from psychometrics import Responses, load_scale

# Situations in each of 35 factors, people in each situation, and models.
CASES = {
    "175 situations, 1,225 people, 1 model": (5, 7, 1),
    "1,750 situations, 12,250 people": (50, 7, 1),
    "175 situations, 12,775 people": (5, 73, 1),
    "8 respondents": (5, 7, 7),
    "80 respondents": (5, 7, 79),
}


def write_study(folder: Path, per_factor: int, people: int, models: int) -> None:
    rng = np.random.default_rng(0)
    layout, columns = Layout(7, 5, per_factor), load_scale("panas").columns
    shared, tables = layout.standard_effects(rng).sum(0), []
    for number in range(models + 1):
        shift = 0.3 * shared + 0.15 * layout.standard_effects(rng).sum(0) + rng.normal(0, 0.3)
        evoked = layout.table.assign(shift=shift, condition="evoked")
        evoked = evoked.loc[evoked.index.repeat(10 if number else people)]
        default = pd.DataFrame(
            {"shift": np.zeros(50 if number else len(evoked)), "condition": "default"}
        )
        rows = pd.concat([default, evoked], ignore_index=True)
        latent = rows.pop("shift").to_numpy() + rng.normal(3, 0.2 if number else 0.6, len(rows))
        rows[columns] = np.clip(
            np.round(latent[:, None] + rng.normal(0, 0.6, (len(rows), 20))), 1, 5
        )
        person = "" if number else (rows.index % len(evoked)).astype(str)
        tables.append(rows.assign(respondent=f"simulated {number}", person=person))
    Responses.from_table(pd.concat(tables), scale="panas").write(folder)


def measure(*arguments: str) -> tuple[float, float]:
    """Seconds, and peak memory in GB."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "psychometrics", *arguments]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{' '.join(command)} failed.")
    return time.perf_counter() - start, usage.ru_maxrss / (
        2**30 if sys.platform == "darwin" else 2**20
    )


if __name__ == "__main__":
    for case, sizes in CASES.items():
        with tempfile.TemporaryDirectory() as folder:
            write_study(Path(folder), *sizes)
            for name in ("fit", "compare"):
                seconds, memory = measure(name, folder, f"out={folder}/{name}")
                print(f"{case:<40}{name:<9}{seconds:6.1f} s {memory:5.2f} GB", flush=True)
