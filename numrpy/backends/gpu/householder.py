"""Blocked Householder QR.

A panel's reflectors act on a block C as `C -= V @ Y`. Y comes from `adjoint(V) @ C` by substitution
with the panel's coupling triangle, which is the arithmetic of applying them one after another.
"""

from typing import Any

from numrpy.backends.gpu import block_algebra as algebra
from numrpy.backends.gpu import small_qr
from numrpy.backends.gpu.block_algebra import TILE, Diagonal
from numrpy.backends.gpu.column_scales import column_scales
from numrpy.backends.gpu.kernel import THREADS
from numrpy.backends.gpu.steps import PANEL, Block, Step, empty
from numrpy.core.routine import driver
from numrpy.core.tensor import Tensor
from numrpy.layout import ceil_div, next_power_of_two
from numrpy.linalg.arguments import fresh
from numrpy.linalg.routines import identities
from numrpy.ops.arithmetic import multiply
from numrpy.ops.casting import copy
from numrpy.ops.creation import arange
from numrpy.ops.diagonals import tril, triu
from numrpy.ops.products import conjugated
from numrpy.ops.views import reshape

__all__: list[str] = []

# In rows for each invocation. A panel within the first figure, or the second in a batch that fills
# the device, takes one workgroup and one dispatch. Others take a dispatch for each column.
_LONE_PASSES, _BATCHED_PASSES, _SPLIT_PASSES = 32, 256, 8
_MOST_CHUNKS = 512
_SMALL_AREA = 1024  # up to which one invocation for each column beats a panel
_LEAST_DEPTH, _MOST_DEPTH = 128, 1 << 15  # of one invocation's sum in a projection

_qr_panel = Step(
    "qr_panel",
    "a v coupling sums",
    "a v coupling sums",
    "rows columns team chunk first_stage last_stage",
)


class _Reflectors:
    """Those that make a row-major stack upper triangular, in place."""

    def __init__(self, work: Tensor, widest: int) -> None:
        """`widest` counts the columns of the widest block that they will act on."""
        a, runtime = Block.of(work), work.runtime
        self._capacity: int = runtime.resident_groups  # type: ignore[attr-defined]
        self.count = min(a.rows, a.columns)
        self._width = width = min(PANEL, self.count)
        self.vectors = empty(work, a.rows, self.count)
        self._coupling = empty(work, self.count, width)
        self._v, self._couplings = Block.of(self.vectors), Block.of(self._coupling)
        wanted = self._capacity // (a.matrices * ceil_div(widest, TILE))
        splits = max(min(wanted, a.rows // _LEAST_DEPTH), ceil_div(a.rows, _MOST_DEPTH))
        shape = (a.matrices, width, widest)
        self._parts = runtime.empty(fresh(work, (splits, *shape)))
        self._weights = self._parts[0] if splits == 1 else runtime.empty(fresh(work, shape))
        self._part_block, self._weight_block = Block.of(self._parts), Block.of(self._weights)
        slots = THREADS // next_power_of_two(width)
        chunk = max(_SPLIT_PASSES * slots, ceil_div(a.rows, _MOST_CHUNKS))
        sums = Block.of(empty(work, 2 * (ceil_div(a.rows, chunk) + 1), width))
        for j in range(0, self.count, PANEL):
            panel = a.part(j, j, -1, min(PANEL, self.count - j))
            self._factor(panel, j, chunk, sums)
            self._apply(j, a.part(j, j + panel.columns), inverse=True)

    def _factor(self, panel: Block, j: int, chunk: int, sums: Block) -> None:
        count, rows, width = panel.matrices, panel.rows, panel.columns
        team = next_power_of_two(width)
        blocks = (panel, self._v.part(j, j), self._couplings.part(j, 0), sums)
        passes = _BATCHED_PASSES if 8 * count >= self._capacity else _LONE_PASSES
        if rows * team <= passes * THREADS:
            _qr_panel(count, blocks, rows, width, team, rows, 0, width)
            return
        groups = count * ceil_div(rows, chunk)
        for stage in range(width + 1):
            _qr_panel(groups, blocks, rows, width, team, chunk, stage, stage)

    def _apply(self, j: int, target: Block, *, inverse: bool) -> None:
        if not target.columns:
            return
        width = min(PANEL, self.count - j)
        v, coupling = self._v.part(j, j, -1, width), self._couplings.part(j, 0, width, width)
        weights = self._weight_block.part(0, 0, width, target.columns)
        algebra.project(self._part_block, v, target)
        if len(self._parts) > 1:
            self._parts.sum(0, out=self._weights)
        if inverse:
            algebra.substitute(coupling, weights, Diagonal.MULTIPLY)
        else:
            backward = coupling.transposed().turned(), weights.upside_down()
            algebra.substitute(*backward, Diagonal.MULTIPLY, conjugates=True)
        algebra.subtract_product(target, v, weights)

    def product(self, columns: int) -> Tensor:
        """The first columns of Q."""
        q = copy(identities(self.vectors, (*self.vectors.shape[:-1], columns)))
        whole = Block.of(q)
        for j in reversed(range(0, self.count, PANEL)):
            self._apply(j, whole.part(j, j), inverse=False)
        return q

    def factors(self) -> Tensor:
        """LAPACK's tau."""
        rows = arange(self.count, dtype="int32", device=self.vectors.device)
        flat = reshape(self._coupling, (*self._coupling.shape[:-2], -1))
        return conjugated(flat.take(rows * self._width + rows % PANEL, -1))


@driver("linalg.qr", "webgpu")
def qr(a: Tensor, *, mode: str) -> Any:
    if small_qr.fits(a, mode, _SMALL_AREA):
        return small_qr.small_qr(a, mode)
    m, n = a.shape[-2:]
    inner, scales = m if mode == "complete" else min(m, n), column_scales(a)
    work = multiply(a, scales, out=empty(a, m, n))
    reflectors = _Reflectors(work, max(n, inner))
    r = triu(work if mode == "raw" else work[..., :inner, :])
    del work
    r *= 1 / scales
    if mode == "raw":
        r[..., : reflectors.count] += tril(reflectors.vectors, -1)
        return r.mT, reflectors.factors()
    return r if mode == "r" else (reflectors.product(inner), r)
