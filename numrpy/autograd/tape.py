"""Reverse mode: recording ops as a graph of nodes, and walking it back."""

from __future__ import annotations

import heapq
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Protocol

from numrpy import dtypes as dt
from numrpy.autograd import windows
from numrpy.autograd.following import Follower, Link, setting, without_overlap
from numrpy.autograd.registry import Gradients, Rule, fitted, rule_for
from numrpy.core import writes
from numrpy.core.op import Call, Converters
from numrpy.core.spec import Spec
from numrpy.core.tensor import Tensor
from numrpy.core.tracing import Traced, Window, alias, has_changed, levels, stand_in
from numrpy.errors import DerivativeError
from numrpy.ops.casting import copy
from numrpy.ops.results import widened
from numrpy.ops.views import look

__all__: list[str] = []

Edge = tuple["Node", int]  # a node, and which of its results
_NARROW_SHARES = 4  # more add up in float32: a sum of ones in bfloat16 would stop at 256

paused_below: ContextVar[int] = ContextVar("tapes_paused_below", default=0)
# Sees each new node with its operands, so that a checkpoint can take what it saved.
observer: ContextVar[Callable[[Tape, OpNode, Sequence[Any]], None] | None] = ContextVar(
    "node_observer", default=None
)


def no_grad(fn: Callable[..., Any] | None = None, /) -> Any:
    """Record nothing for `backward`, or for an enclosing `grad`.

    Parameters may be written in place inside it. A transform that starts inside still works.
    It also decorates a function, with or without the parentheses.

    >>> x = nr.ones(2)
    >>> x.requires_grad = True
    >>> with nr.autograd.no_grad():
    ...     x -= 0.5
    ...     (x * 2).requires_grad
    False
    """
    return _pausing() if fn is None else _pausing()(fn)


@contextmanager
def _pausing() -> Iterator[None]:
    with setting(paused_below, next(levels)):
        yield


class Watch(Protocol):
    """Follows one `backward` through the leaves that share a watcher."""

    def completed(self, node: Node) -> None:
        """The leaf's `grad` has been added to."""

    def finished(self) -> None: ...


class Node:
    """A step of the graph. One without parents is a leaf."""

    __slots__ = ("__weakref__", "grad", "hooks", "parents", "results", "time", "watcher")

    def __init__(self, results: Sequence[Spec], parents: Sequence[Edge | None] = ()) -> None:
        self.results, self.parents, self.time = results, parents, writes.now()
        self.hooks: dict[object, tuple[int, Callable[[Tensor], Any]]] | None = None
        self.grad: Tensor | None = None
        self.watcher: Callable[[], Watch] | None = None  # of a leaf: called once in each pass

    def pull(self, gradients: Gradients, retain: bool) -> Sequence[Any]:
        """For each parent: its share of the gradient, a `windows.Piece` of that, or None."""
        return ()


class ViewNode(Node):
    __slots__ = ("window",)
    window: Window

    def pull(self, gradients: Gradients, retain: bool) -> Sequence[Any]:
        return [(self.window, gradients[0])]


def _kept(value: Any, found: list[Tensor]) -> Any:
    """Objects of its own, since a write makes the user's stand for another tensor."""
    if isinstance(value, Tensor):
        found.append(alias(value))
        return found[-1]
    return tuple([_kept(item, found) for item in value]) if type(value) is tuple else value


class OpNode(Node):
    """`saved` is None once it is freed, and a function while a checkpoint holds it back."""

    __slots__ = ("call", "rule", "saved", "saved_at", "tensors")
    call: Call
    rule: Rule
    saved: Any
    saved_at: int
    tensors: list[Tensor]  # those in `saved`

    def pull(self, gradients: Gradients, retain: bool) -> Sequence[Any]:
        if callable(self.saved):
            self.saved()
        label, saved = self.call.op.label, self.saved
        if saved is None:
            raise DerivativeError(
                f"backward: what {label} saved has been freed by an earlier backward pass; "
                "compute the result again, or pass retain_graph=True the first time"
            )
        for x in self.tensors:
            if has_changed(x, self.saved_at):
                raise DerivativeError(
                    f"backward: the derivative of {label} needs a tensor of shape {x.shape} whose "
                    "memory has been written since; write after the backward pass, or into a copy()"
                )
            if not retain:
                self.saved, self.tensors = None, []
        wanted = [parent is not None for parent in self.parents]
        g = gradients[0] if len(gradients) == 1 else tuple(gradients)
        return self.rule.pull(self.call, wanted, saved, g)


