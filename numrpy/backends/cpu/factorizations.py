"""Factorizations and solvers through LAPACK.

SciPy's wrappers take one matrix at a time, in its own precision. NumPy's loop over a stack in C,
but always in 64 bits, so they serve for stacks of small matrices.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from numrpy import dtypes as dt
from numrpy.backends.cpu.lapack import SMALL, each_matrix, lapack_routine, on_arrays
from numrpy.core.routine import driver
from numrpy.core.runtime import Array
from numrpy.core.tensor import Tensor
from numrpy.linalg import factorizations
from numrpy.linalg.status import INDEFINITE, check_factors

__all__: list[str] = []

_WORK_PER_COLUMN = 64  # at least LAPACK's block size


def _by_numpy(compute: Callable[..., Any], a: Array, *others: Any) -> Any:
    """None if the stack does not suit NumPy, or if it fails, since NumPy does not say where."""
    if a.ndim == 2 or max(a.shape[-2:]) > SMALL:
        return None
    try:
        return compute(a, *others)
    except np.linalg.LinAlgError:
        return None


def _by_scipy(name: str, a: Array, **options: Any) -> Any:
    """As `_by_numpy`, for the functions that SciPy runs in C, at any size, from version 1.18."""
    import scipy.linalg

    if scipy.__version__.startswith(("1.16.", "1.17.")):
        return None
    try:
        return getattr(scipy.linalg, name)(a, check_finite=False, **options)
    except np.linalg.LinAlgError:
        return None


@driver("linalg.lu_factor", "cpu")
@on_arrays
def _lu_factor(a: Array) -> Any:
    return each_matrix(lapack_routine("getrf", a.dtype), a)


@driver("linalg.solve", "cpu")
@on_arrays
def _solve(a: Array, b: Array, *, op: str) -> Any:
    if (x := _by_numpy(np.linalg.solve, a, b)) is not None:
        return x
    getrf, getrs = lapack_routine("getrf", a.dtype), lapack_routine("getrs", a.dtype)

    def one(matrix: Array, sides: Array) -> Any:
        factors, pivots, info = getrf(matrix)
        return getrs(factors, pivots, sides)[0], info

    return each_matrix(one, a, b, op=op)


@driver("linalg.inv", "cpu")
@on_arrays
def _inv(a: Array) -> Any:
    if (inverse := _by_numpy(np.linalg.inv, a)) is not None:
        return inverse
    getrf, getri = lapack_routine("getrf", a.dtype), lapack_routine("getri", a.dtype)

    def one(matrix: Array) -> Any:
        factors, pivots, _ = getrf(matrix)
        return getri(factors, pivots, _WORK_PER_COLUMN * len(matrix), overwrite_lu=True)

    # Through the transpose, the small residual is that of `a @ inverse`, as on the GPUs.
    return each_matrix(one, a.mT, op="inv").mT


@driver("_lu_solve", "cpu")
def _checked_lu_solve(factors: Tensor, pivots: Tensor, b: Tensor, *, trans: int) -> Any:
    rows = pivots._data
    if rows.view(np.uint32).max() >= rows.shape[-1] or not factors._data.diagonal(0, -2, -1).all():
        check_factors(factors, pivots)
    return _lu_solve(factors, pivots, b, trans=trans)


@on_arrays
def _lu_solve(factors: Array, pivots: Array, b: Array, *, trans: int) -> Any:
    getrs = lapack_routine("getrs", b.dtype)
    # The wrapper counts the pivots from 1 in place for a moment, which another thread could see.
    return each_matrix(lambda *args: getrs(*args, trans), factors, pivots.copy(), b)


@driver("_solve_triangular", "cpu")
@on_arrays
def _solve_triangular(a: Array, b: Array, *, lower: bool, unit: bool, op: str | None) -> Any:
    trtrs = lapack_routine("trtrs", a.dtype)
    if a.strides[-1] == a.itemsize:  # its transpose is in LAPACK's order, and needs no copy
        return each_matrix(lambda t, sides: trtrs(t, sides, not lower, 1, unit), a.mT, b, op=op)
    return each_matrix(lambda t, sides: trtrs(t, sides, lower, 0, unit), a, b, op=op)


@driver("_solve_banded", "cpu")
@on_arrays
def _solve_banded(band: Array, b: Array, *, below: int, above: int) -> Any:
    gtsv, gbsv = lapack_routine("gtsv", b.dtype), lapack_routine("gbsv", b.dtype)

    def one(diagonals: Array, sides: Array) -> Any:
        if below == above == 1:
            return gtsv(diagonals[2, :-1], diagonals[1], diagonals[0, 1:], sides)[-2:]
        work = np.zeros((below + len(diagonals), len(sides)), b.dtype, order="F")
        work[below:] = diagonals
        return gbsv(below, above, work, sides, overwrite_ab=True)[-2:]

    return each_matrix(one, band, b, op="solve_banded")


@driver("linalg.cholesky", "cpu")
@on_arrays
def _cholesky(a: Array) -> Any:
    # Not every LAPACK stops at a NaN, but each one carries it to the last element.
    factor = _by_scipy("cholesky", a, lower=True)
    if factor is None:
        factor = _by_numpy(np.linalg.cholesky, a)
    if factor is not None and not np.isnan(factor[..., -1, -1]).any():
        return factor
    potrf = lapack_routine("potrf", a.dtype)

    def one(matrix: Array) -> Any:
        factor, info = potrf(matrix, lower=True)
        if not info and math.isnan(factor[-1, -1].real):
            info = np.isnan(factor.diagonal()).argmax() + 1
        return factor, info

    return each_matrix(one, a, op="cholesky", problem=INDEFINITE)


@driver("linalg.qr", "cpu")
@on_arrays
def _qr(a: Array, *, mode: str) -> Any:
    form = {"reduced": "economic", "complete": "full"}.get(mode)
    if form and a.ndim > 2 and (results := _by_scipy("qr", a, mode=form)) is not None:
        return tuple(results)
    if (results := _by_numpy(np.linalg.qr, a, mode)) is not None:
        return results
    geqrf, orgqr = lapack_routine("geqrf", a.dtype), lapack_routine("orgqr", a.dtype)
    m, n = a.shape[-2:]
    width = m if mode == "complete" else min(m, n)
    work = _WORK_PER_COLUMN * max(n, width)

    def one(matrix: Array) -> Any:
        packed, tau, _, info = geqrf(matrix, work)
        if mode == "raw":
            return packed.T, tau, info
        r = np.tril(packed[:width].T).T
        if mode == "r":
            return r, info
        q = packed
        if width != n:
            q = np.empty((m, width), a.dtype, order="F")
            q[:, :n] = packed[:, :width]
        return orgqr(q, tau, work, overwrite_a=True)[0], r, info

    return each_matrix(one, a)


@on_arrays
def _small_det(a: Array) -> Any:
    return np.linalg.det(a)


@on_arrays
def _small_slogdet(a: Array) -> Any:
    return np.linalg.slogdet(a)


@driver("linalg.det", "cpu")
def _det(a: Tensor) -> Any:
    return _small_det(a) if _suits_numpy(a) else factorizations.det_by_lu(a)


@driver("linalg.slogdet", "cpu")
def _slogdet(a: Tensor) -> Any:
    return _small_slogdet(a) if _suits_numpy(a) else factorizations.slogdet_by_lu(a)


def _suits_numpy(a: Tensor) -> bool:
    return a.dtype in dt.WIDE or a.shape[-1] <= 4 * SMALL
