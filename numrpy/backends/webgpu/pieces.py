"""Cuts a call whose operand spans more than one binding into calls that fit.

The choice is made when a call is planned, so other calls pay nothing for it. Axes count from the
end here, as they do in broadcasting.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, lru_cache, partial, wraps
from typing import Any

import numpy as np

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.backends.gpu import reduce
from numrpy.backends.gpu.concat import plan_concat
from numrpy.backends.gpu.gather import plan_check_indices, plan_gather
from numrpy.backends.gpu.matmul import plan_matmul
from numrpy.backends.gpu.random import plan_draw
from numrpy.backends.gpu.transpose import plan_map_or_transpose
from numrpy.backends.webgpu.windows import fits, reach, room
from numrpy.core.dispatch import planner
from numrpy.core.op import Call, Launch
from numrpy.core.spec import Immediate, Spec, make_spec
from numrpy.core.tensor import Tensor
from numrpy.ops.bounds import checked_indices
from numrpy.ops.casting import ascontiguousarray, assign, copy
from numrpy.ops.creation import Ramp
from numrpy.ops.gather import Gather, take_along_axis
from numrpy.ops.matmul import product_of
from numrpy.ops.reductions import Reduction
from numrpy.ops.selection import where
from numrpy.ops.views import broadcast_to, view
from numrpy.scalar import ir

__all__: list[str] = []

LaunchPlanner = Callable[[Call], Launch]

_STATE_BYTES = 64  # at most, of a reducer's state


def _in_pieces(name: str, whole: LaunchPlanner) -> Callable[[LaunchPlanner], LaunchPlanner]:
    """Register a planner for calls that are too large for `whole`, and return the two as one."""

    def register(cut: LaunchPlanner) -> LaunchPlanner:
        @wraps(whole)
        def plan(call: Call) -> Launch:
            return (whole if fits(call.result, *call.operands) else cut)(call)

        return planner(name, "webgpu")(plan)

    return register


def _specs(operands: Sequence[Any]) -> list[Spec]:
    return [x._spec for x in operands if isinstance(x, Tensor)]


def _extent(spec: Spec, axis: int) -> int:
    """What an axis adds to the reach."""
    if -axis > spec.ndim:
        return 0
    return (spec.shape[axis] - 1) * abs(spec.strides[axis]) * spec.dtype.itemsize


def _widest_axis(specs: Sequence[Any], axes: Sequence[int] | None = None) -> int:
    tensors = [x for x in specs if isinstance(x, Spec)]
    if axes is None:
        axes = range(-max(x.ndim for x in tensors), 0)
    return max(axes, key=lambda axis: max(_extent(x, axis) for x in tensors))


def _halves(size: int) -> tuple[range, range]:
    """Cut at a round number, which keeps the second half aligned."""
    cut = layout.round_up(size // 2, 16) if size > 64 else size // 2
    return range(cut), range(cut, size)


def _part(x: Any, axis: int, part: range) -> Any:
    """A slice, or all of what is broadcast along `axis`."""
    if not isinstance(x, Tensor) or -axis > x.ndim or x.shape[axis] == 1:
        return x
    shape, strides = list(x.shape), x._spec.strides
    shape[axis] = len(part)
    return view(x, tuple(shape), strides, part.start * strides[axis])


def _for_any_piece(plan: LaunchPlanner, call: Call) -> Launch:
    """A launch of `call` that takes tensors of other shapes and layouts."""

    @lru_cache(16)
    def planned(result: Spec, *operands: Any) -> Launch:
        return plan(replace(call, result=result, operands=operands, fresh=False))

    def launch(out: Tensor, *operands: Any) -> None:
        pairs = zip(operands, call.operands, strict=True)
        specs = [x._spec if isinstance(x, Tensor) else spec for x, spec in pairs]
        if call.op.elementwise or (out._spec.contiguous and out._spec.aligned):
            planned(out._spec, *specs)(out, *operands)
        else:
            dense = call.runtime.empty(make_spec(call.runtime, out.dtype, out.shape))
            planned(dense._spec, *specs)(dense, *operands)
            assign(out, dense)

    return launch


def _halved(plan: LaunchPlanner, call: Call, axis: int, shape: layout.Shape) -> Launch:
    """For an axis that the operands share with the result, when that is given `shape`."""
    piece = _for_any_piece(plan, call)

    def launch(out: Tensor, *operands: Any) -> None:
        out = out.reshape(shape)
        for half in _halves(shape[axis]):
            piece(*(_part(x, axis, half) for x in (out, *operands)))

    return launch


class _LaterRamp(Ramp):
    """A part of a ramp, outside the table of ops. A third operand is the position of its start."""

    def __init__(self, ramp: Ramp) -> None:
        vars(self).update(vars(ramp))

    def element(self, raws: Sequence[ir.Value], *args: Any, **params: Any) -> ir.Value:
        params["position"] += raws[2]
        return super().element(raws[:2], *args, **params)


_later_ramp = cache(_LaterRamp)


@_in_pieces("map", plan_map_or_transpose)
def _plan_map(call: Call) -> Launch:
    if isinstance(call.op, Ramp):
        return _plan_ramp(call)
    axis = _widest_axis([call.result, *call.operands])
    return _halved(_plan_map, call, axis, call.result.shape)


def _plan_ramp(call: Call) -> Launch:
    size = call.result.size
    call.runtime.check_index_range(call.op.label, size)
    operands, inputs = (*call.operands, Immediate(dt.uint32)), (*call.inputs, dt.uint32)
    later = replace(call, op=_later_ramp(call.op), operands=operands, inputs=inputs)
    piece = _for_any_piece(plan_map_or_transpose, later)
    length = room(call.runtime) // call.result.dtype.itemsize  # a ramp fills a fresh vector

    def launch(out: Tensor, *scalars: Any) -> None:
        for first in range(0, size, length):
            piece(out[first : first + length], *scalars, np.uint32(first))

    return launch


@_in_pieces("_draw", plan_draw)
def _plan_draw(call: Call) -> Launch:
    """One draw continues the stream of the last. Some engines need 8 bytes for each number."""
    piece, length = _for_any_piece(plan_draw, call), room(call.runtime) // 256 * 16

    def launch(out: Tensor, *operands: Any) -> None:
        numbers = out.reshape(-1)
        for first in range(0, out.size, length):
            piece(numbers[first : first + length], *operands)

    return launch


@_in_pieces("_concat", plan_concat)
def _plan_concat(call: Call) -> Launch:
    axis, strides = call.params["axis"], call.result.strides

    def launch(out: Tensor, *parts: Tensor) -> None:
        start = 0
        for part in parts:
            assign(view(out, part.shape, strides, start * strides[axis]), part)
            start += part.shape[axis]

    return launch


@_in_pieces("_check_indices", plan_check_indices)
def _plan_check_indices(call: Call) -> Launch:
    axis = _widest_axis([call.result, *call.operands])
    return _halved(_plan_check_indices, call, axis, call.result.shape)


def _gather(out: Tensor, source: Tensor, positions: Tensor) -> None:
    """`source` has the indexed axis first, and then those of `out`, which may be broadcast."""
    specs = [make_spec(out.runtime, out.dtype, out.shape), source._spec, positions._spec]
    if fits(*specs):
        assign(out, take_along_axis(source, positions[None], axis=0)[0, ...])
    elif (axis := _widest_axis(specs)) == -source.ndim:
        cut = _halves(source.shape[0])[1].start
        is_early, late = positions < cut, out.runtime.empty(specs[0])
        _gather(out, source[:cut], where(is_early, positions, 0))
        _gather(late, source[cut:], where(is_early, 0, positions - cut))
        where(is_early, out, late, out=out)
    else:
        for half in _halves(out.shape[axis]):
            _gather(*(_part(x, axis, half) for x in (out, source, positions)))


def _unbroadcast(shape: layout.Shape, strides: layout.Strides) -> layout.Shape:
    return tuple(size if stride else 1 for size, stride in zip(shape, strides, strict=True))


@_in_pieces("gather", plan_gather)
def _plan_gather(call: Call) -> Launch:
    op = call.op
    assert isinstance(op, Gather)

    def launch(out: Tensor, *operands: Tensor) -> None:
        source, indices = op.source_and_indices(operands)
        axis = op.selection(source._spec, indices._spec, **call.params).axis
        size, step = source.shape[axis], source._spec.strides[axis]
        positions = checked_indices(op.label, indices, size, wraps=op.wraps)
        _, shape, starts, entries = op.selection(source._spec, positions._spec, **call.params)
        lines = view(source, (size, *_unbroadcast(shape, starts)), (step, *starts))
        _gather(out, lines, view(positions, _unbroadcast(shape, entries), entries))

    return launch


@_in_pieces("matmul", plan_matmul)
def _plan_matmul(call: Call) -> Launch:
    """K is never cut, so nothing is rounded twice. A piece that is spread too widely is copied."""
    a, b = call.operands
    product = product_of(call.op.label, a, b)
    if min(product.m, product.n) == 1 or product.k == 0:
        return plan_matmul(call)  # as a reduction
    piece = _for_any_piece(_plan_matmul, call)
    largest = max(a, b, call.result, key=lambda x: x.nbytes)
    if largest.nbytes <= room(call.runtime):
        return lambda out, *pair: piece(out, *(x if fits(x._spec) else copy(x) for x in pair))
    inner = -1 if largest is a else -2 if largest is b else None
    axes = [axis for axis in range(-largest.ndim, 0) if axis != inner and largest.shape[axis] > 1]
    axis = _widest_axis([largest], axes)

    def launch(out: Tensor, left: Tensor, right: Tensor) -> None:
        for half in _halves(out.shape[axis]):
            rows = left if axis == -1 else _part(left, axis, half)
            columns = right if axis == -2 else _part(right, axis, half)
            piece(_part(out, axis, half), rows, columns)

    return launch


def _stretches(operands: Sequence[Any], axes: Sequence[int]) -> Iterator[Sequence[Any]]:
    """Pieces that fit, cut along `axes` alone."""
    specs = _specs(operands)
    if fits(*specs):
        yield operands
        return
    axis = _widest_axis(specs, axes)
    for half in _halves(specs[0].shape[axis]):
        yield from _stretches([_part(x, axis, half) for x in operands], axes)


@lru_cache(256)
def _starting_later(lift: ir.Function) -> ir.Function:
    """A reducer's `lift` with one more input: the position at which the piece starts."""

    def shifted(position: ir.Value, *raws: ir.Value) -> ir.Value:
        return ir.emit(lift.result, "call", position + raws[-1], *raws[:-1], detail=lift)

    return ir.trace("shifted", shifted, [*(each.type for each in lift.parameters), ir.U32])


