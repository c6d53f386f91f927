"""Products of two tensors, in terms of `matmul` and `multiply`."""

import math
from collections.abc import Sequence

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.core.operands import as_tensors
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.errors import InvalidValueError, ShapeError
from numrpy.layout import ShapeLike
from numrpy.ops.arithmetic import conj, multiply
from numrpy.ops.joining import with_rank
from numrpy.ops.matmul import matmul
from numrpy.ops.results import delivered
from numrpy.ops.views import moveaxis, permute_dims, reshape

__all__ = ["dot", "inner", "kron", "outer", "tensordot", "vdot", "vecdot"]


def conjugated(x: Tensor) -> Tensor:
    return conj(x) if x.dtype in dt.COMPLEX else x


def grouped(x: Tensor, *groups: Sequence[int]) -> Tensor:
    """`x` with one axis for each group of its axes."""
    ordered = permute_dims(x, [axis for group in groups for axis in group])
    return reshape(ordered, [math.prod(x.shape[axis] for axis in group) for group in groups])


def _contract(op: str, a: Tensor, b: Tensor, a_axes: ShapeLike, b_axes: ShapeLike) -> Tensor:
    left, right = (
        layout.normalize_axes(op, a_axes, a.ndim),
        layout.normalize_axes(op, b_axes, b.ndim),
    )
    if [a.shape[axis] for axis in left] != [b.shape[axis] for axis in right]:
        raise ShapeError(
            f"{op}: axes {left} of shape {a.shape} and {right} of {b.shape} must have equal sizes"
        )
    rows = [axis for axis in range(a.ndim) if axis not in left]
    columns = [axis for axis in range(b.ndim) if axis not in right]
    product = matmul(grouped(a, rows, left), grouped(b, right, columns))
    return reshape(product, [a.shape[axis] for axis in rows] + [b.shape[axis] for axis in columns])


def tensordot(x1: TensorLike, x2: TensorLike, /, axes: int | Sequence[ShapeLike] = 2) -> Tensor:
    """The sum of products over the last `axes` axes of `x1` and the first of `x2`, or over the
    axes in a pair of lists.

    >>> nr.tensordot([[1, 2], [3, 4]], [[1, 0], [0, 1]]).tolist()
    5
    """
    a, b = as_tensors("tensordot", (x1, x2))
    if isinstance(axes, Sequence):
        if len(axes) != 2:
            raise InvalidValueError(f"tensordot: axes {axes} must be a count, or two lists of axes")
        return _contract("tensordot", a, b, *axes)
    count = layout.as_int("tensordot", "axes", axes)
    if not 0 <= count <= min(a.ndim, b.ndim):
        raise ShapeError(f"tensordot: shapes {a.shape} and {b.shape} do not share {count} axes")
    return _contract("tensordot", a, b, range(-count, 0), range(count))


def vecdot(x1: TensorLike, x2: TensorLike, /, *, axis: int = -1) -> Tensor:
    """The sum of `conj(x1) * x2` along `axis`. The other axes broadcast.

    >>> nr.vecdot([[1, 2], [3, 4]], [1, 1]).tolist()
    [3, 7]
    """
    a, b = (
        moveaxis(x, layout.normalize_axis("vecdot", axis, x.ndim), -1)
        for x in as_tensors("vecdot", (x1, x2))
    )
    if a.shape[-1] != b.shape[-1]:
        raise ShapeError(f"vecdot: the vectors have {a.shape[-1]} and {b.shape[-1]} elements")
    batch = layout.broadcast_shapes("vecdot", (a.shape[:-1], b.shape[:-1]))
    return reshape(matmul(conjugated(a)[..., None, :], b[..., None]), batch)


def vdot(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """`vecdot` of the flattened tensors.

    >>> nr.vdot([1j], [1j]).tolist()
    (1+0j)
    """
    return vecdot(*(reshape(x, -1) for x in as_tensors("vdot", (x1, x2))))


def dot(x1: TensorLike, x2: TensorLike, /, out: Tensor | None = None) -> Tensor:
    """The sum of products over the last axis of `x1` and the last but one, or only, of `x2`.

    >>> nr.dot([1, 2], [3, 4]).tolist()
    11
    """
    a, b = as_tensors("dot", (x1, x2), out)
    if 0 in (a.ndim, b.ndim):
        return multiply(a, b, out=out)
    if b.ndim <= 2:
        return matmul(a, b, out=out)
    product = _contract("dot", a, b, -1, -2)
    return delivered("dot", product, product.dtype, out)


def inner(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """The sum of products over the last axis of each.

    >>> nr.inner([[1, 2]], [[3, 4], [1, 0]]).tolist()
    [[11, 1]]
    """
    a, b = as_tensors("inner", (x1, x2))
    return multiply(a, b) if 0 in (a.ndim, b.ndim) else _contract("inner", a, b, -1, -1)


def outer(x1: TensorLike, x2: TensorLike, /, out: Tensor | None = None) -> Tensor:
    """The matrix of every element of `x1` times every element of `x2`.

    >>> nr.outer([1, 2], [1, 10]).tolist()
    [[1, 10], [2, 20]]
    """
    a, b = as_tensors("outer", (x1, x2), out)
    return multiply(reshape(a, (a.size, 1)), reshape(b, -1), out=out)


def kron(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """The Kronecker product: a block `element * x2` for each element of `x1`.

    >>> nr.kron([1, 10], [1, 2]).tolist()
    [1, 2, 10, 20]
    """
    a, b = as_tensors("kron", (x1, x2))
    a, b = with_rank(a, b.ndim), with_rank(b, a.ndim)
    blocks = reshape(a, [each for size in a.shape for each in (size, 1)])
    within = reshape(b, [each for size in b.shape for each in (1, size)])
    return reshape(blocks * within, [m * n for m, n in zip(a.shape, b.shape, strict=True)])
