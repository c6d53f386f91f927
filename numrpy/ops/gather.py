"""The gather family: elements chosen along one axis by a tensor of indices."""

from abc import abstractmethod
from typing import Any, NamedTuple

from numrpy import layout
from numrpy.core.op import Op, Signature
from numrpy.core.operands import adopt, common_runtime
from numrpy.core.runtime import Runtime
from numrpy.core.spec import Spec, make_spec
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.errors import ShapeError
from numrpy.layout import Shape, Strides
from numrpy.ops.bounds import as_indices, checked_indices, require_integers
from numrpy.ops.views import reshape

__all__ = ["take", "take_along_axis"]


class Selection(NamedTuple):
    """How each element of a result finds its index, and the start of the axis that it indexes."""

    axis: int  # of the source
    shape: Shape  # of the result, which both sets of strides run over
    source_strides: Strides
    index_strides: Strides


def whole_slices(source: Spec, indices: Spec, axis: int) -> Selection:
    """The axes of `indices` take the place of `axis`."""
    before, after = slice(axis), slice(axis + 1, None)
    return Selection(
        axis,
        (*source.shape[before], *indices.shape, *source.shape[after]),
        (*source.strides[before], *(0,) * indices.ndim, *source.strides[after]),
        (*(0,) * axis, *indices.strides, *(0,) * (source.ndim - axis - 1)),
    )


class Gather(Op):
    """Its entry in the dispatch table is that of the source's dtype."""

    family = "gather"
    wraps = True  # whether a negative index counts from the end
    source_position = 0  # among the two operands

    @abstractmethod
    def selection(self, *args: Any, **kwargs: Any) -> Selection:
        """From the specs of the source and the indices, and the parameters."""

    def source_and_indices(self, operands: tuple[Any, ...]) -> tuple[Any, Any]:
        return operands[self.source_position], operands[1 - self.source_position]

    def rule(self, runtime: Runtime, *operands: Spec, **params: Any) -> Signature:
        source, indices = self.source_and_indices(operands)
        require_integers(self.label, indices)
        shape = self.selection(source, indices, **params).shape
        return Signature(source.dtype, make_spec(runtime, source.dtype, shape))

    def operands(self, source: Any, indices: Any) -> tuple[Tensor, Tensor]:
        if type(source) is type(indices) is Tensor and source.runtime is indices.runtime:
            return source, indices
        runtime = common_runtime(self.label, (source, indices))
        return adopt(self.label, source, runtime), as_indices(self.label, indices, runtime)


class Take(Gather):
    def selection(self, source: Spec, indices: Spec, *, axis: int) -> Selection:
        return whole_slices(source, indices, axis)


class TakeAlongAxis(Gather):
    def selection(self, source: Spec, indices: Spec, *, axis: int) -> Selection:
        if source.ndim != indices.ndim:
            raise ShapeError(
                f"{self.label}: indices of shape {indices.shape} need as many axes as the "
                f"tensor's shape {source.shape}; add some with expand_dims, or use take"
            )
        starts = (*source.shape[:axis], 1, *source.shape[axis + 1 :])
        shape = layout.broadcast_shapes(
            f"{self.label} (apart from axis {axis})", (starts, indices.shape)
        )
        strides = layout.broadcast_strides(starts, source.strides, shape)
        return Selection(axis, shape, strides, indices.strides_for(shape))


_take, _take_along_axis = Take("take"), TakeAlongAxis("take_along_axis")


def _along(op: Gather, x: Any, indices: Any, axis: int | None) -> Tensor:
    x, indices = op.operands(x, indices)
    if axis is None:
        x, axis = reshape(x, -1), 0
    axis = layout.normalize_axis(op.label, axis, x.ndim)
    result = op(x, indices, axis=axis)
    if result.size == 0:  # no kernel has looked at the indices
        checked_indices(op.label, indices, x.shape[axis], wraps=True)
    return result


def take(x: TensorLike, /, indices: TensorLike, axis: int | None = None) -> Tensor:
    """The slices of `x` at `indices` along `axis`, or without one, elements of the flattened `x`.

    A negative index counts from the end. One out of bounds raises `IndexError`, on a GPU at the
    next read or `synchronize`.

    >>> nr.take([[1, 2, 3], [4, 5, 6]], [-1, 0], axis=1).tolist()
    [[3, 1], [6, 4]]
    """
    return _along(_take, x, indices, axis)


def take_along_axis(x: TensorLike, /, indices: TensorLike, axis: int | None = -1) -> Tensor:
    """From each line of `x` along `axis`, the elements that the same line of `indices` names.

    The other axes broadcast. Indices are treated as in `take`.

    >>> nr.take_along_axis([[1, 2, 3], [4, 5, 6]], [[2], [0]]).tolist()
    [[3], [4]]
    """
    return _along(_take_along_axis, x, indices, axis)
