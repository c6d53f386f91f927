"""Norms of sparse arrays, from their stored values."""

import math
from numbers import Real
from typing import Any

from numrpy import layout
from numrpy.core.tensor import Tensor
from numrpy.errors import InvalidTypeError, InvalidValueError
from numrpy.linalg.arguments import inexact, one_of
from numrpy.linalg.vector_norms import vector_norm
from numrpy.ops import creation
from numrpy.ops.bincount import bincount
from numrpy.ops.gather import take
from numrpy.ops.logic import isfinite
from numrpy.ops.scatter_reduce import scatter_reduce
from numrpy.ops.selection import where
from numrpy.sparse import inputs
from numrpy.sparse.arrays import SparseArray, as_sparse
from numrpy.sparse.linalg.singular import svds

__all__ = ["norm"]


def _line_norms(sizes: SparseArray, axis: int, power: float) -> Tensor:
    """Of each row or column of a canonical matrix of magnitudes. Scaling keeps powers in range."""
    lines, values = sizes.coords[1 - axis], sizes.data
    zeros = creation.zeros(sizes.shape[1 - axis], values.dtype, device=sizes.device)
    if not sizes.nnz:
        return zeros
    ones = creation.ones(sizes.shape[axis], values.dtype, device=sizes.device)

    def sums(terms: Tensor) -> Tensor:
        matrix = sizes._like(terms.astype(values.dtype, copy=False))
        return (matrix if axis else matrix.T) @ ones  # type: ignore[no-any-return]

    if power in (0, 1):
        return sums(values if power else values != 0)
    reduce = "max" if power > 0 else "min"
    result = scatter_reduce(zeros, 0, lines, values, reduce, include_self=False)
    if math.isfinite(power):
        scale = where(isfinite(result) & (result > 0), result, 1)
        total = sums((values / take(scale, lines)) ** power)
        result = scale * where(total == 0, 0, where(total == 0, 1, total) ** (1 / power))
    if power > 0:
        return result
    stored = bincount(lines, minlength=zeros.size)
    return where(stored < sizes.shape[axis], 0, result)


def norm(x: Any, ord: Any = None, axis: Any = None) -> Tensor:
    """A norm of a sparse matrix, or with one `axis` the vector norm of each row or column.

    A matrix takes "fro" (the default), 1, -1, `inf`, `-inf` and 2, and a vector any number.

    >>> a = nr.sparse.csr_array([[3.0, -4.0], [0.0, 0.0]])
    >>> nr.sparse.linalg.norm(a).item(), nr.sparse.linalg.norm(a, 1, axis=0).tolist()
    (5.0, [3.0, 4.0])
    """
    op = "sparse.linalg.norm"
    if not (isinstance(x, SparseArray) or inputs.is_scipy(x)):
        raise InvalidTypeError(f"{op}: a {type(x).__name__} is not sparse; use linalg.norm")
    a = as_sparse(x)._canonical()
    a = a._like(inexact(op, a.data)[0])
    named = range(a.ndim) if axis is None else axis if isinstance(axis, tuple | list) else [axis]
    axes = [layout.normalize_axis(op, each, a.ndim) for each in named]
    if not axes or len(set(axes)) < len(axes):
        raise InvalidValueError(f"{op}: axis is {axis}; name one axis, or two different ones")
    if len(axes) == 1:
        power = 2 if ord is None else ord
        if not isinstance(power, Real) or math.isnan(power):
            raise InvalidValueError(f"{op}: ord is {ord!r}; along one axis it must be a number")
        sizes = a._like(abs(a.data))._as_matrix()
        result = _line_norms(sizes, axes[0] + 2 - a.ndim, float(power))
        return result if a.ndim == 2 else result[0, ...]
    ord = one_of(op, "a matrix's ord", ord, (None, "fro", "f", 1, -1, math.inf, -math.inf, 2))
    if ord in (None, "fro", "f") or 0 in a.shape:
        return vector_norm(a.data)
    if ord == 2:
        return svds(a, k=1, return_singular_vectors=False)[0, ...]  # type: ignore[no-any-return]
    totals = _line_norms(a._like(abs(a.data)), axes[math.isinf(ord)], 1)
    return totals.max() if ord > 0 else totals.min()
