"""Selecting rows, columns and elements, by integers, slices, index vectors and masks."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from numrpy import dtypes as dt
from numrpy.core.operands import common_runtime
from numrpy.core.tensor import Tensor
from numrpy.errors import InvalidIndexError
from numrpy.ops.bounds import as_indices, bad_index, checked_indices
from numrpy.ops.creation import arange, zeros
from numrpy.ops.gather import take
from numrpy.ops.joining import stack
from numrpy.ops.nonzero import flatnonzero
from numrpy.ops.scans import cumulative_sum
from numrpy.ops.searching import searchsorted
from numrpy.ops.selection import maximum, minimum, where
from numrpy.ops.sorting import sort_with_indices
from numrpy.ops.views import broadcast_arrays, broadcast_to
from numrpy.sparse import ops
from numrpy.sparse.arrays import SparseArray, assembled
from numrpy.sparse.structure import Pattern, Size, index_dtype

__all__: list[str] = []

_OP = "sparse indexing"


class Spans(NamedTuple):
    """Ranges of positions, laid end to end."""

    offsets: Tensor  # where each starts, and the last ends
    owners: Tensor  # for each position, the number of its range
    positions: Tensor


def spans(starts: Tensor, ends: Tensor, shape: Size) -> Spans:
    """For the entries of a matrix of this shape."""
    offsets = cumulative_sum(ends - starts, include_initial=True)
    total, least = stack([offsets[-1], offsets.min()]).tolist()
    # Only a device without 64-bit integers can overflow, and then `require` says so.
    dtype = starts.runtime.require("sparse", dt.int64 if least < 0 else index_dtype(shape, total))
    offsets = offsets.astype(dtype, copy=False)
    owners = ops.expand(offsets, count=total)
    steps = arange(total, dtype=dtype, device=starts.device)
    return Spans(offsets, owners, steps + take(starts - offsets[:-1], owners))


def row_block(a: SparseArray, start: int, stop: int) -> SparseArray:
    """Neighbouring rows of CSR, which share its `data`."""
    if (start, stop) == (0, a.shape[0]):
        return a
    indptr = a.indptr[start : stop + 1]
    entries = slice(*stack([indptr[0], indptr[-1]]).tolist())
    shape, canonical = (stop - start, a.shape[1]), a._structure.is_known_canonical
    pattern = Pattern(shape, indptr - entries.start, a.indices[entries].copy(), canonical=canonical)
    return assembled(pattern, a.data[entries])


def _some_rows(a: SparseArray, rows: range | Tensor) -> SparseArray:
    if isinstance(rows, range):
        if rows.step == 1:
            return row_block(a, rows.start, rows.stop)
        rows = arange(rows.start, rows.stop, rows.step, dtype=a.indptr.dtype, device=a.device)
    shape, canonical = (rows.size, a.shape[1]), a._structure.is_known_canonical
    indptr, _, positions = spans(take(a.indptr, rows), take(a.indptr[1:], rows), shape)
    pattern = Pattern(shape, indptr, take(a.indices, positions), canonical=canonical)
    return assembled(pattern, take(a.data, positions))


def _some_columns(a: SparseArray, columns: range | Tensor) -> SparseArray:
    if isinstance(columns, Tensor):
        shape, (wanted, places) = (a.shape[0], columns.size), sort_with_indices(columns)
        starts, ends = (searchsorted(wanted, a.indices, side) for side in ("left", "right"))
        offsets, entries, positions = spans(starts, ends, shape)
        pattern = Pattern(shape, take(offsets, a.indptr), take(places, positions))
        return assembled(pattern, take(a.data, entries))
    if columns == range(a.shape[1]):
        return a
    moved = a.indices - columns.start
    places = moved if columns.step == 1 else moved // columns.step
    is_kept = (places >= 0) & (places < len(columns))
    kept = flatnonzero(is_kept if columns.step == 1 else is_kept & (moved % columns.step == 0))
    shape, indptr = (a.shape[0], len(columns)), searchsorted(kept, a.indptr)
    canonical = a._structure.is_known_canonical and columns.step > 0
    pattern = Pattern(shape, indptr, take(places, kept), canonical=canonical)
    return assembled(pattern, take(a.data, kept))


def _block(a: SparseArray, rows: range | Tensor, columns: range | Tensor) -> SparseArray:
    if a.format == "csc":
        return _block(a.T, columns, rows).T
    return _some_columns(_some_rows(a.tocsr(), rows), columns)


def _elements(a: SparseArray, rows: Tensor, columns: Tensor) -> Tensor:
    """By bisecting all the rows at once."""
    if a.format == "csc":
        return _elements(a.T, columns, rows)
    try:
        rows, columns = broadcast_arrays(rows, columns)
    except ValueError as error:
        raise InvalidIndexError(f"{_OP}: the indices do not pair up ({error})") from None
    a, zero = a.tocsr()._canonical(), zeros((), a.dtype, device=a.device)
    if a.nnz == 0:
        return broadcast_to(zero, rows.shape).copy()
    low, end = take(a.indptr, rows), take(a.indptr[1:], rows)

    def column_at(positions: Tensor) -> Tensor:
        return take(a.indices, minimum(positions, a.nnz - 1))

    for bit in reversed(range(min(a.nnz, a.shape[1]).bit_length())):
        ahead = low + minimum(end - low, 1 << bit)
        low = where(column_at(maximum(ahead - 1, 0)) < columns, ahead, low)
    is_stored = (low < end) & (column_at(low) == columns)
    return where(is_stored, take(a.data, minimum(low, a.nnz - 1)), zero)


def _along(a: SparseArray, key: Any, size: int) -> int | range | Tensor:
    """Valid positions, from 0."""
    if isinstance(key, slice):
        chosen = range(*key.indices(size))
        start = chosen.start if chosen else 0
        return chosen if len(chosen) > 1 else range(start, start + len(chosen))
    if isinstance(key, int | np.integer) and not isinstance(key, bool):
        if not -size <= key < size:
            raise bad_index(_OP, int(key), size, True)
        return int(key) % size
    if key is None or isinstance(key, SparseArray):
        raise InvalidIndexError(f"{_OP}: cannot use {key!r}; use integers, slices or dense indices")
    indices = as_indices(_OP, key, common_runtime(_OP, (a.data, key)))
    if indices.dtype == dt.bool_ and indices.shape == (size,):
        return flatnonzero(indices)
    if indices.dtype not in dt.INTEGERS:
        raise InvalidIndexError(
            f"{_OP}: cannot use {indices._spec}; use integers, or a mask of shape ({size},)"
        )
    if indices.ndim == 0:
        return _along(a, indices.item(), size)
    return checked_indices(_OP, indices, size, wraps=True)


def _keys(a: SparseArray, key: Any) -> list[Any]:
    keys = list(key) if isinstance(key, tuple) else [key]
    gap = next((place for place, each in enumerate(keys) if each is ...), len(keys))
    given = keys[:gap], keys[gap + 1 :]
    missing = a.ndim - len(given[0]) - len(given[1])
    if missing < 0 or any(each is ... for each in given[1]):
        raise InvalidIndexError(f"{_OP}: too many indices for shape {a.shape}")
    keys = [*given[0], *[slice(None)] * missing, *given[1]]
    return [_along(a, each, size) for each, size in zip(keys, a.shape, strict=True)]


def getitem(a: SparseArray, key: Any) -> Any:
    """A copy: sparse, except that integers and paired index vectors select dense elements."""
    rows, columns = [0, *_keys(a, key)][-2:]
    matrix = a._as_matrix()
    if isinstance(rows, Tensor) and isinstance(columns, Tensor):
        is_grid = rows.shape[1:] == (1,) and columns.shape[:-1] in ((), (1,))  # as from `np.ix_`
        if not is_grid:
            return _elements(matrix, rows, columns)
        rows, columns = rows[:, 0], columns.reshape(-1)
    if any(isinstance(each, Tensor) and each.ndim > 1 for each in (rows, columns)):
        raise InvalidIndexError(f"{_OP}: the result would have over two axes; flatten the indices")
    chosen = [range(x, x + 1) if isinstance(x, int) else x for x in (rows, columns)]
    block = _block(matrix, *chosen)
    if isinstance(rows, int) and isinstance(columns, int):
        return block.data.sum().astype(a.dtype)
    if isinstance(rows, int) or isinstance(columns, int):
        line = (block if isinstance(rows, int) else block.T).tocoo()._unturned()
        return line._with_shape(line.shape[1:]).asformat(a.format if a.ndim == 1 else "coo").copy()
    return block.tocoo(copy=True) if a.format == "coo" else block.copy()


def rows_of(a: SparseArray) -> Iterator[Any]:
    return map(a.tocsr().__getitem__, range(a.shape[0]))
