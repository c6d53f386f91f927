"""Stable sorts, and the largest elements."""

from typing import Any, NamedTuple

from numrpy import layout
from numrpy.core.op import Op, Signature
from numrpy.core.operands import as_tensor
from numrpy.core.runtime import Runtime
from numrpy.core.spec import Spec, make_spec
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.errors import InvalidValueError
from numrpy.ops.casting import copy
from numrpy.ops.gather import take_along_axis
from numrpy.ops.views import reshape

__all__ = ["argsort", "sort", "sort_with_indices", "topk"]


class ValuesAndIndices(NamedTuple):
    values: Tensor
    indices: Tensor


class Argsort(Op):
    family = "argsort"

    def __init__(self, name: str, *, nan_first: bool = False) -> None:
        super().__init__(name)
        self.nan_first = nan_first  # only ever with `descending`

    def rule(self, runtime: Runtime, x: Spec, *, axis: int, descending: bool) -> Signature:
        return Signature(x.dtype, make_spec(runtime, runtime.defaults.signed, x.shape))


class Sort(Op):
    def rule(self, runtime: Runtime, x: Spec, *, axis: int, descending: bool) -> Signature:
        return Signature(x.dtype, make_spec(runtime, x.dtype, x.shape))


_sort, _argsort, _largest_first = Sort("sort"), Argsort("argsort"), Argsort("_topk", nan_first=True)


def _by_gathering(x: Tensor, *, axis: int, descending: bool) -> Tensor:
    return take_along_axis(x, _argsort(x, axis=axis, descending=descending), axis)


_sort.decomposition = _by_gathering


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
    indices = _argsort(x, axis=axis, descending=bool(descending))
    return ValuesAndIndices(take_along_axis(x, indices, axis), indices)


def topk(
    x: TensorLike, /, k: int, axis: int | None = -1, *, largest: bool = True, sorted: bool = True
) -> ValuesAndIndices:
    """The `k` largest or smallest elements along `axis`, in order, and their indices.

    NaN counts as the largest, and the first of equal elements wins.

    >>> [each.tolist() for each in nr.topk([4, 9, 1, 9], 3)]
    [[9, 9, 4], [1, 3, 0]]
    """
    x, axis = _lines("topk", x, axis)
    k = layout.as_int("topk", "k", k)
    if not 0 <= k <= x.shape[axis]:
        raise InvalidValueError(
            f"topk: k is {k}; use 0 to {x.shape[axis]}, the size of axis {axis}"
        )
    order = (_largest_first if largest else _argsort)(x, axis=axis, descending=bool(largest))
    indices = copy(order[(*[slice(None)] * axis, slice(k))])
    return ValuesAndIndices(take_along_axis(x, indices, axis), indices)
