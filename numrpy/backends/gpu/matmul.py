"""Plans the tiled matrix product that needs no tensor cores, and the cases it does not suit."""

from collections.abc import Sequence
from typing import Any

from numrpy import dtypes as dt
from numrpy.backends.gpu import tiles
from numrpy.backends.gpu.kernel import BACKENDS, Kernel, Port, lane_port, needs_wide_index
from numrpy.backends.gpu.product import Matrices, decoder, encoder
from numrpy.backends.gpu.tiles import Tile, Tiling
from numrpy.core.dispatch import OPS, planner
from numrpy.core.op import Call, Launch, Op
from numrpy.core.spec import Spec, make_spec
from numrpy.core.tensor import Tensor
from numrpy.dtypes import DType
from numrpy.layout import ceil_div
from numrpy.ops import reductions
from numrpy.ops.casting import assign
from numrpy.ops.mapping import UNCHANGED, Elementwise
from numrpy.ops.matmul import matmul, product_of
from numrpy.scalar import codec

__all__: list[str] = []

_THIN = 4  # with no more rows or columns than this, most of a tile would be padding
_LARGE_SIDE, _LARGE_K = 1024, 256  # of a matrix that is worth that padding, on WebGPU

_scale_and_bias = Elementwise(
    "_scale_and_bias",
    UNCHANGED._replace(operand=lambda dtype, defaults: dt.float32),
    lambda total, scale_a, scale_b, bias: total * scale_a * scale_b + bias,
    f=lambda total, scale_a, scale_b, bias: total * scale_a * scale_b + bias,
)


def _finish(out: Tensor, total: Tensor, factors: tuple[Any, ...]) -> None:
    """Store the unrounded sums `total`, of shape `[*batch, m, n]`."""
    target = out.reshape(total.shape)
    if any(factor is not None for factor in factors):
        neutral = zip(factors, (1.0, 1.0, -0.0), strict=True)
        total = _scale_and_bias(total, *(n if x is None else x for x, n in neutral), out=total)
    assign(target, total)


def _plan_reduction(op: Op, specs: Sequence[Spec], axis: int, dtype: DType) -> tuple[Spec, Launch]:
    """The result's spec, and a launch that takes any tensors that start where those specs would."""
    runtime, params = specs[0].runtime, {"axis": axis, "keepdims": False, "dtype": dtype}
    result = op.rule(runtime, *specs, **params).result
    run, layouts = op.prepare(runtime, *specs, **params), (result, *specs)

    def launch(*tensors: Tensor) -> None:
        run(*[runtime.view(x, spec, x._offset) for x, spec in zip(tensors, layouts, strict=True)])

    return result, launch


def _plan_dots(call: Call) -> Launch:
    """Each element as one reduction, which reads at full bandwidth and splits a long K."""
    runtime, product = call.runtime, product_of(call.op.name, *call.operands[:2])
    *a_batch, a_row, a_k = product.a_strides
    *b_batch, b_k, b_column = product.b_strides
    layouts = (*a_batch, a_row, 0, a_k), (*b_batch, 0, b_column, b_k)
    specs = [
        make_spec(runtime, x.dtype, (*product.shape, product.k), strides, aligned=x.aligned)
        for x, strides in zip(call.operands, layouts, strict=False)
    ]
    if all(factor is None for factor in call.operands[2:]):
        _, direct = _plan_reduction(reductions.dot, specs, -1, call.result.dtype)
        return lambda out, a, b, *absent: direct(out, a, b)
    totals, run = _plan_reduction(reductions.dot, specs, -1, dt.float32)

    def launch(out: Tensor, a: Tensor, b: Tensor, *factors: Any) -> None:
        total = runtime.empty(totals)
        run(total, a, b)
        _finish(out, total, factors)

    return launch


def _plan_complex(call: Call) -> Launch:
    def launch(out: Tensor, a: Tensor, b: Tensor) -> None:
        a, b = (x.astype(out.dtype, copy=False) for x in (a, b))
        assign(out.real, matmul(a.real, b.real) - matmul(a.imag, b.imag))
        assign(out.imag, matmul(a.real, b.imag) + matmul(a.imag, b.real))

    return launch


def _operand_port(name: str, spec: Spec, matrices: Matrices) -> tuple[Port, int, bool]:
    """The port, the step of its lanes, and whether they run along K: the faster axis in memory."""
    row, column = matrices.strides[name]
    outer, depth = (row, column) if name == "a" else (column, row)
    along_k = 0 < abs(depth) < abs(outer) or outer == 0
    step, other = (depth, outer) if along_k else (outer, depth)
    return lane_port(name, spec, 4, step, (other, *matrices.batch.strides[name])), step, along_k


