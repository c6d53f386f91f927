"""Copies and casts."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from numrpy import dtypes as dt
from numrpy.core.device import DeviceLike, runtime_of
from numrpy.core.host_cast import cast_into
from numrpy.core.op import Signature
from numrpy.core.operands import adopt, as_tensor
from numrpy.core.runtime import Runtime
from numrpy.core.spec import Immediate, OperandSpec, make_spec
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.core.transfers import check_castable
from numrpy.dtypes import DType, DTypeLike
from numrpy.ops.mapping import UNCHANGED, Elementwise, broadcast_result
from numrpy.scalar import codec
from numrpy.scalar.ir import Value

__all__ = ["ascontiguousarray", "astype", "copy"]


class Cast(Elementwise):
    """Its entry in the dispatch table is that of the source's dtype."""

    def __init__(self, name: str) -> None:
        super().__init__(name, UNCHANGED, cast_into, biufc=codec.cast)

    def rule(self, runtime: Runtime, x: OperandSpec, *, dtype: DType, **params: Any) -> Signature:
        check_castable(self.label, x.dtype, dtype)
        # A scalar is converted on the host, straight to the target.
        source = dtype if isinstance(x, Immediate) else x.dtype
        return Signature(source, broadcast_result(self.label, runtime, dtype, [x]), (source,))

    def element(
        self, raws: Sequence[Value], inputs: Sequence[DType], result: DType, **params: Any
    ) -> Value:
        return codec.cast(raws[0], inputs[0], result, saturate=params.get("saturate", False))


class Copy(Cast):
    def rule(self, runtime: Runtime, x: Any, **params: Any) -> Signature:
        return Signature(x.dtype, make_spec(runtime, x.dtype, x.shape), (x.dtype,))


_astype, _assign, _copy = Cast("astype"), Cast("_assign"), Copy("_copy")


def assign(target: Tensor, value: Any) -> Tensor:
    """Store `value`, broadcast and cast, in `target`."""
    return _assign(value, out=target, dtype=target.dtype)


def astype(
    x: TensorLike,
    dtype: DTypeLike,
    /,
    *,
    copy: bool = True,
    device: DeviceLike | None = None,
    saturate: bool = False,
) -> Tensor:
    """Convert to `dtype`, with the same bits on every device.

    To a float, it rounds once with ties to even, and E4M3 overflows to NaN. From a float to an
    integer, it truncates and saturates, and NaN gives 0. With `saturate`, any value beyond the
    target's finite range is clamped to it.

    >>> nr.astype([300, 1e4], nr.float8_e4m3fn, saturate=True).tolist()
    [288.0, 448.0]
    """
    if isinstance(x, np.ndarray | np.generic):
        # By way of the CPU, which has every dtype that the array may have.
        x, device = adopt("astype", x, runtime_of("cpu")), device or runtime_of(None).device
    x = as_tensor("astype", x)
    runtime = x.runtime if device is None else runtime_of(device)
    dtype = runtime.resolve_dtype("astype", dtype)
    if runtime is not x.runtime:
        if not runtime.supports(x.dtype):
            return astype(x, dtype, saturate=saturate).on(runtime.device)
        x, copy = x.on(runtime.device), False
    if dtype == x.dtype and not (copy or (saturate and dt.kind(dtype) in "fc")):
        return x
    return _astype(x, dtype=dtype, saturate=bool(saturate))


def copy(x: TensorLike, /) -> Tensor:
    """A row-major copy, on the same device.

    >>> nr.copy(nr.ones((2, 3)).T).is_contiguous()
    True
    """
    return _copy.unary(as_tensor("copy", x), None)


def ascontiguousarray(x: TensorLike, /) -> Tensor:
    """`x` if it is row-major without gaps, else such a copy.

    >>> nr.ascontiguousarray(nr.ones((2, 3)).T).strides
    (16, 8)
    """
    x = as_tensor("ascontiguousarray", x)
    return x if x.is_contiguous() else copy(x)
