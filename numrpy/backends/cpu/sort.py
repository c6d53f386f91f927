"""Sorts and searches in NumPy."""

import numpy as np

from numrpy import dtypes as dt
from numrpy.backends.cpu.runtime import launcher
from numrpy.core.dispatch import planner
from numrpy.core.op import Call, Launch
from numrpy.core.runtime import Array
from numrpy.ops.sorting import Argsort

__all__: list[str] = []


def _comparable(x: Array) -> Array:
    """The sorts of ml_dtypes' floats do not put NaN last."""
    return x.astype(dt.working_dtype(x.dtype), copy=False)


def _order(x: Array, axis: int, descending: bool, nan_first: bool = False) -> Array:
    x = _comparable(x)
    if nan_first:
        from_the_end = np.argsort(np.flip(x, axis), axis, "stable")
        return np.asarray(x.shape[axis] - 1 - np.flip(from_the_end, axis))
    if descending:
        x = -x if x.dtype.kind in "fc" else ~x
    return np.argsort(x, axis, "stable")


def _ties_are_identical(x: Array) -> bool:
    """If so, NumPy's much faster unstable sort gives the same bits."""
    if x.dtype in (dt.float32, dt.float64):
        return not (np.isnan(x).any() or np.signbit(x[x == 0]).any())
    return dt.kind(x.dtype) in "biu"


@planner("argsort", "cpu")
def plan_argsort(call: Call) -> Launch:
    assert isinstance(call.op, Argsort)
    params = {**call.params, "nan_first": call.op.nan_first}
    return launcher(call, lambda out, x: np.copyto(out, _order(x, **params)))


@planner("sort", "cpu")
def plan_sort(call: Call) -> Launch:
    axis, descending = call.params["axis"], call.params["descending"]

    def compute(out: Array, x: Array) -> None:
        if _ties_are_identical(x):
            out[...] = x
            (np.flip(out, axis) if descending else out).sort(axis)
        else:
            out[...] = np.take_along_axis(x, _order(x, axis, descending), axis)

    return launcher(call, compute)


@planner("searchsorted", "cpu")
def plan_searchsorted(call: Call) -> Launch:
    def compute(out: Array, x1: Array, x2: Array) -> None:
        out[...] = np.searchsorted(_comparable(x1), _comparable(x2), call.params["side"])

    return launcher(call, compute)
