"""Elementwise functions, draws, joins, products and reductions that span more than a binding."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, lru_cache, partial
from typing import Any

import numpy as np

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.backends.gpu import reduce
from numrpy.backends.gpu.concat import plan_concat
from numrpy.backends.gpu.matmul import plan_matmul
from numrpy.backends.gpu.random import plan_draw
from numrpy.backends.gpu.transpose import plan_map_or_transpose
from numrpy.backends.webgpu.halving import (
    extent,
    for_any_piece,
    halved,
    halves,
    in_pieces,
    part_of,
    specs_of,
    widest_axis,
)
from numrpy.backends.webgpu.windows import fits, reach, room
from numrpy.core.dispatch import planner
from numrpy.core.op import Call, Launch
from numrpy.core.spec import Immediate, Spec, make_spec
from numrpy.core.tensor import Tensor
from numrpy.ops.casting import ascontiguousarray, assign, copy
from numrpy.ops.creation import Ramp
from numrpy.ops.matmul import product_of
from numrpy.ops.reductions import Reduction
from numrpy.ops.views import broadcast_to, view
from numrpy.scalar import ir

__all__: list[str] = []

_STATE_BYTES = 64  # at most, of a reducer's state


class _LaterRamp(Ramp):
    """A part of a ramp, outside the table of ops. A third operand is the position of its start."""

    def __init__(self, ramp: Ramp) -> None:
        vars(self).update(vars(ramp))

    def element(self, raws: Sequence[ir.Value], *args: Any, **params: Any) -> ir.Value:
        params["position"] += raws[2]
        return super().element(raws[:2], *args, **params)


_later_ramp = cache(_LaterRamp)


@in_pieces("map", plan_map_or_transpose)
def _plan_map(call: Call) -> Launch:
    if isinstance(call.op, Ramp):
        return _plan_ramp(call)
    axis = widest_axis([call.result, *call.operands])
    return halved(_plan_map, call, axis, call.result.shape)


def _plan_ramp(call: Call) -> Launch:
    size = call.result.size
    call.runtime.check_index_range(call.op.label, size)
    operands, inputs = (*call.operands, Immediate(dt.uint32)), (*call.inputs, dt.uint32)
    later = replace(call, op=_later_ramp(call.op), operands=operands, inputs=inputs)
    piece = for_any_piece(plan_map_or_transpose, later)
    length = room(call.runtime) // call.result.dtype.itemsize  # a ramp fills a fresh vector

    def launch(out: Tensor, *scalars: Any) -> None:
        for first in range(0, size, length):
            piece(out[first : first + length], *scalars, np.uint32(first))

    return launch


@in_pieces("_draw", plan_draw)
def _plan_draw(call: Call) -> Launch:
    """One draw continues the stream of the last. Some engines need 8 bytes for each number."""
    piece, length = for_any_piece(plan_draw, call), room(call.runtime) // 256 * 16

    def launch(out: Tensor, *operands: Any) -> None:
        numbers = out.reshape(-1)
        for first in range(0, out.size, length):
            piece(numbers[first : first + length], *operands)

    return launch


@in_pieces("_concat", plan_concat)
def _plan_concat(call: Call) -> Launch:
    axis, strides = call.params["axis"], call.result.strides

    def launch(out: Tensor, *parts: Tensor) -> None:
        start = 0
        for part in parts:
            assign(view(out, part.shape, strides, start * strides[axis]), part)
            start += part.shape[axis]

    return launch


def _plan_product(call: Call) -> Launch:
    """K is never cut, so nothing is rounded twice. A piece that is spread too widely is copied.

    Any further operands broadcast to the result.
    """
    a, b, *terms = call.operands
    product = product_of(call.op.label, a, b)
    if min(product.m, product.n) == 1 or product.k == 0:
        return plan_matmul(call)  # as a reduction
    piece = for_any_piece(_plan_matmul, call)
    tensors = [x for x in (a, b, call.result, *terms) if isinstance(x, Spec)]
    largest = max(tensors, key=lambda x: x.nbytes)
    if largest.nbytes <= room(call.runtime):
        return lambda out, *operands: piece(
            out, *(x if fits(*specs_of([x])) else copy(x) for x in operands)
        )
    inner = -1 if largest is a else -2 if largest is b else None
    axes = [axis for axis in range(-largest.ndim, 0) if axis != inner and largest.shape[axis] > 1]
    axis = widest_axis([largest], axes)

    def launch(out: Tensor, left: Tensor, right: Tensor, *terms: Any) -> None:
        for half in halves(out.shape[axis]):
            rows = left if axis == -1 else part_of(left, axis, half)
            columns = right if axis == -2 else part_of(right, axis, half)
            piece(part_of(out, axis, half), rows, columns, *(part_of(x, axis, half) for x in terms))

    return launch


_plan_matmul = in_pieces("matmul", plan_matmul)(_plan_product)
planner("matmul_fp8", "webgpu", dtypes=dt.FP8)(_plan_matmul)


def _stretches(operands: Sequence[Any], axes: Sequence[int]) -> Iterator[Sequence[Any]]:
    """Pieces that fit, cut along `axes` alone."""
    specs = specs_of(operands)
    if fits(*specs):
        yield operands
        return
    axis = widest_axis(specs, axes)
    for half in halves(specs[0].shape[axis]):
        yield from _stretches([part_of(x, axis, half) for x in operands], axes)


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
            part = specs_of(piece)[0]
            # A port of records takes this offset as a count of them.
            planned(part.shape, *specs)(states[number * results :], *piece, np.uint32(position))
            position += part.size // results
        combining(len(pieces))(out, states)

    return launch


@in_pieces("reduce", reduce.plan_reduce)
def _plan_reduce(call: Call) -> Launch:
    assert isinstance(call.op, Reduction)
    shape, axes, count, _ = call.op.geometry(call)
    call.runtime.check_index_range(call.op.label, count)
    tensors = [x for x in call.operands if isinstance(x, Spec)]
    kept = [axis - len(shape) for axis in range(len(shape)) if axis not in axes]
    result_shape = tuple(1 if axis in axes else size for axis, size in enumerate(shape))
    result = make_spec(call.runtime, call.result.dtype, result_shape)
    limit = room(call.runtime)
    if max(sum(extent(x, axis) for axis in kept) for x in tensors) > limit // 2:
        return halved(_plan_reduce, call, widest_axis(tensors, kept), result_shape)
    most_pieces = 8 * sum(layout.ceil_div(reach(x), limit) for x in tensors)
    if result.size > 1 and result.size * most_pieces * _STATE_BYTES > limit:
        return halved(_plan_reduce, call, widest_axis([result], kept), result_shape)
    return _plan_stretches(call, shape, axes)
