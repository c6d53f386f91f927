"""The table of derivative rules, and how one is applied.

A rule maps the gradient `g` of a result to that of an operand. It asks for what else it needs by
the names of its parameters, and only those tensors are kept for it:

- `a`, `b`, `c`, `d`, `e`: the operands by position, or `operands` for all of them
- `integers`: the operands, with None for those that are floats
- `residuals`: what the rule's own `forward` returned beside the result
- `y`: the result, or the tuple of them, in which case `g` is a tuple that may hold None
- `call`: the specs and parameters; `wanted`: for each operand, whether its gradient is needed
- any other name: that parameter of the op

The engine sums a gradient over the axes that its operand was broadcast along, and casts it. Rules
are written in ordinary ops, so they have derivatives themselves. Forward mode is their transpose.
"""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import compress
from typing import Any, Literal, NamedTuple, TypeVar

from numrpy import dtypes as dt
from numrpy.core.op import Call
from numrpy.core.spec import Spec
from numrpy.core.tensor import Tensor
from numrpy.errors import DerivativeError
from numrpy.graph.fuse import fuse_once
from numrpy.ops import reductions
from numrpy.ops.arithmetic import conj
from numrpy.ops.casting import astype
from numrpy.ops.creation import full
from numrpy.ops.views import broadcast_to, real, reshape

__all__: list[str] = []

F = TypeVar("F", bound=Callable[..., Any])
Gradients = Sequence[Tensor | None]

_POSITIONS = {name: position for position, name in enumerate("abcde")}
_FUSED_ON_CPU = 1 << 16  # elements: for fewer, fusing costs more than it saves


class Part(NamedTuple):
    function: Callable[..., Any]
    names: tuple[str, ...]  # after `g`

    @classmethod
    def of(cls, function: Callable[..., Any]) -> "Part":
        parameters = list(inspect.signature(function).parameters.values())[1:]
        return cls(function, tuple(p.name for p in parameters if p.default is p.empty))

    def arguments(self, saved: Mapping[str, Any], call: Call) -> list[Any]:
        return [saved[name] if name in saved else call.params[name] for name in self.names]


def _zero(g: Tensor) -> None:
    """The rule of an operand that the result does not vary with."""


ZERO: Any = _zero


@dataclass(frozen=True)
class Rule:
    """`parts` has one entry for each operand, or for a "joint" rule one for all of them."""

    kind: Literal["general", "joint", "multilinear", "slopes", "plain slopes"]
    parts: tuple[Part | None, ...]
    forward: Callable[..., tuple[Any, Any]] | None = None

    def run(self, call: Call, operands: Sequence[Any]) -> tuple[Any, Any]:
        """The op's result, and the residuals."""
        if self.forward is None:
            return call.op(*operands, **call.params), None
        return self.forward(call, *operands)

    def varies_with(self, call: Call, position: int) -> bool:
        if self.kind == "joint":
            return True
        part = self.parts[position] if position < len(self.parts) else None
        if part is None:
            raise missing(call, f" with respect to its operand {position + 1}")
        return part.function is not _zero

    def save(
        self, call: Call, wanted: Sequence[bool], operands: Any, y: Any, residuals: Any
    ) -> dict[str, Any]:
        """What the rule will ask for, by name."""
        known = {"y": y, "call": call, "wanted": wanted, "residuals": residuals}
        saved: dict[str, Any] = {}
        for part in self.parts if self.kind == "joint" else compress(self.parts, wanted):
            for name in part.names if part else ():
                if name in _POSITIONS:
                    saved[name] = operands[_POSITIONS[name]]
                elif name == "operands":
                    saved[name] = tuple(operands)
                elif name == "integers":
                    saved[name] = tuple(x if _is_integer(x) else None for x in operands)
                elif name in known:
                    saved[name] = known[name]
        return saved

    def pull(self, call: Call, wanted: Sequence[bool], saved: Any, g: Any) -> Gradients:
        found: Any = [None] * len(wanted)
        if self.kind == "joint":
            (part,) = self.parts
            assert part is not None
            found = part.function(g, *part.arguments(saved, call))
        else:
            for position in compress(range(len(wanted)), wanted):
                found[position] = self.apply_part(position, call, saved, g, transposed=True)
        return [
            fitted(found[position], spec) if is_wanted and found[position] is not None else None
            for position, (spec, is_wanted) in enumerate(zip(call.operands, wanted, strict=True))
        ]

    def apply_part(self, position: int, call: Call, saved: Any, g: Any, *, transposed: bool) -> Any:
        part = self.parts[position]
        assert part is not None
        if self.kind != "slopes":
            return part.function(g, *part.arguments(saved, call))
        tensors = [_as_tensor(saved[name], call) for name in part.names if name in saved]
        return _product(part, call, transposed)(g, *tensors)


