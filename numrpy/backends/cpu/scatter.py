"""Scatters in NumPy. A bad index raises before anything is written."""

from typing import Any

import numpy as np

from numrpy.backends.cpu.gather import checked_indices
from numrpy.backends.cpu.runtime import launcher
from numrpy.core.dispatch import planner
from numrpy.core.op import Allocating, Call, Launch
from numrpy.core.runtime import Array
from numrpy.core.tensor import Tensor

__all__: list[str] = []


@planner("_add_positions", "cpu")
def plan_add_positions(call: Call) -> Launch:
    op, size, start, step = (call.params[name] for name in ("op", "size", "start", "step"))

    def compute(out: Array, indices: Array, earlier: Array | None) -> None:
        indices = checked_indices(op, indices, size, wraps=True)
        out[...] = np.where(indices < 0, indices + size, indices) * step + start
        if earlier is not None:
            out += earlier

    return launcher(call, compute)


@planner("_scatter", "cpu")
def plan_scatter(call: Call) -> Allocating:
    axis, shape = call.params["axis"], call.result.shape
    before: list[Any] = [slice(None)] * axis
    flat = (*shape[:axis], call.operands[1].size, *shape[axis + 1 :])

    def compute(target: Array, positions: Array, values: Array) -> None:
        # NumPy would visit indices of several axes in an order that depends on their strides.
        target[(*before, positions.ravel())] = values.reshape(flat)

    launch = launcher(call, compute)

    def plan(target: Tensor, positions: Tensor, values: Tensor) -> Tensor:
        launch(target, positions, values)
        return target

    return Allocating(plan)
