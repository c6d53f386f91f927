"""Plans products of sparse and dense tensors, split evenly whatever the rows' lengths.

The *path* of a pattern lists each row's entries and then the row's end. A `Schedule` cuts it into
tiles of about equal length. A row that is cut leaves a part of its sum in each of its tiles, and a
second launch adds those in a fixed order, so a product is the same from run to run.
"""

from collections.abc import Callable
from functools import partial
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

# By the bytes of a sum: a group's threads, and the entries of each. An odd count spreads a thread's
# neighbouring entries over the banks of shared memory, of which WebGPU promises 16 KiB.
_VECTOR_TILES = {
    "cuda": {4: (256, 7), 8: (256, 7), 16: (128, 5)},
    "webgpu": {4: (256, 7), 8: (256, 5), 16: (128, 5)},
}
_VECTOR_SLACK = 64
_MOST_TILES = 2**18  # of a product with a matrix, which bounds the passes over a cut row's parts
_TEAM = 8  # threads for one entry of a sampled product


class Schedule(NamedTuple):
    starts: Tensor  # [tiles + 1, 2]: the row and the entry that each tile starts at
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
    is_first = is_inside & (depths <= slack + stride)
    cut_rows = rows[is_first]
    return Schedule(stack([rows, entries], axis=1), cut_rows if cut_rows.size else None)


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


def _matrix_stride(call: Call, length: int, chunks: int) -> int:
    filling = length * chunks // (4 * call.runtime.resident_groups * THREADS)
    return next_power_of_two(max(min(filling, 128), 16, ceil_div(length, _MOST_TILES)))


@planner(ops.product.name, *BACKENDS)
def plan_product(call: Call) -> Launch | Allocating:
    runtime, (indptr, indices, data, x), result = call.runtime, call.operands, call.result
    if _is_by_columns(x):
        return _with_rows_contiguous(ops.product)
    functions, slots = summing(call, data, x)
    state_bytes = max(dt.working_dtype(call.dtype).itemsize, 4)
    (rows, width), columns = (*result.shape, 1)[:2], x.shape[0]
    length = rows + indices.size
    runtime.check_index_range("sparse.matmul", length)
    fields = {"rows": rows, "columns": columns, "nnz": indices.size, "width": width}
    fields |= {"data_along": data.strides[0], "x_along": x.strides[0]}
    if width == 1:
        threads, items = _VECTOR_TILES[runtime.backend][state_bytes]
        stride, slack = threads * items - _VECTOR_SLACK, _VECTOR_SLACK
        file, groups, shape = "sparse_vector", ceil_div(length, stride), {"items": items}
        out, source = Port("out", result.dtype, writes=True), Port("x", x.dtype)
    else:
        lanes, threads = _lanes(call, x, result), THREADS
        chunks = ceil_div(width, lanes)
        stride = slack = _matrix_stride(call, length, chunks)
        groups = ceil_div(ceil_div(length, stride) * chunks, threads)
        file, shape = "sparse_matrix", {"lanes": lanes}
        fields |= {"chunks": chunks, "out_step": 1, "x_step": x.strides[1]}
        out, source = row_port("out", result, lanes, writes=True), row_port("x", x, lanes)
    fields |= {"tiles": ceil_div(length, stride), "stride": stride}
    parts = make_spec(runtime, dt.uint8, (fields["tiles"] * 2 * width * state_bytes,))
    wide = indices.dtype == dt.int64 or needs_wide_index(result, x, data, parts)
    describe = partial(Kernel, functions=functions, wide=wide)
    parts_port = Port("parts", dt.uint8, record=slots["state"])
    indptr_port = Port("indptr", indptr.dtype)
    inputs = [Port("starts", indptr.dtype), indptr_port, Port("indices", indices.dtype)]
    inputs += [Port("data", data.dtype), source]

    def prepare(cuts: bool) -> Any:
        ports = [out, *[parts_port._replace(writes=True)] * cuts, *inputs]
        own = slots | shape | {"cuts": cuts}
        return runtime.prepare(describe(file, ports, groups, fields, slots=own, threads=threads))

    def prepare_join(count: int) -> Any:
        side = min(next_power_of_two(width), 32)
        ports = [Port("out", result.dtype, writes=True), parts_port, indptr_port]
        ports.append(Port("cut_rows", indptr.dtype))
        own = fields | {"side": side, "blocks": ceil_div(width, side)}
        kernel = describe(
            "sparse_join",
            ports,
            count * own["blocks"],
            own | {"count": count},
            slots=slots,
            threads=64 if width == 1 else THREADS,
        )
        return runtime.prepare(kernel)

    launches: dict[int, tuple[Any, Any]] = {}  # by the number of cut rows
    key = ("schedule", stride, slack)

    def launch(out: Tensor, indptr: Tensor, indices: Tensor, data: Tensor, x: Tensor) -> None:
        pattern = Pattern.of(indptr, indices, columns)
        starts, cut_rows = pattern.remembered(key, lambda: _schedule(pattern, stride, slack))
        count = 0 if cut_rows is None else cut_rows.size
        if count not in launches:
            launches[count] = prepare(count > 0), count and prepare_join(count)
        multiply, join = launches[count]
        if count:
            sums = runtime.empty(parts)
            multiply(out, sums, starts, indptr, indices, data, x)
            join(out, sums, indptr, cut_rows)
        else:
            multiply(out, starts, indptr, indices, data, x)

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
