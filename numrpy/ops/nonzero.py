"""The positions of nonzero elements. Their count is read back, since it sets a result's shape."""

import math
from collections.abc import Sequence

from numrpy import layout
from numrpy.core.operands import as_tensor, common_runtime
from numrpy.core.spec import make_spec
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.errors import ShapeError
from numrpy.ops.bounds import as_indices, checked_indices, require_integers
from numrpy.ops.casting import assign
from numrpy.ops.marks import marked_positions
from numrpy.ops.views import reshape

__all__ = ["argwhere", "flatnonzero", "nonzero", "unravel_index"]


def flatnonzero(x: TensorLike, /) -> Tensor:
    """The positions of the nonzero elements in the flattened `x`.

    >>> nr.flatnonzero([[0, 5], [nr.nan, 0]]).tolist()
    [1, 2]
    """
    return marked_positions(reshape(as_tensor("flatnonzero", x), -1), "nonzero")


def _coordinates(positions: Tensor, shape: Sequence[int]) -> tuple[Tensor, ...]:
    coordinates = []
    for size in shape[:0:-1]:
        coordinates.append(positions % size)
        positions = positions // size
    return (positions, *reversed(coordinates))


def nonzero(x: TensorLike, /) -> tuple[Tensor, ...]:
    """For each axis, the coordinates of the nonzero elements, in row-major order.

    >>> [each.tolist() for each in nr.nonzero([[0, 5], [7, 0]])]
    [[0, 1], [1, 0]]
    """
    x = as_tensor("nonzero", x)
    if x.ndim == 0:
        raise ShapeError("nonzero: a 0-d tensor has no coordinates; use reshape(1) first")
    return _coordinates(flatnonzero(x), x.shape)


def unravel_index(indices: TensorLike, /, shape: int | Sequence[int]) -> tuple[Tensor, ...]:
    """For each axis of `shape`, the coordinates of these row-major positions.

    One that is negative or out of bounds raises `IndexError`, as in `take`.

    >>> [each.item() for each in nr.unravel_index(5, (2, 3))]
    [1, 2]
    """
    op = "unravel_index"
    sizes, runtime = layout.as_shape(op, shape), common_runtime(op, [indices])
    positions = as_indices(op, indices, runtime)
    require_integers(op, positions._spec)
    positions = checked_indices(op, positions, math.prod(sizes), wraps=False)
    signed = runtime.defaults.signed
    # Positions of 32 bits divide faster. Without any, a size need not fit them.
    coordinates = _coordinates(positions if positions.size else positions.astype(signed), sizes)
    return tuple(each.astype(signed, copy=False) for each in coordinates) if sizes else ()


def argwhere(x: TensorLike, /) -> Tensor:
    """The coordinates of the nonzero elements, one row for each.

    >>> nr.argwhere([[0, 5], [7, 0]]).tolist()
    [[0, 1], [1, 0]]
    """
    x = as_tensor("argwhere", x)
    columns = nonzero(x if x.ndim else reshape(x, 1))
    result = x.runtime.empty(make_spec(x.runtime, columns[0].dtype, (columns[0].size, x.ndim)))
    for axis in range(x.ndim):
        assign(result[:, axis], columns[axis])
    return result
