"""Rotary position embedding."""

import decimal
import math
from fractions import Fraction
from functools import lru_cache

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.core.op import Op, Signature
from numrpy.core.runtime import Runtime
from numrpy.core.spec import Spec, make_spec
from numrpy.core.tensor import Tensor, TensorLike
from numrpy.errors import InvalidValueError, ShapeError, UnsupportedDTypeError
from numrpy.nn.promotion import PRODUCT_DTYPES
from numrpy.nn.rows import as_float, float_result
from numrpy.scalar.exact import PI

__all__ = ["rope"]

_NAME = "nn.rope"
_MAX_WIDTH = 1 << 20  # its frequencies are worked out on the host


@lru_cache(64)
def frequencies(width: int, base: float) -> tuple[int, ...]:
    """Of each pair, in units of 2**-128 turns for each position."""
    with decimal.localcontext(decimal.Context(prec=50)):
        ratio = Fraction(decimal.Decimal(base) ** (decimal.Decimal(-2) / width))
    spare = 64  # bits, in which the roundings of the products stay
    step, frequency, found = int(ratio * 2**256), int(2 ** (128 + spare) / (2 * PI)), []
    for _ in range(width // 2):
        found.append(frequency >> spare)
        frequency = frequency * step >> 256
    return tuple(found)


class Rope(Op):
    """It is linear in `x`, and its transpose turns by the opposite positions."""

    def rule(
        self, runtime: Runtime, x: Spec, positions: Spec, *, base: float, interleaved: bool
    ) -> Signature:
        if not 1 <= base < math.inf:
            raise InvalidValueError(f"{_NAME}: base must be finite and at least 1, not {base}")
        if not x.ndim or x.shape[-1] % 2 or x.shape[-1] > _MAX_WIDTH:
            raise ShapeError(
                f"{_NAME}: x has shape {x.shape}; its last axis holds pairs, so it must be even, "
                f"and at most {_MAX_WIDTH:,}"
            )
        if dt.kind(positions.dtype) not in "iuf":
            raise UnsupportedDTypeError(
                f"{_NAME}: positions are {positions.dtype}; give integers or real floats"
            )
        if not layout.broadcasts_to(positions.shape, x.shape[:-1]):
            raise ShapeError(
                f"{_NAME}: positions of shape {positions.shape} do not broadcast to "
                f"{x.shape[:-1]}, the other axes of x; for x[B, H, T, D] give [T] or [B, 1, T]"
            )
        dtype = float_result(_NAME, runtime, x.dtype)
        return Signature(dtype, make_spec(runtime, dtype, x.shape))


_rope = Rope(_NAME, PRODUCT_DTYPES)


def rope(
    x: TensorLike, positions: TensorLike, *, base: float = 10000.0, interleaved: bool = False
) -> Tensor:
    """Turn pair `i` of `x[..., T, D]` by the angle `position * base ** (-2 * i / D)`.

    A pair is the elements `i` and `i + D / 2`, or if `interleaved` `2 * i` and `2 * i + 1`.
    `positions`, whole or not, broadcast to `x.shape[:-1]`. The angles are never rounded to a float,
    so the result is as accurate at position 2**40 as at 1.

    >>> nr.nn.rope([[1.0, 0.0], [1.0, 0.0]], [0, 1]).round(4).tolist()
    [[1.0, 0.0], [0.5403, 0.8415]]
    """
    return _rope(x, positions, base=as_float(_NAME, "base", base), interleaved=bool(interleaved))
