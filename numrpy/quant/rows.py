"""Chosen rows of a quantized table, decoded without unpacking the rest."""

from numrpy import dtypes as dt
from numrpy.core.tensor import Tensor
from numrpy.dtypes import DTypeLike
from numrpy.errors import InvalidIndexError
from numrpy.ops.casting import ascontiguousarray
from numrpy.quant.decode import dequantize_rows_op, float_dtype
from numrpy.quant.tensor import QuantizedTensor

__all__: list[str] = []


def dequantize_rows(q: QuantizedTensor, indices: Tensor, dtype: DTypeLike = dt.float32) -> Tensor:
    """`q.dequantize(dtype)[indices]` for a 2-d `q`. The caller validates; the kernel clamps."""
    if indices.size and not q.shape[0]:
        raise InvalidIndexError("embedding: the table has no rows, so every index is out of bounds")
    dtype = float_dtype("embedding", q.data.runtime, dtype)
    return dequantize_rows_op(ascontiguousarray(indices), *q._parts, weight=q._weight, dtype=dtype)
