"""Eigenvalues, singular values and norms of sparse matrices, against SciPy."""

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse as sp
import scipy.sparse.linalg as peer

import numrpy as nr
from tests.support.linear_systems import poisson, system

la = nr.sparse.linalg
hardware = pytest.mark.hardware
DTYPES = [
    "float32",
    *(pytest.param(x, marks=hardware) for x in ("float64", "complex64", "complex128")),
]


def limit_for(dtype):
    return 1000 * np.finfo(dtype).eps


def check_pairs(a, pairs, expected, limit, m=None):
    values, vectors = (x.numpy() for x in pairs)
    scale = peer.norm(a, 1)
    assert values.shape == expected.shape
    distances = abs(values[:, None] - expected)
    assert max(distances.min(axis=0).max(), distances.min(axis=1).max()) <= 10 * limit * scale
    weighted = vectors if m is None else m @ vectors
    residuals = np.linalg.norm(a @ vectors - weighted * values, axis=0)
    assert (residuals <= limit * scale * np.linalg.norm(vectors, axis=0)).all()
    return vectors.T.conj() @ weighted


@pytest.mark.parametrize("dtype", DTYPES)
def test_eigsh(device, rng, dtype):
    a = system("power-law", rng, dtype, hermitian=True, size=64)[0]
    expected = np.linalg.eigvalsh(a.toarray())[-3:]
    with nr.forbid_transfers():
        pairs = nr.sparse.linalg.eigsh(nr.sparse.csr_array(a), k=3, ncv=8)
    assert (pairs[0].dtype, pairs[1].dtype) == (expected.dtype, dtype)
    np.testing.assert_allclose(pairs[0], expected, rtol=limit_for(dtype))
    gram = check_pairs(a, pairs, expected, limit_for(dtype))
    np.testing.assert_allclose(gram, np.eye(3), atol=limit_for(dtype))


@hardware
@pytest.mark.parametrize("kind", ["pde", "random"])
@pytest.mark.parametrize("which", ["LM", "SM", "LA", "SA", "BE"])
@pytest.mark.wide
def test_eigsh_chooses_as_scipy(device, rng, which, kind):
    a = system(kind, rng, "float64", hermitian=True, size=49)[0] - 0.9 * sp.eye_array(49)
    expected = np.sort(peer.eigsh(a, 5, which=which, rng=0)[0])
    check_pairs(a, la.eigsh(a, 5, which=which), expected, limit_for("float64"))


@hardware
@pytest.mark.parametrize("form", ["sparse", "dense", "function"])
@pytest.mark.parametrize("mode", [None, "normal", "buckling", "cayley"])
@pytest.mark.wide
def test_eigsh_of_a_pencil(device, rng, mode, form):
    a, m = (
        system(kind, rng, "float64", hermitian=True, size=9 if form == "function" else 36)[0]
        for kind in ("pde", "random")
    )
    settings = {"sigma": 0.7, "mode": mode} if mode else {}
    expected = np.sort(peer.eigsh(a, 3, m, rng=0, **settings)[0])
    convert = {
        "sparse": nr.sparse.csr_array,
        "dense": lambda x: x.toarray(),
        "function": lambda x: la.LinearOperator(x.shape, nr.sparse.csr_array(x).dot),
    }[form]
    pairs = la.eigsh(convert(a), 3, convert(m), ncv=20, **settings)
    gram = check_pairs(a, pairs, expected, 1e-10, m)
    if mode != "buckling":
        np.testing.assert_allclose(gram, np.eye(3), atol=1e-10)


@hardware
@pytest.mark.wide
def test_eigsh_with_a_singular_mass(device):
    a, m = poisson(60, 1), sp.diags_array(np.arange(60) % 2.0)
    expected = np.sort(peer.eigsh(a, 3, m, sigma=0, rng=0)[0])
    gram = check_pairs(a, la.eigsh(a, 3, m, sigma=0), expected, 1e-12, m)
    np.testing.assert_allclose(gram, np.eye(3), atol=1e-12)


