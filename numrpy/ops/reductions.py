"""Reductions over any axes."""

import builtins
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.core.op import Call, Op, Signature
from numrpy.core.operands import adopt, common_runtime
from numrpy.core.runtime import Runtime
from numrpy.core.spec import Spec, make_spec
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.core.transfers import check_castable
from numrpy.dtypes import DType, DTypeLike
from numrpy.errors import InvalidTypeError, InvalidValueError, ShapeError
from numrpy.layout import Axes, Shape
from numrpy.scalar import reducers
from numrpy.scalar.reducers import Reducer

__all__ = [
    "all",
    "any",
    "argmax",
    "argmin",
    "count_nonzero",
    "max",
    "mean",
    "min",
    "prod",
    "std",
    "sum",
    "var",
]

# From the input's dtype: the dtype that elements are cast to, and the result's.
Typing = Callable[[DType, dt.Defaults], tuple[DType, DType]]


class Geometry(NamedTuple):
    shape: Shape  # of the operands, broadcast
    axes: tuple[int, ...]  # those reduced, in ascending order
    count: int  # type: ignore[assignment]  # of the elements behind one result
    divisor: float


class Reduction(Op):
    """Its operands broadcast together, and narrow floats accumulate in `float32`."""

    family = "reduce"

    def __init__(
        self,
        name: str,
        reducer: Reducer,
        typing: Typing,
        dtypes: Sequence[DType] = dt.ALL,
        *,
        allows_empty: bool = True,
    ) -> None:
        super().__init__(name, dtypes)
        self.reducer, self.typing, self.allows_empty = reducer, typing, allows_empty

    def _geometry(self, operands: Sequence[Spec], axis: Axes, correction: float = 0) -> Geometry:
        shape = layout.broadcast_shapes(self.label, (x.shape for x in operands))
        axes = tuple(sorted(layout.normalize_axes(self.label, axis, len(shape))))
        count = math.prod(shape[each] for each in axes)
        return Geometry(shape, axes, count, builtins.max(count - correction, 0))

    def geometry(self, call: Call) -> Geometry:
        return self._geometry(call.operands, call.params["axis"], call.params.get("correction", 0))

    def scalar_maths(self, call: Call) -> tuple[Reducer, DType, reducers.Prologue | None]:
        """The reducer, the dtype that it works in, and what makes its input from the operands."""
        return self.reducer, call.inputs[0], None

    def rule(
        self,
        runtime: Runtime,
        *operands: Spec,
        axis: Axes,
        keepdims: bool,
        dtype: DTypeLike | None = None,
        correction: float = 0,
    ) -> Signature:
        if not isinstance(correction, int | float) or not 0 <= correction < math.inf:
            raise InvalidValueError(
                f"{self.label}: correction must be 0 or more, not {correction!r}"
            )
        shape, axes, count, _ = self._geometry(operands, axis)
        if count == 0 and not self.allows_empty:
            raise ShapeError(
                f"{self.label}: there are no elements along axes {axes} of shape {shape}, "
                "so there is no answer; check the size first"
            )
        source = dt.promote(x.dtype for x in operands)
        taken_as, result = self.typing(source, runtime.defaults)
        if dtype is not None:
            taken_as = result = runtime.resolve_dtype(self.label, dtype)
            check_castable(self.label, source, result)
            if self.typing in (_averaging, _spreading) and dt.kind(result) not in "fc":
                raise InvalidTypeError(
                    f"{self.label}: dtype must be a float or complex one, not {result}"
                )
            if self.typing is _spreading:
                result = dt.real_dtype(result)
        sizes = (1 if each in axes else size for each, size in enumerate(shape))
        kept = (size for each, size in enumerate(shape) if each not in axes)
        spec = make_spec(runtime, result, tuple(sizes if keepdims else kept))
        return Signature(source, spec, (dt.working_dtype(taken_as),) * len(operands))

    def _dtype_for(self, source: DType, out: Tensor) -> DType | None:
        """As in NumPy, `out` takes part in choosing the dtype, so that it loses no range."""
        usual, _ = self.typing(source, out.runtime.defaults)
        if dt.kind(out.dtype) in "fc":
            wider = dt.promote_pair(usual, out.dtype)
            chosen = wider if out.runtime.supports(wider) else out.dtype
        else:  # whole numbers wrap alike, whether before or after they are stored
            is_whole = dt.kind(usual) in "iu" and dt.casts_within_kind(source, out.dtype)
            chosen = out.dtype if is_whole and out.dtype in dt.INTEGERS else usual
        return None if chosen == usual else chosen

    def over(self, x: Any, axis: Axes, keepdims: bool, out: Tensor | None, **params: Any) -> Tensor:
        if axis is not None and type(axis) is not int:
            axis = layout.as_ints(self.label, "axis", axis)
        if isinstance(out, Tensor) and params.get("dtype", ...) is None:
            x = adopt(self.label, x, common_runtime(self.label, [x], out))
            params["dtype"] = self._dtype_for(x.dtype, out)
        return self(x, out=out, axis=axis, keepdims=bool(keepdims), **params)


