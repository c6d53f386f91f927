"""Legendre functions and spherical harmonics.

All rest on `F(m - n, m + n + 1; m + 1; (1 - x) / 2)` (DLMF 14.3.4), which for a whole degree `n`
comes from a recurrence. That runs wide, since its error grows as `n**2` near `x = 1`.
"""

import math

from numrpy.scalar import floats as fl
from numrpy.scalar.complexes import Complex
from numrpy.scalar.exact import LN2
from numrpy.scalar.ir import (
    Value,
    Variable,
    Variables,
    break_if,
    function,
    leave,
    loop,
    select,
    when,
)
from numrpy.scalar.special.basics import INF, NAN, by_precision, is_odd, is_whole, root
from numrpy.scalar.special.gamma import positive_gamma, scaled_gamma
from numrpy.scalar.special.hypergeometric import gauss_series
from numrpy.scalar.special.wide import Scaled, Wide
from numrpy.scalar.trigonometric import reduce_angle, sincos

__all__: list[str] = []

MAX_DEGREE = 10_000
_RESCALE = 40  # binary places


@function
def _by_recurrence(m: Value, degree: Value, x: Wide) -> Scaled:
    """DLMF 14.10.3, upwards from `n = m`."""
    previous, current = Variables(x.like(0)), Variables(x.like(1))
    reached, shift = Variable(m), Variable(m.type(0))
    with loop(MAX_DEGREE):
        n, last = reached.get(), current.get()
        break_if(~(n < degree))
        new = (x * last * (2 * n + 1) - previous.get() * (n - m)) / (n + m + 1)
        size = fl.fabs(new.high) + fl.fabs(last.high)
        is_large, is_small = size > 2.0**_RESCALE, size < 2.0**-_RESCALE
        factor = select(is_large, 2.0**-_RESCALE, select(is_small, 2.0**_RESCALE, m.type(1)))
        shift.set(shift.get() + (is_large.to(m.type) - is_small.to(m.type)) * _RESCALE)
        previous.set(last.scaled(factor))
        current.set(new.scaled(factor))
        reached.set(n + 1)
    factor = select(reached.get() == degree, current.get().high, NAN)
    return Scaled(factor, Wide.constant(LN2, m.type) * shift.get())


def _series(m: Value, degree: Wide, x: Value, whole: bool) -> Scaled:
    """`whole` says that every degree is, which leaves the long hypergeometric code out."""
    result = Variables(Scaled(x.type(NAN), Wide.of(x.type(0))))
    with when(degree.is_whole() & (degree.high <= MAX_DEGREE)):
        result.set(_by_recurrence(m, degree.high, Wide.of(x)))
    if not whole:
        with when(~degree.is_whole() & (degree.high <= MAX_DEGREE) & (x > -1)):
            z, gap = (Wide.sum(x.type(1), each).scaled(0.5) for each in (-x, x))
            result.set(gauss_series(m - degree, degree + (m + 1), Wide.of(m + 1), z, gap))
    return result.get()


def _mirrored(degree: Value) -> Wide:
    """DLMF 14.9.5."""
    return select(degree < -0.5, Wide.sum(-degree, degree.type(-1)), Wide.of(degree))


def _sine_power(m: Value, log_sine: Wide) -> Scaled:
    """`(sine / 2)**m / m!`, for `m > 0`."""
    return positive_gamma(Wide.of(m + 1)).inverse() * Scaled(m.type(1), (log_sine - LN2) * m)


def eval_legendre(n: Value, x: Value, whole: bool) -> Value:
    degree = _mirrored(n)
    result = _series(x.type(0), degree, x, whole).value()
    is_polynomial = degree.is_whole() & (degree.high <= MAX_DEGREE)
    overflow = fl.negate_if(is_odd(degree.high) & (x < 0), x.type(INF))
    result = select(is_polynomial & fl.isnan(result) & (fl.fabs(x) > 1), overflow, result)
    return select(~is_whole(n) & ~fl.isnan(n) & (x <= -1), INF, result)


def lpmv(m: Value, v: Value, x: Value, whole: bool) -> Value:
    return _associated(m, v, x, whole)


@function
def _associated(order: Value, v: Value, x: Value, whole: bool) -> Value:
    m, degree = fl.fabs(order), _mirrored(v)
    with when(~is_whole(order) | ~(m <= MAX_DEGREE) | fl.isnan(v) | fl.isnan(x)):
        leave(x.type(NAN))
    with when(degree.is_whole() & (m > degree.high)):
        leave(select((order > 0) & (fl.fabs(x) <= 1), 0, x.type(NAN)))
    with when(~degree.is_whole() & (x == -1)):
        leave(select(m == 0, -INF, x.type(INF)))
    series = _series(m, degree, x, whole)
    with when(m == 0):
        leave(series.value())
    log_sine = (Wide.sum(x.type(1), -x) * Wide.sum(x.type(1), x)).log().scaled(0.5)
    result = series * _sine_power(m, log_sine)
    rising = positive_gamma(degree + (m + 1)) * scaled_gamma(degree + (1 - m)).inverse()
    result = select(order > 0, result * rising * select(is_odd(m), -1, x.type(1)), result)
    return select(fl.fabs(x) < 1, result.value(), select(fl.fabs(x) == 1, 0, x.type(NAN)))


def _wide_sincos(angle: Value) -> tuple[Wide, Wide]:
    """The magnitude of the sine, and the cosine."""
    quadrant, *parts = reduce_angle(fl.fabs(angle))
    r = Wide(*parts)
    square, terms = r * r, by_precision(angle, 8, 14)
    odd, even = Variables(r.like(1)), Variables(r.like(1))
    with loop(terms) as count:
        k = 2 * (terms - count).to(angle.type)
        odd.set(1 - odd.get() * square / (k * (k + 1)))
        even.set(1 - even.get() * square / (k * (k - 1)))
    swaps = (quadrant & 1) == 1
    sine, cosine = odd.get() * r, even.get()
    sine, cosine = select(swaps, cosine, sine), select(swaps, sine, cosine)
    return abs(sine), select(((quadrant + 1) & 2) == 2, -cosine, cosine)


@function
def sph_harm_y(n: Value, order: Value, theta: Value, phi: Value) -> Complex:
    """DLMF 14.30.1."""
    m, type = fl.fabs(order), theta.type
    with when(~(is_whole(n) & is_whole(m) & (n <= MAX_DEGREE) & fl.isfinite(theta))):
        leave(Complex(type(NAN), type(NAN)))
    with when(m > n):
        leave(Complex(type(0), type(0)))
    sine, cosine = _wide_sincos(theta)
    size = Variables(_by_recurrence(m, n, cosine) * root((2 * n + 1) * (0.25 / math.pi)))
    with when(m > 0):
        rising = positive_gamma(Wide.of(n + m + 1)) * positive_gamma(Wide.of(n - m + 1)).inverse()
        norm = Scaled(root(rising.factor), rising.exponent.scaled(0.5))
        sign = select(fl.iszero(sine.high), 0, select((order > 0) & is_odd(m), -1, type(1)))
        log_sine = select(fl.iszero(sine.high), sine, sine.log())
        size.set(size.get() * _sine_power(m, log_sine) * norm * sign)
    amplitude, phase = size.get().value(), Wide.product(order, phi)
    (sin_high, cos_high), (sin_low, cos_low) = sincos(phase.high), sincos(phase.low)
    real, imag = cos_high * cos_low - sin_high * sin_low, sin_high * cos_low + cos_high * sin_low
    return Complex(amplitude * real, amplitude * imag)
