"""Activation functions, which keep their relative accuracy in the tail that tends to 0.

The rough forms, for results that will be 16-bit, are within 1e-5 and several times shorter. That
matters most in a product's epilogue, where nothing else hides them.
"""

import math
from collections.abc import Callable
from fractions import Fraction

from numrpy.scalar import floats as fl
from numrpy.scalar import reducers
from numrpy.scalar.exact import LN2, PI, constant_pair, multiply_pairs, two_product, two_sum
from numrpy.scalar.exponential import exp, expm1, log1p
from numrpy.scalar.ir import Value, builtin, fma, function, select
from numrpy.scalar.special.basics import exp_of_pair, reciprocal
from numrpy.scalar.special.coefficients import ERFCX
from numrpy.scalar.special.fits import Fit

__all__: list[str] = []

# Below -FAR an exponential nears the subnormals, so it is taken SHIFT higher and scaled back last.
FAR, SHIFT = 80, 40
# The tanh form of GELU is x * sigmoid(x * (GELU_LINEAR + GELU_CUBIC * x**2)).
GELU_LINEAR = Fraction(math.isqrt(int(8 / PI * 4**100)), 2**100)
GELU_CUBIC = GELU_LINEAR * Fraction("0.044715")
SATURATED = 800  # past it, every activation here is 0 or x in any precision


@function
def quick_exp2(x: Value) -> Value:
    """Of a `float32` that is not positive. It may be 0 where the true value is subnormal."""
    return fl.nan_if(fl.isnan(x), select(x > -126, builtin("exp2", x), 0))


@function
def quick_reciprocal(x: Value) -> Value:
    return reciprocal(x)


def _roughly_times_sigmoid(factor: Value, z: Value) -> Value:
    root = quick_exp2(fl.fabs(z) * (-1 / (2 * LN2)))  # which stays normal where its square does not
    part = select(fl.signbit(z), root, 1)
    return (factor * part) * (part * quick_reciprocal(fma(root, root, 1)))


def _times_sigmoid(factor: Value, high: Value, low: Value | None = None) -> Value:
    """`factor * sigmoid(high + low)`."""
    is_far, is_negative = high < -FAR, fl.signbit(high)
    exponent = select(is_far, high + SHIFT, -fl.fabs(high))
    small = exp(exponent)
    if low is not None:
        small = fma(small, fl.negate_if(~is_negative, low), small)
    result = factor * select(is_negative, small, 1) * quick_reciprocal(1 + small)
    return select(is_far, result * math.exp(-SHIFT), result)


def _floored(x: Value) -> Value:
    """So that -inf times a factor of 0 is not NaN."""
    return select(x < -SATURATED, -SATURATED, x)


def relu(x: Value) -> Value:
    return reducers.maximum(x, x.type(0))  # type: ignore[no-any-return]


def leaky_relu(x: Value, slope: Value) -> Value:
    return select(x > 0, x, x * slope)


def elu(x: Value, alpha: Value) -> Value:
    return select(x > 0, x, expm1(x) * alpha)


def softplus(x: Value, beta: Value, threshold: Value) -> Value:
    high, low = two_product(x, beta)
    smooth = relu(high) + log1p(exp_of_pair((-fl.fabs(high), fl.negate_if(high > 0, low))))
    return select(high > threshold, x, smooth / beta)


@function
def sigmoid(x: Value) -> Value:
    return _times_sigmoid(x.type(1), x)


def rough_sigmoid(x: Value) -> Value:
    return _roughly_times_sigmoid(x.type(1), x)


@function
def silu(x: Value) -> Value:
    return _times_sigmoid(_floored(x), x)


def rough_silu(x: Value) -> Value:
    return _roughly_times_sigmoid(_floored(x), x)


def _gelu_from(x: Value, fit: Fit, times_gaussian: Callable[[Value, Value], Value]) -> Value:
    """`relu(x) - |x| * ndtr(-|x|)`. The Gaussian is the last factor, since it underflows first."""
    size = select(fl.fabs(x) > SATURATED, SATURATED, fl.fabs(x))
    r = quick_reciprocal(fma(size, math.sqrt(0.5), 4))  # erfcx(size / sqrt 2) is r * fit(r)
    return select(fl.signbit(x), -0.0, x) - times_gaussian(size * 0.5 * (r * fit(r)), size)


@function
def gelu(x: Value) -> Value:
    return _gelu_from(x, ERFCX, lambda y, size: y * exp_of_pair(two_product(size * -0.5, size)))


def rough_gelu(x: Value) -> Value:
    def times_gaussian(y: Value, size: Value) -> Value:
        root = quick_exp2(size * size * (-1 / (4 * LN2)))
        return y * root * root

    return _gelu_from(x, ERFCX._replace(series=ERFCX.series[:9]), times_gaussian)


@function
def gelu_tanh(x: Value) -> Value:
    near = fl.clamp(x, -32, 32)  # where the sigmoid is already 0 or 1
    cubic = multiply_pairs(two_product(near, near), constant_pair(GELU_CUBIC, x.type))
    linear = constant_pair(GELU_LINEAR, x.type)
    slope, error = two_sum(cubic[0], linear[0])
    high, low = two_product(slope, near)
    return _times_sigmoid(_floored(x), high, fma(error + cubic[1] + linear[1], near, low))


def rough_gelu_tanh(x: Value) -> Value:
    return _roughly_times_sigmoid(_floored(x), x * fma(x * x, GELU_CUBIC, GELU_LINEAR))
