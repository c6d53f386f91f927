"""DLPack's capsules, for any device and all 17 dtypes.

NumPy makes and consumes them, since its destructors are safe in any thread, beside a pending
exception and at exit, which Python callbacks are not. It is shown host memory of a dtype that it
knows, and never reads that memory; the true device and dtype are edited into the capsule.
"""

import ctypes
from ctypes import Structure, c_int32, c_uint8, c_uint16, c_uint32, c_uint64, c_void_p
from typing import Any

import numpy as np

from numrpy import dtypes as dt
from numrpy.core.runtime import Array
from numrpy.dtypes import DType
from numrpy.errors import NumrpyError

__all__: list[str] = []

VERSION = (1, 1)  # the first with FP8
CPU, CUDA, CUDA_PINNED, CUDA_MANAGED, WEBGPU = 1, 2, 3, 13, 15
DEVICE_TYPES = {"cpu": CPU, "cuda": CUDA, "webgpu": WEBGPU}
_IS_COPIED = 2
_KIND_CODES = {"i": 0, "u": 1, "f": 2, "c": 5, "b": 6}
_NARROW_CODES = {dt.bfloat16: 4, dt.float8_e4m3fn: 10, dt.float8_e5m2: 12}
_CODES = {dtype: _KIND_CODES[dt.kind(dtype)] for dtype in dt.ALL} | _NARROW_CODES
_DTYPES = {(code, 8 * dtype.itemsize, 1): dtype for dtype, code in _CODES.items()}


class ExchangeError(NumrpyError, BufferError):
    """Memory cannot be shared with another library in the way that was asked."""


class _Description(Structure):
    """The start of a `DLTensor`, with which an unversioned capsule begins."""

    _fields_ = (
        ("data", c_void_p),
        ("device_type", c_int32),
        ("device_index", c_int32),
        ("ndim", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
    )


class _Versioned(Structure):
    """The start of a `DLManagedTensorVersioned`."""

    _fields_ = (
        ("major", c_uint32),
        ("minor", c_uint32),
        ("context", c_void_p),
        ("deleter", c_void_p),
        ("flags", c_uint64),
        ("description", _Description),
    )


def _capsule_function(name: str, result: Any) -> Any:
    return ctypes.PYFUNCTYPE(result, ctypes.py_object, ctypes.c_char_p)((name, ctypes.pythonapi))


_is_named = _capsule_function("PyCapsule_IsValid", ctypes.c_int)
_pointer = _capsule_function("PyCapsule_GetPointer", c_void_p)


def _open(capsule: Any) -> tuple[_Description, _Versioned | None]:
    if _is_named(capsule, b"dltensor"):
        return _Description.from_address(_pointer(capsule, b"dltensor")), None
    if not _is_named(capsule, b"dltensor_versioned"):
        raise ExchangeError(f"from_dlpack: __dlpack__ gave {capsule!r}, not an unused capsule")
    header = _Versioned.from_address(_pointer(capsule, b"dltensor_versioned"))
    if header.major != VERSION[0]:
        raise ExchangeError(f"from_dlpack: DLPack {header.major} is unknown; upgrade numrpy")
    return header.description, header


def stand_in(dtype: DType) -> DType:
    """A dtype of the same size that NumPy has by itself."""
    return np.dtype(f"u{dtype.itemsize}") if dtype in _NARROW_CODES else dtype


class Addresses:
    """`np.asarray` of this has the layout of `interface`, and keeps `owner` alive."""

    def __init__(self, interface: dict[str, Any], owner: object) -> None:
        self.__array_interface__, self.owner = interface, owner


def pack(
    interface: dict[str, Any],
    owner: object,
    dtype: DType,
    device: tuple[int, int],
    *,
    versioned: bool,
    copied: bool,
) -> Any:
    """A capsule of the memory that `interface` describes with the `stand_in` of `dtype`."""
    array = np.asarray(Addresses(interface, owner))
    capsule = array.__dlpack__(max_version=VERSION if versioned else None)
    description, header = _open(capsule)
    description.data = interface["data"][0]  # NumPy replaces an empty tensor's null
    description.device_type, description.device_index = device
    description.code = _CODES[dtype]
    if header is not None:
        header.minor = max(header.minor, VERSION[1] if dtype in dt.FP8 else 0)
        header.flags |= _IS_COPIED if copied else 0
    return capsule


class Unreadable(np.ndarray[Any, Any]):
    """An array of device addresses. Tracebacks and debuggers may print it, so that reads none."""

    def __repr__(self) -> str:
        return f"<{self.dtype}{list(self.shape)} in device memory>"

    __str__ = __repr__


class _Offer:
    def __init__(self, capsule: Any) -> None:
        self.capsule = capsule

    def __dlpack__(self, /, **options: Any) -> Any:
        return self.capsule


def unpack(capsule: Any) -> tuple[Array, int, int]:
    """An array that owns the capsule's memory, and that memory's device type and index."""
    description, _ = _open(capsule)
    device_type, code = description.device_type, description.code
    dtype = _DTYPES.get((code, description.bits, description.lanes))
    if dtype is None:
        raise ExchangeError(
            f"from_dlpack: numrpy has no dtype of DLPack's code {code} with {description.lanes} x "
            f"{description.bits} bits; convert the array first"
        )
    description.device_type, description.code = CPU, _CODES[stand_in(dtype)]
    try:
        array = np.from_dlpack(_Offer(capsule))
    finally:
        description.device_type, description.code = device_type, code  # for the producer's deleter
    kind = np.ndarray if device_type in (CPU, CUDA_PINNED) else Unreadable
    return array.view(dtype, kind), device_type, description.device_index
