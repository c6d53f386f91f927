"""Linear systems. Each gradient solves with the adjoint, by the factors that are at hand."""

from collections.abc import Sequence
from typing import Any

from numrpy.autograd.registry import Gradients, general, joint, multilinear
from numrpy.autograd.rules.elementwise import conjugated
from numrpy.autograd.rules.matrices import left_divided
from numrpy.core.op import Call
from numrpy.core.tensor import Tensor
from numrpy.linalg import routines
from numrpy.linalg.arguments import adjoint
from numrpy.linalg.status import check_diagonal
from numrpy.ops.diagonals import tril, triu
from numrpy.ops.joining import stack
from numrpy.ops.rearranging import roll, sliding_window_view
from numrpy.ops.views import flip
from numrpy.polynomial.series import convolve, padded

__all__: list[str] = []

_WORTH_KEEPING = 48  # below this order, one launch that factors and solves is cheaper


def _solve_keeping_factors(call: Call, a: Tensor, b: Tensor) -> tuple[Tensor, Any]:
    if a.shape[-1] < _WORTH_KEEPING or not b.size:
        return call.op(a, b, **call.params), (a,)
    factors, pivots = routines.lu(a)
    check_diagonal(call.params["op"], factors)
    return routines.lu_solve(factors, pivots, b, trans=0), (factors, pivots)


@joint("linalg.solve", _solve_keeping_factors)
def _solve(g: Tensor, y: Tensor, residuals: Any, op: str, wanted: Sequence[bool]) -> Gradients:
    if len(residuals) == 1:
        by_b = routines.solve(adjoint(residuals[0]), g, op=op)
    else:
        by_b = routines.lu_solve(*residuals, g, trans=2)
    return -by_b @ adjoint(y) if wanted[0] else None, by_b


general("linalg.inv", lambda g, y: -(adjoint(y) @ g @ adjoint(y)))


@joint("_solve_triangular")
def _solve_triangular(
    g: Tensor, a: Tensor, y: Tensor, lower: bool, unit: bool, wanted: Sequence[bool]
) -> Gradients:
    by_b = left_divided(adjoint(a), g, lower=not lower, unit=unit)
    if not wanted[0]:
        return None, by_b
    whole = -by_b @ adjoint(y)
    return tril(whole, -unit) if lower else triu(whole, +unit), by_b


def _by_factors(factors: Tensor, side: Tensor, solution: Tensor) -> Tensor:
    """The gradient of packed factors, where that of their matrix is `-A⁻ᴴ side solutionᴴ`."""
    halfway = left_divided(adjoint(factors), -side, lower=True)
    whole_way = left_divided(adjoint(factors), halfway, lower=False, unit=True)
    by_lower = whole_way @ adjoint(triu(factors) @ solution)
    return tril(by_lower, -1) + triu(halfway @ adjoint(solution))


@joint("_lu_solve")
def _lu_solve(
    g: Tensor, a: Tensor, b: Tensor, c: Tensor, y: Tensor, trans: int, wanted: Sequence[bool]
) -> Gradients:
    if trans == 0:
        by_side = routines.lu_solve(a, b, g, trans=2)
        return _by_factors(a, g, y) if wanted[0] else None, None, by_side
    turned = conjugated if trans == 1 else lambda x: x
    solution = routines.lu_solve(a, b, turned(g), trans=0)
    return _by_factors(a, turned(c), solution) if wanted[0] else None, None, turned(solution)


@joint("_solve_banded")
def _solve_banded(
    g: Tensor, a: Tensor, y: Tensor, below: int, above: int, wanted: Sequence[bool]
) -> Gradients:
    if not g.size:
        return None, g
    diagonals = [roll(a[..., above + k, :], k, -1) for k in range(below, -above - 1, -1)]
    by_b = routines.solve_banded(conjugated(stack(diagonals, -2)), g, below=above, above=below)
    if not wanted[0]:
        return None, by_b
    windows = sliding_window_view(padded(by_b.mT, above, below), g.shape[-2], -1)
    return -(windows * adjoint(y)[..., None, :]).sum(-3), by_b


def _correlated(g: Tensor, other: Tensor) -> Tensor:
    whole: Tensor = convolve(g, conjugated(flip(other, -1)))
    return whole[..., other.shape[-1] - 1 : g.shape[-1]]


multilinear("_polymul", lambda g, b: _correlated(g, b), lambda g, a: _correlated(g, a))
