"""Host analysis for multifrontal QR: which small dense problems there are, and what feeds each.

A *front* holds the rows that start in its pivot columns, and what its children left over. Its dense
QR gives those pivots' rows of R, and leaves the rest of its triangle to its parent. Fronts of one
height in the tree and of similar shape form a *batch*, padded with zeros.

Values travel through a *pool*: the matrix's own, one zero, then each batch's stack of R. Rows of a
right-hand side travel through another, laid out alike.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from numrpy.core.runtime import Array
from numrpy.errors import ShapeError
from numrpy.linalg.status import LinAlgError
from numrpy.sparse.linalg import levels

__all__: list[str] = []

_SLACK = 64  # elements that merging two fronts may add, to save a step


@dataclass(eq=False, slots=True)
class _Front:
    pivots: list[int]
    rest: list[int]  # its other columns, which all come later
    rows: int
    children: list[_Front] = field(default_factory=list)
    height: int = 0
    places: Any = None  # in the pools: of its R, of its first row, and the step between R's rows

    @property
    def width(self) -> int:
        return len(self.pivots) + len(self.rest)

    @property
    def left_over(self) -> int:
        return min(self.rows, self.width) - len(self.pivots)

    def adopt(self, child: _Front) -> bool:
        """Take over the child's pivots, if that costs hardly any more memory."""
        rows, width = self.rows - child.left_over + child.rows, self.width + len(child.pivots)
        if rows * width > self.rows * self.width + child.rows * child.width + _SLACK:
            self.children.append(child)
            self.height = max(self.height, child.height + 1)
            return False
        child.pivots += self.pivots
        child.children += self.children
        self.pivots, self.children, self.rows = child.pivots, child.children, rows
        self.height = max(self.height, child.height)
        return True

    def batch(self) -> tuple[int, int, int]:
        return self.height, max(self.rows, 8).bit_length(), max(self.width, 8).bit_length()


def _tree(op: str, seeds: Any, counts: list[int]) -> list[_Front]:
    """From the columns, and the number, of the rows that start in each column."""
    starts, fronts = seeds.indptr.tolist(), []
    waiting: dict[int, list[_Front]] = {}
    for k, count in enumerate(counts):
        children, columns = (
            waiting.pop(k, []),
            set(seeds.indices[starts[k] : starts[k + 1]].tolist()),
        )
        for child in children:
            columns.update(child.rest)
        front = _Front([k], sorted(columns)[1:], count + sum(c.left_over for c in children))
        if not front.rows:
            raise LinAlgError(
                f"{op}: the matrix is singular or short of full rank, whatever values it stores; "
                "add rows of a multiple of the identity"
            )
        children.sort(key=lambda child: -child.width)
        fronts += [child for child in children if not front.adopt(child)]
        (waiting.setdefault(front.rest[0], []) if front.rest else fronts).append(front)
    return fronts


class Batch(NamedTuple):
    values: Any  # [fronts, rows, columns]: where each element comes from in the pool of values
    rows: Any  # [fronts, rows]: likewise in the pool of rows
    first_value: int  # of its results in each pool
    first_row: int


class Plan(NamedTuple):
    batches: list[Batch]
    value_count: int
    row_count: int
    upper: Any  # R as a SciPy CSR array that holds places in the pool of values
    pivot_rows: Array  # for each row of R, its place in the pool of rows


def _assemble(front: _Front, own: Array, a: Any, values: Array, rows: Array) -> Array:
    """Fill its tables, from these rows of `a` and from its children. Returns its columns."""
    columns = np.array(sorted(front.pivots) + front.rest)
    lengths = a.indptr[own + 1] - a.indptr[own]
    entries, filled = levels.ranges(a.indptr[own], lengths), own.size
    down = np.repeat(np.arange(filled), lengths)
    values[down, columns.searchsorted(a.indices[entries])] = a.data[entries]
    rows[:filled] = own
    for child in front.children:
        (corner, first_row, step), skipped = child.places, len(child.pivots)
        down, part = skipped + np.arange(child.left_over), slice(filled, filled + child.left_over)
        across = corner + np.arange(skipped, child.width)
        values[part, columns.searchsorted(child.rest)] = down[:, None] * step + across
        rows[part], filled = first_row + down, part.stop
    return columns


def plan_fronts(op: str, a: Any) -> Plan:
    """`a` is a sorted SciPy CSR array, in its final order, that holds the place of each value."""
    from scipy.sparse import csr_array

    (height, width), lengths = a.shape, np.diff(a.indptr)
    used = np.flatnonzero(lengths)
    leftmost = a.indices[a.indptr[used]]
    pairs = np.repeat(leftmost, lengths[used]), a.indices
    counts = np.bincount(leftmost, minlength=width)
    fronts = _tree(op, csr_array((np.ones(a.nnz, bool), pairs), (width, width)), counts.tolist())
    values_held = sum(front.rows * front.width for front in fronts) + a.nnz
    if values_held >= 2**29:  # padding may quadruple it
        raise ShapeError(
            f"{op}: the factors of shape {a.shape} would hold over {2**29:,} values; use an "
            "iterative solver"
        )
    by_leftmost, starts = used[np.argsort(leftmost, kind="stable")], levels.starts_of(counts)
    batches, value_count, row_count = [], a.nnz + 1, height + 1
    pivot_rows, triangles = np.empty(width, np.int32), [np.zeros((3, 0), np.int32)]
    for _, group in groupby(sorted(fronts, key=_Front.batch), _Front.batch):
        members = list(group)
        tall, wide = max(f.rows for f in members), max(f.width for f in members)
        values = np.full((len(members), tall, wide), a.nnz, np.int32)
        batch = Batch(values, np.full(values.shape[:2], height, np.int32), value_count, row_count)
        for front, *tables in zip(members, batch.values, batch.rows, strict=True):
            own = by_leftmost[levels.ranges(starts[front.pivots], counts[front.pivots])]
            columns, each = _assemble(front, own, a, *tables), np.arange(len(front.pivots))
            i, j = np.nonzero(each[:, None] <= np.arange(columns.size))
            triangles.append(
                np.array([columns[i], columns[j], value_count + i * wide + j], np.int32)
            )
            pivot_rows[columns[each]] = row_count + each
            front.places = value_count, row_count, wide
            value_count, row_count = (
                value_count + min(tall, wide) * wide,
                row_count + min(tall, wide),
            )
        batches.append(batch)
    i, j, places = np.concatenate(triangles, axis=1)
    upper = csr_array((places, (i, j)), (width, width))
    return Plan(batches, value_count, row_count, upper, pivot_rows)
