"""Plans FP8 products on the tensor cores, staging an operand that they cannot read as it lies."""

import dataclasses
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from numrpy import dtypes as dt
from numrpy.backends.cuda import fp8_tiling, tensor_map
from numrpy.backends.cuda.fp8_tiling import DEPTH, Tiling
from numrpy.backends.cuda.problem import LEAST_SPLIT, MAX_SIDE, Problem, Side, plan_in_splits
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
_BOX = 64  # the lines, and the values of k, that one load of a transposed side brings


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


def _staging(spec: Spec, k_axis: int) -> Staging | None:
    """None if the operand already has K contiguous, and distinct rows that are all aligned."""
    axes = list(zip(spec.shape, spec.strides, strict=True))
    k, k_step = axes.pop(k_axis if spec.ndim > 1 else 0)
    steps = [step for size, step in axes if size > 1]
    repeats_rows = bool(axes) and axes[-1][0] > 1 and axes[-1][1] == 0
    aligned = spec.aligned and all(step >= 0 and step % ALIGNMENT == 0 for step in steps)
    if (k == 1 or k_step == 1) and aligned and not repeats_rows:
        return None
    return Staging(spec, spec.dtype, k_axis)


def _mapped(side: Side, matrices: Matrices, tile_lines: int) -> tuple[Side, Callable[[int], Any]]:
    """A side's tensor map, with one axis for all batch axes; and the side in steps of that."""
    unit = math.gcd(*side.batch_steps) or ALIGNMENT
    steps = tuple(step // unit for step in side.batch_steps)
    last = sum((size - 1) * step for size, step in zip(matrices.batch.shape, steps, strict=True))
    sizes, strides = (matrices.k, side.lines, last + 1), (side.pitch or ALIGNMENT, unit)
    if side.transposed:
        mapper = tensor_map.tile_mapper(2, (side.lines, matrices.k // 2, last + 1), strides, _BOX)
    else:
        mapper = tensor_map.tile_mapper(1, sizes, strides, tile_lines)
    return side._replace(batch_steps=steps), mapper


def _plan_wgmma(runtime: Any, problem: Problem, tiling: Tiling, summing: Summing) -> Launch:
    matrices, size = problem.matrices, problem.out.itemsize
    lhs, lhs_map = _mapped(problem.lhs, matrices, tiling.rows)
    rhs, rhs_map = _mapped(problem.rhs, matrices, tiling.columns // tiling.cluster)
    m, n = matrices.m, matrices.n
    out_map = tensor_map.tile_mapper(
        size, (n, m, matrices.batch.size), (n * size, m * n * size), 16
    )
    buffered = tiling.buffered and problem.splits == 1
    kernel = _kernel(
        dataclasses.replace(problem, lhs=lhs, rhs=rhs),
        tiling,
        summing,
        ("lhs", "rhs", "out") if buffered else ("lhs", "rhs"),
        {
            "slice": tiling.columns if summing.fast else min(tiling.columns, 128),
            "buffered": buffered,
            "transposed": (lhs.transposed, rhs.transposed),
        },
    )
    resident = runtime.processors * tiling.resident
    kernel.groups = min(kernel.groups, resident - resident % tiling.cluster)  # they are persistent
    run = runtime.prepare(kernel)

    def launch(out: Tensor, left: Tensor, right: Tensor, *rest: Any) -> None:
        maps = [lhs_map(left._data), rhs_map(right._data)]
        if buffered:
            maps.append(out_map(out._data))
        run(out, left, right, *maps, *rest)

    return launch


def _side(dtype: DType, lines: int, line_step: int, k_step: int, batch_steps: Strides) -> Side:
    size = dtype.itemsize
    transposed = size == 2 and k_step != 1
    pitch = size * (k_step if transposed else line_step)
    return Side(dtype, lines, pitch, tuple(size * step for step in batch_steps), transposed)


def plan_product(
    runtime: Any, matrices: Matrices, a: DType, b: DType, out: DType, summing: Summing
) -> tuple[Launch, bool]:
    """The launch for aligned operands, and whether it takes them and any scales swapped.

    FP8 must have K contiguous. 16-bit operands, which need Hopper, may have either axis so.
    """
    matrices = dataclasses.replace(matrices, k=matrices.k * a.itemsize)  # the kernels count bytes
    m, k, n, batches = matrices.m, matrices.k, matrices.n, matrices.batch.size
    lhs = _side(a, m, *matrices.strides["a"], matrices.batch.strides["a"])
    rhs = _side(b, n, *matrices.strides["b"][::-1], matrices.batch.strides["b"])
    if swapped := fp8_tiling.swaps(m, n):
        lhs, rhs = rhs, lhs
    aligned_out = not swapped and n * out.itemsize % ALIGNMENT == 0
    columns = max(rhs.lines, _BOX * rhs.transposed)
    tiling = fp8_tiling.choose(
        lhs.lines, columns, batches, aligned_out, runtime.generation, runtime.processors
    )
    if lhs.transposed:
        tiling = tiling._replace(rows=round_up(tiling.rows, _BOX))
    if rhs.transposed and tiling.columns == _BOX:
        tiling = tiling._replace(cluster=1)
    tiles = batches * ceil_div(lhs.lines, tiling.rows) * ceil_div(rhs.lines, tiling.columns)
    splits, span = matrices.split_k(
        tiles, runtime.processors * tiling.resident, LEAST_SPLIT, k, DEPTH
    )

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
    stage_a, stage_b = _staging(a, -1), _staging(b, -2)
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
