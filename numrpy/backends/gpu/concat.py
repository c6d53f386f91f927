"""Plans joins. Neighbouring parts that are small or narrow share a launch, and any other part is
an elementwise copy.
"""

import math
from collections.abc import Callable, Sequence
from itertools import accumulate, groupby

from numrpy.backends.gpu.gather import UNITS
from numrpy.backends.gpu.kernel import BACKENDS, THREADS, Kernel, Port, needs_wide_index
from numrpy.core.dispatch import planner
from numrpy.core.op import Call, Launch
from numrpy.core.spec import Spec
from numrpy.core.tensor import Tensor
from numrpy.layout import ceil_div
from numrpy.ops.casting import assign
from numrpy.ops.views import view

__all__: list[str] = []

Step = Callable[[Tensor, Sequence[Tensor]], object]  # of the result and all the parts

# How many parts a kernel may take. WebGPU promises 8 buffers, and CUDA's launch pays for each.
_CAPACITIES = {"cuda": (4, 32), "webgpu": (7,)}
_SMALL_BYTES, _NARROW_BYTES = 1 << 20, 32


def _alone(call: Call, position: int, start: int) -> Step:
    shape, strides = call.operands[position].shape, call.result.strides
    return lambda out, parts: assign(view(out, shape, strides, start), parts[position])


def _together(call: Call, positions: list[int], start: int, widths: list[int], pitch: int) -> Step:
    result = call.result
    capacity = next(n for n in _CAPACITIES[call.runtime.backend] if n >= len(positions))
    spare = capacity - len(positions)
    edges = [0, *accumulate([widths[position] for position in positions] + [0] * spare)]
    count, unit = result.size // pitch * edges[-1], UNITS[result.dtype.itemsize]
    run = call.runtime.prepare(
        Kernel(
            "concat",
            [Port("out", unit, writes=True), *(Port(f"x{i}", unit) for i in range(capacity))],
            ceil_div(count, THREADS),
            {
                "count": count,
                "start": start,
                "pitch": pitch,
                **{f"edge{i}": edge for i, edge in enumerate(edges)},
            },
            slots={"parts": capacity},
            wide=needs_wide_index(result),
        )
    )
    chosen = positions + positions[-1:] * spare
    return lambda out, parts: run(out, *[parts[position] for position in chosen])


@planner("_concat", *BACKENDS)
def plan_concat(call: Call) -> Launch:
    result, most = call.result, _CAPACITIES[call.runtime.backend][-1]
    widths = [math.prod(x.shape[call.params["axis"] :]) for x in call.operands]
    starts = [0, *accumulate(widths)]

    def shares(position: int) -> bool:
        x: Spec = call.operands[position]
        is_light = x.nbytes < _SMALL_BYTES or widths[position] * x.dtype.itemsize < _NARROW_BYTES
        return is_light and x.contiguous and x.dtype == result.dtype

    steps = []
    for shared, group in groupby((i for i, width in enumerate(widths) if width), shares):
        members, size = list(group), most if shared else 1
        for batch in (members[i : i + size] for i in range(0, len(members), size)):
            start = starts[batch[0]]
            steps.append(
                _together(call, batch, start, widths, starts[-1])
                if batch[1:]
                else _alone(call, batch[0], start)
            )

    def launch(out: Tensor, *parts: Tensor) -> None:
        for step in steps:
            step(out, parts)

    return launch
