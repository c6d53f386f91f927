"""Tensors of indices: taking them as operands, and checking them against an axis."""

from collections.abc import Sequence
from typing import Any

from numrpy import dtypes as dt
from numrpy.core.op import Op, Signature
from numrpy.core.operands import adopt
from numrpy.core.runtime import Runtime
from numrpy.core.spec import Spec, make_spec
from numrpy.core.tensor import Tensor
from numrpy.errors import (
    InvalidIndexError,
    InvalidValueError,
    ScalarOverflowError,
    UnsupportedDTypeError,
)

__all__: list[str] = []


class _Complaint(str):
    """In place of an op's name: the whole message of a check that is not about an index."""


def bad_index(op: str, index: int, size: int, wraps: bool, note: str = "") -> Exception:
    """`wraps` says whether the op counts negative indices from the end."""
    if isinstance(op, _Complaint):
        return InvalidValueError(op + note)
    remedy = f"use {-size if wraps else 0} to {size - 1}" if size else "it has nothing to select"
    return InvalidIndexError(
        f"{op}: index {index} is out of bounds for an axis of size {size}; {remedy}{note}"
    )


def as_indices(op: str, indices: Any, runtime: Runtime) -> Tensor:
    try:
        tensor: Tensor = adopt(op, indices, runtime)
    except ScalarOverflowError as error:
        raise InvalidIndexError(
            f"{op}: an index is out of bounds, past even {runtime.defaults.signed} "
            f"({error.__context__}); keep indices within the axis"
        ) from None
    if isinstance(indices, Sequence) and tensor.size == 0:  # `[]` would count as floats
        return runtime.empty(make_spec(runtime, dt.int32, tensor.shape))
    return tensor


def require_integers(op: str, indices: Spec) -> None:
    if indices.dtype not in dt.INTEGERS:
        raise UnsupportedDTypeError(
            f"{op}: indices must be integers, not {indices.dtype}; convert them with astype"
        )


class CheckIndices(Op):
    def rule(
        self, runtime: Runtime, indices: Spec, *, op: str, size: int, wraps: bool
    ) -> Signature:
        require_integers(op, indices)
        dtype = dt.int32 if size < 2**31 else dt.int64
        return Signature(indices.dtype, make_spec(runtime, dtype, indices.shape))


_check_indices = CheckIndices("_check_indices", dt.INTEGERS)


def checked_indices(op: str, indices: Tensor, size: int, *, wraps: bool) -> Tensor:
    """Row-major positions from 0 to `size - 1`, for a kernel that does not check its own.

    A bad index raises in the name of `op`. On a GPU that happens later, and its position is 0.
    """
    positions = _check_indices(indices, op=op, size=size, wraps=wraps)
    if size == 0 and indices.size:
        indices.runtime.synchronize()  # not even position 0 is safe, so raise now
    return positions


def raise_later_if(broken: Tensor, message: str) -> None:
    """A `ValueError` if any is true, without a read: on a GPU it comes when a bad index's would."""
    _check_indices(broken.view(dt.uint8), op=_Complaint(message), size=1, wraps=False)
