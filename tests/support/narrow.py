"""Running the suite on a WebGPU adapter without 64-bit types, as NUMRPY_WEBGPU_FEATURES=none gives.

There, a test of 64-bit data must end in the device's refusal of it. Such a test has a 64-bit dtype
among its parameters, or is marked `wide`. A refusal in any other test is a failure, so a function
that needs 64 bits for 32-bit data cannot hide.
"""

import numpy as np

import numrpy as nr

_NARROWED = {
    nr.int64: nr.int32,
    nr.uint64: nr.uint32,
    nr.float64: nr.float32,
    nr.complex128: nr.complex64,
}


def has_64_bits(device=None):
    return nr.__array_namespace_info__().default_dtypes(device=device)["integral"] == nr.int64


def as_default(dtype, device=None):
    """What the device gives where others give `dtype`, for a result whose dtype nobody named."""
    dtype = np.dtype(dtype)
    return dtype if dtype not in _NARROWED or has_64_bits(device) else _NARROWED[dtype]


def holds(dtype, device=None):
    return as_default(dtype, device) == dtype


def held(dtypes):
    """Those that the default device can hold."""
    return [dtype for dtype in dtypes if holds(dtype)]


def fitted(array):
    """Data of NumPy's default width, in the default device's."""
    return np.asarray(array).astype(as_default(np.asarray(array).dtype))


def _names_wide_dtype(value):
    if isinstance(value, tuple | list):
        return any(map(_names_wide_dtype, value))
    name = value.__name__ if isinstance(value, type) else value
    spellings = [text for dtype in _NARROWED for text in (dtype.name, dtype.str[1:])]
    return isinstance(name, np.dtype | str) and str(name) in spellings


def is_wide(item):
    """Whether a test is about 64-bit data."""
    parameters = list(item.callspec.params.values())
    return item.get_closest_marker("wide") is not None or _names_wide_dtype(parameters)
