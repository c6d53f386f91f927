"""The iterative methods take sparse arrays or operators, and have tests of their own."""

from tests.conformance.cases.table import tested_apart

for file, names in {
    "solvers": "cg bicgstab cgs minres qmr gmres lgmres adaptive_gmres jacobi sor",
    "sparse_spectra": "eigsh eigs svds norm",
    "multigrid": "amg",
    "linear_operator": "aslinearoperator",
}.items():
    tested_apart(
        f"conformance/test_{file}.py", " ".join(f"sparse.linalg.{x}" for x in names.split())
    )
