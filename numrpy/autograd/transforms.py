"""Derivatives of functions, over nested lists, tuples and dicts of tensors."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from numrpy import dtypes as dt
from numrpy.autograd.following import without_overlap
from numrpy.autograd.forward import Tangents
from numrpy.autograd.tape import pull_back, record
from numrpy.core import trees
from numrpy.core.operands import adopt, common_runtime
from numrpy.core.tensor import Tensor
from numrpy.core.tracing import alias, innermost
from numrpy.errors import InvalidTypeError, InvalidValueError, ShapeError, UnsupportedDTypeError
from numrpy.layout import as_ints
from numrpy.ops.casting import copy
from numrpy.ops.creation import ones_like, zeros_like
from numrpy.ops.transfer import asarray

__all__ = ["grad", "hvp", "jvp", "value_and_grad", "vjp"]

Function = Callable[..., Any]
Argnums = int | Sequence[int]
DIFFERENTIABLE = tuple(dtype for dtype in dt.FLOATS + dt.COMPLEX if dtype not in dt.FP8)


def check_function(op: str, fn: object) -> None:
    if not callable(fn):
        raise InvalidTypeError(f"{op}: expected a function, not {type(fn).__name__}")


def check_differentiable(op: str, x: Tensor) -> None:
    if x.dtype not in DIFFERENTIABLE:
        raise UnsupportedDTypeError(
            f"{op}: there is no derivative with respect to {x.dtype}; convert it with astype to a "
            "float of 16 bits or more"
        )


def primal_leaves(op: str, primals: Any) -> tuple[list[Tensor], trees.Structure]:
    """Numbers and arrays join the tensors' device."""
    leaves, structure = trees.flatten(primals)
    runtime = common_runtime(op, [x for x in leaves if isinstance(x, Tensor)][:1])
    tensors = [x if isinstance(x, Tensor) else adopt(op, x, runtime) for x in leaves]
    for x in tensors:
        check_differentiable(op, x)
    return tensors, structure


def direction_for(op: str, what: str, value: Any, like: Tensor) -> Tensor:
    """A tangent or a gradient, checked against the tensor that it belongs to."""
    if isinstance(value, Tensor) and value.ndim:
        common_runtime(op, [value], like)
    direction = asarray(value, like.dtype, device=like.device)
    if direction.shape != like.shape:
        raise ShapeError(f"{op}: {what} has shape {direction.shape}; it must be {like.shape}")
    return direction


def _owned(found: Sequence[Tensor | None], likes: Sequence[Tensor], taken: Sequence[Any]) -> Any:
    """Derivatives that can be written to without changing one another or the caller's tensors."""
    seen = {id(getattr(innermost(x), "_storage", x)) for x in taken if x is not None}
    results = []
    for x, like in zip(found, likes, strict=True):
        x = zeros_like(like) if x is None else x
        block = id(getattr(innermost(x), "_storage", x))
        results.append(copy(x) if block in seen or x._spec.readonly else x)
        seen.add(block)
    return results


def _as_tensor(op: str, value: Any, like: Sequence[Tensor]) -> Tensor:
    return value if isinstance(value, Tensor) else adopt(op, value, common_runtime(op, like[:1]))


def _split_aux(op: str, result: Any, has_aux: bool) -> tuple[Any, Any]:
    if not has_aux:
        return result, None
    if not isinstance(result, tuple | list) or len(result) != 2:
        raise InvalidTypeError(f"{op}: with has_aux, the function must return a pair (result, aux)")
    return result[0], result[1]


def linearized(
    op: str, fn: Function, primals: Any, has_aux: bool, *, retain: bool
) -> tuple[Any, Function, Any]:
    """The result, the function from its gradient to those of the primals, and the extra result."""
    values, structure = primal_leaves(op, primals)
    tape, leaves, result = record(
        op, lambda *xs: fn(*structure.build(xs)), values, [True] * len(values)
    )
    result, aux = _split_aux(op, result, has_aux)
    outputs, result_structure = trees.flatten(result)
    outputs = [alias(_as_tensor(op, y, values)) for y in outputs]

    def pullback(gradient: Any) -> Any:
        given = result_structure.leaves_of(op, "the gradient", gradient)
        seeds = [
            direction_for(op, "a gradient", g, y) if tape.owns(y) else None
            for g, y in zip(given, outputs, strict=True)
        ]
        found = pull_back(tape, outputs, seeds, leaves, retain=retain)
        return structure.build(_owned(found, values, seeds))

    def lowered(x: Any) -> Any:
        return alias(tape.lower(x)) if isinstance(x, Tensor) else x

    return result_structure.build(map(lowered, outputs)), pullback, trees.map_leaves(lowered, aux)


def vjp(fn: Function, /, *primals: Any, has_aux: bool = False) -> tuple[Any, ...]:
    """`fn(*primals)`, and a function from its gradient to the tuple of the primals' gradients.

    With `has_aux`, `fn` returns a pair, whose second item comes third and is not differentiated.

    >>> y, pullback = nr.autograd.vjp(nr.square, nr.asarray([1.0, 2.0]))
    >>> pullback(nr.asarray([1.0, 10.0]))[0].tolist()
    [2.0, 40.0]
    """
    check_function("vjp", fn)
    return linearized("vjp", fn, primals, has_aux, retain=True)[: 2 + bool(has_aux)]


