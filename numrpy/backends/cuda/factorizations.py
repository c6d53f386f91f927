"""Factorizations and solvers through cuSOLVER and cuBLAS, which take one matrix at a time.

Our own kernels take the small matrices and the long stacks. cuBLAS's batched LU is slower, spoils
the factors of a singular matrix, and calls a badly scaled complex one singular. They also take
whatever a graph records, since CuPy refuses to call these libraries there.
"""

import math
from collections.abc import Callable
from functools import wraps
from typing import Any

from numrpy import dtypes as dt
from numrpy.backends.cuda.cupy_arrays import library_call, pointer
from numrpy.backends.cuda.solver_calls import (
    LEFT,
    LOWER,
    UPPER,
    Calls,
    column_major,
    column_major_copy,
)
from numrpy.backends.gpu import elimination, householder
from numrpy.backends.gpu.elimination import small_cholesky, small_lu
from numrpy.core import recording
from numrpy.core.routine import driver
from numrpy.core.tensor import Tensor
from numrpy.linalg import status
from numrpy.linalg.routines import identities
from numrpy.ops import reductions
from numrpy.ops.casting import ascontiguousarray, assign
from numrpy.ops.creation import zeros
from numrpy.ops.diagonals import tril, triu
from numrpy.ops.logic import isnan
from numrpy.ops.selection import where

__all__: list[str] = []

_SMALL = 32  # the order up to which even one matrix goes to our kernels
_ONE_LAUNCH = 64  # the same, if it then takes one launch
_FEWEST = 4  # in a stack of larger ones, and at least one for each _ROWS_EACH rows
_ROWS_EACH = 256

Driver = Callable[..., Any]


