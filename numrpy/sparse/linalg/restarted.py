"""Restarted GMRES, preconditioned on the left: plain, and augmented by earlier corrections."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, TypeAlias

from numrpy.core.tensor import Tensor, TensorLike
from numrpy.linalg import routines
from numrpy.linalg.arguments import one_of
from numrpy.linalg.status import LinAlgError
from numrpy.linalg.vector_norms import vector_norm
from numrpy.ops.arithmetic import multiply
from numrpy.ops.creation import empty, eye, zeros
from numrpy.ops.joining import concat
from numrpy.ops.selection import where
from numrpy.sparse.linalg.incomplete import iluk
from numrpy.sparse.linalg.operators import LinearOperator, conj
from numrpy.sparse.linalg.problem import (
    Callback,
    Solution,
    System,
    count_of,
    device_of,
    entries_of,
    store,
    vector_of,
)
from numrpy.sparse.linalg.vectors import (
    Repeated,
    epsilon,
    extend_basis,
    gathered,
    inner,
    inverse,
    length,
    minus_scaled,
    plus_scaled,
    ratio,
)

__all__ = ["adaptive_gmres", "gmres", "lgmres"]

# A direction to search in, and its image under the preconditioned operator if that is known.
Hint: TypeAlias = tuple[Tensor, Tensor | None]


class Cycles:
    """Each cycle builds a basis from the residual, and adds the best correction within it.

    The Givens rotations that make the Hessenberg matrix triangular are kept as their product, so
    a step costs the same few launches however many came before it.
    """

    def __init__(self, system: System, most: int) -> None:
        self.system, x = system, system.correction
        self._basis = empty((most + 1, system.size), x.dtype, device=x.device)
        self._columns = zeros((most, most + 1), x.dtype, device=x.device)
        self._identity = eye(most + 1, dtype=x.dtype, device=x.device)
        self._rotations, self._residual = self._identity.copy(), system.first_residual.copy()
        (self._size,) = system.scalars(0, real=True)  # of the preconditioned residual
        self._steps: dict[tuple[int, int], Repeated] = {}
        self._least_gain = 1.0
        self.residual = 1.0  # the true one's length
        self.is_stuck = False

    def precondition(self, operator: LinearOperator) -> None:
        """From the next cycle on."""
        self.system.M, self._least_gain = self.system.product(operator), 1.0
        self._steps.clear()

    def _absorb(self, step: int, image: Tensor) -> Tensor:
        column, rotations = self._columns[step], self._rotations
        column[: step + 2] = extend_basis(self._basis, step + 1, image, strictly=False)
        upper, lower = rotations[step], rotations[step + 1]
        a, b = inner(conj(upper), column), column[step + 1, ...]
        radius = length(gathered(a, b))
        cosine, sine = ratio(a, radius), ratio(b, radius)
        new_upper = plus_scaled(conj(cosine) * upper, sine, lower)
        minus_scaled(cosine * lower, sine, upper, out=lower)
        upper[...] = new_upper
        return gathered(abs(lower[0, ...]), self._size)

    def _image(self, x: Tensor) -> Tensor:
        return self.system.preconditioned(self.system.A(x))

    def _krylov_step(self, step: int, source: int) -> Tensor:
        return self._absorb(step, self._image(self._basis[source]))

    def _step(self, step: int, source: int | Hint) -> Tensor:
        if not isinstance(source, int):
            direction, image = source
            return self._absorb(step, self._image(direction) if image is None else image.copy())
        if (step, source) not in self._steps:
            work = partial(self._krylov_step, step, source)
            self._steps[step, source] = Repeated(work, may_capture=self.system.may_capture)
        return self._steps[step, source]()

    def _coefficients(self, count: int) -> Tensor:
        """By least squares. A direction whose image adds nothing to the others' gets 0."""
        rotations, columns = self._rotations[:count], self._columns[:count]
        triangle = rotations @ columns.T
        noise = 4 * epsilon(triangle) * vector_norm(columns, axis=1)
        is_idle = (abs(triangle.diagonal()) <= noise)[:, None]
        triangle = where(is_idle, self._identity[:count, :count], triangle)
        side = where(is_idle, 0, rotations[:, :1] * self._size)
        return routines.solve_triangular(triangle, side, lower=False, unit=False, op=None)[:, 0]  # type: ignore[no-any-return]

    def run(self, sources: Sequence[int | Hint], report: Callback = None) -> tuple[Tensor, Tensor]:
        """One cycle, along rows of the basis and hints. Returns its correction and coefficients.

        `report` gets each step's preconditioned residual, relative to `b`.
        """
        system, start = self.system, self.system.preconditioned(self._residual)
        store((self._size, length(start)), (self._rotations, self._identity))
        multiply(start, inverse(self._size), out=self._basis[0])
        wanted = min(self._least_gain, system.goal / self.residual)

        def noted(gain: float, size: float) -> float:
            if report is not None:
                report(gain * size * system.scale / system.norm_of_b)
            return gain

        for count, source in enumerate(sources, 1):
            state = self._step(count - 1, source)
            if count < len(sources) and not noted(*state.tolist()) > wanted:
                break
        y = self._coefficients(count)
        correction = self._combined(sources[:count], y)
        system.correction += correction
        residual = length(system.residual(out=self._residual))
        gain, size, new = concat([state, residual[None]]).tolist()
        if count == len(sources):  # the last step's state shares the residual's read
            noted(gain, size)
        self.is_stuck = not math.isfinite(new) or (gain == 0 and new > 0.5 * self.residual)
        # Where M made a residual look smaller than it is, ask more of the next cycle.
        scaled = self._least_gain * (0.25 if gain <= wanted else 1.5)
        self._least_gain, self.residual = min(max(scaled, epsilon(y)), 1), new
        return correction, y

    def _combined(self, sources: Sequence[int | Hint], y: Tensor) -> Tensor:
        own = next((at for at, x in enumerate(sources) if x != at), len(sources))
        total = y[:own] @ self._basis[:own]
        for at, source in enumerate(sources[own:], own):
            direction = self._basis[source] if isinstance(source, int) else source[0]
            plus_scaled(total, y[at, ...], direction, out=total)
        return total

    def image_of(self, y: Tensor) -> Tensor:
        """Of the last cycle's correction, without another product."""
        return (y @ self._columns[: y.size, : y.size + 1]) @ self._basis[: y.size + 1]

    def counted(self) -> Iterator[int]:
        """The numbers of the cycles, for as long as another is needed and allowed."""
        for number in range(self.system.maxiter):
            if self.is_stuck or self.residual <= self.system.goal:
                return
            yield number

    def outcome(self) -> Solution:
        system = self.system
        return system.solution(), 0 if self.residual <= system.goal else system.maxiter


