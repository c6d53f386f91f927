"""Solving linear systems. Batches broadcast, and a `b` with one axis is a vector."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.core.operands import as_tensors
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.errors import InvalidTypeError, InvalidValueError, ShapeError, UnsupportedDTypeError
from numrpy.linalg import routines
from numrpy.linalg.arguments import adjoint, inexact, matrix_shape, one_of, square_shape
from numrpy.ops.joining import with_rank
from numrpy.ops.views import broadcast_to, permute_dims, reshape

__all__ = ["cho_solve", "inv", "lu_solve", "solve", "solve_banded", "solve_triangular"]

_TRANSPOSITIONS = {0: 0, "N": 0, 1: 1, "T": 1, 2: 2, "C": 2}


def _transposition(op: str, trans: Any) -> int:
    return _TRANSPOSITIONS[one_of(op, "trans", trans, list(_TRANSPOSITIONS))]


def _pair(op: str, names: str, value: Any) -> Sequence[Any]:
    if not isinstance(value, tuple | list) or len(value) != 2:
        raise InvalidTypeError(f"{op}: the first argument must be the pair ({names})")
    return value


def solved(op: str, a: Tensor, b: Tensor, solver: Callable[[Tensor], Tensor]) -> Tensor:
    """Call `solver` with `b` as columns under the batch shape of `a`, and shape its answer.

    Batch axes that share one matrix become more columns, so that it is factored once.
    """
    own, n = a.shape[:-2], a.shape[-1]
    if b.ndim == 0 or b.shape[-min(b.ndim, 2)] != n:
        raise ShapeError(
            f"{op}: a matrix of shape {a.shape} needs b of shape ({n},) or (..., {n}, k), not "
            f"{b.shape}; write a batch of vectors as b[..., None]"
        )
    if b.ndim == 1:
        return solver(broadcast_to(b[:, None], (*own, n, 1)) if own else b[:, None])[..., 0]
    if b.shape[:-2] == own:
        return solver(b)
    batch = layout.broadcast_shapes(f"{op} (batch axes)", (own, b.shape[:-2]))
    rank = len(batch)
    shared = [axis for axis, size in enumerate(with_rank(a, rank + 2).shape[:-2]) if size == 1]
    order = [*(axis for axis in range(rank + 1) if axis not in shared), *shared, rank + 1]
    sides = permute_dims(broadcast_to(b, (*batch, *b.shape[-2:])), order)
    columns = math.prod(sides.shape[-len(shared) - 1 :])
    x = reshape(solver(reshape(sides, (*own, n, columns))), sides.shape)
    return permute_dims(x, [order.index(axis) for axis in range(rank + 2)])


def solve(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """The `x` with `x1 @ x == x2`, by LU. A singular `x1` raises `LinAlgError`.

    >>> nr.linalg.solve([[2.0, 0.0], [1.0, 1.0]], [2.0, 3.0]).tolist()
    [1.0, 2.0]
    """
    a, b = inexact("solve", x1, x2)
    square_shape("solve", a)
    return solved("solve", a, b, partial(routines.solve, a, op="solve"))


def inv(x: TensorLike, /) -> Tensor:
    """The inverse. To apply it to something, `solve` is faster and more accurate.

    >>> nr.linalg.inv([[2.0, 0.0], [1.0, 1.0]]).tolist()
    [[0.5, 0.0], [-0.5, 1.0]]
    """
    return routines.inv(*inexact("inv", x))  # type: ignore[no-any-return]


routines.inv.decomposition = lambda a: routines.solve(a, routines.identities(a, a.shape), op="inv")


def solve_triangular(
    a: TensorLike,
    b: TensorLike,
    trans: int | str = 0,
    lower: bool = False,
    unit_diagonal: bool = False,
) -> Tensor:
    """The `x` with `a @ x == b`, from the upper or `lower` triangle of `a` alone.

    `trans` "T" or 1 solves with the transpose, and "C" or 2 with the adjoint.

    >>> nr.linalg.solve_triangular([[2.0, 0.0], [1.0, 1.0]], [2.0, 3.0], lower=True).tolist()
    [1.0, 2.0]
    """
    op = "solve_triangular"
    a, b = inexact(op, a, b)
    square_shape(op, a)
    if transposition := _transposition(op, trans):
        a, lower = (a.mT if transposition == 1 else adjoint(a)), not lower
    options = {"lower": bool(lower), "unit": bool(unit_diagonal), "op": op}
    return solved(op, a, b, partial(routines.solve_triangular, a, **options))


def cho_solve(c_and_lower: tuple[TensorLike, bool], b: TensorLike) -> Tensor:
    """`solve`, given a Cholesky factor and whether it is the lower one.

    >>> factor = nr.linalg.cholesky([[4.0, 2.0], [2.0, 2.0]])
    >>> nr.linalg.cho_solve((factor, True), [8.0, 6.0]).tolist()
    [1.0, 2.0]
    """
    op = "cho_solve"
    factor, lower = _pair(op, "factor, lower", c_and_lower)
    factor, b = inexact(op, factor, b)
    square_shape(op, factor)
    left, right = (factor, adjoint(factor)) if lower else (adjoint(factor), factor)

    def solver(sides: Tensor) -> Any:
        halfway = routines.solve_triangular(left, sides, lower=True, unit=False, op=op)
        return routines.solve_triangular(right, halfway, lower=False, unit=False, op=None)

    return solved(op, factor, b, solver)


def lu_solve(
    lu_and_piv: tuple[TensorLike, TensorLike], b: TensorLike, trans: int | str = 0
) -> Tensor:
    """`solve`, given the result of `lu_factor`. `trans` is as in `solve_triangular`.

    >>> factors = nr.linalg.lu_factor([[1.0, 2.0], [2.0, 2.0]])
    >>> nr.linalg.lu_solve(factors, [5.0, 6.0]).tolist()
    [1.0, 2.0]
    """
    op = "lu_solve"
    factors, pivots, b = as_tensors(op, (*_pair(op, "lu, pivots", lu_and_piv), b))
    factors, b = inexact(op, factors, b)
    square_shape(op, factors)
    if pivots.dtype not in dt.INTEGERS:
        raise UnsupportedDTypeError(f"{op}: the pivots must be integers, not {pivots.dtype}")
    if pivots.shape != factors.shape[:-1]:
        raise ShapeError(
            f"{op}: factors of shape {factors.shape} need pivots of shape {factors.shape[:-1]}, "
            f"not {pivots.shape}"
        )
    if pivots.dtype != dt.int32:
        pivots = pivots.astype(dt.int32, saturate=True)
    solver = partial(routines.lu_solve, factors, pivots, trans=_transposition(op, trans))
    return solved(op, factors, b, solver)


def solve_banded(l_and_u: tuple[int, int], ab: TensorLike, b: TensorLike) -> Tensor:
    """`solve` for a matrix with `l` diagonals below the main one and `u` above, with pivoting.

    `ab[..., u + i - j, j]` is element `i, j` of the matrix.

    >>> nr.linalg.solve_banded((1, 0), [[2.0, 1.0], [1.0, 0.0]], [2.0, 3.0]).tolist()
    [1.0, 2.0]
    """
    op = "solve_banded"
    below, above = layout.as_ints(op, "a count of diagonals", _pair(op, "l, u", l_and_u))
    if min(below, above) < 0:
        raise InvalidValueError(f"{op}: the counts of diagonals {l_and_u} must not be negative")
    band, b = inexact(op, ab, b)
    _, diagonals, n = matrix_shape(op, band)
    if diagonals != below + above + 1:
        raise ShapeError(
            f"{op}: {below} diagonals below and {above} above need ab of shape "
            f"(..., {below + above + 1}, n), not {band.shape}"
        )
    if max(below, above) >= n > 0:  # such diagonals lie outside the matrix
        outside, below, above = max(above - n + 1, 0), min(below, n - 1), min(above, n - 1)
        band = band[..., outside : outside + below + above + 1, :]
    return solved(op, band, b, partial(routines.solve_banded, band, below=below, above=above))
