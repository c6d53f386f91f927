"""Functions of a matrix through its complex Schur form: root, logarithm, sign, power, and any."""

import math
from collections.abc import Callable
from numbers import Real

import numpy as np

from numrpy import dtypes as dt
from numrpy.core.operands import as_tensors
from numrpy.core.routine import Outcome
from numrpy.core.runtime import Runtime
from numrpy.core.spec import Spec
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.errors import InvalidTypeError, InvalidValueError, ShapeError
from numrpy.linalg import routines
from numrpy.linalg.arguments import adjoint, fresh, inexact, square_shape
from numrpy.linalg.exponential import expm, one_norm
from numrpy.linalg.parlett import function_of_triangle, triangular_function
from numrpy.linalg.products import matrix_power
from numrpy.linalg.routines import MatrixRoutine, identities
from numrpy.linalg.scaling import peak_of, require_finite, unit_of
from numrpy.linalg.schur_forms import as_complex, complex_form, diagonal_of, schur
from numrpy.linalg.singular import svdvals
from numrpy.linalg.status import check_status
from numrpy.linalg.vector_norms import vector_norm
from numrpy.ops.casting import astype, copy
from numrpy.ops.decisions import anywhere
from numrpy.ops.diagonals import tril
from numrpy.ops.elementary import exp, log, sqrt
from numrpy.ops.logic import isfinite
from numrpy.ops.selection import where

__all__ = ["fractional_matrix_power", "funm", "logm", "signm", "sqrtm"]

NO_ROOT = "has a defective zero eigenvalue, and so no principal root"


class PrincipalBranch(MatrixRoutine):
    """Its result is complex. A matrix whose function is real gets imaginary parts of exactly 0."""

    def outcome(self, runtime: Runtime, a: Spec, **params: float) -> Outcome:
        square_shape(self.label, a)
        return Outcome(a.dtype, (fresh(a, a.shape, dt.complex_dtype(a.dtype)),))


def _triangle(op: str, a: Tensor) -> tuple[Tensor, Tensor]:
    require_finite(op, a)
    t, z = complex_form(*schur(a))
    return t + 0j, z  # an imaginary part of -0 would pick the other side of a branch cut


def _restored(a: Tensor, t: Tensor, z: Tensor, of_t: Tensor) -> Tensor:
    result = z @ of_t @ adjoint(z)
    if a.dtype in dt.COMPLEX:
        return result
    values = diagonal_of(t)
    on_cut = ((values.imag == 0) & (values.real < 0)).any(-1)
    return where(on_cut[..., None, None], result, result.real)


def _real_if_possible(routine: PrincipalBranch, a: Tensor, **params: float) -> Tensor:
    result: Tensor = routine(a, **params)
    if a.dtype in dt.COMPLEX or anywhere(result.imag != 0):
        return result
    return copy(result.real)


def _with_diagonal(x: Tensor, values: Tensor) -> Tensor:
    return where(identities(x.real, x.shape[-2:]) != 0, values[..., None, :], x)


def _projector(t: Tensor, chosen: Tensor) -> Tensor:
    """Onto the invariant subspace of the chosen eigenvalues, along that of the others."""
    signs = as_complex(2 * astype(chosen, t.real.dtype) - 1)
    sign: Tensor = triangular_function(t, signs, kind="sign")
    return 0.5 * (sign + identities(t, t.shape))


def _is_rounded(a: Tensor) -> Tensor:
    """Whether each matrix differs from its Schur form, whose eigenvalues are then inexact."""
    return (tril(a, -1) != 0).any((-2, -1))


def _null_projector(a: Tensor, t: Tensor) -> Tensor | None:
    """Onto the null space of each matrix that is singular to rounding, unless that is defective.

    Rounding leaves a block of noise for it in T, whose root can be huge. Eigenvalues count as zero
    if a clear gap parts them from the others. Those of a triangular matrix are exact.
    """
    sizes = abs(diagonal_of(t))
    noise = 4 * float(np.finfo(t.dtype).eps) * vector_norm(t, axis=(-2, -1))[..., None]
    is_zero = sizes <= noise
    if not is_zero.any().item():
        return None
    has_gap = (is_zero | (sizes > 8 * noise)).all(-1, keepdims=True)
    null = _projector(t, where(has_gap & _is_rounded(a)[..., None], is_zero, sizes == 0))
    return where(peak_of(t @ null) <= 8 * noise[..., None] * peak_of(null), null, 0)


