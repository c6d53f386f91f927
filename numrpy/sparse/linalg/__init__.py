"""Solvers and eigensolvers for sparse arrays, as in `scipy.sparse.linalg`."""

from numrpy.sparse.linalg.arnoldi import ArpackError, ArpackNoConvergence
from numrpy.sparse.linalg.eigen import eigs, eigsh
from numrpy.sparse.linalg.hermitian import minres
from numrpy.sparse.linalg.incomplete import ic0, ilu0, iluk
from numrpy.sparse.linalg.krylov import bicgstab, cg, cgs, qmr
from numrpy.sparse.linalg.lu import splu, spsolve
from numrpy.sparse.linalg.multigrid import amg
from numrpy.sparse.linalg.norms import norm
from numrpy.sparse.linalg.operators import LinearOperator, aslinearoperator
from numrpy.sparse.linalg.orderings import amd, colamd, maximum_bipartite_matching, structural_rank
from numrpy.sparse.linalg.qr import spqr, spqr_solve
from numrpy.sparse.linalg.restarted import adaptive_gmres, gmres, lgmres
from numrpy.sparse.linalg.singular import svds
from numrpy.sparse.linalg.stationary import jacobi, sor
from numrpy.sparse.linalg.triangular import spsolve_triangular

__all__ = [
    "ArpackError",
    "ArpackNoConvergence",
    "LinearOperator",
    "adaptive_gmres",
    "amd",
    "amg",
    "aslinearoperator",
    "bicgstab",
    "cg",
    "cgs",
    "colamd",
    "eigs",
    "eigsh",
    "gmres",
    "ic0",
    "ilu0",
    "iluk",
    "jacobi",
    "lgmres",
    "maximum_bipartite_matching",
    "minres",
    "norm",
    "qmr",
    "sor",
    "splu",
    "spqr",
    "spqr_solve",
    "spsolve",
    "spsolve_triangular",
    "structural_rank",
    "svds",
]
