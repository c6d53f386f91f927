"""Gauss's and Kummer's hypergeometric functions. Each tries its transformations in turn."""

from numrpy.scalar import floats as fl
from numrpy.scalar.ir import (
    BOOL,
    Value,
    Variable,
    Variables,
    break_if,
    function,
    leave,
    loop,
    rough_divide,
    select,
    when,
)
from numrpy.scalar.special.basics import INF, NAN, by_precision, epsilon, is_odd, is_pole, larger
from numrpy.scalar.special.continuation import Equation, solve
from numrpy.scalar.special.gamma import gammasgn, scaled_gamma
from numrpy.scalar.special.wide import Scaled, Wide

__all__: list[str] = []

_LARGEST_PARAMETER = 1e5  # beyond it, a prefactor's logarithm has too few digits


def _unknown(like: Value) -> Scaled:
    return Scaled(like.type(NAN), Wide.of(like.type(0)))


def _gamma_quotient(above: list[Wide], below: list[Wide]) -> Scaled:
    """In a loop, so that the code holds one gamma function. A pole below gives 0."""
    arguments = [*above, *below]
    type = arguments[0].high.type
    product = Variables(Scaled(type(1), Wide.of(type(0))))
    with loop(len(arguments)) as count:
        argument = arguments[0]
        for index, other in enumerate(arguments[1:], 1):
            argument = select(count == index, other, argument)
        factor = scaled_gamma(argument)
        inverse = select(argument.is_pole(), Scaled(type(0), Wide.of(type(0))), factor.inverse())
        product.set(product.get() * select(count < len(above), factor, inverse))
    return product.get()


@function
def gauss_series(a: Wide, b: Wide, c: Wide, x: Wide, gap: Wide) -> Scaled:
    """For `x = 1 - gap < 1`, or any `x` if the function is rational."""
    is_polynomial = Equation(a, b, c).terminates()
    is_negative, log_gap = x.high < 0, gap.log()
    result = Variables(_unknown(x.high))
    with loop(4) as count:
        attempt = count + ((gap.high < 0) & ~is_polynomial).to(count.type)
        # DLMF 15.8.1: Pfaff's two transformations for x < 0, and else none, or Euler's.
        is_plain, is_second = (attempt == 0) & is_polynomial, (attempt & 1) == 1
        is_pfaff = is_negative & ~is_plain
        equation = Equation(select(is_second, c - a, a), select(is_second ^ is_pfaff, c - b, b), c)
        power = select(is_pfaff, -select(is_second, b, a), c - a - b)
        end = select(is_pfaff, -x / gap, x)
        end_gap = select(is_pfaff, gap.like(1) / gap, gap)
        start = select(equation.terminates(), INF, x.high.type(0.75))
        found = solve(equation, end, end_gap, select(attempt < 2, start, equation.gentle_start()))
        exponent = found.exponent + select(is_pfaff | is_second, power * log_gap, gap.like(0))
        flips = is_second & (gap.high < 0) & is_odd(power.high)
        result.set(Scaled(fl.negate_if(flips, found.factor), exponent))
        break_if(~fl.isnan(found.factor) | c.is_pole() | (gap.high <= 0))
    return result.get()


def _is_moderate(*parameters: Value) -> Value:
    result = BOOL(True)
    for parameter in parameters:
        result = result & (fl.fabs(parameter) <= _LARGEST_PARAMETER)
    return result


def _ends_before_pole(a: Value, c: Value) -> Value:
    return is_pole(a) & (a >= c)


