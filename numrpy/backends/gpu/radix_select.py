"""Finds each line's first k elements without sorting it.

Histograms decide the k-th key a digit at a time, from the most significant. A compaction then takes
the keys below it, and the first of those that equal it.
"""

from collections.abc import Callable

from numrpy import dtypes as dt
from numrpy.backends.gpu.compaction import BOUNDS, Compaction
from numrpy.backends.gpu.kernel import Kernel, Port
from numrpy.backends.gpu.lines import Lines
from numrpy.core.op import Launch
from numrpy.core.spec import make_spec
from numrpy.core.tensor import Tensor
from numrpy.ops.creation import zeros
from numrpy.scalar.order import TracedDigits

__all__: list[str] = []

_MOST_BITS = 11
_LONG = 2**15  # shorter lines take digits of 8 bits, since their bins would rival their elements


def plan(lines: Lines, digits: TracedDigits, k: int) -> Callable[[Tensor], Tensor]:
    """From dense lines to a matrix of positions, in which those of equal keys ascend."""
    runtime, spans = lines.runtime, lines.spans()
    bits = _MOST_BITS if lines.length >= _LONG and lines.dtype.itemsize > 2 else 8

    def step(shift: int) -> tuple[Launch, Launch]:
        fields = {**lines.fields, "bins": 2**bits, "shift": shift}
        count = Kernel(
            "select_count",
            [Port("counts", dt.uint32, "atomic", writes=True), lines.port(), BOUNDS],
            lines.number * spans["spans"],
            fields | spans,
            functions={"bin_of": digits.bin_of},
            slots={"most_bins": 2**_MOST_BITS},
            wide=lines.wide,
        )
        decide = Kernel(
            "select_digit",
            [BOUNDS._replace(writes=True), Port("counts", dt.uint32, writes=True)],
            lines.number,
            fields | {"k": k},
            functions={"narrowed": digits.narrowed},
        )
        return runtime.prepare(count), runtime.prepare(decide)

    steps = [step(shift) for shift in reversed(range(0, 8 * lines.dtype.itemsize, bits))]
    result = make_spec(runtime, runtime.defaults.signed, (lines.number, k))
    compaction = Compaction(lines, digits.marks, "bound")
    mark, store = compaction.marking(), compaction.storing("positions", result.dtype, k)

    def select(x: Tensor) -> Tensor:
        counts, bounds = (
            zeros((lines.number, width), dt.uint32, device=runtime.device) for width in (2**bits, 4)
        )
        for count, decide in steps:
            count(counts, x, bounds)
            decide(bounds, counts)
        positions = runtime.empty(result)
        store(positions, *mark(x, bounds))
        return positions

    return select
