"""Tensors from raw bytes."""

from typing import Any

import numpy as np

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.core.device import DeviceLike, runtime_of
from numrpy.core.tensor import Tensor
from numrpy.dtypes import DTypeLike
from numrpy.errors import InvalidTypeError, InvalidValueError
from numrpy.ops.transfer import asarray

__all__ = ["frombuffer"]


def frombuffer(
    buffer: Any,
    /,
    dtype: DTypeLike | None = None,
    count: int = -1,
    offset: int = 0,
    *,
    device: DeviceLike | None = None,
) -> Tensor:
    """A vector of `count` elements, or all, from the bytes after `offset`.

    On the CPU it shares the buffer's memory where it can.

    >>> nr.frombuffer(bytes([1, 2, 3]), nr.uint8, offset=1).tolist()
    [2, 3]
    """
    op, runtime = "frombuffer", runtime_of(device)
    stored = runtime.defaults.real if dtype is None else runtime.resolve_dtype(op, dtype)
    if dtype is not None and not np.dtype(dtype).isnative:
        stored = stored.newbyteorder()
    count, offset = layout.as_int(op, "count", count), layout.as_int(op, "offset", offset)
    try:
        array = np.frombuffer(buffer, stored, count, offset)
    except TypeError:
        raise InvalidTypeError(f"{op}: a {type(buffer).__name__} is no buffer of bytes") from None
    except (ValueError, BufferError, OverflowError) as error:
        raise InvalidValueError(f"{op}: cannot read {stored} at offset {offset}: {error}") from None
    if stored == dt.bool_ and array.view(dt.uint8).max(initial=0) > 1:
        raise InvalidValueError(f"{op}: a bool is the byte 0 or 1; read uint8 and convert that")
    return asarray(array, device=runtime.device)
