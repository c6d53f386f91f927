"""Scans, sorts and searches."""

import numrpy as nr


def workload_scans():
    nr.cumsum(nr.empty(2**32, nr.bool))
    nr.cumprod(nr.empty((100, 40), nr.complex128), axis=0)


def workload_sorts():
    nr.sort(nr.empty((8, 2**29), nr.float16), descending=True)
    nr.topk(nr.empty((5000, 3), nr.complex128), 2, axis=0)
    nr.argsort(nr.empty((5000, 3), nr.int64))
    nr.argsort(nr.empty(2**20, nr.float64))
    nr.topk(nr.empty((3, 2**16 + 1), nr.float32), 5)
    nr.unique_inverse(nr.empty(100, nr.complex64))
    nr.flatnonzero(nr.empty(2**32, nr.bool))
    nr.searchsorted(nr.empty(100, nr.float64), nr.empty((3, 4), nr.float64))
    nr.searchsorted(nr.empty(2**32, nr.bool), nr.empty(4, nr.bool))