def _vanishing_at_zero(op: str, a: Tensor, of_triangle: Callable[[Tensor], Tensor]) -> Tensor:
    """The null space gets another eigenvalue for a while, and is then projected away."""
    t, z = _triangle(op, a)
    null = _null_projector(a, t)
    if null is None:
        return _restored(a, t, z, of_triangle(t))
    t = t + null * unit_of(peak_of(t))
    check_status(op, (diagonal_of(t) == 0).any(-1), NO_ROOT)
    result = of_triangle(t)
    return _restored(a, t, z, result - result @ null)


def _refuse_hidden_defects(op: str, a: Tensor, root: Tensor, power: float) -> None:
    """Rounding splits a defective zero into eigenvalues of √ε or more, whose root is huge noise."""
    epsilon = float(np.finfo(a.dtype).eps)
    growth = max((8 * math.sqrt(epsilon)) ** (power - 1), 4)
    is_huge = (peak_of(root) > growth * peak_of(a) ** power)[..., 0, 0] & _is_rounded(a)
    if is_huge.any().item():
        values = svdvals(a)
        check_status(op, is_huge & (values[..., -1] <= 4 * epsilon * values[..., 0]), NO_ROOT)


def _root_of_triangle(t: Tensor) -> Tensor:
    return triangular_function(t, sqrt(diagonal_of(t)), kind="root")  # type: ignore[no-any-return]


def root_by_schur(a: Tensor) -> Tensor:
    root = _vanishing_at_zero("sqrtm", a, _root_of_triangle)
    check_status("sqrtm", ~isfinite(peak_of(root))[..., 0, 0], NO_ROOT)
    _refuse_hidden_defects("sqrtm", a, root, 0.5)
    return root


