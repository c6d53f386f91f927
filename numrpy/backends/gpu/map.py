"""Plans the elementwise kernel: each thread takes a few neighbouring elements of the result."""

from typing import Any

from numrpy import layout
from numrpy.backends.gpu.kernel import (
    BRIEF_THREADS,
    THREADS,
    Kernel,
    Walk,
    lane_port,
    needs_wide_index,
)
from numrpy.core.op import Call, Launch
from numrpy.core.spec import Spec
from numrpy.ops.mapping import Elementwise
from numrpy.scalar.ir import U32, U64, Function

__all__: list[str] = []

_LONG = 700  # statements. Such a function is bound by arithmetic, and each copy is slow to compile.


def named_operands(call: Call) -> dict[str, Any]:
    """The specs by port name, in the order that a launch takes them."""
    return {"out": call.result, **{f"x{i}": spec for i, spec in enumerate(call.operands)}}


def walk_of(call: Call) -> Walk:
    """Over the result in the order of its memory."""
    shape = call.result.shape
    strides = {
        name: spec.strides_for(shape) if isinstance(spec, Spec) else (0,) * len(shape)
        for name, spec in named_operands(call).items()
    }
    return Walk.merged(shape, strides, layout.memory_order(call.result.strides))


def element_function(call: Call, wide: bool) -> Function:
    assert isinstance(call.op, Elementwise)
    stored = tuple(spec.dtype for spec in call.operands)
    index = U64 if wide and call.runtime.backend == "cuda" else U32
    return call.op.program(stored, call.inputs, call.result.dtype, call.params, index)


def plan_map(call: Call) -> Launch:
    assert isinstance(call.op, Elementwise)
    runtime, specs, walk = call.runtime, named_operands(call), walk_of(call)
    widest = max(spec.dtype.itemsize for spec in specs.values() if isinstance(spec, Spec))

    def ports(lanes: int) -> list[Any]:
        return [
            lane_port(name, specs[name], lanes, steps[-1], steps[:-1], writes=name == "out")
            for name, steps in walk.strides.items()
        ]

    # WebGPU stores part of a word only by atomics, so there a narrow result decides.
    on_cuda = runtime.backend == "cuda"
    lanes = runtime.lanes(widest if on_cuda else call.result.dtype.itemsize)
    if walk.size > 1 and ports(lanes)[0].access != "pack":
        lanes = 1
    # Bandwidth needs about 16 bytes in flight from every thread.
    rounds = min(max(16 // (lanes * widest), 1), 4) if on_cuda else 1
    wide = needs_wide_index(*specs.values())
    element = element_function(call, wide)
    if element.size > _LONG:
        lanes = rounds = 1
    chunks = walk.in_chunks(lanes)
    kernel = Kernel(
        "map",
        ports(lanes),
        groups=layout.ceil_div(chunks.size, THREADS * rounds),
        fields={
            "count": chunks.size,
            "inner": walk.shape[-1],
            **{f"{name}_step": steps[-1] for name, steps in walk.strides.items()},
        },
        walks={"walk": chunks},
        functions={"element": element},
        slots={"lanes": lanes, "rounds": rounds, "indexed": call.op.indexed},
        wide=wide,
        early_start=chunks.size <= BRIEF_THREADS,
    )
    return runtime.prepare(kernel)  # type: ignore[no-any-return]
