"""Counting, or summing weights, by bin."""

import numpy as np

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.core import dispatch
from numrpy.core.op import Op, Signature
from numrpy.core.operands import adopt, common_runtime
from numrpy.core.runtime import Runtime
from numrpy.core.spec import Spec, make_spec
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.core.tracing import Traced
from numrpy.dtypes import DType
from numrpy.errors import InvalidValueError, ShapeError, UnsupportedDTypeError
from numrpy.ops.bounds import as_indices
from numrpy.ops.casting import astype
from numrpy.ops.views import view

__all__ = ["bincount"]

_BIN_DTYPES = dt.of_kinds("biu")


class Bincount(Op):
    """Its `minlength` is the result's length: `bincount` has raised it past the largest value."""

    keywords = ("weights",)

    def result_dtype(self, runtime: Runtime, x: Spec, weights: Spec | None) -> DType:
        self.check_dtype(x.dtype)
        if x.ndim != 1:
            raise ShapeError(f"bincount: x has shape {x.shape}, not one axis; use reshape(-1)")
        if weights is None:
            if x.size > np.iinfo(runtime.defaults.signed).max:
                raise ShapeError(
                    f"bincount: {runtime.device} counts in {runtime.defaults.signed}, which "
                    f"{x.size:,} values could overflow; count them in pieces"
                )
            return runtime.defaults.signed
        if weights.shape != x.shape:
            raise ShapeError(
                f"bincount: weights have shape {weights.shape} and x has {x.shape}; "
                "give one weight for each value"
            )
        if weights.dtype in dt.COMPLEX:
            raise UnsupportedDTypeError(
                f"bincount: weights cannot be {weights.dtype}; sum real() and imag() apart"
            )
        is_float = weights.dtype in dt.FLOATS
        return dt.working_dtype(weights.dtype) if is_float else runtime.defaults.real

    def rule(self, runtime: Runtime, x: Spec, weights: Spec | None, *, minlength: int) -> Signature:
        dtype = self.result_dtype(runtime, x, weights)
        return Signature(x.dtype, make_spec(runtime, dtype, (minlength,)))


class Guess(Op):
    """Totals for a guessed number of bins, and after them the bits of the largest value.

    Where the guess was enough, that saves a pass over the values. A backend need not have it.
    """

    keywords = ("weights",)

    def rule(self, runtime: Runtime, x: Spec, weights: Spec | None, *, bins: int) -> Signature:
        dtype = dt.int64 if weights is None else dt.float64
        return Signature(x.dtype, make_spec(runtime, dtype, (bins + 1,)))


_bincount, _guess = Bincount("bincount", _BIN_DTYPES), Guess("_bincount_guess", _BIN_DTYPES)


def _guessed_bins(x: Tensor) -> int:
    """As many as cost little to clear beside reading `x`; 0 where no guess is to be made."""
    key = (x.dtype, x.runtime.backend)
    if not dispatch.find_planner(_guess, *key) or dispatch.find_override(("bincount", *key)):
        return 0
    return min(max(x.size // 32, 2**18), 2**22)


def _bins_needed(x: Tensor, largest_bits: Tensor) -> int:
    """Read as unsigned, a negative value is the largest, so one number shows both extremes."""
    largest = int(largest_bits.numpy())
    if x.dtype in dt.SIGNED and largest >> (8 * x.itemsize - 1):
        raise InvalidValueError(
            f"bincount: x holds {x.min().item()}, and bins start at 0; subtract the smallest value"
        )
    return largest + 1


def bincount(x: TensorLike, weights: "TensorLike | None" = None, minlength: int = 0) -> Tensor:
    """How often each of 0, 1, ... `max(x)` occurs in `x`, or the sum of its `weights`.

    Counts are `int64`. Sums have the weights' float dtype, at least `float32`, and are accumulated
    in `float64` or better. The largest value is read back, since it sets the result's length.

    >>> nr.bincount([0, 2, 2], minlength=4).tolist()
    [1, 0, 2, 0]
    >>> nr.bincount([0, 2, 2], weights=[0.5, 1, 2]).tolist()
    [0.5, 0.0, 3.0]
    """
    minlength = layout.as_int("bincount", "minlength", minlength)
    if minlength < 0:
        raise InvalidValueError(f"bincount: minlength is {minlength}; use 0 or more")
    runtime = common_runtime("bincount", (x, weights))
    values = as_indices("bincount", x, runtime)
    amounts = None if weights is None else adopt("bincount", weights, runtime)
    dtype = _bincount.result_dtype(
        runtime, values._spec, None if amounts is None else amounts._spec
    )
    if values.size == 0:
        return _bincount(values, amounts, minlength=minlength)

    bins = 0 if isinstance(amounts, Traced) else _guessed_bins(values)  # a guess has no derivative
    if minlength < bins:
        totals = _guess(values, amounts, bins=bins)
        length = max(minlength, _bins_needed(values, view(totals, (), (), bins, dt.uint64)))
        if length <= bins:
            return astype(view(totals, (length,), (1,)), dtype)
    else:
        largest = values.view(dt.bits_dtype(values.dtype)).max()
        length = max(minlength, _bins_needed(values, largest))
    return _bincount(values, amounts, minlength=length)
