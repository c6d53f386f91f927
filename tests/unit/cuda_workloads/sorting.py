"""Scans, sorts and searches."""

import numrpy as nr
from numrpy.ops.nonzero import first_positions


def workload_scans():
    nr.cumsum(nr.empty(2**32, nr.bool))
    nr.cumprod(nr.empty((100, 40), nr.complex128), axis=0)
    first_positions(nr.empty(100, nr.int32), count=5)
    first_positions(nr.empty(2**32, nr.int64), count=5)


def workload_sorts():
    nr.sort(nr.empty((8, 2**29), nr.float16), descending=True)
    nr.topk(nr.empty((5000, 3), nr.complex128), 2, axis=0)
    nr.argsort(nr.empty((5000, 3), nr.int64))
    nr.searchsorted(nr.empty(100, nr.float64), nr.empty((3, 4), nr.float64))
    nr.searchsorted(nr.empty(2**32, nr.bool), nr.empty(4, nr.bool))
