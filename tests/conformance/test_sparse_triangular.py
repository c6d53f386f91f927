"""Sparse triangular solves and incomplete factorizations."""

import copy
import pickle

import numpy as np
import pytest
import scipy.sparse.linalg
from scipy import sparse

import numrpy as nr
from numrpy.sparse import csr_array
from numrpy.sparse.linalg import ic0, ilu0, iluk, spsolve_triangular
from tests.support.narrow import as_default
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


def scipy_solve(a, b, lower=True, **options):
    wide = np.result_type(a.dtype, np.float64)
    part = (sparse.tril if lower else sparse.triu)(a, format="csr").astype(wide)
    return scipy.sparse.linalg.spsolve_triangular(part, b, lower, **options)


@pytest.mark.parametrize(("dtype", "kind"), SAMPLES)
@pytest.mark.parametrize("lower", [True, False])
def test_a_solve_agrees_with_scipy(device, dtype, kind, lower):
    a = dominant(scattered(kind, 3025, dtype))
    b = numbers((a.shape[0], 3), dtype)
    x = nr.sparse.linalg.spsolve_triangular(csr_array(a), b, lower)
    assert (x.dtype, x.device) == (dtype, device)
    assert_close(x, scipy_solve(a, b, lower))
    by_columns = nr.sparse.csc_array((a.tocsc() / 500).astype(as_default((a / 500).dtype)))
    x = spsolve_triangular(by_columns, nr.asarray(b)[:, 1], lower, unit_diagonal=True)
    assert_close(x, scipy_solve(a / 500, b[:, 1], lower, unit_diagonal=True))


def test_a_solve_takes_any_storage_and_writes_to_nothing(device):
    a, b = dominant(scattered("random", 40, np.float32)), numbers(40, np.float32)
    rhs = nr.asarray(b.copy())
    for stored in (csr_array(untidy(a)), nr.sparse.coo_array(untidy(a).tocoo()), a, a.toarray()):
        assert_close(spsolve_triangular(stored, rhs, overwrite_b=True), scipy_solve(a, b))
    assert np.array_equal(rhs.numpy(), b)
    assert spsolve_triangular(a, np.ones((40, 0), np.float32)).shape == (40, 0)
    assert spsolve_triangular(csr_array((0, 0)), np.ones(0, np.float32)).shape == (0,)
    assert_close(spsolve_triangular(csr_array((40, 40), dtype="f"), rhs, unit_diagonal=True), b)


def test_more_levels_than_one_dispatch_may_loop_over(device):
    size = 20_000
    a = sparse.diags_array([1, -1], offsets=[0, -1], shape=(size, size), dtype="f", format="csr")
    x = spsolve_triangular(a, np.ones(size, np.float32))
    assert np.array_equal(x.numpy(), np.arange(1, size + 1))


def test_an_arrow_longer_than_a_stage(device):
    size = 140_000
    edge, last = np.arange(size - 1), np.full(size - 1, size - 1)
    border = sparse.csr_array((np.ones(size - 1, "f"), (last, edge)), (size, size))
    a = csr_array(sparse.eye_array(size, dtype="f") + border + border.T)
    assert spsolve_triangular(a, np.ones(size, np.float32))[-2:].tolist() == [1, 2 - size]
    assert ilu0(a).U.data[-1].item() == 2 - size


def test_nan_reaches_only_the_unknowns_that_need_it(device):
    a = csr_array(np.array([[1, 0, 0], [0, 2, 0], [1, 1, 1]], np.float32))
    b = np.array([0xFFFFFFFF, 0x40000000, 0], np.uint32).view(np.float32)
    for unit, middle in [(False, 1), (True, 2)]:
        x = spsolve_triangular(a, b, unit_diagonal=unit)
        np.testing.assert_allclose(x.numpy(), [np.nan, middle, np.nan])


def test_bad_systems_are_refused(device):
    stored_zero = csr_array((np.array([1, 0], "f"), [0, 1], [0, 1, 2]))
    for a in (stored_zero, csr_array(np.array([[1, 0], [1, 0]], "f"))):
        with pytest.raises(nr.linalg.LinAlgError, match=r"singular.*row 1"):
            spsolve_triangular(a, np.ones(2, "f"))
    with pytest.raises(nr.ShapeError, match="square"):
        spsolve_triangular(csr_array((2, 3)), np.ones(2, "f"))
    with pytest.raises(nr.ShapeError, match="2 rows"):
        spsolve_triangular(stored_zero, np.ones(3, "f"))


def fill_pattern(a, level):
    """By the textbook's recurrence on a dense table of levels."""
    table = np.where((a.toarray() != 0) | np.eye(a.shape[0], dtype=bool), 0, np.inf)
    for k in range(len(table)):
        rest = table[k + 1 :, k + 1 :]
        np.minimum(rest, table[k + 1 :, k, None] + table[k, k + 1 :] + 1, out=rest)
    return table <= level


def stored(a):
    host = a.to_scipy()
    host.data[:] = 1
    return host.toarray() != 0


