"""Discrete distributions, each a function of one seed, in the scalar IR.

A count near a large mean is kept as the mean's integer part and a step from it, and its probability
comes from its deviation (Loader, 2000). So neither loses digits, even in `f32`.
"""

import math
from collections.abc import Callable

from numrpy.random.samplers import ATTEMPTS, gamma, log1p_remainder, word_at
from numrpy.random.variates import exponential, folded, uniform
from numrpy.random.words import Word, full_product
from numrpy.scalar import floats as fl
from numrpy.scalar.arithmetic import sqrt
from numrpy.scalar.exponential import exp, expm1, log, log1p
from numrpy.scalar.ir import (
    F32,
    F64,
    I32,
    I64,
    U32,
    Value,
    Variable,
    break_if,
    builtin,
    fma,
    function,
    leave,
    lookup,
    loop,
    select,
    when,
)

__all__: list[str] = []

# Below the first, a count is found by adding up probabilities; above the second, failures are
# counted. Neither is round, or rounding could switch the method for every element of a call.
_SMALL_MEAN, _EVEN_ODDS = 10.2731, 0.50007
_LOG_FACTORIALS = [math.log(math.factorial(k)) for k in range(16)]
_STIRLING = (1 / 1188, -1 / 1680, 1 / 1260, -1 / 360, 1 / 12)


@function
def integers(seed: Word, low: Value, span: Value) -> Value:
    """`low` to `low + span`, wrapping: the top of the product of the count and a random fraction.

    The fraction has 64 bits for up to 2**32 values, so none is favoured by more than a part in
    2**32, and 128 bits beyond.
    """
    count = seed.like(span) + 1
    if not seed.native:
        return low + full_product(seed, count)[0].value
    with when(span < 2**32):
        bottom = (seed.value & (2**32 - 1)) * count.value
        leave(low + (((seed.value >> 32) * count.value + (bottom >> 32)) >> 32))
    high, rest = full_product(seed, count)
    carry = (rest + full_product(word_at(seed, 0), count)[0]) < rest
    return low + select(count.is_zero(), seed.value, (high + carry).value)


def bernoulli(seed: Word, p: Value) -> Value:
    upper, distance = folded(seed, p.type)
    return select(upper, distance > 1 - p, distance < p)


def geometric(seed: Word, p: Value) -> Value:
    return fl.floor(exponential(seed, p.type) / -log1p(-p)) + 1


@function
def _log_poisson(k: Value, deviation: Value, mean: Value) -> Value:
    """The log of the Poisson probability of `k`, which is `mean + deviation` and not negative."""
    with when(~(k >= len(_LOG_FACTORIALS))):
        place = select(k > 0, k, 0).to(U32)
        leave(select(k > 0, k * log(mean), 0) - mean - lookup(_LOG_FACTORIALS, place, k.type))
    inverse, stirling = 1 / k, k.type(0)
    for coefficient in _STIRLING:
        stirling = fma(stirling, inverse * inverse, coefficient)
    deviance = k * log1p_remainder(-deviation * inverse, 1)
    return deviance - 0.5 * log(k * (2 * math.pi)) - stirling * inverse


def _search(seed: Word, first: Value, ratio: Callable[[Value], Value]) -> Value:
    """Invert a distribution of small mean, where `ratio(k)` is `P(k + 1) / P(k)`."""
    type = first.type
    count, mass, left = Variable(type(0)), Variable(first), Variable(uniform(seed, type))
    with loop(128):
        k, now, rest = count.get(), mass.get(), left.get()
        following = now * ratio(k)
        # What rounding has left over must not run on into the far tail.
        break_if(~((rest >= now) & (following > fl.format_of(type).epsilon / 8)))
        count.set(k + 1)
        mass.set(following)
        left.set(rest - now)
    return count.get()


def _transformed_rejection(
    seed: Word,
    hat: tuple[Value, Value, Value, Value],
    centre: Value,
    limits: tuple[Value, Value],
    log_density: Callable[[Value], Value],
) -> Value:
    """Hörmann's method (1993). The hat is his `a`, `b`, `v_r` and `alpha`."""
    (a, b, certain, height), step = hat, Variable(centre.type(0))
    with loop(ATTEMPTS) as attempt:
        upper, distance = folded(word_at(seed, 2 * attempt), centre.type)
        v = uniform(word_at(seed, 2 * attempt + 1), centre.type)
        reach = (2 * a / distance + b) * (0.5 - distance)
        k = builtin("floor", centre - fl.negate_if(upper, reach))
        with when((k >= limits[0]) & (k <= limits[1])):
            step.set(k)
            break_if((distance >= 0.07) & (v <= certain))
            break_if(log(v * height / (a / (distance * distance) + b)) <= log_density(k))
    return step.get()


@function
def _poisson_parts(seed: Word, mean: Value) -> tuple[Value, Value]:
    """Two whole numbers whose sum is the count."""
    with when(~(mean >= _SMALL_MEAN)):
        leave((mean * 0, _search(seed, exp(-mean), lambda k: mean / (k + 1))))
    base = fl.floor(mean)
    fraction, b = mean - base, 0.931 + 2.53 * sqrt(mean)
    hat = (0.02483 * b - 0.059, b, 0.9277 - 3.6224 / (b - 2), 1.1239 + 1.1328 / (b - 3.4))
    return base, _transformed_rejection(
        seed, hat, fraction + 0.43, (-base, base * 2.0**20),
        lambda k: _log_poisson(base + k, k - fraction, mean),
    )  # fmt: skip


