"""Eigenvalues, singular values and Schur forms, judged by their residuals on hard matrices."""

import numpy as np
import pytest
import scipy.linalg

import numrpy as nr
from tests.support.factors import DTYPES, adjoint, precisely
from tests.support.spectra import (
    assert_orthonormal,
    assert_small,
    general_family,
    hermitian_family,
    limit,
    stacked,
    unitary,
)
from tests.support.values import moderate


def heavy(*values):
    return pytest.param(*values, marks=pytest.mark.hardware)


# Past 32 rows, or 16 of complex128, a matrix takes several tiles or windows.
SIZES = pytest.mark.parametrize(
    ("dtype", "n"),
    [
        *[(nr.float32, n) for n in (1, 2, 3, 7, 35)],
        *[(nr.complex128, n) for n in (2, 5)],
        *[heavy(dtype, n) for dtype in DTYPES for n in (4, 16, 17, 32, 33, 100)],
        heavy(nr.float32, 300),
    ],
    ids=str,
)


@SIZES
def test_eigh(device, rng, dtype, n):
    family = hermitian_family(rng, n, dtype)
    x, a = stacked(family, dtype)
    values, vectors = map(precisely, nr.linalg.eigh(x))
    assert (np.diff(values) >= 0).all()
    assert_orthonormal(vectors, limit(dtype, n), family)
    assert_small(a @ vectors - vectors * values[:, None], a, limit(dtype, n), family)
    exact = np.linalg.eigvalsh(a)[:, None]
    assert_small(precisely(nr.linalg.eigvalsh(x))[:, None] - exact, exact, limit(dtype, n), family)


def check_svd(x, a, full_matrices, names=None):
    (m, n), bound = a.shape[-2:], limit(x.dtype, max(a.shape[-2:]))
    u, s, vh = map(precisely, nr.linalg.svd(x, full_matrices=full_matrices))
    k = min(m, n)
    assert (u.shape[-1], vh.shape[-2]) == ((m, n) if full_matrices else (k, k))
    assert (np.diff(s) <= 0).all() and (s >= 0).all()
    assert_orthonormal(u, bound, names)
    assert_orthonormal(adjoint(vh), bound, names)
    assert_small(u[..., :k] * s[:, None] @ vh[:, :k] - a, a, bound, names)
    assert_small(precisely(nr.linalg.svdvals(x))[:, None] - s[:, None], s[:, None], bound, names)


@SIZES
def test_svd(device, rng, dtype, n):
    family = general_family(rng, n, dtype)
    check_svd(*stacked(family, dtype), True, family)


@pytest.mark.parametrize("full_matrices", [False, True])
@pytest.mark.parametrize(
    ("dtype", "m", "n"),
    [
        *[(nr.float32, *shape) for shape in [(7, 3), (3, 7), (1, 6), (40, 5)]],
        *[heavy(dtype, *shape) for dtype in DTYPES for shape in [(12, 9), (45, 130), (500, 40)]],
    ],
    ids=str,
)
def test_rectangular_svd_completes_its_bases(device, rng, dtype, m, n, full_matrices):
    noise = precisely(moderate(rng, (m, n), dtype))
    family = {"random": noise, "zero": 0 * noise, "rank one": noise[:, :1] * noise[:1]}
    check_svd(*stacked(family, dtype), full_matrices, family)


def assert_quasi_triangular(t):
    """Returns where the 2x2 blocks start."""
    blocks = np.diagonal(t, -1, -2, -1) != 0
    assert not np.tril(t, -2).any()
    assert not (blocks if t.dtype.kind == "c" else blocks[:, 1:] & blocks[:, :-1]).any()
    return blocks


@SIZES
def test_schur(device, rng, dtype, n):
    family = general_family(rng, n, dtype)
    x, a = stacked(family, dtype)
    result = nr.linalg.schur(x)
    t, z = map(precisely, result)
    blocks = assert_quasi_triangular(t)
    main, above, below = (np.diagonal(t, k, -2, -1) for k in (0, 1, -1))
    assert (main[:, 1:] == main[:, :-1])[blocks].all()
    assert (np.sign(above[blocks]) == -np.sign(below[blocks])).all()
    for t, z in (map(precisely, result), map(precisely, nr.linalg.rsf2csf(*result))):
        assert_orthonormal(z, limit(dtype, n), family)
        assert_small(z @ t @ adjoint(z) - a, a, limit(dtype, n), family)
    assert t.dtype.kind == "c" and not np.tril(t, -1).any()


