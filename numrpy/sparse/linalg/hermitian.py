"""Paige and Saunders' MINRES: Lanczos's recurrence, with a QR factorization that rolls along."""

import itertools
import math
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

from numrpy.core.tensor import TensorLike
from numrpy.errors import InvalidValueError
from numrpy.sparse.linalg.bare import State, bare, quietly
from numrpy.sparse.linalg.problem import Callback, Solution, System, real_of
from numrpy.sparse.linalg.vectors import (
    Repeated,
    epsilon,
    gathered,
    inner,
    inverse,
    length,
    minus_scaled,
    multiply,
    plus_scaled,
    signed_root,
)

__all__ = ["minres"]


def _check_hermitian(name: str, apply: Any, x: State) -> None:
    y = apply(x)
    y = y / length(y)
    there, back = gathered(inner(y, apply(x)), inner(apply(y), x)).tolist()
    if abs(there - back) > abs(there) * epsilon(x) ** (1 / 3):
        raise InvalidValueError(f"minres: {name} is not symmetric; use gmres or bicgstab")


def _check_definite(size: float) -> None:
    if size < 0:
        raise InvalidValueError("minres: M is not positive definite; use another, or gmres")


def _measured(system: System, r: State) -> tuple[State, State]:
    """`M @ r`, and the length of `r` in the norm of `M`, which is negative if it has none."""
    z = system.preconditioned(r)
    return z, length(r) if z is r else signed_root(inner(r, z).real)


def _lanczos(system: System, start: State) -> Iterator[tuple[State, float, float]]:
    """Each vector of the basis, with its element of the diagonal and the one below that."""
    preconditioned, size = _measured(system, start)
    # The last two vectors, before and after M. The newest replaces the older.
    before = [start / size, *system.zeros(1)]
    after = [preconditioned / size, *system.zeros(1)] if system.M else before
    (beta,) = system.scalars(0, real=True)

    def step(new: int) -> State:
        y = minus_scaled(system.A(after[1 - new]), beta, before[new], out=before[new])
        alpha = inner(after[1 - new], y).real
        z, beta[...] = _measured(system, minus_scaled(y, alpha, before[1 - new], out=y))
        factor = inverse(beta)
        if system.M:
            multiply(z, factor, out=after[new])
        y *= factor
        return gathered(alpha, beta)

    steps = [Repeated(partial(step, new), may_capture=system.may_capture) for new in (1, 0)]
    for vector, advance in itertools.cycle(zip(after, steps, strict=True)):
        yield vector, *advance().tolist()


class _Flattest(NamedTuple):
    """The iterate that came nearest to a least-squares solution."""

    slope: float  # `norm(A @ r) / (norm(A) * norm(r))`
    residual: float
    x: State


def _reduce(system: System, r: State, size: float, goal: float, counts: Any, show: bool) -> bool:
    """Correct the solution, whose residual `r` has this `size`. Returns whether it seems done.

    Where a singular `A` leaves no solution, the iterates come to a least-squares one, and rounding
    then drives them away. Until they are too long to be right, an ill-conditioned `A` looks alike.
    """
    x, (older, newer), eps = system.correction, system.zeros(2), epsilon(r)
    cosine, sine, coupling, far, norm = -1.0, 0.0, 0.0, 0.0, 0.0
    gram = 0.0, 0.0, 0.0  # the directions' inner products: older, both, newer; in units of `norm`
    flattest, travelled = _Flattest(eps**0.25, 0, None), 0.0
    for count, (v, alpha, beta) in zip(counts, _lanczos(system, r), strict=False):
        near, pivot = cosine * coupling + sine * alpha, sine * coupling - cosine * alpha
        gamma, norm = math.hypot(pivot, beta), max(norm, math.hypot(alpha, beta))
        coupling = -cosine * beta
        if (slope := math.hypot(pivot, coupling) / (norm or 1)) < flattest.slope:
            flattest, travelled = _Flattest(slope, size, x.copy()), 0.0
        if gamma <= 0.1 * eps * norm:
            break
        a, b = -far / gamma, -near / gamma
        square = (norm / gamma) ** 2 + a * a * gram[0] + 2 * a * b * gram[1] + b * b * gram[2]
        gram = gram[2], a * gram[1] + b * gram[2], abs(square)
        far, cosine, sine = sine * beta, pivot / gamma, beta / gamma
        travelled += abs(cosine * size) * math.sqrt(gram[2])
        if flattest.residual and 20 * eps * travelled > flattest.residual < 2 * size:
            break
        older *= a
        plus_scaled(plus_scaled(older, b, newer, out=older), 1 / gamma, v, out=older)
        older, newer = newer, older
        plus_scaled(x, cosine * size, newer, out=x)
        size *= abs(sine)
        _check_definite(beta if size > goal else 0)
        if show:
            print(f"minres: iteration {count + 1}, residual {size * system.scale:.3e}")
        if system.callback is not None:
            system.callback(system.solution())
        if not goal < size < math.inf:
            return size <= goal
    else:  # out of iterations
        if not 0 < 0.999 * flattest.residual < size:
            return False
    if flattest.x is not None:
        x[...] = flattest.x
    return False


@quietly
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

    `M` is positive definite, and residuals are measured in its norm. `info` is 0 only if the true
    residual meets `rtol`; if there is no solution, `x` is a least-squares one. `check` tests the
    symmetry first, and `show` prints each residual.

    >>> x, info = nr.sparse.linalg.minres([[0.0, 1.0], [1.0, 0.0]], [2.0, 1.0])
    >>> x.round(3).tolist(), info
    ([1.0, 2.0], 0)
    """
    shift = real_of("minres", "shift", shift)
    system = System("minres", A, b, x0, (rtol, 0, maxiter), callback, M, shift=shift)
    if system.outcome:
        return system.outcome
    r = system.first_residual.copy()
    for name, apply in (("A", system.A), ("M", system.M)):
        if check and apply:
            _check_hermitian(name, apply, r)
    sizes = [_measured(system, x)[1] for x in (r, bare(system.b / system.norm_of_b))]
    size, unit = gathered(*sizes).tolist()
    _check_definite(min(size, unit) or -1)
    goal, counts, last = system.goal * unit, iter(range(system.maxiter)), math.inf
    # The recurrence's residual strays from the true one by the square of the condition number.
    while _reduce(system, r, size, goal, counts, show):
        size = _measured(system, system.residual(out=r))[1].item()
        if abs(size) <= goal:
            return system.solution(), 0
        if not 0 < size < 0.5 * last:
            break
        last = size
    return system.solution(), system.maxiter
