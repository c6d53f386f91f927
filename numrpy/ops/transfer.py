"""Making tensors from host data, and moving them between devices."""

from contextlib import nullcontext
from typing import Any

import numpy as np

from numrpy import dtypes as dt
from numrpy.core.device import DeviceLike, runtime_of
from numrpy.core.operands import common_runtime, nested_tensors
from numrpy.core.recording import refuse_host_read
from numrpy.core.routine import Outcome, Routine
from numrpy.core.runtime import Array, Runtime
from numrpy.core.spec import Spec, make_spec
from numrpy.core.stream import Stream
from numrpy.core.tensor import Tensor
from numrpy.core.tracing import Traced, revealed
from numrpy.core.transfers import host_array
from numrpy.dtypes import DType, DTypeLike
from numrpy.errors import InvalidTypeError, InvalidValueError, ShapeError
from numrpy.ops.casting import assign, astype
from numrpy.ops.exchange import from_cuda_array

__all__ = ["asarray"]

_FAMILIAR = (Tensor, np.ndarray, list, tuple, int, float)


def to_numpy(x: Tensor) -> Array:
    x = revealed(x, "reading a tensor's values")
    refuse_host_read(x._spec)
    if x.runtime.backend != "cpu" and not x._spec.dense:
        x = astype(x, x.dtype)  # gather on the device, so that only the elements travel
    return x.runtime.to_host(x)


class Move(Routine):
    """A move as transforms see it."""

    def outcome(self, runtime: Runtime, x: Spec, *, target: Runtime) -> Outcome:
        return Outcome(x.dtype, (make_spec(target, x.dtype, x.shape),))

    def decomposition(self, x: Tensor, *, target: Runtime) -> Tensor:
        return move(x, target.device)


_move = Move("_move")


def move(x: Tensor, device: DeviceLike, stream: Stream | None = None) -> Tensor:
    if stream is not None and not isinstance(stream, Stream):
        raise InvalidTypeError(f"to_device: stream must be a numrpy Stream, not {stream!r}")
    runtime = runtime_of(device)
    if runtime is x.runtime:
        return x
    runtime.require("to_device", x.dtype)
    with stream or nullcontext():
        if isinstance(x, Traced):
            return _move(x, target=runtime)  # type: ignore[no-any-return]
        return runtime.from_host(x._data if x.runtime.backend == "cpu" else to_numpy(x))


def _assemble(values: Any, dtype: DType | None, runtime: Runtime) -> Tensor:
    """Nested lists that hold tensors, put together on the device."""
    rows = [asarray(item, dtype=dtype, device=runtime.device) for item in values]
    if len(shapes := {row.shape for row in rows}) > 1:
        raise ShapeError(f"asarray: the items have shapes {sorted(shapes)}; they must have one")
    common = runtime.require("asarray", dt.promote(row.dtype for row in rows))
    result = runtime.empty(make_spec(runtime, common, (len(rows), *rows[0].shape)))
    for index, row in enumerate(rows):
        assign(result[index, ...], row)
    return result


def _refuse_copy(reason: str) -> InvalidValueError:
    return InvalidValueError(f"asarray: {reason} takes a copy; leave out copy=False")


def asarray(
    obj: Any,
    /,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike | None = None,
    copy: bool | None = None,
) -> Tensor:
    """A tensor from a tensor, an array, a number or nested lists.

    On the CPU it shares an array's memory where it can; `copy` forces or forbids a copy. Another
    library's CUDA array is shared too, and stays on its device.

    >>> nr.asarray([1, 2], dtype=nr.bfloat16)
    Tensor([1., 2.], dtype=bfloat16, device='cpu')
    """
    if not isinstance(obj, _FAMILIAR) and (borrowed := from_cuda_array(obj)) is not None:
        obj = borrowed
    tensors = nested_tensors("asarray", obj)
    runtime = common_runtime("asarray", tensors) if device is None else runtime_of(device)
    wanted = None if dtype is None else runtime.resolve_dtype("asarray", dtype)
    if isinstance(obj, Tensor):
        wanted = obj.dtype if wanted is None else wanted
        if copy is False and (wanted != obj.dtype or runtime is not obj.runtime):
            raise _refuse_copy(f"turning {obj._spec} into {wanted} on {runtime.device}")
        return astype(obj, wanted, copy=bool(copy), device=runtime.device)
    is_python = type(obj) in dt.PYTHON_KINDS or isinstance(obj, list | tuple | range | np.generic)
    if copy is False and (is_python or runtime.backend != "cpu"):
        raise _refuse_copy(f"putting a {type(obj).__name__} on {runtime.device}")
    if tensors:
        return _assemble(obj, wanted, runtime)
    result = runtime.from_host(host_array("asarray", obj, wanted, runtime))
    if copy is None or is_python or runtime.backend != "cpu":
        return result
    shared = np.may_share_memory(result._data, obj)
    if copy is False and not shared and result.size:
        raise _refuse_copy("this change of dtype, byte order or alignment")
    return astype(result, result.dtype) if copy and shared else result
