"""The iterative solvers, against SciPy's and against the residual in higher precision."""

import itertools

import numpy as np
import pytest
import scipy.sparse as sp
import scipy.sparse.linalg as peer

import numrpy as nr
from tests.support.linear_systems import poisson, relative_residual, system

la = nr.sparse.linalg
SYMMETRIC = {"cg": nr.sparse.linalg.cg, "minres": nr.sparse.linalg.minres}
KRYLOV = SYMMETRIC | {
    "bicgstab": nr.sparse.linalg.bicgstab,
    "cgs": nr.sparse.linalg.cgs,
    "qmr": nr.sparse.linalg.qmr,
    "gmres": nr.sparse.linalg.gmres,
    "lgmres": nr.sparse.linalg.lgmres,
}
SOLVERS = KRYLOV | {
    "jacobi": nr.sparse.linalg.jacobi,
    "sor": nr.sparse.linalg.sor,
    "adaptive_gmres": nr.sparse.linalg.adaptive_gmres,
}
PRECONDITIONERS = {
    "diagonal": lambda a: nr.sparse.diags_array(1 / a.diagonal()),
    "amg": nr.sparse.linalg.amg,
    "ilu0": la.ilu0,
    "iluk": lambda a: la.iluk(a, 2),
    "ic0": la.ic0,
}
DTYPES = ["float32", "float64", "complex64", "complex128"]
KINDS = ["pde", "random", "power-law"]
hardware = pytest.mark.hardware


def rtol_for(dtype):
    return 1e-4 if np.finfo(dtype).bits == 32 else 1e-10


def heavy_except(light, *choices):
    combinations = itertools.product(*choices)
    return [pytest.param(*x, marks=[] if light(*x) else [hardware]) for x in combinations]


@pytest.mark.parametrize(
    ("name", "dtype"),
    heavy_except(
        lambda name, dtype: dtype == "float32" or (name, dtype) == ("cg", "complex64"),
        SOLVERS,
        DTYPES,
    ),
)
def test_solutions_agree_with_scipy(device, rng, name, dtype):
    for kind in KINDS:
        a, b = system(kind, rng, dtype, hermitian=name in SYMMETRIC)
        side, start, rtol = nr.asarray(b.copy()), nr.ones(b.size, dtype), rtol_for(dtype)
        with nr.forbid_transfers():
            x, info = SOLVERS[name](nr.sparse.csr_array(a), side, start, rtol=rtol)
        assert (info, x.dtype, x.device) == (0, dtype, device)
        assert relative_residual(a, x, b) <= 1.5 * rtol
        exact = peer.spsolve(a.astype(complex), b.astype(complex))
        assert np.linalg.norm(x.numpy() - exact) <= 30 * rtol * np.linalg.norm(exact)
        assert np.array_equal(side.numpy(), b)
        assert start.tolist() == [1] * b.size


def own_settings(name, m, side="M1"):
    return {side if name == "qmr" else "M": m}


@hardware
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@pytest.mark.parametrize("preconditioner", PRECONDITIONERS)
@pytest.mark.parametrize("name", KRYLOV)
def test_every_pair_converges(device, rng, name, preconditioner, dtype):
    """The incomplete LU factors of a Hermitian matrix are Hermitian too, so all pairs are valid."""
    trials = list(zip(KINDS, ("M1", "M2", "M1"), strict=True))
    turn = list(KRYLOV).index(name) + list(PRECONDITIONERS).index(preconditioner)
    for kind, side in trials if device == "cpu" else [trials[turn % 3]]:
        a, b = system(kind, rng, dtype, hermitian=name in SYMMETRIC or preconditioner == "ic0")
        matrix, rtol = nr.sparse.csr_array(a), rtol_for(dtype)
        m = PRECONDITIONERS[preconditioner](matrix)
        most = 100 if preconditioner == "diagonal" else 30
        x, info = KRYLOV[name](matrix, b, rtol=rtol, maxiter=most, **own_settings(name, m, side))
        assert info == 0
        assert relative_residual(a, x, b) <= 3 * rtol


def iterates(solve, name, a, b, **settings):
    seen = []
    if name == "gmres":
        settings |= {"callback_type": "x", "restart": 4}
    if name == "lgmres":
        settings |= {"inner_m": 3, "outer_k": 2}
    info = solve(a, b, callback=lambda x: seen.append(np.array(x)), **settings)[1]
    return np.array(seen), info


