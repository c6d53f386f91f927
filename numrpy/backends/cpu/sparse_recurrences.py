"""The solvers' steps on CPU tensors, which the eigensolvers and multigrid hold."""

from typing import Any

import numpy as np

from numrpy.backends.cpu.returning import returning
from numrpy.backends.cpu.runtime import launcher
from numrpy.core.dispatch import planner
from numrpy.core.op import Allocating, Call, Launch
from numrpy.core.runtime import Array
from numrpy.sparse.linalg import ritz, vectors

__all__: list[str] = []


@planner(vectors.plus_scaled.name, "cpu")
@planner(vectors.minus_scaled.name, "cpu")
def plan_update(call: Call) -> Launch:
    op: Any = call.op
    return launcher(call, lambda out, y, factor, x: op.on_arrays(y, factor, x, out))


@planner(vectors.inner.name, "cpu")
@planner(vectors.length.name, "cpu")
@planner(vectors.ratio.name, "cpu")
@planner(vectors.inverse.name, "cpu")
@planner(vectors.gathered.name, "cpu")
@planner(vectors.project_out.name, "cpu")
def plan_step(call: Call) -> Allocating:
    op: Any = call.op
    return returning(call, op.on_arrays)


@planner(ritz.reorder.name, "cpu")
def plan_reorder(call: Call) -> Allocating:
    from scipy.linalg import get_lapack_funcs

    move = get_lapack_funcs("trexc", dtype=call.dtype)

    def compute(t: Array, z: Array, places: Array) -> Array:
        pending = places.tolist()
        for place in range(len(pending)):
            t, z, _ = move(t, z, place + pending.index(place) + 1, place + 1)
            pending.remove(place)
        return np.stack([t, z])

    return returning(call, compute)
