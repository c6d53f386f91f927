"""Plans FP8 products on the tensor cores, staging an operand that they cannot read as it lies."""

import dataclasses
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from numrpy import dtypes as dt
from numrpy.backends.cuda import fp8_tiling, tensor_map
from numrpy.backends.cuda.fp8_tiling import DEPTH, Sizes, Tiling
from numrpy.backends.cuda.problem import (
    MAX_SIDE,
    Problem,
    Side,
    persistent_groups,
    plan_in_splits,
)
from numrpy.backends.gpu.kernel import Kernel, Port
from numrpy.backends.gpu.matmul import plan_matmul
from numrpy.backends.gpu.product import Matrices, Staging
from numrpy.core.dispatch import planner
from numrpy.core.op import Call, Launch
from numrpy.core.spec import ALIGNMENT, Spec
from numrpy.core.tensor import Tensor
from numrpy.dtypes import DType
from numrpy.errors import ShapeError
from numrpy.layout import Strides, ceil_div, round_up

__all__: list[str] = []

FORMATS = {dt.float8_e4m3fn: "e4m3", dt.float8_e5m2: "e5m2", dt.float16: "f16", dt.bfloat16: "bf16"}
_MOST_TURNED_ROWS = 2048
_CACHED_BYTES = 48 << 20  # a larger matrix cannot stay in L2, and should not push others out
_BOX = 64  # the lines that one load of a transposed 16-bit side brings


class Summing(NamedTuple):
    """How the tensor cores' short sums are added up."""

    fast: bool = False  # not at all: they keep their own accumulator
    block_lines: int = 0  # if set, by block scales, of which each covers this many columns of B


def _kernel(
    problem: Problem,
    tiling: Tiling,
    summing: Summing,
    maps: Sequence[str],
    slots: Mapping[str, Any],
) -> Kernel:
    """One group for each tile of each split."""
    lhs, rhs = problem.lhs, problem.rhs
    row_tiles = ceil_div(lhs.lines, tiling.rows * tiling.cluster)
    column_tiles = ceil_div(rhs.lines, tiling.columns)
    items = problem.splits * problem.matrices.batch.size * row_tiles * column_tiles
    ports = [Port("lhs", dt.uint8), Port("rhs", dt.uint8)]
    ports += [Port(f"{name}_tiles", dt.uint8, "tiles") for name in maps]
    if summing.block_lines:
        ports += [Port("lhs_scales", dt.float32), Port("rhs_scales", dt.float32)]
    kernel = problem.kernel(
        tiling.file,
        ports,
        {
            "row_tiles": row_tiles,
            "column_tiles": column_tiles,
            "items": items,
            "block_lines": summing.block_lines,
        },
        {
            **tiling._asdict(),
            "lhs_format": FORMATS[lhs.dtype],
            "rhs_format": FORMATS[rhs.dtype],
            "fast": summing.fast,
            "blockwise": summing.block_lines > 0,
            **slots,
        },
    )
    kernel.groups, kernel.threads = items * tiling.cluster, tiling.threads
    kernel.shared_bytes = tiling.shared_bytes
    return kernel


def _has_aligned_lines(spec: Spec, axis: int) -> bool:
    """Whether it is contiguous along `axis`, in distinct lines that are all aligned."""
    axes = list(zip(spec.shape, spec.strides, strict=True))
    length, along = axes.pop(axis if spec.ndim > 1 else 0)
    steps = [step for size, step in axes if size > 1]
    repeats_lines = bool(axes) and axes[-1][0] > 1 and axes[-1][1] == 0
    aligned = spec.aligned and all(step >= 0 and step % ALIGNMENT == 0 for step in steps)
    return (length == 1 or along == 1) and aligned and not repeats_lines


def _staging(spec: Spec, k_axis: int) -> Staging | None:
    return None if _has_aligned_lines(spec, k_axis) else Staging(spec, spec.dtype, k_axis)