def accumulating(dtype: DType, defaults: dt.Defaults) -> tuple[DType, DType]:
    widened = {"b": defaults.signed, "i": defaults.signed, "u": defaults.unsigned}
    result = widened.get(dt.kind(dtype), dt.arithmetic_dtype(dtype))
    return result, result


def _averaging(dtype: DType, defaults: dt.Defaults) -> tuple[DType, DType]:
    result = dt.arithmetic_dtype(dtype) if dt.kind(dtype) in "fc" else defaults.real
    return result, result


def _spreading(dtype: DType, defaults: dt.Defaults) -> tuple[DType, DType]:
    taken_as, _ = _averaging(dtype, defaults)
    return taken_as, dt.real_dtype(taken_as)


def _selecting(dtype: DType, defaults: dt.Defaults) -> tuple[DType, DType]:
    return dtype, dtype


def _counting(dtype: DType, defaults: dt.Defaults) -> tuple[DType, DType]:
    return dtype, defaults.signed


def _testing(dtype: DType, defaults: dt.Defaults) -> tuple[DType, DType]:
    return dtype, dt.bool_


_sum = Reduction("sum", reducers.SUM, accumulating)
_prod = Reduction("prod", reducers.PROD, accumulating)
_mean = Reduction("mean", reducers.MEAN, _averaging)
_var = Reduction("var", reducers.VAR, _spreading)
_std = Reduction("std", reducers.STD, _spreading)
_max = Reduction("max", reducers.MAX, _selecting, allows_empty=False)
_min = Reduction("min", reducers.MIN, _selecting, allows_empty=False)
_argmax = Reduction("argmax", reducers.ARGMAX, _counting, allows_empty=False)
_argmin = Reduction("argmin", reducers.ARGMIN, _counting, allows_empty=False)
_any = Reduction("any", reducers.ANY, _testing)
_all = Reduction("all", reducers.ALL, _testing)
_count_nonzero = Reduction("count_nonzero", reducers.COUNT_NONZERO, _counting)

# For other ops: the largest magnitude, and the sum of products, each without a temporary.
nanmax = Reduction("_nanmax", reducers.NANMAX, _selecting, allows_empty=False)
nanmin = Reduction("_nanmin", reducers.NANMIN, _selecting, allows_empty=False)
abs_max = Reduction("_abs_max", reducers.ABS_MAX, _selecting, dt.FLOATS)
dot = Reduction("_dot", reducers.DOT, _selecting)


