"""Normalization over the last axis, alone or after a residual sum."""

import math
from typing import Any

from numrpy.core.runtime import Runtime
from numrpy.core.spec import Spec
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.errors import InvalidValueError, ShapeError
from numrpy.nn.rows import RowOp, Rows, as_float
from numrpy.scalar.rows import Formula, Row

__all__ = ["add_layer_norm", "add_rms_norm", "layer_norm", "rms_norm"]


def checked_eps(op: str, eps: Any) -> float:
    value = as_float(op, "eps", eps)
    if not 0 <= value < math.inf:
        raise InvalidValueError(f"{op}: eps must be finite and 0 or more, not {eps}")
    return value


class Norm(RowOp):
    """Takes `x`, perhaps a residual, and then the vectors that `keywords` names."""

    def __init__(self, name: str, formula: Formula, *keywords: str, results: int = 1) -> None:
        super().__init__(name, formula, results)
        self.keywords = keywords

    def rows(self, runtime: Runtime, *operands: Spec | None, eps: float) -> Rows:
        data, vectors = operands[: -len(self.keywords)], operands[-len(self.keywords) :]
        result = self.result_of(runtime, *data)
        if not result.ndim:
            raise ShapeError(f"{self.label}: x is 0-d; it needs a last axis to be normalized over")
        for name, vector in zip(self.keywords, vectors, strict=True):
            if vector is not None and vector.shape != result.shape[-1:]:
                raise ShapeError(
                    f"{self.label}: {name} has shape {vector.shape}; for x of shape {result.shape} "
                    f"it must be {result.shape[-1:]}, since only the last axis is normalized"
                )
        return Rows(result, (result.ndim - 1,), (eps,))


def _inverse_root(row: Row, square: Any) -> Any:
    """NaN where the squares overflowed, which would otherwise pass for a row of zeros."""
    return row.where(square < math.inf, row.rsqrt(square), math.nan)


def affine(x: Any, weight: Any, bias: Any) -> Any:
    x = x if weight is None else x * weight
    return x if bias is None else x + bias


def standardized(row: Row, x: Any, eps: Any) -> tuple[Any, Any, Any]:
    """`x` at mean 0 and variance 1, then its mean and its variance."""

    # The deviations' own mean is the rounding error of the first, which is large beside them
    # where x lies far from 0.
    def spread(error: Any, square: Any) -> tuple[Any, Any, Any]:
        variance = square - error * error
        variance = row.where(variance < 0, 0.0, variance)
        return error, variance, _inverse_root(row, variance + eps)

    mean = row.mean(x)
    deviation = x - mean
    error, variance, scale = row.mean(deviation, deviation * deviation, then=spread)
    return (deviation - error) * scale, mean + error, variance


def _rms_formula(row: Row, x: Any, weight: Any, eps: Any) -> tuple[Any]:
    scale = row.mean(x * x, then=lambda square: _inverse_root(row, square + eps))
    return (affine(x * scale, weight, None),)


def layer_formula(row: Row, x: Any, weight: Any, bias: Any, eps: Any) -> tuple[Any]:
    return (affine(standardized(row, x, eps)[0], weight, bias),)


def _after_adding(formula: Formula) -> Formula:
    def both(row: Row, x: Any, residual: Any, *rest: Any) -> tuple[Any, ...]:
        total = row.rounded(x + residual)
        return (*formula(row, total, *rest), total)

    return both


_rms_norm = Norm("nn.rms_norm", _rms_formula, "weight")
_layer_norm = Norm("nn.layer_norm", layer_formula, "weight", "bias")
_add_rms_norm = Norm("_nn.add_rms_norm", _after_adding(_rms_formula), "weight", results=2)
_add_layer_norm = Norm(
    "_nn.add_layer_norm", _after_adding(layer_formula), "weight", "bias", results=2
)


def rms_norm(x: TensorLike, weight: "TensorLike | None" = None, *, eps: float = 1e-6) -> Tensor:
    """`x / sqrt(mean(x**2) + eps) * weight` over the last axis, in the dtype of `x`.

    >>> nr.nn.rms_norm([2.0, -2.0], [1.0, 3.0], eps=0).tolist()
    [1.0, -3.0]
    """
    result: Tensor = _rms_norm(x, weight, eps=checked_eps("nn.rms_norm", eps))
    return result


def layer_norm(
    x: TensorLike,
    weight: "TensorLike | None" = None,
    bias: "TensorLike | None" = None,
    *,
    eps: float = 1e-5,
) -> Tensor:
    """`(x - mean) / sqrt(variance + eps) * weight + bias` over the last axis, in the dtype of `x`.

    >>> nr.nn.layer_norm([10.0, 14.0], eps=0).tolist()
    [-1.0, 1.0]
    """
    result: Tensor = _layer_norm(x, weight, bias, eps=checked_eps("nn.layer_norm", eps))
    return result


def add_rms_norm(
    x: TensorLike, residual: TensorLike, weight: "TensorLike | None" = None, *, eps: float = 1e-6
) -> tuple[Tensor, Tensor]:
    """`rms_norm(x + residual, weight)` and `x + residual`, in one pass.

    >>> [each.tolist() for each in nr.nn.add_rms_norm([1.0, -3.0], [1.0, 1.0], eps=0)]
    [[1.0, -1.0], [2.0, -2.0]]
    """
    eps = checked_eps("nn.add_rms_norm", eps)
    results: tuple[Tensor, Tensor] = _add_rms_norm(x, residual, weight, eps=eps)
    return results


def add_layer_norm(
    x: TensorLike,
    residual: TensorLike,
    weight: "TensorLike | None" = None,
    bias: "TensorLike | None" = None,
    *,
    eps: float = 1e-5,
) -> tuple[Tensor, Tensor]:
    """`layer_norm(x + residual, weight, bias)` and `x + residual`, in one pass.

    >>> [each.tolist() for each in nr.nn.add_layer_norm([1.0, 5.0], [1.0, 1.0], eps=0)]
    [[-1.0, 1.0], [2.0, 6.0]]
    """
    eps = checked_eps("nn.add_layer_norm", eps)
    results: tuple[Tensor, Tensor] = _add_layer_norm(x, residual, weight, bias, eps=eps)
    return results
