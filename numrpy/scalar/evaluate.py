"""Runs a function of the scalar IR on NumPy arrays, where the CPU needs the GPUs' own maths.

Each element is a lane. A branch or a loop gathers the lanes that are still in it, so a rare path
costs little. A value that is the same in every lane stays a NumPy scalar, and is computed once.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from numrpy.scalar.ir import Function, Statement, Type, Value

__all__: list[str] = []


def _ndtri(p: Any) -> Any:
    from scipy.special import ndtri

    return ndtri(p)


# Functions of the IR's maths library that NumPy and SciPy have, to rounding.
_NATIVE: dict[str, Callable[..., Any]] = {
    **{n: getattr(np, n) for n in "atan divide exp expm1 isnan log log1p pow sqrt tan".split()},
    **dict.fromkeys(("log_of_normal", "rough_log"), np.log),
    "ndtri": _ndtri,
}


def _multiply_add(a: Any, b: Any, c: Any) -> Any:
    product = a * b
    product += c
    return product


_OPERATORS: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "%": operator.mod,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    "negate": operator.neg,
    "invert": operator.invert,
    "select": lambda test, a, b: np.where(test, a, b) if test.ndim else a if test else b,
    "fma": _multiply_add,
    "pack": lambda *parts: parts,
}


def _dtype(type: Type) -> np.dtype[Any]:
    return np.dtype(bool if type.kind == "b" else f"{type.kind}{type.bits // 8}")


def _operation(value: Value) -> Callable[..., Any]:
    detail = value.detail
    match value.op:
        case "call":
            return _NATIVE.get(detail.name) or (lambda *args: evaluate(detail, args))
        case "field":
            return operator.itemgetter(detail)
        case "builtin":
            return getattr(np, detail)  # type: ignore[no-any-return]
        case "/":
            return operator.truediv if value.type.kind == "f" else operator.floordiv
        case "convert":
            return operator.methodcaller("astype", _dtype(value.type))
        case "bitcast":
            return operator.methodcaller("view", _dtype(value.type))
        case "lookup":
            return np.array(detail, _dtype(value.type)).__getitem__
        case "<<" | ">>":
            shift = operator.lshift if value.op == "<<" else operator.rshift
            return lambda x, count: shift(x, count.astype(x.dtype) if count.ndim else int(count))
    return _OPERATORS[value.op]


def _take(x: Any, chosen: Any) -> Any:
    if type(x) is tuple:
        return tuple([_take(part, chosen) for part in x])
    return x[chosen] if x.ndim else x


def _store(whole: Any, lanes: Any, x: Any, size: int) -> Any:
    """`whole` with `x` in the given lanes. It is copied, since an earlier read may hold it."""
    if type(x) is tuple:
        olds = whole or (None,) * len(x)
        return tuple([_store(old, lanes, part, size) for old, part in zip(olds, x, strict=True)])
    if lanes is None:
        return x
    result = np.empty(size, x.dtype)
    if whole is not None:
        result[:] = whole
    result[lanes] = x
    return result


class _Frame(dict[int, Any]):
    """The values of some lanes, by `id`. What an outer frame computed is gathered on demand."""

    def __init__(self, outer: _Frame | None = None, chosen: Any = None) -> None:
        self.outer, self.chosen = outer, chosen
        # Their positions among all the function's lanes; None stands for all.
        self.lanes: Any = chosen if outer is None or outer.lanes is None else outer.lanes[chosen]

    def __missing__(self, key: int) -> Any:
        assert self.outer is not None
        value = self[key] = _take(self.outer[key], self.chosen)
        return value

    def where(self, condition: Any) -> _Frame | None:
        if not condition.ndim:
            return self if condition else None
        chosen = condition.nonzero()[0]
        if chosen.size == condition.size:
            return self
        return _Frame(self, chosen) if chosen.size else None


class _Step(NamedTuple):
    kind: str  # a statement's op, or "read"
    target: int
    operands: list[int]
    action: Any  # a function of the operands, or the steps of a body
    spent: set[int]  # values to drop afterwards, so that the others stay in cache


def _uses(steps: Sequence[_Step]) -> set[int]:
    inner = (_uses(step.action) for step in steps if step.kind in ("if", "loop"))
    return {key for step in steps for key in step.operands}.union(*inner)


class _Program:
    """A function's statements as steps, with its constants as NumPy scalars."""

    def __init__(self, function: Function) -> None:
        self.constants: dict[int, Any] = {}
        self.steps = self._compile(function.body)

    def _keys(self, values: Sequence[Value]) -> list[int]:
        for value in values:
            if value.op == "const":
                dtype = _dtype(value.type)
                number = value.detail % 2**value.type.bits if dtype.kind == "u" else value.detail
                self.constants[id(value)] = dtype.type(number)
        return [id(value) for value in values]

    def _step(self, statement: Statement) -> _Step:
        if statement.op != "let":
            operands = self._keys(statement.values)
            return _Step(statement.op, 0, operands, self._compile(statement.body), set())
        (value,) = statement.values
        kind, action = ("read", None) if value.op == "read" else ("let", _operation(value))
        return _Step(kind, id(value), self._keys(value.args), action, set())

    def _compile(self, body: Sequence[Statement]) -> list[_Step]:
        steps = [self._step(statement) for statement in body]
        own = {step.target for step in steps}
        for step in reversed(steps):
            step.spent.update(own & _uses([step]))
            own -= step.spent
        return steps


