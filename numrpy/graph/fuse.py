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
from numrpy.core.runtime import Runtime
from numrpy.core.tensor import Tensor
from numrpy.core.tracing import Trace, Traced, Tracer, Window, become, has_changed, stand_in
from numrpy.errors import FusionError, InvalidTypeError
from numrpy.graph.expression import Step, expression_of, fused_map, fused_reduction
from numrpy.ops import casting, views
from numrpy.ops.mapping import Elementwise
from numrpy.ops.parts import imaginary_part, real_part
from numrpy.ops.reductions import Reduction

__all__ = ["fuse"]

P = ParamSpec("P")
R = TypeVar("R")

_PACKAGE = str(Path(__file__).parents[1])
_MAX_STEPS = 256  # of one kernel, which bounds the time to compile it


class _Node(Trace):
    """A tensor that exists (`value`), or a call on other nodes and scalars that has not run."""

    __slots__ = ("call", "is_argument", "is_viewed", "order", "sources", "steps", "tensors")

    def __init__(
        self, tracer: Tracer, value: Any, call: Any = None, sources: Sequence[Any] = ()
    ) -> None:
        self.tracer, self.value, self.call, self.sources = tracer, value, call, sources
        self.is_argument, self.is_viewed, self.order = call is None, False, writes.now()
        # What one kernel for this node would read and compute, by the identity of each.
        self.tensors: frozenset[int] = frozenset(() if call else (id(value),))
        self.steps: frozenset[int] = frozenset((self.order,) if call else ())
        for source in sources:
            if type(source) is _Node:
                self.tensors |= source.tensors
                self.steps |= source.steps

    @property
    def is_reduced(self) -> bool:
        return self.call is not None and isinstance(self.call.op, Reduction)

    def evaluate(self) -> Tensor:
        if self.value is None:
            self.value = self._launch()
            self.tensors, self.steps, self.sources = frozenset((id(self.value),)), frozenset(), ()
        return self.value  # type: ignore[no-any-return]

    def check_sources(self) -> None:
        for x in self.sources:
            if type(x) is _Node and x.is_argument and has_changed(x.value, self.order):
                self.tracer.refuse(f"a write into a tensor that {self.call.op.label} has read")

    def _launch(self) -> Tensor:
        call: Call = self.call
        if all(type(x) is not _Node or x.value is not None for x in self.sources):
            self.check_sources()
            return call.op(*[getattr(x, "value", x) for x in self.sources], **call.params)
        if not self.is_reduced:
            operands, expression = _linearize(self)
            return fused_map(*operands, expression=expression)
        operands, expression = _linearize(self.sources[0])
        return fused_reduction(*operands, expression=expression, reduction=call.op, **call.params)


def _linearize(last: _Node) -> tuple[list[Any], Any]:
    pending, found = [last], {last.order: last}
    while pending:
        for source in pending.pop().sources:
            if type(source) is _Node and source.value is None and source.order not in found:
                found[source.order] = source
                pending.append(source)
    nodes = [found[order] for order in sorted(found)]
    # Equal scalars stay apart, since the kernel must not depend on their values.
    operands: dict[Any, Any] = {}
    names: list[list[Any]] = []
    for node in nodes:
        node.check_sources()
        names.append([])
        for position, x in enumerate(node.sources):
            if type(x) is _Node and x.value is None:
                names[-1].append((x.order,))
            else:
                name = id(x.value) if type(x) is _Node else (node.order, position)
                operands[name] = getattr(x, "value", x)
                names[-1].append(name)
    place = {name: i for i, name in enumerate([*operands, *[(node.order,) for node in nodes]])}
    steps = [
        Step(c.op, tuple([place[n] for n in row]), c.inputs, c.result.dtype, (*c.params.items(),))
        for c, row in zip([node.call for node in nodes], names, strict=True)
    ]
    values = list(operands.values())
    return values, expression_of(tuple([x.dtype for x in values]), tuple(steps))


def _users_line() -> str:
    for frame in reversed(traceback.extract_stack()):
        if not frame.filename.startswith(_PACKAGE):
            text = f"\n    {frame.line}" if frame.line else ""
            return f"{frame.filename}, line {frame.lineno}{text}"
    return "an unknown line"


