"""Functions of other ops, for which a backend may register a faster kernel."""

from collections.abc import Callable
from functools import partial
from typing import Any

from numrpy.core.op import Allocating, Call
from numrpy.core.routine import Outcome, Routine
from numrpy.core.runtime import Runtime
from numrpy.core.spec import Spec
from numrpy.core.tensor import Tensor
from numrpy.core.tracing import top_tracer

__all__: list[str] = []


class Composite(Routine):
    """Transforms follow its decomposition step by step, so it needs no rule of theirs.

    Nor does anything ask for its result's spec, which may depend on the data. Its caller validates
    the arguments, and its entry in the dispatch table is that of the first operand's dtype.
    """

    decomposition: Callable[..., Tensor]

    def outcome(self, runtime: Runtime, x: Spec, *others: Spec, **params: Any) -> Outcome:
        return Outcome(x.dtype, (x,))

    def __call__(self, *operands: Tensor, **params: Any) -> Tensor:
        run = super().__call__ if top_tracer(operands) is None else self.decomposition
        return run(*operands, **params)


def composite(name: str) -> Callable[[Callable[..., Tensor]], Composite]:
    """Make an op of a function that takes tensors by position, and parameters by name."""

    def declare(function: Callable[..., Tensor]) -> Composite:
        op = Composite(name)
        op.decomposition = function
        return op

    return declare


def decomposed(call: Call) -> Allocating:
    """A planner's answer for a call that its kernel does not suit."""
    assert call.op.decomposition is not None
    return Allocating(partial(call.op.decomposition, **call.params))