class _Run:
    """One call: its variables and its result span all lanes."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.cells: dict[int, Any] = {}
        self.result: Any = None
        self.returned, self.broken = np.zeros(size, bool), np.zeros(size, bool)
        self.exits = 0

    def _remaining(self, frame: _Frame) -> _Frame | None:
        left = self.returned | self.broken
        return frame.where(~(left if frame.lanes is None else left[frame.lanes]))

    def _loop(self, counter: int, limit: int, steps: list[_Step], start: _Frame) -> None:
        outer_broken, self.broken = self.broken, np.zeros(self.size, bool)
        frame: _Frame | None = start
        for number in range(limit):
            if frame is None:
                break
            frame[counter] = np.uint32(number)
            self.block(steps, frame)
            frame = self._remaining(start)
        self.broken = outer_broken

    def block(self, steps: list[_Step], frame: _Frame) -> None:
        for kind, target, keys, action, spent in steps:
            if kind == "let":
                frame[target] = action(*[frame[key] for key in keys])
                for key in spent:
                    frame.pop(key, None)
                continue
            lanes, exits = frame.lanes, self.exits
            if kind == "read":
                cell = self.cells[keys[0]]
                frame[target] = cell if lanes is None else _take(cell, lanes)
            elif kind in ("var", "set"):
                old = self.cells.get(keys[0])
                self.cells[keys[0]] = _store(old, lanes, frame[keys[1]], self.size)
            elif kind == "loop":
                self._loop(keys[0], int(frame[keys[1]]), action, frame)
            elif kind == "if":
                if (inner := frame.where(frame[keys[0]])) is not None:
                    self.block(action, inner)
            else:
                if kind == "return":
                    self.result = _store(self.result, lanes, frame[keys[0]], self.size)
                mask = self.returned if kind == "return" else self.broken
                mask[... if lanes is None else lanes] = True
                self.exits += 1
                return
            if self.exits != exits:
                if (remaining := self._remaining(frame)) is None:
                    return
                frame = remaining


_compiled = cache(_Program)


def evaluate(function: Function, arguments: Sequence[Any]) -> Any:
    """The result for arguments that are NumPy scalars, or vectors of one length.

    A record or a vector of words is a tuple. The caller silences NumPy's warnings.
    """
    program, frame = _compiled(function), _Frame()
    frame.update(program.constants)
    frame.update(zip(map(id, function.parameters), arguments, strict=True))
    parts = [part for x in arguments for part in (x if type(x) is tuple else (x,))]
    run = _Run(max([part.size for part in parts], default=1))
    run.block(program.steps, frame)
    return run.result


def evaluate_over(function: Function, arrays: Sequence[Any]) -> np.ndarray[Any, Any]:
    """`evaluate` for arrays that broadcast. The result broadcasts to their shape."""
    shape = np.broadcast(*arrays).shape
    lanes = [np.broadcast_to(x, shape).ravel() if x.size > 1 else x.flat[0] for x in arrays]
    result = np.asarray(evaluate(function, lanes))
    return result.reshape(shape) if result.ndim else result
