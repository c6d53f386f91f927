"""What the composites share in making their results."""

from numrpy import dtypes as dt
from numrpy.core.operands import common_runtime
from numrpy.core.tensor import Tensor
from numrpy.errors import InvalidTypeError, ShapeError, UnsupportedDTypeError
from numrpy.ops.casting import assign, astype

__all__: list[str] = []


def widened(x: Tensor) -> Tensor:
    """Narrow floats as `float32`, so that a chain of steps rounds to them only once."""
    return astype(x, dt.working_dtype(x.dtype), copy=False)


def delivered(op: str, result: Tensor, dtype: dt.DType, out: Tensor | None) -> Tensor:
    """`result` rounded to `dtype`, or stored in `out` under the rules that every op has."""
    if out is None:
        return astype(result, dtype, copy=False)
    if not isinstance(out, Tensor):
        raise InvalidTypeError(f"{op}: out must be a Tensor, not {type(out).__name__}")
    common_runtime(op, [result], out)
    if out.shape != result.shape:
        raise ShapeError(f"{op}: out has shape {out.shape}, but the result has {result.shape}")
    if not dt.casts_within_kind(dtype, out.dtype):
        raise UnsupportedDTypeError(f"{op}: out is {out.dtype}, which cannot hold {dtype}")
    return assign(out, result)
