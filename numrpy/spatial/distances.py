"""Distances between rows. Each folds their differences, so near points suffer no cancellation."""

import math
import numbers
from collections.abc import Sequence
from functools import partial
from typing import Any

from numrpy import dtypes as dt
from numrpy.core.operands import adopt, common_runtime
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.dtypes import DType
from numrpy.errors import InvalidValueError, ShapeError, UnsupportedDTypeError
from numrpy.linalg.scaling import unit_of
from numrpy.ops.casting import astype, copy
from numrpy.ops.creation import full
from numrpy.ops.decisions import anywhere
from numrpy.ops.folded_product import Fold, folded_product
from numrpy.ops.results import delivered
from numrpy.ops.selection import where

__all__ = ["cdist", "pdist"]

_NORMS = {"euclidean": 2.0, "cityblock": 1.0, "chebyshev": math.inf}
_FOLDS = {2.0: Fold("minus", "length"), 1.0: Fold("gap", "sum"), math.inf: Fold("gap", "max")}
_SQUARES, _MISMATCHES = Fold("minus", "squares"), Fold("differ", "sum")
_METRICS = (*_NORMS, "sqeuclidean", "minkowski", "cosine", "correlation", "hamming", "jaccard")


def _power(op: str, metric: str, p: Any) -> float:
    if p is None:
        return _NORMS.get(metric, 2.0)
    if metric != "minkowski":
        raise InvalidValueError(f"{op}: {metric} takes no p; omit it, or use 'minkowski'")
    if not isinstance(p, numbers.Real) or not float(p) > 0:
        raise InvalidValueError(f"{op}: p is {p!r}; use a number above 0")
    return float(p)


def _weights(op: str, w: Any, points: Tensor, dtype: DType) -> Tensor:
    weights = adopt(op, w, points.runtime)
    if weights.shape != points.shape[1:]:
        raise ShapeError(
            f"{op}: w has shape {weights.shape}; give one weight for each of the "
            f"{points.shape[1]} columns"
        )
    if weights.dtype in dt.COMPLEX or anywhere(~(weights >= 0)):
        raise InvalidValueError(f"{op}: some of w are not real numbers from 0; make them so")
    return astype(weights, dtype, copy=False)


def _directions(x: Tensor, weights: Tensor | None, *, centred: bool) -> Tensor:
    """Rows of length 1/√2, whose squared distance is 1 minus their cosine."""
    x = x / unit_of(abs(x.detach()).max(1, keepdims=True))  # exact, and now no length overflows
    if centred:
        x = x - x[:, :1]  # exact for a row far from 0, and makes zeros of a constant one
        shares = None if weights is None else weights / weights.sum()
        x = x - (x.mean(1, keepdims=True) if shares is None else (x * shares).sum(1, keepdims=True))
    x = x if weights is None else x * weights**0.5
    origin = full((x.shape[1], 1), 0, x.dtype, device=x.device)
    return x / (folded_product(x, origin, _FOLDS[2.0], x.dtype) * math.sqrt(2))


def _measure(
    sets: Sequence[Tensor], metric: str, power: float, weights: Tensor | None, dtype: DType
) -> Tensor:
    """Within one set of points, or between two."""
    product = partial(folded_product, dtype=dtype, condensed=len(sets) == 1)
    if metric in ("hamming", "jaccard"):
        common = dt.working_dtype(dt.promote_pair(sets[0].dtype, sets[-1].dtype))
        sets = [astype(x, dt.bool_ if metric == "jaccard" else common, copy=False) for x in sets]
        count = partial(product, sets[0], sets[-1].T, weights=weights)
        if metric == "hamming":
            return count(_MISMATCHES) / (sets[0].shape[1] if weights is None else weights.sum())
        union = count(Fold("either", "sum"))
        return count(_MISMATCHES) / where(union == 0, 1, union)
    sets = [astype(x, dtype, copy=False) for x in sets]
    if metric in ("cosine", "correlation"):
        sets = [_directions(x, weights, centred=metric == "correlation") for x in sets]
        return product(sets[0], sets[-1].T, _SQUARES).clip(None, 2)
    if weights is not None:  # they multiply the differences, before the power
        weights = astype(weights > 0, dtype) if power == math.inf else weights ** (1 / power)
    if metric == "sqeuclidean" or power in _FOLDS:
        fold = _SQUARES if metric == "sqeuclidean" else _FOLDS[power]
        return product(sets[0], sets[-1].T, fold, weights=weights)
    # This fold takes one pair at a time, so neighbouring pairs should be neighbours in memory.
    return product(sets[0], copy(sets[-1].T), Fold("minus", "norm", power), weights=weights)


def _distances(
    op: str, given: Sequence[Any], metric: str, p: Any, w: Any, out: Tensor | None
) -> Tensor:
    if not isinstance(metric, str) or metric.lower() not in _METRICS:
        raise InvalidValueError(f"{op}: there is no metric {metric!r}; use one of {_METRICS}")
    metric, runtime = metric.lower(), common_runtime(op, (*given, w), out)
    power, sets = _power(op, metric, p), [adopt(op, x, runtime) for x in given]
    first, last = sets[0], sets[-1]
    if first.ndim != 2 or last.ndim != 2 or first.shape[1] != last.shape[1]:
        raise ShapeError(
            f"{op}: the points have shape {' and '.join(str(x.shape) for x in sets)}; give "
            "matrices with a row for each point and the same columns"
        )
    dtype = dt.arithmetic_dtype(dt.promote_pair(first.dtype, last.dtype))
    if dtype in dt.COMPLEX:
        raise UnsupportedDTypeError(
            f"{op}: {dtype} is not supported; put real() and imag() in columns of their own"
        )
    dtype = runtime.require(op, dtype) if dtype in dt.FLOATS else runtime.defaults.real
    working = dt.working_dtype(dtype)
    weights = None if w is None else _weights(op, w, first, working)
    if first.shape[1]:
        return delivered(op, _measure(sets, metric, power, weights, working), dtype, out)
    shape = (len(first), len(last)) if len(sets) == 2 else (math.comb(len(first), 2),)
    nothing = math.nan if metric in ("cosine", "correlation", "hamming") else 0
    return delivered(op, full(shape, nothing, working, device=first.device), dtype, out)


def cdist(
    XA: TensorLike,
    XB: TensorLike,
    metric: str = "euclidean",
    *,
    out: Tensor | None = None,
    p: float | None = None,
    w: "TensorLike | None" = None,
) -> Tensor:
    """The distance from each row of `XA` to each row of `XB`, with the weights `w` on the columns.

    `metric` is "euclidean", "sqeuclidean", "cityblock", "chebyshev", "minkowski" (of the power `p`,
    by default 2), "cosine", "correlation", "hamming" or "jaccard".

    >>> nr.spatial.cdist([[0, 0], [3, 0]], [[3, 4]]).tolist()
    [[5.0], [4.0]]
    """
    return _distances("cdist", (XA, XB), metric, p, w, out)


def pdist(
    X: TensorLike,
    metric: str = "euclidean",
    *,
    out: Tensor | None = None,
    p: float | None = None,
    w: "TensorLike | None" = None,
) -> Tensor:
    """What lies above the diagonal of `cdist(X, X)`, row by row.

    >>> nr.spatial.pdist([[0, 0], [3, 0], [3, 4]], "cityblock").tolist()
    [3.0, 7.0, 4.0]
    """
    return _distances("pdist", (X,), metric, p, w, out)
