"""LU, Cholesky and their solvers: a panel of columns, then a product for the rest, and so on."""

from numrpy import dtypes as dt
from numrpy.backends.gpu.kernel import THREADS
from numrpy.backends.webgpu import block_algebra as algebra
from numrpy.backends.webgpu.block_algebra import Diagonal
from numrpy.backends.webgpu.steps import PANEL, Block, Step, capacity, empty
from numrpy.core.routine import driver
from numrpy.core.tensor import Tensor
from numrpy.errors import ShapeError
from numrpy.layout import ceil_div
from numrpy.linalg import status
from numrpy.linalg.arguments import adjoint
from numrpy.ops.casting import assign, copy
from numrpy.ops.diagonals import tril

__all__: list[str] = []

_MOST_PANEL_ELEMENTS = 1 << 22  # for its one workgroup, in one dispatch
_MOST_SMALL_SIDES = 64

_lu_panel = Step("lu_panel", "a pivots", "a pivots", "count rows columns first", unroll=8)
_lu_small = Step("lu_small", "out marks a b", "out marks", "count rows sides pitch share")
_cholesky_block = Step("cholesky_block", "out status a", "out status", "count rows first share")


def _small_share(a: Tensor, sides: int) -> int:
    """How many of these systems one workgroup can hold."""
    m, n = a.shape[-2:]
    if m != n or sides > _MOST_SMALL_SIDES:
        return 0
    return min(THREADS // n, capacity(a.dtype) // (n * ((n + sides) | 1)))


def _eliminate_small(out: Tensor, marks: Tensor, a: Tensor, b: Tensor | None) -> None:
    left, sides = Block.of(a), 0 if b is None else b.shape[-1]
    blocks = (Block.of(out), Block.of(marks), left, left if b is None else Block.of(b))
    share, pitch = _small_share(a, sides), (left.rows + sides) | 1
    _lu_small(ceil_div(left.matrices, share), blocks, left.matrices, left.rows, sides, pitch, share)


def eliminate_panel(a: Block, pivots: Block, first: int, width: int) -> None:
    """Factor `width` columns from element `first, first` on, and update what lies beside them."""
    panel, after = a.part(first, first, -1, width), first + width
    _lu_panel(a.matrices, (panel, pivots.part(first, 0)), a.matrices, panel.rows, width, first)
    algebra.swap_rows(a, pivots, range(first, after), gap=width)
    beside = a.part(first, after, width)
    algebra.substitute(panel, beside, Diagonal.IGNORE)
    algebra.subtract_product(a.part(after, after), panel.part(width, 0), beside)


def _eliminate(work: Tensor, steps: int) -> Tensor:
    """Factor the first columns of a column-major matrix in place, and give the pivots."""
    pivots, a = empty(work, steps, 1, dtype=dt.int32), Block.of(work)
    width = min(PANEL, _MOST_PANEL_ELEMENTS // a.rows)
    if not width:
        raise ShapeError(
            f"lu_factor: {a.rows:,} rows are past WebGPU's limit of {_MOST_PANEL_ELEMENTS:,}; "
            "use qr, or another device"
        )
    rows = Block.of(pivots)
    for first in range(0, steps, width):
        eliminate_panel(a, rows, first, min(width, steps - first))
    return pivots[..., 0]


@driver("_lu_factor", "webgpu")
def _lu_factor(a: Tensor) -> tuple[Tensor, Tensor]:
    m, n = a.shape[-2:]
    if _small_share(a, 0):
        factors, pivots = empty(a, n, n), empty(a, n, 1, dtype=dt.int32)
        _eliminate_small(factors, pivots, a, None)
        return factors, pivots[..., 0]
    factors = copy(a.mT).mT
    return factors, _eliminate(factors, min(m, n))


@driver("_solve", "webgpu")
def _solve(a: Tensor, b: Tensor, *, op: str) -> Tensor:
    n, sides = b.shape[-2:]
    if _small_share(a, sides):
        x, singular = empty(a, n, sides), empty(a, 1, 1, dtype=dt.int32)
        _eliminate_small(x, singular, a, b)
        status.check_status(op, singular[..., 0, 0], status.SINGULAR)
        return x
    # Beside the matrix, the right-hand sides get the exchanges and the forward substitution too.
    work = empty(a, n + sides, n).mT
    factors, halfway = assign(work[..., :n], a), assign(work[..., n:], b)
    _eliminate(work, n)
    x = copy(halfway)
    algebra.solve_in_place(Block.of(factors), Block.of(x), lower=False, unit=False)
    status.check_diagonal(op, factors)
    return x


@driver("_lu_solve", "webgpu")
def _lu_solve(factors: Tensor, pivots: Tensor, b: Tensor, *, trans: int) -> Tensor:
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
def _solve_triangular(a: Tensor, b: Tensor, *, lower: bool, unit: bool, op: str | None) -> Tensor:
    x = copy(b)
    algebra.solve_in_place(Block.of(a), Block.of(x), lower=lower, unit=unit)
    if op and not unit:
        status.check_diagonal(op, a)
    return x


@driver("_cholesky", "webgpu")
def _cholesky(a: Tensor) -> Tensor:
    n = a.shape[-1]
    factor, failures = empty(a, n, n), empty(a, 1, 1, dtype=dt.int32)
    out, orders = Block.of(factor), Block.of(failures)
    source = Block.of(a if n <= PANEL else assign(factor, tril(a)))
    for j in range(0, n, PANEL):
        width = min(PANEL, n - j)
        share = min(THREADS // width, capacity(a.dtype) // (width * (width + 1) // 2))
        corner, below = out.part(j, j), out.part(j + width, j, -1, width)
        blocks = (corner, orders, source.part(j, j))
        _cholesky_block(ceil_div(out.matrices, share), blocks, out.matrices, width, j, share)
        algebra.substitute(corner, below.transposed(), Diagonal.DIVIDE, conjugates=True)
        algebra.subtract_gram(out.part(j + width, j + width), below)
    status.check_status("cholesky", failures[..., 0, 0], status.INDEFINITE)
    return factor
