"""Tensors that stand in for others while a transform, such as `fuse` or `grad`, follows them.

A stand-in has a spec of its own, so it misses every ordinary plan and costs other calls nothing.
Its ops, views and writes go to its tracer. It has no memory, so code that would bypass the tracer
fails instead of losing the trace.
"""

from __future__ import annotations

import itertools
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

import numpy as np

from numrpy.core.spec import Spec
from numrpy.core.tensor import Tensor, make_tensor
from numrpy.core.writes import written_since
from numrpy.dtypes import DType
from numrpy.layout import Shape, Strides

if TYPE_CHECKING:
    from numrpy.core.op import Call, Converters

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
    def reveal(self, x: Traced, purpose: str) -> Tensor:
        """The tensor that `x` stands for, to be read for `purpose`, or an error."""

    @abstractmethod
    def refuse(self, what: str) -> NoReturn:
        """Raise, since `what` cannot be followed."""

    def is_idle(self) -> bool:
        """Whether, for now, its stand-ins act as the tensors that they stand for."""
        return False

    def lend(self, x: Any) -> Tensor:
        """What an idle stand-in stands for, to take a view of."""
        return self.lower(x)  # type: ignore[no-any-return]

    def lower(self, x: Any) -> Any:
        """What one of its stand-ins stands for, and anything else as it is."""
        return x._trace.value if type(x) is Traced and x._trace.tracer is self else x

    def owns(self, x: object) -> bool:
        return isinstance(x, Traced) and x._trace.tracer is self


class Trace:
    """What a tracer knows of one stand-in."""

    __slots__ = ("tracer", "value")
    tracer: Tracer
    value: Any  # the tensor one level down, or None while there is none

    def snapshot(self) -> Trace:
        """For a second stand-in, which later writes into the first and its views leave alone."""
        return self


def _memory(name: str) -> Any:
    def get(x: Traced) -> Any:
        if not x._trace.tracer.is_idle():
            x._trace.tracer.refuse("a function that works on a tensor's memory directly")
        return getattr(x._trace.value, name)

    return property(get)


class Traced(Tensor):
    __slots__ = ()
    _storage, _offset, _data = map(_memory, ("_storage", "_offset", "_data"))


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
    x._spec, x._base, x.__class__ = other._spec, None, type(other)


def alias(x: Any) -> Tensor:
    """Another object for the same tensor, which `become` on the first leaves alone."""
    if type(x) is Traced:
        return stand_in(x._spec, x._trace.snapshot())
    return make_tensor(x._spec, x._storage, x._offset, x._data)


def is_alone(x: Tensor, holders: int) -> bool:
    """Whether no more than `holders` tensors, and no array, can reach the memory of `x`."""
    if x.runtime.backend != "cpu":
        return sys.getrefcount(x._storage) <= 1 + holders and x.runtime.is_private(x)
    # Each tensor refers to its array as storage, and as or through its data.
    if (owner := x._storage.base) is None:
        return sys.getrefcount(x._storage) <= 1 + 2 * holders
    views = holders - (x._data is x._storage or holders > 1)
    is_owned = type(owner) is np.ndarray and owner.base is None
    return (
        is_owned
        and sys.getrefcount(x._storage) <= 2 + holders
        and sys.getrefcount(owner) <= 3 + views
    )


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


def untraced(x: Any, what: str) -> Any:
    """For a use that no derivative would pass through: `x` if nothing follows it, or an error."""
    while isinstance(x, Traced):
        if not x._trace.tracer.is_idle():
            x._trace.tracer.refuse(what)
        x = x._trace.value
    return x


def host_values(values: Any, what: str) -> Any:
    """A setting, with any tensors in it as Python numbers. Nothing may be following them."""
    if isinstance(values, list | tuple):
        return [host_values(item, what) for item in values]
    return untraced(values, what).tolist() if isinstance(values, Tensor) else values


def refuse_in_transform(x: Any, what: str) -> None:
    """Raise if a running transform follows `x`. `requires_grad` alone, at level 0, is none."""
    while isinstance(x, Traced):
        if x._trace.tracer.level > 0 and not x._trace.tracer.is_idle():
            x._trace.tracer.refuse(what)
        x = x._trace.value


def revealed(x: Tensor, purpose: str) -> Tensor:
    while isinstance(x, Traced):
        x = x._trace.tracer.reveal(x, purpose)
    return x
