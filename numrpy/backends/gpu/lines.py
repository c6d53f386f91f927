"""The layout that radix sorts, selections and compactions work on: dense lines, end to end."""

from typing import NamedTuple

from numrpy.backends.gpu.kernel import THREADS, GpuRuntime, Port, lane_port, needs_wide_index
from numrpy.core.spec import Spec, make_spec
from numrpy.core.tensor import Tensor
from numrpy.dtypes import DType
from numrpy.layout import ceil_div, round_up
from numrpy.ops.casting import copy

__all__: list[str] = []

_SPAN_STEP = 16 * THREADS
_LONGEST_SPAN = 2**18  # which bounds the work of one thread


def dense(x: Tensor) -> Tensor:
    return x if x._spec.contiguous and x._spec.aligned else copy(x)


class Lines(NamedTuple):
    runtime: GpuRuntime
    dtype: DType
    number: int
    length: int

    @property
    def spec(self) -> Spec:
        return make_spec(self.runtime, self.dtype, (self.number, self.length))

    @property
    def fields(self) -> dict[str, int]:
        return {"length": self.length, "line_count": self.number}

    @property
    def wide(self) -> bool:
        return needs_wide_index(self.spec)

    def port(self) -> Port:
        """The port `x`, for as many neighbours as one load can take."""
        starts = [self.length] if self.number > 1 else []
        port = lane_port("x", self.spec, self.runtime.lanes(self.dtype.itemsize), 1, starts)
        return port if port.access == "pack" else Port("x", self.dtype)

    def spans(self) -> dict[str, int]:
        """How to cut each line for a histogram: into few pieces, but enough to fill the device."""
        wanted = ceil_div(self.number * self.length, 4 * self.runtime.resident_groups)
        span = min(round_up(wanted, _SPAN_STEP), _LONGEST_SPAN)
        return {"span": span, "spans": ceil_div(self.length, span)}
