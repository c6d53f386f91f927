"""A generator's distributions of vectors and matrices. Their parameters may have batch axes."""

from __future__ import annotations

import math
import warnings
from typing import Any

import numpy as np

from numrpy import dtypes as dt
from numrpy import layout, linalg
from numrpy.core.routine import Outcome
from numrpy.core.runtime import Runtime
from numrpy.core.spec import Spec
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.errors import InvalidValueError, ShapeError
from numrpy.linalg.arguments import fresh
from numrpy.linalg.routines import MatrixRoutine
from numrpy.ops.creation import arange, zeros
from numrpy.ops.decisions import anywhere
from numrpy.ops.diagonals import tril
from numrpy.ops.elementary import exp, sqrt
from numrpy.ops.joining import concat, stack
from numrpy.ops.matmul import matmul
from numrpy.ops.selection import where
from numrpy.ops.views import broadcast_to
from numrpy.random.request import (
    PROBABILITY,
    WEIGHT,
    Drawing,
    Float,
    Request,
    Rule,
    Size,
    between,
    rounding_of,
    shape_of,
    within,
)

__all__: list[str] = []


def _split_down(call: Request, total: Any, weights: Tensor, share: Any) -> Tensor:
    """Deal `total` out over the last axis by halves, so that k items take log2(k) steps.

    `share(count, left, right, seeds)` draws how much of a count goes to the left half.
    """
    shape, length = call.shape(), weights.shape[-1]
    width = layout.next_power_of_two(length)
    padding = zeros(
        (*weights.shape[:-1], width - length), dtype=weights.dtype, device=weights.device
    )
    levels = [concat([weights, padding], axis=-1)]
    while levels[-1].shape[-1] > 1:
        levels.append(levels[-1][..., ::2] + levels[-1][..., 1::2])
    seeds = call.seeds((*shape, width - 1))
    counts = broadcast_to(call.tensor(total, call.dtype), shape)[..., None]
    for level in levels[-2::-1]:
        nodes = counts.shape[-1]
        left = share(
            counts, level[..., ::2], level[..., 1::2], seeds[..., nodes - 1 : 2 * nodes - 1]
        )
        counts = stack([left, counts - left], axis=-1).reshape(*shape, 2 * nodes)
    return counts[..., :length].copy()


def _matrices(call: Request, name: str, value: Any) -> Tensor:
    finite = within("finite", lambda x: abs(x) < math.inf)
    matrices = call.parameter(name, value, finite, batch=slice(-2))
    shape = shape_of(matrices)
    if len(shape) < 2 or shape[-1] != shape[-2]:
        raise ShapeError(f"{call.op}: {name} has shape {shape}; its last two axes must be equal")
    return call.tensor(matrices)


class _CovarianceRoot(MatrixRoutine):
    """The symmetric root, and the eigenvalues, which have no derivative here.

    Unlike a factor of eigenvectors, the root is the same on every device, and smooth at ties.
    """

    def outcome(self, runtime: Runtime, cov: Spec) -> Outcome:
        return Outcome(cov.dtype, (fresh(cov, cov.shape), fresh(cov, cov.shape[:-1])))


def rounding_among(values: Tensor) -> Tensor:
    epsilon = float(np.finfo(values.dtype).eps)
    return abs(values).max(axis=-1, keepdims=True) * (values.shape[-1] * epsilon)


def _root_by_eigh(cov: Tensor) -> Any:
    values, vectors = linalg.eigh(cov)
    # The root of an eigenvalue that is only rounding would be far more than rounding.
    roots = sqrt(where(abs(values) > rounding_among(values), abs(values), 0))
    return matmul(vectors * roots[..., None, :], vectors.mT), values


_covariance_root = _CovarianceRoot("_covariance_root")
_covariance_root.decomposition = _root_by_eigh


def _units(cov: Tensor) -> Tensor:
    """The standard deviations. The largest stands in where a variance is 0 or only rounding."""
    variances = abs(cov.diagonal(0, -2, -1))
    own = sqrt(where(variances > 0, variances, 1))
    rows, columns = own[..., None], own[..., None, :]
    is_impossible = ((abs(cov) > 1.01 * rows * columns) & (rows <= columns)).any(axis=-1)
    largest = where(variances > 0, own, 0).max(axis=-1, keepdims=True)
    return where((is_impossible | (variances == 0)) & (largest > 0), largest, own)


def _is_invalid(cov: Tensor, values: Tensor, tol: float) -> bool:
    slack = tol + tol * abs(values).max(axis=-1, keepdims=True) + 4 * rounding_among(values)
    return anywhere((values < -slack).any() | (abs(cov - cov.mT) > slack[..., None]).any())


def _square_root(cov: Tensor, check_valid: str, tol: float) -> Tensor:
    """From the correlations, or a small variance would be lost in the rounding of a large one."""
    units = _units(cov)[..., None]
    correlations = cov / units / units.mT
    root, values = _covariance_root(correlations)
    is_suspect = check_valid != "ignore" and _is_invalid(correlations, values, tol)
    if is_suspect and _is_invalid(cov, _covariance_root(cov)[1], tol):
        message = "multivariate_normal: the covariance is not symmetric positive-semidefinite"
        if check_valid == "raise":
            raise InvalidValueError(f"{message}; mend it, or raise tol")
        warnings.warn(message, RuntimeWarning, stacklevel=3)
    return units * root  # type: ignore[no-any-return]


