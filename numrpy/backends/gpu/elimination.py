"""LU, Cholesky and their solvers: a panel of columns, then a product for the rest, and so on.

These are WebGPU's drivers. CUDA uses them where its libraries are slow or unreliable.
"""

import itertools

from numrpy import dtypes as dt
from numrpy.backends.gpu import block_algebra as algebra
from numrpy.backends.gpu.block_algebra import Diagonal
from numrpy.backends.gpu.kernel import THREADS
from numrpy.backends.gpu.steps import LEAST_BYTES, PANEL, Block, Step, empty
from numrpy.core.routine import driver
from numrpy.core.tensor import Tensor
from numrpy.errors import ShapeError
from numrpy.layout import ceil_div, next_power_of_two
from numrpy.linalg import status
from numrpy.linalg.arguments import adjoint, fresh
from numrpy.linalg.routines import identities
from numrpy.ops.casting import assign, copy
from numrpy.ops.diagonals import tril

__all__: list[str] = []

_MOST_PANEL_ELEMENTS = 1 << 21  # for its one workgroup, in one dispatch
_MOST_SMALL_SIDES = 64
_LEAST_TINY_ROWS = 1 << 12  # in a whole stack, for which an unrolled kernel is worth compiling

_lu_panel = Step("lu_panel", "a pivots", "a pivots", "rows columns first")
# Of workgroup memory. More lets fewer workgroups run at once, and WebGPU has only the first.
_MEMORIES = (LEAST_BYTES, 48 << 10, 72 << 10, 96 << 10)
_LU_SMALL, _CHOLESKY_BLOCK = (
    [Step(file, blocks, "out status alarm", sizes, memory=n) for n in _MEMORIES]
    for file, blocks, sizes in (
        ("lu_small", "out status alarm a b", "count rows sides pitch share inverts token"),
        ("cholesky_block", "out status alarm a", "count rows first share token"),
    )
)
_SOLVE_TINY = {
    size: Step(
        "solve_tiny", "out status alarm a b", "out status alarm", "count rows token", order=size
    )
    for size in (4, 8, 16)
}
_calls = itertools.count()


class _Report:
    """A status for each matrix, and one word in which any that fails leaves this call's token.

    So success costs one read and no launch. Stale memory that equals the token costs only time.
    """

    def __init__(self, a: Tensor, rows: int = 1) -> None:
        self.status = empty(a, rows, 1, dtype=dt.int32)
        self._alarm = a.runtime.empty(fresh(a, (1, 1), dt.int32))
        self.blocks = Block.of(self.status), Block.of(self._alarm)
        self.token = 0x5EED0000 + next(_calls) % 0x10000

    def check(self, op: str, problem: str) -> None:
        if self._alarm.numpy().item() == self.token:
            status.check_status(op, self.status[..., 0, 0], problem)


