"""Plans `matmul_fp8`: stage what the tensor cores cannot read, multiply, and sum a split K."""

import dataclasses
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from numrpy import dtypes as dt
from numrpy.backends.cuda import fp8_tiling, tensor_map
from numrpy.backends.cuda.fp8_tiling import DEPTH, Tiling
from numrpy.backends.gpu.kernel import THREADS, Kernel, Port, Walk
from numrpy.backends.gpu.matmul import plan_matmul
from numrpy.backends.gpu.product import Matrices, Staging, encoder
from numrpy.core.dispatch import planner
from numrpy.core.op import Call, Launch
from numrpy.core.spec import ALIGNMENT, Spec, make_spec
from numrpy.core.tensor import Tensor
from numrpy.dtypes import DType
from numrpy.errors import ShapeError
from numrpy.layout import Strides, ceil_div

__all__: list[str] = []

_FORMATS = {dt.float8_e4m3fn: "e4m3", dt.float8_e5m2: "e5m2"}
_MAX_SIDE = 2**31 - 2**16  # tile coordinates are 32-bit
_LEAST_SPLIT = 1024  # a shorter part of K would not pay for the second kernel


class Side(NamedTuple):
    """An operand as the kernels see it: lines of K contiguous values."""

    dtype: DType
    lines: int
    pitch: int
    batch_steps: Strides


@dataclasses.dataclass(frozen=True)
class Problem:
    """`lhs` times `rhs` transposed: A and B or, if `swapped`, B and A."""

    matrices: Matrices
    lhs: Side
    rhs: Side
    swapped: bool
    out: DType
    fast: bool
    splits: int = 1
    span: int = 0  # of K in each split

    def kernel(
        self, file: str, ports: Sequence[Port], fields: Mapping[str, int], slots: Mapping[str, Any]
    ) -> Kernel:
        """With all that `fp8_epilogue.cuh` needs. `ports` go between the result and the factors."""
        matrices, lhs, rhs = self.matrices, self.lhs, self.rhs
        batch = {**matrices.batch.strides, "lhs": lhs.batch_steps, "rhs": rhs.batch_steps}
        # Whether each factor varies by row, and by column: not (0), contiguously (1) or else (2).
        forms = [
            (name, row != 0, step if step in (0, 1) else 2)
            for name in matrices.factors
            for row, step in [matrices.strides[name]]
        ]
        return Kernel(
            file,
            [Port("out", self.out, writes=True), *ports, *matrices.factor_ports()],
            groups=0,
            fields={
                **matrices.fields(),
                "rows": lhs.lines,
                "columns": rhs.lines,
                "row_tiles": 0,
                "column_tiles": 0,
                "lhs_pitch": lhs.pitch,
                "rhs_pitch": rhs.pitch,
                "splits": self.splits,
                "span": self.span,
                **fields,
            },
            walks={"batch": Walk(matrices.batch.shape, batch)},
            functions={"encode": encoder(dt.float32, self.out), **matrices.factor_functions()},
            slots={"swapped": self.swapped, "factors": tuple(forms), **slots},
            wide=True,
            early_start=True,
        )

    def tiled_kernel(self, tiling: Tiling, maps: Sequence[str], slots: Mapping[str, Any]) -> Kernel:
        """One group for each tile of each split."""
        row_tiles = ceil_div(self.lhs.lines, tiling.rows * tiling.cluster)
        column_tiles = ceil_div(self.rhs.lines, tiling.columns)
        items = self.splits * self.matrices.batch.size * row_tiles * column_tiles
        ports = [Port("lhs", dt.uint8), Port("rhs", dt.uint8)]
        ports += [Port(f"{name}_tiles", dt.uint8, "tiles") for name in maps]
        fields = {"row_tiles": row_tiles, "column_tiles": column_tiles, "items": items}
        formats = {"lhs_format": _FORMATS[self.lhs.dtype], "rhs_format": _FORMATS[self.rhs.dtype]}
        slots = {**tiling._asdict(), **formats, "fast": self.fast, **slots}
        return dataclasses.replace(
            self.kernel(tiling.file, ports, fields, slots),
            groups=items * tiling.cluster,
            threads=tiling.threads,
            shared_bytes=tiling.shared_bytes,
        )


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
    return side._replace(batch_steps=steps), tensor_map.tile_mapper(1, sizes, strides, tile_lines)


