"""Exponentials, logarithms and powers, in `f32` and `f64`, from arithmetic and bit tests alone."""

import math
from fractions import Fraction

from numrpy.scalar import floats as fl
from numrpy.scalar.exact import (
    LN2,
    LN10,
    Pair,
    constant_pair,
    leading_bits,
    multiply_pairs,
    ordered_two_sum,
    series,
    two_product,
    two_sum,
)
from numrpy.scalar.ir import (
    I32,
    Type,
    Value,
    builtin,
    fma,
    function,
    leave,
    relaxed,
    rough_clamp,
    rough_divide,
    select,
    when,
)

__all__: list[str] = []


def _ln2_parts(type: Type) -> tuple[Fraction, Fraction]:
    """ln 2 with a head so short that its product with any exponent is exact."""
    layout = fl.format_of(type)
    head = leading_bits(LN2, layout.precision - layout.exponent_bits - 1)
    return head, LN2 - head


def _exp_reach(type: Type) -> Fraction:
    """Past it, an exponential is 0 or infinite."""
    layout = fl.format_of(type)
    return (layout.bias + layout.precision + 2) * LN2


def _nearest_ln2(x: Value) -> tuple[Value, Value]:
    """The count of ln 2 that is nearest to `x`, and `x`, both clamped to the reach. NaN is lost."""
    x = rough_clamp(x, -_exp_reach(x.type), _exp_reach(x.type))
    with relaxed():
        return builtin("rint", x * (1 / LN2)), x


def _exp_curve(r: Value) -> Value:
    """`(exp(r) - 1 - r) / r**2`, for `|r| <= ln 2 / 2`."""
    return series(r, lambda n: Fraction(1, math.factorial(n + 2)), 0.35)


def _reduce_by_ln2(x: Pair) -> tuple[Value, Value, Value]:
    """`k`, `r` and `tail` such that `exp(x) = 2**k * (1 + r + tail)`."""
    type = x[0].type
    k, high = _nearest_ln2(x[0])
    low = select(fl.fabs(x[0]) < _exp_reach(type), x[1], 0)
    head, rest = _ln2_parts(type)
    r, error = two_sum(fma(k, -head, high), fma(k, -rest, low))
    return k.to(I32), r, fma(r * r, _exp_curve(r), fma(error, r, error))


@function
def scaled_exp(high: Value, low: Value, shift: int) -> Value:
    """`exp(high + low) * 2**shift`. A result that a float can hold exactly comes out exact."""
    k, r, tail = _reduce_by_ln2((high, low))
    head, error = ordered_two_sum(high.type(1), r)
    return select(fl.isnan(high), high, fl.ldexp(head + (error + tail), k + shift))


@function
def exp(x: Value) -> Value:
    k, r = _nearest_ln2(x)
    head, rest = _ln2_parts(x.type)
    r = fma(k, -rest, fma(k, -head, r))
    with relaxed():
        near_one = fma(fma(_exp_curve(r), r, 1), r, 1)
    return fl.nan_if(fl.isnan(x), fl.times_power_of_two(near_one, k.to(I32)))


@function
def exp2(x: Value) -> Value:
    bounded = fl.clamp(x, -4096, 4096)
    return scaled_exp(*multiply_pairs((bounded, x.type(0)), constant_pair(LN2, x.type)), 0)


@function
def expm1(x: Value) -> Value:
    layout = fl.format_of(x.type)
    reach = layout.precision + 3  # past 2**reach, the 1 or the exponential is lost in rounding
    k, r, tail = _reduce_by_ln2((select(x < -reach * LN2, -reach * LN2, x), x.type(0)))
    head, error = two_sum(1 - fl.power_of_two(-fl.clamp(k, -reach, reach), x.type), r)
    result = fl.ldexp(head + (error + tail), k)
    return select(fl.fabs(x) >= layout.epsilon / 4, result, x)


def _reduce_near_one(x: Value) -> Pair:
    """`k` and `f` such that `|x| = 2**k * (1 + f)`, with `1 + f` within a factor of sqrt 2 of 1."""
    mantissa, exponent = fl.frexp(x)
    upper = fl.bits(mantissa) > fl.bits_of(math.sqrt(2), x.type)
    return (exponent + upper.to(I32)).to(x.type), fma(mantissa, select(upper, 0.5, x.type(1)), -1)


