"""Judging a result against a reference of higher precision."""

from dataclasses import dataclass
from typing import Any

import ml_dtypes
import numpy as np

import numrpy as nr
from tests.support.narrow import as_default, holds
from tests.support.values import COMPLEX, FLOATS, flushes, precise, quietly, to_dtype


@dataclass
class Expected:
    """`value` within `ulps` units in the last place of `dtype`, plus `slack`, element by element.

    Complex values are judged by their distance, in units of the modulus.
    """

    value: Any
    dtype: Any = None
    ulps: float = 0
    slack: Any = 0
    signed_zeros: bool = True

    def check(self, got):
        value = np.asarray(self.value)
        assert isinstance(got, nr.Tensor)
        dtype = as_default(value.dtype if self.dtype is None else self.dtype, got.device)
        assert (got.dtype, got.shape) == (dtype, value.shape)
        if dtype in FLOATS or dtype in COMPLEX:
            actual, value = precise(got.numpy()), precise(value)
            value = value.astype(actual.dtype)
            wrong = quietly(self._wrong, actual, value, dtype, flushes(got.device, dtype))
        else:
            actual = got.numpy()
            wrong = actual != (value if holds(value.dtype, got.device) else value.astype(dtype))
        where = [tuple(map(int, at)) for at in np.argwhere(wrong)[:5]]
        shown = "; ".join(f"{at}: {actual[at]} instead of {value[at]}" for at in where)
        assert not wrong.any(), f"{wrong.sum()} of {wrong.size} wrong, such as {shown}"

    def _wrong(self, actual, value, dtype, may_flush):
        info = ml_dtypes.finfo(dtype)
        size = np.clip(np.abs(value), float(info.smallest_normal), float(info.max))
        ulp = np.ldexp(np.longdouble(float(info.eps)), np.frexp(size)[1] - 1)
        allowed = self.ulps * ulp + self.slack
        if may_flush:
            tiny = 2 * float(info.smallest_normal)
            allowed = allowed + tiny * (np.abs(value) < tiny)
        if dtype not in COMPLEX:
            wrong = _differs(actual, value, allowed, dtype)
            both_zero = (actual == 0) & (value == 0) & self.signed_zeros
            return wrong | (both_zero & (np.signbit(actual) != np.signbit(value)))
        part = np.dtype(info.dtype)
        # Beside a NaN, C leaves the other part's sign open.
        open_sign = np.isnan(value)
        actual, value = (np.where(open_sign, _abs_parts(z), z) for z in (actual, value))
        allowed = np.where(np.isfinite(value), allowed, 0)
        pairs = ((actual.real, value.real), (actual.imag, value.imag))
        return np.logical_or(
            *(
                _differs(a, v, np.fmax(allowed, self.ulps * info.eps * np.abs(v)), part)
                for a, v in pairs
            )
        )


def _abs_parts(z):
    result = np.empty_like(z)
    result.real, result.imag = np.abs(z.real), np.abs(z.imag)
    return result


def _differs(actual, value, allowed, dtype):
    close = np.isfinite(value) & (np.abs(actual - value) <= allowed)
    stored = precise(to_dtype(to_dtype(value, np.float64), dtype))  # where it overflows
    same = ~np.isfinite(stored) & ((actual == stored) | (np.isnan(actual) & np.isnan(stored)))
    return ~(close | same)


def assert_same_bits(got, expected):
    """NaNs may differ in their payload."""
    expected = np.asarray(expected)
    got, expected = got.numpy(), to_dtype(expected, as_default(expected.dtype, got.device))
    assert (got.dtype, got.shape) == (expected.dtype, expected.shape)
    if got.dtype in COMPLEX:
        got, expected = (np.stack([x.real, x.imag]) for x in (got, expected))
    unsigned = f"u{got.itemsize}"
    differs = got.view(unsigned) != expected.view(unsigned)
    if got.dtype in FLOATS:
        differs &= ~quietly(lambda: np.isnan(got) & np.isnan(expected))
    assert not differs.any(), f"{got[differs][:5]} instead of {expected[differs][:5]}"
