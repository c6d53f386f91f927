"""Casts on the host, which define what every device's casts must give."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from numrpy import dtypes as dt
from numrpy.core.quiet import quiet
from numrpy.core.runtime import Array
from numrpy.dtypes import DType
from numrpy.errors import ScalarOverflowError

__all__: list[str] = []


def _float32_rounded_to_odd(x: Array) -> Array:
    """`x` as `float32`, its last bit set if inexact, so that rounding it again is rounding once."""
    if x.dtype in (dt.int64, dt.uint64):
        # float64 cannot hold these either: fold the low bits into a sticky one first.
        sticky = np.where(x & 0x7FF, (x & ~x.dtype.type(0x7FF)) | 0x800, x)
        x = np.where((x >= 2**53) | (x <= -(2**53)), sticky, x)
    wide = x.astype(np.float64, copy=False)
    nearest = wide.astype(np.float32)
    bits = nearest.view(np.uint32)
    inexact = (nearest != wide) & np.isfinite(wide)
    bits -= np.abs(nearest) > np.abs(wide)
    bits |= inexact
    return nearest


def _float_to_integer(x: Array, out: Array) -> None:
    limits = np.iinfo(out.dtype)
    x = x.astype(dt.working_dtype(x.dtype), copy=False)
    above, below = x >= float(limits.max + 1), x <= float(limits.min)
    np.copyto(out, np.where(above | below | np.isnan(x), 0, x), casting="unsafe")
    np.copyto(out, limits.max, where=above)
    np.copyto(out, limits.min, where=below)


def _clamped(x: Array, target: DType) -> Array:
    if target in dt.INTEGERS and x.dtype in dt.INTEGERS:
        own, limits = np.iinfo(x.dtype), np.iinfo(target)
        return np.asarray(np.clip(x, max(own.min, limits.min), min(own.max, limits.max)))
    if dt.kind(target) not in "fc":
        return x
    bound = dt.largest(target)
    if target not in dt.NARROW_FLOATS:
        x = x.astype(target)
    elif x.dtype != dt.float32:
        x = _float32_rounded_to_odd(x)
    if target not in dt.COMPLEX:
        return np.asarray(np.clip(x, -bound, bound))
    for part in (x.real, x.imag):
        np.clip(part, -bound, bound, out=part)
    return x


def cast_into(x: Array, out: Array, saturate: bool = False) -> None:
    """Store `x`, broadcast, in `out`. Call it under `quiet`."""
    if saturate:
        x = _clamped(x, out.dtype)
    if x.dtype == out.dtype:
        np.copyto(out, x)
    elif x.dtype in dt.FLOATS and out.dtype in dt.INTEGERS:
        _float_to_integer(x, out)
    else:
        if out.dtype in dt.NARROW_FLOATS and x.dtype.itemsize > 2 and x.dtype != dt.float32:
            x = _float32_rounded_to_odd(x)
        elif x.dtype in dt.NARROW_FLOATS and out.dtype != dt.float32:
            x = x.astype(np.float32)
        np.copyto(out, x, casting="unsafe")


def cast(x: Array, dtype: DType) -> Array:
    out = np.empty_like(x, dtype=dtype)
    quiet().run(cast_into, x, out)
    return out


def _exact_array(op: str, number: Any, dtype: DType) -> Array:
    if type(number) is int and not -(2**63) <= number < 2**64:
        if abs(number) > dt.largest(dt.float64):
            raise ScalarOverflowError(f"{op}: this integer is too large for {dtype}")
        number = float(number)
    return np.asarray(number)


def scalar_converter(op: str, source: type, dtype: DType) -> Callable[[Any], Any]:
    """The function that turns a Python or NumPy scalar of type `source` into one of `dtype`."""
    make = dtype.type
    if source is make:
        return lambda number: number
    if source is int and dtype in dt.INTEGERS:

        def checked(number: int) -> Any:
            try:
                return make(number)
            except OverflowError:
                raise ScalarOverflowError(
                    f"{op}: the Python integer {number} does not fit {dtype}; "
                    "convert the tensor to a wider dtype first"
                ) from None

        return checked

    def by_cast(number: Any) -> Any:
        return cast(_exact_array(op, number, dtype), dtype)[()]

    if source in (bool, int, float) and dtype in (dt.float32, dt.float64):
        bound = 2**53 if source is int else dt.largest(dtype)
        return lambda number: make(number) if -bound <= number <= bound else by_cast(number)
    if source in (bool, int, float) and dtype in dt.NARROW_FLOATS:
        remembered = lru_cache(16)(by_cast)  # never a zero, whose sign the cache would lose

        # A number that float32 holds is rounded only once on its way through it.
        def narrowed(number: Any) -> Any:
            if -448 <= number <= 448 and float(single := np.float32(number)) == number:
                return make(single)
            return remembered(number)

        return narrowed
    return by_cast