@function
def hyp2f1(a: Value, b: Value, c: Value, x: Value) -> Value:
    with when(fl.isnan(a) | fl.isnan(b) | fl.isnan(c) | fl.isnan(x)):
        leave(x.type(NAN))
    with when((x == 0) | (((a == 0) | (b == 0)) & (c != 0))):
        leave(x.type(1))
    is_polynomial, excess = is_pole(a) | is_pole(b), Wide.sum(c, -a) - b
    meets_pole = is_pole(c) & ~_ends_before_pole(a, c) & ~_ends_before_pole(b, c)
    is_rational = (Wide.sum(c, -a).is_pole() | Wide.sum(c, -b).is_pole()) & excess.is_whole()
    diverges = ((x > 1) & ~is_rational) | ((x == 1) & (excess.high <= 0))
    with when(meets_pole | (diverges & ~is_polynomial)):
        leave(x.type(INF))
    with when(~_is_moderate(a, b, c) | (fl.fabs(x) > by_precision(x, 2.0**90, 2.0**900))):
        leave(x.type(NAN))
    with when((x == 1) & (excess.high > 0) & ~is_pole(c)):  # DLMF 15.4.20
        leave(_gamma_quotient([Wide.of(c), excess], [Wide.sum(c, -a), Wide.sum(c, -b)]).value())
    gap = Wide.sum(x.type(1), -x)
    return gauss_series(Wide.of(a), Wide.of(b), Wide.of(c), Wide.of(x), gap).value()


def _asymptotic(a: Wide, b: Value, z: Value) -> Scaled:
    """`exp(-z) M(a, b, z)` by DLMF 13.7.1, or NaN if that series is slow or cancels."""
    term, total, largest = Variables(a.like(1)), Variables(a.like(1)), Variable(z.type(1))

    def has_settled() -> Value:
        return fl.fabs(term.get().high) <= epsilon(z) / 16 * fl.fabs(total.get().high)

    with loop(200) as count:
        k = count.to(z.type)
        term.set(term.get() * ((b - a + k) * (k + 1 - a) / (k + 1) / z))
        total.set(total.get() + term.get())
        largest.set(larger(largest.get(), fl.fabs(term.get().high)))
        break_if(has_settled())
    is_found = has_settled() & (rough_divide(largest.get(), fl.fabs(total.get().high)) < 2.0**16)
    power = Scaled(select(is_found, total.get().high, NAN), (a - b) * Wide.of(z).log())
    return _gamma_quotient([Wide.of(b)], [a]) * power


@function
def hyp1f1(a: Value, b: Value, x: Value) -> Value:
    with when(fl.isnan(a) | fl.isnan(b) | fl.isnan(x)):
        leave(x.type(NAN))
    with when(is_pole(b) & ~(_ends_before_pole(a, b) & (a < 0))):
        leave(x.type(INF))
    with when((a == 0) | (x == 0)):
        leave(x.type(1))
    with when(~_is_moderate(a, b) | (x == -INF)):
        leave(x.type(NAN))
    # Kummer's transformation, DLMF 13.2.39, makes the argument positive.
    is_negative, z = x < 0, fl.fabs(x)
    with when((x > 1e7) & ~is_pole(a)):
        leave(gammasgn(a) * gammasgn(b) * INF)
    upper, zero = select(is_negative, Wide.sum(b, -a), Wide.of(a)), Wide.of(x.type(0))
    is_far = z > larger(16 * larger(fl.fabs(upper.high), fl.fabs(b)), by_precision(x, 512, 4096))
    with when(is_far & ~upper.is_pole() & ~is_pole(b)):
        far = _asymptotic(upper, b, z) * Scaled(x.type(1), select(is_negative, zero, Wide.of(z)))
        with when(~fl.isnan(far.factor)):
            leave(far.value())
    result = Variables(_unknown(x))
    with loop(2) as attempt:
        is_plain = ~is_negative | ((attempt == 0) & is_pole(a))
        equation = Equation(select(is_plain, Wide.of(a), upper), None, Wide.of(b))
        start = select(attempt == 0, INF, equation.gentle_start())
        found = solve(equation, Wide.of(select(is_plain, x, z)), zero, start)
        result.set(found * Scaled(x.type(1), select(is_plain, zero, Wide.of(x))))
        break_if(~fl.isnan(found.factor) | is_pole(b))
    return result.get().value()
