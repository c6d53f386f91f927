"""How a GPU indexes several axes and scatters: by positions along one axis that covers them."""

import math
from collections.abc import Mapping
from typing import Any

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.core.op import Op, Signature
from numrpy.core.runtime import Runtime
from numrpy.core.spec import Spec, make_spec
from numrpy.core.tensor import Tensor
from numrpy.ops.bounds import require_integers
from numrpy.ops.views import view

__all__: list[str] = []


class AddPositions(Op):
    """`earlier + start + index * step`, row-major, for indices into an axis of `size`.

    A bad index gives -1, as does an earlier -1.
    """

    keywords = ("earlier",)

    def rule(
        self, runtime: Runtime, indices: Spec, earlier: Spec | None, **params: Any
    ) -> Signature:
        op = params["op"]
        require_integers(op, indices)
        shape = layout.broadcast_shapes(op, (x.shape for x in (indices, earlier) if x is not None))
        dtype = dt.int32 if params["length"] <= 2**31 else dt.int64
        return Signature(indices.dtype, make_spec(runtime, dtype, shape))


class Scatter(Op):
    """The reverse of `take`, in place: its result is its first operand.

    The positions are from `merge_indexed_axes`, and the last of equal ones wins. `distinct`
    promises that none are equal. The values have the target's dtype and share no memory with it.
    """

    def rule(self, runtime: Runtime, target: Spec, *operands: Spec, **params: Any) -> Signature:
        return Signature(target.dtype, target)


_add_positions, scatter = AddPositions("_add_positions", dt.INTEGERS), Scatter("_scatter")


def merge_indexed_axes(
    op: str, x: Tensor, indices: Mapping[int, Tensor], place: int
) -> tuple[Tensor, Tensor]:
    """A view with one axis at `place` for all the indexed ones, and checked positions along it.

    That axis runs through all the memory between the indexed elements, so no layout needs a copy.
    `x` is not empty.
    """
    shape, strides = x.shape, x._spec.strides_for(x.shape)
    unit = math.gcd(*(strides[axis] for axis in indices)) or 1
    low, high = layout.extent(tuple(shape[a] for a in indices), tuple(strides[a] for a in indices))
    length = (high - 1 - low) // unit + 1
    positions = None
    for axis in sorted(indices, key=lambda axis: indices[axis].size):  # broadcast late
        size, step = shape[axis], strides[axis] // unit
        start = max(-step, 0) * (size - 1)
        positions = _add_positions(
            indices[axis], positions, op=op, size=size, start=start, step=step, length=length
        )
    assert positions is not None
    axes = [(shape[axis], strides[axis]) for axis in range(x.ndim) if axis not in indices]
    axes.insert(place, (length, unit))
    sizes, steps = zip(*axes, strict=True)
    return view(x, sizes, steps, low), positions
