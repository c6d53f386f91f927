"""Fused expressions on the CPU: NumPy, on blocks whose temporaries stay in cache."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from numrpy.backends.cpu.map import array_function, in_blocks, pieces
from numrpy.backends.cpu.reduce import reduce_array
from numrpy.backends.cpu.runtime import launcher
from numrpy.core import host_cast
from numrpy.core.dispatch import planner
from numrpy.core.op import Call, Launch
from numrpy.core.runtime import Array
from numrpy.dtypes import DType
from numrpy.graph.expression import Expression, fused_reduction
from numrpy.ops.reductions import Geometry

__all__: list[str] = []

_BLOCK = 1 << 15
State = tuple[Any, ...]  # arrays that keep the reduced axes


def _evaluator(expression: Expression) -> Callable[..., None]:
    """A function that fills its first argument with the expression of the others."""
    dtypes = [*expression.operands, *(step.result for step in expression.steps)]
    last_use = {i: place for place, step in enumerate(expression.steps) for i in step.sources}
    program = [
        (
            array_function(op, [dtypes[i] for i in sources], inputs, result, dict(params)),
            sources,
            result,
            [i for i in set(sources) if last_use[i] == place],
        )
        for place, (op, sources, inputs, result, params) in enumerate(expression.steps)
    ]

    def evaluate(out: Array, *operands: Any) -> None:
        values = list(operands)
        for compute, sources, dtype, finished in program:
            arguments = [values[i] for i in sources]
            target = np.empty_like(out, dtype, order="C" if out.ndim < 2 else "K")
            compute(out if len(values) + 1 == len(dtypes) else target, *arguments)
            values.append(target)
            for i in finished:
                values[i] = None

    return evaluate


@planner("_fused", "cpu")
def plan_fused(call: Call) -> Launch:
    evaluate = _evaluator(call.params["expression"])
    return launcher(call, lambda out, *operands: in_blocks(evaluate, out, *operands))


class _Partial:
    """A reduction as the state of a block, and the merging of two neighbours' states."""

    def __init__(self, name: str, where: Geometry, working: DType) -> None:
        self.name, self.where, self.working = name, where, working

    def _reduce(self, name: str, x: Array) -> Array:
        count = int(np.prod([x.shape[axis] for axis in self.where.axes]))
        shape = [1 if axis in self.where.axes else size for axis, size in enumerate(x.shape)]
        block = Geometry(x.shape, self.where.axes, count, 1)
        return np.reshape(reduce_array(name, x, block, self.working), shape)

    def start(self, x: Array, corner: Sequence[int]) -> State:
        if self.name in ("var", "std"):
            mean = self._reduce("mean", x)
            return np.full(mean.shape, x.size // mean.size), mean, self._reduce("var", x)
        if self.name not in ("argmax", "argmin"):
            return (self._reduce("sum" if self.name == "mean" else self.name, x),)
        axes = self.where.axes
        inside = np.unravel_index(self._reduce(self.name, x).ravel(), [x.shape[a] for a in axes])
        overall = [index + corner[axis] for index, axis in zip(inside, axes, strict=True)]
        best = self._reduce(self.name[3:], x)
        position = np.ravel_multi_index(overall, [self.where.shape[axis] for axis in axes])
        return best, position.reshape(best.shape)

    def merge(self, a: State, b: State) -> State:
        if self.name in ("var", "std"):
            count, gap = a[0] + b[0], b[1] - a[1]
            share = (b[0] / count).astype(a[2].dtype)
            weight = (a[0] * share).astype(a[2].dtype)
            return count, a[1] + gap * share, a[2] + b[2] + np.abs(gap) ** 2 * weight
        if self.name not in ("argmax", "argmin"):
            return (_MERGES.get(self.name, np.add)(a[0], b[0]),)
        # Of equal values, NumPy takes the first, so the earlier position goes there.
        swap = b[1] < a[1]
        values, positions = (np.where(swap, (y, x), (x, y)) for x, y in zip(a, b, strict=True))
        later = getattr(np, self.name)(values, axis=0) == 1
        return np.where(later, *values[::-1]), np.where(later, *positions[::-1])

    def finish(self, state: State) -> Array:
        value: Array = state[-1]
        if self.name in ("mean", "var", "std"):
            value = value / value.real.dtype.type(self.where.divisor)
        return np.sqrt(value) if self.name == "std" else value


_MERGES = {
    "prod": np.multiply,
    "max": np.maximum,
    "_abs_max": np.maximum,
    "min": np.minimum,
    "_nanmax": np.fmax,
    "_nanmin": np.fmin,
    "any": np.logical_or,
    "all": np.logical_and,
    "_special.logsumexp": np.logaddexp,
}


@planner("_fused_reduction", "cpu")
def plan_fused_reduction(call: Call) -> Launch:
    expression, alone = call.params["expression"], fused_reduction.unfused_call(call)
    where, evaluate = fused_reduction.geometry(call), _evaluator(expression)
    partial = _Partial(alone.op.name, where, alone.inputs[0])

    def values_of(operands: Sequence[Any], shape: Sequence[int]) -> Array:
        values = np.empty(shape, expression.dtype)
        evaluate(values, *operands)
        return values

    def state_of(operands: Sequence[Any], shape: list[int], corner: list[int]) -> State:
        if np.prod(shape) <= _BLOCK:
            return partial.start(values_of(operands, shape), corner)
        # Halving sums pairwise, and the outermost axis leaves the longest runs of memory.
        axis = next(axis for axis, size in enumerate(shape) if size > 1)
        states = []
        for start, stop in ((0, shape[axis] // 2), (shape[axis] // 2, shape[axis])):
            sizes, at = list(shape), list(corner)
            sizes[axis], at[axis] = stop - start, corner[axis] + start
            states.append(state_of(pieces(operands, axis, start, stop), sizes, at))
        if axis in where.axes:
            return partial.merge(*states)
        return tuple(np.concatenate(pair, axis) for pair in zip(*states, strict=True))

    def compute(out: Array, *operands: Any) -> None:
        shape = list(where.shape)
        if np.prod(shape) <= _BLOCK or where.count == 1:
            result = reduce_array(alone.op.name, values_of(operands, shape), where, partial.working)
        else:
            spread = [x if np.ndim(x) == 0 else np.broadcast_to(x, shape) for x in operands]
            result = partial.finish(state_of(spread, shape, [0] * len(shape)))
        host_cast.cast_into(np.asarray(result).reshape(out.shape), out)

    return launcher(call, compute)
