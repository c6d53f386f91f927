"""Gathers in NumPy. A bad index raises at once."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from numrpy.backends.cpu.returning import returning
from numrpy.backends.cpu.runtime import launcher
from numrpy.core.dispatch import planner
from numrpy.core.op import Allocating, Call, Launch
from numrpy.core.runtime import Array
from numrpy.core.spec import Spec
from numrpy.ops.bounds import bad_index
from numrpy.ops.gather import Gather, TakeAlongAxis

__all__: list[str] = []


def checked_indices(op: str, indices: Array, size: int, wraps: bool) -> Array:
    """NumPy's own check would let 2**64 - 1 pass as -1."""
    for index in (int(indices.max()), int(indices.min())):
        if not (-size if wraps else 0) <= index < size:
            raise bad_index(op, index, size, wraps)
    return indices.astype(np.intp, copy=False)


def checking(
    op: str, indices: Sequence[Spec], sizes: Sequence[int], compute: Callable[..., Any]
) -> Callable[..., Any]:
    """`compute`, whose last operands are indices. NumPy alone checks them where it can."""
    needs_check = any(each.dtype == np.uint64 for each in indices)

    def check(operands: Sequence[Array]) -> None:
        for each, size in zip(operands[-len(sizes) :], sizes, strict=True):
            checked_indices(op, each, size, wraps=True)

    def checked(*operands: Array) -> Any:
        if needs_check:
            check(operands)
        try:
            return compute(*operands)
        except IndexError:
            check(operands)  # for its message
            raise

    return checked


@planner("_check_indices", "cpu")
def plan_check_indices(call: Call) -> Launch:
    def compute(out: Array, indices: Array) -> None:
        out[...] = checked_indices(indices=indices, **call.params)
        if call.params["wraps"] and out.min() < 0:
            out %= call.params["size"]

    return launcher(call, compute)


@planner("gather", "cpu")
def plan_gather(call: Call) -> Allocating:
    op = call.op
    assert isinstance(op, Gather)
    source, indices = op.source_and_indices(call.operands)
    axis = op.selection(source, indices, **call.params).axis
    before: list[Any] = [slice(None)] * axis

    def select(x: Array, at: Array) -> Any:
        if isinstance(op, TakeAlongAxis):
            return np.take_along_axis(x, at, axis)
        if source.contiguous:
            return x.take(at.astype(np.intp, copy=False), axis)
        return x[(*before, at)]  # `take` would first copy the source

    def without_wrapping(x: Array, at: Array) -> Any:
        return select(x, checked_indices(op.label, at, x.shape[axis], wraps=False))

    wrapping = checking(op.label, [indices], [source.shape[axis]], select)
    compute = wrapping if op.wraps else without_wrapping
    return returning(call, (lambda at, x: compute(x, at)) if op.source_position else compute)
