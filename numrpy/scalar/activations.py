"""Activation functions, which keep their relative accuracy in the tail that tends to 0.

Where `exact` is false the result is bound for a narrow float, which hides an exponent's rounding.
"""

import math
from fractions import Fraction

from numrpy.scalar import floats as fl
from numrpy.scalar import reducers
from numrpy.scalar.exact import PI, constant_pair, multiply_pairs, two_product, two_sum
from numrpy.scalar.exponential import exp, expm1, log1p
from numrpy.scalar.ir import Value, fma, function, select
from numrpy.scalar.special.basics import exp_of_pair, reciprocal
from numrpy.scalar.special.error import erfcx

__all__: list[str] = []

# Below -FAR an exponential nears the subnormals, so it is taken SHIFT higher and scaled back last.
FAR, SHIFT = 80, 40
# The tanh form of GELU is x * sigmoid(x * (GELU_LINEAR + GELU_CUBIC * x**2)).
GELU_LINEAR = Fraction(math.isqrt(int(8 / PI * 4**100)), 2**100)
GELU_CUBIC = GELU_LINEAR * Fraction("0.044715")
SATURATED = 800  # past it, every activation here is 0 or x in any precision


def _times_sigmoid(factor: Value, high: Value, low: Value | None = None) -> Value:
    """`factor * sigmoid(high + low)`."""
    is_far, is_negative = high < -FAR, fl.signbit(high)
    exponent = select(is_far, high + SHIFT, -fl.fabs(high))
    small = exp(exponent)
    if low is not None:
        small = fma(small, fl.negate_if(~is_negative, low), small)
    result = factor * select(is_negative, small, 1) * reciprocal(1 + small)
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


@function
def silu(x: Value) -> Value:
    return _times_sigmoid(_floored(x), x)


@function
def gelu(x: Value, exact: bool) -> Value:
    size = fl.fabs(fl.clamp(x, -SATURATED, SATURATED))
    gaussian = exp_of_pair(two_product(size * -0.5, size)) if exact else exp(size * -0.5 * size)
    ratio = 0.5 * erfcx(size * math.sqrt(0.5))
    return select(fl.signbit(x), -(size * ratio * gaussian), x * (1 - ratio * gaussian))


@function
def gelu_tanh(x: Value, exact: bool) -> Value:
    near = fl.clamp(x, -32, 32)  # where the sigmoid is already 0 or 1
    if not exact:
        return _times_sigmoid(_floored(x), near * fma(near * near, GELU_CUBIC, GELU_LINEAR))
    cubic = multiply_pairs(two_product(near, near), constant_pair(GELU_CUBIC, x.type))
    linear = constant_pair(GELU_LINEAR, x.type)
    slope, error = two_sum(cubic[0], linear[0])
    high, low = two_product(slope, near)
    return _times_sigmoid(_floored(x), high, fma(error + cubic[1] + linear[1], near, low))
