"""The exports that rest on factorizations and orderings."""

from numrpy.sparse.linalg.incomplete import ic0, ilu0, iluk
from numrpy.sparse.linalg.triangular import spsolve_triangular

__all__ = ["ic0", "ilu0", "iluk", "spsolve_triangular"]
