"""Functions that store values at indices, or under a mask."""

from typing import Any, Literal

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.core.operands import as_tensors, common_runtime
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.errors import InvalidTypeError, InvalidValueError, ShapeError, UnsupportedDTypeError
from numrpy.ops.arithmetic import remainder
from numrpy.ops.bounds import as_indices, require_integers
from numrpy.ops.casting import assign, astype
from numrpy.ops.creation import arange
from numrpy.ops.selected import Selected, require_writable, values_for
from numrpy.ops.selection import clip, where
from numrpy.ops.views import broadcast_to, reshape

__all__ = ["masked_fill", "put", "put_along_axis"]


def _indices_into(op: str, x: Any, indices: Any) -> Tensor:
    if not isinstance(x, Tensor):
        raise InvalidTypeError(
            f"{op}: it writes in place, so x must be a Tensor, not {type(x).__name__}; "
            "nr.asarray wraps a NumPy array without a copy"
        )
    require_writable(op, x)
    tensor = as_indices(op, indices, common_runtime(op, [indices], x))
    require_integers(op, tensor._spec)
    return tensor


def _put_flat(op: str, x: Tensor, indices: Tensor, values: Any) -> None:
    flat = reshape(x, -1)
    Selected(op, flat, {0: indices}, 0).write(values)
    if layout.reshape_strides(x.shape, x._spec.strides, flat.shape) is None:  # it is a copy
        assign(x, reshape(flat, x.shape))


def put(
    x: Tensor,
    indices: TensorLike,
    values: TensorLike,
    /,
    mode: Literal["raise", "wrap", "clip"] = "raise",
) -> None:
    """Store `values`, repeated if too few, at `indices` of the flattened `x`, in place.

    The last of equal indices wins. With `mode`, one out of bounds raises, wraps around, or is
    clipped to the range from 0.

    >>> x = nr.zeros((2, 2), dtype=nr.int8)
    >>> nr.put(x, [0, -1, 1], [7, 8])
    >>> x.tolist()
    [[7, 7], [0, 8]]
    """
    if mode not in ("raise", "wrap", "clip"):
        raise InvalidValueError(f"put: mode must be 'raise', 'wrap' or 'clip', not {mode!r}")
    chosen = reshape(_indices_into("put", x, indices), -1)
    new = reshape(values_for("put", x, values), -1)
    if not new.size:
        return
    if mode != "raise" and x.size:
        chosen = astype(chosen, x.runtime.defaults.of_kind(dt.kind(chosen.dtype)), copy=False)
        chosen = remainder(chosen, x.size) if mode == "wrap" else clip(chosen, 0, x.size - 1)
    if 1 < new.size < chosen.size:
        new = reshape(broadcast_to(new, (layout.ceil_div(chosen.size, new.size), new.size)), -1)
    _put_flat("put", x, chosen, new[: chosen.size])


def put_along_axis(
    x: Tensor, indices: TensorLike, values: TensorLike, /, axis: int | None = -1
) -> None:
    """Store `values` in place where `take_along_axis` would read. The last of equal indices wins.

    >>> x = nr.zeros((2, 3), dtype=nr.int8)
    >>> nr.put_along_axis(x, [[2], [0]], 9, axis=1)
    >>> x.tolist()
    [[0, 0, 9], [9, 0, 0]]
    """
    op = "put_along_axis"
    chosen = _indices_into(op, x, indices)
    if chosen.ndim != (ndim := 1 if axis is None else x.ndim):
        raise ShapeError(
            f"{op}: indices of shape {chosen.shape} need {ndim} axes for shape {x.shape} and "
            f"axis={axis}; add some with expand_dims, or use put"
        )
    if axis is None:
        _put_flat(op, x, chosen, values)
        return
    axis = layout.normalize_axis(op, axis, ndim)
    starts = (*x.shape[:axis], 1, *x.shape[axis + 1 :])
    layout.broadcast_shapes(f"{op} (apart from axis {axis})", (starts, chosen.shape))
    lines = {
        other: reshape(arange(size, device=x.device), (size, *[1] * (ndim - other - 1)))
        for other, size in enumerate(x.shape)
        if other != axis
    }
    Selected(op, x, {**lines, axis: chosen}, 0).write(values)


def masked_fill(x: TensorLike, mask: TensorLike, value: TensorLike, /) -> Tensor:
    """A copy of `x` with `value`, in the dtype of `x`, where `mask` is true. All three broadcast.

    >>> nr.masked_fill([[1.0, 2.0], [3.0, 4.0]], [False, True], -nr.inf).tolist()
    [[1.0, -inf], [3.0, -inf]]
    """
    x, mask = as_tensors("masked_fill", [x, mask])
    if mask.dtype != dt.bool_:
        raise UnsupportedDTypeError(
            f"masked_fill: the mask must be bool, not {mask.dtype}; compare it with 0"
        )
    fill = values_for("masked_fill", x, value)
    layout.broadcast_shapes("masked_fill", (x.shape, mask.shape, fill.shape))
    return where(mask, fill, x)
