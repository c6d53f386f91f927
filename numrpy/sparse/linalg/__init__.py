"""Solvers and eigensolvers for sparse arrays, as in `scipy.sparse.linalg`."""

__all__: list[str] = []
