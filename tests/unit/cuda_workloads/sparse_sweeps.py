"""Sparse triangular solves and elimination."""

import numpy as np

import numrpy as nr
from numrpy.sparse.linalg.elimination import eliminate
from numrpy.sparse.linalg.levels import Staged, Stages
from numrpy.sparse.linalg.triangular import substitute


def workload_sparse_sweeps():
    pattern = Staged((5, 5), nr.empty(6, nr.int32), nr.empty(4, nr.int32))
    pattern.stages = Stages(np.array([0, 2, 5]), np.array([0, 2]))
    substitute(pattern.indptr, pattern.indices, nr.empty(4, nr.float32), nr.empty(5, nr.float32))
    eliminate(
        pattern.indptr, pattern.indices, nr.empty((9, 3), nr.int32), nr.empty(9, nr.complex128)
    )
