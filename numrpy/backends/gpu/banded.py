"""Band systems by LU: the columns in sequence, and the band, the sides and the batch in parallel.

A few long systems would leave the device idle, so they go to cyclic reduction first.
"""

import math

import numpy as np

from numrpy import dtypes as dt
from numrpy.backends.gpu import portable
from numrpy.backends.gpu.cyclic_reduction import solve_by_reduction
from numrpy.backends.gpu.kernel import BACKENDS, THREADS
from numrpy.core.routine import driver
from numrpy.core.tensor import Tensor
from numrpy.errors import ShapeError
from numrpy.layout import ceil_div, next_power_of_two
from numrpy.linalg.status import SINGULAR, check_status
from numrpy.ops.casting import assign, copy
from numrpy.ops.creation import empty, zeros
from numrpy.scalar.floats import isfinite

__all__: list[str] = []

_MOST_WINDOW = 1 << 22  # the elements that one step updates
_MOST_ELEMENTS = 1 << 31  # kernels count in 32 bits
_BUSY_THREADS = 1 << 17  # with this many at work, larger teams would only wait at barriers
_LONG = 2048  # columns, from which reduction is faster
_FEW = 2048  # the diagonals and sides of the whole batch, up to which it is
_PORTS = {"band": "Number", "pivots": "u32"}


def _sweep(
    file: str, tensors: tuple[Tensor, ...], fields: dict[str, int], jobs: int, width: int, end: int
) -> None:
    """Run `end` steps of `jobs` independent sequences, each step over `width` elements."""
    team = min(next_power_of_two(width), next_power_of_two(ceil_div(_BUSY_THREADS, jobs)), THREADS)
    team = max(team, next_power_of_two(ceil_div(width, _MOST_WINDOW // THREADS)))
    threads = max(team, 64)
    steps = max(portable.PASSES // (2 * ceil_div(width, team) + fields["below"] + 8), 1)
    ports = _PORTS | ({"x": "Number"} if len(tensors) > 2 else {}) | {"first": "counter"}
    band, groups = tensors[0], ceil_div(jobs * team, threads)
    fields = fields | {"team": team, "steps": steps}
    launch = portable.prepare(
        band.runtime, file, band.dtype, ports, groups, threads, fields, {"is_finite": isfinite}
    )
    for first in range(0, end, steps):
        launch(*tensors, np.uint32(first))


@driver("_solve_banded", *BACKENDS)
def _solve_banded(band: Tensor, b: Tensor, *, below: int, above: int) -> Tensor:
    *batch, n, sides = b.shape
    count, reach = math.prod(batch), below + above
    if not reach:
        check_status("solve_banded", ~band.all((-2, -1)), SINGULAR)
        return b / band.mT
    if n >= max(_LONG, 4 * reach) and count * (reach + sides) <= max(_FEW, 2 * reach):
        x = solve_by_reduction(band.reshape(count, -1, n), b.reshape(count, n, sides), below)
        if x is not None:
            return x.reshape(b.shape)
    window = (below + 1) * (reach + 1)
    if window > _MOST_WINDOW or max(2 * band.size, b.size) >= _MOST_ELEMENTS:
        raise ShapeError(
            f"solve_banded: a band of shape {band.shape} with sides of shape {b.shape} is past a "
            "GPU's limits; use solve for a band this wide, or split the batch"
        )
    work = zeros((*batch, n, below + reach + 1), b.dtype, device=b.device)
    assign(work[..., below:], band.mT)
    pivots, x = empty((count, n), dt.uint32, device=b.device), copy(b)
    fields = {"count": count, "n": n, "below": below, "reach": reach, "sides": sides}
    _sweep("band_factor", (work, pivots), fields, count, window, n)
    _sweep("band_solve", (work, pivots, x), fields, count * sides, reach + 1, 2 * n)
    check_status("solve_banded", ~work[..., reach].all(-1), SINGULAR)
    return x
