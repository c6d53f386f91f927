"""Reducing values into the places that their indices name.

Each line is sorted by index, and then each run of equal indices is combined as a tree. That takes
no atomics, so it serves every dtype, and the order of the operations is always the same.
"""

from collections.abc import Callable

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.core.device import runtime_of
from numrpy.core.operands import adopt, common_runtime, nested_tensors
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.errors import InvalidValueError, ShapeError, UnsupportedDTypeError
from numrpy.ops.arithmetic import add, multiply
from numrpy.ops.bounds import as_indices, checked_indices
from numrpy.ops.casting import astype, copy
from numrpy.ops.creation import ones_like
from numrpy.ops.gather import take_along_axis
from numrpy.ops.putting import put_along_axis
from numrpy.ops.selected import values_for
from numrpy.ops.selection import maximum, minimum, where
from numrpy.ops.sorting import argsort
from numrpy.ops.views import broadcast_to, moveaxis

__all__ = ["scatter_reduce"]

_OP = "scatter_reduce"
_COMBINERS: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "sum": add,
    "mean": add,
    "prod": multiply,
    "max": maximum,
    "min": minimum,
    "amax": maximum,
    "amin": minimum,
}


def _scan_runs(values: Tensor, keys: Tensor, combine: Callable[[Tensor, Tensor], Tensor]) -> Tensor:
    """In place, a Brent-Kung scan along the last axis that restarts at each new sorted key."""
    size = keys.shape[-1]
    gaps = [1 << level for level in range(size.bit_length())]
    steps = [(2 * gap - 1, gap) for gap in gaps] + [(3 * gap - 1, gap) for gap in reversed(gaps)]
    for first, gap in steps:
        if first < size:
            left = (..., slice(first - gap, size - gap, 2 * gap))
            right = (..., slice(first, size, 2 * gap))
            later = values[right]
            where(keys[left] == keys[right], combine(values[left], later), later, out=later)
    return values


def _holds_floats(src: TensorLike) -> bool:
    tensors = nested_tensors(_OP, src) or [adopt(_OP, src, runtime_of("cpu"))]
    return any(each.size and dt.kind(each.dtype) in "fc" for each in tensors)


def _check_shapes(x: Tensor, axis: int, index: Tensor, src: Tensor) -> None:
    if not x.ndim == index.ndim == src.ndim or any(
        size > src.shape[each] or (each != axis and size > x.shape[each])
        for each, size in enumerate(index.shape)
    ):
        raise ShapeError(
            f"{_OP}: index of shape {index.shape} does not fit x of shape {x.shape} and src of "
            f"shape {src.shape}; it needs as many axes, none longer than that of src or, apart "
            f"from axis {axis}, than that of x"
        )


def scatter_reduce(
    x: TensorLike,
    /,
    axis: int,
    index: TensorLike,
    src: TensorLike,
    reduce: str,
    *,
    include_self: bool = True,
) -> Tensor:
    """A copy of `x` with each element of `src` reduced into the place that `index` gives on `axis`.

    `reduce` is "sum", "mean", "prod", "max" or "min". Without `include_self`, an element of `x`
    stays only if no index names it. A negative index raises, and a mean of integers rounds down.

    >>> nr.scatter_reduce([10, 20, 30], 0, [0, 2, 0], [1, 2, 3], "sum").tolist()
    [14, 20, 32]
    """
    if not isinstance(reduce, str) or reduce not in _COMBINERS:
        raise InvalidValueError(
            f"{_OP}: reduce must be one of {', '.join(_COMBINERS)}, not {reduce!r}"
        )
    runtime, combine = common_runtime(_OP, (x, index, src)), _COMBINERS[reduce]
    result = copy(adopt(_OP, x, runtime))
    axis = layout.normalize_axis(_OP, axis, result.ndim)
    kind, working = dt.kind(result.dtype), dt.working_dtype(result.dtype)
    if reduce == "mean" and kind == "b":
        raise UnsupportedDTypeError(f"{_OP}: booleans have no mean; convert them with astype")
    if reduce == "mean" and kind in "iu":
        working = runtime.defaults.of_kind(kind)
    if kind in "biu" and _holds_floats(src):
        raise UnsupportedDTypeError(
            f"{_OP}: src holds floats, which {result.dtype} would truncate; convert x with astype"
        )
    index, src = as_indices(_OP, index, runtime), values_for(_OP, result, src)
    src = src if src.ndim else broadcast_to(src, index.shape)
    _check_shapes(result, axis, index, src)
    positions = moveaxis(checked_indices(_OP, index, result.shape[axis], wraps=False), axis, -1)
    if not positions.size:
        return result

    lines = tuple(map(slice, positions.shape[:-1]))
    target, order = moveaxis(result, axis, -1)[lines], argsort(positions, axis=-1, stable=True)
    keys = take_along_axis(positions, order)
    values = take_along_axis(moveaxis(src, axis, -1)[lines], order)
    totals = _scan_runs(astype(values, working, copy=False), keys, combine)
    if include_self:
        totals = combine(astype(take_along_axis(target, keys), working, copy=False), totals)
    if reduce == "mean":
        counts = astype(_scan_runs(ones_like(keys), keys, add) + bool(include_self), working)
        totals = totals // counts if kind in "iu" else totals / counts
    put_along_axis(target, keys, totals)  # the last of each run holds its total, and wins
    return result
