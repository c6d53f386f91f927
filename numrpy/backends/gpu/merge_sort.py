"""A sort by comparisons: it orders tiles in shared memory, and then merges them in pairs."""

from numrpy import dtypes as dt
from numrpy.backends.gpu.kernel import GpuRuntime, Kernel, Port, Walk, needs_wide_index
from numrpy.core.op import Launch
from numrpy.core.spec import Spec, make_spec
from numrpy.core.tensor import Tensor
from numrpy.layout import ceil_div, next_power_of_two
from numrpy.scalar.order import TracedOrder

__all__: list[str] = []


def plan(runtime: GpuRuntime, x: Spec, result: Spec, axis: int, traced: TracedOrder) -> Launch:
    """The launch fills `result` with indices."""
    length = x.shape[axis]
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
            needs_wide_index(result, x) or length > 2**29,
        )
        return runtime.prepare(kernel)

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
