"""Reductions as scalar maths: a state, how an element starts one, and how two combine.

Kernels combine states in any order and grouping, so `combine` must not depend on either beyond
rounding.
"""

import math
import operator
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple, Protocol

import numpy as np

from numrpy import dtypes as dt
from numrpy.dtypes import DType
from numrpy.scalar import codec, ir
from numrpy.scalar import floats as fl
from numrpy.scalar.arithmetic import sqrt
from numrpy.scalar.complexes import Complex, Scalar, isnan, nonzero
from numrpy.scalar.ir import BOOL, U32, Function, Type, Value, select

__all__: list[str] = []

State = Sequence[Any]  # of Values and Complexes


def _first(state: State, divisor: Value) -> Any:
    return state[0]


@dataclass(frozen=True)
class Reducer:
    identity: Callable[[DType, Type], State]  # from the working dtype and the index type
    lift: Callable[..., State]  # from the element's index and one value per input
    combine: Callable[[State, State], State]
    finish: Callable[[State, Value], Scalar] = _first  # from the state and the op's divisor
    ordered: bool = False  # whether the index must count elements in row-major order


def constant(dtype: DType, number: float) -> Scalar:
    type = codec.value_type(dtype)
    return Complex(type(number), type(0)) if dtype in dt.COMPLEX else type(number)


def add(a: Any, b: Any) -> Any:
    return a | b if getattr(a, "type", None) == BOOL else a + b


def multiply(a: Any, b: Any) -> Any:
    return a & b if getattr(a, "type", None) == BOOL else a * b


def maximum(a: Any, b: Any) -> Any:
    """A tie gives `b`, so that `maximum(-0.0, 0)` is 0.0, as NumPy has it on x86 and Arm."""
    return select(isnan(a) | (a > b), a, b)


def minimum(a: Any, b: Any) -> Any:
    return select(isnan(a) | (a < b), a, b)


def _extreme(dtype: DType, *, highest: bool) -> Scalar:
    type = codec.value_type(dtype)
    if type.kind == "f":
        infinity = type(math.inf if highest else -math.inf)
        return Complex(infinity, infinity) if dtype in dt.COMPLEX else infinity
    if type == BOOL:
        return BOOL(highest)
    return type(np.iinfo(dtype).max if highest else np.iinfo(dtype).min)


def _nan(dtype: DType) -> Scalar:
    nan = codec.value_type(dtype)(math.nan)
    return Complex(nan, nan) if dtype in dt.COMPLEX else nan


def _fold(
    start: Callable[[DType], Scalar],
    combine: Callable[[Any, Any], Any],
    element: Callable[..., Any] = lambda x: x,
    finish: Callable[[State, Value], Scalar] = _first,
) -> Reducer:
    """A reducer whose state is one value."""
    return Reducer(
        lambda dtype, index: [start(dtype)],
        lambda index, *values: [element(*values)],
        lambda a, b: [combine(a[0], b[0])],
        finish,
    )


def _zero(dtype: DType) -> Scalar:
    return constant(dtype, 0)


SUM = _fold(_zero, add)
DOT = _fold(_zero, add, multiply)
MEAN = _fold(_zero, add, finish=lambda state, count: state[0] / count)
PROD = _fold(lambda dtype: constant(dtype, 1), multiply)
MAX = _fold(lambda dtype: _extreme(dtype, highest=False), maximum)
MIN = _fold(lambda dtype: _extreme(dtype, highest=True), minimum)
NANMAX = _fold(_nan, lambda a, b: select(isnan(b) | (a > b), a, b))
NANMIN = _fold(_nan, lambda a, b: select(isnan(b) | (a < b), a, b))
ABS_MAX = _fold(_zero, maximum, fl.fabs)
ANY = _fold(lambda dtype: BOOL(False), operator.or_, nonzero)
ALL = _fold(lambda dtype: BOOL(True), operator.and_, nonzero)
COUNT_NONZERO = Reducer(
    lambda dtype, index: [index(0)], lambda index, x: [nonzero(x).to(index.type)], SUM.combine
)


