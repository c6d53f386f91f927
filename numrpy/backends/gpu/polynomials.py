"""Products of polynomials, each coefficient as one reduction over views that take no memory."""

from numrpy.backends.gpu.kernel import BACKENDS
from numrpy.core.routine import driver
from numrpy.core.tensor import Tensor
from numrpy.ops import reductions
from numrpy.ops.views import broadcast_arrays
from numrpy.polynomial.series import windows_and_taps

__all__: list[str] = []


@driver("_polymul", *BACKENDS)
def _polymul(a: Tensor, b: Tensor) -> Tensor:
    operands = broadcast_arrays(*windows_and_taps(a, b))
    return reductions.dot(*operands, axis=-1, keepdims=False, dtype=a.dtype)
