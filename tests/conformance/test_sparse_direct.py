"""Sparse LU and QR, orderings and matchings."""

import numpy as np
import pytest
import scipy.sparse.linalg
from scipy import sparse
from scipy.sparse import csgraph

import numrpy as nr
from numrpy.sparse import coo_array, csc_array, csr_array
from numrpy.sparse.linalg import lu as lu_module
from numrpy.sparse.linalg import splu, spqr, spqr_solve, spsolve, spsolve_triangular
from numrpy.sparse.linalg.fill import filled_by_elimination
from tests.support.sparse_systems import (
    KINDS,
    SAMPLES,
    assert_close,
    dominant,
    numbers,
    poisson,
    scattered,
    untidy,
)


def needing_pivots(kind, size, dtype):
    """Well conditioned, with its large entries off the diagonal."""
    a = dominant(scattered(kind, size, dtype))
    return a[np.random.default_rng(1).permutation(a.shape[0])]


def matrix(*rows):
    return csr_array(np.array(rows, np.float32))


def assert_factors(lu, a):
    lower, upper = lu.L.to_scipy(), lu.U.to_scipy()
    assert (lu.L.format, lu.U.format, lu.nnz) == ("csc", "csc", lower.nnz + upper.nnz)
    assert sparse.triu(lower, 1).nnz == sparse.tril(upper, -1).nnz == 0
    assert np.all(lower.diagonal() == 1)
    assert_close((lower @ upper)[lu.perm_r.numpy()][:, lu.perm_c.numpy()], a)
    b, dense = numbers((a.shape[0], 2), a.dtype), a.toarray().astype(complex)
    for trans, turned in [("N", dense), ("T", dense.T), ("H", dense.conj().T)]:
        assert_close(lu.solve(b, trans), np.linalg.solve(turned, b), 100)


@pytest.mark.parametrize(("dtype", "kind"), SAMPLES)
def test_lu_and_its_refactorization(device, dtype, kind, monkeypatch):
    a = needing_pivots(kind, 196, dtype)
    lu = nr.sparse.linalg.splu(csr_array(a))
    assert np.array_equal(lu.perm_r.numpy(), scipy.sparse.linalg.splu(a.tocsc()).perm_r)
    assert_factors(lu, a)
    changed = a.copy()
    changed.data *= 2 + numbers(a.nnz, dtype, 5) / 20
    if device != "cpu":
        monkeypatch.delattr(lu_module, "_superlu")  # so the device must do it
    assert_factors(lu.refactor(changed), changed)
    assert_factors(lu.refactor(changed).refactor(untidy(a).tocoo()), a)
    assert_factors(lu, a)


def test_refactoring_fills_entries_that_were_zero(device):
    a = dominant(scattered("random", 60, np.float32))
    diagonal = a.copy()
    diagonal.data[a.tocoo().row != a.indices] = 0
    assert_factors(splu(csr_array(diagonal)).refactor(a), a)


@pytest.mark.parametrize("seed", range(5))
def test_the_fill_is_that_of_dense_elimination(seed):
    graph = sparse.random_array((70, 70), density=0.012 * (seed + 1), rng=seed) != 0
    dense = graph.toarray()
    for k in range(70):
        dense[k + 1 :, k + 1 :] |= np.outer(dense[k + 1 :, k], dense[k, k + 1 :])
    assert np.array_equal(filled_by_elimination(graph).toarray(), dense & ~np.eye(70, dtype=bool))


@pytest.mark.parametrize("pivot", [0, 1e-20, 1e-5])
@pytest.mark.parametrize("scale", [1, 1e12])
def test_pivots_that_became_unstable_are_chosen_again(device, pivot, scale):
    a = sparse.block_diag([[[4, 1], [1, 1]], [[scale]]], "csr", np.float32)
    lu = splu(csr_array(a), "NATURAL")
    a.data[0] = pivot
    assert_factors(lu.refactor(a), a)


def test_growth_from_small_multipliers_is_noticed(device):
    size = 30
    dense = np.eye(size, dtype="f") - np.tril(np.full((size, size), 1e-3, "f"), -1)
    dense[:, -1] = np.linspace(1, 2, size)
    lu = splu(csr_array(dense), "NATURAL", relax=10**6, panel_size=0)
    dense[np.tril_indices(size, -1)] = -3
    b = numbers(size, np.float32)
    x = lu.refactor(csr_array(dense)).solve(b).numpy().astype(float)
    assert abs(dense @ x - b).max() < 1e-5 * (abs(dense) @ abs(x)).max()