def gmres(
    A: Any,
    b: TensorLike,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    restart: int | None = None,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callback = None,
    callback_type: str | None = None,
) -> Solution:
    """As `cg` for any square `A`, in at most `maxiter` cycles of `restart` steps, by default 20.

    With `callback_type="x"`, `callback` gets the iterate after each cycle. With "pr_norm" it gets
    the relative preconditioned residual after each step. "legacy", the default, does that too, and
    makes `maxiter` count steps.

    >>> x, info = nr.sparse.linalg.gmres(nr.sparse.csr_array([[2.0, 1.0], [0.0, 4.0]]), [4.0, 8.0])
    >>> x.round(3).tolist(), info
    ([1.0, 2.0], 0)
    """
    kind = one_of("gmres", "callback_type", callback_type or "legacy", ("x", "pr_norm", "legacy"))
    restart = count_of("gmres", "restart", restart, 20)
    system = System("gmres", A, b, x0, (rtol, atol, maxiter), callback, M)
    if system.outcome:
        return system.outcome
    restart = min(restart, system.size)
    cycles = Cycles(system, restart)
    steps_left = system.maxiter * (1 if callback is not None and kind == "legacy" else restart)
    for _ in cycles.counted():
        _, y = cycles.run(range(min(restart, steps_left)), None if kind == "x" else callback)
        if callback is not None and kind == "x":
            callback(system.solution())
        if not (steps_left := steps_left - y.size):
            break
    return cycles.outcome()


