"""Assignment through indices."""

import numrpy as nr


def workload_scatters():
    few, many = nr.empty(5, nr.int16), nr.empty((7, 5), nr.int64)
    nr.empty((3, 4), nr.bfloat16)[few, many] = nr.empty((7, 5), nr.bfloat16)
    nr.empty((1000, 3), nr.complex128)[few] = nr.empty((5, 3), nr.complex128)
    nr.empty((2**20, 2**13), nr.int8)[few, many] = nr.empty(5, nr.int8)
    nr.empty(10, nr.float32)[few] = 1


def workload_scatter_reduce():
    for dtype, count, reduce in ((nr.complex64, 10_000, "mean"), (nr.bool, 9, "max")):
        nr.scatter_reduce(
            nr.empty(7, dtype), 0, nr.empty(count, nr.int32), nr.empty(count, dtype), reduce
        )
