"""Continuous distributions with shape parameters, each a function of one seed, in the scalar IR.

A sampler that needs more bits takes them from `word_at(seed, n)`. Which word serves what is part of
the stream, and must never change.
"""

import math
from fractions import Fraction

from numrpy.random.variates import cauchy, exponential, folded, normal, uniform
from numrpy.random.words import Word
from numrpy.scalar import floats as fl
from numrpy.scalar.arithmetic import sqrt
from numrpy.scalar.exact import series
from numrpy.scalar.exponential import exp, expm1, log, log1p, pow
from numrpy.scalar.ir import Value, Variable, break_if, function, leave, loop, select, when
from numrpy.scalar.trigonometric import atan

__all__: list[str] = []

ATTEMPTS = 256  # every rejection sampler here accepts at least one attempt in four


def word_at(seed: Word, index: Value | int) -> Word:
    """The output of SplitMix64 (Steele, Lea and Flood, 2014) at this index, counted from 0."""
    count = index + 1 if isinstance(index, int) else seed.like(index + 1)
    word = seed + count * 0x9E3779B97F4A7C15
    word = (word ^ (word >> 30)) * 0xBF58476D1CE4E5B9
    word = (word ^ (word >> 27)) * 0x94D049BB133111EB
    return word ^ (word >> 31)


@function
def log1p_remainder(x: Value, terms: int) -> Value:
    """`log1p(x)` less the first terms of its series, without their cancellation."""

    def coefficient(power: int) -> Fraction:
        return Fraction(-((-1) ** power), power)

    with when(fl.fabs(x) < 0.125):
        total = series(x, lambda n: coefficient(n + terms + 1), 0.125)
        leave(math.prod([x] * (terms + 1), start=total))
    head = x.type(0)
    for power in range(terms, 0, -1):
        head = (head + coefficient(power)) * x
    return log1p(x) - head


@function
def gamma_parts(seed: Word, shape: Value) -> tuple[Value, Value]:
    """`g` and `e` such that `g * exp(-e / shape)` is gamma, by Marsaglia and Tsang (2000).

    For a small shape that product underflows, so ratios and logarithms start from the parts.
    """
    type, boosted = shape.type, shape < 1
    d = shape + select(boosted, type(2 / 3), -1 / 3)
    spread, g, e = 1 / (3 * sqrt(d)), Variable(d), Variable(type(0))
    with when(boosted):
        e.set(exponential(seed, type))
    with loop(ATTEMPTS) as attempt:
        x = normal(word_at(seed, 2 * attempt), type)
        u = uniform(word_at(seed, 2 * attempt + 1), type)
        y, square = spread * x, x * x
        root = 1 + y
        # For a large shape, `root` keeps too few of the digits of y.
        near = d + d * (y * (3 + y * (3 + y)))
        g.set(select((y > -0.25) & fl.isfinite(d), near, d * (root * root * root)))
        break_if(u < 1 - 0.0331 * (square * square))  # never with y <= -1
        break_if(~(y <= -1) & ~(log(u) >= d * (3 * log1p_remainder(y, 3))))
    return g.get(), e.get()


def gamma(seed: Word, shape: Value) -> Value:
    g, e = gamma_parts(seed, shape)
    with_boost = Variable(g)
    with when(shape < 1):
        with_boost.set(select(shape == 0, 0, g * exp(-e / shape)))
    return with_boost.get()


def log_gamma(seed: Word, shape: Value) -> Value:
    """Finite, unless the shape is 0."""
    g, e = gamma_parts(seed, shape)
    # Where even the logarithm overflows, e is still what orders the draws.
    least = 2.0 ** (8 - fl.format_of(shape.type).bias)
    return select(shape == 0, -math.inf, log(g) - e / select(shape < least, least, shape))


def _gamma_ratio(seed: Word, top: Value, bottom: Value) -> tuple[Value, Value, Value]:
    """`a`, `b` and `c` such that `a / b * exp(c)` is the ratio of gammas of these shapes."""
    (a, a_boost), (b, b_boost) = (
        gamma_parts(word_at(seed, n), x) for n, x in enumerate((top, bottom))
    )
    least = select(top < bottom, top, bottom)
    a_share, b_share = (select(x == least, 1, least / x) for x in (top, bottom))
    return a, b, (b_boost * b_share - a_boost * a_share) / least


def beta(seed: Word, a: Value, b: Value) -> Value:
    first, second, power = _gamma_ratio(seed, a, b)
    shrink = exp(-fl.fabs(power))
    first, second = (
        select(power < 0, first * shrink, first),
        select(power < 0, second, second * shrink),
    )
    return first / (first + second)


def f(seed: Word, dfnum: Value, dfden: Value) -> Value:
    a, b, power = _gamma_ratio(seed, dfnum * 0.5, dfden * 0.5)
    return (a / dfnum) / (b / dfden) * exp(power)


def standard_t(seed: Word, df: Value) -> Value:
    g, e = gamma_parts(word_at(seed, 0), df * 0.5)
    return normal(seed, df.type) * select(fl.isinf(df), 1, sqrt(df * 0.5 / g) * exp(e / df))


def scaled_normal(seed: Word, scale: Value) -> Value:
    return scale * normal(seed, scale.type)


def weibull(seed: Word, a: Value) -> Value:
    return select(a == 0, 0, pow(exponential(seed, a.type), 1 / a))


def pareto(seed: Word, a: Value) -> Value:
    return expm1(exponential(seed, a.type) / a)


def power(seed: Word, a: Value) -> Value:
    return exp(-exponential(seed, a.type) / a)


def triangular(seed: Word, left: Value, mode: Value, right: Value) -> Value:
    upper, distance = folded(seed, left.type)
    below, above = select(upper, 1 - distance, distance), select(upper, distance, 1 - distance)
    width = right - left
    rising, falling = (mode - left) / width, (right - mode) / width
    on_the_rise = select(upper, above > falling, below < rising)
    return select(
        on_the_rise, left + width * sqrt(below * rising), right - width * sqrt(above * falling)
    )


def wald(seed: Word, mean: Value, scale: Value) -> Value:
    """Michael, Schucany and Haas (1976), from the larger root, which has no cancellation."""
    z = normal(seed, mean.type)
    y = mean / scale * (z * z * 0.5)
    root = 1 + y + sqrt(y) * sqrt(y + 2)
    return select(uniform(word_at(seed, 0), mean.type) * (1 + root) < 1, mean * root, mean / root)


def vonmises(seed: Word, mu: Value, kappa: Value) -> Value:
    """Best and Fisher (1979), in the tangent of half the angle, which is Cauchy.

    The log of the density over the envelope's is `log(c) + 1 - c`, where their `c`, which is
    `kappa * (r - cos(angle))`, is written from its least value so that nothing cancels.
    """
    type = mu.type
    root = select(kappa < 1e9, sqrt(kappa * kappa + 0.25), kappa)
    least = 0.5 + 0.25 / (kappa + root)
    width, tangent = sqrt(least / (least + 2 * kappa)), Variable(type(0))
    with loop(ATTEMPTS) as attempt:
        t = width * cauchy(word_at(seed, 2 * attempt), type)
        tangent.set(t)
        c = least + 2 * kappa * (t * t / (1 + t * t))
        break_if(~(exponential(word_at(seed, 2 * attempt + 1), type) < c - 1 - log(c)))
    angle = mu + 2 * atan(tangent.get())
    return angle - fl.rint(angle * (0.5 / math.pi)) * (2 * math.pi)
