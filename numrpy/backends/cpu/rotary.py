"""`rope` on the CPU. An angle's whole turns drop out in a wrapping product of integers."""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from numrpy import dtypes as dt
from numrpy.backends.cpu.native_cast import cast_into, converted
from numrpy.backends.cpu.runtime import launcher
from numrpy.core.dispatch import planner
from numrpy.core.op import Call, Launch
from numrpy.core.runtime import Array
from numrpy.nn.rotary import frequencies
from numrpy.scalar.rotary import POSITION_LIMIT

__all__: list[str] = []

_REMEMBERED = 1 << 16  # angles: every layer of a model asks for the same ones


def _angles(positions: Array, leading: Array, trailing: Array) -> Any:
    """The frequencies are `leading + trailing` in units of 2**-64 turns."""
    unit = np.where(positions < 0, -2 * math.pi / 2**64, 2 * math.pi / 2**64)
    if dt.kind(positions.dtype) == "f":
        size = np.abs(positions.astype(np.float64))
        is_valid = size < POSITION_LIMIT
        size, unit = np.where(is_valid, size, 0), np.where(is_valid, unit, np.nan)
        whole = size.astype(np.uint64)
        turns = ((size - whole) * leading).astype(np.uint64)
    else:
        whole = positions.astype(np.uint64)
        whole, turns = np.where(positions < 0, -whole, whole), np.zeros((), np.uint64)
    turns = turns + whole * leading + (whole * trailing).astype(np.uint64)
    return turns.view(np.int64) * unit


@planner("nn.rope", "cpu")
def plan_rope(call: Call) -> Launch:
    (*outer, width), given = call.result.shape, call.operands[1]
    working, interleaved = dt.working_dtype(call.result.dtype), call.params["interleaved"]
    exact = frequencies(width, call.params["base"])
    leading = np.array([f >> 64 for f in exact], np.uint64)
    trailing = np.array([f % 2**64 / 2**64 for f in exact])
    paired, axis = ((*outer, -1, 2), -1) if interleaved else ((*outer, 2, -1), -2)
    partners = np.s_[..., ::-1] if interleaved else np.s_[..., ::-1, :]

    def factors(positions: Array) -> tuple[Array, Array]:
        """Of each element, and of its partner."""
        angles = _angles(positions[..., None], leading, trailing)
        cosine, sine = np.cos(angles).astype(working), np.sin(angles).astype(working)
        return np.stack([cosine, cosine], axis), np.stack([-sine, sine], axis)

    @lru_cache(1)
    def remembered(data: bytes) -> tuple[Array, Array]:
        return factors(np.frombuffer(data, given.dtype).reshape(given.shape))

    def compute(out: Array, x: Array, positions: Array) -> None:
        is_small = positions.size * width <= 2 * _REMEMBERED
        own, other = remembered(positions.tobytes()) if is_small else factors(positions)
        pairs, target = converted(x, working).reshape(paired), out.reshape(paired)
        total = np.multiply(pairs, own, out=target if out.dtype == working else None)
        total += pairs[partners] * other
        if total is not target:
            cast_into(total, target)

    return launcher(call, compute)
