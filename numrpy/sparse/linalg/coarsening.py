"""Choosing multigrid's coarse points, and interpolating from them, in operations on all entries.

The points are a parallel maximal independent set (PMIS; De Sterck, Yang and Heys, 2006). That is
too sparse for interpolation from neighbours alone, so it reaches two steps, as a product of two
sparse matrices ("extended+e"; Li, Sjögreen and Yang, 2021).
"""

from numrpy import dtypes as dt
from numrpy.core.tensor import Tensor
from numrpy.ops import creation
from numrpy.ops.bincount import bincount
from numrpy.ops.creation import arange, empty, ones_like, zeros, zeros_like
from numrpy.ops.gather import take
from numrpy.ops.nonzero import flatnonzero
from numrpy.ops.rearranging import diff
from numrpy.ops.scans import cumsum
from numrpy.ops.scatter_reduce import scatter_reduce
from numrpy.ops.selection import maximum, minimum, where
from numrpy.ops.sorting import argsort
from numrpy.sparse.arrays import SparseArray, assembled
from numrpy.sparse.linalg.vectors import inverse, ratio
from numrpy.sparse.reductions import scale_rows
from numrpy.sparse.structure import Pattern

__all__: list[str] = []

_MOST_WEIGHTS = 4  # in a row of the interpolation, which bounds the fill of every product
_MOST_ROUNDS = 64  # random priorities need about the logarithm of the points


def row_sums(matrix: SparseArray, values: Tensor) -> Tensor:
    """Of other values in the matrix's pattern."""
    ones = creation.ones(matrix.shape[1], values.dtype, device=values.device)
    return matrix._like(values) @ ones  # type: ignore[no-any-return]


def _maxima(floor: Tensor, places: Tensor, values: Tensor) -> Tensor:
    return scatter_reduce(floor, 0, places, values, "max") if places.size else floor


def _priorities(influence: Tensor) -> Tensor:
    """Distinct positive ranks, by how many points depend on each, and then by a hash."""
    scrambled = arange(influence.size, dtype=dt.uint32, device=influence.device)
    for multiplier in (0x85EBCA6B, 0xC2B2AE35):
        scrambled = (scrambled ^ (scrambled >> 15)) * multiplier
    order = argsort((minimum(influence, 1023).astype(dt.uint32) << 22) | (scrambled >> 10))
    ranks = empty(influence.size, dt.int32, device=influence.device)
    ranks[order] = arange(1, influence.size + 1, dtype=dt.int32, device=influence.device)
    return ranks


def _coarse_points(strong: SparseArray) -> Tensor:
    """A round takes the open points that outrank their open neighbours, and closes dependants."""
    rows, columns = strong.coords
    links = strong._like(ones_like(strong.data))
    influence = bincount(columns, minlength=strong.shape[0])
    ranks, is_open = _priorities(influence), influence > 0
    is_coarse = zeros_like(is_open)
    for _ in range(_MOST_ROUNDS):
        live = flatnonzero(take(is_open, rows) & take(is_open, columns))
        if not live.size:
            break
        rows, columns = take(rows, live), take(columns, live)
        is_winner = is_open.copy()
        is_winner[where(take(ranks, rows) < take(ranks, columns), rows, columns)] = False
        is_coarse |= is_winner
        is_open &= ~is_winner & (links @ is_winner.astype(links.dtype) == 0)
    return is_coarse | is_open


def _truncated(weights: SparseArray) -> SparseArray:
    """The largest few of each row, scaled to keep its sum. All are positive."""
    rows, pattern = weights.coords[0], weights._pattern("indptr")
    crowded = flatnonzero(take(diff(pattern.indptr) > _MOST_WEIGHTS, rows))
    if not crowded.size:
        return weights
    owners = take(rows, crowded)
    by_size = argsort(-take(weights.data, crowded))
    order = take(by_size, argsort(take(owners, by_size)))
    is_kept = creation.ones(weights.nnz, dt.bool_, device=weights.device)
    # In that order, an entry is too late if the one so many before it has the same row.
    late = take(crowded, order)[_MOST_WEIGHTS:]
    is_kept[late] = owners[_MOST_WEIGHTS:] != owners[:-_MOST_WEIGHTS]
    kept = weights._where(is_kept)
    return scale_rows(kept, ratio(row_sums(weights, weights.data), row_sums(kept, kept.data)))


def interpolation(matrix: SparseArray, theta: float) -> SparseArray | None:
    """From the coarse points of a canonical CSR matrix. None if there are no strong connections."""
    size, (rows, columns) = matrix.shape[0], matrix.coords
    is_diagonal = rows == columns
    pulls = where(is_diagonal, 0, -(matrix.data * take(inverse(matrix.diagonal()), rows)).real)
    largest = _maxima(zeros(size, pulls.dtype, device=matrix.device), rows, pulls)
    is_strong = (pulls > 0) & (pulls >= theta * take(largest, rows))
    strengths = where(is_strong, pulls, 0)
    strong = matrix._like(strengths)._where(is_strong)
    if not strong.nnz:
        return None
    is_coarse = _coarse_points(strong)
    numbers = cumsum(is_coarse, dtype=columns.dtype) - 1
    count = numbers[-1].item() + 1
    if not 0 < count < size:
        return None

    # A fine neighbour stands for its own coarse neighbours, except for a share that it is taken to
    # return: its mean pull from fine points, over that plus its pull from coarse ones.
    coarse = is_coarse.astype(pulls.dtype)
    to_coarse, to_fine = strong @ coarse, strong @ (1 - coarse)
    mean = ratio(to_fine, strong._like(ones_like(strong.data)) @ (1 - coarse))
    passed_on = where(is_coarse, 1, ratio(to_coarse, to_coarse + mean))
    gathered = strong @ passed_on
    divisor = gathered + maximum(1 - row_sums(matrix, pulls), 0)

    def stage(is_used: Tensor, factors: Tensor) -> SparseArray:
        """A coarse point's row is the identity's, and a fine one's has these strong entries."""
        in_coarse_row = take(is_coarse, rows)
        values = where(in_coarse_row, 1, strengths * take(factors, rows))
        return matrix._like(values)._where(where(in_coarse_row, is_diagonal, is_used))

    first = _truncated(stage(is_strong & take(is_coarse, columns), inverse(to_coarse + mean)))
    renumbered = Pattern((size, count), first.indptr, take(numbers, first.indices))
    return _truncated(stage(is_strong, inverse(divisor)) @ assembled(renumbered, first.data))
