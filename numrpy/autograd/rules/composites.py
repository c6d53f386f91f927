"""Ops that are differentiated through their decomposition, which is computed again for that."""

import functools
from collections.abc import Sequence
from typing import Any

from numrpy import dtypes as dt
from numrpy.autograd.registry import RULES, Gradients, joint
from numrpy.autograd.tape import pull_back, record
from numrpy.core.op import Call
from numrpy.core.tensor import Tensor
from numrpy.graph.expression import Expression
from numrpy.graph.fuse import fuse
from numrpy.ops.views import broadcast_to

__all__: list[str] = []


def through(function: Any, g: Any, operands: Sequence[Any], wanted: Sequence[bool]) -> Gradients:
    """The gradients of `function(*operands)`, by running it."""
    tape, leaves, y = record("grad", function, operands, wanted)
    outputs, seeds = (y, g) if isinstance(g, tuple) else ((y,), (g,))
    return pull_back(tape, outputs, seeds, leaves)


def _typed(operands: Sequence[Any], call: Call) -> list[Any]:
    """With numbers as the NumPy scalars that the kernel was given."""
    return [
        x if x is None or isinstance(x, Tensor) else spec.dtype.type(x)
        for x, spec in zip(operands, call.operands, strict=True)
    ]


@joint("decomposition")
def _decomposed(g: Any, operands: Any, wanted: Sequence[bool], call: Call) -> Gradients:
    assert call.op.decomposition is not None
    function = functools.partial(call.op.decomposition, **call.params)
    return through(function, g, _typed(operands, call), wanted)


def _of_expression(
    g: Tensor, operands: Sequence[Any], wanted: Sequence[bool], expression: Expression
) -> Gradients:
    """One kernel for each operand. They are broadcast first, so that it has nothing to sum."""
    spread = [broadcast_to(x, g.shape) if isinstance(x, Tensor) else x for x in operands]

    def gradient(position: int, g: Tensor, *values: Any) -> Tensor | None:
        only = [each == position for each in range(len(values))]
        return through(lambda *xs: expression.unfused(xs), g, values, only)[position]

    if any(
        dtype in dt.COMPLEX
        for dtype in (*expression.operands, *(s.result for s in expression.steps))
    ):
        return through(lambda *xs: expression.unfused(xs), g, operands, wanted)
    return [fuse(gradient)(i, g, *spread) if w else None for i, w in enumerate(wanted)]


@joint("_fused")
def _fused(g: Tensor, operands: Any, wanted: Any, expression: Expression, call: Call) -> Gradients:
    return _of_expression(g, _typed(operands, call), wanted, expression)


@joint("_fused_reduction")
def _fused_reduction(g: Tensor, operands: Any, wanted: Any, call: Call) -> Gradients:
    op: Any = call.op
    if call.params["reduction"].name not in ("sum", "mean"):
        return _decomposed(g, operands, wanted, call)
    alone = op.unfused_call(call)
    (spread,) = RULES[alone.op.name].pull(alone, [True], {"call": alone}, g)
    assert spread is not None
    return _of_expression(spread, _typed(operands, call), wanted, call.params["expression"])
