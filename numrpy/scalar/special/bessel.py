"""Bessel functions of orders 0 and 1: series near 0, and fits in `1 / x` beyond."""

import math
from fractions import Fraction

from numrpy.scalar import floats as fl
from numrpy.scalar.exact import PI, leading_bits, series
from numrpy.scalar.exponential import exp, log
from numrpy.scalar.ir import U32, Value, builtin, fma, function, leave, relaxed, select, when
from numrpy.scalar.special import coefficients as fits
from numrpy.scalar.special.basics import INF, NAN, by_precision, reciprocal, root
from numrpy.scalar.trigonometric import reduce_angle, short_sincos

__all__: list[str] = []


def _times_power(x: Value, order: int, value: Value) -> Value:
    return x * value if order else value


def _with_parity(x: Value, order: int, value: Value) -> Value:
    return fl.negate_if(fl.signbit(x), value) if order else value


@relaxed()
def _first_kind_near(x: Value, order: int) -> Value:
    square = x * x
    curve = (fits.J0_NEAR, fits.J1_NEAR)[order](square)
    return _times_power(x, order, fma(square, curve, 0.5**order))


@function
def _angle(x: Value) -> tuple[Value, Value]:
    """`reduce_angle` with an absolute error of an ulp of 1, which is all that a wave needs."""
    count_bits = by_precision(x, 8, 20)
    with when(~(x <= 2**count_bits)):
        quadrant, rest, _ = reduce_angle(select(fl.isfinite(x), x, 0))
        leave((quadrant, fl.nan_if(~fl.isfinite(x), rest)))
    count = builtin("rint", x * (2 / PI))
    head = leading_bits(PI / 2, fl.format_of(x.type).precision - count_bits)
    return count.to(U32), fma(count, head - PI / 2, fma(count, -head, x))


@relaxed()
def _diagonals(x: Value) -> tuple[Value, Value]:
    """`sqrt(2)` times the cosine and the sine of `x - pi/4`, for positive `x`."""
    quadrant, r = _angle(x)
    sine, cosine = short_sincos(r)
    along, across = sine + cosine, sine - cosine
    is_odd, is_opposite = (quadrant & 1) == 1, (quadrant & 2) == 2
    along, across = select(is_odd, -across, along), select(is_odd, along, across)
    return fl.negate_if(is_opposite, along), fl.negate_if(is_opposite, across)


@relaxed()
def _hankel(x: Value, order: int) -> tuple[Value, Value]:
    """J and Y by DLMF 10.17.3, for `x >= 5`. No phase is subtracted from `x`: that would round."""
    scale = reciprocal(root(x))
    r = scale * scale
    p = (fits.HANKEL_P0, fits.HANKEL_P1)[order](r * r)
    q = (fits.HANKEL_Q0, fits.HANKEL_Q1)[order](r * r) * r
    along, across = _diagonals(x)
    if order:
        along, across = across, -along
    scale = scale * (1 / math.sqrt(math.pi))
    return scale * fma(p, along, -q * across), scale * fma(p, across, q * along)


@function
def first_kind(x: Value, order: int) -> Value:
    with when(fl.fabs(x) < 5):
        leave(_first_kind_near(x, order))
    return _with_parity(x, order, _hankel(fl.fabs(x), order)[0])


@function
@relaxed()
def second_kind(x: Value, order: int) -> Value:
    with when(x < 5):  # DLMF 10.8.1
        singular = log(x) * _first_kind_near(x, order)
        singular = singular - reciprocal(x) if order else singular
        regular = _times_power(x, order, (fits.Y0_NEAR, fits.Y1_NEAR)[order](x * x))
        leave(select(fl.iszero(x), -INF, fma(singular, 2 / math.pi, regular)))
    return _hankel(x, order)[1]


@relaxed()
def _growing_near(x: Value, order: int, reach: float) -> Value:
    """DLMF 10.25.2."""

    def coefficient(k: int) -> Fraction:
        return Fraction(1, 2 ** (2 * k + order) * math.factorial(k) * math.factorial(k + order))

    return _times_power(x, order, series(x * x, coefficient, reach**2))


@function
def growing(x: Value, order: int, scaled: bool) -> Value:
    """I, or with `scaled` its product with `exp(-|x|)`."""
    size = fl.fabs(x)
    with when(size < 8):
        near = _growing_near(x, order, 8)
        leave(near * exp(-size) if scaled else near)
    with relaxed():
        scale = reciprocal(root(size))
        far = scale * (fits.I0_FAR, fits.I1_FAR)[order](scale * scale)
    if scaled:
        return _with_parity(x, order, select(fl.isinf(x), 0, far))
    half = exp(size * 0.5)  # the whole overflows a little before the result does
    return _with_parity(x, order, half * far * half)


@function
@relaxed()
def decaying(x: Value, order: int, scaled: bool) -> Value:
    """K, or with `scaled` its product with `exp(x)`."""
    with when(x < 2):  # DLMF 10.31.1
        singular = (log(x) - math.log(2)) * _growing_near(x, order, 2)
        regular = _times_power(x, order, (fits.K0_NEAR, fits.K1_NEAR)[order](x * x))
        near = regular + (singular + reciprocal(x) if order else -singular)
        near = select(fl.iszero(x), INF, select(x < 0, NAN, near))
        leave(near * exp(x) if scaled else near)
    scale = select(fl.isinf(x), 0, reciprocal(root(x)))
    far = scale * (fits.K0_FAR, fits.K1_FAR)[order](scale * scale)
    return far if scaled else far * exp(-x)
