"""Between numbers and codes, one element at a time.

Each op is stated for NumPy and in the scalar IR with the same roundings, so that every device
quantizes to the same bits.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from numrpy import dtypes as dt
from numrpy.core.op import Signature
from numrpy.core.runtime import Array, Runtime
from numrpy.core.tensor import Tensor
from numrpy.dtypes import DType
from numrpy.ops.mapping import UNCHANGED, Elementwise, broadcast_result
from numrpy.quant.decode import dequantize_op
from numrpy.quant.formats import (
    E8M0_TABLE,
    FP4_TABLE,
    FP8_DTYPES,
    NESTED_BLOCK,
    NESTED_TABLE,
    NF4_TABLE,
    Weight,
)
from numrpy.scalar import floats as fl
from numrpy.scalar.ir import F32, U32, Value, function, lookup, select

__all__: list[str] = []

_SMALLEST_SCALE = 2.0**-126  # a subnormal one would be zero on WebGPU
E8M0_NAN = 255
E8M0_SMALLEST_BITS = 1 << 22  # 2**-127, which is subnormal


class Coding(Elementwise):
    """Takes its operands as `float32`, unless they are bytes, and clamps to a fixed dtype."""

    def __init__(
        self, name: str, result: DType, host: Callable[..., Any], scalar: Callable[..., Any]
    ) -> None:
        super().__init__(name, UNCHANGED, host, uf=scalar)
        self.result = result
        self.saturates = result in dt.FP8

    def rule(self, runtime: Runtime, *operands: Any, **params: Any) -> Signature:
        inputs = tuple(x.dtype if x.dtype == dt.uint8 else dt.float32 for x in operands)
        result = broadcast_result(self.label, runtime, self.result, operands)
        return Signature(inputs[0], result, inputs)


# `abs`, without a derivative. Every format takes it, so `quantize` refuses to be differentiated,
# where its integer codes would pass for constants and give a gradient of 0.
magnitude = Coding("_quantize", dt.float32, np.abs, fl.fabs)


class Codebook:
    """Finds the nearest entry of a sorted table from the midpoints. NaN counts as 0."""

    def __init__(self, table: Array, *, ties_to_even: bool = False) -> None:
        midpoints = (table[:-1].astype(np.float64) + table[1:]) / 2
        bounds = midpoints.astype(np.float32)
        ties_up = ties_to_even & (np.arange(bounds.size) % 2 == 1)
        lowered = (bounds > midpoints) | (ties_up & (bounds == midpoints))
        # Entry i is the largest float32 that takes code i.
        self.bounds = np.where(lowered, np.nextafter(bounds, np.float32(-np.inf)), bounds)

    def host(self, x: Array) -> Array:
        x = np.where(np.isnan(x), np.float32(0), x)
        if self.bounds.size > 16:
            return np.searchsorted(self.bounds, x).astype(np.uint8)
        codes = np.zeros(x.shape, np.uint8)
        for bound in self.bounds:  # several times faster than a search's branches
            codes += (x > bound).view(np.uint8)
        return codes

    def scalar(self, x: Value) -> Value:
        x, code = select(fl.isnan(x), 0, x), U32(0)
        for bit in reversed(range(self.bounds.size.bit_length())):
            bound = lookup(self.bounds.tolist(), code + ((1 << bit) - 1), F32)
            code = select(x > bound, code + (1 << bit), code)
        return code


_NF4, _NESTED = Codebook(NF4_TABLE), Codebook(NESTED_TABLE)
_FP4 = Codebook(FP4_TABLE[:8], ties_to_even=True)


def _nf4_pair(nearest: Callable[[Any], Any]) -> Callable[..., Any]:
    return lambda high, low, absmax: (nearest(high / absmax) << 4) | nearest(low / absmax)


encode_nf4 = Coding("_encode_nf4", dt.uint8, _nf4_pair(_NF4.host), _nf4_pair(_NF4.scalar))
encode_nested = Coding(
    "_encode_nested",
    dt.uint8,
    lambda x, absmax: _NESTED.host(x / absmax),
    lambda x, absmax: _NESTED.scalar(x / absmax),
)


@function
def e8m0_value(byte: Value) -> Value:
    pattern = select(byte == 0, E8M0_SMALLEST_BITS, byte << 23)
    return select(byte == E8M0_NAN, math.nan, pattern.bitcast(F32))


decode_e8m0 = Coding("_decode_e8m0", dt.float32, lambda byte: E8M0_TABLE[byte], e8m0_value)


def _mx_exponent(name: str, carry: int) -> Coding:
    """`floor(log2(amax)) - 2` with its bias, after adding `carry` to the bits of `amax`."""

    def host(amax: Array) -> Array:
        exponent = (np.asarray(amax).view(np.uint32) + np.uint32(carry)) >> 23
        return np.where(np.isfinite(amax), np.maximum(exponent, 2) - 2, E8M0_NAN).astype(np.uint8)

    def scalar(amax: Value) -> Value:
        exponent = (fl.bits(amax) + carry) >> 23
        return select(fl.isfinite(amax), select(exponent > 2, exponent - 2, 0), E8M0_NAN)

    return Coding(name, dt.uint8, host, scalar)


# A mantissa above 1.5 would be clamped to 6, so for "ceil" it carries into the exponent.
MX_SCALE_RULES = {
    "floor": _mx_exponent("_mx_floor_exponent", 0),
    "ceil": _mx_exponent("_mx_ceil_exponent", (1 << 22) - 1),
}


def _host_fp4_pair(low: Array, high: Array, exponent: Array) -> Array:
    inverse = 1 / E8M0_TABLE[exponent]
    first, second = (
        _FP4.host(np.abs(x) * inverse) | (np.signbit(x).astype(np.uint8) << 3) for x in (low, high)
    )
    return np.where(exponent == E8M0_NAN, np.uint8(0), first | (second << 4))


def _fp4_pair(low: Value, high: Value, exponent: Value) -> Value:
    inverse = ((254 - exponent) << 23).bitcast(F32)
    first, second = (
        _FP4.scalar(fl.fabs(x) * inverse) | (fl.signbit(x).to(U32) << 3) for x in (low, high)
    )
    return select(exponent == E8M0_NAN, 0, first | (second << 4))


encode_mxfp4 = Coding("_encode_mxfp4", dt.uint8, _host_fp4_pair, _fp4_pair)


def _fp8_scale(format: str) -> Coding:
    largest = dt.largest(FP8_DTYPES[format])

    def host(amax: Array) -> Array:
        scale = np.where(amax == 0, 1, np.maximum(amax / largest, _SMALLEST_SCALE))
        return np.where(np.isfinite(amax), scale, np.nan)

    def scalar(amax: Value) -> Value:
        scale = select(fl.iszero(amax), 1, fl.clamp(amax / largest, _SMALLEST_SCALE, math.inf))
        return select(fl.isfinite(amax), scale, math.nan)

    return Coding(f"_{format}_scale_for", dt.float32, host, scalar)


def _fp8_encoder(format: str) -> Coding:
    return Coding(
        f"_encode_{format}",
        FP8_DTYPES[format],
        lambda x, scale: np.where(np.isnan(scale), 0, x / scale),
        lambda x, scale: select(fl.isnan(scale), 0, x / scale),
    )


FP8_SCALE_RULES = {format: _fp8_scale(format) for format in FP8_DTYPES}
FP8_ENCODERS = {format: _fp8_encoder(format) for format in FP8_DTYPES}


def decode_nested(codes: Tensor, scales: Tensor, table: Tensor | None, offset: float) -> Tensor:
    """The `float32` absmax of doubly quantized NF4, from the start of a group of scales."""
    weight = Weight("nested", 1, codes.size, NESTED_BLOCK)
    values = dequantize_op(codes, scales, table, None, None, weight=weight, dtype=dt.float32)
    return values[0] + offset
