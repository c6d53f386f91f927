"""Questions about dtypes and devices, as the Array API standard asks them."""

from dataclasses import dataclass
from typing import Any

import ml_dtypes
import numpy as np

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.core.device import Device, DeviceLike, default_device, devices, runtime_of
from numrpy.core.tensor import Tensor
from numrpy.dtypes import DType, DTypeLike
from numrpy.errors import InvalidValueError, UnsupportedDTypeError

__all__ = ["__array_namespace_info__", "can_cast", "finfo", "iinfo", "isdtype", "result_type"]

_KINDS = {
    "bool": "b",
    "signed integer": "i",
    "unsigned integer": "u",
    "integral": "iu",
    "real floating": "f",
    "complex floating": "c",
    "numeric": "iufc",
}


def _dtype_of(op: str, value: Any) -> DType:
    is_data = isinstance(value, Tensor | np.ndarray | np.generic)
    return dt.as_dtype(op, value.dtype if is_data else value)


def result_type(*arrays_and_dtypes: Any) -> DType:
    """The dtype that these promote to. Python numbers count by their kind alone.

    >>> nr.result_type(nr.float16, nr.bfloat16)
    dtype('float32')
    """
    if not arrays_and_dtypes:
        raise InvalidValueError("result_type: give at least one tensor, dtype or number")
    weak = [dt.PYTHON_KINDS[type(x)] for x in arrays_and_dtypes if type(x) in dt.PYTHON_KINDS]
    strong = [x for x in arrays_and_dtypes if type(x) not in dt.PYTHON_KINDS]
    runtime = next((x.runtime for x in strong if isinstance(x, Tensor)), None) or runtime_of(None)
    return dt.promote([_dtype_of("result_type", x) for x in strong], weak, runtime.defaults)


def can_cast(from_: Tensor | DTypeLike, to: DTypeLike, /) -> bool:
    """Whether promotion takes `from_` to `to`. For a tensor, its device must also have `to`.

    >>> nr.can_cast(nr.int8, nr.int32), nr.can_cast(nr.float32, nr.bfloat16)
    (True, False)
    """
    target = dt.as_dtype("can_cast", to)
    if isinstance(from_, Tensor) and not from_.runtime.supports(target):
        return False
    return dt.promote_pair(_dtype_of("can_cast", from_), target) == target


def isdtype(dtype: DTypeLike, kind: DTypeLike | tuple[DTypeLike, ...]) -> bool:
    """Whether `dtype` is one of the given dtypes, or of a kind such as "real floating".

    >>> nr.isdtype(nr.float8_e5m2, ("bool", "real floating"))
    True
    """
    dtype = dt.as_dtype("isdtype", dtype)
    if isinstance(kind, tuple):
        return any(isdtype(dtype, each) for each in kind)
    if not isinstance(kind, str):
        return dtype == dt.as_dtype("isdtype", kind)
    if kind not in _KINDS:
        raise InvalidValueError(f"isdtype: {kind!r} is not one of {', '.join(map(repr, _KINDS))}")
    return dt.kind(dtype) in _KINDS[kind]


@dataclass(frozen=True)
class FloatInfo:
    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    smallest_subnormal: float
    dtype: DType

    @property
    def tiny(self) -> float:
        return self.smallest_normal


@dataclass(frozen=True)
class IntegerInfo:
    bits: int
    max: int
    min: int
    dtype: DType


def finfo(type: Tensor | DTypeLike, /) -> FloatInfo:
    """The limits of a float dtype, or of the parts of a complex one.

    >>> nr.finfo(nr.float8_e4m3fn).max
    448.0
    """
    dtype = dt.real_dtype(_dtype_of("finfo", type))
    if dtype not in dt.FLOATS:
        raise UnsupportedDTypeError(f"finfo: {dtype} is not a float dtype; use iinfo")
    info = ml_dtypes.finfo(dtype)
    limits = (info.eps, info.max, info.min, info.smallest_normal, info.smallest_subnormal)
    eps, high, low, normal, subnormal = map(float, limits)
    return FloatInfo(info.bits, eps, high, low, normal, subnormal, dtype)


def iinfo(type: Tensor | DTypeLike, /) -> IntegerInfo:
    """The limits of an integer dtype.

    >>> nr.iinfo(nr.int8).min
    -128
    """
    dtype = _dtype_of("iinfo", type)
    if dtype not in dt.INTEGERS:
        raise UnsupportedDTypeError(f"iinfo: {dtype} is not an integer dtype; use finfo")
    info = np.iinfo(dtype)
    return IntegerInfo(info.bits, info.max, info.min, dtype)


class NamespaceInfo:
    def capabilities(self) -> dict[str, bool | int]:
        return {
            "boolean indexing": True,
            "data-dependent shapes": True,
            "max dimensions": layout.MAX_RANK,
        }

    def default_device(self) -> Device:
        return default_device()

    def devices(self) -> tuple[Device, ...]:
        return tuple(devices())

    def default_dtypes(self, *, device: DeviceLike | None = None) -> dict[str, DType]:
        defaults = runtime_of(device).defaults
        return {
            "real floating": defaults.real,
            "complex floating": defaults.complex,
            "integral": defaults.signed,
            "indexing": defaults.signed,
        }

    def dtypes(
        self, *, device: DeviceLike | None = None, kind: str | tuple[str, ...] | None = None
    ) -> dict[str, DType]:
        """Those of the standard's dtypes that the device has. It has all the narrow floats too."""
        runtime = runtime_of(device)
        usable = [d for d in dt.ALL if runtime.supports(d) and d not in dt.NARROW_FLOATS]
        return {str(dtype): dtype for dtype in usable if kind is None or isdtype(dtype, kind)}


def __array_namespace_info__() -> NamespaceInfo:
    """The standard's inspection object: devices, and each one's dtypes and defaults.

    >>> nr.__array_namespace_info__().default_dtypes(device="cpu")["indexing"]
    dtype('int64')
    """
    return NamespaceInfo()
