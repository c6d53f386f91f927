"""Plans convolutions for both GPUs, as products that gather their windows while they multiply."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from numrpy import dtypes as dt
from numrpy.backends.gpu.kernel import (
    BACKENDS,
    THREADS,
    Kernel,
    Port,
    Walk,
    lane_port,
    needs_wide_index,
)
from numrpy.backends.gpu.product import decoder, encoder
from numrpy.core.dispatch import planner
from numrpy.core.op import Call, Launch
from numrpy.core.spec import Spec, make_spec
from numrpy.core.tensor import Tensor
from numrpy.layout import ceil_div, round_up
from numrpy.nn.correlation import Correlation, correlations, factors_of
from numrpy.ops import reductions
from numrpy.scalar import codec

__all__: list[str] = []

MAX_SPAN = 1 << 14  # terms of one thread's sum
_FEW_CHANNELS = 8  # in a group: with fewer, most of a tile would be padding


class Tiling(NamedTuple):
    """What a group takes of one correlation: a tile of channels by pixels, and a span of terms."""

    file: str
    channels: int
    pixels: int
    terms: int  # at a time
    capacity: int  # groups that fill the device
    slots: Mapping[str, Any]
    threads: int = THREADS
    shared_bytes: int = 0

    def count(self, piece: Correlation) -> int:
        across = ceil_div(piece.pixels, self.pixels)
        return piece.out.shape[0] * ceil_div(piece.channels, self.channels) * across


def describe(call: Call, piece: Correlation, target: Spec, splits: int, file: str) -> Kernel:
    """What `convolution_terms` needs. The caller adds the result's port and counts the groups."""
    bias, working = call.operands[2], dt.working_dtype(call.dtype)
    out, taps, (by_group, by_n, by_c, by_y, by_x) = piece.out, piece.taps, piece.image.strides
    by_bias = bias.strides[0] if bias else 0

    def moves(first: int, y: int, x: int) -> dict[str, tuple[int, ...]]:
        return {"image": (first, y * by_y, x * by_x), "y": (0, y, 0), "x": (0, 0, x)}

    by_channel = {"out": out.strides[1:4], "taps": taps.strides[1:4], "bias": (by_bias, 0, 0)}
    walks = {
        "channel": Walk(out.shape[1:4], by_channel),
        "pixel": Walk(out.shape[4:], {**moves(by_n, *piece.step), "out": out.strides[4:]}),
        "term": Walk(
            tuple(size or 1 for size in taps.shape[4:]),
            {**moves(by_c, *piece.spacing), "taps": taps.strides[4:]},
        ),
    }
    fields = {
        "groups": out.shape[0],
        "channels": piece.channels,
        "pixels": piece.pixels,
        "terms": piece.terms,
        "splits": splits,
        "height": piece.image.shape[3],
        "width": piece.image.shape[4],
        "origin_y": piece.origin[0],
        "origin_x": piece.origin[1],
        "image_start": piece.origin[0] * by_y + piece.origin[1] * by_x,
        "image_group": by_group,
        "taps_start": taps.start,
        "taps_group": taps.strides[0],
        "out_start": out.start,
        "out_group": out.strides[0],
        "out_split": call.result.size,
        "bias_group": by_bias * out.shape[1],
    }
    # Offsets run through the padding too, and the factors may be padded copies.
    reach = abs(fields["image_start"]) + out.shape[0] * (abs(by_group) + abs(taps.strides[0]))
    for walk in walks.values():
        for steps in walk.strides.values():
            reach += sum(size * abs(step) for size, step in zip(walk.shape, steps, strict=True))
    ports = [Port("image", call.dtype), Port("taps", call.dtype)]
    functions = {
        "element_of": decoder(call.dtype, working),
        "encode": encoder(working, target.dtype),
    }
    if bias:
        ports.append(Port("bias", bias.dtype))
        functions["bias_of"] = decoder(bias.dtype, working)
    slots = {"number": codec.value_type(working), "has_bias": bias is not None}
    wide = reach >= 2**31 or needs_wide_index(target, *call.operands)
    return Kernel(file, ports, 0, fields, walks, functions, slots, wide, early_start=True)


