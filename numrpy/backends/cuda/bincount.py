"""Plans `bincount` on CUDA: a resident grid, and shared memory for each block's own totals."""

from functools import cache

from numrpy import dtypes as dt
from numrpy.backends.gpu.kernel import Kernel, Port, lane_port, needs_wide_index
from numrpy.core.dispatch import planner
from numrpy.core.op import Call, Launch, WithWorkspace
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
_VALUES_PER_THREAD = 16  # at least


@cache
def _weight(stored: DType) -> ir.Function:
    taken_as = dt.working_dtype(stored) if stored in dt.FLOATS else dt.float64
    return ir.trace(
        "weight",
        lambda raw: codec.decode(codec.cast(raw, stored, taken_as), taken_as),
        [codec.raw_type(stored)],
    )


def _plan_totals(call: Call, bins: int, *, finds_largest: bool) -> Launch:
    """The launch fills `int64` counts or `float64` sums."""
    runtime, (x, weights) = call.runtime, call.operands
    inputs = {"x": x} if weights is None else {"x": x, "weights": weights}
    lanes = min(runtime.lanes(spec.dtype.itemsize) for spec in inputs.values())
    resident = _BLOCKS_PER_PROCESSOR * runtime.processors
    groups = min(ceil_div(x.size, _THREADS * _VALUES_PER_THREAD), resident)
    groups = max(groups, ceil_div(x.size, 2**31), 1)
    itemsize = 4 if weights is None else 8
    # Clearing and merging a block's shared totals must cost less than its values do.
    room = min(_SHARED_BYTES // itemsize, max(x.size // groups // 4, _THREADS))
    kernel = Kernel(
        "bincount",
        [
            Port("totals", dt.uint64, "atomic", writes=True),
            *(lane_port(name, spec, lanes, spec.strides[0], ()) for name, spec in inputs.items()),
        ],
        groups,
        fields={
            "count": x.size,
            "bins": bins,
            "room": room,
            **{f"{name}_step": spec.strides[0] for name, spec in inputs.items()},
        },
        functions={} if weights is None else {"weight": _weight(weights.dtype)},
        slots={
            "lanes": lanes,
            "unroll": _UNROLL,
            "weighted": weights is not None,
            "finds_largest": finds_largest,
            "blocks_per_processor": _BLOCKS_PER_PROCESSOR,
        },
        wide=needs_wide_index(call.result, *inputs.values()),
        threads=_THREADS,
        shared_bytes=room * itemsize,
    )
    accumulate = runtime.prepare(kernel)
    return lambda totals, *operands: accumulate(assign(totals, 0), *operands[: len(inputs)])


@planner("_bincount_guess", "cuda")
def plan_guess(call: Call) -> Launch:
    return _plan_totals(call, call.params["bins"], finds_largest=True)


@planner("bincount", "cuda")
def plan_bincount(call: Call) -> Launch:
    fill = _plan_totals(call, call.result.size, finds_largest=False)
    if call.result.dtype != dt.float32:
        return fill

    def launch(workspace: list[Tensor], out: Tensor, x: Tensor, weights: Tensor) -> None:
        fill(workspace[0], x, weights)
        assign(out, workspace[0])

    return WithWorkspace((make_spec(call.runtime, dt.float64, call.result.shape),), launch)
