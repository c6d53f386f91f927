"""Recording a function's launches once, to replay them without its Python."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from numrpy.core import recording, trees, writes
from numrpy.core.device import DeviceLike, open_runtimes, runtime_of
from numrpy.core.operands import adopt, common_runtime
from numrpy.core.recording import Recording
from numrpy.core.runtime import Runtime
from numrpy.core.tensor import Tensor
from numrpy.core.tracing import refuse_in_transform, revealed, untraced
from numrpy.core.uncopyable import Uncopyable
from numrpy.errors import (
    DeviceMismatchError,
    InvalidTypeError,
    InvalidValueError,
    ShapeError,
    UnsupportedDTypeError,
)
from numrpy.ops.casting import assign, copy

__all__ = ["Graph", "capture", "supports_capture"]

_ARRAYS = (Tensor, np.ndarray, np.generic)


def _check_same(what: str, new: Any, old: Any) -> None:
    """Whether `new` can take the place that `old` had when the graph was captured."""
    if not (isinstance(old, Tensor) and isinstance(new, _ARRAYS)):
        is_value = isinstance(old, int | float | complex | str | np.dtype)
        if not (new is old or (is_value and type(new) is type(old) and new == old)):
            raise InvalidValueError(
                f"capture: {what} was {_brief(old)} and is now {_brief(new)}. Only tensors may "
                "change between replays; use a 0-d tensor for a number that does"
            )
    elif new.shape != old.shape:
        raise ShapeError(
            f"capture: {what} had shape {old.shape} and now has {new.shape}. A graph's shapes "
            "are fixed; pad to one shape, or capture a graph for each"
        )
    elif new.dtype != old.dtype:
        raise UnsupportedDTypeError(
            f"capture: {what} was {old.dtype} and is now {new.dtype}; convert it with astype"
        )


def _brief(value: Any) -> str:
    return f"a tensor of shape {value.shape}" if isinstance(value, Tensor) else f"{value!r:.80}"


class Graph(Uncopyable):
    """A captured function, from `capture`. One thread at a time may use it.

    `inputs` holds the arguments' own copies, and `outputs` the result, nested as the function's.
    """

    inputs: tuple[Any, ...]
    outputs: Any

    def __init__(self, fn: Callable[..., Any], /, *example_args: Any) -> None:
        if not callable(fn):
            raise InvalidTypeError(f"capture: expected a function, not {type(fn).__name__}")
        self._fn = fn
        leaves, self._argument_structure = trees.flatten(example_args)
        runtime = common_runtime("capture", [x for x in leaves if isinstance(x, Tensor)])
        self._inputs = [
            copy(revealed(adopt("capture", x, runtime), "capture")) if isinstance(x, _ARRAYS) else x
            for x in leaves
        ]
        self.inputs = self._argument_structure.build(self._inputs)
        launches = {each: each.stats.launches for each in open_runtimes()}
        # This first call compiles the kernels and makes whatever is made on first use.
        first, self._result_structure = trees.flatten(self._call())
        self._outputs = first = _revealed(first)
        busy = [each for each in open_runtimes() if each.stats.launches > launches.get(each, 0)]
        runtime = _choose_runtime([*self._inputs, *first], busy)
        # A device records one graph at a time, and the enclosing one takes this one's launches.
        self._recording = None if recording.recording_on(runtime) else runtime.create_recording()
        if self._recording is None:
            self._outputs = [copy(x) if isinstance(x, Tensor) else x for x in first]
        else:
            with self._recording.active():
                pairs = zip(self._results(fn(*self._arguments())), first, strict=True)
                self._outputs = [copy(x) if _is_shared(x, old) else x for x, old in pairs]
            self._store(first)
        self.outputs = self._result_structure.build(self._outputs)

    def _arguments(self) -> Any:
        return self._argument_structure.build(self._inputs)

    def _call(self) -> Any:
        if recording.current.get() is not None:
            return self._fn(*self._arguments())
        with Recording().active():
            return self._fn(*self._arguments())

    def _results(self, result: Any) -> list[Any]:
        leaves = _revealed(self._result_structure.leaves_of("capture", "the result", result))
        for new, old in zip(leaves, self._outputs, strict=True):
            _check_same("a result", new, old)
        return leaves

    def _store(self, results: Sequence[Any]) -> None:
        for target, value in zip(self._outputs, results, strict=True):
            if isinstance(target, Tensor):
                assign(target, value)

    def replay(self) -> None:
        """Run again on what `inputs` holds now, and overwrite `outputs`."""
        if self._recording is None or recording.current.get() is not None:
            self._store(self._results(self._call()))  # an enclosing capture records this
        else:
            self._recording.replay()
            for storage in self._recording.written:
                writes.note_write(storage)

    def __call__(self, *args: Any) -> Any:
        """Copy the arguments into `inputs`, replay, and return copies of `outputs`."""
        leaves = self._argument_structure.leaves_of("capture", "the arguments", args)
        pairs = []
        for value, target in zip(leaves, self._inputs, strict=True):
            _check_same("an argument", value, target)
            if isinstance(target, Tensor) and value is not target:
                common_runtime("capture", [value], target)
                pairs.append((target, untraced(value, "a captured graph")))
        # Arguments may be the graph's own inputs in another order.
        own = {id(x._storage) for x in self._inputs if isinstance(x, Tensor)}
        kept = [copy(x) if type(x) is Tensor and id(x._storage) in own else x for _, x in pairs]
        for (target, _), value in zip(pairs, kept, strict=True):
            assign(target, value)
        self.replay()
        fresh = (copy(x) if isinstance(x, Tensor) else x for x in self._outputs)
        return self._result_structure.build(fresh)

    def __repr__(self) -> str:
        return f"<Graph of {getattr(self._fn, '__name__', 'a function')}>"


def _revealed(leaves: Sequence[Any]) -> list[Any]:
    for x in leaves:
        refuse_in_transform(x, "a captured graph")
    return [revealed(x, "capture") if isinstance(x, Tensor) else x for x in leaves]


def _is_shared(result: Any, earlier: Any) -> bool:
    """Whether a result cannot serve as an output, since it is no memory of the graph's own."""
    return isinstance(result, Tensor) and (
        result._storage is earlier._storage or not result._spec.dense or result._spec.readonly
    )


