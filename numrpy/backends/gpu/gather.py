"""Plans gathers: each thread finds, checks and copies a few units of the result.

A unit is one element or, where whole runs of elements share an index, up to 16 bytes of them.
"""

import math
from functools import partial

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.backends.gpu.kernel import BACKENDS, THREADS, Kernel, Port, Walk, needs_wide_index
from numrpy.core.dispatch import planner
from numrpy.core.op import Call, Launch
from numrpy.core.spec import ALIGNMENT, Spec
from numrpy.ops.gather import Gather

__all__: list[str] = []

# Only the bits move, so these need no 64-bit arithmetic.
UNITS = {1: dt.uint8, 2: dt.uint16, 4: dt.uint32, 8: dt.complex64, 16: dt.complex128}
_CUDA_ROUNDS = 4  # units for each thread, whose loads hide the wait for the index before each


def _elements_per_unit(walk: Walk, step: int, source: Spec, result: Spec) -> int:
    *outer, along = walk.strides["source"]
    if along != 1 or walk.strides["indices"][-1] or not (source.aligned and result.aligned):
        return 1
    return math.gcd(ALIGNMENT // source.dtype.itemsize, walk.shape[-1], step, *outer)


@planner("gather", *BACKENDS)
def plan_gather(call: Call) -> Launch:
    op, runtime = call.op, call.runtime
    assert isinstance(op, Gather)
    source, indices = op.source_and_indices(call.operands)
    axis, shape, source_strides, index_strides = op.selection(source, indices, **call.params)
    size, step = source.shape[axis], source.strides[axis]
    runtime.check_index_range(op.label, size)
    strides = {"source": source_strides, "indices": index_strides}
    walk = Walk.merged(shape, strides, range(len(shape)))

    elements = _elements_per_unit(walk, step, source, call.result)
    unit, walk = UNITS[elements * source.dtype.itemsize], walk.in_chunks(elements)
    in_units = tuple(stride // elements for stride in walk.strides["source"])
    walk = Walk(walk.shape, {**walk.strides, "source": in_units})

    out, rounds = Port("out", unit, writes=True), _CUDA_ROUNDS
    if runtime.backend == "webgpu":  # which stores part of a word only by atomics
        rounds = 4 if unit.itemsize < 4 and call.result.aligned else 1
        out = Port("out", unit, "pack" if rounds > 1 else "element", rounds, writes=True)
    inputs = op.source_and_indices((Port("source", unit), Port("indices", indices.dtype)))
    check = runtime.index_log.check(op.label, indices.dtype, size, op.wraps)
    kernel = Kernel(
        "gather",
        [out, *inputs, check.port],
        groups=layout.ceil_div(walk.size, THREADS * rounds),
        fields={"count": walk.size, "step": step // elements, **check.fields},
        walks={"walk": walk},
        slots={"rounds": rounds, "index_dtype": indices.dtype},
        wide=needs_wide_index(call.result, source, indices) or size >= 2**31,
    )
    return partial(check.launch, runtime.prepare(kernel))


@planner("_check_indices", *BACKENDS)
def plan_check_indices(call: Call) -> Launch:
    runtime, (indices,), size = call.runtime, call.operands, call.params["size"]
    runtime.check_index_range(call.params["op"], size)
    check = runtime.index_log.check(dtype=indices.dtype, **call.params)
    kernel = Kernel(
        "check_indices",
        [Port("out", call.result.dtype, writes=True), Port("indices", indices.dtype), check.port],
        groups=layout.ceil_div(indices.size, THREADS),
        fields={"count": indices.size, **check.fields},
        walks={
            "walk": Walk.merged(indices.shape, {"indices": indices.strides}, range(indices.ndim))
        },
        slots={"index_dtype": indices.dtype},
        wide=needs_wide_index(call.result, indices) or size >= 2**31,
    )
    return partial(check.launch, runtime.prepare(kernel))
