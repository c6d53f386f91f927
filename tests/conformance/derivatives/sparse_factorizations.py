"""Sparse factorizations take sparse arrays, so their derivatives are tested with them."""

from tests.conformance.derivatives.table import apart, constant

apart(
    "conformance/test_sparse_direct.py",
    "sparse.linalg.spsolve_triangular sparse.linalg.ilu0 sparse.linalg.iluk sparse.linalg.ic0 "
    "sparse.linalg.splu sparse.linalg.spsolve sparse.linalg.spqr sparse.linalg.spqr_solve",
)
constant(
    "sparse.linalg.amd sparse.linalg.colamd sparse.linalg.maximum_bipartite_matching "
    "sparse.linalg.structural_rank"
)
