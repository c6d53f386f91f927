"""Activation functions, and their gated forms `activation(a) * b`."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from numrpy import dtypes as dt
from numrpy.core.op import Signature
from numrpy.core.operands import as_tensors
from numrpy.core.runtime import Runtime
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.dtypes import DType
from numrpy.errors import InvalidTypeError, InvalidValueError
from numrpy.nn import host_activations as host
from numrpy.nn.promotion import PRODUCT_DTYPES
from numrpy.nn.rows import as_float, float_result
from numrpy.ops.mapping import INEXACT, Elementwise, broadcast_result, promote_operands
from numrpy.ops.selection import maximum
from numrpy.scalar import activations as scalar
from numrpy.scalar import codec, hyperbolic
from numrpy.scalar.ir import Value

__all__ = [
    "elu",
    "gelu",
    "gelu_mul",
    "leaky_relu",
    "relu",
    "relu_mul",
    "sigmoid",
    "sigmoid_mul",
    "silu",
    "silu_mul",
    "softplus",
]


class Curve(NamedTuple):
    """One activation. Both functions take `x` and then its settings, such as a slope."""

    host: Callable[..., Any]
    scalar: Callable[..., Value]
    rough: Callable[..., Value] | None = None  # enough for a 16-bit result

    def at(self, result: DType, *values: Any) -> Value:
        return (self.rough if self.rough and result in dt.NARROW_FLOATS else self.scalar)(*values)


# Those that have no settings, by the names that `matmul_bias` knows them by.
CURVES = {
    "relu": Curve(host.relu, scalar.relu),
    "sigmoid": Curve(host.sigmoid, scalar.sigmoid, scalar.rough_sigmoid),
    "silu": Curve(host.silu, scalar.silu, scalar.rough_silu),
    "tanh": Curve(np.tanh, hyperbolic.tanh),
    "gelu": Curve(host.gelu, scalar.gelu, scalar.rough_gelu),
    "gelu_tanh": Curve(host.gelu_tanh, scalar.gelu_tanh, scalar.rough_gelu_tanh),
}


class Activation(Elementwise):
    """Takes `x`, and then either the curve's settings or, if it is gated, a factor."""

    def __init__(self, name: str, curve: Curve, *, gated: bool = False) -> None:
        super().__init__(name, INEXACT, self._on_host, f=curve.scalar)
        self.curve, self.gated, self.dtypes = curve, gated, PRODUCT_DTYPES

    def rule(self, runtime: Runtime, *operands: Any, **params: Any) -> Signature:
        data = operands if self.gated else operands[:1]
        dtype = float_result(self.label, runtime, promote_operands(runtime, data))
        result = broadcast_result(self.label, runtime, dtype, operands)
        # A setting such as 0.01 must not be rounded to a narrow float.
        return Signature(dtype, result, (dt.working_dtype(dtype),) * len(operands))

    def _chosen(self, approximate: str = "none") -> Curve:
        return self.curve if approximate == "none" else CURVES["gelu_tanh"]

    def _on_host(self, x: Any, *rest: Any, **params: Any) -> Any:
        function = self._chosen(**params).host
        return function(x) * rest[0] if self.gated else function(x, *rest)

    def element(
        self, raws: Sequence[Value], inputs: Sequence[DType], result: DType, **params: Any
    ) -> Value:
        values: list[Any] = [codec.decode(*each) for each in zip(raws, inputs, strict=True)]
        x, *rest = values
        curve = self._chosen(**params)
        value = curve.at(result, x) * rest[0] if self.gated else curve.at(result, x, *rest)
        return codec.encode(value, result)


def _destination(op: str, x: Any, inplace: bool, out: Tensor | None) -> Tensor | None:
    if inplace and (out is not None or not isinstance(x, Tensor)):
        raise InvalidTypeError(f"{op}: inplace=True writes into input, a Tensor, and takes no out")
    return x if inplace else out


def _checked_form(op: str, approximate: Any) -> str:
    if not isinstance(approximate, str) or approximate not in ("none", "tanh"):
        raise InvalidValueError(f"{op}: approximate must be 'none' or 'tanh', not {approximate!r}")
    return "none" if approximate == "none" else "tanh"


_relu = Activation("nn.relu", CURVES["relu"])


def relu(input: TensorLike, inplace: bool = False, *, out: Tensor | None = None) -> Tensor:
    """`maximum(input, 0)`. Integers keep their dtype.

    >>> nr.nn.relu([-1.0, 2.0]).tolist()
    [0.0, 2.0]
    """
    out = _destination("nn.relu", input, inplace, out)
    x = input if isinstance(input, Tensor) else as_tensors("nn.relu", [input], out)[0]
    return maximum(x, 0, out=out) if x.dtype in dt.INTEGERS else _relu.unary(x, out)


_leaky_relu = Activation("_nn.leaky_relu", Curve(host.leaky_relu, scalar.leaky_relu))


