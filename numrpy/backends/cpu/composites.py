"""Composites that NumPy computes in fewer passes over memory, and to the same bits."""

import math
from collections.abc import Callable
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
from numrpy.ops.padding import STATISTICS, border_sources, statistic
from numrpy.ops.searching import searchsorted
from numrpy.ops.sorting import sort

__all__: list[str] = []

_REALS = (dt.float32, dt.float64)
_BLOCK = 1 << 16  # elements, which stay in cache
_LONG_RUN = 32  # copies of one element, from which a broadcast beats NumPy's `repeat`
_WIDEST_BORDER = 1024  # for which a plan keeps indices
_FEW_MEMBERS = 32  # NumPy compares with each of them in turn, which beats a search


def _blockwise(call: Call, fill: Callable[[Array, Array], None]) -> Allocating:
    def compute(x: Array) -> Array:
        in_blocks(fill, result := np.empty_like(x), x)
        return result

    return returning(call, compute) if call.operands[0].contiguous else decomposed(call)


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

    replace = _blockwise(call, fill).plan

    def plan(x: Tensor) -> Tensor:
        flat, starts = x._data.reshape(-1), range(0, spec.size, _BLOCK)
        return replace(x) if any(np.isnan(flat[at : at + _BLOCK]).any() for at in starts) else x

    return Allocating(plan)


@planner("_nan_to_num", "cpu", dtypes=_REALS)
def plan_nan_to_num(call: Call) -> Allocating:
    nan, posinf, neginf = map(float.fromhex, call.params["numbers"])

    def fill(out: Array, x: Array) -> None:
        out[...] = x
        np.copyto(out, nan, where=np.isnan(x))
        if np.isinf(x).any():
            np.copyto(out, posinf, where=x == np.inf)
            np.copyto(out, neginf, where=x == -np.inf)

    return _blockwise(call, fill)


@planner("_round_places", "cpu", dtypes=_REALS)
def plan_round_places(call: Call) -> Allocating:
    """The processor's flag tells of an overflow, which saves looking for one."""
    scale = call.params["scale"]

    def compute(x: Array) -> Array:
        overflows: list[object] = []
        with np.errstate(over="call", call=lambda *fault: overflows.append(fault)):
            out = np.multiply(x, scale, out=np.empty(x.shape, x.dtype))
        np.divide(np.rint(out, out=out), scale, out=out)
        return np.where(np.isinf(out), x, out) if overflows else out

    return returning(call, compute)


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
    if not (x.ndim and x.size) or max(map(max, widths)) > _WIDEST_BORDER or mode == "linear_ramp":
        return decomposed(call)
    shape = tuple(size + sum(pair) for size, pair in zip(x.shape, widths, strict=True))
    make_spec(call.runtime, x.dtype, shape)  # refuses one that is too large
    inner = tuple(slice(pair[0], pair[0] + n) for n, pair in zip(x.shape, widths, strict=True))

    def key(axis: int, along: slice | Array) -> tuple[Any, ...]:
        return (*(slice(None),) * axis, along, *inner[axis + 1 :])

    def source(axis: int, side: slice) -> tuple[Any, ...]:
        places = arange(side.start, side.stop, device="cpu") - inner[axis].start
        places = border_sources(mode, places, x.shape[axis]) + inner[axis].start
        return key(axis, _as_slice(places._data))

    copies = mode != "constant" and mode not in STATISTICS
    borders: dict[int, list[tuple[Any, Any]]] = {}  # by axis: each one's key, and what it copies
    for axis, span in enumerate(inner):
        for side in (slice(0, span.start), slice(span.stop, shape[axis])):
            if side.start < side.stop:
                keys = key(axis, side), source(axis, side) if copies else None
                borders.setdefault(axis, []).append(keys)

    def compute(x: Array) -> Array:
        out, value = np.empty(shape, x.dtype), 0
        out[inner] = x
        for axis, sides in borders.items():
            if mode in STATISTICS:
                filled = call.runtime.from_host(out[key(axis, inner[axis])])
                value = statistic(mode, filled, axis, 1, None)._data
            for border, copied in sides:
                out[border] = out[copied] if copies else value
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
    """NumPy's sort outruns its searches, the more so on blocks that stay in cache."""

    def counted_below(block: Tensor) -> Tensor:
        ordered = sort(block)
        below = searchsorted(ordered, edges)
        below[-1:] = searchsorted(ordered, edges[-1:], side="right")
        return below

    step = max(4 * _BLOCK, 64 * edges.size)
    below = counted_below(values[:step])
    for start in range(step, values.size, step):
        below += counted_below(values[start : start + step])
    return below[1:] - below[:-1]
