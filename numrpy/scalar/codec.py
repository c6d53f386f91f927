"""Between stored bits and values, for all 17 dtypes, and the casts among them.

Kernels move *raw* elements: a `u32` whose low bits hold a dtype of up to 4 bytes, or two or four
words. Values are computed in `bool`, 32- and 64-bit numbers and pairs of floats. Floats change
format by integer arithmetic, so every device rounds alike and subnormals survive.
"""

import numpy as np

from numrpy import dtypes as dt
from numrpy.dtypes import DType
from numrpy.scalar import floats as fl
from numrpy.scalar import integers
from numrpy.scalar.complexes import Complex, Scalar, nonzero
from numrpy.scalar.floats import Format
from numrpy.scalar.ir import (
    BOOL,
    F32,
    F64,
    I32,
    I64,
    U32,
    U64,
    WORDS2,
    WORDS4,
    Type,
    Value,
    function,
    select,
    unsigned,
    words,
)

__all__: list[str] = []

_FORMATS = {
    dt.float8_e4m3fn: Format(4, 3),
    dt.float8_e5m2: Format(5, 2),
    dt.bfloat16: Format(8, 7),
    dt.float16: Format(5, 10),
    dt.float32: fl.SINGLE,
    dt.float64: fl.DOUBLE,
}
_E4M3_NAN = 0x7F  # E4M3 has no infinity, and its top exponent holds numbers except for this


def raw_type(dtype: DType) -> Type:
    return {8: WORDS2, 16: WORDS4}.get(dtype.itemsize, U32)


def value_type(dtype: DType) -> Type:
    """The IR type that `dtype`, or each part of a complex one, is computed in."""
    narrow, wide = {"b": (BOOL, BOOL), "i": (I32, I64), "u": (U32, U64)}.get(
        dt.kind(dtype), (F32, F64)
    )
    return wide if dtype in dt.WIDE else narrow


def _join(low: Value, high: Value) -> Value:
    return low.to(U64) | (high.to(U64) << 32)


def _split(value: Value) -> list[Value]:
    pattern = value.bitcast(unsigned(value.type))
    return [pattern.to(U32), (pattern >> 32).to(U32)] if value.type.bits == 64 else [pattern]


def _from_words(parts: list[Value]) -> Value:
    return parts[0] if len(parts) == 1 else words(*parts)


def _overflow_code(dtype: DType) -> int:
    """The magnitude bits that follow those of the largest finite value."""
    return _E4M3_NAN if dtype == dt.float8_e4m3fn else _FORMATS[dtype].infinity


@function
def widen(pattern: Value, dtype: DType) -> Value:
    """The exact value of a float's bits: `f64` for `float32`, and `f32` for narrower ones."""
    type = F64 if dtype == dt.float32 else F32
    source, target = _FORMATS[dtype], fl.format_of(type)
    shift = target.fraction_bits - source.fraction_bits
    if source.bias == target.bias:
        return (pattern << shift).bitcast(type)
    magnitude = pattern & (source.sign_mask - 1)
    moved = magnitude.to(unsigned(type)) << shift
    normal = moved + ((target.bias - source.bias) << target.fraction_bits)
    subnormal = fl.bits(magnitude.to(type) * 2.0 ** (1 - source.bias - source.fraction_bits))
    result = select(magnitude <= source.fraction_mask, subnormal, normal)
    result = select(magnitude >= _overflow_code(dtype), moved | target.infinity, result)
    sign = (pattern >> source.sign_position).to(unsigned(type)) << target.sign_position
    return (result | sign).bitcast(type)


@function
def narrow(x: Value, dtype: DType, saturate: bool) -> Value:
    """The bits of `x` in a narrower float format, rounded once with ties to even."""
    source, target, word = fl.format_of(x.type), _FORMATS[dtype], unsigned(x.type)
    magnitude = fl.magnitude_bits(x)
    rebias = source.bias - target.bias
    kept, shift = magnitude, word(source.fraction_bits - target.fraction_bits)
    if rebias:
        exponent = magnitude >> source.fraction_bits
        subnormal = exponent <= rebias
        mantissa = (magnitude & source.fraction_mask) | (1 << source.fraction_bits)
        kept = select(subnormal, mantissa, magnitude - (rebias << source.fraction_bits))
        shift = select(subnormal, shift + (rebias + 1 - exponent), shift)
        shift = select(shift > source.precision, source.precision + 1, shift)
    rounded = (kept + ((word(1) << (shift - 1)) - 1) + ((kept >> shift) & 1)) >> shift
    ceiling = _overflow_code(dtype) - saturate
    quiet_nan = _overflow_code(dtype) | (1 << (target.fraction_bits - 1))
    code = select(fl.isnan(x), quiet_nan, select(rounded > ceiling, ceiling, rounded)).to(U32)
    return code | (fl.signbit(x).to(U32) << target.sign_position)