def _suits_library(a: Tensor, is_one_launch: bool) -> bool:
    *batch, m, n = a.shape
    is_stack = math.prod(batch) >= max(_FEWEST, m // _ROWS_EACH)
    is_large = max(m, n) > (_ONE_LAUNCH if is_one_launch else _SMALL)
    return is_large and not is_stack and recording.current.get() is None


def _library_driver(
    name: str, ours: Driver, one_launch: Driver = lambda *operands: None
) -> Callable[[Driver], Driver]:
    """Register a choice between `ours` and a function of `Calls` and the routine's arguments."""

    def register(theirs: Driver) -> Driver:
        @driver(name, "cuda")
        @wraps(theirs)
        def drive(a: Tensor, *others: Tensor, **params: Any) -> Any:
            if not _suits_library(a, bool(one_launch(a, *others))):
                return ours(a, *others, **params)
            with library_call(name.removeprefix("linalg.").lstrip("_"), a.runtime):
                return theirs(Calls(a), a, *others, **params)

        return theirs

    return register


def _getrf(calls: Calls, a: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The column-major factors, pivots that count from 1, and LAPACK's `info`."""
    m, n = a.shape[-2:]
    factors = column_major_copy(a)
    pivots, info = calls.empty(min(m, n), dtype=dt.int32), calls.empty(dtype=dt.int32)
    work, _ = calls.workspace("getrf", m, n, pointer(factors), m)
    for matrix, rows, code in calls.each(factors, pivots, info):
        calls.solver("getrf", m, n, matrix, m, work, rows, code)
    # cuSOLVER takes a NaN pivot for 0, and may leave no NaN in the factors. Adding 0 times every
    # element of `a` to the last pivot brings it back, and from there it reaches every result.
    nothing = zeros((), a.dtype, device=a.device)
    spoiled = reductions.dot(a, nothing, axis=(-2, -1), keepdims=False, dtype=a.dtype)
    last = factors[..., min(m, n) - 1, min(m, n) - 1]
    last += spoiled
    return factors, pivots, info


def _getrs(calls: Calls, factors: Tensor, pivots: Tensor, b: Tensor, trans: int) -> Tensor:
    x, (n, sides), info = column_major_copy(b), b.shape[-2:], calls.empty(dtype=dt.int32)
    for matrix, rows, solution, code in calls.each(factors, pivots, x, info):
        calls.solver("getrs", trans, n, sides, matrix, n, rows, solution, n, code)
    return x


@_library_driver("linalg.lu_factor", elimination.lu_factor, lambda a: small_lu(a, 0))
def _lu_factor(calls: Calls, a: Tensor) -> tuple[Tensor, Tensor]:
    factors, pivots, _ = _getrf(calls, a)
    return factors, pivots - 1


@_library_driver("linalg.solve", elimination.solve, lambda a, b: small_lu(a, b.shape[-1]))
def _solve(calls: Calls, a: Tensor, b: Tensor, *, op: str) -> Tensor:
    factors, pivots, info = _getrf(calls, a)
    x = _getrs(calls, factors, pivots, b, 0)
    if info.numpy().any():
        status.check_status(op, where(isnan(factors[..., -1, -1]), 0, info), status.SINGULAR)
    return x


@_library_driver("linalg.inv", elimination.inv, lambda a: small_lu(a, a.shape[-1]))
def _inv(calls: Calls, a: Tensor) -> Any:
    return _solve(calls, a, identities(a, a.shape).mT, op="inv")


@_library_driver("_lu_solve", elimination.lu_solve)
def _lu_solve(calls: Calls, factors: Tensor, pivots: Tensor, b: Tensor, *, trans: int) -> Tensor:
    status.check_factors(factors, pivots)
    return _getrs(calls, column_major(factors), ascontiguousarray(pivots + 1), b, trans)


@_library_driver("_solve_triangular", elimination.solve_triangular)
def _solve_triangular(
    calls: Calls, a: Tensor, b: Tensor, *, lower: bool, unit: bool, op: str | None
) -> Tensor:
    x, (n, sides) = column_major_copy(b), b.shape[-2:]
    transposed = a.is_contiguous()  # cuBLAS then sees the transpose, in the other triangle
    triangles = a if transposed else column_major(a)
    form = (LEFT, LOWER if lower != transposed else UPPER, int(transposed), int(unit), n, sides)
    for matrix, solution in calls.each(triangles, x):
        calls.blas("trsm", *form, calls.one, matrix, n, solution, n)
    if op and not unit:
        status.check_diagonal(op, a)
    return x


@_library_driver("linalg.cholesky", elimination.cholesky, lambda a: small_cholesky(a, a.shape[-1]))
def _cholesky(calls: Calls, a: Tensor) -> Tensor:
    # The lower form takes under half the time of the upper one, which would need no transposing.
    work, n, info = column_major_copy(a), a.shape[-1], calls.empty(dtype=dt.int32)
    scratch = calls.workspace("potrf", LOWER, n, pointer(work), n)
    for matrix, code in calls.each(work, info):
        calls.solver("potrf", LOWER, n, matrix, n, *scratch, code)
    factor = triu(work.mT).mT
    # cuSOLVER need not stop at a NaN, but carries it to the last element.
    orders = where(isnan(work[..., -1, -1]) & (info == 0), n, info)
    status.check_status("cholesky", orders, status.INDEFINITE)
    return factor


@_library_driver("linalg.qr", householder.qr)
def _qr(calls: Calls, a: Tensor, *, mode: str) -> Any:
    packed, (m, n) = column_major_copy(a), a.shape[-2:]
    count, inner = min(m, n), m if mode == "complete" else min(m, n)
    tau, info = calls.empty(count), calls.empty(dtype=dt.int32)
    scratch = calls.workspace("geqrf", m, n, pointer(packed), m)
    for matrix, factors, code in calls.each(packed, tau, info):
        calls.solver("geqrf", m, n, matrix, m, factors, *scratch, code)
    if mode == "raw":
        return packed.mT, tau
    r = tril(packed[..., :inner, :].mT).mT
    if mode == "r":
        return r
    q = packed
    if inner != n:
        q = calls.empty(inner, m).mT
        assign(q[..., :count], packed[..., :count])
    scratch = calls.workspace("orgqr", m, inner, count, pointer(q), m, pointer(tau))
    for matrix, factors, code in calls.each(q, tau, info):
        calls.solver("orgqr", m, inner, count, matrix, m, factors, *scratch, code)
    return q, r
