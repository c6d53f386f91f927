"""LU, Cholesky, QR and determinants, judged by their residuals."""

import numpy as np
import pytest
import scipy.linalg

import numrpy as nr
from tests.support import factors
from tests.support.factors import DTYPES, adjoint, assert_orthonormal, assert_small, precisely, size
from tests.support.values import moderate

every_dtype = pytest.mark.parametrize("dtype", DTYPES, ids=str)


def hard(rng, m, n, dtype):
    square = factors.nonsingular(rng, max(m, n), dtype)[:, :m, :n]
    return np.concatenate([square, factors.deficient(rng, m, n, dtype)])


def check_lu(a):
    packed, pivots = nr.linalg.lu_factor(a)
    assert (packed.dtype, pivots.dtype) == (a.dtype, nr.int32)
    (m, n), packed, swapped = a.shape[-2:], precisely(packed), precisely(a)
    lower = np.tril(packed, -1)[..., :m] + np.eye(m, min(m, n))
    for matrix, rows in zip(swapped, pivots.numpy(), strict=True):
        for i, other in enumerate(rows):
            assert other >= i
            matrix[[i, other]] = matrix[[other, i]]
    assert np.abs(lower).max() <= (1.4143 if a.dtype.kind == "c" else 1.0001)
    assert_small(lower @ np.triu(packed)[..., :n, :] - swapped, size(swapped), max(m, n), a.dtype)


def check_qr(a, mode="reduced"):
    q, r = nr.linalg.qr(a, mode)
    m, n = a.shape[-2:]
    assert q.shape[-2:] == (m, m if mode == "complete" else min(m, n))
    assert q.dtype == r.dtype == a.dtype
    assert_orthonormal(q)
    assert not np.tril(r.numpy(), -1).any()
    # Column by column, so that a large one hides no other.
    columns, errors = (x.mT[..., None] for x in (precisely(a), precisely(q) @ precisely(r) - a))
    assert_small(errors, size(columns), m, a.dtype)


def check_cholesky(a):
    factor = nr.linalg.cholesky(a)
    assert factor.dtype == a.dtype
    factor = precisely(factor)
    assert not np.triu(factor, 1).any()
    assert (factor.diagonal(0, -2, -1) == np.abs(factor.diagonal(0, -2, -1))).all()
    assert_small(factor @ adjoint(factor) - a, size(precisely(a)), a.shape[-1], a.dtype)


@every_dtype
@pytest.mark.parametrize("shape", [(1, 1), (7, 7), (67, 67), (40, 9), (9, 40)], ids=str)
def test_lu(device, rng, dtype, shape):
    check_lu(hard(rng, *shape, dtype))


@every_dtype
@pytest.mark.parametrize("shape", [(1, 1), (7, 7), (45, 45), (70, 33), (9, 40)], ids=str)
def test_qr(device, rng, dtype, shape):
    check_qr(hard(rng, *shape, dtype))


@every_dtype
@pytest.mark.parametrize("n", [1, 7, 40, 99, pytest.param(170, marks=pytest.mark.hardware)])
def test_cholesky(device, rng, dtype, n):
    random, grades = factors.positive_definite(rng, (n, n), dtype), np.logspace(-8, 8, n)
    far, i = float(np.finfo(dtype).max) ** 0.7, np.arange(1, n + 1)
    hilbert = scipy.linalg.hilbert(n) + 64 * np.finfo(dtype).eps * np.eye(n)
    lehmer = np.minimum.outer(i, i) / np.maximum.outer(i, i)
    stack = [random, random * far, random / far, grades[:, None] * random * grades, hilbert, lehmer]
    check_cholesky(np.stack(stack).astype(dtype))


def test_panels_that_take_several_workgroups_or_passes(device, rng):
    check_qr(moderate(rng, (2, 330, 40), nr.float32))
    check_qr(moderate(rng, (5000, 3), nr.float32))
    check_lu(moderate(rng, (1, 600, 40), nr.float32))


@pytest.mark.hardware
@every_dtype
@pytest.mark.parametrize(("count", "n"), [(1, 700), (3, 300), (9, 170), (300, 40), (70_000, 3)])
def test_large_matrices_and_stacks(device, rng, dtype, count, n):
    a = moderate(rng, (count, n, n), dtype)
    check_lu(a)
    check_qr(a)
    check_cholesky(factors.positive_definite(rng, a.shape, dtype))
    factors.assert_solves(a, nr.linalg.solve(a, a[..., :2] + 1), a[..., :2] + 1)


@pytest.mark.hardware
def test_tall_matrices(device, rng):
    check_qr(hard(rng, 700, 70, nr.float32))
    a = moderate(rng, (1, 200_000, 40), nr.float32)
    check_qr(a)
    check_lu(a)
    assert np.abs(precisely(nr.linalg.qr(a).Q[0]).T @ a[0] - np.linalg.qr(a[0], "r")).max() < 0.01


@pytest.mark.parametrize("dtype", [nr.float32, nr.complex64], ids=str)
@pytest.mark.parametrize("shape", [(2, 6, 4), (4, 6), (75, 35), (35, 75)], ids=str)
def test_qr_modes(device, rng, dtype, shape):
    a = moderate(rng, shape, dtype)
    check_qr(a, "complete")
    got = [nr.linalg.qr(a, "r"), *nr.linalg.qr(a, "raw")]
    for ours, numpys in zip(got, [np.linalg.qr(a, "r"), *np.linalg.qr(a, "raw")], strict=True):
        np.testing.assert_allclose(ours.numpy(), numpys, atol=2e-4, strict=True)


