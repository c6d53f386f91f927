"""Following elementwise code as it runs, to launch it as one kernel."""

from __future__ import annotations

import functools
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NoReturn, ParamSpec, TypeVar

import numpy as np

from numrpy import dtypes as dt
from numrpy.core import dispatch, trees, writes
from numrpy.core.op import Call, Converters
from numrpy.core.operands import adopt, common_runtime
from numrpy.core.spec import Spec
from numrpy.core.tensor import Tensor
from numrpy.core.tracing import (
    Trace,
    Traced,
    Tracer,
    Window,
    alias,
    become,
    has_changed,
    stand_in,
    top_tracer,
)
from numrpy.errors import FusionError, InvalidTypeError
from numrpy.graph.schedule import Launch, schedule
from numrpy.ops import casting, views
from numrpy.ops.parts import imaginary_part, real_part

__all__ = ["fuse"]

P = ParamSpec("P")
R = TypeVar("R")

_PACKAGE = str(Path(__file__).parents[1])
_MAX_KINDS = 16
_SIMPLE = {Tensor, Traced, *dt.PYTHON_KINDS}


class _Node(Trace):
    """One of the fuser's values. Only a tensor from outside has its `value` yet."""

    __slots__ = ("is_viewed", "position")
    is_viewed: bool
    position: int


def _users_line() -> str:
    for frame in reversed(traceback.extract_stack()):
        if not frame.filename.startswith(_PACKAGE):
            text = f"\n    {frame.line}" if frame.line else ""
            return f"{frame.filename}, line {frame.lineno}{text}"
    return "an unknown line"


def _run(launches: Sequence[Launch], values: list[Any]) -> None:
    for position, op, sources, params in launches:
        values[position] = op(*[values[i] for i in sources], **params)


class _Fuser(Tracer):
    """It only takes notes, and leaves the thinking to `schedule`, which remembers its answers."""

    def __init__(self) -> None:
        super().__init__()
        self.values: list[Any] = []
        self.log: list[tuple[Call, tuple[int, ...]] | None] = []
        self.outside: dict[int, tuple[int, int]] = {}  # by identity: position, and time first met
        self.unusable: dict[int, str] = {}
        self.is_finished = False

    def _stand_in(self, spec: Spec, position: int) -> Traced:
        node = _Node()
        node.tracer, node.value = self, self.values[position]
        node.position, node.is_viewed = position, False
        return stand_in(spec, node)

    def _add(self, value: Any, entry: tuple[Call, tuple[int, ...]] | None = None) -> int:
        self.values.append(value)
        self.log.append(entry)
        return len(self.log) - 1

    def _position(self, x: Tensor) -> int:
        if type(x) is not Traced or x._trace.tracer is not self:
            if id(x) not in self.outside:
                self.outside[id(x)] = self._add(x), writes.now()
            return self.outside[id(x)][0]
        if self.is_finished:
            self.refuse("a tensor that was kept from an earlier call, instead of being returned")
        if (position := x._trace.position) in self.unusable:
            self.refuse(f"an operation on the result of {self.unusable[position]}")
        return position  # type: ignore[no-any-return]

    def argument(self, value: Tensor) -> Traced:
        return self._stand_in(value._spec, self._position(value))

    def refuse(self, what: str) -> NoReturn:
        raise FusionError(
            f"fuse: cannot fuse {what}. A fused function holds elementwise operations and at "
            f"most one reduction at the end; do the rest outside it. At {_users_line()}"
        )

    def apply(self, call: Call, operands: Sequence[Any], converters: Converters) -> Any:
        op = call.op
        if op.is_fusible and op.decomposition is not None:
            return op.decomposition(*operands, **call.params)
        if op.family != "map" and not (op.family == "reduce" and len(operands) == 1):
            self.refuse(f"{op.label}, which is not elementwise")
        if dispatch.find_override((op.name, call.dtype, call.result.runtime.backend)):
            self.refuse(f"{op.label}, whose kernel register_kernel has replaced")
        sources = [
            self._add(converters[place](x)) if place in converters else self._position(x)
            for place, x in enumerate(operands)
        ]
        position = self._add(None, (call, tuple(sources)))
        if op.family == "reduce":
            self.unusable[position] = op.label
        return self._stand_in(call.result, position)

    def compute(self, results: Sequence[Any]) -> list[Any]:
        values = self.values
        for position, time in self.outside.values():
            if has_changed(values[position], time):
                self.refuse("a write into a tensor that the function also reads")
        wanted = tuple([x._trace.position for x in results if self.owns(x)])
        _run(schedule(tuple(self.log), wanted), values)
        return [values[x._trace.position] if self.owns(x) else x for x in results]

    def overwrite(self, target: Tensor, value: Tensor) -> None:
        if self.values[self._position(target)] is not None:
            self.refuse("a write into a tensor from outside; return the value instead")
        if target._trace.is_viewed or value.shape != target.shape:
            self.refuse("a write into a tensor that has views, or that broadcasts the value")
        become(target, casting.astype(self.argument(value), target.dtype))

    def view(self, x: Traced, window: Window) -> Tensor:
        node, position = x._trace, self._position(x)
        if node.value is not None:
            return self.argument(views.look(node.value, window))
        spec, doubled = x._spec, tuple(2 * stride for stride in x._spec.strides)
        if window[:4] == (spec.shape, spec.strides, 0, spec.dtype):
            result: Tensor = self._stand_in(spec, position)
        elif window[:2] == (spec.shape, doubled) and spec.dtype in dt.COMPLEX:
            result = (imaginary_part if window.offset else real_part)(x)
        else:
            self.refuse("indexing or reshaping a computed value; do that to the arguments")
        node.is_viewed = result._trace.is_viewed = True
        return result

    def detach(self, x: Traced) -> Tensor:
        self.refuse("detach; detach the argument outside")

    def reveal(self, x: Traced, purpose: str) -> Tensor:
        self.refuse(f"{purpose}, since no value exists yet; use nr.where for a branch")