@hardware
@pytest.mark.parametrize("solve", [la.eigsh, la.eigs])
@pytest.mark.wide
def test_a_shift_of_a_dense_matrix_and_a_given_inverse(device, solve):
    a = poisson(5)
    lowest, inverse = np.linalg.eigvalsh(a.toarray())[:1], np.linalg.inv(a.toarray())
    check_pairs(a, solve(a.toarray(), 1, sigma=0.1), lowest, 1e-12)
    check_pairs(a, solve(a, 1, sigma=0, OPinv=inverse), lowest, 1e-12)
    m = 2 * sp.eye_array(25)
    check_pairs(a, solve(a, 1, m, which="SM", Minv=m / 4), lowest / 2, 1e-12, m)


@hardware
@pytest.mark.parametrize("solve", [la.eigsh, la.eigs])
@pytest.mark.wide
def test_invariant_subspaces_small_sizes_and_scales(device, solve):
    for diagonal, k in [
        ([1.0] * 12, 4),
        ([0.0] * 8, 2),
        ([5.0, 5, 5] + [1] * 40, 3),
        ([2.0], 1),
        ([1.0, 2, 3], 3),
    ]:
        a = sp.diags_array(diagonal)
        values, vectors = solve(a, k, ncv=7, v0=np.eye(len(diagonal))[-1])
        np.testing.assert_allclose(np.sort(values.numpy().real), np.sort(diagonal)[-k:], atol=1e-12)
        np.testing.assert_allclose(a @ vectors.numpy(), vectors * values, atol=1e-12)
        assert np.linalg.matrix_rank(vectors.numpy()) == k
    for scale in (1e-24, 1e24):
        a = sp.diags_array(np.arange(40) * scale).astype("float32")
        np.testing.assert_allclose(solve(a, 1, return_eigenvectors=False), 39 * scale, rtol=1e-5)
        np.testing.assert_allclose(la.svds(a, 1)[1], 39 * scale, rtol=1e-5)


@hardware
@pytest.mark.parametrize("solve", [la.eigsh, la.eigs])
@pytest.mark.wide
def test_every_copy_of_a_repeated_eigenvalue_is_found(device, rng, solve):
    block = system("random", rng, "float64", hermitian=True, size=25)[0]
    for a, k in ((sp.block_diag([block] * 4), 5), (sp.diags_array([1.0, 2, 3] * 40), 10)):
        expected = np.linalg.eigvalsh(a.toarray())[-k:]
        values, vectors = (x.numpy() for x in solve(a, k))
        np.testing.assert_allclose(np.sort(values.real), expected, rtol=1e-10)
        assert np.linalg.matrix_rank(vectors, tol=1e-6) == k


@hardware
@pytest.mark.parametrize("solve", [la.eigsh, la.eigs])
@pytest.mark.wide
def test_a_shift_at_or_beside_an_eigenvalue(device, solve):
    weights = sp.random_array((200, 200), density=0.1, rng=1)
    a = sp.csgraph.laplacian(weights + weights.T)
    values = np.sort(solve(a, 4, sigma=-1e-8)[0].numpy().real)
    np.testing.assert_allclose(values, np.linalg.eigvalsh(a.toarray())[:4], atol=1e-12)
    with pytest.raises(nr.linalg.LinAlgError, match="move sigma"):
        solve(a, 4, sigma=0)


@hardware
@pytest.mark.parametrize("dtype", ["float64", "complex128"])
@pytest.mark.parametrize("kind", ["general", "copies", "hermitian", "pencil"])
def test_a_shift_beside_one_eigenvalue_costs_the_others_no_digits(device, rng, kind, dtype):
    is_hermitian, eps = kind in ("hermitian", "pencil"), np.finfo(dtype).eps
    a = system("random", rng, dtype, hermitian=is_hermitian, size=16)[0]
    a = sp.block_diag([a, a]) if kind == "copies" else a
    m = system("pde", rng, dtype, hermitian=True, size=16)[0] if kind == "pencil" else None
    every = scipy.linalg.eigvals(a.toarray().astype(complex), None if m is None else m.toarray())
    lowest = every[np.argmin(every.real)]
    sigma = (complex(lowest) if dtype[0] == "c" and not is_hermitian else lowest.real) + eps**0.7
    solve = la.eigsh if is_hermitian else la.eigs
    pairs = solve(a, 4, m, sigma=sigma)
    gram = check_pairs(a, pairs, pairs[0].numpy(), 100 * eps, m)
    distances = [np.sort(abs(x - sigma))[:4] for x in (pairs[0].numpy(), every)]
    np.testing.assert_allclose(*distances, atol=1000 * eps)
    np.testing.assert_allclose(gram.diagonal(), 1, atol=100 * eps)
    assert np.linalg.matrix_rank(gram, tol=1e-6) == 4
    nearest = solve(a, 1, m, sigma=sigma)
    check_pairs(a, nearest, np.array([lowest]), 100 * eps, m)


