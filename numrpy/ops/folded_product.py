"""A matrix product with other operations in place of its product and its sum.

`out[i, j] = reduce(combine(a[i, k], b[k, j]) * weights[k] for each k)`, without that intermediate.
Distances and semiring products are made of it.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from numrpy import dtypes as dt
from numrpy.core.op import Op, Signature
from numrpy.core.runtime import Runtime
from numrpy.core.spec import Spec, make_spec
from numrpy.core.tensor import Tensor
from numrpy.dtypes import DType
from numrpy.ops.casting import astype
from numrpy.ops.creation import arange
from numrpy.ops.gather import take
from numrpy.ops.matmul import product_of
from numrpy.ops.searching import searchsorted
from numrpy.ops.selection import where
from numrpy.ops.views import reshape

__all__: list[str] = []


class Fold(NamedTuple):
    combine: str  # one of `_COMBINE`
    reduce: str  # "min", "max", "sum", "squares", their root "length", or the "norm" of `power`
    power: float = 2.0


_COMBINE: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "plus": lambda a, b: a + b,
    "minus": lambda a, b: a - b,
    "gap": lambda a, b: abs(a - b),
    "min": lambda a, b: where((a < b) | (a != a), a, b),
    "max": lambda a, b: where((a > b) | (a != a), a, b),
    "differ": lambda a, b: a != b,
    "either": lambda a, b: a | b,
}


class FoldedProduct(Op):
    """`a` and `b` are stacks of matrices of one dtype, and any `weights` have the result's.

    If `condensed`, the result is square, and only what lies above its diagonal is kept, by rows.
    """

    keywords = ("weights",)

    def rule(
        self,
        runtime: Runtime,
        a: Spec,
        b: Spec,
        weights: Spec | None,
        *,
        fold: Fold,
        dtype: DType,
        condensed: bool,
    ) -> Signature:
        product = product_of(self.label, a, b)
        pairs = product.n * (product.n - 1) // 2
        shape = (*product.batch, pairs) if condensed else product.shape
        return Signature(a.dtype, make_spec(runtime, dtype, shape))


_folded_product = FoldedProduct("_folded_product", (*dt.of_kinds("biu"), dt.float32, dt.float64))


def folded_product(
    a: Tensor,
    b: Tensor,
    fold: Fold,
    dtype: DType,
    weights: Tensor | None = None,
    *,
    condensed: bool = False,
) -> Tensor:
    return _folded_product(a, b, weights, fold=fold, dtype=dtype, condensed=condensed)


def _norm(terms: Tensor, axis: int, power: float) -> Tensor:
    """In units of the largest term. Zeros are kept from the powers, whose slope there is NaN."""
    sizes = abs(terms)
    largest = sizes.max(axis, keepdims=True)
    is_ordinary = (largest > 0) & (largest - largest == 0)
    counts = is_ordinary & (sizes > 0)
    shares = where(counts, sizes, 1) / where(is_ordinary, largest, 1)
    total = where(counts, shares**power, 0).sum(axis, keepdims=True)
    return (largest * where(is_ordinary, total, 1) ** (1 / power)).squeeze(axis)


def merged(parts: Tensor, axis: int, fold: Fold) -> Tensor:
    """The result of a whole fold, from those of its parts along `axis`."""
    if fold.reduce in ("length", "norm"):
        return _norm(parts, axis, fold.power)
    if fold.reduce in ("min", "max"):
        return parts.min(axis) if fold.reduce == "min" else parts.max(axis)
    return parts.sum(axis, dtype=parts.dtype)


def row_starts(size: int, like: Tensor) -> Tensor:
    """Where each row of a square matrix starts in its condensed form."""
    rows = arange(size, device=like.device)
    return rows * (2 * size - 1 - rows) // 2


def above_diagonal(x: Tensor) -> Tensor:
    """The condensed form of square matrices."""
    size = x.shape[-1]
    places, starts = arange(size * (size - 1) // 2, device=x.device), row_starts(size, x)
    shifts = arange(size, device=x.device) * (size + 1) + 1 - starts
    positions = places + take(shifts, searchsorted(starts[1:], places, "right"))
    return take(reshape(x, (*x.shape[:-2], size * size)), positions, axis=-1)


def _from_all_terms(a: Tensor, b: Tensor, weights: Tensor | None, **params: Any) -> Tensor:
    fold = params["fold"]
    terms = astype(_COMBINE[fold.combine](a[..., None], b[..., None, :, :]), params["dtype"])
    terms = terms if weights is None else terms * weights[:, None]
    result = merged(terms * terms if fold.reduce == "squares" else terms, -2, fold)
    return above_diagonal(result) if params["condensed"] else result


_folded_product.decomposition = _from_all_terms
