"""The iterative methods refuse derivatives, which their own tests check."""

from tests.conformance.derivatives.table import apart, constant

_REFUSING = "cg bicgstab cgs minres qmr gmres lgmres adaptive_gmres jacobi sor eigsh eigs svds amg"

apart("conformance/test_solvers.py", " ".join(f"sparse.linalg.{x}" for x in _REFUSING.split()))
apart("conformance/test_sparse_spectra.py", "sparse.linalg.norm")
constant("sparse.linalg.aslinearoperator")
