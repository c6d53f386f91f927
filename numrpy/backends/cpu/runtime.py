"""Host memory, held by NumPy."""

import platform
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from numrpy.backends.cpu import native
from numrpy.core.op import Call, Launch
from numrpy.core.quiet import quiet
from numrpy.core.runtime import Array, Runtime
from numrpy.core.spec import Spec, make_spec
from numrpy.core.tensor import Tensor, make_tensor
from numrpy.errors import OutOfMemoryError

__all__: list[str] = []

# Watching for an array's release costs more than a small op, so `bytes_in_use` skips small ones.
TRACKED_BYTES = 4096


class _Span:
    """The bytes that an array's elements lie among, as an array that keeps it alive."""

    def __init__(self, array: Array, low: int, high: int) -> None:
        self.owner = array
        self.__array_interface__ = {
            "version": 3,
            "typestr": "|u1",
            "shape": (high - low,),
            "data": (array.ctypes.data + low, not array.flags.writeable),
        }


class CpuRuntime(Runtime):
    """A tensor's storage is a contiguous array, and its data is the view with its layout."""

    def empty(self, spec: Spec) -> Tensor:
        try:
            if spec.contiguous:
                storage = data = np.empty(spec.shape, spec.dtype)
            else:
                storage = np.empty(spec.size, spec.dtype)
                data = _window(storage, spec, 0)
        except MemoryError:
            raise _out_of_memory(spec) from None
        self.count_allocation(storage)
        return make_tensor(spec, storage, 0, data)

    def zeroed(self, spec: Spec) -> Tensor | None:
        """For a row-major `spec`. Fresh pages come from the system as zeros."""
        try:
            array = np.zeros(spec.shape, spec.dtype)
        except MemoryError:
            raise _out_of_memory(spec) from None
        self.count_allocation(array)
        return make_tensor(spec, array, 0, array)

    def count_allocation(self, array: Array) -> None:
        if array.nbytes < TRACKED_BYTES:
            self.stats.allocations += 1
        else:
            self.stats.allocated(array.nbytes)
            weakref.finalize(array, self._released, array.nbytes).atexit = False

    def _released(self, nbytes: int) -> None:
        self.stats.bytes_in_use -= nbytes

    def view(self, base: Tensor, spec: Spec, offset: int) -> Tensor:
        return make_tensor(spec, base._storage, offset, _window(base._storage, spec, offset))

    def from_host(self, array: Array) -> Tensor:
        size, flags = array.itemsize, array.flags
        if not flags.aligned or any(stride % size for stride in array.strides):
            return self.from_host(array.copy())
        strides = None if flags.c_contiguous else tuple(step // size for step in array.strides)
        spec = make_spec(self, array.dtype, array.shape, strides, readonly=not flags.writeable)
        if strides is None:
            return make_tensor(spec, array, 0, array)
        return make_tensor(spec, np.asarray(_Span(array, *spec.span)), -spec.span[0], array)

    def to_host(self, tensor: Tensor) -> Array:
        return tensor._data.view()  # type: ignore[no-any-return]

    def address(self, tensor: Tensor) -> tuple[object, int]:
        return self, tensor._data.ctypes.data

    def overlaps(self, first: Tensor, second: Tensor) -> bool:
        return np.may_share_memory(first._data, second._data)

    def synchronize(self) -> None:
        """Every op has finished by the time it returns."""

    def describe(self) -> dict[str, str]:
        blas = np.show_config("dicts")["Build Dependencies"]["blas"]
        return {
            "name": platform.machine(),
            "library": f"NumPy {np.__version__}, {blas['name']} {blas.get('version', '')}",
            "quantized products and casts": native.describe(),
        }


def launcher(call: Call, compute: Callable[..., object]) -> Launch:
    """The launch that calls `compute` with the arrays of the result and the operands."""
    stats = call.result.runtime.stats

    def launch(*args: Any) -> None:
        stats.launches += 1
        try:
            quiet().run(compute, *[x._data if isinstance(x, Tensor) else x for x in args])
        except MemoryError:
            raise _out_of_memory(call.result) from None

    return launch


def _window(storage: Array, spec: Spec, offset: int) -> Array:
    strides = [stride * spec.dtype.itemsize for stride in spec.strides]
    array: Array = np.ndarray(spec.shape, spec.dtype, storage, offset, strides)
    if spec.readonly:
        array.flags.writeable = False
    return array


def _out_of_memory(spec: Spec) -> OutOfMemoryError:
    return OutOfMemoryError(
        f"out of host memory for {spec}, which takes {spec.nbytes:,} bytes; "
        "free other tensors or work in smaller pieces"
    )
