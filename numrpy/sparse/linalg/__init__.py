"""Solvers and eigensolvers for sparse arrays, as in `scipy.sparse.linalg`."""

from numrpy.sparse.linalg import _direct
from numrpy.sparse.linalg._direct import *  # noqa: F403
from numrpy.sparse.linalg.arnoldi import ArpackError, ArpackNoConvergence
from numrpy.sparse.linalg.eigen import eigs, eigsh
from numrpy.sparse.linalg.hermitian import minres
from numrpy.sparse.linalg.krylov import bicgstab, cg, cgs, qmr
from numrpy.sparse.linalg.multigrid import amg
from numrpy.sparse.linalg.norms import norm
from numrpy.sparse.linalg.operators import LinearOperator, aslinearoperator
from numrpy.sparse.linalg.restarted import adaptive_gmres, gmres, lgmres
from numrpy.sparse.linalg.singular import svds
from numrpy.sparse.linalg.stationary import jacobi, sor

__all__ = [
    "ArpackError",
    "ArpackNoConvergence",
    "LinearOperator",
    "adaptive_gmres",
    "amg",
    "aslinearoperator",
    "bicgstab",
    "cg",
    "cgs",
    "eigs",
    "eigsh",
    "gmres",
    "jacobi",
    "lgmres",
    "minres",
    "norm",
    "qmr",
    "sor",
    "svds",
]
__all__ += _direct.__all__
