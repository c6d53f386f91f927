"""Solvers and eigensolvers for sparse arrays, as in `scipy.sparse.linalg`."""

from numrpy.sparse.linalg import _direct
from numrpy.sparse.linalg._direct import *  # noqa: F403
from numrpy.sparse.linalg.operators import LinearOperator, aslinearoperator

__all__ = ["LinearOperator", "aslinearoperator"]
__all__ += _direct.__all__
