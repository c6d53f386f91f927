"""What follows from the singular values: rank, least squares, the pseudoinverse and polar form."""

from __future__ import annotations

import math
from numbers import Real
from typing import Any, Literal, NamedTuple

import numpy as np

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.core.operands import as_tensors
from numrpy.core.routine import Outcome
from numrpy.core.runtime import Runtime
from numrpy.core.spec import Spec
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.errors import InvalidValueError, ShapeError, UnsupportedDTypeError
from numrpy.linalg.arguments import adjoint, fresh, inexact, matrix_shape, one_of, square_shape
from numrpy.linalg.eigen import eigh, eigvalsh
from numrpy.linalg.routines import MatrixRoutine
from numrpy.linalg.singular import svd, svdvals
from numrpy.ops.casting import assign, astype
from numrpy.ops.creation import full, ones_like
from numrpy.ops.decisions import anywhere
from numrpy.ops.elementary import sqrt
from numrpy.ops.logic import greater
from numrpy.ops.products import conjugated
from numrpy.ops.selection import where
from numrpy.ops.views import broadcast_to

__all__ = ["lstsq", "matrix_rank", "pinv", "polar"]


class LstsqResult(NamedTuple):
    solution: Tensor
    residuals: Tensor
    rank: Tensor
    singular_values: Tensor


class PolarResult(NamedTuple):
    U: Tensor
    P: Tensor


def default_tolerance(a: Tensor) -> float:
    return max(a.shape[-2:]) * float(np.finfo(a.dtype).eps)


def _tolerance(op: str, sizes: Tensor, given: Any) -> Any:
    """A number, or a tensor with one for each matrix and an axis to meet the singular values."""
    if isinstance(given, Real):
        if math.isnan(given):
            raise InvalidValueError(f"{op}: the tolerance is NaN; give a number, or None")
        return float(given)
    _, tolerance = as_tensors(op, (sizes, given))
    if tolerance.dtype in dt.COMPLEX:
        raise UnsupportedDTypeError(f"{op}: the tolerance is {tolerance.dtype}; give a real one")
    layout.broadcast_shapes(f"{op} (batch and tolerance)", (sizes.shape[:-1], tolerance.shape))
    return astype(tolerance, sizes.dtype, copy=False)[..., None]


def _significant(op: str, sizes: Tensor, rtol: Any) -> Tensor:
    largest = sizes.max(-1, keepdims=True) if sizes.shape[-1] else sizes
    return greater(sizes, _tolerance(op, sizes, rtol) * largest)


def _relative(op: str, a: Tensor, name: str, other: Any, rtol: Any) -> Any:
    if other is not None and rtol is not None:
        raise InvalidValueError(f"{op}: both {name} and rtol are given; give one of them")
    return default_tolerance(a) if rtol is None else rtol


def _divided(rows: Tensor, values: Tensor, kept: Tensor) -> Tensor:
    """Each row over its value, or zeros."""
    return rows * where(kept, 1 / values, 0)[..., None]


def matrix_rank(
    x: TensorLike,
    /,
    tol: TensorLike | None = None,
    hermitian: bool = False,
    *,
    rtol: TensorLike | None = None,
) -> Tensor:
    """How many singular values exceed `tol`, or else `rtol` times the largest.

    `rtol` defaults to `max(M, N)` times the dtype's epsilon. Either may be one for each matrix.

    >>> nr.linalg.matrix_rank([[1.0, 2.0], [2.0, 4.0]]).item()
    1
    """
    (a,) = inexact("matrix_rank", x)
    a = a[None] if a.ndim == 1 else a
    matrix_shape("matrix_rank", a)
    rtol = _relative("matrix_rank", a, "tol", tol, rtol)
    sizes = abs(eigvalsh(a)) if hermitian else svdvals(a)
    if tol is None:
        return _significant("matrix_rank", sizes, rtol).sum(-1)
    return greater(sizes, _tolerance("matrix_rank", sizes, tol)).sum(-1)


def pinv(
    x: TensorLike,
    /,
    rcond: TensorLike | None = None,
    hermitian: bool = False,
    *,
    rtol: TensorLike | None = None,
) -> Tensor:
    """The Moore-Penrose pseudoinverse, without the singular values that `matrix_rank` leaves out.

    `rcond` is NumPy's older name for `rtol`.

    >>> nr.linalg.pinv([[2.0, 0.0], [0.0, 0.0]]).tolist()
    [[0.5, 0.0], [0.0, 0.0]]
    """
    (a,) = inexact("pinv", x)
    matrix_shape("pinv", a)
    rtol = _relative("pinv", a, "rcond", rcond, rtol)
    cutoff = _tolerance("pinv", a.real.diagonal(0, -2, -1), rtol if rcond is None else rcond)
    truncates = isinstance(cutoff, Tensor) or cutoff > default_tolerance(a)
    if not isinstance(cutoff, Tensor):
        cutoff = full(1, cutoff, dt.real_dtype(a.dtype), device=a.device)
    if hermitian:
        square_shape("pinv", a)
    batch = layout.broadcast_shapes("pinv", (a.shape[:-2], cutoff.shape[:-1]))
    operands = broadcast_to(a, (*batch, *a.shape[-2:])), broadcast_to(cutoff, (*batch, 1))
    return _pinv(*operands, hermitian=bool(hermitian), truncates=truncates)  # type: ignore[no-any-return]


class Pseudoinverse(MatrixRoutine):
    """`truncates` tells its derivative whether `rtol` may leave out more than rounding errors."""

    def outcome(self, runtime: Runtime, a: Spec, rtol: Spec, **params: bool) -> Outcome:
        batch, m, n = matrix_shape("pinv", a)
        return Outcome(a.dtype, (fresh(a, (*batch, n, m)),))


