"""Folded products: SciPy's distances where it has the fold, or else NumPy in blocks."""

import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from numrpy.backends.cpu.runtime import launcher
from numrpy.core.dispatch import planner
from numrpy.core.op import Call, Launch
from numrpy.core.runtime import Array
from numrpy.ops.folded_product import Fold

__all__: list[str] = []

_BLOCK = 1 << 17  # terms at a time, which stay in cache
_SCIPY_BLOCK = 1 << 20  # results at a time, which SciPy makes in float64
_COMBINE: dict[str, Callable[[Array, Array], Any]] = {
    "plus": np.add,
    "minus": np.subtract,
    "gap": lambda a, b: np.abs(a - b),
    "min": np.minimum,
    "max": np.maximum,
    "differ": np.not_equal,
    "either": np.logical_or,
}
_METRICS = {
    ("minus", "length"): "euclidean",
    ("minus", "squares"): "sqeuclidean",
    ("gap", "sum"): "cityblock",
    ("gap", "max"): "chebyshev",
}


def _merged(parts: Array, axis: int, fold: Fold) -> Array:
    if fold.reduce in ("length", "norm"):
        sizes = np.abs(parts)
        largest = sizes.max(axis, keepdims=True)
        unit = np.where((largest > 0) & (largest < np.inf), largest, 1)
        total = ((sizes / unit) ** fold.power).sum(axis)
        return np.asarray(unit.squeeze(axis) * total ** (1 / fold.power))
    reduce: np.ufunc = {"min": np.minimum, "max": np.maximum}.get(fold.reduce, np.add)
    return np.asarray(reduce.reduce(parts, axis, parts.dtype))


def _in_blocks(out: Array, a: Array, b: Array, weights: Array | None, fold: Fold) -> None:
    """Each operand is one stack of matrices."""
    (count, m, k), n = a.shape, b.shape[-1]
    columns = min(n, 2048)
    depth = min(k, _BLOCK // columns)
    rows = min(m, _BLOCK // (columns * depth))
    steps = (_BLOCK // (columns * depth * rows), columns, rows)
    cuts = (
        [slice(first, first + step) for first in range(0, size, step)]
        for size, step in zip((count, n, m, k), (*steps, depth), strict=True)
    )
    *outer, inner = cuts
    for some, j, i in itertools.product(*outer):
        parts = []
        for ks in inner:
            terms = _COMBINE[fold.combine](a[some, i, ks, None], b[some, None, ks, j])
            terms = terms.astype(out.dtype, copy=False)
            terms = terms if weights is None else terms * weights[ks, None]
            parts.append(_merged(terms * terms if fold.reduce == "squares" else terms, 2, fold))
        out[some, i, j] = _merged(np.stack(parts), 0, fold) if len(parts) > 1 else parts[0]


def _suits_scipy(x: Array) -> bool:
    """It drops NaN from a maximum, and does not keep squares within range."""
    sizes = np.abs(x)
    if x.dtype == np.float32:
        return bool(sizes.max() < np.inf)
    return bool(sizes.max() < 1e140 and not ((sizes < 1e-130) & (sizes > 0)).any())


def _by_scipy(out: Array, a: Array, b: Array, metric: str, condensed: bool) -> None:
    from scipy.spatial.distance import cdist, pdist

    if condensed:
        pdist(a, metric, out=out) if out.dtype == np.float64 else np.copyto(out, pdist(a, metric))
    elif out.dtype == np.float64:
        cdist(a, np.ascontiguousarray(b.T), metric, out=out)
    else:
        points, rows = np.ascontiguousarray(b.T, np.float64), max(_SCIPY_BLOCK // b.shape[1], 1)
        for first in range(0, len(a), rows):
            out[first : first + rows] = cdist(a[first : first + rows], points, metric)


@planner("_folded_product", "cpu")
def plan_folded_product(call: Call) -> Launch:
    fold, condensed = call.params["fold"], call.params["condensed"]
    metric = _METRICS.get(fold[:2]) if call.operands[2] is None else None

    def compute(out: Array, a: Array, b: Array, weights: Array | None) -> None:
        if metric and a.ndim == b.ndim == 2 and _suits_scipy(a) and _suits_scipy(b):
            return _by_scipy(out, a, b, metric, condensed)
        batch, n = out.shape[: -1 if condensed else -2], b.shape[-1]
        a, b = (
            np.broadcast_to(x, batch + x.shape[-2:]).reshape(-1, *x.shape[-2:])
            for x in (a, np.ascontiguousarray(b))
        )
        out = out.reshape(math.prod(batch), -1)
        if not condensed:
            return _in_blocks(out.reshape(len(out), -1, n), a, b, weights, fold)
        for row in range(n - 1):
            start = row * (2 * n - 1 - row) // 2
            rest = out[:, None, start : start + n - 1 - row]
            _in_blocks(rest, a[:, row, None], b[..., row + 1 :], weights, fold)
        return None

    return launcher(call, compute)
