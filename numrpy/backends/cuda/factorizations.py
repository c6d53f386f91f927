"""Factorizations and solvers through cuSOLVER, and through cuBLAS for stacks of small matrices."""

import math
from typing import Any

import numpy as np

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
from numrpy.backends.gpu import small_qr
from numrpy.core.routine import driver
from numrpy.core.tensor import Tensor
from numrpy.linalg import status
from numrpy.ops.casting import ascontiguousarray, assign
from numrpy.ops.diagonals import tril, triu

__all__: list[str] = []

_BATCHED_AREA = 1 << 16  # for each matrix in the stack, the elements up to which batching wins
_QR_AREA, _MOST_QR_AREA = 512, 1 << 17  # the same for `small_qr`, and its limit


def _is_batched(calls: Calls, m: int, n: int) -> bool:
    return calls.count > 1 and m * n <= calls.count * _BATCHED_AREA


def _getrf(calls: Calls, a: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The column-major factors, pivots that count from 1, and LAPACK's `info`."""
    m, n = a.shape[-2:]
    factors = column_major_copy(a)
    pivots, info = calls.empty(min(m, n), dtype=dt.int32), calls.empty(dtype=dt.int32)
    if m == n and _is_batched(calls, m, n):
        table = calls.table(factors)
        calls.blas("getrfBatched", n, table, n, pointer(pivots), pointer(info), calls.count)
    else:
        work, _ = calls.workspace("getrf", m, n, pointer(factors), m)
        for matrix, rows, code in calls.each(factors, pivots, info):
            calls.solver("getrf", m, n, matrix, m, work, rows, code)
    return factors, pivots, info


def _getrs(calls: Calls, factors: Tensor, pivots: Tensor, b: Tensor, trans: int) -> Tensor:
    x, (n, sides) = column_major_copy(b), b.shape[-2:]
    if _is_batched(calls, n, n):
        info = np.zeros(1, np.int32)
        system = (calls.table(factors), n, pointer(pivots), calls.table(x), n)
        calls.blas("getrsBatched", trans, n, sides, *system, info.ctypes.data, calls.count)
    else:
        codes = calls.empty(dtype=dt.int32)
        for matrix, rows, solution, code in calls.each(factors, pivots, x, codes):
            calls.solver("getrs", trans, n, sides, matrix, n, rows, solution, n, code)
    return x


@driver("_lu_factor", "cuda")
def _lu_factor(a: Tensor) -> tuple[Tensor, Tensor]:
    with library_call("lu_factor", a.runtime):
        factors, pivots, _ = _getrf(Calls(a), a)
    return factors, pivots - 1


@driver("_solve", "cuda")
def _solve(a: Tensor, b: Tensor, *, op: str) -> Tensor:
    with library_call(op, a.runtime):
        calls = Calls(a)
        factors, pivots, info = _getrf(calls, a)
        x = _getrs(calls, factors, pivots, b, 0)
    status.check_status(op, info, status.SINGULAR)
    return x


@driver("_lu_solve", "cuda")
def _lu_solve(factors: Tensor, pivots: Tensor, b: Tensor, *, trans: int) -> Tensor:
    status.check_factors(factors, pivots)
    with library_call("lu_solve", b.runtime):
        return _getrs(Calls(b), column_major(factors), ascontiguousarray(pivots + 1), b, trans)


@driver("_solve_triangular", "cuda")
def _solve_triangular(a: Tensor, b: Tensor, *, lower: bool, unit: bool, op: str | None) -> Tensor:
    x, (n, sides) = column_major_copy(b), b.shape[-2:]
    transposed = a.is_contiguous()  # cuBLAS then sees the transpose, in the other triangle
    triangle = a if transposed else column_major(a)
    form = (LEFT, LOWER if lower != transposed else UPPER, int(transposed), int(unit), n, sides)
    with library_call(op or "solve_triangular", a.runtime):
        calls = Calls(a)
        if _is_batched(calls, n, n):
            system = (calls.table(triangle), n, calls.table(x), n)
            calls.blas("trsmBatched", *form, calls.one, *system, calls.count)
        else:
            for matrix, solution in calls.each(triangle, x):
                calls.blas("trsm", *form, calls.one, matrix, n, solution, n)
    if op and not unit:
        status.check_diagonal(op, a)
    return x


@driver("_cholesky", "cuda")
def _cholesky(a: Tensor) -> Tensor:
    work, n = column_major_copy(a), a.shape[-1]
    with library_call("cholesky", a.runtime):
        calls = Calls(a)
        info = calls.empty(dtype=dt.int32)
        if _is_batched(calls, n, n):
            calls.solver("potrfBatched", LOWER, n, calls.table(work), n, pointer(info), calls.count)
        else:
            scratch = calls.workspace("potrf", LOWER, n, pointer(work), n)
            for matrix, code in calls.each(work, info):
                calls.solver("potrf", LOWER, n, matrix, n, *scratch, code)
    factor = triu(work.mT).mT
    status.check_status("cholesky", info, status.INDEFINITE)
    return factor


@driver("_qr", "cuda")
def _qr(a: Tensor, *, mode: str) -> Any:
    if small_qr.fits(a, mode, min(math.prod(a.shape[:-2]) * _QR_AREA, _MOST_QR_AREA)):
        return small_qr.small_qr(a, mode)
    packed, (m, n) = column_major_copy(a), a.shape[-2:]
    count, inner = min(m, n), m if mode == "complete" else min(m, n)
    with library_call("qr", a.runtime):
        calls = Calls(a)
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