def _log_of_triangle(op: str, t: Tensor) -> Tensor:
    """Inverse scaling and squaring: roots until T is near I, then Gauss's rule for log(I + X)."""
    # A positive factor changes only the logarithm's diagonal, which is set at the end.
    root = t * (1 / unit_of(peak_of(diagonal_of(t)[..., None])))
    identity, roots = identities(t, t.shape), 0
    while (distance := one_norm(root - identity).max().item()) > 0.5:
        if math.isinf(distance):
            break
        root, roots = _root_of_triangle(root), roots + 1
    x = root - identity
    total = 0 * x
    # With m points, the error for a norm of 0.5 is about 6 * 0.172 ** (2 m + 1).
    nodes, weights = np.polynomial.legendre.leggauss(11 if t.dtype in dt.WIDE else 5)
    for node, weight in zip(nodes.tolist(), weights.tolist(), strict=True):
        shifted = identity + x * ((node + 1) / 2)
        term = routines.solve_triangular(shifted, x, lower=False, unit=False, op=None)
        total = total + term * (weight / 2)
    total = total * 2.0 ** (roots // 2) * 2.0 ** (roots - roots // 2)
    check_status(op, ~isfinite(peak_of(total))[..., 0, 0], "has a logarithm that overflows")
    # The roots have rounded the diagonal to nearly 1, which the other entries hardly feel.
    return _with_diagonal(total, log(diagonal_of(t)))


def _log_by_schur(a: Tensor) -> Tensor:
    t, z = _triangle("logm", a)
    check_status("logm", (diagonal_of(t) == 0).any(-1), "is singular, and so has no logarithm")
    return _restored(a, t, z, _log_of_triangle("logm", t))


def _power_of_triangle(op: str, t: Tensor, power: float) -> Tensor:
    whole = math.trunc(power)
    result = expm(_log_of_triangle(op, t) * (power - whole))
    result = matrix_power(t, whole) @ result if whole else result
    return _with_diagonal(result, exp(power * log(diagonal_of(t))))


def _power_by_schur(a: Tensor, *, power: float) -> Tensor:
    op = "fractional_matrix_power"
    if power > 0:
        result = _vanishing_at_zero(op, a, lambda t: _power_of_triangle(op, t, power))
        if power < 1:
            _refuse_hidden_defects(op, a, result, power)
        return result
    t, z = _triangle(op, a)
    check_status(op, (diagonal_of(t) == 0).any(-1), "is singular, and so has no negative power")
    return _restored(a, t, z, _power_of_triangle(op, t, power))


def _sign_by_schur(a: Tensor) -> Tensor:
    t, z = _triangle("signm", a)
    side = diagonal_of(t).real
    doubt = t.shape[-1] * float(np.finfo(t.dtype).eps) * peak_of(t)[..., 0]
    right = _projector(t, side > doubt)
    on_axis = (abs(side) <= doubt).any().item()
    left = _projector(t, side < -doubt) if on_axis else identities(t, t.shape) - right
    result = z @ (right - left) @ adjoint(z)
    return result if a.dtype in dt.COMPLEX else copy(result.real)


_sqrtm, _logm = PrincipalBranch("_sqrtm"), PrincipalBranch("_logm")
_power, _signm = PrincipalBranch("_fractional_matrix_power"), routines.Square("linalg.signm")
_sqrtm.decomposition, _logm.decomposition = root_by_schur, _log_by_schur
_power.decomposition, _signm.decomposition = _power_by_schur, _sign_by_schur


def sqrtm(A: TensorLike) -> Tensor:
    """The principal square root. A real matrix's is real, unless it has a negative eigenvalue.

    >>> nr.linalg.sqrtm([[4.0, 5.0], [0.0, 9.0]]).tolist()
    [[2.0, 1.0], [0.0, 3.0]]
    """
    return _real_if_possible(_sqrtm, *inexact("sqrtm", A))


def logm(A: TensorLike) -> Tensor:
    """The principal logarithm. A real matrix's is real, unless it has a negative eigenvalue.

    >>> nr.linalg.logm([[1.0, 3.0], [0.0, 1.0]]).round(6).tolist()
    [[0.0, 3.0], [0.0, 0.0]]
    """
    return _real_if_possible(_logm, *inexact("logm", A))


def signm(A: TensorLike) -> Tensor:
    """The matrix sign, which takes each eigenvalue to the sign of its real part.

    That is 0 for an eigenvalue that is within rounding of the imaginary axis.

    >>> nr.linalg.signm([[3.0, 4.0], [0.0, -1.0]]).tolist()
    [[1.0, 2.0], [0.0, -1.0]]
    """
    return _signm(*inexact("signm", A))  # type: ignore[no-any-return]


def fractional_matrix_power(A: TensorLike, t: float) -> Tensor:
    """The principal power for a real `t`. It is real or complex as `sqrtm` is.

    >>> nr.linalg.fractional_matrix_power([[4.0, 0.0], [0.0, 9.0]], 1.5).round(6).tolist()
    [[8.0, 0.0], [0.0, 27.0]]
    """
    op = "fractional_matrix_power"
    (matrix,) = inexact(op, A)
    square_shape(op, matrix)
    if not isinstance(t, Real) or not math.isfinite(t):
        raise InvalidValueError(f"{op}: the power must be a finite real number, not {t!r}")
    if float(t).is_integer():
        return matrix_power(matrix, int(t))
    return _real_if_possible(_power, matrix, power=float(t))


def funm(A: TensorLike, func: Callable[[Tensor], TensorLike]) -> Tensor:
    """`func` of each matrix, given `func` for a complex tensor, element by element.

    Near repeated eigenvalues of a matrix that is not normal, `func` must be analytic. It raises
    `LinAlgError` if about half the digits would be lost. A result that is real to rounding is real.

    >>> nr.linalg.funm([[1.0, 1.0], [0.0, 1.0]], lambda x: x * x).round(6).tolist()
    [[1.0, 2.0], [0.0, 1.0]]
    """
    (matrix,) = inexact("funm", A)
    _, n = square_shape("funm", matrix)
    if not callable(func):
        raise InvalidTypeError(f"funm: func must be a function, not {func!r}")
    if not matrix.size:
        return copy(matrix)

    def function(points: Tensor) -> Tensor:
        _, values = as_tensors("funm", (points, func(copy(points))))
        if values.shape != points.shape:
            raise ShapeError(
                f"funm: func gave shape {values.shape} for shape {points.shape}; it must work "
                "element by element"
            )
        return astype(values, points.dtype, copy=False)

    t, z = _triangle("funm", matrix)
    of_t, error = function_of_triangle("funm", t, function)
    result = z @ of_t @ adjoint(z)
    if matrix.dtype in dt.COMPLEX:
        return result
    rounding = 30 * n * float(np.finfo(t.dtype).eps) * peak_of(of_t) + 8 * error
    return result if anywhere(~(peak_of(result.imag) <= rounding)) else copy(result.real)
