"""The scan family: running totals along one axis."""

from typing import Any

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.core.op import Op, Signature
from numrpy.core.operands import adopt, common_runtime
from numrpy.core.runtime import Runtime
from numrpy.core.spec import Spec, make_spec
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.core.transfers import check_castable
from numrpy.dtypes import DType, DTypeLike
from numrpy.errors import ShapeError
from numrpy.ops.casting import assign
from numrpy.ops.reductions import accumulating
from numrpy.ops.views import reshape
from numrpy.scalar import reducers

__all__ = ["cumprod", "cumsum", "cumulative_prod", "cumulative_sum"]


class Scan(Op):
    """Narrow floats accumulate in `float32`, and each total is rounded once."""

    family = "scan"

    def __init__(self, name: str, reducer: reducers.Reducer, initial: int) -> None:
        super().__init__(name)
        self.reducer, self.initial = reducer, initial

    def rule(self, runtime: Runtime, x: Spec, *, axis: int, dtype: DType | None) -> Signature:
        result = accumulating(x.dtype, runtime.defaults)[1] if dtype is None else dtype
        check_castable(self.label, x.dtype, result)
        return Signature(x.dtype, make_spec(runtime, result, x.shape), (dt.working_dtype(result),))

    def along(
        self,
        x: Any,
        axis: int | None,
        dtype: DTypeLike | None,
        out: Tensor | None,
        *,
        include_initial: bool = False,
        flattens: bool = False,
    ) -> Tensor:
        runtime = common_runtime(self.label, [x], out)
        x = adopt(self.label, x, runtime)
        if axis is None and x.ndim > 1 and not flattens:
            raise ShapeError(f"{self.label}: shape {x.shape} has several axes; choose one by axis=")
        if axis is None or x.ndim == 0:
            x = reshape(x, -1)
        axis = layout.normalize_axis(self.label, 0 if axis is None else axis, x.ndim)
        if dtype is not None:
            dtype = runtime.resolve_dtype(self.label, dtype)
        elif isinstance(out, Tensor) and dt.kind(out.dtype) in "fc":  # so that it loses no range
            wider = dt.promote_pair(accumulating(x.dtype, runtime.defaults)[1], out.dtype)
            dtype = wider if runtime.supports(wider) else out.dtype
        if not include_initial:
            return self(x, out=out, axis=axis, dtype=dtype)
        totals = self(x, axis=axis, dtype=dtype)
        shape = tuple(size + (each == axis) for each, size in enumerate(x.shape))
        spec = make_spec(runtime, totals.dtype, shape)
        if out is None:
            out = runtime.empty(spec)
        else:
            self._check_out(spec, adopt(self.label, out, runtime)._spec)
        before = (slice(None),) * axis
        assign(out[(*before, slice(1))], bool(self.initial))
        assign(out[(*before, slice(1, None))], totals)
        return out


_sum, _prod = Scan("cumulative_sum", reducers.SUM, 0), Scan("cumulative_prod", reducers.PROD, 1)


def cumulative_sum(
    x: TensorLike,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    include_initial: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """The running sums along `axis`, which only a vector may omit. Dtypes are those of `sum`.

    >>> nr.cumulative_sum([1, 2, 3], include_initial=True).tolist()
    [0, 1, 3, 6]
    """
    return _sum.along(x, axis, dtype, out, include_initial=include_initial)


def cumulative_prod(
    x: TensorLike,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    include_initial: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """The running products along `axis`, which only a vector may omit.

    >>> nr.cumulative_prod([2, 3, 4]).tolist()
    [2, 6, 24]
    """
    return _prod.along(x, axis, dtype, out, include_initial=include_initial)


def cumsum(
    x: TensorLike,
    /,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """`cumulative_sum`, of the flattened `x` if there is no `axis`.

    >>> nr.cumsum([[1, 2], [3, 4]]).tolist()
    [1, 3, 6, 10]
    """
    return _sum.along(x, axis, dtype, out, flattens=True)


def cumprod(
    x: TensorLike,
    /,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """`cumulative_prod`, of the flattened `x` if there is no `axis`.

    >>> nr.cumprod([[1, 2], [3, 4]], axis=0).tolist()
    [[1, 2], [3, 8]]
    """
    return _prod.along(x, axis, dtype, out, flattens=True)
