"""Arithmetic, selection and the elementary functions.

At a tie the operands share the gradient equally, and at the corner of `abs` or `hypot` it is 0.
"""

import math
from typing import Any

from numrpy import dtypes as dt
from numrpy.autograd.batching import BatchedCall, batch_rule
from numrpy.autograd.registry import ZERO, general, multilinear, plain_slopes, slopes
from numrpy.core.tensor import Tensor
from numrpy.nn.activations import sigmoid
from numrpy.ops import products
from numrpy.ops.arithmetic import abs, conj, copysign, floor_divide, negative, pow, sign
from numrpy.ops.elementary import cos, cosh, exp, hypot, log, sin, sinh, sqrt
from numrpy.ops.parts import imaginary_part, real_part
from numrpy.ops.selection import where

__all__: list[str] = []

_LN2, _LN10 = math.log(2), math.log(10)


def conjugated(x: Any) -> Any:
    return products.conjugated(x) if isinstance(x, Tensor) else x.conjugate()


def quotient(a: Any, b: Tensor) -> Tensor:
    """`a / b`, and 0 with finite derivatives where `b` is 0."""
    is_zero = b == 0
    return where(is_zero, 0, a / where(is_zero, 1, b))


@batch_rule("map")
def _map(batched: BatchedCall) -> Any:
    return batched.run(*batched.aligned(batched.call.result.ndim))


plain_slopes("add", lambda g: g, lambda g: g)
plain_slopes("subtract", lambda g: g, lambda g: negative(g))
plain_slopes("positive astype _assign _copy", lambda g: g)
plain_slopes("negative", lambda g: negative(g))
plain_slopes("where", ZERO, lambda g, a: where(a, g, 0), lambda g, a: where(a, 0, g))
plain_slopes("nextafter", lambda g: g, ZERO)
general("floor ceil trunc round floor_divide", ZERO, ZERO)

multilinear("multiply", lambda g, b: g * conjugated(b), lambda g, a: g * conjugated(a))
multilinear("conj", lambda g: conj(g))
multilinear("_real", lambda g: g)
multilinear("_imag", lambda g: g * 1j)
general("_complex", lambda g: real_part(g), lambda g: imaginary_part(g))

slopes("divide", lambda g, b: g / b, lambda g, b, y: -g * (y / b))
slopes("remainder", lambda g: g, lambda g, a, b: -g * floor_divide(a, b))
slopes("fma", lambda g, b: g * b, lambda g, a: g * a, lambda g: g)
slopes("add_mul", lambda g, c: g * c, lambda g, c: g * c, lambda g, a, b: g * (a + b))
slopes("square", lambda g, a: g * (2 * a))
slopes("reciprocal", lambda g, y: -g * y * y)
slopes("copysign", lambda g, a, b: g * sign(a) * copysign(1, b), ZERO)


slopes(
    "pow",
    lambda g, a, b: g * b * pow(a, where((b == 0) & (a == 0), 1, b) - 1),
    lambda g, a, y: g * y * log(where(a == 0, 1, a)),
)


def _abs(g: Tensor, a: Tensor) -> Tensor:
    return g * sign(a)


def _sign(g: Tensor, a: Tensor, y: Tensor) -> Tensor | None:
    if a.dtype not in dt.COMPLEX:
        return None
    return y * 1j * quotient(imaginary_part(g * conj(y)), abs(a))


general("abs", _abs)
general("sign", _sign)


def winners_share(g: Tensor, wins: Tensor, ties: Tensor) -> Tensor:
    return where(wins, g, where(ties, g * 0.5, 0))


def _is_ahead(a: Tensor, b: Tensor) -> Tensor:
    """A NaN is what comes out, so it takes the gradient."""
    return (a > b) | (a != a)


general(
    "maximum",
    lambda g, a, b: winners_share(g, _is_ahead(a, b), a == b),
    lambda g, a, b: winners_share(g, _is_ahead(b, a), a == b),
)
general(
    "minimum",
    lambda g, a, b: winners_share(g, (a < b) | (a != a), a == b),
    lambda g, a, b: winners_share(g, (b < a) | (b != b), a == b),
)
slopes(
    "clip",
    lambda g, a, b, c: where((a < b) | (a > c), 0, g),
    lambda g, a, b, c: where((a < b) & (b < c), g, 0),
    lambda g, a, b, c: where((a > c) | ((a < b) & (b >= c)), g, 0),
)


def _sech_squared(x: Tensor) -> Tensor:
    """Unlike 1 - tanh(x)², it keeps its digits where tanh is near 1, and nothing overflows."""
    decay = exp(where(x.real < 0, x, -x) * 2)
    return 4 * decay / ((1 + decay) * (1 + decay))


def _logistic_gap(a: Tensor, b: Tensor) -> Tensor:
    """Not `exp(a - y)`, which would magnify the rounding of a large result."""
    return sigmoid(where((a == b) & (abs(a) == math.inf), 0, a - b))


def _over_square_norm(x: Tensor, a: Tensor, b: Tensor) -> Tensor:
    norm = hypot(a, b)
    return quotient(quotient(x, norm), norm)


def _root_of_one_plus_square(a: Tensor) -> Tensor:
    return sqrt(1 + a * a) if a.dtype in dt.COMPLEX else hypot(a, 1)


slopes("sqrt", lambda g, y: g / (2 * y))
slopes("rsqrt", lambda g, a, y: g * (-0.5 * y / a))
slopes("cbrt", lambda g, y: g / (3 * y * y))
slopes("exp", lambda g, y: g * y)
slopes("exp2", lambda g, y: g * (y * _LN2))
slopes("expm1", lambda g, a: g * exp(a))
slopes("log", lambda g, a: g / a)
slopes("log2", lambda g, a: g / (a * _LN2))
slopes("log10", lambda g, a: g / (a * _LN10))
slopes("log1p", lambda g, a: g / (1 + a))
slopes("sin", lambda g, a: g * cos(a))
slopes("cos", lambda g, a: -g * sin(a))
slopes("tan", lambda g, y: g * (1 + y * y))
slopes("asin", lambda g, a: g / sqrt((1 - a) * (1 + a)))
slopes("acos", lambda g, a: -g / sqrt((1 - a) * (1 + a)))
slopes("atan", lambda g, a: g / (1 + a * a))
slopes("sinh", lambda g, a: g * cosh(a))
slopes("cosh", lambda g, a: g * sinh(a))
slopes("tanh", lambda g, a: g * _sech_squared(a))
slopes("asinh", lambda g, a: g / _root_of_one_plus_square(a))
slopes("acosh", lambda g, a: g / (sqrt(a - 1) * sqrt(a + 1)))
slopes("atanh", lambda g, a: g / ((1 - a) * (1 + a)))
slopes(
    "atan2",
    lambda g, a, b: g * _over_square_norm(b, a, b),
    lambda g, a, b: -g * _over_square_norm(a, a, b),
)
slopes("hypot", lambda g, a, y: g * quotient(a, y), lambda g, b, y: g * quotient(b, y))
slopes(
    "logaddexp",
    lambda g, a, b: g * _logistic_gap(a, b),
    lambda g, a, b: g * _logistic_gap(b, a),
)
