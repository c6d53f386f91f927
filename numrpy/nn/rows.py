"""The row family: ops defined by a formula of `scalar/rows.py`, each one kernel on a GPU."""

import math
from abc import abstractmethod
from collections.abc import Callable, Sequence
from numbers import Real
from typing import Any, NamedTuple

from numrpy import dtypes as dt
from numrpy.core.operands import common_runtime
from numrpy.core.routine import Outcome, Routine
from numrpy.core.runtime import Runtime
from numrpy.core.spec import Spec, make_spec
from numrpy.core.tensor import Tensor
from numrpy.dtypes import DType
from numrpy.errors import InvalidTypeError, UnsupportedDTypeError
from numrpy.layout import Shape
from numrpy.nn.promotion import PRODUCT_DTYPES
from numrpy.ops import elementary, reductions, selection
from numrpy.ops.casting import astype
from numrpy.ops.mapping import INEXACT, broadcast_result
from numrpy.ops.views import broadcast_to
from numrpy.scalar.rows import Formula, Kind, Row

__all__: list[str] = []


def float_result(op: str, runtime: Runtime, common: DType) -> DType:
    """The float dtype that maths on `common` gives, as for `exp`."""
    require_real(op, common)
    return INEXACT.operand(common, runtime.defaults)


def require_real(op: str, dtype: DType) -> None:
    if dtype in dt.COMPLEX:
        raise UnsupportedDTypeError(f"{op}: {dtype} is not supported; take the real part or abs")


def as_float(op: str, name: str, value: Any) -> float:
    if type(value) is float or (isinstance(value, Real) and not isinstance(value, bool)):
        return float(value)
    raise InvalidTypeError(f"{op}: {name} must be a real number, not {value!r}")


class Rows(NamedTuple):
    """One call, as its kernels see it."""

    result: Spec  # of each full result; the operands broadcast to its shape
    axes: tuple[int, ...]  # along which a row lies, in ascending order
    scalars: tuple[float, ...] = ()  # what the formula takes after the operands

    @property
    def length(self) -> int:
        return math.prod(self.result.shape[axis] for axis in self.axes)

    @property
    def statistic(self) -> Spec:
        """Of a result that is one for each row."""
        shape = tuple(1 if a in self.axes else size for a, size in enumerate(self.result.shape))
        return make_spec(self.result.runtime, dt.working_dtype(self.result.dtype), shape)


class RowOp(Routine):
    """Its formula gives `results` full tensors, and then `statistics` with one value a row.

    Narrow floats reach the formula as `float32`. The statistics stay in that.
    """

    family = "rows"

    def __init__(self, name: str, formula: Formula, results: int = 1, statistics: int = 0) -> None:
        super().__init__(name, PRODUCT_DTYPES)
        self.formula, self.full_results, self.statistics = formula, results, statistics
        self.decomposition = self.in_tensor_ops

    @abstractmethod
    def rows(self, *args: Any, **kwargs: Any) -> Rows:
        """From the runtime, the operands' specs and the parameters: validate, find the rows."""

    def result_of(self, runtime: Runtime, *data: Spec | None) -> Spec:
        """The spec that follows from these operands, which the others do not promote."""
        common = dt.promote(x.dtype for x in data if x is not None)
        return broadcast_result(
            self.label, runtime, float_result(self.label, runtime, common), data
        )

    def outcome(self, runtime: Runtime, *operands: Spec | None, **params: Any) -> Outcome:
        for x in filter(None, operands):
            require_real(self.label, x.dtype)
        rows = self.rows(runtime, *operands, **params)
        results = (rows.result,) * self.full_results + (rows.statistic,) * self.statistics
        return Outcome(rows.result.dtype, results)

    def in_tensor_ops(self, *operands: Tensor | None, **params: Any) -> Any:
        specs = [None if x is None else x._spec for x in operands]
        rows = self.rows(common_runtime(self.label, operands), *specs, **params)
        dtype, working = rows.result.dtype, rows.statistic.dtype
        values = [None if x is None else astype(x, working, copy=False) for x in operands]
        given = self.formula(_TensorRow(rows), *values, *rows.scalars)
        full = [astype(x, dtype, copy=False) for x in given[: self.full_results]]
        return (*full, *given[self.full_results :]) if len(given) > 1 else full[0]


class _TensorRow(Row):
    exp, log = staticmethod(elementary.exp), staticmethod(elementary.log)
    rsqrt = staticmethod(elementary.rsqrt)
    where: Any = staticmethod(selection.where)

    def __init__(self, rows: Rows) -> None:
        self._rows, self.count = rows, rows.length

    def reduce(self, kind: Kind, terms: Sequence[Any], then: Callable[..., Any]) -> Any:
        fold: Any = reductions.max if kind == "max" and self.count else reductions.sum
        shape: Shape = self._rows.result.shape
        return then(*(fold(broadcast_to(x, shape), self._rows.axes, keepdims=True) for x in terms))

    def rounded(self, x: Tensor) -> Tensor:
        return astype(astype(x, self._rows.result.dtype, copy=False), x.dtype, copy=False)
