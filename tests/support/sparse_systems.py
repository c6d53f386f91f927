"""Seeded matrices for the tests of sparse factorizations, as SciPy's CSR arrays."""

import numpy as np
import pytest
from scipy import sparse

KINDS = ("random", "power-law", "PDE")
SAMPLES = [  # a dtype and a kind
    *[(np.float32, kind) for kind in KINDS],
    (np.complex128, "power-law"),
    pytest.param(np.float64, "PDE", marks=pytest.mark.hardware),
    pytest.param(np.complex64, "random", marks=pytest.mark.hardware),
]


def poisson(side):
    line = sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(side, side))
    return sparse.csr_array(sparse.kronsum(line, line))


def numbers(shape, dtype, seed=0):
    real, imaginary = np.random.default_rng(seed).standard_normal((2, *np.atleast_1d(shape)))
    return (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)


def scattered(kind, size, dtype, seed=0):
    """Unsymmetric random values on a pattern of this kind. A PDE's size is rounded to a square."""
    rng = np.random.default_rng(seed)
    if kind == "PDE":
        a = poisson(round(size**0.5))
    else:
        power = 3 if kind == "power-law" else 1
        ends = rng.permutation(size)[(size * rng.random((2, 4 * size)) ** power).astype(int)]
        a = sparse.csr_array((np.ones(4 * size), tuple(ends.astype(np.int32))), (size, size))
    return sparse.csr_array((numbers(a.nnz, dtype, seed), a.indices, a.indptr), a.shape)


def dominant(a):
    """With a positive diagonal that outweighs each row and column."""
    weights = abs(a).sum(axis=0) + abs(a).sum(axis=1) + 1
    return sparse.csr_array(a + sparse.diags_array(weights), dtype=a.dtype)


def untidy(a):
    """The same matrix, with each value in two halves and each row shuffled."""
    rows = np.tile(a.tocoo().row, 2)
    order = np.lexsort((np.random.default_rng(0).random(rows.size), rows))
    parts = np.tile(a.data / 2, 2)[order], np.tile(a.indices, 2)[order], 2 * a.indptr
    return sparse.csr_array(parts, a.shape)


def assert_close(actual, expected, roundings=50):
    """To this many of `actual`'s epsilon, in the largest element."""
    actual, expected = (
        x.toarray() if sparse.issparse(x) else x.numpy() if hasattr(x, "numpy") else x
        for x in (actual, expected)
    )
    assert actual.shape == expected.shape
    bound = roundings * np.finfo(actual.dtype).eps * abs(expected).max(initial=0)
    assert abs(actual - expected).max(initial=0) <= bound
