"""Gathers, scatters, joins and moves, and the ops behind views and writes."""

import math
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

from numrpy import dtypes as dt
from numrpy.autograd import windows
from numrpy.autograd.batching import BatchedCall, batch_rule
from numrpy.autograd.registry import ZERO, Gradients, general, joint, multilinear
from numrpy.autograd.rules.elementwise import conjugated
from numrpy.core.op import Call
from numrpy.core.spec import Spec
from numrpy.core.tensor import Tensor
from numrpy.core.tracing import Window
from numrpy.layout import Shape, broadcast_shapes, extent
from numrpy.ops.casting import astype
from numrpy.ops.creation import arange, ones_like, zeros, zeros_like
from numrpy.ops.gather import take, take_along_axis
from numrpy.ops.joining import section
from numrpy.ops.scatter_reduce import scatter_reduce
from numrpy.ops.selected import Selected, stored
from numrpy.ops.selection import where
from numrpy.ops.views import broadcast_to, look, moveaxis, reshape

__all__: list[str] = []


def _wrapped(indices: Tensor, size: int) -> Tensor:
    indices = astype(indices, indices.runtime.defaults.signed, copy=False)
    return where(indices < 0, indices + size, indices)


def _summed_into(g: Tensor, indices: Tensor, axis: int, size: int) -> Tensor:
    """Zeros with `size` places along the axis, and `g` added at `indices`, which broadcast."""
    start = zeros((*g.shape[:axis], size, *g.shape[axis + 1 :]), g.dtype, device=g.device)
    return scatter_reduce(start, axis, broadcast_to(indices, g.shape), g, "sum")


def slices_summed(g: Tensor, positions: Tensor, shape: Shape, axis: int) -> Tensor:
    """The transpose of taking whole slices of a tensor of `shape` at non-negative positions."""
    before, after = shape[:axis], shape[axis + 1 :]
    lines = reshape(g, (*before, positions.size, *after))
    places = reshape(positions, (positions.size, *[1] * len(after)))
    return _summed_into(lines, places, axis, shape[axis])


def _take(g: Tensor, b: Tensor, axis: int, call: Call) -> Tensor:
    shape = call.operands[0].shape
    return slices_summed(g, _wrapped(b, shape[axis]), shape, axis)


def _take_along_axis(g: Tensor, b: Tensor, axis: int, call: Call) -> Tensor:
    size = call.operands[0].shape[axis]
    return _summed_into(g, _wrapped(b, size), axis, size)


def _fetch(g: Tensor, indices: Sequence[Tensor], x: Spec, axes: Shape, place: int) -> Tensor:
    sizes = [x.shape[axis] for axis in axes]
    others = [size for axis, size in enumerate(x.shape) if axis not in axes]
    positions = _wrapped(indices[0], sizes[0])
    for each, size in zip(indices[1:], sizes[1:], strict=True):
        positions = positions * size + _wrapped(each, size)
    merged = slices_summed(
        g, positions, (*others[:place], math.prod(sizes), *others[place:]), place
    )
    apart = reshape(merged, (*others[:place], *sizes, *others[place:]))
    return moveaxis(apart, tuple(range(place, place + len(axes))), axes)


@joint("_fetch")
def _fetched(g: Tensor, integers: Any, axes: Shape, place: int, call: Call) -> Gradients:
    return [_fetch(g, integers[1:], call.operands[0], axes, place), *[None] * len(axes)]


multilinear("take _index", _take, ZERO)
multilinear("take_along_axis", _take_along_axis, ZERO)
multilinear("nn.embedding", ZERO, lambda g, a, call: slices_summed(g, a, call.operands[1].shape, 0))
multilinear("bincount", ZERO, lambda g, a: take(g, astype(a, a.runtime.defaults.signed)))
multilinear("_move", lambda g, call: g.on(call.operands[0].runtime.device))


@joint("_stored")
def _stored(g: Tensor, integers: Any, wanted: Sequence[bool], call: Call) -> Gradients:
    """Of several values for one element, only the last has reached it."""
    params, values = call.params, call.operands[1]
    indices = dict(zip(params["axes"], integers[2:], strict=True))

    def read(x: Tensor) -> Tensor:
        return Selected(params["op"], x, indices, params["place"]).read()

    kept = taken = None
    if wanted[0]:
        nothing = broadcast_to(zeros((), g.dtype, device=g.device), values.shape)
        kept = stored(g, nothing, *integers[2:], **params)
    if wanted[1]:
        taken = read(g)
        if not params["distinct"]:
            numbers = reshape(arange(values.size, device=g.device), values.shape)
            owners = stored(zeros_like(g, dtype=numbers.dtype), numbers, *integers[2:], **params)
            taken = where(read(owners) == numbers, taken, 0)
    return [kept, taken, *[None] * len(indices)]


def _counted(x: Tensor, index: Tensor, marks: Tensor, axis: int) -> Tensor:
    """At each place, `x` plus the marks that go there."""
    return scatter_reduce(x, axis, index, astype(marks, x.dtype, copy=False), "sum")


def _at(x: Tensor, index: Tensor, axis: int) -> Tensor:
    """What `scatter_reduce` would combine each value with."""
    lines = tuple(slice(None if each == axis else size) for each, size in enumerate(index.shape))
    return take_along_axis(x[lines], index, axis)


