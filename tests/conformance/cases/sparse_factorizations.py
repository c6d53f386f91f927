"""Sparse factorizations take sparse arrays, so they have tests of their own."""

from tests.conformance.cases.table import tested_apart

tested_apart(
    "conformance/test_sparse_triangular.py",
    "sparse.linalg.spsolve_triangular sparse.linalg.ilu0 sparse.linalg.iluk sparse.linalg.ic0",
)
tested_apart(
    "conformance/test_sparse_direct.py",
    "sparse.linalg.splu sparse.linalg.spsolve sparse.linalg.spqr sparse.linalg.spqr_solve "
    "sparse.linalg.amd sparse.linalg.colamd sparse.linalg.maximum_bipartite_matching "
    "sparse.linalg.structural_rank",
)
