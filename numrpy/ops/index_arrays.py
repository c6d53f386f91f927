"""The items of a key that hold indices or masks: lists, arrays, tensors and booleans."""

from typing import Any

import numpy as np

from numrpy import dtypes as dt
from numrpy.core.device import runtime_of
from numrpy.core.operands import common_runtime, nested_tensors
from numrpy.core.recording import Recording
from numrpy.core.runtime import Array
from numrpy.core.tensor import Tensor
from numrpy.core.tracing import revealed
from numrpy.errors import InvalidIndexError, UnsupportedDTypeError
from numrpy.ops.bounds import as_indices, bad_index
from numrpy.ops.nonzero import nonzero

__all__: list[str] = []

ARRAY_TYPES = (Tensor, np.ndarray, list, tuple, range, bool, np.bool_)


def index_array(x: Tensor, item: Any) -> Tensor:
    """Integers or booleans: on the device of `x`, or on the CPU if they are host data."""
    runtime = runtime_of("cpu")
    if nested_tensors("index", item):
        runtime = common_runtime("index", [item], x)
    if isinstance(item, Tensor):
        array = item
    else:
        try:
            array = as_indices("index", item, runtime)
        except UnsupportedDTypeError:
            raise InvalidIndexError(
                f"index: a {type(item).__name__} may hold only integers or booleans; to index "
                "several axes, use a tuple"
            ) from None
    if dt.kind(array.dtype) not in "biu":
        raise InvalidIndexError(
            f"index: indices must be integers or booleans, not {array.dtype}; use astype"
        )
    return array


def mask_indices(mask: Tensor, sizes: tuple[int, ...], key: tuple[Any, ...]) -> tuple[Tensor, ...]:
    if any(own not in (0, size) for own, size in zip(mask.shape, sizes, strict=True)):
        raise InvalidIndexError(
            f"index: a mask of shape {mask.shape} does not match the axes that it covers, of "
            f"shape {sizes}; give it that shape"
        )
    if mask.runtime.backend != "cpu" or any(mask is item for item in key):
        return nonzero(mask)
    with Recording().paused():  # it was a list or an array, which is a constant to a graph
        return nonzero(mask)


def on_device(x: Tensor, axis: int, indices: Tensor, *, used: bool) -> Tensor:
    """Indices from the host are checked there if they are `used`, and travel in 32 bits."""
    if indices.runtime is x.runtime:
        return indices
    # Not `numpy()`, which `capture` refuses: to a GPU's graph, host data is a constant.
    host: Array = indices.runtime.to_host(revealed(indices, "reading indices on the host"))
    size = x.shape[axis]
    for index in (int(host.max()), int(host.min())) if used else ():
        if not -size <= index < size:
            raise bad_index("index", index, size, wraps=True)
    return x.runtime.from_host(host.astype(dt.int32 if size <= 2**31 else dt.int64))
