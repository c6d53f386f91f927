"""The positions of nonzero elements. Their count is read back, since it sets a result's shape."""

from numrpy.core.operands import as_tensor
from numrpy.core.spec import make_spec
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.errors import ShapeError
from numrpy.ops.casting import assign
from numrpy.ops.marks import marked_positions
from numrpy.ops.views import reshape

__all__ = ["argwhere", "flatnonzero", "nonzero"]


def flatnonzero(x: TensorLike, /) -> Tensor:
    """The positions of the nonzero elements in the flattened `x`.

    >>> nr.flatnonzero([[0, 5], [nr.nan, 0]]).tolist()
    [1, 2]
    """
    return marked_positions(reshape(as_tensor("flatnonzero", x), -1), "nonzero")


def nonzero(x: TensorLike, /) -> tuple[Tensor, ...]:
    """For each axis, the coordinates of the nonzero elements, in row-major order.

    >>> [each.tolist() for each in nr.nonzero([[0, 5], [7, 0]])]
    [[0, 1], [1, 0]]
    """
    x = as_tensor("nonzero", x)
    if x.ndim == 0:
        raise ShapeError("nonzero: a 0-d tensor has no coordinates; use reshape(1) first")
    rest, coordinates = flatnonzero(x), []
    for size in x.shape[:0:-1]:
        coordinates.append(rest % size)
        rest = rest // size
    return (rest, *reversed(coordinates))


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
