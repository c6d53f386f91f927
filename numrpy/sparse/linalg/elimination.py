"""LU without pivoting on a fixed pattern: the numbers of ILU, IC and of a refactorization.

Step k forms row k of U and column k of L, as in Crout's method. L is kept times its pivots, so the
entries of one step do not wait for one another. Each is a task that merges a row of L with a column
of U, and memory stays proportional to the pattern, however many operations there are.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from numrpy.core.op import Op, Signature
from numrpy.core.runtime import Array, Runtime
from numrpy.core.spec import Spec, make_spec
from numrpy.core.tensor import Tensor
from numrpy.ops.creation import zeros
from numrpy.ops.gather import take
from numrpy.ops.joining import concat
from numrpy.ops.selection import where
from numrpy.sparse.arrays import SparseArray, assembled
from numrpy.sparse.linalg import levels, systems
from numrpy.sparse.structure import Pattern

__all__: list[str] = []

_CHEAP_PRODUCT = 8  # terms of L @ U for each entry


class Eliminate(Op):
    """The layout of its operands is described in `sparse_eliminate.wgsl`."""

    def rule(
        self, runtime: Runtime, indptr: Spec, indices: Spec, tasks: Spec, b: Spec
    ) -> Signature:
        return Signature(b.dtype, make_spec(runtime, b.dtype, b.shape))


eliminate = Eliminate("_sparse_eliminate", systems.DTYPES)


class Factors(NamedTuple):
    lower: SparseArray  # in CSR, with its diagonal of ones
    upper: SparseArray  # in CSC
    pivots: Tensor


def _with_diagonal(
    runtime: Runtime, lists: Any, first: int, diagonal: int
) -> tuple[Pattern, Tensor]:
    """The pattern of a strict triangle's lists and the diagonal, and where their values lie."""
    size, ends = lists.shape[0], lists.indptr[1:]
    each = np.arange(size + 1)
    indptr, indices = lists.indptr + each, np.insert(lists.indices, ends, each[:-1])
    places = np.insert(first + np.arange(lists.nnz), ends, diagonal + each[:-1])
    tables = [levels.uploaded(runtime, table) for table in (indptr, indices, places)]
    return Pattern(lists.shape, *tables[:2], canonical=True), tables[2]


def _may_have_terms(lower: Any, upper: Any, i: Array, j: Array) -> Array:
    """Exact where that is cheap. On a stencil, ILU(0) changes little but the diagonal."""
    below, right = (np.bincount(x.indices, minlength=x.shape[0]) for x in (lower, upper))
    if not 0 < below @ right <= _CHEAP_PRODUCT * i.size:
        return np.ones(i.size, bool)
    return (lower @ upper.T).sorted_indices()[i, j]  # type: ignore[no-any-return]


class Elimination:
    """The analysis. `filled` is a SciPy pattern that includes each entry `(rows, columns)`."""

    def __init__(self, runtime: Runtime, filled: Any, rows: Array, columns: Array) -> None:
        from scipy import sparse

        size = filled.shape[0]
        lower, upper = (sparse.tril(each, -1, "csr") for each in (filled, filled.T))
        indptr = np.concatenate([lower.indptr, upper.indptr[1:].astype(np.int64) + lower.nnz])
        indices, diagonal = np.concatenate([lower.indices, upper.indices]), np.arange(size)
        lists, lengths = levels.rows_of(indptr).astype(np.int64), np.diff(indptr)
        owners, is_lower = lists % max(size, 1), lists < size
        i = np.concatenate([np.where(is_lower, owners, indices), diagonal])
        j = np.concatenate([np.where(is_lower, indices, owners), diagonal])
        # An entry without terms waits for nothing, and takes the first list, which is empty.
        is_updated = _may_have_terms(lower, upper, i, j)
        step_levels, walked = levels.levels_of(size, owners, indices), i * is_updated
        order, stages = levels.in_stages(
            step_levels[np.minimum(i, j)] * is_updated,
            np.minimum(lengths[walked], lengths[size + j]),
        )
        self._lists = levels.staged(runtime, (2 * size, size), indptr, indices, stages)
        tasks = np.stack([order, walked[order], size + j[order]], axis=1)
        self._tasks = levels.uploaded(runtime, tasks)

        rows, columns = rows.astype(np.int64), columns.astype(np.int64)
        keys = np.where(rows > columns, rows * size + columns, (size + columns) * size + rows)
        places = np.searchsorted(lists * size + indices, keys)
        sources = np.full(i.size, rows.size)  # past the matrix's values lies a zero, for the fill
        sources[np.where(rows == columns, indices.size + rows, places)] = np.arange(rows.size)
        self._sources = levels.uploaded(runtime, sources)
        self._lower = _with_diagonal(runtime, lower, 0, indices.size)
        self._upper = _with_diagonal(runtime, upper, lower.nnz, indices.size)

    def factors(self, data: Tensor) -> Factors:
        """Of the matrix with these values. A zero pivot leaves infinities or NaN."""
        padded = concat([data, zeros(1, data.dtype, device=data.device)])
        lists, (lower, in_lower), (upper, in_upper) = self._lists, self._lower, self._upper
        x = eliminate(lists.indptr, lists.indices, self._tasks, take(padded, self._sources))
        pivots = x[lists.nnz :].copy()
        multipliers = take(x, in_lower) / take(pivots, lower.indices)
        return Factors(
            assembled(lower, where(in_lower < lists.nnz, multipliers, 1)),
            assembled(upper, take(x, in_upper), is_turned=True),
            pivots,
        )