def with_chosen(op: str, fn: Function, argnums: Argnums, args: Any, kwargs: Any) -> Any:
    """`fn` as a function of one argument, which stands for the chosen ones, and its value."""
    positions = as_ints(op, "argnums", argnums)
    if not all(-len(args) <= p < len(args) for p in positions) or len(positions) != len(
        {p % len(args) for p in positions}
    ):
        raise InvalidValueError(
            f"{op}: argnums={argnums} must name different ones of the {len(args)} positional "
            "arguments"
        )
    is_single = not isinstance(argnums, Sequence)

    def partial(chosen: Any) -> Any:
        full = list(args)
        for position, value in zip(positions, [chosen] if is_single else chosen, strict=True):
            full[position] = value
        return fn(*full, **kwargs)

    return partial, args[positions[0]] if is_single else tuple(args[p] for p in positions)


def _value_and_grad(op: str, fn: Function, argnums: Argnums, has_aux: bool) -> Function:
    check_function(op, fn)

    @functools.wraps(fn)
    def differentiated(*args: Any, **kwargs: Any) -> Any:
        partial, chosen = with_chosen(op, fn, argnums, args, kwargs)
        value, pullback, aux = linearized(op, partial, (chosen,), has_aux, retain=False)
        if not isinstance(value, Tensor) or value.ndim:
            got = f"shape {value.shape}" if isinstance(value, Tensor) else type(value).__name__
            raise ShapeError(
                f"{op}: the function must return one 0-d tensor, not {got}; sum it, or use "
                "has_aux, vjp or jacrev"
            )
        if value.dtype not in dt.FLOATS:
            raise UnsupportedDTypeError(
                f"{op}: the function must return a real float, not {value.dtype}; use vjp"
            )
        return (value, aux) if has_aux else value, pullback(ones_like(value))[0]

    return differentiated


def value_and_grad(fn: Function, argnums: Argnums = 0, has_aux: bool = False) -> Function:
    """A function that gives the value of `fn` and its gradient, as `grad` defines that.

    With `has_aux` it gives `(value, aux), gradient`.

    >>> value, slope = nr.autograd.value_and_grad(lambda x: x**3)(2.0)
    >>> value.item(), slope.item()
    (8.0, 12.0)
    """
    return _value_and_grad("value_and_grad", fn, argnums, has_aux)


def grad(fn: Function, argnums: Argnums = 0, has_aux: bool = False) -> Function:
    """The gradient of a real scalar function, with respect to the arguments that `argnums` names.

    For a complex `z` it is the derivative by its real part, plus `1j` times that by its imaginary
    part. With `has_aux`, `fn` returns `(value, aux)` and the result is `(gradient, aux)`.

    >>> nr.autograd.grad(lambda p: nr.sum(p["w"] ** 2))({"w": nr.asarray([1.0, 3.0])})["w"].tolist()
    [2.0, 6.0]
    """
    both = _value_and_grad("grad", fn, argnums, has_aux)

    @functools.wraps(fn)
    def gradient(*args: Any, **kwargs: Any) -> Any:
        value, found = both(*args, **kwargs)
        return (found, value[1]) if has_aux else found

    return gradient


def pushed(op: str, fn: Function, primals: Any, tangents: Any, has_aux: bool) -> tuple[Any, ...]:
    check_function(op, fn)
    if not isinstance(primals, tuple | list):
        raise InvalidTypeError(
            f"{op}: primals and tangents are tuples with an item for each argument, such as (x,)"
        )
    values, structure = primal_leaves(op, primals)
    given = structure.leaves_of(op, "the tangents", tangents)
    given = [direction_for(op, "a tangent", t, x) for t, x in zip(given, values, strict=True)]
    tracer, frozen = Tangents(), f"an argument of {op}"
    pairs = [tracer.pair(without_overlap(x), t, frozen) for x, t in zip(values, given, strict=True)]
    with tracer.running():
        result, aux = _split_aux(op, fn(*structure.build(pairs)), has_aux)
    outputs, result_structure = trees.flatten(result)
    outputs = [_as_tensor(op, y, values) for y in outputs]
    found = _owned([tracer.tangent(y) for y in outputs], outputs, given)
    value = result_structure.build(map(tracer.lower, outputs))
    return value, result_structure.build(found), trees.map_leaves(tracer.lower, aux)


def jvp(fn: Function, primals: Any, tangents: Any, has_aux: bool = False) -> tuple[Any, ...]:
    """`fn(*primals)` and its derivative along `tangents`, in one pass that keeps nothing.

    >>> value, change = nr.autograd.jvp(nr.sin, (0.0,), (3.0,))
    >>> value.item(), change.item()
    (0.0, 3.0)
    """
    return pushed("jvp", fn, primals, tangents, has_aux)[: 2 + bool(has_aux)]


def hvp(fn: Function, primals: Any, tangents: Any) -> Any:
    """The Hessian of a real scalar function times `tangents`, without forming the Hessian.

    `primals` and `tangents` are tuples, as for `jvp`. The product is nested like the argument if
    there is one, and is a tuple if there are several.

    >>> nr.autograd.hvp(lambda x: nr.sum(x**3), (nr.asarray([1.0, 2.0]),), (nr.ones(2),)).tolist()
    [6.0, 12.0]
    """
    check_function("hvp", fn)
    count = len(primals) if isinstance(primals, tuple | list) else 1
    gradient = grad(fn, 0 if count == 1 else tuple(range(count)))
    return pushed("hvp", gradient, primals, tangents, False)[1]
