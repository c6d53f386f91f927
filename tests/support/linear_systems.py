"""Seeded sparse systems, as SciPy's arrays."""

import numpy as np
import scipy.sparse as sp


def poisson(side, axes=2):
    line = sp.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(side, side))
    matrix = line
    for _ in range(axes - 1):
        matrix = sp.kronsum(matrix, line)
    return sp.csr_array(matrix)


def links(kind, rng, size):
    """Positive weights off the diagonal, in no symmetric pattern unless it is a grid's."""
    if kind == "pde":
        grid = -poisson(round(size**0.5))
        return sp.csr_array(sp.tril(grid, -1) * 1.3 + sp.triu(grid, 1) * 0.7)  # with convection
    rows = rng.integers(size, size=4 * size)
    columns = (size * rng.random(4 * size) ** (4 if kind == "power-law" else 1)).astype(int)
    is_off = rows != columns
    entries = rng.uniform(0.2, 1, is_off.sum()), (rows[is_off], columns[is_off])
    return sp.csr_array(entries, shape=(size, size))


def system(kind, rng, dtype, *, hermitian, size=144):
    """A matrix with a dominant diagonal, so positive definite if Hermitian, and a right side."""
    weights = links(kind, rng, size).astype(dtype)
    b = rng.standard_normal(size).astype(dtype)
    if weights.dtype.kind == "c":
        weights.data *= np.exp(0.3j * rng.standard_normal(weights.nnz))
        b += 1j * rng.standard_normal(size)
    if hermitian:
        weights = (weights + weights.T.conj()) / 2
    diagonal = abs(weights).sum(axis=1) + rng.uniform(0.2, 0.6, size)
    if weights.dtype.kind == "c" and not hermitian:
        diagonal = diagonal + 0.3j
    return sp.csr_array(sp.diags_array(diagonal) - weights).astype(dtype), b


def relative_residual(a, x, b):
    return np.linalg.norm(b - a @ np.asarray(x).astype(complex)) / np.linalg.norm(b)