def decode(raw: Value, dtype: DType) -> Scalar:
    type = value_type(dtype)
    if dtype == dt.bool_:
        return raw != 0
    if dtype in dt.NARROW_FLOATS:
        return widen(raw, dtype)
    if dtype in (dt.int8, dt.int16):
        spare = 32 - 8 * dtype.itemsize
        return (raw << spare).bitcast(I32) >> spare
    parts = list(raw.unpack()) or [raw]
    if type.bits == 64:
        parts = [_join(*parts[i : i + 2]) for i in range(0, len(parts), 2)]
    values = [part.bitcast(type) for part in parts]
    return Complex(*values) if dtype in dt.COMPLEX else values[0]


def _exact_for_rounding(x: Value) -> Value:
    """An integer as an `f32` that rounds to a narrow float as the integer itself would.

    Low bits that do not fit are replaced by one sticky bit, so no tie is made or broken.
    """
    size = integers.magnitude(x)
    dropped = size.type(0)
    for count in range(8, size.type.bits - 16, 8):
        dropped = select(size >= 1 << (count + 16), (1 << count) - 1, dropped)
    sticky = select((size & dropped) == 0, 0, dropped + 1)
    result = ((size & ~dropped) | sticky).to(F32)
    return fl.negate_if(x < 0, result) if x.type.kind == "i" else result


def _float_to_integer(x: Value, dtype: DType) -> Value:
    limits, type = np.iinfo(dtype), value_type(dtype)
    above, below = x >= float(limits.max + 1), x <= float(limits.min)
    inside = select(above | below | fl.isnan(x), 0, x).to(type)
    return select(above, limits.max, select(below, limits.min, inside))


def _clamp_integer(x: Value, dtype: DType) -> Value:
    own, limits = np.iinfo(f"{x.type.kind}{x.type.bits // 8}"), np.iinfo(dtype)
    return fl.clamp(x, max(own.min, limits.min), min(own.max, limits.max))


def _to_float(x: Value, type: Type) -> Value:
    if x.type.kind != "f" or x.type == type:
        return x.to(type)
    if type == F64:
        return widen(fl.bits(x), dt.float32)
    return narrow(x, dt.float32, False).bitcast(F32)


def convert(x: Scalar, dtype: DType) -> Scalar:
    """`x` in the type that `dtype` is computed in. It is not yet rounded to a narrow `dtype`."""
    type = value_type(dtype)
    if dtype == dt.bool_:
        return nonzero(x)
    if isinstance(x, Complex):
        return Complex(_to_float(x.real, type), _to_float(x.imag, type))
    if dtype in dt.INTEGERS:
        return _float_to_integer(x, dtype) if x.type.kind == "f" else x.to(type)
    return Complex(_to_float(x, type), type(0)) if dtype in dt.COMPLEX else _to_float(x, type)


def encode(x: Scalar, dtype: DType, *, saturate: bool = False) -> Value:
    """The raw element that `astype` makes of a value of any type."""
    if dtype in dt.NARROW_FLOATS:
        assert isinstance(x, Value)
        if x.type.kind != "f":
            x = x.to(F32) if x.type == BOOL else _exact_for_rounding(x)
        return narrow(x, dtype, saturate)
    if saturate and dtype in dt.INTEGERS and isinstance(x, Value) and x.type.kind in "iu":
        x = _clamp_integer(x, dtype)
    x = convert(x, dtype)
    parts: tuple[Value, ...] = x.parts() if isinstance(x, Complex) else (x,)
    if saturate and dt.kind(dtype) in "fc":
        parts = tuple(select(fl.isinf(p), fl.copysign(dt.largest(dtype), p), p) for p in parts)
    if dtype.itemsize < 4:
        return parts[0].to(U32) & ((1 << 8 * dtype.itemsize) - 1)
    return _from_words([word for part in parts for word in _split(part)])


def cast(raw: Value, source: DType, target: DType, *, saturate: bool = False) -> Value:
    if source == target and not saturate:
        return raw
    return encode(decode(raw, source), target, saturate=saturate)


def next_after(dtype: DType, start: Value, goal: Value) -> Value:
    """The raw float that follows `start` toward `goal`: one step in its bits."""
    x, y = decode(start, dtype), decode(goal, dtype)
    assert isinstance(x, Value) and isinstance(y, Value)
    here, there = (_join(*raw.unpack()) if dtype == dt.float64 else raw for raw in (start, goal))
    sign = _FORMATS[dtype].sign_mask
    # Comparing bits, not values, orders subnormals where the hardware flushes them.
    outward = ((here ^ there) < sign) & (there > here)
    step = select(fl.iszero(x), (there & sign) | 1, select(outward, here + 1, here - 1))
    arrived = (here == there) | (fl.iszero(x) & fl.iszero(y)) | fl.isnan(y)
    return _from_words(_split(select(fl.isnan(x), here, select(arrived, there, step))))
