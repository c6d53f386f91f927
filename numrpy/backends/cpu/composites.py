"""Composites that NumPy computes in fewer passes over memory, and to the same bits."""

import math
from typing import Any

import numpy as np

from numrpy import dtypes as dt
from numrpy.backends.cpu.map import in_blocks
from numrpy.backends.cpu.returning import returning
from numrpy.core.dispatch import planner
from numrpy.core.op import Allocating, Call
from numrpy.core.routine import driver
from numrpy.core.runtime import Array
from numrpy.core.spec import make_spec
from numrpy.core.tensor import Tensor
from numrpy.ops.composite import decomposed
from numrpy.ops.creation import arange
from numrpy.ops.padding import border_sources
from numrpy.ops.searching import searchsorted
from numrpy.ops.sorting import sort

__all__: list[str] = []

_REALS = (dt.float32, dt.float64)
_BLOCK = 1 << 16  # elements, which stay in cache
_LONG_RUN = 32  # copies of one element, from which a broadcast beats NumPy's `repeat`
_WIDEST_BORDER = 1024  # for which a plan keeps indices
_FEW_MEMBERS = 32  # NumPy compares with each of them in turn, which beats a search


@planner("_isclose", "cpu")
def plan_isclose(call: Call) -> Allocating:
    rtol, atol = call.params["rtol"], call.params["atol"]

    def fill(out: Array, a: Array, b: Array) -> None:
        np.less_equal(abs(a - b), abs(b) * rtol + atol, out=out)
        out &= np.isfinite(b)
        out |= a == b

    def compute(a: Array, b: Array) -> Array:
        in_blocks(fill, close := np.empty(a.shape, bool), a, b)
        return close

    a, b = call.operands
    return returning(call, compute) if a.contiguous and a.shape == b.shape else decomposed(call)


@planner("_nan_as", "cpu", dtypes=_REALS)
def plan_nan_as(call: Call) -> Allocating:
    """Without a NaN, it makes no copy."""
    number, spec = call.params["number"], call.operands[0]
    if not spec.contiguous:
        return decomposed(call)

    def fill(out: Array, x: Array) -> None:
        out[...] = x
        np.copyto(out, number, where=np.isnan(x))

    def compute(x: Array) -> Array:
        in_blocks(fill, result := np.empty_like(x), x)
        return result

    replace = returning(call, compute).plan

    def plan(x: Tensor) -> Tensor:
        flat, starts = x._data.reshape(-1), range(0, spec.size, _BLOCK)
        return replace(x) if any(np.isnan(flat[at : at + _BLOCK]).any() for at in starts) else x

    return Allocating(plan)


@planner("_round_places", "cpu", dtypes=_REALS)
def plan_round_places(call: Call) -> Allocating:
    scale = call.params["scale"]

    def fill(out: Array, x: Array) -> None:
        np.divide(np.rint(np.multiply(x, scale, out=out), out=out), scale, out=out)
        if (overflowed := np.isinf(out)).any():
            np.copyto(out, x, where=overflowed)

    def compute(x: Array) -> Array:
        in_blocks(fill, result := np.empty_like(x), x)
        return result

    return returning(call, compute) if call.operands[0].contiguous else decomposed(call)


def _as_slice(places: Array) -> slice | Array:
    """One that selects the same, or broadcasts to that, if there is one."""
    first, last, steps = int(places[0]), int(places[-1]), set(np.diff(places).tolist())
    if steps == {-1}:
        return slice(first, last - 1 if last else None, -1)
    return slice(first, last + 1) if len(steps) < 2 and steps <= {0, 1} else places


@planner("_pad", "cpu")
def plan_pad(call: Call) -> Allocating:
    """One copy of the operand, and then each axis's borders from what is already in the result."""
    x, widths, mode = call.operands[0], call.params["widths"], call.params["mode"]
    if not (x.ndim and x.size) or max(map(max, widths)) > _WIDEST_BORDER:
        return decomposed(call)
    shape = tuple(size + sum(pair) for size, pair in zip(x.shape, widths, strict=True))
    make_spec(call.runtime, x.dtype, shape)  # refuses one that is too large
    inner = tuple(slice(pair[0], pair[0] + n) for n, pair in zip(x.shape, widths, strict=True))
    borders: list[tuple[Any, Any]] = []  # the key of each, and of its values unless they are zeros
    for axis, span in enumerate(inner):
        before, after = (slice(None),) * axis, inner[axis + 1 :]
        for start, stop in ((0, span.start), (span.stop, shape[axis])):
            if start == stop:
                continue
            source = None
            if mode != "constant":
                places = arange(start - span.start, stop - span.start, device="cpu")
                places = border_sources(mode, places, x.shape[axis]) + span.start
                source = (*before, _as_slice(places._data), *after)
            borders.append(((*before, slice(start, stop), *after), source))

    def compute(x: Array) -> Array:
        out = np.empty(shape, x.dtype)
        out[inner] = x
        for border, source in borders:
            out[border] = 0 if source is None else out[source]
        return out

    return returning(call, compute)


@planner("_repeat_evenly", "cpu")
def plan_repeat_evenly(call: Call) -> Allocating:
    x, count, axis = call.operands[0], call.params["count"], call.params["axis"]
    is_run = count >= _LONG_RUN and math.prod(x.shape[axis + 1 :]) == 1
    if count < 2 or is_run or not 0 < count * x.nbytes < 2**63:
        return decomposed(call)
    return returning(call, lambda x: x.repeat(count, axis))


@planner("_repeat", "cpu")
def plan_repeat(call: Call) -> Allocating:
    axis, nbytes = call.params["axis"], call.operands[0].nbytes
    quick, checked = returning(call, lambda x, counts: x.repeat(counts, axis)), decomposed(call)

    def plan(x: Tensor, counts: Tensor) -> Tensor:
        # NumPy's total can overflow. This is at least the largest count, or negative if any is.
        bound = int(np.bitwise_or.reduce(counts._data))
        return (quick if 0 < bound * nbytes < 2**63 else checked).plan(x, counts)

    return Allocating(plan)


@planner("_isin", "cpu", dtypes=dt.INTEGERS + _REALS)
def plan_isin(call: Call) -> Allocating:
    """NumPy looks integers of a small range up in a table."""
    suits_numpy = call.dtype in dt.INTEGERS or call.operands[1].size <= _FEW_MEMBERS
    return returning(call, np.isin) if suits_numpy else decomposed(call)


@driver("_count_between", "cpu")
def _count_between(values: Tensor, edges: Tensor) -> Tensor:
    """NumPy's sort outruns its searches."""
    ordered = sort(values)
    below = searchsorted(ordered, edges)
    below[-1:] = searchsorted(ordered, edges[-1:], side="right")
    return below[1:] - below[:-1]
