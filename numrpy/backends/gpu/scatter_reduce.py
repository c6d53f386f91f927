"""Reduces values into places without atomics, so for every dtype, and always in the same order.

Each line is sorted by index, and then scanned afresh from the start of each run of equal indices.
"""

from numrpy import dtypes as dt
from numrpy.backends.gpu.kernel import BACKENDS
from numrpy.core.op import Signature
from numrpy.core.routine import driver
from numrpy.core.runtime import Runtime
from numrpy.core.spec import Spec, make_spec
from numrpy.core.tensor import Tensor
from numrpy.ops.arithmetic import add, multiply
from numrpy.ops.bounds import checked_indices
from numrpy.ops.casting import astype, copy
from numrpy.ops.creation import ones, zeros
from numrpy.ops.gather import take_along_axis
from numrpy.ops.logic import not_equal
from numrpy.ops.putting import put_along_axis
from numrpy.ops.scans import Scan
from numrpy.ops.scatter_reduce import working_dtype
from numrpy.ops.selection import maximum, minimum
from numrpy.ops.sorting import sort_with_indices
from numrpy.ops.views import broadcast_to, moveaxis
from numrpy.scalar import reducers
from numrpy.scalar.complexes import Complex, Scalar, nonzero
from numrpy.scalar.ir import Value, select

__all__: list[str] = []


def _restarting(fold: reducers.Reducer) -> reducers.Reducer:
    """Its state also says whether it covers the start of a run. It needs its terms in order."""

    def lift(index: Value, x: Scalar, starts: Scalar) -> reducers.State:
        return [x, starts.real if isinstance(starts, Complex) else starts]

    def combine(a: reducers.State, b: reducers.State) -> reducers.State:
        restarts = nonzero(b[1])
        return [select(restarts, b[0], fold.combine(a, b)[0]), select(restarts, b[1], a[1])]

    return reducers.Reducer(
        lambda dtype, index: [
            *fold.identity(dtype, index),
            reducers.constant(dt.real_dtype(dtype), 0),
        ],
        lift,
        combine,
    )


class RunScan(Scan):
    """A scan that starts again wherever its second operand is true."""

    def __init__(self, name: str, fold: reducers.Reducer) -> None:
        super().__init__(name, _restarting(fold), initial=0)

    def rule(self, runtime: Runtime, x: Spec, starts: Spec, *, axis: int) -> Signature:  # type: ignore[override]
        return Signature(x.dtype, make_spec(runtime, x.dtype, x.shape), (x.dtype,))


_sum = RunScan("_run_sum", reducers.SUM)
_METHODS = {
    "sum": (_sum, add),
    "mean": (_sum, add),
    "prod": (RunScan("_run_prod", reducers.PROD), multiply),
    "max": (RunScan("_run_max", reducers.MAX), maximum),
    "min": (RunScan("_run_min", reducers.MIN), minimum),
}


@driver("_scatter_reduce", *BACKENDS)
def scatter_reduce(
    x: Tensor, index: Tensor, src: Tensor, *, axis: int, reduce: str, include_self: bool
) -> Tensor:
    result, working, last = copy(x), working_dtype(x.runtime, x.dtype, reduce), x.ndim - 1
    scan, combine = _METHODS[reduce]
    positions = checked_indices(
        "scatter_reduce", moveaxis(index, axis, -1), x.shape[axis], wraps=False
    )
    keys, order = sort_with_indices(positions, axis=-1)
    starts = zeros(keys.shape, dt.bool_, device=x.device)
    not_equal(keys[..., 1:], keys[..., :-1], out=starts[..., 1:])
    terms = astype(take_along_axis(moveaxis(src, axis, -1), order), working, copy=False)
    totals = scan(terms, starts, axis=last)
    target = moveaxis(result, axis, -1)[tuple(map(slice, keys.shape[:-1]))]
    if include_self:
        totals = combine(astype(take_along_axis(target, keys), working, copy=False), totals)
    if reduce == "mean":
        each = broadcast_to(ones((), keys.dtype, device=x.device), keys.shape)
        counts = astype(_sum(each, starts, axis=last) + include_self, working)
        totals = totals // counts if working in dt.INTEGERS else totals / counts
    put_along_axis(target, keys, totals)  # the last of each run holds its total, and wins
    return result
