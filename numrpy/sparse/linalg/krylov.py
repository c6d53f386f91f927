"""Krylov methods with short recurrences, as in Barrett and others' "Templates" (1994).

Each sets up its state and a step that updates it in place, so that the step can become a graph.
"""

from typing import Any

from numrpy.core.tensor import TensorLike
from numrpy.sparse.linalg.bare import State, quietly
from numrpy.sparse.linalg.operators import conj
from numrpy.sparse.linalg.problem import Callback, Solution, System, store
from numrpy.sparse.linalg.vectors import (
    add,
    fused,
    gathered,
    inner,
    inverse,
    length,
    minus_scaled,
    multiply,
    plus_scaled,
    quotient,
    ratio,
    sqrt,
    subtract,
)

__all__ = ["bicgstab", "cg", "cgs", "qmr"]


@quietly
def cg(
    A: Any,
    b: TensorLike,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callback = None,
) -> Solution:
    """Solve `A @ x == b` by conjugate gradients. `A` and `M` are Hermitian and positive definite.

    Returns `x` and `info`. That is 0 once the residual's norm is at most `max(rtol * norm(b),
    atol)`, and otherwise `maxiter`, by default 10 times the rows. `M` approximates the inverse of
    `A`. `callback` gets each iterate.

    >>> x, info = nr.sparse.linalg.cg(nr.sparse.csr_array([[2.0, 1.0], [1.0, 4.0]]), [4.0, 9.0])
    >>> x.round(3).tolist(), info
    ([1.0, 2.0], 0)
    """
    system = System("cg", A, b, x0, (rtol, atol, maxiter), callback, M)
    if system.outcome:
        return system.outcome
    x, r, p = system.correction, system.first_residual, *system.zeros(1)
    squares, last_rho = system.scalars(0, 1)
    squares[...] = inner(r, r)

    def step() -> State:
        z = system.preconditioned(r)
        rho = squares if z is r else inner(r, z)
        plus_scaled(z, ratio(rho, last_rho), p, out=p)
        q = system.A(p)
        curvature = inner(p, q)
        alpha = ratio(rho, curvature)
        plus_scaled(x, alpha, p, out=x)
        minus_scaled(r, alpha, q, out=r)
        store((last_rho, rho), (squares, inner(r, r)))
        return gathered(squares, curvature)

    return system.iterate(step, breakdowns=[system.maxiter])


@quietly
def bicgstab(
    A: Any,
    b: TensorLike,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callback = None,
) -> Solution:
    """As `cg` for any square `A`, by stabilized biconjugate gradients.

    A negative `info` is SciPy's code for a breakdown.

    >>> x, info = nr.sparse.linalg.bicgstab([[2.0, 1.0], [0.0, 4.0]], [4.0, 8.0])
    >>> x.round(3).tolist(), info
    ([1.0, 2.0], 0)
    """
    system = System("bicgstab", A, b, x0, (rtol, atol, maxiter), callback, M)
    if system.outcome:
        return system.outcome
    shadow = system.first_residual
    x, r, p = system.correction, shadow.copy(), *system.zeros(1)
    last_rho, alpha, omega = system.scalars(1, 1, 1)

    def step() -> State:
        rho = inner(shadow, r)
        plus_scaled(r, ratio(rho, last_rho) * ratio(alpha, omega), p, out=p)
        direction = system.preconditioned(p)
        v = system.A(direction)
        slope = inner(shadow, v)
        store((alpha, ratio(rho, slope)), (last_rho, rho))
        plus_scaled(x, alpha, direction, out=x)
        minus_scaled(r, alpha, v, out=r)
        direction = system.preconditioned(r)
        t = system.A(direction)
        omega[...] = ratio(inner(t, r), inner(t, t))
        plus_scaled(x, omega, direction, out=x)
        minus_scaled(r, omega, t, out=r)
        minus_scaled(p, omega, v, out=p)
        return gathered(inner(r, r), rho, slope, omega)

    return system.iterate(step, breakdowns=[-10, -11, -11])


