"""Triangular solves by SuperLU, and elimination on a fixed pattern, a stage at a time in NumPy."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from numrpy.core.dispatch import planner
from numrpy.core.op import Call, Launch
from numrpy.core.runtime import Array
from numrpy.core.tensor import Tensor
from numrpy.sparse.linalg import levels, systems
from numrpy.sparse.linalg.elimination import eliminate
from numrpy.sparse.linalg.triangular import substitute
from numrpy.sparse.structure import owner_of

__all__: list[str] = []

_BLOCK = 1 << 20  # candidate terms that are listed at a time
_KEPT = 8  # candidates for each entry, up to which the lists are kept for the next values


@planner(substitute.name, "cpu", dtypes=systems.DTYPES)
def plan_substitute(call: Call) -> Launch:
    # The loop under SciPy's spsolve_triangular, which itself rescales the matrix at every call.
    from scipy.sparse.linalg._dsolve._superlu import gstrs

    size = call.result.shape[-1]

    def launch(out: Tensor, indptr: Tensor, indices: Tensor, values: Tensor, b: Tensor) -> None:
        steps = np.arange(size + 1, dtype=np.int32)
        identity = size, size, np.ones(size, call.dtype), steps[:-1], steps
        upper = size, values.size, np.ascontiguousarray(values._data), indices._data, indptr._data
        x, _ = gstrs("T", *identity, *upper, b._data.reshape(-1, size).T)
        out._data[...] = x.T.reshape(out.shape)

    return launch


class Terms(NamedTuple):
    """Those of some neighbouring tasks, each of which has at least one."""

    places: Array  # of each task
    starts: Array  # of each task's terms, and their end
    factors: Array  # [3, terms]: the places of the row's entry, the pivot and the column's entry
    cuts: list[int]  # the tasks at which a stage starts, and their end


def _terms(pattern: levels.Staged, tasks: Array) -> Iterator[Terms]:
    indptr, indices = levels.host_indices(pattern)
    size, lengths = pattern.shape[1], np.diff(indptr)
    keys = np.append(levels.rows_of(indptr).astype(np.int64) * size + indices, 2 * size * size)
    counts = np.minimum(lengths[tasks[:, 1]], lengths[tasks[:, 2]])
    blocks = np.flatnonzero(np.diff(np.cumsum(counts) // _BLOCK)) + 1
    for first, last in pairwise([0, *blocks, len(tasks)]):
        _, rows, columns = tasks[first:last].T.astype(np.int64)
        by_row = lengths[rows] <= lengths[columns]
        walked = levels.ranges(indptr[np.where(by_row, rows, columns)], counts[first:last])
        task = np.repeat(np.arange(last - first), counts[first:last])
        wanted = np.where(by_row, columns, rows)[task] * size + indices[walked]
        found = np.searchsorted(keys, wanted)
        matches = np.flatnonzero(keys[found] == wanted)
        walked, found, task = walked[matches], found[matches], task[matches] + first
        starts = np.flatnonzero(np.diff(task, prepend=-1))
        pivots = indices.size + indices[walked]
        factors = np.stack([np.minimum(walked, found), pivots, np.maximum(walked, found)])
        cuts = np.unique(np.searchsorted(task[starts], pattern.stages.bounds)).tolist()
        yield Terms(tasks[task[starts], 0], np.append(starts, task.size), factors, cuts)


def _kept_terms(pattern: levels.Staged, tasks: Array) -> list[Terms] | None:
    bounds, longest = pattern.stages
    is_small = np.diff(bounds) @ longest <= _KEPT * len(tasks)
    return list(_terms(pattern, tasks)) if is_small else None


@planner(eliminate.name, "cpu", dtypes=systems.DTYPES)
def plan_eliminate(call: Call) -> Launch:
    def launch(out: Tensor, indptr: Tensor, indices: Tensor, tasks: Tensor, b: Tensor) -> None:
        x, pattern = out._data, owner_of(indices)
        x[...] = b._data
        kept = pattern.remembered("terms", lambda: _kept_terms(pattern, tasks._data))
        with np.errstate(all="ignore"):
            for places, starts, factors, cuts in kept or _terms(pattern, tasks._data):
                for first, last in pairwise(cuts):
                    left, pivots, right = x.take(factors[:, starts[first] : starts[last]])
                    offsets = starts[first:last] - starts[first]
                    x[places[first:last]] -= np.add.reduceat(left / pivots * right, offsets)

    return launch
