"""The exports that rest on factorizations and orderings."""

from numrpy.sparse.linalg.incomplete import ic0, ilu0, iluk
from numrpy.sparse.linalg.lu import splu, spsolve
from numrpy.sparse.linalg.orderings import amd, colamd, maximum_bipartite_matching, structural_rank
from numrpy.sparse.linalg.qr import spqr, spqr_solve
from numrpy.sparse.linalg.triangular import spsolve_triangular

__all__ = [
    "amd",
    "colamd",
    "ic0",
    "ilu0",
    "iluk",
    "maximum_bipartite_matching",
    "splu",
    "spqr",
    "spqr_solve",
    "spsolve",
    "spsolve_triangular",
    "structural_rank",
]
