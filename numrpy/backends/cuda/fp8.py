"""Plans `matmul_fp8`: stage what the tensor cores cannot read, multiply, and sum a split K."""

import math
from collections.abc import Callable
from typing import Any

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
from numrpy.layout import ceil_div

__all__: list[str] = []

_FORMATS = {dt.float8_e4m3fn: "e4m3", dt.float8_e5m2: "e5m2"}
_MAX_SIDE = 2**31 - 2**16  # tile coordinates are 32-bit
_LEAST_SPLIT = 1024  # a shorter part of K would not pay for the second kernel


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


class _Sides:
    """The product in the kernels' terms: `lhs` (rows x K) times `rhs` (columns x K)."""

    def __init__(self, matrices: Matrices, a: DType, b: DType, swapped: bool) -> None:
        self.matrices, self.swapped = matrices, swapped
        batch, strides = matrices.batch.strides, matrices.strides
        pairs = [
            (matrices.m, strides["a"][0], batch["a"], a),
            (matrices.n, strides["b"][1], batch["b"], b),
        ]
        self.counts, self.pitches, self.batch_steps, self.dtypes = zip(
            *(pairs[::-1] if swapped else pairs), strict=True
        )

    def _factor_forms(self) -> tuple[tuple[str, bool, int], ...]:
        """Whether each varies by row, and by column: not (0), contiguously (1) or strided (2)."""
        strides = [(name, *self.matrices.strides[name]) for name in self.matrices.factors]
        return tuple((name, row != 0, step if step in (0, 1) else 2) for name, row, step in strides)

    def kernel(self, file: str, out: DType, ports: list[Port], scaled: bool, **rest: Any) -> Kernel:
        """What the kernels that include `fp8_epilogue.cuh` have in common."""
        matrices = self.matrices
        units = rest.pop("batch_units", (1, 1))
        steps = (
            tuple(s // unit for s in each)
            for each, unit in zip(self.batch_steps, units, strict=True)
        )
        batch = {**matrices.batch.strides, **dict(zip(("lhs", "rhs"), steps, strict=True))}
        fields = dict(
            zip(
                ("rows", "columns", "lhs_pitch", "rhs_pitch"),
                self.counts + self.pitches,
                strict=True,
            )
        )
        return Kernel(
            file,
            [Port("out", out, writes=True), *ports, *(matrices.factor_ports() if scaled else ())],
            fields={**matrices.fields(), **fields, **rest.pop("fields")},
            walks={"batch": Walk(matrices.batch.shape, batch)},
            functions={
                "encode": encoder(dt.float32, out),
                **(matrices.factor_functions() if scaled else {}),
            },
            slots={
                "swapped": self.swapped,
                "factors": self._factor_forms() if scaled else (),
                "lhs_format": _FORMATS[self.dtypes[0]],
                "rhs_format": _FORMATS[self.dtypes[1]],
                **rest.pop("slots", {}),
            },
            wide=True,
            early_start=True,
            **rest,
        )

    def mapper(self, side: int, tile_rows: int) -> tuple[Callable[[int], Any], int]:
        """A side's tensor map, and the stride of the one axis that stands for all batch axes."""
        steps, shape = self.batch_steps[side], self.matrices.batch.shape
        unit = math.gcd(*steps) or ALIGNMENT
        count = sum((size - 1) * step for size, step in zip(shape, steps, strict=True)) // unit + 1
        sizes = (self.matrices.k, self.counts[side], count)
        return tensor_map.tile_mapper(
            1, sizes, (self.pitches[side] or ALIGNMENT, unit), tile_rows
        ), unit


def _plan_multiply(
    call: Call, sides: _Sides, tiling: Tiling, splits: int, span: int
) -> Callable[..., object]:
    """The launch that takes the result (or the parts of a split), `lhs`, `rhs` and the factors."""
    runtime, matrices, fast = call.runtime, sides.matrices, call.params["fast_accum"]
    out = call.result.dtype if splits == 1 else dt.float32
    row_tiles = ceil_div(sides.counts[0], tiling.rows * tiling.cluster)
    column_tiles = ceil_div(sides.counts[1], tiling.columns)
    items = splits * matrices.batch.size * row_tiles * column_tiles
    fields = {"row_tiles": row_tiles, "column_tiles": column_tiles, "span": span}
    ports = [Port("lhs", dt.uint8), Port("rhs", dt.uint8)]
    common = {"threads": tiling.threads, "shared_bytes": tiling.shared_bytes, "fields": fields}
    if tiling.file != "fp8_wgmma":
        slots = {
            "fast": fast,
            "rows": tiling.rows,
            "columns": tiling.columns,
            "stages": tiling.stages,
        }
        kernel = sides.kernel(
            tiling.file, out, ports, splits == 1, groups=items, slots=slots, **common
        )
        return runtime.prepare(kernel)  # type: ignore[no-any-return]

    buffered = tiling.buffered and splits == 1
    lhs_map, lhs_unit = sides.mapper(0, tiling.rows)
    rhs_map, rhs_unit = sides.mapper(1, tiling.columns // tiling.cluster)
    row_bytes = matrices.n * out.itemsize
    out_sizes = (matrices.n, matrices.m, matrices.batch.size)
    out_map = tensor_map.tile_mapper(
        out.itemsize, out_sizes, (row_bytes, matrices.m * row_bytes), 16
    )
    ports += [
        Port(f"{name}_tiles", dt.uint8, "tiles") for name in ("lhs", "rhs", "out")[: 2 + buffered]
    ]
    fields |= {"items": items, "prefetch": tiling.prefetch}
    slots = {
        "fast": fast,
        "warpgroups": tiling.rows // 64,
        "columns": tiling.columns,
        "slice": tiling.columns if fast else min(tiling.columns, 128),
        "stages": tiling.stages,
        "cluster": tiling.cluster,
        "buffered": buffered,
        "resident": tiling.resident,
        "streams": tiling.streams,
    }
    groups = min(items, runtime.processors * tiling.resident // tiling.cluster) * tiling.cluster
    run = runtime.prepare(
        sides.kernel(
            tiling.file,
            out,
            ports,
            splits == 1,
            groups=groups,
            slots=slots,
            batch_units=(lhs_unit, rhs_unit),
            **common,
        )
    )

    def launch(target: Tensor, lhs: Tensor, rhs: Tensor, *factors: Any) -> None:
        maps = [lhs_map(lhs._data), rhs_map(rhs._data)]
        if buffered:
            maps.append(out_map(target._data))
        run(target, lhs, rhs, *maps, *factors)

    return launch


def _plan_split(call: Call, sides: _Sides, multiply: Callable[..., object], splits: int) -> Launch:
    runtime, size = call.runtime, call.result.size
    parts = make_spec(runtime, dt.float32, (splits, size))
    upright = _Sides(sides.matrices, *sides.dtypes, swapped=False)
    finish = runtime.prepare(
        upright.kernel(
            "fp8_finish",
            call.result.dtype,
            [Port("parts", dt.float32)],
            scaled=True,
            groups=ceil_div(size, THREADS),
            fields={"splits": splits, "row_tiles": 0, "column_tiles": 0, "span": 0},
        )
    )

    def launch(out: Tensor, lhs: Tensor, rhs: Tensor, *factors: Any) -> None:
        workspace = runtime.empty(parts)
        multiply(workspace, lhs, rhs)
        finish(out, workspace, *factors)

    return launch


@planner("matmul_fp8", "cuda", dtypes=dt.FP8)
def plan_fp8(call: Call) -> Launch:
    runtime, (a, b) = call.runtime, call.operands[:2]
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
    swapped = fp8_tiling.swaps(m, n)
    sides = _Sides(matrices, a.dtype, b.dtype, swapped)
    aligned_out = not swapped and n * call.result.dtype.itemsize % ALIGNMENT == 0
    tiling = fp8_tiling.choose(
        *sides.counts, batches, aligned_out, runtime.generation, runtime.processors
    )
    tiles = (
        batches * ceil_div(sides.counts[0], tiling.rows) * ceil_div(sides.counts[1], tiling.columns)
    )
    splits, span = matrices.split_k(
        tiles, runtime.processors * tiling.resident, _LEAST_SPLIT, k, DEPTH
    )
    multiply = _plan_multiply(call, sides, tiling, splits, span)
    run = multiply if splits == 1 else _plan_split(call, sides, multiply, splits)

    def launch(out: Tensor, left: Tensor, right: Tensor, *factors: Any) -> None:
        left, right = stage_a(left) if stage_a else left, stage_b(right) if stage_b else right
        operands = (right, left) if swapped else (left, right)
        run(out, *operands, *[factor for factor in factors if factor is not None])

    return launch
