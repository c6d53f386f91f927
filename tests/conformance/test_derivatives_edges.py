"""Derivatives at singular points, ties and extremes, and the errors where there are none."""

import tracemalloc

import mpmath
import numpy as np
import pytest
import scipy.linalg

import numrpy as nr
from numrpy import linalg as la
from numrpy.autograd import grad, hessian, jacfwd, jacrev, jvp, vjp, vmap
from numrpy.autograd.rules import folds
from numrpy.errors import DerivativeError
from tests.support.derivatives import check_derivatives

pytestmark = pytest.mark.hardware  # rules are written above the backends


def close(got, expected, tolerance=1e-11):
    expected = np.asarray(expected)
    scale = max(np.abs(expected).max(initial=0), 1)
    np.testing.assert_allclose(got.numpy(), expected, rtol=0, atol=tolerance * scale)


def summed(function):
    return grad(lambda x: function(x).sum())


def _beta_density(a, b):
    return lambda x: x ** (a - 1) * (1 - x) ** (b - 1) / mpmath.beta(a, b)


def slope_of(function):
    return lambda x: mpmath.diff(function, x)


@pytest.mark.parametrize(
    ("name", "parameters", "x", "slope"),
    [
        ("erfcx", (), 3000, slope_of(lambda x: mpmath.exp(x * x) * mpmath.erfc(x))),
        ("log_ndtr", (), -3000, slope_of(lambda x: mpmath.log(mpmath.ncdf(x)))),
        ("i0e", (), 1e4, slope_of(lambda x: mpmath.besseli(0, x) * mpmath.exp(-x))),
        ("k1e", (), 1e4, slope_of(lambda x: mpmath.besselk(1, x) * mpmath.exp(x))),
        ("ellipk", (), 2.0**-20, slope_of(mpmath.ellipk)),
        ("betaln", (0.5,), 1e5, slope_of(lambda x: mpmath.log(mpmath.beta(0.5, x)))),
        ("boxcox", (3,), 2.0**-20, slope_of(lambda power: (3**power - 1) / power)),
        ("gammainc", (1e5,), 100300, lambda x: x**99999 * mpmath.exp(-x) / mpmath.gamma(1e5)),
        ("betainc", (3e4, 1e4), 0.751953125, _beta_density(30000, 10000)),
        ("eval_legendre", (9,), 1 - 2.0**-20, slope_of(lambda x: mpmath.legendre(9, x))),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_special_slopes_keep_their_digits_in_float32(device, name, parameters, x, slope):
    function = getattr(nr.special, name)
    got = summed(lambda x: function(*parameters, x))(nr.asarray([x], dtype=nr.float32))
    with mpmath.workdps(50):
        assert got.item() == pytest.approx(float(slope(mpmath.mpf(x))), rel=1e-4, abs=0)


@pytest.mark.wide
def test_logsumexp_at_infinities_zero_weights_and_large_values(device):
    rows = [[1e7, 1e7, -np.inf], [np.inf, 0, np.inf]]
    for dtype in (nr.float32, nr.bfloat16):
        slopes = summed(lambda x: nr.special.logsumexp(x, 1))(nr.asarray(rows, dtype=dtype))
        assert slopes.tolist() == [[0.5, 0.5, 0], [0.5, 0, 0.5]]
    by_weight = grad(lambda b: nr.special.logsumexp(nr.asarray([0.0, 1, np.inf]), b=b))
    close(by_weight(nr.asarray([1, 0, 0], nr.float64))[:2], [1, np.e])


@pytest.mark.parametrize(
    ("name", "function"),
    [
        ("gammainc", lambda p: nr.special.gammainc(p, 1.0)),
        ("betainc", lambda p: nr.special.betainc(1.0, p, 0.5)),
        ("hyp2f1", lambda p: nr.special.hyp2f1(1.0, 1.0, p, 0.5)),
        ("zeta", nr.special.zeta),
        ("gamma", lambda p: nr.random.default_rng(0).gamma(p)),
        ("beta", lambda p: nr.random.default_rng(0).beta(1.0, p)),
        ("vonmises", lambda p: nr.random.default_rng(0).vonmises(0.0, p)),
        ("gamma", lambda p: nr.random.default_rng(0).dirichlet(p)),
        ("qr", lambda p: la.qr(p[None], "raw")[0]),
    ],
)
def test_what_has_no_derivative_raises_by_name(device, name, function):
    x = nr.asarray([1.5, 2.5])
    for transform in (jacrev, jacfwd):
        with pytest.raises(DerivativeError, match=f"{name} has no derivative"):
            transform(function)(x)


def _cofactors(a):
    n = len(a)
    minors = [np.delete(np.delete(a, i, 0), j, 1) for i in range(n) for j in range(n)]
    return np.linalg.det(minors).reshape(n, n) * (-1) ** np.add.outer(range(n), range(n))


@pytest.mark.wide
def test_the_determinant_has_derivatives_at_every_rank(device, rng):
    stack = [np.arange(9.0).reshape(3, 3), np.eye(3, k=1), np.ones((3, 3)), np.eye(3) * 2]
    stack += [np.zeros((3, 3)), rng.random((3, 2)) @ rng.random((2, 3))]
    close(summed(la.det)(nr.asarray(np.stack(stack))), [_cofactors(a) for a in stack])
    check_derivatives(rng, lambda a: [la.det(a)], [nr.asarray(np.stack(stack) * (1 + 2j))])


def test_factors_of_a_singular_matrix_have_no_finite_gradient(device):
    a = nr.asarray([[1.0, 2, 0], [2, 4, 1], [4, 8, 5]])
    for function in (
        lambda a: la.slogdet(a)[1],
        lambda a: la.qr(a).Q,
        lambda a: la.lu_factor(a)[0],
    ):
        assert not nr.isfinite(summed(function)(a)).all()


def test_repeated_values_have_finite_gradients_and_their_vectors_do_not(device):
    a = nr.eye(3) * 2
    for values in (
        la.eigvalsh,
        la.svdvals,
        la.eigvals,
        lambda a: la.eigh(a)[0],
        lambda a: la.svd(a).S,
    ):

        def energy(a, values=values):
            return (abs(values(a)) ** 2).sum()

        close(grad(energy)(a), np.eye(3) * 4)
        close(jacfwd(energy)(a), np.eye(3) * 4)
    for vectors in (lambda a: la.eigh(a)[1], lambda a: la.svd(a).U):
        assert not nr.isfinite(summed(vectors)(a)).all()
    with pytest.raises(DerivativeError, match="too close together"):
        summed(lambda a: la.funm(a, nr.exp))(a)


@pytest.mark.parametrize(
    ("function", "shape", "dtype"),
    [
        (lambda a: la.eigh(a).eigenvectors, (3, 3), nr.complex128),
        (lambda a: la.svd(a).U, (3, 3), nr.complex128),
        (lambda a: la.schur(a).Z, (3, 3), nr.complex128),
        (lambda a: la.qz(a, a.mT).Q, (3, 3), nr.complex128),
        (lambda a: la.svd(a).Vh, (2, 4), nr.float64),
        (lambda a: la.qr(a, "complete").Q, (4, 2), nr.float64),
    ],
)
def test_a_gradient_that_needs_an_arbitrary_choice_raises(device, rng, function, shape, dtype):
    a = rng.standard_normal(shape) + 1j * rng.standard_normal(shape)
    y, pullback = vjp(function, nr.asarray(a if dtype == nr.complex128 else a.real))
    with pytest.raises(DerivativeError, match="arbitrary"):
        pullback(nr.asarray(rng.standard_normal(y.shape), dtype=dtype))


@pytest.mark.wide
def test_functions_that_are_smooth_where_their_factors_are_not(device, rng):
    def of_rank_one(u, v):
        a = nr.outer(u, v)
        return [la.pinv(a), la.lstsq(a, nr.arange(4.0)).solution]

    check_derivatives(rng, of_rank_one, [nr.asarray(rng.random(n)) for n in (4, 3)])
    turn = nr.asarray([[0.6, -0.8], [0.8, 0.6]])
    change = rng.standard_normal((2, 2))
    for function in (la.expm, lambda a: la.funm(a, nr.exp)):
        (_, got) = jvp(function, (turn,), (nr.asarray(change),))
        close(got, scipy.linalg.expm_frechet(turn.numpy(), change)[1])
    parts = [rng.standard_normal((n, 2)) for n in (4, 3, 5)]
    x, w = nr.asarray(np.einsum("ir,jr,kr->ijk", *parts)), nr.asarray(rng.random((4, 3, 5)))
    loss = grad(lambda x: (la.tucker_reconstruct(*la.hosvd(x, 2)) * w).sum())
    close(loss(x), loss(x + 1e-8 * w).numpy(), 1e-5)


def test_norms_and_distances_have_the_gradient_0_at_0(device):
    zeros = nr.zeros((2, 3))
    for order in (1, 2, 3, np.inf):
        close(summed(lambda x, order=order: la.vector_norm(x, ord=order))(zeros), zeros)
    for options in ({}, {"metric": "chebyshev"}, {"metric": "minkowski", "p": 1.5}):
        close(summed(lambda x, options=options: nr.spatial.pdist(x, **options))(zeros), zeros)


@pytest.mark.wide
def test_distances_go_back_in_blocks(device, rng, monkeypatch):
    a, b = rng.random((13, 3)), rng.random((5, 3))
    for limit in ("_BLOCK", "_BLOCK_ON_CPU"):
        monkeypatch.setattr(folds, limit, 60)
    gaps = a[:, None] - b
    units = gaps / np.linalg.norm(gaps, axis=-1, keepdims=True)
    by_a, by_b = grad(lambda a, b: nr.spatial.cdist(a, b).sum(), (0, 1))(*map(nr.asarray, (a, b)))
    close(by_a, units.sum(1))
    close(by_b, -units.sum(0))


def test_the_backward_pass_of_distances_does_not_hold_every_term(rng):
    x = nr.asarray(rng.random((200, 300)), device="cpu")
    _, pullback = vjp(nr.spatial.cdist, x, x)
    tracemalloc.start()
    try:
        pullback(nr.ones((200, 200), device="cpu"))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 200 * x.nbytes / 8


def test_trailing_zeros_of_a_polynomial_have_derivatives(device):
    c, other, polynomial = nr.asarray([1.0, 2, 0]), nr.asarray([1.0, 1, 1]), nr.polynomial
    close(jacrev(lambda c: polynomial.polyadd(c, other))(c), np.eye(3))
    close(jacrev(lambda c: polynomial.polymul(c, other))(c), np.tri(4, 3) - np.tri(4, 3, -3))
    close(jacrev(lambda c: polynomial.polydiv(c, other)[1])(c), [[1, 0, -1], [0, 1, -1]])
    close(jacrev(lambda c: polynomial.polydiv(c, other[:2])[0])(c), [[0, 1, -1]])
    close(jacrev(polynomial.polyint)(nr.zeros(1)), [[0]])


def test_batches_still_raise(device):
    stack = nr.stack([nr.eye(2), nr.ones((2, 2))])
    with pytest.raises(la.LinAlgError, match="batch index 1 is singular"):
        vmap(la.solve, (0, None))(stack, nr.ones(2))
    with pytest.raises(la.LinAlgError, match="batch index 1 is singular"):
        vmap(summed(lambda a: la.solve(a, nr.ones(50))))(nr.stack([nr.eye(50), nr.ones((50, 50))]))
    with pytest.raises(la.LinAlgError, match="not positive definite"):
        hessian(lambda a: la.cholesky(a).sum())(-stack[0])
    with pytest.raises(ValueError, match="scale must be at least 0"):
        vmap(nr.random.default_rng(0).exponential)(nr.asarray([1.0, -1.0]))


@pytest.mark.wide
def test_the_hessian_of_a_log_determinant(device, rng):
    a = rng.random((3, 3)) + np.eye(3)
    inverse = np.linalg.inv(a)
    expected = -np.einsum("li,jk->ijkl", inverse, inverse)
    close(hessian(lambda a: la.slogdet(a).logabsdet)(nr.asarray(a)), expected)


@pytest.mark.wide
def test_batch_norm_while_it_updates_running_statistics(device, rng):
    def f(x, weight):
        return [nr.nn.batch_norm(x, nr.zeros(3), nr.ones(3), weight, training=True)]

    check_derivatives(rng, f, [nr.asarray(rng.random(shape)) for shape in [(4, 3), 3]])


@pytest.mark.parametrize("offset", [0, -3000, 1e8])
def test_logaddexp_shares_its_gradient_however_large_the_terms(device, offset):
    x = np.array([[0, 8, -16], [0, 0, 0]], np.float32) + np.float32(offset)
    got = summed(lambda x: nr.logaddexp(x[0], x[1]))(nr.asarray(x))
    gaps = np.array([[0, 8, -16], [0, -8, 16]])
    np.testing.assert_allclose(got.numpy(), 1 / (1 + np.exp(-gaps)), 1e-6)
