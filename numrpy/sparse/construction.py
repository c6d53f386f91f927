"""Matrices that are built from diagonals, or from other matrices."""

from typing import Any

import numpy as np

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.core.device import DeviceLike, runtime_of
from numrpy.core.operands import common_runtime
from numrpy.core.tensor import Tensor
from numrpy.dtypes import DTypeLike
from numrpy.errors import InvalidValueError, ShapeError
from numrpy.ops.creation import arange, ones
from numrpy.ops.gather import take
from numrpy.ops.joining import concat
from numrpy.ops.selection import clip
from numrpy.ops.transfer import asarray
from numrpy.ops.views import broadcast_to
from numrpy.sparse import ops
from numrpy.sparse.arrays import SparseArray, as_sparse, assembled
from numrpy.sparse.operands import on_one_device, without_zeros
from numrpy.sparse.structure import Coordinates, Pattern, Size, index_dtype

__all__ = ["diags_array", "eye_array", "kron"]


def diagonal_length(shape: Size, k: int) -> int:
    """Negative if diagonal `k` lies outside."""
    return min(shape[0] + min(k, 0), shape[1] - max(k, 0))


def _matrix_shape(op: str, shape: Any) -> Size:
    sizes = layout.as_shape(op, shape)
    if len(sizes) != 2:
        raise ShapeError(f"{op}: shape {sizes} is not that of a matrix; give two sizes")
    return sizes[0], sizes[1]


def eye_array(
    m: int,
    n: int | None = None,
    *,
    k: int = 0,
    dtype: DTypeLike = float,
    format: str | None = None,
    device: DeviceLike | None = None,
) -> SparseArray:
    """Ones on diagonal `k` of an `m` by `n` matrix, by default in CSR.

    >>> nr.sparse.eye_array(2, 3, k=1).toarray().tolist()
    [[0.0, 1.0, 0.0], [0.0, 0.0, 1.0]]
    """
    op = "sparse.eye_array"
    shape = _matrix_shape(op, (m, m if n is None else n))
    k = min(max(layout.as_int(op, "k", k), -shape[0]), shape[1])
    length = diagonal_length(shape, k)
    steps = arange(shape[0] + 1, dtype=index_dtype(shape, length), device=device)
    indptr, indices = clip(steps + min(k, 0), 0, length), steps[:length] + max(k, 0)
    values = ones(length, dtype, device=device)
    return assembled(Pattern(shape, indptr, indices, canonical=True), values).asformat(format)


def _fitted(op: str, values: Tensor, k: int, shape: Size) -> Tensor:
    length = diagonal_length(shape, k)
    if length < 0:
        raise InvalidValueError(f"{op}: offset {k} lies outside shape {shape}; drop it")
    if values.ndim > 1 or (values.size != 1 and values.size < length):
        raise ShapeError(
            f"{op}: the diagonal at offset {k} has shape {values.shape}; a matrix of shape "
            f"{shape} needs {length} values there, or one to repeat"
        )
    return broadcast_to(values.reshape(-1)[:length], (length,))


def diags_array(
    diagonals: Any,
    /,
    *,
    offsets: Any = 0,
    shape: Any = None,
    format: str | None = None,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
) -> SparseArray:
    """The matrix with these diagonals at these `offsets`, by default square and in CSR.

    A number fills its diagonal. Zeros are not stored.

    >>> nr.sparse.diags_array([-1, 2], offsets=[-1, 0], shape=(2, 2)).toarray().tolist()
    [[2, 0], [-1, 2]]
    """
    op = "sparse.diags_array"
    device = (common_runtime(op, [diagonals]) if device is None else runtime_of(device)).device
    ks = layout.as_ints(op, "offsets", offsets)
    lines = [
        asarray(x, dtype, device=device) for x in (diagonals if np.ndim(offsets) else [diagonals])
    ]
    if not ks or len(lines) != len(ks) or len(set(ks)) != len(ks):
        raise InvalidValueError(
            f"{op}: got {len(lines)} diagonals and the offsets {ks}; give each its own offset"
        )
    size = _matrix_shape(op, (lines[0].size + abs(ks[0]),) * 2 if shape is None else shape)
    common = dt.promote(x.dtype for x in lines)
    bands = {
        k: _fitted(op, x, k, size).astype(common, copy=False)
        for k, x in zip(ks, lines, strict=True)
    }
    bands = dict(sorted(bands.items()))  # so that each row comes out in order
    indexing = index_dtype(size, sum(x.size for x in bands.values()))
    steps = arange(max(size), dtype=indexing, device=device)
    rows = concat([steps[max(-k, 0) :][: x.size] for k, x in bands.items()])
    columns = concat([steps[max(k, 0) :][: x.size] for k, x in bands.items()])
    indptr, indices, order = ops.group(rows, columns, count=size[0])
    values = take(concat(list(bands.values())), order)
    result = assembled(Pattern(size, indptr, indices, canonical=True), values)
    return without_zeros(result).asformat(format)


def kronecker(a: SparseArray, b: SparseArray) -> Coordinates:
    """For each entry of `a`, all those of `b`."""
    shape = a.shape[0] * b.shape[0], a.shape[1] * b.shape[1]
    dtype = index_dtype(shape, a.nnz * b.nnz)
    rows, columns = (
        (outer.astype(dtype, copy=False)[:, None] * size + inner).reshape(-1)
        for outer, inner, size in zip(a.coords, b.coords, b.shape, strict=True)
    )
    return Coordinates(shape, rows, columns)


def kron(A: Any, B: Any, format: str | None = None) -> SparseArray:
    """The Kronecker product, by default in COO.

    >>> nr.sparse.kron(nr.sparse.eye_array(2, dtype=int), [[1, 2]]).toarray().tolist()
    [[1, 2, 0, 0], [0, 0, 1, 2]]
    """
    a, b = (as_sparse(x)._canonical() for x in on_one_device("sparse.kron", A, B))
    structure = kronecker(a._as_matrix(), b._as_matrix())
    result = assembled(structure, (a.data[:, None] * b.data).reshape(-1))
    return result._with_shape(structure.shape[-max(a.ndim, b.ndim) :]).asformat(format)
