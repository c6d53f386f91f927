"""Sorts, searches and compactions in NumPy.

Its unstable sort and its partition are vectorized, and many times faster than its stable sort. So
they do the work wherever ties can be put in order afterwards.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from numrpy import dtypes as dt
from numrpy.backends.cpu.map import in_blocks
from numrpy.backends.cpu.returning import returning
from numrpy.backends.cpu.runtime import launcher
from numrpy.core.dispatch import planner
from numrpy.core.op import Allocating, Call, Launch
from numrpy.core.runtime import Array

__all__: list[str] = []

_FEW = 2048  # elements, below which the extra steps cost more than they save
_SHORT = 16  # a line, likewise
_CACHED = 1 << 17  # elements of whole lines that are copied, sorted and mended at a time
_ABREAST = 16  # lines, which share each cache line if they lie across memory


def _comparable(x: Array) -> Array:
    """The sorts of ml_dtypes' floats do not put NaN last."""
    return x.astype(dt.working_dtype(x.dtype), copy=False)


def _reversed(x: Array) -> Array:
    return -x if x.dtype.kind in "fc" else ~x


def _float_keys(x: Array) -> Array:
    """Signed integers in the same order. The zeros are equal, and the NaNs equal and last."""
    bits = x.view(f"i{x.itemsize}")
    largest, signs = np.iinfo(bits.dtype).max, bits >> (8 * x.itemsize - 1)
    keys: Array = bits & largest
    keys ^= signs
    keys -= signs
    keys[np.isnan(x)] = largest
    return keys


def _packed_order(x: Array) -> Array:
    """For 32-bit elements: a key above a position makes a 64-bit number that never ties."""
    if x.dtype.kind == "f":
        keys = _float_keys(x)
    else:
        keys = x if x.dtype.kind == "i" else x.view(np.int32) ^ np.int32(-(2**31))
    packed: Array = np.left_shift(keys, 32, dtype=np.int64, order="C")
    packed |= np.arange(x.shape[-1])
    packed.sort()
    packed &= 0xFFFFFFFF
    return packed


def _wide_order(x: Array) -> Array:
    """For real 64-bit elements: as many of a key's leading bits as fit above a position."""
    keys, shift = _float_keys(x) if x.dtype.kind == "f" else x, x.shape[-1].bit_length()
    packed = np.subtract(keys, keys.min(), order="C").view(np.uint64)
    dropped = max(int(packed.max()).bit_length() + shift - 64, 0)
    packed >>= dropped
    packed <<= shift
    packed |= np.arange(x.shape[-1], dtype=np.uint64)
    packed.sort()
    packed &= (1 << shift) - 1
    order: Array = packed.view(np.int64)
    if not dropped:
        return order
    return np.take_along_axis(order, np.take_along_axis(x, order, -1).argsort(stable=True), -1)


def _order(x: Array, descending: bool, nan_first: bool = False) -> Array:
    """Along the last axis, as everything here."""
    x = _comparable(x)
    if nan_first:
        return np.asarray(x.shape[-1] - 1 - _order(x[..., ::-1], False)[..., ::-1])
    x = _reversed(x) if descending else x
    if x.itemsize == 4 and x.size >= _FEW and _SHORT <= x.shape[-1] <= 2**32:
        return _packed_order(x)
    if x.itemsize == 8 and x.dtype.kind != "c" and x.shape[-1] >= _FEW:
        # The stable sort merges runs, which is quicker for what is nearly in order.
        falls = np.count_nonzero(x[..., 1:] < x[..., :-1])
        if x.size // 16 < falls < x.size - x.size // 16:
            return _wide_order(x)
    return np.argsort(x, stable=True)


def _has_zero(lines: Array) -> bool:
    if lines.ndim > 1:
        return bool((lines == 0).any())
    return bool(lines[min(int(lines.searchsorted(lines.dtype.type(0))), lines.size - 1)] == 0)


def _sort_narrow_floats(out: Array, x: Array, descending: bool) -> None:
    """By a radix sort of their keys, which give back all but the bits of zeros and NaNs."""
    keys = _float_keys(x)
    limits, bits = np.iinfo(keys.dtype), out.view(keys.dtype)
    ordered = np.where(keys == limits.max, keys, -keys) if descending else keys.copy()
    ordered.sort(stable=True)
    bits[...] = np.abs(ordered) | (~ordered if descending else ordered) & limits.min
    for tied in (0, limits.max):
        if (is_tied := keys == tied).any():
            out[ordered == tied] = x[is_tied]


def _sort_into(out: Array, x: Array, descending: bool) -> None:
    if dt.kind(x.dtype) in "biu":
        out[...] = x
        (out[..., ::-1] if descending else out).sort(stable=x.itemsize == 1)
    elif x.dtype in (dt.float32, dt.float64):
        if descending:
            np.multiply(x, -1, out=out)  # NumPy 2.4's `negative` errs where both have gaps
        else:
            out[...] = x
        out.sort()
        has_zero = _has_zero(out)
        if descending:
            np.multiply(out, -1, out=out)
        # Only zeros and NaNs tie with other bits.
        if has_zero:
            out[out == 0] = x[x == 0]
        if np.isnan(out[..., -1]).any():
            out[np.isnan(out)] = x[np.isnan(x)]
    elif x.dtype in dt.NARROW_FLOATS and x.size >= _FEW:
        _sort_narrow_floats(out, x, descending)
    else:
        out[...] = np.take_along_axis(x, _order(x, descending), -1)


