"""Row formulas: elementwise maths between reductions over a row, such as a softmax.

A formula is a Python function of a `Row` and one value for each operand. It is written once, and
run on three kinds of value: IR values here, arrays on the CPU, and tensors as its decomposition.
So it may use only `+ - * /`, comparisons and the methods of its `Row`.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, Literal, NamedTuple, TypeAlias

from numrpy import dtypes as dt
from numrpy.dtypes import DType
from numrpy.scalar import arithmetic, codec, exponential, ir, reducers
from numrpy.scalar.ir import Function, Statement, Value

__all__: list[str] = []

Kind: TypeAlias = Literal["sum", "max"]
# From a row, the operands (None for an absent one) and the row's scalars: the results,
# each a value of its own and never just an operand.
Formula: TypeAlias = Callable[..., tuple[Any, ...]]


def _unchanged(total: Any) -> Any:
    return total


class Row(ABC):
    """A reduction passes its totals through `then`, which runs once a row, not once an element."""

    count: Any  # of a row's elements
    exp: Callable[[Any], Any]
    log: Callable[[Any], Any]
    rsqrt: Callable[[Any], Any]
    where: Callable[[Any, Any, Any], Any]

    @abstractmethod
    def reduce(self, kind: Kind, terms: Sequence[Any], then: Callable[..., Any]) -> Any:
        """`then` of each term's total: one value, or a tuple of them."""

    @abstractmethod
    def rounded(self, x: Any) -> Any:
        """`x` as a result would hold it."""

    def max(self, term: Any) -> Any:
        return self.reduce("max", [term], _unchanged)

    def sum(self, *terms: Any, then: Callable[..., Any] = _unchanged) -> Any:
        return self.reduce("sum", terms, then)

    def mean(self, *terms: Any, then: Callable[..., Any] = _unchanged) -> Any:
        return self.reduce("sum", terms, lambda *totals: then(*(t / self.count for t in totals)))


class Stage(NamedTuple):
    """One reduction. "Known" is a record of the scalars and of all that earlier stages gave."""

    identity: Function  # () -> state
    lift: Function  # (known, *raw operands) -> state
    combine: Function  # (state, state) -> state
    settle: Function  # (known, state) -> known


class Traced(NamedTuple):
    """What the GPUs' row kernel runs."""

    start: Function  # (*raw scalars) -> known
    stages: tuple[Stage, ...]
    element: Function  # (known, *raw operands) -> a record of the raw results
    summary: Function | None = None  # (known) -> a record of the raw results that are one a row


class _Reached(Exception):
    """Stops a formula at the first reduction whose result is not known."""

    def __init__(self, kind: Kind, terms: Sequence[Value], then: Callable[..., Any]) -> None:
        self.kind, self.terms, self.then = kind, terms, then


class _TracingRow(Row):
    exp, log = staticmethod(exponential.exp), staticmethod(exponential.log)
    rsqrt, where = staticmethod(arithmetic.rsqrt), staticmethod(ir.select)

    def __init__(self, result: DType, count: Value, answers: Sequence[Any]) -> None:
        self._result, self.count, self._answers = result, count, list(answers)

    def reduce(self, kind: Kind, terms: Sequence[Any], then: Callable[..., Any]) -> Any:
        if not self._answers:
            raise _Reached(kind, terms, then)
        return self._answers.pop(0)

    def rounded(self, x: Value) -> Any:
        return codec.decode(codec.encode(x, self._result), self._result)


def _pruned(function: Function) -> Function:
    """Without the parts of the formula that this function of it does not need."""
    needed: set[int] = set()

    def sweep(body: list[Statement]) -> list[Statement]:
        kept = []
        for statement in reversed(body):
            if statement.op != "let" or id(statement.values[0]) in needed:
                needed.update(id(v) for value in statement.values for v in (value, *value.args))
                kept.append(Statement(statement.op, statement.values, sweep(statement.body)))
        return kept[::-1]

    function.body = sweep(function.body)
    return function


class _Tracer:
    """Runs the formula again for each function, a little further each time."""

    def __init__(
        self, formula: Formula, stored: Sequence[DType | None], result: DType, scalars: int
    ) -> None:
        self.formula, self.stored, self.result = formula, stored, result
        self.working, self.scalars = dt.working_dtype(result), scalars
        self.raw_types = [codec.raw_type(dtype) for dtype in stored if dtype is not None]
        self.start = ir.trace(
            "start",
            lambda *raws: ir.record(*(self.value(raw, self.working) for raw in raws)),
            [codec.raw_type(self.working)] * scalars,
        )
        self.known = self.start.result
        self.widths: list[int] = []  # how many values each stage so far has given

    def value(self, raw: Value, dtype: DType) -> Any:
        return codec.convert(codec.decode(raw, dtype), self.working)

    def run(self, known: Value, raws: Sequence[Value] | None = None) -> Any:
        """The results, or else where it stopped. Without `raws`, only a row's values are right."""
        fields, given = iter(known.unpack()), iter(raws or ())
        count, *scalars = (next(fields) for _ in range(self.scalars))
        answers = [tuple(next(fields) for _ in range(width)) for width in self.widths]
        row = _TracingRow(self.result, count, [a if len(a) > 1 else a[0] for a in answers])
        operands = [
            None if dtype is None else count if raws is None else self.value(next(given), dtype)
            for dtype in self.stored
        ]
        try:
            return self.formula(row, *operands, *scalars)
        except _Reached as reached:
            return reached

    def next_stage(self) -> Stage | None:
        outcomes = []

        def lift(known: Value, *raws: Value) -> Value:
            outcomes.append(reached := self.run(known, raws))
            return ir.record(*reached.terms) if isinstance(reached, _Reached) else known

        def settle(known: Value, totals: Value) -> Value:
            given = self.run(known).then(*totals.unpack())
            return ir.record(*known.unpack(), *(given if isinstance(given, tuple) else [given]))

        lifting = _pruned(ir.trace("lift", lift, [self.known, *self.raw_types]))
        if not isinstance(outcomes[0], _Reached):
            return None
        state, is_sum = lifting.result, outcomes[0].kind == "sum"
        neutral, merge = (0, reducers.add) if is_sum else (-math.inf, reducers.maximum)
        stage = Stage(
            ir.trace("identity", lambda: ir.record(*(t(neutral) for t in state.fields)), []),
            lifting,
            ir.trace(
                "combine", lambda a, b: ir.record(*map(merge, a.unpack(), b.unpack())), [state] * 2
            ),
            _pruned(ir.trace("settle", settle, [self.known, state])),
        )
        self.widths.append(len(stage.settle.result.fields) - len(self.known.fields))
        self.known = stage.settle.result
        return stage


@cache
def trace(
    formula: Formula, stored: tuple[DType | None, ...], result: DType, scalars: int, results: int
) -> Traced:
    """The first `results` of the formula's are rounded to `result`; the rest are one a row.

    Those, and the `scalars`, of which a row's count is the first, have the working dtype.
    """
    tracer = _Tracer(formula, stored, result, scalars)
    stages = tuple(iter(tracer.next_stage, None))

    def element(known: Value, *raws: Value) -> Value:
        return ir.record(*(codec.encode(x, result) for x in tracer.run(known, raws)[:results]))

    def summary(known: Value) -> Value:
        return ir.record(*(codec.encode(x, tracer.working) for x in tracer.run(known)[results:]))

    per_row = _pruned(ir.trace("summary", summary, [tracer.known]))
    return Traced(
        tracer.start,
        stages,
        _pruned(ir.trace("element", element, [tracer.known, *tracer.raw_types])),
        per_row if per_row.result.fields else None,
    )
