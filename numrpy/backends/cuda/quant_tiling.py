"""The tiles of `quant_mma.cu`, which multiplies packed weights by a few rows of input."""

from typing import NamedTuple

from numrpy.layout import ceil_div, next_power_of_two

__all__: list[str] = []

_SHARED_BYTES = {80: 163 << 10, 87: 163 << 10, 90: 227 << 10, 100: 227 << 10, 103: 227 << 10}
_LEAST_SHARED_BYTES = 99 << 10
_MOST_STAGES = 8


class Tiling(NamedTuple):
    nibbles: bool  # whether the weights have 4 bits, or 8
    columns: int
    tiles: int  # of 16 rows, for each warp
    warps_down: int
    warps_along: int  # K
    depth: int
    window: int = 32
    stages: int = 0

    @property
    def rows(self) -> int:
        return 16 * self.tiles * self.warps_down

    @property
    def threads(self) -> int:
        return 32 * self.warps_down * self.warps_along

    @property
    def shared_bytes(self) -> int:
        """As the kernel lays it out."""
        weights = self.depth // 2 + 16 if self.nibbles else self.depth + 32
        stage = self.rows * weights + self.columns * (2 * self.depth + 64)
        multiplying = (
            self.nibbles * (32 << 10) + self.window * (self.rows + 2) * 4 + self.stages * stage
        )
        return max(multiplying, self.warps_along * self.columns * (self.rows + 4) * 4)

    def filled(self, shared_bytes: int) -> "Tiling":
        """With as many stages as fit; 0 if none does."""
        options = (self._replace(stages=count) for count in range(_MOST_STAGES, 0, -1))
        return next((each for each in options if each.shared_bytes <= shared_bytes), self)


def choose(n: int, m: int, nibbles: bool, generation: int, processors: int) -> Tiling:
    """One block for each multiprocessor, with rows shared out as evenly as they can be."""
    columns = min(max(next_power_of_two(m), 8), 64)

    def cost(height: int) -> float:
        waves = ceil_div(ceil_div(n, 16 * height) * ceil_div(m, columns), processors)
        return waves * (height + 1)  # starting a block costs about as much as 16 more rows

    # A warp's tiles share each load of the input, so it takes as many as its registers hold.
    if columns <= 16:
        tiles, warps_down, warps_along = min(range(1, 9), key=cost), 1, 8
    else:
        tiles, warps_down, warps_along = 2, min(range(2, 9, 2), key=cost) // 2, 4
    while True:
        tiling = Tiling(nibbles, columns, tiles, warps_down, warps_along, 64 * warps_along)
        tiling = tiling.filled(_SHARED_BYTES.get(generation, _LEAST_SHARED_BYTES))
        if tiling.stages >= 3 or warps_along == 1:
            return tiling
        warps_along //= 2
