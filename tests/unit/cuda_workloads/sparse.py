"""Sparse products."""

from unittest import mock

import numrpy as nr
from numrpy.backends.gpu import sparse as planners
from numrpy.sparse import ops
from numrpy.sparse.structure import Pattern


def workload_sparse_products():
    for columns, dtype, width in [(9, nr.float32, ()), (2**31, nr.complex128, (3,))]:
        pattern = Pattern((5, columns), nr.empty(6, nr.int32), nr.empty(100, nr.int32))
        x = nr.empty((columns, *width), dtype)
        with_cut_rows = planners.Schedule(pattern.indptr, True, pattern.indptr)
        with mock.patch.object(planners, "_schedule", return_value=with_cut_rows):
            y = ops.product(pattern.indptr, pattern.indices, nr.empty(100, dtype), x)
        pattern = pattern.on(pattern.device)  # which remembers no schedule
        ops.product(pattern.indptr, pattern.indices, nr.empty(100, nr.float16), x)
        ops.sampled_product(pattern.indptr, pattern.indices, y, x)


def workload_two_of_four():
    for dtype in (nr.bfloat16, nr.float64):
        w = nr.sparse.prune_24(nr.empty((5, 64), dtype))
        w.toarray()
        nr.sparse.matmul_24(nr.empty(64, dtype), w)
