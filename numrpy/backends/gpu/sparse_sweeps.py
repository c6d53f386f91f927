"""Plans sweeps: triangular solves and elimination on a fixed pattern.

On CUDA one launch runs every level, and tasks wait for one another. WebGPU promises no progress
between groups. There a wide stage takes a dispatch, and a run of thin ones shares a single group.
"""

from collections.abc import Callable, Mapping
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from numrpy import dtypes as dt
from numrpy.backends.gpu import portable, template
from numrpy.backends.gpu.kernel import BACKENDS, THREADS, WARP, Kernel, Port
from numrpy.core.dispatch import planner
from numrpy.core.op import Call, Launch
from numrpy.core.runtime import Array
from numrpy.core.spec import make_spec
from numrpy.core.tensor import Tensor
from numrpy.dtypes import DType
from numrpy.errors import ShapeError
from numrpy.layout import WIDE_COUNT, ceil_div, next_power_of_two
from numrpy.ops.casting import ascontiguousarray
from numrpy.scalar import codec
from numrpy.scalar.ir import U32
from numrpy.sparse.linalg import levels, systems
from numrpy.sparse.linalg.elimination import eliminate
from numrpy.sparse.linalg.triangular import substitute
from numrpy.sparse.structure import owner_of

__all__: list[str] = []

_LEVELS_AHEAD = 8  # that CUDA's groups cover, loading their entries while they wait
_DEPTH = 512  # the most terms that a WebGPU thread takes in one stage
_TERMS = 8  # for each thread, where a stage has tasks enough to fill the device
_MOST_TASKS = 2**29  # the tables have up to four words for each
_THIN_ROUNDS = 4  # of one group, which cost about as much as a dispatch


class Recurrence(NamedTuple):
    file: str
    table: Port  # what its tasks read beside the pattern
    passes: int  # the most loop passes for one term


_SUBSTITUTION = Recurrence(
    "sparse_substitute", Port("values", dt.uint8, record=portable._NUMBER), 1
)
_ELIMINATION = Recurrence("sparse_eliminate", Port("tasks", dt.int32, record=U32), 32)


def _shifts(stages: levels.Stages, most: int, spare: int) -> Array:
    """For each stage, log2 of a task's threads: one for each term, while `spare` threads last."""
    lengths = np.log2(np.maximum(stages.longest, 1))
    affordable = np.floor(np.log2(spare / np.diff(stages.bounds)))
    wanted = np.maximum(
        np.minimum(np.ceil(lengths), affordable), np.ceil(lengths - np.log2(_TERMS))
    )
    return np.clip(wanted, 0, np.log2(most)).astype(np.int64)  # type: ignore[no-any-return]


