"""Softmax and its logarithm."""

from typing import Any

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.core.runtime import Runtime
from numrpy.core.spec import Spec
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.errors import UnsupportedDTypeError
from numrpy.nn.rows import RowOp, Rows
from numrpy.scalar.rows import Row

__all__ = ["log_softmax", "softmax"]


class Softmax(RowOp):
    keywords = ("bias",)

    def rows(self, runtime: Runtime, x: Spec, bias: Spec | None, *, axis: int) -> Rows:
        if bias is not None and bias.dtype == dt.bool_:
            raise UnsupportedDTypeError(
                f"{self.label}: bias is added, so it cannot be bool; for a mask, pass "
                "where(mask, 0, -inf)"
            )
        result = self.result_of(runtime, x, bias)
        return Rows(result, (layout.normalize_axis(self.label, axis, result.ndim),))


def _below_peak(row: Row, x: Any, bias: Any) -> Any:
    x = x if bias is None else x + bias
    return x - row.max(x)


def _softmax_formula(row: Row, x: Any, bias: Any) -> tuple[Any]:
    weights = row.exp(_below_peak(row, x, bias))
    return (weights * row.sum(weights, then=lambda total: 1 / total),)


def _log_softmax_formula(row: Row, x: Any, bias: Any) -> tuple[Any]:
    shifted = _below_peak(row, x, bias)
    return (shifted - row.sum(row.exp(shifted), then=row.log),)


_softmax = Softmax("nn.softmax", _softmax_formula)
_log_softmax = Softmax("nn.log_softmax", _log_softmax_formula)


def softmax(x: TensorLike, axis: int = -1, *, bias: "TensorLike | None" = None) -> Tensor:
    """`exp(x + bias)`, scaled to sum to 1 along `axis`. A row that is all `-inf` gives NaN.

    >>> nr.nn.softmax([1000.0, 1000.0, 0.0]).tolist()
    [0.5, 0.5, 0.0]
    """
    result: Tensor = _softmax(x, bias, axis=layout.as_int("nn.softmax", "axis", axis))
    return result


def log_softmax(x: TensorLike, axis: int = -1, *, bias: "TensorLike | None" = None) -> Tensor:
    """The logarithm of `softmax`, which stays finite where that underflows.

    >>> nr.nn.log_softmax([1000.0, 0.0]).tolist()
    [0.0, -1000.0]
    """
    result: Tensor = _log_softmax(x, bias, axis=layout.as_int("nn.log_softmax", "axis", axis))
    return result