def _is_worth_turning(call: Call) -> bool:
    """Whether the kernel should read B by rows, as it lies or padded, and not transposed."""
    a, b = call.operands[:2]
    if call.runtime.generation != 90 or b.ndim < 2:
        return False
    if not (_has_aligned_lines(b, -1) or (b.strides[-1] == 1 and b.shape[-1] >= 128)):
        return False
    matrices = Matrices.of(call, a, b)
    # That kernel is a little slower, and the copy matters less the more rows share it.
    m, k, n = matrices.m, matrices.k, matrices.n
    return k > 1 and m <= min(4 * k, _MOST_TURNED_ROWS if n >= 128 else 64)


def _is_turned(side: Side) -> bool:
    return side.transposed and side.dtype in dt.FP8


def _mapped(
    runtime: Any, side: Side, matrices: Matrices, tile_lines: int
) -> tuple[Side, Callable[[int], Any]]:
    """A side's tensor map, with one axis for all batch axes; and the side in steps of that."""
    unit = math.gcd(*side.batch_steps) or ALIGNMENT
    steps = tuple(step // unit for step in side.batch_steps)
    last = sum((size - 1) * step for size, step in zip(matrices.batch.shape, steps, strict=True))
    sizes, strides = (matrices.k, side.lines, last + 1), (side.pitch or ALIGNMENT, unit)
    if side.transposed:
        size = side.dtype.itemsize
        sizes = (side.lines, matrices.k // size, last + 1)
        mapper = tensor_map.tile_mapper(runtime, size, sizes, strides, DEPTH // size)
    else:
        mapper = tensor_map.tile_mapper(runtime, 1, sizes, strides, tile_lines)
    return side._replace(batch_steps=steps), mapper


def _plan_wgmma(runtime: Any, problem: Problem, tiling: Tiling, summing: Summing) -> Launch:
    matrices, size = problem.matrices, problem.out.itemsize
    lhs, lhs_map = _mapped(runtime, problem.lhs, matrices, tiling.rows)
    rhs, rhs_map = _mapped(runtime, problem.rhs, matrices, tiling.columns // tiling.cluster)
    m, n = matrices.m, matrices.n
    out_map = tensor_map.tile_mapper(
        runtime, size, (n, m, matrices.batch.size), (n * size, m * n * size), 16
    )
    buffered = tiling.buffered and problem.splits == 1
    tall, is_huge = (
        tiling.rows * tiling.cluster,
        not problem.swapped and n * matrices.k > _CACHED_BYTES,
    )
    kernel = _kernel(
        dataclasses.replace(problem, lhs=lhs, rhs=rhs),
        tiling,
        summing,
        ("lhs", "rhs", "out") if buffered else ("lhs", "rhs"),
        {
            "slice": tiling.columns // (1 if summing.fast or tiling.columns <= 192 else 2),
            "streams": is_huge or m <= (tiling.columns if problem.swapped else tall),
            "buffered": buffered,
            "evicts": matrices.batch.size * m * n * size > _CACHED_BYTES,
            "in_registers": _is_turned(lhs),
            "transposed": (lhs.transposed, rhs.transposed),
        },
    )
    kernel.groups = persistent_groups(kernel.fields["items"], tiling, runtime.processors)
    run = runtime.prepare(kernel)

    def launch(out: Tensor, left: Tensor, right: Tensor, *rest: Any) -> None:
        maps = [lhs_map(left._data), rhs_map(right._data)]
        if buffered:
            maps.append(out_map(out._data))
        run(out, left, right, *maps, *rest)

    return launch


def _side(
    dtype: DType, k: int, lines: int, line_step: int, k_step: int, batch_steps: Strides
) -> Side:
    size = dtype.itemsize
    transposed = k_step != 1 and (size == 2 or k > 1)
    pitch = size * (k_step if transposed else line_step)
    return Side(dtype, lines, pitch, tuple(size * step for step in batch_steps), transposed)


def _widths(rhs: Side, summing: Summing) -> Iterable[int]:
    """Of the tiles that the columns can be cut into."""
    if rhs.transposed:
        return (_BOX, 2 * _BOX, 4 * _BOX)
    if summing.block_lines:  # one instruction's columns must share their scale
        return (8, 16, 32, 64, 128, 256)
    return range(8, 257, 8)


def _tiling(
    runtime: Any, lhs: Side, rhs: Side, sizes: Sizes, swapped: bool, out: DType, summing: Summing
) -> tuple[Tiling, int]:
    if runtime.generation != 90:
        return fp8_tiling.on_older_cards(sizes, runtime.processors)
    if _is_turned(lhs):
        return fp8_tiling.turning(sizes, runtime.processors)
    buffered = not swapped and rhs.lines * out.itemsize % ALIGNMENT == 0
    widths = _widths(rhs, summing)
    tiling, splits = fp8_tiling.on_hopper(sizes, swapped, buffered, widths, runtime.processors)
    if lhs.transposed and tiling.rows % _BOX:
        tiling = fp8_tiling.hopper(_BOX, tiling.columns, False, resident=tiling.resident)
    return tiling, splits


def plan_product(
    runtime: Any, matrices: Matrices, a: DType, b: DType, out: DType, summing: Summing
) -> tuple[Launch, bool]:
    """The launch for aligned operands, and whether it takes them and any scales swapped.

    K must be contiguous. On Hopper, B and a 16-bit A may have their other axis so instead.
    """
    matrices = dataclasses.replace(matrices, k=matrices.k * a.itemsize)  # the kernels count bytes
    m, k, n, batches = matrices.m, matrices.k, matrices.n, matrices.batch.size
    left = _side(a, k, m, *matrices.strides["a"], matrices.batch.strides["a"])
    right = _side(b, k, n, *matrices.strides["b"][::-1], matrices.batch.strides["b"])
    swapped = _is_turned(right) or fp8_tiling.swaps(m, k, n)
    lhs, rhs = (right, left) if swapped else (left, right)
    sizes = Sizes(lhs.lines, rhs.lines, k, batches)
    tiling, parts = _tiling(runtime, lhs, rhs, sizes, swapped, out, summing)
    span = round_up(ceil_div(k, parts), DEPTH)
    splits = ceil_div(k, span)

    def plan(problem: Problem) -> Launch:
        if tiling.file == "fp8_wgmma":
            return _plan_wgmma(runtime, problem, tiling, summing)
        return runtime.prepare(_kernel(problem, tiling, summing, (), {}))  # type: ignore[no-any-return]

    return plan_in_splits(
        runtime, Problem(matrices, lhs, rhs, swapped, out, splits, span), plan
    ), swapped


@planner("matmul_fp8", "cuda", dtypes=dt.FP8)
def plan_fp8(call: Call) -> Launch:
    runtime, (a, b), out = call.runtime, call.operands[:2], call.result.dtype
    if a.shape[-1] == 0:
        return plan_matmul(call)
    stage_a, stage_b = _staging(a, -1), _staging(b, -1 if _is_worth_turning(call) else -2)
    matrices = Matrices.of(call, stage_a.spec if stage_a else a, stage_b.spec if stage_b else b)
    m, k, n, batches = matrices.m, matrices.k, matrices.n, matrices.batch.size
    if max(m, k, n, batches) > MAX_SIDE:
        raise ShapeError(
            f"matmul_fp8: M, K, N and the batch are {m}, {k}, {n} and {batches}; on CUDA each must "
            f"be at most {MAX_SIDE:,}, so split the product"
        )
    summing = Summing(fast=call.params["fast_accum"])
    run, swapped = plan_product(runtime, matrices, a.dtype, b.dtype, out, summing)

    def launch(result: Tensor, left: Tensor, right: Tensor, *factors: Any) -> None:
        left, right = stage_a(left) if stage_a else left, stage_b(right) if stage_b else right
        operands = (right, left) if swapped else (left, right)
        run(result, *operands, *[factor for factor in factors if factor is not None])

    return launch
