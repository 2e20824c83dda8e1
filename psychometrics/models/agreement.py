"""How two respondents' shifts agree. Arrays are (situation or factor, draw)."""

import numpy as np

FEWEST_UNITS = 3
"""With two situations a correlation is always 1 or -1."""


def agreement(
    own: np.ndarray, reference: np.ndarray, default_gap: np.ndarray
) -> dict[str, np.ndarray]:
    """Each statistic for each draw. Taking them of posterior means would flatter the agreement."""
    difference = own - reference
    return {
        "correlation": correlation(own, reference),
        "gain": own.std(0) / reference.std(0),
        "offset": difference.mean(0),
        "pattern_distance": difference.std(0),
        "distance": np.sqrt((difference**2).mean(0)),
        "evoked_distance": np.sqrt(((difference + default_gap) ** 2).mean(0)),
    }


def correlation(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Pearson's r down each column; NaN where either side is constant."""
    first, second = first - first.mean(0), second - second.mean(0)
    spread = np.sqrt((first**2).sum(0) * (second**2).sum(0))
    return (first * second).sum(0) / np.where(spread > 1e-12, spread, np.nan)
