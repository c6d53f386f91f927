"""NumPy's names for what the Array API standard spells otherwise."""

from collections.abc import Sequence
from typing import Any

from numrpy import layout
from numrpy.core.device import DeviceLike
from numrpy.core.operands import as_tensor
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.dtypes import DTypeLike
from numrpy.ops import arithmetic, elementary, joining, logic, reductions
from numrpy.ops.casting import ascontiguousarray
from numrpy.ops.creation import eye
from numrpy.ops.transfer import asarray
from numrpy.ops.views import reshape

__all__ = [
    "absolute",
    "amax",
    "amin",
    "arccos",
    "arccosh",
    "arcsin",
    "arcsinh",
    "arctan",
    "arctan2",
    "arctanh",
    "around",
    "array",
    "atleast_1d",
    "atleast_2d",
    "bitwise_not",
    "concatenate",
    "conjugate",
    "identity",
    "invert",
    "left_shift",
    "mod",
    "power",
    "ravel",
    "right_shift",
    "transpose",
    "true_divide",
]

absolute, conjugate, around = arithmetic.abs, arithmetic.conj, arithmetic.round
mod, power, true_divide = arithmetic.remainder, arithmetic.pow, arithmetic.divide
arccos, arcsin, arctan = elementary.acos, elementary.asin, elementary.atan
arccosh, arcsinh, arctanh = elementary.acosh, elementary.asinh, elementary.atanh
arctan2 = elementary.atan2
bitwise_not = invert = logic.bitwise_invert
left_shift, right_shift = logic.bitwise_left_shift, logic.bitwise_right_shift
amax, amin = reductions.max, reductions.min
concatenate = joining.concat


def array(
    obj: Any,
    /,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike | None = None,
    copy: bool | None = True,
    ndmin: int = 0,
) -> Tensor:
    """`asarray` that copies by default, with at least `ndmin` axes.

    >>> nr.array([1, 2], ndmin=2).tolist()
    [[1, 2]]
    """
    x = asarray(obj, dtype, device=device, copy=copy)
    return joining.with_rank(x, min(layout.as_int("array", "ndmin", ndmin), layout.MAX_RANK + 1))


def identity(
    n: int, /, dtype: DTypeLike | None = None, *, device: DeviceLike | None = None
) -> Tensor:
    """A square `eye`.

    >>> nr.identity(2).tolist()
    [[1.0, 0.0], [0.0, 1.0]]
    """
    return eye(n, dtype=dtype, device=device)


def ravel(x: TensorLike, /) -> Tensor:
    """The elements as a contiguous vector, which is a view if `x` is contiguous.

    >>> nr.ravel([[1, 2], [3, 4]]).tolist()
    [1, 2, 3, 4]
    """
    return reshape(ascontiguousarray(as_tensor("ravel", x)), -1)


def transpose(x: TensorLike, /, axes: Sequence[int] | None = None) -> Tensor:
    """`permute_dims`, which without `axes` reverses them.

    >>> nr.transpose(nr.zeros((2, 3, 4))).shape
    (4, 3, 2)
    """
    return as_tensor("transpose", x).transpose(axes)


def _at_least(ndim: int, arrays: Sequence[TensorLike]) -> Tensor | tuple[Tensor, ...]:
    results = tuple(joining.with_rank(as_tensor(f"atleast_{ndim}d", x), ndim) for x in arrays)
    return results[0] if len(results) == 1 else results


def atleast_1d(*arrays: TensorLike) -> Tensor | tuple[Tensor, ...]:
    """Each tensor, viewed as a vector if it is 0-d.

    >>> nr.atleast_1d(5).tolist()
    [5]
    """
    return _at_least(1, arrays)


def atleast_2d(*arrays: TensorLike) -> Tensor | tuple[Tensor, ...]:
    """Each tensor, viewed as one row if it has fewer than two axes.

    >>> nr.atleast_2d([1, 2]).tolist()
    [[1, 2]]
    """
    return _at_least(2, arrays)
