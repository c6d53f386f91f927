"""Reducing values into the places that their indices name."""

from typing import Any

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.core.device import runtime_of
from numrpy.core.operands import adopt, common_runtime, nested_tensors
from numrpy.core.routine import Outcome, Routine
from numrpy.core.runtime import Runtime
from numrpy.core.spec import Spec, make_spec
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.dtypes import DType
from numrpy.errors import InvalidValueError, ShapeError, UnsupportedDTypeError
from numrpy.ops.bounds import as_indices, require_integers
from numrpy.ops.casting import astype, copy
from numrpy.ops.selected import values_for
from numrpy.ops.views import broadcast_to

__all__ = ["scatter_reduce"]

_OP = "scatter_reduce"
_REDUCTIONS = ("sum", "mean", "prod", "max", "min", "amax", "amin")


class ScatterReduce(Routine):
    """`src` has the dtype of `x` and the shape of `index`, which is not empty.

    The parameters are `axis`, `reduce` (without "amax" and "amin") and `include_self`.
    """

    def outcome(self, runtime: Runtime, x: Spec, index: Spec, src: Spec, **params: Any) -> Outcome:
        return Outcome(x.dtype, (make_spec(runtime, x.dtype, x.shape),))


_scatter_reduce = ScatterReduce("_scatter_reduce")


def working_dtype(runtime: Runtime, dtype: DType, reduce: str) -> DType:
    if reduce == "mean" and dtype in dt.INTEGERS:
        return runtime.defaults.of_kind(dt.kind(dtype))
    return dt.working_dtype(dtype)


def _holds_floats(src: TensorLike) -> bool:
    tensors = nested_tensors(_OP, src) or [adopt(_OP, src, runtime_of("cpu"))]
    return any(each.size and dt.kind(each.dtype) in "fc" for each in tensors)


def _check_shapes(x: Tensor, axis: int, index: Tensor, src: Tensor) -> None:
    if not x.ndim == index.ndim == src.ndim or any(
        size > src.shape[each] or (each != axis and size > x.shape[each])
        for each, size in enumerate(index.shape)
    ):
        raise ShapeError(
            f"{_OP}: index of shape {index.shape} does not fit x of shape {x.shape} and src of "
            f"shape {src.shape}; it needs as many axes, none longer than that of src or, apart "
            f"from axis {axis}, than that of x"
        )


def scatter_reduce(
    x: TensorLike,
    /,
    axis: int,
    index: TensorLike,
    src: TensorLike,
    reduce: str,
    *,
    include_self: bool = True,
) -> Tensor:
    """A copy of `x` with each element of `src` reduced into the place that `index` gives on `axis`.

    `reduce` is "sum", "mean", "prod", "max" or "min". Without `include_self`, an element of `x`
    stays only if no index names it. A negative index raises, and a mean of integers rounds down.

    >>> nr.scatter_reduce([10, 20, 30], 0, [0, 2, 0], [1, 2, 3], "sum").tolist()
    [14, 20, 32]
    """
    if not isinstance(reduce, str) or reduce not in _REDUCTIONS:
        raise InvalidValueError(
            f"{_OP}: reduce must be one of {', '.join(_REDUCTIONS)}, not {reduce!r}"
        )
    runtime = common_runtime(_OP, (x, index, src))
    base: Tensor = adopt(_OP, x, runtime)
    axis, kind = layout.normalize_axis(_OP, axis, base.ndim), dt.kind(base.dtype)
    if reduce == "mean" and kind == "b":
        raise UnsupportedDTypeError(f"{_OP}: booleans have no mean; convert them with astype")
    if kind in "biu" and _holds_floats(src):
        raise UnsupportedDTypeError(
            f"{_OP}: src holds floats, which {base.dtype} would truncate; convert x with astype"
        )
    index = as_indices(_OP, index, runtime)
    require_integers(_OP, index._spec)
    is_ready = isinstance(src, Tensor) and src.runtime is runtime
    src = astype(src, base.dtype, copy=False) if is_ready else values_for(_OP, base, src)
    src = src if src.ndim else broadcast_to(src, index.shape)
    _check_shapes(base, axis, index, src)
    if not index.size:
        return copy(base)
    result: Tensor = _scatter_reduce(
        base,
        index,
        src[tuple(map(slice, index.shape))],
        axis=axis,
        reduce=reduce.removeprefix("a"),
        include_self=bool(include_self),
    )
    return result
