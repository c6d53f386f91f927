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

_RARE = 16  # an indexed write beats `np.where` if under one element in so many is written


def _isclose(a: Array, b: Array, *, rtol: float, atol: float) -> Array:
    def compute(out: Array, a: Array, b: Array) -> None:
        np.less_equal(abs(a - b), abs(b) * rtol + atol, out=out)
        out &= np.isfinite(b)
        out |= a == b

    close = np.empty(a.shape, bool)
    in_blocks(compute, close, a, b)
    return close


def _replaced(x: Array, mask: Array, *, number: complex) -> Array:
    count = np.count_nonzero(mask)
    if not count:
        return x.view()
    if count * _RARE > x.size:
        return np.where(mask, x.dtype.type(number), x)
    result = x.copy()
    result.reshape(-1)[np.flatnonzero(mask)] = number
    return result


_ROUTINES: dict[str, Callable[..., Any]] = {
    "_arange": lambda like, bounds: np.arange(*bounds, dtype=like.dtype),
    "_isclose": _isclose,
    "_pad": np.pad,
    "_repeat": np.repeat,
    "_replaced": _replaced,
}


@planner("shortcut", "cpu")
def plan_shortcut(call: Call) -> Allocating:
    options = {name: value for name, value in call.params.items() if name not in ("shape", "dtype")}
    return returning(call, partial(_ROUTINES[call.op.name], **options))
