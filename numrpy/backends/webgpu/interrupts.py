"""Puts off Ctrl-C while wgpu submits or reads.

Half a submission would lose recorded work, and so leave wrong values in tensors whose calls have
returned. Half a read would free a callback that wgpu still means to call.
"""

import _signal  # type: ignore[import-not-found]  # `signal` wraps it at ten times the cost
from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

__all__: list[str] = []

P = ParamSpec("P")
R = TypeVar("R")


def uninterrupted(function: Callable[P, R]) -> Callable[P, R]:
    """A Ctrl-C that comes during the function takes effect when it ends."""

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        handler = _signal.getsignal(_signal.SIGINT)
        if not callable(handler):
            return function(*args, **kwargs)
        held: list[Any] = []
        try:
            _signal.signal(_signal.SIGINT, lambda *arrival: held.append(arrival))
        except ValueError:  # only the main thread may set a handler, and only it is interrupted
            handler = None
        try:
            return function(*args, **kwargs)
        finally:
            if handler is not None:
                _signal.signal(_signal.SIGINT, handler)
                if held:
                    handler(*held[0])

    return call
