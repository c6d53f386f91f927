"""Gathers, index checks and bincount."""

import numrpy as nr
from numrpy.ops.bounds import checked_indices


def workload_gathers():
    nr.nn.embedding(nr.empty((3, 5), nr.int64), nr.empty((2**20, 4096), nr.bfloat16))
    nr.take(nr.empty((7, 9), nr.int8), nr.empty(4, nr.int16), axis=1)
    checked_indices("take", nr.empty(4, nr.uint8), 10, wraps=True)
    checked_indices("take", nr.empty(4, nr.int32), 2**40, wraps=False)


def workload_bincount():
    nr.bincount(nr.empty(2**32, nr.uint8))
    nr.bincount(nr.empty(1000, nr.int64), nr.empty(1000, nr.bfloat16), minlength=2**20)
    nr.bincount(nr.empty(2000, nr.int32)[::2], nr.empty(1000, nr.float64))
