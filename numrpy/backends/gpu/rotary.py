"""Plans `rope` as a row kernel with nothing to reduce: it takes a pair, and gives a pair."""

from functools import lru_cache

import numpy as np

from numrpy.backends.gpu.kernel import BACKENDS, FOUR_WORDS
from numrpy.backends.gpu.rows import prepare_rows
from numrpy.core.dispatch import planner
from numrpy.core.op import Call, Launch
from numrpy.core.runtime import Runtime
from numrpy.core.spec import ALIGNMENT, Spec, make_spec
from numrpy.core.tensor import Tensor
from numrpy.nn.rotary import frequencies
from numrpy.scalar import rotary

__all__: list[str] = []


@lru_cache(64)
def _table(runtime: Runtime, width: int, base: float) -> Tensor:
    words = [f >> shift & 0xFFFFFFFF for f in frequencies(width, base) for shift in (96, 64, 32, 0)]
    table = runtime.from_host(np.array(words, np.uint32))
    return runtime.view(table, make_spec(runtime, FOUR_WORDS, (width // 2,)), 0)


def _members(x: Spec, interleaved: bool) -> tuple[Spec, Spec, int]:
    """The pairs' first elements, their second, and the bytes from one to the other."""
    pairs, step = x.shape[-1] // 2, x.strides[-1]
    gap = (1 if interleaved else pairs) * step * x.dtype.itemsize
    shape, strides = (*x.shape[:-1], pairs), (*x.strides[:-1], step * (1 + interleaved))
    first, second = (
        make_spec(x.runtime, x.dtype, shape, strides, aligned=x.aligned and start % ALIGNMENT == 0)
        for start in (0, gap)
    )
    return first, second, gap


@planner("nn.rope", *BACKENDS)
def plan_rope(call: Call) -> Launch:
    runtime, (x, positions), interleaved = call.runtime, call.operands, call.params["interleaved"]
    table = _table(runtime, x.shape[-1], call.params["base"])
    x_first, x_second, x_gap = _members(x, interleaved)
    first, second, gap = _members(call.result, interleaved)
    spread = make_spec(runtime, positions.dtype, (*positions.shape, 1), (*positions.strides, 0))
    run = prepare_rows(
        rotary.trace(x.dtype, positions.dtype, call.result.dtype),
        axes=(),
        results=(first, second),
        statistics=(),
        operands=(x_first, x_second, spread, table._spec),
        scalars=(),
    )
    view = runtime.view

    def launch(out: Tensor, x: Tensor, positions: Tensor) -> None:
        partners = view(x, x_second, x._offset + x_gap)
        run(out, view(out, second, out._offset + gap), x, partners, positions, table)

    return launch
