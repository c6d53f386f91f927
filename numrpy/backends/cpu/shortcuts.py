"""The NumPy routines behind `ops.shortcuts`."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from numrpy.backends.cpu.map import in_blocks
from numrpy.backends.cpu.returning import returning
from numrpy.core.dispatch import planner
from numrpy.core.op import Allocating, Call
from numrpy.core.runtime import Array

__all__: list[str] = []

_BLOCK = 1 << 16  # elements, which stay in cache


def _isclose(a: Array, b: Array, *, rtol: float, atol: float) -> Array:
    def compute(out: Array, a: Array, b: Array) -> None:
        np.less_equal(abs(a - b), abs(b) * rtol + atol, out=out)
        out &= np.isfinite(b)
        out |= a == b

    close = np.empty(a.shape, bool)
    in_blocks(compute, close, a, b)
    return close


def _nan_as(x: Array, *, number: complex) -> Array:
    """Without a NaN, it makes no copy."""
    flat, blocks = x.reshape(-1), [slice(i, i + _BLOCK) for i in range(0, x.size, _BLOCK)]
    if not any(np.isnan(flat[block]).any() for block in blocks):
        return x.view()
    result = np.empty_like(flat)
    for block in blocks:
        result[block] = flat[block]
        np.copyto(result[block], number, where=np.isnan(flat[block]))
    return result.reshape(x.shape)


_ROUTINES: dict[str, Callable[..., Any]] = {
    "_arange": lambda like, bounds: np.arange(*bounds, dtype=like.dtype),
    "_isclose": _isclose,
    "_nan_as": _nan_as,
    "_pad": np.pad,
    "_repeat": np.repeat,
}


@planner("shortcut", "cpu")
def plan_shortcut(call: Call) -> Allocating:
    options = {name: value for name, value in call.params.items() if name not in ("shape", "dtype")}
    return returning(call, partial(_ROUTINES[call.op.name], **options))
