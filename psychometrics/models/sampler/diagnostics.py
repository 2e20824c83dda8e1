"""Summaries of draws, with rank-normalised R-hat and ESS (Vehtari et al., 2021).

ArviZ takes quantities one by one, which for a fit's hundreds costs several times the sampling.
These are the same estimators on all at once, and the tests hold them to ArviZ's values.
"""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy import fft, special

ESTIMATES = ["mean", "sd", "lower", "upper"]
DIAGNOSTICS = ["r_hat", "ess_bulk", "ess_tail"]
_KINDS = ["fixed", "undefined"]
_QUANTITIES_AT_ONCE = 32


def summarise_draws(posterior: xr.Dataset, interval: float) -> pd.DataFrame:
    """A row for each variable and combination of its coordinates, which become columns.

    `fixed` marks a quantity whose draws are all one number, and `undefined` one whose draws are
    all NaN. These have no diagnostics, and nor has one with a draw that is not finite.
    """
    rows, numbers = [], []
    for name, variable in posterior.items():
        values = variable.transpose(..., "chain", "draw")
        dims = values.dims[:-2]
        rows += [
            {"variable": name, **dict(zip(dims, place, strict=True))}
            for place in product(*(values[dim].to_numpy().tolist() for dim in dims))
        ]
        draws = values.to_numpy().reshape(-1, *values.shape[-2:])
        numbers += [
            _summary(draws[start : start + _QUANTITIES_AT_ONCE], interval)
            for start in range(0, len(draws), _QUANTITIES_AT_ONCE)
        ]
    table = pd.DataFrame(np.concatenate(numbers), columns=ESTIMATES + DIAGNOSTICS + _KINDS)
    return pd.concat([pd.DataFrame(rows), table.astype(dict.fromkeys(_KINDS, bool))], axis=1)


def worst_of(rows: pd.DataFrame) -> dict[str, float]:
    """The highest R-hat and lowest sample sizes. One that is missing makes the worst missing."""
    sizes = rows[DIAGNOSTICS[1:]].astype(float).replace(np.inf, np.nan).min(skipna=False)
    return {"r_hat": float(rows["r_hat"].astype(float).max(skipna=False))} | {
        name: float(sizes[name]) for name in DIAGNOSTICS[1:]
    }


def estimate(draws: np.ndarray, interval: float, prefix: str = "") -> dict[str, float]:
    """The mean and the equal-tailed interval of one quantity."""
    lower, upper = np.quantile(draws, [(1 - interval) / 2, (1 + interval) / 2])
    values = {"mean": draws.mean(), "lower": lower, "upper": upper}
    return {prefix + name: float(value) for name, value in values.items()}


def bonferroni_bound(interval: float, count: Any) -> Any:
    """How many SDs from 0 one of `count` estimates must lie, to hold at that level among them."""
    return -special.ndtri((1 - interval) / 2 / count)


def estimates(draws: np.ndarray, interval: float) -> dict[str, np.ndarray]:
    """The same for each row of (quantity, draw)."""
    ordered, tail = np.sort(draws), (1 - interval) / 2
    lower, upper = _quantile(ordered, tail), _quantile(ordered, 1 - tail)
    return {"mean": draws.mean(1), "lower": lower, "upper": upper}


@np.errstate(invalid="ignore", divide="ignore")
def _summary(draws: np.ndarray, interval: float) -> np.ndarray:
    flat = draws.reshape(len(draws), -1)
    ordered = np.sort(flat)
    tail = (1 - interval) / 2
    lower, upper, low, median, high = (
        _quantile(ordered, share) for share in (tail, 1 - tail, 0.05, 0.5, 0.95)
    )
    half = draws.shape[-1] // 2
    split = np.concatenate([draws[..., :half], draws[..., -half:]], axis=1)
    if draws.shape[-1] % 2:
        median = np.median(split, axis=(1, 2))
    bulk = _normal_scores(split)
    folded = _normal_scores(np.abs(split - median[:, None, None]))
    diagnostics = np.array(
        [
            # Two values that are equally common fold to one, which has no R-hat.
            np.fmax(_r_hat(bulk), _r_hat(folded)),
            _ess(bulk),
            np.minimum(*(_ess(split <= cut[:, None, None]) for cut in (low, high))),
        ]
    )
    least, most = ordered[:, 0], ordered[:, -1]
    finite = np.isfinite(least) & np.isfinite(most)
    fixed, undefined = finite & (least == most), np.isnan(least)
    diagnostics[:, fixed | ~finite] = np.nan
    estimates = flat.mean(1), flat.std(1, ddof=1), lower, upper
    return np.array([*estimates, *diagnostics, fixed, undefined]).T


def _quantile(ordered: np.ndarray, share: float) -> np.ndarray:
    whole, part = divmod(share * (ordered.shape[1] - 1), 1)
    below, above = ordered[:, int(whole)], ordered[:, min(int(whole) + 1, ordered.shape[1] - 1)]
    return np.where(np.isnan(ordered[:, -1]), np.nan, below + part * (above - below))


def _normal_scores(draws: np.ndarray) -> np.ndarray:
    """Tied draws share the mean of their ranks. SciPy's `rankdata` takes several times as long."""
    flat = draws.reshape(len(draws), -1)
    size, order = flat.shape[1], np.argsort(flat)
    ordered = np.take_along_axis(flat, order, axis=1)
    begins = np.ones(flat.shape, bool)
    begins[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    first = np.flatnonzero(begins)
    tied = np.diff(first, append=flat.size)
    by_half_rank = special.ndtri((np.arange(2, 2 * size + 1) / 2 - 3 / 8) / (size + 1 / 4))
    in_order = by_half_rank.astype(np.float32)[2 * (first % size) + tied - 1].repeat(tied)
    scores = np.empty(flat.shape, np.float32)
    np.put_along_axis(scores, order, in_order.reshape(flat.shape), axis=1)
    return scores.reshape(draws.shape)


def _r_hat(draws: np.ndarray) -> np.ndarray:
    n = draws.shape[-1]
    within = draws.var(-1, ddof=1).mean(-1)
    return np.sqrt((n - 1) / n + draws.mean(-1).var(-1, ddof=1) / within)


def _ess(draws: np.ndarray) -> np.ndarray:
    """Geyer's initial monotone sequence, over (quantity, chain, draw)."""
    _, chains, n = draws.shape
    means = draws.mean(-1, keepdims=True, dtype=np.float32)
    padded = fft.next_fast_len(2 * n, real=True)
    spectrum = fft.rfft(draws - means, padded)
    power = (spectrum.real**2 + spectrum.imag**2).mean(1)
    autocovariance = fft.irfft(power, padded)[:, :n].astype(float) / n
    total = autocovariance[:, :1] + means.var(1, ddof=1)
    rho = 1 - (autocovariance[:, :1] * n / (n - 1) - autocovariance) / total
    rho[:, 0] = 1
    even = rho[:, : n - 2 : 2]
    pairs = even + rho[:, 1 : n - 1 : 2]
    kept = np.logical_and.accumulate(pairs > 0, axis=1)
    kept[:, -1] = False
    last = even[np.arange(len(even)), kept.sum(1)]
    time = 2 * (np.minimum.accumulate(pairs, axis=1) * kept).sum(1) - 1 + np.maximum(last, 0)
    constant = (draws == draws[:, :1, :1]).all((1, 2))
    return chains * n / np.where(constant, 1, np.maximum(time, 1 / np.log10(chains * n)))