@hardware
@pytest.mark.parametrize("is_preconditioned", [False, True])
@pytest.mark.parametrize("name", KRYLOV)
@pytest.mark.wide
def test_iterates_and_info_are_scipys(device, rng, name, is_preconditioned):
    a, b = system("pde", rng, "float64", hermitian=name in SYMMETRIC)
    m = peer.aslinearoperator(sp.diags_array(rng.uniform(0.8, 1.2, b.size)))
    settings = {"rtol": 1e-14, "maxiter": 6, "x0": rng.standard_normal(b.size)}
    ours, theirs = dict(settings), dict(settings)
    for side in (["M1", "M2"] if name == "qmr" else ["M"]) * is_preconditioned:
        ours[side], theirs[side] = m.A, m
    got, info = iterates(KRYLOV[name], name, a, b, **ours)
    expected, their_info = iterates(getattr(peer, name), name, a, b, **theirs)
    assert info == their_info == 6
    np.testing.assert_allclose(got[:6], expected, rtol=1e-8, atol=1e-9)


@hardware
@pytest.mark.parametrize("kind", ["legacy", "pr_norm"])
@pytest.mark.wide
def test_gmres_reports_scipys_residuals(device, rng, kind):
    a, b = system("pde", rng, "float64", hermitian=False)
    got, expected = [], []
    settings = {"callback_type": kind, "restart": 5, "maxiter": 13}
    info = la.gmres(a, b, callback=got.append, **settings)[1]
    assert info == peer.gmres(a, b, callback=expected.append, **settings)[1]
    np.testing.assert_allclose(got, expected, rtol=1e-6)


@hardware
@pytest.mark.parametrize("prepend", [False, True])
@pytest.mark.parametrize("store", [False, True])
@pytest.mark.wide
def test_lgmres_keeps_corrections_for_a_later_call(device, rng, store, prepend):
    a, b = system("pde", rng, "float64", hermitian=False)
    settings = {"inner_m": 4, "maxiter": 4, "store_outer_Av": store, "prepend_outer_v": prepend}
    ours, theirs = [], []
    for _ in range(2):
        x = la.lgmres(a, b, outer_v=ours, rtol=1e-14, **settings)[0]
        expected = peer.lgmres(a, b, outer_v=theirs, rtol=1e-14, **settings)[0]
        np.testing.assert_allclose(x, expected, atol=1e-9)
    assert [image is None for _, image in ours] == [not store] * 3


@pytest.mark.parametrize("name", KRYLOV)
def test_a_function_stands_in_and_runs_every_time(device, rng, name):
    a, b = system("pde", rng, "float32", hermitian=name in SYMMETRIC)
    matrix, kept, calls, steps = nr.sparse.csr_array(a), nr.zeros(b.size, nr.float32), [], []

    def product(x):
        calls.append(1)
        kept[...] = matrix @ x  # the same memory each time
        return kept

    operator = la.LinearOperator(a.shape, product, rmatvec=lambda x: matrix.T @ x)
    identity = la.LinearOperator(a.shape, lambda x: x, lambda x: x)
    settings = own_settings(name, identity)
    x, info = KRYLOV[name](operator, b, rtol=1e-4, callback=steps.append, **settings)
    assert (info, x.dtype) == (0, nr.float32)
    assert relative_residual(a, x, b) <= 1.5e-4
    assert len(calls) > max(len(steps), 10)


@pytest.mark.parametrize("name", [*KRYLOV, "jacobi", "sor"])
def test_an_iteration_reads_a_few_scalars_once(gpu, monkeypatch, name):
    a, b = nr.sparse.csr_array(poisson(12).astype("float32")), nr.ones(144, nr.float32)
    reads, to_host = [], type(b.runtime).to_host
    monkeypatch.setattr(type(b.runtime), "to_host", lambda *x: reads.append(1) or to_host(*x))
    inner = {"gmres": {"restart": 2}, "lgmres": {"inner_m": 2, "outer_k": 0}}.get(name, {})

    def cost(iterations):
        before = len(reads), nr.memory_stats(gpu)["bytes_to_host"]
        count = iterations // 2 if inner else iterations
        assert SOLVERS[name](a, b, rtol=0, maxiter=count, **inner)[1] == count
        return np.subtract((len(reads), nr.memory_stats(gpu)["bytes_to_host"]), before)

    cost(2)
    count, size = cost(10) - cost(4)
    assert 0 < count <= 6
    assert size <= 6 * 32


@pytest.mark.parametrize("name", KRYLOV)
def test_nan_ends_the_iteration_at_once(device, name):
    a, b, calls = poisson(12).astype("float32"), np.ones(144, "float32"), []
    x, info = KRYLOV[name](a, b * np.inf, maxiter=10**9)
    assert info == 10**9
    assert np.isnan(x.numpy()).all()
    a.data[5] = np.nan
    assert KRYLOV[name](a, b, maxiter=10**9, callback=calls.append)[1] == 10**9
    assert len(calls) <= 2


