"""Linear algebra on stacks of matrices, which stay on their device."""

from numrpy.linalg.eigen import eig, eigh, eigvals, eigvalsh
from numrpy.linalg.exponential import expm
from numrpy.linalg.factorizations import cho_factor, cholesky, det, lu_factor, qr, slogdet
from numrpy.linalg.least_squares import lstsq, matrix_rank, pinv, polar
from numrpy.linalg.low_rank import cp, hosvd, tensor_train, tucker
from numrpy.linalg.matrix_functions import fractional_matrix_power, funm, logm, signm, sqrtm
from numrpy.linalg.matrix_norms import cond, matrix_norm, norm
from numrpy.linalg.modes import (
    cp_reconstruct,
    fold,
    mode_dot,
    tt_reconstruct,
    tucker_reconstruct,
    unfold,
)
from numrpy.linalg.products import cross, diagonal, khatri_rao, matrix_power, outer, trace
from numrpy.linalg.schur_forms import qz, rsf2csf, schur
from numrpy.linalg.semiring import semiring_matmul
from numrpy.linalg.singular import svd, svdvals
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
    "cond",
    "cp",
    "cp_reconstruct",
    "cross",
    "det",
    "diagonal",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "expm",
    "fold",
    "fractional_matrix_power",
    "funm",
    "hosvd",
    "inv",
    "khatri_rao",
    "logm",
    "lstsq",
    "lu_factor",
    "lu_solve",
    "matmul",
    "matrix_norm",
    "matrix_power",
    "matrix_rank",
    "matrix_transpose",
    "mode_dot",
    "norm",
    "outer",
    "pinv",
    "polar",
    "qr",
    "qz",
    "rsf2csf",
    "schur",
    "semiring_matmul",
    "signm",
    "slogdet",
    "solve",
    "solve_banded",
    "solve_triangular",
    "sqrtm",
    "svd",
    "svdvals",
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
