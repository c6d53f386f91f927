"""Plans `bincount` on WebGPU, whose only atomics are on 32-bit integers.

One pass over the weights finds each bin's largest exponent, a second sums in fixed point relative
to it, and a third kernel rounds the sums.
"""

from functools import cache
from typing import Any

from numrpy import dtypes as dt
from numrpy.backends.gpu.kernel import THREADS, Kernel, Port
from numrpy.backends.webgpu.windows import past_a_binding
from numrpy.core.dispatch import planner
from numrpy.core.op import Call, Launch
from numrpy.core.tensor import Tensor
from numrpy.dtypes import DType
from numrpy.layout import ceil_div
from numrpy.ops.casting import assign
from numrpy.ops.creation import zeros
from numrpy.scalar import codec, ir

__all__: list[str] = []

_WINDOW = 1 << 22  # bins at a time, so that their sums fit one binding whenever the result does
_MIN_STEPS, _MAX_STEPS = 32, 4096  # values for each invocation


@cache
def _weight(stored: DType, taken_as: DType) -> ir.Function:
    return ir.trace(
        "weight", lambda raw: codec.cast(raw, stored, taken_as), [codec.raw_type(stored)]
    )


class _Window:
    """The launches for some neighbouring bins."""

    def __init__(self, call: Call, first_bin: int) -> None:
        self.call, self.first_bin = call, first_bin
        self.bins = min(call.result.size - first_bin, _WINDOW)
        self.fields = {"first_bin": first_bin, "bins": self.bins}

    def zeroed(self, words: int) -> Tensor:
        return zeros(self.bins * words, dt.uint32, device=self.call.runtime.device)

    def plan_pass(self, stage: str, *more_ports: Port, **slots: Any) -> Launch:
        runtime, (x, weights) = self.call.runtime, self.call.operands
        steps = ceil_div(x.size, THREADS * runtime.resident_groups)
        span = THREADS * min(max(steps, _MIN_STEPS), _MAX_STEPS)
        ports = [Port("totals", dt.uint32, "atomic", writes=True), Port("x", x.dtype)]
        fields = {**self.fields, "count": x.size, "span": span, "x_step": x.strides[0]}
        functions = {}
        if weights is not None:
            ports.append(Port("weights", weights.dtype))
            fields["weights_step"] = weights.strides[0]
            functions["weight"] = _weight(weights.dtype, self.call.result.dtype)
        kernel = Kernel(
            "bincount",
            [*ports, *more_ports],
            groups=max(ceil_div(x.size, span), 1),
            fields=fields,
            functions=functions,
            slots={"stage": stage, **slots},
        )
        return runtime.prepare(kernel)  # type: ignore[no-any-return]

    def plan_counts(self) -> Launch:
        count = self.plan_pass("count")

        def launch(out: Tensor, x: Tensor, weights: None) -> None:
            counts = self.zeroed(1)
            count(counts, x)
            assign(out[self.first_bin : self.first_bin + self.bins], counts)

        return launch

    def plan_sums(self) -> Launch:
        dtype, scales_port = self.call.result.dtype, Port("scales", dt.uint32)
        words = 2 + dtype.itemsize // 4
        slots = {"words": words, "double": dtype == dt.float64}
        find_scales = self.plan_pass("scale", **slots)
        add_up = self.plan_pass("sum", scales_port, **slots)
        ports = [Port("out", dtype, writes=True), Port("totals", dt.uint32), scales_port]
        finish = self.call.runtime.prepare(
            Kernel("bincount_finish", ports, ceil_div(self.bins, THREADS), self.fields, slots=slots)
        )

        def launch(out: Tensor, x: Tensor, weights: Tensor) -> None:
            scales, totals = self.zeroed(1), self.zeroed(words)
            find_scales(scales, x, weights)
            add_up(totals, x, weights, scales)
            finish(out, totals, scales)

        return launch


@planner("bincount", "webgpu")
def plan_bincount(call: Call) -> Launch:
    x, weights = call.operands
    call.runtime.check_index_range("bincount", x.size)
    if call.result.nbytes > (limit := call.runtime.max_binding_bytes):
        raise past_a_binding("bincount", call.result, limit)  # planning could take hours
    plan = _Window.plan_counts if weights is None else _Window.plan_sums
    windows = [plan(_Window(call, first)) for first in range(0, call.result.size, _WINDOW)]

    def launch(*args: Any) -> None:
        for window in windows:
            window(*args)

    return launch
