"""Chooses among WebGPU's quantized products: streaming for few rows, and tiles for many."""

from typing import Any, NamedTuple

from numrpy.backends.gpu import quant_linear as general
from numrpy.backends.gpu import tiles, weights
from numrpy.backends.gpu.kernel import FOUR_WORDS, Port, lane_port
from numrpy.core.dispatch import planner
from numrpy.core.op import Call, Launch
from numrpy.layout import next_power_of_two
from numrpy.quant.formats import FP8_DTYPES

__all__: list[str] = []

_MAX_STREAMED_ROWS = 40


class Streaming(NamedTuple):
    rows: int  # of x, and
    columns: int  # rows of the weight, that one invocation multiplies
    team: int  # invocations that share them, each taking its turn along K
    threads: int


def _streaming(m: int, n: int, k: int) -> Streaming:
    """One row times few long ones fills the device only if a whole workgroup shares each."""
    team = 128 if m == 1 and n <= 8192 and k >= 4096 else 32
    return Streaming(min(next_power_of_two(m), 4), 4, team, 128)


def _can_stream(call: Call) -> bool:
    """Whether every 16 bytes of the weight lie in one row and under one scale."""
    weight, data = call.params["weight"], call.operands[2]
    if weight.format in FP8_DTYPES:
        return bool(data.aligned and weight.k % 16 == min(weight.block[1], weight.k) % 16 == 0)
    return bool(data.aligned and weight.k % 32 == 0)


def _plan_streaming(call: Call) -> Launch:
    x, _, *parts, _ = call.operands
    reader = weights.weight_reader(call.params["weight"], parts, 1)
    reader = reader._replace(ports=[Port("packed", FOUR_WORDS), *reader.ports[1:]])
    rows, columns, team, threads = _streaming(x.shape[0], call.result.shape[1], x.shape[1])
    return general.prepare_linear(
        call,
        "linear_streaming",
        reader,
        [Port("out", call.result.dtype, writes=True), Port("x", FOUR_WORDS)],
        (rows, columns * threads // team),
        threads,
        rows=rows,
        columns=columns,
        team=team,
        x_bits=8 * x.dtype.itemsize,
    )


def _plan_tiled(call: Call) -> Launch:
    x, _, *parts, _ = call.operands
    reader = weights.weight_reader(call.params["weight"], parts, 4)
    size = (x.shape[0], x.shape[1], call.result.shape[1])
    tile = tiles.quickest(size, call.runtime.resident_groups, may_split=False).tile
    ports = [
        lane_port("out", call.result, 4, 1, call.result.shape[1:], writes=True),
        lane_port("x", x, 4, 1, x.shape[1:]),
    ]
    reader = reader._replace(fields={**reader.fields, "out_step": 1, "x_step": 1})
    slots: dict[str, Any] = {"tile": tile, "along_k": (True, True), "turns": (True, True)}
    return general.prepare_linear(call, "linear_tiled", reader, ports, tile, **slots)


@planner("linear", "webgpu")
def plan_linear(call: Call) -> Launch:
    m, k = call.operands[0].shape
    if m > _MAX_STREAMED_ROWS and 0 < k <= tiles.MAX_SPAN:
        return _plan_tiled(call)
    return _plan_streaming(call) if _can_stream(call) else general.plan_linear(call)
