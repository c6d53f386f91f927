"""Sparse arrays, with the names and arguments of `scipy.sparse`."""

from numrpy.sparse import linalg
from numrpy.sparse.arrays import SparseArray, coo_array, csc_array, csr_array, issparse
from numrpy.sparse.bands import tril, triu
from numrpy.sparse.products import matmul

__all__ = [
    "SparseArray",
    "coo_array",
    "csc_array",
    "csr_array",
    "issparse",
    "linalg",
    "matmul",
    "tril",
    "triu",
]
