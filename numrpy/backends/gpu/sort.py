"""Plans sorts and searches. A sort orders tiles in shared memory, and then merges them in pairs."""

from numrpy import dtypes as dt
from numrpy.backends.gpu.kernel import BACKENDS, THREADS, Kernel, Port, Walk, needs_wide_index
from numrpy.core.dispatch import planner
from numrpy.core.op import Call, Launch
from numrpy.core.spec import make_spec
from numrpy.core.tensor import Tensor
from numrpy.errors import ShapeError
from numrpy.layout import ceil_div, next_power_of_two
from numrpy.ops.sorting import Argsort
from numrpy.scalar import order

__all__: list[str] = []

_MAX_LENGTH = 2**30  # keeps twice a run's width within 32 bits


@planner("argsort", *BACKENDS)
def plan_argsort(call: Call) -> Launch:
    assert isinstance(call.op, Argsort)
    runtime, (x,), result, axis = call.runtime, call.operands, call.result, call.params["axis"]
    length = x.shape[axis]
    if length > _MAX_LENGTH:
        raise ShapeError(
            f"{call.op.label}: an axis of {length:,} elements is past a GPU sort's limit of "
            f"{_MAX_LENGTH:,}; sort it in pieces, or on the CPU"
        )
    traced = order.trace(x.dtype, call.params["descending"], call.op.nan_first)
    item = traced.make_item.result
    tile = 1024 if len(item.fields) <= 3 else 512  # within WebGPU's 16 KiB of workgroup memory
    others = [each for each in range(x.ndim) if each != axis]
    lines = Walk.merged(x.shape, {"x": x.strides, "out": result.strides}, others)
    tiles = ceil_div(length, tile)
    widths = [tile << level for level in range((tiles - 1).bit_length())]
    fields = {"length": length, "line_count": lines.size, "tiles": tiles}
    fields |= {"x_along": x.strides[axis], "out_along": result.strides[axis]}
    items, indices = Port("x", dt.uint32, record=item), Port("out", result.dtype, writes=True)

    def prepare(file: str, source: Port, groups: int, width: int, is_last: bool) -> Launch:
        kernel = Kernel(
            file,
            [indices if is_last else items._replace(name="out", writes=True), source],
            groups,
            {**fields, "width": width},
            {"lines": lines},
            traced._asdict(),
            {"item": item, "tile": tile},
            needs_wide_index(result, x) or length > _MAX_LENGTH // 2,
        )
        return runtime.prepare(kernel)  # type: ignore[no-any-return]

    width = min(next_power_of_two(length), tile)
    groups = ceil_div(lines.size * tiles, tile // width)
    sort_tiles = prepare("sort_tiles", Port("x", x.dtype), groups, width, not widths)
    if not widths:
        return sort_tiles
    merges = [prepare("sort_merge", items, groups, each, each == widths[-1]) for each in widths]
    scratch = make_spec(runtime, dt.uint32, (x.size, len(item.fields)))

    def launch(out: Tensor, operand: Tensor) -> None:
        buffers = [runtime.empty(scratch) for _ in merges[:2]]
        sort_tiles(buffers[0], operand)
        for level, merge in enumerate(merges, 1):
            merge(out if level == len(merges) else buffers[level % 2], buffers[(level - 1) % 2])

    return launch


@planner("searchsorted", *BACKENDS)
def plan_searchsorted(call: Call) -> Launch:
    (x1, x2), result = call.operands, call.result
    call.runtime.check_index_range("searchsorted", x1.size)
    traced = order.trace(x1.dtype)
    kernel = Kernel(
        "searchsorted",
        [Port("out", result.dtype, writes=True), Port("x1", x1.dtype), Port("x2", x2.dtype)],
        ceil_div(x2.size, THREADS),
        {"count": x2.size, "length": x1.size, "x1_along": x1.strides[0]}
        | {"right": int(call.params["side"] == "right")},
        {"walk": Walk.merged(x2.shape, {"x2": x2.strides}, range(x2.ndim))},
        {"make_item": traced.make_item, "precedes": traced.precedes},
        wide=needs_wide_index(result, x1, x2),
    )
    return call.runtime.prepare(kernel)  # type: ignore[no-any-return]