@hardware
@pytest.mark.parametrize(("which", "side"), [("LA", 1), ("SA", -1)])
@pytest.mark.wide
def test_a_shift_just_past_an_unwanted_eigenvalue_of_a_pencil(device, rng, which, side):
    a, m = (system(x, rng, "float64", hermitian=True, size=16)[0] for x in ("random", "pde"))
    every = scipy.linalg.eigvalsh(a.toarray(), m.toarray())
    pairs = la.eigsh(a, 2, m, sigma=every[8] + side * 1e-12, which=which)
    gram = check_pairs(a, pairs, every[[8 + side, 8 + 2 * side]], 1e-13, m)
    np.testing.assert_allclose(gram, np.eye(2), atol=1e-13)


@hardware
@pytest.mark.parametrize("offset", [1e-5, 1e-8, -1e-11])
@pytest.mark.wide
def test_a_shift_beside_a_repeated_eigenvalue(device, offset):
    a = poisson(7)
    every = np.linalg.eigvalsh(a.toarray())
    for value in every[[1, 13, 24]]:  # the last has seven copies
        expected = every[np.argsort(abs(every - value - offset))[:3]]
        check_pairs(a, la.eigsh(a, 3, sigma=value + offset), expected, 1e-13)


@hardware
@pytest.mark.wide
def test_an_inverse_that_is_hermitian_only_to_its_own_error(device, rng):
    beam, exact = poisson(300, 1) @ poisson(300, 1), 2 * np.sin(np.arange(1, 10) * np.pi / 602)
    check_pairs(beam, la.eigsh(beam, 9, sigma=0), exact**4, 1e-14)
    a = poisson(8)
    inverse = np.linalg.inv(a.toarray()) + 1e-9 * rng.standard_normal(a.shape)
    pairs = la.eigsh(a, 6, sigma=0, OPinv=inverse, ncv=13, maxiter=60)
    check_pairs(a, pairs, np.linalg.eigvalsh(a.toarray())[:6], 1e-7)


@hardware
@pytest.mark.parametrize("dtype", ["float32", "complex64"])
def test_the_copies_of_an_eigenvalue_get_independent_vectors(device, dtype):
    a = sp.diags_array([1.0, 2, 3] * 8).astype(dtype)
    pairs = la.eigs(a, 8)
    gram = check_pairs(a, pairs, np.full(8, 3), limit_for(dtype))
    assert np.linalg.cond(gram) < 10


def with_conjugates(values):
    """Which of a pair comes last is not settled."""
    return values.real + 1j * abs(values.imag)


def rotating(rng, dtype, size):
    """Most of its eigenvalues are complex."""
    a = sp.random_array(
        (size, size), density=0.3, rng=rng, data_sampler=lambda size: rng.standard_normal(size)
    )
    return sp.csr_array(a + (1j * a.T @ a / 9 if np.dtype(dtype).kind == "c" else 0)).astype(dtype)


@pytest.mark.parametrize("dtype", DTYPES)
def test_eigs(device, rng, dtype):
    a = system("power-law", rng, dtype, hermitian=False, size=64)[0]
    a = a + sp.csr_array(([9, -9], ([3, 4], [4, 3])), shape=a.shape, dtype=dtype)
    every = np.linalg.eigvals(a.toarray())
    with nr.forbid_transfers():
        pairs = nr.sparse.linalg.eigs(nr.sparse.csr_array(a), k=2, ncv=8)
    assert pairs[0].dtype == pairs[1].dtype == np.result_type(dtype, np.complex64)
    gram = check_pairs(a, pairs, every[np.argsort(-abs(every))[:2]], limit_for(dtype))
    np.testing.assert_allclose(gram.diagonal(), 1, atol=limit_for(dtype))


