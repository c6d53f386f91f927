"""Elementwise functions that choose among their operands' values, and so keep FP8."""

from collections.abc import Callable, Sequence
from typing import Any, overload

import numpy as np

from numrpy import dtypes as dt
from numrpy.core.op import Signature
from numrpy.core.operands import adopt, common_runtime
from numrpy.core.runtime import Runtime
from numrpy.core.spec import OperandSpec
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.dtypes import DType
from numrpy.errors import InvalidValueError, ScalarOverflowError
from numrpy.ops.mapping import (
    INEXACT,
    UNCHANGED,
    Elementwise,
    Typing,
    broadcast_result,
    promote_operands,
)
from numrpy.ops.nonzero import nonzero
from numrpy.scalar import codec, ir, reducers
from numrpy.scalar.ir import Value

__all__ = ["clip", "maximum", "minimum", "nextafter", "where"]


class Selection(Elementwise):
    def converter(self, source: type, dtype: DType) -> Callable[[Any], Any]:
        convert = super().converter(source, dtype)

        def checked(number: Any) -> Any:
            if np.isnan(converted := convert(number)) and number == number:
                raise ScalarOverflowError(
                    f"{self.label}: {number} would be NaN in {dtype}, which ends at 448; "
                    "convert the tensor to a wider dtype first"
                )
            return converted

        return checked if dtype == dt.float8_e4m3fn else convert


class OnBits(Selection):
    """Its functions take the operands as they are stored, without widening."""

    widens = False

    def element(
        self, raws: Sequence[Value], inputs: Sequence[DType], result: DType, **params: Any
    ) -> Value:
        return self.scalar[dt.kind(result)](result, *raws)  # type: ignore[no-any-return]


class Where(OnBits):
    def rule(self, runtime: Runtime, condition: OperandSpec, *choices: OperandSpec) -> Signature:
        dtype = promote_operands(runtime, choices)
        result = broadcast_result(self.label, runtime, dtype, [condition, *choices])
        return Signature(dtype, result, (dt.bool_, dtype, dtype))


_where = Where("where", UNCHANGED, np.where, biufc=lambda _, c, a, b: ir.select(c != 0, a, b))


@overload
def where(condition: TensorLike, /) -> tuple[Tensor, ...]: ...
@overload
def where(
    condition: TensorLike, x1: TensorLike, x2: TensorLike, /, *, out: Tensor | None = None
) -> Tensor: ...
def where(
    condition: TensorLike,
    x1: "TensorLike | None" = None,
    x2: "TensorLike | None" = None,
    /,
    *,
    out: Tensor | None = None,
) -> Tensor | tuple[Tensor, ...]:
    """`x1` where `condition` is true, and `x2` elsewhere. Of `condition` alone, it is `nonzero`.

    >>> nr.where([True, False], 1, [10, 20]).tolist()
    [1, 20]
    """
    if x1 is None or x2 is None:
        if not (x1 is x2 is out):
            raise InvalidValueError("where: give both x1 and x2, or the condition alone")
        return nonzero(condition)
    return _where(condition, x1, x2, out=out)


_maximum = Selection("maximum", UNCHANGED, np.maximum, biufc=reducers.maximum)


def maximum(x1: TensorLike, x2: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """The larger of the two, or NaN if either is.

    >>> nr.maximum([2, nr.nan, 7], 5).tolist()
    [5.0, nan, 7.0]
    """
    return _maximum.binary(x1, x2, out)


_minimum = Selection("minimum", UNCHANGED, np.minimum, biufc=reducers.minimum)


def minimum(x1: TensorLike, x2: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """The smaller of the two, or NaN if either is.

    >>> nr.minimum([2, nr.nan, 7], 5).tolist()
    [2.0, nan, 5.0]
    """
    return _minimum.binary(x1, x2, out)


def _host_clip(x: Any, low: Any, high: Any, out: Any = None) -> Any:
    return np.minimum(x, high, out=out) if low is x else np.clip(x, low, high, out=out)


_clip = Selection(
    "clip",
    UNCHANGED,
    _host_clip,
    biuf=lambda x, low, high: reducers.minimum(reducers.maximum(x, low), high),
)
_clip.fills = True


def clip(
    x: TensorLike,
    /,
    min: "TensorLike | None" = None,
    max: "TensorLike | None" = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """`x` limited to `[min, max]`. Either bound may be absent, and a NaN in any gives NaN.

    >>> nr.clip([-5, 0, 5], -1, 3).tolist()
    [-1, 0, 3]
    """
    x = adopt("clip", x, common_runtime("clip", (x, min, max), out))
    dtype = x.dtype
    if dtype in dt.INTEGERS or dtype == dt.float8_e4m3fn:
        # A number beyond the dtype's range is no bound at all.
        low, high = (-448, 448) if dtype in dt.FP8 else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        plain = (int, float) if dtype in dt.FP8 else (int,)
        min = low if type(min) in plain and min < low else min  # type: ignore[operator]
        max = high if type(max) in plain and max > high else max  # type: ignore[operator]
    if min is None:
        return _clip(x, x, x if max is None else max, out=out)
    return _maximum(x, min, out=out) if max is None else _clip(x, min, max, out=out)


def _host_nextafter(x1: Any, x2: Any, out: Any = None) -> Any:
    """The loops for narrow floats may give the first of two zeros, and C's give the second."""
    if x1.dtype in dt.NARROW_FLOATS:
        return np.where(x1 == x2, x2, np.nextafter(x1, x2))
    return np.nextafter(x1, x2, out=out)


_nextafter = OnBits(
    "nextafter",
    Typing(lambda dtype, defaults: dtype if dtype in dt.FP8 else INEXACT.operand(dtype, defaults)),
    _host_nextafter,
    f=codec.next_after,
)
_nextafter.fills = True


def nextafter(x1: TensorLike, x2: TensorLike, /, *, out: Tensor | None = None) -> Tensor:
    """The float that follows `x1` in the direction of `x2`.

    >>> nr.nextafter(nr.ones(1, dtype=nr.float8_e4m3fn), 2).tolist()
    [1.125]
    """
    return _nextafter.binary(x1, x2, out)
