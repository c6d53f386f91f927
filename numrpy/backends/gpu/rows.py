"""Plans the row kernel: reductions over each row, and then elementwise results, in one launch.

A team of threads shares a row. On CUDA it holds the row in registers if that fits; otherwise each
stage reads it again, mostly from cache. Rows too few to fill the device are split among groups,
and then each stage is a launch of its own.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.backends.gpu.kernel import (
    BACKENDS,
    THREADS,
    GpuRuntime,
    Kernel,
    Port,
    Walk,
    lane_port,
    needs_wide_index,
)
from numrpy.core.dispatch import planner
from numrpy.core.op import Allocating, Call, Launch
from numrpy.core.spec import Spec, make_spec
from numrpy.core.tensor import Tensor
from numrpy.layout import ceil_div, next_power_of_two
from numrpy.nn.rows import RowOp
from numrpy.scalar import rows as formulas
from numrpy.scalar.ir import Function
from numrpy.scalar.rows import Traced

__all__: list[str] = []

_WARP, _CUDA_THREADS = 32, 1024
_USUAL_STEPS = 4  # of 16 bytes, in flight from each thread; twice as many of single elements
_HELD_ELEMENTS = 32  # in the registers of one thread
_STEPS_TO_SPLIT = 16  # with fewer for each thread, one launch beats several on more groups
_TINY = 1 << 15  # elements
_MAX_STEPS = 2048  # bounds both an invocation's time and the rounding error of its sum


class Teams(NamedTuple):
    size: int  # of a team
    threads: int  # of a group
    splits: int  # how many teams share a row
    batch: int  # the steps that a CUDA thread loads at once
    holds: bool  # whether one batch is all its steps


def _teams(runtime: GpuRuntime, rows: int, steps: int, lanes: int, across: bool) -> Teams:
    on_cuda, usual = runtime.backend == "cuda", _USUAL_STEPS * (1 if lanes > 1 else 2)
    room = _CUDA_THREADS if on_cuda else THREADS
    if across:  # a whole warp reads neighbouring rows
        room = THREADS // min(next_power_of_two(rows), _WARP)
    size = max(next_power_of_two(ceil_div(steps, usual)), min(next_power_of_two(steps), lanes, 4))
    while size < min(steps, THREADS) and rows * size < runtime.resident_groups * _WARP:
        size *= 2  # there is too little work for anything but latency to matter
    size = min(size, room)
    each, threads = ceil_div(steps, size), max(size, THREADS)
    if on_cuda and each * max(lanes, 2) <= _HELD_ELEMENTS:
        return Teams(size, threads, 1, each, holds=True)
    splits = ceil_div(each, _MAX_STEPS)
    few = 4 * ceil_div(rows * size, THREADS) <= runtime.resident_groups
    if few and (on_cuda or each > _STEPS_TO_SPLIT):
        size, threads = min(size, THREADS), THREADS
        each = ceil_div(steps, size)
        to_fill = min(runtime.resident_groups // ceil_div(rows * size, THREADS), each // usual)
        # Every team reads all its row's partial totals, which must cost less than its own share.
        splits = max(min(to_fill, math.isqrt(steps) // 2), ceil_div(each, _MAX_STEPS))
    return Teams(size, threads, splits, usual if on_cuda else 1, holds=False)


def _map_teams(runtime: GpuRuntime, steps: int, lanes: int) -> Teams:
    """With nothing to reduce, all the elements are one row, split as finely as suits."""
    batch = _USUAL_STEPS if runtime.backend == "cuda" and lanes == 1 and steps > _TINY else 1
    return Teams(THREADS, THREADS, ceil_div(steps, THREADS * batch), batch, holds=True)


def _functions(traced: Traced) -> dict[str, Function]:
    functions = {"start": traced.start, "element": traced.element}
    for index, stage in enumerate(traced.stages):
        functions |= {f"{name}{index}": f for name, f in stage._asdict().items()}
    return functions | ({"summary": traced.summary} if traced.summary else {})


def _lane_ports(
    runtime: GpuRuntime, specs: Mapping[str, Spec], kept: Walk, along: Walk, single: bool
) -> list[Port]:
    """With several lanes only if every result then takes whole packs."""

    def ports(lanes: int) -> list[Port]:
        return [
            lane_port(
                name,
                spec,
                lanes,
                along.strides[name][-1],
                (*along.strides[name][:-1], *kept.strides[name]),
                writes=name.startswith("y"),
            )
            for name, spec in specs.items()
        ]

    floats = [spec for spec in specs.values() if spec.dtype in dt.FLOATS]
    packed = ports(runtime.lanes(max(spec.dtype.itemsize for spec in floats)))
    is_fit = not single and all(port.access == "pack" for port in packed if port.writes)
    return packed if is_fit else ports(1)


def prepare_rows(
    traced: Traced,
    axes: Sequence[int],
    results: Sequence[Spec],
    statistics: Sequence[Spec],
    operands: Sequence[Spec],
    scalars: Sequence[Any],
) -> Launch:
    """The launch takes the results, the statistics and the operands. `scalars` are NumPy's."""
    runtime: Any = results[0].runtime
    shape, stages = results[0].shape, traced.stages
    specs = {f"y{i}": x for i, x in enumerate(results)} | {
        f"x{i}": x for i, x in enumerate(operands)
    }
    per_row = {f"s{i}": spec for i, spec in enumerate(statistics)}
    strides = {name: spec.strides_for(shape) for name, spec in specs.items()}
    order = layout.memory_order(results[0].strides)
    along = Walk.merged(shape, strides, [a for a in order if a in axes or not stages])
    strides |= {name: spec.strides_for(shape) for name, spec in per_row.items()}
    kept = Walk.merged(shape, strides, [a for a in order if a not in axes and stages])
    across = kept.size > 1 and kept.strides["y0"][-1] < along.strides["y0"][-1]
    # So small a map is bound by one thread's latency, and CUDA stores single elements freely.
    is_tiny = not stages and runtime.backend == "cuda" and along.size <= _TINY
    ports = _lane_ports(runtime, specs, kept, along, single=across or is_tiny)
    lanes = ports[0].lanes
    chunks = along.in_chunks(lanes)
    steps = chunks.size
    teams = (
        _teams(runtime, kept.size, steps, lanes, across)
        if stages
        else _map_teams(runtime, steps, lanes)
    )
    span = layout.round_up(ceil_div(steps, teams.splits), teams.size * teams.batch)
    splits, groups = ceil_div(steps, span), ceil_div(kept.size * teams.size, teams.threads)
    widths = [len(stage.identity.result.fields) for stage in stages]
    is_split, on_cuda = splits > 1 and bool(stages), runtime.backend == "cuda"
    slots: dict[str, Any] = {
        "lanes": lanes,
        "results": tuple(specs)[: len(results)],
        "operands_read": tuple(specs)[len(results) :],
        "statistics": tuple(per_row),
        "scalars": len(scalars),
        "states": tuple(stage.identity.result for stage in stages),
        "is_split": is_split,
    }
    if on_cuda:
        # What all rows share comes from cache, and is worth its registers only in a short batch.
        holds_all = teams.batch <= 2 or (kept.size == 1 and teams.batch <= _USUAL_STEPS)
        held = [x for x in slots["operands_read"] if holds_all or x == "x0" or any(kept.strides[x])]
        slots |= {
            "batch": teams.batch,
            "holds": teams.holds,
            "held": tuple(held) if teams.holds else (),
            "ragged": along.shape[-1] % lanes != 0,
        }
    ports[len(results) : len(results)] = [Port(n, s.dtype, writes=True) for n, s in per_row.items()]
    ports += [Port(f"scalar{i}", x.dtype, "immediate") for i, x in enumerate(scalars)]
    working = dt.working_dtype(results[0].dtype)
    if is_split:
        ports.append(Port("partials", working, writes=True, record=slots["states"][0].fields[0]))
    fields = {
        "team": teams.size,
        "spacing": teams.threads // teams.size if across else 1,
        "groups": groups,
        "rows": kept.size,
        "steps": steps,
        "inner": along.shape[-1],
        "splits": splits,
        "span": span,
        **{f"{name}_step": each[-1] for name, each in along.strides.items()},
    }

    def prepare(stage: int) -> Launch:
        kernel = Kernel(
            "rows",
            ports,
            groups * splits,
            {**fields, "stage": stage},
            {"kept": kept, "along": chunks},
            _functions(traced),
            slots,
            needs_wide_index(*specs.values()),
            teams.threads,
            early_start=True,
        )
        return runtime.prepare(kernel)  # type: ignore[no-any-return]

    if not is_split:
        run = prepare(0)
        return lambda *tensors: run(*tensors, *scalars)
    runs = [prepare(stage) for stage in range(len(stages) + 1)]
    totals = make_spec(runtime, working, (kept.size * splits * sum(widths),))

    def launch(*tensors: Tensor) -> None:
        partials = runtime.empty(totals)
        for each in runs:
            each(*tensors, *scalars, partials)

    return launch


@planner("rows", *BACKENDS)
def plan_rows(call: Call) -> Allocating:
    op, empty = call.op, call.runtime.empty
    assert isinstance(op, RowOp)
    rows, specs = op.rows(call.runtime, *call.operands, **call.params), op.results(call)
    if rows.result.size == 0:
        return Allocating(lambda *operands: op.in_tensor_ops(*operands, **call.params))
    scalars = [rows.statistic.dtype.type(x) for x in (rows.length, *rows.scalars)]
    stored = tuple(None if x is None else x.dtype for x in call.operands)
    launch = prepare_rows(
        formulas.trace(op.formula, stored, rows.result.dtype, len(scalars), op.full_results),
        rows.axes,
        specs[: op.full_results],
        specs[op.full_results :],
        [x for x in call.operands if x is not None],
        scalars,
    )

    def plan(*operands: Tensor | None) -> Any:
        results = [empty(spec) for spec in specs]
        launch(*results, *[x for x in operands if x is not None])
        return tuple(results) if len(results) > 1 else results[0]

    return Allocating(plan)
