"""Repeating each element along an axis."""

import numpy as np

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.core.operands import adopt, common_runtime
from numrpy.core.recording import refuse_host_read
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.errors import InvalidValueError, ShapeError, UnsupportedDTypeError
from numrpy.ops import reductions
from numrpy.ops.bincount import bincount
from numrpy.ops.casting import astype
from numrpy.ops.composite import composite
from numrpy.ops.gather import take
from numrpy.ops.scans import cumulative_sum
from numrpy.ops.selection import minimum
from numrpy.ops.views import broadcast_to, expand_dims, reshape

__all__ = ["repeat"]


@composite("_repeat_evenly")
def _evenly(x: Tensor, *, count: int, axis: int) -> Tensor:
    if count < 0:
        raise InvalidValueError(f"repeat: a count must be 0 or more, not {count}")
    before, size, after = x.shape[:axis], x.shape[axis], x.shape[axis + 1 :]
    spread = broadcast_to(expand_dims(x, axis + 1), (*before, size, count, *after))
    return reshape(spread, (*before, size * count, *after), copy=True)


@composite("_repeat")
def _by_counts(x: Tensor, counts: Tensor, *, axis: int) -> Tensor:
    ends = cumulative_sum(counts)
    # The first sum to overflow is negative too.
    if reductions.min(minimum(counts, ends)).item() < 0:
        raise InvalidValueError(
            f"repeat: the counts must be 0 or more, and their sum must fit {counts.dtype}"
        )
    sources = cumulative_sum(bincount(ends)[:-1])  # how many runs have ended by each place
    return take(x, sources, axis=axis)


def repeat(x: TensorLike, /, repeats: TensorLike, axis: int | None = None) -> Tensor:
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
        return _evenly(source, count=int(repeats), axis=axis)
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
        return _evenly(source, count=int(counts.item()) if counts.size else 0, axis=axis)
    refuse_host_read("a result's size")  # on the CPU too, so that a graph runs anywhere
    return _by_counts(source, astype(counts, runtime.defaults.signed, copy=False), axis=axis)
