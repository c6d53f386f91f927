"""Folded products."""

import numrpy as nr
from numrpy.linalg.semiring import semiring_matmul


def workload_folded_products():
    nr.spatial.pdist(nr.empty((70_000, 3), nr.float32))
    semiring_matmul(nr.empty((2, 20, 5), nr.int8), nr.empty((5, 20), nr.int8))
