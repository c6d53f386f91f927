"""Two arrays of one shape in CSR, combined element by element over the union of their entries."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from numrpy.core.dispatch import public_function
from numrpy.core.routine import Outcome, Routine
from numrpy.core.runtime import Runtime
from numrpy.core.spec import Spec, make_spec
from numrpy.core.tensor import Tensor
from numrpy.ops.creation import zeros
from numrpy.ops.gather import take
from numrpy.ops.joining import concat
from numrpy.ops.selection import where
from numrpy.sparse import ops
from numrpy.sparse.arrays import SparseArray, assembled
from numrpy.sparse.operands import is_followed, without_zeros
from numrpy.sparse.structure import Coordinates, Pattern

__all__: list[str] = []


class Union(NamedTuple):
    """Each array's values, with 0 where it has no entry."""

    pattern: Any
    left: Tensor
    right: Tensor
    in_both: Tensor | None  # None for all


def union(a: SparseArray, b: SparseArray) -> Union:
    """Both are canonical."""
    first, second = a._structure, b._structure
    if first is second or not (a.nnz or b.nnz):
        return Union(first, a.data, b.data, None)
    rows, columns = concat([first.rows, second.rows]), concat([first.indices, second.indices])
    both = Coordinates(first.shape, rows, columns)
    order = ops.row_major_order(both.rows, both.indices, both.shape)
    ordered = Coordinates(both.shape, take(both.rows, order), take(both.indices, order))
    starts = ordered.run_starts()
    pattern = ordered.selected(starts[:-1], canonical=True).grouped().structure
    # The sort is stable, so an entry of `a` comes before the same one of `b`.
    heads, tails = take(order, starts[:-1]), take(order, starts[1:] - 1) - a.nnz

    def spread(values: Tensor, places: Tensor, is_stored: Tensor) -> Tensor:
        padded = concat([values, zeros(1, values.dtype, device=values.device)])
        return take(padded, where(is_stored, places, values.size))

    in_a, in_b = heads < a.nnz, tails >= 0
    return Union(pattern, spread(a.data, heads, in_a), spread(b.data, tails, in_b), in_a & in_b)


def _over_union(function: Callable[..., Tensor], a: SparseArray, b: SparseArray) -> SparseArray:
    pattern, left, right, _ = union(a, b)
    return without_zeros(assembled(pattern, function(left, right)))


def parts(a: SparseArray) -> tuple[Tensor, Tensor, Tensor]:
    return a.indptr, a.indices, a.data


def from_parts(three: Sequence[Tensor], columns: int) -> SparseArray:
    indptr, indices, data = three
    return assembled(Pattern.of(indptr, indices, columns), data)


class OfTwoArrays(Routine):
    """From the `parts` of two arrays to those of a third, which stores no zeros.

    It reads back their number, so its outcome does not give it.
    """

    def outcome(self, runtime: Runtime, *specs: Spec, **params: Any) -> Outcome:
        dtype = ops.product_dtype(specs[2], specs[5])
        return Outcome(dtype, (specs[0], specs[1], make_spec(runtime, dtype, specs[2].shape)))


class Combine(OfTwoArrays):
    def decomposition(self, *both: Tensor, columns: int, name: str) -> Any:
        a, b = from_parts(both[:3], columns), from_parts(both[3:], columns)
        return parts(_over_union(public_function(name), a, b))


combine = Combine("_sparse_combine")


def combined(name: str, a: SparseArray, b: SparseArray) -> SparseArray:
    """By the elementwise function `name`, of two canonical arrays."""
    is_plain = name in ("add", "subtract", "multiply") and not is_followed(a.data, b.data)
    if not is_plain or a._structure is b._structure:
        return _over_union(public_function(name), a, b)
    indptr, indices, data = combine(*parts(a), *parts(b), columns=a.shape[1], name=name)
    return assembled(Pattern(a._structure.shape, indptr, indices, canonical=True), data)
