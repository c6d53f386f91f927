"""The frequencies of a transform's terms, and putting the terms in their order."""

import numbers
from typing import Any

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.core.device import DeviceLike, runtime_of
from numrpy.core.operands import as_tensor
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.core.tracing import untraced
from numrpy.dtypes import DTypeLike
from numrpy.errors import InvalidTypeError, InvalidValueError, UnsupportedDTypeError
from numrpy.layout import Axes
from numrpy.ops.casting import astype
from numrpy.ops.creation import arange
from numrpy.ops.rearranging import roll

__all__ = ["fftfreq", "fftshift", "ifftshift", "rfftfreq"]


def _frequencies(op: str, n: Any, d: Any, dtype: Any, device: Any, *, real: bool) -> Tensor:
    runtime = d.runtime if device is None and isinstance(d, Tensor) else runtime_of(device)
    d = untraced(d, f"the spacing of {op}")
    n, d = layout.as_int(op, "n", n), d.item() if getattr(d, "ndim", None) == 0 else d
    if not isinstance(d, numbers.Real):
        raise InvalidTypeError(f"{op}: the spacing d must be a real number, not {d!r}")
    if n < 1 or d == 0:
        raise InvalidValueError(f"{op}: n={n} and d={d}, but n must be 1 or more, and d not 0")
    working = runtime.defaults.real
    dtype = working if dtype is None else runtime.resolve_dtype(op, dtype)
    if dtype not in dt.FLOATS:
        raise UnsupportedDTypeError(f"{op}: frequencies are real floats, not {dtype}")
    start, stop = (0, n // 2 + 1) if real else (-(n // 2), (n + 1) // 2)
    ascending = arange(start, stop, dtype=working, device=runtime.device) * (1 / (n * float(d)))
    return astype(ascending if real else ifftshift(ascending), dtype, copy=False)


def fftfreq(
    n: int, /, d: float = 1.0, *, dtype: DTypeLike | None = None, device: DeviceLike | None = None
) -> Tensor:
    """The frequency of each term of an `fft` of `n` samples that lie `d` apart.

    >>> nr.fft.fftfreq(4, d=0.5).tolist()
    [0.0, 0.5, -1.0, -0.5]
    """
    return _frequencies("fftfreq", n, d, dtype, device, real=False)


def rfftfreq(
    n: int, /, d: float = 1.0, *, dtype: DTypeLike | None = None, device: DeviceLike | None = None
) -> Tensor:
    """The frequency of each term of an `rfft` of `n` samples that lie `d` apart.

    >>> nr.fft.rfftfreq(4, d=0.5).tolist()
    [0.0, 0.5, 1.0]
    """
    return _frequencies("rfftfreq", n, d, dtype, device, real=True)


def _shifted(op: str, value: TensorLike, axes: Axes, direction: int) -> Tensor:
    x = as_tensor(op, value)
    named = range(x.ndim) if axes is None else layout.as_ints(op, "axis", axes)
    chosen = tuple(layout.normalize_axis(op, axis, x.ndim) for axis in named)
    return roll(x, [direction * (x.shape[axis] // 2) for axis in chosen], chosen)


def fftshift(x: TensorLike, /, axes: Axes = None) -> Tensor:
    """The terms of a transform by ascending frequency, along the given axes or all of them.

    >>> nr.fft.fftshift([0, 1, 2, -2, -1]).tolist()
    [-2, -1, 0, 1, 2]
    """
    return _shifted("fftshift", x, axes, 1)


def ifftshift(x: TensorLike, /, axes: Axes = None) -> Tensor:
    """The inverse of `fftshift`.

    >>> nr.fft.ifftshift([-2, -1, 0, 1, 2]).tolist()
    [0, 1, 2, -2, -1]
    """
    return _shifted("ifftshift", x, axes, -1)
