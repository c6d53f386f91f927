"""Linear algebra on stacks of matrices, which stay on their device."""

from numrpy.linalg import _spectral
from numrpy.linalg._spectral import *  # noqa: F403
from numrpy.linalg.factorizations import cho_factor, cholesky, det, lu_factor, qr, slogdet
from numrpy.linalg.low_rank import cp, hosvd, tensor_train, tucker
from numrpy.linalg.modes import (
    cp_reconstruct,
    fold,
    mode_dot,
    tt_reconstruct,
    tucker_reconstruct,
    unfold,
)
from numrpy.linalg.products import cross, diagonal, khatri_rao, matrix_power, outer, trace
from numrpy.linalg.semiring import semiring_matmul
from numrpy.linalg.status import LinAlgError
from numrpy.linalg.systems import cho_solve, inv, lu_solve, solve, solve_banded, solve_triangular
from numrpy.linalg.vector_norms import vector_norm
from numrpy.ops.matmul import matmul
from numrpy.ops.products import tensordot, vecdot
from numrpy.ops.views import matrix_transpose

__all__ = [
    "LinAlgError",
    "cho_factor",
    "cho_solve",
    "cholesky",
    "cp",
    "cp_reconstruct",
    "cross",
    "det",
    "diagonal",
    "fold",
    "hosvd",
    "inv",
    "khatri_rao",
    "lu_factor",
    "lu_solve",
    "matmul",
    "matrix_power",
    "matrix_transpose",
    "mode_dot",
    "outer",
    "qr",
    "semiring_matmul",
    "slogdet",
    "solve",
    "solve_banded",
    "solve_triangular",
    "tensor_train",
    "tensordot",
    "trace",
    "tt_reconstruct",
    "tucker",
    "tucker_reconstruct",
    "unfold",
    "vecdot",
    "vector_norm",
]
__all__ += _spectral.__all__
