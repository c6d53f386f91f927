"""A sort by comparisons: it orders tiles in shared memory, and then merges them in pairs."""

from collections.abc import Callable

from numrpy import dtypes as dt
from numrpy.backends.gpu.kernel import GpuRuntime, Kernel, Port, Walk, needs_wide_index
from numrpy.core.op import Launch
from numrpy.core.spec import Spec, make_spec
from numrpy.core.tensor import Tensor
from numrpy.layout import ceil_div, next_power_of_two
from numrpy.scalar.order import TracedOrder

__all__: list[str] = []


def plan(
    runtime: GpuRuntime, x: Spec, axis: int, traced: TracedOrder, stores: tuple[str, ...], kept: int
) -> Callable[[Tensor], list[Tensor]]:
    """To the first `kept` "values" or "indices" of each line, or both."""
    length, shape = x.shape[axis], (*x.shape[:axis], kept, *x.shape[axis + 1 :])
    dtypes = {"values": x.dtype, "indices": runtime.defaults.signed}
    results = [make_spec(runtime, dtypes[name], shape) for name in stores]
    item = traced.make_item.result
    tile = 1024 if len(item.fields) <= 3 else 512  # within WebGPU's 16 KiB of workgroup memory
    others = [each for each in range(x.ndim) if each != axis]
    lines = Walk.merged(x.shape, {"x": x.strides, "out": results[0].strides}, others)
    tiles = ceil_div(length, tile)
    widths = [tile << level for level in range((tiles - 1).bit_length())]
    fields = {"length": length, "line_count": lines.size, "tiles": tiles, "kept": kept}
    fields |= {"x_along": x.strides[axis], "out_along": results[0].strides[axis]}
    items = Port("x", dt.uint32, record=item)
    last_ports = [Port(name, dtypes[name], writes=True) for name in stores]
    last_ports.append(Port("source", x.dtype))

    def prepare(file: str, source: Port, groups: int, width: int, is_last: bool) -> Launch:
        kernel = Kernel(
            file,
            [*(last_ports if is_last else [items._replace(name="items", writes=True)]), source],
            groups,
            {**fields, "width": width},
            {"lines": lines},
            traced._asdict(),
            {"item": item, "tile": tile, "stores": stores if is_last else ("items",)},
            needs_wide_index(x) or length > 2**29,
        )
        return runtime.prepare(kernel)

    width = min(next_power_of_two(length), tile)
    groups = ceil_div(lines.size * tiles, tile // width)
    *steps, last = [
        prepare("sort_tiles", Port("x", x.dtype), groups, width, not widths),
        *(prepare("sort_merge", items, groups, each, each == widths[-1]) for each in widths),
    ]
    scratch = make_spec(runtime, dt.uint32, (x.size, len(item.fields)))

    def sort(operand: Tensor) -> list[Tensor]:
        runs = operand
        for step in steps:
            longer = runtime.empty(scratch)
            step(longer, runs)
            runs = longer
        tensors = [runtime.empty(spec) for spec in results]
        last(*tensors, operand, runs)
        return tensors

    return sort
