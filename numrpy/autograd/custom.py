"""Functions with a reverse rule that the user writes."""

import functools
import inspect
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from numrpy.autograd.batching import Batch, BatchedCall, batch_rule
from numrpy.autograd.registry import joint
from numrpy.autograd.transforms import Function, check_function
from numrpy.core import trees, writes
from numrpy.core.op import Call, Op
from numrpy.core.operands import adopt
from numrpy.core.spec import Spec
from numrpy.core.tensor import Tensor
from numrpy.core.tracing import Traced, Tracer, alias, has_changed, top_tracer
from numrpy.errors import DerivativeError, ShapeError
from numrpy.layout import as_ints
from numrpy.ops.creation import zeros

__all__ = ["custom_vjp"]


class Flat(NamedTuple):
    """A custom function of tensors alone."""

    name: str
    call: Callable[..., tuple[Tensor, ...]]
    forward: Callable[..., tuple[tuple[Tensor, ...], tuple[Any, ...]]]
    backward: Callable[[tuple[Any, ...], Sequence[Tensor]], Sequence[Tensor | None]]


class _Custom(Op):
    """It has no plans, since its results are known only once it has run."""

    def rule(self, *args: Any, **kwargs: Any) -> Any:
        raise AssertionError("a custom function is never planned")

    def __call__(self, *operands: Any, flat: Flat, **_: Any) -> Any:  # type: ignore[override]
        tracer = top_tracer(operands)
        if tracer is None:
            return flat.call(*operands)
        if tracer.is_idle():
            return self(*map(tracer.lower, operands), flat=flat)
        specs = tuple(x._spec.plain or x._spec for x in operands)
        traced = next(x._spec for x in operands if tracer.owns(x))
        call = Call(self, specs, {"flat": flat}, traced.dtype, (), traced, fresh=True)
        start, result = writes.now(), tracer.apply(call, operands, {})
        _check_unwritten(flat, "a traced argument", filter(tracer.owns, operands), start)
        for y in result:
            inner = top_tracer([y._trace.value if tracer.owns(y) else y])
            _check_closure(flat, inner, tracer)
        return result

    def decomposition(self, *operands: Any, flat: Flat) -> Any:
        return flat.call(*operands)


def _check_unwritten(flat: Flat, what: str, tensors: Iterable[Tensor], start: int) -> None:
    if any(has_changed(x, start) for x in tensors):
        raise DerivativeError(
            f"custom_vjp: {flat.name} writes into {what}, which is shared; write into a copy()"
        )


def _check_closure(flat: Flat, inner: Tracer | None, tracer: Tracer) -> None:
    if inner is not None and inner.level >= tracer.level and not inner.is_idle():
        raise DerivativeError(
            f"custom_vjp: {flat.name} uses a traced tensor that is not one of its arguments, so "
            "its rule cannot account for it; pass that tensor as an argument"
        )


_custom = _Custom("_custom_vjp")
_custom.is_fusible = True


def _forward(call: Call, *operands: Tensor) -> tuple[Any, Any]:
    results, residuals = call.params["flat"].forward(*operands)
    return results, (tuple(y._spec for y in results), residuals)


@joint("_custom_vjp", _forward)
def _pull(g: Any, flat: Flat, residuals: Any) -> Sequence[Tensor | None]:
    specs, saved = residuals
    pairs = zip(g if isinstance(g, tuple) else (g,), specs, strict=True)
    given = [zeros(s.shape, s.dtype, device=s.runtime.device) if g is None else g for g, s in pairs]
    start, shares = writes.now(), flat.backward(saved, list(map(alias, given)))
    _check_unwritten(flat, "its gradient", given, start)
    return shares


@batch_rule("_custom_vjp")
def _map(batched: BatchedCall) -> Any:
    """The same function over a batch, so that an outer `grad` still finds the user's rule."""
    flat: Flat = batched.call.params["flat"]

    def over_batch(function: Function, tree: Any) -> Any:
        batch = Batch(batched.size)

        def convert(how: Function, tree: Any) -> Any:
            return trees.map_leaves(lambda x: how(x) if isinstance(x, Tensor) else x, tree)

        return convert(batch.batch_of, function(*convert(batch.example, tree)))

    mapped = Flat(
        flat.name,
        lambda *xs: over_batch(flat.call, xs),
        lambda *xs: over_batch(flat.forward, xs),
        lambda *pair: over_batch(flat.backward, pair),
    )
    return _custom(*batched.spread(), flat=mapped)


