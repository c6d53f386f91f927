"""Repeating, shifting and windowing a tensor's elements."""

import itertools
from collections.abc import Sequence
from typing import Any

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.core.operands import as_tensor, as_tensors
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.errors import InvalidValueError, ShapeError
from numrpy.layout import Axes, ShapeLike
from numrpy.ops.casting import assign, copy
from numrpy.ops.creation import empty_like
from numrpy.ops.joining import join, section, with_rank
from numrpy.ops.repeat import repeat
from numrpy.ops.views import broadcast_to, expand_dims, reshape, view

__all__ = ["diff", "meshgrid", "roll", "sliding_window_view", "tile"]


def tile(x: TensorLike, repetitions: ShapeLike, /) -> Tensor:
    """`x` repeated whole, so many times along each of the last axes.

    >>> nr.tile([1, 2], (2, 2)).tolist()
    [[1, 2, 1, 2], [1, 2, 1, 2]]
    """
    counts = layout.as_shape("tile", repetitions)
    x = with_rank(as_tensor("tile", x), len(counts))
    pairs = list(zip((1,) * (x.ndim - len(counts)) + counts, x.shape, strict=True))
    shape = [count * size for count, size in pairs]
    if len(axes := [axis for axis, pair in enumerate(pairs) if pair[0] != 1]) == 1:
        return reshape(repeat(expand_dims(x, axes[0]), pairs[axes[0]][0], axis=axes[0]), shape)
    strides = tuple(step for stride in x._spec.strides for step in (0, stride))
    repeated = view(x, tuple(size for pair in pairs for size in pair), strides)
    return reshape(copy(repeated), shape)


def roll(x: TensorLike, /, shift: int | Sequence[int], axis: Axes = None) -> Tensor:
    """`x` shifted along the axes, or as if flattened; what leaves one end enters at the other.

    >>> nr.roll([1, 2, 3], 1).tolist()
    [3, 1, 2]
    """
    x = as_tensor("roll", x)
    if axis is None:
        return reshape(roll(reshape(x, -1), shift, 0), x.shape)
    shifts, axes = layout.as_ints("roll", "shift", shift), layout.as_ints("roll", "axis", axis)
    if len(shifts) == 1:
        shifts *= len(axes)
    elif len(axes) == 1:
        axes *= len(shifts)
    if len(shifts) != len(axes):
        raise ShapeError(f"roll: give one shift, or as many shifts {shifts} as axes {axes}")
    totals = [0] * x.ndim
    for each, amount in zip(axes, shifts, strict=True):
        totals[layout.normalize_axis("roll", each, x.ndim)] += amount
    moves = []  # for each axis, its (target, source) slices
    for total, size in zip(totals, x.shape, strict=True):
        by = total % (size or 1)
        wrapped = [(slice(by), slice(size - by, None))] if by else []
        moves.append([(slice(by, None), slice(size - by)), *wrapped])
    result = empty_like(x)
    for block in itertools.product(*moves):
        target, source = ((*(move[side] for move in block), ...) for side in (0, 1))
        assign(result[target], x[source])
    return result


def sliding_window_view(
    x: TensorLike, /, window_shape: ShapeLike, axis: Axes = None, *, step: ShapeLike = 1
) -> Tensor:
    """A read-only view of the windows that start `step` apart, with their axes last.

    >>> nr.sliding_window_view(nr.arange(5), 3, step=2).tolist()
    [[0, 1, 2], [2, 3, 4]]
    """
    op = "sliding_window_view"
    x, windows = as_tensor(op, x), layout.as_shape(op, window_shape)
    axes = tuple(range(x.ndim)) if axis is None else layout.as_ints(op, "axis", axis)
    steps = layout.as_ints(op, "step", step)
    steps *= len(axes) if len(steps) == 1 else 1
    if not len(windows) == len(axes) == len(steps):
        raise ShapeError(f"{op}: give a window size {windows} and step {steps} per axis {axes}")
    if min(steps, default=1) < 1:
        raise InvalidValueError(f"{op}: step must be 1 or more, not {step}")
    shape, strides, within = list(x.shape), list(x._spec.strides), []
    for named, window, apart in zip(axes, windows, steps, strict=True):
        each = layout.normalize_axis(op, named, x.ndim)
        if window > shape[each]:
            raise ShapeError(f"{op}: window {windows} does not fit shape {x.shape}; shrink it")
        within.append(strides[each])
        shape[each] = (shape[each] - window) // apart + 1
        strides[each] *= apart if shape[each] > 1 else 1
    return view(x, (*shape, *windows), (*strides, *within), readonly=True)


def meshgrid(
    *arrays: TensorLike, indexing: str = "xy", sparse: bool = False, copy: bool = True
) -> tuple[Tensor, ...]:
    """Coordinate grids from vectors. With "xy" the first two axes are exchanged; with "ij", not.

    `sparse` leaves the grids to be broadcast, and `copy=False` gives views.

    >>> [grid.tolist() for grid in nr.meshgrid([1, 2], [7])]
    [[[1, 2]], [[7, 7]]]
    """
    if indexing not in ("xy", "ij"):
        raise InvalidValueError(f"meshgrid: indexing must be 'xy' or 'ij', not {indexing!r}")
    vectors = as_tensors("meshgrid", arrays)
    axes = list(range(len(vectors)))
    if indexing == "xy":
        axes[:2] = axes[:2][::-1]
    grids = [
        reshape(x, [x.size if each == axis else 1 for each in range(len(axes))])
        for x, axis in zip(vectors, axes, strict=True)
    ]
    if not sparse:
        grids = [broadcast_to(grid, [vectors[axis].size for axis in axes]) for grid in grids]
    return tuple(grid.copy() if copy else grid for grid in grids)


def diff(
    x: TensorLike,
    /,
    n: int = 1,
    axis: int = -1,
    prepend: "TensorLike | None" = None,
    append: "TensorLike | None" = None,
) -> Tensor:
    """Each element minus the one before it, `n` times over; of booleans, whether they differ.

    >>> nr.diff([1, 4, 9], prepend=0).tolist()
    [1, 3, 5]
    """
    given: list[Any] = [part for part in (prepend, x, append) if part is not None]
    parts = as_tensors("diff", given)
    x = parts[prepend is not None]
    axis, n = layout.normalize_axis("diff", axis, x.ndim), layout.as_int("diff", "n", n)
    if n < 0:
        raise InvalidValueError(f"diff: n must be 0 or more, not {n}")
    if len(parts) > 1:
        edge = (*x.shape[:axis], 1, *x.shape[axis + 1 :])
        x = join("diff", [part if part.ndim else broadcast_to(part, edge) for part in parts], axis)
    dtype = dt.arithmetic_dtype(x.dtype) if n else x.dtype
    if n > 1:  # narrow floats round once
        x = x.astype(dt.working_dtype(dtype), copy=False)
    for _ in range(min(n, x.shape[axis])):
        later, earlier = section(x, axis, 1, None), section(x, axis, None, -1)
        x = later != earlier if dtype == dt.bool_ else later - earlier
    return x.astype(dtype, copy=False)
