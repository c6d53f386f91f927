"""Everything about an operand that a plan may depend on."""

from __future__ import annotations

import copy
import math
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from numrpy import layout
from numrpy.dtypes import DType
from numrpy.errors import OutOfMemoryError, ShapeError
from numrpy.layout import Shape, Strides

if TYPE_CHECKING:
    from numrpy.core.runtime import Runtime

__all__: list[str] = []

ALIGNMENT = 16  # bytes: the widest load of either GPU backend
_MAX_BYTES = 2**63 - 1


class Spec:
    """A tensor without its memory. Strides count elements.

    `make_spec` returns the same object for the same arguments, so plan caches hash a spec by
    identity. One that has left that cache merely causes a second plan.
    """

    __slots__ = (
        "_twin",
        "aligned",
        "contiguous",
        "dense",
        "dtype",
        "nbytes",
        "ndim",
        "plain",
        "readonly",
        "runtime",
        "shape",
        "size",
        "span",
        "strides",
    )

    def __init__(
        self,
        runtime: Runtime,
        dtype: DType,
        shape: Shape,
        strides: Strides,
        aligned: bool,
        readonly: bool,
    ) -> None:
        if len(shape) > layout.MAX_RANK:
            raise ShapeError(f"a tensor has at most {layout.MAX_RANK} axes, not {len(shape)}")
        if math.prod(size or 1 for size in shape) * dtype.itemsize > _MAX_BYTES:
            raise OutOfMemoryError(f"shape {shape} of {dtype} is past the limit of 2**63 bytes")
        self.runtime, self.dtype, self.shape, self.strides = runtime, dtype, shape, strides
        self.aligned = aligned  # whether the first element is on an ALIGNMENT boundary
        self.readonly = readonly
        self.ndim, self.size = len(shape), math.prod(shape)
        self.nbytes = self.size * dtype.itemsize
        self.contiguous = layout.is_row_major(shape, strides)
        order = layout.memory_order(strides)
        # Contiguous with the axes in some order.
        self.dense = layout.is_row_major(
            tuple(shape[axis] for axis in order), tuple(strides[axis] for axis in order)
        )
        low, high = layout.extent(shape, strides)
        self.span = (low * dtype.itemsize, high * dtype.itemsize)  # bytes from the first element
        self.plain: Spec | None = None  # if this is the spec of a stand-in
        self._twin: Spec | None = None

    def traced(self) -> Spec:
        """The equal spec that the stand-ins of `core.tracing` have."""
        if self.plain is not None:
            return self
        if self._twin is None:
            twin = copy.copy(self)
            twin.plain, self._twin = self, twin
        return self._twin

    def strides_for(self, shape: Shape) -> Strides:
        """The strides that broadcast this operand to `shape`."""
        return layout.broadcast_strides(self.shape, self.strides, shape)

    def __repr__(self) -> str:
        return f"{self.dtype}{list(self.shape)} on {self.runtime.device}"


@lru_cache(maxsize=8192)
def _interned(
    runtime: Runtime, dtype: DType, shape: Shape, strides: Strides | None, *flags: bool
) -> Spec:
    if strides is None:
        return _interned(runtime, dtype, shape, layout.dense_strides(shape), *flags)
    return Spec(runtime, dtype, shape, strides, *flags)


def make_spec(
    runtime: Runtime,
    dtype: DType,
    shape: Shape,
    strides: Strides | None = None,
    *,
    aligned: bool = True,
    readonly: bool = False,
) -> Spec:
    """By default, the spec of a fresh row-major tensor."""
    return _interned(runtime, dtype, shape, strides, aligned, readonly)


class Immediate(NamedTuple):
    """A scalar operand. Its value is a kernel argument, so one plan serves every value."""

    dtype: DType
    weak: bool = False  # a Python number, which takes the dtype of the tensors beside it


OperandSpec: TypeAlias = Spec | Immediate
