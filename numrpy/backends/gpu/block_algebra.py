"""Products, substitution and row exchanges, in place on blocks."""

from enum import IntEnum

from numrpy.backends.gpu.kernel import THREADS
from numrpy.backends.gpu.steps import PANEL, Block, Step
from numrpy.errors import ShapeError
from numrpy.layout import ceil_div, next_power_of_two

__all__: list[str] = []

TILE = 64
_SUBTRACTS, _LOWER_ONLY, _CONJUGATES_A, _CONJUGATES_B = 1, 2, 4, 8
_MOST_SWAPS = 8192  # in one dispatch

_product = Step("block_product", "out a b", "out", "count rows columns depth splits options")
_substitute = Step("substitute", "x t", "x", "rows columns team diagonal conjugates")
_swap = Step("swap_rows", "a pivots", "a", "count columns first steps direction gap", threads=64)


class Diagonal(IntEnum):
    """What substitution does with a triangle's diagonal."""

    DIVIDE = 0
    IGNORE = 1
    MULTIPLY = 2


def _multiply(out: Block, a: Block, b: Block, splits: int, options: int) -> None:
    groups = a.matrices * splits * ceil_div(a.rows, TILE) * ceil_div(b.columns, TILE)
    _product(groups, (out, a, b), a.matrices, a.rows, b.columns, a.columns, splits, options)


def subtract_product(out: Block, a: Block, b: Block) -> None:
    if abs(out.down) == 1:  # the kernel's neighbours share a row
        out, a, b = out.transposed(), b.transposed(), a.transposed()
    _multiply(out, a, b, 1, _SUBTRACTS)


def subtract_gram(out: Block, a: Block) -> None:
    """Take `a` times its adjoint from the lower triangle of `out`."""
    _multiply(out, a, a.transposed(), 1, _SUBTRACTS | _LOWER_ONLY | _CONJUGATES_B)


def project(parts: Block, a: Block, b: Block) -> None:
    """The adjoint of `a` times `b`, as stacks of partial sums, as many as `parts` holds."""
    _multiply(parts, a.transposed(), b, parts.matrices // a.matrices, _CONJUGATES_A)


def substitute(lower: Block, x: Block, diagonal: Diagonal, *, conjugates: bool = False) -> None:
    """Solve with a lower triangle of at most PANEL rows."""
    team = next_power_of_two(x.rows)
    groups = x.matrices * ceil_div(x.columns, THREADS // team)
    _substitute(groups, (x, lower), x.rows, x.columns, team, diagonal, conjugates)


def solve_in_place(triangle: Block, x: Block, *, lower: bool, unit: bool) -> None:
    if not lower:
        triangle, x = triangle.turned(), x.upside_down()
    for j in range(0, x.rows, PANEL):
        width = min(PANEL, x.rows - j)
        solved = x.part(j, 0, width)
        substitute(triangle.part(j, j), solved, Diagonal.IGNORE if unit else Diagonal.DIVIDE)
        subtract_product(x.part(j + width, 0), triangle.part(j + width, j, -1, width), solved)


def swap_rows(a: Block, pivots: Block, rows: range, gap: int = 0) -> None:
    """Exchange each of `rows` with its pivot row, but not in `gap` columns from the first on."""
    groups = ceil_div(a.matrices * a.columns, _swap.threads)
    if groups * _swap.threads > 2**32:  # the kernel numbers its threads in 32 bits
        raise ShapeError(
            f"linalg: {a.matrices:,} matrices of {a.columns:,} columns are past the limit of "
            f"{2**32:,} columns in all; split the batch"
        )
    for start in range(0, len(rows), _MOST_SWAPS):
        some = rows[start : start + _MOST_SWAPS]
        _swap(groups, (a, pivots), a.matrices, a.columns, some.start, len(some), some.step, gap)
