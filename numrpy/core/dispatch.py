"""The table from `(op, dtype, backend)` to kernel."""

from __future__ import annotations

import difflib
import importlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from functools import reduce
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from numrpy import dtypes as dt
from numrpy.core.device import BACKENDS, load_backend
from numrpy.dtypes import DType, DTypeLike
from numrpy.errors import InvalidTypeError, InvalidValueError, UnsupportedDTypeError

if TYPE_CHECKING:
    from numrpy.core.op import Op, Planner

__all__ = ["dispatch_table", "register_kernel"]

Key: TypeAlias = tuple[str, DType, str]
Kernel: TypeAlias = Callable[..., Any]
K = TypeVar("K", bound=Kernel)
P = TypeVar("P", bound="Planner")

OPS: dict[str, Op] = {}
PLANS: defaultdict[str, dict[Any, Any]] = defaultdict(dict)  # each op's cache
_planners: dict[Key, Planner] = {}  # the first item names an op, or a family of ops
_overrides: dict[Key, Kernel] = {}
_bypassed: ContextVar[frozenset[Key]] = ContextVar("bypassed_overrides", default=frozenset())


def planner(name: str, *backends: str, dtypes: Iterable[DType] = dt.ALL) -> Callable[[P], P]:
    """Register a built-in kernel for an op or, failing one for the op, for its whole family."""

    def register(plan: P) -> P:
        _planners.update({(name, dtype, backend): plan for dtype in dtypes for backend in backends})
        return plan

    return register


def find_planner(op: Op, dtype: DType, backend: str) -> Planner | None:
    """None means that the op's decomposition serves."""
    return _planners.get((op.name, dtype, backend)) or _planners.get((op.family, dtype, backend))


def find_override(key: Key) -> Kernel | None:
    return _overrides.get(key)


def is_bypassed(key: Key) -> bool:
    return key in _bypassed.get()


def call_bypassing(key: Key, function: Kernel, *args: Any, **kwargs: Any) -> Any:
    """Call `function` with the built-in kernel in force for `key`."""
    token = _bypassed.set(_bypassed.get() | {key})
    try:
        return function(*args, **kwargs)
    finally:
        _bypassed.reset(token)


def public_function(name: str) -> Kernel:
    found: Any = reduce(getattr, name.split("."), importlib.import_module("numrpy"))
    return found  # type: ignore[no-any-return]


@dataclass(frozen=True, repr=False)
class BuiltinKernel:
    """An entry that numrpy ships. It takes the op's public arguments, even once overridden."""

    key: Key
    origin: str  # the module that plans it, or "composite"

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return call_bypassing(self.key, public_function(self.key[0]), *args, **kwargs)

    def __repr__(self) -> str:
        return f"<kernel {self.key[0]}[{self.key[1]}] on {self.key[2]}: {self.origin}>"


def _public_ops() -> dict[str, Op]:
    return {name: op for name, op in OPS.items() if not name.startswith("_")}


class _Table(Mapping[Key, Kernel]):
    def __getitem__(self, key: tuple[str, DTypeLike, str]) -> Kernel:
        try:
            name, dtype_like, backend = key
            op, dtype = OPS[name], dt.as_dtype("dispatch_table", dtype_like)
        except (KeyError, TypeError, ValueError):
            raise KeyError(key) from None
        if name.startswith("_") or dtype not in op.dtypes or backend not in BACKENDS:
            raise KeyError(key)
        if override := find_override((name, dtype, backend)):
            return override
        plan = find_planner(op, dtype, backend)
        if plan is None and op.decomposition is None:
            raise KeyError(key)
        return BuiltinKernel((name, dtype, backend), plan.__module__ if plan else "composite")

    def __iter__(self) -> Iterator[Key]:
        for name, op in _public_ops().items():
            keys = ((name, dtype, backend) for dtype in op.dtypes for backend in BACKENDS)
            yield from (key for key in keys if key in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)


def dispatch_table() -> Mapping[Key, Kernel]:
    """A live, read-only mapping from `(op, dtype, backend)` to kernel.

    The dtype is the one that the operands promote to.

    >>> nr.dispatch_table()["sum", nr.float32, "webgpu"]
    <kernel sum[float32] on webgpu: numrpy.backends.gpu.reduce>
    """
    for backend in BACKENDS:
        load_backend(backend)
    return _Table()


def clear_plans() -> None:
    for op in OPS.values():
        op.plans.clear()


def _find_op(name: str) -> Op:
    ops = _public_ops()
    if not isinstance(name, str) or name not in ops:
        close = difflib.get_close_matches(str(name), ops)
        hint = f"did you mean {close[0]!r}?" if close else "dispatch_table() lists the ops"
        raise InvalidValueError(f"register_kernel: there is no op {name!r}; {hint}")
    return ops[name]


def register_kernel(
    op: str, *, dtypes: DTypeLike | Iterable[DTypeLike] | None = None, backend: str
) -> Callable[[K], K]:
    """Override entries of the dispatch table: those of `dtypes`, or else all of the op's.

    The function takes the op's public arguments, except `out`, with every operand a tensor on the
    device. It returns the result, whose shape, dtype and device are checked. Inside it, the op
    itself reaches the built-in kernel. Registering the table's old entry restores that.

    >>> builtin = nr.dispatch_table()["square", nr.int8, "cpu"]
    >>> @nr.register_kernel("square", dtypes=[nr.int8], backend="cpu")
    ... def by_multiplying(x):
    ...     return x * x
    >>> _ = nr.register_kernel("square", dtypes=[nr.int8], backend="cpu")(builtin)
    """
    target = _find_op(op)
    backend = "webgpu" if backend == "wgpu" else backend
    if backend not in BACKENDS:
        raise InvalidValueError(f"register_kernel: backend {backend!r} is not one of {BACKENDS}")
    if dtypes is None:
        dtypes = target.dtypes
    named = (
        [dtypes] if isinstance(dtypes, str | type) or not isinstance(dtypes, Iterable) else dtypes
    )
    keys = [(op, dt.as_dtype("register_kernel", dtype), backend) for dtype in named]
    for _, dtype, _ in keys:
        if dtype not in target.dtypes:
            raise UnsupportedDTypeError(
                f"register_kernel: {op} does not take {dtype}; "
                f"choose among {', '.join(map(str, target.dtypes))}"
            )

    def register(kernel: K) -> K:
        if not callable(kernel):
            raise InvalidTypeError(f"register_kernel: a kernel is a function, not {kernel!r}")
        for key in keys:
            if isinstance(kernel, BuiltinKernel) and kernel.key[0] == op:
                _overrides.pop(key, None)
            else:
                _overrides[key] = kernel
        target.plans.clear()
        return kernel

    return register
