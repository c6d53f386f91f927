"""Sums and products of two sparse matrices, by cuSPARSE. They read sizes, so no graph holds them.

cuSPARSE takes and gives sorted rows without duplicates. It keeps the zeros that result.
"""

from typing import Any

from numrpy import dtypes as dt
from numrpy.backends.cuda import libraries
from numrpy.backends.cuda.cupy_arrays import as_cupy, from_cupy, library_call
from numrpy.core.routine import driver
from numrpy.core.tensor import Tensor
from numrpy.dtypes import DType
from numrpy.ops.logic import isfinite
from numrpy.sparse import ops
from numrpy.sparse.arrays import SparseArray, assembled
from numrpy.sparse.merging import combine, from_parts, parts
from numrpy.sparse.operands import without_zeros
from numrpy.sparse.sparse_products import by_sorting, factors, in_blocks, sparse_product
from numrpy.sparse.structure import Pattern, index_dtype

__all__: list[str] = []

_DTYPES = (dt.float32, dt.float64, *dt.COMPLEX)
_SIGNS = {"add": 1, "subtract": -1}
_LONGEST_ROW = 4096  # of a sum: with longer rows, sorting is up to 8 times faster
_LEANNESS = 4  # a term takes about this many times less memory than in `by_sorting`


def _suits_cusparse(a: SparseArray, b: SparseArray) -> bool:
    return bool(a.nnz and b.nnz) and a.indptr.dtype == b.indptr.dtype == dt.int32


def _in_cupy(a: SparseArray, dtype: DType) -> Any:
    kind = libraries.load("cupyx.scipy.sparse").csr_matrix
    data = a.data.astype(dtype, copy=not (a.data.is_contiguous() and a.data._spec.aligned))
    arrays = tuple(map(as_cupy, (data, a.indices, a.indptr)))
    if hasattr(kind, "_from_parts"):  # the constructor waits for the device, to check the indices
        matrix = kind._from_parts(*arrays, a.shape)
    else:
        matrix = kind(arrays, a.shape)
    matrix.has_canonical_format = True
    return matrix


def _call(op: str, name: str, a: SparseArray, b: SparseArray, *scales: int) -> SparseArray:
    runtime, dtype = a.data.runtime, ops.product_dtype(a, b)
    with library_call(op, runtime):
        routine = getattr(libraries.load("cupyx.cusparse"), name)
        c = routine(_in_cupy(a, dtype), _in_cupy(b, dtype), *scales)
        indptr, indices, data = (from_cupy(runtime, x) for x in (c.indptr, c.indices, c.data))
    return assembled(Pattern(c.shape, indptr, indices, canonical=True), data)


def _product(a: SparseArray, b: SparseArray) -> SparseArray:
    return _call("sparse.matmul", "spgemm", a, b) if _suits_cusparse(a, b) else by_sorting(a, b)


@driver(sparse_product.name, "cuda", dtypes=_DTYPES)
def multiply(*both: Tensor, columns: int) -> Any:
    a, b = factors(both, columns)
    return parts(in_blocks(_product, a, b, leanness=_LEANNESS if _suits_cusparse(a, b) else 1))


@driver(combine.name, "cuda", dtypes=_DTYPES)
def add(*both: Tensor, columns: int, name: str) -> Any:
    a, b = from_parts(both[:3], columns), from_parts(both[3:], columns)
    fits = index_dtype(a._structure.shape, a.nnz + b.nnz) == dt.int32
    is_even = all(x._pattern("indptr").longest_row <= _LONGEST_ROW for x in (a, b))
    if name in _SIGNS and fits and is_even and _suits_cusparse(a, b):
        c = _call(f"sparse.{name}", "csrgeam2", a, b, 1, _SIGNS[name])
        # It multiplies by the signs, and a complex product turns an infinity into NaN.
        if c.dtype not in dt.COMPLEX or isfinite(c.data).all().item():
            return parts(without_zeros(c))
    return combine.decomposition(*both, columns=columns, name=name)
