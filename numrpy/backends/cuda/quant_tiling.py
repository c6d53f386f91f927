"""The tiles of `quant_mma.cu`, which multiplies packed weights by a few rows of input."""

from typing import NamedTuple

from numrpy.layout import ceil_div, next_power_of_two

__all__: list[str] = []

_SHARED_BYTES = {80: 163 << 10, 87: 163 << 10, 90: 227 << 10, 100: 227 << 10, 103: 227 << 10}
_LEAST_SHARED_BYTES = 99 << 10
_TABLE_BYTES, _BARRIER_BYTES = 32 << 10, 64


class Tiling(NamedTuple):
    nibbles: bool  # whether the weights have 4 bits, or 8
    columns: int
    tiles: int  # of 16 rows, for each warp
    warps_down: int
    warps_along: int  # K
    depth: int
    stages: int
    tma: bool
    window: int = 32  # the scales of each row that are in shared memory at once

    @property
    def rows(self) -> int:
        return 16 * self.tiles * self.warps_down

    @property
    def threads(self) -> int:
        return 32 * self.warps_down * self.warps_along

    @property
    def shared_bytes(self) -> int:
        """As the kernel lays it out."""
        stage = self.rows * (self.depth >> self.nibbles) + self.columns * 2 * self.depth
        fixed = self.nibbles * _TABLE_BYTES + self.window * (self.rows + 2) * 4 + _BARRIER_BYTES
        parts = self.warps_along * self.columns * (self.rows + 8) * 4
        return max(fixed + self.stages * stage, parts)


def choose(n: int, m: int, nibbles: bool, generation: int, processors: int) -> Tiling:
    """One block for each multiprocessor, with rows shared out as evenly as they can be."""
    columns, tma = min(max(next_power_of_two(m), 8), 64), generation == 90

    def cost(tiles: int) -> float:
        waves = ceil_div(ceil_div(n, 16 * tiles) * ceil_div(m, columns), processors)
        return waves * (tiles + 1)  # starting a block costs about as much as 16 more rows

    # A warp's tiles share each load of the input, so it takes as many as its registers hold.
    if columns <= 16:
        tiles, warps_down, warps_along = min(range(1, 9), key=cost), 1, 8
    else:
        tiles, warps_down, warps_along = 2, min(range(2, 9, 2), key=cost) // 2, 2
    best = Tiling(
        nibbles, columns, tiles, warps_down, warps_along, max(64 * warps_along, 256), 3, tma
    )
    smaller = best._replace(warps_along=min(warps_along, 4), depth=256)
    options = [best, smaller, smaller._replace(stages=2), smaller._replace(stages=2, tiles=1)]
    if columns == 8:  # there are registers to spare for reading more scales at a time
        options.insert(0, best._replace(window=64))
    if columns == 8 and nibbles and tma:
        # Each stage costs a barrier and a wait, which twice the warps and the depth hide better.
        deep = options[0]._replace(warps_along=16, depth=1024)
        options[:0] = [deep._replace(stages=stages) for stages in (4, 3, 2)]
    limit = _SHARED_BYTES.get(generation, _LEAST_SHARED_BYTES)
    halved = options[-1]._replace(columns=min(columns, 32))
    return next((each for each in options if each.shared_bytes <= limit), halved)
