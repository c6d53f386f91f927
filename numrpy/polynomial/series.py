"""Vectors of coefficients: checking, trimming and convolving them."""

from typing import Any

from numrpy.core.routine import Outcome, Routine
from numrpy.core.runtime import Runtime
from numrpy.core.spec import Spec
from numrpy.core.tensor import Tensor
from numrpy.core.tracing import Traced
from numrpy.errors import ShapeError
from numrpy.linalg.arguments import DTYPES, fresh, inexact
from numrpy.ops.creation import zeros
from numrpy.ops.decisions import with_all_examples
from numrpy.ops.joining import concat, with_rank
from numrpy.ops.rearranging import sliding_window_view
from numrpy.ops.views import flip

__all__: list[str] = []


def trimmed(c: Tensor) -> Tensor:
    """Without trailing zeros, but for the constant. It reads the length back."""
    rows = with_all_examples(c)
    if len(c) == 1 or (rows.ndim == 1 and rows[-1].item() != 0):
        return c
    is_used = flip(rows.reshape(-1, len(c)).any(0))
    return c[: len(c) - is_used.argmax().item()] if is_used.any().item() else c[:1]


def as_series(op: str, *values: Any) -> list[Tensor]:
    """Those that a transform follows keep their trailing zeros, which have derivatives too."""
    series = [with_rank(c, 1) for c in inexact(op, *values)]
    for c in series:
        if c.ndim != 1 or not c.size:
            raise ShapeError(f"{op}: coefficients of shape {c.shape} must be a vector, not empty")
    return [c if isinstance(c, Traced) else trimmed(c) for c in series]


def padded(c: Tensor, before: int, after: int) -> Tensor:
    """With zeros around the last axis."""
    left, right = (zeros((*c.shape[:-1], n), c.dtype, device=c.device) for n in (before, after))
    return concat([left, c, right], -1)


def windows_and_taps(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """Two views whose products, summed along the last axis, are the convolution."""
    if a.shape[-1] < b.shape[-1]:
        a, b = b, a
    width = b.shape[-1]
    windows = sliding_window_view(padded(a, width - 1, width - 1), width, -1)
    return windows, flip(b, -1)[..., None, :]


class Convolution(Routine):
    """The full one along the last axis, of operands with one dtype and one batch shape."""

    def outcome(self, runtime: Runtime, a: Spec, b: Spec) -> Outcome:
        return Outcome(a.dtype, (fresh(a, (*a.shape[:-1], a.shape[-1] + b.shape[-1] - 1)),))


def by_products(a: Tensor, b: Tensor) -> Tensor:
    windows, taps = windows_and_taps(a, b)
    return (windows @ taps.mT)[..., 0]


convolve = Convolution("_polymul", DTYPES)
convolve.decomposition = by_products
