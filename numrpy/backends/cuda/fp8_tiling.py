"""Which FP8 kernel suits a product, and with which tiles.

`rows` and `columns` are those of the kernels: a thin product has its short side as `columns`.
"""

from typing import NamedTuple

from numrpy.layout import ceil_div, next_power_of_two

__all__: list[str] = []

DEPTH = 128  # the values of k in one stage, and in one short sum of the tensor cores
_HOPPER_SHARED_BYTES = 227 << 10
_RESERVED_BYTES = 1024 + 256  # to align the stages, and for their barriers
_BUFFER_BYTES = 16 << 10  # for each warpgroup's results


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
        tiles = self.stages * (ceil_div(self.rows, 64) * 64 + self.columns) * DEPTH
        if self.file != "fp8_wgmma":
            return tiles
        return tiles + _RESERVED_BYTES + self.buffered * self.rows // 64 * _BUFFER_BYTES


def swaps(m: int, n: int) -> bool:
    """Whether to compute the transpose, since a tile can have 8 columns but not 8 rows."""
    return m <= 64 and m < n


def hopper(rows: int, columns: int, buffered: bool, cluster: int = 1, resident: int = 1) -> Tiling:
    """With as many stages as fit, up to the number past which thin products slow down again."""
    buffered = buffered and columns >= 64
    # Wide tiles need the producer's registers, which only a whole warpgroup can hand over.
    threads = 2 * rows + (128 if rows == 128 and columns >= 128 else 32)
    tiling = Tiling("fp8_wgmma", rows, columns, threads, resident, 0, cluster, buffered)
    room = (_HOPPER_SHARED_BYTES + 1024) // resident - 1024 - tiling.shared_bytes
    return tiling._replace(stages=min(room // ((rows + columns) * DEPTH), 9))


def choose(
    rows: int, columns: int, batches: int, aligned_out: bool, generation: int, processors: int
) -> Tiling:
    thin = max(next_power_of_two(columns), 8)
    if generation != 90:
        if columns <= 32:
            return Tiling("fp8_mma", 64, thin, 128, resident=2, stages=8 if columns <= 16 else 6)
        return Tiling("fp8_mma", 128, 128, 256, resident=1, stages=3)
    if columns <= 64:
        tiling = hopper(64, thin, aligned_out, resident=2)

        def busiest(height: int) -> int:
            """The rows that one multiprocessor has to read."""
            return ceil_div(batches * ceil_div(rows, height), processors) * height

        if tiling.buffered or batches * rows < 64 * processors:
            return tiling
        return tiling._replace(rows=min((64, 56, 48), key=busiest))

    def cost(tile: tuple[int, int]) -> float:
        waves = ceil_div(batches * ceil_div(rows, tile[0]) * ceil_div(columns, tile[1]), processors)
        # A tile's time is its area, plus what loading and storing its edges do not hide.
        return waves * (tile[0] * tile[1] + 64 * sum(tile))

    tile = min(((128, 256), (128, 128), (128, 64), (64, 64)), key=cost)
    paired = tile[0] == 128 and ceil_div(rows, 128) % 2 == 0
    return hopper(*tile, aligned_out, cluster=2 if paired else 1)
