"""The norms and condition numbers of matrices."""

import math
from typing import Any, Literal, TypeAlias

from numrpy import layout
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.errors import InvalidValueError, ShapeError
from numrpy.layout import Axes
from numrpy.linalg.arguments import inexact, matrix_shape, one_of, square_shape
from numrpy.linalg.factorizations import lu_factor
from numrpy.linalg.routines import identities
from numrpy.linalg.scaling import peak_of, unit_of
from numrpy.linalg.schur_forms import diagonal_of
from numrpy.linalg.singular import svdvals
from numrpy.linalg.systems import lu_solve
from numrpy.linalg.vector_norms import vector_norm
from numrpy.ops.logic import isfinite, isnan
from numrpy.ops.selection import where
from numrpy.ops.views import expand_dims, moveaxis

__all__ = ["cond", "matrix_norm", "norm"]

Order: TypeAlias = float | Literal["fro", "nuc"]

_ORDERS: tuple[Any, ...] = ("fro", "nuc", 1, -1, 2, -2, math.inf, -math.inf)


def _order(op: str, name: str, given: Any) -> Any:
    given = given.item() if hasattr(given, "item") else given  # a NumPy scalar
    return one_of(op, name, "fro" if given is None or given == "f" else given, _ORDERS)


def _norm(op: str, a: Tensor, order: Any) -> Tensor:
    if order == "fro":
        return vector_norm(a, axis=(-2, -1))
    sizes = svdvals(a) if order in ("nuc", 2, -2) else abs(a).sum(-2 if abs(order) == 1 else -1)
    if order == "nuc" or (order > 0 and not sizes.shape[-1]):
        return sizes.sum(-1)
    if not sizes.shape[-1]:
        raise ShapeError(f"{op}: shape {a.shape} is empty, so it has no least value for {order}")
    return sizes.max(-1) if order > 0 else sizes.min(-1)


def matrix_norm(x: TensorLike, /, *, keepdims: bool = False, ord: Order | None = "fro") -> Tensor:
    """A norm of each matrix: Frobenius's, or for `"nuc"` the sum of the singular values.

    1, 2 and `inf` give the largest column sum, singular value and row sum; negated, the smallest.

    >>> nr.linalg.matrix_norm([[1.0, -2.0], [3.0, 4.0]], ord=1).item()
    6.0
    """
    (a,) = inexact("matrix_norm", x)
    matrix_shape("matrix_norm", a)
    result = _norm("matrix_norm", a, _order("matrix_norm", "ord", ord))
    return result[..., None, None] if keepdims else result


def norm(
    x: TensorLike, ord: Order | None = None, axis: Axes = None, keepdims: bool = False
) -> Tensor:
    """NumPy's norm: `vector_norm` over one axis, and `matrix_norm` over two.

    Without `ord` and `axis`, it is the 2-norm of all the elements.

    >>> nr.linalg.norm([[3.0, 4.0], [0.0, 1.0]], axis=1).tolist()
    [5.0, 1.0]
    """
    (a,) = inexact("norm", x)
    if ord is None and axis is None:
        return vector_norm(a, keepdims=keepdims)
    named = range(a.ndim) if axis is None else axis if isinstance(axis, tuple | list) else (axis,)
    axes = tuple(layout.normalize_axis("norm", each, a.ndim) for each in named)
    if len(axes) == 1 and not isinstance(ord, str):
        return vector_norm(a, axis=axes, keepdims=keepdims, ord=2 if ord is None else ord)
    if len(set(axes)) != 2 or len(axes) != 2:
        raise InvalidValueError(
            f"norm: ord={ord!r} is not defined over the axes {axes} of shape {a.shape}; give one "
            "axis for a vector norm, or two for a matrix norm"
        )
    result = _norm("norm", moveaxis(a, axes, (-2, -1)), _order("norm", "ord", ord))
    return expand_dims(result, axes) if keepdims else result


def cond(x: TensorLike, p: Order | None = None) -> Tensor:
    """The norm of a matrix times that of its inverse, which is `inf` for a singular one.

    By default it is the ratio of the extreme singular values, and the matrix need not be square.

    >>> nr.linalg.cond([[4.0, 0.0], [0.0, 0.5]]).item()
    8.0
    """
    (a,) = inexact("cond", x)
    if 0 in matrix_shape("cond", a)[1:]:
        raise ShapeError(f"cond: shape {a.shape} is empty, and has no condition number")
    order = 2 if p is None else _order("cond", "p", p)
    if order in (2, -2):
        values = svdvals(a)
        ratio = values[..., 0] / values[..., -1] if order == 2 else values[..., -1] / values[..., 0]
        return where(isnan(ratio), math.inf, ratio)
    square_shape("cond", a)
    a = a * (1 / unit_of(peak_of(a)))
    factors, pivots = lu_factor(a)
    singular, identity = (diagonal_of(factors) == 0).any(-1), identities(a, a.shape)
    inverse = lu_solve((where(singular[..., None, None], identity, factors), pivots), identity)
    overflowed = ~isfinite(peak_of(inverse)) & isfinite(peak_of(a))
    inverse = where(overflowed, identity, inverse)
    product = _norm("cond", a, order) * _norm("cond", inverse, order)
    return where(singular | overflowed[..., 0, 0], math.inf, product)