def test_singular_matrices_raise(device):
    b = np.ones(3, np.float32)
    twin_rows, no_matching = (
        matrix([3, 7, 0], [3, 7, 0], [0, 0, 1]),
        matrix([1, 2, 3], [7, 0, 0], [3, 0, 0]),
    )
    for a in (twin_rows, no_matching, csr_array((3, 3), dtype="f")):
        for solve in (spsolve, spqr_solve):
            with pytest.raises(nr.linalg.LinAlgError, match="singular"):
                solve(a, b)
    for factor in (splu, spqr):
        regular = factor(matrix([3, 7, 0], [1, 7, 0], [0, 0, 1]))
        with pytest.raises(nr.linalg.LinAlgError, match="singular"):
            regular.refactor(twin_rows)
        with pytest.raises(nr.linalg.LinAlgError, match="finite"):
            regular.refactor(matrix([3, np.nan, 0], [1, 7, 0], [0, 0, 1]))
        assert np.isnan(regular.solve(b * np.nan).numpy()).all()


def test_lu_raises_where_only_rounding_keeps_a_pivot_from_zero(device):
    weights = abs(scattered("PDE", 100, np.float32))
    singular = csgraph.laplacian(weights + weights.T).tocsr()
    regular = singular + sparse.eye_array(100, dtype="f")
    for factor in (splu, splu(regular).refactor):
        with pytest.raises(nr.linalg.LinAlgError, match="singular"):
            factor(singular)
    scales = sparse.diags_array(np.logspace(-8, 8, 100, dtype="f"))
    ones = splu(regular @ scales).solve(np.ones(100, "f")).numpy() * scales.diagonal()
    np.testing.assert_allclose(ones, 1, rtol=1e-3)


def test_spsolve_takes_and_returns_what_scipy_does(device, monkeypatch):
    a = needing_pivots("random", 40, np.float32)
    b = numbers((40, 5), np.float32) * (numbers((40, 5), np.float32, 1) > 1)
    for stored in (csr_array(untidy(a)), csc_array(a), coo_array(a), a):
        assert_close(spsolve(stored, b), scipy.sparse.linalg.spsolve(a, b))
    for column in (b[:, 0], b[:, :1], sparse.csc_array(b[:, :1])):
        x = nr.sparse.linalg.spsolve(csr_array(a), column, "MMD_AT_PLUS_A")
        assert_close(x, scipy.sparse.linalg.spsolve(a, column))
    monkeypatch.setattr(lu_module, "_BLOCK", 80)
    x = nr.sparse.linalg.spsolve(csr_array(a), csr_array(b))
    assert (x.format, x.device) == ("csr", device)
    assert_close(x.toarray(), scipy.sparse.linalg.spsolve(a, b))


@pytest.mark.hardware
@pytest.mark.parametrize("factor", [splu, spqr, nr.sparse.linalg.ilu0])
@pytest.mark.wide
def test_dtypes_promote(device, factor):
    a = np.array([[2, 1], [1, 4]])
    for stored, b, dtype in [("i4", "i8", "f8"), ("f2", "f2", "f4"), ("f4", "c8", "c8")]:
        x = factor(csr_array(a.astype(stored))).solve(np.array([4, 9], b))
        assert x.dtype == dtype
        assert_close(x, np.array([1, 2]))


