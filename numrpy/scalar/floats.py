"""Floats as bits: classification, signs, exponents and rounding to integers."""

import math
import struct
from typing import NamedTuple

from numrpy.scalar.ir import F32, I32, Operand, Type, Value, builtin, function, select, unsigned

__all__: list[str] = []


class Format(NamedTuple):
    """A binary floating-point layout."""

    exponent_bits: int
    fraction_bits: int

    @property
    def bias(self) -> int:
        return (1 << (self.exponent_bits - 1)) - 1

    @property
    def precision(self) -> int:
        return self.fraction_bits + 1

    @property
    def sign_position(self) -> int:
        return self.exponent_bits + self.fraction_bits

    @property
    def sign_mask(self) -> int:
        return 1 << self.sign_position

    @property
    def fraction_mask(self) -> int:
        return (1 << self.fraction_bits) - 1

    @property
    def infinity(self) -> int:
        return self.sign_mask - 1 - self.fraction_mask

    @property
    def epsilon(self) -> float:
        return 2.0**-self.fraction_bits


SINGLE, DOUBLE = Format(8, 23), Format(11, 52)


def format_of(type: Type) -> Format:
    return SINGLE if type == F32 else DOUBLE


def bits_of(number: float, type: Type) -> int:
    return int.from_bytes(struct.pack("<f" if type == F32 else "<d", number), "little")


def bits(x: Value) -> Value:
    return x.bitcast(unsigned(x.type))


def magnitude_bits(x: Value) -> Value:
    return bits(x) & (format_of(x.type).sign_mask - 1)


@function
def isnan(x: Value) -> Value:
    return magnitude_bits(x) > format_of(x.type).infinity


def isinf(x: Value) -> Value:
    return magnitude_bits(x) == format_of(x.type).infinity


def isfinite(x: Value) -> Value:
    return magnitude_bits(x) < format_of(x.type).infinity


def iszero(x: Value) -> Value:
    """Unlike `x == 0`, false for subnormals even where the hardware flushes them."""
    return magnitude_bits(x) == 0


def signbit(x: Value) -> Value:
    return bits(x) >= format_of(x.type).sign_mask


def isnegative(x: Value) -> Value:
    """Below zero, or a NaN with its sign set."""
    return bits(x) > format_of(x.type).sign_mask


def fabs(x: Value) -> Value:
    return magnitude_bits(x).bitcast(x.type)


def copysign(magnitude: Operand, sign: Value) -> Value:
    if not isinstance(magnitude, Value):
        magnitude = sign.type(magnitude)
    sign_only = bits(sign) & format_of(sign.type).sign_mask
    return (magnitude_bits(magnitude) | sign_only).bitcast(sign.type)


def negate_if(condition: Value, x: Value) -> Value:
    flip = condition.to(unsigned(x.type)) << format_of(x.type).sign_position
    return (bits(x) ^ flip).bitcast(x.type)


def nan_if(condition: Value, x: Value) -> Value:
    return select(condition, math.nan, x)


def clamp(x: Value, low: Operand, high: Operand) -> Value:
    """For any ordered type. NaN passes through."""
    return select(x < low, low, select(x > high, high, x))


def power_of_two(exponent: Value, type: Type) -> Value:
    """For an `i32` exponent of a normal number."""
    layout = format_of(type)
    return ((exponent + layout.bias).to(unsigned(type)) << layout.fraction_bits).bitcast(type)


@function
def ldexp(x: Value, exponent: Value) -> Value:
    """`x * 2**exponent` in two steps, so that overflow and underflow happen only in the last."""
    reach = 2 * (format_of(x.type).bias - 1)
    return times_power_of_two(x, clamp(exponent, -reach, reach))


def times_power_of_two(x: Value, exponent: Value) -> Value:
    """`ldexp`, for an exponent whose halves are those of normal numbers."""
    half = exponent >> 1
    return x * power_of_two(half, x.type) * power_of_two(exponent - half, x.type)


@function
def frexp(x: Value) -> tuple[Value, Value]:
    """`|x|` as a mantissa in [1, 2) and an `i32` exponent, for finite nonzero `x`."""
    layout = format_of(x.type)
    magnitude = magnitude_bits(x)
    subnormal = magnitude <= layout.fraction_mask
    # Converting a subnormal's bits as an integer normalizes them without float arithmetic.
    normal = select(subnormal, bits(magnitude.to(x.type)), magnitude)
    exponent = (normal >> layout.fraction_bits).to(I32) - layout.bias
    exponent = select(subnormal, exponent - (layout.bias - 1 + layout.fraction_bits), exponent)
    mantissa = (normal & layout.fraction_mask) | (layout.bias << layout.fraction_bits)
    return mantissa.bitcast(x.type), exponent


def _rounded(name: str, x: Value) -> Value:
    has_fraction = fabs(x) < 1 / format_of(x.type).epsilon
    return select(has_fraction, copysign(builtin(name, x), x), x)


def floor(x: Value) -> Value:
    return _rounded("floor", x)


def ceil(x: Value) -> Value:
    return _rounded("ceil", x)


def trunc(x: Value) -> Value:
    return _rounded("trunc", x)


def rint(x: Value) -> Value:
    """Ties go to even."""
    return _rounded("rint", x)


def sign(x: Value) -> Value:
    return select(isnan(x), x, select(iszero(x), 0, copysign(1, x)))
