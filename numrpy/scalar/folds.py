"""The maths of a folded product: how two elements combine into a term, and how terms reduce."""

import operator
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from numrpy import dtypes as dt
from numrpy.dtypes import DType
from numrpy.scalar import codec, ir, reducers
from numrpy.scalar import floats as fl
from numrpy.scalar.arithmetic import sqrt
from numrpy.scalar.exponential import exp2, log2
from numrpy.scalar.ir import U32, Function, Value, select

__all__: list[str] = []

_COMBINE: dict[str, Callable[[Value, Value], Value]] = {
    "plus": operator.add,
    "minus": operator.sub,
    "gap": lambda a, b: fl.fabs(a - b),
    "min": reducers.minimum,
    "max": reducers.maximum,
    "differ": operator.ne,
    "either": operator.or_,
}


class _Reduce(NamedTuple):
    start: Callable[[DType], Any]
    add: Callable[[Any, Value, Value], Any]  # from the state, a term and the power
    finish: Callable[[Any, Value], Value] = lambda state, power: state


def _plain(reducer: reducers.Reducer) -> _Reduce:
    return _Reduce(
        lambda dtype: reducer.identity(dtype, U32)[0],
        lambda state, term, power: reducer.combine([state], [term])[0],
    )


def _add_power(state: Value, term: Value, power: Value) -> Value:
    """The state is the largest term and the sum in units of its power, so neither leaves range."""
    (largest, total), size = state.unpack(), fl.fabs(term)
    leads = size > largest
    low, high = select(leads, largest, size), select(leads, size, largest)
    share = select(low == high, 1, exp2(power * log2(low / high)))
    return ir.record(high, select(leads, total * share + 1, total + share))


def _root(state: Value, power: Value) -> Value:
    largest, total = state.unpack()
    return largest * exp2(log2(total) / power)


_SUM = _plain(reducers.SUM)
_SQUARES = _SUM._replace(add=lambda state, term, power: ir.fma(term, term, state))
_REDUCE = {
    "min": _plain(reducers.MIN),
    "max": _plain(reducers.MAX),
    "sum": _SUM,
    "squares": _SQUARES,
    "length": _SQUARES._replace(finish=lambda state, power: sqrt(state)),
    "norm": _Reduce(lambda dtype: ir.record(*[_SUM.start(dtype)] * 2), _add_power, _root),
}
_DISTANCES = {("minus", "squares"), ("minus", "length"), ("gap", "sum")}


class TracedFold(NamedTuple):
    value_of: Function  # of a raw operand
    weight_of: Function  # of a raw weight, or the raw power
    start: Function
    advance: Function  # from a state, two values, their weight and the power
    finish: Function  # from a state and the power, to a raw result


@cache
def trace(combine: str, reduce: str, source: DType, result: DType, weighted: bool) -> TracedFold:
    reduction, number = _REDUCE[reduce], codec.value_type(result)
    operand = U32 if source == dt.bool_ else codec.value_type(source)  # which vectors can hold

    def value_of(raw: Value) -> Value:
        value = codec.decode(raw, source)
        assert isinstance(value, Value)
        return value.to(operand)

    def step(state: Value, a: Value, b: Value, weight: Value, power: Value) -> Any:
        term: Any = _COMBINE[combine](a, b).to(number)
        if result.itemsize < 4:  # a sum wraps before it is compared
            term = codec.decode(codec.encode(term, result), result)
        return reduction.add(state, term * weight if weighted else term, power)

    def relaxed_step(*operands: Value) -> Value:
        with ir.relaxed():
            return ir.Variable(step(*operands)).get()  # a direct result would be guarded

    def finish(state: Value, power: Value) -> Value:
        return codec.encode(reduction.finish(state, power), result)

    start = ir.trace("start", lambda: reduction.start(result), [])
    # No regrouping can harm these, while one of `(a - b) * weight` would cancel.
    is_safe = not weighted and (combine, reduce) in _DISTANCES
    types = [start.result, operand, operand, number, number]
    stepping = ir.trace("step", relaxed_step if is_safe else step, types)
    return TracedFold(
        ir.trace("value_of", value_of, [codec.raw_type(source)]),
        ir.trace("weight_of", lambda raw: codec.decode(raw, result), [codec.raw_type(result)]),
        start,
        stepping,
        ir.trace("finish", finish, [start.result, number]),
    )


@cache
def trace_doubt(dtype: DType) -> Function:
    """Whether a raw "length" may have lost squares to overflow or underflow."""

    def is_doubtful(raw: Value) -> Value:
        length = codec.decode(raw, dtype)
        assert isinstance(length, Value)
        return fl.isinf(length) | (length < 2.0 ** (-40 if dtype == dt.float32 else -470))

    return ir.trace("is_doubtful", is_doubtful, [codec.raw_type(dtype)])
