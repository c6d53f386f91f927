"""Bringing the operands of attention or of a convolution to one float dtype."""

from collections.abc import Sequence
from typing import Any

from numrpy import dtypes as dt
from numrpy.core.operands import adopt, common_runtime
from numrpy.core.tensor import Tensor
from numrpy.errors import UnsupportedDTypeError

__all__: list[str] = []

PRODUCT_DTYPES = (dt.bfloat16, dt.float16, dt.float32, dt.float64)


def in_common_dtype(op: str, factors: Sequence[Any], extra: Any) -> list[Any]:
    """`factors` as tensors of the dtype that they promote to, then `extra` in its own, or None."""
    if not all(isinstance(x, Tensor) for x in factors) or not isinstance(extra, Tensor | None):
        runtime = common_runtime(op, (*factors, extra))
        factors = [adopt(op, x, runtime) for x in factors]
        extra = None if extra is None else adopt(op, extra, runtime)
    dtypes = [x.dtype for x in factors]
    dtype = dtypes[0] if len(set(dtypes)) == 1 else dt.promote(dtypes)
    if dtype not in PRODUCT_DTYPES:
        raise UnsupportedDTypeError(
            f"{op}: {dtype} is not supported; convert with astype to one of "
            f"{', '.join(map(str, PRODUCT_DTYPES))}"
        )
    return [*(x if x.dtype == dtype else x.astype(dtype) for x in factors), extra]
