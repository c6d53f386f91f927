"""`vmap`'s tracer: a stand-in is one example of a tensor whose first axis is the batch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn, TypeVar

from numrpy.autograd.following import Follower, Link, without_overlap
from numrpy.core.op import Call, Converters
from numrpy.core.spec import make_spec
from numrpy.core.tensor import Tensor
from numrpy.core.tracing import Traced, Window, alias, stand_in
from numrpy.errors import DerivativeError
from numrpy.layout import extent
from numrpy.ops.casting import copy
from numrpy.ops.creation import empty
from numrpy.ops.joining import stack
from numrpy.ops.views import broadcast_to, look, reshape

__all__: list[str] = []

R = TypeVar("R", bound=Callable[..., Any])


@dataclass
class BatchedCall:
    """`call` describes one example. Where `mapped` says so, `values` have the batch in front."""

    call: Call
    values: list[Any]
    mapped: list[bool]
    size: int

    def run(self, *operands: Any, **changes: Any) -> Any:
        return self.call.op(*operands, **{**self.call.params, **changes})

    def aligned(self, rank: int | Sequence[int]) -> list[Any]:
        """The values, with each mapped example raised to `rank` axes so that they broadcast."""
        ranks = [rank] * len(self.values) if isinstance(rank, int) else rank
        return [
            reshape(x, (self.size, *[1] * (rank + 1 - x.ndim), *x.shape[1:])) if is_mapped else x
            for x, is_mapped, rank in zip(self.values, self.mapped, ranks, strict=True)
        ]

    def spread(self) -> list[Any]:
        """The values, with a batch axis on every tensor."""
        return [
            broadcast_to(x, (self.size, *x.shape)) if isinstance(x, Tensor) and not is_mapped else x
            for x, is_mapped in zip(self.values, self.mapped, strict=True)
        ]

    def spread_first(self, count: int = 1) -> None:
        """From now on, take the first operands as mapped, whether they were or not."""
        self.values[:count], self.mapped[:count] = self.spread()[:count], [True] * count

    def one_by_one(self) -> Any:
        specs, pairs = (
            self.call.op.results(self.call),
            list(zip(self.values, self.mapped, strict=True)),
        )
        rows = [self.run(*[x[i, ...] if m else x for x, m in pairs]) for i in range(self.size)]
        if rows:
            is_single = isinstance(rows[0], Tensor)
            return stack(rows) if is_single else tuple(map(stack, zip(*rows, strict=True)))
        results = [empty((0, *s.shape), s.dtype, device=s.runtime.device) for s in specs]
        return results[0] if len(results) == 1 else tuple(results)


BATCH_RULES: dict[str, Callable[[BatchedCall], Any]] = {}  # by the op's name, or else its family


def batch_rule(names: str) -> Callable[[R], R]:
    """The rule returns the results with the batch in front, or None to go one by one."""

    def register(rule: R) -> R:
        BATCH_RULES.update(dict.fromkeys(names.split(), rule))
        return rule

    return register


class Batch(Follower):
    name = "vmap"

    def __init__(self, size: int) -> None:
        super().__init__()
        self.size = size

    def _stand_in(self, value: Tensor, frozen: str = "") -> Traced:
        spec = value._spec
        example = make_spec(
            spec.runtime, spec.dtype, spec.shape[1:], spec.strides[1:], readonly=spec.readonly
        )
        return stand_in(example, Link(self, alias(value), None, frozen))

    def example(self, value: Tensor, frozen: str = "") -> Traced:
        """Examples that interleave would make each one's gradient as large as the whole batch."""
        value = without_overlap(value)
        low, high = extent(value.shape[1:], value._spec.strides[1:])
        interleaves = self.size > 1 and abs(value._spec.strides[0]) < high - low
        return self._stand_in(copy(value) if interleaves else value, frozen)

    def batch_of(self, x: Tensor) -> Tensor:
        return alias(x._trace.value) if self.owns(x) else broadcast_to(x, (self.size, *x.shape))

    def apply(self, call: Call, operands: Sequence[Any], converters: Converters) -> Any:
        values, mapped = list(map(self.lower, operands)), list(map(self.owns, operands))
        batched, op = BatchedCall(call, values, mapped, self.size), call.op
        rule = BATCH_RULES.get(op.name) or BATCH_RULES.get(op.family)
        result = rule(batched) if rule and self.size else None
        result = batched.one_by_one() if result is None else result
        if isinstance(result, Tensor):
            return self.example(result)
        return tuple(map(self.example, result))

    def follow_view(self, x: Traced, window: Window) -> Tensor:
        value = x._trace.value
        step = value._spec.strides[0] * x.itemsize // window.dtype.itemsize
        shape, strides = (self.size, *window.shape), (step, *window.strides)
        return self._stand_in(look(value, window._replace(shape=shape, strides=strides)))

    def refuse(self, what: str) -> NoReturn:
        raise DerivativeError(
            f"vmap: cannot map {what}, since it differs between the examples; use nr.where for "
            "a branch, and return a value to read it"
        )

    def reveal(self, x: Traced, purpose: str) -> Tensor:
        self.refuse(purpose)
