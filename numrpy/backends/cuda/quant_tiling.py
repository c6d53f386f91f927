"""The tiles of `quant_mma.cu`, `quant_wgmma.cu` and `linear_tiled.cu`, for packed weights."""

import itertools
import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from numrpy.backends.cuda.fp8_tiling import hopper_room
from numrpy.backends.gpu.kernel import WARP
from numrpy.layout import ceil_div, next_power_of_two

__all__: list[str] = []

_SHARED_BYTES = {80: 163 << 10, 87: 163 << 10, 90: 227 << 10, 100: 227 << 10, 103: 227 << 10}
_LEAST_SHARED_BYTES = 99 << 10
_TABLE_BYTES, _BARRIER_BYTES = 32 << 10, 512
_MOST_STAGES = 16
_BYTES_AHEAD = 96 << 10  # of weights; asking for more only delays the first steps
_WIDENED_LINE_BYTES = 36 * 4
_MOST_SUMS = 88 * WARP  # that the registers of one of twelve warps hold


@dataclass(frozen=True)
class FewRows:
    nibbles: bool  # whether the weights have 4 bits, or 8
    columns: int
    tiles: int  # of 16 rows, for each warp
    warps_down: int
    warps_along: int  # K
    stages: int = 0
    scales: int = 0  # about how many are in shared memory at once

    file, depth, cluster, least_split = "quant_mma", 256, 1, 2048

    @property
    def rows(self) -> int:
        return 16 * self.tiles * self.warps_down

    @property
    def threads(self) -> int:
        return WARP * (self.warps_down * self.warps_along + self.fetchers)

    @property
    def fetchers(self) -> int:
        """The warps that fill the stages in turn. One keeps up with memory on tall stages."""
        return math.gcd(self.stages, 4) if self.rows <= 64 else 1

    @property
    def abreast(self) -> int:
        """The stages that the warps read side by side. The ring must hold a multiple of them."""
        return ceil_div(64 * self.warps_along, self.depth)

    @property
    def _window(self) -> int:
        return math.gcd(
            self.scales // next_power_of_two(self.rows), self.threads - WARP * self.fetchers
        )

    @property
    def weight_bytes(self) -> int:
        return self.stages * self.rows * (self.depth >> self.nibbles)

    @property
    def shared_bytes(self) -> int:
        """The stages, table and scales, or the warps' sums that take their place; then barriers."""
        stages = self.weight_bytes + self.stages * self.columns * 2 * self.depth
        used = stages + self.nibbles * _TABLE_BYTES + self._window * (self.rows + 2) * 4
        return max(used, self.warps_along * self.columns * (self.rows + 8) * 4) + _BARRIER_BYTES

    def slots(self, half: str) -> dict[str, Any]:
        barriers_at = self.shared_bytes - _BARRIER_BYTES
        return {
            **vars(self),
            "window": self._window,
            "barriers_at": barriers_at,
            "fetchers": self.fetchers,
        }


def shared_limit(capability: int) -> int:
    """The bytes of shared memory that one block may have."""
    return _SHARED_BYTES.get(capability, _LEAST_SHARED_BYTES)


def few_rows(n: int, m: int, nibbles: bool, limit: int, processors: int) -> FewRows:
    """One block for each multiprocessor, with rows shared out as evenly as they can be."""
    columns = min(max(next_power_of_two(m), 8), 64)

    def cost(tiles: int) -> float:
        waves = ceil_div(ceil_div(n, 16 * tiles) * ceil_div(m, columns), processors)
        return waves * (tiles + 1)  # starting a block costs about as much as 16 more rows

    # A warp's tiles share each load of the input, so it takes as many as its registers hold.
    if columns <= 16:
        tiles = min(range(1, 9), key=cost)
        warps = [(each, 1, along) for each in (tiles, ceil_div(tiles, 2), 1) for along in (8, 4)]
    else:
        pairs = min(range(2, 9, 2), key=cost) // 2
        warps = [(pairs, 2, 4)] * (columns == 32) + [(2, pairs, 2), (1, 2, 2)]
    shapes = [FewRows(nibbles, columns, *each) for each in warps] + [FewRows(nibbles, 32, 1, 4, 2)]
    options = (
        replace(shape, stages=stages, scales=8192 if limit > _LEAST_SHARED_BYTES else 2048)
        for shape in shapes
        for stages in range(_MOST_STAGES, shape.abreast, -shape.abreast)
        if stages < 8 or stages % 4 == 0
    )
    return next(
        each
        for each in options
        if each.shared_bytes <= limit and (each.weight_bytes <= _BYTES_AHEAD or each.stages <= 4)
    )


@dataclass(frozen=True)
class ManyRows:
    nibbles: bool
    rows: int
    columns: int
    cluster: int
    weight_stages: int

    file, resident, least_split = "quant_wgmma", 1, 1024

    @property
    def depth(self) -> int:
        return 128 << self.nibbles

    @property
    def threads(self) -> int:
        # Two warpgroups need the registers of the warps that fetch, which only a third hands over.
        return 2 * self.rows + (128 if self.rows == 128 else 64)

    @property
    def shared_bytes(self) -> int:
        return hopper_room(self.resident)

    def slots(self, half: str) -> dict[str, Any]:
        fixed = self.nibbles * _TABLE_BYTES + self.weight_stages * self.rows * 128 + _BARRIER_BYTES
        return {
            **vars(self),
            "input_stages": min((self.shared_bytes - fixed) // (128 * self.columns), _MOST_STAGES),
            "resident": self.resident,
            "slice": self.columns,
            "in_registers": True,
            "lhs_format": half,
            "rhs_format": half,
        }


def many_rows(n: int, m: int, nibbles: bool, processors: int) -> ManyRows:
    def cost(tile: tuple[int, int]) -> float:
        rows, columns = tile
        waves = ceil_div(ceil_div(n, rows) * ceil_div(m, columns), processors)
        # Unpacking takes as long as 200 columns, and a second warpgroup hides much of its own.
        return waves * (200 + columns) * (rows + 192)

    rows, columns = min(itertools.product((128, 64), (32, 64, 128, 192, 256)), key=cost)
    shares_input = m > 512 and ceil_div(n, rows) % 2 == 0  # which pays only once L2 is busy
    return ManyRows(nibbles, rows, columns, 1 + shares_input, 3 if columns > 128 else 5)


class Widened(NamedTuple):
    """Of `linear_tiled.cu`, whose rows are the input's."""

    rows: int
    columns: int
    warps: int

    @property
    def shared_bytes(self) -> int:
        return self.warps * (self.rows + self.columns) * _WIDENED_LINE_BYTES


def widened(m: int, k: int, n: int, limit: int, processors: int) -> Widened:
    def cost(tile: tuple[int, int]) -> float:
        rows, columns = tile
        waves = ceil_div(ceil_div(m, rows) * ceil_div(n, columns), processors)
        # Widening an input takes about as long as 4 products, and decoding a weight as 10.
        return waves * (rows * columns + 4 * rows + 10 * columns)

    tiles = itertools.product(range(8, 65, 8), range(8, 65, 4))
    rows, columns = min((tile for tile in tiles if math.prod(tile) <= _MOST_SUMS), key=cost)
    fitting = (limit - 1024) // Widened(rows, columns, 1).shared_bytes
    return Widened(rows, columns, min(fitting, 12, ceil_div(k, 32)))
