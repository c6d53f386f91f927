"""Elementwise calls that leave the CPU's path for small contiguous tensors."""

import numpy as np
import pytest

import numrpy as nr


@pytest.mark.parametrize("name", ["isnan", "isinf", "isfinite", "signbit", "negative"])
def test_a_destination_with_gaps(device, name):
    data = np.resize(np.float32([-np.inf, 1, np.nan, -2, 0]), (70, 4))
    expected = getattr(np, name)(data[:, 0].copy())
    out = nr.zeros((70, 2), dtype=expected.dtype)
    getattr(nr, name)(nr.asarray(data)[:, 0], out=out[:, 0])
    np.testing.assert_array_equal(out.numpy().T, [expected, np.zeros_like(expected)])


@pytest.mark.wide
@pytest.mark.parametrize("signed", [nr.int8, nr.int64], ids=str)
def test_long_signed_and_unsigned_vectors_compare_exactly(device, signed):
    limit = nr.iinfo(signed).max
    a, b = [-1, limit, limit] * 2000, [2**64 - 1, limit, limit + 1] * 2000
    x, y = nr.asarray(a, dtype=signed), nr.asarray(b, dtype=nr.uint64)
    assert (x < y).tolist() == (y > x).tolist() == [True, False, True] * 2000
    assert (x == y).tolist() == [False, True, False] * 2000
