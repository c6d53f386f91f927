"""Products of polynomials."""

from typing import Any

import numpy as np

from numrpy.backends.cpu.lapack import on_arrays
from numrpy.core.routine import driver
from numrpy.core.runtime import Array

__all__: list[str] = []


@driver("_polymul", "cpu")
@on_arrays
def _polymul(a: Array, b: Array) -> Any:
    out = np.zeros((*a.shape[:-1], a.shape[-1] + b.shape[-1] - 1), a.dtype)
    if a[..., 0].size > b.shape[-1]:  # whichever loop is shorter
        for power in range(b.shape[-1]):
            out[..., power : power + a.shape[-1]] += a * b[..., power, None]
    else:
        for index in np.ndindex(a.shape[:-1]):
            out[index] = np.convolve(a[index], b[index])
    return out
