"""`vmap`, and the Jacobians that it builds from single derivatives."""

import functools
import math
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

from numrpy import dtypes as dt
from numrpy.autograd.batching import Batch
from numrpy.autograd.transforms import (
    Argnums,
    Function,
    check_function,
    linearized,
    primal_leaves,
    pushed,
    with_chosen,
)
from numrpy.core import trees
from numrpy.core.operands import adopt, common_runtime
from numrpy.core.tensor import Tensor
from numrpy.errors import InvalidValueError, ShapeError, UnsupportedDTypeError
from numrpy.layout import normalize_axis
from numrpy.ops.casting import copy
from numrpy.ops.creation import eye
from numrpy.ops.views import moveaxis, reshape

__all__ = ["hessian", "jacfwd", "jacrev", "vmap"]


def _axis_of_each(what: str, axes: Any, structure: trees.Structure) -> list[int | None]:
    """An axis, or None, for each leaf. One given for a list or a dict holds for all in it."""
    if not isinstance(axes, list | tuple | dict):
        return [axes] * structure.count()
    items = axes if isinstance(axes, dict) else dict(enumerate(axes))
    if structure.kind is None or items.keys() != set(structure.keys):
        raise InvalidValueError(f"vmap: {what} {axes} does not match {structure.outline()}")
    pairs = zip(structure.keys, structure.children, strict=True)
    return [axis for key, child in pairs for axis in _axis_of_each(what, items[key], child)]


def _unmapped(batch: Batch, y: Any, axis: int | None, runtime: Any) -> Any:
    if axis is None:
        if batch.owns(y):
            raise InvalidValueError("vmap: a result differs between examples, so it needs an axis")
        return y
    whole = batch.batch_of(y if isinstance(y, Tensor) else adopt("vmap", y, runtime))
    whole = copy(whole) if whole._spec.readonly else whole
    axis = normalize_axis("vmap", axis, whole.ndim)
    return moveaxis(whole, 0, axis) if axis else whole


def vmap(fn: Function, in_axes: Any = 0, out_axes: Any = 0) -> Function:
    """`fn` applied to each slice of its arguments along an axis, with the results stacked.

    `in_axes` is an axis, None for an argument that every example shares, or a tuple of those that
    is nested like the arguments. `out_axes` is the same for the result. Keyword arguments are
    mapped along their first axis. Most ops run once for the whole batch, and the rest in a loop.

    >>> nr.autograd.vmap(nr.dot, (0, None))(nr.eye(2) * 3, nr.asarray([1.0, 2.0])).tolist()
    [3.0, 6.0]
    """
    check_function("vmap", fn)

    @functools.wraps(fn)
    def mapped(*args: Any, **kwargs: Any) -> Any:
        leaves, structure = trees.flatten((args, kwargs))
        axes = _axis_of_each("in_axes", (in_axes, 0), structure)
        runtime = common_runtime("vmap", [x for x in leaves if isinstance(x, Tensor)][:1])
        chosen = {}
        for position, (x, axis) in enumerate(zip(leaves, axes, strict=True)):
            if axis is not None:
                x = x if isinstance(x, Tensor) else adopt("vmap", x, runtime)
                chosen[position] = moveaxis(x, normalize_axis("vmap", axis, x.ndim), 0)
        if len(sizes := {len(x) for x in chosen.values()}) != 1:
            raise ShapeError(
                f"vmap: the mapped axes have sizes {sorted(sizes)}; map at least one, and give "
                "all of them one size"
            )
        batch = Batch(sizes.pop())
        for position, x in chosen.items():
            leaves[position] = batch.example(x, "an argument of vmap")
        args, kwargs = structure.build(leaves)
        results, structure = trees.flatten(fn(*args, **kwargs))
        pairs = zip(results, _axis_of_each("out_axes", out_axes, structure), strict=True)
        return structure.build([_unmapped(batch, y, axis, runtime) for y, axis in pairs])

    return mapped


def _basis(op: str, likes: Sequence[Tensor]) -> tuple[list[Tensor], list[slice]]:
    """A batch with one 1 in each example, across all the tensors, and each one's rows in it."""
    if any(x.dtype in dt.COMPLEX for x in likes):
        raise UnsupportedDTypeError(
            f"{op}: a complex number has two directions; split it into real() and imag(), or use "
            "jvp or vjp"
        )
    edges = [0, *accumulate(x.size for x in likes)]
    units = [
        reshape(
            eye(edges[-1], x.size, k=-at, dtype=x.dtype, device=x.device), (edges[-1], *x.shape)
        )
        for x, at in zip(likes, edges, strict=False)
    ]
    return units, [slice(at, at + math.prod(x.shape)) for x, at in zip(likes, edges, strict=False)]


def jacfwd(fn: Function, argnums: Argnums = 0, has_aux: bool = False) -> Function:
    """The Jacobian by forward mode, which suits a function of few inputs.

    It is nested like the result, and within that like the argument. Each tensor has the axes of a
    result and then those of an argument.

    >>> nr.autograd.jacfwd(nr.square)(nr.asarray([1.0, 2.0])).tolist()
    [[2.0, 0.0], [0.0, 4.0]]
    """
    check_function("jacfwd", fn)

    @functools.wraps(fn)
    def jacobian(*args: Any, **kwargs: Any) -> Any:
        partial, chosen = with_chosen("jacfwd", fn, argnums, args, kwargs)
        inputs, structure = primal_leaves("jacfwd", chosen)
        units, places = _basis("jacfwd", inputs)

        def column(tangents: list[Tensor]) -> tuple[Any, ...]:
            at, along = ((structure.build(each),) for each in (inputs, tangents))
            return pushed("jacfwd", partial, at, along, has_aux)[1:]

        def blocks(y: Tensor) -> Any:
            pairs = zip(inputs, places, strict=True)
            return structure.build(reshape(y[..., at], y.shape[:-1] + x.shape) for x, at in pairs)

        columns, aux = vmap(column, out_axes=(-1, None))(units)
        result = trees.map_leaves(blocks, columns)
        return (result, aux) if has_aux else result

    return jacobian


def jacrev(fn: Function, argnums: Argnums = 0, has_aux: bool = False) -> Function:
    """The Jacobian of `jacfwd` by reverse mode, which suits a function of few outputs.

    >>> nr.autograd.jacrev(nr.cumsum)(nr.ones(2)).tolist()
    [[1.0, 0.0], [1.0, 1.0]]
    """
    check_function("jacrev", fn)

    @functools.wraps(fn)
    def jacobian(*args: Any, **kwargs: Any) -> Any:
        partial, chosen = with_chosen("jacrev", fn, argnums, args, kwargs)
        value, pullback, aux = linearized("jacrev", partial, (chosen,), has_aux, retain=False)
        outputs, structure = trees.flatten(value)
        units, places = _basis("jacrev", outputs)
        rows, argument_structure = trees.flatten(vmap(pullback)(structure.build(units))[0])
        result = structure.build(
            argument_structure.build([reshape(x[at], y.shape + x.shape[1:]) for x in rows])
            for y, at in zip(outputs, places, strict=True)
        )
        return (result, aux) if has_aux else result

    return jacobian


def hessian(fn: Function, argnums: Argnums = 0, has_aux: bool = False) -> Function:
    """The second derivatives: `jacfwd` of `jacrev`.

    >>> nr.autograd.hessian(lambda x: x[0] * x[1] ** 2)(nr.asarray([3.0, 1.0])).tolist()
    [[0.0, 2.0], [2.0, 6.0]]
    """
    return jacfwd(jacrev(fn, argnums, has_aux), argnums, has_aux)