def _log_plus(x: Value, small: Value) -> Value:
    """`log|x| + small` to about an ulp, for finite nonzero `x`."""
    k, f = _reduce_near_one(x)
    # log(1 + f) = 2 atanh(s), where s = f / (2 + f) and 2s = f - sf.
    head, tail = _ln2_parts(x.type)
    with relaxed():
        s = rough_divide(f, f + 2)
        square = s * s
        odd = series(square, lambda n: Fraction(2, 2 * n + 3), 0.0295)
        rest = fma(s, fma(square, odd, -f), fma(k, tail, small))
    return fma(k, head, f + rest)


@function
def log_pair(x: Value) -> Pair:
    """`log|x|` with about 11 extra bits, which `pow` needs, for finite nonzero `x`."""
    type = x.type
    k, f = _reduce_near_one(x)
    # log(1 + f) = 2s + 2s**3/3 + 2s**5/5 + ..., where s = f / (2 + f).
    bottom, bottom_low = ordered_two_sum(type(2), f)
    s = rough_divide(f, bottom)
    product, error = two_product(s, bottom)
    s_low = rough_divide(((f - product) - error) - s * bottom_low, bottom)
    square = multiply_pairs((s, s_low), (s, s_low))
    cube = multiply_pairs(square, (s, s_low))
    third = multiply_pairs(cube, constant_pair(Fraction(2, 3), type))
    with relaxed():
        rest = cube[0] * square[0] * series(square[0], lambda n: Fraction(2, 2 * n + 5), 0.0295)
    near, near_low = ordered_two_sum(s + s, third[0])
    head, tail = _ln2_parts(type)
    high, low = ordered_two_sum(k * head, near)
    with relaxed():
        low = low + fma(k, tail, near_low + (s_low + s_low + third[1] + rest))
    return ordered_two_sum(high, low)


def _log_special_cases(x: Value, ordinary: Value) -> Value:
    result = select(fl.iszero(x), -math.inf, select(fl.isfinite(x), ordinary, x))
    return fl.nan_if(fl.isnegative(x), result)


def _log_in_base(x: Value, log_of_base: Fraction) -> Value:
    high, low = multiply_pairs(log_pair(x), constant_pair(1 / log_of_base, x.type))
    return _log_special_cases(x, high + low)


@function
def log(x: Value) -> Value:
    return _log_special_cases(x, _log_plus(x, x.type(0)))


@function
def log2(x: Value) -> Value:
    return _log_in_base(x, LN2)


@function
def log10(x: Value) -> Value:
    return _log_in_base(x, LN10)


@function
def log1p(x: Value) -> Value:
    epsilon = fl.format_of(x.type).epsilon
    total, lost = two_sum(x.type(1), x)
    correction = select(total < 1 / epsilon**2, rough_divide(lost, total), 0)
    result = _log_special_cases(total, _log_plus(total, correction))
    return select(fl.fabs(x) >= epsilon / 2, result, x)


def logaddexp(a: Value, b: Value) -> Value:
    # Equal infinities have no difference, so equal values are answered directly.
    return select(a == b, a + LN2, select(a > b, a, b) + log1p(exp(-fl.fabs(a - b))))


@function
def pow(x: Value, y: Value) -> Value:
    layout = fl.format_of(x.type)
    decisive = 2.0 ** (layout.precision + layout.exponent_bits)  # enough for the nearest x to 1
    exponent = (fl.clamp(y, -decisive, decisive), x.type(0))
    result = scaled_exp(*multiply_pairs(log_pair(x), exponent), 0)
    extreme = select(fl.iszero(x) ^ fl.signbit(y), 0, x.type(math.inf))
    result = select(fl.iszero(x) | fl.isinf(x), extreme, result)
    whole = fl.trunc(y) == y
    odd = whole & (fl.trunc(y * 0.5) != y * 0.5)
    result = fl.negate_if(odd & fl.signbit(x), result)
    no_real_root = fl.isnegative(x) & fl.isfinite(x) & ~whole
    result = fl.nan_if(no_real_root | fl.isnan(x) | fl.isnan(y), result)
    return select(fl.iszero(y) | (x == 1), 1, result)


@function
def power(x: Value, y: Value) -> Value:
    """`pow`, except that a square is `x * x`: exact as in NumPy, and far cheaper."""
    with when(y == 2):
        leave(x * x)
    return pow(x, y)


@function
def cbrt(x: Value) -> Value:
    root = scaled_exp(*multiply_pairs(log_pair(x), constant_pair(Fraction(1, 3), x.type)), 0)
    return select(fl.isfinite(x) & ~fl.iszero(x), fl.copysign(root, x), x)
