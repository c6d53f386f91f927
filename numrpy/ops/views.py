"""Functions that return views: the same memory under another shape, strides or dtype."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.core.operands import as_tensor, as_tensors
from numrpy.core.spec import ALIGNMENT, Spec, make_spec
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.core.tracing import Tracer, Window, revealed
from numrpy.dtypes import DType, DTypeLike
from numrpy.errors import InvalidTypeError, InvalidValueError, ShapeError, UnsupportedDTypeError
from numrpy.layout import Axes, Shape, ShapeLike, Strides
from numrpy.ops import casting

__all__ = [
    "broadcast_arrays",
    "broadcast_shapes",
    "broadcast_to",
    "expand_dims",
    "flip",
    "imag",
    "matrix_transpose",
    "moveaxis",
    "permute_dims",
    "real",
    "reshape",
    "shares_memory",
    "squeeze",
    "swapaxes",
]


def view(
    x: Tensor,
    shape: Shape,
    strides: Strides,
    offset: int = 0,
    dtype: DType | None = None,
    *,
    readonly: bool = False,
) -> Tensor:
    """Every view is made here. `strides` and `offset` count elements of the view's dtype."""
    base = x._spec
    dtype = base.dtype if dtype is None else dtype
    if base.plain is not None:
        tracer: Tracer = x._trace.tracer
        if tracer.is_idle():
            return view(tracer.lend(x), shape, strides, offset, dtype, readonly=readonly)
        return tracer.view(x, Window(shape, strides, offset, dtype, readonly))  # type: ignore[arg-type]
    start = x._offset + (0 if 0 in shape else offset * dtype.itemsize)
    aligned = start % ALIGNMENT == 0  # a GPU's storage starts on such a boundary
    spec = make_spec(
        base.runtime, dtype, shape, strides, aligned=aligned, readonly=readonly or base.readonly
    )
    result, first = base.runtime.view(x, spec, start), getattr(x, "_base", None)
    result._base = x if first is None else first
    return result


def look(x: Tensor, window: Window) -> Tensor:
    shape, strides, offset, dtype, readonly = window
    return view(x, shape, strides, offset, dtype, readonly=readonly)


def _with_axes(x: Tensor, axes: Sequence[int]) -> Tensor:
    shape, strides = x._spec.shape, x._spec.strides
    return view(x, tuple([shape[a] for a in axes]), tuple([strides[a] for a in axes]))


