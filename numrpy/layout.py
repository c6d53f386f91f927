"""Shape and stride arithmetic. Strides here count elements."""

import math
import operator
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

from numrpy.errors import AxisError, InvalidTypeError, ShapeError

__all__: list[str] = []

Shape: TypeAlias = tuple[int, ...]
Strides: TypeAlias = tuple[int, ...]
ShapeLike: TypeAlias = int | Sequence[int]
Axes: TypeAlias = int | Sequence[int] | None

MAX_RANK = 64
WIDE_COUNT = 2**31 - 2**20  # from which an index, rounded up to whole groups, needs 64 bits


def ceil_div(count: int, size: int) -> int:
    return -(-count // size)


def round_up(count: int, multiple: int) -> int:
    return ceil_div(count, multiple) * multiple


def next_power_of_two(count: int) -> int:
    return 1 << max(count - 1, 0).bit_length()


def as_int(op: str, name: str, value: Any) -> int:
    try:
        if not isinstance(value, bool):
            return operator.index(value)
    except TypeError:
        pass
    raise InvalidTypeError(f"{op}: {name} must be an integer, not {value!r}")


def as_ints(op: str, name: str, values: Any) -> tuple[int, ...]:
    """One integer or a sequence of them, as a tuple."""
    if type(values) is int:
        return (values,)
    if isinstance(values, tuple | list | range) or getattr(values, "ndim", 0) == 1:
        return tuple([as_int(op, name, value) for value in values])
    return (as_int(op, name, values),)


def as_shape(op: str, shape: ShapeLike) -> Shape:
    sizes = as_ints(op, "a size", shape)
    if min(sizes, default=0) < 0:
        raise ShapeError(f"{op}: shape {sizes} has a negative size; sizes start at 0")
    return sizes


def normalize_axis(op: str, axis: int, ndim: int) -> int:
    axis = as_int(op, "axis", axis)
    if not -ndim <= axis < ndim:
        remedy = f"use {-ndim} to {ndim - 1}" if ndim else "it has no axes"
        raise AxisError(f"{op}: axis {axis} is out of bounds for a {ndim}-d tensor; {remedy}")
    return axis % ndim


def normalize_axes(op: str, axes: Axes, ndim: int) -> tuple[int, ...]:
    """Non-negative axes in the order given; `None` is all of them."""
    if axes is None:
        return tuple(range(ndim))
    result = tuple([normalize_axis(op, axis, ndim) for axis in as_ints(op, "axis", axes)])
    if len(set(result)) < len(result):
        raise ShapeError(f"{op}: axes {axes} repeat an axis; name each once")
    return result


def dense_strides(shape: Shape, order: Sequence[int] | None = None) -> Strides:
    """Strides without gaps. `order` lists the axes from slowest to fastest; row-major if absent."""
    strides, step = [0] * len(shape), 1
    for axis in reversed(range(len(shape)) if order is None else order):
        strides[axis] = step
        step *= max(shape[axis], 1)
    return tuple(strides)


def is_row_major(shape: Shape, strides: Strides) -> bool:
    pairs = zip(shape, strides, dense_strides(shape), strict=True)
    return 0 in shape or all(size == 1 or stride == dense for size, stride, dense in pairs)


def memory_order(strides: Strides) -> tuple[int, ...]:
    """The axes from the largest stride to the smallest."""
    return tuple(sorted(range(len(strides)), key=lambda axis: -abs(strides[axis])))


def extent(shape: Shape, strides: Strides) -> tuple[int, int]:
    """The lowest offset and one past the highest, from the first element."""
    if 0 in shape:
        return 0, 0
    reaches = [(size - 1) * stride for size, stride in zip(shape, strides, strict=True)]
    return sum(r for r in reaches if r < 0), sum(r for r in reaches if r > 0) + 1


def broadcast_shapes(op: str, shapes: Iterable[Shape]) -> Shape:
    shapes = list(shapes)
    result = [1] * max(map(len, shapes), default=0)
    for shape in shapes:
        for axis, size in enumerate(shape, len(result) - len(shape)):
            if result[axis] == 1:
                result[axis] = size
            elif size not in (1, result[axis]):
                raise ShapeError(
                    f"{op}: shapes {' and '.join(map(str, shapes))} do not broadcast; "
                    "counted from the last axis, sizes must be equal or 1"
                )
    return tuple(result)


def broadcasts_to(shape: Shape, target: Shape) -> bool:
    pairs = zip(reversed(shape), reversed(target), strict=False)
    return len(shape) <= len(target) and all(size in (1, goal) for size, goal in pairs)


def broadcast_strides(shape: Shape, strides: Strides, target: Shape) -> Strides:
    """The strides that show `shape` as `target`: 0 along every axis of size 1."""
    own = (0 if size == 1 else stride for size, stride in zip(shape, strides, strict=True))
    return (0,) * (len(target) - len(shape)) + tuple(own)


def merge_axes(shape: Shape, strides: Sequence[Strides]) -> tuple[Shape, list[Strides]]:
    """The fewest axes, at least one, that visit the same elements of each operand in order."""
    sizes: list[int] = []
    steps: list[tuple[int, ...]] = []
    for axis, size in enumerate(shape):
        if size == 1:
            continue
        step = tuple(operand[axis] for operand in strides)
        if sizes and steps[-1] == tuple(size * each for each in step):
            sizes[-1] *= size
            steps[-1] = step
        else:
            sizes.append(size)
            steps.append(step)
    if not sizes or 0 in sizes:
        return (math.prod(sizes),), [(0,)] * len(strides)
    return tuple(sizes), list(zip(*steps, strict=True))


def reshape_strides(shape: Shape, strides: Strides, target: Shape) -> Strides | None:
    """The strides that show the same elements as `target`, or None if that takes a copy."""
    if is_row_major(shape, strides):
        return dense_strides(target)
    sizes, (steps,) = merge_axes(shape, [strides])
    runs = list(zip(sizes, steps, strict=True))
    result, left, step = [], 1, 1
    for size in reversed(target):
        if left == 1 and size > 1:
            left, step = runs.pop()
        if left % size:
            return None
        result.append(step)
        left, step = left // size, step * size
    return tuple(reversed(result))