def leaky_relu(
    input: TensorLike,
    negative_slope: float = 0.01,
    inplace: bool = False,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """`input` where it is positive, and else `input * negative_slope`.

    >>> nr.nn.leaky_relu([-2.0, 2.0], 0.25).tolist()
    [-0.5, 2.0]
    """
    op = _leaky_relu.label
    slope = as_float(op, "negative_slope", negative_slope)
    return _leaky_relu.binary(input, slope, _destination(op, input, inplace, out))


_elu = Activation("_nn.elu", Curve(host.elu, scalar.elu))


def elu(
    input: TensorLike, alpha: float = 1.0, inplace: bool = False, *, out: Tensor | None = None
) -> Tensor:
    """`input` where it is positive, and else `alpha * expm1(input)`.

    >>> nr.nn.elu([-1000.0, 2.0]).tolist()
    [-1.0, 2.0]
    """
    op = _elu.label
    return _elu.binary(input, as_float(op, "alpha", alpha), _destination(op, input, inplace, out))


_softplus = Activation("_nn.softplus", Curve(host.softplus, scalar.softplus))


def softplus(
    input: TensorLike, beta: float = 1.0, threshold: float = 20.0, *, out: Tensor | None = None
) -> Tensor:
    """`log(1 + exp(beta * input)) / beta`, or `input` where `beta * input` is past `threshold`.

    >>> nr.nn.softplus([-1000.0, 1000.0]).tolist()
    [0.0, 1000.0]
    """
    op = _softplus.label
    return _softplus(
        input, as_float(op, "beta", beta), as_float(op, "threshold", threshold), out=out
    )


_sigmoid = Activation("nn.sigmoid", CURVES["sigmoid"])


def sigmoid(input: TensorLike, *, out: Tensor | None = None) -> Tensor:
    """`1 / (1 + exp(-input))`.

    >>> nr.nn.sigmoid([-1000.0, 0.0, 1000.0]).tolist()
    [0.0, 0.5, 1.0]
    """
    return _sigmoid.unary(input, out)


_silu = Activation("nn.silu", CURVES["silu"])


def silu(input: TensorLike, inplace: bool = False, *, out: Tensor | None = None) -> Tensor:
    """`input * sigmoid(input)`.

    >>> nr.nn.silu([-1000.0, 1000.0]).tolist()
    [-0.0, 1000.0]
    """
    return _silu.unary(input, _destination("nn.silu", input, inplace, out))


_gelu = Activation("nn.gelu", CURVES["gelu"])


def gelu(input: TensorLike, approximate: str = "none", *, out: Tensor | None = None) -> Tensor:
    """`input * ndtr(input)`, or with `approximate="tanh"` its usual stand-in.

    >>> nr.nn.gelu(nr.asarray([-15, 15], dtype=nr.float32), approximate="tanh").tolist()
    [-0.0, 15.0]
    """
    return _gelu(input, out=out, approximate=_checked_form("nn.gelu", approximate))


_relu_mul = Activation("_nn.relu_mul", CURVES["relu"], gated=True)


def relu_mul(a: TensorLike, b: TensorLike, *, out: Tensor | None = None) -> Tensor:
    """`relu(a) * b`, in one pass and with one rounding.

    >>> nr.nn.relu_mul([-1.0, 2.0], [3.0, 3.0]).tolist()
    [0.0, 6.0]
    """
    return _relu_mul.binary(a, b, out)


_sigmoid_mul = Activation("_nn.sigmoid_mul", CURVES["sigmoid"], gated=True)


def sigmoid_mul(a: TensorLike, b: TensorLike, *, out: Tensor | None = None) -> Tensor:
    """`sigmoid(a) * b`, in one pass and with one rounding.

    >>> nr.nn.sigmoid_mul([0.0], [3.0]).tolist()
    [1.5]
    """
    return _sigmoid_mul.binary(a, b, out)


_silu_mul = Activation("_nn.silu_mul", CURVES["silu"], gated=True)


def silu_mul(a: TensorLike, b: TensorLike, *, out: Tensor | None = None) -> Tensor:
    """`silu(a) * b`, in one pass and with one rounding.

    >>> nr.nn.silu_mul([100.0], [3.0]).tolist()
    [300.0]
    """
    return _silu_mul.binary(a, b, out)


_gelu_mul = Activation("_nn.gelu_mul", CURVES["gelu"], gated=True)


def gelu_mul(
    a: TensorLike, b: TensorLike, approximate: str = "none", *, out: Tensor | None = None
) -> Tensor:
    """`gelu(a, approximate) * b`, in one pass and with one rounding.

    >>> nr.nn.gelu_mul([100.0], [3.0]).tolist()
    [300.0]
    """
    return _gelu_mul(a, b, out=out, approximate=_checked_form("nn.gelu_mul", approximate))
