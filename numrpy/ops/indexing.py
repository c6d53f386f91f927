"""Indexing and assignment by NumPy's rules."""

import operator
from typing import Any

import numpy as np

from numrpy import dtypes as dt
from numrpy.core.tensor import Tensor
from numrpy.errors import InvalidIndexError, InvalidTypeError, InvalidValueError
from numrpy.ops.casting import assign, copy
from numrpy.ops.index_arrays import ARRAY_TYPES, index_array, mask_indices, on_device
from numrpy.ops.selected import Selected, require_writable, values_for
from numrpy.ops.selection import where
from numrpy.ops.transfer import asarray
from numrpy.ops.views import reshape, view

__all__: list[str] = []


def _is_mask(item: Any) -> bool:
    return isinstance(item, Tensor) and item.dtype == dt.bool_


def _axes_used(item: Any) -> int:
    return int(item.ndim if _is_mask(item) else item is not None and item is not Ellipsis)


def _spelled_out(items: tuple[Any, ...], ndim: int) -> list[Any]:
    """The items, with `...` or the missing last axes replaced by full slices."""
    ellipses = [place for place, item in enumerate(items) if item is Ellipsis]
    if len(ellipses) > 1:
        raise InvalidIndexError("an index may hold only one ellipsis (...)")
    used = sum(map(_axes_used, items))
    if used > ndim:
        raise InvalidIndexError(f"{used} indices are too many for a {ndim}-d tensor")
    place = ellipses[0] if ellipses else len(items)
    return [*items[:place], *[slice(None)] * (ndim - used), *items[place + 1 :]]


def _position(item: Any, axis: int, size: int) -> int:
    try:
        index = operator.index(item)
    except TypeError:
        raise InvalidIndexError(
            f"a {type(item).__name__} is not an index; use integers, slices, ..., None, or "
            "arrays of integers or booleans"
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


def _select(x: Tensor, items: tuple[Any, ...]) -> Tensor:
    spec = x._spec
    shape, strides, offset, axis = [], [], 0, 0
    for item in _spelled_out(items, spec.ndim):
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


class _ArrayKey:
    """A key with arrays, as the view that its other items make and the arrays on that view."""

    def __init__(self, x: Tensor, key: tuple[Any, ...]) -> None:
        items = tuple(index_array(x, i) if isinstance(i, ARRAY_TYPES) else i for i in key)
        basic: list[Any] = []
        self.arrays: dict[int, Tensor] = {}  # by the first axis that each covers
        axis = 0
        for item in _spelled_out(items, x.ndim):
            if not isinstance(item, Tensor):
                basic.append(item)
                axis += item is None or isinstance(item, slice)
                continue
            covered: list[Any] = [slice(None)] * _axes_used(item)
            # One boolean is a mask for a new axis.
            self.arrays[axis] = item if covered else reshape(item, 1)
            basic += covered or [None]
            axis += len(covered) or 1
        self.part = _select(x, tuple(basic))
        # The arrays' axes go first if anything stands between them, even an `...` for no axes.
        # Integers count as arrays here.
        places = [
            place
            for place, item in enumerate(items)
            if not (item is None or item is Ellipsis or isinstance(item, slice))
        ]
        self.place = min(self.arrays) if places[-1] - places[0] < len(places) else 0

    def lone_mask(self) -> Tensor | None:
        """The only array if it is a mask on the device, shaped to broadcast against the view."""
        (axis, mask), *others = self.arrays.items()
        sizes = self.part.shape[axis:]
        if others or not _is_mask(mask) or mask.runtime is not self.part.runtime:
            return None
        if mask.shape != sizes[: mask.ndim]:
            return None
        return reshape(mask, mask.shape + (1,) * (len(sizes) - mask.ndim))

    def selected(self) -> Selected:
        part, indices = self.part, {}
        for axis, array in self.arrays.items():
            sizes = part.shape[axis : axis + array.ndim]
            found = mask_indices(array, sizes) if _is_mask(array) else (array,)
            indices.update(dict(enumerate(found, axis)))
        used = all(each.size for each in indices.values())
        moved = {axis: on_device(part, axis, each, used=used) for axis, each in indices.items()}
        return Selected("index", part, moved, self.place)

    def write(self, value: Any) -> None:
        part = self.part
        require_writable("index", part)
        values = values_for("index", part, value)
        if values.ndim == 0 and (mask := self.lone_mask()) is not None:
            where(mask, values, part, out=part)  # needs no count, so it does not wait for a GPU
        else:
            self.selected().write(values, distinct=all(map(_is_mask, self.arrays.values())))


def _has_arrays(items: tuple[Any, ...]) -> bool:
    return any(isinstance(item, ARRAY_TYPES) for item in items)


def getitem(x: Tensor, key: Any) -> Tensor:
    """A view, but as in NumPy a copy for arrays, and for one element so that swapping two works."""
    items = key if isinstance(key, tuple) else (key,)
    if _has_arrays(items):
        return _ArrayKey(x, items).selected().read()
    part = _select(x, items)
    return part if part.ndim or any(item is Ellipsis for item in items) else copy(part)


def setitem(x: Tensor, key: Any, value: Any) -> None:
    items = key if isinstance(key, tuple) else (key,)
    if _has_arrays(items):
        _ArrayKey(x, items).write(value)
        return
    target = x if key is Ellipsis else _select(x, items)
    if isinstance(value, list | tuple | range | np.ndarray):
        value = asarray(value, dtype=x.dtype, device=x.device)
    elif isinstance(value, np.generic):
        value = asarray(value, dtype=x.dtype, device="cpu")
    if isinstance(value, Tensor):
        while value.ndim > target.ndim and value.shape[0] == 1:
            value = _select(value, (0,))
        # `x[i] += 1` ends by assigning the view to itself.
        is_alike = value._spec is target._spec and type(value) is Tensor
        is_same = is_alike and value._storage is target._storage
        if is_same and value._offset == target._offset and not target._spec.readonly:
            return
    assign(target, value)