@SIZES
def test_eig(device, rng, dtype, n):
    family = general_family(rng, n, dtype)
    x, a = stacked(family, dtype)
    values, vectors = map(precisely, nr.linalg.eig(x))
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=-2), 1, limit(dtype, n))
    assert_small(a @ vectors - vectors * values[:, None], a, limit(dtype, n), family)
    if dtype.kind == "f":
        upper = values.imag > 0
        assert (np.roll(values, -1, -1)[upper] == values[upper].conj()).all()
        assert (np.roll(vectors, -1, -1).mT[upper] == vectors.mT[upper].conj()).all()
        is_real = (values.imag == 0) & (values != 0)
        assert not vectors[:-1].mT[is_real[:-1]].imag.any()  # a tiny pair may underflow
    # These have well-conditioned eigenvalues, some only after balancing, or reveal them exactly.
    values = dict(zip(family, precisely(nr.linalg.eigvals(x)), strict=True))
    for name in ("unitary", "cycle", "skew", "hermitian", "unbalanced", "jordan", "lower shift"):
        exact = np.linalg.eigvals(a[list(family).index(name)])
        distances = np.abs(values[name][:, None] - exact)
        worst = max(distances.min(0).max(), distances.min(1).max())
        assert worst <= 10 * limit(dtype, n) * np.abs(exact).max(), name


@SIZES
def test_qz(device, rng, dtype, n):
    family = general_family(rng, n, dtype)
    x, a = stacked(family, dtype)
    names = list(family)
    # Singular and badly scaled matrices come on either side, and on both.
    for y, b in ((x[:1], a[:1]), (nr.roll(x, 1, 0), np.roll(a, 1, 0))):
        y, b = nr.broadcast_to(y, x.shape), np.broadcast_to(b, a.shape)
        aa, bb, q, z = map(precisely, nr.linalg.qz(x, y))
        blocks = assert_quasi_triangular(aa)
        assert not np.tril(bb, -1).any() and not np.diagonal(bb, 1, -2, -1)[blocks].any()
        assert (np.diagonal(bb, 0, -2, -1) == np.abs(np.diagonal(bb, 0, -2, -1))).all()
        for factor in (q, z):
            assert_orthonormal(factor, limit(dtype, n), names)
        assert_small(q @ aa @ adjoint(z) - a, a, limit(dtype, n), names)
        assert_small(q @ bb @ adjoint(z) - b, b, limit(dtype, n), names)


def test_qz_keeps_blocks_for_complex_pairs_alone_and_finds_infinite_eigenvalues(device, rng):
    a, b = rng.standard_normal((2, 9, 9)).astype(np.float32)
    b[:, [2, 6]] = 0
    aa, bb, _, _ = map(precisely, nr.linalg.qz(a, b))
    exact = scipy.linalg.eigvals(precisely(a), precisely(b))
    assert np.count_nonzero(np.diagonal(aa, -1)) == (exact.imag > 0).sum() > 0
    assert (np.diagonal(bb) < 1e-5).sum() == 2


@pytest.mark.parametrize("count", [40, heavy(5000)])
@pytest.mark.parametrize("decades", [0, 20])
def test_qz_of_sparse_pencils_that_are_singular_or_nearly(device, rng, count, decades):
    shape = (2, count, 4, 4)
    entries = rng.integers(-1, 2, shape) * (rng.random(shape) < 0.7)
    a, b = (entries * 10 ** rng.uniform(-decades, decades / 2, shape)).astype(np.float32)
    aa, bb, q, z = map(precisely, nr.linalg.qz(a, b))
    assert_quasi_triangular(aa)
    for form, given in ((aa, precisely(a)), (bb, precisely(b))):
        assert_small(q @ form @ adjoint(z) - given, given, limit(nr.float32, 4))


@pytest.mark.wide
def test_complex_output_of_real_matrices(device, rng):
    a, b = rng.standard_normal((2, 5, 5))
    t, z = map(precisely, nr.linalg.schur(a, output="complex"))
    aa, bb, q, right = map(precisely, nr.linalg.qz(a, b, output="complex"))
    assert not np.tril([t, aa, bb], -1).any()
    rebuilt = [z @ t @ adjoint(z), q @ aa @ adjoint(right), q @ bb @ adjoint(right)]
    np.testing.assert_allclose(rebuilt, [a, a, b], atol=1e-13)


def test_rsf2csf_follows_scipy(device, rng):
    t, z = scipy.linalg.schur(rng.standard_normal((7, 7)).astype(np.float32))
    for got, expected in zip(nr.linalg.rsf2csf(t, z), scipy.linalg.rsf2csf(t, z), strict=True):
        np.testing.assert_allclose(got.numpy(), expected, atol=1e-5)
    with pytest.raises(nr.linalg.LinAlgError, match="not in real Schur form"):
        nr.linalg.rsf2csf(z, z)


@pytest.mark.wide
def test_eigh_reads_one_triangle(device, rng):
    a = moderate(rng, (5, 5), nr.complex128)
    for triangle, part in (("L", np.tril), ("U", np.triu)):
        given = np.where(part(np.ones((5, 5))) > 0, a, np.nan)
        got = nr.linalg.eigvalsh(given, UPLO=triangle).numpy()
        np.testing.assert_allclose(got, np.linalg.eigvalsh(a, triangle), atol=1e-13)


def test_small_roots_of_a_companion_matrix_keep_their_digits(device):
    roots = np.array([1e-9, 1e-3, 1, 1e4])
    got = nr.linalg.eigvals(scipy.linalg.companion(np.poly(roots)).astype(np.float32)).numpy()
    np.testing.assert_allclose(np.sort(got.real), roots, rtol=1e-4)


