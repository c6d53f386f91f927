"""The scalar IR: typed values, branches and bounded loops, recorded by running Python.

Float arithmetic means exactly what is written. Each `+`, `-` and `*` rounds once and is never
rearranged or fused, and comparisons are false for NaN; the renderers see to that. Only `fma`,
the `rough_` functions and a `relaxed` block leave the hardware a choice. Integers wrap.
"""

from __future__ import annotations

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, Generic, ParamSpec, TypeAlias, TypeVar, overload

__all__: list[str] = []

P = ParamSpec("P")
R = TypeVar("R")
C = TypeVar("C", bound="Compound")
Number: TypeAlias = bool | int | float | Fraction


@dataclass(frozen=True)
class Type:
    """`kind` is "b", "i", "u" or "f"; "w" for a vector of 32-bit words; "r" for a record."""

    name: str
    kind: str
    bits: int = 0
    fields: tuple[Type, ...] = ()

    def __call__(self, number: Number) -> Value:
        """A constant of this type."""
        convert: Any = {"b": bool, "f": float}.get(self.kind, int)
        return Value(self, "const", detail=convert(number))

    def __str__(self) -> str:
        return self.name


BOOL = Type("bool", "b", 1)
I32, I64 = Type("i32", "i", 32), Type("i64", "i", 64)
U32, U64 = Type("u32", "u", 32), Type("u64", "u", 64)
F32, F64 = Type("f32", "f", 32), Type("f64", "f", 64)
WORDS2, WORDS4 = Type("u32x2", "w", 64, (U32,) * 2), Type("u32x4", "w", 128, (U32,) * 4)


def unsigned(like: Type) -> Type:
    return U64 if like.bits == 64 else U32


def _operator(op: str, *, reflected: bool = False) -> Callable[[Value, Operand], Value]:
    def method(self: Value, other: Operand) -> Value:
        if not isinstance(other, Value | Number):
            return NotImplemented
        pair = (self, coerce(other, self.type))
        result = BOOL if op in ("<", "<=", "==") else self.type
        return emit(result, op, *(pair[::-1] if reflected else pair))

    return method


class Value:
    """The result of one operation. Python's operators on it record further operations."""

    __slots__ = ("args", "detail", "is_relaxed", "op", "type")

    def __init__(self, type: Type, op: str, args: Sequence[Value] = (), detail: Any = None) -> None:
        self.type, self.op, self.args, self.detail = type, op, tuple(args), detail
        self.is_relaxed = False  # whether it and all its uses are in `relaxed` blocks

    __add__, __radd__ = _operator("+"), _operator("+", reflected=True)
    __sub__, __rsub__ = _operator("-"), _operator("-", reflected=True)
    __mul__, __rmul__ = _operator("*"), _operator("*", reflected=True)
    __and__, __or__, __xor__ = _operator("&"), _operator("|"), _operator("^")
    __floordiv__, __mod__ = _operator("/"), _operator("%")  # of unsigned values, by nonzero ones
    __lt__, __gt__ = _operator("<"), _operator("<", reflected=True)
    __le__, __ge__ = _operator("<="), _operator("<=", reflected=True)
    __eq__ = _operator("==")  # type: ignore[assignment]

    def __ne__(self, other: Operand) -> Value:  # type: ignore[override]
        return ~(self == other)

    def __truediv__(self, other: Operand) -> Value:
        from numrpy.scalar.arithmetic import divide  # IEEE division is itself written in the IR

        return divide(self, coerce(other, self.type))

    def __rtruediv__(self, other: Number) -> Value:
        return self.type(other) / self

    def __lshift__(self, count: Value | int) -> Value:
        """The count must be less than the width."""
        return emit(self.type, "<<", self, _shift_count(count))

    def __rshift__(self, count: Value | int) -> Value:
        return emit(self.type, ">>", self, _shift_count(count))

    def __neg__(self) -> Value:
        return emit(self.type, "negate", self)

    def __invert__(self) -> Value:
        return emit(self.type, "invert", self)

    def __bool__(self) -> bool:
        raise TypeError("a scalar IR value is not known while tracing; use select() or when()")

    def to(self, type: Type) -> Value:
        """Convert by value. Floats must be in an integer's range, and integers wrap."""
        return self if type == self.type else emit(type, "convert", self)

    def bitcast(self, type: Type) -> Value:
        return self if type == self.type else emit(type, "bitcast", self)

    def unpack(self) -> tuple[Value, ...]:
        """The fields of a record, or the words of a vector."""
        return tuple(emit(t, "field", self, detail=i) for i, t in enumerate(self.type.fields))


