"""Views as linear maps: taking a window of a tensor, its transpose, and writing through one.

A window counts in the strides of its base. Tangents and gradients may have other strides, so each
function here also takes the base's layout, which never overlaps itself.
"""

from collections.abc import Sequence
from typing import Any

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.core.routine import Outcome, Routine
from numrpy.core.runtime import Runtime
from numrpy.core.spec import Spec, make_spec
from numrpy.core.tensor import Tensor
from numrpy.core.tracing import Window
from numrpy.ops import reductions, views
from numrpy.ops.arithmetic import add
from numrpy.ops.casting import assign, astype
from numrpy.ops.creation import arange, zeros
from numrpy.ops.scatter_reduce import scatter_reduce
from numrpy.ops.views import look

__all__: list[str] = []

Piece = tuple[Window, Tensor]


def whole(spec: Spec) -> Window:
    return Window(spec.shape, spec.strides, 0, spec.dtype)


def overlaps_itself(window: Window | Spec) -> bool:
    """False only if no two elements share memory."""
    reach = 1
    for step, size in sorted(zip(map(abs, window.strides), window.shape, strict=True)):
        if size > 1 and step < reach:
            return 0 not in window.shape
        reach += step * (size - 1)
    return False


def _same_layout(x: Spec | Window, base: Window) -> bool:
    triples = zip(x.strides, base.strides, base.shape, strict=True)
    return all(ours == theirs or size == 1 for ours, theirs, size in triples)


def _blank(runtime: Runtime, base: Window) -> Tensor:
    """Uninitialized memory with the strides of `base`, gaps and all."""
    low, high = layout.extent(base.shape, base.strides)
    memory = runtime.empty(make_spec(runtime, base.dtype, (high - low,)))
    return look(memory, base._replace(offset=-low))


def _add_overlapping(target: Tensor, window: Window, values: Tensor) -> None:
    low, high = layout.extent(window.shape, window.strides)
    line = look(target, Window((high - low,), (1,), window.offset + low, window.dtype))
    places = arange(high - low, device=target.device)
    places = look(places, window._replace(offset=-low, dtype=places.dtype))
    totals = zeros(high - low, dt.working_dtype(window.dtype), device=target.device)
    add(line, scatter_reduce(totals, 0, places.ravel(), values.ravel(), "sum"), out=line)


class _Layout(Routine):
    """Its result has exactly the strides of `base`."""

    def outcome(self, runtime: Runtime, *operands: Spec, base: Window, **params: Any) -> Outcome:
        return Outcome(base.dtype, (make_spec(runtime, base.dtype, base.shape, base.strides),))


class Spread(_Layout):
    """Zeros, with each operand added into its window."""

    def decomposition(self, *values: Tensor, base: Window, windows: Sequence[Window]) -> Tensor:
        result = _blank(values[0].runtime, base)
        is_filled = windows[0][:4] == base[:4]
        assign(result, values[0] if is_filled else 0)
        for window, value in list(zip(windows, values, strict=True))[is_filled:]:
            if overlaps_itself(window):
                _add_overlapping(result, window, value)
            else:
                add(part := look(result, window), value, out=part)
        return result


class Overwrite(_Layout):
    """A copy of `x` with `value`, broadcast, in a window."""

    def decomposition(self, x: Tensor, value: Tensor, *, base: Window, window: Window) -> Tensor:
        result = assign(_blank(x.runtime, base), x)
        assign(look(result, window), value)
        return result


spread_op, overwrite_op = Spread("_spread"), Overwrite("_overwrite")


def laid_out(x: Tensor, base: Window) -> Tensor:
    """`x`, of the shape and dtype of `base`, with its strides too."""
    if _same_layout(x._spec, base):
        return x
    return spread_op(x, base=base, windows=(base,))  # type: ignore[no-any-return]


def overwritten(x: Tensor, window: Window, value: Tensor) -> Tensor:
    base, window = whole(x._spec), window._replace(readonly=False)
    value = astype(value, window.dtype, copy=False)
    if window == base:
        return spread_op(views.broadcast_to(value, x.shape), base=base, windows=(base,))  # type: ignore[no-any-return]
    return overwrite_op(x, value, base=base, window=window)  # type: ignore[no-any-return]


def _simplified(window: Window, g: Tensor) -> Piece:
    """The same contribution through a window without repeating or reversed axes."""
    shape, strides, offset = list(window.shape), list(window.strides), window.offset
    if repeated := [a for a, size in enumerate(shape) if size > 1 and strides[a] == 0]:
        g = reductions.sum(g, axis=tuple(repeated), keepdims=True)
        shape = list(g.shape)
    if backward := [a for a, size in enumerate(shape) if size > 1 and strides[a] < 0]:
        g = views.flip(g, tuple(backward))
        for axis in backward:
            offset += strides[axis] * (shape[axis] - 1)
            strides[axis] *= -1
    return Window(tuple(shape), tuple(strides), offset, window.dtype), g


def _in_memory_order(window: Window) -> tuple[tuple[int, ...], Window]:
    order = tuple(layout.memory_order(window.strides))
    shape, strides = (tuple(each[axis] for axis in order) for each in window[:2])
    return order, window._replace(shape=shape, strides=strides)


def _rearranged(window: Window, g: Tensor, base: Window) -> Tensor | None:
    """`g` in the shape of `base`, if the window holds each of its elements exactly once."""
    (order, ours), (base_order, theirs) = _in_memory_order(window), _in_memory_order(base)
    runs = [layout.merge_axes(each.shape, [each.strides]) for each in (ours, theirs)]
    if runs[0] != runs[1] or (window.offset, window.dtype) != (0, base.dtype):
        return None
    merged = views.reshape(views.permute_dims(g, order), theirs.shape)
    return views.permute_dims(merged, sorted(range(len(base_order)), key=base_order.__getitem__))


def spread(pieces: Sequence[Piece], base: Window) -> Tensor:
    """The gradient of a base, from those of windows on it."""
    simple = [_simplified(window, g) for window, g in pieces]
    parts = [_rearranged(window, g, base) for window, g in simple]
    if rest := [piece for piece, part in zip(simple, parts, strict=True) if part is None]:
        windows, values = zip(*rest, strict=True)
        parts.append(spread_op(*values, base=base, windows=windows))
    first, *others = [part for part in parts if part is not None]
    return sum(others, first)