def _top_indices(x: Array, descending: bool, k: int) -> Array:
    x, length = _comparable(x), x.shape[-1]
    if x.dtype.kind == "c" or x.size < _FEW or 2 * k > length:
        return _order(x, descending, descending)[..., :k]
    place = length - k if descending else k - 1
    bound = np.partition(x, place)[..., place, None]
    if (bound != bound).any():
        return _order(x, descending, descending)[..., :k]
    chosen = ~(x < bound) if descending else x <= bound
    if np.count_nonzero(chosen) > k * bound.size:
        ties = x == bound
        chosen ^= ties
        chosen |= ties & (ties.cumsum(-1) <= k - chosen.sum(-1, keepdims=True))
    positions = (np.flatnonzero(chosen) % length).reshape(*x.shape[:-1], k)
    ranks = _order(np.take_along_axis(x, positions, -1), descending, descending)
    return np.take_along_axis(positions, ranks, -1)


@planner("argsort", "cpu")
@planner("_topk", "cpu")
def plan_indices(call: Call) -> Allocating:
    params = dict(call.params)
    axis = params.pop("axis")
    indices: Callable[..., Array] = _top_indices if "k" in params else _order
    return returning(call, lambda x: indices(x.swapaxes(axis, -1), **params).swapaxes(axis, -1))


def _sort_across(out: Array, x: Array, descending: bool) -> None:
    """For lines whose elements would all fall in a few sets of the cache. They are packed first."""
    packed = x.copy("K")
    _sort_into(ordered := np.empty(x.shape, x.dtype), packed.copy("C"), descending)
    packed[...] = ordered
    out[...] = packed


@planner("sort", "cpu")
def plan_sort(call: Call) -> Launch:
    axis, descending = call.params["axis"], call.params["descending"]

    def compute(out: Array, x: Array) -> None:
        out, x = out.swapaxes(axis, -1), x.swapaxes(axis, -1)
        step, sort_into = len(x), _sort_into
        if x.ndim > 1 and out.flags.c_contiguous:
            step = max(_CACHED * len(x) // x.size, 1)
        elif x.ndim == 2 and x.shape[1] > 256 and out.strides[1] % 1024 == 0:
            step, sort_into = max(_CACHED // x.shape[1], _ABREAST), _sort_across
        for start in range(0, len(x), step):
            sort_into(out[start : start + step], x[start : start + step], descending)

    return launcher(call, compute)


def _is_evenly_spaced(x: Array) -> bool:
    gaps = np.diff(x)
    return bool(gaps.size and 0 < gaps.max() < gaps.min() * (1 + 1 / x.size))


def _search_evenly_spaced(edges: Array, values: Array, side: Any) -> Array:
    """Arithmetic guesses each place. Only what does not lie strictly inside it is searched for."""
    bounds = np.concatenate([[-np.inf], edges, [np.inf]], dtype=edges.dtype)
    scale = (edges.size - 1) / (edges[-1] - edges[0])

    def fill(out: Array, x: Array) -> None:
        out[...] = np.clip((x - edges[0]) * scale + 1, 0, edges.size)
        is_inside = (bounds.take(out, mode="clip") < x) & (x < bounds[1:].take(out, mode="clip"))
        if not is_inside.all():
            out[~is_inside] = edges.searchsorted(x[~is_inside], side)

    in_blocks(fill, places := np.empty(values.shape, np.intp), values)
    return places


@planner("searchsorted", "cpu")
def plan_searchsorted(call: Call) -> Allocating:
    side, (table, queries) = call.params["side"], call.operands
    may_guess = call.dtype in dt.FLOATS and queries.size >= max(_FEW, table.size)

    def compute(x1: Array, x2: Array) -> Any:
        x1, x2 = _comparable(x1), _comparable(x2)
        is_even = may_guess and _is_evenly_spaced(x1)
        return (_search_evenly_spaced if is_even else np.searchsorted)(x1, x2, side)

    return returning(call, compute)


def _marks(x: Array, mark: str) -> Array:
    if mark == "nonzero":
        return x if x.dtype == dt.bool_ else np.asarray(_comparable(x) != 0)
    x, marks = _comparable(x), np.empty(x.size, bool)
    marks[:1] = True
    np.not_equal(x[1:], x[:-1], out=marks[1:])
    if mark == "new_or_first_nan" and x.size and x[-1] != x[-1]:
        marks[1:] &= x[:-1] == x[:-1]
    return marks


@planner("_marked_positions", "cpu")
def plan_marked_positions(call: Call) -> Allocating:
    return returning(call, lambda x: _marks(x, call.params["mark"]).nonzero()[0])


@planner("_marked_values", "cpu")
def plan_marked_values(call: Call) -> Allocating:
    return returning(call, lambda x: x[_marks(x, call.params["mark"])])


@planner("_run_numbers", "cpu")
def plan_run_numbers(call: Call) -> Launch:
    def compute(out: Array, x: Array, places: Any) -> None:
        out[places] = _marks(x, call.params["mark"]).cumsum() - 1

    return launcher(call, compute)