Operand: TypeAlias = Value | Number


def _shift_count(count: Value | int) -> Value:
    return count.to(U32) if isinstance(count, Value) else U32(count)


@dataclass
class Statement:
    """`op` is "let", "var", "set", "if", "loop", "break" or "return"."""

    op: str
    values: tuple[Value, ...] = ()
    body: list[Statement] = field(default_factory=list)


@dataclass(eq=False)
class Function:
    """A traced function. `key`, such as "exp(f32)", lets a renderer use a native one instead."""

    name: str
    key: str
    parameters: tuple[Value, ...]
    body: list[Statement]
    result: Type

    @functools.cached_property
    def size(self) -> int:
        """Its statements, with every call inlined, as the GPUs' compilers do."""
        return _size(self.body)


def _size(body: Sequence[Statement]) -> int:
    calls = (s.values[0].detail for s in body if s.op == "let" and s.values[0].op == "call")
    return sum(1 + _size(statement.body) for statement in body) + sum(f.size for f in calls)


_block: ContextVar[list[Statement]] = ContextVar("scalar_ir_block")
_relaxed: ContextVar[bool] = ContextVar("scalar_ir_relaxed", default=False)


@contextmanager
def _recording(body: list[Statement]) -> Iterator[None]:
    token = _block.set(body)
    try:
        yield
    finally:
        _block.reset(token)


@contextmanager
def relaxed(enabled: bool = True) -> Iterator[None]:
    """Lets a compiler fuse and regroup the block's float arithmetic, which spares WGSL its guards.

    A result is guarded where a call or the code outside uses it directly, though not where it
    leaves through a `Variable` or a `select`. Comparisons keep their meaning.
    """
    token = _relaxed.set(enabled)
    try:
        yield
    finally:
        _relaxed.reset(token)


def _record(op: str, *values: Value) -> Statement:
    used = values[0].args if op == "let" else values
    if not _relaxed.get() or op == "return" or (op == "let" and values[0].op == "call"):
        for value in used:
            value.is_relaxed = False
    statement = Statement(op, values)
    _block.get().append(statement)
    return statement


def emit(type: Type, op: str, *args: Value, detail: Any = None) -> Value:
    value = Value(type, op, args, detail)
    value.is_relaxed = _relaxed.get()
    _record("let", value)
    return value


def coerce(operand: Operand, type: Type) -> Value:
    if not isinstance(operand, Value):
        return type(operand)
    if operand.type != type:
        raise TypeError(f"scalar IR: {operand.type} where {type} is needed; convert with .to()")
    return operand


class Compound(ABC):
    """A Python value made of IR values, such as a complex number, that functions may pass."""

    @abstractmethod
    def parts(self) -> tuple[Any, ...]:
        """The arguments that would construct it again: values, or other compounds."""


@overload
def select(condition: Value, if_true: Operand, if_false: Operand) -> Value: ...
@overload
def select(condition: Value, if_true: C, if_false: C) -> C: ...
def select(condition: Value, if_true: Any, if_false: Any) -> Any:
    """Both sides are computed. One may be a Python number, or both may be compounds."""
    if isinstance(if_true, Compound):
        pairs = zip(if_true.parts(), if_false.parts(), strict=True)
        return type(if_true)(*(select(condition, a, b) for a, b in pairs))
    result = (if_true if isinstance(if_true, Value) else if_false).type
    sides = coerce(if_true, result), coerce(if_false, result)
    return emit(result, "select", coerce(condition, BOOL), *sides)


def fma(a: Value, b: Operand, c: Operand) -> Value:
    """`a * b + c`, with one rounding or two as the hardware prefers."""
    return emit(a.type, "fma", a, coerce(b, a.type), coerce(c, a.type))


