"""Extra precision: constants as exact fractions, and values as unevaluated sums of two floats."""

import math
import struct
from collections.abc import Callable
from fractions import Fraction
from typing import TypeAlias

from numrpy.scalar.floats import bits, format_of
from numrpy.scalar.ir import (
    F32,
    F64,
    Type,
    Value,
    fma,
    function,
    polynomial,
    relaxed,
    trace,
)

__all__: list[str] = []

Pair: TypeAlias = tuple[Value, Value]  # high + low, where low is about an ulp of high

_CONSTANT_BITS = 1400  # reducing the largest float64 modulo pi/2 reads about 1,200


def _inverse_tangent(reciprocal: int, *, hyperbolic: bool = False) -> Fraction:
    """atan or atanh of `1 / reciprocal`, by its series in fixed point."""
    total, power, index = 0, (1 << _CONSTANT_BITS) // reciprocal, 0
    while power:
        total += (1 if hyperbolic or index % 2 == 0 else -1) * (power // (2 * index + 1))
        power, index = power // reciprocal**2, index + 1
    return Fraction(total, 1 << _CONSTANT_BITS)


PI = 16 * _inverse_tangent(5) - 4 * _inverse_tangent(239)
LN2 = 2 * _inverse_tangent(3, hyperbolic=True)
LN10 = 3 * LN2 + 2 * _inverse_tangent(9, hyperbolic=True)


def leading_bits(number: Fraction, count: int) -> Fraction:
    """`number` rounded to `count` significant bits."""
    unit = Fraction(2) ** (math.frexp(number)[1] - count)
    return round(number / unit) * unit


def constant_pair(number: Fraction, type: Type) -> Pair:
    high = float(number)
    if type == F32:
        (high,) = struct.unpack("f", struct.pack("f", high))
    return type(high), type(number - Fraction(high))


def two_sum(a: Value, b: Value) -> Pair:
    """The rounded sum and its exact error (Knuth)."""
    total = a + b
    from_b = total - a
    return total, (a - (total - from_b)) + (b - from_b)


def ordered_two_sum(large: Value, small: Value) -> Pair:
    """`two_sum` where `|large| >= |small|`, or `large` is zero (Dekker)."""
    total = large + small
    return total, small - (total - large)


def _halves(x: Value) -> Pair:
    dropped = (format_of(x.type).precision + 1) // 2
    high = (bits(x) & -(1 << dropped)).bitcast(x.type)
    return high, x - high


@function
def two_product(a: Value, b: Value) -> Pair:
    """The rounded product and its error. WGSL's `fma` may round twice, so this splits instead."""
    product = a * b
    (a_high, a_low), (b_high, b_low) = _halves(a), _halves(b)
    # The partial products are exact, so it does not matter whether these are fused.
    error = fma(a_low, b_high, fma(a_high, b_low, fma(a_high, b_high, -product)))
    return product, fma(a_low, b_low, error)


def _fused_two_product(a: Value, b: Value) -> Pair:
    product = a * b
    return product, fma(a, b, -product)


# What a renderer calls instead, where `fma` is known to round once.
FUSED = {
    f"two_product({type},{type})": trace("two_product", _fused_two_product, [type, type])
    for type in (F32, F64)
}


def multiply_pairs(a: Pair, b: Pair) -> Pair:
    product, error = two_product(a[0], b[0])
    with relaxed():
        return product, fma(a[0], b[1], fma(a[1], b[0], error))


def series(x: Value, coefficient: Callable[[int], Fraction], radius: float) -> Value:
    """The power series in `x`, with every term that matters for `|x| <= radius`."""
    negligible = abs(coefficient(0)) * format_of(x.type).epsilon / 4
    count = 1
    while abs(coefficient(count)) * radius**count > negligible:
        count += 1
    return polynomial(x, [coefficient(index) for index in range(count)])
