"""NumPy's functions that are a line or two of others."""

import math

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.core.device import DeviceLike
from numrpy.core.operands import as_tensor, as_tensors
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.dtypes import DTypeLike
from numrpy.errors import ShapeError, UnsupportedDTypeError
from numrpy.layout import Axes
from numrpy.ops.creation import linspace
from numrpy.ops.mapping import INEXACT, QUOTIENT
from numrpy.ops.views import broadcast_to, flip, moveaxis

__all__ = ["average", "deg2rad", "fliplr", "flipud", "logspace", "ptp", "rad2deg"]


def fliplr(x: TensorLike, /) -> Tensor:
    """`flip` along the second axis.

    >>> nr.fliplr([[1, 2], [3, 4]]).tolist()
    [[2, 1], [4, 3]]
    """
    return flip(as_tensor("fliplr", x), 1)


def flipud(x: TensorLike, /) -> Tensor:
    """`flip` along the first axis.

    >>> nr.flipud([[1, 2], [3, 4]]).tolist()
    [[3, 4], [1, 2]]
    """
    return flip(as_tensor("flipud", x), 0)


def _scaled(op: str, x: TensorLike, factor: float) -> Tensor:
    x = as_tensor(op, x)
    if x.dtype in dt.COMPLEX:
        raise UnsupportedDTypeError(f"{op}: {x.dtype} is not supported; take real() first")
    dtype = INEXACT.operand(x.dtype, x.runtime.defaults)
    return (x.astype(dt.working_dtype(dtype), copy=False) * factor).astype(dtype, copy=False)


def deg2rad(x: TensorLike, /) -> Tensor:
    """Degrees as radians.

    >>> nr.deg2rad(180).item()
    3.141592653589793
    """
    return _scaled("deg2rad", x, math.pi / 180)


def rad2deg(x: TensorLike, /) -> Tensor:
    """Radians as degrees.

    >>> nr.rad2deg(nr.pi).item()
    180.0
    """
    return _scaled("rad2deg", x, 180 / math.pi)


def logspace(
    start: float,
    stop: float,
    num: int = 50,
    endpoint: bool = True,
    base: float = 10.0,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike | None = None,
) -> Tensor:
    """`base` to the powers that `linspace` gives.

    >>> nr.logspace(0, 3, 4, base=2).tolist()
    [1.0, 2.0, 4.0, 8.0]
    """
    powers = base ** linspace(start, stop, num, endpoint=endpoint, device=device)
    return powers if dtype is None else powers.astype(dtype, copy=False)


def ptp(x: TensorLike, /, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    """`max` less `min`.

    >>> nr.ptp([4, 9, 2]).item()
    7
    """
    x = as_tensor("ptp", x)
    return x.max(axis, keepdims=keepdims) - x.min(axis, keepdims=keepdims)


def average(
    x: TensorLike,
    /,
    axis: Axes = None,
    weights: "TensorLike | None" = None,
    *,
    keepdims: bool = False,
) -> Tensor:
    """`mean`, with `weights` of the shape of `x` or of the axes that it reduces.

    >>> nr.average([1, 5], weights=[3, 1]).item()
    2.0
    """
    if weights is None:
        return as_tensor("average", x).mean(axis, keepdims=keepdims)
    x, weights = as_tensors("average", [x, weights])
    if weights.shape != x.shape:
        given = range(x.ndim) if axis is None else layout.as_ints("average", "axis", axis)
        axes = [layout.normalize_axis("average", each, x.ndim) for each in given]
        if weights.shape != tuple(x.shape[each] for each in axes):
            raise ShapeError(
                f"average: weights have shape {weights.shape} and x has {x.shape}; give one for "
                f"each element, or for each place along axis={axis}"
            )
        padded = weights.reshape(weights.shape + (1,) * (x.ndim - len(axes)))
        weights = broadcast_to(moveaxis(padded, range(len(axes)), axes), x.shape)
    defaults = x.runtime.defaults
    dtype = QUOTIENT.operand(dt.promote([x.dtype, weights.dtype], [], defaults), defaults)
    dtype = dtype if x.runtime.supports(dtype) else defaults.of_kind(dt.kind(dtype))
    x, weights = (each.astype(dt.working_dtype(dtype), copy=False) for each in (x, weights))
    total, weight = (each.sum(axis, keepdims=keepdims) for each in (x * weights, weights))
    return (total / weight).astype(dtype, copy=False)
