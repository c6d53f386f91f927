"""Long band systems in parallel along their length, by cyclic reduction with QR.

With k = below + above, each k equations involve two neighbouring blocks of k unknowns. QR removes
the block that two such groups share, which halves the system, and so on. Being orthogonal, that is
backward stable for any matrix. It works in place, a piece at a time, so that it needs little more
than three times the band.
"""

import math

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

_PIECES = 4  # of the first halving; a piece's temporaries take about three times its size
_LEAST_PIECE_BYTES = 4 << 20  # below which launches matter more than memory


def _groups(band: Tensor, b: Tensor, below: int) -> Tensor:
    """`[systems, groups, k, 2 k + sides]`: two blocks of coefficients, and the right-hand sides.

    The unknowns are numbered from `-below`. Each equation's largest coefficient is 1.
    """
    (count, n, sides), k = b.shape, band.shape[1] - 1
    groups, width = ceil_div(n, k), 2 * k + sides
    pitch = (groups + 1) * k
    padded = zeros((count, k + 1, pitch), b.dtype, device=b.device)
    padded[..., below : below + n] = band
    shape = (count, groups, k, k + 1)
    given = view(padded, shape, ((k + 1) * pitch, k, 1, 1 - pitch), k * pitch)
    peaks = abs(given).max(-1, keepdims=True)
    system = zeros((count, groups, k, width), b.dtype, device=b.device)
    staircase = view(system, shape, (groups * k * width, k * width, width + 1, 1))
    divide(given, peaks, out=staircase)
    divide(
        b, peaks.reshape(count, -1, 1)[:, :n], out=system.reshape(count, -1, width)[:, :n, 2 * k :]
    )
    if n % k:  # the equations that fill the last group set their own unknowns to 0
        staircase[:, -1, n % k :] = 0
        staircase[:, -1, n % k :, below] = 1
    return system


def _merge(first: Tensor, second: Tensor, triangles: Tensor) -> None:
    """Remove the block `x` that each two groups share.

    `first` gets the equations without it, and the others are then
    `triangles @ x + second @ (before, after, -1) == 0`.
    """
    k = first.shape[2]
    q, r = routines.qr(concat([first[..., k : 2 * k], second[..., :k]], -2), mode="complete")
    triangles[...] = r[..., :k, :]
    del r
    others = concat([first, second], -2)
    others[..., :k, k : 2 * k] = others[..., k:, :k] = 0
    turned = adjoint(q) @ others
    second[...], first[...] = turned[..., :k, :], turned[..., k:, :]


def _halve(system: Tensor, piece: int) -> Tensor:
    """Leave a system of half the length in the even groups, and give the triangles."""
    count, groups, k, _ = system.shape
    first, second = system[:, : groups - 1 : 2], system[:, 1::2]
    triangles = empty((count, groups // 2, k, k), system.dtype, device=system.device)
    for start in range(0, groups // 2, piece):
        _merge(*(each[:, start : start + piece] for each in (first, second, triangles)))
    return triangles


def _restored(x: Tensor, rest: Tensor, triangles: Tensor) -> Tensor:
    """All the blocks of unknowns, from those that were kept."""
    (count, kept, k, sides), pairs = x.shape, rest.shape[1]
    around = concat([x[:, :pairs], x[:, 1 : pairs + 1]], -2)
    known = rest[..., 2 * k :] - rest[..., : 2 * k] @ around
    del around
    whole = empty((count, kept + pairs, k, sides), x.dtype, device=x.device)
    whole[:, : 2 * pairs : 2], whole[:, 2 * pairs :] = x[:, :pairs], x[:, pairs:]
    whole[:, 1 : 2 * pairs : 2] = _substituted(triangles, known)
    return whole


def _substituted(triangle: Tensor, b: Tensor) -> Tensor:
    return routines.solve_triangular(triangle, b, lower=False, unit=False, op=None)  # type: ignore[no-any-return]


def solve_by_reduction(band: Tensor, b: Tensor, below: int) -> Tensor | None:
    """For operands with one batch axis. None if a matrix is singular to rounding, or not finite."""
    system, levels = _groups(band, b, below), []
    (count, n, sides), (_, groups, k, _) = b.shape, system.shape
    pieces = min(ceil_div(system.nbytes, _LEAST_PIECE_BYTES), _PIECES)
    while system.shape[1] > 1:
        levels.append((system[:, 1::2], _halve(system, ceil_div(groups, 2 * pieces))))
        system = system[:, ::2]
    # What is left binds the first and the last block, whose outer unknowns do not exist.
    q, r = routines.qr(system[..., below : below + k], mode="reduced")
    triangles = [r, *(each for _, each in levels)]
    least = abs(concat([diagonal(each, 0, -2, -1) for each in triangles], 1)).min()
    if not least.item() > 4 * math.sqrt(n) * np.finfo(b.dtype).eps:
        return None
    x = zeros((count, 1, 2 * k, sides), b.dtype, device=b.device)
    x[:, :, below : below + k] = _substituted(r, adjoint(q) @ system[..., 2 * k :])
    x = x.reshape(count, 2, k, sides)
    for level in reversed(levels):
        x = _restored(x, *level)
    return x.reshape(count, -1, sides)[:, below : below + n]