def _position_of(*, highest: bool) -> Reducer:
    """The first NaN, or else the first of the extreme values."""

    def combine(a: State, b: State) -> State:
        (x, i), (y, j) = a, b
        ahead = (x > y if highest else x < y) | (isnan(x) & ~isnan(y))
        level = (x == y) | (isnan(x) & isnan(y))
        keep = ahead | (level & (i < j))
        return [select(keep, x, y), select(keep, i, j)]

    return Reducer(
        lambda dtype, index: [_extreme(dtype, highest=not highest), index(-1)],
        lambda index, x: [x, index],
        combine,
        lambda state, divisor: state[1],
        ordered=True,
    )


ARGMAX, ARGMIN = _position_of(highest=True), _position_of(highest=False)


def _parts(x: Scalar) -> tuple[Value, ...]:
    return x.parts() if isinstance(x, Complex) else (x,)


def _merge_moments(a: State, b: State) -> State:
    """Chan's update of (count, mean, sum of squared deviations)."""
    count, gap = a[0] + b[0], b[1] - a[1]
    share = ir.rough_divide(b[0], select(count == 0, 1, count))
    spread = a[2] + b[2]
    for part in _parts(gap):
        # Weighing first keeps an empty side from turning a huge square into NaN.
        spread = ir.fma(part * (a[0] * share), part, spread)
    return [count, select(a[0] == 0, b[1], a[1] + gap * share), spread]


def _variance(state: State, divisor: Value) -> Value:
    result: Value = state[2] / divisor
    for part in _parts(state[1]):
        result = fl.nan_if(~fl.isfinite(part), result)
    return result


def _moments(finish: Callable[[State, Value], Scalar]) -> Reducer:
    return Reducer(
        lambda dtype, index: [
            _zero(dt.real_dtype(dtype)),
            _zero(dtype),
            _zero(dt.real_dtype(dtype)),
        ],
        lambda index, x: [_parts(x)[0].type(1), x, _parts(x)[0].type(0)],
        _merge_moments,
        finish,
    )


VAR = _moments(_variance)
STD = _moments(lambda state, divisor: sqrt(_variance(state, divisor)))


class TracedReducer(NamedTuple):
    """A reducer over raw elements, with its state as one record."""

    identity: Function
    lift: Function
    combine: Function
    finish: Function


def divisor_dtype(working: DType) -> DType:
    return dt.float64 if dt.real_dtype(working) == dt.float64 else dt.float32


class Prologue(Hashable, Protocol):
    """Makes the one raw element that is reduced, from those of several inputs."""

    @property
    def dtype(self) -> DType: ...
    def element(self, raws: Sequence[Value]) -> Value: ...


@lru_cache(4096)
def trace(
    reducer: Reducer,
    inputs: tuple[DType, ...],
    working: DType,
    result: DType,
    index: Type,
    prologue: Prologue | None = None,
) -> TracedReducer:
    """`inputs` are cast to `working`, reduced in its arithmetic, and rounded once to `result`."""
    like = reducer.identity(working, index)

    def pack(state: State) -> Value:
        # Buffers cannot hold WGSL's bool.
        leaves = (leaf for item in state for leaf in _parts(item))
        return ir.record(*(leaf.to(U32) if leaf.type == BOOL else leaf for leaf in leaves))

    def unpack(packed: Value) -> State:
        fields = iter(packed.unpack())
        return [
            Complex(next(fields), next(fields))
            if isinstance(item, Complex)
            else (next(fields) != 0 if item.type == BOOL else next(fields))
            for item in like
        ]

    def lift(position: Value, *raws: Value) -> Value:
        pairs = list(zip(raws, inputs, strict=True))
        if prologue is not None:
            pairs = [(prologue.element(raws), prologue.dtype)]
        values = (codec.decode(codec.cast(raw, dtype, working), working) for raw, dtype in pairs)
        return pack(reducer.lift(position, *values))

    def finish(state: Value, raw_divisor: Value) -> Value:
        divisor = codec.decode(raw_divisor, divisor_dtype(working))
        assert isinstance(divisor, Value)
        return codec.encode(reducer.finish(unpack(state), divisor), result)

    identity = ir.trace("identity", lambda: pack(like), [])
    state = identity.result
    return TracedReducer(
        identity,
        ir.trace("lift", lift, [index, *map(codec.raw_type, inputs)]),
        ir.trace("combine", lambda a, b: pack(reducer.combine(unpack(a), unpack(b))), [state] * 2),
        ir.trace("finish", finish, [state, codec.raw_type(divisor_dtype(working))]),
    )
