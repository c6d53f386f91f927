"""Plans products of sparse and dense tensors, split evenly whatever the rows' lengths.

The *path* of a pattern lists each row's entries and then the row's end. A `Schedule` cuts it into
tiles of about equal length. A row that is cut leaves a part of its sum in each of its tiles, and a
second launch adds those in a fixed order, so a product is the same from run to run.

CUDA uses these too. cuSPARSE is about as fast on random columns and slower on banded matrices, and
it trusts the indices.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, lru_cache, partial
from typing import Any, NamedTuple

from numrpy import dtypes as dt
from numrpy.backends.gpu.kernel import BACKENDS, THREADS, Kernel, Port, lane_port, needs_wide_index
from numrpy.core.dispatch import planner
from numrpy.core.op import Allocating, Call, Launch
from numrpy.core.routine import driver
from numrpy.core.spec import Spec, make_spec
from numrpy.core.tensor import Tensor
from numrpy.layout import ceil_div, next_power_of_two
from numrpy.ops.casting import ascontiguousarray
from numrpy.ops.creation import arange
from numrpy.ops.gather import take
from numrpy.ops.joining import stack
from numrpy.ops.searching import searchsorted
from numrpy.ops.selection import minimum, where
from numrpy.scalar import reducers
from numrpy.scalar.ir import U32
from numrpy.sparse import ops
from numrpy.sparse.structure import Pattern

__all__: list[str] = []

# The entries of each thread, by the bytes of a sum. An odd count spreads a thread's neighbouring
# entries over the banks of shared memory, of which WebGPU promises 16 KiB.
_VECTOR_ITEMS = {"cuda": {4: 11, 8: 11, 16: 5}, "webgpu": {4: 11, 8: 7, 16: 5}}
_VECTOR_THREADS = 128
_VECTOR_SLACK = 64
_MOST_TILES = 2**18  # of a product with a matrix, which bounds the passes over a cut row's parts
_SPARE_PARTS = 2**24  # sums of cut rows that any product may hold
_LONGEST_STRIDE = 4096  # that is taken to save memory, which bounds a thread's passes
_TEAM = 8  # threads for one entry of a sampled product


class Schedule(NamedTuple):
    starts: Tensor  # [tiles + 1, 2]: the row and the entry that each tile starts at
    has_long_rows: bool  # longer than the slack, so that they may be cut
    cut_rows: Tensor | None


def _schedule(pattern: Pattern, stride: int, slack: int) -> Schedule:
    """A cut every `stride` steps, which moves back to its row's start if that is within `slack`."""
    count = partial(arange, dtype=pattern.dtype, device=pattern.device)
    length = pattern.shape[0] + pattern.nnz
    row_steps = pattern.indptr + count(pattern.shape[0] + 1)
    cuts = minimum(count(ceil_div(length, stride) + 1) * stride, length)
    rows = searchsorted(row_steps[1:], cuts, side="right").astype(pattern.dtype)
    depths = cuts - take(row_steps, rows)
    is_inside = depths > slack
    entries = take(pattern.indptr, rows) + where(is_inside, depths, 0)
    starts = stack([rows, entries], axis=1)
    if pattern.longest_row <= slack:
        return Schedule(starts, False, None)
    cut_rows = rows[is_inside & (depths <= slack + stride)]  # at each one's first cut
    return Schedule(starts, True, cut_rows if cut_rows.size else None)


def summing(call: Call, first: Spec, second: Spec) -> tuple[dict[str, Any], dict[str, Any]]:
    """The functions and slots of a kernel that sums products of these two operands' elements."""
    working = dt.working_dtype(call.dtype)
    traced = reducers.trace(reducers.DOT, (first.dtype, second.dtype), working, call.dtype, U32)
    return traced._asdict(), {
        "state": traced.identity.result,
        "long_indices": call.operands[1].dtype == dt.int64,
        "long_sums": reducers.divisor_dtype(working) == dt.float64,
    }


