"""Functions of matrices, and what is built on the SVD, on the inputs that break simple methods."""

import math

import mpmath
import numpy as np
import pytest
import scipy.linalg

import numrpy as nr
from tests.support.factors import DTYPES, adjoint, precisely
from tests.support.process import run_python
from tests.support.spectra import assert_small, limit, stacked, unitary
from tests.support.values import moderate

SIZES = pytest.mark.parametrize(
    ("dtype", "n"),
    [
        (nr.float32, 5),
        (nr.complex128, 5),
        *[pytest.param(d, n, marks=pytest.mark.hardware) for d in DTYPES for n in (1, 2, 50)],
    ],
    ids=str,
)


def right_half_plane(rng, n, dtype):
    """Matrices whose principal functions are well conditioned, though their eigenvalues are not."""
    q, noise = unitary(rng, n, dtype), precisely(moderate(rng, (n, n), dtype)) / math.sqrt(n)
    jordan = 2 * np.eye(n) + np.eye(n, k=1)
    return {
        "random": 3 * np.eye(n) + noise,
        "identity": np.eye(n),
        "repeated": q * (1.0 + np.arange(n) % 2) @ adjoint(q),
        "jordan": jordan,
        "hidden jordan": q @ jordan @ adjoint(q),
        "large": 1e20 * (3 * np.eye(n) + noise),
        "small": 1e-20 * (3 * np.eye(n) + noise),
    }


@SIZES
def test_roots_logarithms_and_powers(device, rng, dtype, n):
    family = right_half_plane(rng, n, dtype)
    x, a = stacked(family, dtype)
    results = nr.linalg.sqrtm(x), nr.linalg.logm(x), nr.linalg.fractional_matrix_power(x, -4 / 3)
    assert [result.dtype for result in results] == [dtype] * 3
    root, logarithm, power = map(precisely, results)
    assert (np.trace(root, axis1=-2, axis2=-1).real > 0).all()
    assert_small(root @ root - a, a, limit(dtype, n), family)
    shift = np.trace(logarithm, axis1=-2, axis2=-1).real[:, None, None] / n
    rebuilt = np.exp(shift) * scipy.linalg.expm(logarithm - shift * np.eye(n))
    # A logarithm of 46 has that much more rounding error to pass on.
    assert_small(rebuilt - a, a, 4 * limit(dtype, n), family)
    product = np.linalg.matrix_power(power, 3) @ np.linalg.matrix_power(a, 4)
    assert_small(product - np.eye(n), np.eye(n), 8 * limit(dtype, n), family)


@SIZES
def test_expm(device, rng, dtype, n):
    noise = precisely(moderate(rng, (n, n), dtype))
    family = {
        "zero": 0 * noise,
        "small": 1e-6 * noise,
        "random": noise / math.sqrt(n),
        "skew": 2 * (noise - adjoint(noise)) / math.sqrt(n),
        "nilpotent": 3 * np.eye(n, k=1),
        "stiff": 4 * (np.eye(n, k=1) + np.eye(n, k=-1) - 2 * np.eye(n)),
    }
    x, a = stacked(family, dtype)
    exact = scipy.linalg.expm(a)
    assert_small(precisely(nr.linalg.expm(x)) - exact, exact, limit(dtype, n), family)


def test_expm_does_not_overscale_or_hang(device):
    a = np.float32([[[1, 1e4], [0, -1]], [[-49, 24], [-64, 31]], [[-1e30, 0], [0, -1e30]]])
    a = np.concatenate([a, np.float32([[[1, np.nan], [0, 1]]])])
    got = precisely(nr.linalg.expm(a))
    exact = np.array([mpmath.expm(mpmath.matrix(m.tolist())).tolist() for m in a[:2]], float)
    np.testing.assert_allclose(got[0], exact[0], rtol=1e-6)
    np.testing.assert_allclose(got[1], exact[1], rtol=2e-4)  # its condition number is 440
    assert not got[2].any() and np.isnan(got[3]).all()


def test_expm_of_a_stiff_triangle_keeps_its_slow_mode(device):
    a = np.float32([[[-1e9, 1e9], [0, -1]], [[-1, 0], [1e5, -1e5]], [[0, 1], [-1, 0]]])
    exact = np.array([mpmath.expm(mpmath.matrix(m.tolist())).tolist() for m in a], float)
    np.testing.assert_allclose(nr.linalg.expm(a).numpy(), exact, rtol=1e-5)