def _tiling(runtime: Any, matrices: Matrices, working: DType) -> Tiling:
    m, n, batches, is_wide = matrices.m, matrices.n, matrices.batch.size, working in dt.WIDE
    if runtime.backend == "webgpu":
        size = (m, matrices.k, n)
        return tiles.quickest(size, runtime.resident_groups, batches=batches, is_wide=is_wide)
    # CUDA's kernel has the two largest tiles alone.
    is_plenty = batches * Tile(128, 128).covering(m, n) >= runtime.resident_groups // 8
    tile = Tile(128, 128) if is_plenty and min(m, n) > 64 and not is_wide else Tile(64, 64)
    count = batches * tile.covering(m, n)
    least = 512 if count > 1 else 128  # a lone tile's parts are few to add
    capacity = runtime.resident_groups // (4 if min(m, n) > 32 else 1)  # thin tiles mostly wait
    return Tiling(tile, *matrices.split_k(count, capacity, least, tiles.MAX_SPAN, 32))


def _plan_tiles(call: Call, matrices: Matrices, working: DType) -> Launch:
    runtime, (a, b), n = call.runtime, call.operands[:2], matrices.n
    tile, splits, span = _tiling(runtime, matrices, working)
    tiles_m, tiles_n = ceil_div(matrices.m, tile.rows), ceil_div(n, tile.columns)
    shape = product_of(call.op.name, a, b).shape
    target = call.result if splits == 1 else make_spec(runtime, working, (splits, *shape))
    matrices = matrices if splits == 1 else matrices.without_epilogue()
    (a_port, a_step, a_along_k), (b_port, b_step, b_along_k) = (
        _operand_port("a", a, matrices),
        _operand_port("b", b, matrices),
    )
    out_port = lane_port("out", target, 4, 1, (n,), writes=True)
    run = runtime.prepare(
        Kernel(
            "matmul",
            [out_port, a_port, b_port, *matrices.factor_ports()],
            matrices.batch.size * tiles_m * tiles_n * splits,
            {
                **matrices.fields(),
                "tiles_m": tiles_m,
                "tiles_n": tiles_n,
                "splits": splits,
                "span": span,
                "out_step": 1,
                "a_step": a_step,
                "b_step": b_step,
            },
            {"batch": matrices.batch},
            {
                "value_a": decoder(a.dtype, working),
                "value_b": decoder(b.dtype, working),
                "encode": encoder(working, target.dtype),
                **matrices.factor_functions(working),
            },
            {
                "number": codec.value_type(working),
                "tile": tile,
                "along_k": (a_along_k, b_along_k),
                "turns": (
                    a_along_k and a_port.access == "pack",
                    b_along_k and b_port.access == "pack",
                ),
                "epilogue": matrices.epilogue,
            },
            wide=needs_wide_index(target, *call.operands),
        )
    )

    if splits == 1:
        return lambda out, left, right, *factors: run(
            out, left, right, *[factor for factor in factors if factor is not None]
        )
    totals, add_up = _plan_reduction(OPS["sum"], [target], 0, working)
    is_plain = call.result.dtype == working and all(x is None for x in call.operands[2:])

    def launch(out: Tensor, left: Tensor, right: Tensor, *factors: Any) -> None:
        parts, total = runtime.empty(target), out if is_plain else runtime.empty(totals)
        run(parts, left, right)
        add_up(total, parts)
        if not is_plain:
            _finish(out, total, factors)

    return launch


def _is_thin(runtime: Any, matrices: Matrices) -> bool:
    (short, long), k = sorted((matrices.m, matrices.n)), matrices.k
    if runtime.backend == "webgpu" and long >= _LARGE_SIDE and k >= _LARGE_K:
        return short == 1  # dots would read the large matrix once for each row of the other
    return short <= _THIN or short * long <= 128 or k == 0


def plan_in_one_launch(call: Call) -> Launch | None:
    """A float product with its whole epilogue, unless it is too thin for tiles or must be split."""
    matrices, working = Matrices.of(call, *call.operands[:2]), dt.working_dtype(call.result.dtype)
    if _is_thin(call.runtime, matrices) or _tiling(call.runtime, matrices, working).splits > 1:
        return None
    return _plan_tiles(call, matrices, working)


@planner("matmul", *BACKENDS)
@planner("matmul_fp8", "webgpu", dtypes=dt.FP8)
def plan_matmul(call: Call) -> Launch:
    matrices, dtype = Matrices.of(call, *call.operands[:2]), call.result.dtype
    if _is_thin(call.runtime, matrices):
        return _plan_dots(call)
    if dtype in dt.COMPLEX:
        return _plan_complex(call)
    # Small integers wrap alike in 32 bits, and a sum of bools is true where it is not 0.
    small_integer = dt.kind(dtype) in "biu" and dtype.itemsize < 4
    return _plan_tiles(call, matrices, dt.int32 if small_integer else dt.working_dtype(dtype))
