"""What the tracers of derivatives and batches share: views, and writes that show through them.

A write never changes traced memory, which a derivative may still need. It makes a new tensor, and
then every live view of the old one is made again on the new.
"""

from __future__ import annotations

import weakref
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NoReturn

from numrpy import dtypes as dt
from numrpy.autograd import windows
from numrpy.core.op import Call, Converters
from numrpy.core.tensor import Tensor
from numrpy.core.tracing import Trace, Traced, Tracer, Window, alias, become, is_alone, stand_in
from numrpy.errors import DerivativeError
from numrpy.ops.casting import assign, copy
from numrpy.ops.views import look

__all__: list[str] = []


running: ContextVar[tuple[Follower, ...]] = ContextVar("running_transforms", default=())


@contextmanager
def setting(variable: ContextVar[Any], value: Any) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


class Link(Trace):
    """`base` and `window` say what a view was taken from, and `start` where it is in its root."""

    __slots__ = ("base", "frozen", "members", "payload", "start", "window")

    def __init__(self, tracer: Tracer, value: Tensor, payload: Any, frozen: str = "") -> None:
        self.tracer, self.value, self.payload = tracer, value, payload
        self.frozen = frozen  # what it is, if that forbids a write
        self.base: Tensor | None = None
        self.window: Any = None
        self.start = 0  # bytes
        self.members: list[weakref.ref[Tensor]] | None = None  # shared by a root and its views

    def snapshot(self) -> Link:
        twin = Link(self.tracer, self.value, self.payload, self.frozen)
        twin.base, twin.window, twin.start = self.base, self.window, self.start
        return twin


def _root(x: Tensor) -> Tensor:
    while x._trace.base is not None:
        x = x._trace.base
    return x


def _window_in_root(x: Tensor) -> Window:
    spec = x._spec
    return Window(spec.shape, spec.strides, x._trace.start // x.itemsize, x.dtype, spec.readonly)


def enrol(x: Tensor, member: Tensor) -> None:
    """Note that `member` shares the memory of the stand-in `x`."""
    link = x._trace
    if not link.frozen:
        if link.members is None:
            link.members = [weakref.ref(x)]
        link.members.append(weakref.ref(member))


def without_overlap(x: Tensor) -> Tensor:
    return copy(x) if not x._spec.dense and windows.overlaps_itself(x._spec) else x


class Follower(Tracer):
    name: str  # of the transform, for errors
    is_finished = False

    def is_idle(self) -> bool:
        return self.is_finished

    @contextmanager
    def running(self) -> Iterator[None]:
        """Afterwards, a stand-in that has escaped acts as its value."""
        was_running, self.is_finished = self in running.get(), False
        try:
            with setting(running, (*running.get(), self)):
                yield
        finally:
            self.is_finished = not was_running

    @abstractmethod
    def follow_view(self, x: Traced, window: Window) -> Tensor:
        """The view, as a new stand-in unless nothing is left to follow."""

    def refuse(self, what: str) -> NoReturn:
        raise DerivativeError(
            f"{self.name}: cannot follow {what}; call it on x.detach() if no derivative "
            "should pass through it"
        )

    def reveal(self, x: Traced, purpose: str) -> Tensor:
        return x._trace.value  # type: ignore[no-any-return]

    def lend(self, x: Any) -> Tensor:
        """Views keep it alive as their base, so a write sees that it would leave them stale."""
        if isinstance(value := x._trace.value, Traced):
            return value
        enrol(x, lent := alias(value))
        return lent

    def view(self, x: Traced, window: Window) -> Tensor:
        link: Link = x._trace
        if link.base is not None and not x._spec.dense and windows.overlaps_itself(x._spec):
            shift = link.window.offset * x.itemsize // window.dtype.itemsize
            return self.view(link.base, window._replace(offset=window.offset + shift))  # type: ignore[arg-type]
        result = self.follow_view(x, window)
        enrol(x, result)
        if self.owns(result):
            new: Link = result._trace
            new.base, new.window, new.frozen = stand_in(x._spec, link), window, link.frozen
            new.start = link.start + window.offset * window.dtype.itemsize
            new.members = link.members
        return result

    def carries(self, x: Tensor, window: Window) -> bool:
        """Whether a view has a derivative."""
        if window.dtype not in (x.dtype, dt.real_dtype(x.dtype)) and dt.kind(window.dtype) in "fc":
            self.refuse(f"a view of {x.dtype} as {window.dtype}")
        return dt.kind(window.dtype) in "fc"

    def overwrite(self, target: Tensor, value: Tensor) -> None:
        if not isinstance(target, Traced):
            if not isinstance(value, Traced):
                assign(target, value)
                return
            self._enlist(target)
        link = target._trace
        if not isinstance(link, Link):
            link.tracer.overwrite(target, value)
            return
        alive = [x for ref in link.members or () if (x := ref()) is not None]
        if link.frozen or not all(link.tracer.owns(x) for x in alive):
            what = link.frozen or "a tensor while a detached view of it is alive"
            raise DerivativeError(
                f"{self.name}: cannot write into {what}; write into a copy(), or compute a new "
                "tensor with nr.where. To update a parameter, write inside autograd.no_grad()"
            )
        places = {id(x): (x, _window_in_root(x)) for x in (target, *alive)}
        new = windows.overwritten(_root(target), _window_in_root(target), value)
        for x, window in places.values():
            become(x, part := look(new, window))
            if isinstance(part, Traced):
                enrol(part, x)

    def _enlist(self, target: Tensor) -> None:
        """Make an ordinary tensor and its base stand-ins, if no one else holds their memory."""
        base = getattr(target, "_base", None)
        base = target if base is None else base
        if type(base) is not Tensor or not is_alone(target, 1 + (base is not target)):
            raise DerivativeError(
                f"{self.name}: cannot write a traced value into memory that other tensors or "
                "arrays share; write into a copy(), or build the result with nr.stack or nr.where"
            )
        offset = (target._offset - base._offset) // target.itemsize
        window = windows.whole(target._spec)._replace(offset=offset)
        become(base, stand_in(base._spec, Link(_CONSTANTS, alias(base), None)))
        if target is not base:
            become(target, look(base, window))


class _Constants(Follower):
    """Follows only the views of an ordinary tensor that is about to receive a traced value."""

    name = "a write"

    def __init__(self) -> None:
        self.level = -1

    def apply(self, call: Call, operands: Sequence[Any], converters: Converters) -> Any:
        return call.op(*map(self.lower, operands), **call.params)

    def follow_view(self, x: Traced, window: Window) -> Tensor:
        value = look(x._trace.value, window)
        return stand_in(value._spec, Link(self, value, None))


_CONSTANTS = _Constants()
