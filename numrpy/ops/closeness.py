"""Comparing whole tensors, and comparing within a tolerance."""

from numrpy.core.operands import adopt, as_tensors, common_runtime
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.ops.composite import composite
from numrpy.ops.inspection import result_type
from numrpy.ops.logic import isfinite, isnan
from numrpy.ops.results import widened
from numrpy.ops.transfer import asarray

__all__ = ["allclose", "array_equal", "isclose"]


def _within(a: Tensor, b: Tensor, *, rtol: TensorLike, atol: TensorLike) -> Tensor:
    return ((abs(a - b) <= abs(b) * rtol + atol) & isfinite(b)) | (a == b)


_isclose = composite("_isclose")(_within)


def isclose(
    x1: TensorLike,
    x2: TensorLike,
    /,
    rtol: TensorLike = 1e-5,
    atol: TensorLike = 1e-8,
    equal_nan: bool = False,
) -> Tensor:
    """Where `abs(x1 - x2) <= atol + rtol * abs(x2)`. An infinity is close only to itself.

    >>> nr.isclose([1.0, 1.1], 1.000001).tolist()
    [True, False]
    """
    runtime = common_runtime("isclose", (x1, x2))
    operands = [adopt("isclose", x, runtime, keep_scalars=True) for x in (x1, x2)]
    with runtime.device:
        dtype = result_type(*operands, 1.0)
    a, b = (widened(asarray(x, dtype, device=runtime.device)) for x in operands)
    # Tensors and arrays cannot be an op's parameters.
    are_numbers = all(type(tol) in (int, float) for tol in (rtol, atol))
    close = (_isclose if are_numbers else _within)(a, b, rtol=rtol, atol=atol)
    return close | (isnan(a) & isnan(b)) if equal_nan else close


def allclose(
    x1: TensorLike,
    x2: TensorLike,
    /,
    rtol: TensorLike = 1e-5,
    atol: TensorLike = 1e-8,
    equal_nan: bool = False,
) -> bool:
    """Whether `isclose` holds everywhere, read back as a Python bool.

    >>> nr.allclose([1.0, 2.0], [1.0, 2.000001])
    True
    """
    return bool(isclose(x1, x2, rtol, atol, equal_nan).all().item())


def array_equal(x1: TensorLike, x2: TensorLike, /, equal_nan: bool = False) -> bool:
    """Whether the shapes and all the elements are equal, read back as a Python bool.

    >>> nr.array_equal([1, 2], [1.0, 2.0]), nr.array_equal([1, 1], [1])
    (True, False)
    """
    a, b = as_tensors("array_equal", (x1, x2))
    if a.shape != b.shape:
        return False
    same = (a == b) | (isnan(a) & isnan(b)) if equal_nan else a == b
    return bool(same.all().item())
