"""Stable sorts, and the largest elements."""

from typing import Any, NamedTuple

from numrpy import layout
from numrpy.core.op import Op, Signature
from numrpy.core.operands import as_tensor
from numrpy.core.routine import Outcome, Routine
from numrpy.core.runtime import Runtime
from numrpy.core.spec import Spec, make_spec
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.errors import InvalidValueError
from numrpy.ops.gather import take_along_axis
from numrpy.ops.views import reshape

__all__ = ["argsort", "sort", "sort_with_indices", "topk"]


class ValuesAndIndices(NamedTuple):
    values: Tensor
    indices: Tensor


class Argsort(Op):
    def rule(self, runtime: Runtime, x: Spec, *, axis: int, descending: bool) -> Signature:
        return Signature(x.dtype, make_spec(runtime, runtime.defaults.signed, x.shape))


class Sort(Op):
    def rule(self, runtime: Runtime, x: Spec, *, axis: int, descending: bool) -> Signature:
        return Signature(x.dtype, make_spec(runtime, x.dtype, x.shape))


class SortWithIndices(Routine):
    def outcome(self, runtime: Runtime, x: Spec, *, axis: int, descending: bool) -> Outcome:
        dtypes = (x.dtype, runtime.defaults.signed)
        return Outcome(x.dtype, tuple(make_spec(runtime, dtype, x.shape) for dtype in dtypes))


class TopIndices(Op):
    """The first `k` of a sort in which NaN counts as the largest."""

    def rule(self, runtime: Runtime, x: Spec, *, axis: int, descending: bool, k: int) -> Signature:
        shape = (*x.shape[:axis], k, *x.shape[axis + 1 :])
        return Signature(x.dtype, make_spec(runtime, runtime.defaults.signed, shape))


_sort, _argsort, _top_indices = Sort("sort"), Argsort("argsort"), TopIndices("_topk")
_sort_with_indices = SortWithIndices("_sort_with_indices")


def _by_gathering(x: Tensor, *, axis: int, descending: bool) -> tuple[Tensor, Tensor]:
    indices = _argsort(x, axis=axis, descending=descending)
    return take_along_axis(x, indices, axis), indices


_sort.decomposition = lambda x, **params: _by_gathering(x, **params)[0]
_sort_with_indices.decomposition = _by_gathering  # type: ignore[assignment]


def _lines(op: str, x: Any, axis: int | None, kind: str | None = None) -> tuple[Tensor, int]:
    if kind not in (None, "stable", "quicksort", "mergesort", "heapsort"):
        raise InvalidValueError(
            f"{op}: there is no kind {kind!r}; omit it, as all sorts are stable"
        )
    x = as_tensor(op, x)
    return (reshape(x, -1), 0) if axis is None else (x, layout.normalize_axis(op, axis, x.ndim))


def sort(
    x: TensorLike,
    /,
    axis: int | None = -1,
    kind: str | None = None,
    *,
    descending: bool = False,
    stable: bool | None = True,
) -> Tensor:
    """A sorted copy, with NaN last in either direction. With `axis=None`, of the flattened `x`.

    Equal elements keep their order, whatever `kind` and `stable` allow.

    >>> nr.sort([3, nr.nan, 1]).tolist()
    [1.0, 3.0, nan]
    """
    x, axis = _lines("sort", x, axis, kind)
    return _sort(x, axis=axis, descending=bool(descending))


def argsort(
    x: TensorLike,
    /,
    axis: int | None = -1,
    kind: str | None = None,
    *,
    descending: bool = False,
    stable: bool | None = True,
) -> Tensor:
    """The indices along `axis` that put `x` in the order of `sort`.

    >>> nr.argsort([5, 9, 5], descending=True).tolist()
    [1, 0, 2]
    """
    x, axis = _lines("argsort", x, axis, kind)
    return _argsort(x, axis=axis, descending=bool(descending))


def sort_with_indices(
    x: TensorLike, /, axis: int | None = -1, *, descending: bool = False, stable: bool | None = True
) -> ValuesAndIndices:
    """The results of `sort` and `argsort`, from one sort.

    >>> [each.tolist() for each in nr.sort_with_indices([30, 10, 20])]
    [[10, 20, 30], [1, 2, 0]]
    """
    x, axis = _lines("sort_with_indices", x, axis)
    return ValuesAndIndices(*_sort_with_indices(x, axis=axis, descending=bool(descending)))


def topk(
    x: TensorLike, /, k: int, axis: int | None = -1, *, largest: bool = True, sorted: bool = True
) -> ValuesAndIndices:
    """The `k` largest or smallest elements along `axis`, in order, and their indices.

    NaN counts as the largest, and the first of equal elements wins. They are in order even with
    `sorted=False`.

    >>> [each.tolist() for each in nr.topk([4, 9, 1, 9], 3)]
    [[9, 9, 4], [1, 3, 0]]
    """
    x, axis = _lines("topk", x, axis)
    k = layout.as_int("topk", "k", k)
    if not 0 <= k <= x.shape[axis]:
        raise InvalidValueError(
            f"topk: k is {k}; use 0 to {x.shape[axis]}, the size of axis {axis}"
        )
    indices = _top_indices(x, axis=axis, descending=bool(largest), k=k)
    return ValuesAndIndices(take_along_axis(x, indices, axis), indices)