@SIZES
def test_signm(device, rng, dtype, n):
    q, signs = unitary(rng, n, dtype), np.where(np.arange(n) < n // 2, -1.0, 1.0)
    basis = np.eye(n) + 0.2 * precisely(moderate(rng, (n, n), dtype)) / math.sqrt(n)
    chains = 2 * np.diag(signs) + np.eye(n, k=1) * (signs[:, None] == signs)
    with_zeros = signs * (np.arange(n) % 3 != 1)
    family = {"defective": basis @ chains @ np.linalg.inv(basis)}
    family["singular"] = q * with_zeros * 3 @ adjoint(q)
    exact = np.stack([basis * signs @ np.linalg.inv(basis), q * with_zeros @ adjoint(q)])
    got = nr.linalg.signm(stacked(family, dtype)[0])
    assert got.dtype == dtype
    assert_small(precisely(got) - exact, exact, limit(dtype, n), family)


@SIZES
def test_funm(device, rng, dtype, n):
    q, pairs = unitary(rng, n, dtype), np.eye(n, k=1) * (np.arange(n) % 2)
    blocks = np.diag(np.arange(n) // 2 * 4 / n) + pairs
    skewed = np.eye(n) + 0.5 * np.eye(n, k=1)
    oblique = skewed * (np.arange(n) % 2) @ np.linalg.inv(skewed)
    family = {
        "random": precisely(moderate(rng, (n, n), dtype)) / math.sqrt(n),
        "oblique projector": oblique,
        "hidden oblique projector": q @ oblique @ adjoint(q),
        "repeated": q * (np.arange(n) % 2) @ adjoint(q),
        "jordan blocks": blocks,
        "hidden jordan blocks": q @ blocks @ adjoint(q),
        "nilpotent": pairs,
    }
    x, a = stacked(family, dtype)
    got, exact = nr.linalg.funm(x, nr.sin), scipy.linalg.sinm(a)
    assert got.dtype == dtype
    assert_small(precisely(got) - exact, exact, limit(dtype, n), family)


@pytest.mark.wide
def test_funm_keeps_clear_of_singularities_and_refuses_what_it_cannot_do(device):
    jordan = np.complex128(0.5 * np.eye(3) + np.eye(3, k=1))
    exact = [[math.log(0.5), 2, -2], [0, math.log(0.5), 2], [0, 0, math.log(0.5)]]
    np.testing.assert_allclose(nr.linalg.funm(jordan, nr.log).numpy(), exact, atol=1e-12)
    with pytest.raises(nr.linalg.LinAlgError, match="too close together"):
        nr.linalg.funm(jordan, nr.abs)
    with pytest.raises(nr.linalg.LinAlgError, match="function is not finite"):
        nr.linalg.funm(jordan - 0.5 * np.eye(3), nr.log)
    with pytest.raises(nr.ShapeError, match="element by element"):
        nr.linalg.funm(jordan, nr.sum)


@pytest.mark.parametrize(
    "dtype", [nr.float32, pytest.param(nr.float64, marks=pytest.mark.hardware)], ids=str
)
def test_a_nilpotent_matrix_has_no_root_though_rounding_hides_its_zeros(device, dtype):
    for nilpotent in (
        [[1, -1, 0], [1, -1, 0], [0, 0, 1]],
        [[5, -3, 2], [15, -9, 6], [10, -6, 4]],
        [[2, 2, -2], [5, 1, -3], [1, 5, -3]],
    ):
        a = np.stack([np.ones((3, 3)), nilpotent]).astype(dtype)
        for root in (nr.linalg.sqrtm, lambda x: nr.linalg.fractional_matrix_power(x, 0.3)):
            with pytest.raises(nr.linalg.LinAlgError, match="index 1 has a defective zero"):
                root(a)


def test_a_negative_eigenvalue_makes_the_result_complex(device):
    a = np.float32([[1, 2, 0], [3, -4, 1], [0, -5, -1]]) - 4 * np.eye(3, dtype=np.float32)
    for name, arguments in (("sqrtm", ()), ("logm", ()), ("fractional_matrix_power", (0.3,))):
        got = getattr(nr.linalg, name)(a, *arguments)
        assert got.dtype == nr.complex64
        np.testing.assert_allclose(
            got, getattr(scipy.linalg, name)(precisely(a), *arguments), atol=2e-5
        )


@pytest.mark.parametrize("n", [3, 8, 20])
def test_roots_of_low_rank_matrices_are_real_and_accurate(device, n):
    rows = np.stack([np.ones(n), np.arange(1, n + 1), np.zeros(n)])[:, None]
    a, traces = np.float32(np.ones((n, 1)) * rows), np.maximum(rows.sum(-1, keepdims=True), 1)
    for got, power in ((nr.linalg.sqrtm(a), 0.5), (nr.linalg.fractional_matrix_power(a, 0.3), 0.3)):
        assert got.dtype == nr.float32
        exact = a * traces ** (power - 1)
        assert_small(precisely(got) - exact, exact, limit(nr.float32, n))
    graded = nr.linalg.sqrtm(np.diag(np.float32([4, 1e-20, 0])))
    np.testing.assert_allclose(graded, np.diag([2, 1e-10, 0]), rtol=1e-6)


def test_singular_matrices(device):
    projector, shift = np.float32([[[1, 1, 1], [0, 0, 0], [0, 0, 0]], np.eye(3, k=1)])
    np.testing.assert_allclose(nr.linalg.sqrtm(4 * projector), 2 * projector, atol=1e-6)
    power = nr.linalg.fractional_matrix_power(8 * projector, 1 / 3)
    np.testing.assert_allclose(power, 2 * projector, atol=1e-5)
    with pytest.raises(nr.linalg.LinAlgError, match=r"sqrtm: .* index 1 has a defective zero"):
        nr.linalg.sqrtm(np.stack([projector, shift]))
    with pytest.raises(nr.linalg.LinAlgError, match="logm: the matrix is singular"):
        nr.linalg.logm(projector)
    with pytest.raises(nr.linalg.LinAlgError, match="no negative power"):
        nr.linalg.fractional_matrix_power(projector, -0.5)
    for order in (None, 1, "nuc"):
        got = nr.linalg.cond(np.stack([0 * shift, shift, np.eye(3, dtype=np.float32)]), order)
        assert got.tolist() == [math.inf, math.inf, 9 if order == "nuc" else 1]


@pytest.mark.parametrize("shape", [(0, 0), (0, 3, 3), (2, 0, 0)])
def test_empty_matrices(device, shape):
    x, linalg = nr.zeros(shape, nr.float32), nr.linalg
    squares = [linalg.sqrtm(x), linalg.logm(x), linalg.signm(x), linalg.funm(x, nr.sin)]
    squares += [linalg.fractional_matrix_power(x, 0.5), *linalg.schur(x), *linalg.qz(x, x)]
    assert {(each.shape, each.dtype) for each in squares} == {(shape, nr.float32)}
    for results in (linalg.eig(x), linalg.eigh(x)):
        assert [each.shape for each in results] == [shape[:-1], shape]
    assert linalg.rsf2csf(x, x).T.shape == shape
    assert linalg.svd(nr.zeros((2, 0), nr.float32)).U.tolist() == [[1, 0], [0, 1]]


def test_rank_deficient_least_squares(device, rng):
    a = (rng.standard_normal((2, 9, 3)) @ rng.standard_normal((2, 3, 6))).astype(np.float32)
    b = rng.standard_normal((9, 2)).astype(np.float32)
    exact = np.linalg.pinv(precisely(a), rtol=1e-5)
    np.testing.assert_allclose(nr.linalg.pinv(a), exact, atol=1e-5)
    solution, residuals, rank, _ = nr.linalg.lstsq(a, b)
    np.testing.assert_allclose(solution, exact @ b, atol=1e-5)
    assert (rank.tolist(), residuals.shape) == ([3, 3], (2, 0))
    np.testing.assert_allclose(nr.linalg.lstsq(a[0], b).solution, exact[0] @ b, atol=1e-5)


def test_tolerances(device):
    a = np.stack([np.diag(np.float32([4, -1e-2, 1e-4]))] * 2)
    assert nr.linalg.matrix_rank(a, rtol=[1e-3, 1e-6]).tolist() == [2, 3]
    assert nr.linalg.matrix_rank(a, tol=0.1, hermitian=True).tolist() == [1, 1]
    inverse = nr.linalg.pinv(a, rtol=1e-3, hermitian=True)
    np.testing.assert_allclose(inverse[1], np.diag([0.25, -100, 0]), rtol=1e-6)


@pytest.mark.wide
def test_polar_on_the_left(device, rng):
    a = moderate(rng, (4, 6), nr.complex128)
    for got, exact in zip(nr.linalg.polar(a, "left"), scipy.linalg.polar(a, "left"), strict=True):
        np.testing.assert_allclose(got, exact, atol=1e-13)


def test_scikit_learn_fits_pca_and_ridge_on_the_device(device):
    """In a fresh process, since SCIPY_ARRAY_API must be set before SciPy is imported."""
    code = """
        import sys, numpy as np, numrpy as nr, sklearn
        from sklearn.datasets import load_diabetes
        from sklearn.decomposition import PCA
        from sklearn.linear_model import Ridge

        def analyse(x, y):
            for solver in ("full", "covariance_eigh"):
                scores = PCA(4, svd_solver=solver).fit_transform(x)
                yield scores
            yield Ridge(0.1, solver="svd").fit(scores, y).predict(scores)

        table, target = (each.astype(np.float32) for each in load_diabetes(return_X_y=True))
        expected = list(analyse(table.astype(np.float64), target))
        sklearn.set_config(array_api_dispatch=True)
        x, y = (nr.asarray(each, device=sys.argv[1]) for each in (table, target))
        results = list(analyse(x, y))
        assert nr.memory_stats(x.device)["bytes_to_host"] < 1000  # flags alone
        for result, exact in zip(results, expected, strict=True):
            assert isinstance(result, nr.Tensor) and result.device == x.device
            np.testing.assert_allclose(result.numpy(), exact, atol=1e-4 * abs(exact).max())
    """
    run_python(code, device, SCIPY_ARRAY_API="1")
