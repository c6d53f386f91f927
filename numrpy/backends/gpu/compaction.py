"""Plans compactions: mark the elements as bits, scan each tile's count, and store the marked."""

from collections.abc import Callable

from numrpy import dtypes as dt
from numrpy.backends.gpu.kernel import BACKENDS, THREADS, Kernel, Port
from numrpy.backends.gpu.lines import Lines, dense
from numrpy.core.dispatch import planner
from numrpy.core.op import Allocating, Call, Launch
from numrpy.core.spec import make_spec
from numrpy.core.tensor import Tensor
from numrpy.dtypes import DType
from numrpy.layout import ceil_div
from numrpy.ops.scans import cumulative_sum
from numrpy.scalar import order
from numrpy.scalar.ir import WORDS4, Function

__all__: list[str] = []

_TILE = 16 * THREADS
BOUNDS = Port("bounds", dt.uint32, record=WORDS4)  # one of `order.TracedDigits` for each line


class Compaction:
    """`marks` compares each element `against` "nothing", the "previous" one, or its line's "bound".

    A bound gives two planes of marks, and all of the first are stored before any of the second.
    """

    def __init__(self, lines: Lines, marks: Function, against: str) -> None:
        self.lines, self.marks, self.against = lines, marks, against
        self.planes, self.tiles = 1 + (against == "bound"), ceil_div(lines.length, _TILE)
        self.counter = dt.int64 if lines.wide and lines.runtime.backend == "cuda" else dt.uint32

    def marking(self) -> Callable[..., tuple[Tensor, Tensor]]:
        """From the lines, and any bounds: the masks, and the running count at each tile's end."""
        lines, runtime, groups = self.lines, self.lines.runtime, self.lines.number * self.tiles
        ports = [Port(name, dt.uint32, writes=True) for name in ("masks", "totals")]
        kernel = Kernel(
            "mark",
            [*ports, lines.port(), *([BOUNDS] if self.against == "bound" else [])],
            groups,
            {**lines.fields, "tiles": self.tiles},
            functions={"marks": self.marks},
            slots={"planes": self.planes, "against": self.against},
            wide=lines.wide,
        )
        launch, counter = runtime.prepare(kernel), self.counter
        masks_spec = make_spec(runtime, dt.uint32, (groups, THREADS))
        totals_spec = make_spec(runtime, dt.uint32, (lines.number, self.planes * self.tiles))

        def mark(*operands: Tensor) -> tuple[Tensor, Tensor]:
            masks, totals = runtime.empty(masks_spec), runtime.empty(totals_spec)
            launch(masks, totals, *operands)
            if totals_spec.shape[1] == 1 and counter == dt.uint32:
                return masks, totals
            return masks, cumulative_sum(totals, axis=1, dtype=counter)

        return mark

    def storing(self, stores: str, dtype: DType, limit: int) -> Launch:
        """It takes the result, what `marking` gave and, unless it stores positions, a vector."""
        lines = self.lines
        ports = [Port("out", dtype, writes=True), Port("masks", dt.uint32)]
        ports += [
            Port("ends", self.counter),
            *([] if stores == "positions" else [Port("x", dtype)]),
        ]
        kernel = Kernel(
            "compact",
            ports,
            lines.number * self.planes * self.tiles,
            {**lines.fields, "tiles": self.tiles, "planes": self.planes, "limit": limit},
            slots={"stores": stores},
            wide=lines.wide,
        )
        return lines.runtime.prepare(kernel)


def _compaction(call: Call) -> Compaction:
    x, mark = call.operands[0], call.params["mark"]
    call.runtime.check_index_range(call.op.label, x.size)
    against = "nothing" if mark == "nonzero" else "previous"
    lines = Lines(call.runtime, x.dtype, 1, x.size)
    return Compaction(lines, order.trace_marks(x.dtype, mark), against)


@planner("_marked_positions", *BACKENDS)
@planner("_marked_values", *BACKENDS)
def plan_marked(call: Call) -> Allocating:
    runtime, result = call.runtime, call.result
    if result.size == 0:
        return Allocating(lambda x: runtime.empty(result))
    stores, compaction = call.op.name.removeprefix("_marked_"), _compaction(call)
    mark, store = compaction.marking(), compaction.storing(stores, result.dtype, result.size)

    def compact(x: Tensor) -> Tensor:
        x = dense(x)
        masks, ends = mark(x)
        out: Tensor = runtime.empty(make_spec(runtime, result.dtype, (ends[0, -1, ...].item(),)))
        if out.size:
            store(out, masks, ends, *([x] if stores == "values" else []))
        return out

    return Allocating(compact)


@planner("_run_numbers", *BACKENDS)
def plan_run_numbers(call: Call) -> Launch:
    compaction, result = _compaction(call), call.result
    mark, store = compaction.marking(), compaction.storing("numbers", result.dtype, result.size)
    return lambda out, x, places: store(out, *mark(dense(x)), dense(places))
