"""Plans sorts and top-k: by radix for long real lines, and by comparisons for the rest."""

from collections.abc import Callable
from typing import Any

from numrpy import dtypes as dt
from numrpy.backends.gpu import merge_sort, radix_select, radix_sort
from numrpy.backends.gpu.kernel import BACKENDS
from numrpy.backends.gpu.lines import Lines, dense
from numrpy.core.dispatch import planner
from numrpy.core.op import Allocating, Call
from numrpy.core.spec import Spec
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
    lines: Lines, x: Spec, axis: int, direction: tuple[bool, bool], stores: tuple[str, ...], k: int
) -> Callable[[Tensor], list[Tensor]]:
    """To the first `k` "values" or "indices" of each line, or both.

    `direction` is whether to descend, and whether NaN then comes first.
    """
    if not _suits_radix(lines):
        return merge_sort.plan(lines.runtime, x, axis, order.trace(x.dtype, *direction), stores, k)
    digit_of = order.trace_digits(x.dtype, *direction).digit_of
    sort = radix_sort.plan(lines, digit_of, values="values" in stores, indices="indices" in stores)

    def by_radix(operand: Tensor) -> list[Tensor]:
        results = sort(_as_lines(operand, axis))
        return [_from_lines(t if k == lines.length else copy(t[:, :k]), x, axis) for t in results]

    return by_radix


@planner("sort", *BACKENDS)
@planner("argsort", *BACKENDS)
@planner("_sort_with_indices", *BACKENDS)
def plan_sort(call: Call) -> Allocating:
    (x,), axis, results = call.operands, call.params["axis"], call.op.results(call)
    stores = {"sort": ("values",), "argsort": ("indices",)}.get(call.op.name, ("values", "indices"))
    sort: Callable[[Tensor], list[Tensor]] = (
        _plan_sort(_lines(call), x, axis, (call.params["descending"], False), stores, x.shape[axis])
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
        sort = _plan_sort(lines, x, axis, direction, ("indices",), k)
        return Allocating(lambda operand: sort(operand)[0])
    select = radix_select.plan(lines, order.trace_digits(x.dtype, *direction), k)
    chosen = lines._replace(length=k)
    sort_chosen = _plan_sort(chosen, chosen.spec, 1, direction, ("indices",), k)

    def top_indices(operand: Tensor) -> Tensor:
        matrix = reshape(_as_lines(operand, axis), (lines.number, lines.length))
        positions = select(matrix)
        if k > 1:
            (ranks,) = sort_chosen(take_along_axis(matrix, positions, 1))
            positions = take_along_axis(positions, ranks, 1)
        return _from_lines(positions, x, axis)

    return Allocating(top_indices)