class Multivariate(Drawing):
    def multivariate_normal(
        self,
        mean: TensorLike,
        cov: TensorLike,
        size: Size = None,
        check_valid: str = "warn",
        tol: float = 1e-8,
        *,
        method: str = "svd",
        dtype: Float = None,
    ) -> Tensor:
        """Normal vectors. "cholesky" is the fastest method, but needs a positive-definite `cov`."""
        op = "multivariate_normal"
        for name, given, allowed in (
            ("check_valid", check_valid, ("warn", "raise", "ignore")),
            ("method", method, ("svd", "eigh", "cholesky")),
        ):
            if given not in allowed:
                raise InvalidValueError(f"{op}: {name} is {given!r}; use one of {allowed}")
        call = self._reals(op, size, dtype)
        centre, spread = call.vectors("mean", mean), _matrices(call, "cov", cov)
        if (length := centre.shape[-1]) != spread.shape[-1]:
            raise ShapeError(f"{op}: a mean of {length} entries does not fit cov {spread.shape}")
        shape = call.shape()
        if method == "cholesky":
            root = linalg.cholesky(spread)
        else:
            root = _square_root(spread, check_valid, tol)
        z = call.standard("normal", (*shape, length))
        mixed = z @ root.mT if root.ndim == 2 else (root @ z[..., None])[..., 0]
        return call.finish(mixed, centre)

    def wishart(
        self, df: TensorLike, scale: TensorLike, size: Size = None, *, dtype: Float = None
    ) -> Tensor:
        """Matrices with mean `df * scale`, as `scipy.stats.wishart`, by Bartlett's factor."""
        call = self._reals("wishart", size, dtype)
        spread = _matrices(call, "scale", scale)
        order = spread.shape[-1]
        df = call.parameter("df", df, within(f"above {order - 1}", lambda x: x > order - 1))
        shape, root = call.shape(), linalg.cholesky(spread)
        seeds = call.seeds((*shape, order, order))
        places = arange(order, dtype=call.real, device=root.device)
        shapes = (call.tensor(df)[..., None] - places) * 0.5
        squares = call.sample("gamma", shapes, dtype=call.real, seeds=seeds.diagonal(0, -2, -1))
        below = tril(call.sample("scaled_normal", 1.0, dtype=call.real, seeds=seeds), k=-1)
        factor = root @ where(places[:, None] == places, sqrt(2 * squares)[..., None], below)
        product = factor @ factor.mT
        return call.finish(product + product.mT, scale=0.5)

    def dirichlet(self, alpha: TensorLike, size: Size = None, *, dtype: Float = None) -> Tensor:
        """Vectors that sum to 1, with means in proportion to `alpha`."""
        call = self._reals("dirichlet", size, dtype)
        shapes = call.vectors("alpha", alpha, WEIGHT)
        seeds = call.seeds((*call.shape(), shapes.shape[-1]))
        logs = call.sample("log_gamma", shapes, dtype=call.real, seeds=seeds)
        parts = exp(logs - logs.max(axis=-1, keepdims=True).clip(min=-dt.largest(call.real)))
        return call.finish(parts / parts.sum(axis=-1, keepdims=True).clip(min=1))

    def multinomial(self, n: TensorLike, pvals: TensorLike, size: Size = None) -> Tensor:
        """How `n` trials fall among outcomes. As in NumPy, the last takes what the others leave.

        >>> nr.random.default_rng(0).multinomial(10, [0.5, 0.0, 0.5]).sum().item()
        10
        """
        call = self._counts("multinomial", size)
        trials, chances = call.count("n", n), call.vectors("pvals", pvals, PROBABILITY)
        slack = max(1e-12, 4 * rounding_of(pvals))
        others = chances[..., :-1].sum(axis=-1, keepdims=True)
        call.check("the sum of pvals[:-1]", others, Rule("at most 1", lambda x: x > 1 + slack))
        # What is left only by rounding must not give trials to an outcome that has no chance.
        last = (1 - others) * ((1 - others > slack) | (chances[..., -1:] > 0))
        weights = concat([call.tensor(chances[..., :-1]), call.tensor(last).clip(min=0)], axis=-1)

        def share(count: Tensor, left: Tensor, right: Tensor, seeds: Tensor) -> Tensor:
            return call.sample("binomial", count, left / (left + right), seeds=seeds)

        return _split_down(call, trials, weights, share)

    def multivariate_hypergeometric(
        self, colors: TensorLike, nsample: int, size: Size = None, method: str = "marginals"
    ) -> Tensor:
        """How many of each colour are among `nsample` items, taken without replacement."""
        op = "multivariate_hypergeometric"
        if method not in ("marginals", "count"):
            raise InvalidValueError(f"{op}: method {method!r} is not 'marginals' or 'count'")
        call, limit = self._counts(op, size), between(0, 10**9 - 1)
        given, taken = call.take("colors", colors, "biu"), call.count("nsample", nsample)
        if len(shape_of(given)) != 1 or not given.size:
            raise ShapeError(f"{op}: colors has shape {shape_of(given)}; give a count for each")
        call.check("colors", given, limit)
        total = given.astype(dt.float64 if isinstance(given, np.ndarray) else call.real).sum()
        call.check("the sum of colors", total, Rule("below 10**9", lambda x: x >= 1e9))
        beyond = call.combine(lambda a, b: a > b, taken, given.sum(), dtype=call.dtype)
        call.refuse_if(beyond, "nsample must be at most the sum of colors", (taken,))

        def share(count: Tensor, left: Tensor, right: Tensor, seeds: Tensor) -> Tensor:
            return call.sample("hypergeometric", left, right, count, seeds=seeds)

        return _split_down(call, taken, call.tensor(given, call.dtype), share)
