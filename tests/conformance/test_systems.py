"""The solvers of linear systems, judged by their residuals; and powers and norms."""

import numpy as np
import pytest
import scipy.linalg

import numrpy as nr
from numrpy.backends.gpu import banded, cyclic_reduction
from tests.support import factors
from tests.support.factors import DTYPES, adjoint, assert_solves, dense_from_band
from tests.support.values import moderate

every_dtype = pytest.mark.parametrize("dtype", DTYPES, ids=str)
HEAVY = pytest.mark.hardware
TRANSPOSED = {"N": lambda a: a, "T": lambda a: a.mT, "C": adjoint}


@every_dtype
@pytest.mark.parametrize(
    ("n", "sides"),
    [(1, 1), (7, 3), (7, 70), (67, 2), *(pytest.param(n, 1, marks=HEAVY) for n in (128, 150))],
)
def test_solve(device, rng, dtype, n, sides):
    a = factors.nonsingular(rng, n, dtype)
    b = moderate(rng, (len(a), n, sides), dtype)
    assert_solves(a, nr.linalg.solve(a, b), b)


@pytest.mark.parametrize("count", [1, 4096])
def test_an_infinite_side_stays_infinite(device, count):
    a, b = (np.full((count, 1, 1), each, np.float32) for each in (2, np.inf))
    np.testing.assert_array_equal(nr.linalg.solve(a, b).numpy(), b)


@pytest.mark.parametrize(
    ("a", "b", "x"), [(2 + 2j, 2e38 + 2e38j, 1e38), (2e38 + 2e38j, 1e38, 0.25 - 0.25j)]
)
def test_complex_division_near_the_largest_float(webgpu, a, b, x):
    got = nr.linalg.solve(np.complex64([[a]]), np.complex64([b]))
    np.testing.assert_allclose(got.numpy(), [x], rtol=1e-6)