class _Fuser(Tracer):
    is_finished = False

    def argument(self, value: Tensor) -> Traced:
        return stand_in(value._spec, _Node(self, value))

    def refuse(self, what: str) -> NoReturn:
        raise FusionError(
            f"fuse: cannot fuse {what}. A fused function holds elementwise operations and at "
            f"most one reduction at the end; do the rest outside it. At {_users_line()}"
        )

    def _node(self, x: Tensor) -> _Node:
        if not self.owns(x):
            return _Node(self, x)
        if self.is_finished:
            self.refuse("a tensor that was kept from an earlier call, instead of being returned")
        if x._trace.is_reduced:
            self.refuse(f"an operation on the result of {x._trace.call.op.label}")
        return x._trace  # type: ignore[no-any-return]

    def apply(self, call: Call, operands: Sequence[Any], converters: Converters) -> Any:
        op = call.op
        is_reduction = isinstance(op, Reduction) and len(operands) == 1
        if op in (fused_map, fused_reduction) or not (isinstance(op, Elementwise) or is_reduction):
            if op.decomposition is None or not op.is_fusible:
                self.refuse(f"{op.label}, which is not elementwise")
            return op.decomposition(*operands, **call.params)
        if dispatch.find_override((op.name, call.dtype, call.runtime.backend)):
            self.refuse(f"{op.label}, whose kernel register_kernel has replaced")
        sources = [
            converters[position](x) if position in converters else self._node(x)
            for position, x in enumerate(operands)
        ]
        node = _Node(self, None, call, sources)
        # What is too much for one kernel becomes several.
        while len(node.tensors) >= call.runtime.max_bindings or len(node.steps) > _MAX_STEPS:
            nodes = [x for x in sources if type(x) is _Node and x.value is None]
            if not nodes:
                break
            max(nodes, key=lambda x: (len(x.tensors), len(x.steps))).evaluate()
            node = _Node(self, None, call, sources)
        return stand_in(call.result, node)

    def overwrite(self, target: Tensor, value: Tensor) -> None:
        node = self._node(target)
        if node.is_argument:
            self.refuse("a write into a tensor from outside; return the value instead")
        if node.is_viewed or value.shape != target.shape:
            self.refuse("a write into a tensor that has views, or that broadcasts the value")
        become(target, casting.astype(value, target.dtype, copy=False))

    def view(self, x: Traced, window: Window) -> Tensor:
        node = self._node(x)
        if node.is_argument:
            shape, strides, offset, dtype, readonly = window
            return self.argument(
                views.view(node.value, shape, strides, offset, dtype, readonly=readonly)
            )
        spec, doubled = x._spec, tuple(2 * stride for stride in x._spec.strides)
        if window[:4] == (spec.shape, spec.strides, 0, spec.dtype):
            result: Tensor = stand_in(spec, node)
        elif window[:2] == (spec.shape, doubled) and spec.dtype in dt.COMPLEX:
            result = (imaginary_part if window.offset else real_part)(x)
        else:
            self.refuse("indexing or reshaping a computed value; do that to the arguments")
        node.is_viewed = result._trace.is_viewed = True
        return result

    def move(self, x: Traced, runtime: Runtime) -> Tensor:
        self.refuse(f"a move to {runtime.device}")

    def reveal(self, x: Traced, purpose: str) -> Tensor:
        self.refuse(f"{purpose}, since no value exists yet; use nr.where for a branch")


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
        leaves, structure = trees.flatten((args, kwargs))
        runtime = common_runtime("fuse", [x for x in leaves if isinstance(x, Tensor)])
        args, kwargs = structure.build(
            fuser.argument(adopt("fuse", x, runtime)) if isinstance(x, Tensor | np.ndarray) else x
            for x in leaves
        )
        try:
            result = fn(*args, **kwargs)
        finally:
            fuser.is_finished = True
        return trees.map_leaves(lambda x: x._trace.evaluate() if fuser.owns(x) else x, result)  # type: ignore[no-any-return]

    return fused
