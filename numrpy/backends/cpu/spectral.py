"""Eigenvalues, singular values, Schur forms and matrix functions through NumPy and SciPy."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from numrpy import dtypes as dt
from numrpy.backends.cpu.lapack import SMALL, each_matrix, on_arrays
from numrpy.core.routine import driver
from numrpy.core.runtime import Array
from numrpy.core.tensor import Tensor
from numrpy.linalg.exponential import scaled_and_squared
from numrpy.linalg.factorizations import lu_factor
from numrpy.linalg.least_squares import lstsq_by_svd
from numrpy.linalg.matrix_functions import NO_ROOT, root_by_schur
from numrpy.linalg.scaling import NOT_FINITE, larger_part_on_host, unit_on_host
from numrpy.linalg.status import UNCONVERGED, fail
from numrpy.ops.selection import where

__all__: list[str] = []


def _scipy() -> Any:
    import scipy.linalg

    return scipy.linalg


def _require_finite(op: str, a: Array, problem: str = NOT_FINITE) -> None:
    if not np.isfinite(a).all():
        fail(op, a.shape[:-2], int(np.argmin(np.isfinite(a).all((-2, -1)))), problem)


def _iterated(op: str, compute: Callable[..., Any], *stacks: Array) -> Any:
    """Stack what a SciPy function gives for each matrix, and name the one that it fails on."""

    def one(*matrices: Array) -> Any:
        try:
            made = compute(*matrices)
        except np.linalg.LinAlgError:
            return (1,)
        return (*made, 0) if isinstance(made, tuple) else (made, 0)

    return each_matrix(one, *stacks, op=op, problem=UNCONVERGED)


def _by_size(op: str, a: Array, small: Callable[..., Any], large: Callable[..., Any]) -> Any:
    """NumPy has less overhead and loops over a stack in C, but it always works in 64 bits."""
    if max(a.shape[-2:]) <= SMALL:
        try:
            return small(a)
        except np.linalg.LinAlgError:
            pass  # it does not say which matrix
    return _iterated(op, large, a)


def _singular(op: str, a: Array, **options: Any) -> Any:
    def large(matrix: Array) -> Any:
        try:
            return _scipy().svd(matrix, check_finite=False, **options)
        except np.linalg.LinAlgError:  # divide and conquer can fail where QR sweeps do not
            return _scipy().svd(matrix, check_finite=False, lapack_driver="gesvd", **options)

    _require_finite(op, a)
    return _by_size(op, a, lambda x: np.linalg.svd(x, **options), large)


@driver("linalg.svd", "cpu")
@on_arrays
def _svd(a: Array, *, full_matrices: bool) -> Any:
    return _singular("svd", a, full_matrices=full_matrices)


@driver("linalg.svdvals", "cpu")
@on_arrays
def _svdvals(a: Array) -> Any:
    return _singular("svdvals", a, compute_uv=False)


def _hermitian(op: str, a: Array, triangle: Any, small: Callable[..., Any]) -> Any:
    if not np.isfinite(a).all():
        _require_finite(op, np.tril(a) if triangle == "L" else np.triu(a))
    options = {"lower": triangle == "L", "eigvals_only": op == "eigvalsh", "check_finite": False}
    # Divide and conquer keeps the vectors more orthogonal than SciPy's default, and is faster.
    method = "evd" if op == "eigh" else "evr"
    return _by_size(
        op, a, lambda x: small(x, triangle), lambda x: _scipy().eigh(x, driver=method, **options)
    )


@driver("linalg.eigh", "cpu")
@on_arrays
def _eigh(a: Array, *, UPLO: str) -> Any:
    return _hermitian("eigh", a, UPLO, np.linalg.eigh)


@driver("linalg.eigvalsh", "cpu")
@on_arrays
def _eigvalsh(a: Array, *, UPLO: str) -> Any:
    return _hermitian("eigvalsh", a, UPLO, np.linalg.eigvalsh)


def _unit_of(a: Array) -> Any:
    return unit_on_host(larger_part_on_host(a).max((-2, -1), keepdims=True))


def _general(op: str, a: Array) -> Any:
    dtype = dt.complex_dtype(a.dtype)

    def results(made: Any, unit: Any = 1) -> Any:
        values, *vectors = (x.astype(dtype, copy=False) for x in (made if op == "eig" else [made]))
        return (values * unit, *vectors) if vectors else values * unit

    def large(matrix: Array) -> Any:
        # The geev of SciPy 1.17 scales a very large or small matrix, and does not scale back.
        unit = _unit_of(matrix)[0]
        if 1e-10 < unit < 1e10:
            return results(getattr(_scipy(), op)(matrix, check_finite=False))
        return results(getattr(_scipy(), op)(matrix * (1 / unit), check_finite=False), unit)

    _require_finite(op, a)
    return _by_size(op, a, lambda x: results(getattr(np.linalg, op)(x)), large)


@driver("linalg.eig", "cpu")
@on_arrays
def _eig(a: Array) -> Any:
    return _general("eig", a)


@driver("linalg.eigvals", "cpu")
@on_arrays
def _eigvals(a: Array) -> Any:
    return _general("eigvals", a)


@driver("linalg.schur", "cpu")
@on_arrays
def _schur(a: Array) -> Any:
    _require_finite("schur", a)
    return _iterated("schur", lambda x: _scipy().schur(x, check_finite=False), a)


@driver("linalg.qz", "cpu")
@on_arrays
def _qz(a: Array, b: Array) -> Any:
    _require_finite("qz", a)
    _require_finite("qz", b)
    gges = _scipy().get_lapack_funcs("gges", (a,))  # SciPy's qz only warns when it fails

    def one(first: Array, second: Array) -> Any:
        work = gges(lambda *_: None, first, second, lwork=-1)[-2]
        aa, bb, *_, q, z, _, info = gges(lambda *_: None, first, second, lwork=int(work[0].real))
        return aa, bb, q, z, info

    return each_matrix(one, a, b, op="qz", problem=UNCONVERGED)


@on_arrays
def _lstsq(a: Array, b: Array, *, rcond: float) -> Any:
    def one(matrix: Array, sides: Array) -> Any:
        solution, _, _, values = _scipy().lstsq(matrix, sides, rcond, check_finite=False)
        return solution, values

    _require_finite("lstsq", a)
    return _iterated("lstsq", one, a, b)


@driver("_lstsq", "cpu")
def _least_squares(a: Tensor, b: Tensor, *, rcond: float) -> Any:
    # LAPACK scales all the sides together, so a NaN in one would spread to the others.
    is_stack_of_small = a.ndim > 2 and max(a.shape[-2:]) <= SMALL
    by_svd = is_stack_of_small or not np.isfinite(b._data).all()
    return (lstsq_by_svd if by_svd else _lstsq)(a, b, rcond=rcond)


@on_arrays
def _expm(a: Array) -> Any:
    if np.isfinite(a).all():
        return _scipy().expm(a)
    finite = np.isfinite(a).all((-2, -1), keepdims=True)
    return np.where(finite, _scipy().expm(np.where(finite, a, 0)), np.nan)


@driver("linalg.expm", "cpu")
def _exponential(a: Tensor) -> Tensor:
    """SciPy's powers can overflow from a norm of about 3e4 in `float32`."""
    result: Tensor = _expm(a)
    is_lost = np.isnan(result._data).any((-2, -1), keepdims=True)
    return where(is_lost, scaled_and_squared(a), result) if is_lost.any() else result


