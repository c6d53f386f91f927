"""`requires_grad`, `backward` and the other methods of `Tensor`, which share one tape."""

import threading
from collections.abc import Callable
from typing import Any

from numrpy import dtypes as dt
from numrpy.autograd import windows
from numrpy.autograd.batching import Batch
from numrpy.autograd.following import Follower, enrol
from numrpy.autograd.tape import Node, Tape, Watch, no_grad, walk_back
from numrpy.autograd.transforms import check_differentiable, check_function, direction_for
from numrpy.core.tensor import Tensor
from numrpy.core.tracing import Traced, alias, become, is_alone, stand_in
from numrpy.errors import DerivativeError, ShapeError
from numrpy.ops.arithmetic import add
from numrpy.ops.casting import copy
from numrpy.ops.creation import ones_like

__all__: list[str] = []

_TAPE = Tape("backward")
_TAPE.level = 0  # below every transform
_ADDING = threading.Lock()  # backward passes in several threads may share a leaf


def _current(x: Tensor) -> Tensor:
    """`x` without the stand-ins that finished transforms have left around it."""
    while isinstance(x, Traced) and getattr(x._trace.tracer, "is_finished", False):
        x = x._trace.value
    return x


def requires_grad(x: Any) -> bool:
    while isinstance(x := _current(x), Traced):
        if isinstance(x._trace.tracer, Tape):
            return True
        x = x._trace.value
    return False


def leaf_node(x: Tensor) -> Node | None:
    edge = _TAPE.edge(_current(x))
    return edge[0] if edge and not edge[0].parents else None


def _holder(x: Tensor) -> Node | None:
    """Its node as a leaf. That waits in `_trace`, with any hooks, while `requires_grad` is off."""
    resting = getattr(x, "_trace", None)
    return resting if isinstance(resting, Node) else leaf_node(x)


def set_requires_grad(x: Tensor, wanted: bool) -> None:
    if bool(wanted) == requires_grad(x):
        return
    value = _current(x)
    if isinstance(value, Traced):
        if (node := leaf_node(value)) is None:
            raise DerivativeError(
                "requires_grad: it can be set only on a tensor that was not computed from a "
                "tracked one, outside any transform; use x.detach()"
            )
        become(x, value._trace.value)
        x._trace = node
        return
    check_differentiable("requires_grad", x)
    if windows.overlaps_itself(x._spec):
        raise DerivativeError("requires_grad: this view repeats its elements; track a copy()")
    resting = _holder(x)
    become(x, _TAPE.leaf(value, "a tensor that requires_grad, or a view of one"))
    if resting is not None:
        x._trace.payload = resting, 0


def detach(x: Tensor) -> Tensor:
    if not isinstance(x, Traced):
        return alias(x)
    link = x._trace
    if not isinstance(link.tracer, Follower):
        return link.tracer.detach(x)  # type: ignore[no-any-return]
    result = detach(link.value)
    if isinstance(link.tracer, Batch):
        result = stand_in(x._spec, type(link)(link.tracer, result, None, "a detached tensor"))
    enrol(x, result)
    return result


def get_grad(x: Tensor) -> Tensor | None:
    node = _holder(x)
    return None if node is None else node.grad


def set_grad(x: Tensor, value: Any) -> None:
    if (node := _holder(x)) is not None:
        node.grad = None if value is None else detach(direction_for("grad", "the value", value, x))
    elif value is not None:
        raise DerivativeError("grad: only a tensor whose requires_grad has been set holds one")


class Hook:
    """What `register_hook` returns."""

    def __init__(self, hooks: dict[object, Any]) -> None:
        self._hooks = hooks

    def remove(self) -> None:
        self._hooks.pop(self, None)


def register_hook(x: Any, hook: Callable[[Tensor], Any]) -> Hook:
    check_function("register_hook", hook)
    x = _current(x)
    if not (isinstance(x, Traced) and isinstance(x._trace.tracer, Tape)):
        raise DerivativeError("register_hook: the tensor has no gradient; set requires_grad first")
    if windows.overlaps_itself(x._spec):
        raise DerivativeError("register_hook: this view repeats its elements; hook a copy()")
    node, index = x._trace.payload
    node.hooks = {} if node.hooks is None else node.hooks
    node.hooks[handle := Hook(node.hooks)] = (index, hook)
    return handle


def _accumulate(node: Node, found: list[Tensor | None]) -> None:
    if (g := found.pop()) is None:
        return
    if node.grad is not None:
        add(node.grad, g, out=node.grad)
        return
    g = alias(g)  # so that only its memory's other holders count against it
    node.grad = g if g._spec.dense and not g._spec.readonly and is_alone(g, 1) else copy(g)


def backward(x: Tensor, gradient: Any, retain_graph: bool) -> None:
    x = _current(x)
    if (edge := _TAPE.edge(x)) is None:
        raise DerivativeError(
            "backward: inside a transform, use autograd.grad"
            if isinstance(x, Traced)
            else "backward: the tensor was not computed from one that requires_grad"
        )
    if gradient is None and (x.size != 1 or x.dtype in dt.COMPLEX):
        raise ShapeError(f"backward: {x._spec} is not one real number; sum it, or pass a gradient")
    watches: dict[Any, Watch] = {}

    def deliver(node: Node, found: list[Tensor | None]) -> None:
        with _ADDING:
            _accumulate(node, found)
        if (watcher := node.watcher) is not None:
            watches[watcher] = watches.get(watcher) or watcher()
            watches[watcher].completed(node)

    with no_grad():
        given = ones_like(x) if gradient is None else gradient
        seed = detach(direction_for("backward", "the gradient", given, x))
        walk_back([(edge, seed)], deliver, retain=bool(retain_graph))
        for watch in watches.values():
            watch.finished()