@pytest.mark.parametrize(("dtype", "kind"), SAMPLES)
@pytest.mark.parametrize("level", [0, 1, 3])
def test_ilu_equals_the_matrix_on_its_pattern(device, dtype, kind, level):
    a = dominant(scattered(kind, 144, dtype))
    m = iluk(csr_array(a), level) if level else ilu0(csr_array(a))
    pattern = fill_pattern(a, level)
    assert np.array_equal(stored(m.L), np.tril(pattern))
    assert np.array_equal(stored(m.U), np.triu(pattern))
    assert np.all(m.L.to_scipy().diagonal() == 1)
    product = (m.L.to_scipy() @ m.U.to_scipy()).toarray()
    assert_close(product * pattern, a)
    b = numbers((144, 2), dtype)
    assert_close(m @ b, np.linalg.solve(product, b))
    assert_close(m.rmatvec(b[:, 0]), np.linalg.solve(product.conj().T, b[:, 0]))
    assert_close(m.solve(b, "T"), np.linalg.solve(product.T, b))


def test_unbounded_fill_is_exact(device):
    a = dominant(scattered("random", 30, np.float32))
    m = nr.sparse.linalg.iluk(csr_array(untidy(a)), 10**9)
    assert_close(m.L.to_scipy() @ m.U.to_scipy(), a)


@pytest.mark.parametrize(("dtype", "kind"), SAMPLES)
def test_ic0_equals_the_matrix_on_its_pattern(device, dtype, kind):
    half = scattered(kind, 144, dtype)
    a = dominant(half + half.conj().T)
    m = nr.sparse.linalg.ic0(csr_array(sparse.tril(a) + sparse.triu(half, 1)))
    factor, pattern = m.L.to_scipy().toarray(), a.toarray() != 0
    assert np.array_equal(stored(m.L), np.tril(pattern))
    assert np.array_equal(m.U.to_scipy().toarray(), factor.conj().T)
    product, b = factor @ factor.conj().T, numbers(144, dtype)
    assert_close(product * pattern, a)
    assert_close(m @ b, np.linalg.solve(product, b))
    assert_close(m.rmatvec(b), np.linalg.solve(product, b))


@pytest.mark.wide
@pytest.mark.hardware
@pytest.mark.parametrize("kind", KINDS)
def test_large_factorizations(device, kind):
    a = dominant(scattered(kind, 40_000, np.float64))
    m, b = nr.sparse.linalg.ilu0(csr_array(a)), numbers(40_000, np.float64)
    lower, upper = m.L.to_scipy(), m.U.to_scipy()
    assert abs((lower @ upper).multiply(a != 0) - a).max() < 1e-14 * abs(a).max()
    assert_close(lower @ (upper @ (m @ b).numpy()), b, 500)


@pytest.mark.parametrize("factor", [ilu0, iluk, ic0])
def test_new_values_reuse_the_analysis(device, factor):
    host = poisson(30).astype(np.float32)
    a, b = csr_array(host), nr.asarray(numbers(900, np.float32))
    first = factor(a)
    before = (first @ b).numpy()
    a.data *= 4
    read = nr.memory_stats(device)["bytes_to_host"]
    second = first.refactor(a)
    assert nr.memory_stats(device)["bytes_to_host"] - read < 64
    assert_close(second @ b, before / 4)
    assert_close(first.refactor(untidy(2 * host)) @ b, before / 2)
    assert np.array_equal((first @ b).numpy(), before)
    with pytest.raises(ValueError, match="entries that were analysed"):
        first.refactor(host[::-1])


@pytest.mark.parametrize("factor", [ilu0, ic0])
def test_a_preconditioner_replays_in_a_graph(device, factor):
    a = poisson(12).astype(np.float32)
    m, b = factor(csr_array(a)), nr.asarray(numbers(144, np.float32))
    graph = nr.capture(lambda x: (m @ x, m.rmatvec(x)), nr.zeros_like(b))
    for replayed in (*graph(b), *graph(b)):
        assert_close(replayed, m @ b)


def test_a_breakdown_raises(device):
    def matrix(*rows):
        return csr_array(np.array(rows, np.float32))

    for a, row in [(matrix([0, 1], [1, 0]), 0), (matrix([1, 1], [1, 1]), 1)]:
        with pytest.raises(nr.linalg.LinAlgError, match=f"pivot of row {row}"):
            ilu0(a)
    with pytest.raises(nr.linalg.LinAlgError, match="row 1 is not positive"):
        ic0(matrix([1, 2], [2, 1]))
    with pytest.raises(nr.linalg.LinAlgError, match="not finite"):
        ilu0(matrix([1, np.nan], [0, 1]))
    with pytest.raises(ValueError, match="level of fill"):
        iluk(matrix([1]), -1)


@pytest.mark.parametrize("factor", [ilu0, iluk, ic0])
def test_empty_and_diagonal_matrices(device, factor):
    assert (factor(csr_array((0, 0), dtype="f")) @ np.ones(0, "f")).shape == (0,)
    assert_close(factor(np.diag(np.array([4, 16], "f"))) @ np.ones(2, "f"), 1 / np.array([4, 16]))


@pytest.mark.parametrize("make", [ilu0, ic0, nr.sparse.linalg.amg])
def test_a_preconditioner_can_be_copied(device, make):
    m, b = make(csr_array(poisson(6).astype(np.float32))), nr.arange(36, dtype=nr.float32)
    expected = (m @ b).numpy()
    for other in (copy.deepcopy(m), pickle.loads(pickle.dumps(m))):
        assert_close(other @ b, expected)