class _Invocation:
    """One call, with its nested arguments and results turned into tensors in a row."""

    def __init__(self, owner: "custom_vjp", args: Sequence[Any]) -> None:
        self.owner, self.count = owner, len(args)
        self.fixed = {position % len(args): args[position] for position in owner.nondiff_argnums}
        varied = tuple(x for position, x in enumerate(args) if position not in self.fixed)
        self.leaves, self.structure = trees.flatten(varied)
        self.places = [i for i, x in enumerate(self.leaves) if isinstance(x, Tensor)]
        self.tensors = [self.leaves[i] for i in self.places]
        self.specs = [x._spec for x in self.tensors]
        self.leaves = [None if isinstance(x, Tensor) else x for x in self.leaves]

    def _arguments(self, tensors: Sequence[Tensor]) -> list[Any]:
        given = dict(zip(self.places, map(alias, tensors), strict=True))
        varied = iter(self.structure.build(given.get(i, x) for i, x in enumerate(self.leaves)))
        return [self.fixed[i] if i in self.fixed else next(varied) for i in range(self.count)]

    def _flat(self, result: Any) -> tuple[Tensor, ...]:
        leaves, self.result_structure = trees.flatten(result)
        runtime = self.specs[0].runtime
        return tuple(
            y if isinstance(y, Tensor) else adopt("custom_vjp", y, runtime) for y in leaves
        )

    def call(self, *tensors: Tensor) -> tuple[Tensor, ...]:
        return self._flat(self.owner.fn(*self._arguments(tensors)))

    def forward(self, *tensors: Tensor) -> tuple[tuple[Tensor, ...], tuple[Any, ...]]:
        if self.owner.fwd is None:
            raise DerivativeError(f"custom_vjp: {self.owner.name} needs a rule; call its defvjp")
        pair = self.owner.fwd(*self._arguments(tensors))
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise DerivativeError("custom_vjp: fwd must return a pair, (result, residuals)")
        residuals, self.residual_structure = trees.flatten(pair[1])
        return self._flat(pair[0]), tuple(residuals)

    def backward(self, residuals: Any, gradients: Sequence[Tensor]) -> list[Tensor | None]:
        shares = self.owner.bwd(
            *self.fixed.values(),
            self.residual_structure.build(residuals),
            self.result_structure.build(gradients),
        )
        children = self.structure.children
        if not isinstance(shares, tuple | list) or len(shares) != len(children):
            raise DerivativeError(
                f"custom_vjp: bwd of {self.owner.name} must return a tuple of {len(children)} "
                "gradients, one for each argument"
            )
        leaves = [
            leaf
            for child, share in zip(children, shares, strict=True)
            for leaf in (
                [None] * child.count()
                if share is None
                else child.leaves_of("custom_vjp", "a gradient", share)
            )
        ]
        return [
            self._checked(leaves[i], spec) for i, spec in zip(self.places, self.specs, strict=True)
        ]

    def _checked(self, g: Any, spec: Spec) -> Tensor | None:
        g = g if g is None or isinstance(g, Tensor) else adopt("custom_vjp", g, spec.runtime)
        if g is not None and (g.shape, g.runtime) != (spec.shape, spec.runtime):
            raise ShapeError(
                f"custom_vjp: bwd of {self.owner.name} returned {g._spec} as the gradient of {spec}"
            )
        return g  # type: ignore[no-any-return]


class custom_vjp:
    """A function whose reverse rule is given by `defvjp`. Forward mode is that rule's transpose.

    Arguments named by `nondiff_argnums` may be anything, and `bwd` gets them first.

    >>> clipped = nr.autograd.custom_vjp(lambda x: x)
    >>> clipped.defvjp(lambda x: (x, None), lambda _, g: (nr.clip(g, -1, 1),))
    >>> nr.autograd.grad(lambda x: 5 * clipped(x))(2.0).item()
    1.0
    """

    def __init__(self, fn: Function, nondiff_argnums: Sequence[int] = ()) -> None:
        check_function("custom_vjp", fn)
        functools.update_wrapper(self, fn)
        self.fn, self.name = fn, getattr(fn, "__name__", "the function")
        self.nondiff_argnums = sorted(as_ints("custom_vjp", "nondiff_argnums", nondiff_argnums))
        self.fwd: Any = None
        self.bwd: Any = None

    def defvjp(self, fwd: Function, bwd: Function) -> None:
        """`fwd(*args)` gives `(result, residuals)`; `bwd(residuals, g)` a tuple of gradients."""
        check_function("defvjp", fwd)
        check_function("defvjp", bwd)
        self.fwd, self.bwd = fwd, bwd

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if kwargs or len(args) < getattr(getattr(self.fn, "__code__", None), "co_argcount", 0):
            bound = inspect.signature(self.fn).bind(*args, **kwargs)
            bound.apply_defaults()
            if bound.kwargs.keys() & kwargs.keys():
                raise DerivativeError("custom_vjp: every argument must be able to go by position")
            args = bound.args
        invocation = _Invocation(self, args)
        tensors, invocation.tensors = invocation.tensors, []
        if not any(isinstance(x, Traced) for x in tensors):
            return self.fn(*args)
        flat = Flat(self.name, invocation.call, invocation.forward, invocation.backward)
        results = _custom(*tensors, flat=flat)
        return invocation.result_structure.build(results)
