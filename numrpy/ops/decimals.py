"""Rounding to a number of decimal places."""

import math

import numpy as np

from numrpy import dtypes as dt
from numrpy.core.tensor import Tensor
from numrpy.errors import UnsupportedDTypeError
from numrpy.ops.composite import composite
from numrpy.ops.creation import zeros_like
from numrpy.ops.logic import isfinite
from numrpy.ops.polar import complex as from_parts
from numrpy.ops.results import widened
from numrpy.ops.selection import where

__all__: list[str] = []


def _integers(x: Tensor, decimals: int) -> Tensor:
    if decimals > 0:
        return x.copy()
    if -decimals > math.log10(np.iinfo(x.dtype).max):
        return zeros_like(x)
    unit: int = 10**-decimals
    units, rest = x // unit, x % unit
    return (units + (rest + (units & 1) > unit // 2)) * unit  # a tie lifts only an odd count


@composite("_round_places")
def _to_places(x: Tensor, *, scale: float) -> Tensor:
    scaled = x * scale
    return where(isfinite(scaled), scaled.round() / scale, x)


def _floats(x: Tensor, decimals: int) -> Tensor:
    if abs(decimals) > math.log10(dt.largest(x.dtype)):
        return x.copy() if decimals > 0 else where(isfinite(x), x * 0, x)
    scale = float(10 ** abs(decimals))
    return (x / scale).round() * scale if decimals < 0 else _to_places(x, scale=scale)


def rounded(x: Tensor, decimals: int) -> Tensor:
    """For nonzero `decimals`. Narrow floats give `float32`."""
    if x.dtype == dt.bool_:
        raise UnsupportedDTypeError("round: bool has no decimals; convert with astype")
    if x.dtype not in dt.COMPLEX:
        return _integers(x, decimals) if x.dtype in dt.INTEGERS else _floats(widened(x), decimals)
    return from_parts(_floats(x.real, decimals), _floats(x.imag, decimals))
