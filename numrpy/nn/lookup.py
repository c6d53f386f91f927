"""Looking up rows of a table."""

from numrpy.core.spec import Spec
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.errors import ShapeError
from numrpy.layout import Shape
from numrpy.ops.bounds import checked_indices
from numrpy.ops.gather import Gather, Selection, whole_slices
from numrpy.quant.rows import dequantize_rows
from numrpy.quant.tensor import QuantizedTensor

__all__ = ["embedding"]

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
