"""The product of two sparse matrices in CSR."""

import math
from collections.abc import Callable
from itertools import accumulate, pairwise
from typing import Any

from numrpy import dtypes as dt
from numrpy.core.tensor import Tensor
from numrpy.ops.creation import arange
from numrpy.ops.gather import take
from numrpy.ops.joining import concat
from numrpy.ops.rearranging import diff
from numrpy.ops.scans import cumulative_sum
from numrpy.ops.searching import searchsorted
from numrpy.sparse.arrays import SparseArray, assembled
from numrpy.sparse.indexing import row_block, spans
from numrpy.sparse.merging import OfTwoArrays, from_parts, parts
from numrpy.sparse.operands import is_followed, without_zeros
from numrpy.sparse.structure import Pattern, index_dtype

__all__: list[str] = []

BLOCK_TERMS = 1 << 24  # at a time, or as many as the operands store
_MOST_TERMS = 1 << 29  # a block may hold one more row, and must still suit 32-bit indices


def by_sorting(a: SparseArray, b: SparseArray) -> SparseArray:
    """List every term, sort each row's by column, and sum those that meet."""
    shape, dtype = (a.shape[0], b.shape[1]), dt.promote_pair(a.dtype, b.dtype)
    starts, ends = take(b.indptr, a.indices), take(b.indptr[1:], a.indices)
    offsets, in_a, in_b = spans(starts, ends, shape)
    pattern = Pattern(shape, take(offsets, a.indptr), take(b.indices, in_b))
    left, right = (x.data.astype(dt.working_dtype(dtype), copy=False) for x in (a, b))
    summed = assembled(pattern, take(left, in_a) * take(right, in_b))._canonical()
    return summed._like(summed.data.astype(dt.arithmetic_dtype(dtype), copy=False))


def _row_cuts(a: SparseArray, b: SparseArray, leanness: int = 1) -> list[int]:
    """Between blocks of rows that have about equally many terms."""
    budget = float(min(leanness * max(BLOCK_TERMS, a.nnz + b.nnz), _MOST_TERMS))
    if a.nnz * b._pattern("indptr").longest_row <= budget:
        return [0, a.shape[0]]
    pattern, real = a._pattern("indptr"), a.data.runtime.defaults.real
    so_far = cumulative_sum(pattern.sums(diff(b.indptr).astype(real)), include_initial=True)
    limits = arange(1, max(math.ceil(so_far[-1].item() / budget), 1), device=a.device)
    cuts = searchsorted(so_far[1:], limits.astype(real) * budget).tolist() if limits.size else []
    return [0, *sorted(set(cuts) - {0, a.shape[0]}), a.shape[0]]


def in_blocks(
    multiply: Callable[..., SparseArray], a: SparseArray, b: SparseArray, leanness: int = 1
) -> SparseArray:
    """The terms can far outnumber the stored values, so only some rows' exist at a time.

    `multiply` gives canonical blocks, which may have `leanness` times the usual terms.
    """
    a, b = a._canonical(), b._canonical()
    cuts = pairwise(_row_cuts(a, b, leanness))
    blocks = [without_zeros(multiply(row_block(a, *each), b)) for each in cuts]
    if len(blocks) == 1:
        return blocks[0]
    shape, firsts = (a.shape[0], b.shape[1]), [0, *accumulate(each.nnz for each in blocks)]
    dtype = index_dtype(shape, firsts.pop())
    ends = [x.indptr[1:].astype(dtype) + first for x, first in zip(blocks, firsts, strict=True)]
    indptr, indices = concat([blocks[0].indptr[:1], *ends]), concat([x.indices for x in blocks])
    pattern = Pattern(shape, indptr, indices, canonical=True)
    return assembled(pattern, concat([x.data for x in blocks]))


def factors(both: tuple[Tensor, ...], columns: int) -> tuple[SparseArray, SparseArray]:
    """From the routine's operands."""
    return from_parts(both[:3], both[3].size - 1), from_parts(both[3:], columns)


class SparseProduct(OfTwoArrays):
    def decomposition(self, *both: Tensor, columns: int) -> Any:
        return parts(in_blocks(by_sorting, *factors(both, columns)))


sparse_product = SparseProduct("_sparse_sparse_product")


def multiplied(a: SparseArray, b: SparseArray) -> SparseArray:
    if a.dtype != b.dtype:
        a, b = a._canonical(), b._canonical()  # duplicates sum in their own dtype
    if is_followed(a.data, b.data):
        return in_blocks(by_sorting, a, b)
    indptr, indices, data = sparse_product(*parts(a), *parts(b), columns=b.shape[1])
    shape, is_sorted = (a.shape[0], b.shape[1]), data.runtime.backend != "cpu"  # SciPy's is not
    return assembled(Pattern(shape, indptr, indices, canonical=is_sorted), data)
