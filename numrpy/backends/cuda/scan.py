"""Plans scans of long lines whose elements are neighbours, in one pass over the data."""

from numrpy import dtypes as dt
from numrpy.backends.gpu.kernel import THREADS, WARP, Kernel, Port, needs_wide_index
from numrpy.backends.gpu.scan import Lines, plan_scan, state_words, traced_scan
from numrpy.core.dispatch import planner
from numrpy.core.op import Call, Launch, WithWorkspace
from numrpy.core.spec import make_spec
from numrpy.core.tensor import Tensor
from numrpy.layout import ceil_div, next_power_of_two
from numrpy.ops.casting import assign

__all__: list[str] = []

_STATE_WORDS = 16  # that each thread holds
_CHAINED_STATE_WORDS = 32  # larger tiles wait for one another less often


@planner("scan", "cuda")
def plan_single_pass(call: Call) -> Launch:
    runtime, out = call.runtime, call.result
    lines, traced = Lines(call.params["axis"], out, *call.operands), traced_scan(call)
    words = next_power_of_two(state_words(traced))
    if lines.across or lines.length * words <= WARP * _STATE_WORDS // 2:
        return plan_scan(call)
    chained = lines.length * words > THREADS * _STATE_WORDS
    run = (_CHAINED_STATE_WORDS if chained else _STATE_WORDS) // words
    lanes = min(runtime.lanes(max(x.dtype.itemsize for x in lines.specs.values())), run)
    tiles = ceil_div(lines.length, THREADS * run)
    team = min(next_power_of_two(ceil_div(lines.length, WARP * run)), THREADS // WARP)
    levels = ceil_div(tiles.bit_length(), 5)
    nodes = sum(tiles >> 5 * level for level in range(levels))
    table = make_spec(runtime, dt.uint64, (lines.walk.size, nodes, words))
    scan = runtime.prepare(
        Kernel(
            "scan_rows",
            [*lines.ports(lanes), *[Port("table", table.dtype, "atomic", writes=True)] * chained],
            lines.walk.size * tiles
            if chained
            else ceil_div(lines.walk.size * team * WARP, THREADS),
            {**lines.fields(), "team": team, "tiles": tiles, "levels": levels, "nodes": nodes},
            {"lines": lines.walk},
            {"lift": traced.lift, "combine": traced.combine, "finish": traced.finish},
            {
                "lanes": lanes,
                "rounds": run // lanes,
                "chained": chained,
                "inputs": tuple(lines.specs)[1:],
                "state": traced.identity.result,
                "unused_divisor": traced.finish.parameters[1].type,
            },
            needs_wide_index(out, *call.operands),
        )
    )
    if not chained:
        return scan  # type: ignore[no-any-return]

    def launch(workspace: list[Tensor], result: Tensor, *operands: Tensor) -> None:
        scan(result, *operands, assign(workspace[0], 0))

    return WithWorkspace((table,), launch)
