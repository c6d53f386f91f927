"""Which FP8 kernel suits a product, with which tiles, and in how many parts of K.

`rows` and `columns` are those of the kernels: a thin product has its short side as `columns`.
"""

from collections.abc import Iterable
from typing import NamedTuple

from numrpy.layout import ceil_div, next_power_of_two, round_up

__all__: list[str] = []

DEPTH = 128  # the values of k in one stage, and in one short sum of the tensor cores
_HOPPER_SHARED_BYTES = 228 << 10  # of a multiprocessor; the system takes 1 KiB for each block
_RESERVED_BYTES = 256  # for the stages' barriers
_BUFFER_BYTES = 16 << 10  # for each warpgroup's results
_MOST_STAGES = 9  # past it, thin products slow down again
_MOST_SPLITS, _LEAST_SPLIT = 64, 512
_TILES = [(64, width) for width in (16, 32, 64, 96, 128)]
_TILES += [(128, width) for width in (64, 112, 128, 192, 224, 256)]


class Sizes(NamedTuple):
    rows: int
    columns: int
    k: int  # in bytes
    batches: int


class Tiling(NamedTuple):
    file: str
    rows: int
    columns: int
    threads: int
    resident: int  # blocks on one multiprocessor
    stages: int = 0
    cluster: int = 1
    buffered: bool = False  # whether results leave through TMA

    @property
    def shared_bytes(self) -> int:
        tiles = (self.stages * (self.rows + self.columns) + -self.rows % 64) * DEPTH
        if self.file != "fp8_wgmma":
            return tiles
        needed = tiles + _RESERVED_BYTES + self.buffered * self.rows // 64 * _BUFFER_BYTES
        # With room for one block more, a kernel that starts early is spread unevenly.
        return max(needed, hopper_room(self.resident + 1) + 1024)

    def count(self, sizes: Sizes) -> int:
        across = ceil_div(sizes.columns, self.columns)
        return sizes.batches * ceil_div(sizes.rows, self.rows) * across


def swaps(m: int, k: int, n: int) -> bool:
    """Whether to compute the transpose, since a tile can have 8 columns but not 8 rows.

    Its results leave more slowly, which matters where they are many and their sums short.
    """
    return m <= (64 if k > 512 else 32) and m < n


def hopper_room(resident: int) -> int:
    """The shared memory of each of `resident` blocks."""
    return _HOPPER_SHARED_BYTES // resident - 1024


def hopper(rows: int, columns: int, buffered: bool, cluster: int = 1, resident: int = 1) -> Tiling:
    """With as many stages as fit."""
    buffered = buffered and columns >= 64
    # Wide tiles need the producer's registers, which only a whole warpgroup can hand over.
    threads = 2 * round_up(rows, 64) + (128 if rows == 128 and columns > 96 else 64)
    options = (
        Tiling("fp8_wgmma", rows, columns, threads, resident, stages, cluster, buffered)
        for stages in range(_MOST_STAGES, 0, -1)
    )
    return next(each for each in options if each.shared_bytes <= hopper_room(resident))


def _microseconds(tiling: Tiling, splits: int, sizes: Sizes, processors: int) -> float:
    """An estimate, fitted on Hopper to the shapes of `benchmarks/sweep_products.py`."""
    area, stages = tiling.rows * tiling.columns / (128 * 256), ceil_div(sizes.k, DEPTH * splits)
    past_buffers = tiling.columns > 64 and tiling.columns % 64 != 0
    tile = stages * (0.18 + 0.44 * area) + 2.2 * area + 0.7 * past_buffers
    parts = 4e-6 * splits * sizes.batches * sizes.rows * sizes.columns  # in megabytes
    waves = ceil_div(tiling.count(sizes) * splits, processors)
    loaded = tiling.count(sizes) * (tiling.rows + tiling.columns) * sizes.k
    is_narrow = tiling.columns <= 32 and tiling.columns < sizes.columns
    in_l2 = loaded / 5.5e6 if is_narrow else 0  # such tiles read their rows again and again
    return max(waves * tile, in_l2) + (splits > 1) * (2.25 + 1.14 * parts)


def _quickest(tilings: Iterable[Tiling], sizes: Sizes, processors: int) -> tuple[Tiling, int]:
    def filling(tiling: Tiling) -> int:
        return min(processors // tiling.count(sizes), sizes.k // _LEAST_SPLIT, _MOST_SPLITS) or 1

    options = ((tiling, splits) for tiling in tilings for splits in (1, filling(tiling)))
    return min(options, key=lambda option: _microseconds(option[0], option[1], sizes, processors))


def _wide(
    tiles: Iterable[tuple[int, int]], sizes: Sizes, buffered: bool, processors: int
) -> tuple[Tiling, int]:
    tiling, splits = _quickest((hopper(*tile, buffered) for tile in tiles), sizes, processors)
    count = tiling.count(sizes)
    if tiling.rows == 64 and count > processors:
        return hopper(64, tiling.columns, buffered, resident=2), splits
    # Two blocks share their columns, where there is enough work to pay for starting together.
    pairs = tiling.columns > 64 and ceil_div(sizes.rows, tiling.rows) % 2 == 0
    pairs = pairs and splits == 1 and (sizes.k >= 2048 or count > 2 * processors)
    return tiling._replace(cluster=2 if pairs else 1), splits


def _thin_width(columns: int) -> int:
    return max(next_power_of_two(columns), 8)


def turning(sizes: Sizes, processors: int) -> tuple[Tiling, int]:
    """For FP8 rows that are contiguous across K, which TMA fetches 128 at a time."""
    widths = [_thin_width(sizes.columns)] if sizes.columns <= 64 else [64, 128, 256]
    return _wide([(128, width) for width in widths], sizes, False, processors)


def on_hopper(
    sizes: Sizes, swapped: bool, buffered: bool, widths: Iterable[int], processors: int
) -> tuple[Tiling, int]:
    """`widths` are the tiles' that the operands allow."""
    allowed = set(widths)
    if not swapped:
        return _wide([tile for tile in _TILES if tile[1] in allowed], sizes, buffered, processors)
    width = max(_thin_width(sizes.columns), min(allowed))
    tall, short = (hopper(rows, width, False, resident=2) for rows in (64, 56))
    # Shorter tiles pay where they put exactly two on nearly every multiprocessor.
    is_even = processors < tall.count(sizes) and short.count(sizes) <= 2 * processors
    return _quickest([short if is_even else tall], sizes, processors)


def on_older_cards(sizes: Sizes, processors: int) -> tuple[Tiling, int]:
    if sizes.columns <= 32:
        width = _thin_width(sizes.columns)
        tiling = Tiling("fp8_mma", 64, width, 128, resident=2, stages=8 if width <= 16 else 6)
    else:
        tiling = Tiling("fp8_mma", 128, 128, 256, resident=1, stages=3)
    room = processors * tiling.resident // tiling.count(sizes)
    return tiling, min(room, sizes.k // (2 * _LEAST_SPLIT)) or 1
