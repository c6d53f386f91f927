"""Low-rank decompositions of a tensor with any number of axes: Tucker, CP and the tensor train."""

import math
from collections.abc import Sequence
from functools import reduce
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.core.tracing import Traced
from numrpy.errors import InvalidValueError, ShapeError
from numrpy.linalg.arguments import adjoint, inexact
from numrpy.linalg.factorizations import qr
from numrpy.linalg.modes import cp_reconstruct, mode_dot, unfold
from numrpy.linalg.products import khatri_rao
from numrpy.linalg.singular import svd
from numrpy.linalg.status import LinAlgError
from numrpy.linalg.systems import solve
from numrpy.linalg.vector_norms import vector_norm
from numrpy.ops.arithmetic import sign
from numrpy.ops.creation import eye, zeros
from numrpy.ops.decisions import anywhere, with_all_examples
from numrpy.ops.joining import concat
from numrpy.ops.products import conjugated
from numrpy.ops.scans import cumsum
from numrpy.ops.selection import where
from numrpy.ops.sorting import argsort
from numrpy.ops.transfer import asarray
from numrpy.ops.views import flip, reshape

__all__ = ["cp", "hosvd", "tensor_train", "tucker"]


class TuckerResult(NamedTuple):
    core: Tensor
    factors: list[Tensor]


class CPResult(NamedTuple):
    weights: Tensor
    factors: list[Tensor]


def _operand(op: str, value: TensorLike) -> tuple[Tensor, Tensor]:
    """The tensor, and a positive number that is its norm unless that is 0."""
    (x,) = inexact(op, value)
    if x.ndim < 2 or not x.size:
        raise ShapeError(f"{op}: shape {x.shape} must have at least two axes, and none empty")
    norm = vector_norm(x.detach())
    if not math.isfinite(largest := with_all_examples(norm).max().item()):
        raise LinAlgError(f"{op}: the tensor's norm is {largest}; remove NaNs and infinities")
    return x, where(norm == 0, 1, norm)


def _ranks(op: str, rank: Any, limits: Sequence[int]) -> list[int]:
    """One for each limit, and within it."""
    if rank is None:
        return list(limits)
    ranks = layout.as_ints(op, "a rank", rank)
    if len(ranks) not in (1, len(limits)) or min(ranks) < 1:
        raise InvalidValueError(f"{op}: rank {rank} must be one positive integer, or {len(limits)}")
    return list(map(min, ranks * len(limits), limits))


def _tolerance(op: str, tol: Any) -> float:
    if not isinstance(tol, Real) or not float(tol) >= 0:
        raise InvalidValueError(f"{op}: tol must be a number that is not negative, not {tol!r}")
    return float(tol)


def _sweeps(op: str, max_iter: Any, least: int) -> range:
    if (count := layout.as_int(op, "max_iter", max_iter)) < least:
        raise InvalidValueError(f"{op}: max_iter must be at least {least}, not {count}")
    return range(count)


def _left_singular(matrix: Tensor, least: int = 0) -> tuple[Tensor, Tensor]:
    """At least `least` left singular vectors, and their values."""
    rows, columns = matrix.shape
    if columns > rows:  # the triangle has the same ones, and no long right vectors to form
        vectors, values, _ = svd(qr(matrix.detach().mT, "r").mT)
        if not isinstance(matrix, Traced):
            return vectors, values
        # At a low rank the triangle has no derivative, though the leading vectors have one.
        followed, values, _ = svd(matrix, full_matrices=False)
        phases = sign((conjugated(followed) * vectors).sum(0)).detach()
        return followed * where(phases == 0, 1, phases), values
    if columns < least:
        padding = zeros((rows, least - columns), matrix.dtype, device=matrix.device)
        matrix = concat([matrix, padding], 1)
    vectors, values, _ = svd(matrix, full_matrices=False)
    return vectors, values


def _leading(x: Tensor, axis: int, count: int) -> Tensor:
    return _left_singular(unfold(x, axis), count)[0][:, :count].copy()


def _projected(x: Tensor, factors: Sequence[Tensor], first: int = 0) -> Tensor:
    for axis in range(first, x.ndim):
        x = mode_dot(x, adjoint(factors[axis]), axis)
    return x


