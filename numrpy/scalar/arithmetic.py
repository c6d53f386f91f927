"""Division, roots and remainders of floats, with IEEE's and NumPy's special cases."""

import math

from numrpy.scalar import floats as fl
from numrpy.scalar.exact import two_product
from numrpy.scalar.ir import (
    Value,
    Variable,
    break_if,
    builtin,
    function,
    leave,
    loop,
    rough_divide,
    select,
    unsigned,
    when,
)

__all__: list[str] = []


def _is_ordinary(x: Value) -> Value:
    return fl.isfinite(x) & ~fl.iszero(x)


@function
def divide(a: Value, b: Value) -> Value:
    """The hardware's quotient of the mantissas, corrected by its exact remainder."""
    (top, top_exponent), (bottom, bottom_exponent) = fl.frexp(a), fl.frexp(b)
    guess = rough_divide(top, bottom)
    product, error = two_product(guess, bottom)
    quotient = guess + rough_divide((top - product) - error, bottom)
    result = fl.ldexp(quotient, top_exponent - bottom_exponent)
    infinite, zero = fl.isinf(a) | fl.iszero(b), fl.iszero(a) | fl.isinf(b)
    result = select(infinite, math.inf, select(zero, 0, result))
    result = fl.negate_if(fl.signbit(a) ^ fl.signbit(b), result)
    return fl.nan_if(fl.isnan(a) | fl.isnan(b) | (infinite & zero), result)


@function
def sqrt(x: Value) -> Value:
    """The hardware's root of the mantissa, corrected by one Newton step on its exact residual."""
    mantissa, exponent = fl.frexp(x)
    mantissa = select((exponent & 1) == 1, mantissa + mantissa, mantissa)
    guess = builtin("sqrt", mantissa)
    square, error = two_product(guess, guess)
    root = guess + rough_divide((mantissa - square) - error, guess + guess)
    result = root * fl.power_of_two(exponent >> 1, x.type)
    return fl.nan_if(fl.isnegative(x), select(_is_ordinary(x), result, x))


@function
def rsqrt(x: Value) -> Value:
    return 1 / sqrt(x)


@function
def hypot(x: Value, y: Value) -> Value:
    swap = fl.magnitude_bits(x) < fl.magnitude_bits(y)
    large, small = fl.fabs(select(swap, y, x)), fl.fabs(select(swap, x, y))
    (a, exponent), (b, small_exponent) = fl.frexp(large), fl.frexp(small)
    b = fl.ldexp(b, small_exponent - exponent)
    result = fl.ldexp(sqrt(a * a + b * b), exponent)
    result = select(fl.iszero(small) | fl.isnan(large), large, result)
    return select(fl.isinf(x) | fl.isinf(y), math.inf, result)


@function
def fmod(a: Value, b: Value) -> Value:
    """The exact remainder with the sign of `a`, by long division of the integer mantissas."""
    layout, word = fl.format_of(a.type), unsigned(a.type)
    with when(~fl.isfinite(a) | fl.isnan(b) | fl.iszero(b)):
        leave(a.type(math.nan))
    with when(fl.magnitude_bits(a) < fl.magnitude_bits(b)):
        leave(a)
    (top, top_exponent), (bottom, exponent) = fl.frexp(a), fl.frexp(b)
    dividend, divisor = (
        (fl.bits(mantissa) & layout.fraction_mask) | (1 << layout.fraction_bits)
        for mantissa in (top, bottom)
    )
    rest, pending = Variable(dividend % divisor), Variable(top_exponent - exponent)
    spare_bits = word.bits - layout.precision
    with loop((2 * layout.bias + layout.precision) // spare_bits + 1):
        break_if(pending.get() == 0)
        step = select(pending.get() < spare_bits, pending.get(), spare_bits)
        rest.set((rest.get() << step) % divisor)
        pending.set(pending.get() - step)
    return fl.copysign(fl.ldexp(rest.get().to(a.type), exponent - layout.fraction_bits), a)


def _wraps(rest: Value, b: Value) -> Value:
    """Whether C's remainder has the wrong sign for Python's."""
    return ~fl.iszero(rest) & (fl.signbit(rest) ^ fl.signbit(b))


def _lift(b: Value) -> Value:
    """A factor for both operands, so that no remainder of `b` is a subnormal that may flush."""
    return select(fl.fabs(b) < 2.0**-64, 2.0**64, b.type(1))


@function
def remainder(a: Value, b: Value) -> Value:
    lift, near = _lift(b), Variable(a)
    with when(lift > 1):
        near.set(fmod(a, b * lift) * lift)  # `a` itself could overflow
    rest = fmod(near.get(), b * lift)
    rest = select(_wraps(rest, b), rest + b * lift, fl.copysign(rest, b))
    return select(lift > 1, rest * 2.0**-64, rest)


def floor_divide(a: Value, b: Value) -> Value:
    """Consistent with `remainder`, as in Python: 1 // 0.1 is 9."""
    lift = select(fl.fabs(a) < 1, _lift(b), 1)
    a, b = a * lift, b * lift
    rest = fmod(a, b)
    quotient = (a - rest) / b
    quotient = select(_wraps(rest, b), quotient - 1, quotient)
    whole = fl.floor(quotient)
    whole = select(quotient - whole > 0.5, whole + 1, whole)
    whole = select(fl.iszero(quotient), fl.copysign(0, a / b), whole)
    return select(fl.iszero(b), a / b, whole)