def _with_rows_contiguous(op: Callable[..., Tensor]) -> Allocating:
    return Allocating(lambda *xs: op(*xs[:2], *map(ascontiguousarray, xs[2:])))


def _is_by_columns(x: Spec) -> bool:
    return x.ndim == 2 and x.shape[1] > 1 and abs(x.strides[1]) > 1 and not x.contiguous


def _lanes(call: Call, *matrices: Spec) -> int:
    fits = all(x.dtype.itemsize <= 4 for x in matrices)
    return 4 if fits else 2 if call.runtime.backend == "cuda" else 1


def row_port(name: str, x: Spec, lanes: int, *, writes: bool = False) -> Port:
    return lane_port(name, x, lanes, x.strides[1], x.strides[:1], writes=writes)


class _Tiling(NamedTuple):
    """How a product cuts the path, and its kernel with only the ports of `out` and `x`."""

    stride: int
    slack: int
    kernel: Kernel


def _vector_tiling(call: Call, length: int) -> _Tiling:
    items = _VECTOR_ITEMS[call.runtime.backend][_sum_bytes(call)]
    stride = _VECTOR_THREADS * items - _VECTOR_SLACK
    kernel = Kernel(
        "sparse_vector",
        [Port("out", call.dtype, writes=True), Port("x", call.operands[3].dtype)],
        ceil_div(length, stride),
        slots={"items": items},
        threads=_VECTOR_THREADS,
    )
    return _Tiling(stride, _VECTOR_SLACK, kernel)


def _matrix_tiling(call: Call, length: int) -> _Tiling:
    x, result = call.operands[3], call.result
    lanes = _lanes(call, x, result)
    chunks = ceil_div(result.shape[1], lanes)
    filling = length * chunks // (4 * call.runtime.resident_groups * THREADS)
    # A tile's parts are two rows of the result, so a wide product takes longer tiles.
    frugal = 2 * length * result.shape[1] // max(_SPARE_PARTS, x.size + result.size)
    least = max(16, min(frugal, _LONGEST_STRIDE), ceil_div(length, _MOST_TILES))
    stride = next_power_of_two(max(min(filling, 128), least))
    kernel = Kernel(
        "sparse_matrix",
        [row_port("out", result, lanes, writes=True), row_port("x", x, lanes)],
        ceil_div(ceil_div(length, stride) * chunks, THREADS),
        {"chunks": chunks, "out_step": 1, "x_step": x.strides[1]},
        slots={"lanes": lanes},
    )
    return _Tiling(stride, stride, kernel)


def _sum_bytes(call: Call) -> int:
    return max(dt.working_dtype(call.dtype).itemsize, 4)


