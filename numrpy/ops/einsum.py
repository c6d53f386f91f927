"""Einstein summation, as a chain of matrix products."""

import functools
import importlib
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from numrpy import dtypes as dt
from numrpy.core.operands import as_tensors
from numrpy.core.tensor import Tensor
from numrpy.errors import InvalidValueError, ShapeError
from numrpy.layout import Shape
from numrpy.ops import subscripts
from numrpy.ops.casting import astype
from numrpy.ops.products import grouped
from numrpy.ops.results import delivered
from numrpy.ops.subscripts import Labels
from numrpy.ops.views import reshape, view

__all__ = ["einsum"]

_SEARCHES = {True: "auto", "greedy": "greedy", "optimal": "dp"}


class Factor(NamedTuple):
    """A tensor whose axes have distinct labels, and none of them size 1."""

    tensor: Tensor
    labels: Labels

    def grouped(self, *groups: Sequence[int]) -> Tensor:
        return grouped(self.tensor, *([self.labels.index(x) for x in group] for group in groups))


def _sizes(tensors: Sequence[Tensor], inputs: Sequence[Labels]) -> dict[int, int]:
    sizes: dict[int, int] = {}
    for x, labels in zip(tensors, inputs, strict=True):
        own: dict[int, int] = {}  # a diagonal does not broadcast
        for label, size in zip(labels, x.shape, strict=True):
            known = sizes.get(label, 1)
            if own.setdefault(label, size) != size or (1 not in (known, size) and known != size):
                raise ShapeError(
                    f"einsum: the axes of {subscripts.describe(label)} must have one size, "
                    f"but the shapes are {[each.shape for each in tensors]}"
                )
            sizes[label] = known if size == 1 else size
    return sizes


def _factor(x: Tensor, labels: Labels, sizes: dict[int, int]) -> Factor:
    """Dropping the axes of size 1 is all that broadcasting takes."""
    strides: dict[int, int] = {}
    for label, size, stride in zip(labels, x.shape, x._spec.strides, strict=True):
        if size != 1:
            strides[label] = strides.get(label, 0) + stride
    shape = tuple(sizes[label] for label in strides)
    return Factor(view(x, shape, tuple(strides.values())), tuple(strides))


def _summed(factor: Factor, needed: Collection[int], dtype: dt.DType) -> Factor:
    x, labels = factor
    axes = [axis for axis, label in enumerate(labels) if label not in needed]
    if not axes:
        return factor
    total = x.any(axes) if dtype == dt.bool_ else x.sum(axes, dt.working_dtype(dtype))
    return Factor(total, tuple(label for label in labels if label in needed))


def _product(a: Factor, b: Factor, needed: set[int], sizes: dict[int, int]) -> Factor:
    batch = [label for label in a.labels if label in b.labels and label in needed]
    inner = [label for label in a.labels if label in b.labels and label not in needed]
    rows = [label for label in a.labels if label not in b.labels]
    columns = [label for label in b.labels if label not in a.labels]
    left, right = a.grouped(batch, rows, inner), b.grouped(batch, inner, columns)
    labels = (*batch, *rows, *columns)
    product = left @ right if inner else left * right
    return Factor(reshape(product, [sizes[label] for label in labels]), labels)


@functools.lru_cache(maxsize=1024)
def _order(
    inputs: tuple[Labels, ...], output: Labels, shapes: tuple[Shape, ...], search: str
) -> list[tuple[int, ...]]:
    """For each step, the positions of the factors that it takes; its result goes last."""
    opt_einsum = importlib.import_module("opt_einsum")
    lowest = min((label for labels in inputs for label in labels), default=0)
    *terms, result = (
        "".join(opt_einsum.get_symbol(label - lowest) for label in labels)
        for labels in (*inputs, output)
    )
    equation = f"{','.join(terms)}->{result}"
    return list(opt_einsum.contract_path(equation, *shapes, shapes=True, optimize=search)[0])


def _steps(factors: Sequence[Factor], kept: Labels, optimize: bool | str) -> list[tuple[int, ...]]:
    if optimize and len(factors) > 2 and all(factor.tensor.size for factor in factors):
        inputs, shapes = zip(*((labels, x.shape) for x, labels in factors), strict=True)
        return _order(inputs, kept, shapes, _SEARCHES[optimize])
    return [tuple(range(len(factors)))]


def einsum(*operands: Any, out: Tensor | None = None, optimize: bool | str = True) -> Tensor:
    """Sums of products, by NumPy's subscripts or its lists of labels.

    Three or more operands are multiplied in an order that opt_einsum chooses; `optimize` may be
    "greedy", "optimal", or `False` for left to right. One operand with nothing to sum gives a view.

    >>> nr.einsum("...ij,j->...i", [[1, 2], [3, 4]], [1, 1]).tolist()
    [3, 7]
    """
    if optimize not in (False, *_SEARCHES):
        raise InvalidValueError(
            f"einsum: optimize is a bool, 'greedy' or 'optimal', not {optimize}"
        )
    values, terms, wanted = subscripts.parse(operands)
    tensors = as_tensors("einsum", values, out)
    inputs, output = subscripts.resolve(terms, wanted, [x.ndim for x in tensors])
    sizes, dtype = _sizes(tensors, inputs), dt.promote(x.dtype for x in tensors)
    if len(tensors) > 2:  # so that no partial product is narrower than the result
        tensors = [astype(x, dt.working_dtype(dtype), copy=False) for x in tensors]
    if len(tensors) > 1 or set(inputs[0]) != set(output):
        dtype = dt.arithmetic_dtype(dtype)
    factors = [_factor(x, labels, sizes) for x, labels in zip(tensors, inputs, strict=True)]
    kept = tuple(label for label in output if sizes[label] != 1)
    for step in _steps(factors, kept, optimize):
        first, *waiting = (factors[position] for position in step)
        factors = [factor for position, factor in enumerate(factors) if position not in step]
        while waiting:
            second = waiting.pop(0)
            needed = set(kept).union(*(factor.labels for factor in (*waiting, *factors)))
            first = _summed(first, needed.union(second.labels), dtype)
            second = _summed(second, needed.union(first.labels), dtype)
            first = _product(first, second, needed, sizes)
        factors.append(first)
    result = _summed(factors[0], kept, dtype).grouped(*([label] for label in kept))
    return delivered("einsum", reshape(result, [sizes[label] for label in output]), dtype, out)