def _pinv_by_svd(a: Tensor, rtol: Tensor, *, hermitian: bool, truncates: bool) -> Tensor:
    if hermitian:
        values, u = eigh(a)
        v = u
    else:
        u, values, vh = svd(a, full_matrices=False)
        v = adjoint(vh)
    kept = _significant("pinv", abs(values), rtol[..., 0])
    # V has the fewer rows where the matrix is tall, and U where it is wide.
    if a.shape[-2] > a.shape[-1]:
        return _divided(v.mT, values, kept).mT @ adjoint(u)
    return v @ _divided(adjoint(u), values, kept)


_pinv = Pseudoinverse("_pinv")
_pinv.decomposition = _pinv_by_svd


class LeastSquares(MatrixRoutine):
    """The solution and the singular values. `b` has the batch shape of the solution."""

    def outcome(self, runtime: Runtime, a: Spec, b: Spec, *, rcond: float) -> Outcome:
        batch, m, n = matrix_shape("lstsq", a)
        values = fresh(a, (*batch, min(m, n)), dt.real_dtype(a.dtype))
        return Outcome(a.dtype, (fresh(a, (*b.shape[:-2], n, b.shape[-1])), values))

    def of_empty(self, position: int, result: Spec) -> Tensor:
        return assign(result.runtime.empty(result), 0)


def lstsq_by_svd(a: Tensor, b: Tensor, *, rcond: float) -> Any:
    u, values, vh = svd(a, full_matrices=False)
    kept = _significant("lstsq", values, rcond)
    # The reciprocal of a subnormal value may overflow, where the quotient does not.
    is_subnormal = kept & (values < float(np.finfo(values.dtype).tiny))
    lift = where(is_subnormal, 2.0**64, ones_like(values))
    return adjoint(vh) @ _divided(adjoint(u) @ b * lift[..., None], values * lift, kept), values


# The first takes one batch shape. In the second, one SVD serves all the sides that share it.
_lstsq, _lstsq_of_shared = LeastSquares("_lstsq"), LeastSquares("_lstsq_of_shared")
_lstsq.decomposition = _lstsq_of_shared.decomposition = lstsq_by_svd


def lstsq(a: TensorLike, b: TensorLike, rcond: float | None = None) -> LstsqResult:
    """The shortest `x` that minimizes `|a @ x - b|`, its squared residuals, the rank and `svdvals`.

    `b` is one vector, or matrices whose batch broadcasts with that of `a`. `rcond` is the `rtol` of
    `matrix_rank`. As in NumPy, the residuals are empty unless `a` is tall and of full rank.

    >>> nr.linalg.lstsq([[1.0], [1.0]], [1.0, 3.0]).solution.round(6).tolist()
    [2.0]
    """
    matrix, given = inexact("lstsq", a, b)
    own, m, n = matrix_shape("lstsq", matrix)
    sides = given[:, None] if given.ndim == 1 else given
    if sides.ndim < 2 or sides.shape[-2] != m:
        raise ShapeError(
            f"lstsq: shapes {matrix.shape} and {given.shape} do not fit; b needs {m} rows"
        )
    if not (rcond is None or (isinstance(rcond, Real) and rcond < 1)):
        raise InvalidValueError(f"lstsq: rcond must be a number below 1 or None, not {rcond!r}")
    if rcond is None or rcond < 0:
        rcond = default_tolerance(matrix) if rcond is None else float(np.finfo(matrix.dtype).eps)
    batch = layout.broadcast_shapes("lstsq (batch axes)", (own, sides.shape[:-2]))
    if sides.size:
        routine = _lstsq if batch == own and rcond else _lstsq_of_shared
        sides = broadcast_to(sides, (*batch, *sides.shape[-2:]))
        solution, values = routine(matrix, sides, rcond=float(rcond))
    else:
        solution, values = lstsq_by_svd(matrix, sides, rcond=float(rcond))
    rank = _significant("lstsq", values, rcond).sum(-1)
    if m > n and not anywhere(rank != n):
        misfit = matrix @ solution - sides
        residuals = (conjugated(misfit) * misfit).real.sum(-2)
    else:
        residuals = values.runtime.empty(fresh(values, (*batch, 0)))
    return LstsqResult(solution[..., 0] if given.ndim == 1 else solution, residuals, rank, values)


class PolarForm(MatrixRoutine):
    def outcome(self, runtime: Runtime, a: Spec, *, side: str) -> Outcome:
        batch, m, n = matrix_shape("polar", a)
        order = n if side == "right" else m
        return Outcome(a.dtype, (fresh(a, a.shape), fresh(a, (*batch, order, order))))

    def of_empty(self, position: int, result: Spec) -> Tensor:
        return assign(result.runtime.empty(result), 0)


def _polar_by_svd(a: Tensor, *, side: str) -> Any:
    u, values, vh = svd(a, full_matrices=False)
    root = (adjoint(vh) if side == "right" else u) * sqrt(values)[..., None, :]
    return u @ vh, root @ adjoint(root)


_polar = PolarForm("linalg.polar")
_polar.decomposition = _polar_by_svd


def polar(a: TensorLike, side: Literal["right", "left"] = "right") -> PolarResult:
    """`a = U @ P`, or on the left `P @ U`: `U` is orthonormal, and `P` positive semidefinite.

    >>> nr.linalg.polar([[0.0, -2.0], [3.0, 0.0]]).P.round(6).tolist()
    [[3.0, 0.0], [0.0, 2.0]]
    """
    side = one_of("polar", "side", side, ("right", "left"))
    return PolarResult(*_polar(*inexact("polar", a), side=side))
