"""The ops under sparse arrays. Their index operands are a structure's, and are not checked."""

from typing import Any

from numrpy import dtypes as dt
from numrpy.autograd.registry import multilinear
from numrpy.core.op import Call, Op, Signature
from numrpy.core.routine import Outcome, Routine
from numrpy.core.runtime import Runtime
from numrpy.core.spec import Spec, make_spec
from numrpy.core.tensor import Tensor
from numrpy.dtypes import DType
from numrpy.ops.creation import arange
from numrpy.ops.gather import take
from numrpy.ops.products import conjugated
from numrpy.ops.searching import searchsorted
from numrpy.ops.sorting import argsort, sort_with_indices

__all__: list[str] = []


def product_dtype(a: Any, b: Any) -> DType:
    return dt.arithmetic_dtype(dt.promote_pair(a.dtype, b.dtype))


class Product(Op):
    """Compressed rows times a vector or a matrix."""

    def rule(self, runtime: Runtime, indptr: Spec, indices: Spec, data: Spec, x: Spec) -> Signature:
        dtype = product_dtype(data, x)
        return Signature(dtype, make_spec(runtime, dtype, (indptr.size - 1, *x.shape[1:])))


class TransposedProduct(Op):
    """The transpose of compressed rows of this many `columns`, times a vector or a matrix."""

    def rule(
        self, runtime: Runtime, indptr: Spec, indices: Spec, data: Spec, x: Spec, *, columns: int
    ) -> Signature:
        dtype = product_dtype(data, x)
        return Signature(dtype, make_spec(runtime, dtype, (columns, *x.shape[1:])))


class SampledProduct(Op):
    """For each entry (i, j), the dot product of `left[i]` and `right[j]`: numbers or rows."""

    def rule(
        self, runtime: Runtime, indptr: Spec, indices: Spec, left: Spec, right: Spec
    ) -> Signature:
        dtype = product_dtype(left, right)
        return Signature(dtype, make_spec(runtime, dtype, indices.shape))


product = Product("_sparse_product")
transposed_product = TransposedProduct("_sparse_transposed_product")
sampled_product = SampledProduct("_sparse_sampled_product")


def _columns(call: Call) -> int:
    return call.operands[3].shape[0]  # type: ignore[no-any-return]


multilinear(
    product.name,
    None,
    None,
    lambda g, a, b, d: sampled_product(a, b, g, conjugated(d)),
    lambda g, a, b, c, call: transposed_product(a, b, conjugated(c), g, columns=_columns(call)),
)
multilinear(
    transposed_product.name,
    None,
    None,
    lambda g, a, b, d: sampled_product(a, b, conjugated(d), g),
    lambda g, a, b, c: product(a, b, conjugated(c), g),
)
multilinear(
    sampled_product.name,
    None,
    None,
    lambda g, a, b, d: product(a, b, g, conjugated(d)),
    lambda g, a, b, c, call: transposed_product(a, b, g, conjugated(c), columns=_columns(call)),
)


def row_starts(rows: Tensor, count: int) -> Tensor:
    """The `indptr` of `count` rows, from each entry's row in ascending order."""
    every = arange(count + 1, dtype=rows.dtype, device=rows.device)
    return searchsorted(rows, every).astype(rows.dtype, copy=False)


def row_major_order(rows: Tensor, columns: Tensor, shape: tuple[int, int]) -> Tensor:
    """A stable sort, by one key where an integer holds that."""
    for dtype in (dt.int32, rows.runtime.defaults.signed):
        if max(shape[0], 1) * shape[1] < 2 ** (8 * dtype.itemsize - 1):
            keys = rows.astype(dtype, copy=False) * shape[1] + columns
            return argsort(keys).astype(rows.dtype, copy=False)
    by_column = argsort(columns).astype(rows.dtype, copy=False)
    return take(by_column, argsort(take(rows, by_column)))


class Expand(Routine):
    """The row of each of `count` entries."""

    def outcome(self, runtime: Runtime, indptr: Spec, *, count: int) -> Outcome:
        return Outcome(indptr.dtype, (make_spec(runtime, indptr.dtype, (count,)),))

    def decomposition(self, indptr: Tensor, *, count: int) -> Tensor:
        entries = arange(count, dtype=indptr.dtype, device=indptr.device)
        return searchsorted(indptr[1:], entries, side="right").astype(indptr.dtype, copy=False)


class Group(Routine):
    """A stable sort of entries into `count` rows: the `indptr`, the columns and the order."""

    def outcome(self, runtime: Runtime, rows: Spec, columns: Spec, *, count: int) -> Outcome:
        shapes = (count + 1,), rows.shape, rows.shape
        return Outcome(rows.dtype, tuple(make_spec(runtime, rows.dtype, each) for each in shapes))

    def decomposition(self, rows: Tensor, columns: Tensor, *, count: int) -> Any:
        ascending, order = sort_with_indices(rows)
        order = order.astype(rows.dtype, copy=False)
        return row_starts(ascending, count), take(columns, order), order


class SortRows(Routine):
    """The indices in ascending order within each row, and where each came from."""

    def outcome(self, runtime: Runtime, indptr: Spec, indices: Spec, *, columns: int) -> Outcome:
        return Outcome(indices.dtype, (make_spec(runtime, indices.dtype, indices.shape),) * 2)

    def decomposition(self, indptr: Tensor, indices: Tensor, *, columns: int) -> Any:
        rows = expand(indptr, count=indices.size)
        order = row_major_order(rows, indices, (indptr.size - 1, columns))
        return take(indices, order), order


expand, group = Expand("_sparse_expand"), Group("_sparse_group")
sort_rows = SortRows("_sparse_sort_rows")