@planner(ops.product.name, *BACKENDS)
def plan_product(call: Call) -> Launch | Allocating:
    runtime, (indptr, indices, data, x), result = call.runtime, call.operands, call.result
    if _is_by_columns(x):
        return _with_rows_contiguous(ops.product)
    (rows, width), columns = (*result.shape, 1)[:2], x.shape[0]
    runtime.check_index_range("sparse.matmul", length := rows + indices.size)
    stride, slack, tiled = (_vector_tiling if width == 1 else _matrix_tiling)(call, length)
    tiles, side = ceil_div(length, stride), min(next_power_of_two(width), 32)
    fields = {"rows": rows, "columns": columns, "nnz": indices.size, "width": width}
    fields |= {"tiles": tiles, "stride": stride, "side": side, "blocks": ceil_div(width, side)}
    fields |= {"data_along": data.strides[0], "x_along": x.strides[0], **tiled.fields}
    parts = make_spec(runtime, dt.uint8, (2 * tiles * width * _sum_bytes(call),))
    functions, slots = summing(call, data, x)
    wide = indices.dtype == dt.int64 or needs_wide_index(result, x, data, parts)
    common = replace(tiled, fields=fields, functions=functions, slots=slots, wide=wide)
    starts, pointers, cut_rows = (Port(n, indptr.dtype) for n in ("starts", "indptr", "cut_rows"))
    inputs = [starts, pointers, Port("indices", indices.dtype), Port("data", data.dtype)]
    sums = Port("parts", dt.uint8, record=slots["state"])

    @cache
    def multiply(long_rows: bool) -> Any:
        ports = [*tiled.ports, *inputs, *[sums._replace(writes=True)] * long_rows]
        own = slots | {"long_rows": long_rows, **tiled.slots}
        return runtime.prepare(replace(common, ports=ports, slots=own))

    @lru_cache(16)
    def join(count: int) -> Any:
        kernel = replace(
            common,
            file="sparse_join",
            ports=[Port("out", result.dtype, writes=True), sums, pointers, cut_rows],
            groups=count * fields["blocks"],
            fields=fields | {"count": count},
            threads=64 if width == 1 else THREADS,
        )
        return runtime.prepare(kernel)

    def launch(out: Tensor, indptr: Tensor, indices: Tensor, data: Tensor, x: Tensor) -> None:
        pattern = Pattern.of(indptr, indices, columns)
        schedule = pattern.remembered((stride, slack), lambda: _schedule(pattern, stride, slack))
        extra = [runtime.empty(parts)] if schedule.has_long_rows else []
        multiply(schedule.has_long_rows)(out, x, schedule.starts, indptr, indices, data, *extra)
        if schedule.cut_rows is not None:
            join(schedule.cut_rows.size)(out, *extra, indptr, schedule.cut_rows)

    return launch


@driver(ops.transposed_product.name, *BACKENDS)
def transposed_product(
    indptr: Tensor, indices: Tensor, data: Tensor, x: Tensor, *, columns: int
) -> Tensor:
    """By the pattern's remembered transpose: atomics would sum in another order each time."""
    turned = Pattern.of(indptr, indices, columns).transposed()
    return ops.product(turned.structure.indptr, turned.structure.indices, turned.values(data), x)


@planner(ops.sampled_product.name, *BACKENDS)
def plan_sampled_product(call: Call) -> Launch | Allocating:
    runtime, (_, indices, left, right), result = call.runtime, call.operands, call.result
    if _is_by_columns(left) or _is_by_columns(right):
        return _with_rows_contiguous(ops.sampled_product)
    (functions, slots), width = summing(call, left, right), (*left.shape, 1)[1]
    fields = {"nnz": result.size, "rows": left.shape[0], "columns": right.shape[0], "width": width}
    fields |= {"left_along": left.strides[0], "right_along": right.strides[0]}
    ports = [Port("out", result.dtype, writes=True)]
    ports += [Port("rows_of", indices.dtype), Port("indices", indices.dtype)]
    if width > 1:
        lanes = _lanes(call, left, right)
        ports += [row_port("left", left, lanes), row_port("right", right, lanes)]
        fields |= {"left_step": left.strides[1], "right_step": right.strides[1]}
    else:
        lanes = 1
        fields |= {"left_step": 0, "right_step": 0}
        ports += [Port("left", left.dtype), Port("right", right.dtype)]
    chunks = max(ceil_div(width, lanes), 1)
    team = min(next_power_of_two(chunks), _TEAM if chunks <= 1024 else THREADS)
    kernel = Kernel(
        "sparse_sampled",
        ports,
        ceil_div(result.size, THREADS // team),
        fields | {"team": team},
        functions=functions,
        slots=slots | {"lanes": lanes},
        wide=indices.dtype == dt.int64 or needs_wide_index(left, right),
    )
    sample = runtime.prepare(kernel)

    def launch(out: Tensor, indptr: Tensor, indices: Tensor, left: Tensor, right: Tensor) -> None:
        sample(out, Pattern.of(indptr, indices, right.shape[0]).rows, indices, left, right)

    return launch