@hardware
@pytest.mark.parametrize("dtype", ["float64", "complex128"])
@pytest.mark.parametrize(
    "settings",
    [
        *({"which": which} for which in ("LM", "LR", "SR", "LI")),
        {"sigma": 0},
        {"sigma": 0.5 + 1j},
        {"sigma": 0.3, "M": True},
        {"M": True},
    ],
    ids=str,
)
def test_eigs_chooses_as_scipy(device, rng, dtype, settings):
    a, m = rotating(rng, dtype, 25), None
    if "M" in settings:
        m = system("pde", rng, dtype, hermitian=True, size=25)[0]
        settings = settings | {"M": m}
    expected = peer.eigs(a, 4, ncv=24, rng=0, **settings)[0]
    pairs = la.eigs(a, 4, ncv=16, **settings)
    check_pairs(a, pairs, pairs[0].numpy(), 1e-11, m)
    got, expected = (np.sort(with_conjugates(x).round(7)) for x in (pairs[0].numpy(), expected))
    np.testing.assert_allclose(got, expected, atol=1e-6)


@hardware
@pytest.mark.wide
def test_a_complex_shift_that_confuses_two_eigenvalues_raises(device):
    """The real part of `1 / (λ - sigma)` is 0.2 for both 11 and 14."""
    a = sp.diags_array([11.0, 14.0, *range(30, 40)])
    with pytest.raises(la.ArpackError, match="make A complex"):
        la.eigs(a, 2, sigma=10 + 2j)
    np.testing.assert_allclose(np.sort(la.eigs(a + 0j * a, 2, sigma=10 + 2j)[0].numpy()), [11, 14])


def test_a_hermitian_matrix_takes_no_complex_shift():
    with pytest.raises(ValueError, match=r"eigsh: sigma is .* must be real"):
        la.eigsh(poisson(3), 2, sigma=np.complex128(1 + 1j))
    with pytest.raises(ValueError, match=r"minres: shift is .* must be real"):
        la.minres(poisson(3), np.ones(9), shift=np.complex128(1j))


@hardware
@pytest.mark.parametrize("solve", [la.eigsh, la.eigs])
@pytest.mark.wide
def test_failures_are_reported(device, solve):
    a = sp.diags_array([*np.linspace(0, 1, 500), 100.0]).tocsr()
    with pytest.raises(la.ArpackNoConvergence, match="1 of 3") as caught:
        solve(a, 3, maxiter=2)
    np.testing.assert_allclose(caught.value.eigenvalues, [100])
    assert caught.value.eigenvectors.shape == (501, 1)
    a.data[3] = np.nan
    with pytest.raises(la.ArpackError, match="NaN"):
        solve(a, 3)


@hardware
@pytest.mark.parametrize(
    ("solve", "settings"),
    [
        (la.eigsh, {}),
        (la.eigs, {}),
        (la.svds, {}),
        (la.eigsh, {"sigma": 70 + 1e-9}),
        (la.eigs, {"sigma": 70 + 1e-9}),
    ],
)
@pytest.mark.wide
def test_a_callback_watches_the_values(device, solve, settings):
    seen = []
    solve(sp.diags_array(np.arange(71.0)), 3, ncv=8, callback=seen.append, **settings)
    first, last = (np.sort(x.numpy().real) for x in (seen[0], seen[-1]))
    assert first.shape == (3,) and abs(first - last).max() > 1e-12
    np.testing.assert_allclose(last, [68, 69, 70], rtol=1e-12)


@hardware
@pytest.mark.wide
def test_svds_reports_the_values_that_converged(device):
    with pytest.raises(la.ArpackNoConvergence) as caught:
        la.svds(sp.diags_array([*np.linspace(0, 1, 500), 100.0]), 3, maxiter=2)
    np.testing.assert_allclose(caught.value.eigenvalues, [100])


@pytest.mark.parametrize("solve", [la.eigsh, la.eigs, la.svds])
def test_bad_arguments(solve):
    for settings in ({"k": 0}, {"k": 10}, {"which": "XX"}, {"ncv": 3}, {"tol": -1}, {"v0": [1]}):
        with pytest.raises(ValueError, match=f"{solve.__name__}: {next(iter(settings))}"):
            solve(poisson(3), **settings)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("which", ["LM", pytest.param("SM", marks=hardware)])
