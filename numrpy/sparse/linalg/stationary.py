"""Stationary methods: each step adds an approximate solution for the residual."""

from collections.abc import Callable
from typing import Any

from numrpy.core.tensor import TensorLike
from numrpy.errors import InvalidValueError
from numrpy.sparse.linalg.bare import State, as_tensor, bare, quietly
from numrpy.sparse.linalg.problem import (
    Callback,
    Solution,
    System,
    device_of,
    entries_of,
    nonzero_diagonal,
    tolerance_of,
)
from numrpy.sparse.linalg.triangular import Sweep
from numrpy.sparse.linalg.vectors import add, inner, plus_scaled

__all__ = ["jacobi", "sor"]


def _relaxation(op: str, omega: float) -> float:
    if not 0 < tolerance_of(op, "omega", omega) < 2:
        raise InvalidValueError(f"{op}: omega is {omega}; it must lie between 0 and 2")
    return float(omega)


def _iterate(system: System, correct: Callable[[State, State], object]) -> Solution:
    if system.outcome:
        return system.outcome
    r = system.first_residual.copy()

    def step() -> State:
        correct(system.correction, r)
        system.residual(out=r)
        return inner(r, r)

    return system.iterate(step)


@quietly
def jacobi(
    A: Any,
    b: TensorLike,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    maxiter: int | None = None,
    omega: float = 1.0,
    callback: Callback = None,
) -> Solution:
    """As `cg`, by Jacobi's method with the weight `omega`. It suits a dominant diagonal.

    >>> x, info = nr.sparse.linalg.jacobi(nr.sparse.csr_array([[2.0, 1.0], [0.0, 4.0]]), [4.0, 8.0])
    >>> x.round(3).tolist(), info
    ([1.0, 2.0], 0)
    """
    matrix = entries_of("jacobi", A, device_of("jacobi", A, b, x0))
    system = System("jacobi", matrix, b, x0, (rtol, atol, maxiter), callback)
    weights = _relaxation("jacobi", omega) / nonzero_diagonal("jacobi", matrix).astype(system.dtype)
    return _iterate(system, lambda x, r: plus_scaled(x, bare(weights), r, out=x))


@quietly
def sor(
    A: Any,
    b: TensorLike,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    maxiter: int | None = None,
    omega: float = 1.0,
    callback: Callback = None,
) -> Solution:
    """As `cg`, by successive over-relaxation. With `omega=1` that is the Gauss-Seidel method.

    >>> x, info = nr.sparse.linalg.sor(nr.sparse.csr_array([[2.0, 1.0], [0.0, 4.0]]), [4.0, 8.0])
    >>> x.round(3).tolist(), info
    ([1.0, 2.0], 0)
    """
    matrix = entries_of("sor", A, device_of("sor", A, b, x0))
    system = System("sor", matrix, b, x0, (rtol, atol, maxiter), callback)
    diagonal = nonzero_diagonal("sor", matrix).astype(system.dtype) / _relaxation("sor", omega)
    sweep = Sweep.of(matrix.astype(system.dtype, copy=False), diagonal, lower=True)
    return _iterate(system, lambda x, r: add(x, bare(sweep.solve(as_tensor(r))), out=x))
