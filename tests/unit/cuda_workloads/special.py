"""The special functions that reach every native call and every statement of the scalar IR."""

import numrpy as nr


def workload_special():
    for dtype in (nr.float32, nr.float64):
        for function in (nr.special.erf, nr.special.gamma, nr.special.j0):
            function(nr.empty(8, dtype))
    nr.special.gammainc(2, nr.empty(8, nr.float32))
