"""Plans the general quantized product, which takes every format, shape and alignment."""

from numrpy.backends.gpu import weights
from numrpy.backends.gpu.kernel import BACKENDS, THREADS, Kernel, Port
from numrpy.core.dispatch import planner
from numrpy.core.op import Call, Launch
from numrpy.layout import ceil_div, next_power_of_two
from numrpy.quant.formats import ACTIVATION_BLOCK
from numrpy.scalar.ir import Function

__all__: list[str] = []

_TEAM = 32  # threads that share a row of the weight
_MAX_ROWS = 4  # of x, that a team multiplies it by


def float_functions(call: Call) -> dict[str, Function]:
    """The conversions of `x`, the bias and the result."""
    x, bias = call.operands[0], call.operands[-1]
    functions = {
        "x_value": weights.to_float32(x.dtype, "x_value"),
        "encode": weights.from_float32(call.result.dtype),
    }
    if bias is not None:
        functions["bias_value"] = weights.to_float32(bias.dtype, "bias_value")
    return functions


def is_wide(call: Call) -> bool:
    """Whether indices need 64 bits on CUDA. WebGPU refuses what its own cannot reach."""
    weight = call.params["weight"]
    reach = max(weight.n * weight.k, call.operands[0].size, call.result.size)
    call.runtime.check_index_range("linear", reach)
    return bool(reach >= weights.WIDE_COUNT)


@planner("linear", *BACKENDS)
def plan_linear(call: Call) -> Launch:
    x, x_scales, *parts, bias = call.operands
    m, n = call.result.shape
    reader = weights.weight_reader(
        call.params["weight"], parts, call.runtime.lanes(x.dtype.itemsize)
    )
    rows = min(next_power_of_two(m), _MAX_ROWS)
    kernel = Kernel(
        "linear",
        [
            Port("out", call.result.dtype, writes=True),
            Port("x", x.dtype, "pack" if reader.lanes > 1 else "element", reader.lanes),
            *([] if x_scales is None else [Port("x_scales", x_scales.dtype)]),
            *reader.ports,
            *([] if bias is None else [Port("bias", bias.dtype)]),
        ],
        groups=ceil_div(m, rows) * ceil_div(n, THREADS // _TEAM),
        fields={
            "m": m,
            "row_groups": ceil_div(m, rows),
            "x_blocks": ceil_div(x.shape[1], ACTIVATION_BLOCK),
            **reader.fields,
        },
        functions={**reader.functions, **float_functions(call)},
        slots={
            **reader.slots,
            "rows": rows,
            "team": _TEAM,
            "x_block": 0 if x_scales is None else ACTIVATION_BLOCK,
            "biased": bias is not None,
        },
        wide=is_wide(call),
    )
    return weights.skipping_absent(call.runtime.prepare(kernel))
