"""Casts among `float32` and the narrow floats, in C where that is here."""

import numpy as np

from numrpy import dtypes as dt
from numrpy.backends.cpu import native
from numrpy.backends.cpu.native import FLOAT_FORMATS
from numrpy.core import host_cast
from numrpy.core.runtime import Array
from numrpy.dtypes import DType

__all__: list[str] = []

_SMALL = 1024  # elements, below which NumPy is done before the arguments are ready
_UNSIGNED = {1: dt.uint8, 2: dt.uint16, 4: dt.uint32}


def bits(x: Array) -> Array:
    """A view that the buffer protocol can describe, which it cannot for ml_dtypes' floats."""
    return x.view(_UNSIGNED[x.itemsize])


def has_dense_rows(x: Array) -> bool:
    return x.shape[-1] == 1 or x.strides[-1] == x.itemsize


def can_cast(source: DType, target: DType, saturate: bool = False) -> bool:
    return (
        source != target
        and source in FLOAT_FORMATS
        and target in FLOAT_FORMATS
        and not (saturate and target == dt.float32)
        and native.is_enabled()
    )


def convert(x: Array, out: Array, bias: Array | None = None, saturate: bool = False) -> None:
    """`out = x + bias`, for matrices of one shape with dense rows. The bias is a `float32` row."""
    native.kernels(out.size).convert(
        bits(x), FLOAT_FORMATS[x.dtype], bits(out), FLOAT_FORMATS[out.dtype], bias, saturate
    )


def converted(x: Array, dtype: DType) -> Array:
    """`x` itself if it has this dtype."""
    if x.dtype == dtype:
        return x
    cast_into(x, result := np.empty_like(x, dtype))
    return result


def _as_rows(x: Array) -> Array | None:
    """A view of `x` as a matrix with dense rows, if there is one."""
    if has_dense_rows(x) and (x.ndim == 2 or x.flags.c_contiguous):
        return x.reshape(-1, x.shape[-1])
    return None


def cast_into(x: Array, out: Array, saturate: bool = False) -> None:
    """`host_cast.cast_into`. It makes no temporary if both arrays are dense in the same order."""
    if out.size < _SMALL or x.shape != out.shape or not can_cast(x.dtype, out.dtype, saturate):
        host_cast.cast_into(x, out, saturate)
        return
    if not out.flags.c_contiguous:
        order = sorted(range(out.ndim), key=lambda axis: -abs(out.strides[axis]))
        x, out = x.transpose(order), out.transpose(order)
    source, target = _as_rows(x), _as_rows(out)
    if source is None:
        source = np.ascontiguousarray(bits(x)).view(x.dtype).reshape(-1, x.shape[-1])
    result = np.empty(source.shape, out.dtype) if target is None else target
    if source.flags.c_contiguous and result.flags.c_contiguous:  # short rows would be slow
        convert(source.reshape(1, -1), result.reshape(1, -1), saturate=saturate)
    else:
        convert(source, result, saturate=saturate)
    if target is None:
        np.copyto(bits(out), bits(result).reshape(out.shape))
