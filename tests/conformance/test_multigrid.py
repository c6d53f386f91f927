"""Algebraic multigrid as a preconditioner and as an iteration of its own."""

import numpy as np
import pytest
import scipy.sparse as sp

import numrpy as nr
from tests.support.linear_systems import links, poisson, relative_residual, system

la = nr.sparse.linalg
hardware = pytest.mark.hardware


def iterations(a, b, rtol):
    matrix, steps = nr.sparse.csr_array(a), []
    m = nr.sparse.linalg.amg(matrix)
    x, info = la.cg(matrix, b, rtol=rtol, M=m, maxiter=100, callback=steps.append)
    assert info == 0
    assert relative_residual(a, x, b) <= 2 * rtol
    return len(steps)


def laplacian(weights):
    weights = weights + weights.T
    return sp.csr_array(sp.diags_array(weights.sum(axis=1)) - weights)


def test_a_small_grid(device, rng):
    b = rng.standard_normal(400).astype("float32")
    assert iterations(poisson(20).astype("float32"), b, 1e-4) <= 8


@hardware
@pytest.mark.parametrize(("side", "axes"), [(3000, 1), (200, 2), (24, 3)])
@pytest.mark.wide
def test_poisson_needs_few_iterations(device, rng, side, axes):
    assert iterations(poisson(side, axes), rng.standard_normal(side**axes), 1e-8) <= 20


@hardware
@pytest.mark.parametrize("kind", ["anisotropic", "jumps", "singular", "power-law", "negated"])
@pytest.mark.wide
def test_harder_matrices(device, rng, kind):
    line, grid = poisson(60, 1), sp.csr_array(-sp.triu(poisson(60), 1))
    rough = grid.copy()
    rough.data = 10 ** rng.uniform(-2, 2, grid.nnz)
    a = {
        "anisotropic": sp.csr_array(sp.kronsum(line, 1e-3 * line)),
        "jumps": laplacian(rough) + 1e-4 * sp.eye_array(3600),
        "singular": laplacian(grid),
        "power-law": laplacian(links("power-law", rng, 3600)) + 1e-3 * sp.eye_array(3600),
        "negated": -poisson(60),
    }[kind]
    assert iterations(a, a @ rng.standard_normal(3600), 1e-8) <= 25


@hardware
@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_the_cycle_is_definite_and_has_an_adjoint(device, rng, dtype):
    identity = np.eye(100)
    m = la.amg(system("power-law", rng, dtype, hermitian=True, size=100)[0])
    dense = (m @ identity).numpy()
    np.testing.assert_allclose(dense, dense.T.conj(), atol=1e-13)
    assert np.linalg.eigvalsh(dense).min() > 0
    m = la.amg(system("pde", rng, dtype, hermitian=False, size=100)[0])
    np.testing.assert_allclose(m.H @ identity, (m @ identity).numpy().T.conj(), atol=1e-13)


@hardware
@pytest.mark.wide
def test_each_cycle_shrinks_the_residual(device, rng):
    a, residual = poisson(50), rng.standard_normal(2500)
    m = la.amg(a)
    for _ in range(8):
        last, residual = residual, residual - a @ (m @ residual).numpy()
        assert np.linalg.norm(residual) < 0.6 * np.linalg.norm(last)


@hardware
@pytest.mark.parametrize("kind", ["grid", "star", "power-law", "diagonal"])
@pytest.mark.wide
def test_memory_follows_the_entries(device, rng, kind):
    size = 40_000
    spokes = np.ones(size - 1), (np.zeros(size - 1, int), np.arange(1, size))
    a = {
        "grid": lambda: poisson(200),
        "star": lambda: laplacian(sp.csr_array(spokes, shape=(size, size))),
        "power-law": lambda: laplacian(links("power-law", rng, size)),
        "diagonal": lambda: sp.eye_array(size),
    }[kind]() + 1e-3 * sp.eye_array(size)
    matrix, before = nr.sparse.csr_array(a), nr.memory_stats(device)
    m = la.amg(matrix)
    assert la.cg(matrix, nr.ones(size), M=m, maxiter=30)[1] == 0
    after = nr.memory_stats(device)
    assert after["bytes_in_use"] - before["bytes_in_use"] <= 20 * matrix.nbytes
    assert after["peak_bytes"] <= max(
        before["peak_bytes"], before["bytes_in_use"] + 100 * matrix.nbytes
    )
    assert device == "cpu" or after["bytes_to_host"] - before["bytes_to_host"] < 20_000


def test_bad_matrices():
    with pytest.raises(np.linalg.LinAlgError, match="diagonal is 0 in row 1"):
        la.amg([[1.0, 1.0], [1.0, 0.0]])
    with pytest.raises(np.linalg.LinAlgError, match="NaN"):
        la.amg([[1.0, np.nan], [1.0, 1.0]])
    with pytest.raises(TypeError, match="entries"):
        la.amg(la.LinearOperator((2, 2), lambda x: x))
    with pytest.raises(nr.ShapeError, match="amg"):
        la.amg(np.ones((2, 3)))
    with pytest.raises(ValueError, match="theta"):
        la.amg(np.eye(2), theta=2)
