"""Plans sorts and top-k: by radix for long real lines, and by comparisons for the rest."""

from collections.abc import Callable
from typing import Any

from numrpy import dtypes as dt
from numrpy.backends.gpu import merge_sort, radix_select, radix_sort
from numrpy.backends.gpu.kernel import BACKENDS
from numrpy.backends.gpu.lines import Lines, dense
from numrpy.core.dispatch import planner
from numrpy.core.op import Allocating, Call
from numrpy.core.spec import Spec, make_spec
from numrpy.core.tensor import Tensor
from numrpy.errors import ShapeError
from numrpy.ops.casting import copy
from numrpy.ops.gather import take_along_axis
from numrpy.ops.views import moveaxis, reshape
from numrpy.scalar import order

__all__: list[str] = []

_MAX_LENGTH = 2**30  # a radix sort's counts have 30 bits
_RADIX_LENGTH = 1025  # the least at which a line no longer fits one tile of the merge sort
_RADIX_SIZE = 2**15  # below this, the merge sort takes fewer launches


def _lines(call: Call) -> Lines:
    x, length = call.operands[0], call.operands[0].shape[call.params["axis"]]
    if length > _MAX_LENGTH:
        raise ShapeError(
            f"{call.op.label}: an axis of {length:,} elements is past a GPU sort's limit of "
            f"{_MAX_LENGTH:,}; sort it in pieces, or on the CPU"
        )
    return Lines(call.runtime, x.dtype, x.size // length, length)


def _suits_radix(lines: Lines) -> bool:
    is_large = lines.length >= _RADIX_LENGTH and lines.spec.size >= _RADIX_SIZE
    return is_large and lines.dtype not in dt.COMPLEX


def _as_lines(x: Tensor, axis: int) -> Tensor:
    return dense(x if axis == x.ndim - 1 else moveaxis(x, axis, -1))


def _from_lines(matrix: Tensor, like: Spec, axis: int) -> Tensor:
    result = reshape(matrix, (*like.shape[:axis], *like.shape[axis + 1 :], matrix.shape[1]))
    return result if axis == like.ndim - 1 else copy(moveaxis(result, -1, axis))


def _plan_sort(
    lines: Lines, x: Spec, axis: int, direction: tuple[bool, bool], *, values: bool, indices: bool
) -> Callable[[Tensor], list[Tensor]]:
    """`direction` is whether to descend, and whether NaN then comes first."""
    runtime = lines.runtime
    if _suits_radix(lines):
        digit_of = order.trace_digits(x.dtype, *direction).digit_of
        sort = radix_sort.plan(lines, digit_of, values=values, indices=indices)
        return lambda t: [_from_lines(each, x, axis) for each in sort(_as_lines(t, axis))]
    result = make_spec(runtime, runtime.defaults.signed, x.shape)
    merge = merge_sort.plan(runtime, x, result, axis, order.trace(x.dtype, *direction))

    def by_merging(operand: Tensor) -> list[Tensor]:
        positions = runtime.empty(result)
        merge(positions, operand)
        gathered = [take_along_axis(operand, positions, axis)] if values else []
        return gathered + [positions] * indices

    return by_merging


@planner("sort", *BACKENDS)
@planner("argsort", *BACKENDS)
@planner("_sort_with_indices", *BACKENDS)
def plan_sort(call: Call) -> Allocating:
    (x,), name, results = call.operands, call.op.name, call.op.results(call)
    direction = (call.params["descending"], False)
    wanted = {"values": name != "argsort", "indices": name != "sort"}
    sort: Callable[[Tensor], list[Any]] = (
        _plan_sort(_lines(call), x, call.params["axis"], direction, **wanted)
        if x.size
        else lambda operand: [call.runtime.empty(spec) for spec in results]
    )
    plan: Callable[..., Any] = (lambda t: tuple(sort(t))) if results[1:] else lambda t: sort(t)[0]
    return Allocating(plan)


@planner("_topk", *BACKENDS)
def plan_topk(call: Call) -> Allocating:
    (x,), lines, axis, k = call.operands, _lines(call), call.params["axis"], call.params["k"]
    direction = (call.params["descending"],) * 2
    if not _suits_radix(lines) or 2 * k > lines.length:
        sort = _plan_sort(lines, x, axis, direction, values=False, indices=True)
        first = (*[slice(None)] * axis, slice(k))
        return Allocating(lambda operand: copy(sort(operand)[0][first]))
    select = radix_select.plan(lines, order.trace_digits(x.dtype, *direction), k)
    chosen = lines._replace(length=k)
    sort_chosen = _plan_sort(chosen, chosen.spec, 1, direction, values=False, indices=True)

    def top_indices(operand: Tensor) -> Tensor:
        matrix = reshape(_as_lines(operand, axis), (lines.number, lines.length))
        positions = select(matrix)
        if k > 1:
            (ranks,) = sort_chosen(take_along_axis(matrix, positions, 1))
            positions = take_along_axis(positions, ranks, 1)
        return _from_lines(positions, x, axis)

    return Allocating(top_indices)
