"""Elementary functions of a complex argument, with C99's branch cuts and special values.

The inverse functions use the formulas of Kahan's "Branch Cuts for Complex Elementary Functions".
"""

import math

from numrpy.scalar import arithmetic, exponential, hyperbolic
from numrpy.scalar import floats as fl
from numrpy.scalar import trigonometric as trig
from numrpy.scalar.complexes import Complex, modulus, nonzero
from numrpy.scalar.exact import LN2, LN10, PI, two_product, two_sum
from numrpy.scalar.ir import U32, Value, Variable, break_if, function, leave, loop, select, when

__all__: list[str] = []

_REPEATED_PRODUCT_LIMIT = 100  # smaller whole exponents multiply out, as in NumPy


def _times(a: Value, b: Value) -> Value:
    """A product in which zero wins over infinity and NaN."""
    zero = fl.negate_if(fl.signbit(a) ^ fl.signbit(b), a.type(0))
    return select(fl.iszero(a) | fl.iszero(b), zero, a * b)


def _exceeds(z: Complex, bound: float) -> Value:
    return (fl.fabs(z.real) > bound) | (fl.fabs(z.imag) > bound)


def _rescaled(z: Complex) -> tuple[Complex, Value]:
    """`z * 4**-k` and `k`, chosen so that its modulus neither overflows nor is subnormal."""
    layout, type = fl.format_of(z.real.type), z.real.type
    huge, tiny = _exceeds(z, 2.0 ** (layout.bias - 2)), ~_exceeds(z, 2.0 ** (60 - layout.bias))
    factor = select(huge, 4.0**-2, select(tiny, 4.0**30, type(1)))
    return z * factor, select(huge, 2, select(tiny, -30, type(0)))


@function
def sqrt(z: Complex) -> Complex:
    x, y = z.parts()
    scaled, k = _rescaled(z)
    large = arithmetic.sqrt((fl.fabs(scaled.real) + modulus(scaled)) * 0.5)
    large = large * select(k > 0, 2.0**2, select(k < 0, 2.0**-30, x.type(1)))
    small = select(fl.iszero(large), 0, fl.fabs(y) / (large + large))
    left = fl.signbit(x)
    result = Complex(select(left, small, large), fl.copysign(select(left, large, small), y))
    return select(fl.isinf(y), Complex(fl.fabs(y), y), result)


def _sum_of_squares(start: Value, x: Value, y: Value) -> Value:
    """`start + x*x + y*y`, accurate even where it nearly cancels."""
    (xx, xx_error), (yy, yy_error) = two_product(x, x), two_product(y, y)
    total, first_error = two_sum(start, xx)
    total, second_error = two_sum(total, yy)
    return total + ((first_error + second_error) + (xx_error + yy_error))


@function
def _log_modulus(z: Complex) -> Value:
    scaled, k = _rescaled(z)
    size = modulus(scaled)
    with when((size > 0.7) & (size < 1.5)):
        leave(0.5 * exponential.log1p(_sum_of_squares(size.type(-1), z.real, z.imag)))
    return exponential.log(size) + k * (2 * LN2)


def log(z: Complex) -> Complex:
    return Complex(_log_modulus(z), trig.atan2(z.imag, z.real))


def log2(z: Complex) -> Complex:
    return log(z) * z.real.type(1 / LN2)


def log10(z: Complex) -> Complex:
    return log(z) * z.real.type(1 / LN10)


def log1p(z: Complex) -> Complex:
    x, y = z.parts()
    far = log(Complex(x + 1, y))
    near = 0.5 * exponential.log1p(_sum_of_squares(x + x, x, y))
    return Complex(select(modulus(z) < 0.5, near, far.real), far.imag)


def _spiral(x: Value, y: Value, factor: float) -> Complex:
    """`factor * exp(x) * (cos y + i sin y)`, finite wherever the result is."""
    split = x > fl.format_of(x.type).bias * LN2
    first = exponential.exp(select(split, x * 0.5, x))
    second = select(split, first, 1) * factor
    real, imag = (_times(_times(part, first), second) for part in (trig.cos(y), trig.sin(y)))
    # Without an angle, only an infinite `x` still decides the modulus.
    no_angle = select(x == math.inf, Complex(x, imag), Complex(y * 0, y * 0))
    vanished = Complex(x.type(0), fl.negate_if(y < 0, x.type(0)))
    return select(fl.isfinite(y), Complex(real, imag), select(x == -math.inf, vanished, no_angle))


@function
def exp(z: Complex) -> Complex:
    return _spiral(z.real, z.imag, 1)


def exp2(z: Complex) -> Complex:
    return exp(z * z.real.type(LN2))


def expm1(z: Complex) -> Complex:
    x, y = z.parts()
    far, half_sine = exp(z), trig.sin(y * 0.5)
    near = exponential.expm1(x) * trig.cos(y) - 2 * half_sine * half_sine
    return Complex(select(fl.fabs(x) < 1, near, far.real - 1), far.imag)


@function
def sinh(z: Complex) -> Complex:
    x, y = z.parts()
    with when(fl.fabs(x) > hyperbolic.ONE_SIDED):
        half = _spiral(fl.fabs(x), y, 0.5)
        leave(Complex(fl.negate_if(fl.signbit(x), half.real), half.imag))
    return Complex(_times(hyperbolic.sinh(x), trig.cos(y)), _times(hyperbolic.cosh(x), trig.sin(y)))


