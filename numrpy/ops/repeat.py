"""Repeating each element along an axis."""

import math

import numpy as np

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.core.operands import adopt, common_runtime
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.errors import InvalidValueError, ShapeError, UnsupportedDTypeError
from numrpy.ops import reductions
from numrpy.ops.bincount import bincount
from numrpy.ops.casting import astype
from numrpy.ops.gather import take
from numrpy.ops.scans import cumulative_sum
from numrpy.ops.selection import minimum
from numrpy.ops.shortcuts import has_shortcut, host_repeat
from numrpy.ops.views import broadcast_to, expand_dims, reshape

__all__ = ["repeat"]

_LONG_RUN = 32  # copies of one element, from which a broadcast beats NumPy's `repeat`


def _evenly(x: Tensor, count: int, axis: int) -> Tensor:
    if count < 0:
        raise InvalidValueError(f"repeat: a count must be 0 or more, not {count}")
    before, size, after = x.shape[:axis], x.shape[axis], x.shape[axis + 1 :]
    shape = (*before, size * count, *after)
    if (
        count > 1
        and (count < _LONG_RUN or math.prod(after) > 1)
        and has_shortcut(x.size * count, x)
    ):
        return host_repeat(x, shape=shape, dtype=x.dtype, repeats=count, axis=axis)
    spread = broadcast_to(expand_dims(x, axis + 1), (*before, size, count, *after))
    return reshape(spread, shape, copy=True)


def _sources(counts: Tensor) -> Tensor:
    """Each position of `counts`, as often as its count."""
    counts = astype(counts, counts.runtime.defaults.signed, copy=False)
    ends = cumulative_sum(counts)
    # The first sum to overflow is negative too.
    if reductions.min(minimum(counts, ends)).item() < 0:
        raise InvalidValueError(
            f"repeat: the counts must be 0 or more, and their sum must fit {counts.dtype}"
        )
    return cumulative_sum(bincount(ends)[:-1])  # how many runs have ended by each place


def repeat(x: TensorLike, repeats: TensorLike, /, axis: int | None = None) -> Tensor:
    """Each slice of `x` along `axis`, or each element of the flattened `x`, several times over.

    `repeats` is one count, or one for each. A tensor of counts makes the call wait for the device.

    >>> nr.repeat([1, 2, 3], [2, 0, 1]).tolist()
    [1, 1, 3]
    """
    runtime = common_runtime("repeat", (x, repeats))
    source: Tensor = adopt("repeat", x, runtime)
    if axis is None:
        source, axis = reshape(source, -1), 0
    axis = layout.normalize_axis("repeat", axis, source.ndim)
    if isinstance(repeats, int | np.integer):
        return _evenly(source, int(repeats), axis)
    counts: Tensor = adopt("repeat", repeats, runtime)
    if counts.size and dt.kind(counts.dtype) not in "biu":
        raise UnsupportedDTypeError(
            f"repeat: the counts must be integers, not {counts.dtype}; convert them with astype"
        )
    if counts.shape not in ((), (1,), (source.shape[axis],)):
        raise ShapeError(
            f"repeat: counts of shape {counts.shape} do not fit an axis of size "
            f"{source.shape[axis]}; give one count, or one for each element"
        )
    if counts.size <= 1:
        return _evenly(source, int(counts.item()) if counts.size else 0, axis)
    if has_shortcut(source.size, source, counts):
        counts = astype(counts, dt.int64, copy=False)
        # Unsigned, a negative count is huge. Below this bound no sum overflows.
        most = int(reductions.max(counts.view(dt.uint64)).item())
        if 0 < most * source.nbytes < 2**63:
            bound = (*source.shape[:axis], most * counts.size, *source.shape[axis + 1 :])
            return host_repeat(source, counts, shape=bound, dtype=source.dtype, axis=axis)
    return take(source, _sources(counts), axis=axis)