@lru_cache(4096)
def _reshaped(x: Spec, wanted: Shape) -> tuple[Shape, Strides | None]:
    """The sizes, and their strides if a view can have them."""
    known = math.prod(size for size in wanted if size != -1)
    sizes = wanted
    if wanted.count(-1) == 1 and known > 0:
        sizes = tuple(x.size // known if size == -1 else size for size in wanted)
    if min(sizes, default=0) < 0 or math.prod(sizes) != x.size:
        raise ShapeError(
            f"reshape: cannot turn shape {x.shape} into {wanted}; the sizes must multiply to "
            f"{x.size}, and at most one may be -1"
        )
    return sizes, layout.reshape_strides(x.shape, x.strides, sizes)


def reshape(x: TensorLike, /, shape: ShapeLike, *, copy: bool | None = None) -> Tensor:
    """The same elements in row-major order under `shape`, in which one size may be -1.

    It is a view where the strides allow; `copy` forces or forbids a copy.

    >>> nr.reshape(nr.arange(6), (-1, 3)).shape
    (2, 3)
    """
    x, wanted = as_tensor("reshape", x), layout.as_ints("reshape", "a size", shape)
    sizes, strides = _reshaped(x._spec, wanted)
    if strides is not None and not copy:
        return view(x, sizes, strides)
    if copy is False:
        raise InvalidValueError(
            f"reshape: strides {x.strides} cannot be viewed as {sizes}; leave out copy=False"
        )
    return view(casting.copy(x), sizes, layout.dense_strides(sizes))


def permute_dims(x: TensorLike, /, axes: Sequence[int]) -> Tensor:
    """A view whose axis `i` is axis `axes[i]` of `x`.

    >>> nr.permute_dims(nr.zeros((2, 3, 4)), (2, 0, 1)).shape
    (4, 2, 3)
    """
    x = as_tensor("permute_dims", x)
    if axes is None:  # which would otherwise mean all of them, as they are
        raise InvalidTypeError("permute_dims: axes must be integers, not None; x.T reverses them")
    order = layout.normalize_axes("permute_dims", axes, x.ndim)
    if len(order) != x.ndim:
        raise ShapeError(f"permute_dims: axes {axes} must name all {x.ndim} axes of {x.shape}")
    return _with_axes(x, order)


def swapaxes(x: TensorLike, /, axis1: int, axis2: int) -> Tensor:
    """A view with two axes exchanged.

    >>> nr.swapaxes(nr.zeros((2, 3, 4)), 0, -1).shape
    (4, 3, 2)
    """
    x = as_tensor("swapaxes", x)
    order = list(range(x.ndim))
    first = layout.normalize_axis("swapaxes", axis1, len(order))
    second = layout.normalize_axis("swapaxes", axis2, len(order))
    order[first], order[second] = second, first
    return _with_axes(x, order)


def matrix_transpose(x: TensorLike, /) -> Tensor:
    """A view with the last two axes exchanged.

    >>> nr.matrix_transpose(nr.zeros((5, 2, 3))).shape
    (5, 3, 2)
    """
    x = as_tensor("matrix_transpose", x)
    if x.ndim < 2:
        raise ShapeError(f"matrix_transpose: shape {x.shape} is no matrix; it needs two axes")
    return _with_axes(x, (*range(x.ndim - 2), -1, -2))


def moveaxis(
    x: TensorLike, /, source: int | Sequence[int], destination: int | Sequence[int]
) -> Tensor:
    """A view with some axes moved, and the others in their old order.

    >>> nr.moveaxis(nr.zeros((2, 3, 4)), 0, -1).shape
    (3, 4, 2)
    """
    x = as_tensor("moveaxis", x)
    named = (layout.as_ints("moveaxis", "axis", axes) for axes in (source, destination))
    moved, places = (layout.normalize_axes("moveaxis", axes, x.ndim) for axes in named)
    if len(moved) != len(places):
        raise ShapeError(f"moveaxis: give as many destinations {places} as sources {moved}")
    order = [axis for axis in range(x.ndim) if axis not in moved]
    for place, axis in sorted(zip(places, moved, strict=True)):
        order.insert(place, axis)
    return _with_axes(x, order)


def expand_dims(x: TensorLike, /, axis: int | Sequence[int] = 0) -> Tensor:
    """A view with axes of size 1 at the given positions of the result.

    >>> nr.expand_dims(nr.zeros(3), (0, -1)).shape
    (1, 3, 1)
    """
    x, axes = as_tensor("expand_dims", x), layout.as_ints("expand_dims", "axis", axis)
    shape = list(x.shape)
    for place in sorted(layout.normalize_axes("expand_dims", axes, x.ndim + len(axes))):
        shape.insert(place, 1)
    return reshape(x, shape)


def squeeze(x: TensorLike, /, axis: Axes = None) -> Tensor:
    """A view without the given axes of size 1, or without all such axes.

    >>> nr.squeeze(nr.zeros((1, 3, 1)), 0).shape
    (3, 1)
    """
    x = as_tensor("squeeze", x)
    dropped = [a for a in layout.normalize_axes("squeeze", axis, x.ndim) if x.shape[a] == 1]
    if axis is not None and len(dropped) != len(layout.as_ints("squeeze", "axis", axis)):
        raise ShapeError(f"squeeze: axis {axis} of shape {x.shape} must have size 1")
    return _with_axes(x, [a for a in range(x.ndim) if a not in dropped])


def flip(x: TensorLike, /, axis: Axes = None) -> Tensor:
    """A view with the given axes, or all of them, reversed.

    >>> nr.flip([1, 2, 3]).tolist()
    [3, 2, 1]
    """
    x = as_tensor("flip", x)
    strides, offset = list(x._spec.strides), 0
    for each in layout.normalize_axes("flip", axis, x.ndim):
        offset += (x.shape[each] - 1) * strides[each]
        strides[each] *= -1
    return view(x, x.shape, tuple(strides), offset)


def broadcast_shapes(*shapes: ShapeLike) -> Shape:
    """The shape that tensors of these shapes broadcast to.

    >>> nr.broadcast_shapes((2, 1), (3,))
    (2, 3)
    """
    op = "broadcast_shapes"
    return layout.broadcast_shapes(op, (layout.as_shape(op, shape) for shape in shapes))


def broadcast_to(x: TensorLike, /, shape: ShapeLike) -> Tensor:
    """A read-only view that repeats `x` to fill `shape`.

    >>> nr.broadcast_to([1, 2], (2, 2)).tolist()
    [[1, 2], [1, 2]]
    """
    x, target = as_tensor("broadcast_to", x), layout.as_shape("broadcast_to", shape)
    if not layout.broadcasts_to(x.shape, target):
        raise ShapeError(
            f"broadcast_to: shape {x.shape} does not broadcast to {target}; counted from the last "
            "axis, each size must be the target's or 1"
        )
    return view(x, target, x._spec.strides_for(target), readonly=True)


def broadcast_arrays(*arrays: TensorLike) -> tuple[Tensor, ...]:
    """The tensors, each viewed in their common shape.

    >>> [x.shape for x in nr.broadcast_arrays(nr.zeros((2, 1)), nr.zeros(3))]
    [(2, 3), (2, 3)]
    """
    tensors = as_tensors("broadcast_arrays", arrays)
    shape = layout.broadcast_shapes("broadcast_arrays", (x.shape for x in tensors))
    return tuple(x if x.shape == shape else broadcast_to(x, shape) for x in tensors)


def _part(x: Tensor, offset: int) -> Tensor:
    strides = tuple(2 * stride for stride in x._spec.strides)
    return view(x, x.shape, strides, offset, dt.real_dtype(x.dtype))


def real(x: TensorLike, /) -> Tensor:
    """A view of the real part.

    >>> nr.real([1 + 2j]).tolist()
    [1.0]
    """
    x = as_tensor("real", x)
    return _part(x, 0) if x.dtype in dt.COMPLEX else x


def imag(x: TensorLike, /) -> Tensor:
    """A view of the imaginary part, or read-only zeros if `x` is real.

    >>> nr.imag([1 + 2j]).tolist()
    [2.0]
    """
    x = as_tensor("imag", x)
    if x.dtype in dt.COMPLEX:
        return _part(x, 1)
    zero = casting.assign(x.runtime.empty(make_spec(x.runtime, x.dtype, ())), False)
    return broadcast_to(zero, x.shape)


def reinterpret(x: Tensor, dtype_like: DTypeLike) -> Tensor:
    dtype = x.runtime.resolve_dtype("view", dtype_like)
    if dtype == dt.bool_ and x.dtype != dt.bool_:
        raise UnsupportedDTypeError("view: not every byte is a bool; use astype(bool)")
    old, new = x.itemsize, dtype.itemsize
    if old == new:
        return view(x, x.shape, x._spec.strides, dtype=dtype)
    outer = x._spec.strides_for(x.shape)[:-1]
    if (
        x.ndim == 0
        or (x.shape[-1] > 1 and x.size and x._spec.strides[-1] != 1)
        or any(count % new for count in (x._offset, *(old * n for n in (x.shape[-1], *outer))))
    ):
        raise ShapeError(
            f"view: shape {x.shape} with strides {x.strides} cannot be read as {dtype}; the last "
            f"axis must be contiguous and fill whole, aligned {new}-byte elements"
        )
    shape = (*x.shape[:-1], x.shape[-1] * old // new)
    return view(x, shape, (*(stride * old // new for stride in outer), 1), dtype=dtype)


class _Footprint:
    """A tensor's addresses in the form that NumPy's exact overlap solver reads."""

    def __init__(self, x: Tensor) -> None:
        self.__array_interface__ = {
            "version": 3,
            "typestr": f"|V{x.itemsize}",
            "shape": x.shape,
            "strides": x.strides,
            "data": (x.runtime.address(x)[1] + ALIGNMENT, True),  # never null, never read
        }


def shares_memory(x1: TensorLike, x2: TensorLike, /) -> bool:
    """Whether some element of one lies in the memory of some element of the other.

    >>> x = nr.arange(4)
    >>> nr.shares_memory(x[:2], x[1:]), nr.shares_memory(x[::2], x[1::2])
    (True, False)
    """
    first, second = (revealed(as_tensor("shares_memory", x), "shares_memory") for x in (x1, x2))
    if first.runtime is not second.runtime or not first.runtime.overlaps(first, second):
        return False
    return bool(np.shares_memory(np.asarray(_Footprint(first)), np.asarray(_Footprint(second))))