@hardware
@pytest.mark.parametrize("name", SOLVERS)
@pytest.mark.wide
def test_trivial_and_badly_scaled_systems(device, rng, name):
    solve, (a, b) = SOLVERS[name], system("pde", rng, "float32", hermitian=True)
    x, info = solve(a, 0 * b, b)
    assert (info, x.tolist()) == (0, [0] * b.size)
    x, info = solve(sp.csr_array((0, 0)), np.zeros(0))
    assert (info, x.shape) == (0, (0,))
    x, info = solve(sp.eye_array(5, dtype=int) * 2, [[2], [4], [6], [8], [10]])
    assert info == 0
    np.testing.assert_allclose(x, [1, 2, 3, 4, 5], rtol=1e-12)
    for scale, other in ((1e-28, 1), (1e28, 1), (1, 1e-12), (1, 1e12)):
        x, info = solve(a * np.float32(other), b * np.float32(scale), rtol=1e-4)
        assert info == 0
        assert relative_residual(a, x.numpy().astype(float) * other / scale, b) <= 1.5e-4
    assert solve(a, a @ b, b, callback=pytest.fail)[1] == 0


@hardware
@pytest.mark.parametrize("name", ["bicgstab", "cgs", "qmr"])
@pytest.mark.wide
def test_a_breakdown_has_scipys_code(device, name):
    a, b = sp.csr_array([[0.0, 1.0], [1.0, 0.0]]), np.array([1.0, 0.0])
    x, info = KRYLOV[name](a, b)
    assert info == getattr(peer, name)(a, b)[1] < 0
    assert np.isfinite(x.numpy()).all()


@hardware
@pytest.mark.parametrize("name", ["cg", "gmres", "lgmres"])
@pytest.mark.wide
def test_a_system_without_a_solution_is_reported(device, name):
    x, info = KRYLOV[name](sp.diags_array([1.0, 2.0, 0.0]), np.ones(3), maxiter=50)
    assert info == 50
    if name != "cg":
        np.testing.assert_allclose(x[:2], [1, 0.5])


@hardware
@pytest.mark.wide
def test_minres_takes_indefinite_shifted_and_singular_systems(device, rng, capsys):
    a, b = system("random", rng, "float64", hermitian=True)
    x, info = la.minres(a, b, b, shift=2.5, rtol=1e-10, check=True, show=True)
    assert info == 0
    assert relative_residual(a - 2.5 * sp.eye_array(b.size), x, b) <= 2e-10
    assert "iteration 1," in capsys.readouterr().out
    x, info = la.minres(sp.diags_array([1.0, -2.0, 0.0]), np.ones(3))
    assert info == 15
    np.testing.assert_allclose(x[:2], [1, -0.5])
    with pytest.raises(ValueError, match="not positive definite"):
        la.minres(a, b, M=-a)
    with pytest.raises(ValueError, match="A is not symmetric"):
        la.minres(sp.triu(a), b, check=True)


@hardware
@pytest.mark.parametrize("least", [1e-6, 1e-9])
@pytest.mark.wide
def test_minres_goes_past_what_looks_like_a_least_squares_solution(device, rng, least):
    """SciPy's stops there with 0, and a residual of about a tenth."""
    q, values = np.linalg.qr(rng.standard_normal((60, 60)))[0], rng.uniform(1, 2, 60)
    values[:20] *= -1
    values[0] = least
    a, b = q * values @ q.T, q @ np.ones(60)
    x, info = la.minres((a + a.T) / 2, b)
    assert info == 0
    assert relative_residual(a, x, b) <= 1.01e-5


@hardware
@pytest.mark.parametrize("rtol", [1e-5, 1e-13])
@pytest.mark.wide
def test_minres_without_a_solution_says_so_and_gives_least_squares(device, rng, rtol):
    a, b, steps = poisson(15), rng.standard_normal(225) + 1, []
    a = a - sp.diags_array(a.sum(axis=1))
    x, info = la.minres(a, b, rtol=rtol, maxiter=10**6, callback=steps.append)
    assert info == 10**6 and len(steps) < 200
    np.testing.assert_allclose(a @ x.numpy(), b - b.mean(), atol=1e-6)
    assert abs(x).max() < 1000


def test_minres_confirms_its_residual(device):
    """In float32 the recurrence reaches the tolerance, which no vector does."""
    a, b = poisson(144, 1).astype("float32"), np.linspace(0.1, 1, 144, dtype="float32")
    x, info = la.minres(a, b, rtol=1e-6)
    assert info == 720
    assert 1e-6 < relative_residual(a, x, b) < 1e-3


