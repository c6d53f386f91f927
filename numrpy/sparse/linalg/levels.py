"""Host analysis for sweeps: which tasks of a recurrence may run together.

A task's *level* is the length of the longest chain of tasks that it waits for. A *stage* is the
tasks of one level, or of a wide level those of similar length.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from numrpy import dtypes as dt
from numrpy.core.runtime import Array, Runtime
from numrpy.core.tensor import Tensor
from numrpy.errors import ShapeError
from numrpy.sparse.structure import Pattern, Size, index_dtype

__all__: list[str] = []

_WIDE_LEVEL = 256  # tasks
_LENGTH_CLASSES = (16, 512)  # so that a few long rows do not decide how all are shared out


class Stages(NamedTuple):
    bounds: Array  # where each starts among the tasks, and where the last ends
    longest: Array  # the most terms in one task


class Staged(Pattern):
    """A pattern with the stages of the tasks that sweep over it."""

    stages: Stages


def host_indices(pattern: Pattern) -> tuple[Array, Array]:
    if pattern.dtype != dt.int32:
        raise _too_large(pattern.shape, pattern.nnz)
    return pattern.indptr.numpy(), pattern.indices.numpy()


def _too_large(shape: Size, nnz: int) -> ShapeError:
    return ShapeError(
        f"sparse.linalg: shape {shape} with {nnz:,} values is past the 32-bit indices of "
        "factorizations and triangular solves; use an iterative solver"
    )


def uploaded(runtime: Runtime, indices: Array) -> Tensor:
    return runtime.from_host(np.ascontiguousarray(indices, np.int32))


def staged(runtime: Runtime, shape: Size, indptr: Array, indices: Array, stages: Any) -> Staged:
    if index_dtype(shape, indices.size) != dt.int32:
        raise _too_large(shape, indices.size)
    pattern = Staged(shape, uploaded(runtime, indptr), uploaded(runtime, indices))
    pattern.stages = stages
    return pattern


def rows_of(indptr: Array) -> Array:
    return np.repeat(np.arange(indptr.size - 1, dtype=np.int32), np.diff(indptr))


def starts_of(counts: Array) -> Array:
    return np.concatenate([[0], np.cumsum(counts)])


def ranges(starts: Array, counts: Array) -> Array:
    """`arange(start, start + count)` for each pair, end to end."""
    offsets = starts_of(counts)
    return np.repeat(starts - offsets[:-1], counts) + np.arange(offsets[-1])  # type: ignore[no-any-return]


def inverted(permutation: Array) -> Array:
    inverse = np.empty_like(permutation)
    inverse[permutation] = np.arange(permutation.size, dtype=permutation.dtype)
    return inverse


def levels_of(count: int, tasks: Array, awaited: Array) -> Array:
    """Each task's level, given that `tasks[i]` waits for the earlier task `awaited[i]`.

    Let an edge cost twice the distance between its ends, less one. Then all paths to a task differ
    only by their hops, and the shortest has the most. Dijkstra's search finds it in compiled code.
    """
    from scipy.sparse import csgraph, csr_array

    heads = np.concatenate([tasks, np.arange(count, dtype=tasks.dtype)]) + 1
    tails = np.concatenate([awaited + 1, np.zeros(count, tasks.dtype)])  # node 0 precedes all
    graph = csr_array((np.ones(heads.size), (tails, heads)), (count + 1, count + 1))
    graph.data = 2.0 * (graph.indices - rows_of(graph.indptr)) - 1
    distances = csgraph.dijkstra(graph, indices=0)[1:]
    return (2 * np.arange(count) + 1 - distances).astype(np.int64)  # type: ignore[no-any-return]


def in_stages(levels: Array, lengths: Array) -> tuple[Array, Stages]:
    """The order in which to run tasks of these levels and numbers of terms, and its stages."""
    is_wide = (np.bincount(levels) > _WIDE_LEVEL)[levels]
    keys = levels * (len(_LENGTH_CLASSES) + 1) + is_wide * np.searchsorted(_LENGTH_CLASSES, lengths)
    order = np.argsort(keys, kind="stable")
    counts = np.bincount(keys)
    bounds = starts_of(counts[counts > 0])
    return order, Stages(bounds, np.maximum.reduceat(lengths[order], bounds[:-1]))
