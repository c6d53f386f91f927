"""Small pieces that the special functions share."""

import math
from fractions import Fraction
from functools import cache
from typing import TypeVar

from numrpy.scalar import floats as fl
from numrpy.scalar.exact import Pair
from numrpy.scalar.exponential import exp, expm1
from numrpy.scalar.ir import F32, Operand, Value, builtin, fma, function, rough_divide, select
from numrpy.scalar.special.coefficients import SINPI

__all__: list[str] = []

T = TypeVar("T")
INF, NAN = math.inf, math.nan


def epsilon(like: Value) -> float:
    return fl.format_of(like.type).epsilon


def by_precision(like: Value, single: T, double: T) -> T:
    return single if like.type == F32 else double


def reciprocal(x: Value) -> Value:
    """For a normal `x`. It may be 0 where the true value is subnormal."""
    return rough_divide(x.type(1), x)


def root(x: Value) -> Value:
    """The square root of a normal positive `x`, to a few ulp."""
    return builtin("sqrt", x)


def is_whole(x: Value) -> Value:
    """True of the infinities too."""
    return fl.rint(x) == x


def is_pole(x: Value) -> Value:
    """Whether `x` is 0, -1, -2, ..."""
    return is_whole(x) & (fl.signbit(x) | fl.iszero(x))


def is_odd(whole: Value) -> Value:
    return ~is_whole(whole * 0.5)


def larger(a: Value, b: Operand) -> Value:
    return select(a < b, b, a)


def smaller(a: Value, b: Operand) -> Value:
    return select(a > b, b, a)


@cache
def bernoulli(n: int) -> Fraction:
    """By DLMF 24.5.3."""
    earlier = sum(math.comb(n + 1, k) * bernoulli(k) for k in range(n))
    return Fraction(-earlier, n + 1) if n else Fraction(1)


def exp_of_pair(x: Pair) -> Value:
    """`exp(high + low)`. Where `high` alone decides the result, `low` may be anything."""
    result = exp(x[0])
    return select(fl.isfinite(result) & (fl.fabs(x[1]) < 0.5), fma(result, x[1], result), result)


@function
def sinpi(x: Value) -> Value:
    """`sin(pi x)`, for finite `x`."""
    whole = fl.rint(x)
    rest = x - whole
    odd = (fl.fabs(x) < 2 / epsilon(x)) & (builtin("floor", whole * 0.5) != whole * 0.5)
    return fl.negate_if(odd, rest * SINPI(rest * rest))


def exprel(x: Value) -> Value:
    """`expm1(x) / x`, for `x` whose exponential is finite."""
    return select(fl.fabs(x) < epsilon(x), 1, rough_divide(expm1(x), x))


def cospi(x: Value) -> Value:
    """`cos(pi x)`, for finite `x`."""
    return sinpi(0.5 - fl.fabs(x - 2 * fl.rint(x * 0.5)))