@pytest.mark.parametrize("n", [3, *(pytest.param(n, marks=HEAVY) for n in (1, 4, 7, 13, 16))])
def test_long_stacks_of_tiny_systems(device, rng, n):
    a = np.concatenate([factors.nonsingular(rng, n, nr.float32) for _ in range(411 // n + 1)])
    b = moderate(rng, (len(a), n, 1), nr.float32)
    assert_solves(a, nr.linalg.solve(a, b), b)
    a[5, 0] = np.nan
    x = nr.linalg.solve(a, b).numpy()
    assert np.flatnonzero(np.isnan(x).any((1, 2))).tolist() == [5]
    a[5], a[77, :, 0], a[99] = a[4], 0, 0
    with pytest.raises(nr.linalg.LinAlgError, match="batch index 77 is singular"):
        nr.linalg.solve(a, b)


@every_dtype
@pytest.mark.parametrize("n", [6, 50])
def test_inv(device, rng, dtype, n):
    a = factors.nonsingular(rng, n, dtype)
    x = nr.linalg.inv(a)
    assert x.dtype == dtype
    a, x = factors.precisely(a), factors.precisely(x)
    factors.assert_small(a @ x - np.eye(n), factors.size(a) * factors.size(x), n, dtype)


@every_dtype
@pytest.mark.parametrize("trans", TRANSPOSED)
@pytest.mark.parametrize("shape", [(3, 5, 5), (37, 37)], ids=str)
def test_solvers_that_take_factors(device, rng, dtype, trans, shape):
    a, b = moderate(rng, shape, dtype), moderate(rng, (*shape[:-1], 3), dtype)
    assert_solves(TRANSPOSED[trans](a), nr.linalg.lu_solve(nr.linalg.lu_factor(a), b, trans), b)
    definite, eye = factors.positive_definite(rng, shape, dtype), np.eye(shape[-1], dtype=dtype)
    for lower in (False, True):
        assert_solves(definite, nr.linalg.cho_solve(nr.linalg.cho_factor(definite, lower), b), b)
        for unit in (False, True):
            read = (np.tril if lower else np.triu)(np.ones(shape, bool)) & ~(unit & (eye == 1))
            x = nr.linalg.solve_triangular(np.where(read, a, np.nan), b, trans, lower, unit)
            assert_solves(TRANSPOSED[trans](a * read + unit * eye), x, b)


@pytest.mark.parametrize(
    ("own", "other"),
    [
        ((), (2, 3)),
        ((2, 3), ()),
        ((2, 1), (3,)),
        ((1, 3, 1), (2, 1, 4)),
        ((1,), (0,)),
        ((2,), None),
    ],
    ids=str,
)
def test_batches_broadcast(device, rng, own, other):
    a = factors.positive_definite(rng, (*own, 4, 4), nr.float32)
    b = moderate(rng, (4,) if other is None else (*other, 4, 2), nr.float32)
    band = np.stack([np.roll(a, 3 - row, -2).diagonal(0, -2, -1) for row in range(7)], -2)
    for x in (
        nr.linalg.solve(a, b),
        nr.linalg.lu_solve(nr.linalg.lu_factor(a), b),
        nr.linalg.cho_solve(nr.linalg.cho_factor(a), b),
        nr.linalg.solve_banded((3, 3), band, b),
    ):
        np.testing.assert_allclose(x.numpy(), np.linalg.solve(a, b), atol=1e-5, strict=True)


def check_banded(rng, dtype, batch, n, below, above, sides):
    band = moderate(rng, (*batch, below + above + 1, n), dtype)
    if not below or not above:
        band[..., above, :] += 4 + below + above  # or its condition grows exponentially
    b, a = moderate(rng, (*batch, n, sides), dtype), dense_from_band(band, below, above)
    row = np.arange(below + above + 1)[:, None] - above + np.arange(n)
    band[..., (row < 0) | (row >= n)] = np.nan
    assert_solves(a, nr.linalg.solve_banded((below, above), band, b), b)


@every_dtype
@pytest.mark.parametrize(
    ("batch", "n", "below", "above", "sides"),
    [
        ((3,), 50, 1, 1, 2),
        ((), 60, 20, 17, 1),
        ((2,), 30, 0, 3, 300),
        ((70,), 9, 2, 0, 1),
        ((), 4, 5, 7, 2),
        ((), 1, 1, 1, 1),
        ((), 5, 0, 0, 1),
    ],
    ids=str,
)
def test_solve_banded(device, rng, dtype, batch, n, below, above, sides):
    check_banded(rng, dtype, batch, n, below, above, sides)


@pytest.mark.parametrize("dtype", [nr.float32, pytest.param(nr.complex128, marks=HEAVY)], ids=str)
@pytest.mark.parametrize(("n", "below", "above"), [(50, 1, 1), (101, 2, 3), (45, 0, 2), (33, 1, 0)])
def test_cyclic_reduction(gpu, rng, monkeypatch, dtype, n, below, above):
    monkeypatch.setattr(banded, "_LONG", 1)
    monkeypatch.setattr(banded, "_sweep", None)
    monkeypatch.setattr(cyclic_reduction, "_LEAST_PIECE_BYTES", 1 if n == 50 else 1 << 30)
    check_banded(rng, dtype, (2,), n, below, above, 3)


@HEAVY
@pytest.mark.parametrize(("n", "reach"), [(2_000_001, 1), (100_001, 20)])
def test_cyclic_reduction_takes_little_memory(gpu, rng, monkeypatch, n, reach):
    host = moderate(rng, (2 * reach + 1, n), nr.float32)
    host[reach] += 8 * reach * np.abs(host).max()
    band, b = nr.asarray(host), nr.ones(n, nr.float32)
    monkeypatch.setattr(banded, "_sweep", None)
    before = nr.memory_stats(gpu)["bytes_in_use"]
    monkeypatch.setattr(b.runtime.stats, "peak_bytes", before)
    x = nr.linalg.solve_banded((reach, reach), band, b)
    assert nr.memory_stats(gpu)["peak_bytes"] - before <= 5 * (band.nbytes + b.nbytes)
    exact = scipy.linalg.solve_banded((reach, reach), np.float64(host), np.ones(n))
    np.testing.assert_allclose(x.numpy(), exact, 1e-4)


@pytest.mark.parametrize(
    ("n", "is_reduced"), [(8000, False), pytest.param(10**6, True, marks=[HEAVY, pytest.mark.wide])]
)
def test_a_long_band_that_needs_pivoting(device, rng, monkeypatch, n, is_reduced):
    monkeypatch.setattr(banded, "_LONG", 1 if is_reduced else n + 1)
    band, x = np.array([[1.0], [0], [-1]]) * np.ones(n), rng.integers(-9, 10, n)
    b = np.append(x[1:], 0) - np.append(0, x[:-1])
    dtype = nr.float64 if is_reduced else nr.float32
    got = nr.linalg.solve_banded((1, 1), band.astype(dtype), b.astype(dtype))
    assert np.abs(got.numpy() - x).max() < 1e-6


@pytest.mark.parametrize("n", [60, pytest.param(50_000, marks=HEAVY)])
def test_a_long_band_that_is_singular_or_badly_scaled(device, monkeypatch, n):
    monkeypatch.setattr(banded, "_LONG", 1)
    band, b = np.float32([[-1], [2], [-1]]).repeat(n, 1), np.ones(n, np.float32)
    band[1, [0, -1]] = 1
    with pytest.raises(nr.linalg.LinAlgError, match="solve_banded: the matrix is singular"):
        nr.linalg.solve_banded((1, 1), band, b)
    band[1] = 3
    band[1, [0, -1]] = b[[0, -1]] = 1e30  # how boundary values are often imposed
    np.testing.assert_allclose(nr.linalg.solve_banded((1, 1), band, b).numpy(), 1, 1e-5)


@pytest.mark.wide
@HEAVY
def test_wide_bands_and_long_batches(device, rng):
    check_banded(rng, nr.float32, (), 1500, 200, 150, 3)
    check_banded(rng, nr.float64, (), 3000, 40, 31, 2)
    check_banded(rng, nr.float64, (20_000,), 12, 2, 1, 1)


@pytest.mark.parametrize("n", [3, 70])
def test_a_singular_matrix_is_named(device, n):
    a = np.tile(np.eye(n, dtype=np.float32), (20, 1, 1))
    a[[11, 15], -1, -1] = 0
    b = np.ones(n, np.float32)
    calls = {
        "solve": lambda a: nr.linalg.solve(a, b),
        "inv": nr.linalg.inv,
        "solve_triangular": lambda a: nr.linalg.solve_triangular(a, b),
        "lu_solve": lambda a: nr.linalg.lu_solve(nr.linalg.lu_factor(a), b),
        "cho_solve": lambda a: nr.linalg.cho_solve((a, True), b),
        "solve_banded": lambda a: nr.linalg.solve_banded((0, 0), a.sum(-2, keepdims=True), b),
    }
    for name, call in calls.items():
        with pytest.raises(nr.linalg.LinAlgError, match=f"{name}: .* batch index 11 is singular"):
            call(a)
        with pytest.raises(nr.linalg.LinAlgError, match=f"{name}: the matrix is singular"):
            call(a[11])


@every_dtype
def test_a_repeated_row_is_singular(device, dtype):
    with pytest.raises(nr.linalg.LinAlgError):
        nr.linalg.solve(nr.asarray([[1, 2], [2, 4]], dtype=dtype), nr.ones(2, dtype))


@pytest.mark.parametrize("pivot", [-1, 3, 2**31 - 1])
def test_stray_pivots_are_refused(device, pivot):
    with pytest.raises(IndexError, match="lu_solve: the pivots run from"):
        nr.linalg.lu_solve((nr.eye(3, dtype=nr.float32), [0, pivot, 2]), nr.ones(3, nr.float32))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda a: nr.linalg.solve(a, a[:2]), nr.ShapeError, r"needs b of shape \(3,\)"),
        (lambda a: nr.linalg.solve(a, 1.0), nr.ShapeError, "needs b of shape"),
        (lambda a: nr.linalg.solve([a, a], [a, a, a]), nr.ShapeError, "batch axes"),
        (lambda a: nr.linalg.solve_triangular(a, a, "H"), ValueError, "trans must be one of"),
        (lambda a: nr.linalg.lu_solve(a, a), TypeError, r"pair \(lu, pivots\)"),
        (lambda a: nr.linalg.lu_solve((a, a[0]), a), TypeError, "must be integers"),
        (lambda a: nr.linalg.lu_solve((a, [0]), a), nr.ShapeError, "need pivots of shape"),
        (lambda a: nr.linalg.solve_banded((1, 2), a, a), nr.ShapeError, r"\(\.\.\., 4, n\)"),
        (lambda a: nr.linalg.solve_banded((-1, 3), a, a), ValueError, "negative"),
        (lambda a: nr.linalg.matrix_power(a, 0.5), TypeError, "matrix_power: n"),
        (lambda a: nr.linalg.cross(a, a[:, :2]), nr.ShapeError, "3 and 2 elements"),
        (lambda a: nr.linalg.khatri_rao(a, a[:, :2]), nr.ShapeError, "equally many columns"),
        (lambda a: nr.linalg.vector_norm(a, ord="fro"), ValueError, "ord must be a number"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call(nr.eye(3))


@pytest.mark.parametrize("n", [0, 1, 2, 13])
def test_integer_powers_are_exact_and_fresh(device, n):
    host = np.int32([[[1, 1], [1, 0]], [[2, -1], [0, 1]]])
    a = nr.asarray(host)
    got = nr.linalg.matrix_power(a, n)
    np.testing.assert_array_equal(got.numpy(), np.linalg.matrix_power(host, n), strict=True)
    assert not nr.shares_memory(got, a)


@pytest.mark.parametrize("order", [2, 1, 0, 3, 0.5, -2, np.inf, -np.inf])
def test_vector_norm_neither_overflows_nor_underflows(device, order):
    rows = [[3e30, -4e30], [3e-30, 4e-30], [0, 0], [0, 2], [np.inf, 1], [np.nan, 1]]
    with np.errstate(all="ignore"):
        exact = np.linalg.vector_norm(rows, axis=1, ord=order)
    got = nr.linalg.vector_norm(np.float32(rows), axis=1, ord=order)
    np.testing.assert_allclose(got.numpy(), exact.astype(np.float32), 1e-6, strict=True)


@every_dtype
def test_the_euclidean_norm_at_every_scale(device, rng, dtype):
    limits = np.finfo(dtype)
    scales = np.ldexp(1.0, np.arange(limits.minexp + 12, limits.maxexp - 8))[:, None]
    x = moderate(rng, (len(scales), 33), dtype)
    got = nr.linalg.vector_norm((x * scales).astype(dtype), axis=1, keepdims=True)
    assert got.dtype == limits.dtype
    exact = np.linalg.vector_norm(factors.precisely(x), axis=1, keepdims=True)
    np.testing.assert_allclose(got.numpy() / scales, exact, 4 * limits.eps)
