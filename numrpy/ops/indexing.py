"""Indexing and assignment by NumPy's rules."""

import operator
from functools import lru_cache
from typing import Any

import numpy as np

from numrpy import dtypes as dt
from numrpy.core.spec import Spec
from numrpy.core.tensor import Tensor
from numrpy.errors import InvalidIndexError, InvalidTypeError, InvalidValueError
from numrpy.layout import Shape, Strides
from numrpy.ops.casting import assign, copy
from numrpy.ops.index_arrays import ARRAY_TYPES, index_array, mask_indices, on_device
from numrpy.ops.selected import Selected, require_writable, take_slices, values_for
from numrpy.ops.selection import where
from numrpy.ops.transfer import asarray
from numrpy.ops.views import reshape, view

__all__: list[str] = []

_LITERAL_TYPES = frozenset({int, type(None), type(Ellipsis)})  # not bool or float, which equal ints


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


def _window(spec: Spec, items: tuple[Any, ...]) -> tuple[Shape, Strides, int]:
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
    return tuple(shape), tuple(strides), offset


def _select(x: Tensor, items: tuple[Any, ...]) -> Tensor:
    return view(x, *_window(x._spec, items))


def _literal(items: tuple[Any, ...]) -> tuple[Any, ...] | None:
    """A key of plain integers and slices of them, in a form that can be hashed."""
    literal = []
    for item in items:
        if type(item) is slice:
            item = (item.start, item.stop, item.step)
            if not _LITERAL_TYPES.issuperset(map(type, item)):
                return None
        elif type(item) not in _LITERAL_TYPES:
            return None
        literal.append(item)
    return tuple(literal)


@lru_cache(4096)
def _remembered_window(spec: Spec, literal: tuple[Any, ...]) -> tuple[Shape, Strides, int]:
    return _window(spec, tuple(slice(*item) if type(item) is tuple else item for item in literal))


def _basic_view(x: Tensor, items: tuple[Any, ...]) -> Tensor | None:
    """None for a key with arrays."""
    if (literal := _literal(items)) is not None:
        return view(x, *_remembered_window(x._spec, literal))
    return None if any(isinstance(item, ARRAY_TYPES) for item in items) else _select(x, items)


def _lone_axis(x: Tensor, items: tuple[Any, ...]) -> int | None:
    """Of the commonest key with an array, `[:, ..., :, indices]`, which needs no view."""
    axis = len(items) - 1
    if not 0 <= axis < x._spec.ndim or type(items[axis]) is not Tensor:
        return None
    spec = items[axis]._spec
    if spec.runtime is not x._spec.runtime or spec.dtype.kind not in "iu":
        return None
    return axis if not axis or _literal(items[:-1]) == ((None, None, None),) * axis else None


class _ArrayKey:
    """A key with arrays, as the view that its other items make and the arrays on that view."""

    def __init__(self, x: Tensor, key: tuple[Any, ...]) -> None:
        items = tuple(index_array(x, i) if isinstance(i, ARRAY_TYPES) else i for i in key)
        basic: list[Any] = []
        self.key = key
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
        is_whole = all(item == slice(None) for item in basic)
        self.part = x if is_whole else _select(x, tuple(basic))  # `fuse` cannot write to a view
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
            found = mask_indices(array, sizes, self.key) if _is_mask(array) else (array,)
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


def getitem(x: Tensor, key: Any) -> Tensor:
    """A view, but as in NumPy a copy for arrays, and for one element so that swapping two works."""
    items = key if isinstance(key, tuple) else (key,)
    if type(key) is not int and x._spec.size and (axis := _lone_axis(x, items)) is not None:
        return take_slices(x, items[axis], axis=axis)
    if (part := _basic_view(x, items)) is None:
        return _ArrayKey(x, items).selected().read()
    return part if part.ndim or any(item is Ellipsis for item in items) else copy(part)


def setitem(x: Tensor, key: Any, value: Any) -> None:
    if isinstance(value, int) and type(value) not in dt.PYTHON_KINDS:
        value = int(value)  # an IntEnum would count as an int64, and wrap
    items = key if isinstance(key, tuple) else (key,)
    if (target := x if key is Ellipsis else _basic_view(x, items)) is None:
        if (axis := _lone_axis(x, items)) is None:
            _ArrayKey(x, items).write(value)
        else:
            Selected("index", x, {axis: items[axis]}, axis).write(value)
        return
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
