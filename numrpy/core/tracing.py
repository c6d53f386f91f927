"""Tensors that stand in for others while a transform, such as `fuse` or `grad`, follows them.

A stand-in has a spec of its own, so it misses every ordinary plan and costs other calls nothing.
Its ops, views and moves go to its tracer. It has no memory, so code that would bypass the tracer
fails instead of losing the trace.
"""

from __future__ import annotations

import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

from numrpy.core.spec import Spec
from numrpy.core.tensor import Tensor
from numrpy.core.writes import written_since
from numrpy.dtypes import DType
from numrpy.layout import Shape, Strides

if TYPE_CHECKING:
    from numrpy.core.op import Call, Converters
    from numrpy.core.runtime import Runtime

__all__: list[str] = []

levels = itertools.count(1)


class Window(NamedTuple):
    """Where a view lies from its base's first element, in elements of the view's dtype."""

    shape: Shape
    strides: Strides
    offset: int
    dtype: DType
    readonly: bool = False


class Tracer(ABC):
    """Of nested transforms, the innermost has the highest level and sees each op first."""

    def __init__(self) -> None:
        self.level = next(levels)

    @abstractmethod
    def apply(self, call: Call, operands: Sequence[Any], converters: Converters) -> Any:
        """The result of a valid call, of whose operands at least one is this tracer's."""

    @abstractmethod
    def overwrite(self, target: Tensor, value: Tensor) -> None:
        """Give all of `target` this value, broadcast and cast. One of them is this tracer's."""

    @abstractmethod
    def view(self, x: Traced, window: Window) -> Tensor: ...

    @abstractmethod
    def move(self, x: Traced, runtime: Runtime) -> Tensor: ...

    @abstractmethod
    def reveal(self, x: Traced, purpose: str) -> Tensor:
        """The tensor that `x` stands for, to be read for `purpose`, or an error."""

    @abstractmethod
    def refuse(self, what: str) -> NoReturn:
        """Raise, since `what` cannot be followed."""

    def owns(self, x: object) -> bool:
        return isinstance(x, Traced) and x._trace.tracer is self


class Trace:
    """What a tracer knows of one stand-in."""

    __slots__ = ("tracer", "value")
    tracer: Tracer
    value: Any  # the tensor one level down, or None while there is none


def _absent(x: Traced) -> Any:
    x._trace.tracer.refuse("a function that works on a tensor's memory directly")


class Traced(Tensor):
    __slots__ = ()
    _storage = _offset = _data = property(_absent)


def stand_in(spec: Spec, trace: Trace) -> Traced:
    x = object.__new__(Traced)
    x._spec, x._trace = spec._twin or spec.traced(), trace
    return x


def become(x: Tensor, other: Tensor) -> None:
    """Make the object `x` a second name for `other`, whether either is a stand-in or not."""
    x.__class__ = Tensor
    if isinstance(other, Traced):
        x._storage = x._data = None
        x._trace = other._trace
    else:
        x._storage, x._offset, x._data = other._storage, other._offset, other._data
        x._trace = None
    x._spec, x.__class__ = other._spec, type(other)


def top_tracer(values: Iterable[object]) -> Tracer | None:
    top = None
    for x in values:
        if type(x) is Traced and (top is None or x._trace.tracer.level > top.level):
            top = x._trace.tracer
    return top


def innermost(x: Tensor) -> Tensor | None:
    """The ordinary tensor behind any number of stand-ins, if it has been computed."""
    inner: Any = x
    while type(inner) is Traced:
        inner = inner._trace.value
    return inner  # type: ignore[no-any-return]


def has_changed(x: Tensor, time: int) -> bool:
    """Whether its memory has been written since `time`, from `writes.now`."""
    inner = innermost(x)
    return inner is not None and written_since(inner._storage, time)


def revealed(x: Tensor, purpose: str) -> Tensor:
    while isinstance(x, Traced):
        x = x._trace.tracer.reveal(x, purpose)
    return x
