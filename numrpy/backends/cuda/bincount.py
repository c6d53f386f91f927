"""Plans `bincount` on CUDA: how many bins, in how many copies, each block keeps to itself."""

from functools import cache

from numrpy import dtypes as dt
from numrpy.backends.gpu.kernel import Kernel, Port, lane_port, needs_wide_index
from numrpy.core.dispatch import planner
from numrpy.core.op import Call, Launch
from numrpy.core.spec import make_spec
from numrpy.core.tensor import Tensor
from numrpy.dtypes import DType
from numrpy.layout import ceil_div
from numrpy.ops.casting import assign
from numrpy.scalar import codec, ir

__all__: list[str] = []

_THREADS = 512
_BLOCKS_PER_PROCESSOR = 2
_UNROLL = 4
_SHARED_BYTES = 96 << 10  # every card from sm_80 on gives a block this much
_VALUES_PER_THREAD = 16  # at least, to pay for clearing and merging the block's bins
_FEW_LOCAL_BINS = 1024


@cache
def _weight(stored: DType, taken_as: DType) -> ir.Function:
    return ir.trace(
        "weight",
        lambda raw: codec.decode(codec.cast(raw, stored, taken_as), taken_as),
        [codec.raw_type(stored)],
    )


def _local_table(bins: int, values: int, itemsize: int) -> tuple[int, int]:
    """The bins and the copies of each, for a block that sees so many values."""
    room = min(_SHARED_BYTES // itemsize, max(values // 4, _FEW_LOCAL_BINS))
    if bins > 8 * room:  # they would catch little, unless small values are the common ones
        return _FEW_LOCAL_BINS, 1
    local_bins = min(bins, room)
    return local_bins, min(1 << (room // local_bins).bit_length() - 1, 32)


@planner("bincount", "cuda")
def plan_bincount(call: Call) -> Launch:
    runtime, result, (x, weights) = call.runtime, call.result, call.operands
    inputs = {"x": x} if weights is None else {"x": x, "weights": weights}
    totals = make_spec(runtime, dt.int64 if weights is None else dt.float64, result.shape)
    lanes = min(runtime.lanes(spec.dtype.itemsize) for spec in inputs.values())
    resident = _BLOCKS_PER_PROCESSOR * runtime.processors
    groups = min(ceil_div(x.size, _THREADS * _VALUES_PER_THREAD), resident)
    groups = max(groups, ceil_div(x.size, 2**31), 1)
    itemsize = 4 if weights is None else 8
    local_bins, copies = _local_table(result.size, x.size // groups, itemsize)
    kernel = Kernel(
        "bincount",
        [
            Port("totals", totals.dtype, "atomic", writes=True),
            *(lane_port(name, spec, lanes, spec.strides[0], ()) for name, spec in inputs.items()),
        ],
        groups,
        fields={
            "count": x.size,
            "bins": result.size,
            "local_bins": local_bins,
            "copies": copies,
            **{f"{name}_step": spec.strides[0] for name, spec in inputs.items()},
        },
        functions={} if weights is None else {"weight": _weight(weights.dtype, result.dtype)},
        slots={
            "lanes": lanes,
            "unroll": _UNROLL,
            "weighted": weights is not None,
            "blocks_per_processor": _BLOCKS_PER_PROCESSOR,
        },
        wide=needs_wide_index(result, *inputs.values()),
        threads=_THREADS,
        shared_bytes=local_bins * copies * itemsize,
    )
    accumulate = runtime.prepare(kernel)

    def launch(out: Tensor, *operands: Tensor) -> None:
        sums = out if totals.dtype == result.dtype else runtime.empty(totals)
        accumulate(assign(sums, 0), *operands[: len(inputs)])
        if sums is not out:
            assign(out, sums)

    return launch
