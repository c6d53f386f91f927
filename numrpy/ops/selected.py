"""Reading and writing the elements that tensors of indices on some axes select."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from numrpy import layout
from numrpy.core.op import Op, Signature
from numrpy.core.operands import common_runtime
from numrpy.core.routine import Outcome, Routine
from numrpy.core.runtime import Runtime
from numrpy.core.spec import Spec, make_spec
from numrpy.core.tensor import Tensor
from numrpy.core.tracing import top_tracer
from numrpy.errors import InvalidIndexError, InvalidValueError, ShapeError
from numrpy.layout import Shape
from numrpy.ops.bounds import checked_indices
from numrpy.ops.casting import assign, copy
from numrpy.ops.gather import Take
from numrpy.ops.scatter import merge_indexed_axes, scatter
from numrpy.ops.transfer import asarray
from numrpy.ops.views import broadcast_to, moveaxis, reshape

__all__: list[str] = []


class Fetch(Op):
    """`x` at one tensor of indices for each of `axes`, with their axes at `place`."""

    def rule(
        self, runtime: Runtime, x: Spec, *indices: Spec, op: str, axes: Shape, place: int
    ) -> Signature:
        shape = [size for axis, size in enumerate(x.shape) if axis not in axes]
        shape[place:place] = layout.broadcast_shapes(op, (each.shape for each in indices))
        return Signature(x.dtype, make_spec(runtime, x.dtype, tuple(shape)))


class Store(Op):
    """The reverse of `Fetch`, in place, with the promises of `Scatter` about its values."""

    def rule(self, runtime: Runtime, x: Spec, *operands: Spec, **params: Any) -> Signature:
        return Signature(x.dtype, x)


class Stored(Routine):
    """`Store` into a copy."""

    def outcome(self, runtime: Runtime, x: Spec, *operands: Spec, **params: Any) -> Outcome:
        return Outcome(x.dtype, (make_spec(runtime, x.dtype, x.shape),))

    def decomposition(self, x: Tensor, *operands: Tensor, **params: Any) -> Tensor:
        return _store(copy(x), *operands, **params)


def _fetch_merged(x: Tensor, *indices: Tensor, op: str, axes: Shape, place: int) -> Tensor:
    return take_slices(
        *merge_indexed_axes(op, x, dict(zip(axes, indices, strict=True)), place), axis=place
    )


def _store_merged(
    x: Tensor, values: Tensor, *indices: Tensor, op: str, axes: Shape, place: int, distinct: bool
) -> Tensor:
    target, positions = merge_indexed_axes(op, x, dict(zip(axes, indices, strict=True)), place)
    scatter(target, positions, values, axis=place, distinct=distinct)
    return x


take_slices, _fetch, _store = Take("_index"), Fetch("_fetch"), Store("_store")
_fetch.decomposition, _store.decomposition = _fetch_merged, _store_merged
_store.pure = stored = Stored("_stored")


def require_writable(op: str, x: Tensor) -> None:
    if x._spec.readonly:
        raise InvalidValueError(
            f"{op}: the destination is read-only (a broadcast view, or the memory of a read-only "
            "array); write to a copy()"
        )


def values_for(op: str, x: Tensor, value: Any) -> Tensor:
    """`value` as assignment converts it: in the dtype of `x`, on its device, and apart from it."""
    runtime = x.runtime
    if isinstance(value, list | tuple | range | np.ndarray | np.generic):
        value = asarray(value, dtype=x.dtype, device=x.device)
    if isinstance(value, Tensor):
        common_runtime(op, [value], x)
        is_ready = (value.runtime, value.dtype) == (runtime, x.dtype)
        if is_ready and top_tracer((x, value)) is None and not runtime.overlaps(x, value):
            return value
    shape = value.shape if isinstance(value, Tensor) else ()
    return assign(runtime.empty(make_spec(runtime, x.dtype, shape)), value)


class Selected:
    """The indices, by axis of `x`, broadcast together. Their axes follow `place` of the others."""

    def __init__(self, op: str, x: Tensor, indices: Mapping[int, Tensor], place: int) -> None:
        self.op, self.x, self.indices, self.place = op, x, indices, place
        shapes = [each.shape for each in indices.values()]
        try:
            self.index_shape = layout.broadcast_shapes(op, shapes) if shapes[1:] else shapes[0]
        except ShapeError as error:
            raise InvalidIndexError(str(error)) from None
        others = [size for axis, size in enumerate(x.shape) if axis not in indices]
        self.shape = (*others[:place], *self.index_shape, *others[place:])

    def _is_nothing(self) -> bool:
        """Whether there is nothing to move. Indices that are used are checked even so."""
        if not math.prod(self.index_shape):
            return True
        if not self.x.size:
            for axis, indices in self.indices.items():
                checked_indices(self.op, indices, self.x.shape[axis], wraps=True)
        return not self.x.size

    def _where(self) -> dict[str, Any]:
        return {"op": self.op, "axes": tuple(self.indices), "place": self.place}

    def read(self) -> Tensor:
        x = self.x
        if self._is_nothing():
            return x.runtime.empty(make_spec(x.runtime, x.dtype, self.shape))
        if len(self.indices) == 1:  # the gather checks them itself
            ((axis, indices),) = self.indices.items()
            return take_slices(moveaxis(x, axis, self.place), indices, axis=self.place)
        return _fetch(x, *self.indices.values(), **self._where())

    def write(self, value: Any, *, distinct: bool = False) -> None:
        """The last value for an element wins. `distinct` promises that each gets only one."""
        require_writable(self.op, self.x)
        values = values_for(self.op, self.x, value)
        while values.ndim > len(self.shape) and values.shape[0] == 1:
            values = reshape(values, values.shape[1:])
        is_whole = values.shape == self.shape
        if not (is_whole or layout.broadcasts_to(values.shape, self.shape)):
            raise ShapeError(
                f"{self.op}: values of shape {values.shape} do not broadcast to the selection's "
                f"shape {self.shape}; give one value, or one for each element"
            )
        if not self._is_nothing():
            values = values if is_whole else broadcast_to(values, self.shape)
            _store(self.x, values, *self.indices.values(), **self._where(), distinct=distinct)
