"""Indexing on several axes, and scatters, in NumPy. A bad index raises before any write."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from numrpy import dtypes as dt
from numrpy.backends.cpu.gather import checked_indices, checking
from numrpy.backends.cpu.returning import returning
from numrpy.core import host_cast
from numrpy.core.dispatch import planner
from numrpy.core.op import Allocating, Call
from numrpy.core.runtime import Array
from numrpy.ops.scatter_reduce import working_dtype

__all__: list[str] = []

_UFUNCS = {"sum": np.add, "mean": np.add, "prod": np.multiply, "max": np.maximum, "min": np.minimum}


def _indexer(call: Call, act: Callable[..., Any]) -> Callable[..., Any]:
    """Calls `act` with an array whose indexed axes are neighbours, the key, and any values."""
    op, axes, place = (call.params[name] for name in ("op", "axes", "place"))
    order = [axis for axis in range(call.operands[0].ndim) if axis not in axes]
    order[place:place] = axes
    sizes, before = [call.operands[0].shape[axis] for axis in axes], [slice(None)] * place

    def compute(x: Array, *operands: Array) -> Any:
        others, indices = operands[: -len(axes)], operands[-len(axes) :]
        return act(x.transpose(order), before, indices, *others)

    return checking(op, call.operands[-len(axes) :], sizes, compute)


@planner("_fetch", "cpu")
def plan_fetch(call: Call) -> Allocating:
    return returning(call, _indexer(call, lambda x, before, indices: x[(*before, *indices)]))


def _in_row_major_order(x: Array) -> Array:
    """NumPy visits indices and values in an order that depends on their strides."""
    steps = [abs(step) for size, step in zip(x.shape, x.strides, strict=True) if size > 1 and step]
    return x if steps == sorted(steps, reverse=True) else x.copy()


def _store(x: Array, before: list[Any], indices: Sequence[Array], values: Array) -> None:
    apart = (each.copy() if np.may_share_memory(each, x) else each for each in indices)
    x[(*before, *(np.asarray(each, order="C") for each in apart))] = _in_row_major_order(values)


def _store_once(x: Array, before: list[Any], indices: Sequence[Array], values: Array) -> None:
    """At one position, so that no order matters."""
    x[(*before, *[each.copy() for each in indices])] = values


@planner("_store", "cpu")
def plan_store(call: Call) -> Allocating:
    is_single = all(each.size == 1 for each in call.operands[2:])
    compute, stats = _indexer(call, _store_once if is_single else _store), call.runtime.stats

    def plan(*operands: Any) -> Any:
        stats.launches += 1
        compute(*(x._data for x in operands))
        return operands[0]

    return Allocating(plan)


def _flat_positions(shape: tuple[int, ...], axis: int, index: Array) -> Array:
    if len(shape) == 1:
        return index
    coordinates: list[Array] = list(np.indices(index.shape, sparse=True))
    coordinates[axis] = index
    return np.ravel(sum(each * math.prod(shape[a + 1 :]) for a, each in enumerate(coordinates)))


@planner("_scatter_reduce", "cpu")
def plan_scatter_reduce(call: Call) -> Allocating:
    axis, reduce, include_self = (call.params[name] for name in ("axis", "reduce", "include_self"))
    dtype, shape = call.result.dtype, call.result.shape
    working = working_dtype(call.runtime, dtype, reduce)
    if reduce in ("sum", "mean") and dt.kind(dtype) in "fc":  # which NumPy adds one by one
        working = dt.promote_pair(working, dt.float64)

    def compute(x: Array, index: Array, src: Array) -> Array:
        index = checked_indices("scatter_reduce", index, shape[axis], wraps=False)
        at, terms = _flat_positions(shape, axis, index), host_cast.cast(src, working).ravel()
        totals = host_cast.cast(x, working).flatten()
        if not include_self:
            zero = np.array(-0.0).astype(working)
            totals[at] = {"sum": zero, "mean": zero, "prod": 1}.get(reduce, terms)
        _UFUNCS[reduce].at(totals, at, terms)
        if reduce == "mean":
            counts = np.bincount(at, minlength=totals.size) + include_self
            divide = np.floor_divide if working in dt.INTEGERS else np.divide
            divide(totals, counts.astype(dt.real_dtype(working)), totals, where=counts > 1)
        return host_cast.cast(totals, dtype).reshape(shape)

    return returning(call, compute)
