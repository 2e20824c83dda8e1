"""Writes ppi.csv with the authors' package: `pip install ppi-python==0.2.3`, then run this file."""

from pathlib import Path

import numpy as np
import pandas as pd

CASES = {
    "useful": (60, 175, 1.6),
    "few": (8, 25, 1.6),
    "many": (2000, 9000, 1.6),
    "sign-flipped": (60, 175, -1.6),
    "too flat": (60, 175, 0.1),
}
"""Situations with people, all situations, and the model's gain."""


def shifts(labelled, total, gain):
    """Made-up shifts of people and of a model, from no random generator."""
    at = np.arange(total)
    truth = 6 * np.sin(at * 1.7) + 3 * np.cos(at * 0.31)
    people = 10 + truth + 5 * np.sin(at**2 * 0.37)
    return np.where(at < labelled, people, np.nan), 20 + gain * (truth + 4 * np.cos(at**2 * 0.11))


if __name__ == "__main__":
    from ppi_py import ppi_mean_ci, ppi_mean_pointestimate

    rows = []
    for name, (n, *rest) in CASES.items():
        people, model = shifts(n, *rest)
        given = people[:n], model[:n], model[n:]
        ends = np.ravel(ppi_mean_ci(*given, alpha=0.05))
        rows.append((name, ppi_mean_pointestimate(*given).item(), *ends))
    table = pd.DataFrame(rows, columns=["case", "mean", "lower", "upper"])
    table.to_csv(Path(__file__).with_suffix(".csv"), index=False)
