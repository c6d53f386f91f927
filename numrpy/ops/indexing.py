"""Indexing and assignment with integers, slices, `...` and `None`."""

import operator
from typing import Any

import numpy as np

from numrpy.core.tensor import Tensor
from numrpy.errors import InvalidIndexError, InvalidTypeError, InvalidValueError
from numrpy.ops.casting import assign, copy
from numrpy.ops.transfer import asarray
from numrpy.ops.views import view

__all__: list[str] = []


def _spelled_out(key: Any, ndim: int) -> list[Any]:
    """The key's items, with `...` or the missing last axes replaced by full slices."""
    items = list(key) if isinstance(key, tuple) else [key]
    ellipses = [place for place, item in enumerate(items) if item is Ellipsis]
    if len(ellipses) > 1:
        raise InvalidIndexError("an index may hold only one ellipsis (...)")
    used = sum(item is not None for item in items) - len(ellipses)
    if used > ndim:
        raise InvalidIndexError(f"{used} indices are too many for a {ndim}-d tensor")
    place = ellipses[0] if ellipses else len(items)
    items[place : place + 1] = [slice(None)] * (ndim - used)
    return items


def _position(item: Any, axis: int, size: int) -> int:
    try:
        if isinstance(item, bool):
            raise TypeError
        index = operator.index(item)
    except TypeError:
        raise InvalidIndexError(
            f"a {type(item).__name__} is not an index; use integers, slices, ... and None"
        ) from None
    if not -size <= index < size:
        raise InvalidIndexError(f"index {index} is out of bounds for axis {axis} with size {size}")
    return index % size


def _range(item: slice, size: int) -> range:
    try:
        return range(*item.indices(size))
    except TypeError:
        raise InvalidTypeError(f"{item} must have integers or None as its bounds") from None
    except ValueError:
        raise InvalidValueError(f"{item} has a step of 0; use a nonzero one") from None


def _select(x: Tensor, key: Any) -> Tensor:
    spec = x._spec
    shape, strides, offset, axis = [], [], 0, 0
    for item in _spelled_out(key, spec.ndim):
        if item is None:
            shape.append(1)
            strides.append(0)
            continue
        size, stride = spec.shape[axis], spec.strides[axis]
        if isinstance(item, slice):
            chosen = _range(item, size)
            shape.append(len(chosen))
            strides.append(stride * chosen.step if len(chosen) > 1 else stride)
            offset += stride * chosen.start
        else:
            offset += stride * _position(item, axis, size)
        axis += 1
    return view(x, tuple(shape), tuple(strides), offset)


def getitem(x: Tensor, key: Any) -> Tensor:
    """A view, but for one element a copy as in NumPy, so that `x[0], x[1] = x[1], x[0]` swaps."""
    part = _select(x, key)
    if part.ndim or any(item is Ellipsis for item in (key if isinstance(key, tuple) else (key,))):
        return part
    return copy(part)


def setitem(x: Tensor, key: Any, value: Any) -> None:
    target = x if key is Ellipsis else _select(x, key)
    if isinstance(value, list | tuple | range | np.ndarray):
        value = asarray(value, dtype=x.dtype, device=x.device)
    elif isinstance(value, np.generic):
        value = asarray(value, dtype=x.dtype, device="cpu")
    if isinstance(value, Tensor):
        while value.ndim > target.ndim and value.shape[0] == 1:
            value = _select(value, 0)
        # `x[i] += 1` ends by assigning the view to itself.
        is_same = value._spec is target._spec and value._storage is target._storage
        if is_same and value._offset == target._offset and not target._spec.readonly:
            return
    assign(target, value)