def _incomplete_factors(matrix: Any, most: int) -> Iterator[LinearOperator]:
    """Of each level of fill that does not break down. It raises only if all do."""
    has_any = False
    for level in range(most + 1):
        try:
            yield iluk(matrix, level)
            has_any = True
        except LinAlgError:
            if level == most and not has_any:
                raise


def adaptive_gmres(
    A: Any,
    b: TensorLike,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    restart: int | None = None,
    maxiter: int | None = None,
    max_level: int = 3,
    callback: Callback = None,
) -> Solution:
    """`gmres` with `iluk(A, k)`, where `k` starts at 0 and rises up to `max_level` on stagnation.

    A cycle stagnates if it fails to halve the residual. `callback` gets each cycle's iterate.

    >>> x, info = nr.sparse.linalg.adaptive_gmres([[2.0, 1.0], [0.0, 4.0]], [4.0, 8.0])
    >>> x.round(3).tolist(), info
    ([1.0, 2.0], 0)
    """
    op = "adaptive_gmres"
    restart = count_of(op, "restart", restart, 20)
    most = count_of(op, "max_level", max_level, 3, least=0)
    matrix = entries_of(op, A, device_of(op, A, b, x0))
    system = System(op, matrix, b, x0, (rtol, atol, maxiter), callback)
    if system.outcome:
        return system.outcome
    restart = min(restart, system.size)
    cycles, last = Cycles(system, restart), 0.0
    factors = _incomplete_factors(matrix.astype(system.dtype, copy=False), most)
    for _ in cycles.counted():
        if cycles.residual > 0.5 * last and (better := next(factors, None)):
            cycles.precondition(better)
        last = cycles.residual
        cycles.run(range(restart))
        if callback is not None:
            callback(system.solution())
    return cycles.outcome()


def _hint(system: System, pair: Sequence[Any]) -> Hint:
    def checked(x: Any) -> Tensor:
        vector = vector_of("lgmres", "outer_v", x, system.b.device, system.size)
        return vector.astype(system.dtype, copy=False)

    return checked(pair[0]), None if pair[1] is None else checked(pair[1])


def lgmres(
    A: Any,
    b: TensorLike,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    maxiter: int | None = 1000,
    M: Any = None,
    callback: Callback = None,
    inner_m: int = 30,
    outer_k: int = 3,
    outer_v: list[Any] | None = None,
    store_outer_Av: bool = True,
    prepend_outer_v: bool = False,
) -> Solution:
    """As `gmres`, but a cycle of `inner_m` steps also tries the last `outer_k` corrections.

    They are kept in the list `outer_v`, as pairs `(v, M @ A @ v)` or without `store_outer_Av` as
    `(v, None)`, and can serve a later call. `callback` gets the first iterate and each cycle's.

    >>> x, info = nr.sparse.linalg.lgmres([[2.0, 1.0], [0.0, 4.0]], [4.0, 8.0])
    >>> x.round(3).tolist(), info
    ([1.0, 2.0], 0)
    """
    steps = count_of("lgmres", "inner_m", inner_m, 30)
    kept = count_of("lgmres", "outer_k", outer_k, 3, least=0)
    system = System("lgmres", A, b, x0, (rtol, atol, maxiter), callback, M)
    if system.outcome:
        return system.outcome
    outer, steps = [] if outer_v is None else outer_v, min(steps, system.size)
    cycles = Cycles(system, steps + max(kept, len(outer)))
    if callback is not None:
        callback(system.solution())
    for _ in cycles.counted():
        hints = [_hint(system, pair) for pair in outer]
        late = range(len(hints) + 1, len(hints) + steps)
        correction, y = cycles.run(
            [*hints, 0, *late] if prepend_outer_v else [*range(steps), *hints]
        )
        if not cycles.is_stuck:
            factor = inverse(length(correction))
            image = cycles.image_of(y) * factor if store_outer_Av else None
            outer.append((correction * factor, image))
            del outer[: max(len(outer) - kept, 0)]
        if callback is not None:
            callback(system.solution())
    return cycles.outcome()
