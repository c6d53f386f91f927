"""Fourier transforms through SciPy, which shares the lines of a large one among threads."""

from typing import Any

from numrpy.backends.cpu import native
from numrpy.backends.cpu.returning import returning
from numrpy.core.dispatch import planner
from numrpy.core.op import Allocating, Call
from numrpy.core.runtime import Array

__all__: list[str] = []

_SHARED_ELEMENTS = 1 << 16  # fewer are done before another thread has woken


@planner("_fft", "cpu")
@planner("fft.rfftn", "cpu")
@planner("fft.irfftn", "cpu")
def plan_transform(call: Call) -> Allocating:
    import scipy.fft

    lengths = call.params["lengths"]
    transform = getattr(scipy.fft, call.op.name.removeprefix("fft."))
    options: dict[str, Any] = {"axes": tuple(range(-len(lengths), 0)), "norm": call.params["norm"]}
    if call.op.name == "fft.irfftn":
        options["s"] = lengths

    def compute(x: Array) -> Any:
        workers = native.thread_count() if x.size >= _SHARED_ELEMENTS else 1
        return transform(x, **options, workers=workers)

    return returning(call, compute)
