"""Roots, exponentials, logarithms, and circular and hyperbolic functions.

Real results are within 4 ulp on every device. Integers are taken as floats, as in NumPy.
"""

import importlib
from typing import Any

import numpy as np

from numrpy.core.runtime import Array
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.ops.mapping import INEXACT, Elementwise
from numrpy.scalar import arithmetic, exponential, hyperbolic, trigonometric
from numrpy.scalar import complex_functions as cx

__all__ = [
    "acos",
    "acosh",
    "asin",
    "asinh",
    "atan",
    "atan2",
    "atanh",
    "cbrt",
    "cos",
    "cosh",
    "exp",
    "exp2",
    "expm1",
    "hypot",
    "log",
    "log1p",
    "log2",
    "log10",
    "logaddexp",
    "rsqrt",
    "sin",
    "sinh",
    "sqrt",
    "tan",
    "tanh",
]


def _host_expm1(z: Array, out: Array | None = None) -> Any:
    """NumPy's complex `expm1` is NaN for some infinities, such as `inf + 0j`."""
    if z.dtype.kind != "c":
        return np.expm1(z, out=out)
    return np.positive(np.where(np.abs(z.real) < 1, np.expm1(z), np.exp(z) - 1), out=out)


def _host_log1p(z: Array, out: Array | None = None) -> Any:
    """NumPy's complex `log1p` cancels near 0; SciPy's does not."""
    library = importlib.import_module("scipy.special") if z.dtype.kind == "c" else np
    return library.log1p(z, out=out)


_sqrt = Elementwise("sqrt", INEXACT, np.sqrt, f=arithmetic.sqrt, c=cx.sqrt)


