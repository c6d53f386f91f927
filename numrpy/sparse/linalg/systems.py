"""Checking the matrices and right-hand sides that factorizations and direct solvers are given."""

from typing import Any

import numpy as np

from numrpy import dtypes as dt
from numrpy.core.operands import adopt, common_runtime
from numrpy.core.runtime import Runtime
from numrpy.core.tensor import Tensor
from numrpy.dtypes import DType
from numrpy.errors import ShapeError
from numrpy.ops import reductions
from numrpy.ops.inspection import result_type
from numrpy.ops.joining import stack
from numrpy.ops.logic import isfinite
from numrpy.sparse.arrays import SparseArray, as_sparse
from numrpy.sparse.linalg.levels import host_indices
from numrpy.sparse.structure import Pattern

__all__: list[str] = []

DTYPES = (dt.float32, dt.float64, dt.complex64, dt.complex128)


def solving_dtype(runtime: Runtime, *dtypes: DType) -> DType:
    dtype = result_type(*dtypes)
    return dt.working_dtype(dtype) if dt.kind(dtype) in "fc" else runtime.defaults.real


def compressed(a: SparseArray) -> SparseArray:
    """As sorted CSR or CSC without duplicates, in one of `DTYPES`."""
    a = (a.tocsr() if a.format == "coo" else a)._canonical()
    return a.astype(solving_dtype(a.data.runtime, a.dtype), copy=False)


def pattern_of(a: SparseArray) -> Pattern:
    return a._pattern("indptr")


def two_axes(op: str, a: Any, device: Any = None, *, square: bool) -> SparseArray:
    result = as_sparse(a, device)
    if result.ndim != 2 or (square and result.shape[0] != result.shape[1]):
        raise ShapeError(
            f"{op}: got shape {result.shape}; give a "
            + ("square matrix, or use spqr_solve for least squares" if square else "matrix")
        )
    return result


def right_side(op: str, b: Any, rows: int, beside: Tensor, dtype: DType) -> Tensor:
    """A vector or a matrix, on the device of `beside` and of at least `dtype`."""
    runtime = common_runtime(op, (beside, b))
    rhs: Tensor = adopt(op, b, runtime)
    if rhs.ndim not in (1, 2) or rhs.shape[0] != rows:
        raise ShapeError(f"{op}: b has shape {rhs.shape}; give a vector or a matrix of {rows} rows")
    return rhs.astype(solving_dtype(runtime, dtype, rhs.dtype), copy=False)


def system(op: str, a: Any, b: Any, *, square: bool = True) -> tuple[SparseArray, Tensor]:
    """A `compressed` matrix and a right-hand side, in one dtype."""
    matrix = two_axes(op, a, b.device if isinstance(b, Tensor) else None, square=square)
    rhs = right_side(op, b, matrix.shape[0], matrix.data, matrix.dtype)
    return compressed(matrix.astype(rhs.dtype, copy=False)), rhs


def host_pattern(pattern: Pattern) -> Any:
    """As SciPy's CSR array of booleans."""
    from scipy.sparse import csr_array

    indptr, indices = map(np.array, host_indices(pattern))
    return csr_array((np.ones(indices.size, bool), indices, indptr), pattern.shape)


def all_finite(*tensors: Tensor) -> Tensor:
    return reductions.all(stack([reductions.all(isfinite(each)) for each in tensors]))
