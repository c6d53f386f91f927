"""`bincount` in NumPy, which sums in `float64`."""

import numpy as np

from numrpy.backends.cpu.runtime import launcher
from numrpy.core.dispatch import planner
from numrpy.core.op import Call, Launch
from numrpy.core.runtime import Array

__all__: list[str] = []

_PIECE = 1 << 16  # values: NumPy needs 64-bit copies, which at this size stay in the cache


@planner("bincount", "cpu")
def plan_bincount(call: Call) -> Launch:
    bins = call.result.size
    step = max(_PIECE, 8 * bins)  # each piece also costs a pass over the bins

    def compute(out: Array, x: Array, weights: Array | None) -> None:
        def totals_from(start: int) -> Array:
            piece = slice(start, start + step)
            amounts = None if weights is None else weights[piece].astype(np.float64, copy=False)
            return np.bincount(x[piece].astype(np.intp, copy=False), amounts, bins)

        totals = totals_from(0)
        for start in range(step, x.size, step):
            totals += totals_from(start)
        out[...] = totals

    return launcher(call, compute)
