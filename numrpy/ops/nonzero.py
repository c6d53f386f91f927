"""The positions of nonzero elements. Their count is read back, since it sets a result's shape."""

from numrpy import dtypes as dt
from numrpy.core.op import Op, Signature
from numrpy.core.operands import as_tensor
from numrpy.core.runtime import Runtime
from numrpy.core.spec import Spec, make_spec
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.errors import ShapeError
from numrpy.ops.casting import assign, astype
from numrpy.ops.reductions import count_nonzero
from numrpy.ops.scans import cumulative_sum
from numrpy.ops.views import reshape

__all__ = ["argwhere", "flatnonzero", "nonzero"]


class Positions(Op):
    """A vector of `count` positions in the vector `x`."""

    def rule(self, runtime: Runtime, x: Spec, *, count: int) -> Signature:
        return Signature(x.dtype, make_spec(runtime, runtime.defaults.signed, (count,)))


# Where each of 1 to `count` first occurs. All must occur, each in one run, after any zeros.
first_positions = Positions("_first_positions", (dt.int32, dt.int64))
_true_positions = Positions("_true_positions", (dt.bool_,))


def _by_running_count(mask: Tensor, *, count: int) -> Tensor:
    dtype = dt.int32 if mask.size < 2**31 else dt.int64
    return first_positions(cumulative_sum(mask, dtype=dtype), count=count)


_true_positions.decomposition = _by_running_count


def flatnonzero(x: TensorLike, /) -> Tensor:
    """The positions of the nonzero elements in the flattened `x`.

    >>> nr.flatnonzero([[0, 5], [nr.nan, 0]]).tolist()
    [1, 2]
    """
    mask = reshape(astype(as_tensor("flatnonzero", x), dt.bool_, copy=False), -1)
    return _true_positions(mask, count=count_nonzero(mask).item())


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