@function
def cosh(z: Complex) -> Complex:
    x, y = z.parts()
    with when(fl.fabs(x) > hyperbolic.ONE_SIDED):
        half = _spiral(fl.fabs(x), y, 0.5)
        leave(Complex(half.real, fl.negate_if(fl.signbit(x), half.imag)))
    return Complex(hyperbolic.cosh(x) * trig.cos(y), _times(hyperbolic.sinh(x), trig.sin(y)))


@function
def tanh(z: Complex) -> Complex:
    x, y = z.parts()
    t = trig.tan(y)
    secant_squared = 1 + t * t
    with when(fl.fabs(x) > hyperbolic.ONE_SIDED):
        imag = 4 * (t / secant_squared) * exponential.exp(-2 * fl.fabs(x))
        vanishes = fl.isinf(x) & ~fl.isfinite(y)
        real = fl.nan_if(fl.isfinite(x) & ~fl.isfinite(y), fl.copysign(1, x))
        leave(Complex(real, select(vanishes, fl.negate_if(y < 0, x.type(0)), imag)))
    s = hyperbolic.sinh(x)
    bottom = 1 + secant_squared * s * s
    real = secant_squared * arithmetic.sqrt(1 + s * s) * s / bottom
    return Complex(select(fl.iszero(x), x, real), select(fl.iszero(y), y, t / bottom))


def sin(z: Complex) -> Complex:
    return sinh(z.times_i()).over_i()


def cos(z: Complex) -> Complex:
    return cosh(z.times_i())


def tan(z: Complex) -> Complex:
    return tanh(z.times_i()).over_i()


def _is_far(z: Complex) -> Value:
    """Whether 1 is lost beside `z`."""
    return _exceeds(z, 1 / fl.format_of(z.real.type).epsilon)


def _roots_beside_one(z: Complex) -> tuple[Complex, Complex, Value]:
    """`sqrt(1 - z)`, `sqrt(1 + z)` and the size of the imaginary part of `asin z` and `acos z`."""
    below, above = sqrt(Complex(1 - z.real, -z.imag)), sqrt(Complex(1 + z.real, z.imag))
    near = hyperbolic.asinh(below.real * above.imag - below.imag * above.real)
    return below, above, select(_is_far(z), _log_modulus(z) + LN2, fl.fabs(near))


@function
def asin(z: Complex) -> Complex:
    x, y = z.parts()
    below, above, height = _roots_beside_one(z)
    run = select(_is_far(z), fl.fabs(y), below.real * above.real - below.imag * above.imag)
    return Complex(select(fl.iszero(x), x, trig.atan2(x, run)), fl.copysign(height, y))


@function
def acos(z: Complex) -> Complex:
    x, y = z.parts()
    below, above, height = _roots_beside_one(z)
    far = _is_far(z)
    angle = trig.atan2(select(far, fl.fabs(y), below.real), select(far, x, above.real))
    angle = select(fl.iszero(x), PI / 2, select(far, angle, angle + angle))
    return Complex(angle, fl.copysign(height, -y))


def asinh(z: Complex) -> Complex:
    return asin(z.times_i()).over_i()


def acosh(z: Complex) -> Complex:
    turned = acos(z)
    return Complex(fl.fabs(turned.imag), fl.copysign(turned.real, z.imag))


@function
def atanh(z: Complex) -> Complex:
    x, y = fl.fabs(z.real), fl.fabs(z.imag)
    gap, epsilon = 1 - x, fl.format_of(x.type).epsilon
    real = 0.25 * exponential.log1p(4 * x / (gap * gap + y * y))
    imag = 0.5 * trig.atan2(y + y, gap * (1 + x) - y * y)
    at_pole = (x == 1) & (y < epsilon)  # y * y would underflow
    real = select(at_pole, 0.5 * (LN2 - exponential.log(y)), real)
    size = modulus(z)
    real = select(_is_far(z), select(fl.isinf(size), 0, x / size / size), real)
    imag = select(_is_far(z) & ~fl.isnan(y) & ~fl.isnan(size), PI / 2, imag)
    return Complex(fl.copysign(select(fl.iszero(x), x, real), z.real), fl.copysign(imag, z.imag))


def atan(z: Complex) -> Complex:
    return atanh(z.times_i()).over_i()


def _whole_power(base: Complex, count: Value) -> Complex:
    """For `count >= 1`. The product starts from a factor, since `1 * inf` has a NaN part."""
    result = [Variable(part) for part in base.parts()]
    square = [Variable(part) for part in base.parts()]
    pending = Variable(count - 1)

    def read(cells: list[Variable]) -> Complex:
        return Complex(cells[0].get(), cells[1].get())

    def write(cells: list[Variable], value: Complex) -> None:
        cells[0].set(value.real)
        cells[1].set(value.imag)

    with loop(_REPEATED_PRODUCT_LIMIT.bit_length()):
        break_if(pending.get() == 0)
        with when((pending.get() & 1) == 1):
            write(result, read(result) * read(square))
        write(square, read(square) * read(square))
        pending.set(pending.get() >> 1)
    return read(result)


@function
def pow(base: Complex, exponent: Complex) -> Complex:
    with when(~nonzero(exponent)):
        leave(base.like(1))
    with when(~nonzero(base)):
        leave(select(exponent.real > 0, base.like(0), base.like(math.nan, math.nan)))
    n = exponent.real
    with when(
        fl.iszero(exponent.imag) & (fl.trunc(n) == n) & (fl.fabs(n) < _REPEATED_PRODUCT_LIMIT)
    ):
        product = _whole_power(base, fl.fabs(n).to(U32))
        leave(select(n < 0, base.like(1) / product, product))
    return exp(exponent * log(base))
