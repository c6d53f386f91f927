"""Triangular matrices that follow from a Schur form, one superdiagonal at a time."""

import math

import numpy as np

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.backends.gpu import portable
from numrpy.backends.gpu.kernel import BACKENDS, THREADS
from numrpy.backends.gpu.schur import team_lanes
from numrpy.backends.gpu.stacks import Stack, diagonals
from numrpy.core.routine import driver
from numrpy.core.tensor import Tensor
from numrpy.linalg import scaling
from numrpy.ops import arithmetic, elementary
from numrpy.ops.selection import where

__all__: list[str] = []

_KINDS = ("vectors", "root", "sign", "function")


def fill_triangle(stack: Stack, t: Tensor, x: Tensor, kind: str) -> Tensor:
    """Complete `x` from its diagonal, and flag the matrices that have no square root."""
    count, n, _ = t.shape
    fill = portable.prepare(
        stack.runtime,
        "superdiagonal",
        t.dtype,
        {"distance": "counter", "t": "Number", "x": "Number", "failed": "u32"},
        layout.ceil_div(count * n, THREADS // team_lanes(n)),
        THREADS,
        {"n": n, "count": count, "lanes": team_lanes(n), "kind": _KINDS.index(kind)},
        kinds=_KINDS,
    )
    failed = stack.flags()
    for distance in np.arange(1, n, dtype=np.uint32):
        fill(distance, t, x, failed)
    return failed


@driver("_triangular_function", *BACKENDS, dtypes=dt.COMPLEX)
def triangular_function(triangle: Tensor, diagonal: Tensor, *, kind: str) -> Tensor:
    stack = Stack("funm", triangle)
    given = stack.flat(triangle)
    x = stack.zeros(given.shape)
    unit = scaling.unit_of(scaling.peak_of(given))
    t = arithmetic.multiply(given, 1 / unit, out=stack.empty(given.shape))
    if kind != "root":
        diagonals(x)[...] = stack.flat(diagonal)
        fill_triangle(stack, t, x, kind)
        return stack.shaped(x)
    root_unit = scaling.unit_of(elementary.sqrt(unit))
    t *= unit / root_unit / root_unit  # 1 or 2, so that the scaling stays exact
    diagonals(x)[...] = stack.flat(diagonal) * (1 / root_unit[:, 0])
    failed = fill_triangle(stack, t, x, kind)
    return stack.shaped(x * where(failed[:, None, None] == 0, root_unit, math.nan))
