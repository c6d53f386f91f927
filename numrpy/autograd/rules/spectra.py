"""Eigenvalues, singular values, and their vectors.

Values alone have a finite gradient wherever their vectors exist, repeated or not. That of the
vectors divides by the gaps between the values.
"""

from typing import Any

from numrpy import dtypes as dt
from numrpy.autograd.registry import Gradients, joint
from numrpy.autograd.rules.elementwise import conjugated
from numrpy.autograd.rules.matrices import (
    PHASES,
    as_column,
    as_row,
    diagonal_matrix,
    on_diagonal,
    onto_triangle,
    over_gaps,
    plus,
    require_invariance,
    without_complement,
)
from numrpy.core.op import Call
from numrpy.core.tensor import Tensor
from numrpy.linalg import routines
from numrpy.linalg.arguments import adjoint
from numrpy.linalg.eigen import eig, eigh
from numrpy.linalg.schur_forms import diagonal_of
from numrpy.linalg.singular import svd
from numrpy.ops.creation import arange
from numrpy.ops.selection import where

__all__: list[str] = []


def _hermitian(by_values: Any, by_vectors: Any, values: Tensor, v: Tensor, side: str) -> Gradients:
    if by_vectors is None:
        left = v * as_row(by_values)
    else:
        turn = adjoint(v) @ by_vectors
        if v.dtype in dt.COMPLEX:
            require_invariance("eigh", PHASES, as_row(diagonal_of(turn).imag), by_vectors)
        left = v @ plus(over_gaps(turn, values), diagonal_matrix(by_values, v))
    return [onto_triangle(left @ adjoint(v), lower=side == "L")]


def _keeping_vectors(call: Call, a: Tensor) -> tuple[Tensor, Any]:
    values, vectors = eigh(a, **call.params) if call.params else eig(a)
    return values, (values, vectors)


@joint("linalg.eigh")
def _eigh(g: Any, y: Any, UPLO: str) -> Gradients:
    return _hermitian(g[0], g[1], y[0], y[1], UPLO)


@joint("linalg.eigvalsh", _keeping_vectors)
def _eigvalsh(g: Tensor, residuals: Any, UPLO: str) -> Gradients:
    return _hermitian(g, None, residuals[0], residuals[1], UPLO)


def _along_fixed_scale(g: Tensor, v: Tensor) -> Any:
    """The transpose of rescaling each vector to length 1, with its largest element real."""
    overlap = (conjugated(v) * g).sum(-2, keepdims=True)
    rows = as_column(arange(v.shape[-1], device=v.device))
    is_pinned = rows == abs(v.real).argmax(-2, keepdims=True)
    return (
        g - v * overlap.real - where(is_pinned, overlap.imag / where(is_pinned, v.real, 1), 0) * 1j
    )


def _general(by_values: Any, by_vectors: Any, values: Tensor, v: Tensor) -> Gradients:
    if not v.size:
        return [None]
    middle = diagonal_matrix(by_values, v)
    if by_vectors is not None:
        turn = adjoint(v) @ _along_fixed_scale(by_vectors, v)
        middle = plus(middle, over_gaps(turn, conjugated(values)))
    return [routines.solve(adjoint(v), middle @ adjoint(v), op="the eigenvectors of eig")]


@joint("linalg.eig")
def _eig(g: Any, y: Any) -> Gradients:
    return _general(g[0], g[1], y[0], y[1])


@joint("linalg.eigvals", _keeping_vectors)
def _eigvals(g: Tensor, residuals: Any) -> Gradients:
    return _general(g, None, residuals[0], residuals[1])


def _keeping_singular_vectors(call: Call, a: Tensor) -> tuple[Tensor, Any]:
    u, values, vh = svd(a, full_matrices=False)
    return values, (u, vh)


@joint("linalg.svdvals", _keeping_singular_vectors)
def _svdvals(g: Tensor, residuals: Any) -> Gradients:
    return [residuals[0] * as_row(g) @ residuals[1]]


def _rotations(left: Tensor | None, right: Tensor | None, values: Tensor) -> Any:
    """From `Uᴴ gU` and `Vᴴ gV`: the two turning together, and turning against each other."""
    together, against = plus(left, right), plus(left, None if right is None else -right)
    sums = as_row(values) + as_column(values)
    if together.dtype not in dt.COMPLEX:
        sums = where(on_diagonal(sums), 1, sums)  # over what is 0 anyway
    together = over_gaps(together, values)
    return 0.5 * (together + adjoint(together) + (against - adjoint(against)) / sums)


@joint("linalg.svd")
def _svd(g: Any, y: Any) -> Gradients:
    (by_u, by_values, by_vh), (u, values, vh) = g, y
    if not values.size:
        return [None]
    k = values.shape[-1]
    u, by_u = without_complement("svd", u, by_u, k)
    v, by_v = without_complement("svd", adjoint(vh), None if by_vh is None else adjoint(by_vh), k)
    if by_u is None and by_v is None:
        return [u * as_row(by_values) @ adjoint(v)]
    left, right = (None if by is None else adjoint(x) @ by for x, by in ((u, by_u), (v, by_v)))
    if u.dtype in dt.COMPLEX:
        require_invariance("svd", PHASES, as_row(diagonal_of(plus(left, right)).imag), by_u, by_v)
    middle = _rotations(left, right, values)
    columns = u @ plus(middle, diagonal_matrix(by_values, middle))
    if left is not None and u.shape[-2] > k:
        columns = columns + (by_u - u @ left) / as_row(values)
    result = columns @ adjoint(v)
    if right is not None and v.shape[-2] > k:
        result = result + u @ adjoint((by_v - v @ right) / as_row(values))
    return [result]
