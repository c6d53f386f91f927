"""Plans scatters: one thread for each value.

Where equal positions may bring different values, a first pass finds the last entry for each
position, and only that one stores. So the result does not depend on the order of threads.
"""

from dataclasses import replace
from functools import partial

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.backends.gpu.kernel import (
    BACKENDS,
    BRIEF_THREADS,
    THREADS,
    Kernel,
    Port,
    Walk,
    needs_wide_index,
)
from numrpy.core.dispatch import planner
from numrpy.core.op import Allocating, Call, Launch
from numrpy.core.spec import make_spec
from numrpy.core.tensor import Tensor
from numrpy.ops.casting import assign
from numrpy.ops.gather import whole_slices

__all__: list[str] = []

_CLAIMS, _FETCHES = 16, 4  # for each thread
# Atomics are several times faster within the cache, so a large table is filled one window at a
# time. Each window reads all the positions, and with too many that costs more than it saves.
_WINDOW_BYTES, _MOST_WINDOWS = 24 << 20, 32


@planner("_add_positions", *BACKENDS)
def plan_add_positions(call: Call) -> Launch:
    runtime, result, params = call.runtime, call.result, call.params
    indices, earlier = call.operands
    inputs = {"indices": indices} if earlier is None else {"indices": indices, "earlier": earlier}
    strides = {name: spec.strides_for(result.shape) for name, spec in inputs.items()}
    runtime.check_index_range(params["op"], max(params["size"], params["length"]))
    check = runtime.index_log.check(params["op"], indices.dtype, params["size"], wraps=True)
    ports = [Port(name, spec.dtype) for name, spec in inputs.items()]
    kernel = Kernel(
        "add_positions",
        [Port("out", result.dtype, writes=True), *ports, check.port],
        groups=layout.ceil_div(result.size, THREADS),
        fields={"count": result.size, "start": params["start"], "step": params["step"]}
        | check.fields,
        walks={"walk": Walk.merged(result.shape, strides, range(result.ndim))},
        slots={"index_dtype": indices.dtype, "continues": earlier is not None},
        wide=needs_wide_index(result, indices) or max(params["size"], params["length"]) >= 2**31,
        early_start=result.size <= BRIEF_THREADS,
    )
    launch = partial(check.launch, runtime.prepare(kernel))
    return lambda out, *operands: launch(out, *operands[: len(inputs)])


def _from_winners(call: Call, winners: Port, wide: bool) -> Kernel:
    """For single elements and a cell for each: fetching at random is faster than storing so."""
    (target, positions, values), axis = call.operands, call.params["axis"]
    strides = values.strides[axis : axis + positions.ndim]
    return Kernel(
        "scatter_winners",
        [
            Port("out", target.dtype, writes=True),
            Port("values", target.dtype),
            Port("winners", winners.dtype),
        ],
        groups=layout.ceil_div(target.size, THREADS * _FETCHES),
        fields={"count": target.size, "step": target.strides[axis]},
        walks={"entries": Walk.merged(positions.shape, {"values": strides}, range(positions.ndim))},
        slots={"rounds": _FETCHES},
        wide=wide,
    )


def table_cells(length: int, entries: int) -> int:
    """One for each place of the axis, or if that is more, a hash table at most half full."""
    return min(length, layout.next_power_of_two(2 * entries))


def _last_one_wins(call: Call, store: Kernel) -> Launch:
    """`store`, after the pass that fills its table, whose size follows that of the positions."""
    runtime, (target, positions, _) = call.runtime, call.operands
    length = target.shape[call.params["axis"]]
    cells = table_cells(length, positions.size)
    table = make_spec(runtime, dt.uint64 if store.wide else dt.uint32, (cells,))
    port = Port("winners", table.dtype, "atomic", writes=True)
    fields, slots = {"last_cell": cells - 1}, {"contested": True, "hashed": cells < length}
    windows = layout.ceil_div(table.nbytes, _WINDOW_BYTES)
    windows = windows if cells == length and windows <= _MOST_WINDOWS else 1
    chunks = layout.ceil_div(positions.size, THREADS * _CLAIMS)
    claim = runtime.prepare(
        Kernel(
            "claim_positions",
            [port, Port("positions", positions.dtype)],
            groups=windows * chunks,
            fields={"count": positions.size, "chunks": chunks, "windows": windows, **fields}
            | {"window": layout.ceil_div(length, windows)},
            slots={**slots, "rounds": _CLAIMS},
            wide=store.wide,
        )
    )
    fetches = target.size == cells == length
    finish = runtime.prepare(
        _from_winners(call, port, store.wide)
        if fetches
        else replace(
            store, ports=[*store.ports, port], fields={**store.fields, **fields}, slots=slots
        )
    )

    def launch(target: Tensor, positions: Tensor, values: Tensor) -> None:
        winners = assign(runtime.empty(table), 0)
        claim(winners, positions)
        finish(target, *(() if fetches else (positions,)), values, winners)

    return launch


@planner("_scatter", *BACKENDS)
def plan_scatter(call: Call) -> Allocating:
    runtime, (target, positions, values) = call.runtime, call.operands
    axis, shape, target_strides, entries = whole_slices(target, positions, call.params["axis"])
    value_strides = values.strides_for(shape)
    strides = {"out": target_strides, "positions": entries, "values": value_strides}
    runtime.check_index_range("assignment", values.size)
    store = Kernel(
        "scatter",
        [
            Port("out", target.dtype, writes=True),
            Port("positions", positions.dtype),
            Port("values", target.dtype),
        ],
        groups=layout.ceil_div(values.size, THREADS),
        fields={"count": values.size, "step": target.strides[axis]},
        walks={"walk": Walk.merged(shape, strides, range(len(shape)))},
        slots={"contested": False},
        wide=runtime.backend == "cuda" and needs_wide_index(*call.operands),
        early_start=values.size <= BRIEF_THREADS,
    )
    contested = any(value_strides[axis : axis + positions.ndim]) and not call.params["distinct"]
    launch = _last_one_wins(call, store) if contested else runtime.prepare(store)

    def plan(target: Tensor, positions: Tensor, values: Tensor) -> Tensor:
        launch(target, positions, values)
        return target

    return Allocating(plan)
