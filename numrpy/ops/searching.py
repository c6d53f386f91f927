"""Looking values up in a sorted vector."""

from typing import Any

from numrpy import dtypes as dt
from numrpy.core.op import Op, Signature
from numrpy.core.operands import adopt, common_runtime
from numrpy.core.runtime import Runtime
from numrpy.core.spec import Spec, make_spec
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.errors import InvalidValueError, ShapeError
from numrpy.ops.bounds import as_indices
from numrpy.ops.casting import astype
from numrpy.ops.creation import full, full_like
from numrpy.ops.gather import take
from numrpy.ops.inspection import iinfo
from numrpy.ops.selection import where
from numrpy.ops.sorting import sort

__all__ = ["isin", "searchsorted"]


class Search(Op):
    """Its operands have one dtype."""

    def rule(self, runtime: Runtime, x1: Spec, x2: Spec, *, side: str) -> Signature:
        return Signature(x1.dtype, make_spec(runtime, runtime.defaults.signed, x2.shape))


_searchsorted = Search("searchsorted")


class IsIn(Op):
    """Its operands have one dtype, and the second is not empty."""

    def rule(self, runtime: Runtime, x1: Spec, x2: Spec) -> Signature:
        return Signature(x1.dtype, make_spec(runtime, dt.bool_, x1.shape))

    def decomposition(self, x1: Tensor, x2: Tensor) -> Tensor:
        members = sort(x2, axis=None)
        return take(members, _searchsorted(members[:-1], x1, side="left")) == x1


_isin = IsIn("_isin")


def _holds(dtype: dt.DType, number: Any) -> bool:
    is_whole = type(number) is int and dtype in dt.INTEGERS
    return is_whole and bool(iinfo(dtype).min <= number <= iinfo(dtype).max)


def _pair(op: str, x1: Any, x2: Any) -> tuple[Tensor, Tensor]:
    """A Python number takes the dtype of the tensor beside it, so that it can equal an element."""
    runtime = common_runtime(op, (x1, x2))

    def tensor(x: Any, other: Any) -> Tensor:
        if type(x) in dt.PYTHON_KINDS and isinstance(other, Tensor):
            dtype = other.dtype
            if dt.kind(dtype) in "fc":
                dtype = dt.promote([dt.arithmetic_dtype(dtype)], [dt.PYTHON_KINDS[type(x)]])
            if dt.kind(dtype) in "fc" or _holds(dtype, x):
                return full((), x, dtype, device=runtime.device)
        return adopt(op, x, runtime)  # type: ignore[no-any-return]

    return tensor(x1, x2), tensor(x2, x1)


def _promoted(op: str, x1: Tensor, x2: Tensor) -> tuple[Tensor, Tensor]:
    dtype = x1.runtime.require(op, dt.promote_pair(x1.dtype, x2.dtype))
    return astype(x1, dtype, copy=False), astype(x2, dtype, copy=False)


def _mixes_signs(x1: Tensor, x2: Tensor) -> bool:
    """Whether they are integers that promote to a float, which would confuse large ones."""
    kinds = {dt.kind(x1.dtype), dt.kind(x2.dtype)}
    return kinds == {"i", "u"} and x1.runtime.defaults.unsigned in (x1.dtype, x2.dtype)


def _search(x1: Tensor, x2: Tensor, side: str) -> Tensor:
    if not _mixes_signs(x1, x2):
        return _searchsorted(*_promoted("searchsorted", x1, x2), side=side)
    defaults, kind = x1.runtime.defaults, dt.kind(x1.dtype)
    places = _searchsorted(
        *(astype(x, defaults.of_kind(kind), copy=False) for x in (x1, x2)), side=side
    )
    # A value with its top bit set lies beyond every element.
    return where(astype(x2, defaults.signed, copy=False) < 0, x1.size * (kind == "i"), places)


def searchsorted(
    x1: TensorLike, x2: TensorLike, /, side: str = "left", sorter: "TensorLike | None" = None
) -> Tensor:
    """Where each of `x2` would go in the ascending vector `x1`: "left" or "right" of its equals.

    `sorter` holds the indices that sort `x1`, if it is not sorted itself.

    >>> nr.searchsorted([1, 2, 2, 3], [2, 5], side="right").tolist()
    [3, 4]
    """
    if side not in ("left", "right"):
        raise InvalidValueError(f"searchsorted: side is {side!r}; use 'left' or 'right'")
    x1, x2 = _pair("searchsorted", x1, x2)
    if x1.ndim != 1:
        raise ShapeError(f"searchsorted: x1 has shape {x1.shape}, not one axis; search row by row")
    if sorter is not None:
        order = as_indices("searchsorted", sorter, common_runtime("searchsorted", (x1, sorter)))
        if order.shape != x1.shape:
            raise ShapeError(
                f"searchsorted: sorter has shape {order.shape} and x1 has {x1.shape}; "
                "pass argsort(x1)"
            )
        x1 = take(x1, order)
    return _search(x1, x2, side)


def isin(
    x1: TensorLike, x2: TensorLike, /, assume_unique: bool = False, invert: bool = False
) -> Tensor:
    """Whether each element of `x1` equals some element of `x2`. NaN equals nothing.

    `assume_unique` is accepted for NumPy's sake, and changes nothing.

    >>> nr.isin([1, 2, 3], [3, 1]).tolist()
    [True, False, True]
    """
    x1, x2 = _pair("isin", x1, x2)
    if x2.size == 0:
        return full_like(x1, bool(invert), dt.bool_)
    # Their bits are equal where they are, unless the top one is set.
    signed, by_bits = x1.runtime.defaults.signed, _mixes_signs(x1, x2)
    x1, x2 = (astype(x1, signed), astype(x2, signed)) if by_bits else _promoted("isin", x1, x2)
    found = _isin(x1, x2)
    if by_bits:
        found = found & (x1 >= 0)
    return ~found if invert else found
