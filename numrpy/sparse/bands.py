"""Diagonals and triangles."""

from typing import Any

from numrpy import layout
from numrpy.core.tensor import Tensor
from numrpy.ops import reductions
from numrpy.ops.gather import take
from numrpy.ops.logic import greater_equal, less_equal
from numrpy.ops.nonzero import flatnonzero
from numrpy.sparse import ops
from numrpy.sparse.arrays import SparseArray
from numrpy.sparse.construction import diagonal_length
from numrpy.sparse.operands import as_matrix
from numrpy.sparse.structure import Pattern

__all__ = ["tril", "triu"]


def _offset(op: str, a: SparseArray, k: int) -> int:
    """Within what the indices' dtype holds."""
    return min(max(layout.as_int(op, "k", k), -a.shape[0]), a.shape[1])


def _diagonal_entries(a: SparseArray, k: int) -> Pattern:
    """A row for each element of the diagonal, which lists the entries that are stored for it."""
    structure, k = a._structure, -k if a._is_turned else k

    def find() -> Pattern:
        length = diagonal_length(structure.shape, k)
        positions = flatnonzero(structure.indices - structure.rows == k).astype(structure.dtype)
        places = take(structure.rows if k >= 0 else structure.indices, positions)
        indptr, members, _ = ops.group(places, positions, count=length)
        return Pattern((length, structure.nnz), indptr, members)

    return find() if k else structure.remembered("diagonal", find)


def diagonal(a: SparseArray, k: int = 0) -> Tensor:
    """The dense vector of the elements (i, i + k)."""
    a = as_matrix("diagonal", a)
    return _diagonal_entries(a, _offset("diagonal", a, k)).sums(a.data)


def trace(a: SparseArray, offset: int = 0) -> Tensor:
    return diagonal(a, offset).sum()


def has_full_diagonal(a: SparseArray) -> bool:
    """Whether every (i, i) is stored."""
    indptr = _diagonal_entries(as_matrix("has_full_diagonal", a), 0).indptr
    return bool(reductions.all(indptr[1:] > indptr[:-1]).item())


def _triangle(op: str, matrix: Any, k: int, format: str | None, keeps: Any) -> SparseArray:
    a = as_matrix(op, matrix)
    rows, columns = a.coords
    return a._where(keeps(columns - rows, _offset(op, a, k))).asformat(format or "coo")._unshared(a)


def tril(A: Any, k: int = 0, format: str | None = None) -> SparseArray:
    """The entries on and below diagonal `k`, by default as COO.

    >>> nr.sparse.tril([[1, 2], [3, 4]]).toarray().tolist()
    [[1, 0], [3, 4]]
    """
    return _triangle("sparse.tril", A, k, format, less_equal)


def triu(A: Any, k: int = 0, format: str | None = None) -> SparseArray:
    """The entries on and above diagonal `k`, by default as COO.

    >>> nr.sparse.triu([[1, 2], [3, 4]], k=1).toarray().tolist()
    [[0, 2], [0, 0]]
    """
    return _triangle("sparse.triu", A, k, format, greater_equal)
