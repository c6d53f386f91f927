"""Joining tensors, and cutting one into views."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.core.op import Op, Signature
from numrpy.core.operands import as_tensor, as_tensors
from numrpy.core.runtime import Runtime
from numrpy.core.spec import Spec, make_spec
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.errors import InvalidTypeError, InvalidValueError, ShapeError
from numrpy.ops.views import expand_dims, moveaxis, reshape

__all__ = [
    "append",
    "array_split",
    "column_stack",
    "concat",
    "hstack",
    "split",
    "stack",
    "unstack",
    "vstack",
]

Tensors = Sequence[TensorLike] | Tensor


def section(x: Tensor, axis: int, start: int | None, stop: int | None) -> Tensor:
    """The view `start:stop` along a non-negative axis."""
    return x[(slice(None),) * axis + (slice(start, stop),)]


def with_rank(x: Tensor, ndim: int) -> Tensor:
    """`x` with leading axes of size 1, up to `ndim` axes."""
    return x if x.ndim >= ndim else reshape(x, (1,) * (ndim - x.ndim) + x.shape)


def _parts(op: str, arrays: Any) -> list[Tensor]:
    if not isinstance(arrays, Sequence) and not getattr(arrays, "ndim", 0):
        raise InvalidTypeError(f"{op}: give a list of tensors, not a {type(arrays).__name__}")
    if not len(arrays):
        raise InvalidValueError(f"{op}: there is nothing to join; give at least one tensor")
    return as_tensors(op, list(arrays))


class Concat(Op):
    """Of any number of operands, whose shapes `join` has checked, in their common dtype."""

    def rule(self, runtime: Runtime, *parts: Spec, axis: int) -> Signature:
        shape, dtype = list(parts[0].shape), dt.promote(part.dtype for part in parts)
        shape[axis] = sum(part.shape[axis] for part in parts)
        return Signature(dtype, make_spec(runtime, dtype, tuple(shape)))


_concat = Concat("_concat")


def join(op: str, parts: Sequence[Tensor], axis: int) -> Tensor:
    first = parts[0].shape
    axis = layout.normalize_axis(op, axis, len(first))
    rest = (len(first), first[:axis], first[axis + 1 :])
    for shape in {part.shape for part in parts}:
        if (len(shape), shape[:axis], shape[axis + 1 :]) != rest:
            raise ShapeError(f"{op}: shapes {first} and {shape} may differ only along axis {axis}")
    return _concat(*parts, axis=axis)


def concat(arrays: Tensors, /, axis: int | None = 0) -> Tensor:
    """The tensors end to end along `axis`, or flattened first if that is `None`.

    >>> nr.concat([[1, 2], [3]]).tolist()
    [1, 2, 3]
    """
    parts = _parts("concat", arrays)
    if axis is None:
        parts, axis = [reshape(part, -1) for part in parts], 0
    return join("concat", parts, axis)


def append(x: TensorLike, /, values: TensorLike, axis: int | None = None) -> Tensor:
    """`concat` of two tensors, which are flattened unless `axis` is given.

    >>> nr.append([1, 2], 3).tolist()
    [1, 2, 3]
    """
    return concat([x, values], axis)


def stack(arrays: Tensors, /, axis: int = 0) -> Tensor:
    """Tensors of one shape, side by side along a new axis.

    >>> nr.stack([[1, 2], [3, 4]], axis=1).tolist()
    [[1, 3], [2, 4]]
    """
    parts = _parts("stack", arrays)
    if len(shapes := {part.shape for part in parts}) > 1:
        raise ShapeError(f"stack: the tensors have shapes {sorted(shapes)}; they must have one")
    axis = layout.normalize_axis("stack", axis, parts[0].ndim + 1)
    return join("stack", [expand_dims(part, axis) for part in parts], axis)


def hstack(arrays: Tensors, /) -> Tensor:
    """`concat` along the second axis, or of vectors along their only one.

    >>> nr.hstack([1, [2, 3]]).tolist()
    [1, 2, 3]
    """
    parts = [with_rank(part, 1) for part in _parts("hstack", arrays)]
    return join("hstack", parts, min(parts[0].ndim - 1, 1))


def vstack(arrays: Tensors, /) -> Tensor:
    """`concat` along the first axis, with vectors as rows.

    >>> nr.vstack([[1, 2], [3, 4]]).tolist()
    [[1, 2], [3, 4]]
    """
    return join("vstack", [with_rank(part, 2) for part in _parts("vstack", arrays)], 0)


def column_stack(arrays: Tensors, /) -> Tensor:
    """`concat` along the second axis, with vectors as columns.

    >>> nr.column_stack([[1, 2], [3, 4]]).tolist()
    [[1, 3], [2, 4]]
    """
    parts = [x if x.ndim > 1 else reshape(x, (x.size, 1)) for x in _parts("column_stack", arrays)]
    return join("column_stack", parts, 1)


def unstack(x: TensorLike, /, *, axis: int = 0) -> tuple[Tensor, ...]:
    """A view for each position along `axis`.

    >>> [column.tolist() for column in nr.unstack([[1, 2], [3, 4]], axis=1)]
    [[1, 3], [2, 4]]
    """
    x = as_tensor("unstack", x)
    rows = moveaxis(x, layout.normalize_axis("unstack", axis, x.ndim), 0)
    return tuple(rows[index, ...] for index in range(len(rows)))


def _cut(op: str, x: Any, where: Any, axis: int, *, evenly: bool) -> list[Tensor]:
    x = as_tensor(op, x)
    axis = layout.normalize_axis(op, axis, x.ndim)
    size = x.shape[axis]
    if isinstance(where, Tensor):
        where = where.tolist()  # shapes live on the host
    if isinstance(where, Sequence) or getattr(where, "ndim", 0) > 0:
        edges = [0, *layout.as_ints(op, "a cut", where), size]
    else:
        count = layout.as_int(op, "the number of sections", where)
        if count < 1:
            raise InvalidValueError(f"{op}: cannot make {count} sections; ask for 1 or more")
        each, extra = divmod(size, count)
        if evenly and extra:
            raise ShapeError(f"{op}: size {size} is not {count} equal sections; use array_split")
        edges = [index * each + min(index, extra) for index in range(count + 1)]
    return [section(x, axis, start, stop) for start, stop in pairwise(edges)]


def split(
    x: TensorLike, /, indices_or_sections: "int | Sequence[int] | Tensor", axis: int = 0
) -> list[Tensor]:
    """Views of a number of equal sections, or of those between the given positions.

    >>> [part.tolist() for part in nr.split(nr.arange(4), [1])]
    [[0], [1, 2, 3]]
    """
    return _cut("split", x, indices_or_sections, axis, evenly=True)


def array_split(
    x: TensorLike, /, indices_or_sections: "int | Sequence[int] | Tensor", axis: int = 0
) -> list[Tensor]:
    """`split`, in which the first sections may be one longer than the rest.

    >>> [part.tolist() for part in nr.array_split(nr.arange(3), 2)]
    [[0, 1], [2]]
    """
    return _cut("array_split", x, indices_or_sections, axis, evenly=False)
