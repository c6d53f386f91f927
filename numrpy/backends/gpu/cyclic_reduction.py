"""Long band systems in parallel along their length, by cyclic reduction with QR.

With k = below + above, each k equations involve two neighbouring blocks of k unknowns. QR removes
the block that two such groups share, which halves the system, and so on. Being orthogonal, that is
backward stable for any matrix.
"""

import math
from typing import NamedTuple

import numpy as np

from numrpy.core.tensor import Tensor
from numrpy.layout import ceil_div
from numrpy.linalg import routines
from numrpy.linalg.arguments import adjoint
from numrpy.ops.arithmetic import divide
from numrpy.ops.creation import empty, zeros
from numrpy.ops.diagonals import diagonal
from numrpy.ops.joining import concat
from numrpy.ops.views import view

__all__: list[str] = []


class _Removed(NamedTuple):
    """Equations that give the removed blocks: `triangle @ x + rest @ (before, after, -1) == 0`."""

    triangle: Tensor
    rest: Tensor


def _groups(band: Tensor, b: Tensor, below: int) -> Tensor:
    """`[systems, groups, k, 2 k + sides]`: two blocks of coefficients, and the right-hand sides.

    The unknowns are numbered from `-below`. Each equation's largest coefficient is 1.
    """
    (count, n, sides), k = b.shape, band.shape[1] - 1
    groups, width = ceil_div(n, k), 2 * k + sides
    padded = zeros((count, k + 1, n + k), b.dtype, device=b.device)
    padded[..., below : below + n] = band
    pitch = n + k
    given = view(padded, (count, n, k + 1), ((k + 1) * pitch, 1, 1 - pitch), k * pitch)
    rows = zeros((count, groups * k, k + 1 + sides), b.dtype, device=b.device)
    peaks = abs(given).max(-1, keepdims=True)
    divide(given, peaks, out=rows[:, :n, : k + 1])
    divide(b, peaks, out=rows[:, :n, k + 1 :])
    rows[:, n:, below] = 1
    rows = rows.reshape(count, groups, k, -1)
    system = zeros((count, groups, k, width), b.dtype, device=b.device)
    staircase = view(
        system, (count, groups, k, k + 1), (groups * k * width, k * width, width + 1, 1)
    )
    staircase[...] = rows[..., : k + 1]
    system[..., 2 * k :] = rows[..., k + 1 :]
    return system


def _halved(system: Tensor) -> tuple[Tensor, _Removed]:
    count, groups, k, width = system.shape
    first, second = system[:, : groups - 1 : 2], system[:, 1::2]
    q, r = routines.qr(concat([first[..., k : 2 * k], second[..., :k]], -2), mode="complete")
    others = system[:, : groups // 2 * 2].reshape((count, -1, 2 * k, width), copy=True)
    others[..., :k, k : 2 * k] = others[..., k:, :k] = 0
    removed = _Removed(r[..., :k, :].copy(), adjoint(q[..., :k]) @ others)
    rest = adjoint(q[..., k:]) @ others
    return concat([rest, system[:, -1:]], 1) if groups % 2 else rest, removed


def _restored(x: Tensor, removed: _Removed) -> Tensor:
    """All the blocks of unknowns, from those that were kept."""
    (count, kept, k, sides), pairs = x.shape, removed.rest.shape[1]
    around = concat([x[:, :pairs], x[:, 1 : pairs + 1]], -2)
    known = removed.rest[..., 2 * k :] - removed.rest[..., : 2 * k] @ around
    whole = empty((count, kept + pairs, k, sides), x.dtype, device=x.device)
    whole[:, : 2 * pairs : 2], whole[:, 2 * pairs :] = x[:, :pairs], x[:, pairs:]
    whole[:, 1 : 2 * pairs : 2] = _substituted(removed.triangle, known)
    return whole


def _substituted(triangle: Tensor, b: Tensor) -> Tensor:
    return routines.solve_triangular(triangle, b, lower=False, unit=False, op=None)  # type: ignore[no-any-return]


def solve_by_reduction(band: Tensor, b: Tensor, below: int) -> Tensor | None:
    """For operands with one batch axis. None if a matrix is singular to rounding, or not finite."""
    system, levels = _groups(band, b, below), []
    (count, n, sides), k = b.shape, system.shape[2]
    while system.shape[1] > 1:
        system, removed = _halved(system)
        levels.append(removed)
    # What is left binds the first and the last block, whose outer unknowns do not exist.
    q, r = routines.qr(system[..., below : below + k], mode="reduced")
    triangles = [r, *(level.triangle for level in levels)]
    least = abs(concat([diagonal(each, 0, -2, -1) for each in triangles], 1)).min()
    if not least.item() > 4 * math.sqrt(n) * np.finfo(b.dtype).eps:
        return None
    x = zeros((count, 1, 2 * k, sides), b.dtype, device=b.device)
    x[:, :, below : below + k] = _substituted(r, adjoint(q) @ system[..., 2 * k :])
    x = x.reshape(count, 2, k, sides)
    for level in reversed(levels):
        x = _restored(x, level)
    return x.reshape(count, -1, sides)[:, below : below + n]
