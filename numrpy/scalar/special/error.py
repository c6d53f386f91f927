"""The error function, the normal distribution, and their inverses."""

import math

from numrpy.scalar import floats as fl
from numrpy.scalar.exact import two_product
from numrpy.scalar.exponential import exp, log, log1p
from numrpy.scalar.ir import Value, function, leave, relaxed, select, when
from numrpy.scalar.special.basics import INF, exp_of_pair, reciprocal, root
from numrpy.scalar.special.coefficients import (
    ERF_NEAR,
    ERFCX,
    ERFINV_FAR,
    ERFINV_MIDDLE,
    ERFINV_NEAR,
)

__all__: list[str] = []

_SQRT_HALF = math.sqrt(0.5)


def _gaussian(x: Value, factor: float) -> Value:
    """`exp(factor * x**2)`, for a power of two. Rounding the square would cost `x**2` ulp."""
    return exp_of_pair(two_product(x * factor, x))


@relaxed()
def scaled_tail(x: Value) -> Value:
    """`erfcx(x)`, for `x >= 0`."""
    r = select(fl.isinf(x), 0, reciprocal(x + 4))
    return r * ERFCX(r)


@function
@relaxed()
def erf(x: Value) -> Value:
    with when(fl.fabs(x) < 1):
        leave(x * ERF_NEAR(x * x))
    return fl.copysign(1 - exp(x * -x) * scaled_tail(fl.fabs(x)), x)


@function
def erfc(x: Value) -> Value:
    tail = _gaussian(x, -1) * scaled_tail(fl.fabs(x))
    return select(fl.iszero(x), 1, select(fl.signbit(x), 2 - tail, tail))


@function
def erfcx(x: Value) -> Value:
    tail = scaled_tail(fl.fabs(x))
    with when(fl.isnegative(x)):
        leave(2 * _gaussian(x, 1) - tail)
    return select(fl.iszero(x), 1, tail)


@function
def ndtr(x: Value) -> Value:
    tail = _gaussian(x, -0.5) * (0.5 * scaled_tail(fl.fabs(x) * _SQRT_HALF))
    return select(fl.iszero(x), 0.5, select(fl.signbit(x), tail, 1 - tail))


@function
def log_ndtr(x: Value) -> Value:
    with when(x > 0):
        leave(log1p(-ndtr(-x)))
    return log(0.5 * scaled_tail(x * -_SQRT_HALF)) - (0.5 * x) * x


@function
def _inverse_slope(gap: Value) -> Value:
    """`erfinv(y) / y` from `gap = 1 - y**2`, which each caller can find without cancellation."""
    w = -log(gap)
    with when(w > 6):
        with when(w < 20):
            leave(ERFINV_MIDDLE(root(w)))
        leave(select(fl.isinf(w), INF, root(w) * ERFINV_FAR(log(w))))
    return ERFINV_NEAR(w)


@function
def erfinv(y: Value) -> Value:
    return y * _inverse_slope((1 - y) * (1 + y))


@function
def erfcinv(q: Value) -> Value:
    return (1 - q) * _inverse_slope(q * (2 - q))


@function
def ndtri(p: Value) -> Value:
    return (p - 0.5) * (2 * math.sqrt(2)) * _inverse_slope(4 * p * (1 - p))
