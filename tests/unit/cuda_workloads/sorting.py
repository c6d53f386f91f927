"""Scans, sorts and searches."""

import numrpy as nr
from numrpy.ops.nonzero import first_positions


def workload_scans():
    nr.cumsum(nr.empty(2**32, nr.bool))
    nr.cumprod(nr.empty((100, 40), nr.complex128), axis=0)
    first_positions(nr.empty(100, nr.int32), count=5)
    first_positions(nr.empty(2**32, nr.int64), count=5)
