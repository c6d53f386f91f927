"""`special.logsumexp` on the CPU."""

import numpy as np

from numrpy.backends.cpu.runtime import launcher
from numrpy.core.dispatch import planner
from numrpy.core.host_cast import cast_into
from numrpy.core.op import Call, Launch
from numrpy.core.runtime import Array
from numrpy.ops.reductions import Reduction
from numrpy.special.definition import scipy_special

__all__: list[str] = []


@planner("_special.logsumexp", "cpu")
def plan_logsumexp(call: Call) -> Launch:
    assert isinstance(call.op, Reduction)
    axes = call.op.geometry(call).axes

    def compute(out: Array, x: Array) -> None:
        # In float64, since NumPy adds along a slow axis one term after another.
        values = scipy_special().logsumexp(x.astype(np.float64), axes) if x.size else -np.inf
        cast_into(np.resize(values, out.shape), out)

    return launcher(call, compute)
