"""Row formulas in NumPy, over as many rows at a time as stay in cache."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from numrpy.backends.cpu.native_cast import cast_into, converted
from numrpy.backends.cpu.reduce import pairwise_sum
from numrpy.backends.cpu.runtime import TRACKED_BYTES, launcher
from numrpy.core.dispatch import planner
from numrpy.core.op import Allocating, Call, Plan
from numrpy.core.quiet import quiet
from numrpy.core.runtime import Array
from numrpy.core.spec import Spec
from numrpy.core.tensor import Tensor, make_tensor
from numrpy.layout import memory_order
from numrpy.nn.rows import RowOp, Rows
from numrpy.scalar.rows import Kind, Row

__all__: list[str] = []

_BLOCK = 1 << 15  # elements
_LEAST_RUN = 256  # of neighbouring rows, where those lie closer than a row's own elements


class _ArrayRow(Row):
    exp, log = np.exp, np.log

    def __init__(self, rows: Rows) -> None:
        self._axes, self._dtype, self.count = rows.axes, rows.result.dtype, rows.length
        self._is_alone = rows.length == rows.result.size

    def rsqrt(self, x: Any) -> Any:
        return 1 / np.sqrt(x)

    def where(self, condition: Any, if_true: Any, if_false: Any) -> Any:
        if isinstance(condition, np.bool_) and condition:
            return if_true
        return np.where(condition, if_true, if_false)

    def _total(self, kind: Kind, x: Array) -> Any:
        if self._is_alone:  # as a scalar, whose arithmetic is several times quicker
            return (np.add if kind == "sum" else np.maximum).reduce(x, None)
        if kind == "sum":
            return pairwise_sum(x, self._axes, x.dtype)
        return np.maximum.reduce(x, self._axes, keepdims=True)

    def reduce(self, kind: Kind, terms: Sequence[Any], then: Callable[..., Any]) -> Any:
        return then(*[self._total(kind, x) for x in terms])

    def rounded(self, x: Array) -> Array:
        return converted(converted(x, self._dtype), x.dtype)


def _blocks(rows: Rows) -> Callable[[], Iterator[tuple[slice, ...]]]:
    """Keys that cut the kept axes, the slowest first."""
    shape, strides = rows.result.shape, rows.result.strides
    lengths, size = list(shape), rows.result.size
    for axis in memory_order(strides):
        if axis not in rows.axes and size > _BLOCK:
            size //= shape[axis]
            lengths[axis] = min(max(_BLOCK // size, _LEAST_RUN // strides[axis], 1), shape[axis])
            size *= lengths[axis]
    counts = [-(-whole // length) for whole, length in zip(shape, lengths, strict=True)]
    return lambda: (
        tuple(slice(i * length, (i + 1) * length) for i, length in zip(at, lengths, strict=True))
        for at in np.ndindex(*counts)
    )


def _piece(x: Array | None, key: tuple[slice, ...]) -> Array | None:
    """Of an array that broadcasts to the shape that `key` cuts."""
    if x is None or not x.ndim:
        return x
    return x[
        tuple(k if n > 1 else slice(None) for k, n in zip(key[-x.ndim :], x.shape, strict=True))
    ]


def _small_plan(op: RowOp, rows: Rows, specs: Sequence[Spec]) -> Plan:
    """Keeps the formula's own arrays as the results: each step here shows in one short row."""
    row, stats = _ArrayRow(rows), rows.result.runtime.stats

    def plan(*operands: Tensor | None) -> Any:
        arrays = [x if x is None else x._data for x in operands]
        values = quiet().run(op.formula, row, *arrays, *rows.scalars)
        stats.launches += 1
        stats.allocations += len(specs)
        results = [make_tensor(spec, x, 0, x) for spec, x in zip(specs, values, strict=True)]
        return tuple(results) if len(results) > 1 else results[0]

    return plan


@planner("rows", "cpu")
def plan_rows(call: Call) -> Allocating:
    op, empty = call.op, call.runtime.empty
    assert isinstance(op, RowOp)
    rows, specs = op.rows(call.runtime, *call.operands, **call.params), op.results(call)
    if rows.result.size == 0:
        return Allocating(lambda *operands: op.in_tensor_ops(*operands, **call.params))
    row, working, formula, count = _ArrayRow(rows), rows.statistic.dtype, op.formula, len(specs)
    blocks = _blocks(rows)

    def whole(*arrays: Any) -> None:
        values = [x if x is None else converted(x, working) for x in arrays[count:]]
        for out, value in zip(arrays, formula(row, *values, *rows.scalars), strict=False):
            if out.dtype == working:
                out[...] = value
            else:
                cast_into(value, out)

    def in_blocks(*arrays: Any) -> None:
        for key in blocks():
            whole(*[_piece(x, key) for x in arrays])

    is_plain = all(x is None or (x.dtype == working and x.contiguous) for x in call.operands)
    is_small = rows.result.nbytes < TRACKED_BYTES and call.operands[0].shape == rows.result.shape
    if is_plain and is_small and rows.result.dtype == working and not op.statistics:
        return Allocating(_small_plan(op, rows, specs))
    launch = launcher(call, whole if rows.result.size <= _BLOCK else in_blocks)

    def plan(*operands: Tensor | None) -> Any:
        results = [empty(spec) for spec in specs]
        launch(*results, *operands)
        return tuple(results) if count > 1 else results[0]

    return Allocating(plan)
