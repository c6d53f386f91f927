"""The regularized incomplete beta function, its inverse, and the t and F distributions."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction

from numrpy.scalar import floats as fl
from numrpy.scalar.exact import series
from numrpy.scalar.exponential import exp, log1p
from numrpy.scalar.ir import (
    BOOL,
    Value,
    Variable,
    fma,
    function,
    leave,
    loop,
    relaxed,
    rough_divide,
    select,
    when,
)
from numrpy.scalar.special.basics import (
    INF,
    NAN,
    bernoulli,
    by_precision,
    larger,
    reciprocal,
    root,
    smaller,
)
from numrpy.scalar.special.beta import stirling_quotient
from numrpy.scalar.special.error import ndtr, ndtri, scaled_tail
from numrpy.scalar.special.gamma import SQRT_2PI, log_gamma_1p
from numrpy.scalar.special.tails import (
    Tail,
    alternating_sum,
    continued_fraction,
    cube_root_guess,
    deviance,
    invert,
)
from numrpy.scalar.special.wide import Fields, Scaled, Wide, wide_log

__all__: list[str] = []

_SHIFT = 8  # from here on, Stirling's series is exact to the last digit


@dataclass(eq=False)
class Split(Fields):
    """`x + y = 1`. The logarithms hold even where a part underflows."""

    x: Wide
    y: Wide
    log_x: Wide
    log_y: Wide

    def flipped_if(self, condition: Value) -> Split:
        return select(condition, Split(self.y, self.x, self.log_y, self.log_x), self)


def _split_by_odds(odds: Wide, log_odds: Wide) -> Split:
    """From `x / y <= 1`."""
    x = odds / (odds + 1)
    log_y = (1 - x).log()
    return Split(x, 1 - x, log_odds + log_y, log_y)


def _split_as(u: Wide, v: Wide, log_ratio: Wide) -> Split:
    """`x : y = u : v`. The larger may have overflowed."""
    flips = log_ratio.high > 0
    odds = select(flips, v, u) / select(flips, u, v)
    log_odds = select(flips, -log_ratio, log_ratio)
    is_exact = (odds.high > 0) & (smaller(u.high, v.high) > by_precision(u.high, 2.0**-100, 1e-290))
    return _split_by_odds(select(is_exact, odds, Wide.of(log_odds.exp())), log_odds).flipped_if(
        flips
    )


def _log_normalizer(a: Value, b: Value) -> Wide:
    """`-log(a beta(a, b))` for `a < 1`, with an error that is small beside `a`."""
    growth = Variable(a.type(0))  # the product of 1 + a / (b + k), less 1
    with loop(_SHIFT - 1) as count:
        share = rough_divide(a, b + (count + 1).to(a.type))
        growth.set(fma(growth.get(), share, growth.get() + share))
    near, far = reciprocal(b + _SHIFT), reciprocal(b + _SHIFT + a)
    value, difference = a.type(0), a.type(0)  # of Stirling's series, divided by far - near
    for power in reversed(range(by_precision(a, 6, 20))):
        weight = bernoulli(power + 1) / (power * (power + 1)) if power % 2 else 0
        value, difference = fma(value, near, weight), fma(difference, far, value)
    u = a * near
    curve = u * series(u, lambda n: Fraction((-1) ** (n + 1), n + 2), 1 / _SHIFT)
    rest = a * (curve - near * fma(difference, far, 0.5 * (1 + curve)))
    rest = rest - (log1p(growth.get()) + log_gamma_1p(a))
    return wide_log(b + _SHIFT + a) * a - (Wide.of(a) / b + 1).log() + rest


@relaxed()
def _saddle_point(a: Value, b: Value, gap: Value, distance: Value) -> Value:
    """The first two terms of DLMF 8.18.9, with the correction's cancellation done in the series."""
    n = a + b

    def skew(shape: Value, other: Value, u: Value) -> Value:
        share = rough_divide(other, n)
        cubic = series(u, lambda k: Fraction(2 * (-1) ** k, k + 3), 0.04)
        return rough_divide(share * root(share), root(shape)) * cubic

    bias = skew(a, b, rough_divide(-gap, a)) - skew(b, a, rough_divide(gap, b))
    stretch = root(fma(rough_divide(gap, root(a * rough_divide(b, n))), bias, 1))
    correction = rough_divide(bias, stretch * (1 + stretch) * SQRT_2PI)
    return fma(scaled_tail(root(distance)), 0.5, correction)


