"""Scans in NumPy."""

import numpy as np

from numrpy import dtypes as dt
from numrpy.backends.cpu.runtime import launcher
from numrpy.core import host_cast
from numrpy.core.dispatch import planner
from numrpy.core.op import Call, Launch
from numrpy.core.runtime import Array

__all__: list[str] = []

_UFUNCS: dict[str, np.ufunc] = {"cumulative_sum": np.add, "cumulative_prod": np.multiply}


@planner("scan", "cpu")
def plan_scan(call: Call) -> Launch:
    accumulate, axis, working = (
        _UFUNCS[call.op.name].accumulate,
        call.params["axis"],
        call.inputs[0],
    )
    # NumPy's own cast would neither saturate nor round once.
    needs_our_cast = call.operands[0].dtype in dt.FLOATS and call.operands[0].dtype != working

    def compute(out: Array, x: Array) -> None:
        x = host_cast.cast(x, working) if needs_our_cast else x
        if out.dtype == working:
            accumulate(x, axis, working, out)
        else:
            host_cast.cast_into(accumulate(x, axis, working), out)

    return launcher(call, compute)