class Tape(Follower):
    """A stand-in's payload is its edge."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.name = name

    def is_idle(self) -> bool:
        return self.is_finished or self.level < paused_below.get()

    def leaf(self, value: Tensor, what: str) -> Traced:
        link = Link(self, alias(value), (Node([value._spec]), 0), frozen=what)
        return stand_in(value._spec, link)

    def edge(self, x: object) -> Edge | None:
        return x._trace.payload if type(x) is Traced and x._trace.tracer is self else None

    def apply(self, call: Call, operands: Sequence[Any], converters: Converters) -> Any:
        rule, values = rule_for(call), list(operands)
        parents: list[Edge | None] = [None] * len(values)
        for position, x in enumerate(operands):
            if type(x) is Traced and (link := x._trace).tracer is self:
                values[position] = link.value
                if rule and rule.varies_with(call, position):
                    parents[position] = link.payload
        if rule is None or not any(parents):
            return call.op(*values, **call.params)
        y, residuals = rule.run(call, values)
        results = [without_overlap(x) for x in (y if isinstance(y, tuple) else (y,))]
        node = OpNode([x._spec for x in results], parents)
        for position, convert in converters.items():
            values[position] = convert(values[position]).item()
        saved = rule.save(call, [edge is not None for edge in parents], values, y, residuals)
        node.tensors = []
        node.saved = {name: _kept(value, node.tensors) for name, value in saved.items()}
        node.call, node.rule, node.saved_at = call, rule, node.time
        if (observe := observer.get()) is not None:
            observe(self, node, operands)
        tracked = [
            stand_in(x._spec, Link(self, x, (node, i))) if dt.kind(x.dtype) in "fc" else x
            for i, x in enumerate(results)
        ]
        return tuple(tracked) if isinstance(y, tuple) else tracked[0]

    def follow_view(self, x: Traced, window: Window) -> Tensor:
        value = look(x._trace.value, window)
        if not self.carries(x, window):
            return value
        node = ViewNode([value._spec], [x._trace.payload])
        node.window = window
        return stand_in(value._spec, Link(self, value, (node, 0)))


class _Sum:
    """The gradient of one result. Those of its views wait, so that one tensor takes them all."""

    __slots__ = ("count", "pieces", "size", "spec", "total")

    def __init__(self, spec: Spec) -> None:
        self.spec, self.size, self.count = spec, 0, 0
        self.total: Tensor | None = None
        self.pieces: list[windows.Piece] = []

    def add(self, share: Any) -> None:
        if isinstance(share, Tensor):
            self.count += 1
            share = widened(share) if self.count > _NARROW_SHARES else share
            self.total = share if self.total is None else self.total + share
        elif share is not None and share[1].size:
            self.pieces.append(share)
            self.size += share[1].size
            if self.size >= 2 * self.spec.size:  # which bounds the memory of those that wait
                self._merge()

    def _merge(self) -> None:
        pieces, self.pieces, self.size = self.pieces, [], 0
        self.add(windows.spread(pieces, windows.whole(self.spec)))

    def finish(self) -> Tensor | None:
        if self.pieces:
            self._merge()
        total, self.total = self.total, None
        return fitted(total, self.spec) if total is not None else None


def _count_consumers(roots: Iterable[Node]) -> dict[Node, int]:
    counts = dict.fromkeys(roots, 0)
    pending = list(counts)
    while pending:
        for edge in pending.pop().parents:
            if edge is not None:
                if edge[0] not in counts:
                    counts[edge[0]] = 0
                    pending.append(edge[0])
                counts[edge[0]] += 1
    return counts


def _hooked(node: Node, index: int, g: Tensor | None) -> Tensor | None:
    for result, hook in list(node.hooks.values()) if node.hooks and g is not None else ():
        # A copy, since other tensors may share the gradient, and a hook may write into it.
        if result == index and (new := hook(g := copy(g))) is not None:  # type: ignore[arg-type]
            spec = node.results[index]
            if not isinstance(new, Tensor) or (new.shape, new.runtime) != (
                spec.shape,
                spec.runtime,
            ):
                got = new._spec if isinstance(new, Tensor) else type(new).__name__
                raise DerivativeError(f"backward: a hook returned {got}; it must be None or {spec}")
            g = fitted(new, spec)
    return g


class _Pass:
    """Nodes run once all their consumers have: leaves at once, and of the rest the latest first."""

    def __init__(self, seeds: Sequence[tuple[Edge, Tensor]]) -> None:
        self.waiting = _count_consumers(node for (node, _), _ in seeds)
        self.sums: dict[Edge, _Sum] = {}
        self.ready: list[tuple[bool, int, Node]] = []
        for edge, g in seeds:
            self.receive(edge, g)
        for node in [node for node, count in self.waiting.items() if not count]:
            self.schedule(node)

    def receive(self, edge: Edge, share: Any) -> None:
        if edge not in self.sums:
            self.sums[edge] = _Sum(edge[0].results[edge[1]])
        self.sums[edge].add(share)

    def schedule(self, node: Node) -> None:
        heapq.heappush(self.ready, (type(node) is OpNode, -node.time, node))

    def gradients(self, node: Node) -> list[Tensor | None]:
        found = []
        for index in range(len(node.results)):
            total = self.sums.pop((node, index), None)
            g = None if total is None else total.finish()
            found.append(g if node.hooks is None else _hooked(node, index, g))
        return found

    def step(self, node: Node, retain: bool) -> None:
        gradients = self.gradients(node)
        is_reached = any(g is not None for g in gradients)
        shares = node.pull(gradients, retain) if is_reached else [None] * len(node.parents)
        for edge, share in zip(node.parents, shares, strict=True):
            if edge is not None:
                self.receive(edge, share)
                self.waiting[edge[0]] -= 1
                if not self.waiting[edge[0]]:
                    self.schedule(edge[0])


def walk_back(
    seeds: Sequence[tuple[Edge, Tensor]],
    deliver: Callable[[Node, list[Tensor | None]], object],
    *,
    retain: bool,
) -> None:
    """Give `deliver` each leaf that the seeds reach, with its gradient in a list of one."""
    walk = _Pass(seeds)
    with setting(observer, None):
        while walk.ready:
            node = heapq.heappop(walk.ready)[2]
            if node.parents:
                walk.step(node, retain)
            else:
                deliver(node, walk.gradients(node))


def pull_back(
    tape: Tape,
    outputs: Sequence[Any],
    seeds: Sequence[Tensor | None],
    leaves: Sequence[Any],
    *,
    retain: bool = False,
) -> list[Tensor | None]:
    """The leaves' gradients, given those of the outputs. Whatever is not this tape's has none."""
    pairs = zip(map(tape.edge, outputs), seeds, strict=True)
    found: dict[Node, list[Tensor | None]] = {}
    walk_back([(e, g) for e, g in pairs if e and g is not None], found.__setitem__, retain=retain)
    return [found.get(e[0], [None])[0] if (e := tape.edge(x)) else None for x in leaves]


def record(
    name: str,
    fn: Callable[..., Any],
    values: Sequence[Any],
    wanted: Sequence[bool],
    kind: type[Tape] = Tape,
) -> tuple[Tape, list[Any], Any]:
    """Run `fn` on a new tape. Gives the tape, the arguments that `fn` got, and its result."""
    tape = kind(name)
    leaves = [
        tape.leaf(without_overlap(x), f"an argument of {name}") if is_wanted else x
        for x, is_wanted in zip(values, wanted, strict=True)
    ]
    with tape.running():
        return tape, leaves, fn(*leaves)
