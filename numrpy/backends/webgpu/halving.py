"""The means to cut a call whose operand spans more than one binding into calls that fit.

The choice is made when a call is planned, so other calls pay nothing for it. Axes count from the
end here, as they do in broadcasting.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache, wraps
from typing import Any

from numrpy import layout
from numrpy.backends.webgpu.windows import fits
from numrpy.core.dispatch import planner
from numrpy.core.op import Call, Launch
from numrpy.core.spec import Spec, make_spec
from numrpy.core.tensor import Tensor
from numrpy.ops.casting import assign
from numrpy.ops.views import view

__all__: list[str] = []

LaunchPlanner = Callable[[Call], Launch]


def in_pieces(name: str, whole: LaunchPlanner) -> Callable[[LaunchPlanner], LaunchPlanner]:
    """Register a planner for calls that are too large for `whole`, and return the two as one."""

    def register(cut: LaunchPlanner) -> LaunchPlanner:
        @wraps(whole)
        def plan(call: Call) -> Launch:
            return (whole if fits(call.result, *call.operands) else cut)(call)

        return planner(name, "webgpu")(plan)

    return register


def specs_of(operands: Sequence[Any]) -> list[Spec]:
    return [x._spec for x in operands if isinstance(x, Tensor)]


def extent(spec: Spec, axis: int) -> int:
    """What an axis adds to the reach."""
    if -axis > spec.ndim:
        return 0
    return (spec.shape[axis] - 1) * abs(spec.strides[axis]) * spec.dtype.itemsize


def widest_axis(specs: Sequence[Any], axes: Sequence[int] | None = None) -> int:
    tensors = [x for x in specs if isinstance(x, Spec)]
    if axes is None:
        axes = range(-max(x.ndim for x in tensors), 0)
    return max(axes, key=lambda axis: max(extent(x, axis) for x in tensors))


def halves(size: int) -> tuple[range, range]:
    """Cut at a round number, which keeps the second half aligned."""
    cut = layout.round_up(size // 2, 16) if size > 64 else size // 2
    return range(cut), range(cut, size)


def part_of(x: Any, axis: int, part: range) -> Any:
    """A slice, or all of what is broadcast along `axis`."""
    if not isinstance(x, Tensor) or -axis > x.ndim or x.shape[axis] == 1:
        return x
    shape, strides = list(x.shape), x._spec.strides
    shape[axis] = len(part)
    return view(x, tuple(shape), strides, part.start * strides[axis])


def for_any_piece(plan: LaunchPlanner, call: Call) -> Launch:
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


def halved(plan: LaunchPlanner, call: Call, axis: int, shape: layout.Shape) -> Launch:
    """For an axis that the operands share with the result, when that is given `shape`."""
    piece = for_any_piece(plan, call)

    def launch(out: Tensor, *operands: Any) -> None:
        out = out.reshape(shape)
        for half in halves(shape[axis]):
            piece(*(part_of(x, axis, half) for x in (out, *operands)))

    return launch
