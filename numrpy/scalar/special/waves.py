"""Airy functions and Fresnel integrals. Their phases grow fast, so they are kept wide."""

import math
from fractions import Fraction

from numrpy.scalar import floats as fl
from numrpy.scalar.exact import PI, series
from numrpy.scalar.ir import Value, fma, function, leave, rough_divide, select, when
from numrpy.scalar.special import coefficients as fits
from numrpy.scalar.special.basics import NAN, by_precision, cospi, epsilon, reciprocal, root, sinpi
from numrpy.scalar.special.wide import Scaled, Wide

__all__: list[str] = []

_AI_0 = 3 ** (-2 / 3) / math.gamma(2 / 3)  # DLMF 9.2.3
_AI_SLOPE_0 = -(3 ** (-1 / 3)) / math.gamma(1 / 3)


def _half_turns(phase: Wide) -> tuple[Value, Value]:
    """The sine and cosine of `pi * phase`."""
    high, low = (part - 2 * fl.rint(part * 0.5) for part in phase.parts())
    return sinpi(high + low), cospi(high + low)


def _maclaurin(x: Value, start: int, derivative: int, reach: float) -> Value:
    """The solution of Airy's equation that begins with `x**start` (DLMF 9.4.1)."""
    skipped = int(start < derivative)

    def coefficient(k: int) -> Fraction:
        powers = range(start + 3, start + 3 * (k + skipped) + 1, 3)
        weight = (start + 3 * (k + skipped)) ** derivative
        return Fraction(weight, math.prod(n * (n - 1) for n in powers))

    total = series(x * x * x, coefficient, reach**3)
    for _ in range(start + 3 * skipped - derivative):
        total = total * x
    return total


@function
def airy(x: Value, growing: bool, derivative: int) -> Value:
    """Bi if `growing`, or else Ai. NaN where `x` is too negative for the phase to be known."""
    reach = 6 if growing else 1.5
    with when((x > -3) & (x < reach)):
        even, odd = (_maclaurin(x, start, derivative, max(reach, 3)) for start in (0, 1))
        weight = math.sqrt(3) if growing else 1
        leave(fma(even, weight * _AI_0, odd * (weight * _AI_SLOPE_0 * (-1 if growing else 1))))
    size = fl.fabs(select(x > 1e4, 1e4, x))
    guess = root(size)
    exact_root = Wide.of(guess) + rough_divide((size - Wide.product(guess, guess)).high, 2 * guess)
    z = exact_root * size * Fraction(2, 3)
    r = reciprocal(z.high)
    scale = (root(guess) if derivative else reciprocal(root(guess))) * (1 / math.sqrt(math.pi))
    with when(x > 0):  # DLMF 9.7.5 to 9.7.8
        if growing:
            far = Scaled(scale * (fits.BI0_FAR, fits.BI1_FAR)[derivative](r), z)
        else:
            scale_down = scale * (-0.5 if derivative else 0.5)
            far = Scaled(scale_down * (fits.AI0_FAR, fits.AI1_FAR)[derivative](r), -z)
        leave(fl.nan_if(fl.isinf(x), far.value()))
    p = (fits.AIRY_P0, fits.AIRY_P1)[derivative](r * r)  # DLMF 9.7.9 to 9.7.12
    q = (fits.AIRY_Q0, fits.AIRY_Q1)[derivative](r * r) * r
    sine, cosine = _half_turns(z * (1 / PI) + (2 * (growing - derivative) - 1) / 4)
    return select(size <= by_precision(x, 5e4, 1e11), scale * fma(p, cosine, -q * sine), NAN)


@function
def fresnel(x: Value, of_cosine: bool) -> Value:
    size, square = fl.fabs(x), x * x
    with when(size < 2):
        near = fits.FRESNEL_C_NEAR if of_cosine else fits.FRESNEL_S_NEAR
        leave((x if of_cosine else x * square) * near(square * square))
    r = reciprocal(size)  # DLMF 7.5.3 and 7.5.4
    fourth = (r * r) * (r * r)
    f, g = fits.FRESNEL_F(fourth), fits.FRESNEL_G(fourth) * (r * r)
    sine, cosine = _half_turns(Wide.product(size * 0.5, size))
    wave = fma(f, sine, -g * cosine) if of_cosine else -fma(f, cosine, g * sine)
    return fl.copysign(select(size > 4 / epsilon(x), 0.5, fma(r, wave, 0.5)), x)
