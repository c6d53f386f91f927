"""The zeta functions of Hurwitz and Riemann, and the polygamma functions."""

import math

from numrpy.scalar import floats as fl
from numrpy.scalar.exact import PI
from numrpy.scalar.exponential import exp, log1p
from numrpy.scalar.ir import Value, Variable, fma, function, leave, loop, rough_divide, select, when
from numrpy.scalar.special.basics import (
    INF,
    NAN,
    bernoulli,
    by_precision,
    is_odd,
    is_pole,
    is_whole,
    reciprocal,
    sinpi,
    smaller,
)
from numrpy.scalar.special.gamma import digamma, positive_gamma
from numrpy.scalar.special.wide import Scaled, Wide

__all__: list[str] = []

_DECISIVE = 2.0**60  # an exponent past which every power is 0, 1 or infinite


@function
def _relative_sum(s: Value, excess: Value, q: Value) -> Value:
    """`q**s zeta(s, q)` for `q > 0`, where `excess = s - 1`, by DLMF 2.10.1."""
    direct, corrections = by_precision(s, (4, 4), (9, 9))

    def term(k: Value) -> Value:
        return exp(-s * log1p(rough_divide(k, q)))

    last, r = term(s.type(direct)), reciprocal(q + direct)
    tail = s.type(0)
    for k in reversed(range(1, corrections + 1)):
        weight = bernoulli(2 * k) / math.factorial(2 * k)
        tail = fma(tail, ((s + (2 * k - 1)) * r) * ((s + 2 * k) * r), weight)
    tail = fma(tail, s * r, 0.5) + rough_divide(q + direct, excess)
    total = Variable(select(fl.iszero(last), 0, last * tail))
    with loop(direct - 1) as count:
        total.set(total.get() + term((direct - 1) - count.to(s.type)))
    return total.get() + 1


@function
def _hurwitz(s: Value, q: Value, weight: Scaled) -> Value:
    """`weight * zeta(s, q)` for `s > 1`. With a negative `q`, `s` must be whole."""
    fraction = Wide.sum(q, -fl.floor(q))
    # For q < 0, the terms below zero are a difference of two more sums.
    total = Variable(s.type(0))
    with loop(3) as part, when((part == 0) | (q < 0)):
        mirrored = select(part == 1, 1 - fraction, Wide.sum(q.type(1), -q))
        start = select(part == 0, select(q < 0, fraction, Wide.of(q)), mirrored)
        power = Scaled(_relative_sum(s, s - 1, start.high), start.log() * -smaller(s, _DECISIVE))
        is_negative = (part != 0) & (is_odd(s) ^ (part == 2))
        total.set(total.get() + fl.negate_if(is_negative, (power * weight).value()))
    return select(is_pole(q), INF, select(q == INF, 0, total.get()))


@function
def hurwitz_zeta(s: Value, q: Value) -> Value:
    result = _hurwitz(smaller(s, _DECISIVE), q, Scaled(s.type(1), Wide.of(s.type(0))))
    is_valid = (s > 1) & fl.isfinite(s) & ((q > 0) | is_whole(s) | is_pole(q))
    return select(s == 1, INF, select(is_valid, result, NAN))


@function
def riemann_zeta(s: Value) -> Value:
    reflects = s < 0
    exponent = smaller(select(reflects, 1 - s, s), _DECISIVE)
    total = _relative_sum(exponent, select(reflects, -s, s - 1), s.type(1))
    with when(s < -(2.0**-60)):  # DLMF 25.4.2
        size = Wide.of(smaller(-s, 1000))
        power = Scaled(-s * total * (1 / math.pi), size * -Wide.constant(2 * PI, s.type).log())
        leave((power * positive_gamma(size) * sinpi(s * 0.5)).value())
    return select(s == 1, INF, select(fl.fabs(s) <= 2.0**-60, -0.5, total))


@function
def polygamma(n: Value, x: Value) -> Value:
    with when(n == 0):
        leave(digamma(x))
    size = _hurwitz(n + 1, x, positive_gamma(Wide.of(n + 1)))  # DLMF 25.11.12
    return select((n > 0) & is_whole(n), fl.negate_if(~is_odd(n), size), NAN)
