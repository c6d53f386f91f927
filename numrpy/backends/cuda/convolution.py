"""Plans convolutions on the tensor cores, which read copies with the summed channels contiguous."""

import math
from typing import NamedTuple

from numrpy.backends.cuda.attention import HALF_FORMATS
from numrpy.backends.gpu import convolution as general
from numrpy.backends.gpu.kernel import Kernel, Port, Walk
from numrpy.backends.gpu.product import Staging
from numrpy.core.dispatch import planner
from numrpy.core.op import Call, Launch
from numrpy.core.spec import Spec, make_spec
from numrpy.core.tensor import Tensor
from numrpy.layout import ceil_div, round_up
from numrpy.nn.correlation import Correlation, Layout, correlations, factors_of

__all__: list[str] = []

_CHUNK = 8  # elements that one thread copies at once


class Shape(NamedTuple):
    channels: int  # 64 for each warpgroup
    pixels: int
    stages: int
    resident: int  # blocks on one multiprocessor


def _shape(piece: Correlation, generation: int, processors: int) -> Shape:
    if piece.channels <= 64:
        return Shape(64, 128, 3, 3)
    if generation != 90:  # a block may have only 99 KiB of shared memory
        return Shape(128, 128, 3, 1)
    # Wide tiles read less, but nothing overlaps their start and end.
    wide_tiles = piece.out.shape[0] * ceil_div(piece.channels, 128) * ceil_div(piece.pixels, 256)
    is_wide = piece.terms >= 2048 and piece.pixels >= 2048 and 3 * wide_tiles >= 2 * processors
    return Shape(128, 256, 4, 1) if is_wide else Shape(128, 128, 3, 2)


def _tiling(call: Call, piece: Correlation) -> general.Tiling:
    shape = _shape(piece, call.runtime.generation, call.runtime.processors)
    slots = {**shape._asdict(), "format": HALF_FORMATS[call.dtype], "widths": (shape.pixels,)}
    stages = shape.stages * (shape.channels + shape.pixels) * 128
    return general.Tiling(
        "convolution_halves",
        shape.channels,
        shape.pixels,
        64,
        call.runtime.processors * shape.resident,
        slots,
        threads=2 * shape.channels,
        shared_bytes=1024 + max(stages, 4 * shape.channels * (shape.pixels + 8)),
    )


def _staging(x: Spec, factor: Layout) -> Staging | None:
    *others, step = (factor.strides[axis] for axis in (0, 1, 3, 4, 2))
    if x.aligned and step == 1 and not any(stride % _CHUNK for stride in others):
        return None
    source = make_spec(x.runtime, x.dtype, factor.shape, factor.strides, aligned=x.aligned)
    return Staging(source, x.dtype, 2)


def _result_lanes(piece: Correlation, target: Spec, size: int) -> int:
    """How many neighbouring pixels always lie together, and aligned, in the result."""
    out = piece.out
    pixels = Walk.merged(out.shape, {"out": out.strides}, range(4, 7))
    *outer, step = pixels.strides["out"]
    outer += [
        stride for stride, count in zip(out.strides[:4], out.shape, strict=False) if count > 1
    ]
    widest = 16 // target.dtype.itemsize
    return math.gcd(widest, pixels.shape[-1], out.start, size, *outer) if step == 1 else 1


def _kernel(
    call: Call, piece: Correlation, target: Spec, splits: int, tiling: general.Tiling
) -> Kernel:
    """Its terms are chunks of channels, in the order (u, v, chunk)."""
    kernel = general.describe_tiles(call, piece, target, splits, tiling)
    term, lanes = kernel.walks["term"], _result_lanes(piece, target, call.result.size)
    by_tap = {name: (*steps[1:], steps[0]) for name, steps in term.strides.items()}
    chunks = Walk((*term.shape[1:], term.shape[0]), by_tap).in_chunks(_CHUNK)
    count = chunks.size if piece.terms else 0
    kernel.walks = {**kernel.walks, "term": chunks}
    kernel.fields = {
        **kernel.fields,
        "terms": count,
        "span": round_up(ceil_div(count, splits), tiling.terms // _CHUNK),
        "depth": term.shape[0],
    }
    kernel.ports = [Port("out", target.dtype, "pack", lanes, writes=True), *kernel.ports[1:]]
    return kernel


@planner("convolution", "cuda", dtypes=HALF_FORMATS)
def plan_convolution(call: Call) -> Launch:
    factors = factors_of(call)
    widest = max(correlations(call, *factors), key=lambda piece: piece.channels)
    depth = widest.image.shape[2]
    is_mostly_padding = depth < 3 or widest.channels * min(depth, widest.pixels // 4) < 64
    if is_mostly_padding or call.operands[0].size == 0:
        return general.plan_convolution(call)
    stagings = list(map(_staging, call.operands, factors))
    staged = [
        Layout(x.shape, s.spec.strides_for(x.shape)) if s else x
        for s, x in zip(stagings, factors, strict=True)
    ]
    pieces, tiling = correlations(call, *staged), _tiling(call, widest)
    splits = general.count_splits(pieces, tiling.capacity // tiling.count(widest), 1024)
    run = general.plan_pieces(
        call, pieces, splits, lambda piece, target: _kernel(call, piece, target, splits, tiling)
    )
    stage_image, stage_taps = stagings

    def launch(out: Tensor, image: Tensor, taps: Tensor, bias: Tensor | None) -> None:
        taps = stage_taps(taps) if stage_taps else taps
        run(out, stage_image(image) if stage_image else image, taps, bias)

    return launch
