"""The exports that rest on eigenvalues and singular values."""

from numrpy.linalg.eigen import eig, eigh, eigvals, eigvalsh
from numrpy.linalg.exponential import expm
from numrpy.linalg.least_squares import lstsq, matrix_rank, pinv, polar
from numrpy.linalg.matrix_functions import fractional_matrix_power, funm, logm, signm, sqrtm
from numrpy.linalg.matrix_norms import cond, matrix_norm, norm
from numrpy.linalg.schur_forms import qz, rsf2csf, schur
from numrpy.linalg.singular import svd, svdvals

__all__ = [
    "cond",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "expm",
    "fractional_matrix_power",
    "funm",
    "logm",
    "lstsq",
    "matrix_norm",
    "matrix_rank",
    "norm",
    "pinv",
    "polar",
    "qz",
    "rsf2csf",
    "schur",
    "signm",
    "sqrtm",
    "svd",
    "svdvals",
]