def _stand_ins(fuser: _Fuser, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    if not kwargs and _SIMPLE.issuperset(map(type, args)):
        return [fuser.argument(x) if isinstance(x, Tensor) else x for x in args], kwargs
    leaves, structure = trees.flatten((args, kwargs))
    runtime = common_runtime("fuse", [x for x in leaves if isinstance(x, Tensor)])
    leaves = [adopt("fuse", x, runtime) if isinstance(x, np.ndarray) else x for x in leaves]
    return structure.build(fuser.argument(x) if isinstance(x, Tensor) else x for x in leaves)


def fuse_once(fn: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """`fuse` for a pure function of tensors, whose Python runs once for each kind of call."""
    known: dict[tuple[Spec, ...], tuple[list[Any], list[Launch], int] | None] = {}

    def prepare(args: Sequence[Tensor]) -> tuple[list[Any], list[Launch], int] | None:
        fuser = _Fuser()
        result = fn(*[fuser.argument(alias(x)) for x in args])
        if len(fuser.outside) > len(args) or not fuser.owns(result):
            return None  # it has made tensors of its own
        last = result._trace.position
        return fuser.values[len(args) :], schedule(tuple(fuser.log), (last,)), last

    def fused(*args: Tensor) -> Tensor:
        if (key := tuple([x._spec for x in args])) not in known:
            if len(known) >= _MAX_KINDS:
                known.clear()
            known[key] = None if top_tracer(args) else prepare(args)
        if (prepared := known.get(key)) is None:
            return fuse(fn)(*args)
        values = [*args, *prepared[0]]
        _run(prepared[1], values)
        return values[prepared[2]]

    return fused


def fuse(fn: Callable[P, R], /) -> Callable[P, R]:
    """`fn` as one kernel for each result: elementwise code, and at most a reduction at its end.

    The results are those of `fn`. Its Python runs at every call, and numbers reach the kernel as
    arguments, so new ones never compile it again.

    >>> norm = nr.fuse(lambda x, y, scale: nr.sum((x - y) ** 2 * scale))
    >>> norm(nr.ones(4), nr.zeros(4), 0.5).item()
    2.0
    """
    if not callable(fn):
        raise InvalidTypeError(f"fuse: expected a function, not {type(fn).__name__}")

    @functools.wraps(fn)
    def fused(*args: P.args, **kwargs: P.kwargs) -> R:
        fuser = _Fuser()
        args, kwargs = _stand_ins(fuser, args, kwargs)
        try:
            result = fn(*args, **kwargs)
        finally:
            fuser.is_finished = True
        results, structure = trees.flatten(result)
        return structure.build(fuser.compute(results))  # type: ignore[no-any-return]

    return fused