@hardware
@pytest.mark.parametrize(("name", "omega"), [("jacobi", 0.7), ("sor", 1), ("sor", 1.4)])
@pytest.mark.wide
def test_a_stationary_step_solves_with_its_part_of_the_matrix(device, rng, name, omega):
    a, b = system("random", rng, "complex128", hermitian=False)
    part = np.diag(a.diagonal() / omega) + (name == "sor") * np.tril(a.toarray(), -1)
    got, info = iterates(SOLVERS[name], name, a, b, omega=omega, maxiter=5)
    x = np.zeros_like(b)
    assert info == len(got) == 5
    for iterate in got:
        x += np.linalg.solve(part, b - a @ x)
        np.testing.assert_allclose(iterate, x)
    with pytest.raises(np.linalg.LinAlgError, match="diagonal is 0 in row 0"):
        SOLVERS[name]([[0, 1], [1, 1]], [1, 1])
    with pytest.raises(ValueError, match="omega"):
        SOLVERS[name](a, b, omega=2)
    assert SOLVERS[name]([[1, 9], [9, 1]], [1, 2], maxiter=10**9)[1] == 10**9  # it diverges


@hardware
@pytest.mark.wide
def test_adaptive_gmres_escapes_stagnation(device):
    a, b, settings = poisson(40), np.ones(1600), {"restart": 2, "maxiter": 40, "rtol": 1e-8}
    assert la.adaptive_gmres(a, b, max_level=0, **settings)[1] == 40
    x, info = la.adaptive_gmres(a, b, **settings)
    assert info == 0
    assert relative_residual(a, x, b) <= 1e-8


@pytest.mark.parametrize("name", SOLVERS)
def test_bad_arguments(name):
    solve, a, b = SOLVERS[name], poisson(2), np.ones(4)
    for error, match, arguments, settings in [
        (nr.ShapeError, "A has shape", (a[:3], b), {}),
        (nr.ShapeError, "b has shape", (a, b[:3]), {}),
        (nr.ShapeError, "x0 has shape", (a, b, b[:3]), {}),
        (ValueError, "rtol", (a, b), {"rtol": -1}),
        (ValueError, "rtol", (a, b), {"rtol": np.nan}),
        (ValueError, "maxiter", (a, b), {"maxiter": 0}),
        (TypeError, "callback", (a, b), {"callback": 3}),
    ]:
        with pytest.raises(error, match=f"{name}: {match}"):
            solve(*arguments, **settings)


@pytest.mark.parametrize("solve", [la.jacobi, la.sor, la.adaptive_gmres, lambda a, b: la.amg(a)])
def test_an_operators_own_attribute_is_not_taken_for_its_matrix(solve):
    doubled = la.LinearOperator((4, 4), lambda x: 2 * (doubled.A @ x))
    doubled.A = nr.sparse.csr_array(poisson(2))
    with pytest.raises(TypeError, match="needs the entries"):
        solve(doubled, np.ones(4))


def test_a_graph_refuses_a_solver_on_every_device(device):
    a, b = nr.sparse.csr_array(poisson(2).astype("float32")), nr.ones(4, nr.float32)
    with pytest.raises(nr.NumrpyError, match="capture"):
        nr.capture(lambda b: la.cg(a, b)[0], b)


def test_arguments_on_two_devices_are_refused(gpu):
    with pytest.raises(nr.DeviceMismatchError, match="cg"):
        la.cg(nr.eye(2, dtype=nr.float32), nr.ones(2, nr.float32, device="cpu"))


def test_derivatives_are_refused_instead_of_dropped():
    a, b = nr.sparse.csr_array(poisson(2)), nr.ones(4)

    def with_values(data):
        return nr.sparse.csr_array((data, a.indices, a.indptr), a.shape)

    calls = [(lambda x, f=f: f(a, x)[0], b) for f in SOLVERS.values()]
    calls += [(lambda x, f=f: f(with_values(x), b)[0], a.data) for f in SOLVERS.values()]
    calls += [
        (lambda x, f=f: f(with_values(x), 1)[1], a.data) for f in (la.eigsh, la.eigs, la.svds)
    ]
    calls += [(lambda x: la.amg(with_values(x)) @ b, a.data)]
    calls += [(lambda x: la.cg(la.aslinearoperator(with_values(x)) * 2, b)[0], a.data)]
    for call, argument in calls:
        with pytest.raises(RuntimeError, match="cannot follow an iterative"):
            nr.autograd.grad(lambda x, call=call: abs(call(x)).sum())(argument)
    b.requires_grad = True
    with nr.autograd.no_grad():
        np.testing.assert_allclose(la.cg(a, b)[0], 0.5)
