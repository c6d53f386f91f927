"""Elementwise arithmetic and rounding."""

import operator
from typing import Any

import numpy as np

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.core.operands import adopt, as_tensors, common_runtime
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.errors import InvalidValueError
from numrpy.ops import reductions
from numrpy.ops.decimals import rounded
from numrpy.ops.inspection import result_type
from numrpy.ops.mapping import (
    ARITHMETIC,
    COUNTING,
    INEXACT,
    QUOTIENT,
    UNCHANGED,
    Elementwise,
    Typing,
)
from numrpy.ops.results import delivered
from numrpy.scalar import arithmetic, complex_functions, complexes, exponential, integers, reducers
from numrpy.scalar import floats as fl

__all__ = [
    "abs",
    "add",
    "add_mul",
    "ceil",
    "conj",
    "copysign",
    "divide",
    "floor",
    "floor_divide",
    "fma",
    "multiply",
    "negative",
    "positive",
    "pow",
    "reciprocal",
    "remainder",
    "round",
    "sign",
    "square",
    "subtract",
    "trunc",
]


def _same(x: Any) -> Any:
    return x


_add = Elementwise("add", ARITHMETIC, np.add, biufc=reducers.add)


def add(x1: TensorLike, x2: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """`x1 + x2`.

    >>> nr.add([1, 2], 10).tolist()
    [11, 12]
    """
    return _add.binary(x1, x2, out)


_subtract = Elementwise("subtract", ARITHMETIC, np.subtract, iufc=operator.sub)


def subtract(x1: TensorLike, x2: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """`x1 - x2`.

    >>> nr.subtract(10, [1, 2]).tolist()
    [9, 8]
    """
    return _subtract.binary(x1, x2, out)


_multiply = Elementwise("multiply", ARITHMETIC, np.multiply, biufc=reducers.multiply)


def multiply(x1: TensorLike, x2: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """`x1 * x2`.

    >>> nr.multiply([1, 2], 0.5).tolist()
    [0.5, 1.0]
    """
    return _multiply.binary(x1, x2, out)


_divide = Elementwise("divide", QUOTIENT, np.divide, fc=operator.truediv)


def divide(x1: TensorLike, x2: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """`x1 / x2`. Integers give the default float.

    >>> nr.divide([1, 0], 0).tolist()
    [inf, nan]
    """
    return _divide.binary(x1, x2, out)


_floor_divide = Elementwise(
    "floor_divide",
    COUNTING,
    np.floor_divide,
    iu=lambda a, b: integers.floor_divmod(a, b)[0],
    f=arithmetic.floor_divide,
)


def floor_divide(x1: TensorLike, x2: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """`x1 // x2`, rounded down. An integer divided by 0 gives 0.

    >>> nr.floor_divide([-9, 9], 4).tolist()
    [-3, 2]
    """
    return _floor_divide.binary(x1, x2, out)


_remainder = Elementwise(
    "remainder",
    COUNTING,
    np.remainder,
    iu=lambda a, b: integers.floor_divmod(a, b)[1],
    f=arithmetic.remainder,
)


def remainder(x1: TensorLike, x2: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """`x1 % x2`, with the sign of `x2`.

    >>> nr.remainder([-9, 9], 4).tolist()
    [3, 1]
    """
    return _remainder.binary(x1, x2, out)


_negative = Elementwise("negative", ARITHMETIC, np.negative, iufc=operator.neg)


def negative(x: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """`-x`.

    >>> nr.negative([1, -2]).tolist()
    [-1, 2]
    """
    return _negative.unary(x, out)


_positive = Elementwise("positive", ARITHMETIC, np.positive, iufc=_same)


def positive(x: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """`+x`.

    >>> nr.positive([1, -2]).tolist()
    [1, -2]
    """
    return _positive.unary(x, out)


_abs = Elementwise(
    "abs",
    Typing(ARITHMETIC.operand, dt.real_dtype),
    np.abs,
    biu=integers.absolute,
    f=fl.fabs,
    c=complexes.modulus,
)


def abs(x: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """The absolute value, which is real for complex input.

    >>> nr.abs([-2, 3 + 4j]).tolist()
    [2.0, 5.0]
    """
    return _abs.unary(x, out)


_sign = Elementwise("sign", ARITHMETIC, np.sign, iu=integers.sign, f=fl.sign, c=complexes.sign)


def sign(x: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """-1, 0 or 1, or `x / abs(x)` for complex input.

    >>> nr.sign([-2.5, 0.0, nr.nan]).tolist()
    [-1.0, 0.0, nan]
    """
    return _sign.unary(x, out)


_square = Elementwise("square", COUNTING, np.square, iufc=lambda x: x * x)


def square(x: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """`x * x`.

    >>> nr.square([-3]).tolist()
    [9]
    """
    return _square.unary(x, out)


_reciprocal = Elementwise(
    "reciprocal",
    QUOTIENT,
    lambda x, out=None: np.divide(1, x, out=out),
    f=lambda x: 1 / x,
    c=lambda z: z.like(1) / z,
)
_reciprocal.fills = True


def reciprocal(x: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """`1 / x`. Integers give the default float.

    >>> nr.reciprocal([2, 0]).tolist()
    [0.5, inf]
    """
    return _reciprocal.unary(x, out)


def _host_conj(x: Any, out: Any = None) -> Any:
    return np.logical_and(x, x, out=out) if x.dtype == dt.bool_ else np.conj(x, out=out)


_conj = Elementwise("conj", UNCHANGED, _host_conj, biuf=_same, c=complexes.Complex.conjugate)
_conj.fills = True


def conj(x: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """The complex conjugate.

    >>> nr.conj([1 + 2j]).tolist()
    [(1-2j)]
    """
    return _conj.unary(x, out)


_copysign = Elementwise("copysign", INEXACT, np.copysign, f=fl.copysign)


def copysign(x1: TensorLike, x2: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """The magnitude of `x1` with the sign of `x2`.

    >>> nr.copysign([2.0], -0.0).tolist()
    [-2.0]
    """
    return _copysign.binary(x1, x2, out)


_floor = Elementwise("floor", ARITHMETIC, np.floor, biu=_same, f=fl.floor)


def floor(x: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """The largest whole number not above `x`.

    >>> nr.floor([-1.5, 1.5]).tolist()
    [-2.0, 1.0]
    """
    return _floor.unary(x, out)


_ceil = Elementwise("ceil", ARITHMETIC, np.ceil, biu=_same, f=fl.ceil)


def ceil(x: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """The smallest whole number not below `x`.

    >>> nr.ceil([-1.5, 1.5]).tolist()
    [-1.0, 2.0]
    """
    return _ceil.unary(x, out)


_trunc = Elementwise("trunc", ARITHMETIC, np.trunc, biu=_same, f=fl.trunc)


def trunc(x: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """`x` without its fraction.

    >>> nr.trunc([-1.5, 1.5]).tolist()
    [-1.0, 1.0]
    """
    return _trunc.unary(x, out)


_round = Elementwise(
    "round",
    ARITHMETIC,
    lambda x, out=None: (np.rint if x.dtype.kind in "fc" else np.trunc)(x, out=out),
    biu=_same,
    f=fl.rint,
    c=lambda z: complexes.Complex(fl.rint(z.real), fl.rint(z.imag)),
)
_round.fills = True


def round(x: TensorLike, /, decimals: int = 0, *, out: Tensor | None = None) -> Tensor:
    """The nearest multiple of `10 ** -decimals`, with ties to even.

    Floats are scaled, rounded and scaled back, as in NumPy. Integers are rounded exactly.

    >>> nr.round([0.5, 1.5, 2.5]).tolist(), nr.round([1250, 1351], -2).tolist()
    ([0.0, 2.0, 2.0], [1200, 1400])
    """
    if not (decimals := layout.as_int("round", "decimals", decimals)):
        return _round.unary(x, out)
    (x,) = as_tensors("round", [x], out)
    return delivered("round", rounded(x, decimals), dt.arithmetic_dtype(x.dtype), out)


_fma = Elementwise(
    "fma",
    ARITHMETIC,
    lambda a, b, c: np.add(np.multiply(a, b), c),
    biufc=lambda a, b, c: reducers.add(reducers.multiply(a, b), c),
)


def fma(x1: TensorLike, x2: TensorLike, x3: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """`x1 * x2 + x3` in one GPU kernel. Unlike C's `fma`, it rounds the product.

    >>> nr.fma([1, 2], 10, 5).tolist()
    [15, 25]
    """
    return _fma(x1, x2, x3, out=out)


_add_mul = Elementwise(
    "add_mul",
    ARITHMETIC,
    lambda a, b, c: np.multiply(np.add(a, b), c),
    biufc=lambda a, b, c: reducers.multiply(reducers.add(a, b), c),
)


def add_mul(
    x1: TensorLike, x2: TensorLike, x3: TensorLike, /, *, out: Tensor | None = None
) -> Tensor:
    """`(x1 + x2) * x3` in one GPU kernel.

    >>> nr.add_mul([1, 2], 10, 5).tolist()
    [55, 60]
    """
    return _add_mul(x1, x2, x3, out=out)


def _host_pow(x1: Any, x2: Any, out: Any = None) -> Any:
    if not x2.ndim and x2.dtype.kind != "c" and x2 == 2:
        return np.square(x1, out=out)
    may_repeat = x2.size == 1 or x2.shape != (x1 if out is None else out).shape or 0 in x2.strides
    if not (may_repeat and x2.dtype.kind == "f" and (x2 == 0.5).any()):
        return np.pow(x1, x2, out=out)
    # NumPy answers a repeated exponent of 0.5 with sqrt, which differs from pow at -0 and -inf.
    if np.asarray(x1).view(f"i{x1.itemsize}").min(initial=0) < 0:
        x1 = np.where((x2 == 0.5) & ((x1 == 0) | np.isinf(x1)), np.abs(x1), x1)
    return np.pow(x1, x2, out=out) if x2.ndim else np.sqrt(x1, out=out)


_pow = Elementwise(
    "pow", COUNTING, _host_pow, iu=integers.power, f=exponential.power, c=complex_functions.pow
)
_pow.fills = True


def _kind(x: Any) -> str:
    """Of a tensor or a scalar; "?" for anything else."""
    if isinstance(x, Tensor):
        return dt.kind(x.dtype)
    return x.dtype.kind if isinstance(x, np.generic) else dt.PYTHON_KINDS.get(type(x), "?")


def _is_negative_anywhere(x: Any) -> bool:
    if isinstance(x, Tensor):
        return x.size > 0 and reductions.min(x).item() < 0
    return bool(x < 0)


def pow(x1: TensorLike, x2: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """`x1 ** x2`. An integer to a negative integer power is refused, as in NumPy.

    That check reads one number back when the exponent is a tensor of signed integers.

    >>> nr.pow([-3.0, 0.0, -4.0], [2, 0, 0.5]).tolist()
    [9.0, 1.0, nan]
    """
    if _kind(x2) in "i?" and _kind(x1) in "biu?":
        runtime = common_runtime("pow", (x1, x2), out)
        x1, x2 = (adopt("pow", x, runtime, keep_scalars=True) for x in (x1, x2))
        if _kind(x2) == "i" and result_type(x1, x2) in dt.INTEGERS and _is_negative_anywhere(x2):
            raise InvalidValueError(
                "pow: an integer to a negative integer power is not an integer; "
                "make the base a float"
            )
    return _pow.binary(x1, x2, out)
