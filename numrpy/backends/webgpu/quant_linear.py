"""Chooses among WebGPU's quantized products: streaming for few rows, and tiles for many."""

from typing import NamedTuple

from numrpy.backends.gpu import quant_linear as general
from numrpy.backends.gpu import weights
from numrpy.backends.gpu.kernel import FOUR_WORDS, Port, lane_port
from numrpy.core.dispatch import planner
from numrpy.core.op import Call, Launch
from numrpy.layout import ceil_div, next_power_of_two
from numrpy.quant.formats import FP8_DTYPES

__all__: list[str] = []

_MAX_STREAMED_ROWS = 40
_MAX_TILED_K = 2**15  # a tile sums in sequence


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


def _tile_side(call: Call) -> int:
    """Large tiles do more with each load, if there are enough of them to fill the device."""
    m, n = call.result.shape
    is_plenty = ceil_div(m, 128) * ceil_div(n, 128) * 16 >= call.runtime.resident_groups
    return 128 if m > 64 and is_plenty else 64


def _plan_tiled(call: Call) -> Launch:
    x, _, *parts, _ = call.operands
    reader, side = weights.weight_reader(call.params["weight"], parts, 4), _tile_side(call)
    ports = [
        lane_port("out", call.result, 4, 1, call.result.shape[1:], writes=True),
        lane_port("x", x, 4, 1, x.shape[1:]),
    ]
    reader = reader._replace(fields={**reader.fields, "out_step": 1, "x_step": 1})
    return general.prepare_linear(
        call, "linear_tiled", reader, ports, (side, side), quads=side // 64, along_k=(True, True)
    )


@planner("linear", "webgpu")
def plan_linear(call: Call) -> Launch:
    m, k = call.operands[0].shape
    if m > _MAX_STREAMED_ROWS and k <= _MAX_TILED_K:
        return _plan_tiled(call)
    return _plan_streaming(call) if _can_stream(call) else general.plan_linear(call)