def test_bad_arguments_are_refused(device):
    a = matrix([1, 0], [0, 1])
    for message, call in [
        ("square", lambda: splu(csr_array((2, 3)))),
        ("permc_spec", lambda: splu(a, "best")),
        ("2 rows", lambda: spsolve(a, np.ones(3, "f"))),
        ("2 rows", lambda: spsolve(a, csr_array((3, 3)))),
        ("trans", lambda: splu(a).solve([1, 2], "C")),
        ("entries that were analysed", lambda: splu(a).refactor(matrix([0, 1], [1, 0]))),
        ("more columns", lambda: spqr(csr_array((2, 3)))),
        ("perm_type", lambda: nr.sparse.linalg.maximum_bipartite_matching(a, "both")),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


def test_empty_matrices(device):
    nothing = csr_array((0, 0), dtype="f")
    for factor in (splu, spqr):
        assert factor(nothing).refactor(nothing).solve(np.ones(0, "f")).shape == (0,)
        assert factor(matrix([2])).solve(np.ones((1, 0), "f")).shape == (1, 0)
    assert spsolve(nothing, np.ones(0, "f")).shape == (0,)
    assert nr.sparse.linalg.spqr_solve(csr_array((3, 0), dtype="f"), np.ones(3, "f")).shape == (0,)
    assert nr.sparse.linalg.spqr_solve(csr_array((0, 2), dtype="f"), np.ones(0, "f")).tolist() == [
        0,
        0,
    ]
    for a in (nothing, csr_array((3, 3))):
        for order in (nr.sparse.linalg.amd, nr.sparse.linalg.colamd):
            assert sorted(order(a).tolist()) == list(range(a.shape[0]))
        assert nr.sparse.linalg.structural_rank(a) == 0
        assert nr.sparse.linalg.maximum_bipartite_matching(a).tolist() == [-1] * a.shape[0]


def tall(kind, size, dtype):
    a = needing_pivots(kind, size, dtype)
    empty_row = sparse.csr_array((1, size), dtype=dtype)
    return sparse.vstack([a, empty_row, scattered(kind, size, dtype, 3)[: size // 2]], "csr")


@pytest.mark.parametrize(("dtype", "kind"), SAMPLES)
def test_qr_agrees_with_the_dense_one(device, dtype, kind):
    a = tall(kind, 100, dtype)
    qr = nr.sparse.linalg.spqr(csr_array(untidy(-a))).refactor(a)
    dense = a.toarray().astype(complex)
    ordered, r = dense[:, qr.perm.numpy()], qr.R.to_scipy().toarray()
    assert_close(abs(r), abs(np.linalg.qr(ordered, "r")))
    q = (qr.Q @ np.eye(100, dtype=dtype)).numpy()
    assert_close(q @ r, ordered)
    assert_close(qr.Q.rmatmat(q), np.eye(100))
    b = numbers((a.shape[0], 2), dtype)
    assert_close(qr @ b, np.linalg.lstsq(dense, b)[0])
    assert_close(qr.rmatvec(b[:100, 0]), np.linalg.lstsq(dense.conj().T, b[:100, 0])[0])


@pytest.mark.parametrize("shape", ["square", "tall", "wide"])
def test_spqr_solve(device, shape):
    a = (needing_pivots if shape == "square" else tall)("PDE", 100, np.float32)
    a = a.T if shape == "wide" else a
    b = numbers(a.shape[0], np.float32)
    assert_close(spqr_solve(coo_array(a), b), np.linalg.lstsq(a.toarray().astype(float), b)[0])


def test_qr_does_not_square_the_condition_or_mind_the_scale(device):
    a = np.array([[1, 1], [1e-4, 0], [0, 1e-4]]) * [1e-15, 1e15]
    x = np.array([1e15, 2e-15])
    np.testing.assert_allclose(spqr_solve(matrix(*a), (a @ x).astype("f")).numpy(), x, rtol=5e-3)


@pytest.mark.parametrize("factor", [splu, spqr])
def test_a_solve_replays_in_a_graph(device, factor):
    a, b = needing_pivots("PDE", 100, np.float32), nr.asarray(numbers(100, np.float32))
    m = factor(csr_array(a))
    forward, backward = nr.capture(lambda x: (m @ x, m.rmatvec(x)), nr.zeros_like(b))(b)
    assert_close(a @ forward.numpy(), b)
    assert_close(a.T @ backward.numpy(), b)


@pytest.mark.wide
@pytest.mark.hardware
@pytest.mark.parametrize("factor", [splu, spqr])
def test_a_large_system_stays_sparse(device, factor):
    a, b = needing_pivots("PDE", 100**2, np.float64), numbers(100**2, np.float64)
    before = nr.memory_stats(device)["bytes_in_use"]
    m = factor(csr_array(a)).refactor(2 * a)
    assert nr.memory_stats(device)["bytes_in_use"] - before < 8 * 100**4 / 5
    assert_close(m @ b, scipy.sparse.linalg.spsolve(2 * a, b))


def fill(a):
    factors = scipy.sparse.linalg.splu(sparse.csc_array(dominant(a)), "NATURAL", 0)
    return factors.L.nnz


@pytest.mark.parametrize("kind", KINDS)
def test_orderings_lower_the_fill(device, kind):
    shuffle = np.random.default_rng(0).permutation(400)
    a = abs(scattered(kind, 400, np.float32))[shuffle][:, shuffle]
    order = nr.sparse.linalg.amd(csc_array(a))
    assert order.device == device
    order, symmetric = order.numpy(), a + a.T
    assert np.array_equal(np.sort(order), np.arange(400))
    assert fill(symmetric[order][:, order]) < 0.6 * fill(symmetric)
    for part in (a, a[:300], a[:, :300]):
        order = nr.sparse.linalg.colamd(coo_array(part)).numpy()
        assert np.array_equal(np.sort(order), np.arange(part.shape[1]))
        assert fill(part[:, order].T @ part[:, order]) < 0.8 * fill(part.T @ part)


@pytest.mark.parametrize("shape", [(60, 60), (40, 70), (70, 40)])
def test_matchings_agree_with_scipy(device, shape):
    a = sparse.random_array(shape, density=0.03, format="csr", dtype="f", rng=0)
    a.data[::3] = 0
    for stored in (csr_array(untidy(a)), csc_array(a)):
        assert nr.sparse.linalg.structural_rank(stored) == csgraph.structural_rank(a)
        for side, turned in [("row", a.T), ("column", a)]:
            matching = nr.sparse.linalg.maximum_bipartite_matching(stored, side).tolist()
            pairs = {(i, j) for i, j in enumerate(matching) if j != -1}
            assert len(matching) == turned.shape[0]
            assert pairs <= set(zip(*turned.tocoo().coords, strict=True))
            assert len({j for _, j in pairs}) == csgraph.structural_rank(a) == len(pairs)


def test_a_shuffled_grid_is_matched():
    assert nr.sparse.linalg.structural_rank(needing_pivots("PDE", 150**2, np.float32)) == 150**2


@pytest.mark.wide
@pytest.mark.parametrize("format", ["csr", "csc"])
@pytest.mark.parametrize("side", [None, "lower", "upper"])
def test_solves_differentiate_as_dense_ones_do(device, format, side):
    host = dominant(scattered("random", 12, np.complex128)).asformat(format)
    b, weights = (nr.asarray(numbers((12, 2), np.complex128, seed)) for seed in (1, 2))

    def loss(data, rhs, dense):
        a = (csr_array if format == "csr" else csc_array)(
            (data, host.indices, host.indptr), (12, 12)
        )
        if dense:
            keep = {None: lambda x: x, "lower": nr.tril, "upper": nr.triu}[side]
            x = nr.linalg.solve(keep(a.toarray()), rhs)
        else:
            x = spsolve_triangular(a, rhs, side == "lower") if side else spsolve(a, rhs)
        return nr.sum(nr.real(x * x * weights))

    gradient, data = nr.autograd.grad(loss, (0, 1)), nr.asarray(host.data)
    moved = data.on("cpu"), b.on("cpu")
    ours, weights = gradient(data, b, False), weights.on("cpu")
    for found, expected in zip(ours, gradient(*moved, True), strict=True):
        assert_close(found, expected)


@pytest.mark.parametrize(
    "factor", [splu, spqr, nr.sparse.linalg.iluk, nr.sparse.linalg.ilu0, nr.sparse.linalg.ic0]
)
def test_factorizations_differentiate_only_in_the_right_side(device, factor):
    a, b = csr_array(poisson(3).astype("f")), nr.asarray(numbers(9, np.float32))
    m = factor(a)
    assert_close(nr.autograd.grad(lambda x: nr.sum((m @ x) * b))(b), m.rmatvec(b))
    with pytest.raises(nr.NumrpyError, match="no derivative with respect to the matrix"):
        nr.autograd.grad(
            lambda x: nr.sum(factor(csr_array((x, a.indices, a.indptr), a.shape)) @ b)
        )(a.data)