def _choose_runtime(leaves: Sequence[Any], busy: Sequence[Runtime]) -> Runtime:
    named = {x.runtime for x in leaves if isinstance(x, Tensor)}
    # Another thread may keep a device busy, so that counts only if the tensors do not tell.
    used = named if named - {runtime_of("cpu")} else named | set(busy) - {runtime_of("cpu")}
    if len(used) > 1:
        devices = " and ".join(sorted(str(runtime.device) for runtime in used))
        raise DeviceMismatchError(
            f"capture: the function works on {devices}; a graph runs on one device, so move "
            "its arguments and results there"
        )
    return used.pop() if used else runtime_of("cpu")


def capture(fn: Callable[..., Any], /, *example_args: Any) -> Graph:
    """Run `fn`, and record its launches so that they can be replayed at almost no cost.

    Arguments and results may be nested lists, tuples and dicts. Tensors that `fn` finds elsewhere
    are read and written in place at each replay; everything on the host is fixed as it is now.

    >>> g = nr.capture(lambda x: nr.tanh(x) * 2, nr.ones(3))
    >>> g(nr.zeros(3)).tolist()
    [0.0, 0.0, 0.0]
    """
    return Graph(fn, *example_args)


def supports_capture(device: DeviceLike | None = None) -> bool:
    """Whether a graph replays without its Python. Elsewhere, a replay is a plain call.

    >>> nr.supports_capture("cpu")
    False
    """
    return runtime_of(device).create_recording() is not None
