"""Plans `quant.linear` on the tensor cores, and leaves odd shapes to the general kernels."""

import dataclasses
import math
from typing import Any

import numpy as np

from numrpy import dtypes as dt
from numrpy.backends.cuda import fp8, quant_tiling, tensor_map
from numrpy.backends.cuda.cublas import plan_gemm
from numrpy.backends.cuda.problem import (
    MAX_SIDE,
    Problem,
    Side,
    persistent_groups,
    plan_in_splits,
    plan_sum,
)
from numrpy.backends.cuda.quant_tiling import FewRows, ManyRows
from numrpy.backends.gpu.kernel import WARP, Port, Walk
from numrpy.backends.gpu.product import Matrices
from numrpy.backends.gpu.quant_linear import chunked_operands, plan_linear, prepare_linear
from numrpy.core.dispatch import planner
from numrpy.core.op import Call, Launch, WithWorkspace
from numrpy.core.spec import ALIGNMENT, make_spec
from numrpy.core.tensor import Tensor
from numrpy.dtypes import DType
from numrpy.layout import ceil_div
from numrpy.quant.decode import dequantize_op
from numrpy.quant.formats import ACTIVATION_BLOCK, FP8_DTYPES, Weight

__all__: list[str] = []

_MOST_GENERAL_ROWS = 64  # up to it, no dequantized copy is made whatever the shape
_MOST_UNTILED_ROWS = 8
_MOST_TILED_K = 2**15  # a tile's sums are longer than a team's, and would lose more
_MOST_MMA_ROWS = 192  # past it, unpacking the weight once for cuBLAS is faster than mma.sync,
_MOST_WGMMA_ROWS = 768  # and past this one than wgmma, unless unpacking costs that almost nothing
_HALVES = {dt.float16: "f16", dt.bfloat16: "bf16"}


def _matrices(call: Call) -> Matrices:
    (m, n), k, bias = call.result.shape, call.params["weight"].k, call.operands[-1]
    strides = {"out": (n, 1), "a": (k, 1), "b": (1, k), "bias": (0, 1)}
    batch = Walk((1,), dict.fromkeys(strides, (0,)))
    return Matrices(batch, m, k, n, strides, {} if bias is None else {"bias": bias})


def _reordered(launch: Launch, positions: list[int]) -> Launch:
    """`launch`, taking the op's operands at these positions."""
    if isinstance(launch, WithWorkspace):
        inner = launch.launch
        return WithWorkspace(
            launch.workspace,
            lambda workspace, out, *args: inner(workspace, out, *[args[i] for i in positions]),
        )
    return lambda out, *args: launch(out, *[args[i] for i in positions])


def _present(call: Call, first: int) -> list[int]:
    return [i for i, spec in enumerate(call.operands) if i >= first and spec is not None]


def _plan_blockwise(call: Call) -> Launch | None:
    """FP8 input times an FP8 weight whose blocks are also 128 long."""
    weight, (x, _, data, *_) = call.params["weight"], call.operands
    lines, length = weight.block
    if (
        weight.k % ALIGNMENT
        or min(length, weight.k) != min(ACTIVATION_BLOCK, weight.k)
        or (lines % 128 and lines < weight.n)
        or max(x.shape[0], weight.n) * ceil_div(weight.k, ACTIVATION_BLOCK) > MAX_SIDE
    ):
        return None
    summing = fp8.Summing(block_lines=min(lines, weight.n))
    launch, swapped = fp8.plan_product(
        call.runtime, _matrices(call), x.dtype, data.dtype, call.result.dtype, summing
    )
    return _reordered(launch, ([2, 0, 3, 1] if swapped else [0, 2, 1, 3]) + _present(call, 4))


def _granule(weight: Weight) -> int:
    """The longest run of k, up to 64, that never crosses the end of a block or of a row."""
    length = weight.block[1] if isinstance(weight.block, tuple) else weight.block
    return math.gcd(64, weight.k, length if length < weight.k or weight.format == "nf4" else 0)


