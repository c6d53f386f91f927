"""The ops that turn packed weights into floats. `rows.py` and `dequantize` are their callers."""

from numrpy import dtypes as dt
from numrpy.core.op import Op, Signature
from numrpy.core.runtime import Runtime
from numrpy.core.spec import Spec, make_spec
from numrpy.dtypes import DType
from numrpy.errors import UnsupportedDTypeError
from numrpy.quant.formats import FP8_DTYPES, Weight

__all__: list[str] = []


class Dequantize(Op):
    """Takes `(data, scales, table, nested_scales, nested_table)`, with None for those absent.

    The result is `[n, k]`, or for FP8, which may be a stack, the shape of `data`. Each value is
    computed in `float32` and rounded to `dtype`.
    """

    family = "dequantize"
    keywords = ("table", "nested_scales", "nested_table")

    def rule(
        self, runtime: Runtime, data: Spec, *parts: Spec | None, weight: Weight, dtype: DType
    ) -> Signature:
        shape = data.shape if weight.format in FP8_DTYPES else (weight.n, weight.k)
        return Signature(dtype, make_spec(runtime, dtype, shape))


class DequantizeRows(Op):
    """Takes contiguous row indices, which it clamps, before the operands of `Dequantize`."""

    family = "dequantize"
    keywords = Dequantize.keywords

    def rule(
        self, runtime: Runtime, indices: Spec, *parts: Spec | None, weight: Weight, dtype: DType
    ) -> Signature:
        return Signature(dtype, make_spec(runtime, dtype, (*indices.shape, weight.k)))


dequantize_op = Dequantize("_dequantize", dt.FLOATS)
dequantize_rows_op = DequantizeRows("_dequantize_rows", dt.FLOATS)


def float_dtype(op: str, runtime: Runtime, dtype: object) -> DType:
    resolved = runtime.resolve_dtype(op, dtype)
    if resolved not in dt.FLOATS:
        raise UnsupportedDTypeError(f"{op}: dtype must be a float, such as float32, not {resolved}")
    return resolved
