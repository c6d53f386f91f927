"""Plans scans. A line longer than one tile takes three steps: the total of each tile, the scan of
those totals, and the scan of each tile from the total before it.
"""

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.backends.gpu.kernel import (
    THREADS,
    WARP,
    Kernel,
    Port,
    Walk,
    lane_port,
    needs_wide_index,
)
from numrpy.core.dispatch import planner
from numrpy.core.op import Call, Launch
from numrpy.core.spec import Spec, make_spec
from numrpy.core.tensor import Tensor
from numrpy.layout import ceil_div, next_power_of_two
from numrpy.ops.scans import Scan
from numrpy.scalar import ir, reducers

__all__: list[str] = []

_RUN = 8  # consecutive elements for each thread
_LANES = 4  # of which it moves this many at once


class Lines:
    """The lines along `axis` of a result and of its operands, which have one shape."""

    def __init__(self, axis: int, out: Spec, *operands: Spec) -> None:
        x = operands[0]
        self.specs = {"out": out, **{f"x{i}": spec for i, spec in enumerate(operands)}}
        self.axis, self.length = axis, x.shape[axis]
        others = [each for each in layout.memory_order(x.strides) if each != axis]
        self.walk = Walk.merged(
            x.shape, {k: spec.strides for k, spec in self.specs.items()}, others
        )
        # Neighbouring threads take neighbouring lines where those are nearer in memory.
        self.across = self.walk.size > 1 and abs(self.walk.strides["x0"][-1]) < abs(x.strides[axis])

    def ports(self, lanes: int) -> list[Port]:
        """Of the result and the operands, for `lanes` elements along a line."""
        strides = self.walk.strides
        return [
            lane_port(name, x, lanes, x.strides[self.axis], strides[name], writes=name == "out")
            for name, x in self.specs.items()
        ]

    def fields(self) -> dict[str, int]:
        steps = {f"{name}_step": x.strides[self.axis] for name, x in self.specs.items()}
        return {"line_count": self.walk.size, "length": self.length, **steps}


def traced_scan(call: Call) -> reducers.TracedReducer:
    assert isinstance(call.op, Scan)
    stored = tuple(x.dtype for x in call.operands)
    return reducers.trace(call.op.reducer, stored, call.inputs[0], call.result.dtype, ir.U32)


def state_words(traced: reducers.TracedReducer) -> int:
    return sum(field.bits for field in traced.identity.result.fields) // 32


def _plan_level(call: Call, lines: Lines, *, of_states: bool) -> Launch:
    """With `of_states`, the lines' specs give the layouts of tensors that hold states."""
    runtime, traced, count = call.runtime, traced_scan(call), lines.walk.size
    state = traced.identity.result
    room = THREADS // min(next_power_of_two(count), WARP) if lines.across else THREADS
    team = min(next_power_of_two(ceil_div(lines.length, _RUN)), room)
    tiles, groups = ceil_div(lines.length, team * _RUN), ceil_div(count, THREADS // team)
    target, *sources = (
        port._replace(access="element", record=state) if of_states else port
        for port in lines.ports(_LANES)
    )
    slots = {"run": _RUN, "lanes": _LANES, "across": lines.across, "state": state}
    slots |= {"unused_divisor": traced.finish.parameters[1].type, "inputs": tuple(lines.specs)[1:]}

    def prepare(target: Port, *carries: Port, totals: bool = False) -> Launch:
        kernel = Kernel(
            "scan",
            [target, *sources, *carries],
            groups * tiles,
            {**lines.fields(), "team": team, "tiles": tiles, "groups": groups},
            {"lines": lines.walk},
            {"lift": traced.lift, "combine": traced.combine, "finish": traced.finish},
            {**slots, "totals": totals, "carried": bool(carries)},
            needs_wide_index(call.result, *call.operands),
        )
        return runtime.prepare(kernel)  # type: ignore[no-any-return]

    if tiles == 1:
        return prepare(target)
    total = prepare(Port("out", dt.uint32, writes=True, record=state), totals=True)
    finish = prepare(target, Port("carries", dt.uint32, record=state))
    grid = make_spec(runtime, dt.uint32, (count, tiles))
    scan_totals = _plan_level(call, Lines(1, grid, grid), of_states=True)
    states = make_spec(runtime, dt.uint32, (grid.size, state_words(traced)))

    def launch(result: Tensor, *operands: Tensor) -> None:
        totals, carries = runtime.empty(states), runtime.empty(states)
        total(totals, *operands)
        scan_totals(carries, totals)
        finish(result, *operands, carries)

    return launch


@planner("scan", "webgpu")
def plan_scan(call: Call) -> Launch:
    lines = Lines(call.params["axis"], call.result, *call.operands)
    return _plan_level(call, lines, of_states=False)
