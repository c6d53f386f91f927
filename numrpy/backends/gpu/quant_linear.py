"""Plans the general quantized product, which takes every format, shape and alignment."""

from collections.abc import Sequence
from typing import Any

from numrpy.backends.gpu import weights
from numrpy.backends.gpu.kernel import BACKENDS, THREADS, Kernel, Port
from numrpy.core.dispatch import planner
from numrpy.core.op import Call, Launch
from numrpy.errors import ShapeError
from numrpy.layout import WIDE_COUNT, ceil_div, next_power_of_two
from numrpy.quant.formats import ACTIVATION_BLOCK

__all__: list[str] = []

_TEAM = 32  # threads that share a row of the weight
_MAX_WEBGPU_K = 2**20  # drivers cut off, or reset, an invocation that loops for too long


def prepare_linear(
    call: Call,
    file: str,
    reader: weights.WeightReader,
    out_and_x: Sequence[Port],
    grid: tuple[int, int],
    threads: int = THREADS,
    shared_bytes: int = 0,
    **slots: Any,
) -> Launch:
    """A kernel that includes `weights`, whose groups each make `grid` rows and columns of out."""
    x, x_scales, *_, bias = call.operands
    (m, n), k = call.result.shape, x.shape[1]
    reach = max(n * k, m * k, m * n)
    call.runtime.check_index_range("linear", reach)
    if call.runtime.backend == "webgpu" and k > _MAX_WEBGPU_K:
        raise ShapeError(
            f"linear: K = {k:,} is past WebGPU's limit of {_MAX_WEBGPU_K:,}; split the weight"
        )
    functions = {
        **reader.functions,
        "x_value": weights.to_float32(x.dtype, "x_value"),
        "encode": weights.from_float32(call.result.dtype),
    }
    ports = [*out_and_x, *([Port("x_scales", x_scales.dtype)] if x_scales else []), *reader.ports]
    if bias is not None:
        functions["bias_value"] = weights.to_float32(bias.dtype, "bias_value")
        ports.append(Port("bias", bias.dtype))
    row_groups = ceil_div(m, grid[0])
    kernel = Kernel(
        file,
        ports,
        groups=row_groups * ceil_div(n, grid[1]),
        fields={
            "m": m,
            "row_groups": row_groups,
            "x_blocks": ceil_div(k, ACTIVATION_BLOCK),
            **reader.fields,
        },
        functions=functions,
        slots={
            **reader.slots,
            **slots,
            "x_block": 0 if x_scales is None else ACTIVATION_BLOCK,
            "biased": bias is not None,
        },
        wide=reach >= WIDE_COUNT,
        threads=threads,
        shared_bytes=shared_bytes,
    )
    return weights.skipping_absent(call.runtime.prepare(kernel))


def _team_tile(call: Call) -> tuple[int, int]:
    """The rows of x and of the weight that a team takes."""
    m, n = call.result.shape
    if call.runtime.backend != "cuda":
        return min(next_power_of_two(m), 4), 1
    rows = min(next_power_of_two(m), 8)
    # More rows of the weight share each load of x, if that leaves enough teams to fill the card.
    share = ceil_div(m, rows) * n // call.runtime.resident_groups
    return rows, next(each for each in (max(rows, 4), 2, 1) if each <= max(share, 1))


def chunked_operands(call: Call) -> tuple[weights.WeightReader, list[Port]]:
    """The weight's reader, and the ports of out and of x, which is read in the same chunks."""
    x, _, *parts, _ = call.operands
    lanes = call.runtime.lanes(x.dtype.itemsize)
    reader = weights.weight_reader(call.params["weight"], parts, lanes)
    return reader, [
        Port("out", call.result.dtype, writes=True),
        Port("x", x.dtype, "pack" if reader.lanes > 1 else "element", reader.lanes),
    ]


@planner("linear", *BACKENDS)
def plan_linear(call: Call) -> Launch:
    reader, ports = chunked_operands(call)
    rows, columns = _team_tile(call)
    threads = THREADS if columns == 1 else THREADS // 2
    grid, tile = (rows, threads // _TEAM * columns), {"rows": rows, "columns": columns}
    return prepare_linear(call, "linear", reader, ports, grid, threads, team=_TEAM, **tile)
