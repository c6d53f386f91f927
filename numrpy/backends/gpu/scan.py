"""Plans scans. A line longer than one tile takes three steps: the total of each tile, the scan of
those totals, and the scan of each tile from the total before it.
"""

from collections.abc import Callable

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.backends.gpu.kernel import BACKENDS, THREADS, Kernel, Port, Walk, needs_wide_index
from numrpy.core.dispatch import planner
from numrpy.core.op import Call, Launch
from numrpy.core.spec import Spec, make_spec
from numrpy.core.tensor import Tensor
from numrpy.layout import ceil_div, next_power_of_two
from numrpy.ops.scans import Scan
from numrpy.scalar import codec, ir, reducers

__all__: list[str] = []

_WARP = 32
_RUN = 8  # consecutive elements for each thread


def _plan_level(
    call: Call, traced: reducers.TracedReducer, x: Spec, out: Spec, axis: int, *, of_states: bool
) -> Callable[..., object]:
    """With `of_states`, the specs give the layouts of tensors that hold states."""
    runtime, state, length = call.runtime, traced.identity.result, x.shape[axis]
    others = [each for each in layout.memory_order(x.strides) if each != axis]
    lines = Walk.merged(x.shape, {"x": x.strides, "out": out.strides}, others)
    # Neighbouring threads take neighbouring lines where those are nearer in memory.
    across = lines.size > 1 and abs(lines.strides["x"][-1]) < abs(x.strides[axis])
    room = THREADS // min(next_power_of_two(lines.size), _WARP) if across else THREADS
    team = min(next_power_of_two(ceil_div(length, _RUN)), room)
    tiles, groups = ceil_div(length, team * _RUN), ceil_div(lines.size, THREADS // team)
    record = state if of_states else None
    source, target = Port("x", x.dtype, record=record), Port("out", out.dtype, record=record)
    fields = {"team": team, "tiles": tiles, "groups": groups, "line_count": lines.size}
    fields |= {"length": length, "x_along": x.strides[axis], "out_along": out.strides[axis]}
    divisor = codec.raw_type(reducers.divisor_dtype(call.inputs[0]))

    def prepare(target: Port, *carries: Port, totals: bool = False) -> Launch:
        slots = {"run": _RUN, "across": across, "state": state, "unused_divisor": divisor}
        kernel = Kernel(
            "scan",
            [target._replace(writes=True), source, *carries],
            groups * tiles,
            fields,
            {"lines": lines},
            {"lift": traced.lift, "combine": traced.combine, "finish": traced.finish},
            {**slots, "totals": totals, "carried": bool(carries)},
            needs_wide_index(call.result, *call.operands),
        )
        return runtime.prepare(kernel)  # type: ignore[no-any-return]

    if tiles == 1:
        return prepare(target)
    total = prepare(Port("out", dt.uint32, record=state), totals=True)
    finish = prepare(target, Port("carries", dt.uint32, record=state))
    grid = make_spec(runtime, dt.uint32, (lines.size, tiles))
    scan_totals = _plan_level(call, traced, grid, grid, 1, of_states=True)
    states = make_spec(runtime, dt.uint32, (grid.size, sum(f.bits for f in state.fields) // 32))

    def launch(result: Tensor, operand: Tensor) -> None:
        totals, carries = runtime.empty(states), runtime.empty(states)
        total(totals, operand)
        scan_totals(carries, totals)
        finish(result, operand, carries)

    return launch


@planner("scan", *BACKENDS)
def plan_scan(call: Call) -> Launch:
    assert isinstance(call.op, Scan)
    (x,), result = call.operands, call.result
    traced = reducers.trace(call.op.reducer, (x.dtype,), call.inputs[0], result.dtype, ir.U32)
    return _plan_level(call, traced, x, result, call.params["axis"], of_states=False)


@planner("_first_positions", *BACKENDS)
def plan_first_positions(call: Call) -> Launch:
    (x,) = call.operands
    kernel = Kernel(
        "first_positions",
        [Port("out", call.result.dtype, writes=True), Port("x", x.dtype)],
        ceil_div(x.size, THREADS),
        {"length": x.size, "x_along": x.strides[0], "count": call.result.size},
        wide=needs_wide_index(call.result, x),
    )
    return call.runtime.prepare(kernel)  # type: ignore[no-any-return]
