"""Products, diagonals and powers of stacks of matrices."""

from numrpy import layout
from numrpy.core.operands import as_tensor, as_tensors
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.dtypes import DTypeLike
from numrpy.errors import ShapeError
from numrpy.linalg import routines
from numrpy.linalg.arguments import matrix_shape, square_shape
from numrpy.linalg.systems import inv
from numrpy.ops import diagonals, products
from numrpy.ops.casting import copy
from numrpy.ops.joining import stack, unstack
from numrpy.ops.views import moveaxis, reshape

__all__ = ["cross", "diagonal", "khatri_rao", "matrix_power", "outer", "trace"]


def diagonal(x: TensorLike, /, *, offset: int = 0) -> Tensor:
    """A read-only view of a diagonal of the matrices in the last two axes.

    >>> nr.linalg.diagonal([[[1, 2], [3, 4]]]).tolist()
    [[1, 4]]
    """
    return diagonals.diagonal(x, offset, -2, -1)


def trace(x: TensorLike, /, *, offset: int = 0, dtype: DTypeLike | None = None) -> Tensor:
    """The sum of a diagonal of the matrices in the last two axes.

    >>> nr.linalg.trace([[[1, 2], [3, 4]]]).tolist()
    [5]
    """
    return diagonals.trace(x, offset, -2, -1, dtype)


def outer(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """The outer product of two vectors.

    >>> nr.linalg.outer([1, 2], [1, 10]).tolist()
    [[1, 10], [2, 20]]
    """
    a, b = as_tensors("outer", (x1, x2))
    if (a.ndim, b.ndim) != (1, 1):
        raise ShapeError(f"outer: shapes {a.shape} and {b.shape} are not vectors; use ravel")
    return products.outer(a, b)


def cross(x1: TensorLike, x2: TensorLike, /, *, axis: int = -1) -> Tensor:
    """The cross product of vectors of three elements along `axis`. The other axes broadcast.

    >>> nr.linalg.cross([1, 0, 0], [0, 1, 0]).tolist()
    [0, 0, 1]
    """
    operands = as_tensors("cross", (x1, x2))
    left, right = (moveaxis(x, layout.normalize_axis("cross", axis, x.ndim), 0) for x in operands)
    if (len(left), len(right)) != (3, 3):
        raise ShapeError(f"cross: the vectors have {len(left)} and {len(right)} elements, not 3")
    layout.broadcast_shapes("cross", (left.shape[1:], right.shape[1:]))
    a, b = unstack(left), unstack(right)
    return stack([a[i] * b[j] - a[j] * b[i] for i, j in ((1, 2), (2, 0), (0, 1))], axis)


def khatri_rao(a: TensorLike, b: TensorLike) -> Tensor:
    """The matrix whose each column is the Kronecker product of that column of `a` and of `b`.

    >>> nr.linalg.khatri_rao([[1, 2]], [[1, 1], [10, 0]]).tolist()
    [[1, 2], [10, 0]]
    """
    op = "khatri_rao"
    a, b = as_tensors(op, (a, b))
    (a_batch, m, columns), (b_batch, n, b_columns) = matrix_shape(op, a), matrix_shape(op, b)
    if columns != b_columns:
        raise ShapeError(f"{op}: shapes {a.shape} and {b.shape} must have equally many columns")
    batch = layout.broadcast_shapes(f"{op} (batch axes)", (a_batch, b_batch))
    return reshape(a[..., :, None, :] * b[..., None, :, :], (*batch, m * n, columns))


def matrix_power(x: TensorLike, /, n: int) -> Tensor:
    """`x` multiplied by itself `n` times, by squaring. A negative `n` starts from the inverse.

    >>> nr.linalg.matrix_power([[1, 1], [1, 0]], 10).tolist()
    [[89, 55], [55, 34]]
    """
    a, n = as_tensor("matrix_power", x), layout.as_int("matrix_power", "n", n)
    square_shape("matrix_power", a)
    if n in (0, 1):
        return copy(a if n else routines.identities(a, a.shape))
    result = base = inv(a) if n < 0 else a
    for bit in f"{abs(n):b}"[1:]:
        result = result @ result
        if bit == "1":
            result = result @ base
    return result
