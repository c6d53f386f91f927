"""The 2-norm from plain squares, unless they prove to have left the dtype's range."""

import numpy as np

from numrpy import dtypes as dt
from numrpy.core.routine import driver
from numrpy.core.tensor import Tensor
from numrpy.linalg.vector_norms import scaled_norm
from numrpy.ops.elementary import sqrt

__all__: list[str] = []


@driver("_euclidean_norm", "cpu")
def _euclidean_norm(x: Tensor, *, axes: tuple[int, ...], keepdims: bool) -> Tensor:
    squares = (x * x.conj()).real if x.dtype in dt.COMPLEX else x * x
    total, limits = squares.sum(axes, keepdims=keepdims), np.finfo(x.dtype)
    if ((total._data > limits.smallest_normal**0.5) & (total._data <= limits.max)).all():
        return sqrt(total)
    return scaled_norm(x, axes=axes, keepdims=keepdims)