def _warp_schedule(runtime: Any, stages: levels.Stages) -> tuple[Tensor, int]:
    """The table of `sparse_sweep.cuh`, and how many groups should share one column."""
    shifts = _shifts(stages, WARP, runtime.resident_groups * THREADS // _LEVELS_AHEAD)
    teams = WARP >> shifts
    warps = -(-np.diff(stages.bounds) // teams)
    stage = np.repeat(np.arange(warps.size), warps)
    firsts = stages.bounds[stage] + levels.ranges(0 * warps, warps) * teams[stage]
    counts = np.minimum(stages.bounds[stage + 1] - firsts, teams[stage])
    table = np.stack([firsts, counts | shifts[stage] << 8], axis=1)
    typical = np.average(warps, weights=warps)  # the width that most of the work lies in
    return levels.uploaded(runtime, table), int(_LEVELS_AHEAD * typical * WARP / THREADS) + 8


def _stage_schedule(runtime: Any, stages: levels.Stages, passes: int) -> tuple[Tensor, list[Any]]:
    """The table of `sparse_sweep.wgsl`, and each dispatch's stages and groups for one column."""
    shifts = _shifts(stages, THREADS, THREADS)
    windows = np.maximum(-(-stages.longest // (_DEPTH << shifts)), 1)
    stage = np.repeat(np.arange(windows.size), windows)
    firsts, ends, shifts = stages.bounds[stage], stages.bounds[stage + 1], shifts[stage]
    skipped = levels.ranges(0 * windows, windows) * (_DEPTH << shifts)
    rounds = -(-((ends - firsts) << shifts) // THREADS)
    depths = np.minimum((stages.longest[stage] >> shifts) + 1, _DEPTH)
    costs, budget = rounds * (depths * (passes + 1) + shifts + 4) + 1, portable.PASSES // 2
    is_wide = (rounds > _THIN_ROUNDS) | (costs > budget)
    batches = np.cumsum(costs) // budget
    is_first = np.concatenate([[True], is_wide[1:] | is_wide[:-1] | (np.diff(batches) > 0)])
    cuts = np.append(np.flatnonzero(is_first), stage.size).astype(np.uint32)
    dispatches = [
        (first, last, next_power_of_two(int(rounds[first])) if is_wide[first] else 1)
        for first, last in pairwise(cuts)
    ]
    table = np.stack([firsts, ends, shifts, skipped], axis=1)
    return levels.uploaded(runtime, table), dispatches


def _preparer(
    call: Call, recurrence: Recurrence, own: list[Port], fields: Mapping[str, int]
) -> Callable[..., Launch]:
    """From a count of groups and further fields to a launch, in the frame of `portable.py`."""
    dtype: DType = call.dtype
    backend, real = call.runtime.backend, dt.real_dtype(dtype)
    numbers = {
        "real": codec.value_type(real).name,
        "is_complex": dtype != real,
        "epsilon": float(np.finfo(real).eps),
    }
    source = portable.translated(recurrence.file, backend, tuple(numbers.items()))
    if backend == "cuda":
        sweep = template.render("cuda", "sparse_sweep.cuh", numbers)
    else:
        sweep = portable.translated("sparse_sweep", backend, (("depth", _DEPTH),))["body"]
    slots = {**numbers, **source, "body": f"{source['body']}\n{sweep}"}
    table = recurrence.table
    ports = [
        Port("x", dtype, writes=True, record=portable._NUMBER),
        *[Port(name, dt.int32, record=U32) for name in ("indptr", "indices")],
        table if table.record == U32 else table._replace(dtype=dtype),
        Port("b", dtype, record=portable._NUMBER),
        Port("schedule", dt.int32, record=U32),
        *own,
    ]

    @lru_cache(64)
    def prepare(groups: int, **more: int) -> Launch:
        values = {"groups": groups, **fields, **more}
        return call.runtime.prepare(Kernel("portable", ports, groups, values, slots=slots))  # type: ignore[no-any-return]

    return prepare


def _counter(name: str) -> Port:
    return Port(name, dt.uint32, "immediate")


@planner(substitute.name, *BACKENDS, dtypes=systems.DTYPES)
@planner(eliminate.name, *BACKENDS, dtypes=systems.DTYPES)
def plan_sweep(call: Call) -> Launch:
    runtime, result = call.runtime, call.result
    if result.size >= WIDE_COUNT or result.shape[-1] >= _MOST_TASKS:
        raise ShapeError(
            f"sparse.linalg: {result.size:,} unknowns in all are past the 32-bit indices of a "
            "triangular solve or a factorization; solve for fewer columns at a time, or iterate"
        )
    recurrence = _SUBSTITUTION if call.op is substitute else _ELIMINATION
    columns = result.size // result.shape[-1]
    fields = {"size": result.shape[-1], "columns": columns, "entries": call.operands[1].size}

    if runtime.backend == "cuda":
        own = [Port("tickets", dt.uint32, writes=True, record=U32), _counter("clears")]
        prepare, counter = (
            _preparer(call, recurrence, own, fields),
            make_spec(runtime, dt.uint32, (1,)),
        )
        filling = min(ceil_div(result.size, THREADS), runtime.resident_groups)

        def waiting(out: Tensor, *operands: Tensor) -> None:
            pattern = owner_of(operands[1])
            table, groups = pattern.remembered(
                "schedule", lambda: _warp_schedule(runtime, pattern.stages)
            )
            arguments = (out, *map(ascontiguousarray, operands), table, runtime.empty(counter))
            prepare(filling, warps=0)(*arguments, np.uint32(1))
            groups = min(groups * columns, runtime.resident_groups)
            prepare(groups, warps=table.shape[0])(*arguments, np.uint32(0))

        return waiting

    prepare = _preparer(call, recurrence, [_counter("first"), _counter("last")], fields)

    def by_stages(out: Tensor, *operands: Tensor) -> None:
        pattern = owner_of(operands[1])
        table, dispatches = pattern.remembered(
            "schedule", lambda: _stage_schedule(runtime, pattern.stages, recurrence.passes)
        )
        arguments = (out, *map(ascontiguousarray, operands), table)
        for first, last, chunks in dispatches:
            prepare(chunks * columns, chunks=chunks)(*arguments, first, last)

    return by_stages
