"""The cuFFT that CuPy uses, called directly, with a bounded cache of its plans.

A plan holds no workspace. Each call takes one from the pool, so plans are safe on any stream.
"""

import weakref
from collections import defaultdict
from ctypes import byref, c_int, c_longlong, c_size_t, c_void_p
from functools import lru_cache
from typing import Any

from numrpy import dtypes as dt
from numrpy.backends.cuda import libraries
from numrpy.backends.cuda.cupy_arrays import pointer
from numrpy.core.recording import keep_alive, recording_on
from numrpy.core.spec import make_spec
from numrpy.core.tensor import Tensor
from numrpy.dtypes import DType
from numrpy.layout import Shape

__all__: list[str] = []

MAX_RANK = 3
MAX_PLANS = 16  # for each thread and device

# By the dtypes of the operand and the result: cuFFT's name and number for the transform.
_KINDS = {
    (dt.complex64, dt.complex64): ("C2C", 0x29),
    (dt.float32, dt.complex64): ("R2C", 0x2A),
    (dt.complex64, dt.float32): ("C2R", 0x2C),
    (dt.complex128, dt.complex128): ("Z2Z", 0x69),
    (dt.float64, dt.complex128): ("D2Z", 0x6A),
    (dt.complex128, dt.float64): ("Z2D", 0x6C),
}
_ALLOCATION_FAILED = 2
_LAYOUT = (c_void_p, c_longlong, c_longlong)  # ignored when the first is null: the data is dense
_SIGNATURES = {
    "cufftCreate": (c_void_p,),
    "cufftDestroy": (c_int,),
    "cufftSetAutoAllocation": (c_int, c_int),
    "cufftSetStream": (c_int, c_void_p),
    "cufftSetWorkArea": (c_int, c_void_p),
    "cufftMakePlanMany64": (c_int, c_int, c_void_p, *_LAYOUT * 2, c_int, c_longlong, c_void_p),
    **{
        f"cufftExec{name}": (c_int, c_void_p, c_void_p, *[c_int] * (source == target))
        for (source, target), (name, _) in _KINDS.items()
    },
}

_retired: defaultdict[Any, list[c_int]] = defaultdict(list)  # by runtime: handles to destroy
_library = libraries.Library("cuFFT", "fft", _SIGNATURES, _ALLOCATION_FAILED)


class _Plan:
    """Once nothing holds it, not even a graph, its handle joins `retired`."""

    def __init__(
        self,
        runtime: Any,
        retired: list[c_int],
        dtypes: tuple[DType, DType],
        lengths: Shape,
        count: int,
    ) -> None:
        name, kind = _KINDS[dtypes]
        self.handle, self.function, nbytes = c_int(), f"cufftExec{name}", c_size_t()
        _library.call("cufftCreate", byref(self.handle))
        weakref.finalize(self, retired.append, self.handle).atexit = False
        _library.call("cufftSetAutoAllocation", self.handle, 0)
        sizes, dense = (c_longlong * len(lengths))(*lengths), (None, 1, 0)
        geometry = (len(lengths), sizes, *dense, *dense, kind, count)
        _library.call("cufftMakePlanMany64", self.handle, *geometry, byref(nbytes))
        self.workspace, self.stream = make_spec(runtime, dt.uint8, (nbytes.value,)), None


def _new_plan(runtime: Any, *geometry: Any) -> _Plan:
    retired = _retired[runtime]
    if retired and not recording_on(runtime):
        with runtime.capturing:  # which also keeps other threads from this list
            handles = [retired.pop() for _ in range(len(retired))]
            runtime.cupy.cuda.runtime.deviceSynchronize()  # queued work may read their tables
            for handle in handles:
                _library.call("cufftDestroy", handle)
    return _Plan(runtime, retired, *geometry)


def execute(out: Tensor, x: Tensor, lengths: Shape, count: int, *, inverse: bool = False) -> None:
    """`count` unscaled transforms between dense, aligned tensors. A real `out` spoils `x`."""
    runtime: Any = x.runtime
    if not runtime.is_current():
        with runtime.activated():
            return execute(out, x, lengths, count, inverse=inverse)
    if not hasattr(runtime.per_thread, "cufft_plans"):
        runtime.per_thread.cufft_plans = lru_cache(MAX_PLANS)(_new_plan)
    dtypes, stream = (x._spec.dtype, out._spec.dtype), runtime.current_stream()
    plan = runtime.per_thread.cufft_plans(runtime, dtypes, lengths, count)
    keep_alive(plan)
    if plan.stream is not stream:
        _library.call("cufftSetStream", plan.handle, stream.ptr)
        plan.stream = stream
    if plan.workspace.size:
        workspace = runtime.empty(plan.workspace)
        _library.call("cufftSetWorkArea", plan.handle, pointer(workspace, writes=True))
    direction = [1 if inverse else -1] * (dtypes[0] == dtypes[1])
    _library.call(plan.function, plan.handle, pointer(x), pointer(out, writes=True), *direction)
    runtime.stats.launches += 1
    return None