def _scale_fields(weight: Weight) -> dict[str, int]:
    if isinstance(weight.block, tuple):
        lines, length = min(weight.block[0], weight.n), min(weight.block[1], weight.k)
        return {
            "block_rows": lines,
            "block_columns": length,
            "scale_pitch": ceil_div(weight.k, length),
        }
    offset = int(np.float32(weight.nested_offset).view(np.uint32))
    shift = (weight.block // _granule(weight)).bit_length() - 1
    return {"block_shift": shift, "nested_offset": offset}


def _is_prescaled(weight: Weight, dtype: DType) -> bool:
    """Whether the scales multiply the codes exactly in the input's dtype."""
    return weight.format == "mxfp4" and dtype == dt.bfloat16


def _wgmma_rows(weight: Weight, dtype: DType) -> range:
    """That kernel rounds each weight to the input's dtype, so it starts later where that loses."""
    if _is_prescaled(weight, dtype):
        return range(33, MAX_SIDE)
    most_few = _MOST_MMA_ROWS if weight.format in FP8_DTYPES or dtype == dt.float16 else 32
    return range(most_few + 1, _MOST_WGMMA_ROWS + 1)


def _shared_limit(runtime: Any) -> int:
    return min(map(quant_tiling.shared_limit, (runtime.generation, runtime.capability)))


def _fused_tiling(call: Call) -> FewRows | ManyRows | None:
    runtime, weight, x = call.runtime, call.params["weight"], call.operands[0]
    if x.dtype not in _HALVES or _granule(weight) < 32 or weight.n * weight.k // 32 > MAX_SIDE:
        return None
    (m, n), nibbles = call.result.shape, weight.format not in FP8_DTYPES
    if runtime.generation == 90 and m in _wgmma_rows(weight, x.dtype):
        return quant_tiling.many_rows(n, m, nibbles, runtime.processors)
    if m <= _MOST_MMA_ROWS:
        return quant_tiling.few_rows(n, m, nibbles, _shared_limit(runtime), runtime.processors)
    return None


def _plan_fused(call: Call, tiling: FewRows | ManyRows) -> Launch:
    runtime, weight, (x, _, data, *parts, _) = call.runtime, call.params["weight"], call.operands
    matrices, nibbles, tma = _matrices(call), tiling.nibbles, runtime.generation == 90
    m, k, n, cluster = matrices.m, matrices.k, matrices.n, tiling.cluster
    row_tiles, column_tiles = ceil_div(n, tiling.rows * cluster), ceil_div(m, tiling.columns)
    splits, span = matrices.split_k(
        row_tiles * column_tiles * cluster, runtime.processors, tiling.least_split, k, tiling.depth
    )
    items = row_tiles * column_tiles * splits
    names = ("scales", "table", "nested_scales", "nested_table")
    ports = [Port("lhs", dt.uint8), Port("rhs", dt.uint8)]
    ports += [Port(f"{side}_tiles", dt.uint8, "tiles") for side in ("lhs", "rhs") if tma]
    dtypes = {name: spec.dtype for name, spec in zip(names, parts, strict=True) if spec}
    granule, prescaled = _granule(weight), _is_prescaled(weight, x.dtype)
    if prescaled and k % 64 == 0 and parts[0].aligned:  # two scales are read as one
        granule, dtypes["scales"] = 64, dt.uint16
    ports += [Port(name, dtype) for name, dtype in dtypes.items()]
    fields = {
        "row_tiles": row_tiles,
        "column_tiles": column_tiles,
        "items": items,
        **_scale_fields(weight),
    }
    slots = {
        **tiling.slots(_HALVES[x.dtype]),
        "code": weight.format.removeprefix("fp8_"),
        "half": _HALVES[x.dtype],
        "granule": granule,
        "prescaled": prescaled,
        "nested": parts[-1] is not None,
    }

    def plan(problem: Problem) -> Launch:
        kernel = problem.kernel(tiling.file, ports, fields, slots)
        is_persistent = isinstance(tiling, ManyRows)
        kernel.groups = (
            persistent_groups(items, tiling, runtime.processors) if is_persistent else items
        )
        kernel.threads, kernel.shared_bytes = tiling.threads, tiling.shared_bytes
        run: Launch = runtime.prepare(kernel)
        if not tma:
            return run
        boxes = tiling.rows, tiling.columns // cluster
        lhs_map, rhs_map = (
            tensor_map.tile_mapper(
                runtime, 1, (side.pitch, side.lines, 1), (side.pitch, ALIGNMENT), lines
            )
            for side, lines in zip(sides, boxes, strict=True)
        )
        return lambda out, lhs, rhs, *rest: run(
            out, lhs, rhs, lhs_map(lhs._data), rhs_map(rhs._data), *rest
        )

    sides = Side(data.dtype, n, k // 2 if nibbles else k), Side(x.dtype, m, 2 * k)
    problem = Problem(matrices, *sides, True, call.result.dtype, splits, span)
    return _reordered(plan_in_splits(runtime, problem, plan), [2, 0, *_present(call, 3)])


def _plan_unpacked(call: Call) -> Launch:
    """Dequantize to the dtype of `x`, and call cuBLAS."""
    runtime, weight, (x, _, *parts, bias) = call.runtime, call.params["weight"], call.operands
    unpack = dequantize_op.prepare(runtime, *parts, weight=weight, dtype=x.dtype)
    unpacked = make_spec(runtime, x.dtype, (weight.n, weight.k))
    transposed = make_spec(runtime, x.dtype, (weight.k, weight.n), (1, weight.k))
    workspace, finish = [unpacked], None
    if bias is not None or call.result.dtype not in (x.dtype, dt.float32):
        # The sums stay in float32, so that the result is still rounded only once.
        sides = Side(x.dtype, x.shape[0], 0), Side(x.dtype, weight.n, 0)
        _, finish = plan_sum(runtime, Problem(_matrices(call), *sides, False, call.result.dtype))
        workspace.append(make_spec(runtime, dt.float32, call.result.shape))
    result = workspace[-1] if finish else call.result
    multiply = plan_gemm(dataclasses.replace(call, operands=(x, transposed), result=result))

    def launch(scratch: list[Tensor], out: Tensor, rows: Tensor, _: None, *rest: Any) -> None:
        unpack(scratch[0], *rest[:-1])
        multiply(scratch[-1] if finish else out, rows, runtime.view(scratch[0], transposed, 0))
        if finish:
            finish(out, scratch[-1], *rest[-1:] * (bias is not None))

    return WithWorkspace(tuple(workspace), launch)


def _plan_general(call: Call) -> Launch:
    """Without tensor cores, for any format, shape and alignment."""
    runtime, (m, n), k = call.runtime, call.result.shape, call.params["weight"].k
    if m <= _MOST_UNTILED_ROWS or k > _MOST_TILED_K:
        return plan_linear(call)
    tiling = quant_tiling.widened(m, k, n, _shared_limit(runtime), runtime.processors)
    rows, columns, warps = tiling
    return prepare_linear(
        call,
        "linear_tiled",
        *chunked_operands(call),
        (rows, columns),
        WARP * warps,
        tiling.shared_bytes,
        rows=rows,
        columns=columns,
    )


@planner("linear", "cuda")
def plan_tensor_cores(call: Call) -> Launch:
    x, x_scales, data, *_ = call.operands
    m, k = x.shape
    if k == 0 or max(m, 2 * k, call.result.shape[1]) > MAX_SIDE:
        return plan_linear(call)
    if x_scales is not None:
        return (data.aligned and _plan_blockwise(call)) or _plan_general(call)
    if data.aligned and (tiling := _fused_tiling(call)):
        return _plan_fused(call, tiling)
    return _plan_general(call) if m <= _MOST_GENERAL_ROWS else _plan_unpacked(call)
