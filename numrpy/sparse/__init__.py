"""Sparse arrays, with the names and arguments of `scipy.sparse`."""

from numrpy.sparse import linalg
from numrpy.sparse.arithmetic import add, add_to_nonzeros, divide, multiply, subtract
from numrpy.sparse.arrays import SparseArray, coo_array, csc_array, csr_array, issparse
from numrpy.sparse.bands import tril, triu
from numrpy.sparse.construction import diags_array, eye_array, kron
from numrpy.sparse.products import matmul
from numrpy.sparse.reductions import count_nonzero, equilibrate, scale_cols, scale_rows, sum
from numrpy.sparse.two_of_four import Sparse24, matmul_24, prune_24

__all__ = [
    "Sparse24",
    "SparseArray",
    "add",
    "add_to_nonzeros",
    "coo_array",
    "count_nonzero",
    "csc_array",
    "csr_array",
    "diags_array",
    "divide",
    "equilibrate",
    "eye_array",
    "issparse",
    "kron",
    "linalg",
    "matmul",
    "matmul_24",
    "multiply",
    "prune_24",
    "scale_cols",
    "scale_rows",
    "subtract",
    "sum",
    "tril",
    "triu",
]
