"""Diagonals and triangles of matrices."""

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.core.operands import as_tensor
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.dtypes import DTypeLike
from numrpy.errors import ShapeError
from numrpy.ops.casting import assign
from numrpy.ops.creation import zeros
from numrpy.ops.selection import where
from numrpy.ops.views import broadcast_to, moveaxis, reshape, view

__all__ = ["diag", "diagflat", "diagonal", "trace", "tril", "triu"]


def _diagonal(op: str, x: Tensor, k: int, axes: tuple[int, int], *, readonly: bool) -> Tensor:
    k = layout.as_int(op, "the diagonal", k)
    if x.ndim < 2:
        raise ShapeError(f"{op}: shape {x.shape} is no matrix; it needs two axes")
    matrices = moveaxis(x, layout.normalize_axes(op, axes, x.ndim), (-2, -1))
    corner = matrices[..., max(-k, 0) :, max(k, 0) :]
    *batch, down, across = corner._spec.strides
    shape = (*corner.shape[:-2], min(corner.shape[-2:]))
    return view(corner, shape, (*batch, down + across), readonly=readonly)


def diagonal(x: TensorLike, /, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Tensor:
    """A read-only view of a diagonal, counted upward, along a new last axis.

    >>> nr.diagonal([[1, 2], [3, 4]], 1).tolist()
    [2]
    """
    return _diagonal("diagonal", as_tensor("diagonal", x), offset, (axis1, axis2), readonly=True)


def trace(
    x: TensorLike,
    /,
    offset: int = 0,
    axis1: int = 0,
    axis2: int = 1,
    dtype: DTypeLike | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """The sum of a diagonal.

    >>> nr.trace([[1, 2], [3, 4]]).tolist()
    5
    """
    line = _diagonal("trace", as_tensor("trace", x), offset, (axis1, axis2), readonly=True)
    return line.sum(-1, dtype, out=out)


def diagflat(x: TensorLike, /, k: int = 0) -> Tensor:
    """A square matrix with the elements of `x` on its `k`-th diagonal.

    >>> nr.diagflat([[1], [2]]).tolist()
    [[1, 0], [0, 2]]
    """
    x = as_tensor("diagflat", x)
    size = x.size + abs(layout.as_int("diagflat", "k", k))
    result = zeros((size, size), x.dtype, device=x.device)
    assign(_diagonal("diagflat", result, k, (0, 1), readonly=False), reshape(x, -1))
    return result


def diag(x: TensorLike, /, k: int = 0) -> Tensor:
    """`diagflat` of a vector, or `diagonal` of a matrix.

    >>> nr.diag(nr.diag([1, 2])).tolist()
    [1, 2]
    """
    x = as_tensor("diag", x)
    if x.ndim not in (1, 2):
        raise ShapeError(f"diag: shape {x.shape} is no vector or matrix; use diagonal or diagflat")
    return diagflat(x, k) if x.ndim == 1 else diagonal(x, k)


def _triangle(op: str, x: TensorLike, k: int, *, upper: bool) -> Tensor:
    x, k = as_tensor(op, x), layout.as_int(op, "k", k)
    if x.ndim == 0:
        raise ShapeError(f"{op}: a 0-d tensor is no matrix; it needs two axes")
    if x.ndim == 1:
        x = broadcast_to(x, x.shape * 2)
    rows, columns = x.shape[-2:]
    # One flag for each diagonal, so that the mask takes no matrix of memory.
    kept = zeros(rows + columns, dt.bool_, device=x.device)
    assign(kept[max(rows + k - 1, 0) :] if upper else kept[: max(rows + k, 0)], True)
    return where(view(kept, (rows, columns), (-1, 1), rows - 1), x, False)


def tril(x: TensorLike, /, k: int = 0) -> Tensor:
    """The matrices in the last two axes, with zeros above their `k`-th diagonal.

    >>> nr.tril([[1, 2], [3, 4]]).tolist()
    [[1, 0], [3, 4]]
    """
    return _triangle("tril", x, k, upper=False)


def triu(x: TensorLike, /, k: int = 0) -> Tensor:
    """The matrices in the last two axes, with zeros below their `k`-th diagonal.

    >>> nr.triu([[1, 2], [3, 4]]).tolist()
    [[1, 2], [0, 4]]
    """
    return _triangle("triu", x, k, upper=True)
