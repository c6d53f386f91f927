"""Plans reductions: a team of threads for each result, and a second pass if that is too few.

Neighbouring threads read neighbouring memory. So they belong to one team where the reduced axis
is the fastest, and to different teams ("across") where a kept one is.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.backends.gpu.kernel import (
    BACKENDS,
    BRIEF_THREADS,
    THREADS,
    WARP,
    GpuRuntime,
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
from numrpy.layout import Shape, ceil_div, next_power_of_two
from numrpy.ops.reductions import Reduction
from numrpy.scalar import reducers
from numrpy.scalar.ir import U32, U64, Type

__all__: list[str] = []

_STEPS_PER_THREAD = 16  # enough loads to pay for a thread's part in combining the team's states
_MAX_STEPS_PER_THREAD = 2048  # bounds both an invocation's time and the rounding error of its sum
_STEPS_WORTH_A_PASS = 64  # a thread reads no more in the time that the host takes to add a pass
_CACHED_BYTES = 16 << 20  # with more to read, filling the device matters most
_SECTOR_BYTES = 32


class _Pass:
    """One launch over `kept` and `reduced`. Without `inputs` it reads an earlier pass's states."""

    def __init__(
        self, runtime: GpuRuntime, inputs: Mapping[str, Spec], kept: Walk, reduced: Walk, lead: str
    ) -> None:
        self.inputs = inputs
        along, sideways = abs(reduced.strides[lead][-1]), abs(kept.strides[lead][-1])
        self.across = reduced.size == 1 or 0 < sideways < along or along == 0
        self.laned = kept if self.across else reduced
        self.lanes = self._choose_lanes(runtime, kept, reduced, lead)
        self.ports = self._ports(self.lanes, kept, reduced)
        self.kept = kept.in_chunks(self.lanes if self.across else 1)
        self.reduced = reduced.in_chunks(1 if self.across else self.lanes)
        steps, results = self.reduced.size, self.kept.size
        step_bytes = self.lanes * (inputs[lead].dtype.itemsize if inputs else 8)
        room = THREADS // min(next_power_of_two(results), WARP) if self.across else THREADS
        self.threads = THREADS
        self.team = min(next_power_of_two(ceil_div(steps, _STEPS_PER_THREAD)), room)
        if not self.across and steps * step_bytes > _SECTOR_BYTES:
            self.team = max(self.team, min(next_power_of_two(steps), 8))  # whole memory sectors
        self.groups = ceil_div(results, THREADS // self.team)
        per_thread = ceil_div(steps, self.team)
        to_fill = min(runtime.resident_groups // self.groups, per_thread // _STEPS_PER_THREAD)
        if to_fill > 1 and self._widen_team(runtime, step_bytes):
            per_thread, to_fill = ceil_div(steps, self.team), 1
        splits = max(to_fill, ceil_div(per_thread, _MAX_STEPS_PER_THREAD), 1)
        self.span = max(layout.round_up(ceil_div(per_thread, splits), 4), 1) * self.team
        self.splits = max(ceil_div(steps, self.span), 1)

    def _widen_team(self, runtime: GpuRuntime, step_bytes: int) -> bool:
        """Take the largest teams that still read whole sectors, if that saves the second pass."""
        steps, results = self.reduced.size, self.kept.size
        threads = 2 * THREADS if runtime.backend == "cuda" else THREADS
        abreast = min(next_power_of_two(results), ceil_div(_SECTOR_BYTES, step_bytes))
        team = threads // (abreast if self.across else 1)
        if steps > team * _STEPS_WORTH_A_PASS or steps * results * step_bytes > _CACHED_BYTES:
            return False
        self.threads, self.team, self.groups = threads, team, ceil_div(results, threads // team)
        return True

    def _ports(self, lanes: int, kept: Walk, reduced: Walk) -> list[Port]:
        other = reduced if self.across else kept
        return [
            lane_port(
                name,
                spec,
                lanes,
                self.laned.strides[name][-1],
                (*self.laned.strides[name][:-1], *other.strides[name]),
            )
            for name, spec in self.inputs.items()
        ]

    def _choose_lanes(self, runtime: GpuRuntime, kept: Walk, reduced: Walk, lead: str) -> int:
        if not self.inputs:
            return 1
        lanes = runtime.lanes(max(spec.dtype.itemsize for spec in self.inputs.values()))
        lanes = min(lanes, 4) if self.across else lanes  # across, each lane has its own state
        # Along the reduced axes, the kernel allows a short chunk only at the very end.
        ragged = not self.across and len(reduced.shape) > 1 and reduced.shape[-1] % lanes
        ports = self._ports(lanes, kept, reduced)
        packs = any(port.name == lead and port.access == "pack" for port in ports)
        return lanes if packs and not ragged else 1

    def fields(self, result_size: int) -> dict[str, int]:
        steps, inner = self.reduced.size, self.laned.shape[-1]
        return {
            "team": self.team,
            "groups": self.groups,
            "splits": self.splits,
            "span": self.span,
            "steps": steps,
            "whole_steps": steps - (not self.across and inner % self.lanes != 0),
            "results": self.kept.size,
            "result_size": result_size,
            "inner": inner,
            **{f"{name}_step": strides[-1] for name, strides in self.laned.strides.items()},
        }


def states_spec(runtime: GpuRuntime, state: Type, count: int) -> Spec:
    return make_spec(runtime, dt.uint8, (count * 8 * len(state.fields),))


def later_pass(runtime: GpuRuntime, results: int, splits: int) -> _Pass:
    kept = Walk((results,), {"x0": (1,), "out": (1,)})
    return _Pass(runtime, {}, kept, Walk((splits,), {"x0": (results,)}), "x0")


def plan_passes(
    call: Call,
    current: _Pass,
    traced: reducers.TracedReducer,
    divisor: Any,
    wide: bool,
    finishes: bool = True,
) -> Callable[..., object]:
    """Unless it `finishes`, the last pass too leaves states."""
    runtime, result, state = call.runtime, call.result, traced.identity.result
    last = current.splits == 1
    ports = [
        Port("out", result.dtype, writes=True, record=None if last and finishes else state),
        Port("divisor", divisor.dtype, "immediate"),
        *(current.ports or [Port("x0", dt.uint8, record=state)]),
    ]
    launch = runtime.prepare(
        Kernel(
            "reduce",
            ports,
            current.groups * current.splits,
            current.fields(result.size),
            {"kept": current.kept, "reduced": current.reduced},
            traced._asdict(),
            {"lanes": current.lanes, "across": current.across, "state": state},
            wide,
            current.threads,
            early_start=not current.ports
            or current.groups * current.splits * current.threads <= BRIEF_THREADS,
        )
    )
    if last:
        return lambda out, *inputs: launch(out, divisor, *inputs)
    states = states_spec(runtime, state, current.splits * result.size)
    following = later_pass(runtime, result.size, current.splits)
    rest = plan_passes(call, following, traced, divisor, wide, finishes)

    def both(out: Tensor, *inputs: Tensor) -> None:
        partial = runtime.empty(states)
        launch(partial, divisor, *inputs)
        rest(out, partial)

    return both


def first_pass(
    runtime: GpuRuntime, operands: Sequence[Any], shape: Shape, axes: Sequence[int], ordered: bool
) -> _Pass:
    inputs: dict[str, Spec] = {f"x{i}": spec for i, spec in enumerate(operands)}
    tensors = {name: spec for name, spec in inputs.items() if isinstance(spec, Spec)}
    strides = dict.fromkeys(inputs, (0,) * len(shape))
    strides.update({name: spec.strides_for(shape) for name, spec in tensors.items()})
    lead = max(tensors, key=lambda name: tensors[name].span[1] - tensors[name].span[0])
    # The axes that the largest operand is broadcast along go first, so that it streams.
    by_memory = sorted(range(len(shape)), key=lambda axis: -(abs(strides[lead][axis]) or math.inf))
    out = layout.dense_strides(tuple(1 if a in axes else size for a, size in enumerate(shape)))
    kept = Walk.merged(shape, {**strides, "out": out}, [a for a in by_memory if a not in axes])
    reduced = Walk.merged(shape, strides, axes if ordered else [a for a in by_memory if a in axes])
    return _Pass(runtime, inputs, kept, reduced, lead)


def traced_maths(call: Call, wide: bool) -> tuple[reducers.TracedReducer, Any, bool]:
    """The reducer, its divisor, and whether it needs positions in row-major order."""
    assert isinstance(call.op, Reduction)
    reducer, working, prologue = call.op.scalar_maths(call)
    index = U64 if wide and call.runtime.backend == "cuda" else U32
    stored = tuple(spec.dtype for spec in call.operands)
    traced = reducers.trace(reducer, stored, working, call.result.dtype, index, prologue)
    divisor = reducers.divisor_dtype(working).type(call.op.geometry(call).divisor)
    return traced, divisor, reducer.ordered


@planner("reduce", *BACKENDS)
def plan_reduce(call: Call) -> Launch:
    assert isinstance(call.op, Reduction)
    shape, axes, count, _ = call.op.geometry(call)
    wide = needs_wide_index(call.result, *call.operands) or count >= 2**31 - 2**26
    call.runtime.check_index_range(call.op.label, count)
    traced, divisor, ordered = traced_maths(call, wide)
    first = first_pass(call.runtime, call.operands, shape, axes, ordered)
    return plan_passes(call, first, traced, divisor, wide)
