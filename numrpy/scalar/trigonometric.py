"""Circular functions and their inverses, accurate for arguments of any size."""

import math
from fractions import Fraction

from numrpy.scalar import floats as fl
from numrpy.scalar.arithmetic import sqrt
from numrpy.scalar.exact import (
    PI,
    constant_pair,
    leading_bits,
    multiply_pairs,
    ordered_two_sum,
    series,
    two_product,
    two_sum,
)
from numrpy.scalar.integers import multiply_wide
from numrpy.scalar.ir import (
    F32,
    U32,
    Value,
    builtin,
    fma,
    function,
    leave,
    lookup,
    relaxed,
    select,
    when,
)

__all__: list[str] = []

# The binary digits of 2/pi, 32 at a time, after as many zero words as a small exponent reaches.
_ZERO_WORDS = 2
_TWO_OVER_PI = [
    int(2 / PI * Fraction(2) ** (32 * (i + 1 - _ZERO_WORDS))) % 2**32 for i in range(42)
]


def _reduce_small(x: Value, count_bits: int) -> tuple[Value, Value, Value]:
    """Cody and Waite: subtract pi/2 in pieces whose multiples are exact."""
    count = builtin("rint", x * (2 / PI))
    pieces, rest = [], PI / 2
    for _ in range(3):
        pieces.append(leading_bits(rest, fl.format_of(x.type).precision - count_bits))
        rest -= pieces[-1]
    high, first_error = two_sum(fma(count, -pieces[0], x), count * -pieces[1])
    high, second_error = two_sum(high, count * -pieces[2])
    return count.to(U32), *two_sum(high, fma(count, -rest, first_error + second_error))