@relaxed()
def polynomial(x: Value, coefficients: Sequence[Number]) -> Value:
    """By Horner's rule. The constant term comes first."""
    total = x.type(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = fma(total, x, coefficient)
    return total


def rough_divide(a: Value, b: Value) -> Value:
    """The hardware's division: 2.5 ulp, for a finite divisor well inside the normal range."""
    return emit(a.type, "/", a, coerce(b, a.type))


def builtin(name: str, x: Value) -> Value:
    """The hardware's floor, ceil, trunc, rint, sqrt, log or exp2, for ordinary finite input."""
    return emit(x.type, "builtin", x, detail=name)


def rough_clamp(x: Value, low: Number, high: Number) -> Value:
    """The hardware's minimum and maximum. NaN gives anything."""
    raised = emit(x.type, "builtin", x, x.type(low), detail="fmax")
    return emit(x.type, "builtin", raised, x.type(high), detail="fmin")


def lookup(table: Sequence[Number], index: Value, type: Type) -> Value:
    """An entry of a constant table. The index must be in range."""
    return emit(type, "lookup", index, detail=tuple(type(entry).detail for entry in table))


def words(*parts: Value) -> Value:
    return emit(WORDS2 if len(parts) == 2 else WORDS4, "pack", *parts)


def record(*parts: Value) -> Value:
    types = tuple(part.type for part in parts)
    return emit(Type("Record_" + "_".join(map(str, types)), "r", fields=types), "pack", *parts)


class Variable:
    """A value that a branch or a loop can change."""

    def __init__(self, initial: Value) -> None:
        self._cell = Value(initial.type, "cell")
        _record("var", self._cell, initial)

    def get(self) -> Value:
        return emit(self._cell.type, "read", self._cell)

    def set(self, value: Operand) -> None:
        _record("set", self._cell, coerce(value, self._cell.type))


@contextmanager
def when(condition: Value) -> Iterator[None]:
    """Run the block only if `condition` holds. Its values do not outlive it."""
    with _recording(_record("if", coerce(condition, BOOL)).body):
        yield


@contextmanager
def loop(limit: int) -> Iterator[Value]:
    """Run the block at most `limit` times, yielding the pass number."""
    counter = Value(U32, "cell")
    with _recording(_record("loop", counter, U32(limit)).body):
        yield counter


def break_if(condition: Value) -> None:
    with when(condition):
        _record("break")


def _flatten(value: Any) -> list[Value]:
    if isinstance(value, Value):
        return [value]
    parts = value.parts() if isinstance(value, Compound) else value
    return [leaf for part in parts for leaf in _flatten(part)]


def _rebuild(like: Any, leaves: Iterator[Value]) -> Any:
    if isinstance(like, Value):
        return next(leaves)
    if isinstance(like, Compound):
        return type(like)(*(_rebuild(part, leaves) for part in like.parts()))
    return tuple(_rebuild(part, leaves) for part in like)


class Variables(Generic[C]):
    """A compound that a branch or a loop can change."""

    def __init__(self, initial: C) -> None:
        self._like, self._cells = initial, [Variable(leaf) for leaf in _flatten(initial)]

    def get(self) -> C:
        value: C = _rebuild(self._like, (cell.get() for cell in self._cells))
        return value

    def set(self, value: C) -> None:
        for cell, leaf in zip(self._cells, _flatten(value), strict=True):
            cell.set(leaf)


def leave(result: Any) -> None:
    """Return early from the enclosing `@function`."""
    leaves = _flatten(result)
    _record("return", leaves[0] if len(leaves) == 1 else record(*leaves))


def trace(name: str, body: Callable[..., Any], types: Sequence[Type], key: str = "") -> Function:
    """Record `body`, called with one value of each type."""
    parameters = tuple(Value(type, "parameter") for type in types)
    statements: list[Statement] = []
    with _recording(statements), relaxed(False):
        leave(body(*parameters))
    return Function(name, key, parameters, statements, statements[-1].values[0].type)


def function(body: Callable[P, R]) -> Callable[P, R]:
    """Make `body` a function of the generated source, traced once for each set of types.

    Arguments that are not IR values, such as a dtype, are fixed when it is traced.
    """
    traced: dict[str, tuple[Function, Any]] = {}

    def is_dynamic(arg: object) -> bool:
        return isinstance(arg, Value | Compound)

    def describe(arg: object) -> str:
        return "+".join(str(v.type) for v in _flatten(arg)) if is_dynamic(arg) else str(arg)

    def trace_with(key: str, args: Sequence[Any], types: list[Type]) -> tuple[Function, Any]:
        results = []

        def run(*parameters: Value) -> Any:
            leaves = iter(parameters)
            call: Callable[..., Any] = body
            results.append(call(*(_rebuild(a, leaves) if is_dynamic(a) else a for a in args)))
            return results[0]

        return trace(body.__name__.strip("_"), run, types, key), results[0]

    @functools.wraps(body)
    def call(*args: Any) -> Any:
        values = _flatten([arg for arg in args if is_dynamic(arg)])
        key = f"{body.__name__}({','.join(map(describe, args))})"
        if key not in traced:
            traced[key] = trace_with(key, args, [value.type for value in values])
        callee, shape = traced[key]
        result = emit(callee.result, "call", *values, detail=callee)
        return result if isinstance(shape, Value) else _rebuild(shape, iter(result.unpack()))

    return call  # type: ignore[return-value]