def test_a_repeated_eigenvalue_keeps_independent_vectors(device, rng):
    q = unitary(rng, 6, nr.float32)
    a = (q * [2, 2, 2, 5, 5, 7] @ q.T).astype(np.float32)
    assert np.linalg.cond(precisely(nr.linalg.eig(a).eigenvectors)) < 100


ITERATIONS = "svd svdvals eigh eigvalsh eig eigvals schur sqrtm logm signm".split()


@pytest.mark.parametrize("poison", [np.nan, np.inf])
@pytest.mark.parametrize("name", [*ITERATIONS, "qz"])
def test_entries_that_are_not_finite_are_refused(device, rng, name, poison):
    a = moderate(rng, (2, 3, 4, 4), nr.float32)
    clean = [a.copy()] if name == "qz" else []
    a[1, 2, 3, 0] = poison
    with pytest.raises(nr.linalg.LinAlgError, match=rf"{name}: .* index \(1, 2\) holds a NaN"):
        getattr(nr.linalg, name)(*clean, a)


@pytest.mark.parametrize("n", [6, 35])
def test_an_iteration_that_runs_out_names_its_matrix(gpu, rng, monkeypatch, n):
    from numrpy.backends.gpu import jacobi, schur

    monkeypatch.setattr(jacobi, "MAX_SWEEPS", 2)
    monkeypatch.setattr(schur, "_MAX_STALLS", -n)
    a = np.stack([np.eye(n, dtype=np.float32)] * 8)
    a[5] = moderate(rng, (n, n), nr.float32)
    ours = [nr.linalg.eigh] if gpu.backend == "webgpu" else []  # on CUDA it is cuSOLVER's
    for function in (*ours, nr.linalg.svd, nr.linalg.schur):
        with pytest.raises(nr.linalg.LinAlgError, match="index 5 did not converge"):
            function(a)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: nr.linalg.svd(x[0]), nr.ShapeError, r"svd: shape \(3,\) is no matrix"),
        (lambda x: nr.linalg.eig(x), nr.ShapeError, r"eig: shape \(2, 3\) is not square"),
        (lambda x: nr.linalg.eigh(x[:, :2], "X"), ValueError, "eigh: UPLO must be"),
        (lambda x: nr.linalg.schur(x[:, :2], "upper"), ValueError, "schur: output must be"),
        (lambda x: nr.linalg.qz(x[:, :2], x), nr.ShapeError, "qz: shapes .* differ"),
        (lambda x: nr.linalg.lstsq(x, x[0]), nr.ShapeError, "b needs 2 rows"),
        (lambda x: nr.linalg.pinv(x, 0.1, rtol=0.1), ValueError, "both rcond and rtol"),
        (lambda x: nr.linalg.norm(x, 3), ValueError, "norm: ord must be"),
        (lambda x: nr.linalg.norm(x, "fro", 0), ValueError, "not defined over the axes"),
        (lambda x: nr.linalg.cond(x, 1), nr.ShapeError, "cond: .* not square"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call(nr.ones((2, 3)))


@pytest.mark.hardware
def test_more_matrices_than_a_grid_axis_holds(gpu, rng):
    x, a = stacked(dict(enumerate(moderate(rng, (70_001, 3, 3), nr.float32))), nr.float32)
    check_svd(x, a, True)
    values, vectors = map(precisely, nr.linalg.eig(x))
    assert_small(a @ vectors - vectors * values[:, None], a, limit(nr.float32, 3))


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_svd_through_cusolver(cuda, rng, monkeypatch, dtype):
    monkeypatch.setattr("numrpy.backends.cuda.spectral._suits_jacobi_svd", lambda *sizes: False)
    family = general_family(rng, 20, dtype)
    check_svd(*stacked(family, dtype), True, family)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.hardware
def test_eigh_of_one_large_matrix(device, rng, dtype):
    a = moderate(rng, (300, 300), dtype)
    a = a + adjoint(a)
    values, vectors = map(precisely, nr.linalg.eigh(a, UPLO="U"))
    assert_orthonormal(vectors, limit(dtype, 300))
    assert_small(precisely(a) @ vectors - vectors * values, precisely(a), limit(dtype, 300))


@pytest.mark.parametrize(
    ("name", "multiple"), [("eigh", 5), ("svd", 8), ("schur", 5), ("eig", 20), ("expm", 9)]
)
@pytest.mark.parametrize("n", [48, heavy(256)])
def test_workspace(gpu, rng, name, multiple, n):
    """Results included; those of `eig` are complex."""
    x = nr.asarray(moderate(rng, (4, n, n), nr.float32))
    stats = x.runtime.stats
    before = stats.peak_bytes = stats.bytes_in_use
    getattr(nr.linalg, name)(x)
    assert stats.peak_bytes - before <= multiple * x.nbytes


def test_stacked_least_squares_of_subnormal_matrices():
    a, b = (np.array([x, x]) * 2.0**-1030 for x in ([[1, 2], [3, 5], [1, 1]], [[1], [2], [4]]))
    solution = nr.linalg.lstsq(*(nr.asarray(x, device="cpu") for x in (a, b))).solution
    np.testing.assert_allclose(solution.numpy(), [[[7], [-11 / 3]]] * 2, rtol=1e-9)
