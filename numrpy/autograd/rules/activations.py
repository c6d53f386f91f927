"""Activations and their gated forms. Each gradient is one kernel. At 0, `relu` has the slope 0."""

import math
from collections.abc import Callable

from numrpy.autograd.registry import ZERO, plain_slopes, slopes
from numrpy.core.op import Call
from numrpy.core.tensor import Tensor
from numrpy.nn.activations import gelu, relu, sigmoid, silu
from numrpy.ops.elementary import exp
from numrpy.ops.selection import clip, where
from numrpy.special import ndtr

__all__: list[str] = []

Curve = Callable[[Tensor], Tensor]

_TANH_SCALE, _TANH_CUBIC = math.sqrt(8 / math.pi), 0.044715
_FLAT = 800  # past it, each slope below is 0 or 1, but infinity would give NaN


def _sigmoid_slope(x: Tensor) -> Tensor:
    return sigmoid(x) * sigmoid(-x)


def _silu_slope(x: Tensor) -> Tensor:
    x = clip(x, -_FLAT, _FLAT)
    return sigmoid(x) * (1 + x * sigmoid(-x))


def _gelu_slope(x: Tensor, approximate: str) -> Tensor:
    x = clip(x, -_FLAT, _FLAT)
    square = x * x
    if approximate == "none":
        return ndtr(x) + x * exp(square * -0.5) * (1 / math.sqrt(2 * math.pi))
    inner = x * (_TANH_SCALE + _TANH_SCALE * _TANH_CUBIC * square)
    steepness = _TANH_SCALE + 3 * _TANH_SCALE * _TANH_CUBIC * square
    return sigmoid(inner) * (1 + x * steepness * sigmoid(-inner))


def _gated(name: str, curve: Curve, slope: Curve) -> None:
    slopes(f"_nn.{name}_mul", lambda g, a, b: g * b * slope(a), lambda g, a: g * curve(a))


slopes("nn.relu", lambda g, y: where(y <= 0, 0, g))
slopes("_nn.leaky_relu", lambda g, a, b: where(a > 0, g, g * b))
slopes("_nn.elu", lambda g, a, b: where(a > 0, g, g * b * exp(where(a > 0, 0, a))))
slopes("_nn.softplus", lambda g, a, b, c: where(a * b > c, g, g * sigmoid(a * b)))
slopes("nn.sigmoid", lambda g, a: g * _sigmoid_slope(a))
slopes("nn.silu", lambda g, a: g * _silu_slope(a))
slopes("nn.gelu", lambda g, a, approximate: g * _gelu_slope(a, approximate))

slopes("_nn.relu_mul", lambda g, a, b: where(a <= 0, 0, g * b), lambda g, a: g * relu(a))
_gated("sigmoid", sigmoid, _sigmoid_slope)
_gated("silu", silu, _silu_slope)
slopes(
    "_nn.gelu_mul",
    lambda g, a, b, approximate: g * b * _gelu_slope(a, approximate),
    lambda g, a, approximate: g * gelu(a, approximate),
)


def _dropout(g: Tensor, b: Tensor, c: float, call: Call) -> Tensor:
    return call.op(g, b, c)


plain_slopes("_dropout", _dropout, ZERO)
