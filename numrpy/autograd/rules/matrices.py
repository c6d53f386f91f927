"""What the rules of linear algebra share, and how its routines run under `vmap`."""

import math
from typing import Any

import numpy as np

from numrpy import dtypes as dt
from numrpy.autograd.batching import BatchedCall, batch_rule
from numrpy.core.tensor import Tensor
from numrpy.errors import DerivativeError
from numrpy.linalg import routines
from numrpy.linalg.arguments import adjoint
from numrpy.ops.creation import eye
from numrpy.ops.decisions import anywhere
from numrpy.ops.diagonals import tril, triu
from numrpy.ops.selection import where
from numrpy.ops.views import broadcast_to, moveaxis, reshape

__all__: list[str] = []

PHASES = "the phase of a complex vector"


def epsilon(x: Tensor) -> float:
    return float(np.finfo(x.dtype).eps)


def plus(*terms: Tensor | None) -> Any:
    """The sum of those that are present, or None."""
    present = [term for term in terms if term is not None]
    return sum(present[1:], present[0]) if present else None


def on_diagonal(like: Tensor) -> Tensor:
    return eye(like.shape[-2], like.shape[-1], dtype=dt.bool_, device=like.device)


def as_row(values: Tensor) -> Tensor:
    return values[..., None, :]


def as_column(values: Tensor) -> Tensor:
    return values[..., None]


def diagonal_matrix(values: Tensor | None, like: Tensor) -> Any:
    return None if values is None else where(on_diagonal(like), as_row(values), 0)


def over_gaps(x: Tensor, values: Tensor) -> Tensor:
    """`x[i, j] / (values[j] - values[i])`, and 0 on the diagonal. It is not finite at a tie."""
    same = on_diagonal(x)
    return where(same, 0, x / where(same, 1, as_row(values) - as_column(values)))


def hermitian_from(x: Tensor, *, lower: bool = True) -> Tensor:
    """The Hermitian matrix that one triangle of `x` stands for."""
    half = tril(x, -1) if lower else triu(x, 1)
    return where(on_diagonal(x), x.real, half + adjoint(half))


def onto_triangle(g: Tensor, *, lower: bool = True) -> Tensor:
    """The transpose of `hermitian_from`."""
    both = g + adjoint(g)
    return where(on_diagonal(g), g.real, tril(both) if lower else triu(both))


def left_divided(a: Tensor, b: Tensor, *, lower: bool, unit: bool = False) -> Tensor:
    """`inv(a) @ b` for a triangle of `a` with no zero on its diagonal. It reads nothing back."""
    return routines.solve_triangular(a, b, lower=lower, unit=unit, op=None)  # type: ignore[no-any-return]


def right_divided(b: Tensor, a: Tensor, *, lower: bool, unit: bool = False) -> Tensor:
    """`b @ inv(a)`."""
    return left_divided(a.mT, b.mT, lower=not lower, unit=unit).mT


def with_nan_pivots(triangle: Tensor, floor: Any = 0) -> Tensor:
    """So that what a singular triangle divides is NaN, whatever a library does with a zero."""
    return where(on_diagonal(triangle) & (abs(triangle) <= floor), math.nan, triangle)


def require_invariance(op: str, freedom: str, torque: Tensor, *gradients: Tensor | None) -> None:
    """Raise unless `torque`, the slope along a choice that `op` is free to make, is only noise."""
    if torque.size:
        size = plus(*(abs(g).max((-2, -1)) for g in gradients if g is not None))
        noise = math.sqrt(epsilon(torque)) * size + 64 * epsilon(torque)
        if anywhere(abs(torque).max((-2, -1)) > noise):
            raise DerivativeError(
                f"{op}: the result depends on {freedom}, which is arbitrary and has no derivative; "
                "use a quantity that does not, such as the projector v @ v.conj().mT"
            )


def without_complement(op: str, basis: Tensor, g: Tensor | None, count: int) -> tuple[Tensor, Any]:
    """The first columns of a unitary matrix, and their gradient, which takes in that of the rest.

    The rest are any basis of what is left, and so can only follow the first ones.
    """
    first, rest = basis[..., :count], basis[..., count:]
    if g is None or not rest.shape[-1]:
        return first, g
    own, further = g[..., :count], g[..., count:]
    if rest.shape[-1] > 1 or g.dtype in dt.COMPLEX:
        turn = adjoint(rest) @ further
        freedom = f"the choice of the basis vectors after the first {count}"
        require_invariance(op, freedom, turn - adjoint(turn), further)
    return first, own - rest @ (adjoint(further) @ first)


@batch_rule(
    "linalg.lu_factor linalg.qr linalg.cholesky linalg.inv linalg.det linalg.slogdet linalg.eigh "
    "linalg.eigvalsh linalg.eig linalg.eigvals linalg.svd linalg.svdvals linalg.polar linalg.schur "
    "linalg.qz linalg.expm linalg.signm _adjugate _pinv _lyapunov _triangular_function _sqrtm "
    "_logm _fractional_matrix_power _frechet _polymul _covariance_root"
)
def _as_a_stack(batched: BatchedCall) -> Any:
    return batched.run(*batched.spread())


@batch_rule("linalg.solve _lu_solve _solve_triangular _solve_banded _lstsq _lstsq_of_shared")
def _systems(batched: BatchedCall) -> Any:
    """Examples that share their matrix become more columns, so that it is factored once."""
    if any(batched.mapped[:-1]):
        first, *_, last = batched.call.operands
        return _as_a_stack(batched) if first.shape[:-2] == last.shape[:-2] else None
    *matrix, b = batched.values
    columns = reshape(moveaxis(b, 0, -2), (*b.shape[1:-1], batched.size * b.shape[-1]))
    if not columns.size:
        return None
    results = batched.run(*matrix, columns)
    x, *shared = results if isinstance(results, tuple) else (results,)
    x = moveaxis(reshape(x, (*x.shape[:-1], batched.size, b.shape[-1])), -2, 0)
    return (x, *(broadcast_to(y, (batched.size, *y.shape)) for y in shared)) if shared else x
