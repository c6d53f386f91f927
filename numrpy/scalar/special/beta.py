"""The beta function and binomial coefficients."""

import math

from numrpy.scalar import floats as fl
from numrpy.scalar.exact import Pair, multiply_pairs, two_sum
from numrpy.scalar.exponential import exp, log_pair
from numrpy.scalar.ir import Value, fma, function, leave, relaxed, rough_divide, select, when
from numrpy.scalar.special.basics import (
    INF,
    NAN,
    by_precision,
    is_odd,
    is_pole,
    is_whole,
    reciprocal,
)
from numrpy.scalar.special.gamma import stirling_ratio
from numrpy.scalar.special.wide import Scaled, Wide

__all__: list[str] = []


def stirling_quotient(a: Value, b: Value) -> Value:
    """`gamma(n + 1) / (gamma(a + 1) gamma(b + 1))` without its powers, where `n = a + b`."""
    return rough_divide(rough_divide(stirling_ratio(a + b), stirling_ratio(a)), stirling_ratio(b))


@function
def _positive_beta(a: Wide, b: Wide) -> Scaled:
    """The large terms of the three gammas cancel in the formula, rather than in floats."""
    small, large = select(a.high < b.high, a, b), select(a.high < b.high, b, a)
    total = small + large
    share = small / total
    # Where the share is too small for a float, large * log(1 - share) is -small.
    rest = select(share.high < 2.0**-70, -small, large * (1 - share).log())
    log_small = small.log()
    exponent = small * (log_small - total.log()) + (rest - log_small)
    divisor = stirling_quotient(small.high, large.high)
    return Scaled(rough_divide(rough_divide(total.high, large.high), divisor), exponent)


@function
def _scaled_beta(first: Wide, second: Wide) -> Scaled:
    """Each negative one of `a`, `b` and their sum is reflected, by DLMF 5.5.3."""
    swaps = second.high < first.high
    a, b = select(swaps, second, first), select(swaps, first, second)
    total = a + b
    is_positive, has_positive_total, has_positive_b = a.high > 0, total.high > 0, b.high > 0
    left = select(is_positive, a, select(has_positive_total | ~has_positive_b, 1 - a, b))
    right = select(has_positive_total, total, select(has_positive_b, 1 - total, 1 - b))
    positive = _positive_beta(left, select(is_positive, b, right))
    with when(is_positive):
        leave(positive)
    sine = a.sinpi()
    with when(has_positive_total):
        leave((positive * b.high * (sine * (1 / math.pi))).inverse())
    # Where the poles of gamma(a) and gamma(a + b) meet, the limit is along a.
    sign = select(is_odd(b.high), -1, sine.type(1))
    ratio = select(a.is_whole() & b.is_whole(), sign, rough_divide(total.sinpi(), sine))
    with when(has_positive_b):
        leave(positive * ratio)
    return (positive * (1 - total.high) * (b.sinpi() * (1 / math.pi))).inverse() * ratio


def _is_infinite(a: Value, b: Value) -> Value:
    meets = is_whole(a) & is_whole(b) & (a + b <= 0) & ((a > 0) | (b > 0))
    return (is_pole(a) | is_pole(b)) & ~meets


def _with_limits(a: Value, b: Value, result: Value, vanishing: float) -> Value:
    limit = select((a > 0) & (b > 0), vanishing, a.type(NAN))
    result = select(fl.isfinite(a) & fl.isfinite(b), result, limit)
    return select(_is_infinite(a, b), INF, result)


@function
def _moderate_beta(a: Value, b: Value) -> Value:
    """`_positive_beta` in few wide steps, where nothing leaves the range of a float."""
    total, lost = two_sum(a, b)
    log_total = log_pair(total)

    def term(x: Value) -> Pair:
        """`x * log(x / total)`."""
        own = log_pair(x)
        high, low = two_sum(own[0], -log_total[0])
        with relaxed():
            low = low + (own[1] - log_total[1])
        return multiply_pairs((x, x.type(0)), (high, low))

    first, second = term(a), term(b)
    high, low = two_sum(first[0], second[0])
    with relaxed():
        low = low + first[1] + second[1] - lost
        power = exp(high)
        return fma(power, low, power) * rough_divide(total, a * b * stirling_quotient(a, b))


@function
def beta(a: Value, b: Value) -> Value:
    with when((a > 1e-9) & (b > 1e-9) & (a + b < by_precision(a, 100, 900))):
        leave(_moderate_beta(a, b))
    return _with_limits(a, b, _scaled_beta(Wide.of(a), Wide.of(b)).value(), 0)


@function
def betaln(a: Value, b: Value) -> Value:
    scaled = _scaled_beta(Wide.of(a), Wide.of(b))
    return _with_limits(a, b, select(fl.iszero(scaled.factor), -INF, scaled.log().high), -INF)


@function
def binom(n: Value, k: Value) -> Value:
    left, right = Wide.sum(n, -k) + 1, Wide.sum(k, k.type(1))
    result = (_scaled_beta(left, right).inverse() * reciprocal(n + 1)).value()
    result = select(is_whole(n) & is_whole(k), fl.rint(result), result)
    result = select(left.is_pole() | right.is_pole(), 0, select(k == 0, 1, result))
    result = select((n == INF) & (k > 0) & fl.isfinite(k), INF, result)
    return fl.nan_if(((n < 0) & is_whole(n)) | fl.isnan(n), result)