def _products(g: Tensor, x: Tensor, index: Tensor, src: Tensor, axis: int) -> tuple[Tensor, Tensor]:
    """Zeros are set aside and counted, so that nothing divides by one."""
    is_zero, ones = src == 0, ones_like(x)
    factors = where(is_zero, 1, src)
    nonzero = scatter_reduce(ones, axis, index, factors, "prod")
    count = _counted(zeros_like(x.real), index, is_zero, axis)
    # The sum of the zeros is 0, but has the derivative that a lone one gives the product.
    lone = scatter_reduce(zeros_like(x), axis, index, where(is_zero, src, 0), "sum")
    whole = nonzero * where(count == 0, 1, where(count == 1, lone, 0))
    left, partner = _at(count, index, axis), _at(lone, index, axis) - src
    at_zero = _at(nonzero, index, axis) * where(left == 1, 1, where(left == 2, partner, 0))
    others = where(is_zero, at_zero, _at(whole, index, axis) / factors)
    return g * conjugated(whole), _at(g * conjugated(x), index, axis) * conjugated(others)


def _scatter_reduce_forward(call: Call, x: Tensor, index: Tensor, src: Tensor) -> Any:
    y = call.op(x, index, src, **call.params)
    return y, None if call.params["reduce"] in ("sum", "mean") else (x, src, y)


@joint("_scatter_reduce", _scatter_reduce_forward)
def _scatter_reduce(g: Tensor, b: Tensor, call: Call, residuals: Any) -> Gradients:
    axis, reduce, keeps = (call.params[name] for name in ("axis", "reduce", "include_self"))
    if reduce == "sum" and keeps:
        return g, None, _at(g, b, axis)
    nothing = zeros(g.shape, dt.working_dtype(dt.real_dtype(g.dtype)), device=g.device)
    count = _counted(nothing, b, ones_like(b), axis)
    takes_part = (count == 0) | keeps
    if reduce in ("sum", "mean"):
        g = g if reduce == "sum" else g / (count + takes_part)
        return where(takes_part, g, 0), None, _at(g, b, axis)
    x, src, y = residuals
    if reduce == "prod":
        own, others = _products(g, where(takes_part, x, 1), b, src, axis)
        return where(takes_part, own, 0), None, others
    x_wins, wins = takes_part & ((x == y) | (x != x)), (src == _at(y, b, axis)) | (src != src)
    share = g / _counted(nothing + x_wins, b, wins, axis)
    return where(x_wins, share, 0), None, where(wins, _at(share, b, axis), 0)


@joint("_concat")
def _concat(g: Tensor, axis: int, call: Call, wanted: Sequence[bool]) -> Gradients:
    edges = pairwise([0, *accumulate(spec.shape[axis] for spec in call.operands)])
    return [section(g, axis, *edge) if w else None for edge, w in zip(edges, wanted, strict=True)]


@joint("_spread")
def _spread(g: Tensor, base: Window, call: Call) -> Gradients:
    if [window[:4] for window in call.params["windows"]] == [base[:4]]:
        return [g]
    g = windows.laid_out(g, base)
    return [look(g, window) for window in call.params["windows"]]


def _kept_by_a_write(g: Tensor, base: Window, window: Window) -> Tensor:
    nothing = zeros((), window.dtype, device=g.device)
    return windows.overwrite_op(g, nothing, base=base, window=window)  # type: ignore[no-any-return]


general(
    "_overwrite",
    _kept_by_a_write,
    lambda g, base, window: look(windows.laid_out(g, base), window),
)


@batch_rule("_spread _overwrite")
def _in_windows(batched: BatchedCall) -> Any:
    params, size = batched.call.params, batched.size
    base: Window = params["base"]
    low, high = extent(base.shape, base.strides)

    def for_all(window: Window) -> Window:
        step = (high - low) * base.dtype.itemsize // window.dtype.itemsize
        return window._replace(shape=(size, *window.shape), strides=(step, *window.strides))

    if "windows" in params:
        every = tuple(map(for_all, params["windows"]))
        return batched.run(*batched.spread(), base=for_all(base), windows=every)
    values = batched.aligned([len(base.shape), len(params["window"].shape)])
    return batched.run(*values, base=for_all(base), window=for_all(params["window"]))


@batch_rule("_move")
def _move(batched: BatchedCall) -> Any:
    return batched.run(*batched.values)


def _examples(batched: BatchedCall, rank: int) -> Tensor:
    """Each example's number, with `rank` axes after it."""
    return reshape(arange(batched.size, device=batched.call.runtime.device), (-1, *[1] * rank))


@batch_rule("take _index")
def _take_for_all(batched: BatchedCall) -> Any:
    (x, indices), axis = batched.values, batched.call.params["axis"]
    if not batched.mapped[1]:
        return batched.run(x, indices, axis=axis + 1)
    if not batched.mapped[0]:
        return moveaxis(batched.run(x, indices), axis, 0)
    chosen = {0: _examples(batched, indices.ndim - 1), axis + 1: indices}
    return moveaxis(Selected("take", x, chosen, axis).read(), axis, 0)


@batch_rule("nn.embedding")
def _embedding(batched: BatchedCall) -> Any:
    return None if batched.mapped[1] else batched.run(*batched.values)


@batch_rule("take_along_axis _scatter_reduce")
def _along_an_axis(batched: BatchedCall) -> Any:
    return batched.run(*batched.spread(), axis=batched.call.params["axis"] + 1)


@batch_rule("_fetch _stored")
def _indexed(batched: BatchedCall) -> Any:
    """The examples' numbers become one more tensor of indices."""
    params = batched.call.params
    count, place = len(params["axes"]), params["place"]
    shapes = (spec.shape for spec in batched.call.operands[-count:])
    rank = len(broadcast_shapes("vmap", shapes))
    x, *values = batched.spread()[:-count]
    indices = (_examples(batched, rank), *batched.aligned(rank)[-count:])
    axes = (0, *(axis + 1 for axis in params["axes"]))
    result = batched.run(x, *[moveaxis(v, 0, place) for v in values], *indices, axes=axes)
    return result if values else moveaxis(result, place, 0)
