"""A tensor as a matrix along one of its axes, its mode, and tensors built from factors."""

import math
from collections.abc import Sequence
from functools import reduce
from typing import Any

from numrpy import layout
from numrpy.core.operands import as_tensor, as_tensors
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.errors import InvalidTypeError, ShapeError
from numrpy.layout import ShapeLike
from numrpy.linalg.products import khatri_rao
from numrpy.ops.casting import copy
from numrpy.ops.products import tensordot
from numrpy.ops.views import moveaxis, reshape

__all__ = ["cp_reconstruct", "fold", "mode_dot", "tt_reconstruct", "tucker_reconstruct", "unfold"]


def _listed(op: str, name: str, values: Any) -> list[Any]:
    if not isinstance(values, list | tuple):
        raise InvalidTypeError(
            f"{op}: {name} must be a list of tensors, not {type(values).__name__}"
        )
    return list(values)


def unfold(x: TensorLike, /, mode: int) -> Tensor:
    """The matrix whose rows are the slices of `x` along axis `mode`, each in row-major order.

    >>> nr.linalg.unfold(nr.arange(8).reshape(2, 2, 2), 1).tolist()
    [[0, 1, 4, 5], [2, 3, 6, 7]]
    """
    x = as_tensor("unfold", x)
    moved = moveaxis(x, layout.normalize_axis("unfold", mode, x.ndim), 0)
    return reshape(moved, (moved.shape[0], math.prod(moved.shape[1:])))


def fold(x: TensorLike, /, mode: int, shape: ShapeLike) -> Tensor:
    """The tensor of `shape` whose `unfold` along `mode` is the matrix `x`.

    >>> nr.linalg.fold([[0, 1, 4, 5], [2, 3, 6, 7]], 1, (2, 2, 2)).ravel().tolist()
    [0, 1, 2, 3, 4, 5, 6, 7]
    """
    x, sizes = as_tensor("fold", x), layout.as_shape("fold", shape)
    axis = layout.normalize_axis("fold", mode, len(sizes))
    others = sizes[:axis] + sizes[axis + 1 :]
    if x.shape != (wanted := (sizes[axis], math.prod(others))):
        raise ShapeError(f"fold: shape {sizes} unfolds along {mode} to {wanted}, not {x.shape}")
    return moveaxis(reshape(x, (sizes[axis], *others)), 0, axis)


def _along(op: str, x: Tensor, matrix: Tensor, axis: int) -> Tensor:
    if matrix.ndim not in (1, 2) or matrix.shape[-1] != x.shape[axis]:
        raise ShapeError(
            f"{op}: axis {axis} of shape {x.shape} needs a matrix with {x.shape[axis]} columns, "
            f"not shape {matrix.shape}"
        )
    if matrix.ndim == 1:
        return tensordot(x, matrix, ([axis], [0]))
    if axis == x.ndim - 1:
        return x @ matrix.mT
    # As a stack of products, which moves no element of a row-major tensor.
    before, after = x.shape[:axis], x.shape[axis + 1 :]
    stack = reshape(x, (math.prod(before), x.shape[axis], math.prod(after)))
    return reshape(matrix @ stack, (*before, len(matrix), *after))


def mode_dot(x: TensorLike, matrix: TensorLike, /, mode: int) -> Tensor:
    """`matrix` times each vector of `x` along axis `mode`. A vector in its place removes the axis.

    >>> nr.linalg.mode_dot(nr.ones((2, 3, 4)), nr.ones((5, 3)), 1).shape
    (2, 5, 4)
    """
    x, matrix = as_tensors("mode_dot", (x, matrix))
    return _along("mode_dot", x, matrix, layout.normalize_axis("mode_dot", mode, x.ndim))


def tucker_reconstruct(core: TensorLike, factors: Sequence[TensorLike], /) -> Tensor:
    """`core` multiplied along each axis by that axis' factor.

    >>> nr.linalg.tucker_reconstruct([[2]], [[[1], [2]], [[1], [10]]]).tolist()
    [[2, 20], [4, 40]]
    """
    op = "tucker_reconstruct"
    x, *matrices = as_tensors(op, (core, *_listed(op, "factors", factors)))
    if [matrix.ndim for matrix in matrices] != [2] * x.ndim:
        raise ShapeError(
            f"{op}: a core of shape {x.shape} needs {x.ndim} matrices, not shapes "
            f"{[matrix.shape for matrix in matrices]}"
        )
    for axis, matrix in enumerate(matrices):
        x = _along(op, x, matrix, axis)
    return x if matrices else copy(x)


def cp_reconstruct(weights: TensorLike, factors: Sequence[TensorLike], /) -> Tensor:
    """The sum over `r` of `weights[r]` times the outer product of each factor's column `r`.

    >>> nr.linalg.cp_reconstruct([2], [[[1], [2]], [[1], [10]]]).tolist()
    [[2, 20], [4, 40]]
    """
    op = "cp_reconstruct"
    scales, *matrices = as_tensors(op, (weights, *_listed(op, "factors", factors)))
    if scales.ndim != 1 or {matrix.shape[1:] for matrix in matrices} != {scales.shape}:
        raise ShapeError(
            f"{op}: weights of shape {scales.shape} must be a vector with one element for each "
            f"column of the factors, whose shapes are {[matrix.shape for matrix in matrices]}"
        )
    # Two halves of like size take far less memory than one product of all the others.
    half = len(matrices) // 2
    rows = reduce(khatri_rao, matrices[:half], scales[None])
    return reshape(rows @ reduce(khatri_rao, matrices[half:]).mT, [len(each) for each in matrices])


def tt_reconstruct(cores: Sequence[TensorLike], /) -> Tensor:
    """The tensor of a train, whose cores have the shapes `(rank, size, next rank)`.

    >>> nr.linalg.tt_reconstruct([[[[1], [2]]], [[[1], [10]]]]).tolist()
    [[1, 10], [2, 20]]
    """
    op = "tt_reconstruct"
    train = as_tensors(op, _listed(op, "cores", cores))
    shapes = [core.shape for core in train]
    are_cores = {len(s) for s in shapes} == {3}
    if not are_cores or [1, *(s[2] for s in shapes)] != [*(s[0] for s in shapes), 1]:
        raise ShapeError(
            f"{op}: shapes {shapes} are no train; each must be (rank, size, next rank), and the "
            "first and last ranks 1"
        )
    x = reduce(lambda left, core: tensordot(left, core, 1), train[1:], copy(train[0]))
    return x[0, ..., 0]