@function
def _lower_tail(a: Value, b: Value, at: Split, gap: Wide) -> Tail:
    """For `x` below the middle of the distribution, where `gap = a - (a + b) x`."""
    x, y = at.x.high, at.y.high
    with when(a < 1):  # DLMF 8.17.7
        rest = a * alternating_sum(a, lambda k: rough_divide((k - b) * x, k))
        size = Scaled(a.type(1), at.log_x * a + _log_normalizer(a, b) + log1p(rest))
        leave(Tail(size, BOOL(False), rough_divide(a * exp(b * at.log_y.high), 1 + rest)))
    n = a + b
    log_n = Wide.sum(a, b).log()
    distance = deviance(a, -gap, at.log_x + (log_n - wide_log(a)))
    distance = distance + deviance(b, gap, at.log_y + (log_n - wide_log(b)))
    # x**a y**b / beta(a, b) is exp(-distance) * scale.
    scale = rough_divide(a, n) * b * stirling_quotient(a, b)
    with when((smaller(a, b) > by_precision(a, 1e4, 1e8)) & (distance.high < 4.5)):
        factor = _saddle_point(a, b, gap.high, distance.high)
        leave(Tail(Scaled(factor, -distance), BOOL(False), rough_divide(scale, factor)))

    def terms(m: Value) -> tuple[Value, Value]:
        """Of the odd part of DLMF 8.17.22, written with `gap` so that nothing cancels."""
        below, above = reciprocal(a + fma(m, 2, -1)), reciprocal(a + fma(m, 2, 1))
        even = m * ((b - m) * x * below)
        top = even * ((a + (m - 1)) * below) * ((n + (m - 1)) * x)
        return top, fma((a + m) * above, fma(m, 1 + y, gap.high + 1), m + even)

    slope = continued_fraction(rough_divide(a, a + 1) * (gap.high + 1), terms, 4000)
    return Tail(Scaled(rough_divide(scale, slope), -distance), BOOL(False), slope)


def _beta_tail(a: Value, b: Value, at: Split) -> Tail:
    """For finite positive `a` and `b`."""
    is_upper = (at.y * larger(a, 1) - at.x * larger(b, 1)).high < 0
    a, b, at = select(is_upper, b, a), select(is_upper, a, b), at.flipped_if(is_upper)
    tail = _lower_tail(a, b, at, at.y * a - at.x * b)
    return Tail(tail.size, is_upper, tail.slope)


def _are_ordinary(*values: Value) -> Value:
    """Whether all are finite and positive."""
    result = BOOL(True)
    for value in values:
        result = result & (value > 0) & fl.isfinite(value)
    return result


@function
def _incomplete_beta(a: Value, b: Value, x: Value, upper: bool) -> Value:
    y = Wide.sum(x.type(1), -x)
    with when(_are_ordinary(a, b, x, y.high)):
        leave(_beta_tail(a, b, Split(Wide.of(x), y, wide_log(x), y.log())).probability(upper))
    at_zero, at_one = (a == 0) | fl.isinf(b), (b == 0) | fl.isinf(a)  # where all the mass is
    is_past = select(at_zero, x > 0, x >= 1)
    is_valid = (a >= 0) & (b >= 0) & (x >= 0) & (x <= 1) & ~(at_zero & at_one & (a == b))
    return select(is_valid, (is_past ^ upper).to(x.type), NAN)


def betainc(a: Value, b: Value, x: Value) -> Value:
    return _incomplete_beta(a, b, x, False)