def poisson(seed: Word, mean: Value) -> Value:
    type = I64 if seed.native else I32
    base, step = _poisson_parts(seed, mean)
    top = 2 ** (type.bits - 1)
    fits = base + step < top  # as it does for any valid mean
    return select(fits, select(fits, base, 0).to(type) + select(fits, step, 0).to(type), top - 1)


def negative_binomial(seed: Word, n: Value, p: Value) -> Value:
    return poisson(word_at(seed, 1), gamma(word_at(seed, 0), n) * ((1 - p) / p))


def noncentral_chisquare(seed: Word, df: Value, nonc: Value) -> Value:
    base, step = _poisson_parts(word_at(seed, 0), nonc * 0.5)
    return 2 * gamma(word_at(seed, 1), df * 0.5 + (base + step))


def noncentral_f(seed: Word, dfnum: Value, dfden: Value, nonc: Value) -> Value:
    top = noncentral_chisquare(word_at(seed, 0), dfnum, nonc) / dfnum
    return top / (2 * gamma(word_at(seed, 1), dfden * 0.5) / dfden)


@function
def _binomial(seed: Word, n: Value, p: Value) -> Value:
    """For `p` up to `_EVEN_ODDS`."""
    trials = n.to(p.type)
    mean = trials * p
    with when(~(mean >= _SMALL_MEAN)):
        odds = p / (1 - p)
        count = _search(seed, exp(trials * log1p(-p)), lambda k: (trials - k) / (k + 1) * odds)
        leave(count.to(n.type))
    base = fl.floor(mean)
    fraction, spread, others = mean - base, sqrt(mean * (1 - p)), trials - base

    def log_weight(k: Value) -> Value:
        successes = _log_poisson(base + k, k - fraction, mean)
        return successes + _log_poisson(others - k, fraction - k, trials - mean)

    b, at_mode = 1.15 + 2.53 * spread, log_weight(fl.floor(fraction + p))
    hat = (0.0248 * b - 0.0873 + 0.01 * p, b, 0.92 - 4.2 / b, (2.83 + 5.1 / b) * spread)
    step = _transformed_rejection(
        seed, hat, fraction + 0.5, (-base, others), lambda k: log_weight(k) - at_mode
    )
    return base.to(n.type) + step.to(n.type)


def binomial(seed: Word, n: Value, p: Value) -> Value:
    count = _binomial(seed, n, select(p > _EVEN_ODDS, 1 - p, p))
    return select(p > _EVEN_ODDS, n - count, count)


def hypergeometric(seed: Word, ngood: Value, nbad: Value, nsample: Value) -> Value:
    """Stadlober's ratio of uniforms (1989), for the smallest cell of the two-by-two table."""
    type, everything = F64 if seed.native else F32, ngood + nbad
    mostly_good, most_taken = ngood > nbad, nsample > everything - nsample
    rare, taken = (
        select(mostly_good, nbad, ngood),
        select(most_taken, everything - nsample, nsample),
    )
    few, drawn, total = (x.to(type) for x in (rare, taken, select(everything > 1, everything, 2)))
    mean, beyond = few * (drawn / total), (1 - few / total) * (1 - drawn / total)
    base = fl.floor(mean)
    fraction = mean - base

    def log_weight(k: Value) -> Value:
        cells = [(type(0), 1), (few, -1), (drawn, -1), (total - few - drawn, 1)]
        first, *rest = (
            _log_poisson(start + sign * (base + k), sign * (k - fraction), start + sign * mean)
            for start, sign in cells
        )
        return sum(rest, first)

    variance = mean * beyond * (total / (total - 1))
    width = math.sqrt(8 / math.e) * sqrt(variance + 0.5) + (3 - math.sqrt(12 / math.e))
    at_mode = log_weight(fl.floor(fraction + (few + drawn + 1 - 2 * mean) / (total + 2)))
    highest, step = select(few < drawn, few, drawn) - base, Variable(type(0))
    with loop(ATTEMPTS) as attempt:
        u, v = (uniform(word_at(seed, 2 * attempt + n), type) for n in range(2))
        k = fl.floor(fraction + 0.5 + width * (v - 0.5) / (1 - u))
        with when((k >= -base) & (k <= highest)):
            step.set(k)
            break_if(~(2 * log(1 - u) > log_weight(k) - at_mode))
    count = base.to(ngood.type) + step.get().to(ngood.type)
    count = select(mostly_good, taken - count, count)
    return select(most_taken, ngood - count, count)


def zipf(seed: Word, a: Value) -> Value:
    """Devroye's rejection from a Pareto (1986), cut off where the counts leave the integers."""
    type, excess, count = a.type, a - 1, Variable(a.type(1))
    reach = -expm1(-excess * (math.log(2) * (63 if seed.native else 31)))
    at_one = -expm1(-excess * math.log(2))
    with loop(ATTEMPTS) as attempt:
        upper, distance = folded(word_at(seed, 2 * attempt), type)
        log_tail = select(upper, log(fma(distance, reach, 1 - reach)), log1p(-distance * reach))
        k = fl.floor(exp(-log_tail / excess))
        count.set(k)
        v = uniform(word_at(seed, 2 * attempt + 1), type)
        break_if(v * k * -expm1(-excess * log1p(1 / k)) <= at_one)
    return count.get()


def logseries(seed: Word, p: Value) -> Value:
    """Kemp's mixture of geometric counts (1981)."""
    log_rest = log1p(-p) * uniform(word_at(seed, 0), p.type)
    log_ratio = select(log_rest < -0.5, log1p(-exp(log_rest)), log(-expm1(log_rest)))
    return fl.floor(exponential(seed, p.type) / -log_ratio) + 1