def _plan_stretches(call: Call, shape: layout.Shape, axes: tuple[int, ...]) -> Launch:
    """Each piece leaves the reducer's states, and one more pass combines and finishes them."""
    assert isinstance(call.op, Reduction)
    runtime, results = call.runtime, call.result.size
    traced, divisor, ordered = reduce.traced_maths(call, wide=False)
    lift, state = _starting_later(traced.lift), traced.identity.result
    passes = partial(reduce.plan_passes, divisor=divisor, wide=False)
    unfinished = replace(call, result=make_spec(runtime, dt.uint8, (results,)))

    @lru_cache(16)
    def planned(shape: layout.Shape, *operands: Any) -> Launch:
        first = reduce.first_pass(runtime, (*operands, Immediate(dt.uint32)), shape, axes, ordered)
        return passes(unfinished, first, traced._replace(lift=lift), finishes=False)

    @lru_cache(4)
    def combining(count: int) -> Launch:
        return passes(call, reduce.later_pass(runtime, results, count), traced)

    def spread(x: Any) -> Any:
        if not isinstance(x, Tensor):
            return x
        x = broadcast_to(x, shape)
        # Positions are row-major, so each piece must be one run of them.
        return ascontiguousarray(x) if ordered and len(axes) > 1 else x

    def launch(out: Tensor, *operands: Any) -> None:
        pieces = list(_stretches([*map(spread, operands)], [a - len(shape) for a in axes]))
        states, position = (
            runtime.empty(reduce.states_spec(runtime, state, len(pieces) * results)),
            0,
        )
        for number, piece in enumerate(pieces):
            pairs = zip(piece, call.operands, strict=True)
            specs = [x._spec if isinstance(x, Tensor) else spec for x, spec in pairs]
            part = _specs(piece)[0]
            # A port of records takes this offset as a count of them.
            planned(part.shape, *specs)(states[number * results :], *piece, np.uint32(position))
            position += part.size // results
        combining(len(pieces))(out, states)

    return launch


@_in_pieces("reduce", reduce.plan_reduce)
def _plan_reduce(call: Call) -> Launch:
    assert isinstance(call.op, Reduction)
    shape, axes, count, _ = call.op.geometry(call)
    call.runtime.check_index_range(call.op.label, count)
    tensors = [x for x in call.operands if isinstance(x, Spec)]
    kept = [axis - len(shape) for axis in range(len(shape)) if axis not in axes]
    result_shape = tuple(1 if axis in axes else size for axis, size in enumerate(shape))
    result = make_spec(call.runtime, call.result.dtype, result_shape)
    limit = room(call.runtime)
    if max(sum(_extent(x, axis) for axis in kept) for x in tensors) > limit // 2:
        return _halved(_plan_reduce, call, _widest_axis(tensors, kept), result_shape)
    most_pieces = 8 * sum(layout.ceil_div(reach(x), limit) for x in tensors)
    if result.size > 1 and result.size * most_pieces * _STATE_BYTES > limit:
        return _halved(_plan_reduce, call, _widest_axis([result], kept), result_shape)
    return _plan_stretches(call, shape, axes)