def _root(a: Array) -> Any:
    unit = unit_on_host(np.sqrt(_unit_of(a)))  # SciPy's 2x2 blocks overflow early
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", _scipy().LinAlgWarning)  # the caller judges the result
        root = _scipy().sqrtm(a * (1 / unit**2))
    return np.multiply(root, unit, dtype=dt.complex_dtype(a.dtype))


@driver("_sqrtm", "cpu")
def _square_root(a: Tensor) -> Any:
    """SciPy's root of a singular matrix can be all noise. LU spots one for a fraction more."""
    _require_finite("sqrtm", a._data)
    pivots = np.abs(lu_factor(a)[0]._data.diagonal(0, -2, -1))
    is_regular = pivots.min(-1) > np.finfo(a.dtype).eps ** 0.6 * pivots.max(-1)
    return _sqrtm(a) if is_regular.all() else root_by_schur(a)


@on_arrays
def _sqrtm(a: Array) -> Any:
    root = _root(a)
    _require_finite("sqrtm", root, NO_ROOT)
    return root


def _superdiagonal(x: Array, distance: int) -> Array:
    n = x.shape[-1]
    return x.reshape(-1, n * n)[:, distance : (n - distance) * n : n + 1]


def _between(rows: Array, columns: Array, distance: int) -> Any:
    """For each j = i + distance, the sum of rows[i, k] * columns[j, k] over i < k < j."""
    count, n, _ = rows.shape
    shape, strides = (
        (count, n - distance, distance - 1),
        np.multiply((n * n, n + 1, 1), rows.itemsize),
    )
    left, right = (
        as_strided(x, shape, strides) for x in (rows[:, 0, 1:], columns[:, distance, 1:])
    )
    return (left[..., None, :] @ right[..., None])[..., 0, 0]


@driver("_triangular_function", "cpu")
@on_arrays
def _triangular_function(triangle: Array, diagonal: Array, *, kind: str) -> Any:
    """The recurrences of `superdiagonal.wgsl`. Transposed copies make every sum contiguous."""
    if kind == "root":
        return _root(triangle)
    n, epsilon = triangle.shape[-1], np.finfo(triangle.dtype).eps
    t, values = triangle.reshape(-1, n, n), diagonal.reshape(-1, n)
    t = np.ascontiguousarray(t * (1 / _unit_of(t)))
    t_columns, points = np.ascontiguousarray(t.mT), _superdiagonal(t, 0)
    x, x_columns = np.zeros_like(t), np.zeros_like(t)
    _superdiagonal(x, 0)[...] = values
    for distance in range(1, n):
        first, last = values[:, :-distance], values[:, distance:]
        top = _superdiagonal(t, distance) * (last - first)
        top += _between(t, x_columns, distance) - _between(x, t_columns, distance)
        bottom = points[:, distance:] - points[:, :-distance]
        entries = top / np.where(abs(bottom) < epsilon, epsilon, bottom)
        if kind == "sign":
            entries = np.where(
                first == last, -0.5 * first * _between(x, x_columns, distance), entries
            )
        _superdiagonal(x, distance)[...] = entries
        x_columns.reshape(-1, n * n)[:, distance * n :: n + 1] = entries
    return x.reshape(triangle.shape)
