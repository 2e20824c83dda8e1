"""Sums over groups, for arrays with a column a draw."""

from functools import lru_cache

import numpy as np
from scipy import sparse


def sums_by(group: np.ndarray, values: np.ndarray, size: int) -> np.ndarray:
    """`group` has each row's group, from 0 to below `size`."""
    members = _members(group.astype(np.int64).tobytes(), size)
    return (members @ values.reshape(len(group), -1)).reshape(size, *values.shape[1:])


@lru_cache(maxsize=64)
def _members(packed: bytes, size: int) -> sparse.csr_array:
    group = np.frombuffer(packed, np.int64)
    return sparse.csr_array(
        (np.ones(len(group)), (group, np.arange(len(group)))), (size, len(group))
    )
