"""Seeded sparse matrices from SciPy, and comparing ours with them."""

import numpy as np
import scipy.sparse as sp

import numrpy as nr
from tests.support import values

FORMATS = ("csr", "csc", "coo")


def with_row_lengths(rng, lengths, columns, dtype=np.float32):
    """Unsorted and with duplicates. Small whole numbers, so that every sum is exact."""
    indptr = np.concatenate([[0], np.cumsum(lengths)]).astype(np.int32)
    indices = rng.integers(0, max(columns, 1), indptr[-1], dtype=np.int32)
    return sp.csr_array((whole(rng, indptr[-1], dtype), indices, indptr), (len(lengths), columns))


def whole(rng, shape, dtype=np.float32):
    real, imag = rng.integers(-3, 4, (2, *np.atleast_1d(shape)))
    return (real + 1j * imag if dtype in values.COMPLEX else real).astype(dtype)


def poisson(side, dtype=np.float32):
    line = sp.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(side, side))
    return sp.csr_array(sp.kronsum(line, line)).astype(dtype)


MATRICES = {
    "random": lambda rng: with_row_lengths(rng, rng.integers(0, 7, 37), 23),
    "power-law": lambda rng: with_row_lengths(rng, np.minimum(rng.zipf(1.5, 90) - 1, 4000), 60),
    "PDE": lambda rng: poisson(7),
    "no entries": lambda rng: sp.csr_array((4, 6), dtype=np.float32),
    "no rows": lambda rng: sp.csr_array((0, 5), dtype=np.float32),
    "no columns": lambda rng: sp.csr_array((3, 0), dtype=np.float32),
}


def ours(theirs):
    return getattr(nr.sparse, f"{theirs.format}_array")(theirs)


def assert_same(got, expected, *, format=True, nnz=False):
    """A tensor or a sparse array, against NumPy's or SciPy's."""
    assert nr.sparse.issparse(got) == sp.issparse(expected)
    assert (got.device, got.shape) == (nr.default_device(), expected.shape)
    if sp.issparse(expected):
        assert not format or got.format == expected.format
        assert not nnz or got.nnz == expected.nnz
        claims_order, got = got._structure.is_known_canonical, got.to_scipy()
        if got.format != "coo":
            got.check_format(full_check=True)
            assert got.has_canonical_format or not claims_order
        got, expected = got.toarray(), expected.toarray()
    np.testing.assert_array_equal(got if isinstance(got, np.ndarray) else got.numpy(), expected)
