"""Matrix products in which either factor, or both, is sparse."""

import math
from typing import Any

from numrpy.core.operands import adopt, common_runtime
from numrpy.core.tensor import Tensor
from numrpy.errors import ShapeError
from numrpy.ops.views import moveaxis
from numrpy.sparse import ops
from numrpy.sparse.arrays import SparseArray
from numrpy.sparse.structure import Pattern

__all__ = ["matmul"]


def _check_inner(a: Any, b: Any) -> None:
    if not (a.ndim and b.ndim) or a.shape[-1] != b.shape[max(b.ndim - 2, 0)]:
        raise ShapeError(
            f"sparse.matmul: shapes {a.shape} and {b.shape} do not fit; the columns of the first "
            "must be as many as the rows of the second (use * for a scalar)"
        )


def _applied(a: SparseArray, x: Tensor) -> Tensor:
    """A matrix times `x`, along the first of any number of axes."""
    if x.ndim > 2:
        flat = _applied(a, x.reshape(x.shape[0], math.prod(x.shape[1:])))
        return flat.reshape(a.shape[0], *x.shape[1:])
    if not isinstance(a._structure, Pattern):
        a = a._compressed(by_columns=False)
    if a._is_turned:
        return ops.transposed_product(a.indptr, a.indices, a._values, x, columns=a.shape[0])
    return ops.product(a.indptr, a.indices, a._values, x)


def _dense_beside(a: SparseArray, x: Any) -> Tensor:
    return adopt("sparse.matmul", x, common_runtime("sparse.matmul", (a.data, x)))  # type: ignore[no-any-return]


def matmul(a: Any, b: Any, /) -> Any:
    """`a @ b`: sparse if both are, and otherwise a dense tensor, which may be a stack of matrices.

    >>> nr.sparse.matmul(nr.sparse.csr_array([[1, 0], [2, 3]]), [10, 1]).tolist()
    [10, 23]
    """
    if isinstance(b, Tensor) and isinstance(a, SparseArray):
        pattern: Any = a._structure
        if a.format == "csr" and a._shape[1:] == b._spec.shape != ():  # a solver's inner loop
            return ops.product(pattern.indptr, pattern.indices, a._values, b)
    if isinstance(a, SparseArray):
        x = _dense_beside(a, b)
        _check_inner(a, x)
        result = _applied(a._as_matrix(), moveaxis(x, -2, 0) if x.ndim > 2 else x)
        if a.ndim == 1:
            return result[0, ...]
        return moveaxis(result, 0, -2) if x.ndim > 2 else result
    x = _dense_beside(b, a)
    _check_inner(x, b)
    result = _applied(b.T._as_matrix(), moveaxis(x, -1, 0))
    return result[0, ...] if b.ndim == 1 else moveaxis(result, 0, -1)