@quietly
def cgs(
    A: Any,
    b: TensorLike,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callback = None,
) -> Solution:
    """As `bicgstab`, by conjugate gradients squared.

    >>> x, info = nr.sparse.linalg.cgs(nr.sparse.csr_array([[2.0, 1.0], [0.0, 4.0]]), [4.0, 8.0])
    >>> x.round(3).tolist(), info
    ([1.0, 2.0], 0)
    """
    system = System("cgs", A, b, x0, (rtol, atol, maxiter), callback, M)
    if system.outcome:
        return system.outcome
    shadow = system.first_residual
    x, r, p, q = system.correction, shadow.copy(), *system.zeros(2)
    (last_rho,) = system.scalars(1)

    def step() -> State:
        rho = inner(shadow, r)
        beta = ratio(rho, last_rho)
        u = plus_scaled(r, beta, q)
        plus_scaled(u, beta, plus_scaled(q, beta, p, out=p), out=p)
        v = system.A(system.preconditioned(p))
        slope = inner(shadow, v)
        alpha = ratio(rho, slope)
        u += minus_scaled(u, alpha, v, out=q)
        plus_scaled(x, alpha, system.preconditioned(u), out=x)
        system.residual(out=r)  # this method's recurrence for it drifts far
        last_rho[...] = rho
        return gathered(inner(r, r), rho, slope)

    return system.iterate(step, breakdowns=[-10, -11])


@fused
def _tangent(rho: State, cosine: State, beta: State) -> State:
    return quotient(rho, cosine * abs(beta))


@fused
def _step_length(eta: State, rho: State, beta: State, cosine: State, last: State) -> State:
    shrinking = quotient(cosine, last)
    return -eta * quotient(rho, beta) * (shrinking * shrinking)


_cosine = fused(lambda tangent: 1 / sqrt(1 + tangent * tangent))
_squared_product = fused(lambda a, b: (a * b) * (a * b))


@quietly
def qmr(
    A: Any,
    b: TensorLike,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    maxiter: int | None = None,
    M1: Any = None,
    M2: Any = None,
    callback: Callback = None,
) -> Solution:
    """As `bicgstab`, by quasi-minimal residuals. `M1` preconditions on the left, `M2` on the right.

    All three operators need an `rmatvec`.

    >>> x, info = nr.sparse.linalg.qmr(nr.sparse.csr_array([[2.0, 1.0], [0.0, 4.0]]), [4.0, 8.0])
    >>> x.round(3).tolist(), info
    ([1.0, 2.0], 0)
    """
    system = System("qmr", A, b, x0, (rtol, atol, maxiter), callback, M1, M2)
    if system.outcome:
        return system.outcome
    adjoint = system.product(system.operator.H)
    left, right, left_adjoint, right_adjoint = (
        system.product(each) if each else (lambda x: x)
        for each in (*system.preconditioners, *[m and m.H for m in system.preconditioners])
    )
    x, r, p, q, d, s = system.correction, system.first_residual, *system.zeros(4)
    v, w = r.copy(), r.copy()
    y, z = left(v), right_adjoint(w)  # without preconditioners, they are v and w themselves
    rho, xi = system.scalars(0, 0, real=True)
    store((rho, length(y)), (xi, length(z)))
    (cosine, tangent), (curvature, eta) = system.scalars(1, 0, real=True), system.scalars(1, -1)

    def step() -> State:
        for size, vectors in ((rho, (v, y)), (xi, (w, z))):
            factor = inverse(size)
            for vector in vectors[: 1 if vectors[0] is vectors[1] else 2]:
                vector *= factor
        delta = inner(z, y)
        gain = ratio(delta, curvature)
        minus_scaled(right(y), xi * gain, p, out=p)
        minus_scaled(left_adjoint(z), rho * conj(gain), q, out=q)
        image = system.A(p)
        curvature[...] = inner(q, image)
        beta = ratio(curvature, delta)
        minus_scaled(image, beta, v, out=v)
        minus_scaled(adjoint(q), conj(beta), w, out=w)
        for target, value in ((y, left(v)), (z, right_adjoint(w))):
            if value is not target:
                target[...] = value
        new_rho = length(y)
        new_tangent = _tangent(new_rho, cosine, beta)
        new_cosine = _cosine(new_tangent)
        eta[...] = _step_length(eta, rho, beta, new_cosine, cosine)
        memory = _squared_product(tangent, new_cosine)
        add(x, plus_scaled(multiply(d, memory, out=d), eta, p, out=d), out=x)
        subtract(r, plus_scaled(multiply(s, memory, out=s), eta, image, out=s), out=r)
        store((rho, new_rho), (xi, length(z)), (cosine, new_cosine), (tangent, new_tangent))
        return gathered(inner(r, r), delta, curvature, beta, cosine, rho, xi)

    return system.iterate(step, breakdowns=[-13, -14, -11, -12, -10, -15])
