"""Pickles of tensors and devices, whose formats docs/from_numpy.md describes.

Stored pickles name `restore` and `restore_device` in this module, so those must never move, and
must read every version.
"""

import copyreg
import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.core.device import Device, runtime_of
from numrpy.core.tensor import Tensor
from numrpy.errors import DeviceUnavailableError, FormatError, UnsupportedDTypeError
from numrpy.ops.buffers import frombuffer

__all__: list[str] = []

VERSION = 1


def _word(dtype: dt.DType) -> dt.DType:
    """The unit that has a byte order."""
    return dt.bits_dtype(dt.real_dtype(dtype))


def reduce(x: Tensor) -> tuple[Callable[..., Tensor], tuple[Any, ...]]:
    word = _word(x.dtype)
    data = np.frombuffer(x.tobytes(), word).astype(word.newbyteorder("<"), copy=False).tobytes()
    return restore, (VERSION, x.dtype.name, x.shape, str(x.device), data)


def restore(version: int, *fields: Any) -> Tensor:
    if version != VERSION:
        raise FormatError(f"pickle: the tensor has format version {version}; upgrade numrpy")
    name, sizes, device, data = fields
    dtype, shape = dt.as_dtype("pickle", name), layout.as_shape("pickle", sizes)
    if len(data) != math.prod(shape) * dtype.itemsize:
        raise FormatError(f"pickle: {len(data)} bytes are not shape {shape} of {dtype}")
    word = _word(dtype)
    writable = np.frombuffer(data, word.newbyteorder("<")).astype(word)
    x = frombuffer(writable, dtype, device="cpu").reshape(shape)
    try:
        runtime_of(device).require("pickle", dtype)
    except (DeviceUnavailableError, UnsupportedDTypeError) as error:
        warnings.warn(f"a tensor from {device} is loaded on the CPU: {error}", stacklevel=2)
        return x
    return x.on(device)


def restore_device(version: int, *fields: Any) -> Device:
    if version != VERSION:
        raise FormatError(f"pickle: the device has format version {version}; upgrade numrpy")
    return Device(*fields)


copyreg.pickle(Device, lambda device: (restore_device, (VERSION, device.backend, device.index)))
