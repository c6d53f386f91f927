"""The distinct elements, in sorted order. Their count is read back, since it sets shapes."""

import math
from functools import cached_property
from typing import NamedTuple

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.core.operands import as_tensor
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.ops.casting import assign
from numrpy.ops.creation import arange, full_like, ones
from numrpy.ops.gather import take
from numrpy.ops.marks import Mark, marked_positions, marked_values, run_numbers
from numrpy.ops.sorting import argsort, sort, sort_with_indices
from numrpy.ops.views import moveaxis, reshape

__all__ = ["unique", "unique_all", "unique_counts", "unique_inverse", "unique_values"]


class UniqueAllResult(NamedTuple):
    values: Tensor
    indices: Tensor
    inverse_indices: Tensor
    counts: Tensor


class UniqueCountsResult(NamedTuple):
    values: Tensor
    counts: Tensor


class UniqueInverseResult(NamedTuple):
    values: Tensor
    inverse_indices: Tensor


def _order_of_rows(rows: Tensor) -> Tensor:
    order = arange(rows.shape[0], device=rows.device)
    for column in reversed(range(rows.shape[1])):
        order = take(order, argsort(take(rows[:, column], order)))
    return order


class _Runs:
    """The runs of equal entries that sorting makes of a vector's elements or a matrix's rows."""

    def __init__(self, entries: Tensor, *, needs_order: bool, equal_nan: bool = False) -> None:
        self.count = entries.shape[0]
        self.mark: Mark = "new_or_first_nan" if equal_nan else "new"
        if entries.ndim > 1:
            self.order = _order_of_rows(entries)
            self.sorted = take(entries, self.order, axis=0)
            self.marked, self.mark = ones(self.count, dt.bool_, device=entries.device), "nonzero"
            assign(self.marked[1:], (self.sorted[1:] != self.sorted[:-1]).any(axis=1))
        elif needs_order:
            self.sorted, self.order = sort_with_indices(entries)
            self.marked = self.sorted
        else:
            self.marked = self.sorted = sort(entries)

    @cached_property
    def starts(self) -> Tensor:
        return marked_positions(self.marked, self.mark)

    def values(self) -> Tensor:
        if self.marked is self.sorted:
            return marked_values(self.sorted, self.mark)
        return take(self.sorted, self.starts, axis=0)

    def indices(self) -> Tensor:
        return take(self.order, self.starts)

    def inverse(self) -> Tensor:
        return run_numbers(self.marked, self.order, self.mark)

    def counts(self) -> Tensor:
        ends = full_like(self.starts, self.count)
        assign(ends[:-1], self.starts[1:])
        return ends - self.starts


def unique_values(x: TensorLike, /) -> Tensor:
    """The distinct elements, sorted. Each NaN is distinct, and -0 equals 0.

    >>> nr.unique_values([3, 1, 3]).tolist()
    [1, 3]
    """
    return _Runs(reshape(as_tensor("unique_values", x), -1), needs_order=False).values()


def unique_counts(x: TensorLike, /) -> UniqueCountsResult:
    """`unique_values`, and how often each occurs.

    >>> nr.unique_counts([3, 1, 3]).counts.tolist()
    [1, 2]
    """
    runs = _Runs(reshape(as_tensor("unique_counts", x), -1), needs_order=False)
    return UniqueCountsResult(runs.values(), runs.counts())


def unique_inverse(x: TensorLike, /) -> UniqueInverseResult:
    """`unique_values`, and the index among them of each element of `x`.

    >>> nr.unique_inverse([3, 1, 3]).inverse_indices.tolist()
    [1, 0, 1]
    """
    x = as_tensor("unique_inverse", x)
    runs = _Runs(reshape(x, -1), needs_order=True)
    return UniqueInverseResult(runs.values(), reshape(runs.inverse(), x.shape))


def unique_all(x: TensorLike, /) -> UniqueAllResult:
    """`unique_values`, where each first occurs in the flattened `x`, the inverse and the counts.

    >>> [each.tolist() for each in nr.unique_all([3, 1, 3])]
    [[1, 3], [1, 0], [1, 0, 1], [1, 2]]
    """
    x = as_tensor("unique_all", x)
    runs = _Runs(reshape(x, -1), needs_order=True)
    inverse = reshape(runs.inverse(), x.shape)
    return UniqueAllResult(runs.values(), runs.indices(), inverse, runs.counts())


def unique(
    x: TensorLike,
    /,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Tensor | tuple[Tensor, ...]:
    """NumPy's `unique`: the distinct elements, or slices along `axis`, and what else is asked for.

    `equal_nan` makes one element of all NaNs. Slices that hold a NaN stay distinct. The result is
    sorted even with `sorted=False`.

    >>> nr.unique([[2, 1], [0, 5], [2, 1]], axis=0).tolist()
    [[0, 5], [2, 1]]
    """
    x, needs_order = as_tensor("unique", x), return_index or return_inverse
    if axis is not None:
        axis = layout.normalize_axis("unique", axis, x.ndim)
    if axis is None or x.ndim == 1:
        runs = _Runs(reshape(x, -1), needs_order=needs_order, equal_nan=equal_nan)
        values, shape = runs.values(), x.shape
    else:
        slices = moveaxis(x, axis, 0)
        shape, rest = slices.shape[:1], slices.shape[1:]
        runs = _Runs(reshape(slices, (*shape, math.prod(rest))), needs_order=True)
        values = moveaxis(reshape(runs.values(), (runs.starts.size, *rest)), 0, axis)
    extras = [runs.indices()] if return_index else []
    extras += [reshape(runs.inverse(), shape)] if return_inverse else []
    extras += [runs.counts()] if return_counts else []
    return (values, *extras) if extras else values
