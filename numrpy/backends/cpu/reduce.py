"""Reductions on the CPU."""

from collections.abc import Callable
from typing import Any

import numpy as np

from numrpy import dtypes as dt
from numrpy.backends.cpu.runtime import launcher
from numrpy.core import host_cast
from numrpy.core.dispatch import planner
from numrpy.core.op import Call, Launch
from numrpy.core.runtime import Array
from numrpy.dtypes import DType
from numrpy.ops.reductions import Geometry, Reduction
from numrpy.special.definition import scipy_special

__all__: list[str] = []

_RUN = 64  # how many values NumPy may add one after another before the sums are summed
_WIDE_ROW = 256  # elements, from which BLAS adds rows faster than NumPy does
_NARROW_INTEGERS = frozenset(dt.of_kinds("biu")) - set(dt.WIDE)


def _sum_of_runs(runs: Array, axis: int, dtype: DType) -> Array:
    # Not for complex numbers, whose product with 1 would turn an infinity into NaN.
    suits_blas = runs.dtype == dtype and dtype in (dt.float32, dt.float64)
    are_rows = axis == runs.ndim - 2 and runs.shape[-1] >= _WIDE_ROW and runs.flags.c_contiguous
    if suits_blas and are_rows:
        return np.ones(_RUN, dtype) @ runs
    return np.add.reduce(runs, axis, dtype)  # type: ignore[no-any-return]


def pairwise_sum(x: Array, axes: tuple[int, ...], dtype: DType) -> Array:
    """With the reduced axes kept. NumPy adds pairwise only along the fastest axis, uncast."""
    is_one_run = len(axes) == x.ndim and x.flags.forc
    # Narrow integers lose little or nothing in float64, in any order.
    is_one_run &= x.dtype == dtype or (dtype == dt.float64 and x.dtype in _NARROW_INTEGERS)
    if dtype.kind not in "fc" or x.size <= _RUN or is_one_run:
        return np.add.reduce(x, axes, dtype, keepdims=True)
    for axis in sorted(axes, key=lambda axis: -x.shape[axis]):
        length, step = x.shape[axis], abs(x.strides[axis])
        others = [abs(s) for a, s in enumerate(x.strides) if a != axis and x.shape[a] > 1]
        if length <= 2 * _RUN or (x.dtype == dtype and 0 < step < min(others, default=np.inf)):
            x = np.add.reduce(x, axis, dtype, keepdims=True)
            continue
        before, whole = (slice(None),) * axis, length - length % _RUN
        head, tail = x[*before, :whole], x[*before, whole:]
        runs = head.reshape(*x.shape[:axis], -1, _RUN, *x.shape[axis + 1 :])
        x = pairwise_sum(_sum_of_runs(runs, axis + 1, dtype), (axis,), dtype)
        if tail.size:
            x += np.add.reduce(tail, axis, dtype, keepdims=True)
    return x.astype(dtype, copy=False)


def _divided(total: Array, divisor: float) -> Array:
    return total / total.real.dtype.type(divisor)  # type: ignore[no-any-return]


def _mean(x: Array, where: Geometry, dtype: DType) -> Array:
    return _divided(pairwise_sum(x, where.axes, dtype), where.count)


def _var(x: Array, where: Geometry, dtype: DType) -> Array:
    deviations = np.asarray(np.subtract(x, _mean(x, where, dtype), dtype=dtype))
    if dtype.kind == "c":
        deviations = np.asarray(deviations.real**2 + deviations.imag**2)
    else:
        np.square(deviations, out=deviations)
    return _divided(pairwise_sum(deviations, where.axes, deviations.dtype), where.divisor)


def _widened(function: Callable[..., Any]) -> Callable[[Array, Geometry, DType], Any]:
    return lambda x, where, dtype: function(x.astype(dtype, copy=False), axis=where.axes)


def _position(function: Callable[..., Any]) -> Callable[[Array, Geometry, DType], Any]:
    def find(x: Array, where: Geometry, dtype: DType) -> Any:
        return function(
            x.astype(dtype, copy=False), where.axes[0] if len(where.axes) == 1 else None
        )

    return find


def _count_nonzero(x: Array, where: Geometry, dtype: DType) -> Any:
    """NumPy's quick count is only for a whole array."""
    axes = None if len(where.axes) == x.ndim else where.axes
    return np.count_nonzero(x if dtype.kind in "biu" else x.astype(dtype, copy=False) != 0, axes)


def _abs_max(x: Array, where: Geometry, dtype: DType) -> Any:
    high, low = (f.reduce(x, where.axes, dtype, initial=0) for f in (np.maximum, np.minimum))
    return np.abs(np.maximum(high, -low))  # never -0


def _logsumexp(x: Array, where: Geometry, dtype: DType) -> Any:
    if not x.size:
        return np.full(x.sum(where.axes).shape, -np.inf)
    # In float64, since NumPy adds along a slow axis one term after another.
    return scipy_special().logsumexp(x.astype(np.float64), where.axes)


_FUNCTIONS: dict[str, Callable[[Array, Geometry, DType], Any]] = {
    "sum": lambda x, where, dtype: pairwise_sum(x, where.axes, dtype),
    "prod": lambda x, where, dtype: np.multiply.reduce(x, where.axes, dtype),
    "mean": _mean,
    "var": _var,
    "std": lambda x, where, dtype: np.sqrt(_var(x, where, dtype)),
    "max": lambda x, where, dtype: np.maximum.reduce(x, where.axes, dtype),
    "min": lambda x, where, dtype: np.minimum.reduce(x, where.axes, dtype),
    "_nanmax": lambda x, where, dtype: np.fmax.reduce(x, where.axes, dtype),
    "_nanmin": lambda x, where, dtype: np.fmin.reduce(x, where.axes, dtype),
    "argmax": _position(np.argmax),
    "argmin": _position(np.argmin),
    "any": _widened(np.any),
    "all": _widened(np.all),
    "count_nonzero": _count_nonzero,
    "_abs_max": _abs_max,
    "_special.logsumexp": _logsumexp,
}


def reduce_array(name: str, x: Array, where: Geometry, working: DType) -> Any:
    if working.kind in "iu" and x.dtype in dt.FLOATS:
        x = host_cast.cast(x, working)  # NumPy's own cast would neither saturate nor round once
    return _FUNCTIONS[name](x, where, working)


def plan_reduce(call: Call) -> Launch:
    assert isinstance(call.op, Reduction)
    name, where, working = call.op.name, call.op.geometry(call), call.inputs[0]

    def compute(out: Array, x: Array) -> None:
        values = reduce_array(name, x, where, working)
        host_cast.cast_into(np.asarray(values).reshape(out.shape), out)

    return launcher(call, compute)


for _name in _FUNCTIONS:
    planner(_name, "cpu")(plan_reduce)
