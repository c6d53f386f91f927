"""Extending a tensor past its edges."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.core.operands import as_tensor
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.core.tracing import host_values
from numrpy.errors import InvalidValueError, ShapeError
from numrpy.ops import reductions
from numrpy.ops.arithmetic import floor, round
from numrpy.ops.casting import assign, copy
from numrpy.ops.composite import composite
from numrpy.ops.creation import arange, empty
from numrpy.ops.gather import take
from numrpy.ops.joining import join, section
from numrpy.ops.quantiles import median
from numrpy.ops.selection import clip, minimum
from numrpy.ops.views import broadcast_to, flip, reshape

__all__ = ["pad"]

STATISTICS: dict[str, Callable[..., Tensor]] = {
    "maximum": reductions.max,
    "minimum": reductions.min,
    "mean": reductions.mean,
    "median": median,
}
# Each mode, and the option that it takes.
_MODES = {
    "constant": "constant_values",
    "empty": None,
    "linear_ramp": "end_values",
    **dict.fromkeys(("edge", "reflect", "symmetric", "wrap")),
    **dict.fromkeys(STATISTICS, "stat_length"),
}


def _pairs(name: str, value: Any, ndim: int) -> list[Any]:
    """A (before, after) pair for each axis."""
    if value is None or type(value) in (int, float):
        return [(value, value)] * ndim
    value = host_values(value, f"the {name} of pad")
    try:
        return list(np.broadcast_to(np.asarray(value, dtype=object), (ndim, 2)))
    except ValueError:
        raise ShapeError(
            f"pad: {name} {value!r} must be a number, a (before, after) pair, or {ndim} pairs"
        ) from None


def border_sources(mode: str, positions: Tensor, size: int) -> Tensor:
    """The position inside an axis that each position, inside or outside, takes its value from."""
    if mode == "edge" or size == 1:
        return clip(positions, 0, size - 1)
    if mode == "wrap":
        return positions % size
    period, mirror = (2 * size - 2,) * 2 if mode == "reflect" else (2 * size, 2 * size - 1)
    phase = positions % period
    return minimum(phase, mirror - phase)


def _with_constants(x: Tensor, widths: Sequence[layout.Shape], constants: list[Any]) -> Tensor:
    shape = [size + sum(pair) for size, pair in zip(x.shape, widths, strict=True)]
    result = inner = empty(shape, x.dtype, device=x.device)
    for axis in reversed(range(x.ndim)):  # the corners belong to the last axis, as in NumPy
        start, stop = widths[axis][0], widths[axis][0] + x.shape[axis]
        section(inner, axis, None, start)[...] = constants[axis][0]
        section(inner, axis, stop, None)[...] = constants[axis][1]
        inner = section(inner, axis, start, stop)
    assign(inner, x)
    return result


def statistic(mode: str, x: Tensor, axis: int, width: int, length: Any) -> Tensor:
    """The border before `x`, from its first `length` elements."""
    if length is not None and layout.as_int("pad", "stat_length", length) < 1:
        raise InvalidValueError(f"pad: stat_length must be 1 or more, not {length}")
    value = STATISTICS[mode](section(x, axis, 0, length), axis=axis, keepdims=True)
    if x.dtype in dt.INTEGERS and value.dtype != x.dtype:
        value = round(value)
    return broadcast_to(value.astype(x.dtype), (*x.shape[:axis], width, *x.shape[axis + 1 :]))


def _ramp(x: Tensor, axis: int, width: int, end: Any) -> Tensor:
    """The border before `x`, from `end` towards its first element."""
    is_inexact = dt.kind(x.dtype) in "fc"
    working = dt.working_dtype(x.dtype) if is_inexact else x.runtime.defaults.real
    steps = arange(width, dtype=dt.real_dtype(working), device=x.device)
    slope = (section(x, axis, 0, 1).astype(working) - end) / max(width, 1)
    ramp = reshape(steps, (width, *[1] * (x.ndim - axis - 1))) * slope + end
    return (floor(ramp) if x.dtype in dt.INTEGERS else ramp).astype(x.dtype, copy=False)


def _extended(x: Tensor, axis: int, widths: layout.Shape, mode: str, options: Any) -> Tensor:
    if _MODES[mode] is None:
        positions = arange(-widths[0], x.shape[axis] + widths[1], device=x.device)
        return take(x, border_sources(mode, positions, x.shape[axis]), axis=axis)
    if all(option is None for option in options) and mode in STATISTICS:
        both = statistic(mode, x, axis, max(widths), None)
        before, after = (section(both, axis, 0, width) for width in widths)
        return join("pad", [before, x, after], axis)
    border = _ramp if mode == "linear_ramp" else partial(statistic, mode)
    before, after = (
        border(side, axis, width, option)
        for side, width, option in zip((x, flip(x, axis)), widths, options, strict=True)
    )
    return join("pad", [before, x, flip(after, axis)], axis)


def _padded(x: Tensor, widths: Sequence[layout.Shape], mode: str, options: list[Any]) -> Tensor:
    if mode == "constant":
        return _with_constants(x, widths, options)
    result = x
    for axis in (axis for axis in range(x.ndim) if any(widths[axis])):
        if not x.shape[axis]:
            raise ShapeError(f"pad: axis {axis} of shape {x.shape} is empty; use mode 'constant'")
        result = _extended(result, axis, widths[axis], mode, options[axis])
    return copy(x) if result is x else result


@composite("_pad")
def _without_options(x: Tensor, *, widths: Sequence[layout.Shape], mode: str) -> Tensor:
    return _padded(x, widths, mode, _pairs("", None if mode in STATISTICS else 0, x.ndim))


def pad(
    x: TensorLike,
    /,
    pad_width: Any,
    mode: str = "constant",
    *,
    constant_values: Any = None,
    stat_length: Any = None,
    end_values: Any = None,
) -> Tensor:
    """`x` with more elements before and after each axis, by one of NumPy's modes:

    - "constant": `constant_values`, or 0; "empty" is 0 too
    - "edge", "reflect", "symmetric", "wrap": its own elements
    - "maximum", "minimum", "mean", "median": of the nearest `stat_length` elements, or of all
    - "linear_ramp": from its edge to `end_values`, or to 0

    `pad_width` and each option are a number, a (before, after) pair, or a pair per axis.

    >>> nr.pad([1, 2, 3], (2, 1)).tolist(), nr.pad([1, 2, 3], 2, "reflect").tolist()
    ([0, 0, 1, 2, 3, 0], [3, 2, 1, 2, 3, 2, 1])
    """
    x = as_tensor("pad", x)
    if not isinstance(mode, str) or mode not in _MODES:
        raise InvalidValueError(f"pad: mode {mode!r} is not one of {tuple(_MODES)}")
    widths = [layout.as_shape("pad", pair) for pair in _pairs("pad_width", pad_width, x.ndim)]
    given = {
        "constant_values": constant_values,
        "stat_length": stat_length,
        "end_values": end_values,
    }
    options = None
    for name, value in given.items():
        if value is not None and name != _MODES[mode]:
            raise InvalidValueError(f"pad: mode {mode!r} has no {name}; leave that out")
        options = options if value is None else _pairs(name, value, x.ndim)
    mode = "constant" if mode == "empty" else mode
    if options is None:
        return _without_options(x, widths=tuple(widths), mode=mode)
    return _padded(x, widths, mode, options)