def _holding(steps: list[Step], a: Tensor, rows: int, elements: int) -> tuple[Step, int] | None:
    """A step whose workgroup can hold matrices of this size, and how many of them."""
    for step in steps if a.runtime.backend == "cuda" else steps[:1]:
        if share := min(THREADS // rows, step.memory // (elements * a.itemsize)):
            return step, share
    return None


def small_lu(a: Tensor, sides: int) -> tuple[Step, int] | None:
    m, n = a.shape[-2:]
    if m != n or sides > max(n, _MOST_SMALL_SIDES):
        return None
    return _holding(_LU_SMALL, a, n, n * ((n + sides) | 1))


def small_cholesky(a: Tensor, n: int) -> tuple[Step, int] | None:
    return _holding(_CHOLESKY_BLOCK, a, n, n * (n + 1) // 2)


def _eliminate_small(
    a: Tensor, b: Tensor | None, sides: int, step: Step, share: int
) -> tuple[Tensor, _Report]:
    """Without `b`, the sides are the identity's. Without sides, it gives factors and pivots."""
    left, n = Block.of(a), a.shape[-1]
    out, report = empty(a, n, sides or n), _Report(a, 1 if sides else n)
    blocks = (Block.of(out), *report.blocks, left, left if b is None else Block.of(b))
    sizes = (left.matrices, n, sides, (n + sides) | 1, share, b is None, report.token)
    step(ceil_div(left.matrices, share), blocks, *sizes)
    return out, report


def _solve_tiny(a: Tensor, b: Tensor) -> tuple[Tensor, _Report]:
    left, x, report = Block.of(a), empty(a, *b.shape[-2:]), _Report(a)
    size = max(next_power_of_two(left.rows), min(_SOLVE_TINY))
    blocks = (Block.of(x), *report.blocks, left, Block.of(b))
    groups = ceil_div(left.matrices * size, THREADS)
    _SOLVE_TINY[size](groups, blocks, left.matrices, left.rows, report.token)
    return x, report


def _eliminate(work: Tensor, steps: int) -> Tensor:
    """Factor the first columns of a column-major matrix in place, and give the pivots."""
    swaps, a = empty(work, steps, 1, dtype=dt.int32), Block.of(work)
    pivots, most = Block.of(swaps), min(PANEL, _MOST_PANEL_ELEMENTS // a.rows)
    if not most:
        raise ShapeError(
            f"lu_factor: {a.rows:,} rows are past the limit of {_MOST_PANEL_ELEMENTS:,} on "
            f"{work.device}; use qr, or another device"
        )
    for first in range(0, steps, most):
        width = min(most, steps - first)
        panel, after = a.part(first, first, -1, width), first + width
        _lu_panel(a.matrices, (panel, pivots.part(first, 0)), panel.rows, width, first)
        algebra.swap_rows(a, pivots, range(first, after), gap=width)
        beside = a.part(first, after, width)
        algebra.substitute(panel, beside, Diagonal.IGNORE)
        algebra.subtract_product(a.part(after, after), panel.part(width, 0), beside)
    return swaps[..., 0]


@driver("linalg.lu_factor", "webgpu")
def lu_factor(a: Tensor) -> tuple[Tensor, Tensor]:
    if small := small_lu(a, 0):
        factors, report = _eliminate_small(a, None, 0, *small)
        return factors, report.status[..., 0]
    factors = copy(a.mT).mT
    return factors, _eliminate(factors, min(a.shape[-2:]))


@driver("linalg.solve", "webgpu")
def solve(a: Tensor, b: Tensor, *, op: str) -> Tensor:
    n, sides = b.shape[-2:]
    if small := small_lu(a, sides):
        is_tiny = a.dtype == dt.float32 and sides == 1 and n <= max(_SOLVE_TINY)
        if is_tiny and b.size >= _LEAST_TINY_ROWS:
            x, report = _solve_tiny(a, b)
        else:
            x, report = _eliminate_small(a, b, sides, *small)
        report.check(op, status.SINGULAR)
        return x
    # Beside the matrix, the right-hand sides get the exchanges and the forward substitution too.
    work = empty(a, n + sides, n).mT
    factors, halfway = assign(work[..., :n], a), assign(work[..., n:], b)
    _eliminate(work, n)
    x = copy(halfway)
    algebra.solve_in_place(Block.of(factors), Block.of(x), lower=False, unit=False)
    status.check_diagonal(op, factors)
    return x


@driver("linalg.inv", "webgpu")
def inv(a: Tensor) -> Tensor:
    if not (small := small_lu(a, a.shape[-1])):
        return solve(a, identities(a, a.shape), op="inv")
    inverse, report = _eliminate_small(a, None, a.shape[-1], *small)
    report.check("inv", status.SINGULAR)
    return inverse


@driver("_lu_solve", "webgpu")
def lu_solve(factors: Tensor, pivots: Tensor, b: Tensor, *, trans: int) -> Tensor:
    status.check_factors(factors, pivots)
    result, rows = copy(b), range(b.shape[-2])
    x, others = Block.of(result), Block.of(pivots[..., None])
    triangles = Block.of(adjoint(factors) if trans == 2 else factors.mT if trans else factors)
    if not trans:
        algebra.swap_rows(x, others, rows)
    algebra.solve_in_place(triangles, x, lower=True, unit=not trans)
    algebra.solve_in_place(triangles, x, lower=False, unit=bool(trans))
    if trans:
        algebra.swap_rows(x, others, rows[::-1])
    return result


@driver("_solve_triangular", "webgpu")
def solve_triangular(a: Tensor, b: Tensor, *, lower: bool, unit: bool, op: str | None) -> Tensor:
    x = copy(b)
    algebra.solve_in_place(Block.of(a), Block.of(x), lower=lower, unit=unit)
    if op and not unit:
        status.check_diagonal(op, a)
    return x


@driver("linalg.cholesky", "webgpu")
def cholesky(a: Tensor) -> Tensor:
    n = a.shape[-1]
    factor, report = empty(a, n, n), _Report(a)
    most = n if small_cholesky(a, n) else PANEL
    out, source = Block.of(factor), Block.of(a if most == n else assign(factor, tril(a)))
    for j in range(0, n, most):
        width = min(most, n - j)
        small = small_cholesky(a, width)
        assert small is not None, "a panel fits in any dtype"
        step, share = small
        corner, sizes = out.part(j, j), (out.matrices, width, j, share, report.token)
        blocks = (corner, *report.blocks, source.part(j, j))
        step(ceil_div(out.matrices, share), blocks, *sizes)
        if j + width < n:
            below = out.part(j + width, j, -1, width)
            algebra.substitute(corner, below.transposed(), Diagonal.DIVIDE, conjugates=True)
            algebra.subtract_gram(out.part(j + width, j + width), below)
    report.check("cholesky", status.INDEFINITE)
    return factor