def _bases(op: str, x: Tensor, rank: Any) -> list[Tensor]:
    ranks = _ranks(op, rank, [min(size, x.size // size) for size in x.shape])
    return [_leading(x, axis, count) for axis, count in enumerate(ranks)]


def hosvd(x: TensorLike, /, rank: int | Sequence[int] | None = None) -> TuckerResult:
    """A core, and as each axis' factor the leading left singular vectors of its unfolding.

    `rank` bounds the core's sizes. Without it, `tucker_reconstruct` gives `x` back.

    >>> core, factors = nr.linalg.hosvd(nr.ones((4, 5, 6)), rank=2)
    >>> core.shape, factors[2].shape
    ((2, 2, 2), (6, 2))
    """
    x, _ = _operand("hosvd", x)
    factors = _bases("hosvd", x, rank)
    return TuckerResult(_projected(x, factors), factors)


def tucker(
    x: TensorLike, /, rank: int | Sequence[int], *, max_iter: int = 100, tol: float = 1e-6
) -> TuckerResult:
    """`hosvd`, improved by higher-order orthogonal iteration.

    It stops once a sweep raises the core's norm by no more than `tol` times that of `x`.

    >>> parts = nr.linalg.tucker(nr.ones((4, 5, 6)), (1, 1, 1))
    >>> bool(nr.allclose(nr.linalg.tucker_reconstruct(*parts), 1.0))
    True
    """
    sweeps, tol = _sweeps("tucker", max_iter, 0), _tolerance("tucker", tol)
    x, norm = _operand("tucker", x)
    factors = _bases("tucker", x, rank)
    core = _projected(x, factors)
    kept = vector_norm(core.detach())
    for _ in sweeps:
        core = x
        for axis, old in enumerate(factors):
            factors[axis] = _leading(_projected(core, factors, axis + 1), axis, old.shape[1])
            core = mode_dot(core, adjoint(factors[axis]), axis)
        before, kept = kept, vector_norm(core.detach())
        if not anywhere(kept - before > tol * norm):
            break
    return TuckerResult(core, factors)


def _starting_factor(x: Tensor, axis: int, rank: int) -> Tensor:
    """Leading singular vectors, disturbed by fixed noise, which also fills any further columns.

    Without it, a symmetry of `x` could hold the iteration at a saddle.
    """
    size = x.shape[axis]
    noise = np.random.default_rng(axis).uniform(-0.01, 0.01, (size, rank)) / math.sqrt(size)
    vectors = _leading(x, axis, min(rank, size))
    padding = zeros((size, rank - vectors.shape[1]), x.dtype, device=x.device)
    factor = concat([vectors, padding], 1) + asarray(noise.astype(x.dtype), device=x.device)
    return factor / vector_norm(factor, axis=0)


def _contracted(x: Tensor, factors: Sequence[Tensor], axis: int) -> Tensor:
    """The unfolding of a row-major `x` times the Khatri-Rao product of the other axes' factors."""
    size, rank = factors[axis].shape
    before, after = factors[:axis], factors[axis + 1 :]
    if not after:
        return reshape(x, (-1, size)).mT @ reduce(khatri_rao, before)
    right = reduce(khatri_rao, after)
    partial = reshape(reshape(x, (-1, len(right))) @ right, (-1, size, rank))
    return (partial * reduce(khatri_rao, before)[:, None]).sum(0) if before else partial[0]


def cp(x: TensorLike, /, rank: int, *, max_iter: int = 500, tol: float = 1e-6) -> CPResult:
    """`x` as a sum of `rank` outer products, by alternating least squares.

    The weights descend, and the factors' columns have length 1. It stops once a sweep lowers the
    error by no more than `tol` times the norm of `x`. The optimum that it finds may be local.

    >>> weights, factors = nr.linalg.cp(nr.ones((2, 2, 4)), 1)
    >>> weights.round(6).tolist(), factors[2].shape
    ([4.0], (4, 1))
    """
    sweeps, tol = _sweeps("cp", max_iter, 1), _tolerance("cp", tol)
    if (rank := layout.as_int("cp", "rank", rank)) < 1:
        raise InvalidValueError(f"cp: rank must be positive, not {rank}")
    x, norm = _operand("cp", x)
    x = reshape(x / norm, -1).reshape(x.shape)
    factors = [_starting_factor(x, axis, rank) for axis in range(x.ndim)]
    weights = zeros(rank, dt.real_dtype(x.dtype), device=x.device)
    # A pull towards the last iterate keeps each system regular, and moves no fixed point.
    pull = 8 * rank * float(np.finfo(x.dtype).eps)
    ridge, error = pull * eye(rank, dtype=x.dtype, device=x.device), norm + math.inf
    grams = [adjoint(factor) @ factor for factor in factors]
    for _ in sweeps:
        for axis, old in enumerate(factors):
            gram = reduce(Tensor.__mul__, grams[:axis] + grams[axis + 1 :])
            sides = _contracted(x, [conjugated(each) for each in factors], axis)
            new = solve(gram + ridge, (sides + old * (pull * weights)).mT).mT
            weights = vector_norm(new, axis=0)
            factors[axis] = where(weights > 0, new / weights, old)
            grams[axis] = adjoint(factors[axis]) @ factors[axis]
        before, error = error, vector_norm((cp_reconstruct(weights, factors) - x).detach())
        if not anywhere(before - error > tol):
            break
    order = argsort(weights, descending=True)
    return CPResult(weights.take(order) * norm, [factor.take(order, 1) for factor in factors])


def tensor_train(
    x: TensorLike, /, rank: int | Sequence[int] | None = None, *, tol: float = 0.0
) -> list[Tensor]:
    """The cores of a train, of shapes `(rank, size, next rank)`, by one SVD after another.

    `rank` bounds the ranks between the axes. Within that, they are as low as keeps the error
    below `tol` times the norm of `x`.

    >>> [core.shape for core in nr.linalg.tensor_train(nr.ones((3, 4, 5)), tol=1e-9)]
    [(1, 3, 1), (1, 4, 1), (1, 5, 1)]
    """
    op = "tensor_train"
    tol, (x, norm) = _tolerance(op, tol), _operand(op, x)
    ranks = _ranks(op, rank, [x.size] * (x.ndim - 1))
    cores, rest = [], x[None]
    for size, most in zip(x.shape, ranks, strict=False):
        matrix = reshape(rest, (len(rest) * size, -1))
        vectors, values = _left_singular(matrix)
        if tol:
            tails = cumsum(flip(values / norm) ** 2)
            needed = with_all_examples((tails > tol * tol / len(ranks)).sum())
            most = min(most, max(needed.max().item(), 1))
        cores.append(reshape(vectors[:, :most], (len(rest), size, -1), copy=True))
        rest = adjoint(vectors[:, :most]) @ matrix
    return [*cores, rest[..., None]]
