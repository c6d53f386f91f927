"""A stable radix sort of long lines: one pass for each byte of the keys, from the least.

Elements move as they are, so a zero keeps its sign and a NaN its bits. On CUDA, one histogram
serves all passes, and tiles tell one another where their elements go. WebGPU's workgroups may not
wait for one another, so there each pass counts its tiles and scans the counts first.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from numrpy import dtypes as dt
from numrpy.backends.gpu.kernel import THREADS, Kernel, Port
from numrpy.backends.gpu.lines import Lines
from numrpy.core.op import Launch
from numrpy.core.spec import make_spec
from numrpy.core.tensor import Tensor
from numrpy.layout import ceil_div
from numrpy.ops.creation import zeros
from numrpy.ops.scans import cumulative_sum
from numrpy.scalar.ir import Function

__all__: list[str] = []

_DIGITS = 256


class Tiling(NamedTuple):
    threads: int
    run: int  # elements for each thread
    blocks: int = 1  # that a CUDA multiprocessor should hold

    @property
    def size(self) -> int:
        return self.threads * self.run


def _tiling(lines: Lines, indexed: bool) -> Tiling:
    if lines.runtime.backend == "webgpu":
        return Tiling(THREADS, 15)
    if lines.length <= 2**14:
        return Tiling(256, 8, 4)
    words = ceil_div(lines.dtype.itemsize, 4) + indexed
    return {1: Tiling(256, 28, 3), 2: Tiling(384, 16, 2), 3: Tiling(384, 12, 2)}[words]


class _Guide(NamedTuple):
    """What tells a pass where each tile's elements go."""

    ports: list[Port]
    start: Callable[[Tensor], Callable[[int, Tensor], tuple[Tensor, ...]]]


def _by_looking_back(lines: Lines, digit_of: Function, tiling: Tiling) -> _Guide:
    runtime, passes, spans = lines.runtime, lines.dtype.itemsize, lines.spans()
    kernel = Kernel(
        "radix_count",
        [Port("counts", dt.uint32, writes=True), lines.port()],
        lines.number * spans["spans"],
        lines.fields | spans,
        functions={"digit_of": digit_of},
        wide=lines.wide,
    )
    count = runtime.prepare(kernel)
    rows = lines.number * ceil_div(lines.length, tiling.size) + 1  # the last holds the ticket

    def start(x: Tensor) -> Callable[[int, Tensor], tuple[Tensor, ...]]:
        counts = zeros((lines.number, passes, _DIGITS), dt.uint32, device=runtime.device)
        count(counts, x)
        return lambda byte, _: (counts, zeros((rows, _DIGITS), dt.uint32, device=runtime.device))

    return _Guide([Port("counts", dt.uint32), Port("status", dt.uint32, writes=True)], start)


def _by_scanning(lines: Lines, digit_of: Function, tiling: Tiling) -> _Guide:
    runtime, tiles = lines.runtime, ceil_div(lines.length, tiling.size)
    spec = make_spec(runtime, dt.uint32, (lines.number, tiles, _DIGITS))
    fields = {**lines.fields, "tiles": tiles, "groups": lines.number * tiles}
    kernels = (
        Kernel(
            "radix_count",
            [Port("counts", dt.uint32, writes=True), Port("x", lines.dtype)],
            lines.number * tiles,
            fields | {"shift": 8 * byte},
            functions={"digit_of": digit_of},
            slots={"run": tiling.run},
        )
        for byte in range(lines.dtype.itemsize)
    )
    counters = [runtime.prepare(kernel) for kernel in kernels]

    def ends(byte: int, x: Tensor) -> tuple[Tensor, ...]:
        counts = runtime.empty(spec)
        counters[byte](counts, x)
        return (cumulative_sum(counts, axis=1, dtype=dt.uint32) if tiles > 1 else counts,)

    return _Guide([Port("ends", dt.uint32)], lambda x: ends)


def plan(
    lines: Lines, digit_of: Function, *, values: bool, indices: bool
) -> Callable[[Tensor], list[Tensor]]:
    """From dense lines to those of the two results that are asked for, as matrices."""
    runtime, dtype, tiling = lines.runtime, lines.dtype, _tiling(lines, indices)
    guiding = _by_looking_back if runtime.backend == "cuda" else _by_scanning
    guide, tiles = guiding(lines, digit_of, tiling), ceil_div(lines.length, tiling.size)

    def passes() -> Iterator[tuple[Launch, Any]]:
        for byte in range(dtype.itemsize):
            is_last = byte == dtype.itemsize - 1
            index = runtime.defaults.signed if is_last else dt.uint32
            ports = [Port("out", dtype, writes=True), Port("x", dtype), *guide.ports]
            if indices:
                ports += [Port("positions", dt.uint32), Port("order", index, writes=True)]
            kernel = Kernel(
                "radix_scatter",
                ports,
                lines.number * tiles,
                {**lines.fields, "tiles": tiles, "groups": lines.number * tiles, "shift": 8 * byte}
                | {"keeps_values": int(values or not is_last)},
                functions={"digit_of": digit_of},
                slots={
                    "run": tiling.run,
                    "blocks": tiling.blocks,
                    "indexed": indices,
                },
                threads=tiling.threads,
                shared_bytes=tiling.size * (dtype.itemsize + 4 * indices)
                + 4 * _DIGITS * (tiling.threads // 32 + 1)
                + 16,
            )
            yield runtime.prepare(kernel), make_spec(runtime, index, lines.spec.shape)

    planned, spec = list(passes()), lines.spec

    def sort(x: Tensor) -> list[Tensor]:
        guidance, positions = guide.start(x), x  # the first pass reads no positions
        for byte, (scatter, order_spec) in enumerate(planned):
            out = runtime.empty(spec)
            if indices:
                order = runtime.empty(order_spec)
                scatter(out, x, *guidance(byte, x), positions, order)
                positions = order
            else:
                scatter(out, x, *guidance(byte, x))
            x = out
        return [x] * values + [positions] * indices

    return sort
