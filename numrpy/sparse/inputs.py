"""Checking what a constructor is given, and making a structure and values from it."""

import sys
from typing import Any

import numpy as np

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.core.device import runtime_of
from numrpy.core.operands import adopt
from numrpy.core.runtime import Runtime
from numrpy.core.tensor import Tensor
from numrpy.core.tracing import revealed
from numrpy.dtypes import DType
from numrpy.errors import InvalidValueError, ShapeError
from numrpy.layout import Shape
from numrpy.ops import reductions
from numrpy.ops.bounds import require_integers
from numrpy.ops.casting import astype
from numrpy.ops.creation import empty, zeros_like
from numrpy.ops.gather import take
from numrpy.ops.joining import stack
from numrpy.ops.nonzero import flatnonzero
from numrpy.ops.transfer import asarray
from numrpy.sparse.structure import Coordinates, Pattern, Size, index_dtype, owner_of

__all__: list[str] = []


def is_scipy(value: object) -> bool:
    module = sys.modules.get("scipy.sparse")
    return module is not None and module.issparse(value)


def checked_shape(op: str, shape: Any) -> Shape:
    sizes = layout.as_shape(op, shape)
    if len(sizes) not in (1, 2):
        raise ShapeError(f"{op}: a sparse array has one or two axes, not shape {sizes}; reshape it")
    return sizes


def as_matrix(shape: Shape) -> Size:
    """A vector is stored as one row."""
    return (1, shape[0]) if len(shape) == 1 else (shape[0], shape[1])


def values_of(op: str, data: Any, dtype: DType | None, runtime: Runtime) -> Tensor:
    """A tensor is shared. An array is copied, since SciPy reorders its own arrays in place."""
    copy = None if isinstance(data, Tensor) else True
    values = asarray(data, dtype, device=runtime.device, copy=copy)
    if values.ndim != 1:
        raise ShapeError(f"{op}: data has shape {values.shape}, not one axis; use reshape(-1)")
    return values


def _index_vector(op: str, name: str, value: Any, runtime: Runtime) -> Tensor:
    """Wherever it is now, since 64-bit indices may have to be narrowed before they can move."""
    if isinstance(value, Tensor):
        vector = revealed(value, op)
    else:
        with runtime_of("cpu").device:  # but another library's CUDA array stays where it is
            vector = asarray(value)
        if vector.size == 0:  # `[]` would count as floats
            vector = adopt(op, np.zeros(vector.shape, np.int32), runtime)
    require_integers(op, vector._spec)
    if vector.ndim != 1:
        raise ShapeError(f"{op}: {name} has shape {vector.shape}, not one axis; use reshape(-1)")
    return vector


def _extent(op: str, name: str, indices: Tensor, size: int | None) -> int:
    """The size of the axis, which by default is the least that holds the indices."""
    if not indices.size:
        if size is None:
            raise ShapeError(f"{op}: no shape follows from empty indices; pass shape")
        return size
    least, most = stack([indices.min(), indices.max()]).tolist()
    if least < 0 or (size is not None and most >= size):
        wanted = "0 or more" if size is None else f"from 0 to below {size}, the size of its axis"
        raise InvalidValueError(
            f"{op}: {name} holds {least if least < 0 else most}; each must be {wanted}"
        )
    return most + 1 if size is None else size


def _same_length(op: str, name: str, indices: Tensor, nnz: int) -> None:
    if indices.size != nnz:
        raise ShapeError(
            f"{op}: data has {nnz} elements and {name} has {indices.size}; give one for each value"
        )


def _owned(indices: Tensor, shape: Size, nnz: int, runtime: Runtime) -> Tensor:
    return astype(indices, index_dtype(shape, nnz), copy=True, device=runtime.device)


def pattern_of(
    op: str, indptr: Any, indices: Any, shape: Size | None, nnz: int, runtime: Runtime
) -> Pattern:
    owner = owner_of(indices)
    is_known = isinstance(owner, Pattern) and owner.indptr is indptr and owner.nnz == nnz
    if is_known and owner.shape == shape and owner.device == runtime.device:
        return owner  # type: ignore[no-any-return]
    indptr = _index_vector(op, "indptr", indptr, runtime)
    indices = _index_vector(op, "indices", indices, runtime)
    _same_length(op, "indices", indices, nnz)
    rows = max(indptr.size - 1, 0) if shape is None else shape[0]
    if indptr.size != rows + 1:
        raise ShapeError(
            f"{op}: indptr has {indptr.size} elements; it needs {rows + 1}, one more than the "
            "size of the compressed axis"
        )
    descends = reductions.any(indptr[1:] < indptr[:-1]).astype(indptr.dtype)
    first, last, is_unordered = stack([indptr[0], indptr[-1], descends]).tolist()
    if first != 0 or last != nnz or is_unordered:
        fault = "decreases" if is_unordered else f"runs from {first} to {last}"
        raise InvalidValueError(
            f"{op}: indptr {fault}; it must rise from 0 to {nnz}, the number of stored values"
        )
    size = rows, _extent(op, "indices", indices, None if shape is None else shape[1])
    return Pattern(size, *[_owned(each, size, nnz, runtime) for each in (indptr, indices)])


def coordinates_of(
    op: str, coords: Any, shape: Shape | None, nnz: int, runtime: Runtime
) -> tuple[Coordinates, Shape]:
    try:
        axes = list(coords)
    except TypeError:
        axes = []
    if len(axes) not in ((1, 2) if shape is None else (len(shape),)):
        raise InvalidValueError(
            f"{op}: got {len(axes)} vectors of coordinates; pass (data, (row, col)), with one "
            "vector for each axis"
        )
    owner = owner_of(axes[-1])
    is_known = isinstance(owner, Coordinates) and owner.rows is axes[0] and owner.nnz == nnz
    if is_known and owner.shape == shape and owner.device == runtime.device:
        return owner, owner.shape
    sizes = []
    for axis, name in enumerate(("row", "col")[-len(axes) :]):
        axes[axis] = _index_vector(op, name, axes[axis], runtime)
        _same_length(op, name, axes[axis], nnz)
        sizes.append(_extent(op, name, axes[axis], None if shape is None else shape[axis]))
    size = as_matrix(tuple(sizes))
    *rows, columns = [_owned(each, size, nnz, runtime) for each in axes]
    return Coordinates(size, rows[0] if rows else zeros_like(columns), columns), tuple(sizes)


def nonzeros_of(dense: Tensor) -> tuple[Coordinates, Tensor]:
    size, flat = as_matrix(dense.shape), dense.reshape(-1)
    places, width = flatnonzero(flat), max(size[1], 1)
    return Coordinates(size, places // width, places % width, canonical=True), take(flat, places)


def nothing_in(shape: Size, dtype: DType, runtime: Runtime) -> tuple[Coordinates, Tensor]:
    none = empty(0, dt.int32, device=runtime.device)
    return Coordinates(shape, none, none, canonical=True), empty(0, dtype, device=runtime.device)
