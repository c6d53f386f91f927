"""Matrix products over other semirings."""

import math

import numpy as np

from numrpy import dtypes as dt
from numrpy.core.operands import adopt, common_runtime
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.dtypes import DType
from numrpy.errors import InvalidValueError, UnsupportedDTypeError
from numrpy.ops.casting import astype
from numrpy.ops.creation import full
from numrpy.ops.folded_product import Fold, folded_product
from numrpy.ops.matmul import matmul, product_of
from numrpy.ops.views import reshape

__all__ = ["semiring_matmul"]

_FOLDS = {
    "min_plus": Fold("plus", "min"),
    "max_plus": Fold("plus", "max"),
    "max_min": Fold("min", "max"),
    "min_max": Fold("max", "min"),
    "plus_max": Fold("max", "sum"),
}
_NAMES = (*_FOLDS, "or_and")


def _identity(reduce: str, dtype: DType) -> float:
    if reduce == "sum":
        return 0
    low, high = (-math.inf, math.inf)
    if dtype in dt.INTEGERS:
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    return high if reduce == "min" else low


def semiring_matmul(a: TensorLike, b: TensorLike, /, semiring: str = "min_plus") -> Tensor:
    """`a @ b`, where the two words of `semiring` replace the sum and then the product.

    It is "min_plus", "max_plus", "max_min", "min_max", "plus_max", or "or_and", which gives bools.
    Batches broadcast, and vectors count as in `matmul`.

    >>> steps = [[0, 2, nr.inf], [nr.inf, 0, 3], [1, nr.inf, 0]]
    >>> nr.linalg.semiring_matmul(steps, steps, "min_plus").tolist()
    [[0.0, 2.0, 5.0], [4.0, 0.0, 3.0], [1.0, 3.0, 0.0]]
    """
    op = "linalg.semiring_matmul"
    name = semiring.replace("-", "_") if isinstance(semiring, str) else None
    if name not in _NAMES:
        raise InvalidValueError(f"{op}: there is no semiring {semiring!r}; use one of {_NAMES}")
    runtime = common_runtime(op, (a, b))
    left, right = adopt(op, a, runtime), adopt(op, b, runtime)
    product = product_of(op, left._spec, right._spec)
    if name == "or_and":
        return matmul(astype(left, dt.bool_, copy=False), astype(right, dt.bool_, copy=False))
    fold, dtype = _FOLDS[name], dt.arithmetic_dtype(dt.promote_pair(left.dtype, right.dtype))
    if dt.kind(dtype) in "bc":
        raise UnsupportedDTypeError(
            f"{op}: {name} does not take {dtype}; convert to integers or real floats with astype"
        )
    if product.k == 0:
        return full(product.result_shape, _identity(fold.reduce, dtype), dtype, device=left.device)
    working = runtime.require(op, dt.working_dtype(dtype))
    left, right = (astype(each, working, copy=False) for each in (left, right))
    left, right = left if left.ndim > 1 else left[None], right if right.ndim > 1 else right[:, None]
    result = folded_product(left, right, fold, working)
    return astype(reshape(result, product.result_shape), dtype, copy=False)
