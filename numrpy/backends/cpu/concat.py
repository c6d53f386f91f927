"""Joining tensors in NumPy."""

import numpy as np

from numrpy.backends.cpu.runtime import launcher
from numrpy.core import host_cast
from numrpy.core.dispatch import planner
from numrpy.core.op import Call, Launch
from numrpy.core.runtime import Array

__all__: list[str] = []


@planner("_concat", "cpu")
def plan_concat(call: Call) -> Launch:
    axis, dtype = call.params["axis"], call.result.dtype

    def compute(out: Array, *parts: Array) -> None:
        np.concatenate(
            [x if x.dtype == dtype else host_cast.cast(x, dtype) for x in parts], axis, out
        )

    return launcher(call, compute)
