"""Plans the kernel that unpacks a quantized tensor, or chosen rows of one."""

from functools import cache

from numrpy import dtypes as dt
from numrpy.backends.gpu import weights
from numrpy.backends.gpu.kernel import BACKENDS, THREADS, Kernel, Port
from numrpy.core.dispatch import planner
from numrpy.core.op import Call, Launch
from numrpy.dtypes import DType
from numrpy.layout import WIDE_COUNT, ceil_div
from numrpy.scalar import codec, ir
from numrpy.scalar.ir import U32, Function, Value, select

__all__: list[str] = []

_CUDA_ROUNDS = 4  # loads that a thread has in flight


@cache
def _clamped_row(dtype: DType) -> Function:
    def body(raw: Value, last: Value) -> Value:
        index = codec.decode(raw, dtype)
        assert isinstance(index, Value)
        return select(index < 0, 0, select(index > last.to(index.type), last, index.to(U32)))

    return ir.trace("clamped_row", body, [codec.raw_type(dtype), U32])


@planner("dequantize", *BACKENDS, dtypes=dt.FLOATS)
def plan_dequantize(call: Call) -> Launch:
    runtime, result, weight = call.runtime, call.result, call.params["weight"]
    indices, parts = call.operands[:-5], call.operands[-5:]
    reader = weights.weight_reader(weight, parts, runtime.lanes(result.dtype.itemsize))
    reach = max(result.size, weight.n * weight.k)
    runtime.check_index_range(call.op.label, reach)
    chunks, rounds = result.size // reader.lanes, _CUDA_ROUNDS if runtime.backend == "cuda" else 1
    out = Port("out", result.dtype, "pack" if reader.lanes > 1 else "element", reader.lanes, True)
    kernel = Kernel(
        "dequantize",
        [out, *(Port("indices", spec.dtype) for spec in indices), *reader.ports],
        groups=ceil_div(chunks, THREADS * rounds),
        fields={"chunks": chunks, **reader.fields},
        functions={
            **reader.functions,
            **({"clamped_row": _clamped_row(indices[0].dtype)} if indices else {}),
            "encode": weights.from_float32(result.dtype),
        },
        slots={**reader.slots, "rounds": rounds, "gathers": bool(indices)},
        wide=reach >= WIDE_COUNT,
    )
    return weights.skipping_absent(runtime.prepare(kernel))
