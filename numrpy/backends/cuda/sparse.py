"""The product of two sparse matrices, by cuSPARSE. It reads sizes, so no graph can hold it."""

from typing import Any

from numrpy import dtypes as dt
from numrpy.backends.cuda import libraries
from numrpy.backends.cuda.cupy_arrays import as_cupy, from_cupy, library_call
from numrpy.core.routine import driver
from numrpy.core.tensor import Tensor
from numrpy.sparse import ops
from numrpy.sparse.arrays import SparseArray, assembled
from numrpy.sparse.merging import parts
from numrpy.sparse.sparse_products import by_sorting, factors, in_blocks, sparse_product
from numrpy.sparse.structure import Pattern

__all__: list[str] = []


def _by_cusparse(a: SparseArray, b: SparseArray) -> SparseArray:
    if not (a.nnz and b.nnz and a.indptr.dtype == b.indptr.dtype == dt.int32):
        return by_sorting(a, b)
    runtime, dtype = a.data.runtime, ops.product_dtype(a, b)
    with library_call("sparse.matmul", runtime):
        matrices = []
        for x in (a, b):
            arrays = x.data.astype(dtype), x.indices, x.indptr
            matrices.append(
                libraries.load("cupyx.scipy.sparse").csr_matrix(
                    tuple(map(as_cupy, arrays)), x.shape
                )
            )
            matrices[-1].has_canonical_format = True
        c = libraries.load("cupyx.cusparse").spgemm(*matrices)
        indptr, indices, data = (from_cupy(runtime, x) for x in (c.indptr, c.indices, c.data))
    return assembled(Pattern(c.shape, indptr, indices), data)


@driver(sparse_product.name, "cuda", dtypes=(dt.float32, dt.float64, *dt.COMPLEX))
def multiply(*both: Tensor, columns: int) -> Any:
    return parts(in_blocks(_by_cusparse, *factors(both, columns)))
