"""Forward mode: each stand-in carries its tangent, and nothing is kept."""

from collections.abc import Sequence
from typing import Any

from numrpy import dtypes as dt
from numrpy.autograd import windows
from numrpy.autograd.following import Follower, Link, without_overlap
from numrpy.autograd.registry import Gradients, Rule, fitted, rule_for
from numrpy.autograd.tape import Tape, observer, pull_back, record
from numrpy.core.op import Call, Converters
from numrpy.core.tensor import Tensor
from numrpy.core.tracing import Traced, Window, alias, stand_in
from numrpy.errors import DerivativeError
from numrpy.ops.creation import zeros_like
from numrpy.ops.views import look

__all__: list[str] = []


class _Transposing(Tape):
    """A user's rule that reads `g` would seem not to depend on it, and give a tangent of 0."""

    def reveal(self, x: Traced, purpose: str) -> Tensor:
        raise DerivativeError(
            "jvp: forward mode transposes the bwd of a custom_vjp, which therefore cannot read "
            "its gradient's values; write it in numrpy's functions, or use reverse mode"
        )


def _transposed(
    call: Call, rule: Rule, saved: Any, results: Sequence[Tensor], tangents: Gradients
) -> Gradients:
    """A reverse rule is linear in `g`, so its own reverse rule, at any `g`, is the forward one."""
    wanted = [t is not None for t in tangents]

    def pull(*gs: Any) -> Gradients:
        return rule.pull(call, wanted, saved, gs if len(gs) > 1 else gs[0])

    seeds = [zeros_like(y) if dt.kind(y.dtype) in "fc" else None for y in results]
    kind = _Transposing if call.op.name == "_custom_vjp" else Tape
    tape, leaves, shares = record("jvp", pull, seeds, [seed is not None for seed in seeds], kind)
    return pull_back(tape, shares, tangents, leaves)


class Tangents(Follower):
    """A stand-in's payload is its tangent."""

    name = "jvp"

    def pair(self, value: Tensor, tangent: Tensor | None, frozen: str = "") -> Tensor:
        if tangent is None:
            return value
        return stand_in(value._spec, Link(self, alias(value), alias(tangent), frozen))

    def tangent(self, x: Any) -> Tensor | None:
        return x._trace.payload if self.owns(x) else None

    def apply(self, call: Call, operands: Sequence[Any], converters: Converters) -> Any:
        values, rule = list(map(self.lower, operands)), rule_for(call)
        tangents = [
            t if t is not None and rule and rule.varies_with(call, position) else None
            for position, t in enumerate(map(self.tangent, operands))
        ]
        given = {position: t for position, t in enumerate(tangents) if t is not None}
        if rule is None or not given:
            return call.op(*values, **call.params)
        y, residuals = rule.run(call, values)
        results = [without_overlap(x) for x in (y if isinstance(y, tuple) else (y,))]
        numbers = [converters[i](x).item() if i in converters else x for i, x in enumerate(values)]
        saved = rule.save(call, [t is not None for t in tangents], numbers, y, residuals)
        if rule.kind in ("general", "joint"):
            pairs = zip(results, _transposed(call, rule, saved, results, tangents), strict=True)
            paired = tuple(self.pair(*pair) for pair in pairs)
            return paired if isinstance(y, tuple) else paired[0]
        first, *others = [
            call.op(*values[:i], t, *values[i + 1 :], **call.params)
            if rule.kind == "multilinear"
            else rule.apply_part(i, call, saved, t, transposed=False)
            for i, t in given.items()
        ]
        return self.pair(results[0], fitted(sum(others, first), y._spec))

    def follow_view(self, x: Traced, window: Window) -> Tensor:
        link = x._trace
        value = look(link.value, window)
        if not self.carries(x, window):
            return value
        tangent = windows.laid_out(link.payload, windows.whole(x._spec))
        if observer.get() is None:  # a checkpoint's second run must do what its first did
            link.payload = tangent
        return stand_in(value._spec, Link(self, value, look(tangent, window)))
