"""An op that takes many launches or has several results, such as a factorization."""

from abc import abstractmethod
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeVar

from numrpy import dtypes as dt
from numrpy.core import dispatch
from numrpy.core.op import Allocating, Call, Op, Signature
from numrpy.core.spec import Spec
from numrpy.dtypes import DType

__all__: list[str] = []

D = TypeVar("D", bound=Callable[..., Any])


class Outcome(NamedTuple):
    """What a routine's rule infers. Only the results' shapes and dtypes bind its driver."""

    dtype: DType  # selects the entry of the dispatch table
    results: tuple[Spec, ...]


class Routine(Op):
    """Its kernel is a driver: a function of the operands and parameters, written in other ops.

    A driver returns fresh tensors: one, or a tuple if `outcome` lists several. It is called for
    empty operands too. Derivatives attach to the routine, so a driver may write in place.
    """

    @abstractmethod
    def outcome(self, *args: Any, **kwargs: Any) -> Outcome:
        """From the runtime, the operands' specs and the parameters: validate, infer the results."""

    def rule(self, *args: Any, **kwargs: Any) -> Signature:
        dtype, results = self.outcome(*args, **kwargs)
        return Signature(dtype, results[0])

    def __call__(self, *operands: Any, **params: Any) -> Any:
        return super().__call__(*operands, **params)

    def results(self, call: Call) -> tuple[Spec, ...]:
        return self.outcome(call.runtime, *call.operands, **call.params).results

    def _kernel(self, call: Call) -> Allocating:
        for result in self.results(call):
            call.runtime.require(self.label, result.dtype)
        planned = self._planned(call)
        assert isinstance(planned, Allocating), f"{self.name} needs a driver, not a launch"
        return planned


def driver(name: str, *backends: str, dtypes: Iterable[DType] = dt.ALL) -> Callable[[D], D]:
    """Register a routine's driver, which takes precedence over its decomposition."""

    def register(drive: D) -> D:
        def plan(call: Call) -> Allocating:
            params = call.params
            return Allocating(lambda *operands: drive(*operands, **params))

        plan.__module__ = drive.__module__  # which the dispatch table shows
        dispatch.planner(name, *backends, dtypes=dtypes)(plan)
        return drive

    return register
