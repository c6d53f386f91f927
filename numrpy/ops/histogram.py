"""Counting values between edges."""

from typing import Any

import numpy as np

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.core.operands import adopt, common_runtime
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.errors import InvalidValueError, ShapeError, UnsupportedDTypeError
from numrpy.ops.bincount import bincount
from numrpy.ops.casting import astype
from numrpy.ops.composite import composite
from numrpy.ops.searching import searchsorted
from numrpy.ops.views import reshape

__all__ = ["histogram"]


def _equal_edges(x: Tensor, bins: int, limits: Any) -> Tensor:
    """NumPy places them from the two limits, so that values on an edge fall as they do there."""
    dtype = dt.working_dtype(x.dtype) if x.dtype in dt.FLOATS else x.runtime.defaults.real
    ends = [x.min().item(), x.max().item()] if limits is None and x.size else []
    try:
        if limits is not None:
            limits = tuple(end.item() if isinstance(end, Tensor) else end for end in limits)
        edges = np.histogram_bin_edges(np.array(ends, dtype), bins, limits)
    except (TypeError, ValueError) as error:
        raise InvalidValueError(
            f"histogram: {error}; give 1 or more bins and a finite range=(low, high)"
        ) from None
    return x.runtime.from_host(edges.astype(dtype))


def _edges(x: Tensor, bins: Any, limits: Any) -> Tensor:
    if isinstance(bins, str):
        raise InvalidValueError(f"histogram: bins is {bins!r}; give their number, or the edges")
    if not (isinstance(bins, list | tuple | range) or getattr(bins, "ndim", 0) > 0):
        number = bins.item() if isinstance(bins, Tensor) else bins
        return _equal_edges(x, layout.as_int("histogram", "bins", number), limits)
    edges: Tensor = adopt("histogram", bins, x.runtime)
    if edges.ndim != 1 or edges.size == 0 or not (edges[:-1] <= edges[1:]).all().item():
        raise InvalidValueError("histogram: the edges must be a vector in ascending order")
    return edges


def _totals(values: Tensor, edges: Tensor, weights: Tensor | None = None) -> Tensor:
    # Slot 0 takes what lies below the edges, and the last slot what lies above them or is NaN.
    slots = searchsorted(edges, values, side="right")
    slots -= values == edges[-1:]
    return bincount(slots, weights, minlength=edges.size + 1)[1:-1]


_counts = composite("_count_between")(_totals)


def histogram(
    x: TensorLike,
    /,
    bins: TensorLike = 10,
    range: tuple[float, float] | None = None,
    density: bool | None = None,
    weights: "TensorLike | None" = None,
) -> tuple[Tensor, Tensor]:
    """The count, or the sum of `weights`, in each bin, and the bins' edges.

    `bins` is the edges, or a number of equal bins over `range`, by default that of `x`. A bin holds
    its lower edge, and the last its upper one too. `density` scales the integral to 1.

    >>> [each.tolist() for each in nr.histogram([0, 1, 1, 4], bins=2)]
    [[3, 1], [0.0, 2.0, 4.0]]
    """
    runtime = common_runtime("histogram", (x, bins, weights))
    values = adopt("histogram", x, runtime)
    if values.dtype in dt.COMPLEX:
        raise UnsupportedDTypeError(
            f"histogram: {values.dtype} is not supported; take real() or abs() first"
        )
    if weights is not None:
        amounts = adopt("histogram", weights, runtime)
        if amounts.shape != values.shape:
            raise ShapeError(
                f"histogram: weights have shape {amounts.shape} and x has {values.shape}; "
                "give one weight for each value"
            )
        amounts = reshape(amounts, -1)
    values, edges = reshape(values, -1), _edges(values, bins, range)
    are_integers = values.dtype in dt.INTEGERS and edges.dtype in dt.INTEGERS  # searched exactly
    if not (are_integers or runtime.supports(dt.promote_pair(values.dtype, edges.dtype))):
        values, edges = (astype(each, runtime.defaults.real) for each in (values, edges))
    totals = _counts(values, edges) if weights is None else _totals(values, edges, amounts)
    if density:
        totals, bounds = (astype(each, runtime.defaults.real) for each in (totals, edges))
        totals = totals / (bounds[1:] - bounds[:-1]) / totals.sum()
    return totals, edges
