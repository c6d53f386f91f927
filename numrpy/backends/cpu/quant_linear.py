"""Quantized products with NumPy alone: BLAS over tiles of the weight, decoded one at a time."""

from typing import Any

import numpy as np

from numrpy.backends.cpu.dequantize import CACHED_TILE_ELEMENTS, PackedMatrix, scale_columns
from numrpy.backends.cpu.matmul import widen
from numrpy.backends.cpu.runtime import launcher
from numrpy.core.dispatch import planner
from numrpy.core.host_cast import cast_into
from numrpy.core.op import Call, Launch
from numrpy.core.runtime import Array
from numrpy.quant.formats import ACTIVATION_BLOCK

__all__: list[str] = []

_TILE_ELEMENTS = 1 << 22  # when BLAS has many rows to reuse a tile for
_FEW_ROWS = 64


@planner("linear", "cpu")
def plan_linear(call: Call) -> Launch:
    """For every format, shape and alignment."""
    weight = call.params["weight"]
    tile = CACHED_TILE_ELEMENTS if call.result.shape[0] <= _FEW_ROWS else _TILE_ELEMENTS
    step = max(tile // max(weight.k, 1), 1)

    def compute(out: Array, x: Array, x_scales: Any, *rest: Any) -> None:
        *parts, bias = rest
        matrix, left = PackedMatrix(weight, *parts), widen(x)
        if x_scales is not None:
            scale_columns(left, x_scales, ACTIVATION_BLOCK)
        for start in range(0, weight.n, step):
            stop = min(start + step, weight.n)
            total = left @ matrix.rows(start, stop).T
            if bias is not None:
                total += bias[start:stop].astype(np.float32)
            cast_into(total, out[:, start:stop])

    return launcher(call, compute)
