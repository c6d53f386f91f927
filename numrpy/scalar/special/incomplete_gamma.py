"""The regularized incomplete gamma functions, their inverses, and the chi-square distribution."""

from fractions import Fraction
from functools import cache

from numrpy.scalar import floats as fl
from numrpy.scalar.exponential import exp, log1p
from numrpy.scalar.ir import (
    BOOL,
    Value,
    Variable,
    break_if,
    fma,
    function,
    leave,
    loop,
    relaxed,
    rough_divide,
    select,
    when,
)
from numrpy.scalar.special.basics import INF, NAN, by_precision, epsilon, reciprocal, root
from numrpy.scalar.special.error import ndtri, scaled_tail
from numrpy.scalar.special.gamma import log_gamma_1p, stirling_ratio
from numrpy.scalar.special.tails import (
    Tail,
    alternating_sum,
    continued_fraction,
    cube_root_guess,
    deviance,
    invert,
)
from numrpy.scalar.special.wide import Scaled, Wide, wide_log

__all__: list[str] = []


@cache
def _jacobian_series(count: int) -> list[Fraction]:
    """The Taylor coefficients of `eta / mu`, where `eta**2 / 2 = mu - log(1 + mu)`."""
    mu = [Fraction(0), Fraction(1)]
    for n in range(2, count + 1):  # from mu mu' = eta (1 + mu)
        mu.append(
            mu[n - 1] / (n + 1) - sum(mu[i] * mu[n + 1 - i] for i in range(2, n)) / Fraction(2)
        )
    inverse = [Fraction(1)]
    for n in range(1, count):
        inverse.append(-sum((mu[i + 1] * inverse[n - i] for i in range(1, n + 1)), Fraction(0)))
    return inverse


@relaxed()
def _uniform_correction(a: Value, eta: Value) -> Value:
    """The sum in DLMF 8.12.7, by powers of `eta`, for `a >= 10` and `|eta| <= 1`.

    It is the `S` in `eta / mu = constant + eta S - S' / a`, solved from the highest power down.
    """
    jacobian, r = _jacobian_series(by_precision(a, 13, 29)), reciprocal(a)
    total, next_two = a.type(0), (a.type(0), a.type(0))
    for power in reversed(range(len(jacobian) - 1)):
        coefficient = fma(r * (power + 2), next_two[1], jacobian[power + 1])
        total, next_two = fma(total, eta, coefficient), (coefficient, next_two[0])
    return total


@function
def _gamma_tail(a: Value, x: Value, log_x: Wide) -> Tail:
    """For finite `a > 0` and `x >= 0`."""
    with when((a < 1) & (x < 1)):  # DLMF 8.7.1
        rest = a * alternating_sum(a, lambda k: rough_divide(-x, k))
        size = Scaled(a.type(1), log_x * a + (log1p(rest) - log_gamma_1p(a)))
        leave(Tail(size, BOOL(False), rough_divide(a * exp(-x), 1 + rest)))
    gap = Wide.sum(x, -a)
    # x**a exp(-x) / gamma(a + 1) is exp(-distance) * scale.
    distance, scale = deviance(a, gap, log_x - wide_log(a)), reciprocal(stirling_ratio(a))
    is_upper, factor = x >= a, Variable(a.type(0))
    is_central = (a >= 10) & (distance.high < 0.5 * a) & (x > 0.3 * a) & (x < 2.4 * a)
    with when(is_central), relaxed():  # DLMF 8.12.3
        eta = fl.negate_if(~is_upper, root(rough_divide(2 * distance.high, a)))
        correction = fl.negate_if(~is_upper, _uniform_correction(a, eta))
        factor.set(fma(scale, correction, 0.5 * scaled_tail(root(distance.high))))
    with when(~is_central & is_upper):  # the even part of DLMF 8.9.2, with its terms over x
        r = reciprocal(x)
        fraction = continued_fraction(
            (gap.high + 1) * r, lambda k: (k * r * ((a - k) * r), fma(k, 2, gap.high + 1) * r), 200
        )
        factor.set(select(x > 2.0**100, r, rough_divide(a * scale * r, fraction)))
    with when(~is_central & ~is_upper), relaxed():  # DLMF 8.11.4
        term, total = Variable(a.type(1)), Variable(a.type(0))
        with loop(100) as count:
            term.set(term.get() * rough_divide(x, a + (count + 1).to(a.type)))
            total.set(total.get() + term.get())
            break_if(term.get() < epsilon(a) / 4)
        factor.set(fma(total.get(), scale, scale))
    return Tail(Scaled(factor.get(), -distance), is_upper, rough_divide(a * scale, factor.get()))


@function
def _incomplete_gamma(a: Value, x: Value, upper: bool) -> Value:
    with when((a > 0) & (x > 0) & fl.isfinite(a) & fl.isfinite(x)):
        leave(_gamma_tail(a, x, wide_log(x)).probability(upper))
    limit = select(x > a, float(not upper), a.type(upper))
    return select((a >= 0) & (x >= 0) & (a != x), limit, NAN)


def gammainc(a: Value, x: Value) -> Value:
    return _incomplete_gamma(a, x, False)


def gammaincc(a: Value, x: Value) -> Value:
    return _incomplete_gamma(a, x, True)


@function
def _gamma_quantile(a: Value, p: Value, upper: bool) -> Value:
    def tail_at(t: Wide) -> tuple[Tail, Value]:
        tail = _gamma_tail(a, t.exp(), t)
        return tail, (~tail.is_upper).to(a.type)

    with when((a > 0) & fl.isfinite(a) & (p > 0) & (p < 1)):
        given, other = Wide.of(p), Wide.sum(p.type(1), -p)
        start = cube_root_guess(a, -ndtri(p) if upper else ndtri(p))
        leave(invert(tail_at, start, *((other, given) if upper else (given, other))).exp())
    limit = select(p == float(upper), 0, select(p == float(not upper), INF, a.type(NAN)))
    return select(a >= 0, limit, NAN)


def gammaincinv(a: Value, p: Value) -> Value:
    return _gamma_quantile(a, p, False)


def gammainccinv(a: Value, q: Value) -> Value:
    return _gamma_quantile(a, q, True)


def chdtr(v: Value, x: Value) -> Value:
    return gammainc(v * 0.5, x * 0.5)


def chdtrc(v: Value, x: Value) -> Value:
    return gammaincc(v * 0.5, x * 0.5)


def chdtri(v: Value, q: Value) -> Value:
    return 2 * gammainccinv(v * 0.5, q)
