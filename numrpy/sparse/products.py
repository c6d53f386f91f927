"""Matrix products in which either factor, or both, is sparse."""

import math
from typing import Any

from numrpy import dtypes as dt
from numrpy.core.tensor import Tensor
from numrpy.errors import ShapeError
from numrpy.ops.views import moveaxis
from numrpy.sparse import ops
from numrpy.sparse.arrays import SparseArray
from numrpy.sparse.operands import is_scalar, pair, shape_of
from numrpy.sparse.sparse_products import multiplied
from numrpy.sparse.structure import Pattern

__all__ = ["matmul"]


def _times_dense(a: SparseArray, x: Tensor) -> Tensor:
    """A matrix times `x`, along the first of any number of axes."""
    if x.ndim > 2:
        flat = _times_dense(a, x.reshape(x.shape[0], math.prod(x.shape[1:])))
        return flat.reshape(a.shape[0], *x.shape[1:])
    if a.dtype != x.dtype and dt.kind(a.dtype) in "biu":
        a = a._canonical()  # duplicates sum in their own dtype
    if not isinstance(a._structure, Pattern):
        a = a._compressed(by_columns=False)
    if a._is_turned:
        return ops.transposed_product(a.indptr, a.indices, a._values, x, columns=a.shape[0])
    return ops.product(a.indptr, a.indices, a._values, x)


def _times_sparse(a: SparseArray, b: SparseArray) -> Any:
    left, right = a._as_matrix(), b if b.ndim == 2 else b._as_matrix().T
    if a.format == "csc":
        result = multiplied(right.T.tocsr(), left.T).T
    else:
        result = multiplied(left.tocsr(), right.tocsr())
    if a.ndim == b.ndim == 2:
        return result
    return result[0 if a.ndim == 1 else slice(None), 0 if b.ndim == 1 else slice(None)]


def dot(a: SparseArray, other: Any) -> Any:
    return a * other if is_scalar(other) else matmul(a, other)


def matmul(a: Any, b: Any, /) -> Any:
    """`a @ b`: sparse if both are, and otherwise dense. A dense factor may be a stack of matrices.

    >>> nr.sparse.matmul(nr.sparse.csr_array([[1, 0], [2, 3]]), [10, 1]).tolist()
    [10, 23]
    """
    if isinstance(b, Tensor) and isinstance(a, SparseArray) and a.format == "csr":
        pattern: Any = a._structure
        spec = b._spec
        if a._shape[1:] == spec.shape != () and a._values._spec.dtype is spec.dtype:
            return ops.product(pattern.indptr, pattern.indices, a._values, b)  # as solvers call it
    a, b = pair("sparse.matmul", a, b)
    if not (shape_of(a) and shape_of(b)) or a.shape[-1] != b.shape[max(b.ndim - 2, 0)]:
        raise ShapeError(
            f"sparse.matmul: shapes {shape_of(a)} and {shape_of(b)} do not fit; the first needs "
            "as many columns as the second has rows (use * for a number)"
        )
    if isinstance(a, Tensor):
        result = _times_dense(b.T._as_matrix(), moveaxis(a, -1, 0))
        return result[0, ...] if b.ndim == 1 else moveaxis(result, 0, -1)
    if isinstance(b, SparseArray):
        return _times_sparse(a, b)
    result = _times_dense(a._as_matrix(), moveaxis(b, -2, 0) if b.ndim > 2 else b)
    if a.ndim == 1:
        return result[0, ...]
    return moveaxis(result, 0, -2) if b.ndim > 2 else result