def describe_tiles(
    call: Call, piece: Correlation, target: Spec, splits: int, tiling: Tiling
) -> Kernel:
    kernel = describe(call, piece, target, splits, tiling.file)
    kernel.ports = [Port("out", target.dtype, writes=True), *kernel.ports]
    kernel.fields = {
        **kernel.fields,
        "span": round_up(ceil_div(piece.terms, splits), tiling.terms),
        "channel_tiles": ceil_div(piece.channels, tiling.channels),
        "pixel_tiles": ceil_div(piece.pixels, tiling.pixels),
    }
    kernel.slots = {**kernel.slots, **tiling.slots, "tile": (tiling.channels, tiling.pixels)}
    kernel.groups, kernel.threads = splits * tiling.count(piece), tiling.threads
    kernel.shared_bytes = tiling.shared_bytes
    return kernel


def count_splits(pieces: Sequence[Correlation], room: int, least_span: int) -> int:
    """Into how many parts to cut the sums, if the device has room for the work `room` times."""
    terms = max(piece.terms for piece in pieces)
    return max(min(room, terms // least_span), ceil_div(terms, MAX_SPAN), 1)


def plan_pieces(
    call: Call,
    pieces: Sequence[Correlation],
    splits: int,
    kernel_of: Callable[[Correlation, Spec], Kernel],
) -> Launch:
    """Each split of the terms fills its own copy of the result, and those are added up."""
    runtime, working = call.runtime, dt.working_dtype(call.dtype)
    target = (
        make_spec(runtime, working, (splits, *call.result.shape)) if splits > 1 else call.result
    )
    runs = [runtime.prepare(kernel_of(piece, target)) for piece in pieces]
    count = 2 if call.operands[2] is None else 3

    def launch(out: Tensor, *operands: Any) -> None:
        parts = runtime.empty(target) if splits > 1 else out
        for run in runs:
            run(parts, *operands[:count])
        if splits > 1:
            reductions.sum(parts, 0, out=out)

    return launch


def _plan_direct(call: Call, pieces: Sequence[Correlation]) -> Launch:
    def quads(piece: Correlation) -> int:
        *others, width = piece.out.shape
        return piece.pixels // width * ceil_div(width, 4) * piece.channels * others[0]

    room = call.runtime.resident_groups * THREADS // max(map(quads, pieces))
    splits = count_splits(pieces, room, 32)

    def kernel_of(piece: Correlation, target: Spec) -> Kernel:
        kernel = describe(call, piece, target, splits, "convolution_direct")
        pixel, (*steps, step) = kernel.walks["pixel"], piece.out.strides
        moving = [each for each, size in zip(steps, piece.out.shape, strict=False) if size > 1]
        port = lane_port(
            "out", target, 4, step, (*moving, piece.out.start, call.result.size), writes=True
        )
        kernel.ports = [port, *kernel.ports]
        term, run = kernel.walks["term"], 4 if piece.step[1] == abs(piece.spacing[1]) else 1
        kernel.walks = {**kernel.walks, "pixel": pixel.in_chunks(4), "term": term.in_chunks(run)}
        kernel.slots = {**kernel.slots, "run": run, "slide": 1 if piece.spacing[1] > 0 else -1}
        kernel.fields = {
            **kernel.fields,
            "pixels": kernel.walks["pixel"].size,
            "terms": kernel.walks["term"].size if piece.terms else 0,
            "row_length": pixel.shape[-1],
            "taps_length": term.shape[-1],
            "taps_step": term.strides["taps"][-1],
            "out_step": step,
            "image_step": pixel.strides["image"][-1],
            "x_step": piece.step[1],
        }
        kernel.groups = ceil_div(quads(piece) * splits, THREADS)
        kernel.wide |= max(kernel.groups * THREADS, *map(abs, kernel.values().values())) >= 2**31
        return kernel

    return plan_pieces(call, pieces, splits, kernel_of)


@planner("convolution", *BACKENDS)
def plan_convolution(call: Call) -> Launch:
    pieces = correlations(call, *factors_of(call))
    call.runtime.check_index_range(call.op.label, max(piece.terms for piece in pieces))
    widest = max(pieces, key=lambda piece: piece.channels)
    if widest.channels < _FEW_CHANNELS:
        return _plan_direct(call, pieces)
    capacity = call.runtime.resident_groups // 4
    tiling = Tiling("convolution_tiles", 128 if widest.channels > 64 else 64, 128, 16, capacity, {})
    is_long = widest.terms >= 8 * widest.pixels  # then splits fill the device
    if call.dtype == dt.float64 or (tiling.count(widest) < capacity // 2 and not is_long):
        tiling = tiling._replace(channels=64, pixels=64)
    splits = count_splits(pieces, capacity // tiling.count(widest), 256)
    return plan_pieces(
        call,
        pieces,
        splits,
        lambda piece, target: describe_tiles(call, piece, target, splits, tiling),
    )
