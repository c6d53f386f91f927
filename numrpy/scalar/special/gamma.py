"""The gamma function, its logarithm and that logarithm's derivative."""

import math
from fractions import Fraction

from numrpy.scalar import floats as fl
from numrpy.scalar.exact import constant_pair, series, two_product
from numrpy.scalar.exponential import exp, log, log_pair
from numrpy.scalar.ir import (
    Value,
    Variable,
    fma,
    function,
    leave,
    relaxed,
    rough_divide,
    select,
    when,
)
from numrpy.scalar.special.basics import (
    INF,
    NAN,
    cospi,
    epsilon,
    is_odd,
    is_pole,
    is_whole,
    reciprocal,
    root,
    sinpi,
    smaller,
)
from numrpy.scalar.special.coefficients import DIGAMMA_FAR, DIGAMMA_NEAR, LOG_GAMMA_NEAR, STIRLING
from numrpy.scalar.special.wide import Scaled, Wide

__all__: list[str] = []

SQRT_2PI = math.sqrt(2 * math.pi)
_DIGAMMA_ROOT = Fraction("1.46163214496836234126265954232572132846819620400644")
_DECISIVE = 400  # gamma is past every float from here on


def log_gamma_1p(u: Value) -> Value:
    """`log(gamma(1 + u))`, for `u` in [0, 2]."""
    below = u - 1
    with relaxed():
        return u * below * LOG_GAMMA_NEAR(u)


@relaxed()
def _stirling_remainder(x: Value) -> Value:
    """`gammaln(x) - ((x - 1/2) log(x) - x + log(2 pi) / 2)`, for `x >= 2`."""
    r = reciprocal(x)
    return r * STIRLING(r * r)


@function
@relaxed()
def stirling_ratio(a: Value) -> Value:
    """`gamma(a + 1) / (a / e)**a`, which rises from 1 as `sqrt(2 pi a)`, for `a > 0`."""
    with when(a < 2):
        leave(exp(fma(a, 1 - log(a), log_gamma_1p(a))))
    return SQRT_2PI * root(a) * exp(_stirling_remainder(a))


@function
def _gammaln_positive(x: Value) -> Value:
    log_x = log(x)
    with when(x < 3):
        leave(log_gamma_1p(select(x < 1, x, x - 1)) - select(x < 1, log_x, 0))
    return fma(x - 0.5, log_x - 1, _stirling_remainder(x) + (math.log(SQRT_2PI) - 0.5))


@function
def gammaln(x: Value) -> Value:
    positive = _gammaln_positive(fl.fabs(x))
    with when((x < -epsilon(x)) & fl.isfinite(x)):  # DLMF 5.5.3
        sine = sinpi(x)
        leave(select(fl.iszero(sine), INF, -log(fl.fabs(x * sine) * (1 / math.pi)) - positive))
    return select(fl.isinf(x), x, select(fl.iszero(x), INF, positive))


@function
def positive_gamma(x: Wide) -> Scaled:
    r = reciprocal(x.high)
    with when(x.high < 2):
        leave(Scaled(r, Wide.of(log_gamma_1p(x.high))))
    return Scaled(SQRT_2PI * root(r), x * (x.log() - 1) + r * STIRLING(r * r))


@function
def scaled_gamma(x: Wide) -> Scaled:
    """The factor is infinite at a pole."""
    positive = positive_gamma(abs(x))
    with when(x.high < 0):  # DLMF 5.5.3
        leave((positive * x.high * (x.sinpi() * (-1 / math.pi))).inverse())
    return positive


@function
def _gamma_factors(x: Value) -> tuple[Value, Value]:
    """`f` and `h` with `gamma(x) = h * f * h`, for `x >= 0`: the short way, for a plain float."""
    with when(x < 2):
        leave((reciprocal(x), exp(0.5 * log_gamma_1p(x))))
    x = smaller(x, _DECISIVE)
    r, (high, low) = reciprocal(x), log_pair(x)
    exponent, error = two_product(x, high - 1)
    with relaxed():
        rest = fma(r, STIRLING(r * r), fma(x, low, error))
        small_exp = series(rest, lambda n: Fraction(1, math.factorial(n)), 0.042)
        return SQRT_2PI * root(r) * small_exp, exp(0.5 * exponent)


@function
def _gamma_power(x: Value, inverts: bool) -> Value:
    """`gamma(x)` or its reciprocal, away from the poles."""
    positive, half = _gamma_factors(fl.fabs(x))
    factor = Variable(positive)
    with when(fl.signbit(x)):  # DLMF 5.5.3
        factor.set((positive * x) * (sinpi(x) * (-1 / math.pi)))
    with when(fl.signbit(x) ^ inverts):
        inverse = reciprocal(half)
        leave(inverse * reciprocal(factor.get()) * inverse)
    return half * factor.get() * half


@function
def tgamma(x: Value) -> Value:
    """Named as in C, so that CUDA's own serves."""
    return _gamma_power(x, False)


@function
def gamma(x: Value) -> Value:
    with when(fl.fabs(x) < epsilon(x) / 4):
        leave(1 / x)
    result = tgamma(x)
    with when(is_whole(x)):
        leave(select(x < 0, NAN, fl.rint(result)))  # so that factorials are exact
    return result


@function
def rgamma(x: Value) -> Value:
    result = _gamma_power(x, True)
    return select(fl.fabs(x) < epsilon(x) / 4, x, select(is_pole(x), 0, result))


def gammasgn(x: Value) -> Value:
    sign = select(is_odd(fl.floor(smaller(x, 0))), -1, x.type(1))
    sign = select(fl.fabs(x) < 1, fl.copysign(1, x), sign)
    return fl.nan_if(fl.isnan(x) | (is_whole(x) & (x < 0)), sign)


@function
def _digamma_positive(x: Value) -> Value:
    r = reciprocal(x)
    with when(x < 3):
        u = select(x < 1, x, x - 1)
        high, low = constant_pair(_DIGAMMA_ROOT - 1, x.type)
        leave(((u - high) - low) * DIGAMMA_NEAR(u) - select(x < 1, r, 0))
    with relaxed():
        return log(x) - r * fma(r, DIGAMMA_FAR(r * r), 0.5)


@function
def digamma(x: Value) -> Value:
    reflects = x < 0
    positive = _digamma_positive(select(reflects, 1 - x, x))
    with when(reflects):  # DLMF 5.5.4
        leave(fl.nan_if(is_whole(x), positive - rough_divide(math.pi * cospi(x), sinpi(x))))
    return select(fl.iszero(x), fl.copysign(INF, -x), select(fl.isinf(x), x, positive))
