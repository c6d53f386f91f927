"""Values, derivatives and integrals of polynomials, whose coefficients may have further axes."""

from collections.abc import Sequence
from typing import Any

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.core.operands import as_tensors
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.errors import InvalidValueError, ShapeError
from numrpy.linalg.arguments import inexact
from numrpy.ops.creation import arange, zeros_like
from numrpy.ops.decisions import anywhere
from numrpy.ops.joining import concat, with_rank
from numrpy.ops.views import moveaxis, reshape

__all__ = ["polyder", "polyint", "polyval"]


def _coefficients(op: str, value: TensorLike, axis: int) -> Tensor:
    """With the powers along the first axis."""
    c = with_rank(inexact(op, value)[0], 1)
    moved = moveaxis(c, layout.normalize_axis(op, axis, c.ndim), 0)
    if not len(moved):
        raise ShapeError(f"{op}: shape {c.shape} holds no coefficients; give at least a constant")
    return moved


def _order(op: str, m: Any) -> int:
    if (order := layout.as_int(op, "m", m)) < 0:
        raise InvalidValueError(f"{op}: the order m must not be negative, as {order} is")
    return order


def _scalar(op: str, name: str, value: Any) -> Any:
    if isinstance(value, Sequence) or getattr(value, "ndim", 0) > 0:
        raise InvalidValueError(f"{op}: {name} must be one number, not {value!r}")
    return value


def _powers(c: Tensor) -> Tensor:
    """1, 2 and so on, one for each coefficient."""
    powers = arange(1, len(c) + 1, dtype=dt.real_dtype(c.dtype), device=c.device)
    return reshape(powers, (len(c), *[1] * (c.ndim - 1)))


def _horner(x: Any, c: Tensor) -> Tensor:
    result = c[-1, ...] + x * 0
    for power in reversed(range(len(c) - 1)):
        result = c[power, ...] + result * x
    return result  # type: ignore[no-any-return]


def polyval(x: TensorLike, c: TensorLike, tensor: bool = True) -> Tensor:
    """The polynomial `c` at each element of `x`, by Horner's rule.

    Further axes of `c` hold further polynomials. The result has those axes and then the shape of
    `x`, or without `tensor` the two broadcast together.

    >>> nr.polynomial.polyval([0, 1, 2], [1, 0, 3]).tolist()
    [1.0, 4.0, 13.0]
    """
    if type(x) in dt.PYTHON_KINDS:
        return _horner(x, _coefficients("polyval", c, 0))
    points, given = as_tensors("polyval", (x, c))
    series = _coefficients("polyval", given, 0)
    if tensor:
        series = reshape(series, series.shape + (1,) * points.ndim)
    layout.broadcast_shapes("polyval", (series.shape[1:], points.shape))
    return _horner(points, series)


def polyder(c: TensorLike, m: int = 1, scl: Any = 1, axis: int = 0) -> Tensor:
    """The `m`-th derivative along `axis`, multiplied by `scl` at each step.

    >>> nr.polynomial.polyder([1, 2, 3]).tolist()
    [2.0, 6.0]
    """
    series, order = _coefficients("polyder", c, axis), _order("polyder", m)
    if order >= len(series):
        return moveaxis(zeros_like(series[:1]), 0, axis)
    for _ in range(order):
        series = series[1:] * _scalar("polyder", "scl", scl) * _powers(series[1:])
    return moveaxis(series if order else series.copy(), 0, axis)


def polyint(
    c: TensorLike, m: int = 1, k: Any = (), lbnd: Any = 0, scl: Any = 1, axis: int = 0
) -> Tensor:
    """The `m`-th integral along `axis`, multiplied by `scl` at each step.

    Each integral in turn takes the next constant of `k`, or else 0, as its value at `lbnd`.

    >>> nr.polynomial.polyint([2, 6], k=1).tolist()
    [1.0, 2.0, 3.0]
    """
    op = "polyint"
    series, order = _coefficients(op, c, axis), _order(op, m)
    lbnd, scl = _scalar(op, "lbnd", lbnd), _scalar(op, "scl", scl)
    constants = list(k) if isinstance(k, Sequence) or getattr(k, "ndim", 0) > 0 else [k]
    if len(constants) > order:
        raise InvalidValueError(f"{op}: {len(constants)} constants are too many for m = {order}")
    for step in range(order):
        series, constant = series * scl, constants[step] if step < len(constants) else 0
        if len(series) == 1 and not anywhere(series != 0):  # NumPy keeps 0 as one coefficient
            series = zeros_like(series) + constant
            continue
        series = series / _powers(series)
        at_origin = type(lbnd) in dt.PYTHON_KINDS and lbnd == 0
        reached = zeros_like(series[:1]) if at_origin else _horner(lbnd, series)[None] * lbnd
        series = concat([constant - reached, series])
    return moveaxis(series if order else series.copy(), 0, axis)