def betaincc(a: Value, b: Value, x: Value) -> Value:
    return _incomplete_beta(a, b, x, True)


@function
def _logit_quantile(a: Value, b: Value, p: Value) -> Wide:
    """For `0 < p < 1`."""

    def tail_at(t: Wide) -> tuple[Tail, Value]:
        log_odds = -abs(t)
        at = _split_by_odds(Wide.of(log_odds.exp()), log_odds).flipped_if(t.high > 0)
        tail = _beta_tail(a, b, at)
        return tail, select(tail.is_upper, at.x.high, at.y.high)

    # The odds are a ratio of two gamma variables, and each takes its share of the normal score.
    score, first, second = ndtri(p), larger(a, 1), larger(b, 1)
    share = rough_divide(second, first + second)
    start = cube_root_guess(a, score * root(share)) - cube_root_guess(b, -score * root(1 - share))
    return invert(tail_at, start, Wide.of(p), Wide.sum(p.type(1), -p))


@function
def betaincinv(a: Value, b: Value, p: Value) -> Value:
    with when(_are_ordinary(a, b, p, 1 - p)):
        t = _logit_quantile(a, b, p)
        odds = (-abs(t)).exp()
        leave(select(t.high > 0, 1, odds) / (1 + odds))
    return select((a > 0) & (b > 0) & ((p == 0) | (p == 1)), fl.fabs(p), NAN)


def _is_normal(df: Value) -> Value:
    """Whether the t distribution is the normal one to the last digit, in the tails too."""
    return df > by_precision(df, 1e12, 1e23)


@function
def stdtr(df: Value, t: Value) -> Value:
    with when(_are_ordinary(df, fl.fabs(t)) & ~_is_normal(df)):
        at = _split_as(Wide.of(df), Wide.product(t, t), wide_log(df) - wide_log(t).scaled(2))
        tail = 0.5 * _beta_tail(df * 0.5, df.type(0.5), at).probability(False)
        leave(select(t < 0, tail, 1 - tail))
    return select(df > 0, ndtr(t), NAN)


@function
def stdtrit(df: Value, p: Value) -> Value:
    both_tails = 2 * smaller(p, 1 - p)
    with when(_are_ordinary(df, both_tails, 1 - both_tails) & ~_is_normal(df)):
        t = _logit_quantile(df * 0.5, df.type(0.5), both_tails)
        leave(fl.copysign(Scaled(root(df), t.scaled(-0.5)).value(), p - 0.5))
    return select(df > 0, ndtri(p), NAN)


@function
def _f_distribution(dfn: Value, dfd: Value, x: Value, upper: bool) -> Value:
    with when(_are_ordinary(dfn, dfd, x)):
        log_ratio = wide_log(dfn) + wide_log(x) - wide_log(dfd)
        at = _split_as(Wide.product(dfn, x), Wide.of(dfd), log_ratio)
        leave(_beta_tail(dfn * 0.5, dfd * 0.5, at).probability(upper))
    is_valid = (_are_ordinary(dfn, dfd) & (x == 0)) | ((dfn > 0) & (dfd > 0) & (x == INF))
    return select(is_valid, ((x > 0) ^ upper).to(x.type), NAN)


def fdtr(dfn: Value, dfd: Value, x: Value) -> Value:
    return _f_distribution(dfn, dfd, x, False)


def fdtrc(dfn: Value, dfd: Value, x: Value) -> Value:
    return _f_distribution(dfn, dfd, x, True)


@function
def fdtri(dfn: Value, dfd: Value, p: Value) -> Value:
    with when(_are_ordinary(dfn, dfd, p, 1 - p)):
        leave(Scaled(dfd / dfn, _logit_quantile(dfn * 0.5, dfd * 0.5, p)).value())
    limit = select(p == 0, 0, select(p == 1, INF, p.type(NAN)))
    return select(_are_ordinary(dfn, dfd), limit, NAN)