def test_svds(device, rng, dtype, which):
    tall = system("power-law", rng, dtype, hermitian=False, size=64)[0][:, :24]
    every, limit = scipy.linalg.svdvals(tall.toarray())[::-1], limit_for(dtype)
    expected = every[-3:] if which == "LM" else every[:3]
    for a in (tall, tall.T):
        u, s, vh = (x.numpy() for x in nr.sparse.linalg.svds(a, 3, which=which))
        np.testing.assert_allclose(s, expected, rtol=limit)
        np.testing.assert_allclose(a @ vh.T.conj(), u * s, atol=limit * every[-1] ** 2 / s[0])
        np.testing.assert_allclose(u.T.conj() @ u, np.eye(3), atol=limit)
        np.testing.assert_allclose(vh @ vh.T.conj(), np.eye(3), atol=limit)


@pytest.mark.parametrize("wanted", ["u", "vh", False])
def test_svds_leaves_out_what_scipy_does(rng, wanted):
    tall = system("random", rng, "float64", hermitian=False, size=30)[0][:, :9]
    for a in (tall, tall.T):
        got, expected = (f(a, 2, return_singular_vectors=wanted) for f in (la.svds, peer.svds))
        assert [np.shape(x) for x in got] == [np.shape(x) for x in expected]


@pytest.mark.parametrize("dtype", [*DTYPES[::3], pytest.param("int32", marks=hardware)])
def test_norm(device, rng, dtype):
    places = rng.integers(5, size=30), rng.integers(6, size=30)  # with duplicates and empty lines
    a = sp.coo_array(((9 * rng.standard_normal(30)).astype(dtype), places), shape=(6, 7))
    calls = [(ord, None) for ord in (None, "fro", 1, -1, np.inf, -np.inf)] + [(1, (1, 0))]
    calls += [(ord, axis) for ord in (None, 0, 1, 3, np.inf, -np.inf) for axis in (0, -1)]
    for dense, matrix in ((a.toarray(), a), (a.toarray()[:5, :2] + 99, None)):
        matrix = nr.sparse.coo_array(dense if matrix is None else matrix)
        for ord, axis in calls:
            got = nr.sparse.linalg.norm(matrix, ord, axis)
            np.testing.assert_allclose(got, np.linalg.norm(dense, ord, axis), rtol=1e-5)


def test_norm_of_vectors_extremes_and_its_derivative():
    a = nr.sparse.csr_array([[3e200, 0, 4e200], [0, 0, 0]])
    np.testing.assert_allclose(la.norm(a, axis=1), [5e200, 0])
    np.testing.assert_allclose(la.norm(a, 2), 5e200)
    assert la.norm(nr.sparse.coo_array([3, 0, -4]), 1).item() == 7
    assert la.norm(nr.sparse.csr_array((2, 3)), np.inf).item() == 0
    for axis in (None, 1):
        slope = nr.autograd.grad(lambda x, axis: la.norm(a._like(x), axis=axis).sum())
        np.testing.assert_allclose(slope(nr.asarray([3.0, 4.0]), axis), [0.6, 0.8])
    with pytest.raises(TypeError, match="not sparse"):
        la.norm(nr.eye(2))
    with pytest.raises(ValueError, match="ord"):
        la.norm(a, "nuc")


@pytest.mark.parametrize(
    ("dtype", "scale"), [("float64", 1e-200), ("float64", 1e200), ("float32", 1e-25)]
)
def test_conjugate_pairs_of_a_long_matrix_at_any_scale(dtype, scale):
    """The CPU restarts by blocks of columns, and has its own way to the complex Schur form."""
    radii = np.append([9, 7], np.linspace(1, 2, 2499))
    a = sp.kron(sp.diags_array(radii), [[0.6, -0.8], [0.8, 0.6]], "csr")
    pairs = la.eigs(nr.sparse.csr_array((a * scale).astype(dtype), device="cpu"), 4)
    expected = np.outer([9, 7], [0.6 + 0.8j, 0.6 - 0.8j]).ravel()
    check_pairs(a, (pairs[0] / scale, pairs[1]), expected, limit_for(dtype))
