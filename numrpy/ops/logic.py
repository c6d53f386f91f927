"""Comparisons, tests, and logical and bitwise functions."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from numrpy import dtypes as dt
from numrpy.core.op import Signature
from numrpy.core.operands import adopt, common_runtime
from numrpy.core.runtime import Runtime
from numrpy.core.spec import Immediate
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.dtypes import DType
from numrpy.errors import ScalarOverflowError
from numrpy.ops.mapping import (
    COUNTING,
    INEXACT,
    PREDICATE,
    UNCHANGED,
    Elementwise,
    Typing,
    broadcast_result,
)
from numrpy.scalar import codec, complexes, integers
from numrpy.scalar import floats as fl
from numrpy.scalar.ir import BOOL, Value, select, unsigned

__all__ = [
    "bitwise_and",
    "bitwise_invert",
    "bitwise_left_shift",
    "bitwise_or",
    "bitwise_right_shift",
    "bitwise_xor",
    "equal",
    "greater",
    "greater_equal",
    "isfinite",
    "isinf",
    "isnan",
    "less",
    "less_equal",
    "logical_and",
    "logical_not",
    "logical_or",
    "logical_xor",
    "not_equal",
    "signbit",
]

_TRUTH = Typing(lambda dtype, _: dt.bool_)


class Comparison(Elementwise):
    """Integers compare exactly, even where no dtype holds both."""

    def __init__(self, name: str, host: np.ufunc, relation: Callable[[Any, Any], Any]) -> None:
        super().__init__(name, PREDICATE, host, biufc=relation)
        self.relation = relation

    def rule(self, runtime: Runtime, *operands: Any, **params: Any) -> Signature:
        kinds = [dt.kind(x.dtype) for x in operands if not (isinstance(x, Immediate) and x.weak)]
        if sorted(kinds) != ["i", "u"] or runtime.defaults.unsigned not in (
            x.dtype for x in operands
        ):
            return super().rule(runtime, *operands)
        result = broadcast_result(self.label, runtime, dt.bool_, operands)
        return Signature(
            runtime.defaults.signed, result, tuple(map(runtime.defaults.of_kind, kinds))
        )

    def element(
        self, raws: Sequence[Value], inputs: Sequence[DType], result: DType, **params: Any
    ) -> Value:
        if inputs[0] == inputs[1]:
            return super().element(raws, inputs, result)
        a, b = [codec.decode(*each) for each in zip(raws, inputs, strict=True)]
        assert isinstance(a, Value) and isinstance(b, Value)
        signed, if_negative = (
            (a, self.relation(-1, 0)) if a.type.kind == "i" else (b, self.relation(0, -1))
        )
        as_unsigned = self.relation(a.to(unsigned(a.type)), b.to(unsigned(b.type)))
        return codec.encode(select(signed < 0, if_negative, as_unsigned), result)

    def compare(self, x1: Any, x2: Any, out: Tensor | None) -> Tensor:
        try:
            return self.binary(x1, x2, out)
        except ScalarOverflowError:
            if (type(x1) is int) == (type(x2) is int):
                raise
            other = x2 if type(x1) is int else x1
            other = adopt(self.label, other, common_runtime(self.label, [other], out))
            if dt.kind(other.dtype) not in "biu":
                raise
        # The number is beyond every element, so they all compare with it as 0 does.
        answer = self.relation(x1, 0) if type(x1) is int else self.relation(0, x2)
        return (equal if answer else not_equal)(other, other, out=out)


_equal = Comparison("equal", np.equal, operator.eq)


def equal(x1: TensorLike, x2: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """`x1 == x2`.

    >>> nr.equal([1, 2, nr.nan], 2).tolist()
    [False, True, False]
    """
    return _equal.compare(x1, x2, out)


_not_equal = Comparison("not_equal", np.not_equal, operator.ne)


def not_equal(x1: TensorLike, x2: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """`x1 != x2`.

    >>> nr.not_equal([1, 2, nr.nan], 2).tolist()
    [True, False, True]
    """
    return _not_equal.compare(x1, x2, out)


_less = Comparison("less", np.less, operator.lt)


def less(x1: TensorLike, x2: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """`x1 < x2`.

    >>> nr.less([1, 2, nr.nan], 2).tolist()
    [True, False, False]
    """
    return _less.compare(x1, x2, out)


_less_equal = Comparison("less_equal", np.less_equal, operator.le)


def less_equal(x1: TensorLike, x2: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """`x1 <= x2`.

    >>> nr.less_equal([1, 2, nr.nan], 2).tolist()
    [True, True, False]
    """
    return _less_equal.compare(x1, x2, out)


_greater = Comparison("greater", np.greater, operator.gt)


def greater(x1: TensorLike, x2: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """`x1 > x2`.

    >>> nr.greater([1, 2, nr.nan], 2).tolist()
    [False, False, False]
    """
    return _greater.compare(x1, x2, out)


_greater_equal = Comparison("greater_equal", np.greater_equal, operator.ge)


def greater_equal(x1: TensorLike, x2: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """`x1 >= x2`.

    >>> nr.greater_equal([1, 2, nr.nan], 2).tolist()
    [False, True, False]
    """
    return _greater_equal.compare(x1, x2, out)


_isnan = Elementwise("isnan", PREDICATE, np.isnan, biufc=complexes.isnan)


def isnan(x: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """Whether `x`, or either part of it, is NaN.

    >>> nr.isnan([nr.nan, nr.inf, 1]).tolist()
    [True, False, False]
    """
    return _isnan.unary(x, out)


_isinf = Elementwise(
    "isinf",
    PREDICATE,
    np.isinf,
    biu=lambda x: BOOL(False),
    f=fl.isinf,
    c=lambda z: fl.isinf(z.real) | fl.isinf(z.imag),
)


def isinf(x: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """Whether `x`, or either part of it, is infinite.

    >>> nr.isinf([nr.nan, nr.inf, 1]).tolist()
    [False, True, False]
    """
    return _isinf.unary(x, out)


_isfinite = Elementwise(
    "isfinite",
    PREDICATE,
    np.isfinite,
    biu=lambda x: BOOL(True),
    f=fl.isfinite,
    c=lambda z: fl.isfinite(z.real) & fl.isfinite(z.imag),
)


def isfinite(x: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """Whether `x` is neither NaN nor infinite.

    >>> nr.isfinite([nr.nan, nr.inf, 1]).tolist()
    [False, False, True]
    """
    return _isfinite.unary(x, out)


_signbit = Elementwise(
    "signbit", Typing(INEXACT.operand, PREDICATE.result), np.signbit, f=fl.signbit
)


def signbit(x: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """Whether the sign bit is set.

    >>> nr.signbit([-0.0, 0.0]).tolist()
    [True, False]
    """
    return _signbit.unary(x, out)


_logical_and = Elementwise("logical_and", _TRUTH, np.logical_and, b=operator.and_)


def logical_and(x1: TensorLike, x2: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """Whether both are nonzero.

    >>> nr.logical_and([0, 1, 1], [0, 0, 2]).tolist()
    [False, False, True]
    """
    return _logical_and.binary(x1, x2, out)


_logical_or = Elementwise("logical_or", _TRUTH, np.logical_or, b=operator.or_)


def logical_or(x1: TensorLike, x2: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """Whether either is nonzero.

    >>> nr.logical_or([0, 1, 1], [0, 0, 2]).tolist()
    [False, True, True]
    """
    return _logical_or.binary(x1, x2, out)


_logical_xor = Elementwise("logical_xor", _TRUTH, np.logical_xor, b=operator.xor)


def logical_xor(x1: TensorLike, x2: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """Whether exactly one is nonzero.

    >>> nr.logical_xor([0, 1, 1], [0, 0, 2]).tolist()
    [False, True, False]
    """
    return _logical_xor.binary(x1, x2, out)


_logical_not = Elementwise("logical_not", _TRUTH, np.logical_not, b=operator.invert)


def logical_not(x: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """Whether `x` is zero.

    >>> nr.logical_not([0, 2]).tolist()
    [True, False]
    """
    return _logical_not.unary(x, out)


_bitwise_and = Elementwise("bitwise_and", UNCHANGED, np.bitwise_and, biu=operator.and_)


def bitwise_and(x1: TensorLike, x2: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """`x1 & x2`.

    >>> nr.bitwise_and([12], 10).tolist()
    [8]
    """
    return _bitwise_and.binary(x1, x2, out)


_bitwise_or = Elementwise("bitwise_or", UNCHANGED, np.bitwise_or, biu=operator.or_)


def bitwise_or(x1: TensorLike, x2: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """`x1 | x2`.

    >>> nr.bitwise_or([12], 10).tolist()
    [14]
    """
    return _bitwise_or.binary(x1, x2, out)


_bitwise_xor = Elementwise("bitwise_xor", UNCHANGED, np.bitwise_xor, biu=operator.xor)


def bitwise_xor(x1: TensorLike, x2: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """`x1 ^ x2`.

    >>> nr.bitwise_xor([12], 10).tolist()
    [6]
    """
    return _bitwise_xor.binary(x1, x2, out)


_bitwise_invert = Elementwise("bitwise_invert", UNCHANGED, np.invert, biu=operator.invert)


def bitwise_invert(x: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """`~x`.

    >>> nr.bitwise_invert([0, 5]).tolist()
    [-1, -6]
    """
    return _bitwise_invert.unary(x, out)


_bitwise_left_shift = Elementwise(
    "bitwise_left_shift", COUNTING, np.left_shift, iu=integers.shift_left
)


def bitwise_left_shift(x1: TensorLike, x2: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """`x1 << x2`. A count that is negative or past the width shifts everything out.

    >>> nr.bitwise_left_shift(1, [3, 64]).tolist()
    [8, 0]
    """
    return _bitwise_left_shift.binary(x1, x2, out)


_bitwise_right_shift = Elementwise(
    "bitwise_right_shift", COUNTING, np.right_shift, iu=integers.shift_right
)


def bitwise_right_shift(x1: TensorLike, x2: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """`x1 >> x2`, which keeps the sign.

    >>> nr.bitwise_right_shift([-8, 8], 2).tolist()
    [-2, 2]
    """
    return _bitwise_right_shift.binary(x1, x2, out)
