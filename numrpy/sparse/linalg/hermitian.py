"""Paige and Saunders' MINRES: Lanczos's recurrence, with a QR factorization that rolls along."""

import itertools
import math
from functools import partial
from typing import Any

from numrpy.core.tensor import Tensor, TensorLike
from numrpy.errors import InvalidValueError
from numrpy.graph.fuse import fuse_once
from numrpy.ops.arithmetic import copysign, multiply
from numrpy.ops.elementary import hypot, sqrt
from numrpy.ops.selection import maximum, where
from numrpy.sparse.linalg.operators import Apply
from numrpy.sparse.linalg.problem import Callback, Solution, System, store
from numrpy.sparse.linalg.vectors import (
    Repeated,
    epsilon,
    gathered,
    inner,
    inverse,
    length,
    minus_scaled,
    plus_scaled,
    ratio,
)

__all__ = ["minres"]

_signed_root = fuse_once(lambda x: copysign(sqrt(abs(x)), x))


@fuse_once
def _unless_least_squares(
    step: Tensor, pivot: Tensor, coupling: Tensor, norm: Tensor, rtol: Tensor
) -> Tensor:
    """0 once `norm(A @ r) <= rtol * norm(A) * norm(r)`, where a singular A allows no better."""
    return where(hypot(pivot, coupling) <= rtol * norm, 0, step)


def _check_hermitian(name: str, apply: Apply, x: Tensor) -> None:
    y = apply(x)
    y = y / length(y)
    there, back = gathered(inner(y, apply(x)), inner(apply(y), x)).tolist()
    if abs(there - back) > abs(there) * epsilon(x) ** (1 / 3):
        raise InvalidValueError(f"minres: {name} is not symmetric; use gmres or bicgstab")


def _check_definite(size: float) -> None:
    if size < 0:
        raise InvalidValueError("minres: M is not positive definite; use another, or gmres")


def minres(
    A: Any,
    b: TensorLike,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    shift: float = 0.0,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callback = None,
    show: bool = False,
    check: bool = False,
) -> Solution:
    """As `cg`, for `A - shift * I` that is Hermitian and may be indefinite or singular.

    `M` is positive definite, and residuals are measured in its norm. `info` is also 0 for a
    least-squares solution. `check` tests the symmetry first, and `show` prints each residual.

    >>> x, info = nr.sparse.linalg.minres([[0.0, 1.0], [1.0, 0.0]], [2.0, 1.0])
    >>> x.round(3).tolist(), info
    ([1.0, 2.0], 0)
    """
    system = System("minres", A, b, x0, (rtol, 0, maxiter), callback, M, shift=float(shift))
    if system.outcome:
        return system.outcome
    x, first = system.correction, system.first_residual
    for name, apply in (("A", system.A), ("M", system.M)):
        if check and apply:
            _check_hermitian(name, apply, first)

    def measured(r: Tensor) -> tuple[Tensor, Tensor]:
        z = system.preconditioned(r)
        return z, length(r) if z is r else _signed_root(inner(r, z).real)

    preconditioned, beta = measured(first)
    sizes = gathered(beta, measured(system.b / system.norm_of_b)[1]).tolist()
    _check_definite(min(sizes) or -1)
    goal = system.goal * sizes[1]
    # Two Lanczos vectors before M, and two directions. The newest of each replaces the older.
    lanczos, directions = [first / beta, *system.zeros(1)], system.zeros(2)
    v, residual = preconditioned / beta, beta.copy()
    least = max(system.rtol, epsilon(x))
    cosine, sine, coupling, far, norm, offset, flatness = system.scalars(
        -1, 0, 0, 0, 0, shift, least, real=True
    )

    def step(new: int) -> Tensor:
        y = system.A(v)
        if shift:
            minus_scaled(y, offset, v, out=y)
        y = minus_scaled(y, beta, lanczos[new], out=lanczos[new])
        alpha = inner(v, y).real
        z, next_beta = measured(minus_scaled(y, alpha, lanczos[1 - new], out=y))
        near = cosine * coupling + sine * alpha
        pivot = sine * coupling - cosine * alpha
        gamma = hypot(pivot, next_beta)
        w = minus_scaled(v, far, directions[new], out=directions[new])
        multiply(minus_scaled(w, near, directions[1 - new], out=w), inverse(gamma), out=w)
        store((far, sine * next_beta), (coupling, -cosine * next_beta), (beta, next_beta))
        store((cosine, ratio(pivot, gamma)), (sine, ratio(beta, gamma)))
        maximum(norm, hypot(alpha, beta), out=norm)
        active = _unless_least_squares(residual, pivot, coupling, norm, flatness)
        plus_scaled(x, cosine * active, w, out=x)
        factor = inverse(beta)
        multiply(z, factor, out=v)
        y *= factor
        return gathered(multiply(sine, active, out=residual), beta)

    steps = [Repeated(partial(step, new), may_capture=system.may_capture) for new in (1, 0)]
    for count, advance in zip(range(system.maxiter), itertools.cycle(steps)):
        estimate, size = advance().tolist()
        _check_definite(size if abs(estimate) > goal else 0)
        if show:
            print(f"minres: iteration {count + 1}, residual {estimate * system.scale:.3e}")
        if callback is not None:
            callback(system.solution())
        if abs(estimate) <= goal or not math.isfinite(estimate):
            break
    return system.solution(), 0 if abs(estimate) <= goal else system.maxiter
