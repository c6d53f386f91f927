"""Restarted GMRES, preconditioned on the left: plain, and augmented by earlier corrections."""

from collections.abc import Iterator, Sequence
from typing import Any

from numrpy.core.tensor import TensorLike
from numrpy.linalg.arguments import one_of
from numrpy.linalg.status import LinAlgError
from numrpy.sparse.linalg.bare import State, as_tensor, bare, quietly
from numrpy.sparse.linalg.cycles import Cycles, Hint
from numrpy.sparse.linalg.incomplete import iluk
from numrpy.sparse.linalg.operators import LinearOperator
from numrpy.sparse.linalg.problem import (
    Callback,
    Solution,
    System,
    count_of,
    device_of,
    entries_of,
    vector_of,
)
from numrpy.sparse.linalg.vectors import inverse, length

__all__ = ["adaptive_gmres", "gmres", "lgmres"]


@quietly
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


@quietly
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
    def checked(x: Any) -> State:
        vector = vector_of("lgmres", "outer_v", x, system.b.device, system.size)
        return bare(vector.astype(system.dtype, copy=False))

    return checked(pair[0]), None if pair[1] is None else checked(pair[1])


@quietly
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
            image = as_tensor(cycles.image_of(y) * factor) if store_outer_Av else None
            outer.append((as_tensor(correction * factor), image))
            del outer[: max(len(outer) - kept, 0)]
        if callback is not None:
            callback(system.solution())
    return cycles.outcome()
