"""Elementwise ops whose inputs and result are contiguous along different axes."""

from numrpy.backends.gpu.kernel import BACKENDS, Kernel, Walk, lane_port, needs_wide_index
from numrpy.backends.gpu.map import element_function, named_operands, plan_map, walk_of
from numrpy.core.dispatch import planner
from numrpy.core.op import Call, Launch
from numrpy.core.spec import Spec
from numrpy.layout import ceil_div

__all__: list[str] = []

_SHORTEST_SIDE = 16  # below it, most of a tile would be idle
_LEAST_ON_WEBGPU = 1 << 16  # elements: fewer stay in cache, and are not worth another shader


def _input_axis(walk: Walk) -> int | None:
    """The axis, other than the result's last, along which every input that moves is contiguous."""
    inputs = [steps for name, steps in walk.strides.items() if name != "out"]
    if walk.shape[-1] < _SHORTEST_SIDE or all(abs(steps[-1]) <= 1 for steps in inputs):
        return None
    for axis, size in enumerate(walk.shape[:-1]):
        steps = {abs(each[axis]) for each in inputs}
        if size >= _SHORTEST_SIDE and 1 in steps and steps <= {0, 1}:
            return axis
    return None


@planner("map", *BACKENDS)
def plan_map_or_transpose(call: Call) -> Launch:
    walk, specs = walk_of(call), named_operands(call)
    axis = _input_axis(walk)
    on_cuda = call.runtime.backend == "cuda"
    if axis is None or not (on_cuda or walk.size >= _LEAST_ON_WEBGPU):
        return plan_map(call)
    batch = Walk.merged(*walk, [each for each in range(len(walk.shape) - 1) if each != axis])
    widest = max(spec.dtype.itemsize for spec in specs.values() if isinstance(spec, Spec))
    lanes = 4 if widest <= 4 else 1
    side = 32 if on_cuda and (lanes == 1 or widest == 1) else 16
    rows, columns = walk.shape[-1], walk.shape[axis]
    row_tiles, column_tiles = ceil_div(rows, side * lanes), ceil_div(columns, side * lanes)
    fields = {
        "batches": batch.size,
        "rows": rows,
        "columns": columns,
        "row_tiles": row_tiles,
        "column_tiles": column_tiles,
    }
    ports = []
    for name, steps in walk.strides.items():
        is_out = name == "out"
        step, other = (steps[-1], steps[axis]) if is_out else (steps[axis], steps[-1])
        fields |= {f"{name}_step": step, "out_column" if is_out else f"{name}_row": other}
        others = (other, *batch.strides[name])
        ports.append(lane_port(name, specs[name], lanes, step, others, writes=is_out))
    wide = needs_wide_index(*specs.values())
    kernel = Kernel(
        "map_transposed",
        ports,
        batch.size * row_tiles * column_tiles,
        fields,
        {"batch": batch},
        {"element": element_function(call, wide)},
        {"lanes": lanes, "side": side},
        wide,
        early_start=True,
    )
    return call.runtime.prepare(kernel)  # type: ignore[no-any-return]
