"""A log density written in Numba, which NUTS calls with no PyTensor graph in between.

It compiles in a fraction of a graph's time, and once for data of any size. The PyMC model remains
the definition: tests hold the two equal, and it is what runs if the fast path fails.
"""

from collections.abc import Callable, Mapping, Sequence
from math import prod
from typing import Any, NamedTuple

import numba
import numpy as np
from numba import types

from psychometrics.models.sampler.kernels import FAST_MATH, with_factor

NORMAL, HALF_NORMAL, UNIFORM, CAUCHY, FLAT = range(5)
"""Standard priors. The second is sampled through softplus, and the third, on (-1, 1), logit."""

_FLOATS, _ADDRESSES = types.CPointer(types.float64), types.CPointer(types.voidptr)


class Parameter(NamedTuple):
    prior: int
    shape: tuple[int, ...]


class Direct(NamedTuple):
    log_likelihood: Any
    """Takes the parameters' values end to end, zeros for its gradient, and `Given.addresses`."""
    inputs: Callable[..., tuple[Mapping[str, Parameter], Sequence[np.ndarray]]]
    """From a model's data and sizes to the parameters, and the arrays at addresses 1 on."""

    def c_functions(self) -> tuple[Any, Any]:
        """The two that nutpie calls: for the density, and for the variables of a draw."""
        log_likelihood = self.log_likelihood

        def density(size: Any, point: Any, gradient: Any, value: Any, given: Any) -> int:
            work = np.zeros(3 * size)
            values, slopes, by_value = work[:size], work[size : 2 * size], work[2 * size :]
            total = _prior(size, point, given[0], values, slopes, gradient)
            total += log_likelihood(values, by_value, given)
            steepness = 0.0
            for i in range(size):
                gradient[i] += by_value[i] * slopes[i]
                steepness += gradient[i]
            value[0] = total
            return 0 if np.isfinite(total + steepness) else 3  # nutpie then tries a shorter step.

        def expand(size: Any, _: Any, point: Any, variables: Any, given: Any) -> int:
            work = np.zeros(2 * size)
            _prior(size, point, given[0], work[:size], work[size:], variables)
            for i in range(size):
                variables[i], variables[size + i] = point[i], work[i]
            return 0

        signatures = {
            density: types.int64(types.int64, *[_FLOATS] * 3, _ADDRESSES),
            expand: types.int64(types.int64, types.int64, _FLOATS, _FLOATS, _ADDRESSES),
        }
        first, second = (numba.cfunc(s, **FAST_MATH)(f) for f, s in signatures.items())
        return first, second


class Given:
    """A model's data as the C functions take them. It keeps alive what its addresses point to."""

    def __init__(self, parameters: Mapping[str, Parameter], arrays: Sequence[np.ndarray]) -> None:
        sizes = [prod(each.shape) for each in parameters.values()]
        self.size = sum(sizes)
        self.shapes = {"point__": (self.size,)} | {k: v.shape for k, v in parameters.items()}
        """Of each variable of a draw, in their order."""
        priors = np.repeat([each.prior for each in parameters.values()], sizes).astype(np.int64)
        self._arrays = [priors, *map(np.ascontiguousarray, arrays)]
        self.addresses = np.array([each.ctypes.data for each in self._arrays], np.uintp)


@numba.njit(**FAST_MATH)
def _prior(size: Any, point: Any, priors: Any, values: Any, slopes: Any, gradient: Any) -> float:
    """The log prior of an unconstrained point. Fills in its gradient, and each value and slope."""
    total, jacobian, kinds = 0.0, 1.0, numba.carray(priors, size, np.int64)
    for i in range(size):
        x = point[i]
        if kinds[i] == NORMAL:
            values[i], slopes[i], gradient[i] = x, 1.0, -x
            total -= x * x / 2
            continue
        if kinds[i] == FLAT:
            values[i], slopes[i], gradient[i] = x, 1.0, 0.0
            continue
        if kinds[i] == CAUCHY:
            values[i], slopes[i], gradient[i] = x, 1.0, -2 * x / (1 + x * x)
            total -= np.log1p(x * x)
            continue
        small = np.exp(-abs(x))
        logistic = (1 if x > 0 else small) / (1 + small)
        if kinds[i] == HALF_NORMAL:
            values[i], slopes[i] = (x if x > 0 else 0.0) + np.log1p(small), logistic
            gradient[i] = 1 - logistic - values[i] * logistic
            total -= values[i] ** 2 / 2
        else:
            values[i], slopes[i] = 2 * logistic - 1, 2 * small / (1 + small) ** 2
            gradient[i] = -values[i]
        total, jacobian = with_factor(total, jacobian, slopes[i])
    return total + np.log(jacobian)
