"""The tiles of a product without tensor cores, and WebGPU's choice among them."""

from collections.abc import Iterator
from typing import NamedTuple

from numrpy.backends.gpu.kernel import THREADS
from numrpy.layout import ceil_div, round_up

__all__: list[str] = []

MAX_SPAN = 1 << 15  # terms of one invocation's sum


class Tile(NamedTuple):
    rows: int
    columns: int

    @property
    def quads(self) -> int:
        """A thread keeps this many 4x4 blocks of the result each way."""
        return ceil_div(min(self), 64)

    @property
    def depth(self) -> int:
        """Of a step along K: the greatest power of two that leaves a thread one block to fetch."""
        return 1 << ((16 * THREADS // sum(self)).bit_length() - 1)

    @property
    def layers(self) -> int:
        """How many threads work on each block, with a share of the terms each."""
        return 16 * self.quads**2 * THREADS // (self.rows * self.columns)

    def covering(self, m: int, n: int) -> int:
        return ceil_div(m, self.rows) * ceil_div(n, self.columns)


class Tiling(NamedTuple):
    tile: Tile
    splits: int  # parts of K, whose sums a second launch adds
    span: int  # the length of each


# Microseconds, fitted on an H100: a step of each tile on a busy processor,
_STEP = {
    Tile(128, 128): 1.77,
    Tile(64, 64): 1.07,
    Tile(32, 32): 0.68,
    Tile(16, 64): 0.45,
    Tile(64, 16): 0.45,
    Tile(16, 16): 0.51,
}
_LATENCY = 0.5  # the wait for a step's loads,
_SECOND_LAUNCH, _PER_PARTIAL_SUM = 19.0, 0.45e-6  # and adding the parts of K, with the host's time.
_UNHIDDEN = 0.62  # the share of a step's work that does not overlap that wait
_STORING_STEPS = 0.6  # what writing a tile costs, in steps
_GROUPS_PER_PROCESSOR = 8


def _tilings(tile: Tile, count: int, k: int, processors: int, may_split: bool) -> Iterator[Tiling]:
    """K whole, or in as many parts as give each processor a whole number of groups."""
    for turns in range(_GROUPS_PER_PROCESSOR + 1 if may_split else 1):
        parts = max(turns * processors // count, ceil_div(k, MAX_SPAN))
        span = round_up(ceil_div(k, parts), tile.depth)
        yield Tiling(tile, ceil_div(k, span), span)


def quickest(
    size: tuple[int, int, int],
    resident_groups: int,
    *,
    batches: int = 1,
    is_wide: bool = False,
    may_split: bool = True,
) -> Tiling:
    """Large tiles do more with each load, but small ones pad less and fill the device sooner."""
    (m, k, n), processors = size, resident_groups // _GROUPS_PER_PROCESSOR

    def microseconds(tiling: Tiling) -> float:
        tile, splits, span = tiling
        work = ceil_div(batches * tile.covering(m, n) * splits, processors) * _STEP[tile]
        step = max(work, _LATENCY + _UNHIDDEN * work)
        adding = _SECOND_LAUNCH + _PER_PARTIAL_SUM * splits * batches * m * n
        return (span // tile.depth + _STORING_STEPS) * step + (adding if splits > 1 else 0)

    return min(
        (
            tiling
            for tile in _STEP
            if not (is_wide and tile.quads > 1)  # its sums would not fit the registers
            for tiling in _tilings(tile, batches * tile.covering(m, n), k, processors, may_split)
        ),
        key=microseconds,
    )