def _plan_wgmma(runtime: Any, problem: Problem, tiling: Tiling) -> Launch:
    matrices, size = problem.matrices, problem.out.itemsize
    lhs, lhs_map = _mapped(problem.lhs, matrices, tiling.rows)
    rhs, rhs_map = _mapped(problem.rhs, matrices, tiling.columns // tiling.cluster)
    m, n = matrices.m, matrices.n
    out_map = tensor_map.tile_mapper(
        size, (n, m, matrices.batch.size), (n * size, m * n * size), 16
    )
    buffered = tiling.buffered and problem.splits == 1
    kernel = dataclasses.replace(problem, lhs=lhs, rhs=rhs).tiled_kernel(
        tiling,
        ("lhs", "rhs", "out") if buffered else ("lhs", "rhs"),
        {
            "slice": tiling.columns if problem.fast else min(tiling.columns, 128),
            "buffered": buffered,
        },
    )
    resident = runtime.processors * tiling.resident
    kernel.groups = min(kernel.groups, resident - resident % tiling.cluster)  # they are persistent
    run = runtime.prepare(kernel)

    def launch(out: Tensor, left: Tensor, right: Tensor, *factors: Any) -> None:
        maps = [lhs_map(left._data), rhs_map(right._data)]
        if buffered:
            maps.append(out_map(out._data))
        run(out, left, right, *maps, *factors)

    return launch


def _plan_tiles(runtime: Any, problem: Problem, tiling: Tiling) -> Launch:
    """The launch that takes the result, `lhs`, `rhs` and the factors."""
    if tiling.file == "fp8_wgmma":
        return _plan_wgmma(runtime, problem, tiling)
    return runtime.prepare(problem.tiled_kernel(tiling, (), {}))  # type: ignore[no-any-return]


def _plan_split(runtime: Any, problem: Problem, tiling: Tiling) -> Launch:
    matrices = problem.matrices
    size = matrices.batch.size * matrices.m * matrices.n
    parts = make_spec(runtime, dt.float32, (problem.splits, size))
    unscaled = dataclasses.replace(matrices, factors={})
    multiply = _plan_tiles(
        runtime, dataclasses.replace(problem, matrices=unscaled, out=dt.float32), tiling
    )
    kernel = problem.kernel("fp8_finish", [Port("parts", dt.float32)], {}, {})
    kernel.groups = ceil_div(size, THREADS)
    finish = runtime.prepare(kernel)

    def launch(out: Tensor, lhs: Tensor, rhs: Tensor, *factors: Any) -> None:
        workspace = runtime.empty(parts)
        multiply(workspace, lhs, rhs)
        finish(out, workspace, *factors)

    return launch


@planner("matmul_fp8", "cuda", dtypes=dt.FP8)
def plan_fp8(call: Call) -> Launch:
    runtime, (a, b), out = call.runtime, call.operands[:2], call.result.dtype
    if a.shape[-1] == 0:
        return plan_matmul(call)
    stage_a, stage_b = _staging(a, -1), _staging(b, -2)
    matrices = Matrices.of(call, stage_a.spec if stage_a else a, stage_b.spec if stage_b else b)
    m, k, n, batches = matrices.m, matrices.k, matrices.n, matrices.batch.size
    if max(m, k, n, batches) > _MAX_SIDE:
        raise ShapeError(
            f"matmul_fp8: M, K, N and the batch are {m}, {k}, {n} and {batches}; on CUDA each must "
            f"be at most {_MAX_SIDE:,}, so split the product"
        )
    lhs = Side(a.dtype, m, matrices.strides["a"][0], matrices.batch.strides["a"])
    rhs = Side(b.dtype, n, matrices.strides["b"][1], matrices.batch.strides["b"])
    if swapped := fp8_tiling.swaps(m, n):
        lhs, rhs = rhs, lhs
    aligned_out = not swapped and n * out.itemsize % ALIGNMENT == 0
    tiling = fp8_tiling.choose(
        lhs.lines, rhs.lines, batches, aligned_out, runtime.generation, runtime.processors
    )
    tiles = batches * ceil_div(lhs.lines, tiling.rows) * ceil_div(rhs.lines, tiling.columns)
    splits, span = matrices.split_k(
        tiles, runtime.processors * tiling.resident, _LEAST_SPLIT, k, DEPTH
    )
    problem = Problem(matrices, lhs, rhs, swapped, out, call.params["fast_accum"], splits, span)
    run = (_plan_tiles if splits == 1 else _plan_split)(runtime, problem, tiling)

    def launch(result: Tensor, left: Tensor, right: Tensor, *factors: Any) -> None:
        left, right = stage_a(left) if stage_a else left, stage_b(right) if stage_b else right
        operands = (right, left) if swapped else (left, right)
        run(result, *operands, *[factor for factor in factors if factor is not None])

    return launch
