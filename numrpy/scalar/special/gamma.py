"""The gamma function and its logarithm."""

import math

from numrpy.scalar import floats as fl
from numrpy.scalar.exponential import log
from numrpy.scalar.ir import Value, fma, function, leave, select, when
from numrpy.scalar.special.basics import INF, epsilon, reciprocal, sinpi
from numrpy.scalar.special.coefficients import LOG_GAMMA_NEAR, STIRLING

__all__: list[str] = []

HALF_LOG_2PI = 0.5 * math.log(2 * math.pi)


def log_gamma_1p(u: Value) -> Value:
    """`log(gamma(1 + u))`, for `u` in [0, 2]."""
    return u * (u - 1) * LOG_GAMMA_NEAR(u)


def stirling_remainder(x: Value) -> Value:
    """`gammaln(x) - ((x - 1/2) log(x) - x + log(2 pi) / 2)`, for `x >= 3`."""
    r = reciprocal(x)
    return r * STIRLING(r * r)


@function
def _gammaln_positive(x: Value) -> Value:
    log_x = log(x)
    with when(x < 3):
        leave(log_gamma_1p(select(x < 1, x, x - 1)) - select(x < 1, log_x, 0))
    return fma(x - 0.5, log_x - 1, stirling_remainder(x) + (HALF_LOG_2PI - 0.5))


@function
def gammaln(x: Value) -> Value:
    positive = _gammaln_positive(fl.fabs(x))
    with when((x < -epsilon(x)) & fl.isfinite(x)):  # DLMF 5.5.3
        sine = sinpi(x)
        leave(select(fl.iszero(sine), INF, -log(fl.fabs(x * sine) * (1 / math.pi)) - positive))
    return select(fl.isinf(x), x, select(fl.iszero(x), INF, positive))
