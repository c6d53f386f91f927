"""Small pieces that the special functions share."""

import math

from numrpy.scalar import floats as fl
from numrpy.scalar.exact import Pair
from numrpy.scalar.exponential import exp
from numrpy.scalar.ir import F32, Value, builtin, fma, function, rough_divide, select
from numrpy.scalar.special.coefficients import SINPI

__all__: list[str] = []

INF, NAN = math.inf, math.nan


def epsilon(like: Value) -> float:
    return fl.format_of(like.type).epsilon


def by_precision(like: Value, single: float, double: float) -> float:
    return single if like.type == F32 else double


def reciprocal(x: Value) -> Value:
    """For a normal `x`. It may be 0 where the true value is subnormal."""
    return rough_divide(x.type(1), x)


def root(x: Value) -> Value:
    """The square root of a normal positive `x`, to a few ulp."""
    return builtin("sqrt", x)


def is_whole(x: Value) -> Value:
    """True of the infinities too."""
    return fl.bits(fl.rint(x)) == fl.bits(x)


def is_odd(whole: Value) -> Value:
    return ~is_whole(whole * 0.5)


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


def cospi(x: Value) -> Value:
    """`cos(pi x)`, for finite `x`."""
    return sinpi(0.5 - fl.fabs(x - 2 * fl.rint(x * 0.5)))
