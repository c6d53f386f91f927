"""Gathers in NumPy. A bad index raises at once."""

import numpy as np

from numrpy.backends.cpu.runtime import launcher
from numrpy.core.dispatch import planner
from numrpy.core.op import Call, Launch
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
def plan_gather(call: Call) -> Launch:
    op = call.op
    assert isinstance(op, Gather)
    axis = op.selection(*op.source_and_indices(call.operands), **call.params).axis

    def compute(out: Array, *operands: Array) -> None:
        source, indices = op.source_and_indices(operands)
        indices = checked_indices(op.label, indices, source.shape[axis], op.wraps)
        if isinstance(op, TakeAlongAxis):
            out[...] = np.take_along_axis(source, indices, axis)
        elif source.flags.c_contiguous:
            source.take(indices, axis, out, "wrap")  # the default mode goes through a buffer
        else:  # `take` would first copy the whole source
            out[...] = source[(*[slice(None)] * axis, indices)]

    return launcher(call, compute)