def sqrt(x: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """The square root.

    >>> nr.sqrt([4.0, -1.0]).tolist()
    [2.0, nan]
    """
    return _sqrt.unary(x, out)


_rsqrt = Elementwise("rsqrt", INEXACT, lambda x: 1 / np.sqrt(x), f=arithmetic.rsqrt)


def rsqrt(x: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """`1 / sqrt(x)`.

    >>> nr.rsqrt([4.0, 0.0]).tolist()
    [0.5, inf]
    """
    return _rsqrt.unary(x, out)


_cbrt = Elementwise("cbrt", INEXACT, np.cbrt, f=exponential.cbrt)


def cbrt(x: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """The real cube root.

    >>> nr.cbrt([-8.0]).tolist()
    [-2.0]
    """
    return _cbrt.unary(x, out)


_exp = Elementwise("exp", INEXACT, np.exp, f=exponential.exp, c=cx.exp)


def exp(x: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """`e ** x`.

    >>> nr.exp([0.0, -nr.inf]).tolist()
    [1.0, 0.0]
    """
    return _exp.unary(x, out)


_exp2 = Elementwise("exp2", INEXACT, np.exp2, f=exponential.exp2, c=cx.exp2)


def exp2(x: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """`2 ** x`.

    >>> nr.exp2([3.0]).tolist()
    [8.0]
    """
    return _exp2.unary(x, out)


_expm1 = Elementwise("expm1", INEXACT, _host_expm1, f=exponential.expm1, c=cx.expm1)
_expm1.fills = True


def expm1(x: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """`exp(x) - 1`, accurate near 0.

    >>> nr.expm1([1e-20]).tolist()
    [1e-20]
    """
    return _expm1.unary(x, out)


_log = Elementwise("log", INEXACT, np.log, f=exponential.log, c=cx.log)


def log(x: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """The natural logarithm.

    >>> nr.log([1.0, 0.0]).tolist()
    [0.0, -inf]
    """
    return _log.unary(x, out)


_log2 = Elementwise("log2", INEXACT, np.log2, f=exponential.log2, c=cx.log2)


def log2(x: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """The logarithm to base 2.

    >>> nr.log2([8.0]).tolist()
    [3.0]
    """
    return _log2.unary(x, out)


_log10 = Elementwise("log10", INEXACT, np.log10, f=exponential.log10, c=cx.log10)


def log10(x: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """The logarithm to base 10.

    >>> nr.log10([100.0]).tolist()
    [2.0]
    """
    return _log10.unary(x, out)


_log1p = Elementwise("log1p", INEXACT, _host_log1p, f=exponential.log1p, c=cx.log1p)
_log1p.fills = True


def log1p(x: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """`log(1 + x)`, accurate near 0.

    >>> nr.log1p([1e-20]).tolist()
    [1e-20]
    """
    return _log1p.unary(x, out)


_sin = Elementwise("sin", INEXACT, np.sin, f=trigonometric.sin, c=cx.sin)


def sin(x: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """The sine of an angle in radians.

    >>> nr.sin([nr.pi / 2]).tolist()
    [1.0]
    """
    return _sin.unary(x, out)


_cos = Elementwise("cos", INEXACT, np.cos, f=trigonometric.cos, c=cx.cos)


def cos(x: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """The cosine of an angle in radians.

    >>> nr.cos([nr.pi]).tolist()
    [-1.0]
    """
    return _cos.unary(x, out)


_tan = Elementwise("tan", INEXACT, np.tan, f=trigonometric.tan, c=cx.tan)


def tan(x: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """The tangent of an angle in radians.

    >>> nr.tan([0.0]).tolist()
    [0.0]
    """
    return _tan.unary(x, out)


_asin = Elementwise("asin", INEXACT, np.asin, f=trigonometric.asin, c=cx.asin)


def asin(x: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """The inverse sine, in [-pi/2, pi/2].

    >>> nr.asin([0.0, 2.0]).tolist()
    [0.0, nan]
    """
    return _asin.unary(x, out)


_acos = Elementwise("acos", INEXACT, np.acos, f=trigonometric.acos, c=cx.acos)


def acos(x: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """The inverse cosine, in [0, pi].

    >>> nr.acos([1.0]).tolist()
    [0.0]
    """
    return _acos.unary(x, out)


_atan = Elementwise("atan", INEXACT, np.atan, f=trigonometric.atan, c=cx.atan)


def atan(x: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """The inverse tangent, in [-pi/2, pi/2].

    >>> nr.atan([nr.inf]).tolist()
    [1.5707963267948966]
    """
    return _atan.unary(x, out)


_sinh = Elementwise("sinh", INEXACT, np.sinh, f=hyperbolic.sinh, c=cx.sinh)


def sinh(x: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """The hyperbolic sine.

    >>> nr.sinh([0.0]).tolist()
    [0.0]
    """
    return _sinh.unary(x, out)


_cosh = Elementwise("cosh", INEXACT, np.cosh, f=hyperbolic.cosh, c=cx.cosh)


def cosh(x: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """The hyperbolic cosine.

    >>> nr.cosh([0.0]).tolist()
    [1.0]
    """
    return _cosh.unary(x, out)


_tanh = Elementwise("tanh", INEXACT, np.tanh, f=hyperbolic.tanh, c=cx.tanh)


def tanh(x: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """The hyperbolic tangent.

    >>> nr.tanh([100.0, -1e4]).tolist()
    [1.0, -1.0]
    """
    return _tanh.unary(x, out)


_asinh = Elementwise("asinh", INEXACT, np.asinh, f=hyperbolic.asinh, c=cx.asinh)


def asinh(x: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """The inverse hyperbolic sine.

    >>> nr.asinh([0.0]).tolist()
    [0.0]
    """
    return _asinh.unary(x, out)


_acosh = Elementwise("acosh", INEXACT, np.acosh, f=hyperbolic.acosh, c=cx.acosh)


def acosh(x: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """The inverse hyperbolic cosine.

    >>> nr.acosh([1.0, 0.0]).tolist()
    [0.0, nan]
    """
    return _acosh.unary(x, out)


_atanh = Elementwise("atanh", INEXACT, np.atanh, f=hyperbolic.atanh, c=cx.atanh)


def atanh(x: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """The inverse hyperbolic tangent.

    >>> nr.atanh([0.0, 1.0]).tolist()
    [0.0, inf]
    """
    return _atanh.unary(x, out)


_atan2 = Elementwise("atan2", INEXACT, np.atan2, f=trigonometric.atan2)


def atan2(x1: TensorLike, x2: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """The angle of the point `(x2, x1)`, in [-pi, pi].

    >>> nr.atan2([0.0], [-1.0]).tolist()
    [3.141592653589793]
    """
    return _atan2.binary(x1, x2, out)


_hypot = Elementwise("hypot", INEXACT, np.hypot, f=arithmetic.hypot)


def hypot(x1: TensorLike, x2: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """`sqrt(x1**2 + x2**2)`, without overflow on the way.

    >>> nr.hypot([3.0], [4.0]).tolist()
    [5.0]
    """
    return _hypot.binary(x1, x2, out)


_logaddexp = Elementwise("logaddexp", INEXACT, np.logaddexp, f=exponential.logaddexp)


def logaddexp(x1: TensorLike, x2: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """`log(exp(x1) + exp(x2))`, without overflow on the way.

    >>> nr.logaddexp([1000.0], [0.0]).tolist()
    [1000.0]
    """
    return _logaddexp.binary(x1, x2, out)