def sum(
    x: TensorLike,
    /,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    *,
    keepdims: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """The sum. Integers give the default integer unless `dtype` says otherwise.

    >>> nr.sum([[1, 2], [3, 4]], axis=0).tolist()
    [4, 6]
    """
    return _sum.over(x, axis, keepdims, out, dtype=dtype)


def prod(
    x: TensorLike,
    /,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    *,
    keepdims: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """The product. Integers give the default integer unless `dtype` says otherwise.

    >>> nr.prod([[1, 2], [3, 4]], axis=1).tolist()
    [2, 12]
    """
    return _prod.over(x, axis, keepdims, out, dtype=dtype)


def mean(
    x: TensorLike,
    /,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    *,
    keepdims: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """The arithmetic mean, or NaN of no elements.

    >>> nr.mean([1, 2]).tolist()
    1.5
    """
    return _mean.over(x, axis, keepdims, out, dtype=dtype)


def _correction(op: str, correction: Any, ddof: Any) -> Any:
    if ddof is not None and correction != 0:
        raise InvalidValueError(f"{op}: correction and ddof are one argument; give only one")
    chosen = correction if ddof is None else ddof
    return chosen.item() if isinstance(chosen, np.generic) else chosen


def var(
    x: TensorLike,
    /,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    *,
    correction: float = 0,
    ddof: float | None = None,
    keepdims: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """The variance: squared deviations over `count - correction`, which NumPy calls `ddof`.

    >>> nr.var([1, 2, 3], correction=1).tolist()
    1.0
    """
    correction = _correction("var", correction, ddof)
    return _var.over(x, axis, keepdims, out, dtype=dtype, correction=correction)


def std(
    x: TensorLike,
    /,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    *,
    correction: float = 0,
    ddof: float | None = None,
    keepdims: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """The standard deviation: the square root of `var`.

    >>> nr.std([1, 3]).tolist()
    1.0
    """
    correction = _correction("std", correction, ddof)
    return _std.over(x, axis, keepdims, out, dtype=dtype, correction=correction)


def max(
    x: TensorLike, /, axis: Axes = None, *, keepdims: bool = False, out: Tensor | None = None
) -> Tensor:
    """The largest element, or NaN if there is one.

    >>> nr.max([[1, 5], [7, 3]], axis=1).tolist()
    [5, 7]
    """
    return _max.over(x, axis, keepdims, out)


def min(
    x: TensorLike, /, axis: Axes = None, *, keepdims: bool = False, out: Tensor | None = None
) -> Tensor:
    """The smallest element, or NaN if there is one.

    >>> nr.min([[1, 5], [7, 3]], axis=1).tolist()
    [1, 3]
    """
    return _min.over(x, axis, keepdims, out)


def argmax(
    x: TensorLike, /, axis: int | None = None, *, keepdims: bool = False, out: Tensor | None = None
) -> Tensor:
    """The position of the first NaN, or else of the first largest element.

    >>> nr.argmax([2, nr.nan, 7]).tolist()
    1
    """
    return _argmax.over(
        x, None if axis is None else layout.as_int("argmax", "axis", axis), keepdims, out
    )


def argmin(
    x: TensorLike, /, axis: int | None = None, *, keepdims: bool = False, out: Tensor | None = None
) -> Tensor:
    """The position of the first NaN, or else of the first smallest element.

    >>> nr.argmin([[4, 1], [1, 9]]).tolist()
    1
    """
    return _argmin.over(
        x, None if axis is None else layout.as_int("argmin", "axis", axis), keepdims, out
    )


def any(
    x: TensorLike, /, axis: Axes = None, *, keepdims: bool = False, out: Tensor | None = None
) -> Tensor:
    """Whether some element is nonzero.

    >>> nr.any([0, 0, 3]).tolist()
    True
    """
    return _any.over(x, axis, keepdims, out)


def all(
    x: TensorLike, /, axis: Axes = None, *, keepdims: bool = False, out: Tensor | None = None
) -> Tensor:
    """Whether every element is nonzero.

    >>> nr.all([[1, 0], [1, 1]], axis=1).tolist()
    [False, True]
    """
    return _all.over(x, axis, keepdims, out)


def count_nonzero(
    x: TensorLike, /, axis: Axes = None, *, keepdims: bool = False, out: Tensor | None = None
) -> Tensor:
    """How many elements are nonzero.

    >>> nr.count_nonzero([0, 2, nr.nan]).tolist()
    2
    """
    return _count_nonzero.over(x, axis, keepdims, out)
