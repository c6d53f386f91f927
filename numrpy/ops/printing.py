"""A tensor's `repr`, which reads from the device only what it prints."""

import math

import numpy as np

from numrpy import dtypes as dt
from numrpy.core.tensor import Tensor
from numrpy.ops.views import view

__all__: list[str] = []

_MAX_EDGES = 1 << 20  # with many axes, even the edges are too many to print


def _edges(x: Tensor, count: int) -> "np.ndarray[tuple[int, ...], dt.DType]":
    """The first and last `count` entries along each long axis, and one between for the dots."""
    shape: list[int] = []
    strides: list[int] = []
    for size, stride in zip(x.shape, x._spec.strides, strict=True):
        if size > 2 * count + 1:
            shape += [2, count]
            strides += [(size - count) * stride, stride]
        else:
            shape.append(size)
            strides.append(stride)
    edges = view(x, tuple(shape), tuple(strides), readonly=True).numpy()
    edges = edges.reshape([2 * count if size > 2 * count + 1 else size for size in x.shape])
    for axis, size in enumerate(x.shape):
        if size > 2 * count + 1:
            edges = edges.take([*range(count), 0, *range(count, 2 * count)], axis)
    return edges


def represent(x: Tensor) -> str:
    options = np.get_printoptions()
    abridged = x.size > options["threshold"]
    count = max(options["edgeitems"], 1)
    details = f"dtype={x.dtype}, device={str(x.device)!r}"
    if abridged and math.prod(min(size, 2 * count + 1) for size in x.shape) > _MAX_EDGES:
        return f"Tensor(..., shape={x.shape}, {details})"
    values = _edges(x, count) if abridged else x.numpy()
    values = values.astype(dt.working_dtype(x.dtype), copy=False)
    threshold = 0 if abridged else None
    text = np.array2string(values, separator=", ", prefix="Tensor(", threshold=threshold)
    shape = f", shape={x.shape}" if abridged or (x.size == 0 and x.ndim > 1) else ""
    return f"Tensor({text}{shape}, {details})"
