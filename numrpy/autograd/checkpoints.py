"""Dropping what a function's ops save, and running it again when the backward pass needs that."""

import dis
import functools
import weakref
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from numrpy.autograd.following import running, setting
from numrpy.autograd.tape import OpNode, Tape, observer, paused_below
from numrpy.autograd.transforms import Function, check_function
from numrpy.core import trees, writes
from numrpy.core.device import default_device
from numrpy.core.tensor import Tensor
from numrpy.core.tracing import Traced, alias, has_changed, levels
from numrpy.errors import DerivativeError
from numrpy.random.replay import recording_draws, replaying_draws

__all__ = ["checkpoint"]


class _Step:
    """Enough of a recorded op to tell whether the second run repeats it."""

    def __init__(self, node: OpNode, operands: Sequence[Any], start: int) -> None:
        self.node = weakref.ref(node)
        self.summary = (
            node.call.op,
            [spec.shape for spec in node.results],
            [repr(x) for x in operands if not isinstance(x, Tensor)],
            [_source(edge, start) for edge in node.parents],
        )
        # A tensor that outlives the first run must be the very one that the second run uses.
        self.tensors = [weakref.ref(x) for x in operands if isinstance(x, Tensor)]


def _source(edge: Any, start: int) -> int | None:
    """When the node was made, if that was outside. A view counts as what it was taken from."""
    while edge and edge[0].time > start and edge[0].parents and type(edge[0]) is not OpNode:
        edge = edge[0].parents[0]
    return edge[0].time if edge and edge[0].time < start else None


@functools.lru_cache(256)
def _global_names(code: Any) -> set[str]:
    return {step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL"}


def _variables(fn: Any) -> dict[str, Any]:
    """What a Python function finds outside itself, by name."""
    if not hasattr(fn, "__code__"):
        return {}
    found = {name: fn.__globals__.get(name) for name in _global_names(fn.__code__)}
    for name, cell in zip(fn.__code__.co_freevars, fn.__closure__ or (), strict=True):
        with suppress(ValueError):  # it has no value yet
            found[name] = cell.cell_contents
    return found


def _is_same(a: Any, b: Any) -> bool:
    return a is b or (type(a) is type(b) and isinstance(a, int | float | str) and a == b)


class _Frame:
    """One call of a checkpointed function."""

    def __init__(self, fn: Function, leaves: Sequence[Any], structure: trees.Structure) -> None:
        self.fn, self.level, self.start = fn, next(levels), writes.now()
        self.structure = structure
        self.leaves = [alias(x) if isinstance(x, Tensor) else x for x in leaves]
        self.steps: dict[Tape, list[_Step]] = {}
        self.transforms, self.paused = running.get(), paused_below.get()
        self.device = default_device()

    def call(self, leaves: Sequence[Any]) -> Any:
        args, kwargs = self.structure.build(leaves)
        return self.fn(*args, **kwargs)

    def first_run(self, given: Sequence[Any]) -> Any:
        """It gets the caller's own stand-ins, so that a write into one, or a view, is seen."""
        leaves = [x if type(x) is Traced else y for x, y in zip(given, self.leaves, strict=True)]
        traces, before = [(x, x._trace) for x in leaves if type(x) is Traced], _variables(self.fn)
        with setting(observer, self._drop), recording_draws() as self.draws:
            result = self.call(leaves)
        if self.steps and any(x._trace is not trace for x, trace in traces):
            raise DerivativeError(
                "checkpoint: the function writes into an argument, which its second run will "
                "need; write into a copy()"
            )
        self.end, after = writes.now(), _variables(self.fn)
        # One that the function itself sets, such as a counter, may change.
        self.variables = {name: x for name, x in before.items() if _is_same(x, after.get(name))}
        return result

    def _drop(self, tape: Tape, node: OpNode, operands: Sequence[Any]) -> None:
        if tape.level < self.level:  # any other belongs to a transform inside the function
            self.steps.setdefault(tape, []).append(_Step(node, operands, self.start))
            if node.tensors:
                node.saved, node.tensors = functools.partial(self._run_again, tape), []

    @contextmanager
    def _as_before(self) -> Iterator[None]:
        with ExitStack() as stack:
            for tracer in self.transforms:
                stack.enter_context(tracer.running())
            with setting(paused_below, self.paused), self.device, replaying_draws(self.draws):
                yield

    def _run_again(self, wanted: Tape) -> None:
        steps, start = iter(self.steps[wanted]), writes.now()

        def restore(tape: Tape, node: OpNode, operands: Sequence[Any]) -> None:
            if tape is not wanted:
                return
            old, new = next(steps, None), _Step(node, operands, start)
            if old is None or old.summary != new.summary or not self._same_tensors(old, new):
                raise self._differs(node.call.op.label)
            if (original := old.node()) is not None and callable(original.saved):
                original.saved, original.tensors = node.saved, node.tensors
                original.saved_at = node.saved_at

        if any(isinstance(x, Tensor) and has_changed(x, self.start) for x in self.leaves):
            raise self._differs("an argument")
        current = _variables(self.fn)
        for name, x in self.variables.items():
            is_written = isinstance(x, Tensor) and has_changed(x, self.end)
            if is_written or not _is_same(x, current.get(name)):
                raise self._differs(f"its variable {name}")
        with self._as_before(), setting(observer, restore):
            self.call(self.leaves)
        if next(steps, None) is not None:
            raise self._differs("its end")

    def _same_tensors(self, old: _Step, new: _Step) -> bool:
        for before, now in ((a(), b()) for a, b in zip(old.tensors, new.tensors, strict=True)):
            if before is now and has_changed(now, self.end):  # type: ignore[arg-type]
                return False
            if before is not None and before is not now and not isinstance(before, Traced):
                return False
        return True

    def _differs(self, where: str) -> DerivativeError:
        return DerivativeError(
            f"checkpoint: {getattr(self.fn, '__name__', 'the function')} did not repeat itself at "
            f"{where}. Pass what changes between calls as arguments, since a closure sees a "
            "loop's last values, and write into them only after the backward pass"
        )


def checkpoint(fn: Function) -> Function:
    """`fn`, keeping only its arguments for the backward pass, which runs it a second time.

    Random draws repeat in that run. The function must not depend on anything else that changes.

    >>> layers = nr.autograd.checkpoint(lambda x: nr.tanh(nr.tanh(x)))
    >>> nr.autograd.grad(layers)(0.0).item()
    1.0
    """
    check_function("checkpoint", fn)

    @functools.wraps(fn)
    def checkpointed(*args: Any, **kwargs: Any) -> Any:
        leaves, structure = trees.flatten((args, kwargs))
        return _Frame(fn, leaves, structure).first_run(leaves)

    return checkpointed