def _quarter_turns(x: Value) -> list[Value]:
    """`x * 2/pi` modulo 4 in fixed point, least significant word first (Payne and Hanek)."""
    layout = fl.format_of(x.type)
    length = 3 if x.type == F32 else 6
    mantissa, exponent = fl.frexp(x)
    integer = (fl.bits(mantissa) & layout.fraction_mask) | (1 << layout.fraction_bits)
    # Earlier digits of 2/pi only add multiples of 4.
    start = (exponent + (32 * _ZERO_WORDS - 2 - layout.fraction_bits)).to(U32)
    table = _TWO_OVER_PI[: (32 * _ZERO_WORDS + layout.bias - layout.precision) // 32 + length + 1]
    digits = [lookup(table, (start >> 5) + i, U32) for i in range(length + 1)]
    shift = start & 31
    window = [(digits[i] << shift) | ((digits[i + 1] >> 1) >> (31 - shift)) for i in range(length)]
    product = [U32(0)] * length
    for place in range(x.type.bits // 32):
        factor, carry = (integer >> (32 * place)).to(U32), U32(0)
        for i in range(place, length):
            high, low = multiply_wide(factor, window[length - 1 - (i - place)])
            partial = low + carry
            product[i] = product[i] + partial
            carry = high + (partial < low).to(U32) + (product[i] < partial).to(U32)
    return product


def _reduce_large(x: Value) -> tuple[Value, Value, Value]:
    turns = _quarter_turns(x)
    past_half = (turns[-1] >> 29) & 1
    quadrant = (turns[-1] >> 30) + past_half
    distance = [word ^ -past_half for word in turns]  # to the nearest quarter turn
    distance[-1] = distance[-1] & (2**30 - 1)
    high, low = x.type(0), x.type(0)
    for place, word in enumerate(reversed(distance)):
        for piece, weight in ((word >> 16, 2.0**-14), (word & 0xFFFF, 2.0**-30)):
            high, error = ordered_two_sum(high, piece.to(x.type) * (weight * 2.0 ** (-32 * place)))
            low = low + error
    high, low = multiply_pairs((high, low), constant_pair(PI / 2, x.type))
    return quadrant, fl.negate_if(past_half == 1, high), fl.negate_if(past_half == 1, low)


@function
def reduce_angle(x: Value) -> tuple[Value, Value, Value]:
    """A quadrant and a pair `r` with `x = quadrant * pi/2 + r` (mod 2 pi), for finite `x >= 0`."""
    count_bits = 8 if x.type == F32 else 20
    with when(x > 2**count_bits):
        leave(_reduce_large(x))
    return _reduce_small(x, count_bits)


def short_sincos(r: Value) -> tuple[Value, Value]:
    """By their plain series, to a few ulp, for `|r| <= pi/4`."""
    square, radius = r * r, (math.pi / 4) ** 2
    sine = r * series(square, lambda n: Fraction((-1) ** n, math.factorial(2 * n + 1)), radius)
    return sine, series(square, lambda n: Fraction((-1) ** n, math.factorial(2 * n)), radius)


@function
def sincos(x: Value) -> tuple[Value, Value]:
    quadrant, r, low = reduce_angle(select(fl.isfinite(x), fl.fabs(x), 0))
    square, radius = r * r, (math.pi / 4) ** 2
    odd = series(square, lambda n: Fraction((-1) ** (n + 1), math.factorial(2 * n + 3)), radius)
    even = series(square, lambda n: Fraction((-1) ** n, math.factorial(2 * n + 4)), radius)
    head, error = ordered_two_sum(x.type(1), square * -0.5)
    with relaxed():
        tails = fma(r * square, odd, low * head), fma(square * square, even, fma(-r, low, error))
    sine, cosine = r + tails[0], head + tails[1]
    swap = (quadrant & 1) == 1
    sine, cosine = select(swap, cosine, sine), select(swap, sine, cosine)
    sine = fl.negate_if(((quadrant & 2) == 2) ^ fl.signbit(x), sine)
    sine = select(fl.fabs(x) < fl.format_of(x.type).epsilon, x, sine)
    cosine = fl.negate_if(((quadrant + 1) & 2) == 2, cosine)
    return fl.nan_if(~fl.isfinite(x), sine), fl.nan_if(~fl.isfinite(x), cosine)


@function
def sin(x: Value) -> Value:
    return sincos(x)[0]


@function
def cos(x: Value) -> Value:
    return sincos(x)[1]


@function
def tan(x: Value) -> Value:
    sine, cosine = sincos(x)
    return sine / cosine


@function
def atan2(y: Value, x: Value) -> Value:
    """A multiple of pi/4, plus the series of atan for a ratio of at most 1/2."""
    type = x.type
    steep = fl.magnitude_bits(y) > fl.magnitude_bits(x)
    small, large = fl.fabs(select(steep, x, y)), fl.fabs(select(steep, y, x))
    ratio = select(fl.iszero(large), 0, select(fl.isinf(small), 1, small / large))
    diagonal = ratio > 0.5
    t = select(diagonal, (ratio - 1) / (ratio + 1), ratio)
    curve = series(t * t, lambda n: Fraction((-1) ** (n + 1), 2 * n + 3), 0.25)
    eighths = diagonal.to(type)
    eighths = select(steep, 2 - eighths, eighths)
    eighths = select(fl.signbit(x), 4 - eighths, eighths)
    t = fl.negate_if(steep ^ fl.signbit(x), t)
    head = leading_bits(PI / 4, fl.format_of(type).precision - 3)
    high, low = ordered_two_sum(eighths * head, t)
    angle = high + fma(t * t * t, curve, fma(eighths, PI / 4 - head, low))
    return fl.nan_if(fl.isnan(x) | fl.isnan(y), fl.copysign(angle, y))


@function
def atan(x: Value) -> Value:
    return atan2(x, x.type(1))


def _other_leg(x: Value) -> Value:
    square, error = two_product(x, x)
    return sqrt((1 - square) - error)


@function
def asin(x: Value) -> Value:
    return atan2(x, _other_leg(x))


@function
def acos(x: Value) -> Value:
    return atan2(_other_leg(x), x)
