"""Looking up rows of a table, or of the identity."""

from numrpy import layout
from numrpy.core.operands import common_runtime
from numrpy.core.spec import Spec
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.errors import InvalidValueError, ShapeError
from numrpy.layout import Shape
from numrpy.ops.bounds import as_indices, checked_indices, require_integers
from numrpy.ops.creation import arange
from numrpy.ops.gather import Gather, Selection, whole_slices
from numrpy.quant.rows import dequantize_rows
from numrpy.quant.tensor import QuantizedTensor

__all__ = ["embedding", "one_hot"]

_NAME = "nn.embedding"


def _require_matrix(shape: Shape) -> None:
    if len(shape) != 2:
        raise ShapeError(
            f"{_NAME}: the table has shape {shape}, not [rows, width]; the indices come first, "
            "and take selects from other shapes"
        )


class Embedding(Gather):
    wraps = False
    source_position = 1

    def selection(self, table: Spec, indices: Spec) -> Selection:
        _require_matrix(table.shape)
        return whole_slices(table, indices, 0)


_embedding = Embedding(_NAME)


def embedding(indices: TensorLike, table: "TensorLike | QuantizedTensor") -> Tensor:
    """The rows of `table` at `indices`, in shape `[*indices.shape, width]`.

    Of a quantized table, only those rows are decoded, to `float32`. An index that is negative or
    past the last row raises `IndexError`, on a GPU at the next read or `synchronize`.

    >>> nr.nn.embedding([2, 0], [[1, 2], [3, 4], [5, 6]]).tolist()
    [[5, 6], [1, 2]]
    """
    if isinstance(table, QuantizedTensor):
        _require_matrix(table.shape)
        _, indices = _embedding.operands(table.data, indices)
        return dequantize_rows(table, checked_indices(_NAME, indices, table.shape[0], wraps=False))
    table, indices = _embedding.operands(table, indices)
    result = _embedding(indices, table)
    if result.size == 0:  # no kernel has looked at the indices
        checked_indices(_NAME, indices, table.shape[0], wraps=False)
    return result


def one_hot(tensor: TensorLike, num_classes: int = -1) -> Tensor:
    """Integers of shape `[*tensor.shape, num_classes]`: 1 at each index in `tensor`, else 0.

    By default the classes end at the largest index, which is read back from the device. An index
    outside them raises `IndexError`, as in `embedding`.

    >>> nr.nn.one_hot([2, 0]).tolist()
    [[0, 0, 1], [1, 0, 0]]
    """
    op = "nn.one_hot"
    runtime, count = common_runtime(op, [tensor]), layout.as_int(op, "num_classes", num_classes)
    indices = as_indices(op, tensor, runtime)
    require_integers(op, indices._spec)
    if count == -1 and indices.size:
        count = max(int(indices.max().item()), 0) + 1
    if count < 0:
        raise InvalidValueError(
            f"{op}: num_classes is {count} for indices of shape {indices.shape}; give a count, or "
            "-1 where there is an index to infer it from"
        )
    positions = checked_indices(op, indices, count, wraps=False)
    classes = arange(count, dtype=positions.dtype, device=runtime.device)
    return (positions[..., None] == classes).astype(runtime.defaults.signed)
