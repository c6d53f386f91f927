"""Scans in one pass, joins, and the copy before an inverse real transform."""

import numrpy as nr
from numrpy.backends.cuda.fft import symmetric_copy


def workload_long_scans():
    nr.cumsum(nr.empty(2**32, nr.bool))
    nr.cumprod(nr.empty((9, 1001), nr.complex128), axis=1)


def workload_half_spectra():
    symmetric_copy(nr.empty((5, 3), nr.complex64).T, (3, 8), 0.5)


def workload_joins():
    nr.concat([nr.empty(3, nr.int8)] * 5)
    nr.stack([nr.empty(2**31, nr.complex128)] * 2, axis=1)
