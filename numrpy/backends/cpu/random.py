"""Draws on the CPU: words from the engine's host form, and values from the GPUs' own IR."""

from functools import cache
from typing import Any

import numpy as np

from numrpy.backends.cpu.map import in_blocks
from numrpy.backends.cpu.native_cast import cast_into
from numrpy.backends.cpu.runtime import launcher
from numrpy.core.dispatch import planner
from numrpy.core.op import Call, Launch
from numrpy.core.runtime import Array
from numrpy.dtypes import DType
from numrpy.random.engines import ENGINES, HALF, HAS_HALF, Engine
from numrpy.random.ops import drawn_value
from numrpy.random.words import Word
from numrpy.scalar import codec, ir
from numrpy.scalar.evaluate import evaluate

__all__: list[str] = []


def _halves(engine: Engine, state: Array, count: int) -> Array:
    pending = state[HALF : HALF + state[HAS_HALF]].copy()
    fresh = count - pending.size
    state[HAS_HALF] = fresh % 2
    if not fresh:
        return pending
    halves = engine.host_words(state, (fresh + 1) // 2).view(np.uint32)
    state[HALF] = halves[-1]
    return np.concatenate([pending, halves[:fresh]]) if pending.size else halves[:fresh]


@cache
def _traced(variate: str, dtype: DType, taken: DType, whole: bool) -> ir.Function:
    def value(bits: ir.Value, loc: ir.Value, scale: ir.Value) -> ir.Value:
        return drawn_value(Word(bits) if whole else bits, loc, scale, variate, dtype)

    type = codec.value_type(taken)
    return ir.trace(variate, value, [ir.U64 if whole else ir.U32, type, type])


@planner("_draw", "cpu")
def plan_draw(call: Call) -> Launch:
    engine, variate, whole = (
        ENGINES[call.params["engine"]],
        *map(call.params.get, ("variate", "whole")),
    )
    dtype, batch = call.result.dtype, engine.host_batch

    def convert(out: Array, bits: Array, loc: Any, scale: Any) -> None:
        if variate == "bits":
            out.view(bits.dtype)[:] = bits
        else:
            cast_into(evaluate(_traced(variate, dtype, loc.dtype, whole), [bits, loc, scale]), out)

    def compute(out: Array, state: Array, loc: Any, scale: Any) -> None:
        flat = out.reshape(-1)
        for start in range(0, flat.size, batch):
            piece = flat[start : start + batch]
            size = piece.size
            bits = engine.host_words(state, size) if whole else _halves(engine, state, size)
            in_blocks(convert, piece, bits, loc, scale)

    return launcher(call, compute)