def _is_integer(x: Any) -> bool:
    return isinstance(x, Tensor) and dt.kind(x.dtype) in "biu"


@lru_cache(1024)
def _product(part: Part, call: Call, transposed: bool) -> Callable[..., Tensor]:
    """`g` times an elementwise derivative, as one kernel that rounds once. It takes the tensors."""
    dtype, working = call.result.dtype, dt.working_dtype(call.result.dtype)
    conjugates = transposed and dtype in dt.COMPLEX

    def product(*tensors: Tensor) -> Tensor:
        g, *taken = (astype(x, working, copy=False) for x in tensors)
        named = dict(zip([n for n in part.names if n not in call.params], taken, strict=True))
        result = part.function(conj(g) if conjugates else g, *part.arguments(named, call))
        return astype(conj(result) if conjugates else result, dtype, copy=False)

    is_small = call.runtime.backend == "cpu" and call.result.size < _FUSED_ON_CPU
    return product if is_small or dtype in dt.COMPLEX else fuse_once(product)


def _as_tensor(x: Any, call: Call) -> Tensor:
    if isinstance(x, Tensor):
        return x
    return full((), x, dt.working_dtype(call.result.dtype), device=call.runtime.device)


def fitted(g: Tensor, spec: Spec) -> Tensor:
    """A gradient in the shape and dtype of its operand."""
    if g._spec.shape != spec.shape:
        extra = g.ndim - spec.ndim
        summed = [a for a in range(g.ndim) if a < extra or spec.shape[a - extra] == 1 != g.shape[a]]
        if summed:
            g = reductions.sum(g, axis=tuple(summed), keepdims=len(summed) != extra)
        if g.ndim > spec.ndim:
            g = reshape(g, g.shape[extra:])
    if g._spec.dtype != spec.dtype:
        g = astype(g if spec.dtype in dt.COMPLEX else real(g), spec.dtype, copy=False)
    return g if g._spec.shape == spec.shape else broadcast_to(g, spec.shape)


def missing(call: Call, detail: str = "") -> DerivativeError:
    return DerivativeError(
        f"{call.op.label} has no derivative{detail}; detach() what it is given, or give it one "
        "with autograd.custom_vjp"
    )


RULES: dict[str, Rule] = {}  # by the op's name, or else its family


def _register(kind: Any, names: str, functions: Sequence[Any], forward: Any = None) -> None:
    rule = Rule(kind, tuple(function and Part.of(function) for function in functions), forward)
    for name in names.split():
        assert name not in RULES, name
        RULES[name] = rule


def general(names: str, *functions: Any) -> None:
    """A function for each operand. None, or none at all, means that it has no derivative."""
    _register("general", names, functions)


def multilinear(names: str, *functions: Any) -> None:
    """As `general`, for an op that is linear in each operand, and so is its own forward rule."""
    _register("multilinear", names, functions)


def slopes(names: str, *functions: Any) -> None:
    """For an elementwise op: each function multiplies `g` by the complex or real derivative.

    It may ask for operands by position, `y` and parameters, and must depend on nothing else. The
    operands, numbers too, arrive as tensors of the dtype that the op computes in.
    """
    _register("slopes", names, functions)


def plain_slopes(names: str, *functions: Any) -> None:
    """As `slopes`, for real ones that take at most one op, so that there is nothing to fuse."""
    _register("plain slopes", names, functions)


def joint(names: str, forward: Callable[..., tuple[Any, Any]] | None = None) -> Callable[[F], F]:
    """One function that returns a gradient, or None, for every operand.

    `forward(call, *operands)` may stand in for the op, and return its result and the `residuals`.
    """

    def register(function: F) -> F:
        _register("joint", names, [function], forward)
        return function

    return register


@lru_cache(4096)
def rule_for(call: Call) -> Rule | None:
    """None if no result can have a derivative."""
    op = call.op
    dtypes = [spec.dtype for spec in op.results(call)]
    if not any(dt.kind(dtype) in "fc" for dtype in dtypes):
        return None
    if dtypes[0] in dt.FP8:
        raise missing(call, f" in {dtypes[0]}")
    rule = RULES.get(op.name) or RULES.get(op.family)
    if rule is None and op.decomposition is None:
        raise missing(call)
    return rule or RULES["decomposition"]
