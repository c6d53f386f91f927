"""Extending a tensor past its edges."""

from typing import Any

import numpy as np

from numrpy import layout
from numrpy.core.operands import as_tensor
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.errors import InvalidValueError, ShapeError
from numrpy.ops.casting import assign, copy
from numrpy.ops.creation import arange, empty
from numrpy.ops.gather import take
from numrpy.ops.joining import section
from numrpy.ops.selection import clip, minimum

__all__ = ["pad"]

_MODES = ("constant", "edge", "reflect", "symmetric", "wrap")


def _pairs(name: str, value: Any, ndim: int) -> list[Any]:
    """A (before, after) pair for each axis."""
    if isinstance(value, Tensor):
        value = value.tolist()
    try:
        return list(np.broadcast_to(np.asarray(value, dtype=object), (ndim, 2)))
    except ValueError:
        raise ShapeError(
            f"pad: {name} {value!r} must be a number, a (before, after) pair, or {ndim} pairs"
        ) from None


def _sources(mode: str, positions: Tensor, size: int) -> Tensor:
    """The position inside an axis that each position, inside or outside, takes its value from."""
    if mode == "edge" or size == 1:
        return clip(positions, 0, size - 1)
    if mode == "wrap":
        return positions % size
    period, mirror = (2 * size - 2,) * 2 if mode == "reflect" else (2 * size, 2 * size - 1)
    phase = positions % period
    return minimum(phase, mirror - phase)


def _with_constants(x: Tensor, widths: list[layout.Shape], constants: list[Any]) -> Tensor:
    shape = [size + sum(pair) for size, pair in zip(x.shape, widths, strict=True)]
    result = inner = empty(shape, x.dtype, device=x.device)
    for axis in reversed(range(x.ndim)):  # the corners belong to the last axis, as in NumPy
        start, stop = widths[axis][0], widths[axis][0] + x.shape[axis]
        section(inner, axis, None, start)[...] = constants[axis][0]
        section(inner, axis, stop, None)[...] = constants[axis][1]
        inner = section(inner, axis, start, stop)
    assign(inner, x)
    return result


def pad(
    x: TensorLike, /, pad_width: Any, mode: str = "constant", *, constant_values: Any = None
) -> Tensor:
    """`x` with more elements before and after each axis: constants, which are 0 by default, or
    its own by the mode "edge", "reflect", "symmetric" or "wrap".

    `pad_width` and `constant_values` are a number, a (before, after) pair, or a pair per axis.

    >>> nr.pad([1, 2, 3], (2, 1)).tolist(), nr.pad([1, 2, 3], 2, "reflect").tolist()
    ([0, 0, 1, 2, 3, 0], [3, 2, 1, 2, 3, 2, 1])
    """
    x = as_tensor("pad", x)
    if mode not in _MODES:
        raise InvalidValueError(f"pad: mode {mode!r} is not one of {_MODES}")
    widths = [layout.as_shape("pad", pair) for pair in _pairs("pad_width", pad_width, x.ndim)]
    if mode == "constant":
        constants = 0 if constant_values is None else constant_values
        return _with_constants(x, widths, _pairs("constant_values", constants, x.ndim))
    if constant_values is not None:
        raise InvalidValueError(f"pad: mode {mode!r} has no constant_values; leave them out")
    result = x
    for axis, (size, (before, after)) in enumerate(zip(x.shape, widths, strict=True)):
        if not before + after:
            continue
        if not size:
            raise ShapeError(f"pad: axis {axis} of shape {x.shape} is empty; use mode 'constant'")
        positions = arange(-before, size + after, device=x.device)
        result = take(result, _sources(mode, positions, size), axis=axis)
    return copy(x) if result is x else result
