"""Hyperbolic functions and their inverses, through `expm1` and `log1p` so that nothing cancels."""

from numrpy.scalar import floats as fl
from numrpy.scalar.arithmetic import sqrt
from numrpy.scalar.exact import LN2
from numrpy.scalar.exponential import expm1, log1p, scaled_exp
from numrpy.scalar.ir import Value, function, leave, select, when

__all__: list[str] = []

ONE_SIDED = 20  # past this, exp(-x) is lost beside exp(x) in any precision
_ONE_IS_LOST = 2.0**28  # past this, 1 is lost beside x * x


def _tiny_or(x: Value, result: Value) -> Value:
    """`x` where an odd function with slope 1 rounds to it, else `result` with its sign."""
    return select(fl.fabs(x) >= fl.format_of(x.type).epsilon, fl.copysign(result, x), x)


@function
def sinh(x: Value) -> Value:
    size = fl.fabs(x)
    with when(size > ONE_SIDED):
        leave(fl.copysign(scaled_exp(size, x.type(0), -1), x))
    grown = expm1(size)
    return _tiny_or(x, 0.5 * (grown + grown / (grown + 1)))


@function
def cosh(x: Value) -> Value:
    half = scaled_exp(fl.fabs(x), x.type(0), -1)
    return half + 0.25 / half


@function
def tanh(x: Value) -> Value:
    size = fl.fabs(x)
    grown = expm1(size + size)
    return _tiny_or(x, select(size > ONE_SIDED, 1, grown / (grown + 2)))


def _log_of_sum(x: Value, excess: Value) -> Value:
    """`log(1 + excess)`, or `log(2 * x)` where `x` is too large to square."""
    huge = x > _ONE_IS_LOST
    result = log1p(select(huge, x - 1, excess))
    return select(huge, result + LN2, result)


@function
def asinh(x: Value) -> Value:
    size, square = fl.fabs(x), x * x
    return _tiny_or(x, _log_of_sum(size, size + square / (1 + sqrt(1 + square))))


@function
def acosh(x: Value) -> Value:
    over = x - 1
    return fl.nan_if(x < 1, _log_of_sum(x, over + sqrt(over * over + (over + over))))


@function
def atanh(x: Value) -> Value:
    size = fl.fabs(x)
    return _tiny_or(x, fl.nan_if(size > 1, 0.5 * log1p((size + size) / (1 - size))))
