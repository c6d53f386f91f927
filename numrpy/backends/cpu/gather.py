"""Gathers in NumPy. A bad index raises at once."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from numrpy.backends.cpu.returning import returning
from numrpy.backends.cpu.runtime import launcher
from numrpy.core.dispatch import planner
from numrpy.core.op import Allocating, Call, Launch
from numrpy.core.runtime import Array
from numrpy.ops.bounds import bad_index
from numrpy.ops.gather import Gather, TakeAlongAxis

__all__: list[str] = []


def checked_indices(op: str, indices: Array, size: int, wraps: bool) -> Array:
    """NumPy's own check would let 2**64 - 1 pass as -1."""
    for index in (int(indices.max()), int(indices.min())):
        if not (-size if wraps else 0) <= index < size:
            raise bad_index(op, index, size, wraps)
    return indices.astype(np.intp, copy=False)


@contextmanager
def checking(op: str, indices: Sequence[Array], sizes: Sequence[int]) -> Iterator[None]:
    """Leaves the check to NumPy where that is sound, which saves two passes over the indices."""
    pairs = list(zip(indices, sizes, strict=True))
    for each, size in pairs:
        if each.dtype == np.uint64:
            checked_indices(op, each, size, wraps=True)
    try:
        yield
    except IndexError:
        for each, size in pairs:
            checked_indices(op, each, size, wraps=True)
        raise


@planner("_check_indices", "cpu")
def plan_check_indices(call: Call) -> Launch:
    def compute(out: Array, indices: Array) -> None:
        np.remainder(
            checked_indices(indices=indices, **call.params),
            call.params["size"],
            out,
            casting="unsafe",
        )

    return launcher(call, compute)


@planner("gather", "cpu")
def plan_gather(call: Call) -> Allocating:
    op = call.op
    assert isinstance(op, Gather)
    axis = op.selection(*op.source_and_indices(call.operands), **call.params).axis

    def compute(*operands: Array) -> Any:
        source, indices = op.source_and_indices(operands)
        if not op.wraps:
            checked_indices(op.label, indices, source.shape[axis], wraps=False)
        with checking(op.label, [indices], [source.shape[axis]]):
            if isinstance(op, TakeAlongAxis):
                return np.take_along_axis(source, indices, axis)
            if source.flags.c_contiguous:
                return source.take(indices.astype(np.intp, copy=False), axis)
            return source[(*[slice(None)] * axis, indices)]  # `take` would first copy the source

    return returning(call, compute)
