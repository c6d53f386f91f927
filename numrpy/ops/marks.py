"""Compaction: what the marked elements of a vector are, and where.

An element has the mark "nonzero" if it is, and "new" if it comes first or differs from the one
before it. "new_or_first_nan" is the same, except that the NaNs which end a sorted vector are equal.
"""

from typing import Literal, TypeAlias

from numrpy.core.op import Op, Signature
from numrpy.core.recording import refuse_host_read
from numrpy.core.routine import Outcome, Routine
from numrpy.core.runtime import Runtime
from numrpy.core.spec import Spec, make_spec
from numrpy.core.tensor import Tensor
from numrpy.ops.gather import take

__all__: list[str] = []

Mark: TypeAlias = Literal["nonzero", "new", "new_or_first_nan"]


class Marked(Routine):
    """It reads back how many elements are marked, so its outcome gives only the greatest length."""

    def outcome(self, runtime: Runtime, x: Spec, *, mark: Mark) -> Outcome:
        dtype = x.dtype if self is _values else runtime.defaults.signed
        return Outcome(x.dtype, (make_spec(runtime, dtype, x.shape),))


class RunNumbers(Op):
    def rule(self, runtime: Runtime, x: Spec, places: Spec, *, mark: Mark) -> Signature:
        return Signature(x.dtype, make_spec(runtime, places.dtype, x.shape))


_positions, _values = Marked("_marked_positions"), Marked("_marked_values")
_run_numbers = RunNumbers("_run_numbers")
_values.decomposition = lambda x, *, mark: take(x, marked_positions(x, mark))


def marked_positions(x: Tensor, mark: Mark) -> Tensor:
    refuse_host_read("a result's size")  # on the CPU too, so that a graph runs anywhere
    return _positions(x, mark=mark)  # type: ignore[no-any-return]


def marked_values(x: Tensor, mark: Mark) -> Tensor:
    refuse_host_read("a result's size")
    return _values(x, mark=mark)  # type: ignore[no-any-return]


def run_numbers(x: Tensor, places: Tensor, mark: Mark) -> Tensor:
    """Each mark starts a run. The number of the run of `x[i]` goes to `places[i]`.

    `places` must be a permutation, and is not checked.
    """
    return _run_numbers(x, places, mark=mark)
