"""The host's side of a transfer: arrays as plain bytes, in their own order of axes."""

import numpy as np

from numrpy import layout
from numrpy.core.runtime import Array, Runtime
from numrpy.core.spec import Spec, make_spec
from numrpy.errors import OutOfMemoryError

__all__: list[str] = []


def host_bytes(runtime: Runtime, array: Array) -> tuple[Spec, Array]:
    """A dense spec for the array on the device, and the bytes that fill it."""
    keeps_order = not array.flags.c_contiguous and 0 not in array.strides
    order = layout.memory_order(array.strides) if keeps_order else tuple(range(array.ndim))
    spec = make_spec(runtime, array.dtype, array.shape, layout.dense_strides(array.shape, order))
    data = np.ascontiguousarray(array.transpose(order)).reshape(-1)
    if data.dtype == np.bool_:
        data = data.view(np.uint8) != 0  # NumPy lets any nonzero byte stand for True
    return spec, data.view(np.uint8)


def host_view(spec: Spec, data: Array) -> Array:
    """The bytes of a dense tensor as an array."""
    if spec.contiguous:
        return data.view(spec.dtype).reshape(spec.shape)
    strides = [stride * spec.dtype.itemsize for stride in spec.strides]
    return np.ndarray(spec.shape, spec.dtype, data, 0, strides)


def out_of_memory(spec: Spec) -> OutOfMemoryError:
    return OutOfMemoryError(
        f"out of memory for {spec}, which takes {spec.nbytes:,} bytes, with "
        f"{spec.runtime.stats.bytes_in_use:,} in use; free other tensors or work in smaller pieces"
    )