def test_q_is_unitary_where_scaling_makes_a_diagonal_subnormal(device):
    a = np.stack([np.eye(100, dtype=np.complex64)] * 4)
    a[:, 0, 1], a[:, 1, 1] = 1e25, 2e-29 + 2e-29j
    check_qr(a)


def test_qr_of_nothing_has_a_complete_basis(device):
    q, r = nr.linalg.qr(nr.zeros((2, 3, 0)), "complete")
    assert (q.tolist(), r.shape) == ([np.eye(3).tolist()] * 2, (2, 3, 0))
    with pytest.raises(ValueError, match=r"qr: mode must be one of .* not 'economic'"):
        nr.linalg.qr(nr.eye(2), "economic")


@pytest.mark.parametrize("n", [4, 70])
def test_cholesky_reads_one_triangle(device, rng, n):
    a = factors.positive_definite(rng, (2, n, n), nr.complex64)
    for upper, unread in ((False, np.tri(n, k=-1).T), (True, np.tri(n, k=-1))):
        got = nr.linalg.cholesky(np.where(unread, np.nan, a), upper=upper)
        np.testing.assert_allclose(got.numpy(), np.linalg.cholesky(a, upper=upper), atol=1e-4)


@pytest.mark.parametrize("n", [3, 100])
@pytest.mark.parametrize("bad", [-1, 0, np.nan])
def test_an_indefinite_matrix_is_named(device, n, bad):
    a = np.tile(np.eye(n, dtype=np.float32), (4, 5, 1, 1))
    a[2, 3, -2, -2] = a[3, 0, 0, 0] = bad
    with pytest.raises(np.linalg.LinAlgError, match=rf"cholesky: .* \(2, 3\) .* order {n - 1} "):
        nr.linalg.cholesky(a)
    with pytest.raises(nr.NumrpyError, match="cholesky: the matrix is not positive definite"):
        nr.linalg.cholesky(a[2, 3])


@pytest.mark.parametrize("n", [3, 70])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_non_finite_matrix_spoils_only_itself(device, rng, n, bad):
    a = moderate(rng, (3, n, n), nr.float32) + np.float32(n) * np.eye(n, dtype=np.float32)
    a[1, 1] = bad
    b = np.ones((n, 1), np.float32)
    for f in (nr.linalg.lu_factor, nr.linalg.qr, nr.linalg.slogdet):
        assert np.isfinite(f(a)[0].numpy()[::2]).all()
        assert not all(np.isfinite(each.numpy()[1]).all() for each in f(a)), f.__name__
    assert not np.isfinite(nr.linalg.det(a).numpy()[1])
    x = nr.linalg.solve(a, b)
    factors.assert_solves(a[::2], x[::2], b)
    assert np.isnan(x.numpy()[1]).any()


@every_dtype
@pytest.mark.parametrize("n", [5, 140])
def test_determinants(device, rng, dtype, n):
    a = np.linalg.qr(moderate(rng, (4, n, n), dtype)).Q * np.linspace(0.5, 1.6, n).astype(dtype)
    a[3, 1] = 0
    sign, logarithm = np.linalg.slogdet(precisely(a))
    got, tolerance = nr.linalg.slogdet(a), 30 * n * np.finfo(dtype).eps
    assert (got.sign.dtype, got.logabsdet.dtype) == (dtype, a.real.dtype)
    np.testing.assert_allclose(got.sign.numpy(), sign, tolerance)
    np.testing.assert_allclose(got.logabsdet.numpy(), logarithm, atol=tolerance)
    np.testing.assert_allclose(nr.linalg.det(a).numpy(), sign * np.exp(logarithm), tolerance)


@pytest.mark.parametrize("n", [4, 132])
def test_a_determinant_survives_partial_products_out_of_range(device, n):
    scales = np.repeat(np.float32([2.0**100, 2.0**-100]), n // 2)
    a = np.stack([np.diag(scales), np.diag(scales[::-1]), 2.0**100 * np.eye(n, dtype=np.float32)])
    np.testing.assert_allclose(nr.linalg.det(a).numpy(), [1, 1, np.inf], 1e-3)


def test_integers_and_narrow_floats_are_promoted(device):
    default = nr.zeros(()).dtype
    for dtype, wanted in [(nr.int8, default), (nr.bool, default), (nr.bfloat16, nr.float32)]:
        got = nr.linalg.inv(nr.eye(2, dtype=dtype))
        assert (got.dtype, got.tolist()) == (wanted, [[1, 0], [0, 1]])
    assert nr.linalg.solve(nr.eye(2, dtype=nr.float16), nr.ones(2, nr.complex64)).dtype == "F"


@pytest.mark.parametrize("name", ["cholesky", "inv", "det", "slogdet"])
def test_other_shapes_are_refused(device, name):
    with pytest.raises(nr.ShapeError, match=rf"{name}: shape \(2, 3\) is not square"):
        getattr(nr.linalg, name)(nr.ones((2, 3)))
    with pytest.raises(nr.ShapeError, match=rf"{name}: shape \(2,\) is no matrix"):
        getattr(nr.linalg, name)(nr.ones(2))


@pytest.mark.parametrize("name", ["lu_factor", "cholesky", "qr", "inv", "det"])
def test_the_operand_is_kept_and_the_workspace_is_small(device, rng, monkeypatch, name):
    host = factors.positive_definite(rng, (8, 96, 96), nr.float32)
    for a in (nr.asarray(host.copy()), nr.asarray(host.mT.copy()).mT):
        before = nr.memory_stats(device)["bytes_in_use"]
        monkeypatch.setattr(a.runtime.stats, "peak_bytes", before)
        getattr(nr.linalg, name)(a)
        assert nr.memory_stats(device)["peak_bytes"] - before <= 6 * a.nbytes
        assert np.array_equal(a.numpy(), host)
